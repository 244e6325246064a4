"""Families turn a match's linear predictors into a distribution of its result."""

from scoreline.errors import check_choice
from scoreline.families.base import Family
from scoreline.families.bivariate_poisson import BivariatePoisson
from scoreline.families.conway_maxwell import ConwayMaxwell
from scoreline.families.dixon_coles import DixonColes
from scoreline.families.dixon_robinson import DixonRobinson
from scoreline.families.generalised_poisson import GeneralisedPoisson
from scoreline.families.gpdd import GPDD
from scoreline.families.inflated import Inflated, make_diagonal
from scoreline.families.negative_binomial import BivariateNegativeBinomial, NegativeBinomial
from scoreline.families.other_sports import Blend, LateGoal
from scoreline.families.poisson import Poisson, Skellam
from scoreline.families.weibull_copula import WeibullCopula

__all__ = ["FAMILIES", "FOOTBALL_FAMILY", "OTHER_FAMILY", "Family", "make_family"]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Poisson(),
        BivariatePoisson(),
        DixonColes(),
        DixonRobinson(),
        NegativeBinomial(),
        BivariateNegativeBinomial(),
        GeneralisedPoisson(),
        ConwayMaxwell(),
        WeibullCopula(),
        Skellam(),
        GPDD(),
    )
}

FOOTBALL_FAMILY = DixonRobinson.label
"""The default family for football's goals."""

OTHER_FAMILY = ConwayMaxwell.label
"""The default family for any other count."""


def make_family(name: str, inflation: str | None = None, other_share: float = 0.0) -> Family:
    """The family of this name, with extra probability on drawn scores if an inflation is named.

    The default for other sports takes its place with the probability `other_share`.
    """
    check_choice("family", name, FAMILIES)
    family = FAMILIES[name]
    if other_share:
        other = LateGoal(FAMILIES[OTHER_FAMILY])
        family = other if other_share == 1 else Blend(family, other, other_share)
    return family if inflation is None else Inflated(family, make_diagonal(inflation))
