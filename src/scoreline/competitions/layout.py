"""From a format's settings to the plans of its stages, refusing what cannot be played.

A berth is a word with which a format says who takes part: "1A", "3..6", "semi_final:W2", "Spain".
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from scoreline.competitions.documents import blaming
from scoreline.competitions.plans import (
    Group,
    KnockoutPlan,
    Layout,
    Seat,
    TablePlan,
)
from scoreline.competitions.rules import (
    Rules,
    check_zone,
    names_berths,
    place_from_top,
)
from scoreline.competitions.settings import (
    KnockoutSettings,
    Round,
    Scoring,
    StageSettings,
    TableSettings,
)
from scoreline.errors import ScorelineError, check_choice, listed
from scoreline.limits import (
    MAX_SIMULATED_TEAMS,
    MAX_STAGES,
    check_count,
)

_SPAN = r"(-?\d{1,3})(?:\.\.(-?\d{1,3}))?"
_PLACE = re.compile(_SPAN + r" ?(\D.*)?")
_RESULT = re.compile(rf"([WL])(?:{_SPAN})?")
_OF_STAGE = re.compile(r"(.+): ?([WL](?:[-\d].*)?|-?\d.*)")
# A set of groups is kept as the bits of one integer.
_MOST_COMPARED = 62


def lay_out(stages: Sequence[StageSettings], rules: Rules, neutral: bool, teams: int) -> Layout:
    """The plans and zones of a format. `teams` is how many play, unless it names them."""
    layout = Layout()
    stages = stages or [TableSettings("league")]
    check_count("the number of stages", len(stages), MAX_STAGES)
    for number, stage in enumerate(stages, 1):
        with blaming(f"stage {stage.name!r}"):
            if any(stage.name == plan.name for plan in layout.stages.values()):
                raise ScorelineError("an earlier stage has that name")
            if stage.neutral is None:
                stage = stage.changed(neutral=neutral)
            if isinstance(stage, TableSettings):
                layout.stages[number] = _table(stage, rules, layout, teams)
            else:
                layout.stages[number] = _knockout(stage, layout)
            _check_entrants(layout)
    for number, stage in enumerate(stages, 1):
        if isinstance(stage, TableSettings):
            with blaming(f"stage {stage.name!r}"):
                _allocate(layout.tables[number], stage.allocation)
    for zone, places in (_rounds(layout) if rules.zones is None else rules.zones).items():
        check_zone(zone, places)
        with blaming(f"zone {zone!r}"):
            if seats := _zone(places, layout):
                layout.zones[zone] = seats
    _check_uses(layout)
    return layout


def _seats(berths: Sequence[str], layout: Layout) -> list[Seat]:
    # Where the matches say who plays, a word that is no berth is a slip and not a team.
    may_name = bool(layout.named) or not layout.stages
    return [seat for berth in berths for seat in _seats_of(berth, layout, may_name)]


def _members(stage: TableSettings, layout: Layout, teams: int) -> dict[str, list[Seat]]:
    """The seats of each of a table's groups."""
    lone = None if stage.teams is None else {"": stage.teams}
    given = [lists for lists in (lone, stage.groups, stage.conferences) if lists is not None]
    if len(given) > 1:
        raise ScorelineError("give only one of teams, groups and conferences")
    everyone = [Seat(0, row) for row in range(len(layout.named) or teams)]
    if not given:
        return {"": everyone}
    lists = given[0]
    check_count("the number of groups", len(lists), MAX_SIMULATED_TEAMS)
    if isinstance(lists, Mapping):
        members = {name: _seats(berths, layout) for name, berths in lists.items()}
    elif layout.stages:
        raise ScorelineError("only the first stage can leave its groups for the matches to fill")
    else:
        # Any teams will do to check the later stages of open groups.
        members = {name: everyone[at :: len(lists)] for at, name in enumerate(lists)}
    for name, seats in members.items():
        check_count(f"the size of group {name}", len(seats), MAX_SIMULATED_TEAMS, least=2)
    return members


