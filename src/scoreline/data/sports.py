"""What is being counted: whether it looks like football's goals, and counting something else."""

from dataclasses import replace

import numpy as np

from scoreline.arrays import Floats
from scoreline.data.columns import MEASURES, ODDS, PROBABILITIES, count_columns
from scoreline.data.matches import Matches
from scoreline.data.odds_columns import odds_among
from scoreline.errors import ScorelineError, listed
from scoreline.limits import MAX_GOALS
from scoreline.notes import as_notes

# Football's leagues average under two goals a side, and ice hockey's about three.
_MOST_GOALS = 2.5
# Ties are a fifth of football's results, so a sport with under a twentieth may break them.
_LEAST_TIES = 0.05
# Mismatches spread out the winners' goals, but not the losers'. In football the variance of those
# is 0.87 times their mean, and at most 1.06 in any of a hundred competitions.
_WIDEST_SPREAD = 1.05
# Between these numbers of standard errors, or of missing ties, the doubt grows into certainty.
# They lie far apart, so that no single result changes much.
_TOO_HIGH = (3, 9)
_TOO_SPREAD = (4, 12)
_TOO_FEW_TIES = (1.5, 5.5)


def other_sport_share(home_goals: Floats, away_goals: Floats) -> float:
    """From 0 to 1, how clearly scores are too high, spread out or seldom level for football."""
    if not (count := len(home_goals)):
        return 0.0
    # A few wild scores, such as slips of the pen, must not decide.
    total = np.minimum(home_goals + away_goals, 8 * _MOST_GOALS)
    fewer = np.minimum(np.minimum(home_goals, away_goals), 3 * _MOST_GOALS)
    spread = fewer.var() / fewer.mean() if fewer.any() else 0.0
    excess_goals = (total.mean() - 2 * _MOST_GOALS) / np.sqrt(2 * _MOST_GOALS / count)
    excess_spread = (spread - _WIDEST_SPREAD) * np.sqrt(count)
    missing_ties = _LEAST_TIES * count - np.sum(home_goals == away_goals)
    share = max(
        np.interp(excess_goals, _TOO_HIGH, (0, 1)),
        np.interp(excess_spread, _TOO_SPREAD, (0, 1)),
        np.interp(missing_ties, _TOO_FEW_TIES, (0, 1)),
    )
    return round(float(share), 2)


def counting(matches: Matches, count: str | None) -> Matches:
    """The matches with another count, such as corners, in place of the goals.

    Results that lack it are left out, and so are the columns that speak of goals.
    """
    if count is None or count == "goals":
        return matches
    if not isinstance(count, str):
        raise ScorelineError(f"count is a name, such as 'corners', not {type(count).__name__}")
    found = count_columns(count, matches.columns)
    if not found:
        raise ScorelineError(
            f"there are no columns home_{count} and away_{count} to count; found "
            + (listed(matches.columns, 20) or "no other columns")
        )
    own = [name for pair in found for name in pair]
    for name in own:
        values = matches.columns[name]
        if (
            values.dtype.kind not in "iuf"
            or ((values < 0) | (values > MAX_GOALS) | (values % 1 > 0)).any()
        ):
            raise ScorelineError(f"column {name!r} must hold whole numbers from 0 to {MAX_GOALS:,}")
    first, *others = (np.array([matches.columns[name] for name in pair], float) for pair in found)
    # Red cards are rare, and a sheet may leave them blank where there were none.
    sides = first + np.nansum(others, axis=0)
    played = matches.played if matches.played.any() else sides.sum(axis=0) > 0
    sides[:, ~played | np.isnan(sides).any(axis=0)] = np.nan
    lacking = played & np.isnan(sides[0])
    notes = [*matches.notes, f"{count} are modelled in place of goals, and called goals here"]
    if lacking.any():
        notes.append(f"left out {lacking.sum():,} results that do not give the {count}")
    on_goals = {*MEASURES, *ODDS, *PROBABILITIES, *odds_among(matches.columns)}
    columns = {
        name: values
        for name, values in matches.columns.items()
        if name in own or name not in on_goals
    }
    counted = replace(
        matches,
        home_goals=sides[0],
        away_goals=sides[1],
        columns=columns,
        notes=as_notes(notes),
    )
    return counted.take(~lacking).compact()
