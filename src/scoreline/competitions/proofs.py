"""What is certain: whether a team can still come to some seats, and whether it must.

`can` is False, and `must` is True, only on a proof. What is not proved stays open.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import groupby, product

import numpy as np

from scoreline.arrays import Ints
from scoreline.competitions.elimination import Race
from scoreline.competitions.plans import Seat
from scoreline.competitions.rules import (
    EARLIER_PLACE,
    HALF_POINT,
    HEAD_TO_HEAD,
    OPPONENTS,
    RESTART,
    measure_of,
)
from scoreline.competitions.stages.base import Course
from scoreline.competitions.stages.knockout import KnockoutStage
from scoreline.competitions.stages.table import TableStage, rules_across
from scoreline.data.standings import head_to_head, outcomes

# Every outcome of a group is tried if it has no more matches left than this.
_FEW_MATCHES = 6


class Prover:
    """`seen(stage)` counts runs by seat and team: what a run has shown needs no search.

    `pledge` is a table, a team, and the limits between which its points there are to end.
    """

    def __init__(
        self,
        course: Course,
        seen: Callable[[int], Ints] | None = None,
        pledge: tuple[TableStage, int, int, int] | None = None,
    ) -> None:
        self._course = course
        self._seen = seen
        self._pledge = pledge
        self._races: dict[int, Race] = {}
        self._thirds: dict[int, Ints] = {}
        self._known: dict[tuple[int, int, frozenset[int]], bool] = {}

    def can(self, team: int, seats: Iterable[Seat]) -> bool:
        """Whether the team may yet be in one of the seats."""
        return any(self._can(team, stage, rows) for stage, rows in _by_stage(seats).items())

    def must(self, team: int, seats: Iterable[Seat]) -> bool:
        """Whether the team will be in one of the seats, whatever happens."""
        wanted = _by_stage(seats)
        for stage in reversed(self._course.stages):
            if not (rows := wanted.get(stage.number)):
                continue
            holds = stage.possible[list(rows)]
            if (holds[:, team] & (holds.sum(axis=1) == 1)).any():
                return True
            if isinstance(stage, TableStage) and self._must_in_table(team, stage, rows):
                return True
            if isinstance(stage, KnockoutStage) and not stage.departs:
                plan = stage.plan
                ends = {*plan.winners, *plan.losers}
                # To be in every side of a round is to be in any of the seats that feed it.
                if rows >= set(range(2 * plan.ties)) or rows >= ends:
                    for seat in plan.entrants:
                        wanted[seat.stage].add(seat.row)
        return False

    def race(self, table: TableStage) -> Race:
        """The points and matches left of a table whose groups are settled."""
        if table.number not in self._races:
            left = table.open
            rules = table.rules
            worth = np.array([rules.win, rules.draw, rules.loss])
            points = table.now.standings.points[:, 0].astype(np.int64)
            race = Race(points, left.home, left.away, worth, rules.has_overtime)
            # A match that is held to a draw may still be won in overtime.
            is_held = np.abs(held := left.held) >= rules.has_overtime
            race = race.given(is_held, 1 - held[is_held].astype(np.int64))
            if self._pledge and self._pledge[0] is table:
                race = replace(race, pledge=self._pledge[1:])
            self._races[table.number] = race
        return self._races[table.number]

    def _can(self, team: int, number: int, rows: Collection[int]) -> bool:
        stage = self._course.stages[number]
        rows = frozenset(row for row in rows if stage.possible[row, team])
        if not rows or stage.decided[list(rows)].any():
            return bool(rows)
        if self._seen and self._seen(number)[list(rows), team].any():
            return True
        if (key := (team, number, rows)) not in self._known:
            if isinstance(stage, TableStage):
                self._known[key] = self._can_in_table(team, stage, rows)
            elif isinstance(stage, KnockoutStage):
                count = 2 * stage.plan.ties
                ties = {(row - count) % stage.plan.ties for row in rows if row >= count}
                sides = [s for s in range(count) if s in rows or s // 2 in ties]
                feeding = np.flatnonzero(stage.drawn[sides].any(axis=0))
                seats = [stage.plan.entrants[side] for side in feeding]
                self._known[key] = stage.departs or self.can(team, seats)
        return self._known[key]

    def _can_in_table(self, team: int, table: TableStage, rows: Collection[int]) -> bool:
        plan = table.plan
        for at, span in enumerate(plan.spans):
            places = [row - span[0] for row in rows if row in span]
            if places and self._can_place(team, table, at, places):
                return True
        if not plan.side_by_side:
            return False
        overall = [row - plan.size for row in rows if row in plan.overall]
        if overall and self._can_place(team, table, None, overall):
            return True
        wants_best = any(row in plan.best_rows for row in rows)
        if not wants_best or table.group is None:
            return wants_best
        third = plan.spans[table.group[team]][plan.best_place]
        better = self._thirds_ahead(team, table, surely=True)
        return better < len(plan.best) and self._can(team, table.number, [third])

    def _must_in_table(self, team: int, table: TableStage, rows: set[int]) -> bool:
        plan = table.plan
        number = table.number
        if table.decided.all():
            return bool((table.trials[list(rows)] == team).any(axis=0).all())
        is_in = (
            table.may[:, team].any() if table.group is not None else self.must(team, plan.entrants)
        )
        if not is_in:
            return False
        if table.group is not None and plan.best and rows >= set(plan.best_rows):
            own = int(table.group[team])
            compared = any(own in slot for slot in plan.best)
            if compared and self._thirds_ahead(team, table, surely=False) < len(plan.best):
                rows = rows | {plan.spans[own][plan.best_place]}
        blocks = {range(plan.size), plan.overall}
        return any(
            not self._can(team, number, set(block) - rows) for block in blocks if rows & set(block)
        )

    def _can_place(
        self, team: int, table: TableStage, group: int | None, places: list[int]
    ) -> bool:
        """Whether the team can take one of these places, from 0, in a group or among everyone."""
        members = np.asarray(table.may.any(axis=0)) if group is None else table.may[group]
        rivals = np.flatnonzero(members & (np.arange(len(members)) != team))
        if table.group is None:
            return group is None or self._can_after_split(team, table, group, rivals, places)
        edge = np.zeros(len(rivals), dtype=np.int64)
        if group is not None:
            edge = self._edges(team, table, rivals)
        for _, run in groupby(enumerate(sorted(places)), lambda pair: pair[1] - pair[0]):
            span = [place for _, place in run]
            if self.race(table).can_finish(team, rivals, edge, span[0], span[-1]):
                return True
        return False

    def _can_after_split(
        self, team: int, table: TableStage, group: int, rivals: Ints, places: list[int]
    ) -> bool:
        """Before its groups are settled, only the most and the fewest points can show anything."""
        own = table.plan.groups[group]
        earlier = table.earlier
        if not self.can(team, own.seats):
            return False
        if (
            earlier is None
            or earlier.group is None
            or table.plan.shared_schedule
            or not own.meetings
        ):
            return True
        left = own.meetings * (len(own.seats) - 1)
        worth = table.rules.points
        low, high = (
            table.kept(bound, np.array(group))[0] - table.deductions + left * points
            for bound, points in zip(
                self.race(earlier).bounds(), (worth.loss, worth.win), strict=True
            )
        )
        above = sum(self.must(int(one), own.seats) for one in rivals[low[rivals] > high[team]])
        return any(above <= place <= (high[rivals] >= low[team]).sum() for place in places)

    def _edges(self, team: int, table: TableStage, rivals: Ints) -> Ints:
        """1 for each rival that would be above the team on level points, and -1 for below."""
        rules = table.rules
        edges = np.zeros(len(rivals), dtype=np.int64)
        low, high = self.race(table).bounds()
        busy = table.open.appearances() > 0
        totals = table.totals_now
        for at, rival in enumerate(rivals.tolist() if not rules.play_offs else ()):
            pair = [rival, team]
            bottom, top = low[pair].max(), high[pair].min()
            if bottom > top:
                continue
            alone = ((low[rivals] <= top) & (high[rivals] >= bottom)).sum() == 1
            steps = rules.tie_breaks
            if rules.two_team_tie_breaks is not None:
                steps = rules.two_team_tie_breaks if alone else ()
            for step in steps:
                if step.startswith(HEAD_TO_HEAD) and alone and table.settled[rival, team]:
                    ended = outcomes(table.results, rules.has_overtime)
                    gained = head_to_head(table.results, rules.weights(measure_of(step)), ended)
                    edges[at] = np.sign(gained[rival, team] - gained[team, rival])
                elif step in (HALF_POINT, EARLIER_PLACE) or (
                    step in totals and not step.startswith(OPPONENTS) and not busy[pair].any()
                ):
                    edges[at] = np.sign(totals[step][rival] - totals[step][team])
                elif step != RESTART:
                    break
                if edges[at]:
                    break
        return edges

    def _thirds_ahead(self, team: int, table: TableStage, surely: bool) -> int:
        """How many other groups' compared teams are sure to rank above this one, or else may."""
        plan = table.plan
        race = self.race(table)
        assert table.group is not None
        own = int(table.group[team])
        limits = self._third_points(table)
        low, high = (bound[team] for bound in race.bounds())
        mine = min(high, limits[own, 1]) if surely else max(low, limits[own, 0])
        steps = rules_across(table.rules).tie_breaks
        if any(step.startswith(OPPONENTS) for step in steps):
            steps = ()
        keys = np.array([table.totals_now[step] for step in ("points", *steps)]).T.tolist()
        count = 0
        for other in {at for slot in plan.best for at in slot} - {own}:
            theirs = limits[other, int(not surely)]
            row = plan.spans[other][plan.best_place]
            if table.decided[row] and not table.open.appearances()[team]:
                ahead = [
                    keys[t] > keys[team] if surely else keys[t] >= keys[team]
                    for t in np.flatnonzero(table.possible[row])
                ]
                count += all(ahead) if surely else any(ahead)
            else:
                count += int(theirs > mine if surely else theirs >= mine)
        return count

    def _third_points(self, table: TableStage) -> Ints:
        """Groups × the fewest and the most points that the compared place can end with."""
        if table.number not in self._thirds:
            race = self.race(table)
            limits = []
            for members in table.may:
                rows = members[race.home] | members[race.away]
                ends = np.array(race.bounds())
                if (count := int(rows.sum())) <= _FEW_MATCHES and not race.has_overtime:
                    results = np.array(list(product(range(3), repeat=count)), dtype=np.int64)
                    sides = np.eye(len(members), dtype=np.int64)
                    ends = race.points + race.worth[results] @ sides[race.home[rows]]
                    ends = ends + race.worth[2 - results] @ sides[race.away[rows]]
                place = min(table.plan.best_place, members.sum() - 1)
                points = -np.sort(-ends[:, members], axis=1)[:, place]
                limits.append((points.min(), points.max()))
            self._thirds[table.number] = np.array(limits)
        return self._thirds[table.number]


def _by_stage(seats: Iterable[Seat]) -> dict[int, set[int]]:
    rows = defaultdict(set)
    for stage, row in seats:
        rows[stage].add(row)
    return rows
