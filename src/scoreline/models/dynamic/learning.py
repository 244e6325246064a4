"""The hyperparameters that best predict each match from earlier ones, shrunk towards defaults."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from scoreline.arrays import Floats, Ints
from scoreline.data.sports import other_sport_share
from scoreline.inference.filter import Trace
from scoreline.models.dynamic.components import (
    CHANNELS,
    COUNTED,
    COVARIATE,
    DEPARTURE,
    Hyperparameters,
    defaults,
)
from scoreline.models.dynamic.link import MEMORY, RateLink, fit_link
from scoreline.models.dynamic.problem import Problem, StateSpace

# Learning uses the latest matches: this many for each team, within these bounds.
_WINDOW_PER_TEAM = 30
_SHORTEST_WINDOW = 4_000
_LONGEST_WINDOW = 12_000
_SAMPLED_LEAGUES = 4
"""Of more leagues than this, a sample is used."""

_SCORE_POWER = 0.42
"""Differences in log scoring rates shrink by about this power as a sport's scores grow."""
_IN_LOG_GOALS = (
    "mean", "spread", "entry", "newcomer", "drift", "jump",
    "move", "returning", "turnover", "usual_spread", "amateurs", "amateurs_spread", "given_rating",
)  # fmt: skip
"""The fields of the settings that shrink with those differences."""
_COVARIATE_SD = 0.3
"""The prior standard deviation of a covariate's effect, for one of its own standard deviations."""
_LOADING_SD = 0.12
"""The prior standard deviation of the log of a common factor on the departures' loadings."""
_WITH_ODDS = {
    "form.fade": 0.7,
    "form.jump": 0.08,
    "market_lead.fade": 0.7,
    "market_lead.jump": 0.04,
}
"""Odds are exact enough to show that a summer renews form, and the market's own errors. These are
the best of a few values on the seasons before July 2010."""

_NOISE_FACTORS = np.array([0.7, 1.4, 2.0, 4.0])
"""The factors on an outside rating's noise that are tried, all equally likely beforehand."""

_NUDGE = 1e-3
"""The step of the finite differences, in prior standard deviations."""
_LONGEST_STEP = 2.0
"""The longest step of Fisher scoring, in prior standard deviations."""
_TRUSTED = 1.5
"""Derivatives are worked out again after a move of this many prior standard deviations."""
_LEAST_GAIN = 0.3
"""Scoring stops once a step is expected to add less than this to the log posterior."""
_WILD = 4.0
"""A residual of more standard deviations than this counts as if it were this many."""
_NOISE_MATCHES = 200
"""The guess at the noise counts for this many matches."""
_LEAST_SHARE = 0.1
"""A channel's noise is at least this share of a Poisson variance, and at least this share of it is
independent of the other channels'."""
_JOINT_WEIGHT = 0.1
"""The weight of the joint likelihood of all observations, beside that of the goals' means.

The other observations say far more about how fast teams change, but only goals are to be forecast.
"""


class Direction(NamedTuple):
    """Settings that are learnt together: all multiplied by one factor or, if it `adds`, shifted.

    `prior_sd` is that of the factor's log, or of the shift.
    """

    names: tuple[str, ...]
    prior_sd: float
    adds: bool = False


_SPEED = (
    "strength.drift",
    "strength.jump",
    "squad.drift",
    "squad.jump",
    "form.drift",
    "form.spread",
)
_PACE = Direction(("pace.spread", "pace.drift", "pace.jump"), 0.4)
_DIRECTIONS = {
    "leagues": (
        Direction(("strength.spread", "promoted.entry", "promoted.mean", "squad.spread"), 0.3),
        Direction(_SPEED, 0.3),
        _PACE,
    ),
    "cups": (
        _PACE,
        Direction(("unattached.spread", "outsiders.entry"), 0.35),
        Direction(("unattached.drift",), 0.3),
    ),
    "goals": (Direction(("home.drift",), 0.6),),
    "shots": (Direction(("chances.spread", "chances.drift", "chances.jump"), 0.3),),
    "odds": (
        Direction(("lead_noise.odds", "total_noise.odds"), 0.6),
        Direction(("market_lead.spread", "market_lead.drift"), 0.5),
    ),
    "totals": (
        Direction(("total_noise.totals",), 0.6),
        Direction(("market_pace.spread", "market_pace.drift"), 0.5),
    ),
}
"""What can be learnt, by what the data must have for it to matter."""


