"""The options that say which model to fit and how."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from scoreline.data import DatedRating, Matches
from scoreline.data.sports import other_sport_share
from scoreline.errors import ScorelineError, check_choice, listed
from scoreline.families import FAMILIES, FOOTBALL_FAMILY, OTHER_FAMILY, Family, make_family
from scoreline.limits import MAX_DRAWS, check_count, check_seed

INTERVAL_DRAWS = 2_000
"""The number of parameter draws from which any method computes a forecast's intervals."""
# The largest rating or adjustment, as a difference in log scoring rates.
_MAX_LOG_GOALS = 5
_SHARED_FORMULAS = {"constant": "~ 1", "home": "~ home", "away": "~ away", "both": "~ home + away"}


@dataclass(frozen=True)
class Options:
    """The checked arguments of `fit` or `regress`, as plain data that a saved fit stores as JSON.

    `weights` and `groups` name columns, and `formulas` maps a predictor's name to its formula.
    Only `regress` sets `dispersion`, `cov_type`, `groups` and `sampling_weights`.
    """

    family: str
    method: str
    inflation: str | None = None
    formulas: Mapping[str, str] = field(default_factory=dict)
    covariates: str | None = None
    home_advantage: str = "common"
    variance: str = "ability"
    weights: str | None = None
    half_life: float | None = None
    constraint: str = "sum"
    prior: Any = None
    sampler: str = "hmc"
    draws: int | None = None
    seed: int | None = None
    dead_rubber: bool = True
    ratings: Mapping[str, float] = field(default_factory=dict)
    dated_ratings: Sequence[DatedRating] = field(default=(), repr=False)
    dispersion: str = "shared"
    cov_type: str = "nonrobust"
    groups: str | None = None
    sampling_weights: bool = False
    """Whether `weights` are survey weights, rather than numbers of repeated rows."""
    count: str | None = None
    by_sport: bool = False
    """Whether the user named no family, so that `suited_to` chooses one from the scores."""
    other_share: float = 0.0
    """The weight, from 0 to 1, of the other sports' family in a blend with football's."""

    def __post_init__(self) -> None:
        family = self.make_family()
        check_choice(
            "home advantage", self.home_advantage, ("common", "team", "competition", "none")
        )
        check_choice("variance", self.variance, ("ability", "constant"))
        check_choice("constraint", self.constraint, ("sum", "corner"))
        check_choice("dispersion", self.dispersion, ("each", "shared"))
        check_choice("cov_type", self.cov_type, ("HC3", "HC0", "cluster", "nonrobust"))
        check_seed(self.seed)
        for predictor in self.formulas:
            known = dict.fromkeys([*family.predictors, *family.on_rates().predictors])
            check_choice(f"predictor of {family.name}", predictor, known)
        if self.variance != "ability" and family.log_rates:
            families = listed(name for name, other in FAMILIES.items() if not other.log_rates)
            raise ScorelineError(f"variance is an option of the {families} family only")
        if self.half_life is not None and not (
            isinstance(self.half_life, Real) and 0 < self.half_life < math.inf
        ):
            raise ScorelineError(f"half_life must be a positive number of days: {self.half_life}")
        if self.draws is not None:
            check_count("draws", self.draws, MAX_DRAWS)
        if not isinstance(self.dead_rubber, bool):
            raise ScorelineError(f"dead_rubber is True or False, not {self.dead_rubber!r}")
        if not isinstance(self.ratings, Mapping):
            raise ScorelineError("ratings maps teams to ratings, like {'Dudelange': -1.1}")
        for team, rating in self.ratings.items():
            check_log_goals(f"the rating of {team}", rating)
        if (self.ratings or self.dated_ratings) and self.method != "dynamic":
            raise ScorelineError("ratings is an option of method 'dynamic' only, for dated matches")
        bayesian_options = {
            "prior": self.prior is not None,
            "sampler": self.sampler != "hmc",
            "draws": self.draws is not None,
        }
        for name, is_given in bayesian_options.items():
            if is_given and self.method != "bayes":
                raise ScorelineError(f"{name} is an option of method 'bayes' only")

    def suited_to(self, results: Matches) -> "Options":
        """These options with the default family for the results, unless the user named a family."""
        if not self.by_sport:
            return self
        share = 1.0 if self.count else other_sport_share(results.home_goals, results.away_goals)
        if share == 1:
            return replace(self, family=OTHER_FAMILY, other_share=share)
        # Constant strengths on dated matches are usually refitted daily or interpreted, and the
        # Poisson is the quickest and simplest family for both.
        use_poisson = self.method != "dynamic" and results.date is not None
        return replace(
            self, family="poisson" if use_poisson else FOOTBALL_FAMILY, other_share=share
        )

    def before(self, day: np.datetime64) -> "Options":
        """These options without the dated ratings of that day and later."""
        known = [row for row in self.dated_ratings if row[0] < day.astype(int)]
        return replace(self, dated_ratings=known) if len(known) < len(self.dated_ratings) else self

    def make_family(self) -> Family:
        """The named family, with any inflation, and with a dispersion for each count if asked."""
        family = make_family(self.family, self.inflation, self.other_share)
        return family.by_count() if self.dispersion == "each" else family


def check_log_goals(name: str, value: object) -> None:
    """Refuse what cannot be a difference in log scoring rates, such as an Elo rating."""
    if isinstance(value, bool) or not (
        isinstance(value, Real) and abs(float(value)) <= _MAX_LOG_GOALS
    ):
        raise ScorelineError(
            f"{name} is in log goals, like -0.1 for a tenth fewer, and at most {_MAX_LOG_GOALS} "
            f"either way; got {value!r}"
        )


def with_shared(formulas: Mapping[str, str] | None, shared: str | None) -> dict[str, str]:
    """The formulas, with `shared` (a formula, or constant, home, away or both) as that of λ3."""
    if formulas is not None and not isinstance(formulas, Mapping):
        raise ScorelineError("formulas maps predictors to formulas, like {'lambda3': '~ home'}")
    formulas = dict(formulas or {})
    if shared is not None:
        if "lambda3" in formulas:
            raise ScorelineError("give λ3 its formula once: as shared, or in formulas")
        if not isinstance(shared, str):
            raise ScorelineError(f"shared is a formula, or one of {', '.join(_SHARED_FORMULAS)}")
        formulas["lambda3"] = _SHARED_FORMULAS.get(shared, shared)
    return formulas
