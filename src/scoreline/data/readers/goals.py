"""The score at 90 minutes, from whichever of a table's columns hold goals.

Scores stay as they are written, unless the table as a whole shows that they include a shoot-out or
extra time whose goals it also gives.
"""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoreline.arrays import Bools, Floats
from scoreline.data.columns import SIDES
from scoreline.data.readers.headers import (
    GOALS,
    Goals,
    Meanings,
    by_score_name,
    distinct_names,
    lack_of,
)
from scoreline.data.readers.scores import Scores, note_rows, read_scores, refuse_faults
from scoreline.data.readers.statuses import read_statuses
from scoreline.data.readers.values import read_measure
from scoreline.data.table import Table, quoted
from scoreline.errors import ScorelineError

# With fewer numbers than this, they could look like league points, or follow the goals, by chance.
_TELLING_COUNT = 12
# A share, or a correlation, that leaves room only for a few slips.
_NEARLY_ALL = 0.9


def read_goals(
    table: Table, meanings: Meanings, status_meanings: Mapping[str, str] | None
) -> tuple[Floats, dict[str, NDArray[Any]]]:
    """The goals, as 2 × rows; and columns for half-time, extra time, penalties and the statuses."""
    if not meanings.goals:
        lacking = [name for name in GOALS if name not in meanings.known]
        if len(lacking) == 1:
            raise lack_of(table, lacking[0], "only one side's goals are named")
        return np.full((2, len(table)), np.nan), {}
    sources = _sources_of_goals(table, meanings)
    written = {source: scores.pop("goals") for source, scores in sources.items()}
    goals = next(iter(written.values()))
    statuses = read_statuses(table, meanings, goals, status_meanings)
    goals[:, statuses.unplayed] = np.nan
    goals[:, statuses.double_forfeit & np.isnan(goals[0])] = 0
    periods = dict(ChainMap(*sources.values()))
    for period in ("extra_time", "penalties"):
        positions = [meanings.known.get(f"{side}_{period}", -1) for side in SIDES]
        if -1 not in positions:
            periods[period] = np.array([read_measure(table, at) for at in positions])
    if periods or len(sources) > 1 or statuses.went_long.any():
        goals, total = _at_90_minutes(table, written, periods, statuses.went_long)
        if "extra_time" in periods or not np.isnan(total).all():
            periods["extra_time"] = total

    columns: dict[str, NDArray[Any]] = {
        f"{side}_{period}": values
        for period, pair in periods.items()
        for side, values in zip(SIDES, pair, strict=True)
    }
    if statuses.awarded.any() or "awarded" in meanings.known:
        columns["awarded"] = statuses.awarded & ~np.isnan(goals[0])
        note_rows(table, columns["awarded"], "awarded scores count in tables and not in ratings")
    if statuses.double_forfeit.any():
        columns["double_forfeit"] = statuses.double_forfeit
    # A winning score that includes overtime looks like any other win.
    won_late = statuses.went_long & (np.abs(goals[0] - goals[1]) > 0)
    if won_late.any() or "overtime" in meanings.known:
        columns["overtime"] = statuses.went_long
    return goals, columns


def _sources_of_goals(table: Table, meanings: Meanings) -> dict[Goals, Scores]:
    """The scores in each column, or pair of columns, that holds goals. The likeliest comes first.

    A fault is refused there. In the others, which we can do without, it counts as no score.
    """
    readings = {source: read_scores(table, source.positions) for source in meanings.goals}
    goals = {source: scores["goals"] for source, scores in readings.items()}
    readable = [x for x in goals if np.isfinite(goals[x]).sum() > np.isinf(goals[x]).sum()]
    points = [source for source in readable if source.word == "points"]
    candidates = [source for source in readable if source not in points] or points
    found = [x for x in candidates if not _are_league_points(table, meanings, x, goals[x])]
    if candidates and not found:
        raise _refusal(table, candidates[0], "hold league points, and no columns hold the goals")
    found = found or meanings.goals[:1]
    best, *rivals = found
    is_between = meanings.known["away"] < best.positions[0] < meanings.known["home"]
    if is_between and len(best.positions) == 1 and "score" not in meanings.by_hand:
        cause = "could be read either way round; give each side's goals a column of their own"
        raise _refusal(table, best, cause)
    refuse_faults(table, best.positions, goals[best])
    for source in points:
        if source not in found and _are_earned_by(goals[source], goals[best]):
            cause = "rise with the goals, as if each is worth several; if they are the score, pass"
            raise _refusal(table, source, cause, _choosing(table, source))
    for rival in rivals:
        goals[rival][:, ~np.isfinite(goals[rival].sum(axis=0))] = np.nan
    return {source: readings[source] for source in found}


