"""Matches still to come, as rows that the filter predicts from a copy of its last state."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoreline.arrays import Bools, Floats, Ints
from scoreline.data import Calendar, Matches, team_key
from scoreline.data.calendar import (
    BREAK_DAYS,
    NEXT_SEASON_DAYS,
    SUMMER_DAYS,
    YEAR_DAYS,
    is_cup_name,
    linked_groups,
)
from scoreline.data.matches import UNDATED
from scoreline.distributions.sampling import draw_normal
from scoreline.inference.design import Design
from scoreline.inference.filter import FilterState, Trace
from scoreline.models.dynamic.components import (
    COVARIATE,
    DEPARTURE,
    YEAR,
    Hyperparameters,
    Owner,
    Weight,
)
from scoreline.models.dynamic.dead_rubbers import Prospects
from scoreline.models.dynamic.events import EventLog, Rule
from scoreline.models.dynamic.membership import Club, Membership, mean_strength
from scoreline.models.dynamic.outside import OutsideRatings
from scoreline.models.dynamic.problem import StateSpace
from scoreline.models.dynamic.terms import FormulaTerms
from scoreline.models.fixtures import NEXT_DAYS
from scoreline.models.predictors import Joint

_FOUNDING_MATCHES = 5
"""Until a first season has this many matches for each club, a new club is one of its founders."""
_HORIZON_DAYS = 100 * YEAR_DAYS
"""No new seasons are planned beyond this."""
_PERIOD_YEARS = 100 / YEAR
"""In a simulation, a team's strength takes one step in each period of about this length."""
_MOST_PERIODS = 4


class Present(NamedTuple):
    """What is known after the last result.

    The fields up to `left` have an entry for each team, and the rest one for each competition.
    """

    league: Ints
    """The number of its league, or -1."""
    league_day: Ints
    """The day of its last match there."""
    goal_difference: Ints
    """In its latest league season."""
    current: Bools
    group: Ints
    """Teams are compared within groups that are linked by matches or by sharing a competition."""
    gaps: Floats
    """As in its `Prospects`: its projected points less those at each cut-off."""
    left: Floats
    """Its number of league matches left."""
    competitions: NDArray[np.str_]
    is_league: Bools
    is_young: Bools
    """Whether it is early in its first season."""
    size: Ints
    """Its number of results."""
    last_day: Ints
    next_season: Ints
    """The day on which its next season is expected."""

    @classmethod
    def of(cls, calendar: Calendar, goal_differences: Floats, prospects: Prospects) -> Self:
        """From the results' calendar, its campaigns' goal differences, and the teams' prospects."""
        teams = calendar.teams
        seasons = calendar.seasons[calendar.latest_season]
        # Link each team to its competitions. In a league, its first match of a season will do.
        rows = np.flatnonzero(np.logical_or(*calendar.is_opening.T) | ~calendar.in_league)
        entered = len(teams) + calendar.competition[rows].repeat(2)
        groups = linked_groups(calendar.sides[rows].ravel(), entered, len(teams) + len(seasons))
        is_early = 2 * seasons["rows"] < _FOUNDING_MATCHES * seasons["teams"]
        after_summer = calendar.last_day + SUMMER_DAYS
        return cls(
            league=teams["league"],
            league_day=teams["league_day"],
            goal_difference=goal_differences[teams["campaign"]].astype(int),
            current=calendar.current,
            group=groups[: len(teams)],
            gaps=prospects.gaps,
            left=prospects.left,
            competitions=np.array(calendar.competitions),
            is_league=calendar.is_league,
            is_young=is_early & (seasons["number"] == 0),
            size=np.bincount(calendar.competition),
            last_day=calendar.last_day,
            next_season=np.maximum(seasons["start"] + NEXT_SEASON_DAYS, after_summer),
        )

    @property
    def today(self) -> int:
        """The day of the last result."""
        return int(self.last_day.max())

    @property
    def in_league(self) -> Bools:
        """Which teams have a league."""
        return (self.league >= 0) & self.is_league[self.league]

    @property
    def in_yardstick(self) -> Bools:
        """Which teams count in their group's average: the current ones or, if it has none, all."""
        has_none: Bools = np.bincount(self.group, self.current)[self.group] == 0
        return self.current | has_none


