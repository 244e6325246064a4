"""Which preset a competition's name calls for."""

import re
import tomllib
from functools import cache
from typing import Any

import numpy as np

from scoreline.competitions.documents import PRESETS
from scoreline.competitions.format import Format, read_format
from scoreline.data.teams import unaccented


@cache
def _index() -> dict[str, dict[str, Any]]:
    return tomllib.loads((PRESETS / "index" / "names.toml").read_text(encoding="utf-8"))


def _presets_named(name: object) -> list[str]:
    plain = " ".join(re.findall(r"[^\W_]+", re.sub(r"\d{4}([-/]\d+)?", "", unaccented(str(name)))))
    return [preset for preset, entry in _index().items() if re.fullmatch(entry["names"], plain)]


def names_competition(format: Format, name: object) -> bool:
    """Whether this is the competition that a format is for."""
    if name == format.competition:
        return True
    return any(read_format(preset).name == format.name for preset in _presets_named(name))


def preset_for(name: str, teams: int, start: np.datetime64) -> str | None:
    """The preset of a competition's season. Many leagues share a name, so its size must fit too."""
    for preset in _presets_named(name):
        entry = _index()[preset]
        since, until = (np.datetime64(entry.get(key), "D") for key in ("since", "until"))
        month = None if np.isnat(start) else int(start.astype("datetime64[M]").astype(int)) % 12 + 1
        in_season = month is None or month in entry.get("months", [month])
        if (
            teams in entry.get("teams", [teams])
            and in_season
            and not (start < since or start > until)
        ):
            return preset
    return None


def too_early(format: Format, start: np.datetime64) -> bool:
    """Whether a preset with stages is being used for a season before the first it describes."""
    if not format.stages:
        return False
    older = [p for p, entry in _index().items() if start < np.datetime64(entry.get("since"), "D")]
    return any(read_format(preset).name == format.name for preset in older)
