"""Predictive checks: observed results against replicates that are simulated from a fit."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import eye_array

from scoreline.arrays import Floats, Ints, pieces
from scoreline.competitions.entrants import team_number
from scoreline.competitions.format import FormatLike, read_format
from scoreline.competitions.runs import ScoreSampler, invalid_parameter_notes
from scoreline.data import Matches, read_frame, read_matches
from scoreline.data.sports import counting
from scoreline.data.standings import Points, Worth, gains, team_totals
from scoreline.data.teams import NewTeams
from scoreline.errors import ScorelineError, check_choice, check_level
from scoreline.forecasts.forecast import Forecast, central_shares
from scoreline.forecasts.tables import OUTCOME_COLUMNS
from scoreline.inference.design import Design
from scoreline.limits import MAX_CELLS, MAX_DRAWS, check_count, check_seed
from scoreline.models import Fit, Regression
from scoreline.models.dynamic.fit import MovingStrengths
from scoreline.models.predictors import Joint, Marginal
from scoreline.models.regression.model import read_counts, read_weights
from scoreline.models.result import Displayed, Result, require
from scoreline.models.weights import are_counts, repeated_rows
from scoreline.notes import Note, as_notes, warn

_DEFAULT_RUNS = 4_000
# With many results, the default runs are cut so that runs times results stays within this.
_DEFAULT_CELLS = 8_000_000
_MIN_DEFAULT_RUNS = 200
# Runs times results that are simulated, or added up by team, in one batch.
_CELLS_AT_ONCE = 200_000
_GRIDS_AT_ONCE = 500
# The table of goal differences runs at least this far each way, as Shahtahmassebi and Moyeed's do.
_MIN_DIFFERENCE_RANGE = 6
# The teams' totals that a model of the goal difference alone cannot give.
_NEED_SCORES = ("goals_for", "goals_against")


@dataclass(frozen=True, eq=False, repr=False)
class Check(Displayed):
    """Observed results, and replicates of them drawn from the fit.

    Every table has `observed`, `expected` (from `forecast`), and from replicates `median`, an
    interval from `low` to `high`, whether the observation is `inside`, and a two-sided `p_value`.
    `results` is None for a regression, whose first count plays the part of the home goals.
    """

    results: Matches | None
    forecast: Forecast
    _observed: Ints
    """Home and away goals × matches."""
    _simulated: Ints
    """Home and away goals × runs × matches."""
    level: float
    points: Points
    notes: tuple[Note, ...]

    @property
    def runs(self) -> int:
        """The number of replicates."""
        return len(self._simulated[0])

    @property
    def difference_only(self) -> bool:
        """Whether the model gives only the goal difference, and so no table of scores."""
        return self.forecast.family.difference_only

    @property
    def simulated_scores(self) -> Ints:
        """The predictive draws: home and away goals × runs × matches."""
        self.forecast.need_scores("scores to check")
        return self._simulated

    @property
    def simulated_differences(self) -> Ints:
        """The predictive draws of home goals minus away goals: runs × matches."""
        return _margins(self._simulated)

    def scores(self) -> pd.DataFrame:
        """How often each score occurs, up to the most goals that each side was seen to score."""
        self.forecast.need_scores("scores to check")
        return self._scores.copy()

    def draws(self) -> pd.DataFrame:
        """How often 0-0, 1-1 and so on occur, by the goals of each side."""
        table = self.scores().query("home_goals == away_goals")
        return table.droplevel("away_goals").rename_axis("goals")

    def differences(self) -> pd.DataFrame:
        """How often each goal difference occurs, from -6 to 6 or as far as any was seen."""
        widest = max(int(abs(_margins(self._observed)).max()), _MIN_DIFFERENCE_RANGE)
        index = pd.RangeIndex(-widest, widest + 1, name="difference")
        by_batch = pd.DataFrame([batch.differences.sum() for batch in self._forecast_batches()])
        expected = by_batch.sum().reindex(index, fill_value=0.0)
        return self._frequencies(lambda goals: _margins(goals) + widest, expected, index)

    def outcomes(self) -> pd.DataFrame:
        """How many home wins, draws and away wins there are."""
        expected = self.forecast.outcomes.sum(axis=0)
        index = pd.Index(OUTCOME_COLUMNS, name="outcome")
        return self._frequencies(lambda goals: 1 - np.sign(_margins(goals)), expected, index)

    def teams(self, quantity: str = "goal_difference") -> pd.DataFrame:
        """Each team's total and rank, from the highest expected total to the lowest.

        `quantity` is goal_difference, points, wins, draws, losses, goals_for or
        goals_against. Rank 1 has the highest total, and teams that are level share the better rank.
        """
        check_choice("quantity", quantity, self.points.totals())
        table, simulated = self._team_totals(quantity)
        table["rank"] = _ranks(table["observed"])
        table["expected_rank"] = _ranks(table["expected"])
        table["rank_low"], _, table["rank_high"] = self._quantiles(_ranks(simulated))
        return table

    def records(self) -> pd.DataFrame:
        """Each team's wins, draws and losses, indexed by quantity and team."""
        tables = {quantity: self.teams(quantity) for quantity in ("wins", "draws", "losses")}
        return pd.concat(tables, names=["quantity"])

    def deviations(self) -> "pd.Series[float]":
        """Root mean squares of expected minus observed: Shahtahmassebi and Moyeed's equation 17."""
        deviations = {}
        for name, table in {"differences": self.differences(), "outcomes": self.outcomes()}.items():
            deviations[name] = _root_mean_square_error(table)
            deviations[f"relative_{name}"] = deviations[name] / len(self.forecast)
        if self.results is not None:
            deviations["team_goal_difference"] = _root_mean_square_error(self.teams())
        return pd.Series(deviations, name="deviation").rename_axis("quantity")

    def to_frame(self) -> pd.DataFrame:
        """Every table that applies, one below the other, indexed by `table` and `item`."""
        tables = {"outcomes": self.outcomes(), "differences": self.differences().rename(str)}
        if not self.difference_only:
            scores = self.scores()
            tables["scores"] = scores.set_axis([f"{home}-{away}" for home, away in scores.index])
        if self.results is not None:
            for quantity in self.points.totals():
                if not (self.difference_only and quantity in _NEED_SCORES):
                    tables[quantity], _ = self._team_totals(quantity)
        return pd.concat(tables, names=["table", "item"])

    def _main_table(self) -> pd.DataFrame:
        return self.outcomes()

    def _title(self) -> str:
        return (
            f"{len(self.forecast):,} results against {self.runs:,} replicates from "
            f"{self.forecast.family.name}, with {100 * self.level:g}% intervals"
        )

    @cached_property
    def _scores(self) -> pd.DataFrame:
        """The table of `scores`, with a row for each cell of a grid of home × away goals."""
        height, width = self._observed.max(axis=1) + 1
        if height * width * self.runs > MAX_CELLS // 3:
            raise ScorelineError(f"{height * width:,} scores are too many for {self.runs:,} runs")
        expected = np.zeros((height, width))
        for batch in self._forecast_batches():
            grid = batch.grid[:, :height, :width].sum(axis=0)
            rows, columns = grid.shape
            expected[:rows, :columns] += grid

        def cell_of(goals: Ints) -> Ints:
            home, away = goals
            return np.where(away < width, home * width + away, -1)

        sides = ["home_goals", "away_goals"]
        index = pd.MultiIndex.from_product([range(height), range(width)], names=sides)
        return self._frequencies(cell_of, expected.ravel(), index)

    def _forecast_batches(self) -> Iterator[Forecast]:
        """The forecast in parts whose grids are small enough to hold."""
        return (self.forecast[rows] for rows in pieces(len(self.forecast), _GRIDS_AT_ONCE))

    def _team_totals(self, quantity: str) -> tuple[pd.DataFrame, Ints]:
        """A table of each team's observed and predicted total, and the replicates as runs × teams.

        The teams are in order of their expected totals, from the highest.
        """
        results = self.results
        if results is None:
            raise ScorelineError("a regression has no teams")
        worth = self.points.totals()[quantity]
        observed = team_totals(results, gains(worth, *self._observed))
        expected = team_totals(results, self._expected_gains(worth, quantity in _NEED_SCORES))
        simulated = _replicated_totals(results, worth, self._simulated)
        table = self._table(observed, simulated, expected, pd.Index(results.teams, name="team"))
        order = np.argsort(-expected, kind="stable")
        return table.iloc[order].copy(), simulated[:, order]

    def _expected_gains(self, worth: Worth, needs_scores: bool) -> Floats:
        """Home and away sides × matches: what the forecast expects each to add to a team's total.

        `needs_scores` says that the total needs each side's goals, and not just their difference.
        """
        forecast = self.forecast
        if needs_scores:
            home_goals = forecast.expected_home_goals
            away_goals = forecast.expected_away_goals
        else:
            # The total depends on the goals only through their difference.
            home_goals = forecast.expected_difference
            away_goals = np.zeros_like(home_goals)
        home_win, draw, away_win = forecast.outcomes.T
        # Each side's expected events, in the order of the fields of `Worth`.
        # Matches count by their scores here, so none is won or lost in overtime.
        never = np.zeros_like(draw)
        home = [home_win, draw, away_win, never, never, home_goals, away_goals]
        away = [away_win, draw, home_win, never, never, away_goals, home_goals]
        expected: Floats = worth @ np.array([home, away])
        return expected

    def _frequencies(
        self, row_of: Callable[[Ints], Ints], expected: Any, index: "pd.Index[Any]"
    ) -> pd.DataFrame:
        """The table of how many matches fall in each row of `index`.

        `row_of` maps home and away goals, along a first axis, to a row's position. A match whose
        position is outside the index is not counted.
        """
        size = len(index)

        def count(rows: Ints) -> Ints:
            return np.bincount(rows[(rows >= 0) & (rows < size)], minlength=size)

        simulated = np.array([count(run) for run in row_of(self._simulated)])
        return self._table(count(row_of(self._observed)), simulated, expected, index)

    def _table(
        self, observed: Ints, simulated: Ints, expected: Any, index: "pd.Index[Any]"
    ) -> pd.DataFrame:
        """Observed values beside their `expected` ones, with the replicates' interval and p-value.

        `simulated` is runs × rows, and the other arguments have an entry for each row.
        """
        low, median, high = self._quantiles(simulated)
        at_most = (simulated <= observed).sum(axis=0)
        at_least = (simulated >= observed).sum(axis=0)
        # The observation counts as one more replicate, so that no p-value is zero.
        smaller_tail = (np.minimum(at_most, at_least) + 1) / (self.runs + 1)
        columns = {
            "observed": observed,
            "expected": expected,
            "median": median,
            "low": low,
            "high": high,
            "inside": (low <= observed) & (observed <= high),
            "p_value": np.minimum(2 * smaller_tail, 1),
        }
        return pd.DataFrame(columns, index)

    def _quantiles(self, simulated: Ints) -> Ints:
        """The interval's low end, the median and the high end of each column of runs × columns."""
        low, high = central_shares(self.level)
        return np.quantile(simulated, [low, 0.5, high], axis=0, method="inverted_cdf")


