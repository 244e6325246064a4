"""The states of the model, how each enters a match, and the numbers that govern them.

    lead  = home / 2 + level[h] - level[a] + departure[h] - departure[a] + dead rubber
    total = rate + pace[h] + pace[a] + dead rubber

The home and away log scoring rates are total + lead and total - lead. A club's level is its
league's, and its departure from that is strength + squad + form. Each competition adds to the home
advantage and the rate. Strengths are in log goals, and time is in years.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from importlib.resources import files
from itertools import combinations
from typing import NamedTuple

import numpy as np

from scoreline.arrays import Bools, Floats
from scoreline.errors import check_choice
from scoreline.inference.filter import SLOT, Process, Records

YEAR = 365.25
STATISTICS = ("shots_on_target", "shots", "xg")
COUNTED = ("goals", *STATISTICS)
"""The channels whose noise is correlated. That of the odds is their own."""
CHANNELS = (*COUNTED, "odds", "totals")
"""What a match can show of its two scoring rates. Prices on the total show only their mean."""
DEPARTURE = ("strength", "squad", "form")
"""The states that add up to a club's departure. They are the first of its lead states."""
COVARIATE = "term "
"""This begins the name of the state that holds a covariate's effect."""
UNUSED = 0
"""The kind of state that fills spare places. It stands still at zero."""

_SIZES = ("mean", "spread", "newcomer", "entry", "drift", "decay", "fade", "jump")
STATE_SETTINGS = dict.fromkeys(_SIZES + CHANNELS, 0.0)
"""The settings that every kind of state has, which are zero unless they are given.

A state starts with the standard deviation `spread` about `mean`. If its owner arrives later than
the rest, it starts with `entry` about `newcomer`; a cup's states start with `entry` about `mean`.
In a year it drifts by the standard deviation `drift`, and it reverts to zero at the rate `decay`.
Between seasons it loses the share `fade`, and jumps by the standard deviation `jump`. The settings
named after channels are its loadings on them.
"""


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """Every setting, under a name such as "strength.drift" that joins its group and its field.

    Each kind of state is a group of `STATE_SETTINGS`. The other groups are:

    lead_noise, total_noise
        Each channel's standard deviation of the Pearson residual, and correlations such as
        `goals_with_shots`.
    link
        The prior standard deviations of the slopes that turn lead and total into log rates.
    ratings
        scale: the strength that one unit of a dated outside rating's normal score stands for.
        noise: the standard deviation of its error.
        abroad: that of its further error against teams of other leagues.
    leagues
        cup_share: how much of a club's departure counts against a club of another league.
        move: the standard deviation of the change in a club's strength when it changes league.
        returning: as `promoted.entry`, for a club that comes back to its league.
        turnover: how closely a league's usual newcomer follows the clubs that dropped out.
        usual_spread: the root mean square of departures in a league whose own scale is 1.
        pooling: how many clubs' worth of evidence holds a league's scale to 1.
        volatility: the standard deviation, between leagues, of the log variance of drift.
        amateurs, amateurs_spread: where a domestic cup's other clubs start, against the lowest
            division in the data.
        given_rating: the standard deviation of a strength about a starting rating from outside.
        outlier: the Pearson residual near which a wild score's influence levels off.
    """

    values: dict[str, float]

    @classmethod
    def of(cls, groups: Mapping[str, Mapping[str, float]]) -> "Hyperparameters":
        """From each group's settings."""
        values = {}
        for group, given in groups.items():
            is_state = not group.endswith(("noise", "link", "leagues", "ratings"))
            for field, value in ({**STATE_SETTINGS, **given} if is_state else given).items():
                values[f"{group}.{field}"] = value
        return cls(values)

    def __getitem__(self, name: str) -> float:
        return self.values[name]

    def by_kind(self, kinds: Iterable[str], field: str) -> Floats:
        """One setting of each of these kinds of state."""
        return np.array([self.values.get(f"{kind}.{field}", 0.0) for kind in kinds])

    def changed(self, changes: Mapping[str, float]) -> "Hyperparameters":
        """With some settings replaced. Only a covariate's may be new."""
        for name in changes:
            if name not in self.values and not name.startswith(COVARIATE):
                check_choice("setting", name, self.values)
        return Hyperparameters(self.values | {name: float(changes[name]) for name in changes})


@cache
def defaults() -> Hyperparameters:
    """The settings that learning starts from. `scripts/fit_dynamic_defaults.py` writes them."""
    return Hyperparameters.of(json.loads(files(__package__).joinpath("defaults.json").read_text()))


