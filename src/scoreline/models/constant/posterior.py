"""Method "bayes": sampling a model's posterior, and the draws as an estimate."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scoreline.arrays import Floats, Ints, pieces
from scoreline.errors import ScorelineError, check_choice
from scoreline.forecasts.forecast import central_shares
from scoreline.inference.mcmc.chains import Chains, sample
from scoreline.inference.mcmc.draws import diagnose, log_normaliser, representatives
from scoreline.inference.mcmc.posterior import Laplace, approximate
from scoreline.inference.mcmc.samplers import Gibbs, Hamiltonian, RandomWalk
from scoreline.inference.priors import Prior
from scoreline.limits import MAX_CELLS, MAX_SAMPLED_COEFFICIENTS
from scoreline.models.coefficients import (
    Model,
    constrain,
    reported_parameters,
    summary_table,
)
from scoreline.models.constant.estimate import Estimate
from scoreline.models.constant.priors import build_prior, check_proper
from scoreline.models.options import Options
from scoreline.notes import warn

# The number of draws that a forecast averages over.
_FORECAST_DRAWS = 256
# Rows times draws in one evaluation of the likelihood: small enough to stay in the cache.
_BATCH_CELLS = 20_000
_MIN_BATCH_DRAWS = 16
# Up to this share of divergent transitions brings no warning. A Hamiltonian path now and then
# overshoots where a rate nears zero, with no effect on the draws.
_HARMLESS_DIVERGENCES = 1e-3


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(Estimate):
    """Draws from the posterior."""

    chains: Floats
    """Coefficients × chains × iterations."""
    log_scales: Floats
    """The logs of the learnt sds × chains × iterations."""
    diverging: Ints | None
    """The divergent transitions before each draw. A fit saved without them has None."""
    energy: Floats | None
    """The Hamiltonian energy before each draw, if the sampler has one and the file kept it."""

    @classmethod
    def of(cls, chains: Floats, log_scales: Floats, model: Model, **fields: Any) -> Self:
        """The posterior with these draws, and any other fields.

        Its `coefficients` are the mean or, if that is invalid, the likeliest chain's last draw.
        """
        chains.flags.writeable = log_scales.flags.writeable = False
        log_likelihood = model.likelihood.value
        best = chains.mean(axis=(1, 2))
        if not np.isfinite(log_likelihood(best)):
            best = max(chains[..., -1].T, key=log_likelihood)
        return cls(model=model, coefficients=best, chains=chains, log_scales=log_scales, **fields)

    @property
    def draws(self) -> Floats:
        """Coefficients × all draws, one chain after another."""
        return _join_chains(self.chains)

    @property
    def divergences(self) -> int | None:
        """How many transitions diverged after warm-up."""
        return None if self.diverging is None else int(self.diverging.sum())

    @cached_property
    def prior(self) -> Prior:
        """The prior on the coefficients."""
        return build_prior(self.model, self.options.prior)

    @cached_property
    def nodes(self) -> Floats:
        return self.draws[:, representatives(self.draws, _FORECAST_DRAWS)]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        total = self.draws.shape[1]
        return self.draws.take(rng.choice(total, count, replace=count > total), axis=1)

    def parameter_draws(self) -> dict[str, Floats]:
        """The draws of each row of the summary, as chains × iterations."""
        return _parameter_draws(self.model, self.options, self.prior, self.chains, self.log_scales)

    def summary(self, level: float) -> pd.DataFrame:
        by_name = self.parameter_draws()
        by_chain = _stacked(by_name)
        draws = _join_chains(by_chain)
        table = summary_table(_describe(draws, level), by_name)
        return table.assign(median=np.median(draws, axis=1), **vars(diagnose(by_chain)))

    def summary_root(self) -> Floats:
        draws = _join_chains(_stacked(self.parameter_draws()))
        centred = draws - draws.mean(axis=1, keepdims=True)
        root: Floats = centred / np.sqrt(draws.shape[1] - 1)
        return root

    def contrasts(self, matrix: csr_array, level: float) -> Floats:
        constrained = constrain(self.model.layout, self.draws, self.options.constraint)
        return _describe(matrix @ constrained, level)

    def errors(self, gradients: Floats) -> Floats:
        errors: Floats = np.std(gradients @ self.draws, axis=1, ddof=1)
        return errors

    def pointwise_log_likelihood(self) -> Floats:
        """Unweighted log-probabilities: rows × all draws."""
        likelihood = self.model.likelihood
        rows = len(likelihood.x)
        count = self.draws.shape[1]
        if rows * count > MAX_CELLS:
            raise ScorelineError(
                f"{rows:,} results times {count:,} draws are too many to hold; "
                f"fit with draws={MAX_CELLS // rows // Hamiltonian.count * Hamiltonian.count}"
            )
        logs = np.empty((rows, count))
        for batch in self._batches(count):
            logs[:, batch] = likelihood.pointwise(self.draws[:, batch])
        return logs

    def log_evidence(self) -> tuple[float, float]:
        """The log marginal likelihood by bridge sampling, and its Monte Carlo standard error."""
        if not self.prior.proper:
            raise ScorelineError("the evidence is not defined under flat priors; give proper ones")
        model = self.model
        density = approximate(model.likelihood.merged(), self.prior, model.start()).density

        def log_density(positions: Floats) -> Floats:
            batches = self._batches(positions.shape[1])
            return np.concatenate([density(positions[:, batch], False)[0] for batch in batches])

        positions = density.pack(self.draws, _join_chains(self.log_scales))
        # A stream of its own, since proposals must not echo the chains' random numbers.
        rng = np.random.default_rng([self.options.seed or 0, 1])
        with np.errstate(all="ignore"):
            return log_normaliser(log_density, _split_chains(positions, like=self.chains), rng)

    def to_arviz(self) -> Any:
        """The draws, observed and predicted counts, log-likelihood and sampler's record, for ArviZ.

        The levels of a term become one variable, with a dimension "team" or "competition".
        """
        try:
            import arviz
        except ImportError as error:
            raise ScorelineError("to_arviz needs ArviZ: pip install 'scoreline[arviz]'") from error
        layout = self.model.layout
        data = self.model.likelihood
        is_regression = self.model.results is None
        first, second = ("first", "second") if is_regression else ("home_goals", "away_goals")
        dims = {name: ["observation"] for name in ("result", first, second)}
        coords = {}
        posterior = self.parameter_draws()
        for term in layout.level_terms:
            # The name "home" is taken by the common home advantage.
            name = f"{term.name}_by_{term.kind}" if term.name in posterior else term.name
            posterior[name] = np.dstack([posterior.pop(level) for level in layout.names[term.span]])
            dims[name] = [term.kind]
            coords[term.kind] = list(term.labels)

        def by_draw(values: Floats) -> Floats:
            """From rows × all draws to chains × iterations × rows."""
            return np.moveaxis(_split_chains(values, like=self.chains), 0, -1)

        logs = by_draw(self.pointwise_log_likelihood())
        eta = data.design.predictors(self.draws)
        x, y = data.family.draw(eta, np.random.default_rng([self.options.seed or 0, 2]))
        # A result is one number for each match, as ArviZ's checks need: the difference.
        predicted = {"result": x - y, first: x, second: y}
        observed = {"result": data.x - data.y, first: data.x, second: data.y}
        names = ["result"] if data.family.difference_only else list(observed)
        diverging = None if self.diverging is None else self.diverging > 0
        record = {"diverging": diverging, "energy": self.energy}
        groups = {
            "posterior": posterior,
            "posterior_predictive": {name: by_draw(predicted[name]) for name in names},
            "log_likelihood": {"result": logs},
            "observed_data": {name: observed[name] for name in names},
            "sample_stats": {name: own for name, own in record.items() if own is not None},
        }
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, coords=coords, dims=dims)
        return arviz.from_dict(groups, coords=coords, dims=dims)

    def state(self) -> dict[str, Floats]:
        names = "chains", "log_scales", "diverging", "energy"
        return {name: vars(self)[name] for name in names if vars(self)[name] is not None}

    @classmethod
    def restore(cls, state: Mapping[str, Floats], model: Model, **fields: Any) -> Self:
        """The posterior whose `state()` gave these arrays, with any other fields."""
        chains = state["chains"]
        log_scales = state["log_scales"]
        learnt = build_prior(model, fields["options"].prior).learnt
        if len(chains) != model.layout.size or log_scales.shape != (len(learnt), *chains.shape[1:]):
            raise ValueError("the draws do not match the model")
        record = {name: state.get(name) for name in ("diverging", "energy")}
        return cls.of(chains, log_scales, model, **record, **fields)

    def _batches(self, count: int) -> list[slice]:
        """Slices of `count` draws, each few enough for its likelihood to fit in the cache."""
        return pieces(count, max(_BATCH_CELLS // len(self.model.likelihood.x), _MIN_BATCH_DRAWS))


def sample_posterior(model: Model, options: Options, start: Floats | None) -> Posterior:
    """Draw from the posterior. `start` is unused, so that the seed alone settles the draws."""
    _check_can_sample(model, options)
    prior = build_prior(model, options.prior)
    if not prior.proper:
        check_proper(model, prior)
    # The Gibbs sampler draws a latent count for each row, so it cannot merge identical rows.
    likelihood = model.likelihood if options.sampler == "gibbs" else model.likelihood.merged()
    laplace = approximate(likelihood, prior, model.start())

    def unpack(positions: Floats) -> list[Floats]:
        """The coefficients and log sds, from the sampler's coordinates × chains × iterations."""
        parts = laplace.density.unpack(_join_chains(positions))
        return [_split_chains(part, like=positions) for part in parts]

    def monitored(positions: Floats) -> Floats:
        """The parameters that must converge × chains × iterations."""
        return _stacked(_parameter_draws(model, options, prior, *unpack(positions)))

    with np.errstate(all="ignore"):
        chains = _new_chains(model, options, laplace)
        positions, diagnostics = sample(chains, monitored, options.draws)
    notes: list[str] = []
    if not diagnostics.converged:
        notes.append(warn(f"sampling has not converged: {diagnostics}"))
    diverging = chains.divergences(positions.shape[2])
    divergences = diverging.sum()
    if divergences:
        transitions = len(chains.divergent) * chains.count
        note = f"{divergences:,} of {transitions:,} transitions diverged"
        if divergences > _HARMLESS_DIVERGENCES * transitions:
            note = warn(
                f"{note}, so the draws may miss part of the posterior; tighter priors usually help"
            )
        notes.append(note)
    coefficients, log_scales = unpack(positions)
    return Posterior.of(
        coefficients,
        log_scales,
        model,
        options=options,
        diverging=diverging,
        energy=chains.energies(positions.shape[2]),
        n_parameters=round(laplace.effective_parameters),
        notes=tuple(notes),
    )


