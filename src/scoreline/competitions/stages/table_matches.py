"""Which matches belong to a table, who is in its groups, and what is still to come."""

import numpy as np

from scoreline.arrays import Bools, Ints
from scoreline.competitions.plans import TablePlan
from scoreline.competitions.schedule import (
    KNOCKOUT_ROUND,
    PLAY_OFF,
    Schedule,
    days_after,
    joined,
    missing_meetings,
    round_robin_name,
    rows_labelled,
)
from scoreline.competitions.stages.base import Course
from scoreline.data.calendar import linked_groups
from scoreline.data.standings import earlier_matches, earlier_meetings, hosted, met
from scoreline.errors import ScorelineError
from scoreline.notes import caution

# Once the next stage is under way, up to this share of a table's matches were called off.
_CALLED_OFF = 0.02
# A club that is more matches behind the rest than this has probably withdrawn.
_MOST_POSTPONED = 8


def table_matches(number: int, plan: TablePlan, course: Course) -> tuple[Bools, Schedule]:
    """Who may be in each group; and the listed matches, followed by those that are inferred."""
    is_fed = any(seat.stage for seat in plan.entrants)
    rest = course.rest
    # Some leagues call the groups of their split play-offs.
    is_labelled = rows_labelled(rest, KNOCKOUT_ROUND if is_fed else PLAY_OFF)
    offered = np.where(rest.stage > 0, rest.stage == number, ~is_labelled)
    may = _members(plan, course)
    if course.decided(plan.entrants).all():
        may = _revealed(plan, course, rest.take(offered)) if is_fed else may
        listed = course.take(_allowed(number, plan, course, may, offered))
    else:
        # Its fixtures may be listed already, but are known only once its teams are.
        early = course.take(_allowed(number, plan, course, may, offered & ~rest.played))
        listed = early.take(slice(0))
    if number == min(course.layout.tables):
        _leave_out_qualifiers(course, listed)

    due = _due(plan, may)
    before = course.stages[plan.carried or 0].matches
    home, away = missing_meetings(due - met(listed), hosted(listed), hosted(before))
    # Where groups are open, a round has a fixture for each team against each possible rival.
    per_round = max(plan.size // 2 * int(may.sum()) // plan.size, 1)
    days = days_after(listed, course.next_day(plan.date), len(home), per_round)
    inferred = course.new_fixtures(home, away, days, bool(len(listed) and listed.neutral.all()))
    whole = _without_called_off(number, plan, course, joined([listed, inferred]))

    if plan.matches and (counts := listed.appearances())[may.any(axis=0)].min() < plan.matches:
        team = np.where(may.any(axis=0), counts, plan.matches).argmin()
        course.faults.append(
            f"each team plays {plan.matches} matches in {plan.name}, but {counts[team]} are listed "
            f"for {course.teams[team]}; add the fixtures, or set `meetings` to 0 to do without"
        )
    elif not is_fed and plan.side_by_side and not len(whole):
        course.faults.append(f"{plan.name} is no round robin, so its fixtures must be listed")
    if not is_fed and plan.shared_schedule:
        course.sources += _source(whole, int(due.max()), len(course.layout.stages) > 1)
    return may, whole


def _members(plan: TablePlan, course: Course) -> Bools:
    return np.array([course.possible(group.seats).any(axis=0) for group in plan.groups])


def _together(plan: TablePlan, may: Bools) -> Bools:
    """Groups × teams × teams: the pairs whose matches count, by the first one's group."""
    rivals = np.atleast_2d(may.any(axis=0)) if plan.shared_schedule else may
    pairs: Bools = may[:, :, None] & rivals[:, None, :] & ~np.eye(may.shape[1], dtype=bool)
    return pairs


def _due(plan: TablePlan, may: Bools) -> Ints:
    """How often each pair meets, at most."""
    meetings = np.array([group.meetings for group in plan.groups], dtype=np.int8)
    due: Ints = (_together(plan, may) * meetings[:, None, None]).max(axis=0).astype(np.int64)
    return due


def _matches_each(plan: TablePlan) -> list[int]:
    """How many matches a team plays, for each group in which that is fixed."""
    sizes = [plan.size if plan.shared_schedule else len(group.seats) for group in plan.groups]
    counts = [group.meetings * (size - 1) for group, size in zip(plan.groups, sizes, strict=True)]
    return [count or plan.matches or 0 for count in counts if count or plan.matches]


def _allowed(number: int, plan: TablePlan, course: Course, may: Bools, offered: Bools) -> Ints:
    """The rows of the course's rest that the table has room for, the earliest first."""
    rest = course.rest
    rows = np.flatnonzero(offered & _together(plan, may)[:, rest.home, rest.away].any(axis=0))
    if course.misfit and len(course.layout.stages) == 1:
        # Such a table is only shown, and is of most use with every match in it.
        return rows
    own = rest.take(rows)
    due = _due(plan, may)[own.home, own.away]
    excess = (earlier_meetings(own) >= due) & (due > 0)
    if number + 1 in course.layout.tables:
        # A pair whose match was called off may yet meet in the next table.
        excess = np.logical_or.accumulate(excess)
    rows = rows[~excess]
    most = max(_matches_each(plan), default=len(rows))
    return rows[earlier_matches(rest.take(rows)) < most]


def _leave_out_qualifiers(course: Course, listed: Schedule) -> None:
    """Set aside the ties before the first table: those with a label, or with a team in no stage."""
    rest = course.rest
    if not len(rest):
        return
    is_tie = ~rest.is_among(course.stages[0].possible)
    if len(listed):
        is_tie = (is_tie | rows_labelled(rest, PLAY_OFF)) & (rest.row < listed.row[0])
    course.leave_out(is_tie & (rest.stage == 0), "qualifying")


def _revealed(plan: TablePlan, course: Course, offered: Schedule) -> Bools:
    """The groups that an earlier stage has filled, given that teams which meet are in one."""
    may = _members(plan, course)
    own = offered.take(offered.is_among(may))
    # Play-offs may link the groups, but only once one of them is over.
    own = own.take(earlier_matches(own) < min(_matches_each(plan), default=len(own)))
    if plan.shared_schedule or not len(own):
        return may
    linked = linked_groups(own.home, own.away, len(course.teams))
    real = np.full(len(linked), -1)
    for part in np.unique(linked[own.home]):
        teams = np.flatnonzero(linked == part)
        real[teams] = group = _members(plan, course)[:, teams].sum(axis=1).argmax()
        for team in teams.tolist():
            course.require(team, plan.groups[group].seats)
    expected = _members(plan, course)
    may = np.where(real < 0, expected, real == np.arange(len(may))[:, None])
    strangers = may & ~expected
    if not strangers.any():
        return expected
    row = int(strangers[:, own.sides].any(axis=(0, 2)).argmax())
    surprise = f"{own.versus(row)} does not follow from the table before {plan.name}"
    if may.sum(axis=1).tolist() != [len(group.seats) for group in plan.groups]:
        raise ScorelineError(f"{surprise}; give any points `deductions`, or other `rules`")
    course.surprises.append(surprise)
    return may


def _without_called_off(number: int, plan: TablePlan, course: Course, whole: Schedule) -> Schedule:
    """The table's matches, without the few that were never played if the next stage has begun."""
    later = course.rest.take(course.rest.played)
    following = course.layout.stages.get(number + 1)
    if following is None or all(seat.stage != number for seat in following.entrants):
        later = later.take(rows_labelled(later, PLAY_OFF))
    left = int((~whole.played).sum())
    if not left or not len(later):
        return whole
    match = later.versus(0)
    if left > _CALLED_OFF * len(whole):
        course.reject(f"{match} is no match of {plan.name}, yet {left} of its results are missing")
        return whole
    note = f"{plan.name} is over, as {match} has been played, but it lacks {left} of its results"
    course.notes.append(caution(note))
    return whole.take(whole.played)


def _source(whole: Schedule, meetings: int, goes_on: bool) -> list[str]:
    """A note of where a league's remaining fixtures came from."""
    listed = whole.take(~whole.inferred)
    inferred = len(whole) - len(listed)
    known = int((~listed.played).sum())
    name = round_robin_name(meetings)
    counts = listed.appearances()
    if inferred and known:
        note = f"{known} remaining fixtures come from the file; {inferred} more were inferred"
        return [caution(f"{note} to complete a {name} (`meetings` of 0 adds none)")]
    if inferred:
        note = f"the {inferred} remaining fixtures were inferred from a {name}"
        if len(listed) and counts.min() < 2:
            note = caution(f"{note} of {len(counts)} teams; list a fixture for any yet to play")
        elif len(listed) and np.median(counts) - counts.min() > _MOST_POSTPONED:
            behind = f"{listed.teams[counts.argmin()]} has played only {counts.min()} matches"
            note = caution(f"{note}, but {behind}; if it has withdrawn, set `meetings` to 0")
        return [note]
    note = "every match has been played, so this is the final table"
    if known:
        note = f"the {known} remaining fixtures come from the file"
    elif goes_on:
        return []
    elif not meetings:
        note = "no fixtures are listed and none are inferred, so the table is taken as final"
    if np.ptp(counts) and not goes_on:
        uneven = f"some teams have {counts.min()} matches in all and others {counts.max()}"
        note = caution(f"{note}, but {uneven}")
    return [note]