def _table(stage: TableSettings, rules: Rules, layout: Layout, teams: int) -> TablePlan:
    members = _members(stage, layout, teams)

    def by_group(key: str, value: Any) -> list[Any]:
        if not isinstance(value, Mapping):
            return [value] * len(members)
        if value.keys() != members.keys():
            raise ScorelineError(f"{key} must be given for each of {listed(members)}")
        return [value[name] for name in members]

    # A format's deductions are made once, in its first table.
    own = rules.values(Scoring)
    if layout.tables:
        del own["deductions"]
    own |= stage.values(Scoring)
    usual = 1 if stage.groups else 0 if stage.conferences else 2
    meetings = by_group("meetings", own.pop("meetings", usual))
    carries = by_group("carry", stage.carry)
    groups = list(map(Group, members, members.values(), meetings, carries))
    earlier = max(layout.tables, default=None)
    keeps_points = set(carries) != {"none"}
    carried = earlier if keeps_points else None
    if earlier is None and keeps_points:
        raise ScorelineError("there is no earlier table to carry points from")
    fed = [seat for group in groups for seat in group.seats]
    # A split takes its groups from one table, each below the one before.
    is_split = False
    if earlier is not None and all(seat.stage == earlier for seat in fed):
        is_split = not layout.tables[earlier].side_by_side
        places = (Seat(earlier, row) for row in layout.tables[earlier].overall)
        left = [seat for seat in places if seat not in fed]
        if is_split and carried and left:
            groups.append(Group("others", left, 0, "all"))
    return TablePlan(
        name=stage.name,
        rules=Rules(**own),
        groups=groups,
        side_by_side=len(groups) > 1 and not is_split,
        shared_schedule=not stage.groups and len(groups) == len(members),
        carried=carried,
        matches=stage.matches,
        neutral=bool(stage.neutral),
        date=stage.date,
    )


def _knockout(stage: KnockoutSettings, layout: Layout) -> KnockoutPlan:
    is_series = stage.best_of > 1
    if stage.best_of % 2 == 0 or (is_series and (stage.legs > 1 or stage.level != "penalties")):
        raise ScorelineError("best_of is an odd number, and goes with neither `legs` nor `level`")
    if stage.away_goals and stage.legs != 2:
        raise ScorelineError("away goals count only in a tie of two legs")
    seeds = max(layout.tables, default=0)
    if stage.ties is not None:
        if stage.teams or stage.draw:
            raise ScorelineError("give `ties`, or else `teams` and their `draw`")
        entrants, pots = _ties(stage.ties, layout)
    elif stage.teams or len(layout.tables) < len(layout.stages):
        entrants = _seats(stage.teams or ["W"], layout)
        sides = list(range(len(entrants)))
        pots = {"open": [sides], "seeded": [sides[::2], sides[1::2]]}.get(str(stage.draw), [])
    else:
        raise ScorelineError("the first knockout needs the setting 'ties' or 'teams'")
    if len(entrants) % 2 or not entrants:
        raise ScorelineError(
            f"a tie needs two sides, but {len(entrants)} teams enter; one with a bye enters later"
        )
    if not seeds and (stage.walkover or stage.level == "points"):
        raise ScorelineError("there is no earlier table whose points could decide")
    walkover = None
    if stage.walkover:
        rows = layout.tables[seeds].overall
        place = place_from_top(stage.walkover.place, len(rows))
        check_count("the walkover's place", place, len(rows) - 1)
        walkover = rows[place - 1], stage.walkover.lead
    return KnockoutPlan(
        entrants=entrants,
        pots=pots,
        ranked=stage.draw in ("seeded", "reseed"),
        seeds=seeds,
        walkover=walkover,
        **stage.values(Round),
    )


def _ties(ties: Any, layout: Layout) -> tuple[list[Seat], list[list[int]]]:
    """Each side's seat, and the pots: a berth of several seats is drawn among its sides."""
    entrants: list[Seat] = []
    pots: dict[tuple[Seat, ...], list[int]] = {}
    for tie in ties:
        for berth in tie:
            seats = tuple(_seats([berth], layout))
            pots.setdefault(seats, []).append(len(entrants))
            entrants.append(seats[(len(pots[seats]) - 1) % len(seats)])
    for seats, sides in pots.items():
        if len(sides) < len(seats):
            raise ScorelineError(
                f"the pot that begins with {_berth_of(seats[0], layout)} holds {len(seats)} teams, "
                f"so it must fill {len(seats)} sides and not {len(sides)}"
            )
    return entrants, [sides for seats, sides in pots.items() if len(seats) > 1]


