"""Damped Newton ascent, for every family's likelihood with or without a normal prior.

Gains in the log-likelihood are judged in units of the largest weight, so that multiplying all the
weights by a constant changes nothing.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from scoreline.arrays import Floats
from scoreline.errors import ConvergenceError
from scoreline.inference.likelihood import Likelihood

# The search ends when the predicted gain is below this.
_TOLERANCE = 1e-10
# The same for a smooth approximation, whose maximum is itself only near the true one.
_RELAXED_TOLERANCE = 1e-6
# If the line search finds no gain, the fit has converged only if the predicted gain is below this.
_STALLED = 1e-5
_MAX_STEPS = 500
_LEAST_DAMPING = 1e-12
# No predictor moves further in a step, so that one wild step cannot strand it on a plateau.
_MAX_MOVE = 3.0
# A last step that moves no coefficient by this much is taken without evaluating the result.
_LAST_STEP = 1e-4
# Diverging coefficients are moved at most this many extra steps at once...
_MAX_EXTRA_STEPS = 9.0
# ...unless the predicted gain is below this, which shows that the others have settled.
_SETTLED = 1e-3


@dataclass(frozen=True, eq=False)
class NormalPrior:
    """Normal priors on the coefficients. A precision of zero is flat.

    They are independent, except that the precision matrix has `coupling` between the coefficients
    of one of the `coupled` spans and their counterparts in the other.
    """

    mean: Floats
    precision: Floats
    coupled: tuple[slice, slice] = (slice(0), slice(0))
    coupling: float = 0.0

    def pull(self, coefficients: Floats) -> Floats:
        """The gradient of the log density."""
        gap = self.mean - coefficients
        pull: Floats = self.precision * gap
        for one, other in self.coupled, self.coupled[::-1]:
            pull[one] += self.coupling * gap[other]
        return pull

    def added_to(self, information: Floats) -> Floats:
        """The matrix plus the prior's precision matrix."""
        total = information.copy()
        total.flat[:: len(total) + 1] += self.precision  # The diagonal.
        for block in total[self.coupled], total[self.coupled[::-1]]:
            block[np.diag_indices(len(block))] += self.coupling
        return total

    def log_density(self, coefficients: Floats) -> float:
        """The log density, up to a constant."""
        return 0.5 * float(self.pull(coefficients) @ (coefficients - self.mean))


@dataclass(frozen=True, eq=False)
class Optimum:
    """A maximum of log-likelihood plus log-prior, and the information (prior included) there."""

    coefficients: Floats
    value: float
    information: Floats
    trace: tuple[float, ...] = ()
    """The value after each cycle of EM, which never falls. Newton's method keeps none."""


def cholesky(matrix: Floats) -> Floats | None:
    """The lower Cholesky factor of a symmetric matrix, or None if it is not positive definite."""
    # The transpose is the same matrix, in the column order that LAPACK reads.
    factor, failed = dpotrf(matrix.T, lower=True)
    return None if failed else factor


def maximise(
    likelihood: Likelihood,
    prior: NormalPrior,
    start: Floats,
    gram: Floats | None = None,
    tolerance: float = _TOLERANCE,
) -> Optimum:
    """Maximise from `start`, by steps (information + damping · X'WX)⁻¹ gradient.

    The prior must fix every direction that the design leaves free. `gram` is `likelihood.gram()`,
    for callers that have it already. A family with kinks is maximised through its `relaxations`,
    which are ever closer smooth approximations, each starting from the maximum of the one before.
    """
    metric = prior.added_to(likelihood.gram() if gram is None else gram)
    relaxations = likelihood.family.relaxations()
    if not relaxations:
        return _climb(likelihood, prior, start, metric, tolerance)
    best = start
    for family, ridge in zip(relaxations, np.geomspace(1e-3, 1e-8, len(relaxations)), strict=True):
        # A weak ridge centred on the start keeps the estimates finite under a rough approximation.
        penalty = ridge * metric.diagonal()
        precision = prior.precision + penalty
        mean = prior.mean + (start - prior.mean) * penalty / precision
        penalised = replace(prior, mean=mean, precision=precision)
        relaxed = replace(likelihood, family=family)
        best = _climb(relaxed, penalised, best, metric, _RELAXED_TOLERANCE).coefficients
    information = prior.added_to(likelihood.information(best))
    return Optimum(best, likelihood.value(best) + prior.log_density(best), information)


class _Iterate(NamedTuple):
    """Coefficients, with the log posterior and its gradient there, and each row's information."""

    coefficients: Floats
    value: float
    gradient: Floats
    row_information: Floats