def _are_league_points(table: Table, meanings: Meanings, source: Goals, numbers: Floats) -> bool:
    """Whether these are points from each match or, under a header for points, running totals."""
    if source.word == "goals" or len(source.positions) == 1:
        return False
    home, away = numbers[:, np.isfinite(numbers.sum(axis=0))]
    # That is 1-1, or two or three points against none.
    are_from_matches = (np.isin(home + away, (2, 3)) & (home * away <= 1)).all()
    if source.word != "points":
        return bool(are_from_matches and len(home) >= _TELLING_COUNT and 1 in home)
    hosts = table.text(meanings.known["home"]).codes
    steps = pd.Series(numbers[0]).groupby(hosts).diff().dropna()
    go_one_way = max((steps >= 0).mean(), (steps <= 0).mean()) > _NEARLY_ALL
    return bool(are_from_matches or (go_one_way and len(steps) >= _TELLING_COUNT))


def _are_earned_by(points: Floats, goals: Floats) -> bool:
    """Whether points are more than the goals and follow them closely, as in Australian rules."""
    both = pd.DataFrame({"points": points.ravel(), "goals": goals.ravel()})
    correlation = both.corr(min_periods=_TELLING_COUNT).to_numpy()[0, 1]
    return bool(correlation > _NEARLY_ALL and not (points < goals).any())


def _at_90_minutes(
    table: Table, written: dict[Goals, Floats], periods: Scores, said_long: Bools
) -> tuple[Floats, Floats]:
    """The score at 90 minutes, and the total after extra time where there was any.

    `written` has each source's scores, the likeliest first. `said_long` marks the matches that are
    said in words to have gone to extra time.
    """
    nothing = np.full((2, len(table)), np.nan)
    extra_time = periods.get("extra_time", nothing)
    penalties = periods.get("penalties", nothing)
    # Shoot-outs average more than two goals. Otherwise these are the penalties scored in play.
    if np.nansum(penalties) <= 2 * (penalties.sum(axis=0) > 0).sum():
        penalties = nothing
    scores = np.array([_without(each, penalties) for each in written.values()])
    scores[:, :, np.isnan(scores[0, 0])] = np.nan
    went_long = said_long | (np.fmax(extra_time, penalties).sum(axis=0) > 0)
    _refuse_disagreement(table, list(written), scores, went_long)

    goals, final = np.fmin.reduce(scores), np.fmax.reduce(scores)
    # Extra time's columns hold totals, unless one with goals in it falls short of its score.
    if ((extra_time < final) & (extra_time.sum(axis=0) > 0)).any():
        goals = np.minimum(goals, _without(final, extra_time))
        extra_time = goals + extra_time
    went_on = (final > goals).any(axis=0) | ~np.isnan(extra_time[0])
    total = np.where(went_on, np.fmax(final, extra_time), np.nan)

    # If the total is the same winning score, that may be for want of the score at 90 minutes.
    is_known = (total > goals).any(axis=0) | (total[0] == total[1])
    unsure = (said_long & ~is_known & (goals.sum(axis=0) > 0)).sum()
    pairs = [source for source in written if len(source.positions) == 2]
    if unsure and len(pairs) < 2 and not any(source.at_90 for source in pairs):
        table.note(f"{unsure} of the scores include extra time, as that at 90 minutes is not given")
    return goals, total


def _refuse_disagreement(
    table: Table, sources: list[Goals], scores: Floats, went_long: Bools
) -> None:
    """Refuse two scores for one match, unless one can be that of a later stage of it."""
    best = sources[0]
    for rival, theirs in zip(sources, scores, strict=True):
        gap = theirs - scores[0]
        is_explained = (gap.prod(axis=0) >= 0) & (went_long | (rival.at_90 != best.at_90))
        for row in np.flatnonzero((np.abs(gap) > 0).any(axis=0) & ~is_explained).tolist():
            one, other = ("{:.0f}-{:.0f}".format(*each[:, row]) for each in (scores[0], theirs))
            cause = (
                f"the score is {one} in {_headers(table, best)}, but {other} in "
                f"{_headers(table, rival)}; if the first is right, pass"
            )
            raise table.places.error(row, cause, _choosing(table, best))


def _without(scores: Floats, part: Floats) -> Floats:
    """The scores without a later part of the match, if they include it.

    A match goes on when it is level. So a score that the part's goals leave level speaks for their
    being included, and a score that is level already, or is too small to hold them, speaks against.
    If some are too small, the table is not all of one kind, and only the first sort are changed.
    """
    before = scores - part
    fits = (before >= 0).all(axis=0)
    is_too_small = (before < 0).any(axis=0)
    was_decided = np.abs(part[0] - part[1]) > 0
    speaks_for = was_decided & fits & (before[0] == before[1])
    speaks_against = is_too_small | (was_decided & (scores[0] == scores[1]))
    if speaks_for.sum() <= speaks_against.sum():
        return scores
    return np.where(speaks_for if is_too_small.any() else fits, before, scores)


def _headers(table: Table, source: Goals) -> str:
    return " and ".join(quoted(table.headers[at]) for at in source.positions)


def _choosing(table: Table, source: Goals) -> dict[str, Any]:
    """The reading option that takes the goals from these columns."""
    headers = distinct_names(table.headers)
    return {"columns": {name: headers[at] for name, at in by_score_name(source.positions).items()}}


def _refusal(
    table: Table, source: Goals, cause: str, remedy: dict[str, Any] | None = None
) -> ScorelineError:
    return ScorelineError(f"{table.places.origin}: {_headers(table, source)} {cause}", remedy)
