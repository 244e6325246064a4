"""What the runs of one division say, as frames with a row for each team in the data's order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scoreline.arrays import Floats, Ints
from scoreline.competitions.course import OUTCOMES, Division, no_table
from scoreline.competitions.engine import Simulation
from scoreline.competitions.needs import aim_of
from scoreline.competitions.plans import Seat
from scoreline.competitions.proofs import Prover
from scoreline.competitions.runs import Counts
from scoreline.competitions.schedule import joined
from scoreline.competitions.stages.base import Course
from scoreline.competitions.stages.knockout import KnockoutStage
from scoreline.competitions.stages.table import TableStage
from scoreline.competitions.tables import standings_of
from scoreline.errors import ScorelineError

POINTS_LEVEL = 0.8
CLINCHED = "clinched"
ELIMINATED = "eliminated"
OPEN = "open"
# Fewer runs than this on some total of points say too little about it.
_FEWEST_RUNS = 20
_AFTER = ["if_home_win", "if_draw", "if_away_win"]


@dataclass(frozen=True, eq=False)
class Projection:
    """`day` is the morning that it stands on, or NaT. `is_real` is False after any supposing."""

    division: Division
    simulation: Simulation
    day: np.datetime64
    is_real: bool

    @property
    def course(self) -> Course:
        """The stages as they stand."""
        return self.simulation.course

    @property
    def runs(self) -> int:
        """How many there were."""
        return self.simulation.runs.count

    @property
    def table(self) -> TableStage:
        """The table whose points and places are projected."""
        if self.simulation.table is None:
            raise no_table(self.division.name)
        return self.simulation.table

    @property
    def is_league(self) -> bool:
        """Whether all its teams stand in one table or in conferences, and not in small groups."""
        if (table := self.simulation.table) is None:
            return False
        apart = table.plan.side_by_side and not table.plan.shared_schedule
        return table.plan.size == len(self.course.teams) and not apart and not self._is_one_group

    @property
    def _is_one_group(self) -> bool:
        return any("groups" in stage.settings for stage in self.division.format.stages[:1])

    @property
    def zones(self) -> dict[str, tuple[int, int] | None]:
        """Each zone's first and last place, if it is a span of the final table."""
        table = self.simulation.table
        spans = {}
        for zone, seats in self.course.layout.zones.items():
            rows = sorted(row for stage, row in seats if table and stage == table.number)
            is_span = len(rows) == len(seats) == rows[-1] - rows[0] + 1 if rows else False
            plain = is_span and table and not table.plan.side_by_side
            spans[zone] = (rows[0] + 1, rows[-1] + 1) if plain else None
        return spans

    @cached_property
    def order(self) -> Ints:
        """The teams in projected order; in a tournament, the favourite first."""
        if not self.is_league:
            # The last key decides first.
            keys = [np.zeros(len(self.course.teams))]
            if self.simulation.table:
                keys.append(self._expected["expected_points"].fillna(0).to_numpy())
            return np.lexsort(-np.array([*keys, *self.chances().T.to_numpy()]))
        table = self.table
        expected = self._expected
        place = expected["expected_position"]
        points = -expected["expected_points"]
        if table.plan.side_by_side and table.group is not None:
            return np.lexsort((place, points, table.group))
        return np.lexsort((points, place) if len(table.plan.groups) > 1 else (place, points))

    def chances(self) -> pd.DataFrame:
        """The chance of each zone."""
        counts = self.simulation.counts["zone"]
        return pd.DataFrame(counts.T / self.runs, columns=list(self.course.layout.zones))

    def frame(self) -> pd.DataFrame:
        """The main figures."""
        if (table := self.simulation.table) is None:
            return self.chances()
        parts = []
        if table.group is not None and (len(table.plan.groups) > 1 or self._is_one_group):
            names = np.array([*(group.name for group in table.plan.groups), None], dtype=object)
            parts.append(pd.DataFrame({"group": names[table.group]}))
        if not self.is_league:
            return pd.concat([*parts, self._expected[["expected_points"]], self.chances()], axis=1)
        parts.append(self.standings[["played", "points"]])
        interval = self.interval(POINTS_LEVEL).add_prefix("points_")
        parts += [self._expected.iloc[:, :1], interval, self._expected.iloc[:, 1:], self.chances()]
        return pd.concat(parts, axis=1)

    @cached_property
    def standings(self) -> pd.DataFrame:
        """The final table as it stands or, until its groups are settled, the one before it."""
        current = next((one for one in self.simulation.chain() if one.group is not None), None)
        columns = ["position", "played", "goal_difference", "points"]
        now = standings_of(current)[columns] if current else pd.DataFrame(0, [], columns)
        return now.reindex(range(len(self.course.teams)), fill_value=0)

    def matches(self) -> pd.DataFrame:
        """The results, and then the matches that are sure to come."""
        stages = self.course.stages[1:]
        parts = [one.matches.take(one.matches.played) for one in stages]
        parts += [one.coming for one in stages]
        whole = joined(parts)
        frame = whole.to_frame()
        outcomes = pd.Series(whole.held).map({sign: name for name, sign in OUTCOMES.items()})
        scores = frame["home_goals"].astype(str) + "-" + frame["away_goals"].astype(str)
        names = [plan.name for plan in self.course.layout.stages.values()]
        return frame.assign(
            stage=np.repeat(2 * names, list(map(len, parts))),
            inferred=whole.inferred,
            supposed=scores.where(outcomes.isna(), outcomes).where(whole.supposed, ""),
        )

    def positions(self) -> pd.DataFrame:
        """The chance of each place: in its own group, where groups stand side by side."""
        shares = np.zeros((len(self.course.teams), 0))
        if table := self.simulation.table:
            counts = self.simulation.seat_counts(table.number)
            spans = table.plan.rankings
            shares = np.zeros((len(shares), max(map(len, spans))))
            for rows in spans:
                shares[:, : len(rows)] += counts[rows].T / self.runs
        return pd.DataFrame(shares, columns=pd.RangeIndex(1, shares.shape[1] + 1, name="position"))

    def interval(self, level: float) -> pd.DataFrame:
        """The central interval of final points."""
        points, shares = self._points
        below = shares.cumsum(axis=1)
        tail = (1 - level) / 2
        low, high = (below <= tail).sum(axis=1), (below < 1 - tail).sum(axis=1)
        return pd.DataFrame({"low": points[0] + low, "high": points[0] + high})

    def errors(self) -> pd.DataFrame:
        """The standard errors of the zones' chances and, in a league, of expected points."""
        errors: pd.DataFrame = self.simulation.runs.standard_error(self.chances())
        if self.is_league:
            points, shares = self._points
            variance = (shares * (points - (shares @ points)[:, None]) ** 2).sum(axis=1)
            errors.insert(0, "expected_points", np.sqrt(variance / self.runs))
        return errors

    @cached_property
    def status(self) -> pd.DataFrame:
        """What is proved. Only a chance of 0 or 1 can have a proof."""
        prover = Prover(self.course, self.simulation.seat_counts)
        counts = self.simulation.counts
        found = {}
        for (zone, seats), runs in zip(
            self.course.layout.zones.items(), counts["zone"], strict=True
        ):
            found[zone] = [
                ELIMINATED if count == 0 and not prover.can(team, seats)
                else CLINCHED if count == self.runs and prover.must(team, seats)
                else OPEN
                for team, count in enumerate(runs)
            ]  # fmt: skip
        return pd.DataFrame(found, index=range(len(self.course.teams)))

    def bracket(self) -> pd.DataFrame:
        """Each team's chance of taking each side of each tie, and of winning that tie."""
        names = self.course.teams
        rows = []
        for stage in self.course.stages:
            if not isinstance(stage, KnockoutStage):
                continue
            plan = stage.plan
            shares = self.simulation.seat_counts(stage.number) / self.runs
            for side, chances in enumerate(shares[: 2 * plan.ties]):
                place = (plan.name, side // 2 + 1, side % 2 + 1)
                wins = shares[winner := plan.winners[side // 2]]
                teams = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
                is_known = stage.possible[[side, winner]].sum(axis=1) == 1
                rows += [(*place, names[t], chances[t], wins[t], *is_known) for t in teams]
        columns = ["stage", "tie", "side", "team", "chance", "wins_tie", "qualified", "decided"]
        return pd.DataFrame(rows, columns=columns)

    def opponents(self, team: str) -> pd.DataFrame:
        """A team's chance of meeting each other in each knockout round, the likeliest first."""
        rounds = [plan.name for plan in self.course.layout.knockouts.values()]
        if not rounds:
            raise ScorelineError(f"{self.division.name} has no knockout, so no opponent is open")
        met = self.simulation.opponents(self.course.teams.index(team))
        stage, opponent = np.nonzero(met)
        runs = met[stage, opponent]
        frame = {
            "stage": np.take(rounds, stage),
            "opponent": np.take(self.course.teams, opponent),
            "chance": runs / self.runs,
            "if_reached": runs / met.sum(axis=1)[stage],
        }
        return pd.DataFrame(frame).take(np.lexsort((-runs, stage))).reset_index(drop=True)

    def importance(self, team: str | None) -> pd.DataFrame:
        """How each coming match bears on one team's zones, or on those of its two sides."""
        fixtures = self.simulation.coming
        teams = self.course.teams
        runs = self.runs
        rows = np.arange(len(fixtures))
        if team is None:
            watched = np.arange(len(teams))
            rows = np.repeat(rows, 2)
            slots = fixtures.sides.ravel()
        else:
            watched = np.array([teams.index(team)])
            slots = np.zeros_like(rows)
        counts = self._replayed if team is None else self.simulation.by_outcome(watched)
        zones = list(self.course.layout.zones)
        # Each is outcomes × (fixture and team) × zones.
        happened = counts["outcome"][:, rows, None]
        inside = counts["zone"].swapaxes(2, 3)[:, rows, slots]
        now = inside.sum(axis=0) / runs
        after = np.divide(inside, happened, out=np.full(inside.shape, np.nan), where=happened > 0)
        matches = fixtures.take(np.repeat(rows, len(zones))).to_frame()[["date", "home", "away"]]
        return matches.assign(
            team=np.repeat(np.array(teams, dtype=object)[watched[slots]], len(zones)),
            zone=zones * len(rows),
            chance=now.ravel(),
            **{name: chances.ravel() for name, chances in zip(_AFTER, after, strict=True)},
            swing=(np.nanmax(after, axis=0) - np.nanmin(after, axis=0)).ravel(),
            importance=np.abs(inside - happened * now).sum(axis=0).ravel() / runs,
        )

    def targets(self, level: float) -> pd.DataFrame:
        """The fewest final points from which on each zone's aim was met this often."""
        points = self._points[0]
        runs = self.simulation.counts["points"]
        judged = runs >= _FEWEST_RUNS
        inside = self._replayed["aims"].reshape(-1, *runs.shape)
        avoid = np.array([avoid for _, avoid in self._aims], dtype=bool)[:, None, None]
        short = judged & (np.where(avoid, runs - inside, inside) < level * runs)
        enough = judged & ~np.logical_or.accumulate(short[..., ::-1], axis=2)[..., ::-1]
        fewest = np.where(enough.any(axis=2), points[enough.argmax(axis=2)], np.nan)
        return pd.DataFrame(fewest.T, columns=list(self.course.layout.zones)).astype("Int64")

    @cached_property
    def _aims(self) -> list[tuple[set[Seat], bool]]:
        zones = self.course.layout.zones.values() if self.simulation.table else ()
        return [aim_of(self.course, seats) for seats in zones]

    @cached_property
    def _replayed(self) -> Counts:
        """One more pass over the runs serves both `importance` and `targets`."""
        aims = [sorted(seats) for seats, _ in self._aims]
        return self.simulation.by_outcome(np.arange(len(self.course.teams)), aims)

    @cached_property
    def _points(self) -> tuple[Ints, Floats]:
        """Final points, and each team's share of runs with them."""
        self.table  # noqa: B018 (refuses a knockout)
        lowest, width = self.simulation.points_range
        return np.arange(lowest, lowest + width), self.simulation.counts["points"] / self.runs

    @cached_property
    def _expected(self) -> pd.DataFrame:
        """Means over the runs in which a team is in the table."""
        (points, shares) = self._points
        places = self.positions()
        inside = places.sum(axis=1).round(9).replace(0, np.nan)
        means = {
            "expected_points": shares @ points,
            "expected_goal_difference": self.simulation.counts["goal_difference"] / self.runs,
            "expected_position": places.to_numpy() @ places.columns.to_numpy(),
        }
        return pd.DataFrame(means).div(inside, axis=0)
