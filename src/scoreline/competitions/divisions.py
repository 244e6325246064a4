"""From whatever was read to divisions, each with a format: given, a preset's, or detected."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from scoreline.arrays import DAY
from scoreline.competitions.choices import Choices, Options
from scoreline.competitions.course import Division, no_table
from scoreline.competitions.cups import check_all_have_entered, cup_stages, is_cup
from scoreline.competitions.detection import Proposal, first_table, proposals
from scoreline.competitions.entrants import (
    deducted,
    has_conferences,
    tournament_matches,
    with_conferences,
)
from scoreline.competitions.format import Format, KnockoutSettings, read_format
from scoreline.competitions.phases import group_name
from scoreline.competitions.recognition import names_competition, preset_for, too_early
from scoreline.competitions.seasons import Season, known_on, seasons_on, tables_of, tournaments_of
from scoreline.data import Calendar, Matches
from scoreline.data.calendar import (
    BREAK_DAYS,
    SHORTEST_CYCLE_DAYS,
    SMALLEST_LEAGUE,
    is_friendly_name,
)
from scoreline.errors import ScorelineError, check_choice, listed
from scoreline.notes import by_subject, caution

_Named = TypeVar("_Named", Division, "_Candidate")
_Outcome = TypeVar("_Outcome")

_FEWEST_FOR_ZONES = 8
_NO_LEAGUE = "there are no league matches to make a table of"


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
                    raise ScorelineError(f"{division.name}: {error.cause}", error.remedy) from error
                self.failed[division.name] = error.line

    def all_notes(self, own: Mapping[str, Sequence[str]]) -> list[str]:
        """The shared notes, a caution for each division that failed, and each one's `own`."""
        left_out = [caution(f"left out {name}: {why}") for name, why in self.failed.items()]
        return [*self.notes, *left_out, *by_subject(own)]


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A season or one of its tables, and its format if that is given or a preset's."""

    season: Season
    competition: str
    """The name that the data give to the season's whole."""
    format: Format | None
    is_preset: bool
    """Whether the format is a preset that nobody asked for."""

    @property
    def name(self) -> str:
        return self.season.name

    @property
    def is_knockout(self) -> bool:
        if format := self.format:
            return {type(stage) for stage in format.stages} == {KnockoutSettings}
        return is_cup(self.season)


def find_divisions(matches: Matches, choices: Choices) -> Found:
    """The season of each division, or of the named one."""
    matches = known_on(matches, choices.day, choices.wanted)
    found = Found()
    rules = choices.value("rules", None)
    shared = None if rules is None else read_format(rules)
    if shared and shared.teams and not has_conferences(shared):
        whole = _tournament(shared, matches, choices, choices.division)
        options = Options(*(choices.value(name, whole.name, None) for name in Options._fields))
        found.divisions.append(replace(whole, format=_overridden(whole.format, options)))
    else:
        candidates = _chosen(matches, shared, choices, found.notes)
        is_alone = len({one.competition for one in candidates}) == 1
        made = found.attempt(lambda one: _division(one, choices, is_alone), candidates)
        found.divisions = [division for _, division in made]
        if any(one.format is None and not one.is_knockout for one in candidates):
            note = "no rules were named: ties are broken by goal difference, then goals"
            found.notes.insert(0, caution(note))
    found.divisions = _with_deductions(found, choices.deductions)
    return found


def _chosen(
    matches: Matches, shared: Format | None, choices: Choices, notes: list[str]
) -> list[_Candidate]:
    """The tables and cups that the user names, or else those that are under way."""
    seasons = seasons_on(matches, choices.day, choices.wanted) if len(matches) else []
    own = [
        s
        for s in seasons
        if shared and (is_cup(s) if shared.is_open_cup else names_competition(shared, s.title))
    ]
    if own and shared and shared.stages and choices.division is None:
        seasons = own
    candidates: list[_Candidate] = []
    for season in seasons:
        preset = preset_for(season.title, season.size, season.start)
        # Rules that are one division's own are not those of another that has a preset.
        given = None if own and preset and season not in own else shared
        candidates += _candidates(season, given, preset, choices)
    names = list(dict.fromkeys(n for one in candidates for n in (one.competition, one.name)))
    for name in choices.named:
        check_choice("division", name, names)
    if (division := choices.division) is not None:
        wholes = [c.name for c in candidates if c.format and c.format.teams]
        division = next((w for w in wholes if str(division).startswith(f"{w} Group ")), division)
        check_choice("division", division, names)
        candidates = [one for one in candidates if division in (one.competition, one.name)]
    if not candidates:
        raise ScorelineError(_NO_LEAGUE)
    if choices.tables and all(one.is_knockout for one in candidates):
        raise no_table(candidates[0].name)
    unasked = choices.rules is None and division is None
    kept = _one_table_per_team(
        _under_way(candidates, matches, choices.day) if unasked else candidates, choices.tables
    )
    if left := [one.name for one in candidates if one not in kept]:
        note = f"left out {listed(left)}, as cups or as tables of the past"
        notes.append(caution(f"{note}; `division` picks one by name"))
    if shared and (served := sum(not one.is_preset for one in kept)) > 1:
        notes.append(f"the same rules serve {served} divisions")
    return kept


