"""Plots of an outlook: final places, the race over time, and the bracket."""

from itertools import cycle, product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Rectangle

from scoreline.competitions import Outlook
from scoreline.competitions.entrants import team_number
from scoreline.errors import ScorelineError, check_choice
from scoreline.models.result import require
from scoreline.report.charts import leading
from scoreline.report.competition import ties_by_round
from scoreline.report.plots.canvas import (
    BLUE,
    GREY,
    INK,
    PLAIN_TEXT,
    SERIES_COLOURS,
    check_rows,
    heat_map,
    in_percent,
    legend_above,
    level_line,
    named_rows,
    styled_axes,
)
from scoreline.report.wording import percent, zone_name

_MOST_TICKS = 24
# A table with more places has no room for numbers in its cells.
_MOST_NUMBERED = 40
# A side's box in the bracket, where a round is 1 wide and a first-round tie 1 high.
_BOX_WIDTH = 0.86
_BOX_HEIGHT = 0.4
# The most letters that fit in a box.
_LONGEST_NAME = 20


def positions(outlook: Outlook, division: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A heat map of each team's final place in its division, or group by group."""
    outlook = _one_division(outlook, division)
    chances = outlook.positions()
    places = len(chances.columns)
    if not places:
        raise ScorelineError("this tournament has no groups, so there are no positions to plot")
    chances = chances[chances.any(axis=1)]
    groups = outlook.to_frame().reindex(chances.index, columns=["group"])["group"].astype(str)
    if places < len(chances):  # There are several tables, so put each one's teams together.
        order = np.lexsort((chances @ np.arange(places), groups))
        chances = chances.iloc[order]
        groups = groups.iloc[order]
    ax = named_rows(ax, chances.index, min(3.6 + 0.28 * places, 16))
    # While matches are left, no chance is shown as 100%.
    shown = chances.to_numpy().clip(max=1 if outlook.finished else 0.99)
    heat_map(ax, shown, 1, 0, 0 if places <= _MOST_NUMBERED else None)
    if groups.nunique() > 1:
        for group in groups.unique():
            rows = np.flatnonzero(groups == group)
            level_line(ax, rows[0] - 0.5)
            x = places + 0.6
            ax.text(x, rows.mean(), group, rotation=270, va="center", color=INK, **PLAIN_TEXT)
    ax.set_xticks(range(1, places + 1, ceil(places / _MOST_TICKS)))
    ax.set_xlabel("Final position")
    ax.set_title("Chance of each position, %", loc="left")
    return ax


def history(
    race: Outlook | pd.DataFrame,
    zone: str | None = None,
    teams: list[str] | None = None,
    division: str | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Teams' chances of a zone over time, from an outlook or from its `history()`.

    By default the zone is the title, and the teams are today's favourites and earlier ones.
    """
    if not isinstance(race, pd.DataFrame) or not {"date", "team"} <= set(race):
        race = _one_division(race, division).history()
    elif "division" in race:
        check_choice("division", division, race["division"].unique())
        race = race[race["division"] == division].dropna(axis=1, how="all")
    zones = [str(name) for name in race if name not in ("date", "team", "division")]
    if zone is None:
        zone = next((name for name in ("title", "champion", *zones) if name in zones), "")
    check_choice("zone", zone, zones)
    chances = race.pivot_table(zone, "date", "team", sort=False)
    names = list(map(str, chances))
    if teams is None:
        teams = leading(chances.to_dict("list"), len(SERIES_COLOURS))
    teams = [names[team_number(team, names, "teams")] for team in np.atleast_1d(teams)]
    check_rows(len(teams))
    ax = styled_axes(ax, 8, 4.6, "y")
    lines = []
    for team, (dashes, colour) in zip(teams, cycle(product(("-", "--", ":"), SERIES_COLOURS))):
        lines += ax.plot(chances[team], dashes, marker=".", color=colour)
    legend_above(ax, lines, teams)
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    ax.set_ylim(-0.02, 1.02)
    ax.set_ylabel(zone_name(zone) + ": chance", **PLAIN_TEXT)
    in_percent(ax.yaxis)
    return ax


def bracket(outlook: Outlook, division: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each tie with the likeliest team on either side, and that team's chance of winning it."""
    rounds = ties_by_round(_one_division(outlook, division).bracket())
    if not rounds:
        raise ScorelineError("this competition has no knockout, so there is no bracket to plot")
    width = len(rounds)
    height = max(map(len, rounds.values()))
    check_rows(2 * height)
    ax = styled_axes(ax, 0.4 + 2.3 * width, 1 + 0.52 * max(height, 2))
    middles = {}  # By round and team, the y of the middle of its tie.
    for x, ties in enumerate(rounds.values()):
        for number, sides in enumerate(ties):
            middle = (number + 0.5) * height / len(ties)
            for top, side in zip((middle - _BOX_HEIGHT, middle), sides, strict=True):
                _draw_side(ax, x, top, side)
                middles[x, side.team] = middle
                # An elbow joins the tie to the team's tie in the round before.
                if source := middles.get((x - 1, side.team)):
                    start = x - 1 + _BOX_WIDTH
                    bend = (start + x) / 2
                    elbow = [start, bend, bend, x], [source, source, middle, middle]
                    ax.plot(*elbow, color=GREY, linewidth=0.7)
    ax.set(xlim=(-0.02, width - 0.1), ylim=(height, 0), yticks=[])
    ax.set_xticks(np.arange(width) + _BOX_WIDTH / 2, map(zone_name, rounds), **PLAIN_TEXT)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.set_xlabel("Chance of winning the tie. Grey: the likeliest team, if its place is open")
    return ax


def _draw_side(ax: Axes, x: int, top: float, side: Any) -> None:
    """One side's box, with its team's name and a bar for its chance of winning the tie."""
    name = side.team
    wins = side.wins_tie
    is_in_tie = side.chance == 1
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - 1] + "…"
    corner = x, top
    ax.add_patch(Rectangle(corner, _BOX_WIDTH, _BOX_HEIGHT, fc="white", ec=GREY, lw=0.6))
    ax.add_patch(Rectangle(corner, _BOX_WIDTH * wins, _BOX_HEIGHT, color=BLUE, alpha=0.25, lw=0))
    y = top + _BOX_HEIGHT / 2
    style = {"va": "center", "size": 8.5, "color": INK if is_in_tie else "#6a737b", **PLAIN_TEXT}
    ax.text(x + 0.02, y, name, **style)
    ax.text(x + _BOX_WIDTH - 0.02, y, "" if side.decided else percent(wins), ha="right", **style)


def _one_division(outlook: Any, division: str | None) -> Outlook:
    """The outlook of the named division, which needs no name if it is the only one."""
    require("this plot", outlook, Outlook, "simulate")
    divisions: dict[Any, Outlook] = outlook.divisions
    if division is None and len(divisions) == 1:
        (division,) = divisions
    check_choice("division", division, divisions)
    return divisions[division]
