"""The tables of what the filter has learnt: ratings now and in the past, and the shared effects.

A rating is twice a strength, which makes it attack minus defence in log goals. It is measured from
a yardstick, the average of today's teams in its group. That is the same for the whole history, so
it never moves a team's line.
"""

from typing import Any

import numpy as np
import pandas as pd

from scoreline.arrays import Floats, Ints
from scoreline.data import Matches
from scoreline.data.columns import SIDES
from scoreline.forecasts.forecast import Forecast, normal_rows
from scoreline.inference.filter import Trace
from scoreline.models.coefficients import NUDGE, on_own_scale, summary_table
from scoreline.models.dynamic.allocation import COMMON, places_of
from scoreline.models.dynamic.components import COVARIATE, STATISTICS, Weight, watched_parts
from scoreline.models.dynamic.extrapolation import Extrapolation, Pairings, group_means
from scoreline.models.dynamic.link import SLOPES, RateLink, prior_sds
from scoreline.models.dynamic.terms import FormulaTerms


class TeamRatings:
    """Each team's strength after the last result, against the average team of its group.

    A group is a set of teams that matches or competitions link. A club that has dropped out of its
    league is rated as it would be on its return.
    """

    def __init__(self, future: Extrapolation) -> None:
        self._future = future
        present = future.present
        count = len(future.teams)
        # The filter reports on the sides of a match, so each team is given one against itself.
        self._sides = np.arange(count).repeat(2).reshape(-1, 2)
        everyone = np.ones(count, bool)
        league = np.maximum(present.league, 0)
        label = np.full(count, "")
        day = np.full(count, future.now)
        pairings = Pairings(
            future.teams,
            self._sides,
            league,
            present.in_league,
            label,
            day,
            is_dated=everyone,
            neutral=~everyone,
        )
        no_terms = np.zeros((count, len(future.members.structure.terms), 2))
        no_offsets = np.zeros((count, 2))
        space, _ = future.space(pairings, FormulaTerms(no_terms, no_terms, no_offsets), given={})
        # A team's own level drifts up to today only if it has a weight.
        space.rows.covariates[:, Weight.LEVEL] = ~present.in_league
        self._today = future.predict(space, watch=True)

        level, departure, pace = watched_parts(self._today.sum_after)[..., 0]
        counted = present.in_yardstick
        group = present.group
        self._usual_strength = group_means((level + departure)[counted], group[counted])[group]
        self._usual_pace = group_means(pace[counted], group[counted])[group]
        self._strength = level + departure - self._usual_strength
        self._shared_variance, self._level_variance = _level_variances(future)

    def _columns(self, sides: Ints, trace: Trace, coverage: float) -> dict[str, Floats]:
        """The columns of a table of ratings after some matches, for home and away in turn.

        `sides` is matches × 2 team numbers. A level is a league's strength, from which its
        clubs depart.
        """
        teams = sides.ravel()
        own_level, departure, pace = watched_parts(trace.sum_after).reshape(3, -1)
        level_variance, variance, _ = watched_parts(trace.sum_variance).reshape(3, -1)
        strength = own_level + departure - self._usual_strength[teams]
        pace = pace - self._usual_pace[teams]
        # A league's level is in doubt only against other leagues, and never less so than today.
        least = np.where(self._future.present.in_league, self._level_variance, -np.inf)[teams]
        variance = variance + np.maximum(level_variance - self._shared_variance[teams], least)
        columns = _interval(strength, variance, coverage)
        return columns | {"attack": pace + strength, "defence": pace - strength}

    def today(self, coverage: float) -> pd.DataFrame:
        """Each team's rating after the last result."""
        columns = self._columns(self._sides, self._today, coverage)
        of_home_side = {name: values[::2] for name, values in columns.items()}
        return pd.DataFrame(of_home_side, pd.Index(self._future.teams, name="team"))

    def history(self, results: Matches, trace: Trace, coverage: float) -> pd.DataFrame:
        """Each team's rating at the end of each day on which it played, with its interval.

        `trace` has the filter's estimates after each of the `results`.
        """
        assert results.date is not None
        sides = results.sides
        names = np.array(results.teams, dtype=object)[sides.ravel()]
        columns = self._columns(sides, trace, coverage)
        table = pd.DataFrame({"date": results.date.repeat(2), "team": names, **columns})
        return table.drop_duplicates(["date", "team"], keep="last", ignore_index=True)

    def leagues(self, coverage: float) -> pd.DataFrame:
        """The mean rating of each league's current clubs, their spread, and one `member` of it."""
        present = self._future.present
        clubs = np.flatnonzero(present.in_league & present.current)
        leagues, firsts, index, sizes = np.unique_all(present.league[clubs])
        member = clubs[firsts]
        strengths = self._strength[clubs]
        mean = group_means(strengths, index)
        spread = np.sqrt(group_means((strengths - mean[index]) ** 2, index))
        columns = _interval(mean, self._level_variance[member], coverage)
        member_names = np.array(self._future.teams, dtype=object)[member]
        columns |= {"spread": 2 * spread, "clubs": sizes, "member": member_names}
        names = [name or "league" for name in present.competitions[leagues].tolist()]
        return pd.DataFrame(columns, pd.Index(names, name="league"))

    def explanation(self, team: int, forecast: Forecast, trace: Trace) -> pd.DataFrame:
        """A row for each of a team's results, from their one-step-ahead forecast and trace."""
        results = forecast.fixtures
        rows = np.arange(len(results))
        side = (results.away == team).astype(int)
        table: dict[str, Any] = {"date": results.date}
        if "competition" in results.columns:
            table["competition"] = results.columns["competition"]
        opponent = np.where(side, results.home, results.away)
        table["opponent"] = np.array(results.teams, dtype=object)[opponent]
        table["venue"] = np.where(results.neutral, "neutral", np.array(SIDES)[side])
        table["win_chance"] = forecast.outcomes[rows, 2 * side]
        table["expected_margin"] = (1 - 2 * side) * forecast.expected_difference
        pairs: dict[str, Any] = {}
        if not forecast.family.difference_only:
            pairs["expected"] = forecast.expected_home_goals, forecast.expected_away_goals
        pairs["goals"] = np.array([results.home_goals, results.away_goals], dtype=int)
        for name in STATISTICS:
            pair = [results.columns.get(f"{own}_{name}") for own in SIDES]
            if all(values is not None for values in pair):
                pairs[name] = pair
        for name, pair in pairs.items():
            table[f"{name}_for"], table[f"{name}_against"] = np.array(pair)[[side, 1 - side], rows]

        def rating(sums: Floats) -> Floats:
            level, departure, _ = watched_parts(sums)[:, rows, side]
            ratings: Floats = 2 * (level + departure - self._usual_strength[team])
            return ratings

        before = rating(trace.sum_before)
        after = rating(trace.sum_after)
        return pd.DataFrame(table | {"before": before, "change": after - before, "rating": after})


