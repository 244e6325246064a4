"""Strengths that move over time: fitting them, updating them, and forecasting from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from scoreline.arrays import Ints
from scoreline.data import DatedRating, Matches
from scoreline.data.columns import distinct_rows
from scoreline.errors import ScorelineError, listed
from scoreline.families import Family
from scoreline.inference.filter import FilterState, Trace
from scoreline.models.dynamic.components import Hyperparameters
from scoreline.models.dynamic.dead_rubbers import LeagueTables
from scoreline.models.dynamic.extrapolation import Extrapolation, Present
from scoreline.models.dynamic.learning import directions, learn_hyperparameters, learn_link
from scoreline.models.dynamic.link import RateLink
from scoreline.models.dynamic.membership import Membership
from scoreline.models.dynamic.outside import OutsideRatings
from scoreline.models.dynamic.problem import NO_STATES, Problem, given_strengths
from scoreline.models.dynamic.ratings import TeamRatings, summary
from scoreline.models.fixtures import FEW_FIXTURES
from scoreline.models.options import Options
from scoreline.models.predictors import FixturePredictors, Joint, Marginal, Strengths
from scoreline.notes import warn

_REVISED_DAYS = 21
"""The checkpoint lies this far back, so that a late or corrected result needs no full pass."""
_DAYS_PER_ROUND = 7


class Snapshot(NamedTuple):
    """The filter before the result in `row`."""

    row: int
    members: Membership
    state: FilterState


@dataclass(frozen=True, eq=False)
class FilterPass:
    """A pass of the filter over the results, which a later pass can resume from its checkpoint.

    `parts` hold the trace in pieces, of which the last runs from `checkpoint` to `end`.
    """

    parts: tuple[Trace, ...]
    checkpoint: Snapshot
    end: Snapshot
    present: Present

    @classmethod
    def run(cls, problem: Problem, hyper: Hyperparameters, earlier: Self | None = None) -> Self:
        """Filter every result, or only those from the checkpoint of an `earlier` pass.

        The pass is made in up to two pieces, so that the state a few weeks before the last result
        can be kept as the new checkpoint.
        """
        if earlier is None:
            start = Snapshot(0, Membership.empty(problem.structure), NO_STATES)
            parts = []
        else:
            start = earlier.checkpoint
            parts = list(earlier.parts[:-1])
        tables = LeagueTables(problem.results, start.row)
        slack = tables.slack()
        day = problem.calendar.day
        checkpoint = end = start
        for stop in int(day.searchsorted(day[-1] - _REVISED_DAYS)), len(day):
            if stop > end.row:
                checkpoint = end
                members = checkpoint.members.copy()
                own_slack = slack[checkpoint.row - start.row : stop - start.row]
                space = problem.space(members, slice(checkpoint.row, stop), own_slack)
                trace, state = space.run(hyper, checkpoint.state, watch=True)
                parts.append(trace)
                end = Snapshot(stop, members, state)
        present = Present.of(problem.calendar, problem.goal_differences, tables.final_prospects())
        group = problem.outside.linked(problem.results.teams, present.group)
        return cls(tuple(parts), checkpoint, end, present._replace(group=group))

    @cached_property
    def trace(self) -> Trace:
        """The filter's forecast of each result, and the strengths before and after it."""
        return Trace(*map(np.concatenate, zip(*self.parts, strict=True)))

    def log_likelihoods(
        self, problem: Problem, link: RateLink, known: tuple[float, ...] = ()
    ) -> tuple[float, ...]:
        """The log-likelihood of the results in each of `parts`, under their forecasts.

        `known` has the values of the first few parts, which are not computed again.
        """
        first = 0
        for number, part in enumerate(self.parts):
            end = first + len(part.mean)
            if number >= len(known):
                results = problem.results.take(slice(first, end))
                known += (link.log_likelihood(part, problem.formulas.evaluate(results), results),)
            first = end
        return known


