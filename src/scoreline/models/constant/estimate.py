"""What an estimation method returns, and its form for a maximum of a likelihood or posterior."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dtrtri
from scipy.sparse import csr_array

from scoreline.arrays import Bools, Floats
from scoreline.forecasts.forecast import normal_rows
from scoreline.inference.design import Design
from scoreline.inference.newton import NormalPrior
from scoreline.models.coefficients import (
    NUDGE,
    Model,
    ReportedParameters,
    constrain,
    link_slope,
    on_own_scale,
    reported_parameters,
    summary_table,
)
from scoreline.models.constant.identification import ridged_cholesky, unidentified
from scoreline.models.options import Options

# The field of `PointEstimate` that each array of a saved file holds.
_SAVED_FIELDS = {
    "coefficients": "coefficients",
    "precision": "precision",
    "finite": "finite",
    "unseen": "null_space",
    "trace": "trace",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate(ABC):
    """The estimated coefficients of a model of matches or of a regression, with their uncertainty.

    `coefficients` is the best single vector: a maximum, or a posterior mean.
    """

    model: Model
    options: Options
    coefficients: Floats
    n_parameters: int
    notes: tuple[str, ...] = ()

    @property
    def log_likelihood(self) -> float:
        """The weighted log-likelihood at `coefficients`."""
        return self.model.likelihood.value(self.coefficients)

    @property
    def nodes(self) -> Floats:
        """The coefficients × nodes that a forecast averages over, with equal weights."""
        return self.coefficients[:, None]

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Coefficients × `count` random draws that reflect their uncertainty."""

    @abstractmethod
    def summary(self, level: float) -> pd.DataFrame:
        """A row per parameter, beginning with `SUMMARY_COLUMNS`.

        `level` is the intervals' coverage, such as 0.95.
        """

    @abstractmethod
    def summary_root(self) -> Floats:
        """R, such that R R' is the covariance of the summary's parameters."""

    @abstractmethod
    def contrasts(self, matrix: csr_array, level: float) -> Floats:
        """`SUMMARY_COLUMNS` × rows of `matrix`, for matrix @ (the constrained coefficients).

        `level` is the intervals' coverage, such as 0.95.
        """

    @abstractmethod
    def errors(self, gradients: Floats) -> Floats:
        """Standard errors by the delta method, from gradients that are functions × coefficients."""

    @abstractmethod
    def state(self) -> dict[str, Floats]:
        """The arrays that a saved file holds."""

    def first_undetermined(self, design: Design) -> int | None:
        """The first row of new data whose predictors neither the data nor a prior determine."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class PointEstimate(Estimate):
    """A maximum of the likelihood or of the posterior, with errors from the curvature there."""

    precision: Floats
    """The precision of each coefficient's normal prior, or of its identifiability constraint."""
    coupling: float = 0.0
    """The prior's precision between each team's attack and its defence."""
    finite: Bools
    """Which coefficients have a finite variance."""
    null_space: Floats
    """Coefficients × directions that change no predictor, such as the gap between two leagues."""
    trace: Floats
    """The log-likelihood after each cycle of EM. It is empty for other methods."""
    known_curvature: tuple[Floats, Floats] | None = None
    """`_curvature`, if the fit computed it and it is small enough to keep."""

    def summary(self, level: float) -> pd.DataFrame:
        (names, values, inverse_links), jacobian = self._linearised()
        columns = normal_rows(values, self._contrast_errors(jacobian), level)
        for row, inverse_link in enumerate(inverse_links):
            if inverse_link is not np.positive:  # That is the identity.
                columns[:, row] = on_own_scale(columns[:, row], inverse_link)
        return summary_table(columns, names)

    def summary_root(self) -> Floats:
        (_, values, inverse_links), jacobian = self._linearised()
        slopes = np.array(list(map(link_slope, inverse_links, values)))
        root: Floats = jacobian @ self._constrained(self._covariance_root) * slopes[:, None]
        return root

    def contrasts(self, matrix: csr_array, level: float) -> Floats:
        values = matrix @ self._constrained(self.coefficients)
        return normal_rows(values, self._contrast_errors(matrix), level)

    def errors(self, gradients: Floats) -> Floats:
        """Standard errors by the delta method, from gradients that are functions × coefficients.

        A function that changes along the null space is not identified, and its error is infinite.
        """
        null_space = self.null_space
        changes = abs(gradients @ null_space) > 1e-4 * abs(gradients) @ abs(null_space)
        errors = np.linalg.norm(gradients @ self._covariance_root, axis=1)
        return np.where(changes.any(axis=1), np.inf, errors)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Coefficients × `count` draws from the normal approximation at the maximum.

        The shapes' coefficients stay fixed, since that approximation is poor near their boundaries.
        """
        varied, root = self._strengths_root
        draws = np.repeat(self.coefficients[:, None], count, axis=1)
        draws[varied] += root @ rng.standard_normal((len(root), count))
        return draws

    def first_undetermined(self, design: Design) -> int | None:
        null_space = self.null_space
        if not null_space.size:
            return None
        # A random combination of the null directions changes every row that any of them changes.
        direction = null_space @ np.random.default_rng(0).uniform(1, 2, null_space.shape[1])
        direction = constrain(self.model.layout, direction, "sum")
        direction = np.pad(direction, (0, design.n_coefficients - len(direction)))
        changes = design.predictors(direction)[..., 0] - design.offsets
        changed = abs(changes).max(axis=0) > 1e-6
        return int(changed.argmax()) if changed.any() else None

    def state(self) -> dict[str, Floats]:
        state = {key: getattr(self, name) for key, name in _SAVED_FIELDS.items()}
        state["coupling"] = np.array(self.coupling)
        basis = self.model.layout.basis
        return state if basis is None else state | {"axes": basis}

    @classmethod
    def restore(cls, state: Mapping[str, Floats], model: Model, **fields: Any) -> Self:
        """The estimate whose `state()` gave these arrays, with any other fields."""
        for key, name in _SAVED_FIELDS.items():
            fields[name] = state[key]
            if key != "trace" and len(state[key]) != model.layout.size:
                raise ValueError("the coefficients do not match the model")
        fields["coupling"] = float(state.get("coupling", 0.0))
        return cls(model=model.with_basis(state.get("axes")), **fields)

    @cached_property
    def _curvature(self) -> tuple[Floats, Floats]:
        """The information matrix and the Gram matrix X'WX, each plus the prior's precision."""
        if self.known_curvature is not None:
            return self.known_curvature
        likelihood = self.model.likelihood
        coupled = self.model.layout.attack_and_defence
        prior = NormalPrior(self.coefficients, self.precision, coupled, self.coupling)
        information = likelihood.information(self.coefficients)
        return prior.added_to(information), prior.added_to(likelihood.gram())

    @cached_property
    def _covariance_root(self) -> Floats:
        """R, such that R R' is the coefficients' covariance. It loses fewer digits than R R'."""
        return self._with_sandwich(_inverse_root(ridged_cholesky(*self._curvature)))

    @cached_property
    def _strengths_root(self) -> tuple[Bools, Floats]:
        """Which coefficients are not the shapes', and a root of their covariance given the rest."""
        varied = np.array([not term.shape for term in self.model.layout.terms for _ in term.labels])
        information, gram = (matrix[np.ix_(varied, varied)] for matrix in self._curvature)
        # A ridge bounds the variances, so that an estimate at minus infinity is not drawn at plus
        # infinity. It is 1% of the average information, and more if an estimate is infinite.
        ridge = 0.01 * np.trace(information) / np.trace(gram)
        if not self.finite.all():
            ridge += 0.01
        root = np.zeros((len(varied), len(gram)))
        root[varied] = _inverse_root(ridged_cholesky(information, gram, ridge))
        return varied, self._with_sandwich(root)[varied]

    def _with_sandwich(self, root: Floats) -> Floats:
        """R with R R' the sandwich covariance, from such a `root` of the inverse information.

        If the model asks for no sandwich errors, it is `root` itself.
        """
        model = self.model
        if model.sandwich is None:
            return root
        return model.sandwich.root(model.likelihood, self.coefficients, root, self.precision)

    def _constrained(self, coefficients: Floats) -> Floats:
        """Fitted coefficients as they are reported: of the user's own covariates, and constrained.

        The data cannot tell apart coefficients that differ only along the null space, so it takes
        the ones with the least sum of squares, not counting intercepts. Then each term's levels
        sum to zero ("sum") or start at zero, leaving out any whose variance is not `finite`. The
        map is linear, so it applies to a covariance's root.
        """
        layout = self.model.layout
        coefficients = layout.in_original_basis(coefficients)
        if self.null_space.size:
            centred = constrain(layout, coefficients, "sum")
            directions = constrain(layout, layout.in_original_basis(self.null_space), "sum")
            penalised = directions.copy()
            penalised[[term.first for term in layout.terms_of("intercept")]] = 0
            coefficients = centred - directions @ (np.linalg.pinv(penalised) @ centred)
        return constrain(layout, coefficients, self.options.constraint, self.finite)

    def _linearised(self) -> tuple[ReportedParameters, csr_array]:
        """The reported parameters, and their Jacobian: parameters × constrained coefficients."""
        layout = self.model.layout
        estimate = self._constrained(self.coefficients)
        nudged = estimate[:, None] + NUDGE * np.diag(np.maximum(abs(estimate), 1))
        parameters = reported_parameters(layout, estimate)
        changes = reported_parameters(layout, nudged).values - parameters.values[:, None]
        return parameters, csr_array(changes / (nudged.diagonal() - estimate))

    def _contrast_errors(self, matrix: csr_array) -> Floats:
        """The standard errors of matrix @ (the constrained coefficients).

        A row that uses an infinite or unidentified coefficient has an infinite error.
        """
        layout = self.model.layout
        errors: Floats = np.linalg.norm(matrix @ self._constrained(self._covariance_root), axis=1)
        unbounded = unidentified(layout, self.null_space)
        # Teams in unlinked groups keep the errors that they have within their group.
        for term in layout.level_terms:
            unbounded[term.span] = False
        unbounded |= ~self.finite
        errors[abs(matrix) @ unbounded > 1e-3] = np.inf
        return errors


def _inverse_root(factor: Floats) -> Floats:
    """R such that R R' is the inverse of L L', from the lower Cholesky factor L."""
    if not len(factor):
        return factor  # LAPACK refuses an empty matrix.
    inverse, _ = dtrtri(factor, lower=True)
    return np.transpose(inverse)
