"""The two ways to get a fit: `fit` and `load`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scoreline.data import Matches, read_matches, read_ratings
from scoreline.data.columns import Timing
from scoreline.data.sports import counting
from scoreline.errors import ScorelineError, check_choice
from scoreline.families import FAMILIES, FOOTBALL_FAMILY, OTHER_FAMILY
from scoreline.models.constant.fit import ESTIMATORS, ConstantStrengths
from scoreline.models.constant.priors import with_previous
from scoreline.models.dynamic.fit import MovingStrengths
from scoreline.models.dynamic.problem import obstacle
from scoreline.models.fixtures import refuse_misspelt
from scoreline.models.formulas import refuse_hindsight
from scoreline.models.options import Options, with_shared
from scoreline.models.regression.result import Regression
from scoreline.models.result import Fit, require
from scoreline.models.storage import read_archive
from scoreline.models.weights import row_weights
from scoreline.notes import warn

METHODS = ("dynamic", *ESTIMATORS)
_REFITTED = (
    "this fit was saved by an older scoreline, without its filter's state, so its matches were "
    "fitted again with the same options; save it again to keep these answers"
)
_WEIGHT_COLUMN = "match_weight"


def fit(
    matches: Any,
    family: str | None = None,
    *,
    method: str | None = None,
    inflation: str | None = None,
    shared: str | None = None,
    formulas: Mapping[str, str] | None = None,
    covariates: str | None = None,
    home_advantage: str | None = None,
    variance: str = "ability",
    weights: Any = None,
    half_life: float | None = None,
    constraint: str = "sum",
    prior: Any = None,
    previous: Any = None,
    sampler: str = "hmc",
    draws: int | None = None,
    seed: int | None = None,
    start: Fit | None = None,
    ratings: Any = None,
    dead_rubber: bool = True,
    count: str | None = None,
) -> Fit:
    """Fit a model to whatever `read_matches` takes. The defaults are those that forecast best.

    Args:
        matches: Files, folders, data frames or `Matches`.
        family: By default dixon-robinson for football and conway-maxwell for other counts, or
            poisson if a constant method is named. Also bivariate-poisson, dixon-coles,
            negative-binomial, generalised-poisson, weibull-copula, skellam or gpdd.
        method: "dynamic" lets strengths move over time, and is the default for dated matches.
            "shrunk" (the default otherwise), "ml", "em" and "bayes" hold them constant.
        inflation: Extra draws: zero, geometric, poisson or discrete(J).
        shared: What λ3 depends on: constant, home, away, both, or a formula.
        formulas: Covariates and offsets by predictor, such as {"lambda1": "~ altitude"}.
        covariates: A formula for both sides at once. It sees the columns home_x and away_x as
            team_x and opponent_x. Only a named constant method takes columns that are known
            after the match, such as shots.
        home_advantage: common, team, competition or none. By default "competition" for moving
            strengths, and "common" for constant ones.
        variance: For the GPDD, "ability" (the paper's M2) or "constant" (M1).
        weights: A column's name, or a number for each row. A Series goes by its index.
        half_life: The age in days at which a match counts half. It implies constant strengths.
        constraint: Report effects that "sum" to zero, or with the first at zero ("corner").
        prior: For method "bayes": hierarchical, fixed, flat, previous or paper, or a mapping
            such as {"home": "normal(0.3, 0.1)"}.
        previous: For method "bayes", the previous season's matches, to base the priors on.
        sampler: For method "bayes": hmc, gibbs or metropolis.
        draws: For method "bayes", a fixed number of draws in place of sampling to convergence.
        seed: Makes sampling repeatable.
        start: An earlier constant-strength fit to begin from, which saves time in a loop.
        ratings: For method "dynamic", a table or file of date, team and rating, in any unit. Or a
            dictionary of the ratings that some teams start from, on the scale of `Fit.ratings`.
        dead_rubber: For method "dynamic", whether clubs do worse with nothing to play for.
        count: What to model in place of the goals, such as "corners" or "cards".
    """
    data, options = read_arguments(
        matches,
        family,
        method=method,
        inflation=inflation,
        shared=shared,
        formulas=formulas,
        covariates=covariates,
        home_advantage=home_advantage,
        variance=variance,
        weights=weights,
        half_life=half_life,
        constraint=constraint,
        prior=prior,
        previous=previous,
        sampler=sampler,
        draws=draws,
        seed=seed,
        start=start,
        ratings=ratings,
        dead_rubber=dead_rubber,
        count=count,
    )
    return fit_checked(data, options, start)


def fit_checked(matches: Matches, options: Options, start: Fit | None) -> Fit:
    """`fit`, for arguments that `read_arguments` has checked."""
    options = options.suited_to(matches.rated())
    kind = MovingStrengths if options.method == "dynamic" else ConstantStrengths
    earlier = None if start is None else start.strengths
    return Fit.of(matches, options, kind.fit(matches, options, earlier))


def load(path: str | os.PathLike[str]) -> Any:
    """The fit or regression that `save` wrote. Nothing in the file is run as code."""
    try:
        is_regression, fields = read_archive(path)
        if is_regression:
            return Regression._restore(**fields)
        if "strengths" in fields:
            return Fit(**fields)
        refitted = fit_checked(fields["matches"], fields["options"], start=None)
        return replace(refitted, notes=(*refitted.notes, warn(_REFITTED)))
    except (ScorelineError, FileNotFoundError, IsADirectoryError, PermissionError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ScorelineError(f"cannot open {path}: {reason}") from error
    except Exception as error:  # damage shows as an error of zipfile, zlib, json, NumPy or ours
        raise ScorelineError(f"{path} is damaged, or is not a fit saved by scoreline") from error


def read_arguments(
    matches: Any,
    family: str | None = None,
    *,
    method: str | None = None,
    shared: str | None = None,
    formulas: Mapping[str, str] | None = None,
    weights: Any = None,
    previous: Any = None,
    start: Fit | None = None,
    home_advantage: str | None = None,
    ratings: Any = None,
    count: str | None = None,
    **others: Any,
) -> tuple[Matches, Options]:
    """The arguments of `fit`, read and checked, with the defaults chosen.

    The `others` are fields of `Options` that need no reading.
    """
    data = read_matches(matches)
    if weights is not None and not isinstance(weights, str):
        data = _with_weights(data, weights, matches)
        weights = _WEIGHT_COLUMN
    data = counting(data, count)
    if not len(data.rated()):
        raise ScorelineError("no match has a result yet, so there is nothing to fit")
    check_choice("method", "shrunk" if method is None else method, METHODS)
    require("start", start, Fit | None, "fit")
    if isinstance(ratings, pd.Series):
        ratings = ratings.to_dict()
    if not isinstance(ratings, Mapping | None):
        others["dated_ratings"] = read_ratings(ratings)
        ratings = None
    formulas = with_shared(formulas, shared)
    if family is None:
        family = _family_with_shape_in(formulas)
    options = Options(
        family=FOOTBALL_FAMILY if family is None else family,
        by_sport=family is None and method in (None, "dynamic"),
        count=None if count == "goals" else count,
        method=method or "dynamic",
        formulas=formulas,
        weights=weights,
        home_advantage="common" if home_advantage is None else home_advantage,
        ratings={} if ratings is None else ratings,
        **others,
    )
    if method in (None, "dynamic"):
        refuse_hindsight(options, Timing.AFTER)
    if method is None and (start is not None or obstacle(data, options)):
        options = replace(options, method="shrunk")
    if family is None and not options.by_sport:
        options = replace(options, family="poisson")
    if options.count:
        # The league table cannot be worked out from corners or cards.
        options = replace(options, dead_rubber=False)
    if home_advantage is None and options.method == "dynamic":
        options = replace(options, home_advantage="competition")
    refuse_misspelt(options.ratings, data.teams)
    if previous is not None:
        options = with_previous(data, options, counting(read_matches(previous), count))
    return data, options.suited_to(data.rated())


def _family_with_shape_in(formulas: Mapping[str, str]) -> str | None:
    """The name of a family that has a shape, such as λ3, among the formulas' keys; or None."""
    for family in ("bivariate-poisson", FOOTBALL_FAMILY, OTHER_FAMILY):
        if any(shape.name in formulas for shape in FAMILIES[family].shapes):
            return family
    return None


def _with_weights(data: Matches, values: Any, source: Any) -> Matches:
    """The matches with a column of weights, which are given in the source's order of rows."""
    rows = np.arange(len(data)) if data is source or data.source_row is None else data.source_row
    # A frame may end in blank or repeated rows, which reading has left out.
    weights = row_weights(values, source, getattr(source, "shape", [rows.max() + 1])[0])
    return replace(data, columns={**data.columns, _WEIGHT_COLUMN: weights[rows]})
