"""Reading knockout rounds off a list of matches."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoreline.competitions.phases import is_tournament
from scoreline.competitions.schedule import KNOCKOUT_ROUND, PLAY_OFF, rows_labelled
from scoreline.competitions.seasons import Season
from scoreline.data import Matches
from scoreline.data.calendar import WEEK_DAYS, is_cup_name
from scoreline.errors import ScorelineError

_THIRD_PLACE = re.compile(r"(third|3rd).place", re.IGNORECASE)
_LEG = re.compile(r"(1st|2nd|first|second) leg|leg \d|matchday \d$|replay", re.IGNORECASE)
_FIRST_LEG = re.compile(r"(1st|first) leg|leg 1", re.IGNORECASE)
# A label that counts down to the final says how many teams are left. A blank one says nothing.
_EARLY_ROUND = re.compile(r"^(?!.*(final|round of \d|last \d)).", re.IGNORECASE)
_TABLE = re.compile(r"group|league|matchday", re.IGNORECASE)
_NAMES = {1: "final", 2: "semi_final", 4: "quarter_final"}
_ROUNDS_THAT_SHOW_A_CUP = 3


@dataclass(eq=False)
class Tie:
    """Two teams' run of matches against each other, and the `next` tie of the one that went on."""

    teams: list[int]
    rows: list[int]
    next: "Tie | None" = None
    round: int = 0


def ties_of(matches: Matches) -> list[Tie] | None:
    """The matches as ties with their rounds; None if both teams of a tie play on."""
    ties: list[Tie] = []
    latest: dict[int, Tie] = {}
    rows = np.flatnonzero(~rows_labelled(matches, _THIRD_PLACE))
    for row, teams in zip(rows.tolist(), matches.sides[rows].tolist(), strict=True):
        before = [latest[team] for team in teams if team in latest]
        if len(before) == 2 and before[0] is before[1]:
            before[0].rows.append(row)
            continue
        if any(tie.next for tie in before):
            return None
        so_far = max([ties[-1].round if ties else 0, *(tie.round + 1 for tie in before)])
        ties.append(Tie(teams, [row], round=so_far))
        for tie in before:
            tie.next = ties[-1]
        latest |= dict.fromkeys(teams, ties[-1])
    labels = matches.columns.get("round", matches.columns.get("stage", np.full(len(matches), "")))
    names = [_LEG.sub("", str(labels[tie.rows[0]])).strip(" ,-") for tie in ties]
    number = {name: at for at, name in enumerate(dict.fromkeys(names))}
    by_label = {tie: number[name] for tie, name in zip(ties, names, strict=True)}
    trusted = all(by_label[t.next] == by_label[t] + 1 for t in ties if t.next)
    for tie in reversed(ties):
        # Two teams with byes may meet before the first match that shows a new round has begun.
        tie.round = by_label[tie] if trusted else tie.next.round - 1 if tie.next else tie.round
    return ties


def is_cup(season: Season) -> bool:
    """Whether the matches are those of a knockout, and could hardly be a table's first."""
    matches = season.matches
    if len(matches) > 2 * len(matches.teams) or len(matches.teams) < 4:
        return False
    if not (ties := ties_of(matches)):
        return False
    if any(before.tables for before in season.earlier[:1]) and not _has_ended(matches):
        # These are qualifying rounds, or the first round of groups.
        return False
    rounds = 1 + max(tie.round for tie in ties)
    if rounds >= _ROUNDS_THAT_SHOW_A_CUP or rows_labelled(matches, PLAY_OFF).all():
        return True
    if not is_cup_name(season.name) or "group" in matches.columns:
        return False
    following = [tie.next for tie in ties if tie.next]
    have_winners_met = len(set(following)) < len(following)
    # In a tournament, winners that meet only newcomers are likelier to be in groups of three.
    has_byes = rounds > 1 and not is_tournament(matches)
    if have_winners_met or has_byes or rows_labelled(matches, KNOCKOUT_ROUND).any():
        return True
    if season.earlier:
        return is_cup(season.earlier[0])
    # One round: a drawn match with nothing to settle it would have been worth a point.
    settled = any(name.endswith(("_penalties", "_winner")) for name in matches.columns)
    level = (matches.home_goals == matches.away_goals).any()
    labelled = "round" in matches.columns and not rows_labelled(matches, _TABLE).any()
    return labelled and (settled or not level)


