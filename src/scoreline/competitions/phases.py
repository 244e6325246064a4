"""Which of a competition's matches make up tables, from their labels or from who meets whom.

Whatever is in no table is a knockout tie. No score is read here, so the answer is the same before
and after the matches are played.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scoreline.arrays import DAY, Ints
from scoreline.competitions.schedule import (
    KNOCKOUT_ROUND,
    MATCHDAY,
    PLAY_OFF,
    among_few,
    rows_labelled,
)
from scoreline.data import Matches
from scoreline.data.calendar import (
    BREAK_DAYS,
    MISSED_SEASON_DAYS,
    SMALLEST_LEAGUE,
    SUMMER_DAYS,
    linked_groups,
)
from scoreline.data.columns import label_codes, rows_of_each
from scoreline.data.standings import by_pair, earlier_matches, earlier_meetings, met

# Two semi-finals, a final and a third-place match join only two thirds of their teams' pairs.
MOST = 0.75
# A finished round robin may lack this share of its matches.
_MISSING = 0.05
# Fewer rounds than this can leave one table in pieces that no match links.
_LINKING_ROUNDS = 3
# A host of three teams, which also plays the final, leaves one match in four on neutral ground.
_NEUTRAL_SHARE = 0.25
_GROUP = re.compile(r"\bgroup \w+$", re.IGNORECASE)


def find_tables(matches: Matches, is_league: bool, season: Ints | None = None) -> list[Ints]:
    """The rows of each table, in the order in which the tables begin.

    Labelled groups come first, then round robins, and then tables that are still under way or
    have another schedule. Given each row's `season`, a group may go on from one into the next.
    """
    season = np.zeros(len(matches), int) if season is None else season
    rows = np.flatnonzero(~rows_labelled(matches, KNOCKOUT_ROUND))
    is_play_off = rows_labelled(matches, PLAY_OFF)
    tables = _labelled_groups(matches, rows) or [
        group
        for own in rows_of_each(season[rows])
        for group in _labelled_groups(matches, rows[own])
    ]
    pairings = replace(matches, columns={})
    rows = _without(rows, tables)
    regular = rows[~is_play_off[rows]]
    round_robins = list(_round_robins(pairings, regular, season))
    # In a league, a few teams that happen to meet one another in a row are no table.
    grouped = np.concatenate([rows[:0], *round_robins])
    is_large = len(np.unique(matches.sides[grouped])) >= SMALLEST_LEAGUE
    if not is_league or (is_large and 2 * len(grouped) >= len(regular)):
        tables += round_robins
    # Some leagues call the groups of their split play-offs.
    tables += _round_robins(pairings, rows[is_play_off[rows]], season)
    # A group that is under way may have begun just before the calendar's season did.
    follows_a_pause = np.diff(matches.date_or_nat[regular]) > SUMMER_DAYS * DAY
    is_new = (np.diff(season[regular]) > 0) & (follows_a_pause | is_league)
    for own in rows_of_each(np.append(0, is_new.cumsum())[: len(regular)]):
        tables += _other_tables(pairings, regular[own], tables, is_league)
    if is_league and not tables and len(regular):
        return [regular]
    if is_league and len(tables) == 1:
        # A numbered matchday is never a play-off.
        later = regular[regular > tables[0][-1]]
        return [np.append(tables[0], later[rows_labelled(matches, MATCHDAY)[later]])]
    return sorted(tables, key=min)


def whole_meetings(table: Matches) -> int:
    """How often all pairs of a table's teams have met, but for a few. It is 0 if many have not."""
    return int(np.quantile(by_pair(met(table.compact())), _MISSING, method="lower"))


def is_tournament(table: Matches) -> bool:
    """Whether a table is played in one place within a few weeks, so that its teams meet once."""
    is_long = table.last_day - table.first_day > BREAK_DAYS * DAY
    return bool(table.neutral.sum() >= _NEUTRAL_SHARE * len(table) and not is_long)


def group_name(table: Matches) -> str:
    """What the data call a group, such as "Group A"; or nothing."""
    names = set(label_codes(table.columns["group"])[1] if "group" in table.columns else ()) - {""}
    for column in table.columns.keys() & {"stage", "round"} if not names else ():
        labels = label_codes(table.columns[column])[1]
        names |= {found[0] for found in map(_GROUP.search, labels) if found}
    return names.pop() if len(names) == 1 else ""