def directions(problem: Problem, is_sample: bool = False) -> list[Direction]:
    """The groups of settings that these results can teach, each to be moved as one.

    `is_sample` says that the results are a few leagues out of many. Those say little of how clubs
    differ in the rest, and each league learns its own scale and volatility in any case.
    """
    channels = problem.structure.channels
    found: list[Direction] = []
    if not problem.calendar.is_of_clubs:
        found += _DIRECTIONS["cups"]
    elif not is_sample:
        found += _DIRECTIONS["leagues"]
    for channel in channels:
        found += _DIRECTIONS.get(channel, ())
    # How strongly a club's strength shows in shots, xG and odds, beside goals.
    if loadings := tuple(f"{name}.{channel}" for name in DEPARTURE for channel in channels[1:]):
        found.append(Direction(loadings, _LOADING_SD))
    return found


def learn_hyperparameters(problem: Problem, known: int) -> Hyperparameters:
    """The hyperparameters that the first `known` results suggest."""
    window = _window(problem, np.arange(known))
    guess = _first_guess(problem, window)
    if not known:
        return guess
    if problem.outside:
        guess = _learn_ratings(problem.take(np.arange(known)), guess)
    calendar = problem.calendar
    leagues = calendar.competition[window][calendar.in_league[window]]
    is_sample = False
    is_mostly_leagues = 2 * len(leagues) > len(window)
    if is_mostly_leagues:
        # The latest matches of many leagues span too short a time. So take a few leagues, evenly
        # spaced from small to large, and go further back in those.
        numbers, sizes = np.unique(leagues, return_counts=True)
        spaced = np.linspace(0, len(numbers) - 1, 2 * _SAMPLED_LEAGUES + 1).round().astype(int)
        chosen = numbers[np.argsort(sizes, kind="stable")[spaced[1::2]]]
        window = _window(problem, np.flatnonzero(np.isin(calendar.competition[:known], chosen)))
        is_sample = len(numbers) > _SAMPLED_LEAGUES
    training = problem.take(window)
    space = training.whole_space()
    return learn([space], _learn_noise(space, guess), directions(training, is_sample))


def learn_link(
    problem: Problem,
    hyper: Hyperparameters,
    trace: Trace,
    rows: range,
    earlier: RateLink | None = None,
) -> RateLink:
    """Fit the rate link: the map from the filter's log scoring rates to the family's predictors.

    It is fitted to the latest of the results in `rows`, each against the filter's forecast of it
    from earlier days, which `trace` holds. `earlier` is a rate link fitted to the results before
    those rows, and serves as the prior.
    """
    window = _window(problem, np.arange(rows.start, rows.stop))
    if earlier is not None:
        window = window[-MEMORY:]
    results = problem.results.take(window)
    terms = problem.formulas.evaluate(results)
    return fit_link(problem.family, hyper, trace.take(window), terms, results, earlier)


def _window(problem: Problem, rows: Ints) -> Ints:
    """The latest of these rows: as many as are worth learning from, given the number of teams."""
    teams = len(np.unique(problem.calendar.sides[rows[-_LONGEST_WINDOW:]]))
    return rows[-np.clip(_WINDOW_PER_TEAM * teams, _SHORTEST_WINDOW, _LONGEST_WINDOW) :]


