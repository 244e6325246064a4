"""Who plays in which league, and the events that arrivals, moves and new seasons call for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from scoreline.arrays import Ints
from scoreline.data.calendar import LONGEST_SEASON_DAYS, MISSED_SEASON_DAYS, is_international_name
from scoreline.inference.filter import Action
from scoreline.models.dynamic.allocation import COMMON, OUTSIDERS, SCRATCH, Allocator, Room
from scoreline.models.dynamic.components import DEPARTURE, Owner, Structure
from scoreline.models.dynamic.events import EventLog, Rule, WeightedSum
from scoreline.models.dynamic.outside import Evidence

_PRESEASON_DAYS = 100
"""A cup's first rounds can come this long before a league's."""
_RECENT_AMATEURS = 20
"""A cup's next amateur is expected to be like this many of its latest ones."""
_GUESS_WEIGHT = 4
"""Beside those, the default guess for an amateur counts as this many."""
_REPLACEMENT = 0.75
"""A newcomer stands this share as far from the average as the clubs that it replaces."""
_NEWS_POWER = 0.25
"""A rating counts in proportion to the square root of the time since the team's last."""
_MOST_DIVISIONS = 4
"""A cup whose clubs come from more unlinked leagues than this is taken to be international."""


class Club(NamedTuple):
    """Where a team's states are, and which league it is in."""

    room: Room
    level: int
    """The address of its league's level or, with no league, of its own."""
    own_room: Room
    """Where its states are kept while it has no room in a league's blocks."""
    league: str | None
    since: int
    """The day on which it began its latest season there or, with no league, first played."""
    former: str | None = None
    """Its league before this one or, with no league, the cup that took it for an amateur."""
    former_since: int = 0

    @property
    def addresses(self) -> tuple[int, int, int]:
        """Those of its lead states, its total states and its level."""
        return (*self.room, self.level)

    @property
    def strength(self) -> WeightedSum:
        """Its strength as a sum of states: its league's level, and its departure from that."""
        return [(self.level, 1.0), *_departure(self.room)]


class Member(NamedTuple):
    """A club's room in a league, and the number of the last season that it played there."""

    room: Room
    season: int


@dataclass
class League:
    """A league's states, and the clubs of its present and last seasons."""

    level: int
    """The address of its level."""
    promoted: int
    """The address of where its promoted clubs usually stand. That for relegated clubs is next."""
    began: int
    """The first day of its present season."""
    members: dict[str, Member]
    season: int = 0
    """The number of its present season."""
    below: str | None = None
    """The next division down, if a club's move has shown it."""

    def usual_entrant(self, rule: Rule, weight: float) -> WeightedSum:
        """Where clubs that enter by this rule usually stand against the level, times `weight`."""
        if rule in (Rule.NEW_PROMOTED, Rule.PROMOTED, Rule.RETURNED):
            return [(self.promoted, weight)]
        return [(self.promoted + 1, weight)] if rule == Rule.RELEGATED else []

    def surplus(self, club: Club, rule: Rule) -> WeightedSum:
        """How far a club stands above the usual club that enters by this rule."""
        levels = [] if club.level == self.level else [(club.level, 1.0), (self.level, -1.0)]
        return [*levels, *_departure(club.room), *self.usual_entrant(rule, -1.0)]


class Competition(NamedTuple):
    """The address of a competition's states and, for a cup, where its teams have come from."""

    address: int
    leagues: tuple[str, ...] = ()
    amateurs: tuple[str, ...] = ()
    """The latest teams to come from no league."""


_UNKNOWN = Competition(0)


