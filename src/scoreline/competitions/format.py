"""A competition's format: typed settings, which a TOML file gives and can be written from."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from msgspec.structs import asdict

from scoreline.competitions.documents import blaming, presets, read_document, write_document
from scoreline.competitions.layout import lay_out
from scoreline.competitions.plans import Layout
from scoreline.competitions.rules import Rules
from scoreline.competitions.settings import (
    Amendment,
    Day,
    Deductions,
    Flag,
    KnockoutSettings,
    Lists,
    Scoring,
    StageSettings,
    Table,
    Tables,
    TableSettings,
    Text,
    Texts,
    Zones,
    checked,
    declared,
    plain,
)
from scoreline.errors import ScorelineError, check_choice, listed
from scoreline.limits import MAX_SIMULATED_TEAMS

__all__ = ["Format", "FormatLike", "KnockoutSettings", "TableSettings", "read_format"]


class _Event:
    """What a format's file says beside the rules of its tables: when, where and what it is."""

    competition: Text | None = None
    start: Day | None = None
    end: Day | None = None
    tournaments: Annotated[
        Mapping[str, Annotated[int, Meta(ge=1, le=12)]],
        Meta(description="a table of the months, from 1 to 12, in which they begin"),
    ] = MappingProxyType({})
    neutral: Flag = False
    hosts: Texts = ()
    aliases: Lists = MappingProxyType({})


class _Outline:
    """How a file gives the stages, in full or in short, and the `rules` that it starts from."""

    stages: Tables
    groups: Lists | Texts
    allocation: Lists | Texts
    rounds: Tables
    rules: Text


_FILE = (Rules, _Event, _Outline)


class Format(_Event):
    """A list of stages with their zones, from the settings of a TOML file. It is checked when made.

    A format without `stages` is one table. `rules` are the points and tie-breaks of its tables,
    unless a stage has its own. `notes` say how a detected format was arrived at. A setting that is
    None is not set.
    """

    name: str
    meetings: int | None
    zones: Zones | None
    deductions: Deductions
    rules: Rules
    stages: Sequence[StageSettings]
    notes: tuple[str, ...]
    _settings: dict[str, Any]

    def __init__(self, settings: Table, notes: Iterable[str] = ()) -> None:
        if not isinstance(settings, Mapping):
            raise ScorelineError(f"a format's settings are a dictionary: {settings!r}")
        given = {name: value for name, value in settings.items() if value is not None}
        given = _spelt_out(checked(given, *_FILE))
        stages = [_stage(*entry) for entry in enumerate(given.get("stages", ()), 1)]
        if stages:
            given["stages"] = stages
        rules = Rules(**{name: given[name] for name in given.keys() & declared(Rules)})
        vars(self).update(
            asdict(rules) | given, rules=rules, stages=stages, notes=tuple(notes), _settings=given
        )
        self._check()

    def _check(self) -> None:
        teams = self.teams  # Finding them traces every berth, and refuses a faulty one.
        strangers = [team for team in (*self.hosts, *self.aliases) if team not in teams]
        if strangers and not self.open_groups:
            raise ScorelineError(
                f"hosts and aliases must name teams that play: {listed(strangers)}"
            )
        if (self.end or date.max) < (self.start or date.min):
            raise ScorelineError("`end` comes before `start`")
        for amendment in _amendments(self.rules.earlier):
            with blaming(f"before {amendment['before']}"):
                self.in_season(np.datetime64(amendment["before"]) - 1)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a format cannot be edited; `changed` makes another")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Format) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return self.to_toml()

    @property
    def settings(self) -> dict[str, Any]:
        """A fresh dictionary of the settings, as its TOML file would give them."""
        return dict(plain(self._settings))

    def to_toml(self) -> str:
        """The text of a file that gives this format, to correct and pass as `rules`."""
        return write_document(self.settings, self.notes)

    @cached_property
    def teams(self) -> list[str]:
        """The teams that it names. With none, the matches say who plays."""
        if self.is_open_cup:
            return []
        return lay_out(self.stages, self.rules, self.neutral, MAX_SIMULATED_TEAMS).named

    @property
    def is_open_cup(self) -> bool:
        """Whether it is a knockout whose teams and rounds the matches are to show."""
        match self.stages:
            case [KnockoutSettings(teams=None, ties=None)]:
                return True
        return False

    @property
    def open_groups(self) -> list[str]:
        """The names of its opening groups, if it leaves their teams for the matches to show."""
        match self.stages:
            case [TableSettings(groups=[*names]), *_]:
                return names
        return []

    def with_groups(self, groups: Mapping[str, Sequence[str]]) -> "Format":
        """The format with these teams in its open groups.

        The groups may have other names than its own, unless a later stage or a zone uses those.
        """
        if len(groups) == len(self.open_groups):
            first, *later = self.stages
            filled = self.changed(
                stages=[first.changed(groups=dict(sorted(groups.items()))), *later]
            )
            # A place in a group that is not there would have been taken for one more team.
            if len(filled.teams) == sum(map(len, groups.values())):
                return filled
        raise ScorelineError(
            f"{self.name} has the groups {listed(self.open_groups)}, and not {listed(groups)}"
        )

    def lay_out(self, teams: int) -> Layout:
        """The stages and zones for this many teams, unless the format names its own."""
        if self.open_groups:
            raise ScorelineError(
                f"{self.name}: the matches do not show who is in groups "
                f"{listed(self.open_groups)}; name their teams in `rules`"
            )
        return lay_out(self.stages, self.rules, self.neutral, teams)

    def changed(self, **settings: Any) -> "Format":
        """The format with other values of some settings."""
        return Format(self._settings | settings, self.notes)

    def in_season(self, start: np.datetime64) -> "Format":
        """The format of a season that began on this day; today's if the day is NaT."""
        settings = self.settings
        for amendment in _amendments(settings.pop("earlier", ())):
            since = np.datetime64(amendment.pop("since", date.min))
            before = np.datetime64(amendment.pop("before"))
            if since <= start < before:
                settings = _amended(settings, amendment)
        return Format(settings, self.notes)


