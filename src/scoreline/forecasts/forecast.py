"""The forecast of one match or many."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from scoreline.arrays import Bools, Floats, Ints, pieces
from scoreline.data.columns import OUTCOMES
from scoreline.data.matches import Matches
from scoreline.errors import ScorelineError, check_choice, check_level
from scoreline.families.base import Family
from scoreline.forecasts import implied, in_play, tables
from scoreline.forecasts.grids import Mixture, valid_nodes
from scoreline.forecasts.in_play import CLOCK_FAMILY, MatchState, Period, SecondHalf
from scoreline.forecasts.margins import Price
from scoreline.forecasts.markets import Bet, Markets, win_or_lose
from scoreline.limits import MAX_GOALS, MAX_INTERVAL_MATCHES
from scoreline.notebook import notebook_html
from scoreline.notes import as_notes, grouped, warn

_ROWS_SHOWN = 20
_DRAWS_AT_ONCE = 1_000_000
# Up to so many matches, a slice is pickled with its own draws, which take about 64 kB a match.
_MOST_PICKLED_WITH_DRAWS = 10
_SCORERS = ("home", "none", "away")
_NAMED_PRICES = (*tables.OUTCOME_COLUMNS, *tables.GOAL_COLUMNS, "expected_difference")

ParameterDraws = Callable[[Ints], Floats]
"""Given some columns of a forecast's predictors, equally likely draws of them for intervals.

