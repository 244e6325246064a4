"""From the filter's lead and total to a family's predictors, fitted on one-step-ahead forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import logsumexp

from scoreline.arrays import Floats, Ints, pieces
from scoreline.data import Matches
from scoreline.families import Family
from scoreline.families.base import Evaluation, Predictors
from scoreline.forecasts.in_play import UnsampledFamily, first_half_share, half_time_goals
from scoreline.inference.design import Design
from scoreline.inference.filter import Trace
from scoreline.inference.likelihood import Likelihood
from scoreline.inference.newton import NormalPrior, maximise
from scoreline.models.dynamic.components import Hyperparameters
from scoreline.models.dynamic.terms import FormulaTerms
from scoreline.models.options import INTERVAL_DRAWS
from scoreline.models.predictors import Marginal

_ANGLES = np.arange(6) * np.pi / 3
_NODES = np.column_stack([np.zeros(2), 2 * np.array([np.cos(_ANGLES), np.sin(_ANGLES)])])
"""Quadrature nodes for two standard normals: a centre and a hexagon, exact up to degree five."""
WEIGHTS = np.array([1 / 2, *[1 / 12] * 6])
"""The weights of those nodes."""
_CORNERS = np.array([[1.0, 1.0, -1.0, -1.0], [1.0, -1.0, 1.0, -1.0]])
"""Nodes of equal weight that are exact up to degree three, which is enough for fitting the link."""
_TOLERANCE = 0.02
"""In the log posterior. It leaves each coefficient within a seventh of its standard error."""
MEMORY = 2_000
"""After this many more matches, the share 1 / e is left of what a link had learnt."""
_ROWS_AT_ONCE = 20_000

SLOPES = ("rate_shift", "lead_slope", "total_slope")
"""A side's log rate is usual + rate_shift ± lead_slope · lead + total_slope · (total - usual)."""
_LEAD_SIGNS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True, eq=False)
class RateLink:
    """The map from a match's lead and total to the predictors of a family.

    `coefficients` holds the `SLOPES`, each shape's constant, and then the effects of the shapes'
    covariates. `covariance` is theirs, and `usual` is the usual log scoring rate.

    The lead and total are half the difference and the mean of the filter's two log scoring rates. A
    shape is a further parameter of the family, such as log λ3.
    """

    family: Family
    usual: float
    coefficients: Floats
    covariance: Floats

    def central(self, mean: Floats, terms: FormulaTerms) -> Floats:
        """The family's predictors × matches, ignoring the uncertainty in the strengths.

        `mean` is matches × lead and total: half the difference and the mean of the filter's two log
        scoring rates. `terms` holds what the user's formulas add.
        """
        slopes = self.coefficients[: len(SLOPES)]
        others = self.coefficients[len(SLOPES) :]
        shapes = len(self.family.shapes)
        rates = slopes @ _features(mean, terms, self.usual) + self.usual
        shape_values = others[:shapes] + others[shapes:] @ terms.shapes
        predictors: Floats = np.vstack([rates, shape_values.T]) + terms.offsets.T
        return predictors

    def predictors(self, signals: Trace, terms: FormulaTerms, normals: Floats = _NODES) -> Floats:
        """Predictors × matches × nodes, spread over the uncertainty in the two log rates.

        `signals` holds the filter's forecast of each match. Each node is a value of two standard
        normals, a column of `normals`; by default they are the quadrature nodes of `WEIGHTS`.
        """
        predictors = self.central(signals.mean, terms)[..., None].repeat(normals.shape[1], axis=2)
        predictors[:2] += _deviations(signals.covariance, normals)
        return predictors

    def marginal(self, signals: Trace, terms: FormulaTerms, seed: int | None) -> Marginal:
        """The distribution of each match's predictors. The `seed` fixes the draws for intervals."""
        draws = partial(self._draws, signals, terms, seed or 0)
        return Marginal(self.predictors(signals, terms), WEIGHTS, draws, columns=None)

    def _draws(self, signals: Trace, terms: FormulaTerms, seed: int, rows: Ints) -> Floats:
        """Predictors × these rows × equally likely draws."""
        normals = np.random.default_rng(seed).standard_normal((2, INTERVAL_DRAWS))
        return self.predictors(signals.take(rows), terms.take(rows), normals)

    def log_likelihood(self, signals: Trace, terms: FormulaTerms, results: Matches) -> float:
        """The log probability of these results under their forecasts."""
        total = 0.0
        for rows in pieces(len(results), _ROWS_AT_ONCE):
            nodes = self.predictors(signals.take(rows), terms.take(rows))
            score = results.home_goals[rows, None], results.away_goals[rows, None]
            total += logsumexp(self.family.log_probability(*score, nodes), axis=1, b=WEIGHTS).sum()
        return float(total)


def _features(mean: Floats, terms: FormulaTerms, usual: float) -> Floats:
    """Sides × slopes × matches: what each of the `SLOPES` multiplies in a side's log rate.

    `mean` is matches × lead and total: half the difference and the mean of the two log rates.
    """
    lead, total = (mean - terms.signal_offsets).T  # An offset is exact, so it takes no slope.
    features = np.ones((2, len(SLOPES), len(mean)))
    features[:, 1] = _LEAD_SIGNS * lead
    features[:, 2] = total - usual
    return features


def _deviations(covariance: Floats, normals: Floats) -> Floats:
    """Sides × matches × nodes: the log rates' errors at these values of two standard normals.

    They come from the Cholesky factor of each match's `covariance` of lead and total.
    """
    lead_sd = np.sqrt(np.maximum(covariance[:, 0, :1], 0.0))
    # The lead has no variance if a team meets itself, as a stand-in may, at a neutral ground.
    shared = covariance[:, 0, 1:] / np.maximum(lead_sd, 1e-9)
    own = np.sqrt(np.maximum(covariance[:, 1, 1:] - shared * shared, 0.0))
    errors: Floats = (shared + _LEAD_SIGNS[..., None] * lead_sd) * normals[0] + own * normals[1]
    return errors


