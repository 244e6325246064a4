"""From scores to a table's order, for one real season or many simulated ones at once.

Runs are the last axis of every array.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scoreline.arrays import Bools, Ints
from scoreline.competitions.rules import (
    GOAL_AVERAGE,
    HEAD_TO_HEAD,
    OPPONENTS,
    RESTART,
    Rules,
    measure_of,
)
from scoreline.compiled import in_place_kernel
from scoreline.data import Matches
from scoreline.data.standings import head_to_head, hosted, met, outcomes

GROUP = "group"
"""A measure that comes before points: a higher value keeps a team above those of other groups."""
UNPLAYED = -1
"""The goals of a fixture that does not take place in a run."""
OVERTIME = 1 << 20
"""Added to the goals of the side that wins a level match in overtime."""

# The tie-breaks become a small program, which each set of level teams steps through.
_TOTAL = 0  # split by a total over all matches
_MINI = 1  # split by a total over the matches of the mini-league
_LOTS = 2  # split by lot
_GATHER = 3  # the teams now level become the mini-league
_BEGIN = 4  # remember how many teams are level; two teams jump to their own list
_AGAIN = 5  # go back to _BEGIN if fewer are level now
_BEGINNING = 2


@dataclass(frozen=True)
class Standings:
    """Tables. `order` holds the team in each place; `totals` is measures × teams × runs.

    `undecided` marks each place whose team is ahead of the next only by lot or play-off.
    """

    order: Ints
    undecided: Bools
    totals: Ints

    @property
    def points(self) -> Ints:
        """Teams × runs."""
        return np.asarray(self.totals[0])


class Ranking:
    """Orders the teams of some results, and of some fixtures whose scores differ by run.

    `measures` names the rows of the totals: points, goal difference, and then those that the
    tie-breaks need. `play_offs` counts places from 0.
    """

    def __init__(
        self, rules: Rules, results: Matches, fixtures: Matches, play_offs: Sequence[int] = ()
    ) -> None:
        steps = [step for step in dict.fromkeys(rules.steps) if step != RESTART]
        inherited = [step for step in steps if step.startswith(OPPONENTS)]
        own = [measure_of(step) for step in steps if not step.startswith(HEAD_TO_HEAD)]
        tallied = list(dict.fromkeys(["points", "goal-difference", *own]))
        mutual = [step for step in steps if step.startswith(HEAD_TO_HEAD)]
        self.measures = [*tallied, *inherited, GROUP]
        teams = len(results.teams)
        self._home, self._away = fixtures.home.astype(np.int64), fixtures.away.astype(np.int64)
        self._tallied = len(tallied)
        self._play_offs = play_offs
        self._sources = [tallied.index(measure_of(step)) for step in inherited]
        self._weights = np.array([rules.weights(measure_of(step)) for step in tallied + mutual])
        ended = outcomes(results, rules.has_overtime)
        self._records = np.array([head_to_head(results, one, ended) for one in self._weights])
        self._so_far = np.zeros((len(self.measures), teams, 1), dtype=np.int32)
        self._so_far[: len(tallied), :, 0] = self._records[: len(tallied)].sum(axis=2)
        rows = {step: row for row, step in enumerate(self.measures)}
        rows |= {step: row for row, step in enumerate(mutual, len(tallied))}
        self._program = _program(rules, rows)
        # The fixtures of pairing `p` are `_by_pair[_pair_starts[p] : _pair_starts[p + 1]]`.
        self._by_pair = np.argsort(fixtures.pairings, kind="stable")
        self._pair_starts = np.append(0, hosted(fixtures).cumsum())
        self._met = (met(results) + met(fixtures)).astype(float)

    def standings(
        self,
        goals: Ints,
        added: Mapping[str, Ints],
        rng: np.random.Generator | None,
        settled: Bools | None = None,
    ) -> Standings:
        """The tables that the fixtures' goals give: home and away × fixtures × runs, as int32.

        `added` holds what does not come from matches, by measure. `settled` marks the pairs whose
        head-to-head record counts. Without `rng` nothing is left to chance: what lots would settle
        keeps the teams' order, and what a play-off would keeps that of the tie-breaks.
        """
        totals = self._so_far.repeat(goals.shape[2], axis=2)
        _tally(self._home, self._away, goals, self._weights[: self._tallied], totals)
        for row, measure in enumerate(self.measures):
            if measure in added:
                totals[row] += added[measure]
            if measure == GOAL_AVERAGE:
                # The share of all goals that a team scored ranks as their ratio does.
                scored = totals[row].astype(np.int64)
                totals[row] = (scored << 30) // np.maximum(2 * scored - totals[1], 1)
        if self._sources:
            totals[self._tallied : -1] = self._met @ totals[self._sources]
        standings = self.arrange(totals, goals, draw_lots(totals.shape[1:], rng), settled)
        for place in self._play_offs:
            pair = standings.order[place : place + 2]
            upper, lower = np.take_along_axis(totals[0], pair, axis=0)
            standings.undecided[place] |= upper == lower
            if rng is not None:
                upset = (upper == lower) & (rng.random(len(upper)) < 0.5)
                pair[:, upset] = pair[::-1, upset]
        return standings

    def arrange(self, totals: Ints, goals: Ints, lots: Ints, settled: Bools | None) -> Standings:
        """The tables of teams whose totals are known."""
        teams = len(lots)
        order = np.empty(lots.shape, dtype=np.int64)
        undecided = np.zeros(lots.shape, dtype=bool)
        state = np.empty((7, teams), dtype=np.int64)
        state[0] = np.arange(teams)
        _arrange(
            self._program, totals, lots, goals, self._weights, self._records, self._by_pair,
            self._pair_starts, np.ones((teams, teams), dtype=bool) if settled is None else settled,
            state, order, undecided,
        )  # fmt: skip
        return Standings(order, undecided, totals)


def draw_lots(shape: tuple[int, ...], rng: np.random.Generator | None) -> Ints:
    """A number for each team and run; the higher wins. Without `rng`, the earlier team does."""
    if rng is None:
        return np.asarray(-np.indices(shape, dtype=np.int32)[0])
    count = shape[0] * shape[1]
    bits = np.asarray(rng.bit_generator.random_raw((count + 1) // 2))
    return bits.view(np.int32)[:count].reshape(shape)


def places_of(order: Ints) -> Ints:
    """Each team's place, counted from 0, given the team in each place."""
    places = np.empty_like(order)
    np.put_along_axis(places, order, np.arange(len(order))[:, None], axis=0)
    return places