def _check_entrants(layout: Layout) -> None:
    check_count("the number of teams", len(layout.named), MAX_SIMULATED_TEAMS, least=0)
    if twice := [team for team, count in Counter(layout.named).items() if count > 1]:
        raise ScorelineError(f"entered more than once: {listed(twice)}")
    *earlier, plan = layout.stages.values()
    rivals = [
        one for one in earlier if isinstance(one, KnockoutPlan) and isinstance(plan, type(one))
    ]
    uses = Counter(seat for one in (*rivals, plan) for seat in one.entrants)
    if twice := [_berth_of(seat, layout) for seat in set(plan.entrants) if uses[seat] > 1]:
        raise ScorelineError(f"in more than one tie or group: {listed(sorted(twice))}")
    for number, table in layout.tables.items():
        compared = {table.spans[at][table.best_place] for slot in table.best for at in slot}
        if twice := [_berth_of(s, layout) for s in uses if s.stage == number and s.row in compared]:
            raise ScorelineError(f"also among the best-placed teams: {listed(twice)}")


def _allocate(plan: TablePlan, allocation: Any) -> None:
    """Each entry gives the groups of the best-placed teams, in the order of their ties."""
    names = [group.name for group in plan.groups]
    if len(plan.best) > len({at for slot in plan.best for at in slot}):
        raise ScorelineError("the best-placed teams outnumber their groups")
    if not isinstance(allocation, dict):
        allocation = {
            key: key.split("/") for key in (r if "/" in r else "/".join(r) for r in allocation)
        }
    numbers = {name: at for at, name in enumerate(names)}
    for key, order in allocation.items():
        groups = [numbers.get(name, -1) for name in order]
        fits = len(set(order)) == len(plan.best) and sorted(order) == sorted(key.split("/"))
        if not fits or not all(map(tuple.__contains__, plan.best, groups)):
            slots = ["/".join(names[at] for at in slot) for slot in plan.best]
            raise ScorelineError(
                f"allocation {key} must give one of those groups to each of {listed(slots)}"
            )
        plan.allocation[frozenset(groups)] = groups


def _rounds(layout: Layout) -> dict[str, Any]:
    """The zones of a format that gives none."""
    *_, last = layout.stages.values()
    if isinstance(last, TablePlan):
        return {"group_winner" if last.side_by_side else "title": (1, 1)}
    if last.ties != 1:
        raise ScorelineError(f"stage {last.name!r}: without [zones] it must be a single tie")
    rounds = [plan.name for plan in layout.stages.values() if isinstance(plan, KnockoutPlan)]
    if "champion" in rounds:
        raise ScorelineError("stage 'champion': that column is taken")
    return {name: [f"{name}:W", f"{name}:L"] for name in rounds} | {"champion": [f"{last.name}:W"]}


def _zone(places: Any, layout: Layout) -> list[Seat]:
    """Its seats; none if it is a span of places for which the table is too small."""
    if names_berths(places):
        before = [len(plan.best) for plan in layout.tables.values()]
        seats = [seat for berth in places for seat in _seats_of(berth, layout, may_name=False)]
        if before != [len(plan.best) for plan in layout.tables.values()]:
            raise ScorelineError("name the stage that the best-placed teams go on to")
        return seats
    if (number := layout.final_table) is None:
        raise ScorelineError('there is no table, so list berths such as ["final:W"]')
    plan = layout.tables[number]
    seats = []
    for rows in plan.rankings:
        first, last = (place_from_top(place, len(rows)) for place in places)
        if 1 <= first <= last and (first > 1 or last < len(rows)):
            seats += [Seat(number, row) for row in rows[first - 1 : last]]
    return seats


def _check_uses(layout: Layout) -> None:
    """Where some winners of a round go on, one that does not has been forgotten."""
    entered = {seat for plan in layout.stages.values() for seat in plan.entrants}
    for number, plan in layout.stages.items():
        if isinstance(plan, KnockoutPlan):
            winners = [Seat(number, row) for row in plan.winners]
            idle = [_berth_of(seat, layout) for seat in winners if seat not in entered]
            if 0 < len(idle) < len(winners):
                raise ScorelineError(f"stage {plan.name!r}: there is no tie for {listed(idle)}")


