"""From whatever was read to divisions, each with a format: given, a preset's, or detected."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from scoreline.arrays import DAY
from scoreline.competitions.course import Division, no_table
from scoreline.competitions.cups import cup_stages, is_cup
from scoreline.competitions.detection import Finding, detect
from scoreline.competitions.entrants import (
    deducted,
    has_conferences,
    tournament_matches,
    with_conferences,
)
from scoreline.competitions.format import Format, FormatLike, read_format
from scoreline.competitions.plans import CARRY
from scoreline.competitions.recognition import names_competition, preset_for, too_early
from scoreline.competitions.schedule import between
from scoreline.competitions.seasons import (
    Season,
    refuse_split_clubs,
    seasons_on,
    tables_of,
    tournaments_of,
)
from scoreline.data import Calendar, Matches
from scoreline.data.calendar import (
    BREAK_DAYS,
    SHORTEST_CYCLE_DAYS,
    SMALLEST_LEAGUE,
    is_friendly_name,
)
from scoreline.data.matches import NO_DAY, read_day
from scoreline.errors import ScorelineError, check_choice, listed
from scoreline.limits import MAX_MEETINGS, check_count
from scoreline.notes import by_subject, caution

RulesByDivision = FormatLike | Mapping[str, FormatLike] | None

_Named = TypeVar("_Named", Division, "_Candidate")
_Outcome = TypeVar("_Outcome")

_FEWEST_FOR_ZONES = 8
_NO_LEAGUE = "there are no league matches to make a table of"


@dataclass(frozen=True)
class Choices:
    """What a user says of the competition. `known` holds the spellings that a fit has, and `given`
    is whether the matches were passed for the purpose. Only `tables` leaves out cups."""

    rules: RulesByDivision = None
    deductions: Mapping[str, int] | None = None
    division: str | None = None
    as_of: Any = None
    meetings: int | None = None
    carry: str | None = None
    known: tuple[str, ...] = ()
    given: bool = True
    tables: bool = False

    def __post_init__(self) -> None:
        if self.meetings is not None:
            check_count("meetings", self.meetings, MAX_MEETINGS, least=0)
        if self.carry is not None:
            check_choice("carry", self.carry, CARRY)

    @property
    def day(self) -> np.datetime64:
        """The morning to stand on, or NaT for now."""
        return NO_DAY if self.as_of is None else read_day("as_of", self.as_of)


@dataclass
class Found:
    """The divisions, notes on them all, and why some others could not be made out."""

    divisions: list[Division] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def attempt(
        self,
        work: Callable[[_Named], _Outcome],
        divisions: Sequence[_Named],
        required: Collection[str] = (),
    ) -> Iterator[tuple[_Named, _Outcome]]:
        """Each division with the outcome of `work` on it. One that is refused goes into `failed`.

        The refusal is raised instead if the division is the only one, or its name is `required`.
        """
        for division in divisions:
            try:
                yield division, work(division)
            except ScorelineError as error:
                if len(divisions) + len(self.failed) == 1:
                    raise
                if division.name in required:
                    raise ScorelineError(f"{division.name}: {error}") from error
                self.failed[division.name] = str(error)

    def all_notes(self, own: Mapping[str, Sequence[str]]) -> list[str]:
        """The shared notes, a caution for each division that failed, and each one's `own`."""
        left_out = [caution(f"left out {name}: {why}") for name, why in self.failed.items()]
        return [*self.notes, *left_out, *by_subject(own)]


@dataclass(frozen=True, eq=False)
class _Candidate:
    """`competition` is the name that the data give to the season's whole."""

    season: Season
    competition: str
    format: Format | None
    is_asked_for: bool

    @property
    def name(self) -> str:
        return self.season.name


def find_divisions(matches: Matches, choices: Choices) -> Found:
    """The season of each division, or of the named one."""
    rules = choices.rules
    found = Found()
    shared = None if rules is None or isinstance(rules, Mapping) else read_format(rules)
    if shared and shared.teams and not has_conferences(shared):
        found.divisions.append(_tournament(shared, matches, choices, choices.division))
    else:
        candidates = _chosen(matches, shared, choices, found.notes)
        made = found.attempt(partial(_division, choices=choices), candidates)
        found.divisions = [division for _, division in made]
        if any(one.format is None and not is_cup(one.season) for one in candidates):
            note = "no rules were named: ties are broken by goal difference, then goals"
            found.notes.insert(0, caution(note))
    found.divisions = _with_deductions(found, choices.deductions)
    return found


