"""A knockout round, in which each run has its own pairings unless the data give them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoreline.arrays import DAY, Bools, Ints
from scoreline.competitions.plans import KnockoutPlan
from scoreline.competitions.schedule import WEEK, Schedule, joined
from scoreline.competitions.stages.base import Block, Course, Entry, Ranked, Stage
from scoreline.competitions.stages.table import TableStage
from scoreline.competitions.stages.ties import margin, place_ties, scores
from scoreline.data.standings import decider, match_winner
from scoreline.errors import ScorelineError
from scoreline.inference.design import Design
from scoreline.notes import caution


class KnockoutStage(Stage):
    """`legs` holds every match of each tie whose teams are known, and `teams` those teams.

    `drawn` is sides × sides: whose entrant may come to stand there. It is all of them once a real
    tie has departed from the bracket.
    """

    def __init__(self, number: int, plan: KnockoutPlan, course: Course) -> None:
        if plan.away_goals and not course.has_goals:
            course.notes.append(
                caution("the model gives goal differences only: no away-goals rule")
            )
        self._real = plan
        self.plan = plan = plan.changed(away_goals=plan.away_goals and course.has_goals)
        seeds = course.stages[plan.seeds]
        assert isinstance(seeds, Entry | TableStage)
        self.number = number
        self._seeds = seeds
        self.follows_a_table = any(seat.stage in course.layout.tables for seat in plan.entrants)
        sides = 2 * plan.ties
        self.drawn = np.eye(sides, dtype=bool)
        for pot in plan.pots:
            self.drawn[np.ix_(pot, pot)] = True
        own, drawn = self._entering(course)
        placed = place_ties(plan, course, own, drawn, number == len(course.layout.stages))
        own, drawn = self._entering(course)
        self.teams = {tie: one.teams for tie, one in placed.items()}
        listed = {
            tie: course.rest.take(np.array(one.rows[-plan.length :])) for tie, one in placed.items()
        }
        real = course.take(np.array([row for one in placed.values() for row in one.rows], int))
        self._listed = dict(self.teams)
        pinned = np.array([2 * tie + side for tie in placed for side in (0, 1)], dtype=int)
        teams = np.array(list(self.teams.values()), dtype=int).ravel()
        self.departs = not (drawn @ own)[pinned, teams].all()
        possible = (drawn | self.departs) @ own
        possible[:, teams] = possible[pinned] = False
        possible[pinned, teams] = True
        if plan.ranked or self.departs:
            self.drawn[:] = True
        either = possible[::2] | possible[1::2]
        self.possible = np.vstack([possible, either, either])
        self.decided = np.zeros(4 * plan.ties, dtype=bool)
        self.decided[:sides] = course.decided(plan.entrants).all()

        day = real.first_day if len(real) else course.next_day(plan.date)
        self.legs: dict[int, Schedule] = {}
        for tie in range(plan.ties):
            pair = possible[2 * tie : 2 * tie + 2]
            if tie in listed or (pair.sum() == 2 and self._is_sure(course, tie)):
                self.teams[tie] = int(pair[0].argmax()), int(pair[1].argmax())
                self._settle(tie, listed.get(tie, real.take(slice(0))), course, day)
        self._course = course
        self._day = day
        self._list_fixtures()

    def _entering(self, course: Course) -> tuple[Bools, Bools]:
        """Who comes to each side, and which sides a draw or the seeding may yet exchange."""
        own = course.possible(self.plan.entrants)
        if not self.plan.ranked:
            return own, self.drawn
        if own.sum() == len(own) and (rank := self._sure_rank(own.argmax(axis=1))) is not None:
            return own[_best_against_worst(rank[:, None])[:, 0]], self.drawn
        return own, np.ones_like(self.drawn)

    def _sure_rank(self, teams: Ints) -> Ints | None:
        """The teams' seeds, if their order is beyond doubt."""
        seeds = self._seeds
        if not seeds.decided.all():
            return None
        seats = (
            seeds.trials
            if isinstance(seeds, TableStage)
            else seeds.possible.argmax(axis=1)[:, None]
        )
        ranks = seeds.seeding(seats)[teams]
        order = ranks.argsort(axis=0, kind="stable")
        return ranks[:, 0] if (order == order[:, :1]).all() else None

    def _is_sure(self, course: Course, tie: int) -> bool:
        """Whether a tie of two known teams that is not listed has a known host."""
        plan = self.plan
        teams = np.flatnonzero(self.possible[self.plan.winners[tie]])
        by_seed = plan.home == "seed" or plan.walkover is not None
        return not by_seed or self._sure_rank(teams) is not None

    def _settle(self, tie: int, legs: Schedule, course: Course, day: np.datetime64) -> None:
        """Complete a known tie's matches, and see whether it is over."""
        plan = self.plan
        teams = np.array(self.teams[tie])
        rank = self._sure_rank(teams)
        seeded = teams if rank is None else teams[rank.argsort(kind="stable")]
        now = self._seeds.now if isinstance(self._seeds, TableStage) and rank is not None else None
        if not len(legs) and now and self._walks_over(now)[0]:
            self.legs[tie] = legs
            self._end(tie, int(seeded[0]))
            return
        if len(legs):
            teams = legs.sides[0]
            day = legs.last_day + WEEK
        elif plan.home == "seed":
            teams = seeded[::-1] if plan.legs == 2 else seeded
        more = np.arange(len(legs), plan.length)
        days = day + (more - len(legs)) * WEEK
        added = course.new_fixtures(teams[more % 2], teams[1 - more % 2], days)
        legs = joined([legs, added])
        legs = self.legs[tie] = course.on_neutral_ground(legs) if plan.neutral else legs
        if plan.best_of > 1:
            winners = [match_winner(legs, row) for row in range(len(legs))]
            ahead = [team for team in teams.tolist() if 2 * winners.count(team) > plan.best_of]
            if ahead or legs.played.all():
                self.legs[tie] = legs.take(legs.played)
                self._end(tie, ahead[0] if ahead else winners[-1])
        elif legs.played.all():
            lead = margin(self._real, scores(legs, teams[0]))
            winner = int(teams[int(lead < 0)]) if lead else decider(legs, -1, self._real.away_goals)
            points = now.standings.points[teams, 0] if now else (0, 0)
            by_seed = plan.level == "seed" or (plan.level == "points" and np.ptp(points))
            self._end(
                tie, int(seeded[0]) if winner < 0 and by_seed and rank is not None else winner
            )

    def _end(self, tie: int, winner: int) -> None:
        """A tie is over. Its winner is -1 if the data do not say."""
        rows = [self.plan.winners[tie], self.plan.losers[tie]]
        self.decided[rows] = True
        if winner >= 0:
            self.possible[rows] = False
            self.possible[rows, [winner, sum(self.teams[tie]) - winner]] = True

    def _list_fixtures(self) -> None:
        course = self._course
        day = self._day
        plan = self.plan
        none = course.rest.take(slice(0))
        self.matches = joined([none, *self.legs.values()])
        left = {tie: legs.take(~legs.played) for tie, legs in self.legs.items()}
        self._first_row = dict(zip(left, np.cumsum([0, *map(len, left.values())]), strict=False))
        # The last matches of a series may not be needed.
        sure = [legs.take(slice(1 if plan.best_of > 1 else None)) for legs in left.values()]
        self.coming = joined([none, *sure])
        may_meet = np.zeros((len(course.teams),) * 2, dtype=bool)
        for tie in set(range(plan.ties)) - self.teams.keys():
            may_meet |= np.outer(*self.possible[2 * tie : 2 * tie + 2])
        may_meet = (may_meet | may_meet.T) & ~np.eye(len(may_meet), dtype=bool)
        self._row = np.cumsum(may_meet).reshape(may_meet.shape) + sum(map(len, left.values())) - 1
        home, away = np.nonzero(may_meet)
        days = day + (plan.length - 1) * 4 * DAY
        unknown = course.new_fixtures(home, away, days)
        unknown = course.on_neutral_ground(unknown) if plan.neutral else unknown
        self.fixtures = joined([none, *left.values(), unknown])

    @property
    def open_ties(self) -> list[int]:
        """The ties still to be played whose teams the data do not give."""
        winners = enumerate(self.plan.winners)
        return [tie for tie, row in winners if tie not in self._listed and not self.decided[row]]

    @property
    def toss_ups(self) -> list[str]:
        """The ties that are over, with no winner on record."""
        return [
            " v ".join(self._course.teams[team] for team in teams)
            for tie, teams in self.teams.items()
            if self.decided[row := self.plan.winners[tie]] and self.possible[row].sum() > 1
        ]

    def require(self, team: int, rows: Sequence[int]) -> None:
        for row in rows:
            result, tie = divmod(row - self.plan.winners[0], self.plan.ties)
            if result >= 0 and tie not in self._listed and not self.decided[row]:
                name = self._course.teams[team]
                raise ScorelineError(
                    f"{name} plays on, but its match in {self.plan.name} is missing"
                )
            if result >= 0 and len(rows) == 1:
                self._end(tie, sum(self.teams[tie]) - team if result else team)
                if not (legs := self.legs[tie]).played.all():
                    self.legs[tie] = legs.take(legs.played)
                    self._list_fixtures()

    def _walks_over(self, table: Ranked) -> Bools:
        """The runs in which a lead in the table sends the better seeds through without playing."""
        if self.plan.walkover is None:
            return np.zeros(table.seats.shape[1], dtype=bool)
        row, lead = self.plan.walkover
        upper, lower = np.take_along_axis(
            table.standings.points, table.seats[row : row + 2], axis=0
        )
        over: Bools = upper - lower >= lead
        return over

    def play(self, block: Block, design: Design) -> Ints:
        plan = self.plan
        rank = self._seeds.seeding(block.seats[self.plan.seeds])
        sides = block.teams(plan.entrants)
        if plan.ranked:
            order = _best_against_worst(np.take_along_axis(rank, sides, axis=0))
            sides = np.take_along_axis(sides, order, axis=0)
        for pot in plan.pots:
            sides[pot] = block.rng.permuted(sides[pot], axis=0)
        # Exchanging a real tie's teams into place leaves the rest of a draw fair.
        for tie, teams in self._listed.items():
            for side, team in enumerate(teams, 2 * tie):
                sides = np.where(sides == team, sides[side], sides)
                sides[side] = team
        winners = np.array(
            [
                self._winner(tie, sides[2 * tie : 2 * tie + 2], rank, block, design)
                for tie in range(plan.ties)
            ]
        )
        return np.vstack([sides, winners, sides[::2] + sides[1::2] - winners])

    def _winner(self, tie: int, teams: Ints, rank: Ints, block: Block, design: Design) -> Ints:
        plan = self.plan
        legs = self.legs.get(tie)
        table = block.tables.get(self.plan.seeds)
        first_is_better = np.less_equal(*np.take_along_axis(rank, teams, axis=0))
        seeded = np.where(first_is_better, teams, teams[::-1])
        if self.decided[row := plan.winners[tie]]:
            left = np.flatnonzero(self.possible[row])
            by_seed = plan.level == "seed" and len(left) > 1
            return seeded[0] if by_seed else block.rng.choice(left, block.runs)
        if legs is not None:
            teams = legs.sides[:1].T.repeat(block.runs, axis=1)
            numbers = self._first_row[tie] + np.cumsum(~legs.played) - 1
            rows = numbers[:, None].repeat(block.runs, axis=1)
        else:
            if plan.home == "seed":
                teams = seeded[::-1] if plan.legs == 2 else seeded
            rows = self._row[teams, teams[::-1]][np.arange(plan.length) % 2]
        contest = _Contest(plan, teams, legs, rows, self.fixtures, design, block)
        points = table.standings.points if table else None
        winners = np.where(contest.first_wins(teams[0] == seeded[0], points), teams[0], teams[1])
        if table and legs is None:
            skipped = self._walks_over(table)
            winners = np.where(skipped, seeded[0], winners)
        return np.asarray(winners)


