"""The settings of a format's tables and knockouts. Each is declared here, with what it may hold."""

import datetime
import reprlib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from types import NoneType
from typing import Annotated, Any, Literal, Self, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta, Struct

from scoreline.errors import ScorelineError
from scoreline.limits import MAX_DEDUCTION, MAX_MEETINGS, MAX_POINTS, MAX_ROWS

Text = Annotated[str, Meta(description="text")]
Texts = Annotated[Sequence[str], Meta(description="a list of text")]
Flag = Annotated[bool, Meta(description="true or false")]
Day = Annotated[datetime.date, Meta(description="a date without quotes, such as 2026-06-11")]
Table = Annotated[Mapping[str, Any], Meta(description="a table")]
Tables = Annotated[Sequence[Table], Meta(description="a list of tables")]
Lists = Annotated[Mapping[str, Texts], Meta(description="a table of lists of text")]
Tie = Annotated[Sequence[str], Meta(min_length=2, max_length=2)]
Places = Annotated[Sequence[int], Meta(description="a list of whole numbers")]
Award = Annotated[int, Meta(ge=0, le=MAX_POINTS)]
Meetings = Annotated[int, Meta(ge=0, le=MAX_MEETINGS)]
Carry = Annotated[
    Literal["all", "half-up", "half-down", "none", "?"],
    Meta(description="all, half-up, half-down or none"),
]
Deductions = Annotated[
    Mapping[str, Annotated[int, Meta(ge=-MAX_DEDUCTION, le=MAX_DEDUCTION)]],
    Meta(description=f"a table with a whole number up to {MAX_DEDUCTION:,} for each team"),
]
Zones = Annotated[
    Mapping[str, Sequence[int | str]],
    Meta(description="a table with each zone's first and last place, or its berths"),
]


def plain(value: object) -> Any:
    """A copy made only of what TOML can hold. Settings that have their defaults are left out."""

    def unwrapped(other: Any) -> Any:
        return dict(other) if isinstance(other, Mapping) else other.tolist()

    return msgspec.to_builtins(
        value, builtin_types=[datetime.date], str_keys=True, enc_hook=unwrapped
    )


@cache
def declared(*owners: type) -> dict[str, Any]:
    """The type of each setting of these classes."""
    hints = (get_type_hints(owner, include_extras=True) for owner in owners)
    return {name: kind for own in hints for name, kind in own.items() if not name.startswith("_")}


def checked(settings: Mapping[str, Any], *owners: type) -> dict[str, Any]:
    """The settings as the types that these classes declare, or a refusal that names one."""
    kinds = declared(*owners)
    typed = {}
    for name, value in settings.items():
        if name not in kinds:
            near = get_close_matches(str(name), kinds, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(kinds)}"
            raise ScorelineError(f"unknown setting {name!r}; {hint}")
        try:
            typed[name] = msgspec.convert(plain(value), kinds[name], builtin_types=[datetime.date])
        except (msgspec.ValidationError, AttributeError, TypeError, RecursionError) as error:
            wanted = _in_words(kinds[name])
            raise ScorelineError(f"{name} must be {wanted}: {reprlib.repr(value)}") from error
    return typed


def _in_words(kind: Any) -> str:
    if get_origin(kind) is Annotated:
        meta = kind.__metadata__[-1]
        return meta.description or f"a whole number from {meta.ge:,} to {meta.le:,}"
    choices = [_in_words(choice) for choice in get_args(kind) if choice is not NoneType]
    return " or ".join(choices) or repr(kind)


class Settings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Some settings, named as in a TOML file."""

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        """The settings in a dictionary, checked."""
        return cls(**checked(settings, cls))

    @property
    def settings(self) -> dict[str, Any]:
        """The settings as a TOML file would give them."""
        return dict(plain(self))

    @property
    def kind(self) -> str:
        """Whether a stage is a "table" or a "knockout"."""
        return str(self.__struct_config__.tag)

    def values(self, owner: type) -> dict[str, Any]:
        """The settings that it has from this base class, and that are set."""
        values = {name: getattr(self, name) for name in declared(owner)}
        return {name: value for name, value in values.items() if value is not None}

    def changed(self, **settings: Any) -> Self:
        """A copy with other values of some settings."""
        return type(self)(**msgspec.structs.asdict(self) | settings)


class Scoring(Settings, frozen=True, kw_only=True):
    """How a table is made. A stage or an earlier season takes from its format what it leaves None.

    Each place in `play_offs` goes to a play-off with the next one when the two are level on points.
    `meetings` is how often each pair plays, or 0 if only the listed matches are played.
    """

    win: Award | None = None
    draw: Award | None = None
    loss: Award | None = None
    overtime_win: Award | None = None
    overtime_loss: Award | None = None
    tie_breaks: Texts | None = None
    two_team_tie_breaks: Texts | None = None
    meetings: (
        Meetings | Annotated[Mapping[str, Meetings], Meta(description="one by group")] | None
    ) = None
    play_offs: Places | None = None
    deductions: Deductions | None = None


class Amendment(Scoring, frozen=True):
    """What differed in the seasons that began `before` a day, and perhaps only `since` another.

    A list of `stages` replaces them all. A table of them changes some, by name.
    """

    before: Day
    since: Day | None = None
    zones: Zones | None = None
    stages: Tables | Annotated[Mapping[str, Table], Meta(description="tables by name")] | None = (
        None
    )


class TableSettings(Scoring, frozen=True, tag_field="kind", tag="table"):
    """A stage that is a table. Its `groups` may be only names, for the matches to fill."""

    name: Text = ""
    teams: Texts | None = None
    groups: Lists | Texts | None = None
    conferences: Lists | None = None
    carry: Carry | Annotated[Mapping[str, Carry], Meta(description="one by group")] = "none"
    matches: Annotated[int, Meta(ge=1, le=MAX_ROWS)] | None = None
    allocation: Lists | Texts = ()
    neutral: Flag | None = None
    date: Day | None = None


class Round(Settings, frozen=True):
    """How the ties of a knockout round are played and settled."""

    name: Text = ""
    legs: Annotated[int, Meta(ge=1, le=2)] = 1
    best_of: Annotated[int, Meta(ge=1, le=9)] = 1
    home: Literal["first", "seed"] = "first"
    away_goals: Flag = False
    extra_time: Flag = True
    level: Literal["penalties", "seed", "points"] = "penalties"
    neutral: Flag | None = None
    date: Day | None = None


class Walkover(Settings, frozen=True):
    """Better seeds go through unplayed if this `place` has such a `lead` over the next."""

    place: int
    lead: Annotated[int, Meta(ge=1, le=MAX_DEDUCTION)]


class KnockoutSettings(Round, frozen=True, tag_field="kind", tag="knockout"):
    """A stage that is a knockout round: its `ties`, or else its `teams` and their `draw`."""

    ties: Annotated[Sequence[Tie], Meta(description="a list of ties, each of two sides")] | None = (
        None
    )
    teams: Texts | None = None
    draw: Literal["bracket", "open", "seeded", "reseed"] | None = None
    walkover: (
        Annotated[Walkover, Meta(description="a table such as { place = 3, lead = 15 }")] | None
    ) = None


StageSettings = TableSettings | KnockoutSettings
