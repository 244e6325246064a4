"""What each column of a table means, going by its header."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from scoreline.data.columns import CORE, LABELS, MEASURES, ODDS, PROBABILITIES, SIDES
from scoreline.data.readers.vocabulary import (
    SINGLE,
    TEAM_ROWS,
    Sided,
    header_key,
    sided_columns,
    spelt_as,
)
from scoreline.data.table import Table, quoted
from scoreline.errors import ScorelineError, check_choice, listed

Columns = Mapping[str, str | int | None]
# Pairs of our name and the user's header, path or position. An empty header means "none".
ColumnMap = tuple[tuple[str, str], ...]

GOALS = ("home_goals", "away_goals")
SCORE_NAMES = {*GOALS, "score"}
_OURS = dict.fromkeys((*CORE, *MEASURES, *ODDS, *SINGLE, *TEAM_ROWS))
# The second of two columns with one header, each beside its team, as pandas and Polars name it.
_TWIN = re.compile(r"(xg|score|goals|pts|g)(\.1|_duplicated_0)", re.IGNORECASE)


class Goals(NamedTuple):
    """Where the goals may be: in a column for each side, or in one column of scores."""

    positions: tuple[int, ...]
    word: str = "goals"
    at_90: bool = False


class Meanings(NamedTuple):
    """Positions in a table: of the columns we know, of rivals best first, and of the rest."""

    known: dict[str, int]
    goals: list[Goals]
    probabilities: list[list[int]]
    others: dict[str, int]
    by_hand: frozenset[str]
    absent: set[str]
    """Our names for which the table is said to have no column."""

    @property
    def has_teams(self) -> bool:
        """Whether the table names both sides, in one row or in two."""
        layouts = ("home away", "team opponent", "team venue match_id")
        return any(self.known.keys() >= set(names.split()) for names in layouts)


def column_meanings(headers: Iterable[str]) -> dict[str, str]:
    """Our name for each of these headers that the readers know."""
    headers = tuple(headers)
    return {headers[at]: name for name, at in find_meanings(headers, ()).known.items()}


def column_map(columns: Columns | None) -> ColumnMap:
    """Check a mapping from our names to the user's. It may also be written the other way round."""
    if not isinstance(columns, Mapping | None):
        raise ScorelineError("columns maps our names to yours, such as {'home': 'Host'}")
    mapped = [
        (_unpadded(name), "" if header is None else _unpadded(header))
        for name, header in (columns or {}).items()
    ]
    if dict(mapped).keys() - _OURS and all(header in _OURS for _, header in mapped):
        mapped = [(header, name) for name, header in mapped]
    for name, _ in mapped:
        check_choice("column", name, _OURS)
    return tuple(mapped)


def _unpadded(header: object) -> str:
    return str(header).strip(" \t\r\n\xa0\ufeff")


def distinct_names(headers: Sequence[str]) -> list[str]:
    """Number a repeated header as pandas does: `xG`, `xG.1`."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(_unpadded, headers):
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


def position_of(header: str, headers: Sequence[str]) -> int | None:
    """The column that the user means by a header, a dotted path, or a position from 0."""
    names = distinct_names(headers)
    keys = list(map(header_key, names))
    for wanted in (header, header.removesuffix(".name")):
        if wanted in names:
            return names.index(wanted)
        if header_key(wanted) in keys:
            return keys.index(header_key(wanted))
    return int(header) if header.isdecimal() and int(header) < len(headers) else None


@lru_cache(maxsize=256)
def find_meanings(headers: tuple[str, ...], mapped: ColumnMap) -> Meanings:
    """Give each column its meaning. The user's mapping comes first, then the likeliest header."""
    names = distinct_names(headers)
    absent = {name for name, header in mapped if not header}
    positions = {name: position_of(header, headers) for name, header in mapped if header}
    by_hand = {name: at for name, at in positions.items() if at is not None}
    if absent.intersection(GOALS):
        absent.update(GOALS)
    keys = list(map(header_key, names))
    if "score1probability" in keys:  # Our own forecasts, which list the likeliest scores.
        keys = ["" if key == "score1" else key for key in keys]
        absent.add("score")

    sided = [
        column
        for column in sided_columns(_with_twins_sided(keys, names, by_hand))
        if column.name not in absent
        and (column.position not in by_hand.values() or by_hand.get(column.name) == column.position)
    ]
    # League points are goals only as a pair, whose contents can be checked.
    candidates = [(each.name, each.position) for each in sided if each.goal_word != "points"]
    of_a_side = {each.position for each in sided}
    candidates += [(name, at) for name, at in spelt_as(SINGLE, names) if at not in of_a_side]
    known = _assign(candidates, by_hand, absent)
    if not known.keys() - by_hand >= set(SIDES):
        known = _assign(spelt_as(TEAM_ROWS, names), by_hand, absent) | known

    goals = _goal_columns(sided, known, by_hand)
    if goals:
        known = {name: at for name, at in known.items() if name not in SCORE_NAMES}
        known |= by_score_name(goals[0].positions)
    triple = [known[name] for name in PROBABILITIES if name in known]
    probabilities = [triple] if len(triple) == len(PROBABILITIES) else []
    others = _other_columns(headers, known)
    return Meanings(known, goals, probabilities, others, frozenset(by_hand), absent)