def _best_against_worst(rank: Ints) -> Ints:
    """For each side, which entrant takes it: the best seed, the worst, the second best, and on."""
    order = rank.argsort(axis=0, kind="stable")
    half = len(rank) // 2
    return np.stack([order[:half], order[: half - 1 : -1]], axis=1).reshape(order.shape)


@dataclass(frozen=True)
class _Contest:
    """One tie, played to its end in every run.

    `teams` holds the first match's host and guest by run, and `legs` the matches if the tie is
    known. `rows` is matches × runs: where each stands in `fixtures` and their `design`.
    """

    plan: KnockoutPlan
    teams: Ints
    legs: Schedule | None
    rows: Ints
    fixtures: Schedule
    design: Design
    block: Block

    def first_wins(self, is_seeded: Bools, points: Ints | None) -> Bools:
        """Whether the first host goes through, given whether it is the better seed."""
        plan = self.plan
        goals = np.array([self._goals(leg) for leg in range(self.plan.length)])
        if plan.best_of > 1:
            wins = np.sum([self._wins_match(leg, goals) for leg in range(plan.best_of)], axis=0)
            return np.asarray(2 * wins > plan.best_of)
        lead = margin(plan, goals)
        if plan.level == "points" and points is not None:
            ahead = np.subtract(*np.take_along_axis(points, self.teams, axis=0))
            lead = np.where(lead == 0, ahead, lead)
        last = -1 if self.legs is None else int(np.flatnonzero(~self.legs.played)[-1])
        lead = np.where(lead == 0, self._after_extra_time(goals, last), lead)
        return np.where(lead == 0, is_seeded if plan.level == "seed" else self._coin(), lead > 0)

    def _goals(self, leg: int) -> Ints:
        """The two teams' goals × runs."""
        legs = self.legs
        block = self.block
        rows = self.rows[leg]
        if legs is not None and legs.played[leg]:
            real = scores(legs.take(slice(leg, leg + 1)), self.teams[0, 0])
            return real.T.repeat(block.runs, axis=1)
        eta = self.design.predictors_by_draw(rows, block.coefficients)
        score = np.array(block.scorer.draw(eta), dtype=np.int64)
        if legs is not None:
            if not np.isnan(held := legs.held[leg]):
                block.scorer.hold(score, held, eta)
            if self.plan.best_of == 1 or legs.played[:leg].all():
                block.scores.append(score[:, None])
        return np.where(self.fixtures.home[rows] == self.teams[0], score, score[::-1])

    def _wins_match(self, leg: int, goals: Ints) -> Bools:
        """Each match of a series has a winner."""
        if self.legs is not None and self.legs.played[leg]:
            winner = match_winner(self.legs, leg)
            return self._coin() if winner < 0 else np.asarray(self.teams[0] == winner)
        lead = self._after_extra_time(goals[leg : leg + 1], leg)
        return np.where(lead == 0, self._coin(), lead > 0)

    def _after_extra_time(self, goals: Ints, leg: int) -> Ints:
        """The first host's lead, once level runs have had any extra time in this match."""
        if self.plan.extra_time:
            level = np.flatnonzero(margin(self.plan, goals) == 0)
            rows = self.rows[leg, level]
            block = self.block
            eta = self.design.predictors_by_draw(rows, block.coefficients[:, level])
            extra = np.array(block.scorer.draw(eta, extra_time=True))
            at_home = self.fixtures.home[rows] == self.teams[0, level]
            goals[-1][:, level] += np.where(at_home, extra, extra[::-1])
        return margin(self.plan, goals)

    def _coin(self) -> Bools:
        return self.block.rng.random(self.block.runs) < 0.5
