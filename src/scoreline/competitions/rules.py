"""One table's rules as data: points, tie-breaks, deductions and zones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import asdict, force_setattr

from scoreline.arrays import Ints
from scoreline.competitions.settings import (
    Award,
    Deductions,
    Meetings,
    Places,
    Scoring,
    Tables,
    Text,
    Texts,
    Zones,
    checked,
)
from scoreline.data.standings import Points, Worth
from scoreline.errors import ScorelineError
from scoreline.limits import MAX_TEAMS

RESTART = "restart"
HEAD_TO_HEAD = "head-to-head-"
OPPONENTS = "opponents-"
# These two come from the table before a split, and not from matches.
HALF_POINT = "half-point"
EARLIER_PLACE = "earlier-place"
GOAL_AVERAGE = "goal-average"

# Each tie-break's total, and whether home matches count towards it.
_MEASURES = {
    "points": ("points", True),
    "goal-difference": ("goal_difference", True),
    "goals-scored": ("goals_for", True),
    "away-goals": ("goals_for", False),
    "wins": ("wins", True),
    "away-wins": ("wins", False),
    "draws": ("draws", True),
    # Ranking turns the goals scored into their ratio to those conceded.
    GOAL_AVERAGE: ("goals_for", True),
}
_NEED_GOALS = ("goals-scored", "away-goals", GOAL_AVERAGE)

# A zone becomes a column of the outlook, beside these.
_OUTLOOK_COLUMNS = (
    "date",
    "team",
    "division",
    "group",
    "played",
    "points",
    "expected_points",
    "points_low",
    "points_high",
    "expected_goal_difference",
    "expected_position",
)


class Rules(Scoring, frozen=True):
    """The rules of one table, with their defaults. Teams level after every tie-break draw lots.

    Without `meetings`, the matches show how often each pair plays. Without `overtime_win` and
    `overtime_loss`, a match counts by its score alone. Places count from 1 at the top or from -1 at
    the bottom. Each entry of `earlier` holds the settings that differed `before` its date.
    """

    name: Text = "custom rules"
    win: Award = Points().win
    draw: Award = Points().draw
    loss: Award = Points().loss
    tie_breaks: Texts = ("goal-difference", "goals-scored")
    two_team_tie_breaks: Texts | None = None
    meetings: Meetings | None = None
    play_offs: Places = field(default_factory=list)
    zones: Zones | None = None
    deductions: Deductions = field(default_factory=dict)
    earlier: Tables = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, value in checked(asdict(self), Rules).items():
            force_setattr(self, name, value)
        between = (self.draw, self.overtime_win, self.overtime_loss)
        is_ordered = all(self.loss <= one <= self.win for one in between if one is not None)
        if not is_ordered or self.loss == self.win:
            raise ScorelineError(
                "a win must earn more than a loss, and a draw or a result in overtime lie between"
            )
        for step in self.steps:
            _check_tie_break(step)
        _check_places("play_offs", self.play_offs)
        for zone, places in (self.zones or {}).items():
            check_zone(zone, places)

    @property
    def points(self) -> Points:
        """What each outcome is worth."""
        overtime_win = self.win if self.overtime_win is None else self.overtime_win
        return Points(self.win, self.draw, self.loss, overtime_win, self.overtime_loss or self.loss)

    @property
    def has_overtime(self) -> bool:
        """Whether a level match is played on until one side wins."""
        return (self.overtime_win, self.overtime_loss) != (None, None)

    @property
    def steps(self) -> tuple[str, ...]:
        """Every tie-break that these rules use."""
        return (*self.tie_breaks, *(self.two_team_tie_breaks or ()))

    def without_goals(self) -> tuple["Rules", tuple[str, ...]]:
        """The rules that goal differences alone can apply, and a note if that skips a step."""
        skipped = [step for step in dict.fromkeys(self.steps) if step.endswith(_NEED_GOALS)]
        if not skipped:
            return self, ()
        pair = self.two_team_tie_breaks
        rules = self.changed(
            tie_breaks=[step for step in self.tie_breaks if step not in skipped],
            two_team_tie_breaks=pair and [step for step in pair if step not in skipped],
        )
        note = "the model gives goal differences only, so these tie-breaks are skipped: "
        return rules, (note + ", ".join(skipped),)

    def weights(self, measure: str) -> Ints:
        """What a match adds to a measure: a `Worth` for the home side and for the away side."""
        if measure not in _MEASURES:
            return np.array([Worth(), Worth()], dtype=np.int32)
        total, at_home = _MEASURES[measure]
        return np.outer([at_home, 1], self.points.totals()[total]).astype(np.int32)


def place_from_top(place: int, teams: int) -> int:
    """A place counted from 1, given one that may count from -1 at the bottom."""
    return place if place > 0 else teams + 1 + place


def measure_of(step: str) -> str:
    """What a tie-break compares, whichever matches it looks at."""
    return step.removeprefix(HEAD_TO_HEAD if step.startswith(HEAD_TO_HEAD) else OPPONENTS)


def _check_tie_break(step: str) -> None:
    alone = (RESTART, GOAL_AVERAGE, HALF_POINT, EARLIER_PLACE)
    measures = [measure for measure in _MEASURES if measure not in alone]
    if step not in alone and measure_of(step) not in measures:
        raise ScorelineError(
            f"unknown tie-break {step!r}; choose {', '.join(alone)} or one of "
            f"{', '.join(measures)}, alone or after {HEAD_TO_HEAD} or {OPPONENTS}"
        )


def _check_places(name: str, places: Sequence[Any]) -> None:
    for place in places:
        if isinstance(place, str) or not 1 <= abs(place) <= MAX_TEAMS:
            raise ScorelineError(
                f"{name}: places count from 1, or from -1 at the bottom; got {place!r}"
            )


def names_berths(zone: Sequence[int | str]) -> bool:
    """Whether a zone lists berths, such as "final:W", and not its first and last place."""
    return {type(entry) for entry in zone} == {str}


def check_zone(zone: str, places: Any) -> None:
    """Refuse a zone whose name is taken, or whose places cannot be."""
    if zone in _OUTLOOK_COLUMNS:
        raise ScorelineError(f"a zone cannot be called {zone!r}, which is a column of the outlook")
    if names_berths(places):
        return
    if len(places) != 2:
        raise ScorelineError(f"zone {zone!r} needs its first and last place, as in [1, 4]")
    _check_places(f"zone {zone!r}", places)
    if place_from_top(places[0], 2 * MAX_TEAMS) > place_from_top(places[1], 2 * MAX_TEAMS):
        raise ScorelineError(f"zone {zone!r} ends above its first place: {list(places)}")
