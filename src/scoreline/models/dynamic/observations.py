"""What a table of results says about scoring rates: goals, and any shots, xG and odds.

Placeholders, swapped sides and wrong units would mislead the filter, so those values are screened
out. Each test looks at a competition's latest values up to some match, and rejects them together.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri

from scoreline.arrays import Bools, Floats, Ints
from scoreline.betting.books import Book, find_books
from scoreline.data import Calendar, Matches
from scoreline.data.columns import ODDS
from scoreline.data.numerals import read_numbers
from scoreline.data.odds_cells import is_priced
from scoreline.data.standings import Sequences
from scoreline.forecasts.margins import implied_goals, remove_margin
from scoreline.forecasts.tables import number_columns
from scoreline.models.dynamic.components import STATISTICS
from scoreline.models.dynamic.dead_rubbers import LeagueTables
from scoreline.notes import Note, warn

_WORDS = {
    "shots_on_target": "shots on target",
    "xg": "xG",
    "odds": "past odds",
    "totals": "past total prices",
}
_TRUST_IN_THE_DRAW = 0.7
"""The share of the odds' implied total, measured from the average so far, that is believed."""
_MOST_SLACK = 0.5
"""Odds are ignored if a side has more slack. They price its motives, which end with the season."""
_LONGEST_ODDS = 500
"""Longer odds are typing errors, or prices from after the kick-off."""

_LONGEST_FAVOURITE = 2.5
"""Of two outcomes, the likelier cannot have such long odds."""

_SAME_IN_A_ROW = 8
"""A value that one side has in this many matches running is a placeholder."""
_PER_GOAL = {
    "shots_on_target": (0.25, 20.0),
    "shots": (0.25, 50.0),
    "xg": (0.25, 4.0),
    "totals": (0.25, 4.0),
}
"""The least and the most of each statistic per goal, in any sport."""
_SCALE_MATCHES = (1, 20)
"""That ratio is tested over each of these numbers of matches."""
_PADDING = 5.0
"""This is added to both sides of the ratio, to steady small counts."""
_FORM_MATCHES = 20
"""A team's form is its sum over this many matches."""
_CORRELATION_MATCHES = 760
"""Correlations are taken over at most this many matches."""


class _Floor(NamedTuple):
    """A correlation fails if it is so many standard `errors` below `least`, on enough matches."""

    least: float
    errors: float
    matches: int


_WITH_OWN_PAST = _Floor(least=0.15, errors=2.5, matches=200)
"""Even in a close league, the side that has led on a true statistic tends to lead on it again."""
_WITH_GOALS = _Floor(least=0.0, errors=3.5, matches=30)
"""A true statistic does not favour the sides with the worse goal difference."""


@dataclass(frozen=True, eq=False)
class Channels:
    """The evidence on scoring rates in some results, which are in date order.

    A channel is one kind of it: goals, shots, shots on target, xG, or the goals that odds imply.
    Each is matches × home and away, with NaN where missing.
    """

    results: Matches

    @cached_property
    def _screened(self) -> dict[str, tuple[Floats, Ints]]:
        """By channel other than goals: its values, and for each match the row that rejects them.

        Odds are dropped where a side has much slack, that is, little left to play for.
        """
        results = self.results
        found = {
            name: _statistic(results, name)
            for name in STATISTICS
            if {f"home_{name}", f"away_{name}"} & results.columns.keys()
        }
        found |= _from_prices(results)
        screened = {
            name: (values, _rejected_at(results, name, values))
            for name, values in with_values(found).items()
        }
        if priced := screened.keys() - set(STATISTICS):
            is_dead_rubber = LeagueTables(results).slack().max(axis=1) > _MOST_SLACK
            for name in priced:
                found[name][is_dead_rubber] = np.nan  # In place, so `screened` changes too.
        return screened

    def sound(self, known: int) -> dict[str, Floats]:
        """Goals and each other kind of evidence (matches × 2), with NaN for rejected values.

        A value is rejected if it looks like a placeholder, a swap of sides or a wrong unit. It is
        judged on the first `known` matches or, if it comes later, on those up to its own. So a
        backtest can screen without hindsight.
        """
        observations = {"goals": _goals(self.results)}
        for name, (values, rejected_at) in self._screened.items():
            is_rejected = rejected_at <= np.maximum(np.arange(len(values)), known - 1)
            observations[name] = np.where(is_rejected[:, None], np.nan, values)
        return with_values(observations)

    def notes(self) -> list[Note]:
        """What was read, and a warning for each channel of which some values were rejected."""
        count = len(self.results)
        read = []
        for name, values in self.sound(count).items():
            home_missing, away_missing = np.isnan(values).T
            known = count - np.count_nonzero(home_missing & away_missing)
            read.append(_WORDS.get(name, name) + (f" ({known:,} matches)" if known < count else ""))
        *others, last = read
        notes = [Note(f"strengths follow {', '.join(others)}{' and ' if others else ''}{last}")]
        for name, (_, rejected_at) in self._screened.items():
            if rejected := np.count_nonzero(rejected_at < count):
                notes.append(
                    warn(
                        f"ignored the {_WORDS.get(name, name)} of {rejected:,} matches: the values "
                        "repeat, are on another scale, or do not favour the stronger teams"
                    )
                )
        return notes


