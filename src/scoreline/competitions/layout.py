"""From a format's settings to the plans of its stages, refusing what cannot be played."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import contains
from typing import Any

from scoreline.competitions.berths import seats_of, unknown_berth
from scoreline.competitions.documents import blaming
from scoreline.competitions.plans import (
    Group,
    KnockoutPlan,
    Layout,
    Plan,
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
from scoreline.errors import ScorelineError, listed
from scoreline.limits import (
    MAX_SIMULATED_TEAMS,
    MAX_STAGES,
    check_count,
)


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
            _check_entrants(layout.stages[number], layout)
    for number, stage in enumerate(stages, 1):
        if isinstance(stage, TableSettings):
            with blaming(f"stage {stage.name!r}"):
                _allocate(layout.tables[number], stage.allocation)
    for zone, places in (_usual_zones(layout) if rules.zones is None else rules.zones).items():
        check_zone(zone, places)
        with blaming(f"zone {zone!r}"):
            if seats := _zone(places, layout):
                layout.zones[zone] = seats
    _check_winners_go_on(layout)
    return layout


def _enter(berths: Sequence[str], layout: Layout) -> list[Seat]:
    """The seats that these berths bring into a stage. A team's name gets a seat of its own."""
    entrants = []
    for berth in berths:
        if not (seats := seats_of(berth, layout)):
            # Where the matches say who plays, a word that is no berth is a slip and not a team.
            if layout.stages and not layout.named:
                raise unknown_berth(berth)
            if berth in layout.named:
                raise ScorelineError(f"entered more than once: {berth}")
            seats = [Seat(0, len(layout.named))]
            layout.named.append(berth)
            check_count("the number of teams", len(layout.named), MAX_SIMULATED_TEAMS)
        layout.berths |= dict.fromkeys(seats, berth)
        entrants += seats
    return entrants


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
        members = {name: _enter(berths, layout) for name, berths in lists.items()}
    elif layout.stages:
        raise ScorelineError("only the first stage can leave its groups for the matches to fill")
    elif len(set(lists)) < len(lists):
        raise ScorelineError("two groups have the same name")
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
        entrants = _enter(stage.teams or ["W"], layout)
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


def _ties(ties: Sequence[Sequence[str]], layout: Layout) -> tuple[list[Seat], list[list[int]]]:
    """Each side's seat, and the pots: a berth of several seats is drawn among its sides."""
    entrants: list[Seat] = []
    pots: dict[tuple[Seat, ...], list[int]] = {}
    for side, berth in enumerate(chain(*ties)):
        seats = tuple(_enter([berth], layout))
        sides = pots.setdefault(seats, [])
        entrants.append(seats[len(sides) % len(seats)])
        sides.append(side)
    for seats, sides in pots.items():
        if len(sides) < len(seats):
            raise ScorelineError(
                f"the pot {layout.berths[seats[0]]} must fill {len(seats)} sides, not {len(sides)}"
            )
    return entrants, [sides for seats, sides in pots.items() if len(seats) > 1]


def _check_entrants(plan: Plan, layout: Layout) -> None:
    """A seat may feed a table once, and all the knockouts together once."""
    rivals = layout.knockouts.values() if isinstance(plan, KnockoutPlan) else [plan]
    uses = Counter(seat for one in rivals for seat in one.entrants)
    for number, table in layout.tables.items():
        uses.update({Seat(number, table.spans[at][table.best_place]) for at in chain(*table.best)})
    if twice := {layout.berths[seat] for seat, count in uses.items() if count > 1}:
        raise ScorelineError(
            "in more than one tie or group, or also among the best-placed teams: "
            + listed(sorted(twice))
        )


def _allocate(plan: TablePlan, allocation: Any) -> None:
    """Each entry gives the groups of the best-placed teams, in the order of their ties."""
    if len(plan.best) > len(set(chain(*plan.best))):
        raise ScorelineError("the best-placed teams outnumber their groups")
    if not isinstance(allocation, Mapping):
        orders = (entry.split("/") if "/" in entry else entry for entry in allocation)
        allocation = {"/".join(order): order for order in orders}
    numbers = {group.name: at for at, group in enumerate(plan.groups)}
    for key, order in allocation.items():
        groups = [numbers.get(name, -1) for name in order]
        fits = len(set(order)) == len(plan.best) and sorted(order) == sorted(key.split("/"))
        if not fits or not all(map(contains, plan.best, groups)):
            raise ScorelineError(
                f"allocation {key} must give each tie of a best-placed team one of those groups "
                "that it may have"
            )
        plan.allocation[frozenset(groups)] = groups


def _usual_zones(layout: Layout) -> dict[str, Any]:
    """The zones of a format that gives none."""
    *_, last = layout.stages.values()
    if isinstance(last, TablePlan):
        return {"group_winner" if last.side_by_side else "title": (1, 1)}
    if last.ties != 1:
        raise ScorelineError(f"stage {last.name!r}: without [zones] it must be a single tie")
    rounds = [plan.name for plan in layout.knockouts.values()]
    if "champion" in rounds:
        raise ScorelineError("stage 'champion': that column is taken")
    return {name: [f"{name}:W", f"{name}:L"] for name in rounds} | {"champion": [f"{last.name}:W"]}


def _zone(places: Any, layout: Layout) -> list[Seat]:
    """Its seats; none if it is a span of places for which the table is too small."""
    seats = []
    if names_berths(places):
        for berth in places:
            if not (own := seats_of(berth, layout)):
                raise unknown_berth(berth)
            table = layout.tables.get(own[0].stage)
            if table and own[0].row in table.best_rows:
                raise ScorelineError("name the stage that the best-placed teams go on to")
            seats += own
        return seats
    if (number := layout.final_table) is None:
        raise ScorelineError('there is no table, so list berths such as ["final:W"]')
    for rows in layout.tables[number].rankings:
        first, last = (place_from_top(place, len(rows)) for place in places)
        if 1 <= first <= last and (first > 1 or last < len(rows)):
            seats += [Seat(number, row) for row in rows[first - 1 : last]]
    return seats


def _check_winners_go_on(layout: Layout) -> None:
    """Where some winners of a round go on, one that does not has been forgotten."""
    for number, plan in layout.knockouts.items():
        ties = enumerate(plan.winners, 1)
        idle = [f"{plan.name}:W{tie}" for tie, row in ties if (number, row) not in layout.berths]
        if 0 < len(idle) < plan.ties:
            raise ScorelineError(f"there is no tie for {listed(idle)}")