class Pairings(NamedTuple):
    """Fixtures in the filter's terms."""

    names: tuple[str, ...]
    sides: Ints
    """Fixtures × 2: the home and away teams, as positions in `names`."""
    competition: Ints
    """The competition whose home advantage and scoring rate hold."""
    in_league: Bools
    label: NDArray[Any]
    """The fixture's own name for its competition, which the data may lack."""
    day: Ints
    """When it is played, or taken to be."""
    is_dated: Bools
    neutral: Bools

    def take(self, rows: Ints) -> "Pairings":
        """Some of the fixtures."""
        return Pairings(self.names, *(array[rows] for array in self[1:]))


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """The filter after the last result, from which later matches are forecast."""

    teams: tuple[str, ...]
    present: Present
    members: Membership
    state: FilterState
    hyper: Hyperparameters
    outside: OutsideRatings

    @property
    def now(self) -> int:
        """The day of the last result, or from which a later outside rating counts."""
        return int(max(self.present.today, self.outside.last_day))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {team: number for number, team in enumerate(self.teams)}

    def _numbered(self, names: tuple[str, ...]) -> Ints:
        """Each team's number, or -1 for a team without results."""
        return np.array([self._numbers.get(name, -1) for name in names], dtype=int)

    @cached_property
    def addresses(self) -> Ints:
        """Teams × 3: where each one's lead states, total states and league's level are stored."""
        return np.array([self.members.clubs[team].addresses for team in self.teams])

    def pairings(self, fixtures: Matches) -> Pairings:
        """Place each fixture in a competition and on a day, no earlier than the last result.

        One that names no known competition is in its sides' league if they share one. A new team
        shares its opponent's, and two new teams play in the latest competition. Any other fixture
        is in the largest cup.
        """
        present = self.present
        sides = fixtures.sides
        team = self._numbered(fixtures.teams)[sides]
        home_is_new, away_is_new = team.T < 0
        home, away = np.where(team < 0, -1, present.league[team]).T
        either = np.maximum(home, away)
        league = np.where(home_is_new | away_is_new | (home == away), either, -1)
        league[home_is_new & away_is_new] = present.last_day.argmax()
        cup_sizes = present.size * ~present.is_league
        # With no cup in the data, it falls to a league of one of the sides.
        otherwise = cup_sizes.argmax() if cup_sizes.any() else np.maximum(either, 0)

        label = fixtures.columns.get("competition", np.full(len(fixtures), ""))
        codes, labels = pd.factorize(label, use_na_sentinel=False)
        known = {name: number for number, name in enumerate(present.competitions.tolist()) if name}
        named = np.array([known.get(str(name), -1) for name in labels], dtype=int)[codes]
        sounds_like_cup = np.array(list(map(is_cup_name, labels)), dtype=bool)[codes]
        competition = np.where(named >= 0, named, np.where(league >= 0, league, otherwise))
        may_be_league = (named >= 0) | ((league >= 0) & ~sounds_like_cup)
        in_league = may_be_league & present.is_league[competition]

        day = fixtures.days()
        is_dated = day < UNDATED
        soon = max(present.today + NEXT_DAYS, self.now)
        day = np.where(is_dated, np.maximum(day, present.today), soon)
        return Pairings(
            fixtures.teams, sides, competition, in_league, label, day, is_dated, fixtures.neutral
        )

    def space(
        self, pairings: Pairings, terms: FormulaTerms, given: Mapping[str, float]
    ) -> tuple[StateSpace, Ints]:
        """The fixtures laid out as the filter's rows, in date order, and each fixture's row.

        The filter's events are the arrivals of new and moving clubs, and the new seasons and
        outside ratings up to the last row. `terms` is what the user's formulas add, and `given` has
        the user's starting strengths. Every count is missing, so the filter only predicts.
        """
        order = np.argsort(pairings.day, kind="stable")
        pairings = pairings.take(order)
        present = self.present
        log = EventLog(present.today)
        team = self._numbered(pairings.names)[pairings.sides]
        is_new = team < 0
        league = np.where(is_new, -1, present.league[team])
        competition = pairings.competition[:, None]
        day = pairings.day[:, None]
        in_league = pairings.in_league[:, None]
        # A match in another league straight after one's own is a play-off, and moves nobody.
        days_since = day - present.league_day[team]
        is_after_break = (days_since >= BREAK_DAYS) | ~pairings.is_dated[:, None]
        moves = (league != competition) & is_after_break
        arrives = is_new | (in_league & (moves | ~present.current[team]))

        members = self.members
        addresses = self.addresses[team]
        last_day = day.max(initial=0)
        pending = self.outside.between(present.today, last_day)
        if arrives.any() or pending:
            members = members.copy()
        # Every team's ratings are read, so that no forecast depends on the other fixtures.
        club_of = {team_key(name): club for name, club in members.clubs.items()} if pending else {}
        for rating in pending:
            if rating.team in club_of:
                members.observe_rating(log, club_of[rating.team], rating)
        if arrives.any():
            rows, sides = np.nonzero(arrives)
            # A team arrives once in each league, and once in all the cups together.
            where = np.where(in_league, competition + 1, 0)[rows, 0]
            arrival = where * len(pairings.names) + pairings.sides[rows, sides]
            _, firsts, index = np.unique(arrival, return_index=True, return_inverse=True)
            new = []
            for row, side in zip(rows[firsts], sides[firsts], strict=True):
                log.day = present.today
                club = self._arrive(members, log, pairings, row, side, given)
                name = pairings.names[pairings.sides[row, side]]
                for rating in self.outside.on_arrival(name, day[row, 0]):
                    members.observe_rating(log, club, rating)
                new.append(club.addresses)
            addresses[rows, sides] = np.array(new)[index]

        names = present.competitions.tolist()
        involved = {*pairings.competition.tolist(), *league[league >= 0].tolist()}
        end = min(last_day, present.today + _HORIZON_DAYS) + 1
        seasons = [
            (start, number)
            for number in involved
            for start in range(present.next_season[number], end, YEAR_DAYS)
        ]
        for start, number in sorted(seasons):
            log.day = start
            members.age(log, names[number])

        # The present table says what a side has to play for only in the league that it is in.
        in_own_table = in_league & (league == competition) & ~arrives
        prospects = Prospects(present.gaps[team], present.left[team] * in_own_table)
        space = StateSpace.of(
            members,
            log,
            addresses,
            members.addresses_of(names)[pairings.competition],
            pairings.day,
            pairings.neutral,
            prospects.slack(day - present.last_day[competition]),
            terms.take(order),
            np.full((len(team), 2 * len(members.structure.channels)), np.nan),
        )
        return space, np.argsort(order)

    def predict(self, space: StateSpace, watch: bool = False) -> Trace:
        """The filter's predictions for the rows of a space made by the method `space`."""
        return space.run(self.hyper, self.state, watch=watch)[0]

    def _arrive(
        self,
        members: Membership,
        log: EventLog,
        pairings: Pairings,
        row: int,
        side: int,
        given: Mapping[str, float],
    ) -> Club:
        """Give states to a side that has none in this competition, and return where they are.

        The side (0 for home) of this row of `pairings` is new to the data, or is entering a league.
        No other side's states change.
        """
        present = self.present
        team = pairings.names[pairings.sides[row, side]]
        club = self.members.clubs.get(team)
        competition = pairings.competition[row]
        name = str(present.competitions[competition])
        if club or (pairings.in_league[row] and team not in given):
            room = members.allocator.own_room()
            goal_difference = present.goal_difference[self._numbers[team]] if club else 0
            is_founder = present.is_young[competition]
            members.enter_league(log, club, name, room, goal_difference, is_founder)
            return Club(room, members.leagues[name].level, room, name, log.day)

        # The team is measured against the current teams of its opponent's group, or of the largest.
        opponent = pairings.names[pairings.sides[row, 1 - side]]
        rival = self.members.clubs.get(opponent)
        largest = np.bincount(present.group).argmax()
        group = present.group[self._numbers[opponent]] if rival else largest
        field = compress(self.teams, present.in_yardstick & (present.group == group))
        average = mean_strength([self.members.clubs[other] for other in field])
        if team in given:
            club = members.unattach(log, team, Rule.GIVEN_LEVEL, average, constant=given[team])
        else:
            cup = str(pairings.label[row]) or name
            club = members.enter_cup(log, team, cup, average, rival.league if rival else None)
        return club

    def joint(self, space: StateSpace, order: Ints, central: Floats) -> Joint:
        """The joint distribution of many fixtures' predictors, for simulating them together.

        Row `order[i]` of the space is fixture `i`. The design holds the `central` predictors, and
        its coefficients are errors about them: an attack and a defence for each team and period,
        then any covariates' effects and teams' own home advantages. The small errors of the common
        home advantage and of the dead-rubber effect are left out.

        A team's errors come from the filter's states: those in its lead (strength) add to its
        attack and come off its defence, and those in its total (pace of scoring) add to both.
        """
        if not len(order):
            nothing = Design(np.zeros((0, 0), int), np.zeros((0, 0)), order, central, 0)
            return Joint(nothing, _draw_nothing)
        rows = space.rows
        structure = space.structure
        covariates = space.covariates(self.hyper)
        _, firsts, sides = np.unique(rows.places[:, :2], return_index=True, return_inverse=True)
        sides = sides.reshape(-1, 2)
        teams = len(firsts)
        first_row, first_side = np.divmod(firsts, 2)
        period, times = _periods(rows.time)

        # Teams × the states that make up each one's strength and pace: their `places` in the state
        # vector, and their weights in `lead` and `total`. A slot is one state that a match reads.
        slots = structure.slots
        of_home_side = slots["owner"] % 2 == 0
        of_team = slots[structure.slots_holding("level", *DEPARTURE, "pace") & of_home_side]
        own = np.append(of_team, slots[structure.slots_holding("rate", "competition_rate")])
        owner = own["owner"]
        is_shared = owner >= Owner.COMPETITION
        column = np.where(is_shared, owner, owner + first_side[:, None])
        places = rows.places[first_row[:, None], column] + own["offset"]
        departure_weights = np.abs(covariates[:, [Weight.DEPARTURE, Weight.AWAY_DEPARTURE]])
        departure_share = group_means(departure_weights.ravel(), sides.ravel(), teams)
        lead = np.where(owner == Owner.LEAD, departure_share[:, None], owner == Owner.LEVEL)
        # The scoring rate's error is one for the whole league, so each side can carry half of it.
        total = (owner == Owner.TOTAL) + 0.5 * is_shared

        # The first period's coefficients as sums of states: attacks, defences, and further effects.
        effects = [COVARIATE + term for term in structure.terms]
        effect_slots = slots[structure.slots_holding("team_home", *effects)]
        effect_places = rows.places[:, effect_slots["owner"]] + effect_slots["offset"]
        further, effect = np.unique(effect_places, return_inverse=True)
        used = np.union1d(places, further)
        from_states = np.zeros((2 * teams + len(further), len(used)))
        team = np.arange(teams)[:, None]
        from_states[team, used.searchsorted(places)] = total + lead
        from_states[teams + team, used.searchsorted(places)] = total - lead
        from_states[2 * teams :] = further[:, None] == used
        states = self._states_at(space, first_row, times)
        covariance = from_states @ states[0].covariance(used[:, None], used) @ from_states.T
        # The covariance may be singular, so its root comes from eigenvalues and not by Cholesky.
        variances, axes = np.linalg.eigh(covariance)
        factor = axes * np.sqrt(np.maximum(variances, 0.0))

        # Each side's log rate takes its own attack and the other's defence, in the match's period.
        home, away = 2 * teams * period + sides.T
        first_effect = 2 * teams * len(times)
        columns = [home, teams + away, away, teams + home]
        values = [np.ones(len(sides))] * 4
        for slot, number in zip(effect_slots, effect.reshape(len(sides), -1).T, strict=True):
            in_lead = covariates[:, slot.lead_column]
            in_total = covariates[:, slot.total_column]
            columns += [first_effect + number] * 2
            values += [in_total + in_lead, in_total - in_lead]
        design = Design(
            np.column_stack(columns)[order],
            np.column_stack(values)[order],
            feeds=np.array([0, 0, 1, 1] + [0, 1] * len(effect_slots)),
            offsets=central,
            n_coefficients=first_effect + len(further),
        )
        steps = self._steps(space, states, times, places, lead)
        return Joint(design, partial(_draw_errors, factor, teams, steps))

    def _states_at(self, space: StateSpace, rows: Ints, times: Floats) -> list[FilterState]:
        """The filter's state at each time, with the teams of these rows brought up to it."""
        states = []
        state = self.state
        after = -np.inf
        # A mean of equal times may round to just before them, and so miss their events.
        for time in times + 1e-9:
            step = space.take(rows, after, time)
            step.rows.time[:] = time
            # The filter advances only the states that have a weight.
            step.rows.covariates[:, [Weight.LEVEL, Weight.AWAY_LEVEL]] = 1.0, -1.0
            _, state = step.run(self.hyper, state)
            states.append(state)
            after = time
        return states

    def _steps(
        self,
        space: StateSpace,
        states: list[FilterState],
        times: Floats,
        places: Ints,
        lead: Floats,
    ) -> list[tuple[Floats, Floats]]:
        """For each move to the next period: the share of each team's error that fades, and an sd.

        The sd is that of the fresh noise in its strength. `states` is the filter at each period's
        time. A team's strength is the sum of its states at `places`, with the weights `lead`; both
        are teams × states. Leagues' levels take no steps, since those would have to be shared by
        all their clubs.
        """
        kinds = space.kinds[places]
        lead = lead * (kinds != space.structure.kinds.index("level"))
        decay = self.hyper.by_kind(space.structure.kinds, "decay")[kinds]
        covariances = [state.covariance(places[:, :, None], places[:, None]) for state in states]
        with_strength = partial(np.einsum, "ti,tij,tj->t")
        variances = [with_strength(lead, covariance, lead) for covariance in covariances]
        steps = []
        for at, elapsed in enumerate(np.diff(times)):
            # Regress the next period's strength on this one's.
            lasting = with_strength(lead * np.exp(-decay * elapsed), covariances[at], lead)
            keep = lasting / variances[at]
            steps.append((1 - keep, np.sqrt(np.maximum(variances[at + 1] - keep * lasting, 0.0))))
        return steps