def _level_variances(future: Extrapolation) -> tuple[Floats, Floats]:
    """By team: var(L) - var(L - M) and var(L - M).

    L is the level (mean strength) of the team's league, or its own if it has none. M is the mean of
    L over the teams that it is rated against. The first part is uncertainty that they all share,
    which cancels in a rating.
    """
    state = future.state
    group = future.present.group
    counted = future.present.in_yardstick
    _, _, addresses = future.addresses.T
    places = places_of(addresses, state.start)
    shares_block = np.diff(state.start)[state.block] > 1
    shared = np.zeros(len(group))
    for number in np.unique(group):
        members = group == number
        levels, index = np.unique(places[members], return_inverse=True)
        weights = np.bincount(index, counted[members]) / counted[members].sum()
        # Each level's covariance with M. One that has a block to itself is related to no other.
        with_mean = state.covariance(levels, levels) * weights
        related = shares_block[levels]
        among_related = state.covariance(levels[related, None], levels[related])
        with_mean[related] = among_related @ weights[related]
        shared[members] = 2 * with_mean[index] - with_mean @ weights
    return shared, state.covariance(places, places) - shared


def _interval(strength: Floats, variance: Floats, coverage: float) -> dict[str, Floats]:
    """A `rating` between `low` and `high`, from the mean and variance of a strength."""
    rating, _, low, high = 2 * normal_rows(strength, np.sqrt(np.maximum(variance, 0.0)), coverage)
    return {"rating": rating, "low": low, "high": high}


