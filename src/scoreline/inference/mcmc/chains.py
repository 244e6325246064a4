"""What the samplers share: whitened coordinates, warm-up, and running until convergence."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from scoreline.arrays import Bools, Floats, Ints
from scoreline.errors import ConvergenceError
from scoreline.inference.mcmc.draws import Diagnostics, diagnose

LogDensity = Callable[[Floats, bool], tuple[Floats, Floats]]
"""From positions (dimensions × chains) to their log densities and, if asked, gradients."""

# The lengths of the first windows of warm-up. Later ones double, up to the longest.
_FIRST_WINDOWS = (8, 16)
_LONGEST_WINDOW = 512
# Warm-up ends once a window spans this many autocorrelation times.
_TIMES_PER_WINDOW = 6
# The most that the log density may fall over one standard deviation. A normal's falls by a half.
_MAX_FALL = 4.0
# The draws of all the chains together before convergence is first checked.
_FIRST_DRAWS = 4_800
# Past this many, draws are thinned as sampling goes on, so that a saved fit stays small.
_MAX_KEPT = 9_600
_SHORTEST_CHAIN = 8


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """The affine map position = centre + factor @ whitened.

    It is fitted so that the whitened posterior is close to standard normal. `centre` is a column.
    """

    centre: Floats
    factor: Floats

    def position(self, whitened: Floats) -> Floats:
        """Positions (dimensions × draws), from whitened ones."""
        position: Floats = self.centre + self.factor @ whitened
        return position

    def whiten(self, position: Floats) -> Floats:
        """The inverse of `position`."""
        return np.linalg.solve(self.factor, position - self.centre)

    def matched_to_draws(self, whitened: Floats) -> "Preconditioner":
        """Refitted to the mean and covariance of draws: dimensions × chains × iterations.

        It changes only the principal axes whose spread differs from 1 by more than sampling noise,
        whose size the Marchenko-Pastur law gives.
        """
        flat = whitened.reshape(len(whitened), -1)
        dimensions, draws = flat.shape
        sds, axes = _principal_axes(np.cov(flat))
        times = autocorrelation_times(np.tensordot(axes.T, whitened, 1))
        noise = np.sqrt(dimensions * times / draws)
        sds = np.where(np.abs(np.log(sds)) < noise, 1.0, np.maximum(sds, 0.3))
        return self._composed(flat.mean(axis=1), axes * sds)

    def matched_to_gradients(self, whitened: Floats, gradients: Floats) -> "Preconditioner":
        """Refitted so that draws (dimensions × draws) and their gradients have equal covariances.

        This minimises the Fisher divergence, and has no sampling error if the posterior is normal.
        """
        dimensions, draws = whitened.shape
        # The ridge keeps both covariances invertible when the draws are few.
        ridge = np.eye(dimensions) * (0.2 * dimensions / draws)
        # The new covariance Σ solves Σ cov(gradients) Σ = cov(draws), and `factor` is its root.
        gradient_sds, axes = _principal_axes(np.cov(gradients) + ridge)
        root = axes * gradient_sds
        sds, rotation = _principal_axes(root.T @ (np.cov(whitened) + ridge) @ root)
        factor = axes / gradient_sds @ rotation * np.sqrt(sds)
        centre = whitened.mean(axis=1) + factor @ (factor.T @ gradients.mean(axis=1))
        return self._composed(centre, factor)

    def matched_to_boundary(self, positions: Floats, narrowed: int) -> "Preconditioner":
        """Centred on draws that a boundary confines, and narrowed along their tightest axes.

        `narrowed` is the number of those axes. They go only part of the way to the draws' spread,
        since the smallest spreads of few draws are underestimates.
        """
        whitened = self.whiten(positions)
        sds, axes = _principal_axes(np.cov(whitened))
        sds = np.where(np.arange(len(sds)) < narrowed, np.minimum(sds, 1) ** 0.6, 1.0)
        return self._composed(whitened.mean(axis=1), axes * sds)

    def _composed(self, centre: Floats, factor: Floats) -> "Preconditioner":
        """This map, applied after a further one within its whitened coordinates."""
        return Preconditioner(self.position(centre[:, None]), self.factor @ factor)


def _principal_axes(covariance: Floats) -> tuple[Floats, Floats]:
    """The standard deviations along the principal axes, smallest first, and the axes as columns."""
    variances, axes = np.linalg.eigh(np.atleast_2d(covariance))
    return np.sqrt(np.maximum(variances, 1e-12)), axes


def autocorrelation_times(draws: Floats) -> Floats:
    """Each coordinate's rough autocorrelation time, from dimensions × chains × iterations.

    An AR(1) chain with correlation r has the time (1 + r) / (1 - r), and its mean squared step is
    2 (1 - r) times its variance.
    """
    squared_step = np.mean(np.diff(draws) ** 2, axis=(1, 2)) / draws.var(axis=(1, 2))
    times: Floats = np.maximum(4 / np.fmax(squared_step, 1e-3) - 1, 1)
    return times


class Chains(ABC):
    """Several Markov chains. Callers silence floating-point warnings, since proposals may overflow.

    `whitened` is their current state, as dimensions × chains.
    """

    count: ClassVar[int]
    """The number of chains."""
    max_evaluations: ClassVar[int]
    """The cap on evaluations of the density per chain, past which sampling gives up."""

    def __init__(
        self, density: LogDensity, preconditioner: Preconditioner, rng: np.random.Generator
    ) -> None:
        self.density = density
        self.rng = rng
        self.evaluations = 0
        self.divergent: list[Bools] = []
        """For each transition since warm-up, the chains whose path diverged."""
        self.energy: list[Floats] = []
        """For each Hamiltonian transition since warm-up, each chain's energy as it set out."""
        self.preconditioner = self._narrowed(preconditioner)
        self.whitened = self._starting_points()
        self._start_window()

    @abstractmethod
    def advance(self, tuning: float = 0.0) -> None:
        """Move every chain on by one draw. In warm-up, `tuning` is the rate of adaptation."""

    @abstractmethod
    def _start_window(self) -> None:
        """Recompute what is cached about the current state, after the preconditioner changes."""

    def warm_up(self) -> None:
        """Tune the moves and refit the preconditioner to all chains, in ever longer windows.

        A window is a run of draws between refits. They double until one spans several of the
        slowest coordinate's autocorrelation times.
        """
        for length in _FIRST_WINDOWS:
            slowest = self._run_window(length)
        while length < min(_TIMES_PER_WINDOW * slowest, _LONGEST_WINDOW):
            length *= 2
            slowest = self._run_window(length)
        # The last window tunes the moves to the final preconditioner.
        for step in range(length):
            self.advance(tuning=2 / (4 + step))

    def run(self, length: int, stride: int = 1) -> Floats:
        """Advance, and keep every `stride`-th position: dimensions × chains × length."""
        kept = np.empty((length, *self.whitened.shape))
        for draw in kept:
            for _ in range(stride):
                self.advance()
            draw[:] = self.whitened
        kept = kept.transpose(1, 2, 0)
        return self.preconditioner.position(kept.reshape(len(kept), -1)).reshape(kept.shape)

    def divergences(self, length: int) -> Ints:
        """How many transitions diverged on the way to each kept draw: chains × length."""
        if not self.divergent:
            return np.zeros((self.count, length), dtype=int)
        first_transitions = np.arange(length) * len(self.divergent) // length
        return np.add.reduceat(np.array(self.divergent, dtype=int), first_transitions).T

    def energies(self, length: int) -> Floats | None:
        """The energy on the way to each kept draw: chains × length. A random walk has none."""
        if not self.energy:
            return None
        return np.array(self.energy)[np.arange(length) * len(self.energy) // length].T

    def _run_window(self, length: int) -> float:
        """Run a window of warm-up, and refit. Returns the longest autocorrelation time in it."""
        window = np.empty((*self.whitened.shape, length))
        for step in range(length):
            self.advance(tuning=(2 + step) ** -0.5)
            window[..., step] = self.whitened
        position = self.preconditioner.position(self.whitened)
        self.preconditioner = self._refit(window)
        self.whitened = self.preconditioner.whiten(position)
        self._start_window()
        return float(autocorrelation_times(window).max())

    def _refit(self, window: Floats) -> Preconditioner:
        """The preconditioner for the next window, from this one's whitened draws."""
        return self.preconditioner.matched_to_draws(window)

    def _evaluate(self, whitened: Floats, gradient: bool) -> tuple[Floats, Floats]:
        """The log density at whitened points, and if asked for, its gradient by the position."""
        self.evaluations += 1
        return self.density(self.preconditioner.position(whitened), gradient)

    def _accept(self, log_ratio: Floats) -> Bools:
        """The Metropolis test for each chain, given its log acceptance ratio. NaN fails it."""
        # Minus an exponential draw is the log of a uniform one.
        return log_ratio > -self.rng.standard_exponential(self.count)

    def _narrowed(self, preconditioner: Preconditioner) -> Preconditioner:
        """The preconditioner, narrowed wherever it is much wider than the posterior.

        Each principal axis is halved until the log density, one sd either side of the centre, is on
        average within `_MAX_FALL` of the centre's.
        """
        centre = preconditioner.centre
        axes, sds, _ = np.linalg.svd(preconditioner.factor)
        factor = axes * sds
        floor = self.density(centre, False)[0] - _MAX_FALL
        for first in range(0, len(factor), self.count):
            batch = factor[:, first : first + self.count]
            for _ in range(30):
                ends = [self.density(centre + sign * batch, False)[0] for sign in (-1, 1)]
                # An end outside the valid region says nothing of the curvature, so use the other.
                inside = np.where(np.isneginf(ends), ends[::-1], ends)
                too_wide = ~(inside.mean(axis=0) > floor)
                if not too_wide.any():
                    break
                batch[:, too_wide] /= 2
        return Preconditioner(centre, factor)

    def _starting_points(self) -> Floats:
        """Standard normal draws, each shrunk to the centre until its log density is plausible."""
        dimensions = len(self.preconditioner.factor)
        whitened = self.rng.standard_normal((dimensions, self.count))
        # At a typical draw, a standard normal's log density is dimensions / 2 below its peak.
        floor = self._evaluate(np.zeros_like(whitened), gradient=False)[0] - dimensions - 10
        for _ in range(60):
            too_low = ~(self._evaluate(whitened, gradient=False)[0] > floor)
            if not too_low.any():
                return whitened
            whitened[:, too_low] *= 0.7
        raise ConvergenceError("sampling cannot start: the posterior has no density near its mode")


def sample(
    chains: Chains, watched: Callable[[Floats], Floats], draws: int | None
) -> tuple[Floats, Diagnostics]:
    """Warm up and run. Returns positions (dimensions × chains × iterations) and their diagnostics.

    `watched` maps positions to the parameters that are diagnosed. It takes `draws` in all, rounded
    up to fill the chains, or else as many as convergence needs.
    """
    with np.errstate(all="ignore"):
        chains.warm_up()
        length = max(math.ceil((draws or _FIRST_DRAWS) / chains.count), _SHORTEST_CHAIN)
        kept = chains.run(length)
        stride = 1
        while True:
            diagnostics = diagnose(watched(kept))
            if draws is not None or diagnostics.converged:
                return kept, diagnostics
            if chains.evaluations >= chains.max_evaluations:
                raise ConvergenceError(
                    f"sampling did not converge within its cap of {chains.max_evaluations:,} "
                    f"evaluations a chain: {diagnostics}; the data may be too few for this model "
                    "or prior, and `draws` takes a fixed number regardless"
                )
            if kept[0].size >= _MAX_KEPT:
                kept = kept[..., 1::2]
                stride *= 2
            kept = np.concatenate([kept, chains.run(length // 2, stride)], axis=2)
