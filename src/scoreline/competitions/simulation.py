"""`simulate`: from a fit and a season so far to the odds of how it ends."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from scoreline.arrays import DAY
from scoreline.competitions.choices import ByDivision, Choices, RulesByDivision, Zones
from scoreline.competitions.course import Division, SupposedResult, WhatIf
from scoreline.competitions.divisions import find_divisions
from scoreline.competitions.engine import Simulation
from scoreline.competitions.entrants import team_number
from scoreline.competitions.format import FormatLike
from scoreline.competitions.outlook import Outlook
from scoreline.competitions.projection import Projection
from scoreline.competitions.review import check_playable
from scoreline.competitions.runs import DEFAULT_RUNS, Runs, invalid_parameter_notes
from scoreline.competitions.schedule import joined, round_robin_name
from scoreline.competitions.stages.base import Course
from scoreline.competitions.tables import described
from scoreline.data import Matches, concatenate, read_matches, team_key
from scoreline.data.teams import NewTeams
from scoreline.errors import ScorelineError
from scoreline.limits import MAX_SIMULATED_TEAMS, check_count
from scoreline.models import Fit
from scoreline.notes import announced, caution


def simulate(
    fit: Fit,
    season: Any = None,
    rules: RulesByDivision = None,
    runs: int = DEFAULT_RUNS,
    seed: int | None = None,
    *,
    deductions: Mapping[str, int] | None = None,
    what_if: WhatIf | None = None,
    as_of: Any = None,
    replay: bool = False,
    meetings: ByDivision[int] = None,
    carry: ByDivision[str] = None,
    zones: ByDivision[Zones] = None,
    division: str | None = None,
    new_teams: NewTeams = False,
    jobs: int | None = None,
) -> Outlook:
    """Play out each division's season under its format; each run draws its own strengths.

    `season` is whatever `read_matches` takes, and by default the fit's own matches. `rules`,
    `deductions` and `division` are as for `table`.

    `what_if` fixes results, as in `{("Milan", "Inter"): "2-0"}` or `"home"`. `as_of` takes the
    season of that day and hides the results from then on, from the fit too; `replay` plays them
    all again. `meetings` is how often each pair plays; 0 adds nothing to the listed matches.
    `carry` says which points are kept at a split: "all", "half-up", "half-down" or "none".
    `zones` replaces the format's, as in `{"promotion": (1, 2)}`. Each of these three may be a
    dictionary by division; a single value leaves alone the presets of several competitions.
    Of several divisions, one that cannot be simulated is left out with a warning.
    The result depends on `seed`, and not on the number of threads, `jobs`.
    """
    if not isinstance(fit, Fit):
        raise ScorelineError(f"a simulation needs the result of `fit`, not {type(fit).__name__}")
    if fit.options.count:
        raise ScorelineError(f"this fit is of {fit.options.count}, and a table is decided by goals")
    plan = Runs.checked(runs, seed, jobs)
    given = season is not None
    choices = Choices(rules, deductions, division, as_of, meetings, carry, zones, fit.teams, given)
    found = find_divisions(read_matches(season) if given else fit.matches, choices)
    if as_of is not None and fit.matches.date is not None:
        fit = fit.at(choices.day)
    supposed = _by_division({} if what_if is None else what_if, found.divisions)
    required = {*choices.named, *(entry.name for entry in supposed)}

    def prepare(entry: Division) -> tuple[Simulation, list[str]]:
        course, notes = _course(entry, fit, choices, replay)
        course = entry.supposing(course, supposed.get(entry, {}))
        simulation = Simulation(course, fit, new_teams, plan)
        return simulation, [*notes, *course.notes, *simulation.predictors.notes]

    projections = []
    notes = {}
    for entry, (simulation, own) in found.attempt(prepare, found.divisions, required):
        notes[entry.name] = [*own, *invalid_parameter_notes(simulation.counts, fit.family)]
        is_real = not (entry in supposed or replay)
        projections.append(Projection(entry, simulation, choices.day, is_real))
    if not projections:
        name, why = next(iter(found.failed.items()))
        raise ScorelineError(
            f"none of the {len(found.failed)} competitions can be simulated; {name}: {why}"
        )
    all_notes = announced(found.all_notes(notes))
    return Outlook(all_notes, tuple(projections), fit)


def simulate_tournament(
    fit: Fit,
    tournament: FormatLike,
    results: Any = None,
    runs: int = DEFAULT_RUNS,
    seed: int | None = None,
    **options: Any,
) -> Outlook:
    """`simulate`, with the format first. It resumes from `results` or else, if the format has a
    `start`, from the fit's own matches."""
    return simulate(fit, results, tournament, runs, seed, **options)


