"""Reading and writing the TOML that describes formats, ours and users'."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scoreline.errors import ScorelineError
from scoreline.limits import MAX_TOML_BYTES

PRESETS = Path(__file__).parent / "presets"


def presets() -> list[str]:
    """The names of the shipped formats."""
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_document(source: object, beside: Path = Path()) -> tuple[dict[str, Any], Path]:
    """The content and the path of a preset or a file."""
    if not isinstance(source, str | os.PathLike):
        raise ScorelineError(f"rules are given as a preset's name or a TOML file: {source!r}")
    path = PRESETS / f"{source}.toml" if source in presets() else beside / source
    try:
        if not path.is_file():
            raise ScorelineError(
                f"{str(source)!r} is neither a TOML file nor a preset: {', '.join(presets())}"
            )
        if path.stat().st_size > MAX_TOML_BYTES:
            raise ScorelineError(f"{source} is over the limit of {MAX_TOML_BYTES:,} bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig")), path
    except (OSError, UnicodeDecodeError, RecursionError, tomllib.TOMLDecodeError) as error:
        raise ScorelineError(f"cannot read {source} as TOML: {error}") from error


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Say where a refusal arose."""
    try:
        yield
    except ScorelineError as error:
        raise ScorelineError(f"{place}: {error}") from error


def write_document(settings: Mapping[str, Any], comments: Iterable[str]) -> str:
    """The settings as TOML, below some comments."""
    lines = ["# " + re.sub(r"[\0-\x1f\x7f]", " ", comment) for comment in comments]
    return "\n".join([*lines, *_section(settings, "")]) + "\n"


def _section(settings: Mapping[str, Any], path: str) -> list[str]:
    plain = []
    nested = []
    for key, value in settings.items():
        name = path + _key(key)
        if isinstance(value, Mapping):
            nested += ["", f"[{name}]", *_section(value, name + ".")]
        elif isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            for entry in value:
                nested += ["", f"[[{name}]]", *_section(entry, name + ".")]
        else:
            plain.append(f"{_key(key)} = {_value(value)}")
    return plain + nested


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)
