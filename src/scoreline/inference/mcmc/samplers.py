"""The three samplers: Hamiltonian Monte Carlo, Gibbs, and random-walk Metropolis."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from scoreline.arrays import Bools, Floats, Ints
from scoreline.inference.mcmc.chains import (
    Chains,
    LogDensity,
    Preconditioner,
    autocorrelation_times,
)
from scoreline.inference.mcmc.posterior import PosteriorDensity

# The angle through which a Hamiltonian path turns, in radians: just over a quarter turn.
_PATH_ANGLE = 1.7
_FEWEST_STEPS = 2
_MOST_STEPS = 24
# The acceptance rates that warm-up aims for.
_HAMILTONIAN_ACCEPTANCE = 0.72
_RANDOM_WALK_ACCEPTANCE = 0.234
# The cap on each component of the force, times the step size.
_MAX_KICK = 4.0
# A path has diverged if it gains this much energy. With capped kicks, not even Neal's funnel
# reaches the usual 1,000.
_DIVERGENT = 50.0
# If more than this share of paths end outside the valid region, its boundary shapes the posterior.
_MAX_ESCAPES = 0.03
# The number of axes that the preconditioner then narrows.
_BOUNDARY_AXES = 3
# Jumps begin once a window of at least this length finds a slow coordinate...
_WINDOW_FOR_JUMPS = 32
# ...which is one whose autocorrelation time is this many times the median.
_SLOW = 2.0
# The jumps' kernel widths, in the draws' sds. The few wide kernels reach what warm-up missed.
_KERNEL_WIDTHS = np.repeat([0.35, 1.5], [112, 16])


class Hamiltonian(Chains):
    """Split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal, 2014).

    In whitened coordinates q, log p(q) = -q²/2 + r(q) with a small remainder r. Motion under the
    normal part is a rotation of (q, momentum), which is taken exactly, between kicks by the force
    ∇r. So only r limits the step size, and a quarter turn of two or three steps gives a nearly
    independent draw. Warm-up tunes the step size on the acceptance rate.
    """

    count = 16
    max_evaluations = 60_000

    step_size = 0.6
    _jumps: "_Jumps | None" = None
    _slow_coordinates: Ints | None = None

    def _start_window(self) -> None:
        self._value, self._force = self._value_and_force(self.whitened)
        self._window_forces: list[Floats] = []
        self._window_escapes: list[Bools] = []

    def advance(self, tuning: float = 0.0) -> None:
        """Try an independence jump if warm-up set any up, and then one Hamiltonian path.

        A path alternates kicks, which add the force to the momentum, with exact rotations of (q,
        momentum). A positive `tuning` is warm-up's rate of adapting the step size.
        """
        if self._jumps is not None:
            proposal, log_correction = self._jumps.propose(self.whitened, self.rng)
            value, force = self._value_and_force(proposal)
            self._move_if_accepted(value - self._value + log_correction, proposal, value, force)
        steps = min(max(math.ceil(_PATH_ANGLE / self.step_size - 0.3), _FEWEST_STEPS), _MOST_STEPS)
        # Paths of random length cannot fall into step with a period of the motion.
        jitter = self.rng.uniform(0.7, 1.3, self.count)
        angle = min(_PATH_ANGLE / steps, 1.2 * self.step_size) * jitter
        cos = np.cos(angle)
        sin = np.sin(angle)
        q = self.whitened
        force = self._force
        momentum = self.rng.standard_normal(q.shape)
        first_energy = _kinetic_energy(momentum) - self._value
        stayed_valid = np.ones(self.count, dtype=bool)
        for step in range(steps):
            momentum += (angle if step else angle / 2) * force
            q, momentum = cos * q + sin * momentum, cos * momentum - sin * q
            value, force = self._value_and_force(q, momentum)
            stayed_valid &= value != -np.inf
        momentum += angle / 2 * force
        log_ratio = first_energy + value - _kinetic_energy(momentum)
        self._move_if_accepted(log_ratio, q, value, force)
        if tuning:
            self._tune(log_ratio, value == -np.inf, tuning)
        else:
            # A path that leaves the valid region misses its kicks, so its energy means little.
            self.divergent.append(~(log_ratio > -_DIVERGENT) & stayed_valid)
            self.energy.append(first_energy)

    def _move_if_accepted(
        self, log_ratio: Floats, proposal: Floats, value: Floats, force: Floats
    ) -> None:
        """Move each chain that passes the Metropolis test, and keep its new value and force."""
        accepted = self._accept(log_ratio)
        self.whitened = np.where(accepted, proposal, self.whitened)
        self._value = np.where(accepted, value, self._value)
        self._force = np.where(accepted, force, self._force)

    def _value_and_force(self, q: Floats, momentum: Floats | None = None) -> tuple[Floats, Floats]:
        """The log density at whitened points q, and the force: its gradient less a normal's, -q.

        Outside the valid region there is no force, and `momentum` is reflected off the boundary if
        the gradient gives its normal. The force is capped, so that a diverging path stays where the
        density is cheap to evaluate. Both depend on position alone, so paths stay reversible.
        """
        value, gradient = self._evaluate(q, gradient=True)
        force = self.preconditioner.factor.T @ gradient + q
        all_inside = math.isfinite(force.sum() + value.sum())
        if not all_inside:
            outside = ~np.isfinite(force.sum(axis=0) + value)
            if momentum is not None:
                normal = np.where(outside, force / np.linalg.norm(force, axis=0), 0)
                normal[:, ~np.isfinite(normal.sum(axis=0))] = 0
                momentum -= 2 * normal * np.vecdot(normal.T, momentum.T)
            force[:, outside] = 0
        cap = _MAX_KICK / self.step_size
        return value, np.maximum(np.minimum(force, cap), -cap)

    def _tune(self, log_ratio: Floats, escaped: Bools, rate: float) -> None:
        """Move the step size towards the target acceptance rate, and keep what `_refit` needs.

        `escaped` marks the paths that ended outside the valid region.
        """
        self._window_forces.append(self._force)
        self._window_escapes.append(escaped)
        acceptance = np.exp(np.fmin(log_ratio, 0)) * ~np.isnan(log_ratio)
        # Shorter steps do little to keep a path valid, so an escape counts as half a rejection.
        excess = acceptance.mean() + escaped.mean() / 2 - _HAMILTONIAN_ACCEPTANCE
        self.step_size = min(self.step_size * math.exp(1.5 * rate * excess), 1.0)

    def _refit(self, window: Floats) -> Preconditioner:
        """The next preconditioner, fitted to a window of whitened draws and their gradients.

        `window` is dimensions × chains × iterations. Once a coordinate is found to mix slowly, it
        also sets up independence jumps along the two slowest.
        """
        dimensions, _, length = window.shape
        draws = window.reshape(dimensions, -1)
        # A force is the gradient plus the whitened position.
        gradients = np.stack(self._window_forces, axis=-1).reshape(draws.shape) - draws
        refitted = self.preconditioner.matched_to_gradients(draws, gradients)
        positions = self.preconditioner.position(draws)
        often_left_valid_region = np.mean(self._window_escapes) > _MAX_ESCAPES
        if often_left_valid_region:
            # Gradients ignore a boundary, and may point to a centre beyond it. The first window
            # has too few draws to show which axes to narrow.
            narrowed = _BOUNDARY_AXES if length > 8 else 0
            refitted = refitted.matched_to_boundary(positions, narrowed)
        if self._slow_coordinates is None and length >= _WINDOW_FOR_JUMPS:
            times = autocorrelation_times(positions.reshape(window.shape))
            if times.max() > _SLOW * np.median(times):
                self._slow_coordinates = times.argsort()[-2:]
        if self._slow_coordinates is not None:
            directions = refitted.factor[self._slow_coordinates]
            self._jumps = _Jumps(directions, refitted.whiten(positions), self.rng)
        return refitted


def _kinetic_energy(momentum: Floats) -> Floats:
    """Half the squared length of each chain's momentum."""
    return np.asarray(np.vecdot(momentum.T, momentum.T) / 2)


