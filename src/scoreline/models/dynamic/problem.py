"""From results and options to the rows and events that the filter reads.

Nothing that is planned for a day depends on a later score, or on the hyperparameters. Later matches
count in one way only: they may show that a competition with a cup's name was a league all along.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Self

import numpy as np

from scoreline.arrays import Bools, Floats, Ints
from scoreline.data import Calendar, Matches, team_key
from scoreline.data.standings import GOAL_DIFFERENCE, campaign_totals
from scoreline.errors import ScorelineError
from scoreline.families import Family
from scoreline.inference.filter import (
    Events,
    FilterState,
    Observations,
    Process,
    Records,
    Trace,
    run_filter,
)
from scoreline.models.dynamic.allocation import COMMON, places_of
from scoreline.models.dynamic.components import YEAR, Hyperparameters, Owner, Structure, Weight
from scoreline.models.dynamic.dead_rubbers import LeagueTables
from scoreline.models.dynamic.events import EventLog, Rule, rule_table
from scoreline.models.dynamic.membership import Membership
from scoreline.models.dynamic.observations import Channels, with_values
from scoreline.models.dynamic.outside import OutsideRatings
from scoreline.models.dynamic.terms import Formulas, FormulaTerms
from scoreline.models.options import Options

NO_STATES = FilterState.zeros(*np.zeros((2, 0), int))
"""The filter before the first match."""

_FEWEST_MATCHES = 3
"""A season with fewer matches for each team is only the end of one, or its play-offs."""
_STAGE_DAYS = 20
"""A cup's new team is compared with the sides that played in it over this many days."""
_STAGE_MATCHES = 20
"""At most this many of those matches count."""
_OPPONENT_WEIGHT = 10
"""Its opponent counts this many times more."""

_DAYS = 2**32
"""More days than any data span, so that team * _DAYS + day sorts by team and then by day."""

# What can happen to the membership on a day, in the order in which it is done.
_NEW_SEASON, _JOIN_LEAGUE, _VISIT_CUP, _UNATTACH, _TURNOVER = range(5)


