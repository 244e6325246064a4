"""The real ties among a knockout's matches: which they are, where they stand, and who won."""

from dataclasses import dataclass

import numpy as np

from scoreline.arrays import Bools, Ints
from scoreline.competitions.plans import KnockoutPlan, TablePlan
from scoreline.competitions.schedule import Schedule
from scoreline.competitions.stages.base import Course
from scoreline.data import Matches
from scoreline.data.standings import earlier_matches, match_winner
from scoreline.notes import caution


@dataclass(frozen=True)
class Placed:
    """A real tie's `teams`, in the order of its sides, and its `rows` of the course's rest."""

    teams: tuple[int, int]
    rows: list[int]


def margin(plan: KnockoutPlan, goals: Ints) -> Ints:
    """Above zero where the first leg's host is ahead, given legs × its goals and the other's."""
    ahead: Ints = goals[:, 0].sum(axis=0) - goals[:, 1].sum(axis=0)
    if plan.away_goals:
        return np.where(ahead != 0, ahead, goals[1, 0] - goals[0, 1])
    return ahead


def scores(legs: Matches, first: int) -> Ints:
    """Played matches × the goals of team `first` and of the other."""
    legs = legs.take(legs.played)
    goals = np.column_stack([legs.home_goals, legs.away_goals]).astype(np.int64)
    return np.where((legs.home == first)[:, None], goals, goals[:, ::-1])


def place_ties(
    plan: KnockoutPlan, course: Course, own: Bools, drawn: Bools, is_last: bool
) -> dict[int, Placed]:
    """The real ties of a stage, by their place in its bracket.

    `own` is sides × teams: who comes to each side. `drawn` is sides × sides: whose entrant a draw
    may put there. A tie's first match is the next one of both its teams.
    """
    rest = course.rest
    seats = plan.entrants
    plans = [course.layout.stages.get(seat.stage) for seat in seats]
    of_table = np.array([isinstance(one, TablePlan) for one in plans])
    # Without the organiser's table, the best thirds' opponents are as good as drawn.
    best = [
        isinstance(p, TablePlan) and s.row in p.best_rows for p, s in zip(plans, seats, strict=True)
    ]
    pooled = (drawn | np.outer(best, best)) @ own
    enters = np.asarray(own.any(axis=0))
    decided = course.decided(seats)
    ready = np.where(enters, course.possible(seats)[decided].any(axis=0), decided[of_table].all())
    # How well each team suits each side. Only a table can be wrong about who goes through.
    suits = np.where(enters | of_table[:, None], 2 * pooled + own + enters, -np.inf)
    rows = np.flatnonzero(
        (earlier_matches(rest) == 0) & np.isin(rest.stage, (0, len(course.stages)))
    )
    home, away = rest.home[rows], rest.away[rows]
    rows = rows[(enters[home] | enters[away]) & (rest.played[rows] | (ready[home] & ready[away]))]
    # A play-off for third place can look like the final, which comes after it.
    rows = rows[::-1] if is_last else rows
    pairs = rest.sides[rows].T
    fit = np.stack([suits[::2, a] + suits[1::2, b] for a, b in (pairs, pairs[::-1])], axis=2)
    fit = fit.transpose(1, 0, 2)
    placed = {}
    while fit.size and (top := fit.max()) > 0:
        at, tie, turned = np.unravel_index(np.argmax(fit == top), fit.shape)
        first, second = pairs[:: -1 if turned else 1, at].tolist()
        placed[int(tie)] = Placed((first, second), _legs(plan, rest, int(rows[at])))
        fit[at], fit[:, tie] = -np.inf, -np.inf
        for side, team in enumerate((first, second), 2 * int(tie)):
            pool = np.flatnonzero(drawn[side] | plan.ranked | (best[side] & np.array(best)))
            course.require(team, [seats[one] for one in pool] if pooled[side, team] else seats)
            tie_name = f"{rest.versus(int(rows[at]))} of {plan.name}"
            if not pooled[side, team] and of_table[side]:
                course.surprises.append(f"{tie_name} does not follow from the table")
            elif not pooled[side, team] and not course.surprises:
                course.notes.append(
                    caution(f"{tie_name} is not in the format's bracket, but stands")
                )
    return placed


def _legs(plan: KnockoutPlan, rest: Schedule, first: int) -> list[int]:
    """The rows of the tie that begins with this one. A replay stands for the drawn match."""
    sides = np.isin(rest.sides, rest.sides[first]).sum(axis=1)
    theirs = np.flatnonzero(sides)
    is_leg = (sides == 2) & (rest.stage == rest.stage[first])
    rows: list[int] = theirs[np.logical_and.accumulate(is_leg[theirs])].tolist()
    count = plan.length
    while plan.length == 1 and count < len(rows) and _is_replayed(rest, rows[count - 1]):
        count += 1
    return rows[:count]


def _is_replayed(matches: Matches, row: int) -> bool:
    return bool(matches.played[row]) and match_winner(matches, row) < 0