class Owner(IntEnum):
    """Whose states a match reads: the columns of the filter's `places`.

    The first three are the home side's, and each is followed by the away side's.
    """

    LEAD = 0
    TOTAL = 2
    LEVEL = 4
    COMPETITION = 6
    COMMON = 7
    GROUND = 8
    """The home side's, if it is in no league. These states follow those of its total."""


class Weight(IntEnum):
    """The columns of a match's covariates. Each of the user's covariates adds two more."""

    NONE = 0
    ONE = 1
    AT_HOME = 2
    NEUTRAL = 3
    DEPARTURE = 4
    AWAY_DEPARTURE = 5
    LEVEL = 6
    """1 if the sides have different levels. A shared one would cancel, so then it is 0."""
    AWAY_LEVEL = 7
    RUBBER_LEAD = 8
    RUBBER_TOTAL = 9
    DIFFERENCE = 10
    """The difference in strength between the sides, which the filter itself fills in."""
    UNATTACHED_AT_HOME = 11


class Component(NamedTuple):
    """A kind of state that each owner has, and the columns of its weights in lead and total."""

    name: str
    owner: Owner
    lead: int = Weight.NONE
    total: int = Weight.NONE
    channels: tuple[str, ...] = CHANNELS
    """It exists only if one of these is in the data."""


# Saved fits hold each owner's states in this order.
_COMPONENTS = (
    # A club's long-run departure, its present squad's over a few seasons, and its recent form.
    *(Component(name, Owner.LEAD, Weight.DEPARTURE) for name in DEPARTURE),
    # How far a club's shots, and the market's view of it, stray from its goals.
    Component("chances", Owner.LEAD, Weight.DEPARTURE, channels=STATISTICS),
    Component("market_lead", Owner.LEAD, Weight.DEPARTURE, channels=("odds",)),
    Component("team_home", Owner.LEAD, Weight.AT_HOME),
    # How many goals a club's matches have, and how far its shots and the market stray from that.
    Component("pace", Owner.TOTAL, total=Weight.ONE),
    Component("tempo", Owner.TOTAL, total=Weight.ONE, channels=STATISTICS),
    Component("market_total", Owner.TOTAL, total=Weight.ONE, channels=("odds",)),
    Component("market_pace", Owner.TOTAL, total=Weight.ONE, channels=("totals",)),
    Component("level", Owner.LEVEL, Weight.LEVEL),
    Component("competition_rate", Owner.COMPETITION, total=Weight.ONE),
    Component("competition_home", Owner.COMPETITION, Weight.AT_HOME),
    # How much more than usual a difference in strength counts in the competition.
    Component("competition_spread", Owner.COMPETITION, Weight.DIFFERENCE),
    Component("competition_dead_rubber", Owner.COMPETITION, Weight.RUBBER_LEAD),
    *(
        Component(f"{channel}_rate", Owner.COMPETITION, total=Weight.ONE, channels=(channel,))
        for channel in CHANNELS[1:]
    ),
    *(
        Component(f"{channel}_home", Owner.COMPETITION, Weight.AT_HOME, channels=(channel,))
        for channel in (*STATISTICS, "odds")
    ),
    Component("unattached_home", Owner.GROUND, Weight.UNATTACHED_AT_HOME),
    Component("rate", Owner.COMMON, total=Weight.ONE),
    Component("home", Owner.COMMON, Weight.AT_HOME),
    Component("neutral", Owner.COMMON, total=Weight.NEUTRAL),
    Component("dead_rubber", Owner.COMMON, Weight.RUBBER_LEAD),
    Component("dead_rubber_total", Owner.COMMON, total=Weight.RUBBER_TOTAL),
)
_OTHER_KINDS = ("", "unattached", "outsiders", "promoted", "relegated")
"""Kinds with no slot of their own: `UNUSED`; the level of a team in no league, such as a national
team; and where such a team, a promoted club and a relegated club usually start."""
_AWAY_WEIGHT: dict[int, int] = {
    Weight.NONE: Weight.NONE,
    Weight.DEPARTURE: Weight.AWAY_DEPARTURE,
    Weight.LEVEL: Weight.AWAY_LEVEL,
}
"""For the states that both sides have: the away side's weight in the lead, by the home side's."""


