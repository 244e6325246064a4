"""Which scores are results: not those of matches yet to be played, under way or called off."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoreline.arrays import Bools, Floats
from scoreline.data.columns import SIDES
from scoreline.data.readers.headers import Meanings
from scoreline.data.readers.scores import AWARDED, CALLED_OFF, EXTRA_TIME
from scoreline.data.readers.values import is_flag, read_flag
from scoreline.data.table import MISSING, Table, Text, cell_text, quoted
from scoreline.data.teams import unaccented
from scoreline.errors import ScorelineError, check_choice

_LONG = r"(a\.?e\.?t|ap|pens?|penalt(y|ies)( shootout)?|(extra|over) ?time|[a\d]?ot|so)"
_DOUBLE_FORFEIT = r"\b(double|both( \w+)?)[ -](forfeit|walk.?over|default|w[./]?o\b|ff\b)"
# What a status may mean, and the statuses that we know to mean it. The first that fits is taken.
_MEANINGS = {
    "awarded": rf".*({AWARDED}|{_DOUBLE_FORFEIT}).*",
    "unplayed": rf"{CALLED_OFF}|incomplete|unfinished|not finished|ht|half ?time|[12]h|et|bt|int"
    r"|(first|second|1st|2nd) half|paused|interrupted|delayed|in ?progress|not ?started|extra time"
    r"|penalty shootout|time to be defined|future|pre|[\d+]+['’]",
    "finished": r"(match |game )?(ft|f|full ?time|fin(al|ished)?|completed?|played|ended|result"
    r"|done|closed|over|available|official|beendet|gespielt|finalizado|jugado|terminad[oa]"
    rf"|encerrad[oa]|termine|terminata|finita|after)\b[ /(-]*(after )?{_LONG}?[.)]*|{_LONG}\.?",
}
_SAYINGS = ("status", "remark", "duration", "overtime", "finished", "awarded")
_WENT_LONG = rf"\b{_LONG}\b"
_AWARDED_REMARK = r"^awarded|(match|game|result|win|tie) awarded|walk.?over|forfeit"
_OFF_REMARK = r"^(match |game )?(postponed|cancell?ed|abandoned|not played)\.?$"
# A score such as "2-1 aet", but not "2-1 aet (1-1, 0-1)", which gives that at 90 minutes.
_AFTER_EXTRA_TIME = rf"^(?!.*\(\d+\D+\d+, ?\d).*{EXTRA_TIME}"


class Statuses(NamedTuple):
    """For each row, what the words in and beside its score say of it."""

    unplayed: Bools
    awarded: Bools
    went_long: Bools
    """To extra time, as far as we can tell."""
    double_forfeit: Bools


def read_statuses(
    table: Table, meanings: Meanings, goals: Floats, given: Mapping[str, str] | None
) -> Statuses:
    """What is said of these `goals`. `given` has the user's meanings of the table's statuses."""
    status, remark = _column(table, meanings, "status"), _column(table, meanings, "remark")
    meaning = _meanings_of(status, given)
    written = [table.text(*each.positions) for each in meanings.goals if len(each.positions) == 1]
    if not written and meanings.known.keys().isdisjoint(_SAYINGS):
        return Statuses(*np.zeros((4, len(table)), dtype=bool))
    has_goals = goals.sum(axis=0) > 0
    is_goalless = goals.sum(axis=0) == 0
    double_forfeit = _says(status, _DOUBLE_FORFEIT) | _says(remark, _DOUBLE_FORFEIT)
    is_unknown = _says(meaning, "unknown")
    if (is_unknown & has_goals).any():
        raise _unknown_status(table, meanings, is_unknown & has_goals, has_goals)

    # An unknown status now stands beside no more than 0-0, which is the usual placeholder.
    unplayed = _says(meaning, "unplayed") | is_unknown
    # So is a 0-0 with no status, where the results say that they are finished.
    if 2 * _says(meaning, "finished").sum() > has_goals.sum():
        unplayed |= _says(meaning, "blank") & is_goalless
    # Beside any other score, the remark may be about the day that was first set.
    unplayed |= _says(remark, _OFF_REMARK) & is_goalless
    if _has_flag(table, meanings, "finished"):
        unplayed |= ~read_flag(table, meanings.known["finished"], "finished")
    rows = np.flatnonzero(unplayed & ~np.isnan(goals[0])).tolist()
    for row in rows[:1]:
        said = status.at(row) or remark.at(row) or "not finished"
        table.note(
            f"read {len(rows)} of the scores as unplayed because of their status, "
            f"such as {quoted(said)} on {table.places.label(row)}"
        )

    awarded = _says(meaning, "awarded") | _says(remark, _AWARDED_REMARK) | double_forfeit
    if _has_flag(table, meanings, "awarded"):
        awarded |= read_flag(table, meanings.known["awarded"], "awarded")
    went_long = np.zeros(len(table), dtype=bool)
    for name in ("status", "duration", "overtime"):
        went_long |= _says(_column(table, meanings, name), _WENT_LONG)
    if is_flag(_column(table, meanings, "overtime")):
        went_long |= read_flag(table, meanings.known["overtime"], "overtime")
    for scores in written:
        awarded |= _says(scores, AWARDED)
        went_long |= _says(scores, _AFTER_EXTRA_TIME)
    return Statuses(unplayed, awarded, went_long, double_forfeit)


def says_finished(table: Table, meanings: Meanings, given: Mapping[str, str] | None) -> bool:
    """Whether the table marks its results as such, so that a 0-0 among them is one."""
    meaning = _meanings_of(_column(table, meanings, "status"), given)
    return "finished" in meaning.cells or _has_flag(table, meanings, "finished")


def _column(table: Table, meanings: Meanings, name: str) -> Text:
    """The column that has one of our names, or else a blank one."""
    blank = Text(np.zeros(len(table), dtype=np.intp), [""])
    return table.text(meanings.known[name]) if name in meanings.known else blank


def _has_flag(table: Table, meanings: Meanings, name: str) -> bool:
    """Whether the column that has this name is meant as true and false."""
    return name in meanings.by_hand or is_flag(_column(table, meanings, name))


def _plain(cell: str) -> str:
    return " ".join(unaccented(cell[:100]).replace("_", " ").split()).removeprefix("status ")


def _says(text: Text, pattern: str) -> Bools:
    return text.apply(lambda cell: re.search(pattern, _plain(cell)), bool)


def _meanings_of(status: Text, given: Mapping[str, str] | None) -> Text:
    """What each row's status means: one of `_MEANINGS`, or "blank" or "unknown"."""
    if not isinstance(given, Mapping | None):
        raise ScorelineError("statuses says what each status means, such as {'Ende': 'finished'}")
    stated = dict.fromkeys(MISSING, "blank")
    for text, meaning in (given or {}).items():
        check_choice("meaning of a status", meaning, _MEANINGS)
        stated[_plain(cell_text(text))] = meaning
    found = []
    for text in map(_plain, status.cells):
        fitting = (name for name, pattern in _MEANINGS.items() if re.fullmatch(pattern, text))
        found.append(stated.get(text) or next(fitting, "unknown"))
    return Text(status.codes, found)


