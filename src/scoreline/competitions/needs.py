"""How many more points make a team sure of a zone, and how few keep it within reach."""

from bisect import bisect_left
from dataclasses import dataclass

from scoreline.competitions.plans import Seat, TablePlan
from scoreline.competitions.proofs import Prover
from scoreline.competitions.stages.base import Course
from scoreline.competitions.stages.table import TableStage


@dataclass(frozen=True)
class Needs:
    """What a team needs from its `matches` left in the table under way, worth `available` points.

    The aim is the zone or a better place or, with `avoid`, to finish above it. `points` more make
    sure of that whatever else happens, and with fewer than `at_least` it cannot be done. Each is
    None if no number will do. `status` is that of the zone itself.
    """

    team: str
    zone: str
    status: str
    avoid: bool
    points: int | None
    at_least: int | None
    matches: int
    available: int

    def __str__(self) -> str:
        aim = f"{'avoid' if self.avoid else 'reach'} {self.zone}"
        if self.points == 0:
            return f"{self.team} is sure to {aim}" + (
                " or better" * (self.status != "clinched" and not self.avoid)
            )
        if self.at_least is None:
            return f"{self.team} can no longer {aim}"
        if not self.matches:
            return f"{self.team} has no table match left, so whether it will {aim} rests on others"
        left = f"the {self.available} still to play for"
        text = f"{self.team} needs {self.points} more of {left} to be sure to {aim}"
        if self.points is None:
            text = f"{self.team} is not proved to {aim} even with all of {left}"
        text = text.replace(" still to", " points still to", 1)
        return text + (f"; with fewer than {self.at_least} it cannot" if self.at_least else "")


def needs_of(course: Course, team: int, zone: str, status: str) -> Needs:
    """A team's needs, each found by bisection over the totals that it can still reach."""
    seats, avoid = aim_of(course, course.layout.zones[zone])
    tables = [one for one in course.stages if isinstance(one, TableStage) and one.group is not None]
    table = next((one for one in tables if not one.decided.all() and one.may[:, team].any()), None)
    gains = [0]
    now = 0
    left = 0
    if table:
        race = Prover(course).race(table)
        now = int(race.points[team])
        left = int(((race.home == team) | (race.away == team)).sum())
        for _ in range(left):
            gains = sorted({gain + worth for gain in gains for worth in table.rules.points})

    def holds(least: int, most: int, surely: bool) -> bool:
        prover = Prover(course, pledge=(table, team, now + least, now + most) if table else None)
        return (prover.must if surely != avoid else prover.can)(team, seats) != avoid

    sure = bisect_left(gains, True, key=lambda gain: holds(gain, gains[-1], True))
    alive = bisect_left(gains, True, key=lambda gain: holds(gains[0], gain, False))
    points, at_least = ([0, *gains[1:], None][at] for at in (sure, alive))
    return Needs(course.teams[team], zone, status, avoid, points, at_least, left, gains[-1])


def is_unwanted(course: Course, seats: list[Seat]) -> bool:
    """Whether a zone is one to stay out of: places low in a table, or those of losers."""
    verdicts = []
    for stage, row in seats:
        plan = course.layout.stages[stage]
        if not isinstance(plan, TablePlan):
            verdicts.append(row in plan.losers and Seat(stage, row - plan.ties) not in seats)
        elif span := _span(plan, row):
            verdicts.append(2 * span.index(row) >= len(span))
    return bool(verdicts) and all(verdicts)


def _span(plan: TablePlan, row: int) -> range | None:
    spans = [*plan.rankings, plan.overall]
    return next((span for span in spans if row in span), None)


def aim_of(course: Course, seats: list[Seat]) -> tuple[set[Seat], bool]:
    """The zone with every better place or, if it is one to avoid, with every worse."""
    avoid = is_unwanted(course, seats)
    wider = set(seats)
    for stage, row in seats:
        plan = course.layout.stages[stage]
        if isinstance(plan, TablePlan) and (span := _span(plan, row)):
            wider |= {Seat(stage, other) for other in span if (other > row) == avoid}
    return wider, avoid