def _assign(
    candidates: Iterable[tuple[str, int]], by_hand: dict[str, int], absent: Collection[str] = ()
) -> dict[str, int]:
    """Give each name the first of its candidates whose column is still free."""
    known = dict(by_hand)
    for name, position in candidates:
        if name not in absent and position not in known.values():
            known.setdefault(name, position)
    return known


def _with_twins_sided(keys: list[str], names: list[str], by_hand: dict[str, int]) -> list[str]:
    """The keys, with a side for each of two columns such as `xG` and `xG`, in the teams' order."""
    keys = keys.copy()
    for position, name in enumerate(names):
        twin = _TWIN.fullmatch(name)
        if twin and twin[1] in names:
            teams = _assign(((each.name, each.position) for each in sided_columns(keys)), by_hand)
            sides = sorted(SIDES, key=lambda side: teams.get(side, 0))
            keys[names.index(twin[1])], keys[position] = (side + twin[1].lower() for side in sides)
    return keys


def by_score_name(positions: Sequence[int]) -> dict[str, int]:
    """One column of scores, or two of goals, under our names."""
    return dict(zip(GOALS if positions[1:] else ["score"], positions, strict=True))


def _goal_columns(
    sided: list[Sided], known: dict[str, int], by_hand: dict[str, int]
) -> list[Goals]:
    """The places where the goals may be, the likeliest first. The user's choice has no rivals."""
    found = [
        Goals((home.position, away.position), home.goal_word, home.at_90)
        for home, away in product(sided, sided)
        if (home.name, away.name) == GOALS and home.rest == away.rest
    ]
    # The two headers may also be unlike, as `home_goals` and `away_score` are.
    likeliest = tuple(known[name] for name in GOALS if name in known)
    if len(likeliest) == 2 and all(each.positions != likeliest for each in found):
        found.append(Goals(likeliest))
    if "score" in known:
        found.append(Goals((known["score"],), "score"))
    if chosen := {by_hand[name] for name in SCORE_NAMES.intersection(by_hand)}:
        return [Goals(each.positions) for each in found if chosen.issubset(each.positions)][:1]
    return sorted(found, key=lambda each: each.word in ("result", "points"))


def _other_columns(headers: Sequence[str], known: dict[str, int]) -> dict[str, int]:
    """The columns that keep their own header. One that clashes with a name of ours gets ".1"."""
    names = distinct_names(headers)
    # A label such as `Matchday` is kept under both names.
    renamed = {
        at
        for name, at in known.items()
        if name in (*CORE, "score", *MEASURES)
        or (name in (*LABELS, "awarded", "overtime") and header_key(names[at]) == name)
    }
    ours = {*CORE, *known.keys() & {*MEASURES, *LABELS, "awarded", "overtime"}}
    return {
        f"{name}.1" if name in ours else name: at
        for at, name in enumerate(names)
        if at not in renamed and _unpadded(headers[at])
    }


def lack_of(table: Table, name: str, cause: str) -> ScorelineError:
    """The refusal for a column that is lacking, where the cells support no proposal."""
    advice = "rename the right column, or map it by its header or position"
    return ScorelineError(f"{table.places.origin}: {no_column(table, name)}; {cause}; {advice}")


def no_column(table: Table, name: str, header: str = "") -> str:
    """Say that a column is lacking, and which ones there are."""
    lacking = f"no {repr(header) if header else name} column"
    if len(table) and all(map(str.isdecimal, table.headers)):
        cells = (f"{at}={quoted(table.text(at).at(0))}" for at in range(len(table.headers)))
        return (
            f"{lacking}, and no header (the first row has {listed(cells, 30)} at these positions)"
        )
    return f"{lacking} (columns found: {listed(map(quoted, filter(None, table.headers)), 30)})"
