"""Parts of a match on the match clock: from a moment in play, or one half.

A part is a family whose predictors are the clock's four and then the match's state. So a forecast
of it is an ordinary `Forecast`, with every market, table and interval.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from scoreline.arrays import DAY, Floats, Ints, pieces
from scoreline.data.matches import Matches
from scoreline.distributions import birth_process
from scoreline.errors import ScorelineError
from scoreline.families import OTHER_FAMILY
from scoreline.families.base import Evaluation, Family, Predictors
from scoreline.families.clock import FULL_TIME, HALF_TIME, clock
from scoreline.families.dixon_robinson import DixonRobinson
from scoreline.forecasts.grids import LOST_MASS, Mixture, grid_size
from scoreline.forecasts.margins import refuse_where
from scoreline.forecasts.tables import number_columns
from scoreline.limits import MAX_GOALS

CLOCK_FAMILY = DixonRobinson()
_CLOCK_PREDICTORS = len(CLOCK_FAMILY.predictors)

# A side cannot go on with fewer than seven players.
_MOST_RED_CARDS = 4
_MOST_ADDED_MINUTES = 45
# In no football match do both sides expect more goals.
_MOST_FOR_BOTH = 5
_NODES_AT_ONCE = 2_000
# Half-time scores times nodes in one call of the solver.
_STATES_AT_ONCE = 500

_HALF_TIME_COLUMNS = ("home_half_time", "away_half_time")
# The first half's share of the goals is learnt from so many of the latest half-time scores.
_LATEST_MATCHES = 2_000
# The standard deviation of that share between leagues.
_USUAL_GAP = 0.008
# Further from the clock's share, the columns hold something else, such as zeros for missing scores.
_WIDEST_GAP = 0.25


class MatchState(NamedTuple):
    """The score and red cards `now`, the time of `half_time`, and the `end` that is forecast.

    Times are shares of the match's goals. Each field is an array with an entry for each match.
    """

    home_goals: Floats
    away_goals: Floats
    home_reds: Floats
    away_reds: Floats
    now: Floats
    half_time: Floats
    end: Floats

    @classmethod
    def of(cls, eta: Predictors) -> "MatchState":
        """The state that the predictors of a `Period` hold."""
        return cls(*eta[_CLOCK_PREDICTORS:])

    @classmethod
    def at_kick_off(cls, years: Floats, results: Matches | None) -> "MatchState":
        """The state at 0-0 with the whole match to come, for matches at these dates in `years`.

        Time is the share of a match's goals gone by. That at half-time is learnt from `results`, or
        else is the clock's usual one.
        """
        half_time = np.nan_to_num(first_half_share(years, results), nan=clock().half)
        zeros = np.zeros(len(years))
        goals_and_red_cards = zeros, zeros, zeros, zeros
        return cls(*goals_and_red_cards, now=zeros, half_time=half_time, end=np.ones(len(years)))

    def moved_to(self, moment: Floats, years: Floats) -> "MatchState":
        """The state at a `moment` from `checked_moment`, with the same half-time and end.

        The minute becomes the share of the match's goals gone by. That depends on the dates, in
        `years`, since stoppage time has grown.
        """
        minute, added, home_goals, away_goals, home_reds, away_reds = moment
        now = clock().time(minute, added, years, self.half_time)
        if (now > self.end).any():  # Only a forecast of the first half ends early.
            raise ScorelineError(f"the first half is over after minute {HALF_TIME}")
        return MatchState(
            home_goals, away_goals, home_reds, away_reds, now, self.half_time, self.end
        )

    def first_half(self) -> "MatchState":
        """The same state, with the forecast ending at half-time."""
        return self._replace(end=self.half_time)

    def second_half(self, home_goals: Ints | int = 0, away_goals: Ints | int = 0) -> "MatchState":
        """The state at half-time, if the rest of the first half brings these goals."""
        home = self.home_goals + home_goals
        away = self.away_goals + away_goals
        return self._replace(home_goals=home, away_goals=away, now=self.half_time)

    def spell(self) -> birth_process.Spell:
        """The play from now to the end."""
        score = self.home_goals, self.away_goals
        return clock().spell(self.now, self.end, score, (self.home_reds, self.away_reds))

    def check_both_halves(self, price: str) -> None:
        """Refuse a price that needs both the half-time and the final score, if it lacks either."""
        ends_at_half_time = (self.end < 1).any()
        if ends_at_half_time:
            raise ScorelineError(f"a forecast of one half cannot price {price}")
        if (self.now > self.half_time).any():
            raise ScorelineError(
                f"after half-time, {price} depends on the score at the break, which a later state "
                f"does not give; go in play at minute {HALF_TIME}"
            )


class UnsampledFamily(Family):
    """A family that gives probabilities, but that no simulation draws scores from."""

    def draw(self, eta: Predictors, rng: np.random.Generator) -> tuple[Ints, Ints]:
        raise NotImplementedError


class Period(UnsampledFamily):
    """The score at the `end` of the `MatchState` in its predictors. `title` names the period."""

    label = DixonRobinson.label

    def __init__(self, title: str) -> None:
        self.title = title

    @property
    def name(self) -> str:
        return f"{self.label}, {self.title}"

    @property
    def predictors(self) -> tuple[str, ...]:
        return CLOCK_FAMILY.predictors + MatchState._fields

    def evaluate(self, x: Floats, y: Floats, eta: Predictors, gradient: bool) -> Evaluation:
        state = MatchState.of(eta)
        return _log_mass(x - state.home_goals, y - state.away_goals, eta, state.spell()), []

    def grid(self, x: Floats, y: Floats, eta: Floats) -> Floats:
        # The axes count up from the goals already scored, so only their lengths matter.
        return _grid(len(x), len(y), eta, MatchState.of(eta).spell())

    def goals_already_scored(self, eta: Floats) -> Ints | None:
        state = MatchState.of(eta)
        return np.array([state.home_goals, state.away_goals], dtype=np.int64)

    def rough_means(self, eta: Predictors) -> tuple[Floats, Floats]:
        home, away = _rough_goals(eta, MatchState.of(eta).spell())
        return 1.1 * home, 1.1 * away  # The score can raise a rate.


class SecondHalf(Period):
    """The goals of the second half alone: a mixture over the possible scores at half-time."""

    def evaluate(self, x: Floats, y: Floats, eta: Predictors, gradient: bool) -> Evaluation:
        """The log-probability that the second half's own goals are x-y, with no gradient."""
        total = np.array(-np.inf)
        # The new last axis is for the half-time scores, which are summed out.
        eta = np.array(np.broadcast_arrays(*eta))[..., None]
        for states, chances in _half_time_states(eta):
            given = _log_mass(np.expand_dims(x, -1), np.expand_dims(y, -1), eta, states.spell())
            total = np.logaddexp(total, np.logaddexp.reduce(np.log(chances) + given, axis=-1))
        return total, []

    def grid(self, x: Floats, y: Floats, eta: Floats) -> Floats:
        """The probabilities of the second half's own goals: home × away × matches."""
        total = np.zeros((len(x), len(y), eta.shape[1]))
        eta = eta[..., None]  # For the half-time scores, which are summed out.
        for states, chances in _half_time_states(eta):
            total += np.einsum("xynk,nk->xyn", _grid(len(x), len(y), eta, states.spell()), chances)
        return total

    def goals_already_scored(self, eta: Floats) -> Ints | None:
        return None

    def rough_means(self, eta: Predictors) -> tuple[Floats, Floats]:
        return _rough_goals(eta, MatchState.of(eta).second_half().spell())