The result is predictors × those columns × draws. Columns may repeat and come in any order. Each
column's draws are the same at every call, and the work grows only with the columns asked for.
For the forecast to pickle, this must too: use a `partial` or a bound method, and not a closure.
"""


class Interval(NamedTuple):
    """The ends of a central interval."""

    low: Price
    high: Price


def central_shares(level: float) -> tuple[float, float]:
    """The shares of a distribution that lie below the two ends of a central interval.

    `level` is the intervals' coverage, such as 0.95.
    """
    return (1 - level) / 2, (1 + level) / 2


def normal_rows(values: Any, errors: Any, level: float) -> Floats:
    """Along a new first axis: the values, their errors, and the ends of their normal intervals.

    `level` is the intervals' coverage, such as 0.95.
    """
    half_width = ndtri((1 + level) / 2) * errors
    return np.array([values, errors, values - half_width, values + half_width])


class Forecast(Markets):
    """A distribution of each fixture's score, or of its goal difference.

    It is the family's mixture over the nodes of `predictors` (predictors × columns × nodes), with
    `weights` or equally. `index` gives each fixture's column, if some share one. `draws` serves
    intervals; by default, several nodes without weights are the draws. With `single`, answers are
    scalars and not arrays. Without `fixtures`, its tables name no teams. The half-time scores of
    `results` say how goals divide between the halves. Nothing is computed until it is asked for.
    """

    def __init__(
        self,
        family: Family,
        predictors: Floats,
        fixtures: Matches | None = None,
        *,
        weights: Floats | None = None,
        single: bool = False,
        index: Ints | None = None,
        draws: ParameterDraws | None = None,
        notes: Iterable[str] = (),
        results: Matches | None = None,
    ) -> None:
        """Mix the family over `predictors`, which is predictors × columns × nodes.

        A node is one value of a match's uncertain predictors, and `weights` are the nodes'. A
        column is one set of nodes, and `index` gives each fixture's. The class describes the rest.
        """
        _, columns, nodes = predictors.shape
        if weights is None:
            weights = np.full(nodes, 1 / nodes)
            if draws is None and nodes > 1:
                draws = partial(_take_columns, predictors)
        if index is None:
            index = np.arange(columns)
        name_of_column = partial(_fixture_name, fixtures, index)
        predictors, weights, validity_notes = valid_nodes(
            family, predictors, weights, name_of_column
        )
        mixture = Mixture(family, predictors, weights, name_of_column)
        super().__init__(mixture, index, single, fixtures)
        self._draws = draws
        self._results = results
        self.notes = as_notes([*notes, *map(warn, validity_notes)])
        """Warnings about the fixtures or the parameters."""

    @classmethod
    def from_goals(cls, home: ArrayLike, away: ArrayLike) -> "Forecast":
        """The forecast in which the sides expect these goals: numbers, or arrays.

        Its family is the match clock, whose scoring rates depend on the minute and the score.
        """
        try:
            goals = np.array(np.broadcast_arrays(home, away), dtype=float)
        except (TypeError, ValueError):
            raise ScorelineError(
                "expected goals are two numbers, or two arrays of one length"
            ) from None
        if goals.ndim > 2 or not ((goals > 0) & (goals < MAX_GOALS / 2)).all():
            raise ScorelineError(f"expected goals lie between 0 and {MAX_GOALS // 2}, one a match")
        predictors = in_play.predictors_for_goals(goals.reshape(2, -1))
        return cls(CLOCK_FAMILY, predictors, single=goals.ndim == 1)

    @classmethod
    def from_odds(
        cls,
        result: ArrayLike | None = None,
        total: ArrayLike | None = None,
        handicap: ArrayLike | None = None,
        *,
        method: str = "power",
        family: str | None = None,
    ) -> "Forecast":
        """The forecast that gives these decimal odds, once `method` has taken out their margins.

        `result` is home, draw and away; `total` is the line, over and under; `handicap` is the home
        side's line, home and away. Each is three numbers, a tuple of three arrays, or an array with
        a row a match. A match needs the result, or both of the others.
        """
        books = {"result": result, "total": total, "handicap": handicap}
        chosen_family, predictors, single, notes = implied.from_odds(books, method, family)
        as_one_node = predictors[..., None]
        return cls(chosen_family, as_one_node, single=single, notes=map(warn, notes))

    @property
    def fixtures(self) -> Matches:
        """The matches that are forecast."""
        if self._fixtures is None:
            raise ScorelineError("this forecast was made without fixtures")
        return self._fixtures

    def in_play(
        self,
        minute: ArrayLike,
        score: tuple[ArrayLike, ArrayLike] = (0, 0),
        red_cards: tuple[ArrayLike, ArrayLike] = (0, 0),
        added: ArrayLike = 0,
    ) -> "Forecast":
        """The forecast of the final score, after `minute` minutes and `added` of stoppage time.

        Minute 45 is half-time, and at 90 the stoppage time is still to come. Each number may be an
        array, with an entry for each match, or for each moment of a single match.
        """
        moment = in_play.checked_moment(minute, added, score, red_cards, len(self))
        count = moment.shape[1]
        start = self._on_clock("go in play")
        has_arrays = any(map(np.ndim, (minute, added, *score, *red_cards)))
        if count != len(start) or (start.is_single and has_arrays):
            start = start[np.zeros(count, dtype=int)]  # The one match, once for each moment.
        state = start._state.moved_to(moment, in_play.years_of(start._fixtures, count))
        # The score so far is evidence on the teams' uncertain strengths.
        node_weights = in_play.posterior_weights(start.mixture, state)
        return start._in_state(start.family, state, node_weights)

    def first_half(self) -> "Forecast":
        """The forecast of the score at half-time."""
        start = self._before_half_time("the first half")
        return start._in_state(Period("first half"), start._state.first_half())

    def second_half(self) -> "Forecast":
        """The forecast of the second half's own goals."""
        start = self._before_half_time("the second half")
        return start._in_state(SecondHalf("second half"), start._state)

    def half_time_full_time(self, half_time: str, full_time: str) -> Bet:
        """A bet on the outcome at both times. Each is "home", "draw" or "away"."""
        check_choice("outcome", half_time, OUTCOMES)
        check_choice("outcome", full_time, OUTCOMES)
        win = self._double_results[OUTCOMES.index(half_time), OUTCOMES.index(full_time)]
        return self._bet(win_or_lose(win))

    def next_goal(self, side: str) -> Bet:
        """A bet on who scores next: "home", "away" or "none"."""
        check_choice("side", side, _SCORERS)
        mixture = self._on_clock("price the next goal").mixture
        # Matches × nodes, where a node is one value of the uncertain predictors.
        by_node = in_play.next_goal(mixture.predictors)[_SCORERS.index(side)]
        return self._bet(win_or_lose(np.vecdot(by_node, mixture.weights)))

    def interval(self, price: str | Callable[["Forecast"], Price], level: float = 0.9) -> Interval:
        """How far a price could move, given what is unknown about the model's parameters.

        `price` is a name such as "home_win", or a function of a forecast that gives numbers or a
        bet (which stands for its probability).
        `level` is the intervals' coverage, such as 0.95.
        """
        check_level(level)
        if not callable(price):
            check_choice("price", price, _NAMED_PRICES)
        if len(self) > MAX_INTERVAL_MATCHES and self._draws is not None:
            raise ScorelineError(
                f"for intervals, forecast at most {MAX_INTERVAL_MATCHES:,} matches"
            )
        draws = self.draws_of(np.arange(len(self.mixture)))
        equal_weights = np.full(draws.shape[2], 1 / draws.shape[2])
        # A draw outside the family's valid region gets no weight, and must not count below.
        draws, draw_weights, _ = valid_nodes(self.family, draws, equal_weights, self.mixture.name)
        if callable(price):
            prices = self._price_each_draw(price, draws)
        else:
            prices = self._price_all_draws(price, draws)
        ends = central_shares(level)
        all_draws_valid = draw_weights.all()
        if all_draws_valid:
            return Interval(*np.quantile(prices, ends, axis=0))
        is_dropped = self._shaped(draw_weights[self.columns] == 0)  # Matches × draws.
        prices[is_dropped.T] = np.nan
        return Interval(*np.nanquantile(prices, ends, axis=0))

    def to_frame(self, markets: bool = False) -> pd.DataFrame:
        """A row per match: probabilities, fair odds, expected goals and the likeliest scores.

        With `markets`, also the probabilities of the main markets that the model can price.
        """
        return tables.forecast_frame(self, self._fixtures, markets)

    def markets(
        self,
        totals: ArrayLike | None = None,
        handicaps: ArrayLike | None = None,
        margin: float | None = None,
    ) -> pd.DataFrame:
        """A row per match and bet: win, push and loss parts, and fair odds.

        Lines lie around each match's expected values, unless `totals` or the home side's
        `handicaps` list them. With a `margin`, such as 0.05, `odds` are a bookmaker's.
        """
        return tables.markets_frame(self, self._fixtures, totals, handicaps, margin)

    def draws_of(self, columns: Ints) -> Floats:
        """Equally likely draws of the uncertain predictors: predictors × `columns` × draws.

        Identical fixtures may share a column of predictors; `self.columns` gives each match's.
        """
        if self._draws is None:
            raise ScorelineError("this forecast holds no uncertainty about its parameters")
        return self._draws(columns)

    def remade(
        self,
        family: Family,
        predictors: Floats,
        weights: Floats,
        draws: ParameterDraws | None,
        notes: Iterable[str] = (),
    ) -> "Forecast":
        """A forecast of the same matches from other `predictors` (predictors × matches × nodes).

        `weights` are those of the nodes that it mixes over, and `draws` serves its intervals. It
        keeps this forecast's notes, and adds the new ones.
        """
        return Forecast(
            family,
            predictors,
            self._fixtures,
            weights=weights,
            single=self.is_single,
            draws=draws,
            notes=(*self.notes, *notes),
            results=self._results,
        )

    def __iter__(self) -> Iterator["Forecast"]:
        self._means  # noqa: B018 (computed for all at once, which is far quicker than one by one)
        return (self[row] for row in range(len(self)))

    def __getitem__(self, rows: int | slice | list[int] | Ints | Bools) -> "Forecast":
        """One match by its position, or several by a slice, positions or a mask."""
        if isinstance(rows, int | np.integer):
            row = range(len(self))[rows]  # Counts a negative position from the end.
            return self._take(np.array([row]), single=True)
        # An empty list is let through, though NumPy gives it a type of float.
        has_entries = not isinstance(rows, slice) and np.size(rows)
        if has_entries and np.asarray(rows).dtype.kind not in "biu":
            raise ScorelineError(
                "a forecast is indexed by position, slice or mask; to_frame() has named columns"
            )
        return self._take(np.arange(len(self))[rows], single=False)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps only what the forecast reads of its `results`."""
        return self.__dict__ | {"_results": in_play.half_time_results(self._results)}

    def __repr__(self) -> str:
        frame, lines = self._preview()
        table = frame.to_string(index=False, float_format="{:.3f}".format)
        title = f"Forecast ({self.family.name})"
        return "\n".join([title, table if len(frame) else "no matches", *lines])

    def _repr_html_(self) -> str:
        return notebook_html(*self._preview())

    def _preview(self) -> tuple[pd.DataFrame, list[str]]:
        """The first rows and main columns of `to_frame`, and the lines to show below them."""
        frame = self[:_ROWS_SHOWN].to_frame().dropna(axis="columns", how="all")
        shown = [name for name in frame if not str(name).startswith(("fair", "score_"))]
        lines = [f"Note: {note}" for note in grouped(self.notes)]
        if len(self) > len(frame):
            lines.insert(0, f"... and {len(self) - len(frame):,} more")
        return frame[shown], lines

    def _take(self, rows: Ints, single: bool) -> "Forecast":
        """The forecast of the matches at `rows`. With `single`, its answers are scalars.

        Identical fixtures may share a column of this forecast's predictors, and `self.columns`
        gives each match's. In the result, each match has its own copy.
        """
        columns = self.columns[rows]
        part = Forecast(
            self.family,
            self.mixture.predictors[:, columns],
            None if self._fixtures is None else self._fixtures.take(rows),
            weights=self.mixture.weights_of(columns),
            single=single,
            draws=None if self._draws is None else _SliceDraws(self._draws, columns),
            notes=self.notes,
            results=self._results,
        )
        if "_means" in vars(self):  # They are cached, so the part need not compute them again.
            part._means = self._means[:, rows]
        return part

    def _price_each_draw(self, price: Callable[["Forecast"], Price], draws: Floats) -> Floats:
        """The `price` of the forecast that each parameter draw gives, with the draws first.

        `draws` is laid out as the mixture's predictors, with draws along the last axis. A bet
        stands for its probability.
        """
        values = []
        for eta in np.moveaxis(draws, 2, 0):
            forecast = Forecast(
                self.family,
                eta[..., None],
                self._fixtures,
                single=self.is_single,
                index=self.columns,
                results=self._results,
            )
            value = price(forecast)
            values.append(value.probability if isinstance(value, Bet) else value)
        return np.array(values, dtype=float)

    def _price_all_draws(self, price: str, draws: Floats) -> Floats:
        """The forecast's attribute named `price` under each parameter draw, with the draws first.

        `draws` is predictors × columns × draws, and `self.columns` gives each match's column. The
        price depends only on the predictors, so each draw is priced as one match of a large batch.
        """
        predictors, columns, count = draws.shape
        prices = np.empty((columns, count))
        for some in pieces(columns, _DRAWS_AT_ONCE // count):
            batch = Forecast(self.family, draws[:, some].reshape(predictors, -1, 1))
            prices[some] = getattr(batch, price).reshape(-1, count)
        by_draw: Floats = self._shaped(prices[self.columns]).T
        return by_draw

    def _on_clock(self, job: str) -> "Forecast":
        """This forecast with a state of play: itself if it has one, and otherwise at kick-off.

        A family that cannot go in play is refused, in a message that names the `job`.
        """
        in_play.check_family(self.family, job)
        return self if isinstance(self.family, Period) else self._at_kick_off

    def _before_half_time(self, price: str) -> "Forecast":
        """This forecast with a state of play, for a `price` that needs the score at both whistles.

        It is refused if half-time has passed, or if the forecast is of one half.
        """
        start = self._on_clock(f"price {price}")
        start._state.check_both_halves(price)
        return start

    @cached_property
    def _at_kick_off(self) -> "Forecast":
        """This pre-match forecast as one in play at minute 0.

        Only the match clock's family can go in play, so any other is replaced by the clock with the
        same expected goals.
        """
        if self.family.name == CLOCK_FAMILY.name:
            # Each match gets a state, so identical fixtures must stop sharing their predictors.
            start = self._take(np.arange(len(self)), self.is_single)
        else:
            goals = np.reshape([self.expected_home_goals, self.expected_away_goals], (2, -1))
            in_play.check_football(self.family, goals)
            # A match with no forecast gets any goals, and keeps its weight of NaN.
            predictors = in_play.predictors_for_goals(np.nan_to_num(goals, nan=1.0).clip(1e-12))
            weights = np.where(np.isnan(goals[0]), np.nan, 1.0)[:, None]
            note = warn(
                f"the match clock keeps only the expected goals of {self.family.name}: the spread "
                "of scores, the ties and the effect of red cards are the clock's own"
            )
            start = self.remade(CLOCK_FAMILY, predictors, weights, draws=None, notes=[note])
        years = in_play.years_of(self._fixtures, len(self))
        return start._in_state(Period("in play"), MatchState.at_kick_off(years, self._results))

    @property
    def _state(self) -> MatchState:
        """The state of each match, where the family is a `Period`. All nodes share it."""
        return MatchState.of(self.mixture.predictors[..., 0])

    def _in_state(
        self, family: Family, state: MatchState, node_weights: Floats | None = None
    ) -> "Forecast":
        """A forecast from this `state` of play, by a `Period` family, with the same strengths.

        Any `node_weights` replace the mixture's weights on the possible values of those strengths.
        """
        return self.remade(
            family,
            in_play.with_state(self.mixture.predictors, state),
            self.mixture.weights if node_weights is None else node_weights,
            None if self._draws is None else partial(_draws_in_state, self._draws, np.array(state)),
        )

    @cached_property
    def _double_results(self) -> Floats:
        """The chances of half-time/full-time bets: half-time outcome × final outcome × matches."""
        mixture = self._before_half_time("half-time/full-time").mixture
        chances = np.vecdot(in_play.half_time_full_time(mixture.predictors), mixture.weights)
        # The sums over scores leave out a little of the tails.
        rescaled: Floats = chances / chances.sum(axis=(0, 1))
        return rescaled


@dataclass(frozen=True, eq=False)
class _SliceDraws:
    """The `ParameterDraws` of a slice: some `columns` of those of the `whole` forecast."""

    whole: ParameterDraws
    columns: Ints

    def __call__(self, columns: Ints) -> Floats:
        return self.whole(self.columns[columns])

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a small slice as an array of draws, since `whole` holds data on every match."""
        if len(self.columns) <= _MOST_PICKLED_WITH_DRAWS:
            with suppress(ScorelineError):  # A refusal can wait until an interval is asked for.
                return partial, (_take_columns, self.whole(self.columns))
        return _SliceDraws, (self.whole, self.columns)


def _take_columns(draws: Floats, columns: Ints) -> Floats:
    """With an array of `draws` bound to it, this is their `ParameterDraws`."""
    return draws[:, columns]


def moved_draws(
    draws: ParameterDraws, columns: Ints, offsets: Floats, scales: Floats, rows: Ints
) -> Floats:
    """Predictors × rows × draws: the parameter draws of the matches at `rows`, scaled and shifted.

    `columns` has each match's index for `draws`, which identical fixtures may share. `scales` has
    an entry for each match, and `offsets` is predictors × matches.
    """
    moved: Floats = offsets[:, rows, None] + scales[rows, None] * draws(columns[rows])
    return moved


def _draws_in_state(draws: ParameterDraws, state: Floats, columns: Ints) -> Floats:
    """The parameter draws of the matches at `columns`, with their state of play as more predictors.

    `state` is the fields of a `MatchState` × all matches.
    """
    return in_play.with_state(draws(columns), state[:, columns])


def _fixture_name(fixtures: Matches | None, index: Ints, column: int) -> str:
    """The name, for messages, of the first fixture whose entry in `index` is this `column`."""
    row = int(np.argmax(index == column))
    return f"row {row + 1}" if fixtures is None else fixtures.describe(row)
