"""One competition in the view model: its table, the races for its zones, and its bracket."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from scoreline.competitions import Outlook
from scoreline.competitions.history import week_ago
from scoreline.competitions.projection import CLINCHED, ELIMINATED, OPEN
from scoreline.competitions.recognition import names_competition
from scoreline.report.wording import capital, ordinal, zone_name

EARLIER_RUNS = 1_000
"""How many runs the simulation of each earlier day takes."""

# A season's name, such as 2025/26 or 2025-2026.
_SEASON_NAME = re.compile(r"\d{4}([-/]\d\d(\d\d)?)")
# A smaller change in a chance is not shown.
_LEAST_CHANGE = 0.01
# How many zones are followed as races, besides the main prize.
_OTHER_RACES = 3
# How many contenders a race names in a league, and in a tournament.
_LEAGUE_CONTENDERS = 5
_TOURNAMENT_CONTENDERS = 8
# A team with a smaller chance is no contender.
_LEAST_CHANCE = 0.005
# A team with this chance of a zone is "all but certain" of it.
_NEARLY_SURE = 0.975
# The points that make certain are proved only with this many rounds left, or fewer. Earlier, each
# proof takes seconds, and would only say to win nearly every match.
_RUN_IN_ROUNDS = 6
_TITLE_RUN_IN_ROUNDS = 12

TieSides = list[Any]
"""The two sides of a tie, each a row of `Outlook.bracket` as a named tuple."""


@dataclass
class ZoneView:
    """A zone, such as the title or relegation, under its `key` in the rules."""

    key: str
    name: str
    places: tuple[int, int] | None
    """Its first and last place, if it is a span of the final table."""
    places_label: str
    unwanted: bool
    """Whether teams want to stay out of it."""
    is_round: bool
    """Whether it means reaching a round of a knockout."""


@dataclass
class RaceView:
    """The teams that are in a zone or may get there."""

    zone: str
    clinched: list[str]
    nearly: list[str]
    """The teams that are all but certain of it."""
    contenders: list[str]
    """The teams whose chance is nearest to a half, the likeliest first."""
    are_likeliest: bool
    """Whether no other team has a better chance than the contenders."""
    needs: list[dict[str, Any]]
    """The points that each contender needs, where that is worked out."""


@dataclass
class CompetitionView:
    """A competition as the JSON holds it. The defaults describe one that has only matches."""

    name: str
    matches: list[Any]
    matches_left_out: int = 0
    id: str = ""
    """Its address on the page."""
    label: str = ""
    """What the data's `competition` column calls it."""
    season: str = ""
    kind: str = "matches"
    """One of "league", "groups" and "knockout" if it is simulated, and otherwise "matches"."""
    start: Any = None
    results_up_to: Any = None
    finished: bool = False
    table_open: bool = False
    """Whether a match that counts in a table is still to be played."""
    replayed: bool = False
    """Whether it is simulated again from its first match."""
    halves_points: bool = False
    """Whether the points are halved when the league splits."""
    deductions: Mapping[str, int] = field(default_factory=dict)
    zones: Sequence[ZoneView] = ()
    teams: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each team, in projected order. A cell of the columns `chances`, `status`,
    `history` and `change` is a dictionary by zone."""
    bracket: Sequence[dict[str, Any]] = ()
    days: Sequence[pd.Timestamp] = ()
    """The mornings for which a team's `history` has a chance."""
    change_since: Any = None
    races: Sequence[RaceView] = ()


