"""The fit as of a day: what was known on its morning, from the results of earlier days alone.

Learning the hyperparameters is most of the cost of a fit. So a walk through many mornings learns
them only when its rule says so, and in between it just filters the new results.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from scoreline.arrays import Ints
from scoreline.data import Matches
from scoreline.errors import ScorelineError
from scoreline.forecasts import Forecast
from scoreline.forecasts.joining import Nodes
from scoreline.models.dynamic.components import YEAR
from scoreline.models.dynamic.fit import MovingStrengths
from scoreline.models.dynamic.learning import learn_hyperparameters, learn_link
from scoreline.models.dynamic.link import WEIGHTS
from scoreline.models.dynamic.problem import Problem, filter_order
from scoreline.models.dynamic.terms import Formulas
from scoreline.models.fixtures import Roster
from scoreline.models.options import Options
from scoreline.models.predictors import Marginal, Strengths

_GROWTH = 1.5
"""Learning again after growth by a fixed factor keeps its total cost in proportion to the data."""
_MANY = 50_000
"""From this many results on, a pass of the filter is most of a backtest's work."""
_STALE = 0.05
"""Fewer new results than this share hardly move what a fit learns."""
_REFRESH = 380
"""A backtest brings its link up to date after this many results, or more."""
_MOST_REFRESHES = 12
"""It does so at most this often while the results double."""

LearningRule = Callable[[np.datetime64, int, int], bool]
"""Whether to learn again on a morning: given the day, the number of results known by then, and the
number that were known when the hyperparameters were last learnt."""


def after_growth(day: np.datetime64, known: int, learnt_on: int) -> bool:
    """The usual rule: learn again once the results have grown by half."""
    return known > _GROWTH * learnt_on


def for_race_history(last_week: Any, day: np.datetime64, known: int, learnt_on: int) -> bool:
    """The rule for a title race's history: learn again only on the day `last_week`, if stale.

    The settings are stale if the `known` results have grown enough since they were `learnt_on`
    fewer. The change since last week is then due to results, and not to older settings.
    """
    return bool(day == last_week) and known > (1 + _STALE) * learnt_on


def walk_through_mornings(
    final: Strengths, matches: Matches, options: Options, learns_again: LearningRule
) -> Callable[[np.datetime64], tuple[Matches, Strengths]]:
    """A function of a day that gives the earlier matches, and the strengths on its morning.

    The days must be asked for in order. `final` is the fit to all the `matches`. The first morning
    is fitted afresh whatever the rule, and so is every morning for constant strengths.
    """
    latest: Strengths | None = None
    learnt_on = 0

    def as_of(day: np.datetime64) -> tuple[Matches, Strengths]:
        nonlocal latest, learnt_on
        known = matches.before(day)
        results = known.rated()
        if not len(results):
            raise ScorelineError(f"there are no results before {day} to fit")
        then = options.before(day)
        if not isinstance(latest, MovingStrengths) or learns_again(day, len(results), learnt_on):
            knows_all = known.played.sum() == matches.played.sum() and then is options
            latest = final if knows_all else final.fit(known, then.suited_to(results))
            learnt_on = len(results)
        elif len(results) > len(latest.results) or then.dated_ratings:
            latest = latest.update(known, then.dated_ratings)
        return known, latest

    return as_of


def marginal_as_of_each_day(strengths: MovingStrengths, fixtures: Matches) -> Marginal:
    """The fixtures' predictors, with any dated up to the last result as on its own morning.

    One that the data list as unplayed was only postponed, and is still to come.
    """
    past = fixtures.days() <= strengths.filtered.present.today
    if past.any():
        postponed = set(_keys(strengths.matches.fixtures()))
        past[past] = [key not in postponed for key in _keys(fixtures.take(past))]
    if fixtures.date is None or not past.any():
        return strengths.marginal(fixtures)
    # One forecast has one family, so earlier days may not choose another.
    options = replace(strengths.problem.options, by_sport=False)
    as_of = walk_through_mornings(strengths, strengths.matches, options, after_growth)
    parts = []
    for day in np.unique(fixtures.date[past]):
        rows = np.flatnonzero(past & (fixtures.date == day))
        own = fixtures.take(rows)
        if day.astype(int) <= strengths.problem.results.days()[0]:
            parts.append((rows, _before_any_result(own, options)))
        else:
            _, then = as_of(day)
            # This refuses leagues that nothing had linked by then.
            Roster(then.results, outside=then.outside).unlinked(own)
            parts.append((rows, then.marginal(own)))
    if not past.all():
        parts.append((np.flatnonzero(~past), strengths.marginal(fixtures.take(~past))))
    return Marginal.joined(parts)


