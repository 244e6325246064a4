"""The outlook: what a user gets from a simulation."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scoreline.competitions.entrants import team_number
from scoreline.competitions.format import Format
from scoreline.competitions.history import HISTORY_RUNS, race_over_time
from scoreline.competitions.needs import Needs, is_unwanted, needs_of
from scoreline.competitions.projection import CLINCHED, ELIMINATED, POINTS_LEVEL, Projection
from scoreline.competitions.runs import Runs
from scoreline.competitions.tables import described
from scoreline.errors import ScorelineError, check_choice, check_level
from scoreline.forecasts import Forecast
from scoreline.limits import MAX_ROWS, check_count
from scoreline.models import Fit
from scoreline.notebook import notebook_html
from scoreline.notes import Note, grouped


@dataclass(frozen=True, eq=False, repr=False)
class Outlook:
    """The simulated end of a competition, or of several divisions. `notes` are for its reader.

    Tables are indexed by team, in projected order, one division after another.
    """

    notes: tuple[Note, ...]
    _projections: tuple[Projection, ...]
    _fit: Fit

    def __repr__(self) -> str:
        return "\n".join(
            [f"<Outlook: {self.runs:,} runs>", self._shown().to_string(), *grouped(self.notes)]
        )

    def _repr_html_(self) -> str:
        return notebook_html(self._shown(), (f"{self.runs:,} runs", *grouped(self.notes)))

    @property
    def runs(self) -> int:
        """How many times the competition was played."""
        return self._projections[0].runs

    @property
    def seed(self) -> int:
        """The seed that gives these runs again."""
        return self._projections[0].simulation.runs.seed

    @property
    def divisions(self) -> dict[str, "Outlook"]:
        """Each division's own outlook, by name."""
        return {one.division.name: replace(self, _projections=(one,)) for one in self._projections}

    @property
    def name(self) -> str:
        """What the competition is called."""
        return ", ".join(self.divisions)

    @property
    def format(self) -> Format:
        """The format under which a single division was played."""
        return described(self._only("format").division)

    @property
    def zones(self) -> dict[str, tuple[int, int] | None]:
        """A single division's zones, each with its first and last place if that is all it is."""
        return self._only("zones").zones

    @property
    def unwanted(self) -> list[str]:
        """The zones of a single division that teams want to stay out of, such as relegation."""
        one = self._only("zones").course
        return [zone for zone, seats in one.layout.zones.items() if is_unwanted(one, seats)]

    @property
    def finished(self) -> bool:
        """Whether no match is left to play."""
        return all(one.course.finished for one in self._projections)

    @property
    def as_of(self) -> np.datetime64:
        """The morning on which it was asked to stand, or NaT."""
        return self._projections[0].day

    @property
    def is_real(self) -> bool:
        """Whether it starts from the real results: with no what-if, and no replay."""
        return all(one.is_real for one in self._projections)

    @property
    def tie_at_top(self) -> float:
        """The chance that a single division's first place goes to lots or a play-off."""
        self._only("tie_at_top")
        return float(1 - self.outright().mul(self.runs).round().sum() / self.runs)

    def to_frame(self) -> pd.DataFrame:
        """The projected table, with a column for each zone's chance."""
        return self._joined(Projection.frame, labelled=True)

    def standings(self) -> pd.DataFrame:
        """Each team's `position`, `played`, `goal_difference` and `points` as the runs begin."""
        return self._joined(lambda one: one.standings)

    def matches(self) -> pd.DataFrame:
        """A single division's results and then the matches sure to come, each with its `stage`,
        whether it was `inferred`, and what a what-if has `supposed` of it."""
        return self._only("matches").matches()

    def forecast(self) -> Forecast:
        """The forecast of the unplayed rows of `matches`."""
        coming = self._only("forecast").simulation.coming
        return self._fit.predictors(coming.plain(), True).forecast()

    def only(self, *divisions: str) -> "Outlook":
        """The outlook of some of its divisions."""
        by_name = {one.division.name: one for one in self._projections}
        for name in divisions:
            check_choice("division", name, by_name)
        return replace(self, _projections=tuple(by_name[name] for name in divisions))

    def status(self) -> pd.DataFrame:
        """Teams × zones: "clinched" or "eliminated" where that is proved, and otherwise "open"."""
        return self._joined(lambda one: one.status)

    def percentages(self, decimals: int = 1) -> pd.DataFrame:
        """The zones' chances as text, in which only a proof is "100%" or "-"."""

        def texts(one: Projection) -> pd.DataFrame:
            step = 10.0**-decimals
            percent = (100 * one.chances()).round(decimals)
            text = percent.map(lambda value: f"{value:.{decimals}f}%")
            text = text.mask(percent == 0, f"<{step:g}%").mask(percent == 100, f">{100 - step:g}%")
            return text.mask(one.status == CLINCHED, "100%").mask(one.status == ELIMINATED, "-")

        return self._joined(texts).fillna("")

    def needs(self, team: str, zone: str) -> Needs:
        """The points that make a team sure of a zone, or of avoiding it, and the fewest needed."""
        team, projections = self._of_team(team, "needs")
        one = next((one for one in projections if not one.course.finished), projections[-1])
        check_choice("zone", zone, one.zones)
        number = one.course.teams.index(team)
        return needs_of(one.course, number, zone, one.status[zone][number])

    def targets(self, level: float = 0.9) -> pd.DataFrame:
        """Teams × zones: the fewest final points that met the aim of `needs` in this share of the
        runs. It is missing where no total that the team may well reach did."""
        check_level(level)
        return self._joined(lambda one: one.targets(level))

    def history(self, runs: int = HISTORY_RUNS, most: int = MAX_ROWS) -> pd.DataFrame:
        """`date`, `team` and each zone's chance, before the season and after each round so far.

        Each is the forecast of that morning, from earlier results only. What-ifs play no part.
        The latest is this outlook's own; each other takes `runs`, but no more than the outlook did.
        Of more than `most` mornings, the first, the last two and an even spread are kept.
        """
        check_count("most", most, MAX_ROWS, least=3)
        own = self._projections[0].simulation.runs
        plan = Runs.checked(runs, own.seed, own.jobs)
        plan = replace(plan, count=min(plan.count, own.count))
        return race_over_time(self._projections, self._fit, plan, most)

    def points_interval(self, level: float = POINTS_LEVEL) -> pd.DataFrame:
        """The central interval of final points, from `low` to `high` inclusive."""
        check_level(level)
        return self._joined(lambda one: one.interval(level))

    def positions(self) -> pd.DataFrame:
        """The chance of each place in the table, or in a group; the columns count from 1."""
        return self._joined(Projection.positions).fillna(0.0)

    def bracket(self) -> pd.DataFrame:
        """For each `stage`, `tie` and `side`: a team's `chance` of it, and that it `wins_tie`.

        The first is certain where the team has `qualified`, and the second once it is `decided`.
        """
        return self._only("bracket").bracket()

    def opponents(self, team: str) -> pd.DataFrame:
        """For each knockout `stage`: the `chance` that a team meets each `opponent` there, and the
        same `if_reached` by the team. The same runs are played again to find out."""
        team, projections = self._of_team(team, "opponents")
        return projections[-1].opponents(team)

    def outright(self) -> "pd.Series[float]":
        """The chance of finishing first with no need for lots or a play-off."""

        def shares(one: Projection) -> pd.DataFrame:
            one.table  # noqa: B018 (refuses a knockout)
            return pd.DataFrame({"outright": one.simulation.counts["outright"] / self.runs})

        return self._joined(shares)["outright"]

    def monte_carlo_error(self) -> pd.DataFrame:
        """The standard errors that the number of runs leaves in expected points and in zones."""
        return self._joined(Projection.errors)

    def importance(self, team: str | None = None, zone: str | None = None) -> pd.DataFrame:
        """How each match that is sure to come bears on zone odds, the most important first.

        With `team`, every match's bearing on that team; without, on the two teams that play it.
        `swing` is the gap between the best and the worst outcome for the odds, and `importance`
        is by how much the odds are expected to move. The same runs are played again to find out.
        """
        projections = list(self._projections)
        if team is not None:
            team, projections = self._of_team(team, "importance")
        zones = dict.fromkeys(name for one in projections for name in one.zones)
        if not zones:
            raise ScorelineError("importance needs zones, and these rules have none")
        if zone is not None:
            check_choice("zone", zone, zones)
        frame = pd.concat([one.importance(team) for one in projections if one.zones])
        if zone is not None:
            frame = frame[frame["zone"] == zone]
        return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def _shown(self) -> pd.DataFrame:
        frame = self.to_frame().round(1)
        texts = self.percentages()
        for zone in texts:
            frame[zone] = np.asarray(texts[zone])
        return frame

    def _of_team(self, name: str, option: str) -> tuple[str, list[Projection]]:
        everyone = [team for one in self._projections for team in one.course.teams]
        team = everyone[team_number(name, everyone, option)]
        return team, [one for one in self._projections if team in one.course.teams]

    def _only(self, what: str) -> Projection:
        if len(self._projections) > 1:
            raise ScorelineError(f"each division has its own {what}; pick one from `divisions`")
        return self._projections[0]

    def _joined(
        self, make: Callable[[Projection], pd.DataFrame], labelled: bool = False
    ) -> pd.DataFrame:
        frames = []
        for one in self._projections:
            frame = make(one).set_axis(pd.Index(one.course.teams, name="team")).iloc[one.order]
            if labelled and len(self._projections) > 1:
                frame.insert(0, "division", one.division.name)
            frames.append(frame)
        # Whole numbers stay whole where another division lacks their column.
        whole = {name for frame in frames for name in frame.select_dtypes("integer")}
        joined = pd.concat(frames)
        return joined.astype({name: "Int64" for name in whole if joined[name].isna().any()})
