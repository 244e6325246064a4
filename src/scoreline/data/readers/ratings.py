"""A table of dated ratings from outside: a date, a team and a number in each row."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from scoreline.data.numerals import read_number, read_numbers, thousands_mark
from scoreline.data.readers.dates import table_dates
from scoreline.data.readers.headers import find_meanings
from scoreline.data.readers.sources import open_sources
from scoreline.data.readers.vocabulary import header_key
from scoreline.data.table import Table, quoted
from scoreline.data.teams import team_key, tidy
from scoreline.errors import ScorelineError, listed

DatedRating = tuple[int, str, float]
"""The day as counted from 1970, the team, and its rating."""

_SHAPE = "dated ratings are a table with the columns date, team and rating"


def read_ratings(source: Any, earlier: Iterable[DatedRating] = ()) -> list[DatedRating]:
    """The rows of a table or file in date order, with any `earlier` ones that they do not replace.

    The rating's column may have any name if it is the only other one. A blank rating is left out.
    """
    if np.isscalar(source) and not isinstance(source, str):
        raise ScorelineError(f"ratings map teams to ratings; or else {_SHAPE}")
    rows = {(day, team_key(team)): (day, team, rating) for day, team, rating in earlier}
    for table in open_sources(source, (), None):
        if not isinstance(table, Table):
            raise ScorelineError(f"{_SHAPE}, and not matches")
        own: dict[tuple[int, str], DatedRating] = {}
        for row, (day, team, rating) in _rows(table):
            if own.setdefault((day, team_key(team)), (day, team, rating))[2] != rating:
                raise table.places.error(row, f"{team} has another rating on the same day")
        rows |= own
    if not rows:
        raise ScorelineError("the table of ratings holds none")
    return [rows[key] for key in sorted(rows)]


def _rows(table: Table) -> Iterator[tuple[int, DatedRating]]:
    """Each row that has a rating, with its number."""
    meanings = find_meanings(table.headers, ())
    keys = list(map(header_key, table.headers))
    rest = [at for at, key in enumerate(keys) if key and at not in meanings.known.values()]
    rest = [keys.index("rating")] if "rating" in keys else rest
    if len(rest) != 1 or not meanings.known.keys() >= {"date", "team"}:
        raise ScorelineError(f"{table.places.origin}: {_SHAPE}; it has {listed(table.headers)}")
    cells = table.text(rest[0])
    read_cell = partial(read_number, thousands=thousands_mark(cells.cells))
    ratings = read_numbers(table.columns[rest[0]], read_cell)
    days, _ = table_dates(table, meanings, None, np.zeros((2, len(table))))
    assert days is not None
    teams = table.text(meanings.known["team"]).apply(tidy)
    for row in np.flatnonzero(~np.isnan(ratings)).tolist():
        if np.isinf(ratings[row]):
            raise table.places.error(row, f"the rating {quoted(cells.at(row))} is not a number")
        if np.isnat(days[row]) or not teams[row]:
            raise table.places.error(row, "a rating needs a date and a team")
        yield row, (int(days[row].astype(int)), teams[row], float(ratings[row]))
