"""Reading the fixtures that a user asks about, and checking their teams against a fit's."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from scoreline.data import (
    Matches,
    closest_name,
    column_meanings,
    read_fixtures,
    team_groups,
    team_key,
)
from scoreline.data.calendar import SMALLEST_LEAGUE
from scoreline.data.columns import label_codes
from scoreline.data.identity.competitions import under_known_names
from scoreline.data.table import cell_text
from scoreline.data.teams import NewTeams, keys_of
from scoreline.errors import ScorelineError, listed
from scoreline.models.dynamic.outside import NO_RATINGS, OutsideRatings
from scoreline.notes import warn

NEXT_DAYS = 5
"""An undated fixture is played this long after the last result."""

FEW_FIXTURES = 64
"""Up to this many fixtures, looking for repeated ones costs more than it saves."""

_LEAGUE_MATCHES_PER_TEAM = 2.5
"""Unlinked groups with this many matches per team are separate leagues, not early rounds of one."""


def one_fixture(
    home: Any, away: Any, neutral: bool, date: Any, columns: Mapping[str, Any]
) -> Matches:
    """A table of one unplayed match, from the arguments of `predict`, which are checked.

    `columns` holds any covariates and its competition. With neither those nor a date, the table is
    built directly, since `read_fixtures` would cost more than the forecast.
    """
    if not isinstance(neutral, bool | int | np.bool_ | np.integer) or neutral not in (0, 1):
        raise ScorelineError(f"neutral is True or False, not {neutral!r}")
    if not all(isinstance(team, str | int | float | np.number) for team in (home, away)):
        raise ScorelineError("name two teams, or pass one table of fixtures")
    home = cell_text(home)
    away = cell_text(away)
    if not (home.strip() and away.strip()):
        raise ScorelineError("a team's name is empty")
    if team_key(home) == team_key(away):
        raise ScorelineError(f"{home} cannot play itself")
    if date is None and not columns:
        # A table lists its teams in sorted order, and gives each side as an index into that list.
        teams = tuple(sorted([home, away]))
        home_index = np.array([home > away], dtype=int)
        unplayed = np.array([np.nan])
        return Matches(
            teams,
            home=home_index,
            away=1 - home_index,
            home_goals=unplayed,
            away_goals=unplayed,
            neutral=np.array([bool(neutral)]),
        )
    if not all(map(pd.api.types.is_scalar, (date, *columns.values()))):
        raise ScorelineError("one match takes one date, and one value of each covariate")
    row = {"home": home, "away": away, "neutral": bool(neutral), **columns}
    return read_fixtures(row if date is None else {**row, "date": date})


def refuse_unused(keywords: Collection[str], used: Collection[str]) -> None:
    """Refuse a fixture's keyword unless it is, or is a known header for, a column in use."""
    meaning = column_meanings(keywords)
    for name in keywords:
        if name not in used and meaning.get(name) not in used:
            raise ScorelineError(
                f"the model does not use the column {name!r}; it takes {listed(used, 20)}"
            )


