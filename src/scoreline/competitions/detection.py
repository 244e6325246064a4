"""The formats that a table with no preset may have, from its matches and its earlier seasons.

They are only proposals, the likeliest first. The first that explains the matches is taken.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from scoreline.arrays import DAY, Ints
from scoreline.competitions.cups import play_off_stages
from scoreline.competitions.phases import MOST, is_tournament, whole_meetings
from scoreline.competitions.plans import UNKNOWN
from scoreline.competitions.schedule import (
    KNOCKOUT_ROUND,
    MATCHDAY,
    among_few,
    round_robin_name,
    rows_labelled,
)
from scoreline.competitions.seasons import Season
from scoreline.data import Matches
from scoreline.data.calendar import (
    HALF_SEASON_DAYS,
    LONGEST_SEASON_DAYS,
    SHORTEST_CYCLE_DAYS,
    SMALLEST_LEAGUE,
    WEEK_DAYS,
    is_friendly_name,
    linked_groups,
)
from scoreline.data.standings import (
    GOAL_DIFFERENCE,
    Points,
    by_pair,
    earlier_meetings,
    gains,
    met,
    team_totals,
)
from scoreline.notes import caution

# No league of more teams than this plays home and away, unless its rules say so.
_LARGEST_ROUND_ROBIN = 24
# Leagues this small often meet more than twice; from this size on, two meetings fill the year.
_SMALL_LEAGUE = 12
_LARGE_LEAGUE = 18
_ONE_MEETING_NOTE = "each pair is taken to meet once; if return matches follow, set `meetings` to 2"
# A file lists the next few rounds, or else all of them.
_FEW_ROUNDS = 4


@dataclass(frozen=True)
class Proposal:
    """How often each pair meets, or 0 for only the listed matches, and what follows."""

    meetings: int
    split: tuple[tuple[int, int], ...] = ()
    """The size and the meetings of each group, from the top."""
    play_offs: tuple[Any, ...] = ()
    has_title: bool = False
    """Whether first place is known to be the title."""
    doubt: str = ""
    """Why the remaining matches cannot be told, if they cannot."""
    notes: tuple[str, ...] = ()
    covers_later_stages: bool = False
    """Whether it must explain the matches after the first table too."""

    def stages(self, carry: str | None) -> list[Any]:
        """Its stages, if it has more than one."""
        first = {"name": "regular_season", "kind": "table"}
        if not self.split:
            return [first, *self.play_offs] if self.play_offs else []
        ends = pairwise(accumulate((size for size, _ in self.split), initial=0))
        groups = {f"{a + 1} to {b}": [f"{a + 1}..{b}"] for a, b in ends}
        meetings = dict(zip(groups, (count for _, count in self.split), strict=True))
        carry = carry or ("all" if self.keeps_points else UNKNOWN)
        split = {"name": "split", "kind": "table", "carry": carry}
        return [first, split | {"groups": groups, "meetings": meetings}]

    @property
    def keeps_points(self) -> bool:
        """Whether the split stands in for a fourth round robin, in which case points go on."""
        return self.meetings == 3 and {count for _, count in self.split} == {1}

    def __str__(self) -> str:
        text = f"a {round_robin_name(self.meetings)}"
        if self.split:
            return f"{text}, then groups of {', '.join(str(size) for size, _ in self.split)}"
        return text + (", then play-offs" if self.play_offs else "")


def first_table(season: Season) -> Matches:
    """The matches of a season's first table; all of them, if they show no table."""
    return season.matches.take(season.tables[0]).compact() if season.tables else season.proper