def summary(
    future: Extrapolation, link: RateLink, shape_terms: tuple[str, ...], coverage: float
) -> pd.DataFrame:
    """A table of the effects that all matches share, the family's shapes, and home advantages.

    It also has the shift and slopes by which `link` turns the filter's rates into the family's.
    `shape_terms` names the shapes' covariates.
    """
    state = future.state
    structure = future.members.structure
    names = future.present.competitions.tolist()
    competitions = future.members.addresses_of(names)
    rows = {}
    is_mostly_prior = []

    def add(name: str, mean: Any, variance: Any, prior: Any, to_scale: Any = np.positive) -> None:
        """Add a row, given the variances of its estimate and of its prior."""
        row = normal_rows(mean, np.sqrt(max(variance, 0.0)), coverage)
        rows[name] = on_own_scale(row, to_scale)
        is_mostly_prior.append(variance > prior / 2)

    def prior_of(kind: str) -> float:
        return future.hyper[f"{kind}.spread"] ** 2

    def moments(kind: str, addresses: Any) -> tuple[Floats, Floats]:
        """The mean and variance of the state of this kind among those at each address."""
        offset = structure.slots["offset"][structure.slots_holding(kind)][0]
        places = places_of(addresses + offset, state.start)
        return state.mean[places], state.covariance(places, places)

    # A common effect includes the average competition's part of it.
    share = future.present.size / future.present.size.sum()
    for kind in structure.kinds:
        if kind in ("home", "dead_rubber") or kind.startswith(COVARIATE):
            mean, variance = moments(kind, COMMON)
            prior = prior_of(kind)
            if f"competition_{kind}" in structure.kinds:
                means, variances = moments(f"competition_{kind}", competitions)
                mean += share @ means
                variance += share**2 @ variances
                prior += share @ share * prior_of(f"competition_{kind}")
            add(kind.removeprefix(COVARIATE), mean, variance, prior)

    # The shapes are reported as the family names them, with errors by the delta method.
    values = link.coefficients
    shapes = slice(len(SLOPES), len(SLOPES) + len(link.family.shapes))
    priors = np.full(len(values), np.inf)
    priors[: shapes.stop] = np.square(prior_sds(link.family, future.hyper))
    # Column 0 is the estimate, and column i + 1 has coefficient i nudged.
    nudged = values[shapes, None] + NUDGE * np.eye(len(values), len(values) + 1, 1)[shapes]
    for name, (value, to_own_scale) in link.family.reported(nudged).items():
        slopes = (value[1:] - value[0]) / NUDGE
        prior = slopes[shapes] ** 2 @ priors[shapes]
        add(name, value[0], slopes @ link.covariance @ slopes, prior, to_own_scale)
    for at, name in (*enumerate(shape_terms, shapes.stop), *enumerate(SLOPES)):
        add(name, values[at], link.covariance[at, at], priors[at])

    if structure.home_advantage == "team":
        leads, _, _ = future.addresses.T
        for team, mean, variance in zip(future.teams, *moments("team_home", leads), strict=True):
            add(f"home[{team}]", mean, variance, prior_of("team_home"))
    elif structure.home_advantage == "competition" and len(names) > 1:
        means, variances = moments("competition_home", competitions)
        for name, mean, variance in zip(names, means - share @ means, variances, strict=True):
            add(f"home[{name}]", mean, variance, prior_of("competition_home"))
    table = summary_table(np.column_stack(list(rows.values())), rows)
    return table.assign(mostly_prior=is_mostly_prior)