def _program(rules: Rules, rows: dict[str, int]) -> Ints:
    """Operations and their arguments: a row of the totals or weights, or a place to jump to."""

    def operations(steps: Sequence[str]) -> list[tuple[int, int]]:
        listed = []
        gathered = False
        for step in steps:
            if step == RESTART:
                listed.append((_AGAIN, 0))
                continue
            mutual = step.startswith(HEAD_TO_HEAD)
            # Head-to-head steps that follow one another share one mini-league.
            if mutual and not gathered:
                listed.append((_GATHER, 0))
            listed.append((_MINI if mutual else _TOTAL, rows[step]))
            gathered = mutual
        return [*listed, (_LOTS, 0)]

    many = operations(rules.tie_breaks)
    pair = rules.two_team_tie_breaks
    two = many if pair is None else operations(pair)
    start = [(_TOTAL, rows[GROUP]), (_TOTAL, 0)]
    return np.array([*start, (_BEGIN, _BEGINNING + 1 + len(many)), *many, *two])


@in_place_kernel
def _unpacked(worth: Ints) -> tuple[int, ...]:
    """A `Worth` as plain numbers, which a loop can keep in registers."""
    return worth[0], worth[1], worth[2], worth[3], worth[4], worth[5], worth[6]


@in_place_kernel
def _gain(scored: int, conceded: int, worth: tuple[int, ...]) -> np.int32:
    win, draw, loss, overtime_win, overtime_loss, goal_for, goal_against = worth
    outcome = win if scored > conceded else (draw if scored == conceded else loss)
    if max(scored, conceded) >= OVERTIME:
        outcome = overtime_win if scored > conceded else overtime_loss
        scored = conceded = min(scored, conceded)
    gain = np.int32(outcome + goal_for * scored + goal_against * conceded)
    return np.int32(0) if scored == UNPLAYED else gain