def _keys(matches: Matches) -> list[tuple[int, str, str]]:
    """Each match's day and teams."""
    names = np.array(matches.teams, dtype=object)
    return list(zip(matches.days(), names[matches.home], names[matches.away], strict=True))


def _before_any_result(fixtures: Matches, options: Options) -> Marginal:
    """The predictors of one day's fixtures from the priors alone.

    No forecast sees the results of its own day, so the fixtures are filtered as goalless draws.
    """
    zeros = np.zeros(len(fixtures))
    columns = {name: values for name, values in fixtures.columns.items() if name != "awarded"}
    draws = replace(fixtures, home_goals=zeros, away_goals=zeros, columns=columns)
    problem = replace(Problem.of(draws, options), screened_on=0)
    hyper = learn_hyperparameters(problem, 0)
    trace, _ = problem.whole_space().run(hyper)
    link = learn_link(problem, hyper, trace, range(0))
    marginal = link.marginal(trace, problem.formulas.evaluate(problem.results), options.seed)
    # Undo the filter's sorting of the fixtures.
    return marginal._replace(columns=np.argsort(filter_order(draws)))


def walk_forward(matches: Matches, options: Options, first: int = 0) -> Forecast:
    """The backtest: the forecast of every result in date order, but for the `first` so many.

    Those left out must be whole days. Strengths, hyperparameters, the default family and its shapes
    all come from earlier days, and a match's forecast is the same wherever the test begins.
    """
    problem = Problem.of(matches, options)
    results = matches.rated()
    # The filter orders each day's matches by name, and the caller wants them as they were given.
    results = results.take(np.argsort(results.days(), kind="stable")[first:])
    nodes = one_step_ahead(problem, first).take(np.argsort(filter_order(results)))
    return nodes.forecast(results, notes=problem.channels.notes())


def one_step_ahead(problem: Problem, first: int) -> Nodes:
    """The forecast of each result from row `first` on, as of its own morning.

    A walk would update a fit every morning. But the filter predicts each day before it reads it,
    so one pass serves all the days from one learning to the next.
    """
    results = problem.results
    day = problem.calendar.day
    space = None
    parts = []
    for known, end in pairwise(_learning_rows(day)):
        if end <= first:
            continue
        options = problem.options.suited_to(results.take(slice(known)))
        is_new_family = options.make_family().name != problem.options.make_family().name
        problem = replace(problem, options=options, screened_on=known)
        if is_new_family or problem.formulas.are_coded_from_values:
            formulas = Formulas(options, results.take(slice(known or end)))
            problem = replace(problem, formulas=formulas)
            space = None
        if space is None or space.structure != problem.structure:
            space = problem.whole_space()
        # The layout is reused, but which values are rejected depends on the results known.
        space = replace(space, rows=space.rows._replace(counts=problem.counts(slice(None))))
        then = replace(problem, outside=problem.outside.until(day[known]))
        hyper = learn_hyperparameters(then, known)
        trace, _ = space.take(slice(end), until=day[end - 1] / YEAR).run(hyper)
        # The map from the filter's rates to the family's predictors is cheap, so it is refitted
        # more often. It has seen the first `linked` results.
        link = None
        linked = 0
        for begin, stop in pairwise(_refresh_rows(day, known, end)):
            link = learn_link(problem, hyper, trace, range(linked, begin), link)
            linked = begin
            if stop > first:
                rows = slice(max(first, begin), stop)
                terms = problem.formulas.evaluate(results.take(rows))
                predictors = link.predictors(trace.take(rows), terms)
                weights = np.broadcast_to(WEIGHTS, predictors.shape[1:])
                parts.append(Nodes(link.family, predictors, weights))
    return Nodes.joined(parts)


def _learning_rows(day: Ints) -> list[int]:
    """The first row of each day on which a backtest learns, and then the number of rows.

    It learns after fixed numbers of results, so that it does not matter where the test begins.
    """
    _, firsts = np.unique(day, return_index=True)
    rows = [0]
    milestone = 1.0
    for known in firsts.tolist():
        if known >= milestone:
            rows.append(known)
        while milestone <= known:
            milestone *= _GROWTH if milestone < _MANY else 2
    return [*rows, len(day)]


def _refresh_rows(day: Ints, known: int, end: int) -> list[int]:
    """The rows at which a backtest refits the map from rates to predictors; and then `end`.

    The first is `known`, and each of the others is the first row of a day.
    """
    step = max(_REFRESH, known // _MOST_REFRESHES)
    rows = day.searchsorted(day[known + step - 1 : end : step], side="right")
    return sorted({known, *rows.tolist(), end})
