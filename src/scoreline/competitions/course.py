"""Setting a division's matches against its format: stage by stage, on some day, with what-ifs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scoreline.arrays import Ints
from scoreline.competitions.entrants import deducted, team_number
from scoreline.competitions.format import Format
from scoreline.competitions.plans import CARRY, UNKNOWN, KnockoutPlan, Layout, TablePlan
from scoreline.competitions.review import review
from scoreline.competitions.schedule import ANY_TABLE, Schedule, blank_row
from scoreline.competitions.stages.base import Course, Entry
from scoreline.competitions.stages.knockout import KnockoutStage
from scoreline.competitions.stages.table import TableStage
from scoreline.data import Matches
from scoreline.data.matches import NO_DAY
from scoreline.errors import ScorelineError
from scoreline.limits import MAX_GOALS, check_count
from scoreline.notes import caution

SupposedResult = str | Sequence[int]
"""A score, as in (2, 0) or "2-0", or just the outcome: "home", "draw" or "away"."""
WhatIf = Mapping[tuple[str, str], SupposedResult]

OUTCOMES = {"home": 1, "draw": 0, "away": -1}
_HOW_IT_ENDED = {
    "home_extra_time",
    "home_penalties",
    "shootout_winner",
    "overtime",
    "double_forfeit",
}


@dataclass(frozen=True, eq=False)
class Division:
    """One season of one competition, under the format that it then had.

    `notes` hold for its table as well as for its odds. `doubt` is why its remaining matches are
    unknown, if they are, and `guesses` say what was assumed about them.
    """

    name: str
    season: Matches
    format: Format
    start: np.datetime64
    notes: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    doubt: str = ""

    @cached_property
    def layout(self) -> Layout:
        """Its stages and zones."""
        return self.format.lay_out(len(self.season.teams))

    @cached_property
    def misfit(self) -> str:
        """Why the format does not explain the listed matches, in a sentence; empty if it does."""
        try:
            return self._whole.misfit
        except ScorelineError as error:
            return str(error)

    def course(
        self,
        day: np.datetime64 = NO_DAY,
        *,
        replay: bool = False,
        afresh: bool = False,
        has_goals: bool = True,
        stages: int | None = None,
    ) -> Course:
        """How it stood on the morning of a day, or stands now. `stages` stops after that many.

        `replay` hides every result, and `afresh` the fixtures too.
        """
        tables = [plan for at, plan in self.layout.tables.items() if not stages or at <= stages]
        if any(group.carry == UNKNOWN for plan in tables for group in plan.groups):
            raise ScorelineError(
                "the league splits, and results cannot show which points are kept; "
                f"set `carry` to one of {', '.join(CARRY)}"
            )
        listing = Schedule.of(self.season)
        if afresh:
            return self._built(listing.take(slice(0)), has_goals)
        hidden = np.full(len(listing), replay)
        if not np.isnat(day) and len(listing):
            if listing.date is None:
                raise ScorelineError("as_of needs matches with dates")
            hidden |= ~(listing.date < day)
        if has_goals and not (stages or hidden.any() or self.misfit):
            return self._whole
        # A table's schedule is known ahead, whereas a knockout's pairings are not.
        listing = replace(listing.as_unplayed(hidden), stage=np.where(hidden, ANY_TABLE, 0))
        # Later matches must not bear on an earlier day, even by being refused.
        return self._built(listing, has_goals, stages, self.misfit if np.isnat(day) else "")

    def supposing(self, course: Course, what_if: WhatIf) -> Course:
        """The course with some results fixed. Each may settle the pairing that the next names."""
        for pair, result in what_if.items():
            listing, note = _supposed(course, pair, result)
            before = course
            course = self._built(listing, before.has_goals, misfit=before.misfit)
            course.notes = [*before.notes, note]
            course.sources = before.sources
        return course

    @cached_property
    def lost(self) -> dict[int, Ints]:
        """The points that each team loses in each table."""
        teams = self.season.teams
        tables = self.layout.tables
        if self.format.rules.deductions and not tables:
            raise ScorelineError(f"deductions: {self.name} has no table")
        lost = {at: deducted(plan.rules.deductions, teams) for at, plan in tables.items()}
        return {at: np.array([own.get(team, 0) for team in teams]) for at, own in lost.items()}

    @cached_property
    def _whole(self) -> Course:
        return self._built(Schedule.of(self.season))

    def _built(
        self, rows: Schedule, has_goals: bool = True, stages: int | None = None, misfit: str = ""
    ) -> Course:
        layout = self.layout
        teams = rows.teams
        hosts = np.isin(teams, self.format.settings.get("hosts", ()))
        blank = blank_row(self.season)
        if "competition" in blank and "competition" in self.format.settings:
            blank["competition"] = np.array([self.format.settings["competition"]], dtype=object)
        course = Course(layout, rows, self.start, hosts, self.lost, has_goals, blank, misfit)
        if absent := [team for team in layout.named if team not in teams]:
            raise ScorelineError(f"the format names {absent[0]}, which is in no match")
        numbers = np.array([teams.index(team) for team in layout.named or teams])
        course.stages.append(Entry(numbers, rows.take(slice(0))))
        plans = list(layout.stages.items())
        for number, plan in plans[:stages]:
            if isinstance(plan, TablePlan):
                course.stages.append(TableStage(number, plan, course))
            else:
                course.stages.append(KnockoutStage(number, plan, course))
        if misfit:
            course.notes.append(caution(f"{misfit}, so the table may be wrong"))
        if len(course.stages) > len(plans):
            review(course)
        return course


def no_table(name: str) -> ScorelineError:
    """The refusal to give the table of a cup."""
    return ScorelineError(f"{name} is a knockout, so it has no table")


def _supposed(
    course: Course, pair: tuple[str, str], result: SupposedResult
) -> tuple[Schedule, str]:
    """Every match that is known or sure to come, with one of them changed, and a note of that."""
    home, away = (team_number(team, course.teams, "what_if") for team in pair)
    known = course.matches
    stage = known.stage
    turned = (known.home == away) & (known.away == home)
    either_way = known.neutral | course.hosts[known.home]
    rows = np.flatnonzero((known.home == home) & (known.away == away) | turned & either_way)
    match = f"{course.teams[home]} v {course.teams[away]}"
    if not len(rows):
        raise ScorelineError(f"what_if: the season has no match {match} that is sure to be played")
    waiting = rows[~known.played[rows]]
    row = int(waiting[0] if len(waiting) else rows[-1])
    known = known.as_unplayed(row)
    way = -1 if turned[row] else 1
    columns = {name: values.copy() for name, values in known.columns.items()}
    for name in columns.keys() & _HOW_IT_ENDED:
        columns[name][row] = False if columns[name].dtype == bool else np.nan
    held = known.held.copy()
    held[row] = np.nan
    if isinstance(result, str) and result in OUTCOMES:
        held[row] = way * OUTCOMES[result]
        ending = "a draw" if result == "draw" else f"a win for the {result} side"
        plan = course.layout.stages[stage[row]]
        if isinstance(plan, KnockoutPlan) and plan.legs == 1 and result != "draw":
            # Here the margin changes nothing, and a score settles who goes on.
            known.home_goals[row], known.away_goals[row] = (1, 0)[:: way * OUTCOMES[result]]
    else:
        score = _score(result)
        known.home_goals[row], known.away_goals[row] = score[::way]
        ending = "{}-{}".format(*score)
    note = f"what if: {match} ends in {ending}"
    # What followed a real result need not follow another, and an open stage draws its own ties.
    kept = (stage <= stage[row]) | bool(len(waiting))
    if not len(waiting):
        note += ", in place of its real result" + ("" if kept.all() else " and of later stages")
    supposed = known.supposed | (np.arange(len(known)) == row)
    return replace(known, columns=columns, held=held, supposed=supposed).take(kept), note


def _score(result: SupposedResult) -> tuple[int, int]:
    if isinstance(result, str) and (found := re.fullmatch(r"(\d{1,9}) *[-:–] *(\d{1,9})", result)):
        result = int(found[1]), int(found[2])
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise ScorelineError(
            f"what_if: a result is a score such as '2-0', or home, draw or away; got {result!r}"
        )
    for goals in result:
        check_count("what_if: goals", goals, MAX_GOALS, least=0)
    return result[0], result[1]