def describe_competition(
    outlook: Outlook, matches: pd.DataFrame, history: pd.DataFrame, with_needs: bool
) -> CompetitionView:
    """What the page says of one simulated division, apart from its coming matches and address.

    That is its projected table, its bracket, and the races for its zones, such as the title or
    relegation. `matches` are the outlook's own, and `history` has its rows of `Outlook.history`, if
    any. With `with_needs`, the races say how many points each contender needs.
    """
    format = outlook.format
    projected = outlook.to_frame()
    kind = "groups" if "group" in projected else "knockout"
    if "points" in projected:
        kind = "league"

    stages = format.settings.get("stages") or [{"name": "league", "kind": "table"}]
    tables = [stage["name"] for stage in stages if stage["kind"] == "table"]
    is_played = matches["home_goals"].notna()
    is_supposed = matches["supposed"] != ""  # A what-if fixes its result.
    table_fixtures = matches[matches["stage"].isin(tables) & ~is_played]
    # Before a league splits, its last table has no matches yet.
    in_last_table = matches["stage"].isin(tables[-1:])
    is_split_ahead = not (outlook.finished or in_last_table.any())

    days = list(history["date"].unique())
    change_since = _comparison_day(outlook, days)
    chances: Any = projected[list(outlook.zones)]
    teams = _team_rows(outlook, projected).assign(
        chances=chances.to_dict("index"),
        history=_histories(outlook, chances, history),
        change=_changes(outlook, chances, history[history["date"] == change_since]),
    )
    if kind == "groups":
        teams["position_status"] = _position_status(outlook, teams["group"], table_fixtures)

    view = CompetitionView(
        name=_display_name(outlook),
        matches=[],
        label=_first_label(matches, "competition"),
        season=season_name(matches),
        kind=kind,
        start=matches["date"].min(),
        results_up_to=matches["date"][is_played & ~is_supposed].max(),
        finished=outlook.finished,
        table_open=kind != "knockout" and (is_split_ahead or not table_fixtures.empty),
        replayed=not (outlook.is_real or is_supposed.any()),
        halves_points=any("half" in str(stage.get("carry")) for stage in stages),
        deductions=dict(format.rules.deductions),
        zones=_zones(outlook, [stage["name"] for stage in stages], len(teams)),
        teams=teams,
        bracket=_describe_bracket(outlook, matches),
        days=days,
        change_since=change_since,
    )
    most = _LEAGUE_CONTENDERS if kind == "league" else _TOURNAMENT_CONTENDERS
    status = outlook.status()
    view.races = [
        _race(zone.key, chances, status, most) for zone in _zones_to_follow(view.zones, status)
    ]
    if with_needs and view.table_open and view.races:
        _add_needs(outlook, view.races, matches[in_last_table & ~is_played])
    return view


def _first_label(matches: pd.DataFrame, column: str) -> str:
    """The first cell of a column that is not blank, or "" if there is none."""
    return str(next(filter(None, matches.get(column, pd.Series()).dropna()), ""))


def season_name(matches: pd.DataFrame) -> str:
    """A name such as 2025/26: the data's latest, or else one from the years of the matches."""
    label = _first_label(matches[::-1], "season")
    first = matches["date"].min()
    last = matches["date"].max()
    if _SEASON_NAME.fullmatch(label) or pd.isna(first):
        return label
    return str(first.year) + (last.strftime("/%y") if last.year > first.year else "")


def _display_name(outlook: Outlook) -> str:
    """The division's name in the data. A code such as E0 gives way to the name of its preset."""
    name = outlook.name
    format = outlook.format
    # "league" is the name of a division that the data do not name.
    is_preset = names_competition(format, format.name if name == "league" else name)
    return format.name if is_preset and " " not in name else capital(name)


def _zones(outlook: Outlook, stage_names: list[str], team_count: int) -> list[ZoneView]:
    """The page's description of each zone: a span of places, a round or a prize to reach."""
    return [
        ZoneView(
            key,
            zone_name(key),
            places,
            _places_label(*places, team_count) if places else "",
            unwanted=key in outlook.unwanted,
            is_round=key in stage_names and not places,
        )
        for key, places in outlook.zones.items()
    ]


def _places_label(first: int, last: int, team_count: int) -> str:
    """Which places a zone covers, in few enough letters for a phone."""
    if first == last:
        return ordinal(first)
    if first == 1:
        return f"Top {last}"
    if last == team_count:
        return f"Bottom {last - first + 1}"
    return ordinal(first) + "–" + ordinal(last)


def _team_rows(outlook: Outlook, projected: pd.DataFrame) -> pd.DataFrame:
    """The projected table, with each team's standing, zones' status and chance of each position."""
    positions: Any = outlook.positions()
    status: Any = outlook.status()
    standings = outlook.standings()
    teams = projected.drop(columns=[*status, *standings], errors="ignore").join(standings)
    return teams.assign(
        group=projected.get("group"),
        status=status.to_dict("index"),
        positions=list(positions.to_numpy()),
        likeliest_position=None if positions.empty else positions.idxmax(axis=1),
    )


def _position_status(outlook: Outlook, group: "pd.Series[Any]", fixtures: pd.DataFrame) -> Any:
    """Teams × positions: whether each place in a team's `group` is clinched, eliminated or open.

    All are open until the group has no `fixtures` left, and so are those that lots decide.
    """
    chances = outlook.positions()
    is_playing = group.isin(group[fixtures["home"]]).to_numpy()[:, None]
    settled = np.where(chances > 0, CLINCHED, ELIMINATED)
    is_uncertain = chances % 1 > 0  # Neither 0 nor 1.
    return np.where(is_playing | is_uncertain, OPEN, settled).tolist()