@dataclass
class Membership:
    """The teams, leagues and competitions on some day.

    Its methods change it in place, and log the events that keep the filter's states in step.
    """

    allocator: Allocator
    clubs: dict[str, Club]
    leagues: dict[str, League]
    competitions: dict[str, Competition]
    middles: dict[str | None, int]
    """The address of the strength of a team with the middle outside rating: against each league's
    level, and under None on the scale of the levels."""

    @classmethod
    def empty(cls, structure: Structure) -> "Membership":
        """As it is before the first match."""
        return cls(Allocator.empty(structure), {}, {}, {}, {})

    @property
    def structure(self) -> Structure:
        """The kinds of state that its teams and competitions have."""
        return self.allocator.structure

    def copy(self) -> "Membership":
        """A copy that can be changed without affecting this one."""
        leagues = {
            name: replace(league, members=dict(league.members))
            for name, league in self.leagues.items()
        }
        others = dict(self.competitions), dict(self.middles)
        return Membership(self.allocator.copy(), dict(self.clubs), leagues, *others)

    def addresses_of(self, competitions: Iterable[str]) -> Ints:
        """The address of each competition's states, or 0 for one that has not begun."""
        return np.array([self.competitions.get(name, _UNKNOWN).address for name in competitions])

    def found_competition(self, log: EventLog, name: str, is_league: bool) -> None:
        """Start a competition's states and, if it is the first, those that all share."""
        if not self.competitions:
            self._fade_block(log, Rule.START, COMMON)
            log.fade(Rule.START, OUTSIDERS, 1)
        address = self.allocator.new_block(self.structure.kinds_of[Owner.COMPETITION])
        self.competitions[name] = Competition(address)
        self._fade_block(log, Rule.START if is_league else Rule.CUP_START, address)

    def age(self, log: EventLog, name: str) -> None:
        """Let a competition's states, and a league's clubs', fade and jump between two seasons."""
        self._fade_block(log, Rule.NEW_SEASON, self.competitions[name].address)
        for pair in self.allocator.league_blocks.get(name, ()):
            for address in pair:
                self._fade_block(log, Rule.NEW_SEASON, address)

    def _fade_block(self, log: EventLog, rule: Rule, address: int) -> None:
        log.fade(rule, address, len(self.allocator.rest_of_block(address)))

    def new_season(self, log: EventLog, name: str) -> list[str]:
        """Age a competition. A league is first centred, and frees the rooms of clubs that left.

        Returns the clubs that drop out: those that missed its last season, and are in no other.

        To centre it is to make its clubs average zero against its level. A room is the room for
        one club's states.
        """
        dropped = []
        if league := self.leagues.get(name):
            if len(self.allocator.league_blocks[name]) == 1:
                self._centre(log, league)
            for team, (room, season) in list(league.members.items()):
                has_moved = self.clubs[team].room != room
                if has_moved or season < league.season:
                    self.allocator.free_room(name, room)
                    del league.members[team]
                    if not has_moved:
                        self._drop_out(log, team)
                        dropped.append(team)
            league.season += 1
            league.began = log.day
        self.age(log, name)
        return dropped

    def _centre(self, log: EventLog, league: League) -> None:
        """Make last season's clubs average zero against the league's level, and learn its scale.

        The scale is how widely its clubs' strengths are spread, against a usual league's.
        """
        rooms = [room for room, season in league.members.values() if season == league.season]
        if not rooms:
            return
        mean = [term for room in rooms for term in _departure(room, 1 / len(rooms))]
        if league.season == 0:
            # The level takes up the founders' mean. Later the mean moves only because promoted
            # clubs replace relegated ones, which says nothing about the level.
            log.replace(Rule.COPY, league.level, [(league.level, 1.0), *mean])
        # Each room's first state is its strength, and the rooms follow the two usual entrants.
        width = len(self.structure.kinds_of[Owner.LEAD])
        strengths = self.allocator.rest_of_block(league.promoted)[2::width]
        log.add(Action.SUBTRACT, Rule.COPY, strengths.start, mean, len(strengths), stride=width)
        log.add(Action.RESCALE, Rule.RESCALE, strengths.start, mean, len(rooms))

    def _drop_out(self, log: EventLog, team: str) -> None:
        """Move the states of a club that left the data out of its league's blocks, into its own.

        It keeps its strength, and its league's level, for cups.
        """
        club = self.clubs[team]
        self._fade_block(log, Rule.START, club.own_room.lead)
        log.replace(Rule.COPY, club.own_room.lead, _departure(club.room))
        self.clubs[team] = club._replace(room=club.own_room)

    def observe_turnover(self, log: EventLog, name: str) -> None:
        """Once it is clear which clubs have left a league, expect its newcomers to be like them.

        A top division loses only weak clubs, but a second one on its own loses strong ones too.
        """
        if league := self.leagues.get(name):
            gone = [
                room
                for team, (room, season) in league.members.items()
                if season < league.season and self.clubs[team].room == room
            ]
            if gone:
                difference = [(league.promoted, 1.0)]
                for room in gone:
                    difference += _departure(room, -_REPLACEMENT / len(gone))
                log.add(Action.OBSERVE, Rule.TURNOVER, league.promoted, difference)

    def join(
        self,
        log: EventLog,
        team: str,
        name: str,
        goal_difference: float,
        given: Mapping[str, float],
    ) -> None:
        """A club plays its first match of a season in the league `name`.

        Unless it simply stays on, it is given a room (room for its states) there, and a starting
        strength. A founder is a club of the league's first season in the data. `goal_difference` is
        from its last season, and `given` has the user's starting strengths.
        """
        club = self.clubs.get(team)
        league = self.leagues.get(name) or self._found_league(log, name, club)
        member = league.members.get(team)
        room = member.room if member else self.allocator.league_room(name)
        league.members[team] = Member(room, league.season)
        if club and club.room == room:  # It stays in this league.
            self.clubs[team] = club._replace(since=log.day)
            return

        is_founder = league.season == 0
        rated_rooms = []
        if is_founder:
            rated_rooms = [m.room for t, m in league.members.items() if t in given and t != team]
            if club and _is_recent_amateur(club, log.day):
                # It was no amateur: the data began with the cup. Forget that guess.
                self.allocator.free_level(club.level)
                club = None
        if club is None:
            strength = given.get(team)
            if is_founder and strength is not None and len(self.competitions) > 1:
                # Among several competitions, a founder's rating also says where its league stands.
                _observe_level(
                    log, league, Rule.FOUNDER, [(league.level, 1.0)], strength, rated_rooms
                )
            self.enter_league(log, None, name, room, goal_difference, is_founder, strength)
            self.clubs[team] = Club(room, league.level, self.allocator.own_room(), name, log.day)
            return

        rule = self.enter_league(log, club, name, room, goal_difference, is_founder)
        if club.league != name and rule != Rule.COPY:
            # Where the club now stands also tells how far apart its two leagues are.
            _observe_level(log, league, rule, league.surplus(club, rule), 0.0, rated_rooms)
        own_room = club.own_room
        if club.league is None:
            own_room = self.allocator.own_room()
            self.allocator.free_level(club.level)
        elif rule == Rule.RELEGATED:
            self.leagues[club.league].below = name
        elif rule == Rule.PROMOTED and goal_difference > 0:
            league.below = club.league
        self.clubs[team] = Club(
            room, league.level, own_room, name, log.day, club.league, club.since
        )

    def enter_league(
        self,
        log: EventLog,
        club: Club | None,
        name: str,
        room: Room,
        goal_difference: float,
        is_founder: bool,
        given_strength: float | None = None,
    ) -> Rule:
        """Plan in `log` how the filter starts a club that enters the league `name`.

        `room` has the addresses of its states: `lead` for goal difference and `total` for goals.
        It starts as such entrants usually do, plus some of its surplus: how far above them it was
        rated. A `given_strength` overrides that. `club` is None for one that is new to the data. No
        other club's states change. Returns the way in which it enters, such as promoted.
        """
        league = self.leagues[name]
        rule = self._entry_rule(log.day, club, name, goal_difference, is_founder)
        # The surplus is put aside first, since it may be made of states that are about to be reset.
        surplus = league.surplus(club, rule) if club else ()
        # Any address in the league serves `scaled_as`, which sets the scale of the rule's noise.
        log.replace(rule, SCRATCH, surplus, scaled_as=league.promoted)
        # A club that plays in two leagues each year enters by COPY: its strength carries over.
        is_late = rule not in (Rule.NEW_FOUNDER, Rule.FOUNDER, Rule.COPY)
        # Fading by a starting rule resets the states to their prior.
        start = Rule.LATE_START if is_late else Rule.START
        log.fade(start, room.lead, len(self.structure.kinds_of[Owner.LEAD]))
        log.fade(start, room.total, len(self.structure.kinds_of[Owner.TOTAL]))
        if given_strength is None:
            surplus_plus_usual = [(SCRATCH, 1.0), *league.usual_entrant(rule, weight=1.0)]
            log.replace(Rule.COPY, room.lead, surplus_plus_usual)
        else:
            log.replace(Rule.GIVEN_RATING, room.lead, [(league.level, -1)], constant=given_strength)
        return rule

    def _entry_rule(
        self, day: int, club: Club | None, name: str, goal_difference: float, is_founder: bool
    ) -> Rule:
        """The way in which a club enters the league `name`.

        Between two leagues whose order is not known yet, a club that scored more than it conceded
        is taken to be promoted, and any other to be relegated.
        """
        if club is None:
            return Rule.NEW_FOUNDER if is_founder else Rule.NEW_PROMOTED
        if club.former == name and day - club.former_since < LONGEST_SEASON_DAYS:
            # It plays in two leagues each year, as with Brazil's state championships.
            return Rule.COPY
        if club.league == name:
            return Rule.RETURNED
        if club.league is None or day - club.since >= MISSED_SEASON_DAYS:
            return Rule.FOUNDER if is_founder else Rule.PROMOTED
        if self.leagues[name].below == club.league:
            return Rule.PROMOTED
        has_fallen = goal_difference <= 0 or self.leagues[club.league].below == name
        return Rule.RELEGATED if has_fallen else Rule.PROMOTED

    def _found_league(self, log: EventLog, name: str, first_club: Club | None) -> League:
        """Start a league's level and its usual entrants, as its first club joins it."""
        level = self.allocator.new_level("level")
        old = None
        if first_club and first_club.league is not None:
            old = self.leagues[first_club.league]
        if old and log.day - old.began >= MISSED_SEASON_DAYS:
            # The first club's old league has ended, so this is the same one under a new name.
            log.replace(Rule.COPY, level, [(old.level, 1.0)])
        else:
            log.fade(Rule.START, level, 1)
        promoted = self.allocator.new_league(name)
        self._fade_block(log, Rule.START, promoted)
        self.leagues[name] = league = League(level, promoted, began=log.day, members={})
        return league

    def unattach(
        self,
        log: EventLog,
        team: str,
        rule: Rule,
        start: WeightedSum,
        share: float = 1.0,
        constant: float = 0.0,
    ) -> Club:
        """Start a team's states outside any league, with its whole strength in a level of its own.

        The level starts at the sum of states `start`, plus `share` times the rule's shift, plus
        `constant`.
        """
        level = self.allocator.new_level("unattached")
        room = self.allocator.own_room(is_unattached=True)
        log.replace(rule, level, start, share=share, constant=constant)
        self._fade_block(log, Rule.START, room.lead)
        self.clubs[team] = club = Club(room, level, own_room=room, league=None, since=log.day)
        return club

    def debut(
        self, log: EventLog, team: str, name: str, rivals: list[str], given_strength: float | None
    ) -> None:
        """A new team plays in a cup. `rivals` are its opponent, and then the cup's other sides."""
        clubs = [self.clubs[rival] for rival in rivals if rival in self.clubs]
        established = [
            club
            for club in clubs
            if club.league is not None or log.day - club.since >= LONGEST_SEASON_DAYS
        ]
        if given_strength is not None:
            self.unattach(log, team, Rule.GIVEN_LEVEL, (), constant=given_strength)
        elif not established:
            self.unattach(log, team, Rule.FIRST_OUTSIDER, ())
        else:
            league = next((club.league for club in established if club.league), None)
            self.enter_cup(log, team, name, mean_strength(established), league)
            cup = self.competitions[name]
            amateurs = (*cup.amateurs, team)[-_RECENT_AMATEURS:]
            self.competitions[name] = cup._replace(amateurs=amateurs)

    def enter_cup(
        self, log: EventLog, team: str, name: str, field: WeightedSum, league: str | None
    ) -> Club:
        """Give states to a new team in a cup, where it meets a side of this league or of none.

        In a domestic cup it is an amateur: it starts below the lowest division, or as the cup's
        earlier amateurs have turned out. In any other it starts as outsiders usually do against the
        `field`, the mean strength of the teams that it is compared with.
        """
        cup = self.competitions.get(name, _UNKNOWN)
        # Divisions that clubs move between have the same lowest one, and so count once.
        pyramids = set(map(self._lowest_division, cup.leagues))
        if league is None or len(pyramids) > _MOST_DIVISIONS or is_international_name(name):
            return self.unattach(log, team, Rule.OUTSIDER, [*field, (OUTSIDERS, 1.0)])
        peers = [self.clubs[peer] for peer in cup.amateurs if self.clubs[peer].league is None]
        peer_share = 1 / (_GUESS_WEIGHT + len(peers))
        guess_share = _GUESS_WEIGHT * peer_share
        start = [(self.leagues[self._lowest_division(league)].level, guess_share)]
        start += [(peer.level, peer_share) for peer in peers]
        club = self.unattach(log, team, Rule.AMATEUR, start, guess_share)
        self.clubs[team] = club._replace(former=name)
        return club

    def observe_rating(self, log: EventLog, club: Club, rating: Evidence) -> None:
        """Take in a team's dated rating: within its league if it has one, and among all teams."""
        log.day = rating.day
        weight = rating.news**_NEWS_POWER

        def observe(rule: Rule, strength: WeightedSum, league: str | None) -> None:
            if league not in self.middles:
                # It is kept like one more team, so that its covariance with the others is exact.
                allocator = self.allocator
                self.middles[league] = (
                    allocator.new_level("unattached")
                    if league is None
                    else allocator.league_room(league).lead
                )
                log.replace(Rule.MIDDLE, self.middles[league], ())
            above = [(address, weight) for address, _ in strength]
            above.append((self.middles[league], -weight))
            log.add(Action.OBSERVE, rule, COMMON, above, share=weight * rating.score)

        if club.league is None:
            observe(Rule.RATED, club.strength, None)
        else:
            observe(Rule.RATED, _departure(club.room), club.league)
            observe(Rule.RATED_ABROAD, club.strength, None)

    def note_visit(self, name: str, league: str) -> None:
        """Remember that a club of this league has played in the cup `name`."""
        cup = self.competitions[name]
        if league not in cup.leagues:
            self.competitions[name] = cup._replace(leagues=(*cup.leagues, league))

    def _lowest_division(self, name: str) -> str:
        """The lowest division under a league that clubs' moves have shown."""
        seen = {name}
        while (below := self.leagues[name].below) is not None and below not in seen:
            name = below
            seen.add(name)
        return name


