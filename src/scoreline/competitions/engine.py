"""The engine: a competition's stages, played in order many times and counted."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from scoreline.arrays import Bools, Ints
from scoreline.competitions.course import OUTCOMES
from scoreline.competitions.plans import Seat
from scoreline.competitions.review import check_playable
from scoreline.competitions.runs import Counts, Runs, ScoreSampler
from scoreline.competitions.schedule import joined
from scoreline.competitions.stages.base import Block, Course
from scoreline.competitions.stages.table import TableStage, table_of
from scoreline.compiled import in_place_kernel
from scoreline.data.teams import NewTeams
from scoreline.models import Fit


class Simulation:
    """A course with a fit's predictors. `table` is the one whose points are counted, if any."""

    def __init__(self, course: Course, fit: Fit, new_teams: NewTeams, runs: Runs) -> None:
        check_playable(course)
        self.course = course
        self.runs = runs
        final = course.layout.final_table
        self.table = None if final is None else table_of(course, final)
        parts = [stage.fixtures for stage in course.stages]
        self.predictors = fit.predictors(joined(parts).plain(), new_teams)
        ends = np.cumsum([0, *map(len, parts)])
        self._designs = list(map(self.predictors.design.take, map(slice, ends, ends[1:])))
        self.coming = joined([stage.coming for stage in course.stages])
        # The size of a block follows the matches that each run draws.
        self._matches = sum(
            max(len(stage.open), stage.plan.size)
            if isinstance(stage, TableStage)
            else len(stage.possible)
            for stage in course.stages[1:]
        )
        starts = np.cumsum([0, 0, *(len(stage.possible) for stage in course.stages[1:])])
        self._starts = starts[1:]
        zones = course.layout.zones.values()
        self._in_zone = np.zeros((starts[-1], len(zones)), dtype=bool)
        for zone, seats in enumerate(zones):
            self._in_zone[[starts[stage] + row for stage, row in seats], zone] = True

    @cached_property
    def counts(self) -> Counts:
        """Runs by `seat` and team, by `zone` and team, by team and `points`, and more."""
        table = self.table
        teams = len(self.course.teams)

        def play(rng: np.random.Generator, runs: int) -> Counts:
            block, seats, inside = self._play(rng, runs)
            counts = {"seat": seats, "zone": inside.sum(axis=2), **block.scorer.counts}
            if table is None:
                return counts
            ranked = block.tables[table.number]
            width = self.points_range[1]
            totals = ranked.standings.totals
            first = ranked.seats[table.plan.overall[0]]
            cells = self._cells(block)
            return counts | {
                "points": np.bincount(cells.ravel(), minlength=teams * width).reshape(teams, width),
                "goal_difference": totals[1].sum(axis=1, dtype=np.int64),
                "outright": np.bincount(first[ranked.outright], minlength=teams),
            }

        return self.runs.total(play, self._matches)

    @cached_property
    def points_range(self) -> tuple[int, int]:
        """The points that the first column of the counts stands for, and how many columns."""
        lowest = highest = 0
        for table in self.chain():
            lowest -= int(table.deductions.max())
            matches = table.matches.appearances() + table.fixtures.appearances()
            highest += table.rules.win * int(matches.max())
        return lowest, highest - lowest + 1

    def chain(self) -> Iterator[TableStage]:
        """The final table, and then each that it carries on."""
        table = self.table
        while table is not None:
            yield table
            table = table.earlier

    def seat_counts(self, stage: int) -> Ints:
        """Runs by seat and team, in one stage."""
        counts: Ints = self.counts["seat"][self._starts[stage - 1] : self._starts[stage]]
        return counts

    def by_outcome(self, teams: Ints, aims: Sequence[Sequence[Seat]] = ()) -> Counts:
        """The same runs again: how many had each `outcome` of each coming match, and of those how
        many ended with these teams in each `zone`. Also, by team and final points, how many
        put it in a seat of each of the `aims`."""
        signs = np.array(list(OUTCOMES.values()), dtype=np.int32)[:, None, None]

        def play(rng: np.random.Generator, runs: int) -> Counts:
            block, _, inside = self._play(rng, runs)
            goals = np.concatenate([np.zeros((2, 0, runs), np.int32), *block.scores], axis=1)
            happened = np.sign(goals[0] - goals[1]) == signs
            inside = inside[:, teams]
            # Single precision counts a block's runs exactly.
            both = happened.astype(np.float32) @ inside.reshape(-1, runs).astype(np.float32).T
            return {
                "outcome": happened.sum(axis=2),
                "zone": both.astype(np.int64).reshape(*happened.shape[:2], *inside.shape[:2]),
                "aims": np.array([self._by_points(block, seats) for seats in aims]),
            }

        return self.runs.total(play, self._matches)

    def opponents(self, team: int) -> Ints:
        """The same runs again: knockout rounds × teams, how often this team meets each."""
        rounds = self.course.layout.knockouts
        teams = len(self.course.teams)

        def play(rng: np.random.Generator, runs: int) -> Counts:
            seats = self._play(rng, runs)[0].seats
            ties = (seats[at][: 2 * plan.ties].reshape(-1, 2, runs) for at, plan in rounds.items())
            met = [np.bincount(sides[:, ::-1][sides == team], minlength=teams) for sides in ties]
            return {"met": np.reshape(met, (-1, teams))}

        return np.asarray(self.runs.total(play, self._matches)["met"])

    def _by_points(self, block: Block, seats: Sequence[Seat]) -> Ints:
        cells = self._cells(block)
        inside = np.zeros(cells.shape, dtype=bool)
        np.put_along_axis(inside, block.teams(seats), True, axis=0)
        counts = np.bincount(cells[inside], minlength=len(cells) * self.points_range[1])
        return counts.reshape(len(cells), -1)

    def _cells(self, block: Block) -> Ints:
        """Teams × runs: where the final points fall in a flat count by team and points."""
        assert self.table is not None
        points = block.tables[self.table.number].standings.points
        lowest, width = self.points_range
        return np.asarray(points + (np.arange(len(points)) * width - lowest)[:, None])

    def _play(self, rng: np.random.Generator, runs: int) -> tuple[Block, Ints, Bools]:
        """One block, its counts by seat and team, and zones × teams × runs."""
        coefficients = self.predictors.draw(rng, runs).astype(np.float32, copy=False)
        block = Block(rng, coefficients, ScoreSampler(self.predictors.family, rng))
        for stage, design in zip(self.course.stages, self._designs, strict=True):
            block.seats.append(stage.play(block, design))
        seats = np.concatenate(block.seats[1:], dtype=np.int64)
        teams = len(self.course.teams)
        counts = np.zeros((len(seats), teams), dtype=np.int64)
        inside = np.zeros((self._in_zone.shape[1], teams, runs), dtype=bool)
        _count(seats, self._in_zone, counts, inside)
        return block, counts, inside


@in_place_kernel
def _count(seats: Ints, in_zone: Bools, counts: Ints, inside: Bools) -> None:
    for seat in range(len(seats)):
        for run in range(seats.shape[1]):
            counts[seat, seats[seat, run]] += 1
        for zone in range(in_zone.shape[1]):
            if in_zone[seat, zone]:
                for run in range(seats.shape[1]):
                    inside[zone, seats[seat, run], run] = True
