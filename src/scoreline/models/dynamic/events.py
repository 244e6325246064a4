"""The rules by which states begin and jump, and the log of events that apply them."""

from collections.abc import Sequence
from enum import IntEnum
from operator import itemgetter
from typing import Any

import numpy as np

from scoreline.arrays import Ints
from scoreline.inference.filter import EVENT, RULE, TERM, Action, Records
from scoreline.models.dynamic.allocation import BLOCK, places_of
from scoreline.models.dynamic.components import YEAR, Hyperparameters, Structure

WeightedSum = Sequence[tuple[int, float]]
"""A sum of states, as their addresses with their weights."""


class Rule(IntEnum):
    """Why states change. `rule_table` has each rule's numbers."""

    START = 0
    """States that are there from the start take their prior."""
    LATE_START = 1
    """The states of a club that joins a running league take the prior for newcomers."""
    CUP_START = 2
    """A cup's states take their prior, which is narrower than a league's."""
    NEW_SEASON = 3
    """States fade and jump between two seasons."""
    COPY = 4
    """The sum is taken as it is, with no noise."""
    NEW_FOUNDER = 5
    """A club that is new to the data is one of a league's first."""
    NEW_PROMOTED = 6
    """A club that is new to the data joins a running league."""
    FOUNDER = 7
    """This and the next three combine a known club's rating with the prior for such an entry."""
    PROMOTED = 8
    RETURNED = 9
    RELEGATED = 10
    FIRST_OUTSIDER = 11
    """A team's first match is in a cup in which no team has an established strength."""
    OUTSIDER = 12
    """A team's first match is in an international cup."""
    AMATEUR = 13
    """A team's first match is in a domestic cup."""
    GIVEN_RATING = 14
    """A club starts at a rating from outside, less the estimate of its league's level."""
    GIVEN_LEVEL = 15
    """A team in no league starts at a rating from outside."""
    MEAN = 16
    """The sum's mean is taken as a plain number, with no uncertainty."""
    TURNOVER = 17
    """A league's usual newcomer is seen to be like the clubs that dropped out."""
    RESCALE = 18
    """A league's scale is learnt from the spread of its clubs."""
    MIDDLE = 19
    """Nothing is known yet of how strong a team with the middle outside rating is."""
    RATED = 20
    """A team is seen to stand as far above such a team as its outside rating says."""
    RATED_ABROAD = 21
    """The same for a club against teams outside its league, which is much weaker evidence."""


def rule_table(structure: Structure, hyper: Hyperparameters) -> Records:
    """Rules × kinds of state: the numbers by which an event changes a state of that kind.

    They are the share of the old value or error to `keep`, a `shift`, the `variance` of added
    noise, and the `precision` of a prior. `Action` has the equations.
    """
    table = np.zeros((len(Rule), len(structure.kinds)), RULE)
    keep, shift, variance, precision = (table[name] for name in RULE.names or ())
    mean, spread, newcomer, entry, fade, jump = (
        hyper.by_kind(structure.kinds, field)
        for field in ("mean", "spread", "newcomer", "entry", "fade", "jump")
    )
    keep[:] = 1.0
    keep[[Rule.START, Rule.LATE_START, Rule.CUP_START, Rule.GIVEN_RATING, Rule.MEAN]] = 0.0
    keep[Rule.NEW_SEASON] = 1 - fade

    shift[Rule.START] = shift[Rule.CUP_START] = mean
    shift[Rule.LATE_START] = newcomer
    shift[Rule.AMATEUR] = hyper["leagues.amateurs"]
    shift[Rule.RATED] = shift[Rule.RATED_ABROAD] = hyper["ratings.scale"]

    variance[Rule.START] = spread**2
    variance[Rule.LATE_START] = variance[Rule.CUP_START] = np.where(entry > 0, entry, spread) ** 2
    variance[Rule.NEW_SEASON] = jump**2
    for rule, standard_deviation in _NOISE.items():
        variance[rule] = hyper[standard_deviation] ** 2
    for rule, standard_deviation in _PRIORS.items():
        precision[rule] = hyper[standard_deviation] ** -2
    variance[Rule.MIDDLE] = 1.0
    precision[Rule.RESCALE] = hyper["leagues.pooling"]
    precision[Rule.RATED] = np.inf
    return table


_NOISE = {
    Rule.NEW_FOUNDER: "strength.spread",
    Rule.NEW_PROMOTED: "promoted.entry",
    Rule.FOUNDER: "leagues.move",
    Rule.PROMOTED: "leagues.move",
    Rule.RETURNED: "leagues.move",
    Rule.RELEGATED: "leagues.move",
    Rule.FIRST_OUTSIDER: "unattached.spread",
    Rule.OUTSIDER: "outsiders.entry",
    Rule.AMATEUR: "leagues.amateurs_spread",
    Rule.GIVEN_RATING: "leagues.given_rating",
    Rule.GIVEN_LEVEL: "leagues.given_rating",
    Rule.RESCALE: "leagues.usual_spread",
    Rule.RATED: "ratings.noise",
    Rule.RATED_ABROAD: "ratings.noise",
}
"""The setting that is the standard deviation of each rule's noise."""
_PRIORS = {
    Rule.FOUNDER: "strength.spread",
    Rule.PROMOTED: "promoted.entry",
    Rule.RETURNED: "leagues.returning",
    Rule.RELEGATED: "relegated.entry",
    Rule.TURNOVER: "leagues.turnover",
    Rule.RATED_ABROAD: "ratings.abroad",
}
"""The setting that is the standard deviation of each rule's prior."""


class EventLog:
    """Events as they are planned. Each is made on the `day` that is current when it is added."""

    def __init__(self, day: int) -> None:
        self.day = day
        self._events: list[tuple[float, ...]] = []
        self._terms: list[tuple[int, float]] = []

    def add(
        self,
        action: Action,
        rule: Rule,
        target: int,
        terms: WeightedSum = (),
        count: int = 1,
        stride: int = 1,
        scaled_as: int | None = None,
        share: float = 1.0,
        constant: float = 0.0,
    ) -> None:
        """Plan an `action` on `count` states, `stride` apart, from the address `target` on.

        `rule` chooses the numbers in the action's equation, and `terms` is the sum of states in it.
        A replacement adds, and an observation sees, `share` times the rule's shift plus `constant`.
        The rule's numbers are in the scale of the target's block, or of the block of the address
        `scaled_as`.
        """
        block = (target if scaled_as is None else scaled_as) // BLOCK
        first = len(self._terms)
        self._terms += terms
        end = len(self._terms)
        time = self.day / YEAR
        event = time, action, rule, target, count, stride, block, first, end, share, constant
        self._events.append(event)

    def replace(self, rule: Rule, target: int, terms: WeightedSum, **options: Any) -> None:
        """Replace the state at the address `target` by a sum."""
        self.add(Action.REPLACE, rule, target, terms, **options)

    def fade(self, rule: Rule, first: int, count: int) -> None:
        """Start or age `count` states from an address on, each by the numbers for its kind."""
        self.add(Action.FADE, rule, first, count=count)

    def arrays(self, starts: Ints) -> tuple[Records, Records]:
        """The events by day and the terms of their sums, with addresses as the filter's indices.

        `starts` has the index of each block's first state.
        """
        events = np.array(sorted(self._events, key=itemgetter(0)), EVENT)
        terms = np.array(self._terms, TERM)
        events["target"] = places_of(events["target"], starts)
        terms["place"] = places_of(terms["place"], starts)
        return events, terms
