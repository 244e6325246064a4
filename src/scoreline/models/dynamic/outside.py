"""Dated ratings from outside, such as Elo or squad values, as evidence on the teams' strengths.

A rating becomes a normal score: where it ranks among the latest ratings of all the teams. So its
unit does not matter. From the next day on, the filter observes that

    strength - strength of a team with the middle rating = scale · score + noise

The scale and the noise are learnt from how the scores line up with strengths from results alone.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from scoreline.arrays import Floats, Ints
from scoreline.data import Calendar, DatedRating, team_key
from scoreline.data.calendar import HALF_SEASON_DAYS, YEAR_DAYS
from scoreline.errors import listed
from scoreline.inference.filter import Trace
from scoreline.models.dynamic.components import watched_parts
from scoreline.notes import Note, warn

_DOUBT = 2.0
"""A correlation counts for nothing until its square is this many times its error variance."""
_MOST_CORRELATION = 0.95
"""A rating that agrees with results more closely than this is probably made from them."""


class Evidence(NamedTuple):
    """One rating, as the filter takes it."""

    day: int
    """The first day on which it counts."""
    team: str
    """The team's key."""
    score: float
    news: float
    """From 0 to 1. A rating that soon follows another mostly repeats it."""


@dataclass(frozen=True, eq=False)
class OutsideRatings:
    """Ratings in date order, all together and by team. It is false if there are none."""

    evidence: list[Evidence]
    by_team: Mapping[str, list[Evidence]]

    @classmethod
    def of(cls, rows: Iterable[DatedRating], aliases: Mapping[str, str]) -> Self:
        """From rows in date order, whose teams may go by `aliases` of the matches' names."""
        ours = {team_key(alias): team_key(name) for alias, name in aliases.items()}
        evidence = []
        by_team: dict[str, list[Evidence]] = {}
        latest: dict[str, float] = {}
        for day, rated in groupby(rows, itemgetter(0)):
            today = {ours.get(key := team_key(team), key): rating for _, team, rating in rated}
            latest |= today
            scores = _normal_scores(list(today.values()), np.sort(list(latest.values())))
            for team, score in zip(today, scores.tolist(), strict=True):
                own = by_team.setdefault(team, [])
                since = day + 1 - own[-1].day if own else YEAR_DAYS
                own.append(Evidence(day + 1, team, score, min(since / YEAR_DAYS, 1.0)))
                evidence.append(own[-1])
        return cls(evidence, by_team)

    def __bool__(self) -> bool:
        return bool(self.evidence)

    @property
    def last_day(self) -> float:
        """The day from which the latest rating counts."""
        return self.evidence[-1].day if self else -np.inf

    def between(self, after: float, until: float) -> list[Evidence]:
        """The ratings that count from a day after one and no later than another."""
        first, end = (bisect_right(self.evidence, day, key=itemgetter(0)) for day in (after, until))
        return self.evidence[first:end]

    def until(self, day: int) -> "OutsideRatings":
        """The ratings that count by a day."""
        by_team = {
            team: own[: bisect_right(own, day, key=itemgetter(0))]
            for team, own in self.by_team.items()
        }
        return OutsideRatings(self.between(-np.inf, day), by_team)

    def on_arrival(self, team: str, day: int) -> list[Evidence]:
        """A team's latest rating, if recent, for the states that it has been given on this day."""
        own = self.by_team.get(team_key(team), [])
        latest = own[: bisect_right(own, day, key=itemgetter(0))][-1:]
        return [one._replace(day=day, news=1.0) for one in latest if day - one.day < YEAR_DAYS]

    def linked(self, teams: Sequence[str], groups: Ints) -> Ints:
        """The teams' groups, of which those that have a rated team are joined."""
        if not self:
            return groups
        is_linked = np.isin(groups, groups[[team_key(team) in self.by_team for team in teams]])
        return np.unique(np.where(is_linked, -1, groups), return_inverse=True)[1]

    def notes(self, calendar: Calendar) -> list[Note]:
        """Which teams are rated, and a warning of any whose rating may be under another name."""
        if not self:
            return []
        keys = set(map(team_key, calendar.team_names))
        notes = [Note(f"strengths follow dated ratings of {len(keys & self.by_team.keys())} teams")]
        unrated = [team for team in calendar.current_teams if team_key(team) not in self.by_team]
        strangers = sorted(self.by_team.keys() - keys)
        if unrated and strangers:
            notes.append(
                warn(
                    f"the ratings have none for {listed(unrated)}, and name teams that have no "
                    f"results: {listed(strangers)}; if any are the same, spell them alike"
                )
            )
        return notes

    def calibrated(self, calendar: Calendar, trace: Trace) -> dict[str, float]:
        """The scale and noise of the scores, given the trace of a pass that did not read them.

        Each score is set beside its team's strength half a season later, or as near to then as the
        results go. Teams are compared within a league and a year.
        """
        level, departure, _ = watched_parts(trace.sum_after).reshape(3, -1)
        level_variance, variance, _ = watched_parts(trace.sum_variance).reshape(3, -1)
        league = calendar.league.ravel()
        matches = {
            "day": calendar.day.repeat(2),
            "team": np.array(list(map(team_key, calendar.team_names)))[calendar.sides.ravel()],
            "league": league,
            "strength": level + departure,
            "variance": variance + level_variance * (league < 0),
        }
        scores = pd.DataFrame(self.evidence)
        scores["year"] = scores["day"] // YEAR_DAYS
        scores["day"] += HALF_SEASON_DAYS
        pairs = pd.merge_asof(
            scores, pd.DataFrame(matches), on="day", by="team", tolerance=2 * YEAR_DAYS
        )
        pairs = pairs.dropna().drop_duplicates(["team", "year"], keep="last")
        compared = pairs.groupby(["league", "year"])[["score", "strength"]]
        centred = (pairs[["score", "strength"]] - compared.transform("mean")).to_numpy().T
        freedom = len(pairs) - compared.ngroups
        (of_scores, shared), (_, of_strengths) = centred @ centred.T / max(freedom, 1)
        if not (shared and of_strengths):
            return {}
        # The estimated strengths hold only part of the true ones' variance.
        true_variance = of_strengths + pairs["variance"].mean()
        correlation = shared / of_strengths * np.sqrt(true_variance / of_scores)
        error_variance = true_variance / of_strengths / freedom
        believed = 1 - _DOUBT * error_variance / correlation**2
        if believed <= 0:
            return {}
        correlation = np.clip(believed * correlation, -_MOST_CORRELATION, _MOST_CORRELATION)
        return {
            "ratings.scale": np.sqrt(true_variance / of_scores) / correlation,
            "ratings.noise": np.sqrt(true_variance * (correlation**-2 - 1)),
        }


NO_RATINGS = OutsideRatings([], {})


def _normal_scores(ratings: list[float], everyone: Floats) -> Floats:
    """The normal quantile of each rating's rank among some in order. Equal ones share a rank."""
    ranks = everyone.searchsorted(ratings, "left") + everyone.searchsorted(ratings, "right")
    return np.asarray(ndtri(ranks / (2 * len(everyone))))
