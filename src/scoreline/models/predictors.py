"""From a fit's strengths to fixtures' linear predictors, where forecasts and simulations start.

A user's adjustments, such as for an injury, are offsets on the predictors.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from scoreline.arrays import Bools, Dates, Floats, Ints
from scoreline.data import Matches
from scoreline.data.matches import read_day
from scoreline.errors import ScorelineError, listed
from scoreline.families import Family
from scoreline.forecasts import Forecast
from scoreline.forecasts.forecast import ParameterDraws, moved_draws
from scoreline.inference.design import Design
from scoreline.models.dynamic.outside import NO_RATINGS, OutsideRatings
from scoreline.models.options import INTERVAL_DRAWS, Options, check_log_goals


class Marginal(NamedTuple):
    """The distribution of each fixture's predictors taken alone, as `Forecast` takes it.

    `nodes` (predictors × columns × nodes) and `weights` are a quadrature rule; None means equal
    weights. `draws` gives a sample for intervals. A column is one fixture's nodes, and `columns`
    gives each fixture's column, unless they are simply in order.
    """

    nodes: Floats
    weights: Floats | None
    draws: ParameterDraws
    columns: Ints | None

    @classmethod
    def joined(cls, parts: list[tuple[Ints, "Marginal"]]) -> "Marginal":
        """Join parts that are each a pair: some fixtures' rows, and the `Marginal` of those.

        The parts have the same weights, and between them they cover each row once.
        """
        columns = np.empty(sum(len(rows) for rows, _ in parts), dtype=np.int64)
        firsts = np.cumsum([0, *(part.nodes.shape[1] for _, part in parts[:-1])])
        for first, (rows, part) in zip(firsts, parts, strict=True):
            columns[rows] = first + (np.arange(len(rows)) if part.columns is None else part.columns)
        nodes = np.hstack([part.nodes for _, part in parts])
        draws = partial(_joined_draws, [part.draws for _, part in parts], firsts)
        return cls(nodes, part.weights, draws, columns)


def _joined_draws(parts: list[ParameterDraws], firsts: Ints, columns: Ints) -> Floats:
    """Predictors × these `columns` × draws, each column drawn by the part that holds it.

    A column stands for a fixture, or for identical ones. Part i holds those from `firsts[i]` on.
    """
    part = firsts.searchsorted(columns, side="right") - 1
    by_part = [draws(columns[part == at] - firsts[at]) for at, draws in enumerate(parts)]
    grouped = np.argsort(part, kind="stable")
    return np.hstack(by_part)[:, np.argsort(grouped)]


class Joint(NamedTuple):
    """All fixtures' predictors together. `draw(rng, runs)` gives coefficients × runs."""

    design: Design
    draw: Callable[[np.random.Generator, int], Floats]

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        """Predictors × fixtures × runs."""
        return self.design.predictors(self.draw(rng, runs))

    def draws_of(self, rows: Ints) -> Floats:
        """Predictors × these fixtures × the fixed sample that intervals use."""
        some = self._replace(design=self.design.take(rows))
        return some.sample(np.random.default_rng(0), INTERVAL_DRAWS)


class Strengths(ABC):
    """What a method has estimated from some results. It is immutable."""

    @property
    def outside(self) -> OutsideRatings:
        """The dated ratings that it has taken in."""
        return NO_RATINGS

    @classmethod
    @abstractmethod
    def fit(cls, matches: Matches, options: Options, start: "Strengths | None" = None) -> Self:
        """Estimate them by the options' method, beginning from earlier ones if given."""

    @property
    @abstractmethod
    def family(self) -> Family:
        """The family whose predictors these strengths give."""

    @property
    @abstractmethod
    def results(self) -> Matches:
        """The played matches that were fitted."""

    @abstractmethod
    def statistics(self) -> tuple[float, int, tuple[str, ...]]:
        """The log-likelihood, the number of parameters, and notes on the fitting."""

    @abstractmethod
    def marginal(self, fixtures: Matches) -> Marginal:
        """Each checked fixture's predictors alone. A team without results is a newcomer."""

    @abstractmethod
    def joint(self, fixtures: Matches) -> Joint:
        """The predictors of all those fixtures together, for simulating them."""

    @abstractmethod
    def ratings(self, level: float) -> pd.DataFrame:
        """Indexed by team: `rating`, `low`, `high`, then `attack` and `defence` if it has them.

        `level` is the intervals' coverage, such as 0.95.
        """

    @abstractmethod
    def summary(self, level: float) -> pd.DataFrame:
        """Indexed by parameter: `estimate`, `std_error`, `low`, `high`.

        `level` is the intervals' coverage, such as 0.95.
        """

    def newcomer_notes(self, fixtures: Matches, new: list[str]) -> list[str]:
        """Notes on how the `new` teams of some fixtures, which have no results, are rated."""
        return [f"no results for {listed(new)}: rated as a newly promoted club"]


