"""Method "shrunk": the posterior mode under normal priors, which is finite even on few results."""

from dataclasses import replace

import numpy as np

from scoreline.arrays import Floats
from scoreline.data import Calendar
from scoreline.data.outliers import WILD, describe_scores, wild_scores
from scoreline.errors import listed
from scoreline.inference.newton import NormalPrior, maximise
from scoreline.models.coefficients import Model
from scoreline.models.constant.estimate import PointEstimate
from scoreline.models.constant.identification import covariance_of
from scoreline.models.constant.teams import promoted_shift, strength_unit
from scoreline.models.options import Options

# The prior sd of each term's levels, in units of `strength_unit`.
_LEVEL_SD = {"attack": 0.22, "defence": 0.19, "ability": 0.4, "home": 0.07}
# The prior of the common home advantage, in the same units.
_HOME_MEAN = 0.25
_HOME_SD = 0.1
# A good attack mostly goes with a good defence. So the priors are on half their difference, a
# team's strength, and on their mean, the pace of its matches.
_STRENGTH_SD = 0.23
_PACE_SD = 0.08
# When an sd is learnt, its default counts as this many teams of exactly known strength.
_DEFAULT_SD_WEIGHT = 3.0
# How many times the sds are updated and the mode is found again.
_SD_UPDATES = 3


def shrunk(model: Model, options: Options, start: Floats | None) -> PointEstimate:
    """The posterior mode, with the prior sd of each term's levels learnt from the data.

    The sds follow MacKay's update: a term's variance is its levels' sum of squares over the number
    of them that the data determine. Both sums also count the default sd, with a fixed weight.
    """
    downweighted, notes = _with_outliers_downweighted(model)
    likelihood = downweighted.likelihood
    gram = likelihood.gram()
    default = default_prior(downweighted)
    attack, defence = coupled = model.layout.attack_and_defence
    unit = strength_unit(downweighted)

    def turned(values: Floats) -> Floats:
        """Coefficients with (attack - defence) / √2 and (attack + defence) / √2 for those two."""
        turned = values.copy()
        turned[attack] = (values[attack] - values[defence]) / np.sqrt(2)
        turned[defence] = (values[attack] + values[defence]) / np.sqrt(2)
        return turned

    def prior_of(precision: Floats) -> NormalPrior:
        """The prior under which the turned coefficients are independent."""
        of_strength, of_pace = precision[attack], precision[defence]
        diagonal = precision.copy()
        diagonal[attack] = diagonal[defence] = (of_pace + of_strength) / 2
        coupling = float((of_pace - of_strength)[:1].sum() / 2)
        return NormalPrior(default.mean, diagonal, coupled, coupling)

    default_precision = default.precision.copy()
    default_precision[attack] = 0.5 / (_STRENGTH_SD * unit) ** 2
    default_precision[defence] = 0.5 / (_PACE_SD * unit) ** 2
    precision = default_precision.copy()

    def find_mode(point: Floats | None) -> tuple[Floats, Floats]:
        """The mode, and how far the data determine each turned coefficient, from 0 to 1."""
        # An earlier mode may touch the boundary of the valid region, where a search cannot start.
        if point is None or likelihood.family.has_kink_or_boundary:
            point = downweighted.start()
        optimum = maximise(likelihood, prior_of(precision), point, gram)
        variances = turned(turned(covariance_of(optimum.information, gram)).T).diagonal()
        return optimum.coefficients, 1 - precision * variances

    mode, determined = find_mode(start)
    for _ in range(_SD_UPDATES):
        for term in model.layout.level_terms:
            count = _DEFAULT_SD_WEIGHT + determined[term.span].sum()
            squares = np.sum(turned(mode - default.mean)[term.span] ** 2)
            squares += _DEFAULT_SD_WEIGHT / default_precision[term.first]
            precision[term.span] = count / squares
        mode, determined = find_mode(mode)
    prior = prior_of(precision)
    return PointEstimate(
        model=model,
        options=options,
        coefficients=mode,
        n_parameters=round(determined.sum()),
        notes=notes,
        precision=prior.precision,
        coupling=prior.coupling,
        finite=np.ones(len(mode), bool),
        null_space=np.zeros((len(mode), 0)),
        trace=np.zeros(0),
    )


def _with_outliers_downweighted(model: Model) -> tuple[Model, tuple[str, ...]]:
    """The model with less weight on scores that look like typing slips, and a note of any.

    A score that is z > `WILD` standard deviations too high has its weight multiplied by
    (`WILD` / z)³, so that its influence falls as it becomes more extreme.
    """
    if model.results is None:
        return model, ()
    rows, deviations = wild_scores(model.results)
    if not len(rows):
        return model, ()
    weights = model.likelihood.weights.copy()
    weights[rows] *= (WILD / deviations) ** 3
    scores = listed(describe_scores(model.results, rows), 3)
    note = f"gave less weight to scores far beyond their teams' others: {scores}"
    return replace(model, likelihood=replace(model.likelihood, weights=weights)), (note,)


def default_prior(model: Model) -> NormalPrior:
    """Weak normal priors on every coefficient, scaled to the sport and to each covariate."""
    layout = model.layout
    design = model.likelihood.design
    unit = strength_unit(model)
    # By team: whether it joined after the data began, and so is expected to be weaker.
    promoted = 0.0 if model.results is None else Calendar.of(model.results).arrived_late
    mean = np.zeros(layout.size)
    sd = np.ones(layout.size)
    for term in layout.terms:
        span = term.span
        shape = term.shape
        if term.kind == "intercept":
            mean[span] = model.start()[span]
            sd[span] = 1.0
        elif term.kind == "home":
            mean[span] = _HOME_MEAN * unit
            sd[span] = _HOME_SD * unit
        elif term.kind == "covariate":
            constants = [
                constant.first
                for constant in layout.terms_of("intercept", "shape")
                if constant.shape == shape
            ]
            effect_sd = shape.prior_sd if shape else 1.0
            for index in term.indices:
                covariate = design.entries_of(index)
                sd[index] = effect_sd / (covariate.std() or 1.0)
                # A constant is the value at zero, which may lie far from the covariate's range.
                sd[constants] = np.hypot(sd[constants], covariate.mean() * sd[index])
        elif shape is None:  # The teams' strengths, or home advantages by team or competition.
            sd[span] = _LEVEL_SD[term.name] * unit
            if term.kind == "team":
                mean[span] = promoted_shift(term, unit) * promoted
        elif term.kind == "team":  # A shape that varies by team.
            sd[span] = shape.prior_sd / 2
        else:  # A shape's constant.
            mean[span] = shape.prior_mean
            sd[span] = shape.prior_sd
            if term.predictor == layout.family.shared:
                # A shared rate grows with the mean score, and is per unit of any exposure.
                mean[span] -= 2 * np.log(unit) + design.offsets[term.predictor].mean()
    return NormalPrior(mean, sd**-2)
