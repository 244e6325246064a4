"""`Fit`, the result of every method, and what it shares with a regression and other results."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from scoreline.arrays import DAY
from scoreline.betting.anchoring import anchor_forecast
from scoreline.betting.model import NO_RECORD, Record
from scoreline.data import (
    Matches,
    next_round,
    read_fixtures,
    read_matches,
    read_ratings,
    revise,
    team_key,
)
from scoreline.data.columns import ODDS, label_codes
from scoreline.data.matches import read_day
from scoreline.data.odds_columns import odds_among
from scoreline.data.sports import counting
from scoreline.data.teams import NewTeams
from scoreline.errors import ScorelineError, check_level
from scoreline.families import Family
from scoreline.forecasts import Forecast
from scoreline.models.constant.estimate import Estimate
from scoreline.models.constant.fit import ConstantStrengths
from scoreline.models.constant.posterior import Posterior
from scoreline.models.constant.priors import absent_clubs
from scoreline.models.dynamic.fit import MovingStrengths
from scoreline.models.dynamic.walk_forward import (
    LearningRule,
    after_growth,
    marginal_as_of_each_day,
    walk_through_mornings,
)
from scoreline.models.fixtures import (
    NEXT_DAYS,
    Roster,
    one_fixture,
    refuse_unused,
    unknown_competitions,
)
from scoreline.models.formulas import columns_read
from scoreline.models.options import Options
from scoreline.models.predictors import Adjustment, FixturePredictors, Strengths, rate_offsets
from scoreline.models.storage import write_fit
from scoreline.models.weights import match_weights
from scoreline.notebook import notebook_html
from scoreline.notes import Note, as_notes, grouped, warn

_LATEST_MORNING: "WeakKeyDictionary[Fit, tuple[np.datetime64, Fit]]" = WeakKeyDictionary()
"""Each fit's latest answer to `at`. A forecast, its simulation and its page ask for one day."""


