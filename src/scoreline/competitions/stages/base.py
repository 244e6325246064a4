"""What every stage has, and what the stages of one competition share."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoreline.arrays import Bools, Floats, Ints
from scoreline.competitions.plans import Layout, Seat
from scoreline.competitions.ranking import Standings
from scoreline.competitions.runs import ScoreSampler
from scoreline.competitions.schedule import WEEK, Schedule, joined
from scoreline.data import Matches
from scoreline.inference.design import Design


@dataclass(frozen=True)
class Ranked:
    """A table's runs: `seats` × runs, and each team's `bonus` of points not won in `goals`."""

    seats: Ints
    standings: Standings
    goals: Ints
    bonus: Ints
    outright: Bools
    """Whether first place needed no lots or play-off."""


@dataclass
class Block:
    """Some runs, part of the way through. Everything is kept by the stage's number."""

    rng: np.random.Generator
    coefficients: Floats
    scorer: ScoreSampler
    seats: list[Ints] = field(default_factory=list)
    tables: dict[int, Ranked] = field(default_factory=dict)
    scores: list[Ints] = field(default_factory=list)
    """Home and away goals × `Stage.coming` × runs, stage after stage."""

    @property
    def runs(self) -> int:
        """How many there are."""
        return int(self.coefficients.shape[1])

    def teams(self, seats: Sequence[Seat]) -> Ints:
        """The team in each of these seats, by run."""
        return np.array([self.seats[stage][row] for stage, row in seats])


class Stage(ABC):
    """A stage as it stands.

    `matches` are those that are known or sure to come. `fixtures` are all that a run may have to
    play, and `coming` those whose outcomes it reports. `possible` is seats × teams, and `decided`
    marks the seats that no match is left to change.
    """

    number: int
    matches: Schedule
    fixtures: Schedule
    coming: Schedule
    possible: Bools
    decided: Bools

    @abstractmethod
    def play(self, block: Block, design: Design) -> Ints:
        """The team in each seat, by run. `design` is that of `fixtures`."""

    @abstractmethod
    def require(self, team: int, rows: Sequence[int]) -> None:
        """Keep to the lots and shoot-outs that put a team in one of these seats."""


class Entry(Stage):
    """Stage 0, whose seats hold the entrants in the order in which the format names them."""

    def __init__(self, numbers: Ints, none: Schedule) -> None:
        self.number = 0
        self._numbers = numbers
        self.matches = self.fixtures = self.coming = none
        self.possible = numbers[:, None] == np.arange(len(none.teams))
        self.decided = np.ones(len(numbers), dtype=bool)

    def play(self, block: Block, design: Design) -> Ints:
        return np.broadcast_to(self._numbers[:, None], (len(self._numbers), block.runs))

    def require(self, team: int, rows: Sequence[int]) -> None:
        """Nothing here is left to chance."""

    def seeding(self, seats: Ints) -> Ints:
        """Each team's rank by run, the best lowest, given the team in each seat."""
        return seats.argsort(axis=0)


@dataclass
class Course:
    """A competition as it stands. Each stage in turn takes its matches out of the `listing`.

    `misfit` says why the format does not explain them, if it does not. `faults` are other reasons
    why it cannot be played out, though its tables stand. `surprises` are real matches that do not
    follow from a table. `sources` say where fixtures came from.
    """

    layout: Layout
    listing: Schedule
    start: np.datetime64
    hosts: Bools
    deductions: Mapping[int, Ints]
    has_goals: bool
    blank: Mapping[str, NDArray[Any]]
    misfit: str = ""
    stages: list[Stage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rest = self.listing
        """The listed matches that no stage has taken."""

    @property
    def matches(self) -> Schedule:
        """The matches that are known or sure to come, stage after stage."""
        return joined([stage.matches.in_stage(stage.number) for stage in self.stages])

    @property
    def teams(self) -> tuple[str, ...]:
        """Everyone who takes part."""
        return self.rest.teams

    @property
    def finished(self) -> bool:
        """Whether no match is left to play."""
        return all(stage.decided.all() for stage in self.stages)

    def possible(self, seats: Sequence[Seat]) -> Bools:
        """Seats × teams: who may yet be in each."""
        return np.array([self.stages[stage].possible[row] for stage, row in seats])

    def decided(self, seats: Sequence[Seat]) -> Bools:
        """Which seats no match is left to change."""
        return np.array([self.stages[stage].decided[row] for stage, row in seats])

    def require(self, team: int, seats: Sequence[Seat]) -> None:
        """Take note that a real match puts this team in one of the seats."""
        open_to_it = [seat for seat in seats if self.stages[seat.stage].possible[seat.row, team]]
        if len({seat.stage for seat in open_to_it}) == 1:
            self.stages[open_to_it[0].stage].require(team, [seat.row for seat in open_to_it])

    def take(self, rows: Ints | Bools) -> Schedule:
        """Some rows of `rest`, which then lacks them."""
        taken = self.rest.take(rows)
        self.rest = self.rest.take(np.delete(np.arange(len(self.rest)), rows))
        return taken

    def leave_out(self, rows: Bools, kind: str) -> None:
        """Set aside rows of `rest` that may lie outside every stage, with a note."""
        if rows.any():
            left = self.take(rows)
            self.notes.append(f"{kind} matches left out: {len(left)}, such as {left.versus(0)}")

    def reject(self, misfit: str) -> None:
        """Take note that the format does not explain the matches. The first reason is kept."""
        self.misfit = self.misfit or misfit

    def next_day(self, planned: datetime.date | None) -> np.datetime64:
        """When the next stage begins: as planned, or a week after the last."""
        if planned is not None:
            return np.datetime64(planned, "D")
        days = [part.last_day for stage in self.stages for part in (stage.matches, stage.fixtures)]
        day: np.datetime64 = np.fmax.reduce([self.start, *(np.array(days) + WEEK)])
        return day

    def new_fixtures(self, home: Ints, away: Ints, days: Any, neutral: bool = False) -> Schedule:
        """Fixtures that the data do not list."""
        count = len(home)
        blank = np.full(count, np.nan)
        date = None if self.rest.date is None else np.broadcast_to(days, count).copy()
        columns = {name: values.repeat(count) for name, values in self.blank.items()}
        grounds = np.full(count, neutral)
        fixtures = Matches(self.teams, home, away, blank, blank, grounds, date, columns)
        return Schedule.of(fixtures, is_listed=False)

    def on_neutral_ground(self, matches: Schedule) -> Schedule:
        """The fixtures with no home side, unless just one of the two teams is a host."""
        home_hosts, away_hosts = self.hosts[matches.home], self.hosts[matches.away]
        swapped = away_hosts & ~home_hosts & ~matches.played
        return replace(
            matches,
            home=np.where(swapped, matches.away, matches.home),
            away=np.where(swapped, matches.home, matches.away),
            neutral=home_hosts == away_hosts,
            held=np.where(swapped, -matches.held, matches.held),
        )