def prior_sds(family: Family, hyper: Hyperparameters) -> list[float]:
    """The prior standard deviations of the `SLOPES`, and then of the family's shapes."""
    return [hyper[f"link.{name}_sd"] for name in SLOPES] + [s.prior_sd for s in family.shapes]


def fit_link(
    family: Family,
    hyper: Hyperparameters,
    signals: Trace,
    terms: FormulaTerms,
    results: Matches,
    earlier: RateLink | None,
) -> RateLink:
    """The posterior mode of the map from the filter's log rates to the family's predictors.

    Its coefficients are a shift and two slopes for the rates, the family's shapes (such as log λ3),
    and the effects of the shapes' covariates. `signals` holds forecasts of the `results` that were
    made before them. What an `earlier` fit learnt from previous results is kept in the prior, and
    fades as these add up.
    """
    usual = hyper["rate.mean"]
    count = len(results)
    shapes = family.shapes
    # A typical shape such as λ3 adds goals of its own, which the rates must leave room for.
    shape_means = [shape.prior_mean for shape in shapes]
    typical = np.array([usual, usual, *shape_means])
    mean_per_rate = float(np.mean(family.rough_means(typical[:, None])) / np.exp(usual))
    prior_mean = [-np.log(mean_per_rate), mean_per_rate, mean_per_rate, *shape_means]
    prior_sd = prior_sds(family, hyper)

    # Each entry of a design's row: the predictor that it feeds, its coefficient, and its values.
    features = _features(signals.mean, terms, usual)
    slots = [(side, at, features[side, at]) for at in range(len(SLOPES)) for side in (0, 1)]
    slots += [(2 + shape, len(SLOPES) + shape, np.ones(count)) for shape in range(len(shapes))]
    for values in terms.shapes.transpose(1, 2, 0):
        # A covariate belongs to one shape, and is zero for the others.
        shape = np.abs(values).sum(axis=1).argmax()
        slots.append((2 + shape, len(prior_mean), values[shape]))
        spread = values[shape].std() if count else 0.0
        prior_mean.append(0.0)
        prior_sd.append(shapes[shape].prior_sd / (spread or 1.0))

    prior = NormalPrior(np.array(prior_mean), np.array(prior_sd) ** -2.0)
    if earlier is None:
        start = prior.mean.copy()
        start[len(SLOPES) : len(SLOPES) + len(shapes)] = [shape.start for shape in shapes]
    else:
        # Mix the default prior with the earlier posterior, weighting the means by precision.
        kept = np.exp(-count / MEMORY)
        # Where a shape's likelihood is flat and curves upwards, only the prior is known of it.
        learnt = np.maximum(np.linalg.inv(earlier.covariance).diagonal(), prior.precision)
        precision = (1 - kept) * prior.precision + kept * learnt
        start = prior.mean + kept * learnt / precision * (earlier.coefficients - prior.mean)
        prior = NormalPrior(start.copy(), precision)
    if not count:
        return RateLink(family, usual, prior.mean, np.diag(1 / prior.precision))

    feeds, columns, slot_values = zip(*slots, strict=True)
    offsets = terms.offsets.T.copy()
    offsets[:2] += usual
    design = Design(
        columns=np.tile(columns, (count, 1)),
        values=np.column_stack(slot_values),
        feeds=np.array(feeds),
        offsets=offsets,
        n_coefficients=len(start),
    )
    half_time = half_time_goals(results)
    # The first half's share of goals after all these results, which an unknown date asks for.
    share = first_half_share(np.array([np.nan]), results)
    has_half_times = not np.isnan(half_time + share).all()
    fitted = family.given_half_time(half_time, share) if has_half_times else family
    averaged = _Averaged(fitted, _deviations(signals.covariance, _CORNERS))
    likelihood = Likelihood(
        averaged, design, results.home_goals, results.away_goals, weights=np.ones(count)
    )
    optimum = maximise(likelihood, prior, start, tolerance=_TOLERANCE)
    return RateLink(family, usual, optimum.coefficients, np.linalg.inv(optimum.information))


class _Averaged(UnsampledFamily):
    """A family averaged over the errors in each match's log rates: sides × matches × nodes."""

    label = "averaged"
    holds_rows = True

    def __init__(self, base: Family, errors: Floats) -> None:
        self.base = base
        self.errors = errors
        self.shapes = base.shapes

    def evaluate(self, x: Floats, y: Floats, eta: Predictors, gradient: bool) -> Evaluation:
        """The log of the mean probability over the nodes, and its gradient in the predictors."""
        # Matches lie along the last axis of the predictors, unless that axis counts draws.
        axes = (1, -1) if np.ndim(x) == 1 else (-1, 1)
        home, away = self.errors.mT.reshape(2, self.errors.shape[2], *axes)
        logs, slopes = self.base.evaluate(x, y, [eta[0] + home, eta[1] + away, *eta[2:]], gradient)
        # The largest is taken out so that exp cannot underflow at every node.
        top = logs.max(axis=0)
        shares = np.exp(logs - top) / len(logs)
        total = shares.sum(axis=0)
        return top + np.log(total), [(shares * slope).sum(axis=0) / total for slope in slopes]

    def relaxations(self) -> Sequence[Family]:
        return [_Averaged(family, self.errors) for family in self.base.relaxations()]