def _candidates(
    season: Season, given: Format | None, preset: str | None, choices: Choices
) -> Iterator[_Candidate]:
    """A season's tournaments: each as a whole if its format has stages, and else table by table."""
    rules = choices.value("rules", season.name) or given
    if is_preset := bool(preset and not rules):
        season = replace(season, notes=(*season.notes, f"the rules are those of preset {preset}"))
    format = read_format(source) if (source := rules or preset) else None
    for half in tournaments_of(season, format.tournaments if format else {}, choices.day):
        if format and format.open_groups:
            format = _with_groups(format.in_season(half.start), half)
        is_whole = format.stages if format else is_cup(half)
        for part in [half] if is_whole else tables_of(half):
            own = choices.value("rules", part.name)
            yield _Candidate(
                part, season.name, read_format(own) if own else format, is_preset and not own
            )


def _with_groups(format: Format, season: Season) -> Format:
    """The format with the season's teams in its open groups. If the data do not name the groups,
    nothing says which of them meet in the knockouts, and each is a table of its own."""
    tables = [season.matches.take(rows).compact() for rows in season.opening_tables]
    groups = {group_name(table).rpartition(" ")[2]: table.teams for table in tables}
    if sorted(groups) == sorted(format.open_groups):
        return format.with_groups(groups)
    zones = {"group_winner": (1, 1), "top_2": (1, 2)}
    meetings = format.stages[0].settings.get("meetings") or format.meetings or 1
    return format.changed(stages=None, zones=zones, meetings=meetings)