@dataclass(frozen=True, eq=False, repr=False)
class MovingStrengths(Strengths):
    """A pass of the filter over the results, and the map from its rates to the predictors."""

    matches: Matches
    problem: Problem
    coded_on: int
    """The first so many results fix the formulas' coding."""
    hyper: Hyperparameters
    link: RateLink
    filtered: FilterPass
    log_likelihoods: tuple[float, ...]
    """That of each part of the pass."""

    @classmethod
    def fit(cls, matches: Matches, options: Options, start: Strengths | None = None) -> Self:
        if start is not None:
            raise ScorelineError("method 'dynamic' takes no start; call update on the earlier fit")
        problem = Problem.of(matches, options)
        count = len(problem.results)
        hyper = learn_hyperparameters(problem, count)
        filtered = FilterPass.run(problem, hyper)
        link = learn_link(problem, hyper, filtered.trace, range(count))
        scores = filtered.log_likelihoods(problem, link)
        return cls(matches, problem, count, hyper, link, filtered, scores)

    def update(self, matches: Matches, ratings: Sequence[DatedRating]) -> Self:
        """The strengths on all these matches and ratings, with only the filter's states learnt.

        The filter resumes from its checkpoint if nothing before that has changed.
        """
        options = replace(self.problem.options, dated_ratings=ratings)
        problem = Problem.of(matches, options, self.coded_on)
        resumes = problem.begins_like(self.problem, self.filtered.checkpoint.row)
        filtered = FilterPass.run(problem, self.hyper, self.filtered if resumes else None)
        known = self.log_likelihoods[:-1] if resumes else ()
        scores = filtered.log_likelihoods(problem, self.link, known)
        return replace(
            self, matches=matches, problem=problem, filtered=filtered, log_likelihoods=scores
        )

    @property
    def family(self) -> Family:
        return self.link.family

    @property
    def outside(self) -> OutsideRatings:
        return self.problem.outside

    @cached_property
    def results(self) -> Matches:
        return self.matches.rated()

    @cached_property
    def future(self) -> Extrapolation:
        """What later matches are forecast from."""
        _, members, state = self.filtered.end
        teams = self.problem.results.teams
        return Extrapolation(teams, self.filtered.present, members, state, self.hyper, self.outside)

    @cached_property
    def rated(self) -> TeamRatings:
        """Each team's strength after the last result."""
        return TeamRatings(self.future)

    def statistics(self) -> tuple[float, int, tuple[str, ...]]:
        problem = self.problem
        members = self.filtered.end.members
        learnt = len(directions(problem)) + len(self.link.coefficients)
        count = learnt + len(members.structure.terms)
        # A league gets further blocks of states only if it has too many clubs for one.
        crowded = [
            warn(
                f"the {len(league.members)} clubs of {name or 'these matches'} are taken for one "
                "league; if they are of several, name each match's in a competition column, or "
                "the leagues are badly compared"
            )
            for name, league in members.leagues.items()
            if len(members.allocator.league_blocks[name]) > 1
        ]
        notes = *problem.channels.notes(), *self.outside.notes(problem.calendar)
        return sum(self.log_likelihoods), count, (*notes, *crowded)

    def summary(self, level: float) -> pd.DataFrame:
        return summary(self.future, self.link, self.problem.formulas.shape_names, level)

    def ratings(self, level: float) -> pd.DataFrame:
        return self.rated.today(level)

    def history(self, level: float) -> pd.DataFrame:
        """Each team's rating after each of its matches."""
        return self.rated.history(self.problem.results, self.filtered.trace, level)

    def explain(self, team: str, start: np.datetime64 | None) -> pd.DataFrame:
        """What each of a team's results, from the day `start` on, did to its rating."""
        results = self.problem.results
        number = results.teams.index(team)
        rows = np.flatnonzero((results.home == number) | (results.away == number))
        if start is not None:
            rows = rows[results.days()[rows] >= start.astype(int)]
        forecast = self.one_step_ahead(rows).forecast()
        table = self.rated.explanation(number, forecast, self.filtered.trace.take(rows))
        if self.outside:
            alone = self.update(self.matches, ratings=()).explain(team, start)
            table["from_outside"] = table["before"] - alone["before"]
        return table

    def one_step_ahead(self, rows: Ints | slice = slice(None)) -> FixturePredictors:
        """The predictors of some of the problem's results, each as of the day before it."""
        results = self.problem.results.take(rows)
        terms = self.problem.formulas.evaluate(results)
        signals = self.filtered.trace.take(rows)
        marginal = partial(self.link.marginal, signals, terms, self.problem.options.seed)
        return FixturePredictors(self.family, results, marginal, partial(self.joint, results))

    def newcomer_notes(self, fixtures: Matches, new: list[str]) -> list[str]:
        in_leagues = fixtures.take(self.future.pairings(fixtures).in_league).compact().teams
        notes = []
        if promoted := [team for team in new if team in in_leagues]:
            notes += super().newcomer_notes(fixtures, promoted)
        if outsiders := [team for team in new if team not in in_leagues]:
            notes.append(f"no results for {listed(outsiders)}: rated as a typical outsider")
        return notes

    def marginal(self, fixtures: Matches) -> Marginal:
        """The distribution of each fixture's predictors. A past one gets today's strengths."""
        options = self.problem.options
        pairings = self.future.pairings(fixtures)
        terms = self.problem.formulas.evaluate(fixtures)
        index = None
        # Identical fixtures are forecast once, unless a formula could tell them apart.
        if len(fixtures) > FEW_FIXTURES and not self.problem.formulas:
            _, sides, *others = pairings
            rows, index = distinct_rows(*sides.T, *others)
            pairings = pairings.take(rows)
            terms = terms.take(rows)
        space, order = self.future.space(pairings, terms, given_strengths(options, fixtures.teams))
        signals = self.future.predict(space).take(order)
        return self.link.marginal(signals, terms, options.seed)._replace(columns=index)

    def joint(self, fixtures: Matches) -> Joint:
        """The joint distribution of the fixtures' predictors.

        A team's error is shared by all its fixtures, as a simulation of a season needs.
        """
        pairings = self.future.pairings(fixtures)
        terms = self.problem.formulas.evaluate(fixtures)
        # Undated fixtures are a week apart, in no known order. The average of a random walk varies
        # as much as its position a third of the way along, so that is where they all go.
        undated = ~pairings.is_dated
        rounds = np.bincount(pairings.sides[undated].ravel(), minlength=1).max()
        pairings.day[undated] += _DAYS_PER_ROUND * (rounds - 1) // 3
        given = given_strengths(self.problem.options, fixtures.teams)
        space, order = self.future.space(pairings, terms, given)
        central = self.link.central(self.future.predict(space).mean[order], terms)
        return self.future.joint(space, order, central)
