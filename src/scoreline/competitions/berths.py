"""The words with which a format says who takes part: "1A", "3..6", "semi_final:W2", "Spain"."""

import re

from scoreline.competitions.plans import KnockoutPlan, Layout, Seat, TablePlan
from scoreline.competitions.rules import place_from_top
from scoreline.errors import ScorelineError, check_choice
from scoreline.limits import check_count

_SPAN = r"-?\d{1,3}(?:\.\.-?\d{1,3})?"
_PLACE = re.compile(rf"({_SPAN}) ?(\D.*)?")
_RESULT = re.compile(rf"([WL])({_SPAN})?")
_OF_STAGE = re.compile(r"(.+): ?([WL](?:[-\d].*)?|-?\d.*)")
_EVERY_GROUP = "*"
# A set of groups is kept as the bits of one integer.
_MOST_COMPARED = 62


def seats_of(berth: str, layout: Layout) -> list[Seat]:
    """The seats of the stages so far that a berth means.

    Without a stage's name, a place is one of the latest table that has it, and a winner or loser
    one of the latest knockout. Any other word means no seat, and may be a team's name.
    """
    numbers = {plan.name: number for number, plan in layout.stages.items()}
    text = berth
    stages = list(layout.stages)
    if found := _OF_STAGE.fullmatch(berth):
        name, text = found.groups()
        check_choice("earlier stage", name, numbers)
        stages = [numbers[name]]
    for number in reversed(stages):
        plan = layout.stages[number]
        if rows := _places(text, plan) if isinstance(plan, TablePlan) else _results(text, plan):
            return [Seat(number, row) for row in rows]
    if berth in numbers:
        everyone = range(len(layout.stages[numbers[berth]].entrants))
        return [Seat(numbers[berth], row) for row in everyone]
    if (
        found
        or re.fullmatch(r"W\d*|\s*", berth)
        or (layout.tables and re.fullmatch(r"\d+[A-Z]", berth))
    ):
        raise unknown_berth(berth)
    return []


def unknown_berth(berth: str) -> ScorelineError:
    """The refusal of a word that means no seat and cannot be a team."""
    return ScorelineError(f"{berth!r} is no place, winner or loser of an earlier stage")


def _spanned(span: str, rows: range, noun: str, where: str) -> list[int]:
    """The rows of a span such as "3" or "3..-1"."""
    ends = [place_from_top(int(end), len(rows)) for end in span.split("..")]
    if min(ends) < 1 or max(ends) > len(rows):
        raise ScorelineError(f"there is no {noun} {span} in {where}, which has {len(rows)}")
    if ends[0] > ends[-1]:
        raise ScorelineError(f"{span} ends before it begins")
    return list(rows[ends[0] - 1 : ends[-1]])


def _results(text: str, plan: KnockoutPlan) -> list[int]:
    if not (found := _RESULT.fullmatch(text)):
        return []
    outcome, span = found.groups("1..-1")
    return _spanned(span, plan.winners if outcome == "W" else plan.losers, "tie", plan.name)


def _places(text: str, plan: TablePlan) -> list[int]:
    """The rows of some places. Naming the best of several groups adds a seat for it to the plan."""
    if not (found := _PLACE.fullmatch(text)):
        return []
    span, groups = found.groups()
    if not groups:
        return _spanned(span, plan.overall, "place", plan.name)
    names = [group.name for group in plan.groups]
    given = [groups] if groups in names else groups.split("/")
    if groups == _EVERY_GROUP:
        given = names
    if set(given).isdisjoint(names):
        return []
    rows = []
    for name in given:
        check_choice("group", name, names)
        rows += _spanned(span, plan.spans[names.index(name)], "place", f"group {name}")
    if groups in (*names, _EVERY_GROUP):
        return rows
    if not (span.isdigit() and plan.side_by_side) or (
        plan.best and int(span) != plan.best_place + 1
    ):
        raise ScorelineError(f"{text}: the best of several groups must all share one place")
    check_count("the number of groups compared", len(names), _MOST_COMPARED)
    plan.best.append(tuple(map(names.index, given)))
    plan.best_place = int(span) - 1
    return [plan.best_rows[-1]]