def proposals(season: Season, meetings: int | None, takes_as_whole: bool) -> Iterator[Proposal]:
    """An earlier season's format, the season's own, a round robin, and the matches as listed.

    Given `meetings`, only formats with that many are proposed. With `takes_as_whole`, a finished
    single round robin counts as the whole season, though it may be half of a double one.
    """
    if meetings is not None:
        for proposal in proposals(season, None, takes_as_whole):
            if proposal.meetings == meetings and (proposal.split or proposal.has_title):
                yield replace(proposal, doubt="", notes=())
        if meetings:
            yield Proposal(meetings, covers_later_stages=True)
        yield Proposal(meetings)
        return
    table = first_table(season)
    own = _shape(season)
    if season.whole is None:
        yield from _precedent(season, own)
    if own.split or own.doubt:
        yield replace(own, notes=(f"the matches show {own}",))
    usual = _usual_meetings(season, table)
    if _is_whole(season, table, own.meetings, usual) or (
        takes_as_whole and own.meetings == 1 and _is_half_way(table)
    ):
        has_title = own.has_title and not own.split and len(table.teams) >= _LARGE_LEAGUE
        yield Proposal(own.meetings, has_title=has_title)
        yield Proposal(0)
    if own.meetings < usual and not season.is_long_over:
        yield _round_robin_begun(season, table, usual)
    most = int(met(table).max(initial=0))
    if most == own.meetings == 1 and _may_be_a_tournament(season, table):
        yield Proposal(1, notes=(caution(_ONE_MEETING_NOTE),))
    if own.meetings:
        doubt = f"the pairs have played a {round_robin_name(own.meetings)}, and more may follow"
        yield Proposal(own.meetings + (most > own.meetings), doubt=doubt)
    if not table.played.all() and np.ptp(table.appearances()) <= 2:
        note = "only the listed fixtures are played, as they fit no known format"
        yield Proposal(0, notes=(caution(note),))
    if most == 1 and not is_friendly_name(season.name):
        yield Proposal(1, doubt="nothing shows whether the pairs meet once or twice")
    yield Proposal(0, doubt="the matches fit no known format")


def _shape(season: Season) -> Proposal:
    """The format that a season's matches make up if they are all of it. It has no meetings unless
    they begin with a whole round robin."""
    table = first_table(season)
    meetings = whole_meetings(table) if len(table) else 0
    if not meetings:
        return Proposal(0)
    matches = season.proper
    is_later = earlier_meetings(matches) >= meetings
    place = _places(matches.take(~is_later))
    later = matches.take(is_later)
    shape = Proposal(meetings, covers_later_stages=True)
    groups = [season.matches.take(rows).compact() for rows in season.tables[1:]]
    places = {group: place[np.isin(matches.teams, group.teams)] for group in groups}
    # Groups without the leader are play-offs for lesser places.
    if any(0 in own for own in places.values()):
        groups.sort(key=lambda group: places[group].mean())
        split = tuple((len(group.teams), int(met(group).max())) for group in groups)
        # A group has finished if another has played more rounds than it had.
        rounds = later.appearances().max()
        may_return = meetings == 2 and any(count == 1 and size >= rounds for size, count in split)
        is_open = may_return and later.played.all() and not _is_over(season, later)
        doubt = "the groups of the split have met once, and may meet again" if is_open else ""
        return replace(shape, split=split, has_title=True, doubt=doubt)
    if len(later) and len(table) < len(matches):
        # Of several play-offs, that of the best-placed team.
        linked = linked_groups(later.home, later.away, len(place))
        best = linked[later.home] == linked[later.home[place[later.sides].min(axis=1).argmin()]]
        play_offs = play_off_stages(later.take(best), lambda team: str(place[team] + 1))
        is_clear = play_offs or rows_labelled(later, KNOCKOUT_ROUND).all() or season.is_long_over
        is_small = len(place) <= _SMALL_LEAGUE
        has_matchdays = rows_labelled(later, MATCHDAY).any() and not season.is_long_over
        if season.is_league and (has_matchdays or (is_small and not is_clear)):
            return Proposal(meetings, doubt="the latest matches may be the first of a split")
        return replace(shape, play_offs=tuple(play_offs))
    # In a split's first rounds, no match crosses some line of the table.
    upper, lower = np.sort(place[later.sides]).T
    lines = [at for at in range(4, len(place) - 3) if not ((upper < at) & (lower >= at)).any()]
    if meetings > 1 and lines and not among_few(later):
        split = tuple((size, 2) for size in np.diff([0, *lines, len(place)]).tolist())
        return replace(shape, split=split, doubt="the league seems to have begun a split")
    return replace(shape, has_title=meetings > 1)


