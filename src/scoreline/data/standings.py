"""What results add up to in a table. Real tables, checks and the models all count here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scoreline.arrays import Bools, Floats, Ints
from scoreline.data.columns import narrow
from scoreline.data.matches import Matches
from scoreline.data.teams import team_key

WIN, DRAW, LOSS, OVERTIME_WIN, OVERTIME_LOSS = range(5)
"""How a match ends for one side, in the order of the fields of `Worth`."""


class Worth(NamedTuple):
    """What each event in a match adds to one of a team's totals."""

    win: int = 0
    draw: int = 0
    loss: int = 0
    overtime_win: int = 0
    overtime_loss: int = 0
    goal_for: int = 0
    goal_against: int = 0


GOAL_DIFFERENCE = Worth(goal_for=1, goal_against=-1)


class Points(NamedTuple):
    """The points for each outcome. The defaults hold wherever no rules say otherwise."""

    win: int = 3
    draw: int = 1
    loss: int = 0
    overtime_win: int = 3
    overtime_loss: int = 0

    def totals(self) -> dict[str, Worth]:
        """The totals that a table shows, by name."""
        return {
            "goal_difference": GOAL_DIFFERENCE,
            "points": Worth(*self),
            "wins": Worth(win=1, overtime_win=1),
            "draws": Worth(draw=1),
            "losses": Worth(loss=1, overtime_loss=1),
            "goals_for": Worth(goal_for=1),
            "goals_against": Worth(goal_against=1),
        }


def gains(
    worth: ArrayLike, home_goals: Floats, away_goals: Floats, ended: Ints | None = None
) -> Ints:
    """What each score adds to the home side's total and to the away side's, along a first axis.

    `worth` is one `Worth`, or one for each side. `ended` holds the `outcomes`, where the scores
    alone do not show them.
    """
    scored = np.array([home_goals, away_goals], dtype=np.int32)
    gained = np.empty_like(scored)
    worths = np.broadcast_to(worth, (2, len(Worth._fields)))
    for side, (*by_outcome, goal_for, goal_against) in enumerate(worths):
        own = scored[side]
        other = scored[1 - side]
        outcome = DRAW - np.sign(own - other) if ended is None else ended[side]
        gained[side] = np.take(by_outcome, outcome) + goal_for * own + goal_against * other
    return gained


def outcomes(results: Matches, has_overtime: bool = False) -> Ints:
    """2 × results: how each ended for the home side and for the away side.

    Unless a table `has_overtime`, a match counts by its score, whatever followed it.
    """
    lead = np.sign(results.home_goals - results.away_goals).astype(np.int64)
    ended = DRAW - np.array([lead, -lead])
    if has_overtime:
        went_long = (lead == 0) | (results.columns.get("overtime", False) == 1)
        for row in np.flatnonzero(went_long).tolist():
            if (winner := match_winner(results, row)) >= 0:
                sides = results.home[row], results.away[row]
                ended[:, row] = [OVERTIME_WIN if one == winner else OVERTIME_LOSS for one in sides]
    return np.where(results.columns.get("double_forfeit", False) == 1, LOSS, ended)


def decider(matches: Matches, row: int, away_goals: bool = False) -> int:
    """Who won in extra time or on penalties after this match; -1 if the data do not say."""
    last = {name: values[row] for name, values in matches.columns.items()}
    home, away = int(matches.home[row]), int(matches.away[row])
    # The score after extra time includes that of the ninety minutes.
    extra_home = last.get("home_extra_time", np.nan) - matches.home_goals[row]
    extra_away = last.get("away_extra_time", np.nan) - matches.away_goals[row]
    on_penalties = last.get("home_penalties", np.nan) - last.get("away_penalties", np.nan)
    for lead in (on_penalties, extra_home - extra_away, -extra_away * away_goals):
        if abs(lead) > 0:
            return home if lead > 0 else away
    named = team_key(last.get("shootout_winner", ""))
    return next((team for team in (home, away) if team_key(matches.teams[team]) == named), -1)


