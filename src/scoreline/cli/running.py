"""Running a parsed command: finding its inputs, guarding them from its outputs, and printing."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from os.path import expanduser, isdir, lexists, samestat
from pathlib import Path
from typing import Any

from scoreline.cli import commands
from scoreline.cli.job import Job
from scoreline.cli.messages import collected_notes, compiling_announced
from scoreline.cli.options import COMMANDS, flag, pick
from scoreline.cli.output import write
from scoreline.cli.parser import UsageError
from scoreline.data import SUFFIXES, folder_files
from scoreline.data.downloads import cache_folder
from scoreline.errors import ScorelineError

# The options that name a file to write.
_OUTPUTS = ("output", "report", "save")
# The options that may name one file or folder to read.
_INPUTS = ("fixtures", "prices", "aliases", "tournament", "previous", "season", "matches")


def run(given: dict[str, Any]) -> None:
    """Do the work, print the results, and then print the notes. `given` is what the user typed."""
    name = given["command"]
    given["data"] = list(map(_locate, given.get("data", ())))
    if given.get("output") == "-":
        del given["output"]
    if "explain" in given:
        given.setdefault("show", ["explanation"])
    if "wald_test" in given:
        given.setdefault("show", ["tests"])
    _check_outputs(given)

    path = given.get("output")
    suffix = Path(path or "").suffix.lower()
    form = given.get("format", {".csv": "csv", ".json": "json"}.get(suffix, "table"))
    requested = given.get("show", [])
    shown = requested or COMMANDS[name].shown
    if form == "csv":
        if len(set(requested)) > 1:
            raise UsageError("CSV holds one table; give --show once, or use --format json")
        shown = shown[:1]

    with collected_notes(in_full=given.get("all_notes", False)) as notes:
        job = Job(given, notes)
        if name == "fetch":
            commands.fetch(job)
            return
        with compiling_announced():
            tables = getattr(commands, name)(job)
            printouts = {table: make() for table, make in tables.items() if table in shown}
        write(printouts, form, path)


def _locate(name: str) -> str:
    """A path as it stands or, if there is no such path, the folder that `fetch` gave that name."""
    path = expanduser(name)  # noqa: PTH111 (Path's own raises for an unknown user)
    if name == "-" or lexists(path):
        return path
    try:
        folder = cache_folder(name)
    except ScorelineError:  # It is no competition's name, so the reader will report the path.
        return path
    if folder.is_dir():
        return str(folder)
    if "." in name:
        return path
    raise ScorelineError(f"there is no file {name}; to download it, run: scoreline fetch {name}")


def _check_outputs(given: Mapping[str, Any]) -> None:
    """Before any work is done, refuse to write over an input, or to write one file twice."""
    inputs = [*given["data"], *pick(given, _INPUTS).values()]
    inputs += [model.get("previous", "") for model in given.get("models", ())]
    for one_or_each in pick(given, ["rules", "ratings"]).values():
        inputs += one_or_each.values() if isinstance(one_or_each, dict) else [one_or_each]
    inputs = list(map(expanduser, (path for path in inputs if path and isinstance(path, str))))
    flag_of_target: dict[Path, str] = {}
    for option, path in pick(given, _OUTPUTS).items():
        typed = flag(option) + " " + path
        try:
            target = Path(path).resolve()
            if not target.parent.is_dir() or target.is_dir():
                raise ScorelineError(typed + ": name a file in a folder that exists")
            if target in flag_of_target:
                raise ScorelineError(typed + " is also the file of " + flag_of_target[target])
            _refuse_if_input(typed, target, inputs)
        except (OSError, RuntimeError) as error:  # The latter is for a loop of links.
            raise ScorelineError(f"{typed}: {getattr(error, 'strerror', error)}") from error
        flag_of_target[target] = flag(option)


def _refuse_if_input(typed: str, target: Path, inputs: Sequence[str]) -> None:
    """Refuse an output that is one of the inputs, or that would become one in an input folder.

    `target` is the output's resolved path, and `typed` is its option as the user wrote it.
    """
    if target.exists() and any(samestat(target.stat(), file) for file in _input_files(inputs)):
        raise ScorelineError(typed + " would overwrite an input; choose another file")
    for folder in filter(isdir, inputs):
        if target.suffix.lower() in SUFFIXES and target.is_relative_to(Path(folder).resolve()):
            raise ScorelineError(
                f"{typed} is inside the input folder {folder}, and would be read as data next time"
            )


def _input_files(inputs: Sequence[str]) -> Iterator[os.stat_result]:
    """The status of each file that would be read, which identifies it even through a link."""
    for path in map(Path, inputs):
        # An option may hold a preset's name or JSON, and standard input may be no file.
        with suppress(OSError, ValueError):
            if str(path) == "-":
                yield os.fstat(sys.stdin.fileno())
            elif path.is_dir():
                yield from (file.stat() for file in folder_files(path) if file.exists())
            else:
                yield path.stat()