class _Jumps:
    """Independence proposals along a few `directions` (rows) in which the posterior is not normal.

    They come from a kernel density estimate of the whitened `draws` along those directions, and
    leave the others as they are. A jump can cross between two modes, which a Hamiltonian path
    seldom does.
    """

    def __init__(self, directions: Floats, draws: Floats, rng: np.random.Generator) -> None:
        axes, _ = np.linalg.qr(directions.T)
        projected = axes.T @ draws
        root = np.linalg.cholesky(np.cov(projected) + 1e-9 * np.eye(len(projected)))
        # The maps to and from coordinates in which the projected draws have unit covariance.
        self._into = np.linalg.solve(root, axes.T)
        self._back = axes @ root
        self._centres = self._into @ rng.choice(draws, len(_KERNEL_WIDTHS), axis=1)

    def propose(self, whitened: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A new whitened point for each chain, and the log of the Hastings correction."""
        old = self._into @ whitened
        kernels = rng.integers(len(_KERNEL_WIDTHS), size=whitened.shape[1])
        new = rng.normal(self._centres[:, kernels], _KERNEL_WIDTHS[kernels])
        return whitened + self._back @ (new - old), np.log(self._density(old) / self._density(new))

    def _density(self, points: Floats) -> Floats:
        """The mixture of normal kernels at each column of `points`, up to a constant factor."""
        squares = ((points[:, :, None] - self._centres[:, None]) ** 2).sum(axis=0)
        heights = np.exp(squares / (-2 * _KERNEL_WIDTHS**2))
        return np.asarray(heights @ _KERNEL_WIDTHS ** -len(points))


class Gibbs(Hamiltonian):
    """The Gibbs sampler of Karlis and Ntzoufras (2003), for families with latent counts.

    It draws the latent counts given the coefficients, then the coefficients given those. The second
    draw is from Poisson regressions, and has no closed form. It is one Metropolis-Hastings step,
    with a Hamiltonian proposal.
    """

    count = 4
    max_evaluations = 200_000

    def __init__(
        self, density: PosteriorDensity, preconditioner: Preconditioner, rng: np.random.Generator
    ) -> None:
        self._observed = density
        super().__init__(density, preconditioner, rng)

    def advance(self, tuning: float = 0.0) -> None:
        """Draw the latent counts, and then move the coefficients under their likelihood."""
        coefficients, _ = self._observed.unpack(self.preconditioner.position(self.whitened))
        complete = self._observed.likelihood.completed(coefficients, self.rng)
        self.density = replace(self._observed, likelihood=complete)
        self._value, self._force = self._value_and_force(self.whitened)
        super().advance(tuning)


class RandomWalk(Chains):
    """Random-walk Metropolis-Hastings, as in section 4.3 of Shahtahmassebi and Moyeed (2016).

    In d dimensions, proposals are normal with covariance c²Σ, from c = 2.4/√d and the curvature at
    the mode. Warm-up corrects both c and Σ. One draw is kept in every d proposals.

    The coordinate `positive`, if any, is the log of a parameter that gets a gamma proposal instead,
    with the current value as its mean and a fixed variance.
    """

    count = 8
    max_evaluations = 400_000

    step_size = 2.4
    """c√d."""

    def __init__(
        self,
        density: LogDensity,
        preconditioner: Preconditioner,
        rng: np.random.Generator,
        positive: int | None = None,
    ) -> None:
        self._positive = positive
        super().__init__(density, preconditioner, rng)

    def _start_window(self) -> None:
        self._value, _ = self._evaluate(self.whitened, gradient=False)
        self._inverse_factor = np.linalg.inv(self.preconditioner.factor)

    def advance(self, tuning: float = 0.0) -> None:
        """Make as many proposals as there are dimensions. `tuning` adapts the step size."""
        dimensions = len(self.whitened)
        sd = self.step_size / math.sqrt(dimensions)
        moves = 0
        for step in self.rng.normal(0, sd, (dimensions, dimensions, self.count)):
            proposal = self.whitened + step
            log_correction = np.zeros(self.count)
            if self._positive is not None:
                proposal, log_correction = self._with_gamma(proposal, self._positive, sd)
            value, _ = self._evaluate(proposal, gradient=False)
            accepted = self._accept(value - self._value + log_correction)
            self.whitened = np.where(accepted, proposal, self.whitened)
            self._value = np.where(accepted, value, self._value)
            moves += int(accepted.sum())
        acceptance = moves / self.whitened.size
        self.step_size *= math.exp(2 * tuning * (acceptance - _RANDOM_WALK_ACCEPTANCE))

    def _with_gamma(self, proposal: Floats, at: int, sd: float) -> tuple[Floats, Floats]:
        """The proposal with coordinate `at` redrawn from a gamma, and the log Hastings correction.

        `sd` is that of the normal proposals in whitened coordinates.
        """
        row = self.preconditioner.factor[at]
        centre = self.preconditioner.centre[at, 0]
        # In units of the gamma's sd, its rate is its mean, and its shape is the square of that.
        gamma_sd = sd * math.exp(centre) * math.sqrt(row @ row)
        old = np.exp(centre + row @ self.whitened) / gamma_sd
        new = self.rng.standard_gamma(old * old) / old
        shift = np.where(new > 0, np.log(new * gamma_sd) - centre - row @ proposal, 0)
        log_correction = _log_gamma_step(new, old) - _log_gamma_step(old, new)
        return proposal + self._inverse_factor[:, at, None] * shift, log_correction


def _log_gamma_step(start: Floats, end: Floats) -> Floats:
    """The log density of log `end`, if `end` is gamma with mean `start` and variance 1."""
    log_density: Floats = start**2 * np.log(start * end) - start * end - gammaln(start**2)
    return log_density