def _comparison_day(outlook: Outlook, days: list[pd.Timestamp]) -> pd.Timestamp | None:
    """The day of the history from which changes are measured: about a week before the latest.

    A what-if is instead compared with the latest day, which holds the real forecast.
    """
    if outlook.finished or not days:
        return None
    if not outlook.is_real:
        return days[-1]
    return days[week_ago(pd.DatetimeIndex(days))] if len(days) > 1 else None


def _histories(outlook: Outlook, chances: pd.DataFrame, history: pd.DataFrame) -> Any:
    """By team and zone, a list of the chance on each day of the history.

    It ends at the `chances` that the table shows, unless those come from a what-if.
    """
    if outlook.is_real and len(history):
        earlier = history[history["date"] < history["date"].max()]
        history = pd.concat([earlier, chances.reset_index()])
    lists = history.groupby("team").agg(list)
    return lists.filter(list(chances)).reindex(chances.index).to_dict("index")


def _changes(outlook: Outlook, chances: pd.DataFrame, earlier: pd.DataFrame) -> Any:
    """By team and zone, the change in the chance since `earlier`, one day's rows of the history.

    A change of under two standard errors may be the noise of the two simulations, and is left out.
    """
    change = chances - earlier.set_index("team").reindex_like(chances)
    mean = chances - change / 2
    runs = outlook.runs
    earlier_runs = min(EARLIER_RUNS, runs) if outlook.is_real else runs
    standard_error = (mean * (1 - mean) * (1 / earlier_runs + 1 / runs)) ** 0.5
    shown = change[abs(change) >= (2 * standard_error).clip(_LEAST_CHANGE)]
    return {team: dict(by_zone.dropna()) for team, by_zone in shown.iterrows()}


def _zones_to_follow(zones: Sequence[ZoneView], status: pd.DataFrame) -> list[ZoneView]:
    """The zones whose races the page follows: the main prize, then a few others in their order.

    Those are zones at the top or the bottom of the table, the unwanted ones first, and the next
    knockout round that is open. A band such as 3rd to 6th is left out, because a falling chance of
    it may be good news or bad. `status` is teams × zones: clinched, eliminated or open.
    """
    if not zones:
        return []
    prize = min(zones, key=lambda zone: (zone.key not in ("title", "champion"), zone.unwanted))
    ends = {1, len(status)}  # The first place and the last. A zone with no places passes too.
    at_an_end = [zone for zone in zones if not zone.is_round and ends & set(zone.places or ends)]
    open_rounds = [zone for zone in zones if zone.is_round and OPEN in set(status[zone.key])]
    others = [zone for zone in at_an_end + open_rounds[:1] if zone is not prize]
    kept = sorted(others, key=lambda zone: not zone.unwanted)[:_OTHER_RACES]
    return [prize, *sorted(kept, key=zones.index)]


def _race(zone: str, chances: pd.DataFrame, status: pd.DataFrame, most: int) -> RaceView:
    """Who has clinched a zone, who nearly has, and up to `most` teams that are most in doubt.

    `chances` and `status` (clinched, eliminated or open) are teams × zones.
    """
    chance = chances[zone]
    # The teams' chances add up to the number of teams that the zone holds.
    has_several_places = round(chance.sum()) > 1
    clinched = list(chance.index[status[zone] == CLINCHED])
    chance = chance.drop(clinched).sort_values(ascending=False)
    nearly = chance.index[(chance >= _NEARLY_SURE) & has_several_places]
    in_doubt = chance[chance >= _LEAST_CHANCE].drop(nearly)
    most_in_doubt = (in_doubt * (1 - in_doubt)).nlargest(most).index
    contenders = list(chance[most_in_doubt].nlargest(most).index)
    are_likeliest = not clinched and set(contenders) == set(chance.index[: len(contenders)])
    return RaceView(zone, clinched, list(nearly), contenders, are_likeliest, needs=[])