@dataclass(frozen=True, eq=False)
class FixturePredictors:
    """The distribution of some fixtures' predictors, in two forms that are computed on demand.

    `offsets` (predictors × fixtures) are added to both. The half-time scores of `results` tell a
    forecast how goals divide between the halves.
    """

    family: Family
    fixtures: Matches
    marginal: Callable[[], Marginal]
    joint: Callable[[], Joint]
    offsets: Floats | None = None
    notes: tuple[str, ...] = ()
    results: Matches | None = None

    def forecast(self, single: bool = False) -> Forecast:
        """The forecast of the fixtures. With `single`, its answers are scalars."""
        nodes, weights, draws, index = self.marginal()
        if self.offsets is not None:
            # Fixtures that shared a column may have different offsets, so each gets its own.
            columns = np.arange(len(self.fixtures)) if index is None else index
            nodes = nodes[:, columns] + self.offsets[..., None]
            draws = partial(moved_draws, draws, columns, self.offsets, np.ones(len(columns)))
            index = None
        return Forecast(
            self.family,
            nodes,
            self.fixtures,
            weights=weights,
            single=single,
            index=index,
            draws=draws,
            notes=self.notes,
            results=self.results,
        )

    @cached_property
    def design(self) -> Design:
        """The map from the coefficients that `draw` gives to the fixtures' predictors."""
        design = self._joint.design
        if self.offsets is None:
            return design
        return replace(design, offsets=design.offsets + self.offsets)

    def draw(self, rng: np.random.Generator, runs: int) -> Floats:
        """Coefficients × runs. Each run is one joint draw of everything uncertain."""
        return self._joint.draw(rng, runs)

    @cached_property
    def _joint(self) -> Joint:
        return self.joint()


class Adjustment(NamedTuple):
    """Adds `attack` to the log of a team's scoring rate, and `defence` to that of its opponents.

    It holds from the day `start` to the day `end`, both included. None is no limit.
    """

    team: str
    attack: float
    defence: float
    start: str | None
    end: str | None

    @classmethod
    def checked(
        cls, team: str, attack: float, defence: float, start: object, end: object
    ) -> "Adjustment":
        """The adjustment that a user's arguments describe, unless they are refused."""
        check_log_goals("attack", attack)
        check_log_goals("defence", defence)
        first = None if start is None else str(read_day("start", start))
        last = None if end is None else str(read_day("end", end))
        if first and last and first > last:
            raise ScorelineError(f"the adjustment would end on {last}, before it starts on {first}")
        return cls(team, float(attack), float(defence), first, last)

    def __str__(self) -> str:
        amounts = {"attack": self.attack, "defence": self.defence}
        changes = ", ".join(f"{name} {amount:+g}" for name, amount in amounts.items() if amount)
        since = f" from {self.start}" if self.start else ""
        until = f" to {self.end}" if self.end else ""
        return f"adjusted {self.team}: {changes or 'no change'}{since}{until}"

    def holds(self, days: Dates) -> Bools:
        """On which of these days it holds. An unknown day is within any limits."""
        too_early = days < np.datetime64(self.start, "D")
        too_late = days > np.datetime64(self.end, "D")
        return ~(too_early | too_late)


def rate_offsets(
    adjustments: Sequence[Adjustment], fixtures: Matches, undated: np.datetime64
) -> Floats:
    """2 × fixtures: what the adjustments add to the home and away log scoring rates.

    A fixture without a date is played on the day `undated`.
    """
    offsets = np.zeros((2, len(fixtures)))
    days = np.full(len(fixtures), undated)
    if fixtures.date is not None:
        days = np.where(np.isnat(fixtures.date), undated, fixtures.date)
    for adjustment in adjustments:
        if adjustment.team in fixtures.teams:
            team = fixtures.teams.index(adjustment.team)
            plays = (np.array([fixtures.home, fixtures.away]) == team) & adjustment.holds(days)
            offsets += adjustment.attack * plays + adjustment.defence * plays[::-1]
    return offsets