def _log_mass(x: Floats, y: Floats, eta: Predictors, spell: birth_process.Spell) -> Floats:
    """The log-probability that the spell brings x home goals and y away goals."""
    return np.asarray(birth_process.log_mass(clock().effects, x, y, eta, spell)[0])


def _grid(rows: int, columns: int, eta: Floats, spell: birth_process.Spell) -> Floats:
    """The probabilities of the spell's goals: home × away × matches."""
    return birth_process.grid(clock().effects, rows, columns, eta, spell)


def _rough_goals(eta: Predictors, spell: birth_process.Spell) -> tuple[Floats, Floats]:
    """Each side's expected goals in the spell, if the score had no effect on the rates."""
    length = np.add(spell.early, spell.late)
    return np.exp(eta[0]) * spell.home_factor * length, np.exp(eta[1]) * spell.away_factor * length


def _ample_size(eta: Floats, spell: birth_process.Spell) -> tuple[int, int]:
    """The rows and columns of a grid that holds nearly all of the spell's goals in every match."""
    # The score can raise a rate, so leave room.
    rows, columns = (grid_size(1.5 * means.max(initial=0)) for means in _rough_goals(eta, spell))
    return rows, columns


def _half_time_states(eta: Floats) -> Iterator[tuple[MatchState, Floats]]:
    """The states at half-time for the scores that can matter, and each match's chances of them.

    `eta` is a `Period`'s predictors, with a last axis of length 1. The states and chances come
    several scores at a time, along that axis.
    """
    state = MatchState.of(eta)
    first_half = state.first_half().spell()
    grid = _grid(*_ample_size(eta, first_half), eta, first_half)
    # A score is left out only if, in every match, it has a small part of what a grid may lose.
    largest_chance = grid.reshape(*grid.shape[:2], -1).max(axis=2, initial=0)
    home, away = np.nonzero(largest_chance > LOST_MASS / 100)
    for some in pieces(len(home), _STATES_AT_ONCE // max(eta[0].size, 1)):
        chances = np.moveaxis(grid[home[some], away[some], ..., 0], 0, -1)
        yield state.second_half(home[some], away[some]), chances


def check_family(family: Family, job: str) -> None:
    """Refuse a family that cannot be forecast minute by minute, for a `job` like "go in play"."""
    if isinstance(family, SecondHalf):
        raise ScorelineError(f"a forecast of the second half cannot {job}; start from the match's")
    if family.difference_only:
        raise ScorelineError(
            f"{family.name} models only the goal difference, so it cannot {job}; "
            f"fit a family of scores, such as {CLOCK_FAMILY.name}"
        )


def check_football(family: Family, goals: Floats) -> None:
    """Refuse a family that is not football's, or one that expects too many `goals` a side."""
    if family.name.startswith(OTHER_FAMILY) or (goals > _MOST_FOR_BOTH).all(axis=0).any():
        raise ScorelineError(
            "the match clock knows only football's goals, so it cannot price halves or moments of "
            f"these matches; if they are football's, fit the family {CLOCK_FAMILY.name}"
        )


def read_minute(minute: object) -> tuple[float, float]:
    """The `minute` and the `added` time for `Forecast.in_play`, from 63 or "90+3"."""
    played, plus, added = str(minute).partition("+")
    try:
        return float(played), float(added) if plus else 0.0
    except ValueError:
        raise ScorelineError(f"a minute is written like 63 or 90+3; got {minute!r}") from None


def checked_moment(minute: Any, added: Any, score: Any, red_cards: Any, count: int) -> Floats:
    """The arguments of `Forecast.in_play`, for `count` matches or any moments of one match.

    The rows are the minute, the added time, each side's goals and each side's red cards.
    """
    given = [minute, added, *_pair("score", score), *_pair("red_cards", red_cards)]
    try:
        # The zeros only stretch the others to the number of matches.
        moment = np.array(np.broadcast_arrays(np.zeros(count), *given)[1:], dtype=float)
        if moment.ndim != 2:
            raise ValueError
    except (TypeError, ValueError):
        raise ScorelineError(
            "the minute, the added time and each side's goals and red cards must be one "
            f"number, or one for each of the {count:,} matches"
        ) from None
    (minute, added), goals, reds = moment.reshape(3, 2, -1)
    rule = f"the minute is from 0 to {FULL_TIME}, with stoppage time given as added minutes"
    refuse_where(minute != minute.clip(0, FULL_TIME), minute, rule)
    rule = f"added is from 0 to {_MOST_ADDED_MINUTES}"
    refuse_where(added != added.clip(0, _MOST_ADDED_MINUTES), added, rule)
    rule = f"added time comes only at minute {HALF_TIME} or {FULL_TIME}"
    refuse_where((added > 0) & (minute != HALF_TIME) & (minute != FULL_TIME), minute, rule)
    for name, pair, most in ("goals", goals, MAX_GOALS // 2), ("red cards", reds, _MOST_RED_CARDS):
        for counts in pair:
            is_whole = counts == np.floor(counts).clip(0, most)
            refuse_where(~is_whole, counts, f"a side's {name} are a whole number from 0 to {most}")
            refuse_where((minute == 0) & (counts > 0), counts, f"there are no {name} at minute 0")
    return moment


def _pair(name: str, value: Any) -> tuple[Any, Any]:
    """The home and away parts of the argument `name`."""
    if isinstance(value, list) and any(isinstance(each, tuple) for each in value):
        raise ScorelineError(f"for many matches, {name} is (all the home sides', all the others')")
    try:
        if isinstance(value, str):  # "10" would unpack as 1 and 0.
            raise TypeError
        home, away = value
    except (TypeError, ValueError):
        raise ScorelineError(f"{name} is a pair, home side first, like (1, 0)") from None
    return home, away


def predictors_for_goals(goals: Floats) -> Floats:
    """The match clock's predictors under which the sides expect these `goals` (sides × matches).

    The result is predictors × matches × 1: two log rates, and zeros for the family's shapes. A
    fixed-point iteration scales each rate by the ratio of the wanted to the expected goals. Rates
    and expected goals are within a few per cent, so each round gains more than a digit.
    """
    eta = np.zeros((_CLOCK_PREDICTORS, goals.shape[1], 1))
    log_rates = eta[:2, :, 0]  # A view, through which `eta` changes.
    log_rates += np.log(goals)
    unsettled = np.arange(goals.shape[1])
    for _ in range(50):
        mixture = Mixture(
            CLOCK_FAMILY, eta[:, unsettled], weights=np.ones(1), name=lambda _: "these goals"
        )
        means = mixture.expect(lambda cells: np.array([cells.home, cells.away]), count=2)
        miss = np.log(goals[:, unsettled] / means)
        log_rates[:, unsettled] += miss
        unsettled = unsettled[np.abs(miss).max(axis=0) > 1e-8]
        if not len(unsettled):
            break
    return eta


def with_state(eta: Floats, state: MatchState | Floats) -> Floats:
    """A `Period`'s predictors: the match clock's own from `eta`, and then the fields of `state`.

    Both `eta` and the result are predictors × matches × nodes. A match's nodes share its state.
    """
    by_node = np.array(state)[..., None].repeat(eta.shape[2], axis=2)
    return np.concatenate([eta[:_CLOCK_PREDICTORS], by_node])


def posterior_weights(mixture: Mixture, state: MatchState) -> Floats:
    """Matches × nodes: a mixture's weights by Bayes' rule, once its matches reach this `state`.

    Each node is one value of the uncertain strengths, of which the score so far is evidence. The
    weights already count the score in the mixture's own earlier state, so that is divided out.
    """
    before = mixture.predictors
    has_one_node = before.shape[2] == 1
    if has_one_node:
        return mixture.weights
    logs = _log_likelihood(with_state(before, state)) - _log_likelihood(before)
    weights = mixture.weights * np.exp(logs - logs.max(axis=1, keepdims=True))
    posterior: Floats = weights / weights.sum(axis=1, keepdims=True)
    return posterior


def _log_likelihood(eta: Floats) -> Floats:
    """The log-probability of having reached the present score by now, from 0-0 at kick-off.

    `eta` is a `Period`'s predictors × matches × nodes, which include the state of play, and the
    result is matches × nodes. When the red cards came is unknown, so they are left out.
    """
    state = MatchState.of(eta)
    has_kicked_off = state.now.any()
    if not has_kicked_off:
        return np.zeros(eta.shape[1:])
    return _log_mass(state.home_goals, state.away_goals, eta, clock().spell(stop=state.now))


def next_goal(eta: Floats) -> Floats:
    """For a `Period`, the chances that the home side, nobody and the away side score next.

    They lie along the first axis, in place of the predictors.
    """
    return birth_process.first_goal(clock().effects, eta, MatchState.of(eta).spell())


def half_time_full_time(eta: Floats) -> Floats:
    """Chances as half-time outcome × full-time outcome × matches × nodes.

    `eta` is a `Period`'s predictors × matches × nodes, and the outcomes are home, draw and away.
    Each half-time score's chance is multiplied by those of the second half's goals given that
    score.
    """
    nodes = eta.reshape(len(eta), -1)
    chances = np.zeros((3, 3, nodes.shape[1]))
    for piece in pieces(nodes.shape[1], _NODES_AT_ONCE):
        some = nodes[:, piece, None]  # The last axis is for half-time scores.
        rows, columns = _ample_size(some, MatchState.of(some).second_half().spell())
        margins = np.subtract.outer(np.arange(rows), np.arange(columns)).ravel()
        for states, chance in _half_time_states(some):
            # Second-half scores × nodes × half-time scores.
            second_half = _grid(rows, columns, some, states.spell()).reshape(-1, *chance.shape)
            leads = (states.home_goals - states.away_goals).astype(int)
            for lead in np.unique(leads):
                at_half_time = 1 - np.sign(lead)  # 0 for home, 1 for a draw, 2 for away.
                ends_as = np.sign(lead + margins) == [[1], [0], [-1]]  # Outcomes × scores.
                by_outcome = np.tensordot(ends_as, second_half, 1) * chance
                chances[at_half_time, :, piece] += by_outcome.sum(axis=2, where=leads == lead)
    return chances.reshape(3, 3, *eta.shape[1:])


def years_of(matches: Matches | None, count: int) -> Floats:
    """The dates of `count` matches in years, such as 2024.6. NaN where they are unknown."""
    if matches is None or matches.date is None:
        return np.full(count, np.nan)
    days = (matches.date - np.datetime64("1970-01-01")) / DAY
    return 1970 + days / 365.25


def half_time_goals(results: Matches) -> Floats:
    """Sides × results: the goals at half-time. NaN if missing, or impossible given the final."""
    goals = number_columns(results, *_HALF_TIME_COLUMNS).T.copy()
    final = [results.home_goals, results.away_goals]
    is_possible = (goals <= final) & (goals == goals.round())
    return np.where(is_possible.all(axis=0), goals, np.nan)


def half_time_results(results: Matches | None) -> Matches | None:
    """The results with no columns but their half-time scores, or None if they have none."""
    if results is None or not all(name in results.columns for name in _HALF_TIME_COLUMNS):
        return None
    return replace(results, columns={name: results.columns[name] for name in _HALF_TIME_COLUMNS})


def first_half_share(years: Floats, results: Matches | None) -> Floats:
    """The first half's share of the goals, for matches at these dates in `years`.

    It is the match clock's usual share, moved towards that in the latest half-time scores of
    `results` from earlier days. An undated match comes after them all. It is NaN where those scores
    are not believable.
    """
    usual = clock().half
    if results is None:
        return np.full(len(years), usual)
    early_goals = half_time_goals(results).sum(axis=0)
    all_goals = results.home_goals + results.away_goals
    played_in = np.nan_to_num(years_of(results, len(results)))
    rows = np.flatnonzero(~np.isnan(early_goals))
    rows = rows[np.argsort(played_in[rows], kind="stable")]
    running_sums = np.zeros((2, len(rows) + 1))
    running_sums[:, 1:] = np.cumsum([early_goals[rows], all_goals[rows]], axis=1)
    known = played_in[rows].searchsorted(years)  # How many results came earlier. NaN sorts last.
    early, total = running_sums[:, known] - running_sums[:, np.maximum(known - _LATEST_MATCHES, 0)]

    # Shrink the gap by its binomial variance. A gap beyond two standard errors widens the prior.
    gap = (early - usual * total) / np.maximum(total, 1)
    noise = 0.25 / np.maximum(total, 1)  # p (1 − p) / n, with p near a half.
    prior_variance = np.maximum(_USUAL_GAP**2, gap**2 - 4 * noise)
    shrunk = gap * prior_variance / (prior_variance + noise)
    return np.where(np.abs(gap) < _WIDEST_GAP, usual + shrunk, np.nan)
