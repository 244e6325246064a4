"""Finding, in whatever was read, each competition's season as it was known on some day."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from scoreline.arrays import DAY, Ints
from scoreline.competitions.phases import MOST, find_tables, group_name
from scoreline.competitions.schedule import PLAY_OFF, between, rows_labelled
from scoreline.data import Calendar, Matches
from scoreline.data.calendar import (
    BREAK_DAYS,
    LONGEST_PAUSE_DAYS,
    SMALLEST_LEAGUE,
    SUMMER_DAYS,
    YEAR_DAYS,
    competition_codes,
    is_friendly_name,
    linked_groups,
)
from scoreline.data.columns import rows_of_each
from scoreline.errors import ScorelineError, listed
from scoreline.notes import caution

# A table that has been idle for this long, or will be, is not under way.
_IDLE = 150 * DAY
# So far back, the groups of a qualifying campaign and of the one before it are seen whole.
_TWO_CAMPAIGNS = 6 * YEAR_DAYS * DAY
_PRECEDENTS = 3
_HALVES = ("Apertura", "Clausura", "Finalización", "Opening", "Closing")
_LABELS = ("stage", "round", "season")


@dataclass(frozen=True, eq=False)
class Season:
    """One competition's matches of one season, or those of one of its tables."""

    name: str
    matches: Matches
    is_league: bool
    earlier: Sequence["Season"] = ()
    """Some seasons before it, the latest first."""
    notes: tuple[str, ...] = ()
    title: str = ""
    """The competition's name, with its country's if the data give that apart."""
    fixtures: int = 0
    """How many matches the data list without a result. Those that `as_of` hides are not counted."""
    is_half: bool = False
    """Whether it is one of a year's two tournaments, such as an Apertura."""
    idle_days: float = 0
    """How long the data have gone on since its last match."""
    whole: "Season | None" = None
    """For a group, the season that it is part of."""

    @property
    def start(self) -> np.datetime64:
        """Its first day."""
        return self.matches.first_day

    @property
    def is_long_over(self) -> bool:
        """Whether it has been idle for too long to be under way."""
        return bool(self.idle_days > _IDLE / DAY)

    @cached_property
    def tables(self) -> list[Ints]:
        """The rows of each table in it."""
        if self.whole:
            return [np.arange(len(self.matches))]
        return [] if is_friendly_name(self.name) else find_tables(self.matches, self.is_league)

    @cached_property
    def opening_tables(self) -> list[Ints]:
        """The tables whose teams come from no earlier table."""
        return _disjoint(self.matches, self.tables)

    @cached_property
    def proper(self) -> Matches:
        """The matches without qualifying rounds, and without guests from another division."""
        matches = self.matches
        is_regular = ~rows_labelled(matches, PLAY_OFF)
        if self.tables:
            is_regular[: self.tables[0][0]] = False
            is_regular[max(map(max, self.opening_tables)) + 1 :] = False
        since = matches.take(slice(is_regular.argmax(), None))
        return between(since, matches.take(is_regular).appearances() > 0)

    @property
    def size(self) -> int:
        """How many teams it has or, if some may be yet to play, had the season before."""
        is_opening = self.earlier and self.proper.appearances().min(initial=2) < 2
        return max(len(self.proper.teams), self.earlier[0].size if is_opening else 0)


def known_on(matches: Matches, day: np.datetime64, wanted: Sequence[str]) -> Matches:
    """The matches without those whose pairings were unknown on a morning. NaT keeps them all.

    A table's schedule is known once its teams have finished their earlier tables and, unless it
    begins soon, once the other teams have too. A knockout's is known only when it has been played.
    Only `wanted` divisions are looked at, if any are.
    """
    if np.isnat(day):
        return matches
    if matches.date is None:
        raise ScorelineError("as_of needs matches with dates")
    is_later = ~(matches.date < day)
    is_known = ~is_later
    for name, rows in _competitions(matches, wanted).items():
        if is_later[rows].any() and not is_friendly_name(name):
            history = matches.take(rows)
            is_busy = np.zeros(len(matches.teams), bool)
            first = int(is_later[rows].argmax())
            for table in _tables_around(history, first, _is_league(matches, rows)):
                ahead = rows[table][is_later[rows[table]]]
                teams = history.sides[table]
                is_far_off = matches.date[rows[table[0]]] - day > SUMMER_DAYS * DAY
                is_known[ahead] = not (is_busy[teams].any() or (is_far_off and is_busy.any()))
                is_busy[teams] |= len(ahead) > 0
    return matches.take(is_known).compact()


