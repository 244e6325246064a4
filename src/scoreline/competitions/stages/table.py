"""A table: a league, its groups or conferences, or the groups into which it splits.

While it is open who will be in which group, every meeting that may come is among the fixtures, and
each run leaves out those that do not take place.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from scoreline.arrays import Bools, Ints
from scoreline.competitions.plans import CARRY, TablePlan
from scoreline.competitions.ranking import (
    GROUP,
    OVERTIME,
    UNPLAYED,
    Ranking,
    Standings,
    draw_lots,
    places_of,
)
from scoreline.competitions.rules import (
    EARLIER_PLACE,
    HALF_POINT,
    HEAD_TO_HEAD,
    OPPONENTS,
    RESTART,
    Rules,
    place_from_top,
)
from scoreline.competitions.schedule import Schedule, joined
from scoreline.competitions.stages.base import Block, Course, Ranked, Stage
from scoreline.competitions.stages.table_matches import table_matches
from scoreline.data import Matches
from scoreline.data.standings import earlier_meetings, met
from scoreline.errors import ScorelineError
from scoreline.inference.design import Design
from scoreline.notes import caution

# Predictors for this many matches × runs stay in the processor's cache.
_CHUNK = 64_000
# Enough draws of lots to see every way in which a finished group can stand.
_TRIALS = 4_000
# A lot takes this many bits, and a team's place in its group those above them.
_LOT_BITS = 22


class TableStage(Stage):
    """`may` is groups × teams. `group` holds each team's once that is settled, and one past the
    last for a team in none. `results` and `open` include the matches of a table carried on."""

    def __init__(self, number: int, plan: TablePlan, course: Course) -> None:
        self.number = number
        self.plan = plan
        self.earlier = None if plan.carried is None else table_of(course, plan.carried)
        self.deductions = course.deductions[number]
        self.may, whole = table_matches(number, plan, course)
        self.group: Ints | None = None
        if self.may.sum() == plan.size:
            self.group = np.where(self.may.any(axis=0), self.may.argmax(axis=0), len(self.may))
        whole = course.on_neutral_ground(whole) if plan.neutral else whole
        self.matches = whole if self.group is not None else whole.take(~whole.inferred)
        self.fixtures = whole.take(~whole.played)
        self.coming = self.matches.take(~self.matches.played)
        self.results: Schedule = whole.take(whole.played)
        self.open: Schedule = self.fixtures
        if self.earlier:
            self.results = joined([self.earlier.results, self.results])
            self.open = joined([self.earlier.open, self.open])
        self.rules = plan.rules
        if len(self.open) and not course.has_goals:
            self.rules, skipped = plan.rules.without_goals()
            course.notes += map(caution, skipped)
        play_offs = [
            rows[at - 1]
            for rows in plan.rankings
            for place in self.rules.play_offs
            if 1 <= (at := place_from_top(place, len(rows))) < len(rows)
        ]
        self._ranking = Ranking(self.rules, self.results, self.open, play_offs)
        self._across = _Across(plan, self.rules, self.results) if plan.side_by_side else None
        self._narrowed = False
        self._mark_decided()

    def _mark_decided(self) -> None:
        plan = self.plan
        busy = self.open.appearances() > 0
        if self.group is None or any(step.startswith(OPPONENTS) for step in self.rules.steps):
            busy[:] = busy.any() or self.group is None
        sizes = [len(rows) for rows in plan.spans]
        rest = plan.best_rows.stop - plan.size
        over = ~(self.may & busy).any(axis=1)
        self.decided = np.append(over.repeat(sizes), np.full(rest, over.all()))
        anyone = np.tile(self.may.any(axis=0), (rest, 1))
        self.possible = np.vstack([self.may.repeat(sizes, axis=0), anyone])
        for row, groups in zip(plan.best_rows, plan.best, strict=True):
            self.possible[row] = self.may[list(groups)].any(axis=0)
        if self.decided.any():
            self._see_trials()

    def _see_trials(self) -> None:
        rows = np.flatnonzero(self.decided)
        self.possible[rows] = False
        self.possible[rows[:, None], self.trials[rows]] = True

    @cached_property
    def settled(self) -> Bools:
        """The pairs of teams that have no match left against each other."""
        pairs: Bools = met(self.open) == 0
        return pairs

    @cached_property
    def now(self) -> Ranked:
        """The table as it stands, as one run. Its groups must be settled."""
        return self._standing(1, None)

    @cached_property
    def totals_now(self) -> dict[str, Ints]:
        """Each team's total of each measure, as the table stands."""
        return dict(zip(self._ranking.measures, self.now.standings.totals[..., 0], strict=True))

    @cached_property
    def trials(self) -> Ints:
        """Seats × the ways in which lots can leave the table as it stands."""
        if not self.now.standings.undecided[: self.plan.size].any() and not self._across:
            return self.now.seats
        seats = self._standing(_TRIALS, np.random.default_rng(0)).seats
        mixed = np.random.default_rng(0).integers(2**40, size=len(seats)) @ seats
        return seats[:, np.unique(mixed, return_index=True)[1]]

    def _standing(self, runs: int, rng: np.random.Generator | None) -> Ranked:
        assert self.group is not None
        goals = np.full((2, len(self.open), runs), UNPLAYED, dtype=np.int32)
        earlier = self.earlier.now if self.earlier else None
        return self._ranked(goals, self.group[:, None], earlier, rng, self.settled)

    def require(self, team: int, rows: Sequence[int]) -> None:
        agrees = (self.trials[list(rows)] == team).any(axis=0)
        if self.decided.all() and agrees.any() and not agrees.all():
            self.trials = self.trials[:, agrees]
            self._narrowed = True
            self._see_trials()

    def seeding(self, seats: Ints) -> Ints:
        """Each team's overall place by run, from 0, given the team in each seat."""
        rank = np.full((self.may.shape[1], seats.shape[1]), self.plan.size)
        places = np.arange(self.plan.size)[:, None]
        np.put_along_axis(rank, seats[self.plan.overall], places, axis=0)
        return rank

    def kept(self, points: Ints, group: Ints) -> tuple[Ints, Ints]:
        """The earlier points that teams keep in these groups, and the half points rounded off."""
        shares = [CARRY.get(one.carry) for one in self.plan.groups] + [None]
        divisor, added = np.moveaxis(np.array([share or (1, 0) for share in shares])[group], -1, 0)
        keeps = np.array([share is not None for share in shares])[group]
        kept = (points + added) // divisor
        return keeps * kept, keeps * (points - divisor * kept)

    def play(self, block: Block, design: Design) -> Ints:
        runs = block.runs
        fixtures = self.fixtures
        goals = np.empty((2, len(fixtures), runs), dtype=np.int32)
        step = max(_CHUNK // runs, 1)
        for start in range(0, len(fixtures), step):
            part = slice(start, start + step)
            eta = design.take(part).predictors(block.coefficients)
            goals[0, part], goals[1, part] = block.scorer.draw(eta)
        for row in np.flatnonzero(~np.isnan(held := fixtures.held)):
            eta = design.take(slice(row, row + 1)).predictors(block.coefficients)[:, 0]
            block.scorer.hold(goals[:, row], held[row], eta)
        block.scores.append(goals[:, : len(self.coming)])
        group = self._leave_out(goals, block) if self.group is None else self.group[:, None]
        if self.rules.has_overtime:
            is_level = (goals[0] == goals[1]) & (goals[0] != UNPLAYED)
            home_wins = block.rng.random(is_level.shape) < 0.5
            goals = goals + np.int32(OVERTIME) * (is_level & np.array([home_wins, ~home_wins]))
        earlier = block.tables[self.earlier.number] if self.earlier else None
        if earlier:
            goals = np.concatenate([earlier.goals, goals], axis=1)
        ranked = block.tables[self.number] = self._ranked(goals, group, earlier, block.rng)
        if self._narrowed:
            ranked.seats[:] = self.trials[:, block.rng.integers(self.trials.shape[1], size=runs)]
        return ranked.seats

    def _leave_out(self, goals: Ints, block: Block) -> Ints:
        """Strike out the fixtures that each run's groups do not bring, and return those groups."""
        groups = self.plan.groups
        unsure = self.fixtures.take(slice(len(self.coming), None))
        group = np.full((self.may.shape[1], block.runs), len(groups))
        for at, one in enumerate(groups):
            np.put_along_axis(group, block.teams(one.seats), at, axis=0)
        home, away = group[unsure.home], group[unsure.away]
        together = away < len(groups) if self.plan.shared_schedule else home == away
        due = np.array([one.meetings for one in groups] + [0])[home]
        off = ~together | (self._meeting[len(self.coming) :, None] >= due)
        goals[:, len(self.coming) :][:, off] = UNPLAYED
        return group

    @cached_property
    def _meeting(self) -> Ints:
        """Which meeting of its pair in this stage each fixture is, from 0."""
        done = met(self.matches.take(self.matches.played))
        number: Ints = (
            earlier_meetings(self.fixtures) + done[self.fixtures.home, self.fixtures.away]
        )
        return number

    def _ranked(
        self,
        goals: Ints,
        group: Ints,
        earlier: Ranked | None,
        rng: np.random.Generator | None,
        settled: Bools | None = None,
    ) -> Ranked:
        bonus = -self.deductions[:, None]
        added = {GROUP: -group}
        if earlier and self.earlier:
            points = earlier.standings.points
            kept, added[HALF_POINT] = self.kept(points, group)
            added[EARLIER_PLACE] = -self.earlier.seeding(earlier.seats)
            bonus = bonus + kept - (points - earlier.bonus)
        standings = self._ranking.standings(goals, added | {"points": bonus}, rng, settled)
        seats = standings.order[: self.plan.size]
        level = standings.undecided[0]
        if self._across:
            places = places_of(standings.order)
            more, level = self._across.seats(standings, self._ranking.measures, places, rng)
            seats = np.vstack([seats, more])
        return Ranked(seats, standings, goals, bonus, ~level)


def table_of(course: Course, number: int) -> TableStage:
    """The stage of this number, which is a table."""
    stage = course.stages[number]
    assert isinstance(stage, TableStage)
    return stage


def rules_across(rules: Rules) -> Rules:
    """Teams of different groups may not have met, so only their totals can compare them."""
    steps = [s for s in rules.tie_breaks if s != RESTART and not s.startswith(HEAD_TO_HEAD)]
    return rules.changed(tie_breaks=steps, two_team_tie_breaks=None, play_offs=())


class _Across:
    """Compares groups that stand side by side, for the overall table and the best-placed teams."""

    def __init__(self, plan: TablePlan, rules: Rules, results: Matches) -> None:
        self._plan = plan
        none = results.take(slice(0))
        self._ranking = Ranking(rules_across(rules), none, none)
        self._place = np.zeros(len(results.teams), dtype=np.int32)
        self._place[: plan.size] = np.concatenate([range(len(rows)) for rows in plan.spans])
        self._suppliers = np.unique([at for slot in plan.best for at in slot]).astype(np.int64)
        self._allocations: dict[int, Sequence[int]] = {}

    def seats(
        self, groups: Standings, measures: list[str], row: Ints, rng: np.random.Generator | None
    ) -> tuple[Ints, Bools]:
        """The overall places and the best-placed teams, and whether lots chose the very first.

        `row` is each team's in the groups' standings.
        """
        plan = self._plan
        runs = row.shape[1]
        totals = groups.totals[[measures.index(name) for name in self._ranking.measures]]
        totals[-1] = row < plan.size
        # Level teams keep the order that their own group gave them.
        lots = (draw_lots(row.shape, rng) >> 32 - _LOT_BITS) - (self._place[row] << _LOT_BITS)
        overall = self._ranking.arrange(totals, np.zeros((2, 0, runs), np.int32), lots, None)
        seats = overall.order[: plan.size]
        if plan.best:
            placed = groups.order[
                [rows[min(plan.best_place, len(rows) - 1)] for rows in plan.spans]
            ]
            rank = np.take_along_axis(places_of(overall.order), placed[self._suppliers], axis=0)
            best = self._suppliers[rank.argsort(axis=0)[: len(plan.best)]]
            sets, which = np.unique((1 << best).sum(axis=0), return_inverse=True)
            suppliers = np.array([self._allocation(int(bits)) for bits in sets])[which].T
            seats = np.vstack([seats, np.take_along_axis(placed, suppliers, axis=0)])
        return seats, overall.undecided[0]

    def _allocation(self, bits: int) -> Sequence[int]:
        """The group that fills each seat: as the organiser's table has it, or any way that fits."""
        if bits not in self._allocations:
            groups = [at for at in range(len(self._plan.groups)) if bits >> at & 1]
            official = self._plan.allocation.get(frozenset(groups))
            self._allocations[bits] = official or self._fit(groups)
        return self._allocations[bits]

    def _fit(self, groups: list[int]) -> list[int]:
        from scipy.optimize import linear_sum_assignment

        allowed = np.array([[group in slot for group in groups] for slot in self._plan.best])
        chosen = linear_sum_assignment(allowed, maximize=True)
        if not allowed[chosen].all():
            names = "/".join(self._plan.groups[at].name for at in groups)
            raise ScorelineError(
                f"stage {self._plan.name!r}: the best of groups {names} cannot fill their ties"
            )
        return [groups[at] for at in chosen[1]]