def _chosen(
    matches: Matches, shared: Format | None, choices: Choices, notes: list[str]
) -> list[_Candidate]:
    seasons = seasons_on(matches, choices.day) if len(matches) else []
    own = [
        s
        for s in seasons
        if shared and (is_cup(s) if shared.is_open_cup else names_competition(shared, s.title))
    ]
    if own and shared and shared.stages and choices.division is None:
        seasons = own
    by_name = choices.rules if isinstance(choices.rules, Mapping) else {}
    candidates: list[_Candidate] = []
    for season in seasons:
        preset = preset_for(season.title, season.size, season.start)
        # Rules that are one division's own are not those of another that has a preset.
        given = None if own and preset and season not in own else shared
        given = read_format(by_name[season.name]) if season.name in by_name else given
        candidates += _candidates(season, given, preset, by_name, choices.day)
    names = list(dict.fromkeys(n for one in candidates for n in (one.competition, one.name)))
    for name in by_name:
        check_choice("division", name, names)
    if (division := choices.division) is not None:
        wholes = [c.name for c in candidates if c.format and c.format.teams]
        division = next((w for w in wholes if str(division).startswith(f"{w} Group ")), division)
        check_choice("division", division, names)
        candidates = [one for one in candidates if division in (one.competition, one.name)]
    if not candidates:
        raise ScorelineError(_NO_LEAGUE)
    if choices.tables and all(map(_is_knockout, candidates)):
        raise no_table(candidates[0].name)
    unasked = choices.rules is None and division is None
    kept = _one_table_per_team(
        _topical(candidates, matches, choices.day) if unasked else candidates, choices.tables
    )
    if left := [one.name for one in candidates if one not in kept]:
        note = f"left out {listed(left)}, as cups or as tables of the past"
        notes.append(caution(f"{note}; `division` picks one by name"))
    if shared and (served := sum(one.is_asked_for for one in kept)) > 1:
        notes.append(f"the same rules serve {served} divisions")
    return kept


def _candidates(
    season: Season,
    given: Format | None,
    preset: str | None,
    by_name: Mapping[str, FormatLike],
    day: np.datetime64,
) -> Iterator[_Candidate]:
    format = given or (read_format(preset) if preset else None)
    if preset and not given:
        season = replace(season, notes=(*season.notes, f"the rules are those of preset {preset}"))
    for half in tournaments_of(
        season, format.settings.get("tournaments", {}) if format else {}, day
    ):
        whole = (format and format.stages) or (not format and is_cup(half))
        for part in [half] if whole else tables_of(half):
            own = read_format(by_name[part.name]) if part.name in by_name else given
            yield _Candidate(part, season.name, own or format, own is not None)


def _is_knockout(candidate: _Candidate) -> bool:
    if format := candidate.format:
        return bool(format.stages) and all(stage.kind == "knockout" for stage in format.stages)
    return is_cup(candidate.season)


def _topical(
    candidates: list[_Candidate], matches: Matches, day: np.datetime64
) -> list[_Candidate]:
    """The leagues, and a known tournament if one is on; or else the cups with matches to come.

    Internationals hold scores of small cups, whose teams would otherwise crowd out the main one.
    """
    if len({one.competition for one in candidates}) == 1:
        return candidates
    calendar = Calendar.of(matches)
    today = np.fmin(day, matches.take(matches.played).last_day)
    ahead = (matches.date_or_nat >= day) | ~matches.played
    over = (calendar.last_day + BREAK_DAYS).astype("datetime64[D]") < today
    names = np.array(calendar.competitions)
    # Among national teams, an old championship can look like a league.
    cups = set(names[~calendar.is_league | (over & (not calendar.is_of_clubs))])
    coming = set(names[calendar.competition[ahead]])
    idle = {*names[over], *filter(is_friendly_name, names)}
    live = [one for one in candidates if one.competition in cups - idle]
    known = {one.competition for one in live if one.format and one.format.teams}
    chosen = known or {one.competition for one in live if one.format or one.competition in coming}
    kept = [one for one in candidates if one.competition not in cups - chosen]
    if not kept:
        raise ScorelineError(
            "the matches hold no league, and no cup with matches to come; `division` picks one"
        )
    return kept


def _one_table_per_team(candidates: list[_Candidate], tables: bool) -> list[_Candidate]:
    """Leave out the divisions whose teams have since moved on, then the cups."""
    teams = [set(one.season.matches.teams) for one in candidates]
    starts = [one.season.start for one in candidates]

    def outdated(at: int) -> bool:
        return any(
            start - starts[at] > SHORTEST_CYCLE_DAYS * DAY and teams[at] & members
            for start, members in zip(starts, teams, strict=True)
            if len(members) >= SMALLEST_LEAGUE
        )

    seen: dict[str, str] = {}
    kept = []
    density = [
        len(one.season.matches) / len(members)
        for one, members in zip(candidates, teams, strict=True)
    ]
    for at in np.argsort(np.negative(density), kind="stable").tolist():
        name = candidates[at].competition
        is_tie = len(teams[at]) == 2 < max(map(len, teams))
        is_taken = any(seen.get(team, name) != name for team in teams[at])
        if not (is_tie or is_taken or outdated(at) or (tables and _is_knockout(candidates[at]))):
            kept.append(at)
            seen |= dict.fromkeys(teams[at], name)
    return [candidates[at] for at in sorted(kept)]


def _tournament(format: Format, matches: Matches, choices: Choices, label: str | None) -> Division:
    """A competition whose format names its teams."""
    start: np.datetime64 = np.datetime64(format.settings.get("start"), "D")
    format, ours, notes = tournament_matches(
        format.in_season(start), matches, choices.known or matches.teams, label, choices.given
    )
    start = ours.first_day if np.isnat(start) else start
    start = matches.take(matches.played).last_day + DAY if np.isnat(start) else start
    return Division(format.name, ours, _overridden(format, choices), start, tuple(notes))


