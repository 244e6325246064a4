"""Several tables as one, with one numbering of the teams."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoreline import limits
from scoreline.data.findings import Origins, Part
from scoreline.data.identity.competitions import with_competitions
from scoreline.data.matches import NO_DAY, Matches
from scoreline.data.readers.frames import check_size
from scoreline.data.table import as_text, quoted
from scoreline.data.teams import alias_targets, team_key, unify
from scoreline.errors import ScorelineError


def join(parts: Sequence[Part], aliases: Mapping[str, str]) -> Matches:
    """The parts' rows, one part after another."""
    matches = _stack(parts) if len(parts) > 1 else parts[0].matches
    targets = alias_targets(aliases)
    # A table that was read before keeps its spellings.
    counts = matches.appearances()
    if parts[0].is_settled:
        counts[: len(parts[0].matches.teams)] += 2 * len(matches)
    matches = matches.renamed(unify(matches.teams, counts, targets))
    teams = matches.teams
    if len(teams) > limits.MAX_TEAMS:
        raise ScorelineError(
            f"there are {len(teams):,} teams, and the limit is {limits.MAX_TEAMS:,}"
        )
    if (same := matches.home == matches.away).any():
        row = int(same.argmax())
        raise ScorelineError(
            f"{Origins(parts).at(matches, row)}: {quoted(teams[matches.home[row]])} plays itself"
        )
    given = {**matches.aliases, **aliases}
    given = {name: targets.get(team_key(to), to) for name, to in given.items()}
    return with_competitions(
        replace(matches, aliases=given), {name: given[name] for name in aliases}
    )


def _stack(parts: Sequence[Part]) -> Matches:
    """The parts' rows, with their teams one after another, however they are spelt."""
    tables = []
    teams = 0
    rows = 0
    names = tuple(team for part in parts for team in part.matches.teams)
    for part in parts:
        own = part.matches
        assert own.source_row is not None
        home = own.home + teams
        away = own.away + teams
        source_row = own.source_row + rows
        tables.append(replace(own, teams=names, home=home, away=away, source_row=source_row))
        teams = teams + len(own.teams)
        rows = rows + part.size
    return concatenate(tables)


def concatenate(tables: Sequence[Matches]) -> Matches:
    """The tables' rows, one table after another. Teams are one only if spelt exactly alike."""
    teams = tables[0].teams
    if any(table.teams != teams for table in tables):
        teams = tuple(sorted({team for table in tables for team in table.teams}))
        tables = [table.renamed(table.teams, teams) for table in tables]
    sizes = [len(table) for table in tables]
    names = dict.fromkeys(name for table in tables for name in table.columns)
    check_size("the input", sum(sizes), len(names))

    def stacked(field: str) -> NDArray[Any]:
        return np.concatenate([getattr(table, field) for table in tables])

    columns = {
        name: _stack_column([table.columns.get(name) for table in tables], sizes) for name in names
    }
    for flag in columns.keys() & {"awarded", "overtime", "double_forfeit"}:
        columns[flag] = columns[flag] == 1
    is_dated = any(table.date is not None for table in tables)
    return Matches(
        teams=teams,
        home=stacked("home"),
        away=stacked("away"),
        home_goals=stacked("home_goals"),
        away_goals=stacked("away_goals"),
        neutral=stacked("neutral"),
        date=stacked("date_or_nat") if is_dated else None,
        columns=columns,
        source_row=None if any(t.source_row is None for t in tables) else stacked("source_row"),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        aliases={name: to for table in tables for name, to in table.aliases.items()},
    )


def _stack_column(pieces: Sequence[NDArray[Any] | None], sizes: Sequence[int]) -> NDArray[Any]:
    """One column across the parts: blank where a part lacks it, and text if any part has text."""
    kinds = {piece.dtype.kind for piece in pieces if piece is not None}
    blank: Any = NO_DAY if kinds == {"M"} else np.nan
    if kinds != {"M"} and not kinds <= set("biuf"):
        blank = np.array("", dtype=object)
        pieces = [p if p is None or p.dtype == object else as_text(p).apply(str) for p in pieces]
    return np.concatenate(
        [
            np.full(size, blank) if piece is None else piece
            for piece, size in zip(pieces, sizes, strict=True)
        ]
    )
