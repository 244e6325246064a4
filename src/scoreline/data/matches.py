"""The table of results and fixtures that everything else reads."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoreline.arrays import Bools, Dates, Floats, Ints
from scoreline.errors import ScorelineError

NO_DAY = np.datetime64("NaT", "D")

UNDATED = 10**8
"""The day number, far beyond any real date, from which `Matches.days` numbers undated rows."""


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """Results and fixtures, one row each. A fixture's goals are NaN.

    `home` and `away` index `teams`, which is sorted. `date` holds days, or is None for an undated
    table. `columns` holds every other column, under our name where we know its meaning.
    `source_row` is each row's position in the table it was read from. `aliases` gives the
    team for each other name that it was found under.
    """

    teams: tuple[str, ...]
    home: Ints
    away: Ints
    home_goals: Floats
    away_goals: Floats
    neutral: Bools
    date: Dates | None = None
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    source_row: Ints | None = None
    notes: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.home)

    def __repr__(self) -> str:
        played = int(self.played.sum())
        return f"<Matches: {played} played, {len(self) - played} unplayed, {len(self.teams)} teams>"

    @property
    def played(self) -> Bools:
        """Which rows have a result."""
        return ~np.isnan(self.home_goals)

    @property
    def sides(self) -> Ints:
        """Rows × 2: the numbers of the home and away teams."""
        return np.column_stack([self.home, self.away])

    @property
    def pairings(self) -> Ints:
        """A number that rows share if they have the same home team and the same away team."""
        return self.home.astype(np.int64, copy=False) * len(self.teams) + self.away

    @property
    def date_or_nat(self) -> Dates:
        """Each row's date, which in an undated table is NaT."""
        return np.full(len(self), NO_DAY) if self.date is None else self.date

    @property
    def first_day(self) -> np.datetime64:
        """The earliest date, or NaT if no row has one."""
        return np.datetime64(np.fmin.reduce(self.date_or_nat, initial=NO_DAY))

    @property
    def last_day(self) -> np.datetime64:
        """The latest date, or NaT if no row has one."""
        return np.datetime64(np.fmax.reduce(self.date_or_nat, initial=NO_DAY))

    def take(self, rows: Ints | Bools | slice) -> Self:
        """Some rows. `teams` and its numbering stay as they are."""
        return replace(
            self,
            home=self.home[rows],
            away=self.away[rows],
            home_goals=self.home_goals[rows],
            away_goals=self.away_goals[rows],
            neutral=self.neutral[rows],
            date=None if self.date is None else self.date[rows],
            columns={name: values[rows] for name, values in self.columns.items()},
            source_row=None if self.source_row is None else self.source_row[rows],
        )

    def compact(self) -> "Matches":
        """The same rows, without the teams that appear in none of them."""
        present = self.appearances() > 0
        if present.all():
            return self
        number = np.cumsum(present) - 1
        teams = tuple(compress(self.teams, present))
        return replace(self, teams=teams, home=number[self.home], away=number[self.away])

    def renamed(self, names: Sequence[str], teams: tuple[str, ...] = ()) -> "Matches":
        """The same rows, with a new name for each team. Teams given one name become one.

        The result's `teams` are those names unless given, in which case they may include others.
        """
        teams = teams or tuple(sorted(set(names)))
        numbers = {team: number for number, team in enumerate(teams)}
        number = np.array([numbers[name] for name in names], dtype=np.intp)
        return replace(self, teams=teams, home=number[self.home], away=number[self.away])

    def noted(self, *notes: str) -> "Matches":
        """The same rows, with more notes."""
        return replace(self, notes=(*self.notes, *notes))

    def as_unplayed(self, rows: Bools | int | slice = slice(None)) -> Self:
        """The same rows, with some results, or all, turned into fixtures."""
        home_goals = self.home_goals.copy()
        away_goals = self.away_goals.copy()
        home_goals[rows] = away_goals[rows] = np.nan
        return replace(self, home_goals=home_goals, away_goals=away_goals)

    def appearances(self) -> Ints:
        """How many rows each team is in."""
        size = len(self.teams)
        return np.bincount(self.home, minlength=size) + np.bincount(self.away, minlength=size)

    def days(self) -> Ints:
        """Days since 1970. A row with no date has a day of its own, from `UNDATED` on."""
        date = self.date_or_nat
        days = date.astype("datetime64[D]").view(np.int64)
        undated = np.flatnonzero(np.isnat(date))
        days[undated] = UNDATED + 2 * undated
        return days

    def versus(self, row: int) -> str:
        """Such as `Thornwick v Gullhaven`."""
        return f"{self.teams[self.home[row]]} v {self.teams[self.away[row]]}"

    def describe(self, row: int) -> str:
        """Such as `Thornwick v Gullhaven on 2024-08-31`."""
        if self.date is None or np.isnat(self.date[row]):
            return self.versus(row)
        return f"{self.versus(row)} on {self.date[row]}"

    def score(self, row: int) -> str:
        """Such as `2-1`."""
        return f"{self.home_goals[row]:.0f}-{self.away_goals[row]:.0f}"

    def results(self) -> "Matches":
        """The played matches and their teams."""
        played = self.played
        return (self if played.all() else self.take(played)).compact()

    def rated(self) -> "Matches":
        """The results to rate teams on. An awarded score counts in a table, but was not played."""
        if "awarded" not in self.columns:
            return self.results()
        return self.take(self.played & (self.columns["awarded"] != 1)).compact()

    def fixtures(self) -> "Matches":
        """The unplayed matches and their teams."""
        return self.take(~self.played).compact()

    def before(self, day: object) -> "Matches":
        """The matches of earlier days, and their teams."""
        if self.date is None:
            raise ScorelineError(
                "the matches have no dates, so they cannot be cut off at a given day"
            )
        return self.take(self.date < read_day("the day", day)).compact()

    def to_frame(self) -> pd.DataFrame:
        """One row per match; an unplayed one has missing goals."""
        names = np.array(self.teams, dtype=object)
        return pd.DataFrame(
            {
                "date": self.date_or_nat,
                "home": names[self.home],
                "away": names[self.away],
                "home_goals": pd.array(self.home_goals, dtype="Int64"),
                "away_goals": pd.array(self.away_goals, dtype="Int64"),
                "neutral": self.neutral,
                **self.columns,
            }
        )


def match_keys(matches: Matches) -> Ints:
    """A number that rows share if they have the same day, home team and away team."""
    return np.asarray(matches.days() * len(matches.teams) ** 2 + matches.pairings)


def read_day(name: str, value: object) -> np.datetime64:
    """The value of the option called `name`, as a day. It is a date, or text in ISO form."""
    with suppress(ValueError):
        day = datetime.fromisoformat(value) if isinstance(value, str) else value
        if isinstance(day, date | np.datetime64):
            return np.datetime64(pd.Timestamp(day).date().isoformat(), "D")
    raise ScorelineError(f"{name} must be a date, written like 2025-01-31; got {value!r}")


def check_matches(matches: object) -> Matches:
    """Return the argument if it is a `Matches`, and refuse anything else, such as a data frame."""
    if not isinstance(matches, Matches):
        raise ScorelineError(f"pass what read_matches returns, not {type(matches).__name__}")
    return matches