def _under_way(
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
        if not (is_tie or is_taken or outdated(at) or (tables and candidates[at].is_knockout)):
            kept.append(at)
            seen |= dict.fromkeys(teams[at], name)
    return [candidates[at] for at in sorted(kept)]


def _tournament(format: Format, matches: Matches, choices: Choices, label: str | None) -> Division:
    """A competition whose format names its teams."""
    start: np.datetime64 = np.datetime64(format.start, "D")
    matches = matches.as_unplayed(matches.date_or_nat >= choices.day)
    format, ours, notes = tournament_matches(
        format.in_season(start), matches, choices.known or matches.teams, label, choices.given
    )
    start = ours.first_day if np.isnat(start) else start
    start = matches.take(matches.played).last_day + DAY if np.isnat(start) else start
    return Division(format.name, ours, format, start, tuple(notes))


def _division(candidate: _Candidate, choices: Choices, is_alone: bool) -> Division:
    """A candidate under its format, with the options that are aimed at it."""
    season = candidate.season
    format = candidate.format
    aims: list[str | None] = [season.name, candidate.competition]
    if is_alone or not candidate.is_preset:
        aims.append(None)
    options = Options(*(choices.value(name, *aims) for name in Options._fields))
    if candidate.is_preset and (options.meetings is not None or options.carry):
        note = caution("the given `meetings` or `carry` replaces that of the preset")
        season = replace(season, notes=(*season.notes, note))
    if format and format.teams and not has_conferences(format):
        whole = _tournament(format, season.matches, replace(choices, given=True), None)
        division = replace(whole, name=season.name, notes=(*season.notes, *whole.notes))
    elif candidate.is_knockout:
        division = _cup(season, format or read_format("cup"), candidate.competition)
        if not format:
            check_all_have_entered(season)
    elif not len(season.proper):
        raise ScorelineError(_NO_LEAGUE)
    elif format and (format.stages or format.in_season(season.start).meetings is not None):
        division = _league(season, format)
        if candidate.is_preset and options.meetings is None and division.misfit:
            note = caution(f"preset {format.name} does not fit, as {division.misfit}")
            division = _detected(replace(season, notes=(note,)), None, options, choices.tables)
    else:
        division = _detected(season, format, options, choices.tables)
    return replace(division, format=_overridden(division.format, options))


def _cup(season: Season, format: Format, competition: str) -> Division:
    """A knockout whose teams and rounds are read from its matches."""
    matches = season.matches
    format = format.in_season(season.start)
    format = format.changed(
        name=season.name,
        stages=cup_stages(season, format.settings["stages"][0]),
        start=season.start.item(),
        competition=competition if "competition" in matches.columns else None,
    )
    note = f"played as a cup with open draws, among the {len(matches.teams)} teams"
    if len(matches.teams) == 2 * len(matches) and not season.earlier:
        note = caution(f"{note}; if the first round has more, list them")
    return Division(season.name, matches, format, season.start, (*season.notes, note))


def _league(season: Season, format: Format) -> Division:
    """A season under a format that says how often its teams meet."""
    notes = (*season.notes, *_left_out(season, season.proper))
    if too_early(format, season.start):
        notes += (caution(f"{format.name} had another format in the season from {season.start}"),)
    format = format.in_season(season.start)
    if has_conferences(format):
        format = with_conferences(format, season.proper.teams)
    if not format.stages:
        _check_tables_show(season, is_unasked=False)
    return Division(season.name, season.proper, format, season.start, notes)


def _detected(season: Season, rules: Format | None, options: Options, tables: bool) -> Division:
    """A table under the first proposal that explains its matches, with the points of `rules`."""
    if options.meetings != 0:
        _check_tables_show(season, options.meetings is None)
    table = first_table(season)
    base = (rules or read_format("goal-difference")).in_season(season.start)
    for proposal in proposals(season, options.meetings, takes_as_whole=tables):
        if rules:
            proposal = replace(proposal, play_offs=())
        matches = season.proper if proposal.covers_later_stages else table
        # Which points are kept has no bearing on which matches are played.
        format = base.changed(meetings=proposal.meetings, stages=proposal.stages("all") or None)
        if not Division(season.name, matches, format.changed(zones=None), season.start).misfit:
            break
    format = format.changed(stages=proposal.stages(options.carry) or None)
    if not rules:
        format = format.changed(name=season.name, zones=_default_zones(proposal, season))
    notes = [*season.notes, *_left_out(season, matches)]
    if tables and not proposal.meetings and np.ptp(table.appearances()) > 2:
        notes.append(caution("the matches fit no known format, so all of them count in one table"))
    if proposal.keeps_points and not options.carry:
        notes.append(caution("points are taken to be kept at the split; if not, set `carry`"))
    return Division(
        season.name, matches, format, season.start, tuple(notes), proposal.notes, proposal.doubt
    )


def _left_out(season: Season, counted: Matches) -> list[str]:
    """A note of how many of a season's matches are not among those counted, if any are not."""
    left = len(season.matches) - len(counted)
    return [f"qualifying, play-off or knockout matches left out of the table: {left}"] * bool(left)


def _check_tables_show(season: Season, is_unasked: bool) -> None:
    """Refuse to put a cup's teams in one table just because its groups cannot be seen yet."""
    is_large = len(season.matches.teams) >= SMALLEST_LEAGUE
    may_have_groups = is_large or (is_unasked and season.matches.date is not None)
    if may_have_groups and not season.tables and not is_friendly_name(season.name):
        raise ScorelineError(
            "the matches so far do not show who is in which group; list the groups' fixtures, "
            "add a `group` column, or name the groups in `rules`"
        )


def _default_zones(proposal: Proposal, season: Season) -> dict[str, Any]:
    """A top four and a bottom three mean nothing among a few teams."""
    first = "group_winner" if season.whole else "title" if proposal.has_title else "finish_first"
    zones: dict[str, Any] = {first: [1, 1]}
    if len(season.proper.teams) >= _FEWEST_FOR_ZONES:
        zones |= {"top_4": [1, 4], "bottom_3": [-3, -1]}
    if stages := proposal.play_offs:
        sides = [side for stage in stages for tie in stage["ties"] for side in tie]
        zones["play_off"] = sorted(filter(str.isdigit, sides), key=int)
        zones["play_off_winner"] = [f"{stages[-1]['name']}:W"]
    return zones


def _overridden(format: Format, options: Options) -> Format:
    """The format with the user's zones, `meetings` in its first table and `carry` in its splits."""
    if options == Options():
        return format
    settings = format.settings
    stages = settings.get("stages", [])
    if options.meetings is not None and (not stages or stages[0]["kind"] == "table"):
        first = stages[0] if stages else settings
        first["meetings"] = options.meetings
        first.pop("matches", None)
    for stage in stages:
        if options.carry and "carry" in stage:
            stage["carry"] = options.carry
    if options.zones is not None:
        settings["zones"] = options.zones
    return Format(settings, format.notes)


def _with_deductions(found: Found, deductions: Mapping[str, int] | None) -> list[Division]:
    """Each deduction goes to the latest division of its team."""
    divisions = found.divisions
    teams = [team for one in divisions for team in one.season.teams]
    lost: dict[str, int] = {}
    for listing in (*(one.format.deductions for one in divisions), deductions or {}):
        lost |= deducted(listing, teams) if teams else {}
    if taken := [f"{team} {points}" for team, points in lost.items() if points]:
        found.notes.append("points deducted: " + ", ".join(taken))
    settled = []
    for one in reversed(divisions):
        own = {team: lost.pop(team) for team in one.season.teams if team in lost}
        settled.append(replace(one, format=one.format.changed(deductions=own or None)))
    return settled[::-1]