def _evaluate(likelihood: Likelihood, prior: NormalPrior, coefficients: Floats) -> _Iterate:
    """The iterate at these coefficients. Its value is -∞ if the curvature is not finite."""
    value, gradient, row_information = likelihood.expand(coefficients)
    if not np.isfinite(row_information).all():
        value = -np.inf
    value += prior.log_density(coefficients)
    gradient += prior.pull(coefficients)
    return _Iterate(coefficients, value, gradient, row_information)


def _climb(
    likelihood: Likelihood, prior: NormalPrior, start: Floats, metric: Floats, tolerance: float
) -> Optimum:
    """Newton's iteration for a smooth likelihood, with Levenberg-Marquardt damping by `metric`.

    The damping falls after each step that gains, and rises after one that does not.
    """
    here = _evaluate(likelihood, prior, start)
    if not np.isfinite(here.value):
        raise ConvergenceError("the fit cannot start: the model gives some result no probability")
    largest_weight = float(likelihood.weights.max(initial=1e-300))
    # The second term keeps the tolerance above the rounding error of the sum.
    tolerance = tolerance * largest_weight + 1e-15 * abs(here.value)
    damping = _LEAST_DAMPING
    for _ in range(_MAX_STEPS):
        information = likelihood.design.quadratic_form(here.row_information)
        information = prior.added_to(information)
        step, damping = _damped_step(likelihood, information, metric, here.gradient, damping)
        predicted_gain = float(here.gradient @ step)
        nearly_undamped = damping < 1e-6
        if nearly_undamped:
            if predicted_gain < tolerance:
                return Optimum(here.coefficients, here.value, information)
            # So near the maximum the quadratic is exact, and an evaluation would only confirm it.
            if predicted_gain < 100 * tolerance and np.abs(step).max() < _LAST_STEP:
                return Optimum(
                    here.coefficients + step, here.value + predicted_gain / 2, information
                )
        ahead, extrapolated = _line_search(likelihood, prior, here, step, tolerance, largest_weight)
        stalled = ahead.value - here.value < tolerance and not extrapolated
        if stalled:
            if predicted_gain < _STALLED * largest_weight:
                return Optimum(here.coefficients, here.value, information)
            if damping > 1e6:
                break
            damping = max(100 * damping, 1e-4)
        else:
            damping = max(damping / 30, _LEAST_DAMPING)
        here = ahead
    raise ConvergenceError(
        "the fit did not converge: the data may be too few for this model; "
        "try a simpler family, or a method with priors"
    )


def _damped_step(
    likelihood: Likelihood, information: Floats, metric: Floats, gradient: Floats, damping: float
) -> tuple[Floats, float]:
    """The step (information + damping · metric)⁻¹ gradient, and the damping that it needed.

    The damping is raised until that matrix is positive definite, so that the step points uphill,
    and no row's linear predictor moves by more than `_MAX_MOVE`.
    """
    design = likelihood.design
    while damping < 1e30:
        factor = cholesky(information + damping * metric)
        if factor is not None:
            step, _ = dpotrs(factor, gradient, lower=True)
            if np.abs(design.predictors(step)[..., 0] - design.offsets).max() <= _MAX_MOVE:
                return step, damping
        damping *= 10 if damping > 1e-5 else 30
    raise ConvergenceError("the fit did not converge: the likelihood's curvature is not finite")


def _line_search(
    likelihood: Likelihood,
    prior: NormalPrior,
    here: _Iterate,
    step: Floats,
    tolerance: float,
    largest_weight: float,
) -> tuple[_Iterate, bool]:
    """The next iterate along `step`, and whether it lies beyond the full step.

    The step is halved until it meets Armijo's condition. If no length does, the result is `here`.
    Gains are judged in units of `largest_weight`, that of the heaviest row of data.
    """
    predicted_gain = float(here.gradient @ step)
    length = 1.0
    ahead = _evaluate(likelihood, prior, here.coefficients + step)
    while not ahead.value >= here.value + 0.1 * length * predicted_gain - tolerance:
        length /= 2
        if length < 1e-7:
            return here, False
        ahead = _evaluate(likelihood, prior, here.coefficients + length * step)
    # A coefficient whose maximum is at infinity moves about 1 in each step, gains more than a
    # quadratic would, and leaves 1/e of the gain for later. So take its remaining steps at once.
    if (
        length == 1
        and predicted_gain < largest_weight
        and ahead.value - here.value > 0.6 * predicted_gain
    ):
        extra_steps = np.log(max(predicted_gain / tolerance, 1.0))
        if predicted_gain >= _SETTLED * largest_weight:
            extra_steps = min(_MAX_EXTRA_STEPS, extra_steps)
        # Only the coefficients that are still taking long steps are diverging.
        leap = np.where(np.abs(step) > 0.3, step, 0.0) * extra_steps
        if leap.any():
            further = _evaluate(likelihood, prior, ahead.coefficients + leap)
            if further.value > ahead.value and np.all(further.gradient * leap >= 0):
                return further, True
    return ahead, False