def seasons_on(matches: Matches, day: np.datetime64, wanted: Sequence[str]) -> list[Season]:
    """Each competition's last season or, given a day, the one that is under way or next on it.

    The matches are those `known_on` that day. Their results from then on are hidden here.
    """
    today = matches.take(matches.played).last_day if np.isnat(day) else day
    found = []
    for name, rows in _competitions(matches, wanted).items():
        # A lone competition is passed on as it is, so that its calendar is not worked out again.
        history = matches.take(rows) if len(rows) < len(matches) else matches
        numbers = Calendar.of(history).season_number
        is_league = _is_league(matches, rows)
        number = _season_under_way(history, numbers, day)
        is_own = numbers == number
        if not is_league and not is_friendly_name(name):
            # The calendar may cut a qualifying campaign in the middle of its groups.
            for table in _tables_around(history, int(is_own.argmax()), is_league):
                is_own[table] = is_own[table].any()
        own = history.take(is_own).compact()
        earlier = [
            Season(name, history.take(before).compact(), is_league)
            for at in reversed(range(number)[-_PRECEDENTS:])
            if (before := (numbers == at) & ~is_own).any()
        ]
        since = "" if np.isnat(own.first_day) else f", which began on {own.first_day}"
        countries = set(own.columns.get("country", own.columns.get("Country", ())))
        season = Season(
            name,
            own.as_unplayed(own.date_or_nat >= day),
            is_league,
            earlier,
            notes=(f"took the last of {number + 1} seasons{since}",) if number else (),
            title=f"{countries.pop()} {name}" if len(countries) == 1 else name,
            fixtures=int((~own.played).sum()),
            idle_days=float((today - own.last_day) / DAY),
        )
        found.append(season)
    return [season for season in found if not season.start - day > _IDLE] or found


def tournaments_of(season: Season, months: Mapping[str, int], day: np.datetime64) -> list[Season]:
    """A year's separate tournaments that have begun by a day. They are told apart by their labels,
    or by the `months` in which they begin."""
    earlier = [part for one in season.earlier for part in reversed(_halves(one, months))]
    tournaments: list[Season] = []
    for part in _halves(season, months):
        if not (tournaments and part.start > day):
            tournaments.append(replace(part, earlier=[*tournaments, *earlier][:_PRECEDENTS]))
    return tournaments


def tables_of(season: Season) -> Iterator[Season]:
    """A season's leagues, each with any split and play-offs; or else each team's latest group."""
    matches = season.matches
    if len(season.tables) < 2 or (season.is_league and len(season.opening_tables) == 1):
        yield season
        return
    is_leagues = season.is_league and all(
        len(np.unique(matches.sides[rows])) >= SMALLEST_LEAGUE for rows in season.opening_tables
    )
    tables = season.opening_tables if is_leagues else _disjoint(matches, season.tables[::-1])
    has_no_group = matches.take(slice(min(map(min, tables)), None)).appearances() > 0
    has_no_group[matches.sides[np.concatenate(season.tables)]] = False
    if has_no_group.any() and not is_leagues:
        left_out = np.array(matches.teams)[has_no_group].tolist()
        note = f"the matches show no group for {listed(left_out)}"
        season = replace(season, notes=(*season.notes, caution(note)))
    parts = []
    for rows in tables:
        table = matches.take(rows).compact()
        name = f"{season.name} {group_name(table) or f'group of {table.teams[0]}'}"
        if is_leagues:
            own = between(matches, np.isin(matches.teams, table.teams))
            parts.append(replace(season, name=name, matches=own, earlier=()))
        else:
            parts.append(replace(season, name=name, matches=table, whole=season))
    yield from sorted(parts, key=lambda part: part.name)


def _competitions(matches: Matches, wanted: Sequence[str]) -> dict[str, Ints]:
    """The rows of each competition, or of just those with which all `wanted` names begin."""
    codes, names = competition_codes(matches)
    rows = {name or "league": own for name, own in zip(names, rows_of_each(codes), strict=True)}
    chosen = tuple(name for name in rows if any(one.startswith(name) for one in wanted))
    are_found = wanted and all(one.startswith(chosen) for one in wanted)
    return {name: rows[name] for name in chosen} if are_found else rows