def with_values(observations: dict[str, Floats]) -> dict[str, Floats]:
    """The channels that are not missing throughout."""
    return {name: values for name, values in observations.items() if not np.isnan(values).all()}


def _goals(results: Matches) -> Floats:
    return np.column_stack([results.home_goals, results.away_goals]).astype(float, copy=False)


def _both_sides(results: Matches, name: str) -> Floats:
    return number_columns(results, f"home_{name}", f"away_{name}")


def _statistic(results: Matches, name: str) -> Floats:
    """Both sides' values, without the zeros that some files write for an unrecorded match."""
    values = _both_sides(results, name)
    blank = values.sum(axis=1) == 0
    if name == "shots_on_target":
        # A match can truly have none of these, if it has shots but no goals.
        has_shots = _both_sides(results, "shots").sum(axis=1) > 0
        blank &= (results.home_goals + results.away_goals > 0) | ~has_shots
    values[blank] = np.nan
    return values


def _from_prices(results: Matches) -> dict[str, Floats]:
    """The goals that each side was expected to score: by the prices of the result or else of a
    handicap, and by those of the total, which give both sides the geometric mean."""
    books = [book for book in find_books(results.columns) if book.market in ("total", "handicap")]
    if not books and ODDS[0] not in results.columns:
        return {}
    means = _market_goals(number_columns(results, *ODDS))
    if not books:
        return {"odds": means}
    line, chance = _fair_prices(results, books, "total")
    # A Poisson count is at least k with probability gammainc(k, mean), which this inverts.
    total = gammaincinv(line + 0.5, chance)
    # One more goal keeps the average so far above zero.
    so_far = (np.cumsum(_goals(results).sum(axis=1)) + 1) / np.arange(1, len(total) + 1)
    likely = np.where(np.isnan(total), so_far, total)
    line, chance = _fair_prices(results, books, "handicap")
    # The margin is nearly normal, with the total as its variance.
    share = np.clip((np.sqrt(likely) * ndtri(chance) - line) / likely, -0.9, 0.9)
    by_handicap = likely[:, None] * (1 + np.outer(share, [1, -1])) / 2
    means = np.where(np.isnan(means), by_handicap, means)
    evenness = np.nan_to_num(np.sqrt(means.prod(axis=1)) / means.sum(axis=1), nan=0.5)
    return {"odds": means, "totals": np.outer(total * evenness, [1, 1])}


def _fair_prices(results: Matches, books: list[Book], market: str) -> Floats:
    """2 × matches: a market's line, and the fair chance of over or of the home side covering it,
    from the first of the books that prices the match. NaN where none does."""
    found = np.full((2, len(results)), np.nan)
    for book in books:
        if book.market == market:
            odds, _ = book.read(results.columns)
            if isinstance(book.line, str):
                line = read_numbers(results.columns[book.line])
            else:
                line = np.full(len(results), book.line)
            is_new = np.isnan(found[0]) & np.isfinite(line) & is_priced(odds)
            is_new &= odds.min(axis=1) < _LONGEST_FAVOURITE
            found[:, is_new] = line[is_new], remove_margin(odds[is_new])[:, 0]
    return found


def _market_goals(odds: Floats) -> Floats:
    """Matches × 2: the expected goals that home, draw and away odds imply.

    Only the price of the draw says how many goals to expect, and it is the least exact of the
    three. So the total (the mean of the two log rates) is drawn towards its average so far. The
    lead (half their difference) is then chosen to leave the favourite as likely to win.
    """
    means = np.full((len(odds), 2), np.nan)
    is_usable = is_priced(odds) & (odds.max(axis=1) < _LONGEST_ODDS)
    if is_usable.any():
        home, away = implied_goals(remove_margin(odds[is_usable]))
        total = np.log(home * away) / 2
        usual = np.cumsum(total) / np.arange(1, len(total) + 1)
        total = usual + _TRUST_IN_THE_DRAW * (total - usual)
        # Keep the goal difference's mean² / variance: 2 exp(total) sinh²(lead) / cosh(lead).
        ratio = (home - away) ** 2 / (home + away) / np.exp(total)
        # That is a quadratic in cosh(lead), and this is its positive root.
        lead = np.sign(home - away) * np.arccosh((ratio + np.sqrt(ratio**2 + 16)) / 4)
        means[is_usable] = np.exp(np.column_stack([total + lead, total - lead]))
    return means