@dataclass(frozen=True, eq=False)
class StateSpace:
    """Matches in date order, laid out once to be filtered under any hyperparameters.

    `sizes` and `kinds` are the filter's blocks, and `events` and `terms` are as `Events` has them.
    """

    structure: Structure
    sizes: Ints
    kinds: Ints
    events: Records
    terms: Records
    rows: Observations

    @classmethod
    def of(
        cls,
        members: Membership,
        log: EventLog,
        sides: Ints,
        competitions: Ints,
        day: Ints,
        neutral: Bools,
        slack: Floats,
        terms: FormulaTerms,
        counts: Floats,
    ) -> Self:
        """Lay out some matches as the filter's rows and events.

        `members` (who is in which league) and `log` (the changes to states which that calls for)
        must already have been carried through the matches. An address says where some states are
        stored. `sides` is matches × 2 × the addresses of a club's lead states, total states and
        league's level, and `competitions` has the address of each match's competition. `slack`
        (matches × 2) is how little each side has to play for. `counts` has a home and an away
        column for goals, and for each other kind of evidence.
        """
        structure = members.structure
        sizes, kinds = members.allocator.layout()
        starts = sizes.cumsum() - sizes
        addresses = np.empty((len(day), max(Owner) + 1), int)
        addresses[:, : Owner.COMPETITION] = sides.mT.reshape(-1, Owner.COMPETITION)
        addresses[:, Owner.COMPETITION] = competitions
        addresses[:, Owner.COMMON] = COMMON
        total_states = len(structure.kinds_of[Owner.TOTAL])
        addresses[:, Owner.GROUND] = addresses[:, Owner.TOTAL] + total_states
        places = places_of(addresses, starts)

        # A covariate is the factor on a state in the match's lead or total. Home advantage is
        # halved, since the lead is half the difference of the log rates.
        home_level = places[:, Owner.LEVEL]
        levels_differ = home_level != places[:, Owner.LEVEL + 1]
        is_unattached = kinds[home_level] != structure.kinds.index("level")
        home_slack, away_slack = slack.T
        own_columns = 2 * len(structure.terms)
        covariates = np.zeros((len(day), len(Weight) + own_columns))
        for column, values in {
            Weight.ONE: 1.0,
            Weight.AT_HOME: 0.5 * ~neutral,
            Weight.NEUTRAL: neutral,
            Weight.DEPARTURE: 1.0,
            Weight.AWAY_DEPARTURE: -1.0,
            Weight.UNATTACHED_AT_HOME: 0.5 * (~neutral & is_unattached),
            Weight.LEVEL: levels_differ,
            Weight.AWAY_LEVEL: -1.0 * levels_differ,
            Weight.RUBBER_LEAD: home_slack - away_slack,
            Weight.RUBBER_TOTAL: home_slack + away_slack,
        }.items():
            covariates[:, column] = values
        covariates[:, len(Weight) :] = terms.rates.reshape(len(day), own_columns)
        rows = Observations(day / YEAR, places, covariates, terms.signal_offsets, counts)
        return cls(structure, sizes, kinds, *log.arrays(starts), rows)

    def take(self, rows: slice | Ints, after: float = -np.inf, until: float = np.inf) -> Self:
        """Some rows, and the events that come after one time and no later than another."""
        first, end = self.events["time"].searchsorted([after, until], side="right")
        taken = Observations(*(array[rows] for array in self.rows))
        return replace(self, events=self.events[first:end], rows=taken)

    def covariates(self, hyper: Hyperparameters) -> Floats:
        """The rows' covariates, adjusted for matches between sides of different leagues.

        There, a club's departure from its own league's level counts for less.
        """
        covariates = self.rows.covariates
        between_leagues = np.flatnonzero(covariates[:, Weight.LEVEL])
        if len(between_leagues):
            covariates = covariates.copy()
            for column in Weight.DEPARTURE, Weight.AWAY_DEPARTURE:
                covariates[between_leagues, column] *= hyper["leagues.cup_share"]
        return covariates

    def run(
        self,
        hyper: Hyperparameters,
        start: FilterState = NO_STATES,
        signals: int = 2,
        watch: bool = False,
    ) -> tuple[Trace, FilterState]:
        """Filter from a copy of `start`. Returns the trace, and the state after the last match.

        The trace holds each match's forecast from earlier days, of the first so many `signals`: two
        are the lead and total of the goals. With `watch` it also holds both sides' strengths.
        """
        process, rules = _process_and_rules(self.structure, hyper)
        state = start.resized(self.sizes, self.kinds)
        rows = self.rows._replace(covariates=self.covariates(hyper))
        events = Events(self.events, self.terms, rules)
        return run_filter(rows, process, events, state, signals, watch), state


@lru_cache(maxsize=4)
def _process_and_rules(structure: Structure, hyper: Hyperparameters) -> tuple[Process, Records]:
    """These are cached, since laying them out would be a third of the cost of one forecast."""
    return structure.process(hyper), rule_table(structure, hyper)


def obstacle(matches: Matches, options: Options) -> str | None:
    """Why strengths cannot move with these matches and options, or None if they can."""
    if matches.date is None or np.isnat(matches.date[matches.played]).any():
        return "needs a date for every result"
    predictors = options.make_family().on_rates().predictors
    if options.half_life is not None or options.weights is not None:
        return "weighs matches by itself, so it takes no weights or half_life"
    if options.constraint != "sum":
        return "rates teams against their average, so it takes no other constraint"
    if options.variance != "ability":
        return "gives each side its own rate, so the variance cannot be constant"
    for name, text in options.formulas.items():
        if name not in predictors:
            return f"has no predictor {name}; it has {', '.join(predictors)}"
        if {"home", "away"} & {term.strip() for term in str(text).lstrip(" ~").split("+")}:
            return f"cannot let {name} depend on the teams"
    return None


