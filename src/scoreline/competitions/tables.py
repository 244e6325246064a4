"""The table as it stands, and the format behind it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scoreline.competitions.choices import ByDivision, Choices, RulesByDivision
from scoreline.competitions.course import Division, no_table
from scoreline.competitions.divisions import find_divisions
from scoreline.competitions.format import Format
from scoreline.competitions.plans import UNKNOWN
from scoreline.competitions.rules import HEAD_TO_HEAD
from scoreline.competitions.stages.base import Course
from scoreline.competitions.stages.table import TableStage, table_of
from scoreline.data import read_matches
from scoreline.data.standings import head_to_head, outcomes
from scoreline.errors import ScorelineError, check_choice, listed
from scoreline.notes import announced, as_notes


def table(
    season: Any,
    rules: RulesByDivision = None,
    deductions: Mapping[str, int] | None = None,
    *,
    division: str | None = None,
    as_of: Any = None,
    stage: str | None = None,
    carry: ByDivision[str] = None,
    meetings: ByDivision[int] = None,
) -> pd.DataFrame:
    """The current season's table in rank order, with its notes in `attrs["notes"]`.

    `season` is whatever `read_matches` takes. `rules` is a preset's name, a TOML file, a `Format`
    or `Rules`, or one of those for each division by name. `deductions` gives the points that teams
    lose. Several divisions follow one another, unless `division` picks one. `as_of` gives the
    table of that morning, and `stage` one before the latest. `carry` and `meetings` are as for
    `simulate`.
    """
    choices = Choices(rules, deductions, division, as_of, meetings, carry, tables=True)
    found = find_divisions(read_matches(season), choices)
    frames: dict[str, pd.DataFrame] = {}
    notes = {}
    latest_table = partial(_current, day=choices.day, stage=stage)
    for entry, (current, course) in found.attempt(latest_table, found.divisions):
        frames |= dict(_frames(entry.name, current))
        notes[entry.name] = [*entry.notes, *course.notes, *_open_places(current)]
    if not frames:
        raise ScorelineError("{}: {}".format(*next(iter(found.failed.items()))))
    if division in frames:
        frames = {division: frames[division]}
    for name, frame in frames.items() if len(frames) > 1 else ():
        frame.insert(0, "division", name)
    whole = pd.concat(frames.values(), ignore_index=True)
    whole.attrs["notes"] = announced(found.all_notes(notes))
    return whole


def detect_format(season: Any, division: str | None = None, *, as_of: Any = None) -> Format:
    """The format that `table` and `simulate` would use unasked; `to_toml()` writes it out.

    Its notes say where it came from, and what the matches leave open.
    """
    found = find_divisions(read_matches(season), Choices(division=division, as_of=as_of))
    formats = [one.format.settings for one in found.divisions]
    if not formats or found.failed or any(one != formats[0] for one in formats):
        names = [*(one.name for one in found.divisions), *found.failed]
        raise ScorelineError(
            f"each division has its own format; `division` picks from {listed(names)}"
        )
    return described(found.divisions[-1])


def described(division: Division) -> Format:
    """A division's format, with the notes that someone who corrects it needs."""
    notes = [*division.notes, *division.guesses]
    if division.doubt:
        notes.append(f"check `meetings`, as {division.doubt}")
    if any(stage.settings.get("carry") == UNKNOWN for stage in division.format.stages):
        notes.append("set `carry` to all, half-up, half-down or none")
    return Format(division.format.settings, as_notes(notes))


def _current(
    division: Division, day: np.datetime64, stage: str | None
) -> tuple[TableStage, Course]:
    """The named table, or the last whose groups are settled."""
    try:
        tables = division.layout.tables
    except ScorelineError:
        # The first table stands even if too few teams have played to fill the later stages.
        opening = division.format.changed(stages=division.format.stages[:1], zones={})
        division = replace(division, format=opening)
        tables = division.layout.tables
    if not tables:
        raise no_table(division.name)
    last = max(tables)
    if stage is not None:
        check_choice("stage", stage, numbers := {plan.name: at for at, plan in tables.items()})
        last = numbers[stage]
    elif any(group.carry == UNKNOWN for group in tables[last].groups):
        # What is kept matters only once the split has begun.
        before = division.course(day, stages=last - 1)
        last -= not before.rest.played.any()
    course = division.course(day, stages=last)
    stages = [table_of(course, at) for at in tables if at <= last]
    ready = [one for one in stages if one.group is not None and (one.earlier or len(one.results))]
    if stage is not None and stages[-1].group is None:
        raise ScorelineError(f"it is not yet settled who plays in {stage}")
    if stages[0].group is None and not ready:
        raise ScorelineError(f"it is not yet settled who plays in {stages[0].plan.name}")
    return stages[-1] if stage is not None else (ready or stages[:1])[-1], course


def _frames(name: str, stage: TableStage) -> Iterator[tuple[str, pd.DataFrame]]:
    """Groups that play apart are tables of their own."""
    plan = stage.plan
    frame = standings_of(stage)
    if plan.side_by_side and not plan.shared_schedule:
        for group, rows in zip(plan.groups, plan.spans, strict=True):
            yield f"{name} Group {group.name}", frame.iloc[list(rows)].copy()
        return
    if len(plan.groups) > 1:
        frame.insert(0, "group", [group.name for group in plan.groups for _ in group.seats])
    yield name, frame


def standings_of(stage: TableStage) -> pd.DataFrame:
    """A table as it stands, one group after another."""
    plan = stage.plan
    results = stage.results
    now = stage.now
    worth = plan.rules.points.totals()
    ended = outcomes(results, plan.rules.has_overtime)
    won, drawn, scored = (
        head_to_head(results, worth[total], ended).sum(axis=1, dtype=np.int64)
        for total in ("wins", "draws", "goals_for")
    )
    points, margin = now.standings.totals[:2, :, 0].astype(np.int64)
    played = results.appearances()
    frame = pd.DataFrame(
        {
            "team": results.teams,
            "played": played,
            "won": won,
            "drawn": drawn,
            "lost": played - won - drawn,
            "goals_for": scored,
            "goals_against": scored - margin,
            "goal_difference": margin,
            "deducted": stage.deductions + (stage.earlier.deductions if stage.earlier else 0),
            "points": points,
        }
    ).iloc[now.seats[: plan.size, 0]]
    places = np.concatenate([np.arange(len(rows)) + 1 for rows in plan.rankings])
    frame.insert(0, "position", places)
    return frame


def _open_places(stage: TableStage) -> list[str]:
    """Notes on the places that the rules have not settled."""
    standings = stage.now.standings
    size = stage.plan.size
    order = standings.order[:size, 0]
    points, group = standings.totals[[0, -1]][:, order, 0]
    level = (np.diff(points) == 0) & (np.diff(group) == 0) & ~stage.settled[order[:-1], order[1:]]
    withheld = level & any(step.startswith(HEAD_TO_HEAD) for step in stage.rules.steps)
    names = np.array(stage.results.teams)[order]
    notes = []
    for places, note in (
        (withheld, "head-to-head counts only once all their meetings are played"),
        (standings.undecided[: size - 1, 0], "only a play-off or lots can separate"),
    ):
        if pairs := [f"{names[at]} and {names[at + 1]}" for at in np.flatnonzero(places)]:
            notes.append(f"{note}: {listed(pairs, most=3)}")
    return notes