def group_means(values: Floats, groups: Ints, count: int = 0) -> Floats:
    """The mean of each group's values, for at least `count` groups. It is zero for an empty one."""
    return np.bincount(groups, values, count) / np.maximum(np.bincount(groups, None, count), 1)


def _periods(time: Floats) -> tuple[Ints, Floats]:
    """Split sorted times into a few equal periods: each time's period, and each period's mean."""
    span = time[-1] - time[0]
    count = np.clip(np.ceil(span / _PERIOD_YEARS), 1, _MOST_PERIODS)
    period = np.minimum((time - time[0]) * count / (span or 1), count - 1).astype(int)
    _, period = np.unique(period, return_inverse=True)
    return period, group_means(time, period)


def _draw_errors(
    factor: Floats,
    teams: int,
    steps: list[tuple[Floats, Floats]],
    rng: np.random.Generator,
    runs: int,
) -> Floats:
    """Coefficients × runs: each period's attacks and defences, and then the further effects.

    `factor` is a square root of the covariance of the first period's and the effects'. In each of
    the `steps`, a team's error in strength fades towards the teams' mean, and gains fresh noise.
    """
    first = factor.astype(np.float32) @ draw_normal(len(factor), runs, rng)
    attack, defence, effects = np.split(first, [teams, 2 * teams])
    draws = [attack, defence]
    for fading, sd in np.array(steps, dtype=np.float32)[..., None]:
        error = (attack - defence) / 2
        step = sd * draw_normal(teams, runs, rng) - fading * (error - error.mean(axis=0))
        attack = attack + step
        defence = defence - step
        draws += [attack, defence]
    return np.vstack([*draws, effects])


def _draw_nothing(rng: np.random.Generator, runs: int) -> Floats:
    return np.zeros((0, runs), dtype=np.float32)