def filter_order(results: Matches) -> Ints:
    """The rows by date and then by team, so that the order of a file cannot affect a fit."""
    teams = len(results.teams)
    return np.argsort((results.days() * teams + results.home) * teams + results.away, kind="stable")


def given_strengths(options: Options, teams: tuple[str, ...]) -> Mapping[str, float]:
    """The starting ratings that any of these teams were given, halved to make them strengths."""
    given = {team_key(team): rating / 2 for team, rating in options.ratings.items()}
    return {team: given[team_key(team)] for team in teams if team_key(team) in given}


@dataclass(frozen=True, eq=False)
class Problem:
    """Results in the filter's order, with all that it reads from them, worked out on demand."""

    results: Matches
    options: Options
    formulas: Formulas
    channels: Channels
    outside: OutsideRatings
    screened_on: int
    """Observations are screened with the knowledge of this many results."""
    sample: Ints | slice
    """Which of the channels' rows the results are."""

    @classmethod
    def of(cls, matches: Matches, options: Options, coded_on: int | None = None) -> Self:
        """The problem of the matches' results, refused if the options do not suit moving strengths.

        The first `coded_on` results, or else all, fix the formulas' coding, such as the centre of
        scale(x).
        """
        results = matches.rated()
        if reason := obstacle(results, options):
            raise ScorelineError(f"method 'dynamic' {reason}; use a method with constant strengths")
        results = results.take(filter_order(results))
        formulas = Formulas(options, results.take(slice(coded_on)))
        channels = Channels(results)
        outside = OutsideRatings.of(options.dated_ratings, matches.aliases)
        return cls(results, options, formulas, channels, outside, len(results), slice(None))

    @property
    def calendar(self) -> Calendar:
        """The results' seasons and leagues, in which a league's name changes nothing."""
        return Calendar.of(self.results).in_hindsight

    @property
    def family(self) -> Family:
        """The options' family, in the form whose first two predictors are log rates."""
        return self.options.make_family().on_rates()

    @cached_property
    def observations(self) -> dict[str, Floats]:
        """Matches × home and away, for goals and any shots, xG and odds that pass the screening."""
        accepted = self.channels.sound(self.screened_on)
        return with_values({name: values[self.sample] for name, values in accepted.items()})

    @cached_property
    def goal_differences(self) -> Floats:
        """The goal difference of each campaign: one club's matches in one season of its league."""
        return campaign_totals(self.results, self.calendar.campaign, GOAL_DIFFERENCE)

    @property
    def structure(self) -> Structure:
        """The states that these results call for."""
        options = self.options
        channels = tuple(self.observations)
        terms = self.formulas.rate_names
        return Structure(channels, options.home_advantage, options.dead_rubber, terms)

    def take(self, rows: Ints) -> Self:
        """The problem of a sample of the whole problem's results, as if there were no others."""
        if len(rows) == len(self.results):
            return self
        return replace(self, results=self.results.take(rows), sample=rows)

    def counts(self, rows: slice) -> Floats:
        """Some results' observations, with the channels side by side."""
        return np.hstack([values[rows] for values in self.observations.values()])

    def whole_space(self) -> StateSpace:
        """All the results, laid out as the filter's rows and events."""
        slack = LeagueTables(self.results).slack()
        return self.space(Membership.empty(self.structure), slice(0, len(slack)), slack)

    def space(self, members: Membership, rows: slice, slack: Floats) -> StateSpace:
        """The results of some whole days, laid out as the filter's rows and events.

        `members` says who is in which league before them, and is brought up to date in place.
        `slack` (these matches × 2) is how little each side has to play for.
        """
        calendar = self.calendar
        results = self.results.take(rows)
        log = EventLog(day=0)
        sides = self._follow_membership(members, log, rows)
        competitions = members.addresses_of(calendar.competitions)[calendar.competition[rows]]
        day = calendar.day[rows]
        terms = self.formulas.evaluate(results)
        counts = self.counts(rows)
        return StateSpace.of(
            members, log, sides, competitions, day, results.neutral, slack, terms, counts
        )

    def _follow_membership(self, members: Membership, log: EventLog, rows: slice) -> Ints:
        """Apply the new seasons, promotions and debuts of some whole days to `members` and `log`.

        Returns matches × 2 × the addresses at which that side's states are stored on that day.
        """
        calendar = self.calendar
        names = calendar.team_names
        given = given_strengths(self.options, names)
        first_day = int(calendar.day[rows.start])
        # Each team's addresses at the start, and again whenever they may have changed.
        moves = [
            (team, first_day, *members.clubs[names[team]].addresses)
            for team in np.flatnonzero(np.bincount(calendar.sides[rows].ravel())).tolist()
            if names[team] in members.clubs
        ]
        # A day's outside ratings are read after its changes, such as a new season's.
        last_day = calendar.day[rows.start - 1] if rows.start else -np.inf
        ratings = deque(self.outside.between(last_day, calendar.day[rows.stop - 1]))
        name_of = {team_key(name): name for name in names} if ratings else {}
        arrived: dict[str, int] = {}

        def read_ratings_before(day: float) -> None:
            while ratings and ratings[0].day < day:
                rating = ratings.popleft()
                club = members.clubs.get(team := name_of.get(rating.team, ""))
                if club and arrived.get(team) != rating.day:
                    members.observe_rating(log, club, rating)

        for day, step, row, side in _agenda(calendar, rows):
            read_ratings_before(day)
            log.day = day
            name = calendar.competitions[calendar.competition[row]]
            team = names[calendar.sides[row, side]]
            affected = [team]
            before = members.clubs.get(team)
            if step == _NEW_SEASON:
                affected = _open_season(members, log, calendar, row, name)
            elif step == _JOIN_LEAGUE:
                goal_difference = self.goal_differences[calendar.last_campaign[row, side]]
                members.join(log, team, name, goal_difference, given)
            elif step == _VISIT_CUP:
                members.note_visit(name, calendar.competitions[calendar.league[row, side]])
            elif step == _TURNOVER:
                members.observe_turnover(log, name)
            elif team in members.clubs:
                # Its league has ended, or has turned out to be a cup.
                members.unattach(log, team, Rule.COPY, members.clubs[team].strength)
            else:
                members.debut(log, team, name, _rivals(calendar, row, side), given.get(team))
            is_arrival = step in (_JOIN_LEAGUE, _UNATTACH) and self.outside
            if is_arrival and not (before and before.room == members.clubs[team].room):
                arrived[team] = day
                for rating in self.outside.on_arrival(team, day):
                    members.observe_rating(log, members.clubs[team], rating)
            for team in affected:
                moves.append((bisect_left(names, team), day, *members.clubs[team].addresses))
        read_ratings_before(np.inf)
        # Each side of each match has the addresses of its team's latest move up to that day.
        table = np.array(sorted(moves, key=itemgetter(0)))
        mover, moved_on, *_ = table.T
        wanted = calendar.sides[rows] * _DAYS + calendar.day[rows, None]
        latest = (mover * _DAYS + moved_on).searchsorted(wanted, side="right") - 1
        return table[latest, 2:]

    def begins_like(self, other: Self, rows: int) -> bool:
        """Whether the filter would read the same in the first so many `rows` of both problems.

        If so, a pass over `other` can be resumed there. That needs a new day to start at that row.
        """
        ours = self.calendar
        theirs = other.calendar
        day = ours.day
        if self.structure != other.structure or rows >= len(day) or day[rows] == day[rows - 1]:
            return False
        competitions = theirs.competition[:rows].max(initial=-1) + 1
        numbers = {team: number for number, team in enumerate(ours.team_names)}
        our_number = np.array([numbers.get(team, -1) for team in theirs.team_names])
        pairs = zip(self._by_row(), other._by_row(), strict=True)
        return (
            self.outside.between(-np.inf, day[rows]) == other.outside.between(-np.inf, day[rows])
            and ours.competitions[:competitions] == theirs.competitions[:competitions]
            and np.array_equal(ours.sides[:rows], our_number[theirs.sides[:rows]])
            and all(np.array_equal(a[:rows], b[:rows]) for a, b in pairs)
        )

    def _by_row(self) -> Sequence[Floats]:
        """Every array that the filter's input depends on, apart from the teams."""
        calendar = self.calendar
        seasons = calendar.day, calendar.competition, calendar.season_then, calendar.league
        terms = self.formulas.evaluate(self.results) if self.formulas else ()
        # Counts are compared by their bits, so that NaN equals itself.
        counts = (values.view(np.int64) for values in self.observations.values())
        return *seasons, self.results.neutral, *counts, *terms


