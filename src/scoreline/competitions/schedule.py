"""Lists of matches: what they hold, and the fixtures that complete a round robin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scoreline.arrays import Bools, Dates, Floats, Ints
from scoreline.data import Matches, concatenate
from scoreline.data.calendar import WEEK_DAYS
from scoreline.data.columns import label_codes
from scoreline.data.matches import NO_DAY

WEEK = np.timedelta64(WEEK_DAYS, "D")

_ROUND = (
    r"(\b|semi|quarter)finals?\b(?! (day|round|matchday|stage|phase|group))|round of \d"
    r"|(third|3rd).place|^(qf|sf)$|(qualifying|preliminary) round"
)
KNOCKOUT_ROUND = re.compile(_ROUND, re.IGNORECASE)
PLAY_OFF = re.compile(rf"play.?(off|out|in\b)|knock.?out|liguilla|{_ROUND}", re.IGNORECASE)
"""Some leagues also call the groups of their split play-offs."""
MATCHDAY = re.compile(r"match ?(day|week) \d", re.IGNORECASE)

_USUAL_DAYS_PER_ROUND = 7.4
_ROUNDS_THAT_SET_THE_PACE = 5
_SHARE_IN_PLAY_OFFS = 0.4


ANY_TABLE = -1
"""The stage of a later match, which is known only if a table takes it."""
_FACTS = ("row", "stage", "supposed", "held")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Schedule(Matches):
    """A season's matches, with what the engine knows of each."""

    row: Ints
    """Its position among the listed matches, or -1 if the data do not list it."""
    stage: Ints
    """The number of its stage, or 0 if that is yet to be found, or `ANY_TABLE`."""
    supposed: Bools
    """Whether a what-if has fixed it."""
    held: Floats
    """The sign of its margin, if a what-if has fixed only that; or else NaN."""

    @classmethod
    def of(cls, matches: Matches, is_listed: bool = True) -> Self:
        """Matches as they were read, or as they were inferred."""
        count = len(matches)
        return cls(
            **vars(replace(matches, source_row=None)),
            row=np.arange(count) if is_listed else np.full(count, -1),
            stage=np.zeros(count, int),
            supposed=np.zeros(count, bool),
            held=np.full(count, np.nan),
        )

    @property
    def inferred(self) -> Bools:
        """The rows that the data do not list, whose days are guesses."""
        return self.row < 0

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(super().take(rows), **{name: getattr(self, name)[rows] for name in _FACTS})

    def is_among(self, possible: Bools) -> Bools:
        """The rows in which both teams are marked in some row of `possible`."""
        return np.asarray(possible[:, self.sides].any(axis=0).all(axis=-1))

    def in_stage(self, number: int) -> Self:
        """The same matches, which no other stage may take."""
        return replace(self, stage=np.full(len(self), number))

    def plain(self) -> Matches:
        """Just the matches, and the teams that play in them."""
        fields = {name: value for name, value in vars(self).items() if name not in _FACTS}
        return Matches(**fields).compact()


def rows_labelled(
    matches: Matches, pattern: re.Pattern[str], columns: Sequence[str] = ("stage", "round")
) -> Bools:
    """The rows whose stage or round holds the pattern."""
    rows = np.zeros(len(matches), dtype=bool)
    for column in columns:
        if column in matches.columns:
            codes, labels = label_codes(matches.columns[column])
            rows |= np.array([bool(pattern.search(label)) for label in labels], bool)[codes]
    return rows


def among_few(matches: Matches) -> bool:
    """Whether so few of the teams are in these matches that they may be play-offs."""
    playing = np.count_nonzero(matches.appearances())
    return bool(playing <= max(2, _SHARE_IN_PLAY_OFFS * len(matches.teams)))


def round_robin_name(meetings: int) -> str:
    """Such as "double round robin"."""
    size = {1: "single", 2: "double"}.get(meetings, f"{meetings}-fold")
    return f"{size} round robin"


def missing_meetings(missing: Ints, counts: Ints, before: Ints) -> tuple[Ints, Ints]:
    """Home and away sides for the meetings that each pair lacks, a round at a time.

    Each is at the ground that is owed one, by `counts` of who has been at home to whom in this
    table, and then by those of the table `before` it.
    """
    teams = len(missing)
    counts = counts.copy()
    first, second = np.nonzero(np.triu(missing, 1) > 0)
    by_round = np.argsort((first + second) % teams, kind="stable")
    first, second = first[by_round], second[by_round]
    homes, aways = [first[:0]], [first[:0]]
    for left in range(missing.max(initial=0), 0, -1):
        due = missing[first, second] >= left
        a, b = first[due], second[due]
        owed = counts[b, a] - counts[a, b]
        owed = np.where(owed == 0, before[b, a] - before[a, b], owed)
        # Parity shares the odd meetings' grounds out evenly.
        at_first = (owed > 0) | ((owed == 0) & ((a + b) % 2 == 1))
        homes.append(np.where(at_first, a, b))
        aways.append(np.where(at_first, b, a))
        counts[homes[-1], aways[-1]] += 1
    return np.concatenate(homes), np.concatenate(aways)


def days_after(known: Matches, start: np.datetime64, count: int, per_round: int) -> Dates:
    """Days for more fixtures, at the pace of the known ones and after them, or from `start`."""
    rounds = len(known) / per_round
    pace = _USUAL_DAYS_PER_ROUND
    last = known.last_day
    is_dated = not np.isnat(last)
    if rounds >= _ROUNDS_THAT_SET_THE_PACE and is_dated:
        pace = min((last - known.first_day).astype(float) / (rounds - 1), 2 * pace)
    ahead = np.ceil((np.arange(count) // per_round + is_dated) * pace)
    days: Dates = (last if is_dated else start) + ahead.astype("timedelta64[D]")
    return days


def blank_row(season: Matches) -> dict[str, NDArray[Any]]:
    """The columns of an inferred fixture: the season's one value, such as its name, or a blank."""
    row = {}
    for name, values in season.columns.items():
        if len(values) > 1 and (values == values[0]).all():
            row[name] = values[:1]
        elif values.dtype.kind == "M":
            row[name] = np.full(1, NO_DAY)
        else:
            row[name] = np.full(1, np.nan if values.dtype.kind in "fiub" else None)
    return row


def joined(parts: Sequence[Schedule]) -> Schedule:
    """Schedules with the same teams and columns, end to end."""
    # An empty one is left out, since its blank columns could change the others' types.
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    facts: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in filled]) for name in _FACTS
    }
    return Schedule(**vars(concatenate(filled)), **facts)


def between(matches: Matches, inside: Bools) -> Matches:
    """The matches in which both teams are marked as `inside`, and their teams."""
    return matches.take(inside[matches.home] & inside[matches.away]).compact()