def _without(rows: Ints, tables: list[Ints]) -> Ints:
    return np.setdiff1d(rows, np.concatenate([rows[:0], *tables]))


def _labelled_groups(matches: Matches, rows: Ints) -> list[Ints]:
    """The groups that a column names, if there are several and no team is in two."""
    if "group" not in matches.columns:
        return []
    codes, labels = label_codes(matches.columns["group"][rows])
    groups = [rows[codes == at] for at, label in enumerate(labels) if label]
    teams = [team for group in groups for team in np.unique(matches.sides[group])]
    return groups if len(groups) > 1 and len(teams) == len(set(teams)) else []


def _round_robins(matches: Matches, rows: Ints, season: Ints) -> Iterator[Ints]:
    """Take the earliest match, and the widest round robin that it opens, until none is left."""
    sides = matches.sides
    passed = rows[:0]
    while len(rows):
        for teams, end in reversed(list(_circles(sides[rows]))):
            own = rows[:end][np.isin(sides[rows[:end], 0], teams)]
            has_everyone = bool(np.isin(sides[season == season[own[0]]], teams).all())
            own = _first_edition(matches, own, season, has_everyone)
            if not _is_round_robin(matches.take(own).compact()):
                continue
            table = own[: _table_length(matches.take(own).compact(), has_everyone)]
            others = _without(np.append(passed, rows), [table])
            others = others[np.isin(season[others], season[table])]
            if _stands_alone(matches, table, others):
                yield table
                rows = _without(rows, [table])
                break
        else:
            passed, rows = np.append(passed, rows[0]), rows[1:]


def _circles(sides: Ints) -> Iterator[tuple[list[int], int]]:
    """Each set of teams that the first match is linked to as the matches go by, and the row at
    which it grows. Only a set with enough matches for a round robin is given."""
    first = int(sides[0, 0])
    circle: dict[int, frozenset[int]] = {}
    matches: dict[frozenset[int], int] = {}
    # The last pair links the circle to no team, so that it is given as well.
    for row, pair in enumerate([*sides.tolist(), (first, -1)]):
        one, other = (circle.setdefault(team, frozenset([team])) for team in pair)
        count = matches.get(one, 0)
        if one is not other:
            teams = circle[first]
            pairs = len(teams) * (len(teams) - 1) / 2
            if teams in (one, other) and matches.get(teams, 0) >= MOST * pairs > 1:
                yield list(teams), row
            count += matches.get(other, 0)
            one |= other
            circle |= dict.fromkeys(one, one)
        matches[one] = count + 1


def _first_edition(matches: Matches, rows: Ints, season: Ints, has_everyone: bool) -> Ints:
    """The rows until the same teams begin again in a later season. A qualifying group may take
    years to play at home and away, but a tournament's group meets once."""
    is_later = season[rows] > season[rows[0]]
    first, whole = matches.take(rows[~is_later]).compact(), matches.take(rows).compact()
    is_complete = has_everyone or (by_pair(met(first)) == 1).mean() >= MOST
    meetings = 1 if is_complete and is_tournament(first) else 2
    # Last season's final is not the start of a group that its two teams are in now.
    before = np.flatnonzero(season[: rows[0]] == season[rows[0]])
    is_final = len(first) == 1 and np.isin(matches.sides[rows[0]], matches.sides[before]).any()
    had_begun = 2 * len(first.teams) > len(whole.teams) and not is_final
    is_again = is_later & (earlier_meetings(whole) >= meetings * had_begun)
    is_again[1:] |= np.diff(whole.date_or_nat) > MISSED_SEASON_DAYS * DAY
    return rows[~np.logical_or.accumulate(is_again)]


def _is_round_robin(matches: Matches) -> bool:
    """Whether most pairs have met, and no team is only a guest."""
    have_met = met(matches) > 0
    others = len(have_met) - 1
    return bool(by_pair(have_met).mean() >= MOST and 2 * have_met.sum(axis=1).min() > others > 1)