class Displayed(ABC):
    """A result that a console or a notebook shows as a title, one table and its notes."""

    notes: tuple[Note, ...]
    _decimals = 3

    @abstractmethod
    def _title(self) -> str:
        """What the result is, in one line."""

    @abstractmethod
    def _main_table(self) -> pd.DataFrame:
        """The table to show."""

    def __repr__(self) -> str:
        number = f"{{:.{self._decimals}f}}".format
        table = self._main_table().to_string(float_format=number, na_rep="")
        return "\n".join([self._title(), table, *(f"Note: {note}" for note in grouped(self.notes))])

    def _repr_html_(self) -> str:
        lines = (self._title(), *grouped(self.notes))
        return notebook_html(self._main_table(), lines, self._decimals)


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Displayed):
    """An immutable result. `notes` are warnings about the data or the fitting."""

    family: Family
    options: Options
    log_likelihood: float
    n_parameters: int
    notes: tuple[Note, ...] = ()

    @property
    @abstractmethod
    def sample_size(self) -> float:
        """The number of matches or rows, counted by their weights."""

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. A score is two observations, as in R's bivpois."""
        per_row = 1 if self.family.difference_only else 2
        return self.bic_per_match + self.n_parameters * math.log(per_row)

    @property
    def bic_per_match(self) -> float:
        """The same criterion with a match, or row, as one observation."""
        return self.n_parameters * math.log(self.sample_size) - 2 * self.log_likelihood

    @abstractmethod
    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Indexed by parameter: `estimate`, `std_error`, `low`, `high`.

        `level` is the intervals' coverage, such as 0.95.
        """

    def to_arviz(self) -> Any:
        """The posterior draws and pointwise log-likelihood, for ArviZ."""
        return posterior_of(self).to_arviz()

    def __repr__(self) -> str:
        return f"<{self._title()}>"

    def _title(self) -> str:
        return (
            f"{self.family.name}, method {self.options.method}: {self._headline()}, "
            f"log-likelihood {self.log_likelihood:.2f}"
        )

    @abstractmethod
    def _headline(self) -> str:
        """What was fitted, in a few words."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Result):
    """A fitted model of matches. `matches` holds what it was given, fixtures included.

    With moving strengths, `log_likelihood` scores each result on its forecast from earlier days,
    so it is lower than that of a fit which has seen the result.
    """

    matches: Matches
    strengths: Strengths
    adjustments: tuple[Adjustment, ...] = ()

    @classmethod
    def of(
        cls,
        matches: Matches,
        options: Options,
        strengths: Strengths,
        adjustments: tuple[Adjustment, ...] = (),
    ) -> Self:
        """The fit made of strengths that were estimated from these matches."""
        log_likelihood, n_parameters, notes = strengths.statistics()
        return cls(
            family=strengths.family,
            options=options,
            log_likelihood=log_likelihood,
            n_parameters=n_parameters,
            notes=(*as_notes([*matches.notes, *notes]), *(Note(str(a)) for a in adjustments)),
            matches=matches,
            strengths=strengths,
            adjustments=adjustments,
        )

    @property
    def results(self) -> Matches:
        """The played matches that were fitted."""
        return self.strengths.results

    @property
    def teams(self) -> tuple[str, ...]:
        """The teams that it has results for."""
        return self.results.teams

    @property
    def sample_size(self) -> float:
        return float(match_weights(self.results, self.options).sum())

    @property
    def estimate(self) -> Estimate:
        """The coefficients of constant strengths, with their uncertainty."""
        if not isinstance(self.strengths, ConstantStrengths):
            raise ScorelineError("moving strengths have no single estimate; see summary()")
        return self.strengths.estimate

    @property
    def settings(self) -> dict[str, float]:
        """The learnt hyperparameters of moving strengths, such as how fast they drift."""
        return dict(self._moving("it has no settings").hyper.values)

    def _moving(self, otherwise: str) -> MovingStrengths:
        """The fit's moving strengths. If they are constant, the refusal says `otherwise`."""
        if not isinstance(self.strengths, MovingStrengths):
            raise ScorelineError(
                f"this fit holds strengths constant, so {otherwise}; that needs dated matches and "
                "method 'dynamic'"
            )
        return self.strengths

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        check_level(level)
        return self.strengths.summary(level)

    def history(self, level: float = 0.95) -> pd.DataFrame:
        """Each team's rating after each of its matches, as known then. Moving strengths only.

        The columns are `date`, `team`, and those of `ratings`.
        `level` is the intervals' coverage, such as 0.95.
        """
        check_level(level)
        return self._moving("they have no history").history(level)

    def update(
        self, new_matches: Any = None, *, ratings: Any = None, as_written: bool = False
    ) -> Self:
        """The fit with more results or fixtures, and the same settings. Moving strengths only.

        A result replaces its fixture, and may be older than the latest one known. If the results
        now call for another default family, or there are more dated `ratings`, everything is
        learnt again. With `as_written`, the new names and dates are believed, however unlikely.
        """
        strengths = self._moving("it cannot take new matches without a refit")
        matches = self.matches
        if new_matches is not None or ratings is None:
            newer = counting(read_matches(new_matches, as_written=as_written), self.options.count)
            matches = revise(matches, newer, as_written=as_written)
        strengths = strengths.update(matches, self.options.dated_ratings)
        options = self.options.suited_to(strengths.results)
        if ratings is not None:
            options = replace(options, dated_ratings=read_ratings(ratings, options.dated_ratings))
        if ratings is not None or options.make_family().name != self.options.make_family().name:
            strengths = strengths.fit(matches, options)
        return self.of(matches, options, strengths, self.adjustments)

    def at(self, date: Any) -> "Fit":
        """The fit as it stood on the morning of that day: nothing in it comes from later results.

        Unless all its results come earlier, that is a new fit of the earlier matches.
        """
        day = read_day("the day", date)
        kept_day, then = _LATEST_MORNING.get(self, (None, self))
        if kept_day != day:
            then = self.walk(after_growth)(day)
            if then is not self:  # An entry that held its own key would never be freed.
                _LATEST_MORNING[self] = day, then
        return then

    def walk(self, learns_again: LearningRule) -> Callable[[np.datetime64], "Fit"]:
        """A function that gives the fit on each morning, for days that are asked for in order.

        `learns_again` says on which mornings moving strengths learn their settings afresh. On the
        others they only take in the new results.
        """
        as_of = walk_through_mornings(self.strengths, self.matches, self.options, learns_again)

        def fit_on(day: np.datetime64) -> "Fit":
            known, strengths = as_of(day)
            if strengths is self.strengths:
                return self
            options = self.options.before(day).suited_to(known.rated())
            return self.of(known, options, strengths, self.adjustments)

        return fit_on

    def adjust(
        self,
        team: str,
        attack: float = 0.0,
        defence: float = 0.0,
        start: Any = None,
        end: Any = None,
    ) -> Self:
        """The fit with a team made better or worse, for matches from `start` to `end`.

        Both amounts are in log goals, with the signs of `ratings`: an `attack` of -0.1 scores a
        tenth fewer, and a `defence` of 0.1 concedes a tenth more. Adjustments add up.
        """
        if not self.family.log_rates:
            raise ScorelineError(
                f"{self.family.name} has no scoring rates to adjust here; use the default method"
            )
        if self.matches.date is None and not (start is None and end is None):
            raise ScorelineError("an adjustment's start and end need matches with dates")
        name = self._roster.name(team, (*self.options.ratings, *self.matches.teams))
        added = Adjustment.checked(name, attack, defence, start, end)
        return replace(
            self, adjustments=(*self.adjustments, added), notes=(*self.notes, Note(str(added)))
        )

    def explain(self, team: str, start: Any = None) -> pd.DataFrame:
        """A row for each of a team's matches: what was expected, what was seen, and its rating
        `before`, the `change` and the `rating` after; with `start`, only from that day on. Moving
        strengths only."""
        day = None if start is None else read_day("start", start)
        name = self._roster.name(team)
        return self._moving("no match moves a rating").explain(name, day)

    def leagues(self, level: float = 0.95) -> pd.DataFrame:
        """Leagues from best to worst: the mean `rating` of their clubs, between `low` and `high`,
        and the `spread` of those ratings. Moving strengths only.

        `level` is the intervals' coverage, such as 0.95.
        """
        check_level(level)
        table = self._moving("it does not rate leagues").rated.leagues(level)
        return self._ranked(table.drop(columns="member"), table["member"], "leagues")

    def ratings(self, level: float = 0.95) -> pd.DataFrame:
        """Teams from best to worst, each with its `rating` between `low` and `high`.

        They include the adjustments that hold for a match played next. Where no chain of results
        links all the teams, `group` says which can be compared.
        `level` is the intervals' coverage, such as 0.95.
        """
        check_level(level)
        table = self.strengths.ratings(level)
        for adjustment in self.adjustments:
            team, attack, defence, _, _ = adjustment
            if team in table.index and adjustment.holds(self._next_day):
                table.loc[team, ["rating", "low", "high"]] += attack - defence
                table.loc[team, ["attack", "defence"]] += [attack, defence]
        return self._ranked(table, table.index.to_series(), "teams")

    def _ranked(self, table: pd.DataFrame, teams: "pd.Series[Any]", kind: str) -> pd.DataFrame:
        """The table from the best `rating` to the worst, within groups that results link.

        `teams` names a team for each row. If those fall into several groups, the table gains a
        column `group`, and a warning calls its rows by the word `kind`.
        """
        table = table.sort_values("rating", ascending=False, kind="stable")
        groups = pd.factorize(teams[table.index].map(self._roster.group))[0] + 1
        if groups.max(initial=1) == 1:
            return table
        warn(
            f"the {kind} form {groups.max()} groups that never meet; compare ratings within a group"
        )
        return table.assign(group=groups).sort_values("group", kind="stable")

    def predict(
        self,
        /,
        home: Any = None,
        away: Any = None,
        neutral: bool = False,
        *,
        date: Any = None,
        new_teams: NewTeams = False,
        anchor: bool | str = False,
        **columns: Any,
    ) -> Forecast:
        """Forecast two named teams, a table of fixtures, or by default the data's own fixtures.

        `columns` are one fixture's covariates or competition. An unknown name that resembles a
        known one is refused as a misspelling, unless `new_teams` lists it or is True. A table
        goes through `select_fixtures`, which leaves out other leagues. With moving strengths, a
        match dated on or before the last result is forecast as `at` that day. With `anchor`, the
        forecast is combined with the fixtures' own odds, or with those of a named bookmaker.
        """
        if anchor is not False:
            odds_columns = odds_among(columns) | (columns.keys() & ODDS)
            odds = {name: columns.pop(name) for name in odds_columns}
            plain = self.predict(home, away, neutral, date=date, new_teams=new_teams, **columns)
            return anchor_forecast(self, plain, anchor, odds)
        if away is not None:
            if columns:
                refuse_unused(columns, self._fixture_columns)
            if "competition" in columns:
                unknown = unknown_competitions([columns["competition"]], self.matches)
                if unknown:
                    raise ScorelineError(unknown[0])
            fixtures = one_fixture(home, away, neutral, date, columns)
            return self.predictors(fixtures, new_teams, hindsight=False).forecast(single=True)
        if isinstance(home, str) and home in self.teams:
            raise ScorelineError(f"name the opponent of {home} too")
        if neutral or date is not None or columns:
            raise ScorelineError("a table of fixtures gives neutral, date and the rest as columns")
        fixtures, notes = self.select_fixtures(home, new_teams)
        predictors = self.predictors(fixtures, new_teams, hindsight=False)
        # A list of fixtures may well include a cup that is new, so that is no error.
        if self.options.home_advantage == "competition" and "competition" in fixtures.columns:
            _, names = label_codes(predictors.fixtures.columns["competition"])
            notes += tuple(map(warn, unknown_competitions(filter(None, names), self.matches)))
        return replace(predictors, notes=(*notes, *predictors.notes)).forecast()

    def select_fixtures(
        self, table: Any = None, new_teams: NewTeams = False
    ) -> tuple[Matches, tuple[str, ...]]:
        """The fixtures of a table, or of the data, that `predict` forecasts, and notes on the rest.

        A competition in which the fit knows no team is left out, unless all are like that, or
        `new_teams` names one of its teams or is True.
        """
        fixtures = self.matches.fixtures() if table is None else read_fixtures(table)
        return self._roster.select(fixtures, new_teams)

    def upcoming_fixtures(
        self,
        listed: Matches | None,
        next_round_only: bool,
        as_of: Any = None,
        new_teams: NewTeams = False,
    ) -> tuple[Matches, tuple[str, ...]]:
        """The fixtures that a command forecasts, and notes on any that are left out.

        They are the unplayed matches that are `listed`, or else those of the fit's own data. If all
        the listed matches have been played, all are forecast. With `as_of` and no list, they are
        the round that came next in the data from that day on, with its results forgotten.
        """
        matches = self.matches
        if listed is not None:
            played = listed.played.sum()
            notes: tuple[str, ...] = ()
            if 0 < played < len(listed):
                notes = (f"left out the {played} played matches of the list of fixtures",)
                listed = listed.fixtures()
            listed, more_notes = self.select_fixtures(listed, new_teams)
            coming = next_round(listed) if next_round_only else listed
            return coming, notes + more_notes
        if as_of is None:
            coming = next_round(matches) if next_round_only else matches.fixtures()
            return coming, ()
        later = matches.take(slice(len(matches.before(as_of)), None))
        unknown = np.full(len(later), np.nan)
        coming = next_round(replace(later, home_goals=unknown, away_goals=unknown))
        # Each competition has a next round, but some of those may be months away.
        dates: Any = coming.date
        if len(coming):
            coming = coming.take(dates < dates[0] + 7 * DAY).compact()
        return coming, ()

    def predictors(
        self, fixtures: Matches, new_teams: NewTeams = False, hindsight: bool = True
    ) -> FixturePredictors:
        """The predictors of all these fixtures, for a forecast or a simulation.

        With `hindsight`, a past fixture is played again at today's strengths. Without it, moving
        strengths are those of the fixture's own morning.
        """
        fixtures, notes = self._roster.check(fixtures, new_teams, self.strengths.newcomer_notes)
        marginal = partial(self.strengths.marginal, fixtures)
        joint = partial(self.strengths.joint, fixtures)
        if isinstance(self.strengths, MovingStrengths) and not hindsight:
            marginal = partial(marginal_as_of_each_day, self.strengths, fixtures)
        offsets = None
        if self.adjustments:
            offsets = np.zeros((len(self.family.predictors), len(fixtures)))
            offsets[:2] = rate_offsets(self.adjustments, fixtures, self._next_day)
        return FixturePredictors(
            self.family, fixtures, marginal, joint, offsets, notes, self.results
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to a file that `scoreline.load` opens."""
        write_fit(path, self)

    @cached_property
    def _roster(self) -> Roster:
        """The teams with results, and those known from given ratings or a previous season."""
        outside = self.strengths.outside
        if rated := {*map(team_key, self.options.ratings), *outside.by_team}:
            return Roster(self.results, rated, "the given ratings", outside)
        return Roster(self.results, absent_clubs(self.options.prior), "the previous season")

    @cached_property
    def market_record(self) -> Record:
        """The evidence on how much weight the model deserves when it is combined with the odds.

        It compares the forecast of each past result, made from earlier days, with that match's
        odds. There is none without odds, nor for constant strengths, which have seen the results.
        """
        strengths = self.strengths
        if isinstance(strengths, MovingStrengths):
            home_odds = strengths.problem.results.columns.get(ODDS[0])  # None gives no rows.
            rows = np.flatnonzero(pd.notna(home_odds))
            if len(rows):
                past = strengths.one_step_ahead(rows)
                return Record.of(past.fixtures, past.forecast().outcomes)
        return NO_RECORD

    @cached_property
    def _next_day(self) -> Any:
        """The day on which an undated fixture is played, or NaT if the results have no dates."""
        return self.results.last_day + NEXT_DAYS * DAY

    @cached_property
    def _fixture_columns(self) -> list[str]:
        """The columns that one fixture may be given as keywords."""
        read = {"competition", *columns_read(self.options)}
        return ["date", "neutral", *(name for name in self.matches.columns if name in read)]

    def _headline(self) -> str:
        return f"{len(self.results):,} matches, {len(self.teams):,} teams"

    def _main_table(self) -> pd.DataFrame:
        return self.ratings()


def posterior_of(fit: Any) -> Posterior:
    """The posterior of a Bayesian fit or regression. Any other is refused."""
    if fit.options.method != "bayes":
        raise ScorelineError("only a fit by method 'bayes' has posterior draws")
    posterior: Posterior = fit.estimate
    return posterior


def require(name: str, given: object, kind: Any, source: str) -> None:
    """Refuse an argument unless it is of the `kind` that the function named `source` returns."""
    if not isinstance(given, kind):
        raise ScorelineError(f"{name} takes a result of {source}, not {type(given).__name__}")
