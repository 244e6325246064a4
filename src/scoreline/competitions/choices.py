"""What a user says of the competitions, for all the divisions or for some by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from scoreline.competitions.format import FormatLike
from scoreline.competitions.plans import CARRY
from scoreline.data.matches import NO_DAY, read_day
from scoreline.errors import check_choice
from scoreline.limits import MAX_MEETINGS, check_count

_Value = TypeVar("_Value")
ByDivision: TypeAlias = _Value | Mapping[str, _Value] | None
"""One value, or a value for each of some divisions."""
RulesByDivision: TypeAlias = ByDivision[FormatLike]
Zones = Mapping[str, Sequence[Any]]


class Options(NamedTuple):
    """The changes that a user makes to one division's format."""

    meetings: int | None = None
    carry: str | None = None
    zones: Zones | None = None


@dataclass(frozen=True)
class Choices:
    """The arguments of `table` and `simulate` that say what is played."""

    rules: RulesByDivision = None
    deductions: Mapping[str, int] | None = None
    division: str | None = None
    as_of: Any = None
    meetings: ByDivision[int] = None
    carry: ByDivision[str] = None
    zones: ByDivision[Zones] = None
    known: tuple[str, ...] = ()
    """The teams as a fit spells them."""
    given: bool = True
    """Whether the matches were passed for the purpose, and are not just a fit's."""
    tables: bool = False
    """Whether only tables are wanted, and so no cups."""

    def __post_init__(self) -> None:
        for meetings in self._aimed("meetings").values():
            check_count("meetings", meetings, MAX_MEETINGS, least=0)
        for carry in self._aimed("carry").values():
            check_choice("carry", carry, CARRY)

    @property
    def day(self) -> np.datetime64:
        """The morning to stand on, or NaT for now."""
        return NO_DAY if self.as_of is None else read_day("as_of", self.as_of)

    @property
    def named(self) -> list[str]:
        """The divisions for which an option is given by name."""
        aims = [aim for option in ("rules", *Options._fields) for aim in self._aimed(option)]
        return [aim for aim in aims if aim is not None]

    @property
    def wanted(self) -> list[str]:
        """The only divisions that matter, if `division` picks one."""
        return [] if self.division is None else [str(one) for one in (self.division, *self.named)]

    def value(self, option: str, *aims: str | None) -> Any:
        """What an option holds for the first of these names that it has. None stands for all."""
        values = self._aimed(option)
        return next((values[aim] for aim in aims if aim in values), None)

    def _aimed(self, option: str) -> Mapping[Any, Any]:
        """An option's values by division. One that is given for all divisions is under None."""
        value = getattr(self, option)
        is_by_division = isinstance(value, Mapping) and (
            option != "zones" or any(isinstance(entry, Mapping) for entry in value.values())
        )
        return value if is_by_division else {} if value is None else {None: value}
