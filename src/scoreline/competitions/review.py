"""The one check of a format: each listed match belongs to a stage, and no stage holds too many.

Every stage takes the matches that it allows. What is left over must be qualifying rounds, a
play-off for third place, or play-offs after the last table. Anything else is a misfit.
"""

import numpy as np

from scoreline.arrays import Bools
from scoreline.competitions.schedule import ANY_TABLE, PLAY_OFF, Schedule, joined, rows_labelled
from scoreline.competitions.stages.base import Course
from scoreline.competitions.stages.knockout import KnockoutStage
from scoreline.competitions.stages.table import TableStage, table_of
from scoreline.data.standings import by_pair, met
from scoreline.errors import ScorelineError, listed
from scoreline.notes import caution

# Play-offs that no label names have at most this share of a table's teams in one round, and this
# share in several. With more, the matches are likelier to be the table's own next rounds.
_SHARE_IN_ONE_ROUND = 0.4
_SHARE_IN_SEVERAL = 0.75


def review(course: Course) -> None:
    """Record in a course whether its matches fit, and what is odd about them."""
    rounds = [stage for stage in course.stages if isinstance(stage, KnockoutStage)]
    if course.surprises:
        advice = (
            f"{course.surprises[0]}, so points `deductions` may be missing or the `rules` wrong"
        )
        if any(stage.open_ties and stage.follows_a_table for stage in rounds):
            course.faults.append(advice)
        course.notes.append(caution(f"{advice}; the real matches were followed"))
    if toss_ups := [tie for stage in rounds for tie in stage.toss_ups]:
        note = f"level with no winner on record, so a toss-up: {listed(toss_ups)}"
        course.notes.append(caution(note))
    course.take(course.rest.stage == ANY_TABLE)
    if len(course.rest):
        _review_rest(course, rounds)


def check_playable(course: Course) -> None:
    """Refuse a course whose matches do not fit its format, or whose future is unknown."""
    if course.misfit:
        listing = course.listing.take(~rows_labelled(course.listing, PLAY_OFF))
        meetings, *others = np.unique(by_pair(met(listing))).tolist()
        # Results alone that end after an odd number of meetings may lack a round or a split.
        is_whole = meetings and not others and (meetings % 2 == 0 or not listing.played.all())
        if is_whole and len(course.layout.stages) == 1 and len(listing) == len(course.listing):
            cause = f"{course.misfit}; as every pair meets {meetings} times, pass"
            raise ScorelineError(cause, {"meetings": meetings})
        raise ScorelineError(f"{course.misfit}; correct the matches, or name other `rules`")
    if course.faults:
        raise ScorelineError(course.faults[0])


def _review_rest(course: Course, rounds: list[KnockoutStage]) -> None:
    """Judge the matches that no stage has taken."""
    rest = course.rest
    known = course.matches
    last_row = np.full(len(course.teams), -1)
    np.maximum.at(last_row, known.sides, known.row[:, None])
    comes_last = rest.row > last_row[rest.sides].max(axis=1)
    # A fixture may be listed for a round whose teams are not settled yet.
    room = sum(len(stage.open_ties) * stage.plan.length for stage in rounds)
    is_waiting = ~rest.played & comes_last & (0 < (~rest.played).sum() <= 2 * room)

    fixtures = joined([stage.fixtures for stage in course.stages])
    may_play_on = fixtures.take(fixtures.inferred).appearances() > 0
    fits = comes_last & ~may_play_on[rest.sides].any(axis=1)
    is_for_third_place = np.zeros_like(fits)
    for stage in rounds:
        fits &= met(stage.matches)[rest.home, rest.away] == 0
        if stage.plan.ties == 2:
            is_for_third_place |= rest.is_among(stage.possible[stage.plan.losers])
    others = ~is_waiting & ~is_for_third_place
    tables = course.layout.tables
    if others.any() and fits[others].all():
        fits &= bool(tables) and _are_play_offs(rest.take(others), table_of(course, max(tables)))

    if len(stray := rest.take(others & ~fits)):
        meetings = met(course.listing)[stray.home[0], stray.away[0]]
        pair = f", and its teams meet {meetings} times" if meetings > 1 else ""
        course.reject(f"{stray.describe(0)} belongs to no stage of the format{pair}")
    else:
        course.leave_out(~is_waiting, "play-off or knockout")


def _are_play_offs(later: Schedule, table: TableStage) -> bool:
    """Whether matches that follow the last table are play-offs, and not more of the league."""
    playing: Bools = later.appearances() > 0
    teams = playing.sum()
    ties = np.count_nonzero(by_pair(met(later)))
    is_labelled = rows_labelled(later, PLAY_OFF).all()
    share = teams / max(table.may[table.may @ playing].any(axis=0).sum(), 1)
    if ties > teams:
        # Too many for a knockout. A few teams may play a round robin for lesser places.
        leaders = table.possible[[rows[0] for rows in table.plan.rankings]]
        return bool(share <= _SHARE_IN_ONE_ROUND and (is_labelled or not leaders[:, playing].any()))
    are_rivals = (table.may[:, later.home] & table.may[:, later.away]).any(axis=0)
    most = _SHARE_IN_SEVERAL if 2 * ties > teams else _SHARE_IN_ONE_ROUND
    return bool(is_labelled or not are_rivals.all() or share <= most)