def mean_strength(clubs: list[Club]) -> WeightedSum:
    """The mean strength of these teams, each counted as often as it is listed."""
    weights: dict[int, float] = {}
    for club in clubs:
        for address, weight in club.strength:
            weights[address] = weights.get(address, 0.0) + weight / len(clubs)
    return list(weights.items())


def _departure(room: Room, weight: float = 1.0) -> WeightedSum:
    """A club's strength above its league's level, times `weight`, as a sum of its states."""
    return [(room.lead + offset, weight) for offset in range(len(DEPARTURE))]


def _is_recent_amateur(club: Club, day: int) -> bool:
    """Whether a cup has lately taken this team for one from below the divisions in the data."""
    return club.league is None and club.former is not None and day - club.since < _PRESEASON_DAYS


def _observe_level(
    log: EventLog,
    league: League,
    rule: Rule,
    seen: WeightedSum,
    value: float,
    rated_rooms: list[Room],
) -> None:
    """Observe that the sum of states `seen`, which involves a league's level, equals `value`.

    The clubs at `rated_rooms` have ratings from the user, and must keep them. So whatever the
    level gains is taken off their own states. `SCRATCH` holds the old level, and then the old less
    the new.
    """
    if rated_rooms:
        log.replace(Rule.MEAN, SCRATCH, [(league.level, 1.0)])
    log.add(Action.OBSERVE, rule, league.promoted, seen, constant=value)
    if rated_rooms:
        log.replace(Rule.MEAN, SCRATCH, [(SCRATCH, 1.0), (league.level, -1.0)])
    for room in rated_rooms:
        log.replace(Rule.COPY, room.lead, [(room.lead, 1.0), (SCRATCH, 1.0)])