def unknown_competitions(names: Iterable[object], matches: Matches) -> list[str]:
    """A message for each of these competitions that is not among those of the matches."""
    if "competition" not in matches.columns:
        return []
    _, known = label_codes(matches.columns["competition"])
    messages = []
    for name in map(cell_text, names):
        if name.strip() not in known:
            near = get_close_matches(name, known, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"the data has {listed(known)}"
            messages.append(f"unknown competition {name!r}: {hint}")
    return messages


def refuse_misspelt(rated: Collection[str], teams: tuple[str, ...]) -> None:
    """Refuse a starting rating whose name is not among the teams, but resembles one of them."""
    keys = set(map(team_key, teams))
    for name in rated:
        if team_key(name) not in keys and (near := closest_name(name, teams)):
            raise ScorelineError(
                f"ratings: unknown team {name!r}: did you mean {near!r}? "
                "If it is a different club, list one of its fixtures in the data"
            )


class Roster:
    """The teams that a fit has results for, and which of them those results link.

    `absent` holds the keys of clubs that the fit knows without results, and `source` says how, such
    as "the previous season". `group` numbers each team's set of linked teams.
    """

    def __init__(
        self,
        results: Matches,
        absent: Collection[str] = (),
        source: str = "",
        outside: OutsideRatings = NO_RATINGS,
    ) -> None:
        self.teams = results.teams
        self._results = results
        self._absent = absent
        self._source = source
        self._keys = {*map(team_key, (*self.teams, *results.aliases)), *absent}
        groups = outside.linked(self.teams, team_groups(results))
        self.group = dict(zip(self.teams, groups.tolist(), strict=True))
        sizes = np.bincount(groups)
        played = np.bincount(groups[results.home], minlength=len(sizes))
        self._is_league = (sizes >= SMALLEST_LEAGUE) & (played >= _LEAGUE_MATCHES_PER_TEAM * sizes)

    def select(self, fixtures: Matches, new_teams: NewTeams) -> tuple[Matches, tuple[str, ...]]:
        """The fixtures without competitions in which no team is known, and a note if any went.

        A weekend's list often covers other leagues, whose clubs are not newly promoted.
        """
        labels = fixtures.columns.get("competition")
        if labels is None or new_teams is True:
            return fixtures, ()
        keys = self._keys | keys_of(new_teams)
        known = np.array([team_key(team) in keys for team in fixtures.teams], dtype=bool)
        codes, _ = label_codes(labels)
        ours = np.bincount(codes, known[fixtures.home] | known[fixtures.away])[codes] > 0
        if ours.all() or not ours.any():
            return fixtures, ()
        note = (
            f"left out the {(~ours).sum()} fixtures of {listed(dict.fromkeys(labels[~ours]))}: "
            "the data has no results of their teams"
        )
        return fixtures.take(ours).compact(), (warn(note),)

    def check(
        self,
        fixtures: Matches,
        new_teams: NewTeams,
        describe: Callable[[Matches, list[str]], list[str]],
    ) -> tuple[Matches, tuple[str, ...]]:
        """The fixtures under the fit's spellings, and notes on new or unlinked teams.

        `describe` gives the notes on how the fit rates the teams that it knows nothing of.
        """
        notes = []
        if "competition" in fixtures.columns or not all(t in self.group for t in fixtures.teams):
            fixtures = under_known_names(fixtures.compact(), self._results)
            unknown = [team for team in fixtures.teams if team not in self.group]
            if known := [team for team in unknown if team_key(team) in self._absent]:
                notes.append(f"no results for {listed(known)}: rated on {self._source}")
            if new := [team for team in unknown if team not in known]:
                self._refuse_misspellings(new, fixtures, new_teams)
                notes += describe(fixtures, new)
        notes += self.unlinked(fixtures)
        return fixtures, tuple(map(warn, notes))

    def name(self, team: object, others: Collection[str] = ()) -> str:
        """The spelling of a team that a user names, among the fit's teams and some others."""
        known = {**self._results.aliases, **{name: name for name in (*others, *self.teams)}}
        by_key = {team_key(alias): name for alias, name in known.items()}
        if (key := team_key(team)) in by_key:
            return by_key[key]
        near = closest_name(team, list(by_key.values()))
        hint = f"did you mean {near!r}?" if near else f"the teams are {listed(self.teams)}"
        raise ScorelineError(f"unknown team {team!r}: {hint}")

    def _refuse_misspellings(self, new: list[str], fixtures: Matches, allowed: NewTeams) -> None:
        """Refuse new names that resemble known teams, unless they are `allowed` as new teams."""
        if allowed is True:
            return
        keys = keys_of(allowed)
        likely = {}
        for team in new:
            near = None if team_key(team) in keys else closest_name(team, self.teams)
            if near is not None and not _play_on_one_day(team, near, fixtures):
                likely[team] = near
        if likely:
            (team, near), *others = likely.items()
            table = json.dumps(likely, ensure_ascii=False)
            respell = f"To respell all, read the fixtures with these aliases: {table}. "
            raise ScorelineError(
                f"unknown team {team!r}: did you mean {near!r}? {respell if others else ''}"
                f"If {'each' if others else 'it'} is a different club, pass",
                {"new_teams": [name for name in new if name in likely or team_key(name) in keys]},
            )

    def unlinked(self, fixtures: Matches) -> list[str]:
        """A note on any fixtures between teams that no chain of results links.

        If such teams belong to two well-established leagues, the fixtures are refused instead.
        """
        groups = np.array([self.group.get(team, -1) for team in fixtures.teams], dtype=int)
        home = groups[fixtures.home]
        away = groups[fixtures.away]
        apart = (home != away) & (home >= 0) & (away >= 0)
        if not apart.any():
            return []
        leagues = apart & self._is_league[home] & self._is_league[away]
        row = (leagues if leagues.any() else apart).argmax()
        pair = f"{fixtures.teams[fixtures.home[row]]} and {fixtures.teams[fixtures.away[row]]}"
        if leagues.any():
            raise ScorelineError(
                f"{pair} play in groups of teams that never meet, so their strengths cannot be "
                "compared; add matches that link the two"
            )
        return [
            f"no chain of results links {pair} yet (fixtures like this: {apart.sum()}); "
            "only the priors say how their groups compare"
        ]


def _play_on_one_day(first: str, second: str, fixtures: Matches) -> bool:
    """Whether both names have a fixture on the same day, which shows that they are two clubs."""
    if fixtures.date is None or second not in fixtures.teams:
        return False
    days = [
        fixtures.date[(fixtures.home == number) | (fixtures.away == number)]
        for number in map(fixtures.teams.index, (first, second))
    ]
    return bool(np.isin(*days).any())