def _agenda(calendar: Calendar, rows: slice) -> list[list[int]]:
    """The changes to leagues and teams that these rows bring, in the order of making them.

    Each is [day, step, row, side]: the step is its kind, such as `_JOIN_LEAGUE`, and the row and
    side (0 for home) are the appearance that prompts it.
    """
    league = calendar.league[rows]
    is_opening = calendar.is_opening[rows]
    season = calendar.season_then[rows]
    new = np.flatnonzero(season > calendar.season_then[: rows.start].max(initial=-1))
    # The appearances of league clubs in cups.
    visits = np.flatnonzero(~calendar.in_league[rows, None] & (league >= 0))
    cups = calendar.competition[rows][visits // 2]
    # The matches on the day when it becomes clear who takes part in their season.
    settling = np.flatnonzero(calendar.seasons["settled"][season] == calendar.day[rows])
    # Each step's appearances, which are numbered 2 * row + side.
    steps = {
        _NEW_SEASON: 2 * _first_of_each(new, season[new]),
        _JOIN_LEAGUE: np.flatnonzero(is_opening & (league >= 0)),
        _VISIT_CUP: _first_of_each(visits, cups * len(calendar.competitions) + league.flat[visits]),
        _UNATTACH: np.flatnonzero(is_opening & (league < 0)),
        _TURNOVER: 2 * _first_of_each(settling, season[settling]),
    }
    step = np.repeat(list(steps), list(map(len, steps.values())))
    row, side = np.divmod(2 * rows.start + np.concatenate(list(steps.values())), 2)
    day = calendar.day[row]
    agenda: list[list[int]] = np.c_[day, step, row, side][np.argsort(day, kind="stable")].tolist()
    return agenda


def _first_of_each(items: Ints, keys: Ints) -> Ints:
    """The first item with each key, in the order of the keys."""
    return items[np.unique(keys, return_index=True)[1]]


def _open_season(
    members: Membership, log: EventLog, calendar: Calendar, row: int, name: str
) -> list[str]:
    """Start this row's competition, `name`, if it is new, or else begin its next season.

    After a mere fragment of a season, such as play-offs, nothing changes. Returns the clubs that
    drop out of the competition.
    """
    last = calendar.seasons[calendar.seasons["previous"][calendar.season_then[row]]]
    if name not in members.competitions:
        members.found_competition(log, name, calendar.in_league[row])
    elif 2 * last["rows"] >= _FEWEST_MATCHES * last["teams"]:
        return members.new_season(log, name)
    return []


def _rivals(calendar: Calendar, row: int, side: int) -> list[str]:
    """The teams that a cup's new side is taken to resemble.

    They are its opponent, repeated to give it more weight, and the sides in the cup's latest
    matches up to that day.
    """
    today = calendar.day[row]
    first, end = calendar.day.searchsorted([today - _STAGE_DAYS, today + 1])
    rows = first + np.flatnonzero(calendar.competition[first:end] == calendar.competition[row])
    others = calendar.sides[rows[-_STAGE_MATCHES:]].T.ravel().tolist()
    opponent = calendar.sides[row, 1 - side]
    return [calendar.team_names[team] for team in [opponent] * _OPPONENT_WEIGHT + others]