def _division(candidate: _Candidate, choices: Choices) -> Division:
    season = candidate.season
    format = candidate.format
    name = season.name
    notes = season.notes
    start = season.start
    if _is_knockout(candidate) and not (format and format.teams):
        format = (format or read_format("cup")).in_season(start)
        format = format.changed(name=name, stages=cup_stages(season, format.stages[0].settings))
        if not np.isnat(start):
            format = format.changed(start=start.item())
        if "competition" in season.matches.columns:
            format = format.changed(competition=candidate.competition)
        note = f"played as a cup with open draws, among the {len(season.matches.teams)} teams"
        if len(season.matches.teams) == 2 * len(season.matches) and not season.earlier:
            note = caution(f"{note}; if the first round has more, list them")
        return Division(name, season.matches, format, start, (*notes, note))
    if format and format.teams and not has_conferences(format):
        whole = _tournament(format, season.matches, replace(choices, given=True), None)
        return replace(whole, name=name, notes=(*notes, *whole.notes))
    refuse_split_clubs(season.regular)
    # Teams that play only in play-offs or qualifying rounds stand in no table.
    matches = between(season.matches, np.isin(season.matches.teams, season.regular.teams))
    if not len(matches):
        raise ScorelineError(_NO_LEAGUE)
    if format and too_early(format, start):
        notes += (caution(f"{format.name} had another format in the season from {start}"),)
    chosen = (format or read_format("goal-difference")).in_season(start)
    if has_conferences(chosen):
        chosen = with_conferences(chosen, matches.teams)
    if chosen.stages or "meetings" in chosen.settings:
        return Division(name, matches, _overridden(chosen, choices), start, notes)
    finding = detect(replace(season, matches=matches))
    if choices.meetings is not None or (choices.tables and finding.is_half_way):
        meetings = 1 if choices.meetings is None else choices.meetings
        split = finding.split if meetings == finding.meetings else ()
        finding = Finding(
            meetings, split, is_known=finding.is_known and meetings == finding.meetings
        )
    if format:
        finding = replace(finding, play_offs=())
    else:
        chosen = chosen.changed(
            name=name,
            zones=_default_zones(finding, season, len(matches.teams)),
            stages=finding.stages(choices.carry) or None,
        )
    guesses = finding.notes
    if choices.tables and not finding.meetings and np.ptp(season.regular.appearances()) > 2:
        notes += (caution("the matches fit no known format, so all of them count in one table"),)
    if finding.keeps_points and not choices.carry:
        notes += (caution("points are taken to be kept at the split; if not, set `carry`"),)
    chosen = chosen.changed(meetings=finding.meetings)
    if stages := finding.stages(choices.carry):
        chosen = chosen.changed(stages=stages)
    return Division(name, matches, chosen, start, notes, guesses, finding.doubt)


def _default_zones(finding: Finding, season: Season, teams: int) -> dict[str, Any]:
    """A top four and a bottom three mean nothing among a few teams."""
    first = "group_winner" if season.is_group else "title" if finding.is_known else "finish_first"
    zones: dict[str, Any] = {first: [1, 1]}
    if teams >= _FEWEST_FOR_ZONES:
        zones |= {"top_4": [1, 4], "bottom_3": [-3, -1]}
    if stages := finding.play_offs:
        sides = [side for stage in stages for tie in stage["ties"] for side in tie]
        zones["play_off"] = sorted(filter(str.isdigit, sides), key=int)
        zones["play_off_winner"] = [f"{stages[-1]['name']}:W"]
    return zones


def _overridden(format: Format, choices: Choices) -> Format:
    """The format with the user's `meetings` in its first table, and `carry` in its splits."""
    stages = [stage.settings for stage in format.stages]
    if choices.meetings is not None:
        if not stages:
            return format.changed(meetings=choices.meetings)
        if stages[0]["kind"] == "table":
            stages[0]["meetings"] = choices.meetings
            stages[0].pop("matches", None)
    for stage in stages:
        if choices.carry and "carry" in stage:
            stage["carry"] = choices.carry
    return format.changed(stages=stages) if stages else format


def _with_deductions(found: Found, deductions: Mapping[str, int] | None) -> list[Division]:
    """Each deduction goes to the latest division of its team."""
    divisions = found.divisions
    teams = [team for one in divisions for team in one.season.teams]
    lost: dict[str, int] = {}
    for listing in (*(one.format.rules.deductions for one in divisions), deductions or {}):
        lost |= deducted(listing, teams) if teams else {}
    if taken := [f"{team} {points}" for team, points in lost.items() if points]:
        found.notes.append("points deducted: " + ", ".join(taken))
    settled = []
    for one in reversed(divisions):
        own = {team: lost.pop(team) for team in one.season.teams if team in lost}
        settings = {k: v for k, v in one.format.settings.items() if k != "deductions"}
        format = Format(settings | ({"deductions": own} if own else {}), one.format.notes)
        settled.append(replace(one, format=format))
    return settled[::-1]