def _seats_of(berth: str, layout: Layout, may_name: bool) -> list[Seat]:
    """The seats of the stages so far that a berth means. A team's name enters that team.

    Without a stage's name, a place is one of the latest table that has it, and a winner or loser
    one of the latest knockout.
    """
    numbers = {plan.name: number for number, plan in layout.stages.items()}
    text = berth
    stages = list(reversed(layout.stages))
    if found := _OF_STAGE.fullmatch(berth):
        check_choice("earlier stage", found[1], numbers)
        text = found[2]
        stages = [numbers[found[1]]]
    for number in stages:
        plan = layout.stages[number]
        rows = _places(text, plan) if isinstance(plan, TablePlan) else _results(text, plan)
        if rows is not None:
            return [Seat(number, row) for row in rows]
    if berth in numbers:
        everyone = range(len(layout.stages[numbers[berth]].entrants))
        return [Seat(numbers[berth], row) for row in everyone]
    mistaken = re.fullmatch(r"W\d*", berth) or (layout.tables and re.fullmatch(r"\d+[A-Z]", berth))
    if found or mistaken or not may_name or not berth.strip():
        raise ScorelineError(f"{berth!r} is no place, winner or loser of an earlier stage")
    layout.named.append(berth)
    return [Seat(0, len(layout.named) - 1)]


def _span(rows: range, first: str, last: str | None, missing: str) -> range:
    ends = [place_from_top(int(end), len(rows)) for end in (first, last or first)]
    for end, given in zip(ends, (first, last), strict=True):
        if not 1 <= end <= len(rows):
            raise ScorelineError(f"there is no {missing.replace('#', str(given), 1)}")
    if ends[0] > ends[1]:
        raise ScorelineError(f"{first}..{last} ends before it begins")
    return rows[ends[0] - 1 : ends[1]]


def _results(text: str, plan: KnockoutPlan) -> range | None:
    if not (found := _RESULT.fullmatch(text)):
        return None
    rows = plan.winners if found[1] == "W" else plan.losers
    missing = f"tie # in {plan.name}, which has {plan.ties}"
    return _span(rows, found[2], found[3], missing) if found[2] else rows


def _places(text: str, plan: TablePlan) -> range | None:
    if not (found := _PLACE.fullmatch(text)):
        return None
    if not found[3]:
        missing = f"place # in {plan.name}, which has {plan.size} teams"
        return _span(plan.overall, found[1], found[2], missing)
    names = [group.name for group in plan.groups]
    given = [found[3]] if found[3] in names else found[3].split("/")
    if not set(given) & set(names):
        return None
    for name in given:
        check_choice("group", name, names)
        rows = _span(plan.spans[names.index(name)], found[1], found[2], f"place # in group {name}")
    if len(given) == 1:
        return rows
    place = int(found[1]) - 1
    if found[2] or place < 0 or not plan.side_by_side or (plan.best and place != plan.best_place):
        raise ScorelineError(f"{text}: the best of several groups must all share one place")
    check_count("the number of groups compared", len(names), _MOST_COMPARED)
    plan.best.append(tuple(map(names.index, given)))
    plan.best_place = place
    return plan.best_rows[-1:]


def _berth_of(seat: Seat, layout: Layout) -> str:
    """A seat in the words of a format."""
    if not seat.stage:
        return layout.named[seat.row] if layout.named else f"team {seat.row + 1}"
    plan = layout.stages[seat.stage]
    if isinstance(plan, KnockoutPlan):
        spans = {"side #": range(2 * plan.ties), "W#": plan.winners, "L#": plan.losers}
    elif seat.row in plan.best_rows:
        groups = plan.best[plan.best_rows.index(seat.row)]
        return f"{plan.best_place + 1}{listed([plan.groups[at].name for at in groups])}"
    else:
        in_groups = {f"#{group.name}": s for group, s in zip(plan.groups, plan.spans, strict=True)}
        spans = {"#": plan.overall} | (in_groups if plan.side_by_side else {})
    form, rows = next((form, rows) for form, rows in spans.items() if seat.row in rows)
    return f"{plan.name}:{form.replace('#', str(rows.index(seat.row) + 1), 1)}"