def _precedent(season: Season, own: Proposal) -> Iterator[Proposal]:
    """The format of the latest whole season before, if this one is like it."""
    for before in season.earlier:
        shape = _shape(before)
        table_before = first_table(before)
        span = _days(table_before)
        # Data that begin in mid-season make half of a double round robin look like a single one.
        is_cut = shape.meetings == 1 and span < HALF_SEASON_DAYS and not shape.play_offs
        if shape.meetings and len(before.opening_tables) == 1 and not (is_cut and before.is_league):
            break
    else:
        return
    # A club that withdrew met the others less often than they met one another.
    usual = int(np.median(by_pair(met(table_before))))
    shape = replace(shape, meetings=max(shape.meetings, usual))
    is_plain = shape.meetings == 2 and not shape.split
    size = season.size
    is_alike = before.size == size or (is_plain and _SMALL_LEAGUE < size <= _LARGEST_ROUND_ROBIN)
    table = first_table(season)
    has_changed = 0 < own.meetings != shape.meetings and _days(table) >= 0.9 * span
    if is_alike and not has_changed:
        note = f"the format is that of the season from {before.start}: {shape}"
        notes = () if is_plain and not shape.play_offs else (note,)
        doubt = _doubt_of_two_meetings(season, table) if is_plain else ""
        yield replace(shape, doubt=doubt, notes=notes)


def _usual_meetings(season: Season, table: Matches) -> int:
    """How often the pairs of such a table usually meet, or 0 if there is no telling."""
    if len(table.teams) > _LARGEST_ROUND_ROBIN or not season.tables:
        return 0
    if season.is_half:
        return 1
    # The most that a pair met in each table of the last season that had any.
    last = next((one for one in season.earlier if one.tables), None)
    before = [met(last.matches.take(rows)).max() for rows in last.opening_tables] if last else [0]
    if season.is_league and season.whole is None:
        was_single = last and max(before) == 1 and _days(last.matches) > HALF_SEASON_DAYS
        return 0 if was_single or max(before) > 2 else 2
    had_returns = np.median(before) == 2
    is_in_one_place = _is_mostly_neutral((season.whole or season).matches)
    if is_tournament(table) and (is_in_one_place or (whole_meetings(table) and not had_returns)):
        return 1
    return 2 if met(table).max() == 2 or (had_returns and not _is_mostly_neutral(table)) else 0


def _is_mostly_neutral(matches: Matches) -> bool:
    return bool(2 * matches.neutral.sum() >= len(matches))


def _is_whole(season: Season, table: Matches, meetings: int, usual: int) -> bool:
    """Whether the table's matches, played or not, are all that it will have."""
    teams = len(table.teams)
    pairs = by_pair(met(table))
    is_even = not np.ptp(table.appearances())
    is_round_robin = meetings and np.mean(pairs == meetings) > MOST and pairs.max() == meetings
    is_listed = not table.played.all()
    if not (is_even or is_round_robin) or not len(table):
        return False
    if _is_over(season, table) and (is_round_robin or not season.is_long_over):
        return True
    if meetings > 1 and is_round_robin:
        # Two meetings of a few teams, or three, may be followed by as many again or by a split.
        least = SHORTEST_CYCLE_DAYS if meetings % 2 else HALF_SEASON_DAYS
        may_go_on = meetings % 2 or (meetings == 2 and SMALLEST_LEAGUE <= teams <= _SMALL_LEAGUE)
        return is_listed or not (may_go_on and season.whole is None) or _days(table) > least
    if (meetings > 1 and _lists_many_rounds(season, table)) or _has_whole_conferences(table):
        return True
    if usual == 2:
        # The results that `as_of` hides may as well be those of a season still under way.
        is_believed = season.fixtures > teams or (is_listed and _is_mostly_neutral(table))
        is_believed |= season.whole is not None and 2 * (~table.played).sum() > teams
        is_long = season.whole is None and _days(table) > HALF_SEASON_DAYS
        return bool(is_round_robin) and (is_believed or is_long)
    is_all = is_round_robin and (is_listed or teams > _LARGEST_ROUND_ROBIN)
    return bool(meetings and (usual == 1 or is_all))