def _stands_alone(matches: Matches, rows: Ints, others: Ints) -> bool:
    """Whether the `others` among a season's rows let a table be no part of a larger one.

    An outsider that meets one of its teams before it is over must have gone out in that tie or,
    if that was well before the table began, must at least meet no other of them.
    """
    table = matches.take(rows).compact()
    is_member = np.isin(matches.teams, table.teams)
    meetings = whole_meetings(table)
    is_theirs = is_member[matches.sides[others]].any(axis=1)
    for row in others[is_theirs & (others < rows[-1])]:
        pair = matches.sides[row]
        later = matches.sides[others[others >= row]]
        guest = pair[~is_member[pair]]
        next_opponents = np.setdiff1d(later[np.isin(later, guest).any(axis=1)], pair)
        if table.first_day - matches.date_or_nat[row] > BREAK_DAYS * DAY:
            next_opponents = next_opponents[is_member[next_opponents]]
        if len(next_opponents) or not len(guest):
            return False
    have_met = met(matches.take(others[others > rows[-1]])) > 0
    if not meetings:
        # A newcomer that meets two of its teams while it is unfinished is one more of them.
        return bool(have_met[is_member][:, ~is_member].sum(axis=0).max(initial=0) < 2)
    # Only a tournament, which plays for every place, lets all of a group go on after one meeting.
    all_go_on = have_met[is_member][:, ~is_member].any(axis=1).all()
    return not (all_go_on and meetings == 1 and not is_tournament(table))


def _table_length(matches: Matches, has_everyone: bool = True) -> int:
    """How many of the matches are a table's, before any split or play-offs among its teams.

    Unless a tournament's table `has_everyone` in it, its teams cannot all meet again in knockouts.
    """
    meetings = whole_meetings(matches)
    due = np.flatnonzero(earlier_meetings(matches) < meetings)
    if not meetings or len(due) < (1 - _MISSING) * due[-1]:
        # It is no round robin, so it ends when the teams that stop first have played their matches.
        fewest = np.quantile(matches.appearances(), 2 * _MISSING, method="higher")
        due = np.flatnonzero(earlier_matches(matches) < fewest)
        meetings = 0
        if np.mean(matches.take(slice(due[-1] + 1)).appearances() != fewest) > _MISSING:
            return len(matches)
    length = int(due[-1]) + 1
    # Only the next four rounds are looked at, since play-offs may link the groups of a split later.
    teams = len(matches.teams)
    later = matches.take(slice(length, length + 2 * teams))
    are_apart = np.bincount(linked_groups(later.home, later.away, teams)).max() <= MOST * teams
    may_be_ties = has_everyone or not later.appearances().all()
    # The first matches of another round robin leave the teams apart too.
    is_no_next_round = (
        later.appearances().max() >= _LINKING_ROUNDS
        or met(later).max() > 1
        or (meetings and may_be_ties and is_tournament(matches.take(slice(length))))
        or (meetings > 1 and among_few(later))
    )
    return length if are_apart and is_no_next_round else len(matches)


def _other_tables(matches: Matches, rows: Ints, tables: list[Ints], is_league: bool) -> list[Ints]:
    """The tables that a season's `rows` hold after the known ones: sets of teams that keep
    meeting one another, as those of a knockout do not."""
    last_row = np.full(len(matches.teams), -1)
    for table in tables:
        np.maximum.at(last_row, matches.sides[table], table[:, None])
    is_first_phase = len(_without(rows, tables)) == len(rows)
    rows = rows[rows > last_row[matches.sides[rows]].max(axis=1)]
    # A team with one opponent has lost a tie. Without it, its opponent may have only one too.
    while not is_league and (is_out := (met(matches.take(rows)) > 0).sum(axis=1) == 1).any():
        rows = rows[~is_out[matches.sides[rows]].any(axis=1)]
    linked = linked_groups(matches.home[rows], matches.away[rows], len(matches.teams))
    parts = [rows[own] for own in rows_of_each(linked[matches.home[rows]]) if len(own)]
    opponents = [(met(matches.take(part).compact()) > 0).sum(axis=1) for part in parts]
    # A cup's groups show after two rounds, as pieces of one size.
    if is_first_phase and not is_league and len(set(map(len, opponents))) == 1 < len(parts):
        return parts
    # A group that lags behind the others shows as a piece of their size.
    sizes = {len(np.unique(matches.sides[table])) for table in tables if not is_league}
    return [
        part[: _table_length(matches.take(part).compact())]
        for part, counts in zip(parts, opponents, strict=True)
        if counts.mean() >= _LINKING_ROUNDS
        or (len(counts) in sizes and last_row[matches.sides[part]].max() < 0)
    ]
