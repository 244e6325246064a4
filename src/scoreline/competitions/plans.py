"""What a format's stages are, once every berth in them has been traced to its seat.

Each stage yields numbered seats, which hold one team in each run, and later stages and zones are
made of them. Stage 0 is the list of entrants.
"""

import datetime
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from scoreline.competitions.rules import Rules
from scoreline.competitions.settings import Round

CARRY = {"all": (1, 0), "half-up": (2, 1), "half-down": (2, 0), "none": None}
"""The points that a team takes into the next table: the divisor, and what is added first."""
UNKNOWN = "?"


class Seat(NamedTuple):
    """One of a stage's results, such as its third place or the winner of its second tie."""

    stage: int
    row: int


class Group(NamedTuple):
    """Teams that are ranked together. `meetings` is 0 where only listed fixtures are played."""

    name: str
    seats: list[Seat]
    meetings: int
    carry: str


@dataclass
class TablePlan:
    """Its seats are each group's places, one group after another.

    Groups that stand `side_by_side` are followed by the places of all their teams ranked together,
    and then by a seat for each of `best`: one of the best teams in `best_place` of those groups.
    `allocation` gives, for each set of groups that may supply them, the group of each seat.
    """

    name: str
    rules: Rules
    groups: list[Group]
    side_by_side: bool
    shared_schedule: bool
    carried: int | None
    """The stage whose points and matches it carries on."""
    matches: int | None
    neutral: bool
    date: datetime.date | None
    best: list[tuple[int, ...]] = field(default_factory=list)
    best_place: int = 0
    allocation: dict[frozenset[int], list[int]] = field(default_factory=dict)

    @property
    def entrants(self) -> list[Seat]:
        """The seats that feed it."""
        return [seat for group in self.groups for seat in group.seats]

    @property
    def size(self) -> int:
        """How many teams are in it."""
        return sum(len(group.seats) for group in self.groups)

    @property
    def spans(self) -> list[range]:
        """Each group's rows."""
        ends = accumulate((len(group.seats) for group in self.groups), initial=0)
        return [range(*pair) for pair in pairwise(ends)]

    @property
    def overall(self) -> range:
        """The rows of the whole table's places."""
        first = self.size * self.side_by_side
        return range(first, first + self.size)

    @property
    def rankings(self) -> list[range]:
        """The rows of each ranking that has a first place: each group's, or the whole table's."""
        return self.spans if self.side_by_side else [self.overall]

    @property
    def best_rows(self) -> range:
        """The rows of the best-placed teams."""
        return range(self.overall.stop, self.overall.stop + len(self.best))


class KnockoutPlan(Round, frozen=True, kw_only=True):
    """Its seats are the two sides of each tie, then the winners, then the losers.

    `entrants` take the sides in order or, if `ranked`, as the best seed against the worst. The
    sides in each of `pots` are then drawn among themselves. `seeds` is the stage that ranks teams.
    """

    entrants: list[Seat]
    pots: list[list[int]]
    ranked: bool
    seeds: int
    walkover: tuple[int, int] | None = None
    """A row of the seeds' table, and its lead over the next that sends better seeds through."""

    @property
    def ties(self) -> int:
        """How many ties it has."""
        return len(self.entrants) // 2

    @property
    def length(self) -> int:
        """The most matches that a tie can take."""
        return max(self.legs, self.best_of)

    @property
    def winners(self) -> range:
        """The winners' rows."""
        return range(2 * self.ties, 3 * self.ties)

    @property
    def losers(self) -> range:
        """The losers' rows."""
        return range(3 * self.ties, 4 * self.ties)


Plan = TablePlan | KnockoutPlan


@dataclass
class Layout:
    """A format's stages by their numbers, which count from 1, and its zones.

    `named` holds the entrants, if the format names them, and `berths` the word by which it
    entered each seat in a stage.
    """

    stages: dict[int, Plan] = field(default_factory=dict)
    zones: dict[str, list[Seat]] = field(default_factory=dict)
    named: list[str] = field(default_factory=list)
    berths: dict[Seat, str] = field(default_factory=dict)

    @property
    def tables(self) -> dict[int, TablePlan]:
        """The stages that are tables."""
        return {at: plan for at, plan in self.stages.items() if isinstance(plan, TablePlan)}

    @property
    def knockouts(self) -> dict[int, KnockoutPlan]:
        """The stages that are knockouts."""
        return {at: plan for at, plan in self.stages.items() if isinstance(plan, KnockoutPlan)}

    @property
    def final_table(self) -> int | None:
        """The last of the largest tables, whose points and places an outlook gives."""
        tables = self.tables
        return max(reversed(tables), key=lambda at: tables[at].size, default=None)