def _rejected_at(results: Matches, name: str, values: Floats) -> Ints:
    """For each match, the first row at which a test rejects its value, or else the number of rows.

    `values` (matches × home and away) are those of the statistic `name`, or the goals that odds
    imply. The tests look for a repeated placeholder, for values unrelated to the teams' recent
    values or goals, and for a wrong scale. Each competition is tested apart.
    """
    calendar = Calendar.of(results)
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))
    by_competition = Sequences(calendar.competition[rows])
    # An entry is one team in one competition.
    entries = calendar.sides * len(calendar.competitions) + calendar.competition[:, None]
    by_entry = Sequences(entries.ravel())
    home, away = values.T
    # The home side's share of the match's total less the away side's, from -1 to 1.
    dominance = (home - away) / (home + away + 1e-9)
    # The match's own dominance is in the form of both sides, so it is taken out twice.
    earlier_form = _form(by_entry, np.nan_to_num(dominance)) - 2 * dominance
    goal_form = _form(by_entry, results.home_goals - results.away_goals)

    # Each test says at which matches it fails, and how many matches back a failure reaches.
    cells = _both_sides(results, name)
    related = [(dominance, earlier_form, _WITH_OWN_PAST), (dominance, goal_form, _WITH_GOALS)]
    if name == "totals":  # They favour neither side, but should rise with the goals.
        cells, related = values, [(home, _goals(results).sum(axis=1), _WITH_GOALS)]
    tests = [(_is_stuck(by_competition, cells[rows]), _SAME_IN_A_ROW)]
    for own, form, floor in related:
        fails = _is_uncorrelated(by_competition, own[rows], form[rows], floor)
        tests.append((fails, _CORRELATION_MATCHES))
    if name in _PER_GOAL:
        least, most = _PER_GOAL[name]
        goals = _goals(results) * ~np.isnan(values)
        totals = np.minimum(np.nansum([values[rows], goals[rows]], axis=2).T, 1e6)
        for count in _SCALE_MATCHES:
            read, scored = by_competition.running_totals(totals, count).T + _PADDING
            tests.append(((read < least * scored) | (read > most * scored), count))
    first_failure = np.min([by_competition.next_marked(*test) for test in tests], axis=0)
    # Turn positions among the rows that have values into row numbers.
    rejected_at = np.full(len(values), len(values))
    rejected_at[rows] = np.append(rows, len(values))[first_failure]
    return rejected_at


def _form(by_entry: Sequences, dominance: Floats) -> Floats:
    """For each match: the home team's recent dominance, summed, less the away team's.

    `dominance` is the home side's in each match, and this match's own is included. `by_entry`
    gathers each team's appearances in a competition, which are numbered 2 * match + side.
    """
    sums = by_entry.running_totals(np.outer(dominance, [1, -1]).ravel(), _FORM_MATCHES)
    return sums[::2] - sums[1::2]


def _is_stuck(by_competition: Sequences, cells: Floats) -> Bools:
    """Whether the home or the away column has held one value for too many matches running."""
    previous = by_competition.previous()
    repeats = (cells == cells[previous]) & (previous >= 0)[:, None]
    most = _SAME_IN_A_ROW - 1
    is_stuck: Bools = by_competition.running_totals(repeats, most).max(axis=1) >= most
    return is_stuck


def _is_uncorrelated(
    by_competition: Sequences, dominance: Floats, form: Floats, floor: _Floor
) -> Bools:
    """For each match: whether `dominance` has lately correlated too little with `form`.

    The correlation is over the competition's latest matches. It fails once it is clearly below the
    floor, and goes on failing for a while unless it is back at the floor.
    """
    terms = np.column_stack(
        [np.ones(len(dominance)), dominance, form, dominance**2, form**2, dominance * form]
    )
    terms[np.isnan(dominance)] = 0.0
    count, *sums = by_competition.running_totals(terms, _CORRELATION_MATCHES).T
    x, y, xx, yy, xy = sums / np.maximum(count, 1)
    correlation = (xy - x * y) / np.sqrt(np.maximum((xx - x * x) * (yy - y * y), 1e-12))
    # In standard errors, which for a small correlation are about 1 / √count.
    shortfall = (floor.least - correlation) * np.sqrt(count)
    is_clear = (count >= floor.matches) & (shortfall > floor.errors)
    was_clear = by_competition.running_totals(is_clear, _CORRELATION_MATCHES) > 0
    is_below: Bools = was_clear & (shortfall > 0)
    return is_below