def _first_guess(problem: Problem, rows: Ints) -> Hyperparameters:
    """The default settings, scaled to these rows' scores, with priors for any covariates."""
    observations = problem.observations
    goals = observations["goals"][rows]
    count = max(len(rows), 1)
    values = dict(defaults().values)
    if "odds" in observations and np.isfinite(observations["odds"][rows]).any():
        values |= _WITH_ODDS

    # The log scoring rate stays near football's, unless the scores are clearly another sport's.
    usual = rate = values["rate.mean"]
    if len(rows):
        # Half a goal keeps the log finite. `doubt` is 2.5 standard errors of that log, and the
        # fourth power switches smoothly from the usual rate to the one seen at a gap of that size.
        scored = goals.sum() + 0.5
        seen = np.log(scored / goals.size)
        doubt = 2.5 / np.sqrt(scored)
        rate = float(seen + (usual - seen) / (1 + ((seen - usual) / doubt) ** 4))
    unit = float(np.exp(-_SCORE_POWER * max(rate - usual, 0.0)))
    for name in values:
        group, field = name.split(".")
        if field in _IN_LOG_GOALS and not group.endswith("rate"):
            values[name] *= unit
    # Dead rubbers were measured in football, so another sport has to show its own effect.
    football_share = 1 - other_sport_share(*goals.T)
    for name in "dead_rubber.mean", "dead_rubber_total.mean":
        values[name] *= football_share

    terms = problem.formulas.evaluate(problem.results.take(rows))
    values["rate.mean"] = rate - terms.signal_offsets[:, 1].sum() / count
    # A covariate's effect shows in shots, xG and odds as a club's strength does.
    loadings = {channel: values[f"strength.{channel}"] for channel in CHANNELS}
    for name, column in zip(problem.formulas.rate_names, terms.rates.swapaxes(0, 1), strict=True):
        mean_lead, mean_total = middle = column.sum(axis=0) / count
        size = np.sqrt(np.sum((column - middle) ** 2) / count)
        if size <= 1e-9:
            # A column that has not varied yet says nothing about its scale beyond its size.
            size = max(np.abs(middle).max(), 1.0)
        spread = min(_COVARIATE_SD * unit / size, 1e9) if len(rows) else 0.0
        values |= Hyperparameters.of({COVARIATE + name: {"spread": spread, **loadings}}).values
        # A covariate far from zero moves the constants, whose priors must allow for that.
        values["home.spread"] = np.hypot(values["home.spread"], 2 * mean_lead * spread)
        values["rate.spread"] = np.hypot(values["rate.spread"], mean_total * spread)
    return defaults().changed(values)