def _margins(goals: Ints) -> Ints:
    """Home minus away goals, from an array that has the two sides on its first axis."""
    margins: Ints = np.subtract(*goals)
    return margins


def _replicated_totals(results: Matches, worth: Worth, goals: Ints) -> Ints:
    """Runs × teams: each team's total in each run, from home and away goals × runs × matches.

    `worth` is what each result and goal adds to the total. Over thousands of runs, sparse products
    are many times faster than `team_totals`.
    """
    one_hot = eye_array(len(results.teams), dtype=np.int32, format="csr")
    home_teams = one_hot[results.home]
    away_teams = one_hot[results.away]
    totals = []
    for runs in pieces(goals.shape[1], _CELLS_AT_ONCE // len(results)):
        home_gains, away_gains = gains(worth, *goals[:, runs])
        totals.append(home_gains @ home_teams + away_gains @ away_teams)
    return np.vstack(totals)


def _ranks(values: Any) -> Ints:
    """Along the last axis, 1 for the highest. Equal values share the better rank."""
    from scipy.stats import rankdata

    return np.asarray(rankdata(-values, "min", axis=-1), np.int64)


def _root_mean_square_error(table: pd.DataFrame) -> float:
    errors = table["expected"] - table["observed"]
    return float((errors**2).mean() ** 0.5)


class _Replication(NamedTuple):
    """The rows that are checked, and how to replicate them."""

    observed: Ints
    """The home and away goals (or the two counts) × rows."""
    results: Matches | None
    """The same rows, if they are matches."""
    forecast: Forecast
    draw_predictors: Callable[[np.random.Generator, int], Floats]
    """Given a generator and a number of runs, it returns predictors × rows × runs."""
    notes: list[str]


def check(
    fit: Fit | Regression,
    matches: Any = None,
    *,
    stand_ins: Mapping[str, str] | None = None,
    new_teams: NewTeams = False,
    rules: FormatLike = "goal-difference",
    runs: int | None = None,
    level: float = 0.95,
    seed: int | None = 0,
) -> Check:
    """Set observed results against the fit's predictive distribution of them.

    Args:
        fit: Any fit of matches, or a regression.
        matches: Other results, such as the next season; for a regression, a data frame. By default
            those that were fitted.
        stand_ins: Clubs that take a fitted club's strengths, such as {"Verona": "Siena"}. Any other
            club without results is rated as newly promoted.
        new_teams: Names to take as new clubs although they resemble known ones; True for any.
        rules: The competition's format, as `scoreline.table` takes it. Only its points for each
            result are used, for the teams' totals of points. Its tie-breaks play no part.
        runs: How many times all the results are simulated: 4,000, or fewer if they are many.
        level: The share of those replicates that each interval holds.
        seed: The replicates' random seed. None stands for the default.
    """
    require("check", fit, Result, "fit or regress")
    check_level(level)
    check_seed(seed)
    if isinstance(fit, Fit):
        replication = _replicate_matches(fit, matches, stand_ins, new_teams)
    elif stand_ins or new_teams:
        raise ScorelineError("a regression has no teams, so it takes no stand_ins or new_teams")
    else:
        replication = _replicate_regression(fit, matches)
    observed, results, forecast, draw_predictors, notes = replication
    rows = observed.shape[1]
    if runs is None:
        runs = min(max(_DEFAULT_CELLS // rows, _MIN_DEFAULT_RUNS), _DEFAULT_RUNS)
    check_count(f"runs of {rows:,} results", runs, most=min(MAX_CELLS // (3 * rows), MAX_DRAWS))
    rng = np.random.default_rng(seed or 0)
    scorer = ScoreSampler(fit.family, rng)
    simulated = np.empty((2, runs, rows), np.int32)  # Home and away goals × runs × rows.
    for piece in pieces(runs, _CELLS_AT_ONCE // rows):
        batch = simulated[:, piece]
        predictors = draw_predictors(rng, batch.shape[1])  # Predictors × rows × runs.
        batch[:] = np.swapaxes(scorer.draw(predictors), 1, 2)
    simulated.flags.writeable = observed.flags.writeable = False
    notes += invalid_parameter_notes(scorer.counts, fit.family)
    # The points for a win may have changed from one season to another.
    began = np.datetime64("NaT") if results is None else results.first_day
    season_format = read_format(rules).in_season(began)
    points = season_format.rules.points
    return Check(results, forecast, observed, simulated, level, points, as_notes(notes))


def _replicate_matches(
    fit: Fit, matches: Any, stand_ins: Mapping[str, str] | None, new_teams: NewTeams
) -> _Replication:
    """The results to check, their forecast, and a way to draw their predictors for each replicate.

    They are the fitted results, or else those among `matches`. `stand_ins` maps clubs to the fitted
    clubs whose strengths they take.
    """
    results = fit.results
    if matches is not None:
        results = counting(read_matches(matches), fit.options.count).rated()
    if not len(results):
        raise ScorelineError("none of these matches has a result to check against")
    sampler: Callable[..., Floats]
    is_out_of_sample = stand_ins or not _same_matches(results, fit.results)
    if is_out_of_sample:
        predictors = fit.predictors(
            _with_stand_ins(results.as_unplayed(), fit, stand_ins), new_teams
        )
        forecast = predictors.forecast()
        sampler = Joint(predictors.design, predictors.draw).sample
        notes: list[str] = [*forecast.notes]
        early = np.sum(results.date_or_nat < fit.results.last_day)
        if early:
            cause = f"{early:,} of these matches predate the fit's last result"
            notes.append(warn(cause + ", so their forecasts use hindsight"))
    elif isinstance(fit.strengths, MovingStrengths):
        # Today's strengths say little about old matches, so each has its one-step-ahead forecast.
        past = fit.strengths.one_step_ahead()
        results = past.fixtures
        forecast = past.forecast()
        sampler = partial(_draw_from_nodes, past.marginal())
        note = "each match is replicated from its forecast on the results of earlier days"
        notes = [note, *forecast.notes]
    else:
        forecast = fit.predictors(fit.results).forecast()
        sampler = partial(_draw_in_sample, fit, fit.estimate.model.likelihood.design)
        notes = []
    goals = np.array([results.home_goals, results.away_goals], np.int64)
    return _Replication(goals, results, forecast, sampler, notes)


def _replicate_regression(fit: Regression, frame: Any) -> _Replication:
    """The counts to check, their forecast, and a way to draw their predictors for each replicate.

    They are the fitted rows, or else those of `frame`. A whole weight repeats its row.
    """
    table = fit.frame if frame is None else read_frame(frame)
    column = fit.options.weights
    notes: list[str] = []
    if column is not None and column in table:
        weights = read_weights(table, column)
        if fit.options.sampling_weights or not are_counts(weights):
            notes.append(warn("the weights are not numbers of rows, so each row counts once"))
            weights = np.sign(weights)
        table = table.iloc[repeated_rows(weights)]
    observed = np.array(read_counts(table, fit.responses), np.int64)
    forecast = fit.predict(table).forecast
    joint = fit.joint(table)
    sampler = partial(_draw_in_sample, fit, joint.design) if frame is None else joint.sample
    return _Replication(observed, None, forecast, sampler, [*notes, *forecast.notes])


def _draw_in_sample(
    fit: Fit | Regression, design: Design, rng: np.random.Generator, runs: int
) -> Floats:
    """Predictors × fitted rows × runs: from posterior draws, or else the estimate in every run."""
    if fit.options.method == "bayes":
        return design.predictors(fit.estimate.draw(rng, runs))
    return np.repeat(design.predictors(fit.estimate.coefficients), runs, axis=2)


def _draw_from_nodes(marginal: Marginal, rng: np.random.Generator, runs: int) -> Floats:
    """Predictors × matches × runs: random draws of each match's uncertain predictors.

    `marginal` holds their distribution as quadrature nodes, and each draw picks one by its weight.
    """
    _, matches, nodes = marginal.nodes.shape
    chosen = rng.choice(nodes, (1, matches, runs), p=marginal.weights)
    return np.take_along_axis(marginal.nodes, chosen, axis=2)


def _same_matches(first: Matches, second: Matches) -> bool:
    """Whether two tables have the same teams, venues and scores in the same order."""
    return first.teams == second.teams and all(
        np.array_equal(getattr(first, column), getattr(second, column))
        for column in ("home", "away", "home_goals", "away_goals", "neutral")
    )


def _with_stand_ins(fixtures: Matches, fit: Fit, stand_ins: Mapping[str, str] | None) -> Matches:
    """The fixtures with each club in `stand_ins` renamed as the fitted club that stands in."""
    stand_ins = stand_ins or {}
    if not isinstance(stand_ins, Mapping):
        raise ScorelineError("stand_ins maps clubs to fitted clubs, like {'Verona': 'Siena'}")
    names = list(fixtures.teams)
    for club, stand_in in stand_ins.items():
        fitted = fit.teams[team_number(stand_in, fit.teams, "stand_ins, among the fitted teams")]
        names[team_number(club, fixtures.teams, "stand_ins")] = fitted
    return fixtures.renamed(names)
