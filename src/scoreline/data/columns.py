"""Our names for the columns of a table of matches, and when each column becomes known."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoreline.arrays import Ints

SIDES = ("home", "away")
OUTCOMES = ("home", "draw", "away")
CORE = ("date", "home", "away", "home_goals", "away_goals", "neutral")
LABELS = ("competition", "season", "round", "stage", "group")
_MEASURED = ("shots", "shots_on_target", "xg", "half_time", "extra_time", "penalties")
MEASURES = tuple(f"{side}_{name}" for name in _MEASURED for side in SIDES)
ODDS = tuple(f"{outcome}_odds" for outcome in OUTCOMES)
PROBABILITIES = tuple(f"{outcome}_probability" for outcome in OUTCOMES)


class Timing(Enum):
    """When a match's value in a column becomes known."""

    BEFORE = auto()
    KICK_OFF = auto()
    """Odds. A file may hold closing odds, so a backtest cannot assume them known the day before."""
    AFTER = auto()


# The keys of what is known only after a match, under our names or the file's own headers.
_AFTER = re.compile(
    r"result|score|winner|shootoutwinner|firstshooter|awarded|(match)?status|ftr?|htr?|res"
    r"|overtime|doubleforfeit"
    r"|(home|away)(goals|shots(ontarget)?|xg|halftime|extratime|penalties|corners|fouls|offsides"
    r"|cards|(yellow|red)(cards)?|saves|possession)"
)
# football-data.co.uk's codes, after H or A, by the key of what they count.
_CODES = {
    "corners": "C",
    "fouls": "F",
    "freekicks": "FKC",
    "offsides": "O",
    "yellowcards": "Y",
    "redcards": "R",
    "bookingpoints": "BP",
    "woodwork": "HW",
}
_FOOTBALL_DATA = {side + code for side in "HA" for code in _CODES.values()}


def column_key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).lower()


def timing(column: str) -> Timing:
    """When this column becomes known. One that we do not recognise is taken to be known before."""
    if column in _FOOTBALL_DATA or _AFTER.fullmatch(column_key(column)):
        return Timing.AFTER
    return Timing.KICK_OFF if column in ODDS else Timing.BEFORE


def count_columns(count: str, columns: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of home and away columns that add up to a count, such as "corners" or "cards"."""
    names = {column_key(column): column for column in columns}
    key = column_key(count)
    colour = key.removesuffix("cards") or key
    words = (key, key.removesuffix("s"), colour, f"{colour}s", _CODES.get(key, key).lower())
    forms = ("{0}{1}", "{1}{0}", "{0}team{1}", "{0[0]}{1}", "{0}{1}count", "{0}team{1}count")
    for word, form in product(words, forms):
        home, away = (names.get(form.format(side, word)) for side in SIDES)
        if home and away:
            return [(home, away)]
    if key == "cards" and (yellow := count_columns("yellow_cards", names.values())):
        return yellow + count_columns("red_cards", names.values())
    return []


def label_codes(column: NDArray[Any]) -> tuple[Ints, list[str]]:
    """A column of labels as numbers, and the labels. A missing one is ""."""
    # Rows share a few string objects, whose addresses are far quicker to compare than their text.
    cells = np.frombuffer(column.tobytes(), np.intp) if column.dtype == object else column
    # Neighbouring rows mostly agree, so only the first row of each run is looked at.
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1])[: len(cells)])
    runs, codes = distinct_rows(cells[starts])
    texts = ["" if pd.isna(label) else str(label) for label in column[starts[runs]]]
    merged, labels = pd.factorize(np.array(texts, dtype=object))
    return merged[codes].repeat(np.diff(starts, append=len(column))), labels.tolist()


def rows_of_each(codes: Ints, count: int = 0) -> list[Ints]:
    """For each number from 0, the rows that have it, in order. There are at least `count`."""
    order = np.argsort(narrow(codes), kind="stable")
    ends = np.bincount(codes, minlength=count)
    return np.split(order, ends.cumsum())[:-1]


def distinct_rows(first: Ints, *others: Ints) -> tuple[Ints, Ints]:
    """One row for each combination of these columns, and each row's place among those rows."""
    index = pd.factorize(first, use_na_sentinel=False)[0]
    for column in others:
        codes, values = pd.factorize(column)
        index = pd.factorize(index * len(values) + codes)[0]
    rows = np.empty(index.max(initial=-1) + 1, dtype=np.int64)
    rows[index] = np.arange(len(index))
    return rows, index


def repeated_rows(keys: Ints) -> Ints:
    """The rows whose key is also another row's."""
    ordered = np.sort(keys)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.flatnonzero(np.isin(keys, twice))


def narrow(keys: Ints) -> Ints:
    """Numbers from 0 in the smallest type that holds them, which NumPy sorts much faster."""
    return keys.astype(np.min_scalar_type(keys.max(initial=0)))