@dataclass(frozen=True)
class Structure:
    """The states that some data and options call for. `terms` names the rates' covariates."""

    channels: tuple[str, ...]
    home_advantage: str
    dead_rubber: bool
    terms: tuple[str, ...]

    def _has(self, component: Component) -> bool:
        """Whether the options and the data call for this kind of state."""
        name = component.name
        if "dead_rubber" in name:
            return self.dead_rubber
        if name == "team_home":
            return self.home_advantage == "team"
        if name in ("competition_home", "unattached_home"):
            return self.home_advantage == "competition"
        if name.endswith(("home", "neutral")) and self.home_advantage == "none":
            return False
        return not set(component.channels).isdisjoint(self.channels)

    @cached_property
    def _components(self) -> list[Component]:
        components = list(filter(self._has, _COMPONENTS))
        for number, term in enumerate(self.terms):
            column = len(Weight) + 2 * number
            components.append(Component(COVARIATE + term, Owner.COMMON, column, column + 1))
        return components

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """The name of each kind of state, as the filter numbers them."""
        return (*_OTHER_KINDS, *(component.name for component in self._components))

    @cached_property
    def kinds_of(self) -> dict[Owner, tuple[int, ...]]:
        """The kinds of each owner's states, in the order of their places."""
        return {
            owner: tuple(self.kinds.index(c.name) for c in self._components if c.owner == owner)
            for owner in Owner
        }

    @cached_property
    def _named_slots(self) -> dict[tuple[int, int, int, int], str]:
        """The name of each state that a match reads, keyed by where it is and how it enters.

        A key is its owner, its position among the owner's states, and the columns of covariates
        that multiply it in the lead and in the total. The away side's owner follows the home
        side's.
        """
        slots: dict[tuple[int, int, int, int], str] = {}
        for owner in Owner:
            own = [component for component in self._components if component.owner == owner]
            for offset, (name, _, lead, total, _) in enumerate(own):
                slots[owner, offset, lead, total] = name
                if owner < Owner.COMPETITION and lead in _AWAY_WEIGHT:
                    slots[owner + 1, offset, _AWAY_WEIGHT[lead], total] = name
        return slots

    @cached_property
    def slots(self) -> Records:
        """The filter's `SLOT` for each state that a match reads."""
        return np.array(list(self._named_slots), SLOT)

    def slots_holding(self, *names: str) -> Bools:
        """For each state that a match reads, whether it is of one of these kinds."""
        return np.array([name in names for name in self._named_slots.values()])

    def noise(self, hyper: Hyperparameters) -> Floats:
        """The covariance of a match's Pearson residuals, home and away on each channel in turn.

        A channel is goals, or another kind of evidence such as shots. The settings describe the
        residuals' difference (lead) and sum (total), each over √2, which are uncorrelated.
        """
        lead = self._channel_noise(hyper, "lead_noise")
        total = self._channel_noise(hyper, "total_noise")
        noise = np.empty((2 * len(lead),) * 2)
        noise[::2, ::2] = noise[1::2, 1::2] = (total + lead) / 2
        noise[::2, 1::2] = noise[1::2, ::2] = (total - lead) / 2
        return noise

    def _channel_noise(self, hyper: Hyperparameters, group: str) -> Floats:
        """The covariance between channels of the noise in the lead, or of that in the total."""
        sd = np.array([hyper[f"{group}.{channel}"] for channel in self.channels])
        correlation = np.eye(len(sd))
        for (i, first), (j, second) in combinations(enumerate(self.channels), 2):
            if second in COUNTED:
                correlation[i, j] = correlation[j, i] = hyper[f"{group}.{first}_with_{second}"]
        covariance: Floats = correlation * sd * sd[:, None]
        return covariance

    def process(self, hyper: Hyperparameters) -> Process:
        """How the states move and are observed, in the form that the filter takes.

        The filter also reports each side's league level, departure from that level, and pace of
        scoring. `watched_parts` unpacks those sums.
        """
        # A level shows in each channel as a club's strength does.
        shown_as = ["strength" if name == "level" else name for name in self._named_slots.values()]
        parts = (
            self.slots_holding("level"),
            self.slots_holding(*DEPARTURE),
            self.slots_holding("pace"),
        )
        side_of_slot = self.slots["owner"] % 2
        return Process(
            slots=self.slots,
            loadings=np.column_stack([hyper.by_kind(shown_as, c) for c in self.channels]),
            drift=hyper.by_kind(self.kinds, "drift") ** 2,
            decay=hyper.by_kind(self.kinds, "decay"),
            noise=self.noise(hyper),
            outlier=hyper["leagues.outlier"],
            in_difference=np.array([k in (*DEPARTURE, "level", "unattached") for k in self.kinds]),
            difference_column=int(Weight.DIFFERENCE),
            fast_kind=self.kinds.index("form"),
            volatility_sd=hyper["leagues.volatility"],
            watched=np.array([part & (side_of_slot == side) for part in parts for side in (0, 1)]),
        )


def watched_parts(sums: Floats) -> Floats:
    """Unpack the filter's reports on both sides (matches × 6) as parts × matches × home and away.

    The parts are the league's level, the club's departure from it, and its pace of scoring.
    """
    return sums.reshape(-1, 3, 2).swapaxes(0, 1)