def _is_league(matches: Matches, rows: Ints) -> bool:
    """Whether the calendar takes the competition of these rows for a league."""
    calendar = Calendar.of(matches)
    return bool(calendar.is_league[calendar.competition[rows[0]]])


def _season_under_way(history: Matches, numbers: Ints, day: np.datetime64) -> int:
    """The number of the last season to have begun before a day, or of the next once that is over.

    Play-offs may still follow the last known match, so it is over only after a break.
    """
    is_past = ~(history.date_or_nat >= day)
    if not is_past.any():
        return int(numbers.min())
    number = int(numbers[is_past].max())
    idle = day - history.take(numbers == number).last_day
    wait = history.take(numbers > number).first_day - day
    is_over = idle > min(wait, BREAK_DAYS * DAY if wait <= _IDLE else _IDLE)
    return number + bool(is_over)


def _tables_around(history: Matches, row: int, is_league: bool) -> list[Ints]:
    """The rows of a competition's tables in the season of this row, and in those next to it."""
    season = Calendar.of(history).season_number
    days = history.date_or_nat
    if is_league:
        near = np.flatnonzero(np.isin(season - season[row], (0, 1)))
        half = _labelled_half(history.take(near), _HALVES)
        numbers = pd.factorize(season[near] * len(_HALVES) + half)[0]
    else:
        near = np.flatnonzero(~(abs(days - days[row]) > _TWO_CAMPAIGNS))
        numbers = _editions(history.take(near))
    return [
        near[own[table]]
        for own in rows_of_each(numbers)
        for table in find_tables(history.take(near[own]), is_league, season[near[own]])
    ]


def _editions(cup: Matches) -> Ints:
    """Numbers for a cup's rows, which go up at each long pause that follows a tournament.

    A qualifying group may pause as long, but its teams play only once or twice in a month, or else
    the same groups play on afterwards.
    """
    days = cup.date_or_nat
    is_first = np.zeros(len(cup), bool)
    for last in np.flatnonzero(np.diff(days) > LONGEST_PAUSE_DAYS * DAY):
        closing = cup.take((days <= days[last]) & (days >= days[last] - BREAK_DAYS * DAY))
        group = linked_groups(closing.home, closing.away, len(cup.teams))
        following = group[cup.sides[last + 1 :][: len(closing) // 4]]
        has_groups = len(set(group[closing.home])) > 1
        plays_on = has_groups and not np.diff(following).any()
        is_first[last + 1] = closing.appearances().max() > 2 and not plays_on
    return is_first.cumsum()


def _disjoint(matches: Matches, tables: list[Ints]) -> list[Ints]:
    """The tables that share no team with one before them in the list."""
    is_taken = np.zeros(len(matches.teams), bool)
    kept = []
    for rows in tables:
        if not is_taken[matches.sides[rows]].any():
            kept.append(rows)
        is_taken[matches.sides[rows]] = True
    return kept


def _labelled_half(matches: Matches, names: Sequence[str]) -> Ints:
    """Which of these tournaments each row's labels put it in; -1 unless they name most rows.

    A row with no such label, such as a final between the two winners, goes with the one before.
    """
    patterns = (re.compile(re.escape(name), re.IGNORECASE) for name in names)
    is_in = np.array([rows_labelled(matches, pattern, _LABELS) for pattern in patterns])
    is_labelled = is_in.any(axis=0)
    if is_labelled.mean() < MOST:
        return np.full(len(matches), -1)
    last_labelled = np.maximum.accumulate(is_labelled * np.arange(len(matches)))
    return np.asarray(is_in.argmax(axis=0)[last_labelled])


def _halves(season: Season, months: Mapping[str, int]) -> list[Season]:
    matches = season.matches
    names = list(months or _HALVES)
    half = _labelled_half(matches, names)
    if half.min() < 0:
        if not months or matches.date is None:
            return [season]
        month = matches.date.astype("datetime64[M]").astype(np.int64) + 1
        half = ((month - np.array(list(months.values()))[:, None]) % 12).argmin(axis=0)
    halves = []
    for at in pd.unique(half):
        is_named = names[at].casefold() in season.name.casefold()
        name = season.name if is_named else f"{season.name} {names[at]}"
        own = matches.take(half == at).compact()
        halves.append(replace(season, name=name, matches=own, is_half=True))
    return halves
