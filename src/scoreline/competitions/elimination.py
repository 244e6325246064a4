"""Whether any results can still leave a team within some places of a table.

With three points for a win that is NP-complete (Bernholt and others, 1999), but easy in nearly
every real case. The bounds on each team's points settle most claims, and an integer program
the rest.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import eye_array

from scoreline.arrays import Bools, Ints

# A program that is not solved within this many branches proves nothing.
_NODE_LIMIT = 200
_RELAXED_NODE_LIMIT = 5_000
_INFEASIBLE = 2  # A status of scipy.optimize.milp.


@dataclass(frozen=True)
class Race:
    """Each team's `points`, and the matches left. `worth` is the points for a win, draw and loss.

    A race that `has_overtime` has more outcomes between those, so only its bounds prove anything.
    `pledge` holds one team's final points between two limits.
    """

    points: Ints
    home: Ints
    away: Ints
    worth: Ints
    has_overtime: bool = False
    pledge: tuple[int, int, int] | None = None

    def bounds(self) -> tuple[Ints, Ints]:
        """The fewest and the most points with which each team can end."""
        left = self._left()
        low, high = self.points + left * self.worth[2], self.points + left * self.worth[0]
        if self.pledge:
            team, least, most = self.pledge
            low[team], high[team] = max(low[team], least), min(high[team], most)
        return low, high

    def given(self, rows: Bools, outcomes: Ints) -> "Race":
        """The race once these matches are played. An outcome is 0 for a home win, 1 or 2."""
        points = self.points.copy()
        np.add.at(points, self.home[rows], self.worth[outcomes])
        np.add.at(points, self.away[rows], self.worth[2 - outcomes])
        return replace(self, points=points, home=self.home[~rows], away=self.away[~rows])

    def can_finish(self, team: int, rivals: Ints, edge: Ints, first: int, last: int) -> bool:
        """False only if it is proved that from `first` to `last` rivals cannot end above the team.

        `edge` is 1 for a rival that would be above it on level points, -1 below, and 0 for either.
        """
        is_top, is_bottom = first == 0, last == len(rivals)
        race = self
        own = (self.home == team) | (self.away == team)
        low, high = self.bounds()
        unpledged_low, unpledged_high = replace(self, pledge=None).bounds()
        # To finish high a team may as well win every match, and to finish low lose them all.
        if is_top and high[team] == unpledged_high[team]:
            race = self.given(own, 2 * (self.away[own] == team))
        elif is_bottom and low[team] == unpledged_low[team]:
            race = self.given(own, 2 * (self.home[own] == team))
        low, high = race.bounds()
        lead, deficit = (edge < 0).astype(np.int64), (edge > 0).astype(np.int64)
        may_be_above = high[rivals] - low[team] >= lead
        may_be_below = high[team] - low[rivals] >= deficit
        first, last = max(first, int((~may_be_below).sum())), min(last, int(may_be_above.sum()))
        if first > last or self.has_overtime:
            return first <= last
        # At an end of the table, the rivals on the far side may do as they like.
        if is_top:
            first = last
            lead = low[rivals] - high[team]
        elif is_bottom:
            last = first
            deficit = low[team] - high[rivals]
        claim = _Claim(team, rivals, lead, deficit, first, last)
        return race._holds_if_all_drawn(claim) or not race._refutes(claim)

    def _left(self) -> Ints:
        return np.bincount(np.append(self.home, self.away), minlength=len(self.points))

    def _holds_if_all_drawn(self, claim: "_Claim") -> bool:
        """One set of results that is quick to try, and early in a season bears most claims out."""
        low, high = self.bounds()
        points = self.points + self.worth[1] * self._left()
        gap = points[claim.rivals] - points[claim.team]
        may_be_above, must_be_above = gap >= claim.lead, -gap < claim.deficit
        return bool(
            low[claim.team] <= points[claim.team] <= high[claim.team]
            and may_be_above[must_be_above].all()
            and must_be_above.sum() <= claim.last
            and may_be_above.sum() >= claim.first
        )

    def _refutes(self, claim: "_Claim") -> bool:
        """Whether an integer program shows that no results bear the claim out.

        Its unknowns are 0 or 1: whether each match is a home win, whether each is an away win, and
        whether each rival ends above the team.
        """
        from scipy.optimize import milp

        team = claim.team
        rivals = claim.rivals
        matches = len(self.home)
        unknowns = eye_array(2 * matches + len(rivals), format="csr")
        home_win, away_win = unknowns[:matches], unknowns[matches : 2 * matches]
        is_above = unknowns[2 * matches :]
        teams = eye_array(len(self.points), format="csc")
        hosts, visits = teams[:, self.home], teams[:, self.away]
        wins = hosts @ home_win + visits @ away_win
        losses = hosts @ away_win + visits @ home_win
        # A team's final points are `if_all_drawn + gain @ unknowns`.
        win, draw, loss = self.worth
        if_all_drawn = self.points + draw * self._left()
        gain = (win - draw) * wins + (loss - draw) * losses
        low, high = self.bounds()
        constraints = [
            (home_win + away_win, 0, 1),
            (is_above.sum(axis=0), claim.first, claim.last),
            (gain[[team]], low[team] - if_all_drawn[team], high[team] - if_all_drawn[team]),
        ]
        # A rival above has a gap of at least `lead`, and one below of at most `-deficit`. On its
        # other side it is bound only by the least or the most that the gap can be.
        gap = gain[rivals] - gain[[team] * len(rivals)]
        gap_if_drawn = if_all_drawn[rivals] - if_all_drawn[team]
        least, most = low[rivals] - high[team], high[rivals] - low[team]
        raised_floor = is_above * (claim.lead - least)[:, None]
        raised_ceiling = is_above * (claim.deficit + most)[:, None]
        constraints += [
            (gap - raised_floor, least - gap_if_drawn, np.inf),
            (gap - raised_ceiling, -np.inf, -claim.deficit - gap_if_drawn),
        ]
        # Whole results imply these too. They rule out fractions of results, which saves branching.
        net_wins = (wins - losses)[rivals]
        left = self._left()[rivals]
        to_take, to_give = self._halves_needed(claim, left)
        constraints += [
            (net_wins - is_above * to_take[:, None], -left, np.inf),
            (is_above * to_give[:, None] - net_wins, to_give - left, np.inf),
        ]
        # With fractions of results allowed, the solver branches on the rivals alone. That refutes
        # most false claims far sooner than the whole program does.
        for whole, nodes in ((is_above.sum(axis=0), _RELAXED_NODE_LIMIT), (1, _NODE_LIMIT)):
            result = milp(
                np.zeros(unknowns.shape[0]),
                integrality=whole,
                bounds=(0, 1),
                constraints=constraints,
                options={"node_limit": nodes},
            )
            if result.status == _INFEASIBLE:
                return True
        return False

    def _halves_needed(self, claim: "_Claim", left: Ints) -> Ints:
        """The half matches that each rival must take to get above the team, and give to stay below.

        A win takes both halves of a match, and a draw one. A rival with `left` matches that cannot
        do it needs more halves than it has.
        """
        win, draw, loss = self.worth
        low, high = self.bounds()
        won, drawn = np.indices((int(left.max(initial=0)) + 1,) * 2).reshape(2, -1, 1)
        lost = left - won - drawn
        points = self.points[claim.rivals] + win * won + draw * drawn + loss * lost
        above = points - low[claim.team] >= claim.lead
        below = high[claim.team] - points >= claim.deficit
        halves = 2 * np.stack(np.broadcast_arrays(won, lost)) + drawn
        return np.asarray(np.where([above, below] & (lost >= 0), halves, 2 * left + 1).min(axis=1))


class _Claim(NamedTuple):
    """That from `first` to `last` of the rivals end above the team.

    A rival is above if it leads by at least `lead`, and below if it trails by at least `deficit`.
    """

    team: int
    rivals: Ints
    lead: Ints
    deficit: Ints
    first: int
    last: int