def _round_robin_begun(season: Season, table: Matches, meetings: int) -> Proposal:
    """A round robin whose remaining fixtures are to be inferred."""
    teams = len(table.teams)
    note = ""
    if _is_half_way(table):
        note = "taken to be half way; if each pair meets only once, set `meetings` to 1"
    elif meetings == 1:
        note = _ONE_MEETING_NOTE
    elif SMALLEST_LEAGUE <= teams <= _SMALL_LEAGUE and season.whole is None:
        note = "a league this small may meet more than twice; if so, set `meetings`"
    return Proposal(
        meetings,
        has_title=meetings == 2 and teams >= _LARGE_LEAGUE,
        doubt=_doubt_of_two_meetings(season, table) if meetings == 2 else "",
        notes=(caution(note),) if note else (),
    )


def _may_be_a_tournament(season: Season, table: Matches) -> bool:
    """Whether a group is played in a few days, as one with return matches is not."""
    return bool(season.whole or not season.is_league) and not _days(table) > WEEK_DAYS


def _is_half_way(table: Matches) -> bool:
    """Whether each pair has met just once."""
    return bool((by_pair(met(table)) == 1).all())


def _is_over(season: Season, table: Matches) -> bool:
    """Whether the table's teams have played on since, or the data have long gone on without it."""
    matches = (season.whole or season).matches
    is_theirs = np.asarray(np.isin(matches.teams, table.teams)[matches.sides].any(axis=1))
    follows = (
        len(table) < is_theirs.sum() and not matches.take(is_theirs).last_day <= table.last_day
    )
    return season.is_long_over or bool(follows)


def _has_whole_conferences(table: Matches) -> bool:
    """Whether the teams fall into two halves, within each of which every pair meets more often."""
    teams = len(table.teams)
    meetings = met(table)
    one, other = np.nonzero((meetings == by_pair(meetings).min()) & ~np.eye(teams, dtype=bool))
    # Teams that meet least are in opposite halves. No team may come out opposite to itself.
    half = linked_groups(one, other + teams, 2 * teams)
    is_large = teams > _LARGEST_ROUND_ROBIN or (teams >= _LARGE_LEAGUE and 2 * len(one) >= teams**2)
    return bool(half.max() == 1 and is_large)


def _lists_many_rounds(season: Season, table: Matches) -> bool:
    """Whether a league's fixtures seem to run to the season's end."""
    return season.whole is None and season.fixtures > _FEW_ROUNDS * (len(table.teams) // 2)


def _doubt_of_two_meetings(season: Season, table: Matches) -> str:
    """What speaks against a league's matches being the start of a double round robin."""
    teams = len(table.teams)
    in_all = teams * (teams - 1)
    if _lists_many_rounds(season, table) and in_all - len(table) > teams // 2:
        return "many rounds are listed, yet whole rounds are missing, perhaps the season's first"
    shows_pace = season.is_league and len(table) > _FEW_ROUNDS * teams and met(table).max() == 1
    if shows_pace and _days(table) * in_all / len(table) > LONGEST_SEASON_DAYS:
        return "at this pace, two meetings of each pair would not fit in a season"
    return ""


def _places(matches: Matches) -> Ints:
    """Each team's place from 0, by points and goal difference."""
    results = matches.take(matches.played)
    totals = [
        team_totals(results, gains(worth, results.home_goals, results.away_goals))
        for worth in (GOAL_DIFFERENCE, Points().totals()["points"])
    ]
    return np.lexsort(np.negative(totals)).argsort()


def _days(matches: Matches) -> float:
    """How long the matches last; NaN if they have no dates."""
    return float((matches.last_day - matches.first_day) / DAY)