def _check_can_sample(model: Model, options: Options) -> None:
    """Refuse an unknown sampler, too large a model or sample, and weights with Gibbs."""
    check_choice("sampler", options.sampler, ("hmc", "gibbs", "metropolis"))
    size = model.layout.size
    if size > MAX_SAMPLED_COEFFICIENTS:
        raise ScorelineError(
            f"the model has {size:,} coefficients, and sampling takes up to "
            f"{MAX_SAMPLED_COEFFICIENTS:,}; method 'shrunk' takes more"
        )
    # The draws are copied several times as they are transformed and diagnosed.
    if 4 * size * (options.draws or 0) > MAX_CELLS:
        raise ScorelineError(f"{options.draws:,} draws of {size:,} coefficients are too many")
    if options.sampler == "gibbs" and np.any(model.likelihood.weights != 1):
        raise ScorelineError(
            "a weighted result has no latent count for the Gibbs sampler to draw; "
            "use sampler 'hmc' or 'metropolis'"
        )


def _new_chains(model: Model, options: Options, laplace: Laplace) -> Chains:
    """The chosen sampler's chains, set up from the Laplace approximation and not yet warmed up."""
    density = laplace.density
    rng = np.random.default_rng(options.seed)
    if options.sampler == "metropolis":
        # A variance gets a gamma proposal. Its coordinate is the log variance less a constant,
        # which only rescales the variance.
        coordinates = (
            density.basis.places.index(index)
            for index, shape in model.layout.shape_constants.items()
            if shape.variance
        )
        return RandomWalk(density, laplace.preconditioner, rng, next(coordinates, None))
    sampler = Gibbs if options.sampler == "gibbs" else Hamiltonian
    return sampler(density, laplace.preconditioner, rng)