FormatLike = Format | Rules | str | os.PathLike[str]


def read_format(source: FormatLike) -> Format:
    """The format that a preset's name, a TOML file or `Rules` describe."""
    if isinstance(source, Rules):
        return Format(source.settings)
    if isinstance(source, Format):
        return source
    if isinstance(source, str) and source in presets():
        return deepcopy(_preset(source))  # The caller may edit its zones.
    return _read(source)


@cache
def _preset(name: str) -> Format:
    return _read(name)


def _read(source: object) -> Format:
    settings, path = read_document(source)
    with blaming(source):
        if not settings:
            raise ScorelineError("the file holds no settings")
        return Format(_with_rules({"name": path.stem} | settings, path.parent))


def _with_rules(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The settings, with those that they lack taken from the preset or file named as `rules`."""
    if "rules" not in settings:
        return settings
    base = read_document(settings.pop("rules"), folder)[0]
    if "rules" in base:
        # Only a preset may follow, so that files cannot name each other without end.
        check_choice("preset", base["rules"], presets())
    base = checked(_with_rules(base, folder), *_FILE)
    lacking = {*declared(Scoring), "before", "since"} - settings.keys()
    today, *earlier = (
        {name: value for name, value in entry.items() if name in lacking}
        for entry in (base, *base.get("earlier", ()))
    )
    own = checked(settings, *_FILE)
    return own | today | {"earlier": earlier + own.get("earlier", [])}


def _spelt_out(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with `rules` looked up, and with `groups` and `rounds` as stages."""
    settings = _with_rules(settings, Path())
    table = {key: settings.pop(key) for key in ("groups", "allocation") if key in settings}
    if not table and "rounds" not in settings:
        return settings
    if "stages" in settings or "rounds" not in settings:
        raise ScorelineError("`groups` go with `rounds`, or else inside one of the `stages`")
    stages = [entry | {"kind": "knockout"} for entry in settings.pop("rounds")]
    if table.get("groups"):
        stages.insert(0, {"name": "group_stage", "kind": "table"} | table)
    if not stages:
        raise ScorelineError("there are no rounds")
    return settings | {"stages": stages}


def _stage(number: int, settings: dict[str, Any]) -> StageSettings:
    kinds: dict[str, type[StageSettings]] = {"table": TableSettings, "knockout": KnockoutSettings}
    with blaming(f"stage {settings.get('name') or number!r}"):
        check_choice("kind", kind := settings.pop("kind", None), kinds)
        if not settings.get("name"):
            raise ScorelineError("a stage needs the setting 'name'")
        return kinds[kind].read(settings)


def _amendments(earlier: Tables) -> list[dict[str, Any]]:
    """The entries of `[[earlier]]`, latest first, as each builds on those after it."""
    with blaming("[[earlier]]"):
        if any("before" not in entry for entry in earlier):
            raise ScorelineError("each needs the setting 'before'")
        amendments = [checked(entry, Amendment) for entry in earlier]
    return sorted(amendments, key=lambda entry: entry["before"])[::-1]


def _amended(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    if isinstance(by_name := changes.get("stages"), dict):
        stages = {stage.get("name"): stage for stage in settings.get("stages", ())}
        for name, changed in by_name.items():
            check_choice("stage", name, stages)
            stages[name] = stages[name] | changed
        changes["stages"] = list(stages.values())
    return settings | changes