def _unknown_status(
    table: Table, meanings: Meanings, is_unknown: Bools, has_goals: Bools
) -> ScorelineError:
    """The refusal of these rows' statuses, with the meanings that the matches support.

    A team has one match under way at most, so a status that it has twice is not that of half-time.
    If most scores have such a status, it is that of results. A status that no team has twice, and
    that most scores do not have, is safest read as unplayed. Any other gets no proposal.
    """
    status = _column(table, meanings, "status")
    statuses = status.apply(str.strip)[is_unknown]
    teams = [_column(table, meanings, side).apply(str)[is_unknown] for side in SIDES]
    teams_by_status = pd.Series(np.concatenate(teams)).groupby(np.tile(statuses, 2))
    appearances = teams_by_status.size()
    is_repeated = teams_by_status.nunique() < appearances
    is_usual = appearances > has_goals.sum()  # Each match makes two appearances.
    proposal = {
        text: "finished" if repeated else "unplayed"
        for text, repeated in is_repeated[is_repeated == is_usual].items()
    }
    row = int(is_unknown.argmax())
    cause = f"the status {quoted(status.at(row))} could mean finished, unplayed or awarded"
    if proposal:
        return table.places.error(row, f"{cause}; if this is right, pass", {"statuses": proposal})
    return table.places.error(row, f"{cause}; write one of those words in its place")