def _learn_ratings(problem: Problem, guess: Hyperparameters) -> Hyperparameters:
    """The guess, with the scale and noise of the outside ratings. The guess itself ignores them.

    A rating may only repeat what the results have shown. So its noise is multiplied by the factor
    that best forecasts the later half of the goals, by when the results alone say much.
    """
    space = problem.whole_space()
    trace, _ = space.run(guess, watch=True)
    if not (settings := problem.outside.calibrated(problem.calendar, trace)):
        return guess
    guess = guess.changed(settings)
    later = slice(len(trace.mean) // 2, None)
    goals = problem.observations["goals"][later]
    noises = guess["ratings.noise"] * _NOISE_FACTORS
    log_likelihoods = []
    for noise in noises:
        lead, total = space.run(guess.changed({"ratings.noise": noise}))[0].mean[later].T
        log_means = np.column_stack([total + lead, total - lead])
        log_likelihoods.append(np.sum(goals * log_means - np.exp(log_means)))
    return guess.changed({"ratings.noise": np.exp(softmax(log_likelihoods) @ np.log(noises))})


def _learn_noise(space: StateSpace, guess: Hyperparameters) -> Hyperparameters:
    """The guess, with the noise of goals and statistics moved towards that of their residuals.

    What counts as a shot differs between sources and eras, and with it how far one count repeats
    another. The method of moments gives all these settings from one pass of the filter.

    Noise is the covariance of Pearson residuals between channels (goals, shots and so on). It is
    learnt apart for the lead, home less away, and for the total, home plus away.
    """
    channels = space.structure.channels
    names = [channel for channel in channels if channel in COUNTED]
    mean, covariance = _predicted_moments(space, guess)
    root = np.sqrt(mean)
    residuals = ((space.rows.counts - mean) / root).reshape(len(mean), -1, 2)
    covariance /= _outer(root)
    settings = dict(guess.values)
    for group, signs in ("lead_noise", [1.0, -1.0]), ("total_noise", [1.0, 1.0]):
        # From each channel's home and away residuals to its lead's, or to its total's.
        onto = np.kron(np.eye(len(names), len(channels)), signs) / np.sqrt(2)
        noise = onto @ space.structure.noise(guess) @ onto.T
        expected = onto @ covariance @ onto.T
        variance = expected.diagonal(axis1=1, axis2=2)
        limit = _WILD * np.sqrt(variance)
        seen = np.clip((residuals @ signs)[:, range(len(names))] / np.sqrt(2), -limit, limit)
        # A match says less about the noise while the strengths themselves are in doubt.
        weight = np.where(np.isnan(seen), 0.0, noise.diagonal() / variance) ** 2
        weighted = weight * np.nan_to_num(seen)
        # The residuals' products beyond those expected, shrunk towards none.
        excess = weighted.T @ weighted - np.einsum("ni,nj,nij->ij", weight, weight, expected)
        noise += excess / (weight.T @ weight + _NOISE_MATCHES)
        sd = np.sqrt(np.maximum(noise.diagonal(), _LEAST_SHARE))
        for i, name in enumerate(names):
            settings[f"{group}.{name}"] = sd[i]
        for (i, first), (j, second) in combinations(enumerate(names), 2):
            settings[f"{group}.{first}_with_{second}"] = noise[i, j] / (sd[i] * sd[j])
        _keep_positive_definite(settings, group)
    return guess.changed(settings)


def _keep_positive_definite(settings: dict[str, float], group: str) -> None:
    """Weaken a statistic's noise correlations, in place, if earlier ones nearly determine it.

    `group` is "lead_noise" or "total_noise". Statistics that the data lack count too, since they
    may turn up in later matches.
    """
    correlation = np.eye(len(COUNTED))
    for at, channel in enumerate(COUNTED[1:], 1):
        names = [f"{group}.{earlier}_with_{channel}" for earlier in COUNTED[:at]]
        row = np.array([settings[name] for name in names])
        # The R² of this statistic's noise on that of those before it.
        explained = row @ np.linalg.solve(correlation[:at, :at], row)
        row *= np.sqrt((1 - _LEAST_SHARE) / max(explained, 1 - _LEAST_SHARE))
        correlation[at, :at] = correlation[:at, at] = row
        settings.update(zip(names, row, strict=True))


def learn(
    spaces: Sequence[StateSpace],
    guess: Hyperparameters,
    directions: Sequence[Direction],
    steps: int = 6,
) -> Hyperparameters:
    """Fisher scoring on the one-step-ahead quasi-likelihood, with normal priors about the guess.

    `spaces` are sets of matches laid out for the filter, and each of the `directions` is a group of
    settings that move as one. Each direction's derivative costs a pass of the filter, so the
    derivatives are kept while steps are short.
    """

    def moved(amounts: Floats) -> Hyperparameters:
        """The guess, moved in each direction by so many of its prior standard deviations."""
        changes = {}
        for (names, prior_sd, adds), amount in zip(directions, amounts, strict=True):
            change = amount * prior_sd
            for name in names:
                changes[name] = guess[name] + change if adds else guess[name] * np.exp(change)
        return guess.changed(changes)

    identity = np.eye(len(directions))
    amounts = derived_at = np.zeros(len(directions))
    scorers: list[_QuasiLikelihood] = []
    for _ in range(steps):
        moments = [_predicted_moments(space, moved(amounts)) for space in spaces]
        if not scorers or np.abs(amounts - derived_at).max() > _TRUSTED:
            nudged = list(map(moved, amounts + _NUDGE * identity))
            scorers = [
                _QuasiLikelihood(space, *own, nudged)
                for space, own in zip(spaces, moments, strict=True)
            ]
            derived_at = amounts
        score = sum(scorer.score(*own) for scorer, own in zip(scorers, moments, strict=True))
        # In these units the prior is a standard normal, hence `amounts` and `identity`.
        gradient = score - amounts
        step = np.linalg.solve(sum(scorer.information for scorer in scorers) + identity, gradient)
        amounts = amounts + step / max(1.0, np.abs(step).max() / _LONGEST_STEP)
        if gradient @ step / 2 < _LEAST_GAIN:
            break
    return moved(amounts)


def _predicted_moments(space: StateSpace, hyper: Hyperparameters) -> tuple[Floats, Floats]:
    """The mean (matches × counts) and covariance of each match's counts, as of the day before.

    The counts are the home and away values of goals, and then of each other kind of evidence.
    """
    channels = len(space.structure.channels)
    signals, _ = space.run(hyper, signals=2 * channels)
    # From each kind's lead and total to its log means, total + lead and total - lead.
    to_log_rates = np.kron(np.eye(channels), [[1.0, 1.0], [-1.0, 1.0]])
    mean = np.exp(signals.mean @ to_log_rates.T)
    flat = signals.covariance.reshape(len(mean), -1) @ np.kron(to_log_rates, to_log_rates).T
    root = np.sqrt(mean)
    scale = _outer(root)
    # The strengths' uncertainty by the delta method, plus the noise in Poisson variances.
    return mean, (flat.reshape(scale.shape) * scale + space.structure.noise(hyper)) * scale


def _outer(vectors: Floats) -> Floats:
    """Matches × counts × counts: the outer product of each match's vector with itself."""
    products: Floats = vectors[:, :, None] * vectors[:, None]
    return products


class _QuasiLikelihood:
    """The score and Fisher `information` of one set of matches, by directions in the settings.

    It adds the quasi-likelihood of the goals' means to `_JOINT_WEIGHT` times the normal likelihood
    of all the counts. Those are whitened by the Cholesky factor of their predicted covariance.

    `nudged` holds the settings after a small step in each direction, for finite differences.
    """

    def __init__(
        self, space: StateSpace, mean: Floats, covariance: Floats, nudged: Sequence[Hyperparameters]
    ) -> None:
        self._counts = space.rows.counts
        known = ~np.isnan(self._counts)
        # A missing count gets unit variance, so that the factor exists, and is then zeroed.
        of_known = np.where(_outer(known), covariance, np.eye(known.shape[1]))
        self._whitener = np.linalg.inv(np.linalg.cholesky(of_known)) * known[:, None]
        self._transposed = self._whitener.mT.copy()
        # Goals are weighed by their own variance, so that a sport's dispersion does not matter.
        self._goal_sd = np.sqrt(covariance[:, [0, 1], [0, 1]])
        # The derivatives in each direction, standardised and flattened.
        self._of_goals = goals = np.empty((len(nudged), 2 * len(mean)))
        self._of_means = means = np.empty((len(nudged), mean.size))
        self._of_covariances = covariances = np.empty((len(nudged), covariance.size))
        for direction, hyper in enumerate(nudged):
            new_mean, new_covariance = _predicted_moments(space, hyper)
            slope = (new_mean - mean) / _NUDGE
            goals[direction] = (slope[:, :2] / self._goal_sd).ravel()
            means[direction] = self._whiten(slope).ravel()
            change = self._whiten_matrix(new_covariance - covariance)
            covariances[direction] = change.ravel() / _NUDGE
        joint = means @ means.T + covariances @ covariances.T / 2
        self.information = goals @ goals.T + _JOINT_WEIGHT * joint

    def score(self, mean: Floats, covariance: Floats) -> Floats:
        """The gradient in each direction, at hyperparameters that predict these moments."""
        residuals = np.nan_to_num(self._counts - mean)
        goals = np.clip(residuals[:, :2] / self._goal_sd, -_WILD, _WILD)
        white = np.clip(self._whiten(residuals), -_WILD, _WILD)
        excess = _outer(white) - self._whiten_matrix(covariance)
        joint = self._of_means @ white.ravel() + self._of_covariances @ excess.ravel() / 2
        gradient: Floats = self._of_goals @ goals.ravel() + _JOINT_WEIGHT * joint
        return gradient

    def _whiten(self, vectors: Floats) -> Floats:
        whitened: Floats = np.einsum("nij,nj->ni", self._whitener, vectors)
        return whitened

    def _whiten_matrix(self, matrices: Floats) -> Floats:
        whitened: Floats = self._whitener @ matrices @ self._transposed
        return whitened