def match_winner(matches: Matches, row: int) -> int:
    """Who won a match, if need be after a level score; -1 if nobody is known to have."""
    lead = matches.home_goals[row] - matches.away_goals[row]
    if lead == 0:
        return decider(matches, row)
    return -1 if np.isnan(lead) else int((matches.home if lead > 0 else matches.away)[row])


def hosted(matches: Matches) -> Ints:
    """Teams × opponents: how often each team is at home to each other."""
    teams = len(matches.teams)
    return np.bincount(matches.pairings, minlength=teams * teams).reshape(teams, teams)


def met(matches: Matches) -> Ints:
    """Teams × opponents: how often each team meets each other."""
    counts = hosted(matches)
    both: Ints = counts + counts.T
    return both


def by_pair(meetings: Ints) -> Ints:
    """From teams × opponents, the entry for each pair of teams, once."""
    return meetings[np.triu_indices_from(meetings, 1)]


def earlier_meetings(matches: Matches) -> Ints:
    """For each row, how many earlier rows have the same two teams, at either ground."""
    low, high = np.sort(matches.sides).T
    return np.asarray(Sequences(low * len(matches.teams) + high).earlier)


def earlier_matches(matches: Matches) -> Ints:
    """For each row, how many earlier rows the busier of its two teams is in."""
    earlier: Ints = Sequences(matches.sides.ravel()).earlier.reshape(-1, 2).max(axis=1)
    return earlier


def head_to_head(results: Matches, worth: ArrayLike, ended: Ints) -> Ints:
    """Teams × opponents: what each team has gained against each other, given the `outcomes`."""
    table = np.zeros((len(results.teams),) * 2, dtype=np.int32)
    sides = results.sides.T
    gained = gains(worth, results.home_goals, results.away_goals, ended)
    np.add.at(table, (sides, sides[::-1]), gained)
    return table


def team_totals(results: Matches, gained: Floats) -> Floats:
    """Each team's total, from the `gains` of these results: 2 × matches × any further axes."""
    totals = np.zeros((len(results.teams), *gained.shape[2:]), np.result_type(gained, np.int64))
    np.add.at(totals, results.sides.T, gained)
    return totals


def campaign_totals(results: Matches, campaign: Ints, worth: ArrayLike) -> Floats:
    """The total of each campaign, given a calendar's number of it for each side of each result.

    Number 0 stands for no campaign, and its total is zero.
    """
    gained = gains(worth, results.home_goals, results.away_goals)
    totals = np.bincount(campaign.ravel(), gained.T.ravel())
    totals[0] = 0
    return totals


class Sequences:
    """Items in time order, gathered by owner: for example, each team's matches.

    Owners are numbers from 0. Every array that goes in or out has an entry for each item.
    """

    def __init__(self, owner: Ints) -> None:
        items = np.arange(len(owner))
        self._order = np.argsort(narrow(owner), kind="stable")
        self._position = np.empty_like(items)
        self._position[self._order] = items
        sizes = np.bincount(owner)
        self.earlier = self._position - (sizes.cumsum() - sizes)[owner]
        """How many items the owner had before each."""

    def previous(self) -> Ints:
        """The owner's item before each, or -1."""
        return np.where(self.earlier > 0, self._order[self._position - 1], -1)

    def running_totals(self, values: Floats | Ints | Bools, most: int | None = None) -> Floats:
        """For each item, the sum of the owner's values up to it, or of the last `most` of those."""
        sums = np.insert(np.cumsum(values[self._order], axis=0, dtype=float), 0, 0.0, axis=0)
        end = self._position + 1
        return np.asarray(sums[end] - sums[end - np.clip(self.earlier + 1, 0, most)])

    def next_marked(self, marked: Bools, most: int) -> Ints:
        """The first marked one of the owner's `most` items from each on, or the number of items."""
        none = len(marked)
        marks = np.append(np.flatnonzero(marked[self._order]), none)
        following = marks[marks.searchsorted(self._position)]
        item = np.append(self._order, none)[following]
        steps = following - self._position
        has_same_owner = steps <= np.append(self.earlier, 0)[item]
        return np.where((steps < most) & has_same_owner, item, none)
