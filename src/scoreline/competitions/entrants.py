"""The teams that a format or a user names, as the data spell them, and their matches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scoreline.arrays import DAY
from scoreline.competitions.format import Format
from scoreline.competitions.recognition import names_competition
from scoreline.competitions.rules import Rules
from scoreline.competitions.settings import checked
from scoreline.data import Calendar, Matches, closest_name, team_key
from scoreline.data.calendar import YEAR_DAYS
from scoreline.errors import ScorelineError, check_choice, listed
from scoreline.notes import caution

_TEAM_LISTS = ("teams", "groups", "conferences", "ties", "hosts")


def team_number(name: object, teams: Sequence[str], option: str) -> int:
    """Where the team that a user names in an option stands among `teams`."""
    keys = [team_key(team) for team in teams]
    if team_key(name) in keys:
        return keys.index(team_key(name))
    near = closest_name(name, teams)
    hint = f"did you mean {near!r}?" if near else f"the teams are {listed(teams)}"
    raise ScorelineError(f"{option}: {name!r} does not play in these matches; {hint}")


def deducted(deductions: Mapping[str, int], teams: Sequence[str]) -> dict[str, int]:
    """The points that each team loses. Tables print a deduction as 8 or as -8; both mean one."""
    deductions = checked({"deductions": deductions}, Rules)["deductions"]
    return {
        teams[team_number(team, teams, "deductions")]: abs(points)
        for team, points in deductions.items()
    }


def has_conferences(format: Format) -> bool:
    """Whether the format names a league's clubs only to say which conference each is in."""
    return any(getattr(stage, "conferences", None) for stage in format.stages[:1])


def with_conferences(format: Format, teams: Sequence[str]) -> Format:
    """The format with a season's own clubs in its conferences."""
    spelt = _spellings(format, teams)
    for team in sorted(set(teams) - set(spelt.values())):
        free = [name for name in format.teams if spelt[name] not in teams]
        if (near := closest_name(team, free)) is None:
            raise ScorelineError(
                f"{team} is in no conference of {format.name}; read it under one of their names "
                "with `aliases`, or name other `rules`"
            )
        spelt[near] = team
    first, *later = (format := _respelt(format, spelt)).settings["stages"]
    present = {
        name: [team for team in members if team in teams]
        for name, members in first["conferences"].items()
    }
    return format.changed(stages=[{**first, "conferences": present}, *later])


def tournament_matches(
    format: Format, matches: Matches, known: Sequence[str], division: str | None, given: bool
) -> tuple[Format, Matches, list[str]]:
    """A format that names its teams, in the `known` spellings; its matches; and notes on them.

    Unless matches were `given` for it, they count only if the format says when or what it is.
    """
    spelt = _spellings(format, known)
    teams = tuple(sorted(set(spelt.values())))
    if len(teams) < len(spelt):
        raise ScorelineError(f"{format.name} enters one team under two names")
    numbers = {key: teams.index(spelt[team]) for team in spelt for key in _keys(format, team)}
    label = division or format.competition
    first, last = np.array([format.start, format.end], "datetime64[D]")
    last = first + YEAR_DAYS * DAY - DAY if np.isnat(last) else last
    date = matches.date_or_nat
    window = matches.take(~((date < first) | (date > last)))
    if not (given or label or (format.start and matches.date is not None)):
        window = window.take(slice(0))
    number = np.array([numbers.get(team_key(team), -1) for team in window.teams], dtype=int)
    if "competition" in matches.columns:
        if division is not None:
            check_choice("division", division, dict.fromkeys(matches.columns["competition"]))
        label = label or _competition(format, matches, window, number, given)
        window = window.take(window.columns["competition"] == label)
    _refuse_misspellings(window, number, teams)
    home, away = number[window.home], number[window.away]
    ours = replace(window, teams=teams, home=home, away=away).take((home >= 0) & (away >= 0))
    notes: list[str] = []
    if given and (left := len(matches) - len(ours)):
        note = f"left out {left:,} matches on other days, of other teams or of other competitions"
        notes.append(caution(note))
    format = _respelt(format, spelt)
    return format.changed(competition=label) if label else format, ours, notes


def _keys(format: Format, team: str) -> list[str]:
    return [team_key(name) for name in (team, *format.aliases.get(team, ()))]


def _spellings(format: Format, known: Sequence[str]) -> dict[str, str]:
    by_key = {team_key(team): team for team in known}
    return {
        team: next((by_key[key] for key in _keys(format, team) if key in by_key), team)
        for team in format.teams
    }


def _respelt(format: Format, spelt: Mapping[str, str]) -> Format:
    """The format with its teams under these names, which leave no need for aliases."""

    def renamed(value: Any, setting: str) -> Any:
        if isinstance(value, list):
            return [renamed(entry, setting) for entry in value]
        if isinstance(value, dict):
            if setting == "deductions":
                return {spelt.get(team, team): points for team, points in value.items()}
            is_by_group = setting in _TEAM_LISTS
            return {key: renamed(value[key], setting if is_by_group else key) for key in value}
        return spelt.get(value, value) if setting in _TEAM_LISTS else value

    return Format(renamed(format.settings | {"aliases": None}, ""), format.notes)


def _competition(
    format: Format, matches: Matches, window: Matches, number: Any, given: bool
) -> str:
    """The name under which the data hold the tournament, or would.

    Its teams may play other competitions on the same days, but those have many other teams.
    """
    labels = window.columns["competition"]
    names = list(dict.fromkeys(matches.columns["competition"]))
    if given and len(names) == 1:
        return str(names[0])
    if named := [name for name in names if names_competition(format, name)]:
        return str(next((name for name in named if name in labels), named[0]))
    entrants = (number[window.sides] >= 0).sum(axis=1)
    merit = {}
    for name in dict.fromkeys(labels[entrants == 2]):
        rows = labels == name
        seen = len(window.take(rows & (entrants == 2)).compact().teams)
        calendar = Calendar.of(matches)
        is_league = bool(calendar.is_league[calendar.competitions.index(name)])
        if is_league and (seen < len(format.teams) or (entrants[rows] == 1).any()):
            continue
        if (entrants[rows] == 2).sum() > (entrants[rows] == 1).sum():
            merit[str(name)] = (not is_league, seen)
    best = [name for name in merit if merit[name] == max(merit.values())]
    if len(best) > 1:
        raise ScorelineError(
            f"{format.name} may be any of {listed(best)}; name one as the format's `competition`"
        )
    return best[0] if best else format.name


def _refuse_misspellings(matches: Matches, number: Any, teams: Sequence[str]) -> None:
    sides = matches.sides
    playing = np.unique(sides)
    absent = [team for at, team in enumerate(teams) if at not in number[playing]]
    for stranger in playing[number[playing] < 0] if absent else ():
        rivals = sides[sides[:, ::-1] == stranger]
        name = matches.teams[stranger]
        if (number[rivals] >= 0).any() and (near := closest_name(name, absent)):
            raise ScorelineError(
                f"the results have {name!r} where the tournament has {near!r}; "
                "list it under [aliases]"
            )