def _parameter_draws(
    model: Model, options: Options, prior: Prior, coefficients: Floats, log_scales: Floats
) -> dict[str, Floats]:
    """Each reported parameter on its own scale, then each learnt sd, as chains × iterations.

    The coefficients and the logs of the sds each have the further axes chains × iterations.
    """
    constrained = constrain(model.layout, coefficients, options.constraint)
    parameters = zip(*reported_parameters(model.layout, constrained), strict=True)
    by_name = {name: inverse_link(values) for name, values, inverse_link in parameters}
    for group, log_sd in zip(prior.learnt, log_scales, strict=True):
        by_name[group.name] = np.exp(log_sd)
    return by_name


def _stacked(draws: dict[str, Floats]) -> Floats:
    """Draws by name as one array: parameters × chains × iterations."""
    return np.array(list(draws.values()))


def _join_chains(values: Floats) -> Floats:
    """From rows × chains × iterations to rows × all draws."""
    rows, chains, iterations = values.shape
    return values.reshape(rows, chains * iterations)


def _split_chains(values: Floats, like: Floats) -> Floats:
    """From rows × all draws to rows × chains × iterations, with as many chains as `like` has."""
    _, chains, iterations = like.shape
    return values.reshape(len(values), chains, iterations)


def _describe(draws: Floats, level: float) -> Floats:
    """`SUMMARY_COLUMNS` × rows, from rows × draws: the mean, sd and a central interval."""
    low, high = np.quantile(draws, central_shares(level), axis=1)
    return np.array([draws.mean(axis=1), draws.std(axis=1, ddof=1), low, high])