def _add_needs(outlook: Outlook, races: Sequence[RaceView], fixtures: pd.DataFrame) -> None:
    """Add to each race the final points that its contenders need, to reach its zone or avoid it.

    They are the totals for an `even` chance, a `likely` one (nine in ten), and to be `sure`. The
    last is proved only near the end, judged by the `fixtures` left in the last table. Before a
    league splits, that table has none, and nothing is proved.
    """
    rounds_left = pd.concat([fixtures["home"], fixtures["away"]]).value_counts().median()
    even = outlook.targets(0.5).to_dict()
    likely = outlook.targets(0.9).to_dict()
    points = outlook.standings()["points"]
    for race in races:
        zone = race.zone
        places = outlook.zones[zone]
        # Where a knockout decides the zone, no total of points may be enough.
        targets = even[zone] if places else likely[zone]
        if all(pd.isna(targets[team]) for team in race.contenders):
            continue
        is_run_in = rounds_left <= (_TITLE_RUN_IN_ROUNDS if places == (1, 1) else _RUN_IN_ROUNDS)
        for team in race.contenders:
            more = outlook.needs(team, zone).points if is_run_in else None
            sure = None if more is None else points[team] + more
            race.needs.append(
                {"team": team, "even": even[zone][team], "likely": likely[zone][team], "sure": sure}
            )


def ties_by_round(bracket: pd.DataFrame) -> dict[str, list[TieSides]]:
    """Each round's ties from `Outlook.bracket`, in the order in which a bracket is drawn.

    Working back from the final, a round's ties are sorted by the slot (a side of a tie in the
    next round) that their teams are likeliest to fill.
    """
    rows: dict[Any, pd.DataFrame] = dict(list(bracket.groupby("stage", sort=False)))
    ties = {name: _likeliest_ties(rows[name]) for name in rows}
    for later, earlier in pairwise(reversed(rows)):
        position = {first.tie: place for place, (first, _) in enumerate(ties[later])}
        paths = rows[earlier].merge(rows[later], on="team", suffixes=("", "_next"))
        # Roughly, the chance that a team is in this tie and then in that slot.
        paths["flow"] = paths["chance"] * paths["chance_next"]
        paths["slot"] = 2 * paths["tie_next"].map(position) + paths["side_next"]
        flow = paths.pivot_table("flow", "tie", "slot", "sum", fill_value=0)
        slot = (flow / flow.sum()).idxmax(axis=1)
        ties[earlier].sort(key=lambda sides: slot.get(sides[0].tie, np.inf))
    return ties


def _likeliest_ties(rows: pd.DataFrame) -> list[TieSides]:
    """One round's ties, with the likeliest team on each side.

    A team is shown twice only where a side has no other candidate.
    """
    sides: dict[tuple[int, int], Any] = {}
    shown = set()
    likeliest_first: Any = rows.sort_values("chance", ascending=False, kind="stable")
    for may_repeat in (False, True):
        for row in likeliest_first.itertuples():
            slot = row.tie, row.side
            if slot not in sides and (may_repeat or row.team not in shown):
                sides[slot] = row
                shown.add(row.team)
    return [[sides[tie, 1], sides[tie, 2]] for tie in sorted(set(rows["tie"]))]


def _describe_bracket(outlook: Outlook, matches: pd.DataFrame) -> list[dict[str, Any]]:
    """The rounds with their scores so far. Until an open draw is made, its round has no ties.

    `matches` are the outlook's own.
    """
    draws = {stage.name: stage.draw for stage in outlook.format.stages}
    rounds = []
    for name, ties in ties_by_round(outlook.bracket()).items():
        legs = matches[matches["stage"] == name]
        if draws[name] == "open" and legs.empty:
            ties = []
        rounds.append({"name": zone_name(name), "ties": _with_scores(ties, legs)})
    return rounds


def _with_scores(ties: list[TieSides], legs: pd.DataFrame) -> list[list[dict[str, Any]]]:
    """The sides of a round's ties, with their `goals` in each leg that has been played.

    Goals are text such as "1 (4)": they include extra time, and a shoot-out is in brackets.
    """
    goals = defaultdict(list)
    for leg in legs.to_dict("records"):
        for end in ("home", "away"):
            scored = leg[end + "_goals"]
            # A what-if that only names the outcome, such as "home", has no score to show.
            if not (pd.isna(scored) or leg["supposed"].isalpha()):
                with_extra_time = leg.get(end + "_extra_time")
                penalties = leg.get(end + "_penalties")
                text = format(scored if pd.isna(with_extra_time) else with_extra_time, ".0f")
                goals[leg[end]].append(text if pd.isna(penalties) else f"{text} ({penalties:.0f})")

    def describe(side: Any) -> dict[str, Any]:
        return {
            "team": side.team,
            "chance": side.chance,
            "wins_tie": side.wins_tie,
            "goals": goals[side.team],
            "decided": side.decided,
        }

    return [list(map(describe, sides)) for sides in ties]
