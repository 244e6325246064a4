"""What the default adds to a family for scores that are not football's, or may not be."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, log_expit

from scoreline.arrays import Floats, Ints
from scoreline.families.base import Evaluation, Family, Predictors, Shape

# Few sports have either kind of late goal, so the priors expect next to none.
_EQUALISER = Shape("equaliser", expit, start=-3.0, prior_mean=-6.0, prior_sd=2.5, vanishing=True)
_EMPTY_NET = Shape("empty_net", expit, start=-3.0, prior_mean=-6.0, prior_sd=2.5, vanishing=True)
_WIDENED_MARGIN = 3


class LateGoal(Family):
    """A family whose close matches may get one more goal, since the side behind takes risks.

    A side that is one behind draws level with probability `equaliser`, as in handball. A side that
    is two ahead goes three ahead with probability `empty_net`, as in ice hockey.
    """

    def __init__(self, base: Family) -> None:
        self.base = base
        self.shapes = (*base.shapes, _EQUALISER, _EMPTY_NET)

    @property
    def name(self) -> str:
        return self.base.name

    def evaluate(self, x: Floats, y: Floats, eta: Predictors, gradient: bool) -> Evaluation:
        x, y, *eta = np.broadcast_arrays(x, y, *eta)
        log_mass, slopes = self._evaluate_before(x, y, eta, gradient, has_late_goal=False)
        for home, away in (1, 0), (0, 1):
            is_reached = (x == y) | (x - y == _WIDENED_MARGIN * (home - away))
            is_reached &= (x >= home) & (y >= away)
            if is_reached.any():
                own = [row[is_reached] for row in eta]
                before = x[is_reached] - home, y[is_reached] - away
                log_late, late_slopes = self._evaluate_before(*before, own, gradient, True)
                log_mass[is_reached] = np.logaddexp(log_mass[is_reached], log_late)
                chance_late = np.exp(log_late - log_mass[is_reached])
                for slope, if_late in zip(slopes, late_slopes, strict=True):
                    slope[is_reached] += chance_late * (if_late - slope[is_reached])
        return log_mass, slopes

    def _evaluate_before(
        self, x: Floats, y: Floats, eta: Predictors, gradient: bool, has_late_goal: bool
    ) -> Evaluation:
        """The log-probability that the base gives x-y and a late goal then comes, or does not."""
        log_mass, slopes = self.base.evaluate(x, y, eta[:-2], gradient)
        sign = 1 if has_late_goal else -1
        for margin, logit in enumerate(eta[-2:], 1):
            applies = np.abs(x - y) == margin
            log_mass = log_mass + applies * log_expit(sign * logit)
            if gradient:
                slopes.append(applies * sign * expit(-sign * logit))
        return np.array(log_mass), list(map(np.array, slopes))

    def grid(self, x: Floats, y: Floats, eta: Floats) -> Floats:
        mass = self.base.grid(x, y, eta[:-2])
        equaliser, empty_net = expit(eta[-2:])
        # The winner's goals lie along the first axis of each of these views.
        for view in mass, mass.swapaxes(0, 1):
            for margin, chance, step in (1, equaliser, (0, 1)), (2, empty_net, (1, 0)):
                fewer = np.arange(min(len(view) - margin - step[0], view.shape[1] - step[1]))
                moved = view[fewer + margin, fewer] * chance
                view[fewer + margin, fewer] -= moved
                view[fewer + margin + step[0], fewer + step[1]] += moved
        return mass

    def draw(self, eta: Predictors, rng: np.random.Generator) -> tuple[Ints, Ints]:
        x, y = self.base.draw(eta[:-2], rng)
        lead = x - y
        chance = np.select([np.abs(lead) == 1, np.abs(lead) == 2], list(map(expit, eta[-2:])))
        is_late = rng.random(lead.shape) < chance
        is_home_goal = (lead == -1) | (lead == 2)
        return x + (is_late & is_home_goal), y + (is_late & ~is_home_goal)

    def rough_means(self, eta: Predictors) -> tuple[Floats, Floats]:
        return self.base.rough_means(eta[:-2])


class Blend(Family):
    """The score is from the `other` family with probability `share`, and else from `football`.

    Both take the same scoring rates. The shapes are those of `football`, and then of the other.
    """

    def __init__(self, football: Family, other: Family, share: float) -> None:
        self.members = football, other
        self.shares = 1 - share, share
        self.shapes = (*football.shapes, *other.shapes)

    @property
    def name(self) -> str:
        football, other = self.members
        return f"{football.name} with {self.shares[1]:.0%} {other.name}"

    def _split(self, eta: Predictors) -> Iterator[tuple[Family, float, Predictors]]:
        """Each member with its share and its predictors."""
        count = len(self.members[0].predictors)
        own = eta[:count], [*eta[:2], *eta[count:]]
        return zip(self.members, self.shares, own, strict=True)

    def evaluate(self, x: Floats, y: Floats, eta: Predictors, gradient: bool) -> Evaluation:
        logs, slopes = [], []
        for member, share, own in self._split(eta):
            log_mass, own_slopes = member.evaluate(x, y, own, gradient)
            logs.append(log_mass + np.log(share))
            slopes.append(own_slopes)
        total = np.logaddexp(*logs)
        if not gradient:
            return total, []
        # Each member's slopes count by the probability that the score came from it.
        first, second = (
            [np.exp(log_mass - total) * slope for slope in own_slopes]
            for log_mass, own_slopes in zip(logs, slopes, strict=True)
        )
        return total, [first[0] + second[0], first[1] + second[1], *first[2:], *second[2:]]

    def grid(self, x: Floats, y: Floats, eta: Floats) -> Floats:
        parts = self._split(eta)
        return np.add(*(share * member.grid(x, y, np.array(own)) for member, share, own in parts))

    def draw(self, eta: Predictors, rng: np.random.Generator) -> tuple[Ints, Ints]:
        first, second = (member.draw(own, rng) for member, _, own in self._split(eta))
        x, y = np.where(rng.random(first[0].shape) < self.shares[0], first, second)
        return x, y

    def rough_means(self, eta: Predictors) -> tuple[Floats, Floats]:
        first, second = (member.rough_means(own) for member, _, own in self._split(eta))
        return np.maximum(first[0], second[0]), np.maximum(first[1], second[1])