def inferred_fixtures(matches: Matches, **options: Any) -> Matches:
    """The fixtures that `simulate` would add to the listed ones, given its options of a league."""
    inferred = [matches.take(slice(0))]
    with suppress(ScorelineError):
        for division in find_divisions(matches, Choices(**options)).divisions:
            with suppress(ScorelineError):
                _check_inferable(division)
                check_playable(course := division.course())
                coming = joined([stage.coming for stage in course.stages])
                inferred.append(coming.take(coming.inferred).plain())
    return concatenate(inferred).compact()


def _by_division(what_if: WhatIf, divisions: list[Division]) -> Mapping[Division, WhatIf]:
    """Each what-if goes to the latest division of its home team."""
    if not isinstance(what_if, Mapping) or any(
        not isinstance(pair, tuple) or len(pair) != 2 for pair in what_if
    ):
        raise ScorelineError("what_if maps (home, away) to a result, as in {('A', 'B'): '2-0'}")
    latest = {team: one for one in divisions for team in one.season.teams}
    teams = list(latest)
    supposed: dict[Division, dict[tuple[str, str], SupposedResult]] = {}
    for pair, result in what_if.items():
        host = teams[team_number(pair[0], teams, "what_if")]
        supposed.setdefault(latest[host], {})[pair] = result
    return supposed


def _course(
    division: Division, fit: Fit, choices: Choices, replay: bool
) -> tuple[Course, list[str]]:
    """The course to play out, and notes on where it starts."""
    check_count("the number of teams", len(division.season.teams), MAX_SIMULATED_TEAMS)
    notes = list(division.notes)
    has_goals = not fit.family.difference_only
    if replay and (meetings := choices.value("meetings", division.name, None)):
        course = division.course(has_goals=has_goals, afresh=True)
        return course, [*notes, f"replayed as a {round_robin_name(meetings)}"]
    if not (replay and division.format.rules.meetings):
        _check_inferable(division)
    course = division.course(choices.day, replay=replay, has_goals=has_goals)
    known = joined([stage.matches for stage in course.stages])
    if not replay or division.layout.named:
        fixtures = joined([stage.fixtures for stage in course.stages])
        notes += _hindsight(fit, fixtures, known.take(known.played), division.start)
    if replay:
        return course, [*notes, "every match is replayed"]
    done = int(known.played.sum())
    progress = f"resumed after {done} matches" if done else "played from the start"
    return course, [*notes, *division.guesses, *(course.sources or [progress])]


def _check_inferable(division: Division) -> None:
    """Refuse a detected format that leaves the remaining fixtures in doubt."""
    if division.doubt:
        raise ScorelineError(
            f"the remaining fixtures cannot be inferred because {division.doubt}; list them, say "
            "how often each pair plays with `meetings` (0: no more than are listed), or correct "
            "the detected format and pass it as `rules`",
            {"rules": described(division)},
        )


def _hindsight(fit: Fit, fixtures: Matches, results: Matches, start: np.datetime64) -> list[str]:
    """A caution if the fit saw any of these fixtures played, since `start` and the last result."""
    seen = fit.results
    if seen.date is None or results.date is None:
        return []
    since = np.fmax(results.last_day + DAY, start)

    def pairs(matches: Matches) -> set[frozenset[str]]:
        keys = np.array([team_key(team) for team in matches.teams])
        return set(map(frozenset, keys[matches.sides]))

    later = replace(seen, columns={}).take(seen.date >= since).compact()
    if not len(later) or not pairs(later) & pairs(fixtures):
        return []
    return [caution(f"the fit has seen these teams' matches from {since} on, so this is hindsight")]
