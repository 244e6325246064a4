"""A model with constant coefficients: its terms, their design matrices, and its likelihood.

The last part turns fitted coefficients into the parameters, errors and intervals of a summary.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from scoreline.arrays import Bools, Floats
from scoreline.data import Matches
from scoreline.errors import ScorelineError
from scoreline.families.base import Family, InverseLink, Shape
from scoreline.inference.design import DenseBlock, Design
from scoreline.inference.likelihood import Likelihood, weighted_sum
from scoreline.inference.sandwich import Sandwich
from scoreline.limits import MAX_COEFFICIENTS
from scoreline.models.formulas import Formula, FormulaData

TermKind = Literal["intercept", "home", "shape", "covariate", "team", "competition"]

Slot = tuple[int, ArrayLike, ArrayLike]
"""One entry in each row of a sparse design: (predictor, coefficient's index, multiplier).

The index and the multiplier are each one number for all rows, or an array with one for each row.
"""

# The largest design, in rows times entries per row.
_MAX_DESIGN_CELLS = 200_000_000


@dataclass(frozen=True, eq=False)
class Term:
    """Consecutive coefficients with one meaning: one for each label, from index `first` on.

    `shape` is the family's shape parameter that they model, or None if they model the strengths.
    A term of kind "shape" is the constant of such a parameter.

    "team" and "competition" terms have a coefficient for each level. Adding one number to all the
    levels either changes nothing, or equals adding it to the coefficient at index `absorbed_by`.
    """

    name: str
    kind: TermKind
    predictor: int
    shape: Shape | None
    first: int
    labels: tuple[str, ...]
    absorbed_by: int | None

    @property
    def span(self) -> slice:
        """The term's part of the vector of coefficients."""
        return slice(self.first, self.first + len(self.labels))

    @property
    def indices(self) -> range:
        """The indices of its coefficients."""
        return range(self.first, self.span.stop)

    @property
    def has_levels(self) -> bool:
        """Whether it has a coefficient for each team or each competition."""
        return self.kind in ("team", "competition")


class CoefficientLayout:
    """A model's terms, in the order of their coefficients. Subclasses add them when constructed."""

    basis: Floats | None = None
    """If covariates were orthogonalised, the matrix B in: original coefficients = B @ fitted."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.terms: list[Term] = []
        self.size = 0
        self.formulas: dict[Formula, int] = {}
        """The formulas that have columns or offsets, each with its first coefficient's index."""

    def add(
        self,
        name: str,
        kind: TermKind,
        predictor: int,
        labels: tuple[str, ...] = (),
        absorbed_by: int | None = None,
    ) -> int:
        """Append a term, and return its first index. Without labels, it has one coefficient."""
        shape = self.family.shape_at(predictor)
        term = Term(name, kind, predictor, shape, self.size, labels or (name,), absorbed_by)
        self.terms.append(term)
        self.size = term.span.stop
        if self.size > MAX_COEFFICIENTS:
            raise ScorelineError(f"the model has more than {MAX_COEFFICIENTS:,} coefficients")
        return term.first

    def add_formula(self, formula: Formula, prefix: str) -> None:
        """Append a coefficient for each of a formula's columns, with this prefix to its name."""
        if formula.spec is not None:
            self.formulas[formula] = self.size
        labels = tuple(prefix + label for label in formula.labels)
        if labels:
            self.add(f"{prefix}covariates", "covariate", formula.predictors[0], labels)

    @property
    def attack_and_defence(self) -> tuple[slice, slice]:
        """The spans of the teams' attacks and of their defences. Both are empty if it has none."""
        spans = {term.name: term.span for term in self.terms_of("team")}
        return spans.get("attack", slice(0)), spans.get("defence", slice(0))

    def terms_of(self, *kinds: TermKind) -> list[Term]:
        """The terms of these kinds, in order."""
        return [term for term in self.terms if term.kind in kinds]

    @cached_property
    def level_terms(self) -> list[Term]:
        """The terms that have a coefficient for each team or each competition."""
        return [term for term in self.terms if term.has_levels]

    @cached_property
    def shape_constants(self) -> dict[int, Shape]:
        """The shape parameters that have a constant, by the index of that coefficient."""
        return {term.first: term.shape for term in self.terms_of("shape") if term.shape}

    @cached_property
    def names(self) -> list[str]:
        """Each coefficient's name, such as attack[Milan]."""
        return [
            f"{term.name}[{label}]" if term.has_levels else label
            for term in self.terms
            for label in term.labels
        ]

    def assemble(self, data: FormulaData, slots: list[Slot], extra: int = 0) -> Design:
        """The design of some rows: the sparse `slots`, and the formulas' columns and offsets.

        A slot is one entry in every row: (predictor, coefficient's index, multiplier). The slots
        may refer to `extra` coefficients that follow the model's own.
        """
        rows = len(data)
        dense_width = sum(len(each.labels) * len(each.predictors) for each in self.formulas)
        width = len(slots) + dense_width
        if rows * width > _MAX_DESIGN_CELLS:
            raise ScorelineError(f"{rows:,} rows with {width:,} covariates each are too many")
        blocks = []
        offsets = np.zeros((len(self.family.predictors), rows))
        for formula, first in self.formulas.items():
            span = slice(first, first + len(formula.labels))
            for predictor, covariates, offset in formula.evaluate(data):
                offsets[predictor] += offset
                if formula.labels:
                    blocks.append(DenseBlock(predictor, span, covariates))
        predictors = np.empty(len(slots), np.int64)
        indices = np.empty((rows, len(slots)), np.int64)
        multipliers = np.empty(indices.shape)
        for number, slot in enumerate(slots):
            predictors[number], indices[:, number], multipliers[:, number] = slot
        design = Design(indices, multipliers, predictors, offsets, self.size + extra, tuple(blocks))
        return self.in_fitted_basis(design)

    def in_fitted_basis(self, design: Design) -> Design:
        """The design with its covariates orthogonalised as they were for the fit: X @ `basis`."""
        if self.basis is None:
            return design
        # Any extra coefficients get rows of zeros.
        basis = np.pad(self.basis, [(0, design.n_coefficients - self.size), (0, 0)])
        linear = without_offsets(design)
        blocks = tuple(
            DenseBlock(predictor, span, linear.predictors(basis[:, span])[predictor])
            for predictor, span, _ in design.blocks
        )
        return replace(design, blocks=blocks)

    def in_original_basis(self, coefficients: Floats) -> Floats:
        """The coefficients of the covariates as the formulas define them, from the fitted ones."""
        return coefficients if self.basis is None else self.basis @ coefficients


def without_offsets(design: Design) -> Design:
    """The linear part of a design."""
    return replace(design, offsets=np.zeros_like(design.offsets))


@dataclass(frozen=True, eq=False)
class Model:
    """What an estimation method is given. `results` holds the rows, if they are matches.

    With a `sandwich`, a point estimate has sandwich standard errors.
    """

    layout: CoefficientLayout
    likelihood: Likelihood
    results: Matches | None = None
    sandwich: Sandwich | None = None

    def with_basis(self, basis: Floats | None) -> "Model":
        """The same model with orthogonalised covariates: see `CoefficientLayout.basis`."""
        if basis is None:
            return self
        layout = copy(self.layout)
        layout.basis = basis
        design = layout.in_fitted_basis(self.likelihood.design)
        return replace(self, layout=layout, likelihood=replace(self.likelihood, design=design))

    def start(self) -> Floats:
        """Starting coefficients, at which all teams are equal and every result is possible.

        Each intercept is the log of its count's mean per unit of exposure. Each shape has its own
        starting value, except that a variance starts at the mean squared difference of the counts.
        """
        data = self.likelihood
        shares = data.weights / data.weights.sum()
        start = np.zeros(self.layout.size)
        for term in self.layout.terms_of("intercept"):
            counts = data.y if term.predictor else data.x
            exposure = weighted_sum(shares, np.exp(data.design.offsets[term.predictor]))
            start[term.first] = np.log(max(weighted_sum(shares, counts), 0.1) / exposure)
        variance = max(weighted_sum(shares, (data.x - data.y) ** 2), 1.0)
        for index, shape in self.layout.shape_constants.items():
            start[index] = np.log(variance) if shape.variance else shape.start
        return start


SUMMARY_COLUMNS = ["estimate", "std_error", "low", "high"]
NUDGE = 1e-6
"""The step of the finite differences that the delta method uses."""


class ReportedParameters(NamedTuple):
    """The rows of a summary. `values` are on an unbounded scale, such as that of log λ3.

    `links` holds the inverse links that map them to their own scales; `np.positive` is the
    identity.
    """

    names: tuple[str, ...]
    values: Floats
    links: tuple[InverseLink, ...]


def reported_parameters(layout: CoefficientLayout, coefficients: Floats) -> ReportedParameters:
    """The parameters that some coefficients imply. Any further axes, such as draws, are kept.

    Effects common to all matches come first, then the shapes, then the teams' and competitions'
    effects. A shape is reported as the parameter itself (λ3, not its log) where any covariates are
    zero, and only if it has a constant.
    """
    family = layout.family
    constants = np.zeros((len(family.predictors), *coefficients.shape[1:]))
    without_constant = set(family.predictors)
    for term in layout.terms_of("shape"):
        constants[term.predictor] = coefficients[term.first]
        without_constant.remove(term.name)
    shapes = [
        (name, value, link)
        for name, (value, link) in family.reported(constants[len(family.strengths) :]).items()
        if name not in without_constant
    ]
    common = []
    levels = []
    for term in layout.terms:
        rows = [(layout.names[index], coefficients[index], np.positive) for index in term.indices]
        if term.has_levels:
            levels += rows
        elif term.kind != "shape":
            common += rows
    names, values, links = zip(*common, *shapes, *levels, strict=True)
    return ReportedParameters(names, np.array(values), links)


def constrain(
    layout: CoefficientLayout, coefficients: Floats, constraint: str, counted: Bools | None = None
) -> Floats:
    """Equivalent coefficients in which each term's levels sum to zero, or ("corner") start at zero.

    Only the levels marked as `counted` enter the constraint, so that one at infinity need not shift
    all the others. `coefficients` may have further axes, such as draws.
    """
    constrained = np.array(coefficients)
    for term in layout.level_terms:
        levels = coefficients[term.span]
        if counted is not None and counted[term.span].any():
            levels = levels[counted[term.span]]
        shift = levels[0] if constraint == "corner" else levels.mean(axis=0)
        constrained[term.span] -= shift
        if term.absorbed_by is not None:
            constrained[term.absorbed_by] += shift
    return constrained


def summary_table(columns: Floats, names: Iterable[str], kind: str = "parameter") -> pd.DataFrame:
    """A table with a row for each name, from `SUMMARY_COLUMNS` × names."""
    return pd.DataFrame(columns.T, pd.Index(list(names), name=kind), SUMMARY_COLUMNS)


def link_slope(link: InverseLink, value: float) -> float:
    """The derivative of an inverse link, such as exp, at a value, by central differences."""
    if link is np.positive:  # That is the identity.
        return 1.0
    with np.errstate(all="ignore"):
        below, above = link(np.array([value - NUDGE, value + NUDGE]))
        return float((above - below) / (2 * NUDGE))


def on_own_scale(row: Floats, link: InverseLink) -> Floats:
    """One parameter's estimate, error, low and high, mapped by an inverse link such as exp.

    The estimate and the interval's ends are mapped directly, and the error by the delta method.
    """
    value, error, *_ = row
    with np.errstate(all="ignore"):
        estimate, _, *ends = link(row)
        if not np.isinf(error):
            error *= abs(link_slope(link, value))
    return np.array([estimate, error, *sorted(ends)])