def check_all_have_entered(season: Season) -> None:
    """Refuse a cup in an early round if more teams may yet enter it.

    Fixtures or an earlier season show the cup's size. So does a finished first round in which
    every team played.
    """
    if season.fixtures or season.earlier:
        return
    matches = season.matches
    if not rows_labelled(matches, _EARLY_ROUND, ["round"])[-1] or _has_ended(matches):
        return
    ties = ties_of(matches) or []
    opening = sum(tie.round == 0 for tie in ties)
    is_over = len(ties) > opening or season.idle_days > WEEK_DAYS
    all_began_together = is_over and 2 * opening == len(matches.teams)
    if not all_began_together:
        raise ScorelineError(
            f"more teams may yet enter the cup; if these {len(matches.teams)} are all, pass",
            {"rules": "cup"},
        )


def cup_stages(season: Season, template: dict[str, Any]) -> list[dict[str, Any]]:
    """The rounds of a cup with open draws: those in the data, and then as many as leave one team.

    Rounds still to come are played as they were the season before.
    """
    matches = season.matches
    before = {}
    if season.earlier and is_cup(earlier := season.earlier[0]):
        if len(matches.teams) < len(earlier.matches.teams) and not _has_ended(matches):
            raise ScorelineError(
                f"{len(matches.teams)} teams are listed so far, against "
                f"{len(earlier.matches.teams)} the season before; name them all in `rules`"
            )
        if _has_ended(earlier.matches):
            before = {stage["name"]: stage for stage in cup_stages(earlier, {})}
    if not (ties := ties_of(matches)):
        raise ScorelineError("both teams of a tie play on, so this is no plain cup; name `rules`")
    entering: list[list[str]] = []
    sizes = [0]
    through = {(tie.next, team) for tie in ties for team in tie.teams}
    listed = [
        [tie for tie in ties if tie.round == at] for at in range(max(t.round for t in ties) + 1)
    ]
    while len(entering) < len(listed) or sizes[-1] > 1:
        own = listed[len(entering)] if len(entering) < len(listed) else []
        entering.append(
            [matches.teams[t] for tie in own for t in tie.teams if (tie, t) not in through]
        )
        if (count := sizes[-1] + len(entering[-1])) % 2:
            raise ScorelineError(
                f"round {len(entering)} would have {count} teams, so some have yet to enter or "
                "matches are missing; list them, or name every round's teams in `rules`"
            )
        sizes.append(count // 2)
    stages: list[dict[str, Any]] = []
    for at, (new, size) in enumerate(zip(entering, sizes[1:], strict=True)):
        name = _NAMES.get(size, f"round_of_{2 * size}")
        if any(entering[at + 1 :]):
            name = f"round_{at + 1}"
        stage = {"name": name, "kind": "knockout", "draw": "open", "neutral": size == 1}
        stage |= {k: v for k, v in before.get(name, {}).items() if k in ("legs", "neutral")}
        stage |= _as_played(matches, listed[at]) if at < len(listed) else {}
        stage |= {key: value for key, value in template.items() if key != "name"}
        stages.append(stage | ({"teams": ["W"] * bool(at) + new} if new else {}))
    return stages


def play_off_stages(matches: Matches, place: Callable[[int], str]) -> list[dict[str, Any]]:
    """The rounds of a league's finished play-offs, with each team named by its `place`."""
    ties = ties_of(matches)
    if not ties or not _has_ended(matches):
        return []
    stages: list[dict[str, Any]] = []
    berth: dict[int, str] = {}
    for at in sorted({tie.round for tie in ties}):
        own = [tie for tie in ties if tie.round == at]
        name = "play_off_final" if own[0].next is None else f"play_off_round_{len(stages) + 1}"
        sides = [[berth.get(team) or place(team) for team in tie.teams] for tie in own]
        stage = {"name": name, "kind": "knockout", "ties": sides, "home": "seed"}
        stages.append(stage | _as_played(matches, own))
        berth |= {team: f"{name}:W{n}" for n, tie in enumerate(own, 1) for team in tie.teams}
    return stages


def _has_ended(matches: Matches) -> bool:
    """Whether the ties lead to one final."""
    return sum(tie.next is None for tie in ties_of(matches) or ()) == 1


def _as_played(matches: Matches, ties: list[Tie]) -> dict[str, Any]:
    """The legs and ground of a round. A second match that only ever follows a draw is a replay."""
    firsts = matches.take(np.array([tie.rows[0] for tie in ties]))
    again = np.array([len(tie.rows) > 1 for tie in ties])
    found: dict[str, Any] = {"neutral": True} if firsts.neutral.all() else {}
    decisive = firsts.home_goals != firsts.away_goals
    if any(len(tie.rows) == 3 for tie in ties) and (again & decisive).any():
        return found | {"best_of": 3}
    is_labelled = rows_labelled(firsts, _FIRST_LEG).any()
    if (again & decisive).any() or is_labelled or (again.all() and len(ties) > 1):
        return {"legs": 2, "neutral": False} | found
    return found | ({"legs": 1} if any(tie.next for tie in ties) else {})