@in_place_kernel
def _tally(home: Ints, away: Ints, goals: Ints, weights: Ints, totals: Ints) -> None:
    for match in range(len(home)):
        for row in range(len(weights)):
            at_home, visiting = _unpacked(weights[row, 0]), _unpacked(weights[row, 1])
            hosts, guests = totals[row, home[match]], totals[row, away[match]]
            for run in range(goals.shape[2]):
                home_goals, away_goals = goals[0, match, run], goals[1, match, run]
                hosts[run] += _gain(home_goals, away_goals, at_home)
                guests[run] += _gain(away_goals, home_goals, visiting)


@in_place_kernel
def _arrange(
    program: Ints,
    totals: Ints,
    lots: Ints,
    goals: Ints,
    weights: Ints,
    records: Ints,
    by_pair: Ints,
    pair_starts: Ints,
    settled: Bools,
    state: Ints,
    order: Ints,
    undecided: Bools,
) -> None:
    """Split the topmost set of level teams, again and again, until every team stands alone.

    A set fills consecutive places, and its progress is kept at the first of them. Each run starts
    from the last one's order, which is nearly sorted already.
    """
    teams = state.shape[1]
    team = state[0]
    key = state[1]
    ends = state[2]
    steps = state[3]
    began = state[4]
    mini_starts, mini_ends = state[5], state[6]
    for run in range(order.shape[1]):
        first = 0
        ends[0], steps[0] = teams, 0
        while first < teams:
            end = ends[first]
            if end - first == 1:
                order[first, run] = team[first]
                first = end
                continue
            operation = program[steps[first], 0]
            argument = program[steps[first], 1]
            steps[first] += 1
            if operation == _BEGIN:
                began[first] = end - first
                if end - first == 2:
                    steps[first] = argument
                continue
            if operation == _AGAIN:
                if end - first < began[first]:
                    steps[first] = _BEGINNING
                continue
            if operation == _GATHER:
                mini_starts[first], mini_ends[first] = first, end
                continue

            if operation == _TOTAL:
                differ = False
                for place in range(first, end):
                    key[place] = totals[argument, team[place], run]
                    differ |= key[place] != key[first]
                if not differ:
                    continue
            elif operation == _LOTS:
                for place in range(first, end):
                    key[place] = lots[team[place], run]
                    undecided[place, run] = place < end - 1
            else:
                complete = True
                for place in range(mini_starts[first], mini_ends[first]):
                    total = np.int32(0)
                    for other in range(mini_starts[first], mini_ends[first]):
                        complete &= settled[team[place], team[other]]
                        total += records[argument, team[place], team[other]]
                        for side in range(2):
                            host, guest = (other, place) if side else (place, other)
                            pair = team[host] * teams + team[guest]
                            worth = _unpacked(weights[argument, side])
                            for entry in range(pair_starts[pair], pair_starts[pair + 1]):
                                scored = goals[side, by_pair[entry], run]
                                conceded = goals[1 - side, by_pair[entry], run]
                                total += _gain(scored, conceded, worth)
                    key[place] = total
                if not complete:
                    continue

            for place in range(first + 1, end):
                moved = team[place]
                value = key[place]
                gap = place
                while gap > first and key[gap - 1] < value:
                    team[gap], key[gap] = team[gap - 1], key[gap - 1]
                    gap -= 1
                team[gap], key[gap] = moved, value
            for place in range(end - 1, first - 1, -1):
                # Two equal lots must still part their teams.
                if place > first and key[place - 1] == key[place] and operation != _LOTS:
                    continue
                if end - place > 1:
                    steps[place], began[place] = steps[first], began[first]
                    mini_starts[place], mini_ends[place] = mini_starts[first], mini_ends[first]
                ends[place], end = end, place
