"""How real competitions were played and how they ended, worked out without the library's detection.

openfootball's files label their stages, rounds and groups. The internationals have no labels, so
their groups are found with hindsight, as sets of teams that played a whole round robin. The lists
of exceptions below are model-labelled.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from math import ceil, floor

import pandas as pd
from corpus import DATA, upstream_files

import scoreline as sl

LEAGUE, GROUPS, CUP = "leagues", "group stages", "cups"
WIN = 3
FEWEST_IN_A_FILE = 12  # Shorter files are excerpts.
FEWEST_IN_A_TOURNAMENT = 6
# A knockout has about one pairing for each team, and a round robin of four has one and a half.
PAIRINGS_IN_A_TABLE = 1.5
MOST_UNEXPLAINED = 0.25
DAYS_BETWEEN_TOURNAMENTS = 75
DAYS_BETWEEN_SEASONS = 550
FIRST_YEAR = 2010

# These leagues split, and their files stop before they did.
STOP_EARLY = re.compile(r"(2018-19|2019-20|2020-21)_sco1|2023-24_nir1")
# The share of its points that the leading group keeps at a split, where that is not all of them.
KEPT = {"austria": 0.5, "be1": 0.5, "_ro1": 0.5, "_md1": 0}
# Here a second stage has groups of equal rank, which start afresh.
SIDE_BY_SIDE = re.compile(r"_co1|2020_ar1")
# The months in which campaigns began that last too long to be told apart by a pause.
CAMPAIGNS = {
    "FIFA World Cup qualification": "2011-06 2015-03 2019-06 2023-09",
    "UEFA Euro qualification": "2010-08 2014-09 2019-03 2023-03",
    "African Cup of Nations qualification": (
        "2010-07 2012-01 2014-04 2015-06 2017-03 2019-10 2022-03 2024-03 2026-03"
    ),
    "AFC Asian Cup qualification": "2013-02 2016-06 2021-10 2024-09",
    "CFU Caribbean Cup qualification": "2010-10 2012-09 2014-05 2016-03",
    "UEFA Nations League": "2018-09 2020-09 2022-06 2024-09",
    "CONCACAF Nations League": "2019-09 2022-06 2023-09 2024-09",
    "CONCACAF Nations League qualification": "2018-09",
}
NO_TOURNAMENT = re.compile(r"Friendly|(FIFA|CONCACAF) Series")
HALF = re.compile(r"^(Apertura|Clausura|Opening|Closing)")
# What tells one round of a stage from the next. The groups of "MLS is Back" counted in the league.
ROUND_NUMBER = re.compile(r"\d+|, Replays?|\W")
OF_THE_LEAGUE = re.compile(r"MLS is Back Tournament, Group .")
FINAL = re.compile(r"(?i)(?<!semi)(?<!quarter)(?<!semi-)(?<!quarter-)\bfinal\b")
QUALIFYING_ROUNDS = re.compile(r"/(cl|el|conf)q$")
OTHER_FINAL = re.compile(r"Relegation|Playout|Ascenso|Camp[eé][oó]n|Copa Sud|Complement")


@dataclass(frozen=True)
class Match:
    """`margin` is the home side's lead after ninety minutes, or None if it was never played."""

    day: str
    home: str
    away: str
    margin: int | None
    label: str = ""

    @property
    def pair(self):
        return frozenset((self.home, self.away))

    def lead(self, team):
        return self.margin if team == self.home else -self.margin


@dataclass
class Competition:
    """One season or tournament. `source` names the table of matches that holds it.

    `tables` and `later` hold the matches of each table of the first stage, and of later ones. In a
    league that `splits`, the later tables continue the first. Nothing is known of the tables in
    which the `unexplained` teams played. `past` has the teams of each table that was played under
    the same name just before, and may be an earlier stage.
    """

    name: str
    source: str
    kind: str
    tables: list
    later: list
    knockouts: list
    final: frozenset = frozenset()
    splits: bool = False
    kept: float = 1
    previous: str | None = None
    division: str | None = None
    is_second_half: bool = False
    unexplained: set = field(default_factory=set)
    past: list = field(default_factory=list)

    @property
    def matches(self):
        return in_order([*self.tables, *self.later, self.knockouts])

    def cuts(self):
        """The mornings after 40% and 70% of the first stage's results, and 90% of them all."""
        every = [match.day for match in self.matches if match.margin is not None]
        first = [match.day for match in in_order(self.tables) if match.margin is not None] or every
        days = first[int(0.4 * len(first))], first[int(0.7 * len(first))]
        return sorted({*days, every[int(0.9 * len(every))]} - {every[0]})

    def blocks(self):
        """A split league's groups from the top, with the teams that played in none as one more."""
        before = points(self.tables[0])
        blocks = [teams_of(table) for table in self.later]
        blocks.append(teams_of(self.tables[0]).difference(*blocks))
        return sorted(filter(None, blocks), key=lambda b: -sum(before[t] for t in b) / len(b))

    def final_places(self):
        """A split league's best and worst place for each team, however halves were rounded."""
        before, after = points(self.tables[0]), points(in_order(self.later))
        found, above = {}, 0
        for block in self.blocks():
            shares = {self.kept, 1} if above else {self.kept}
            ways = [
                places({team: rounded(share * before[team]) + after[team] for team in block})
                for share in shares
                for rounded in (floor, ceil)
            ]
            for team in block:
                spans = [way[team] for way in ways]
                found[team] = above + min(spans)[0], above + max(worst for _, worst in spans)
            above += len(block)
        return found

    def last(self, count):
        """The teams in the round of `count`, traced back from the final, if there was one."""
        ties = dict.fromkeys(self.final, self.final)
        while 0 < len(ties) < count:
            earlier = {}
            for team, tie in ties.items():
                own = [match.pair for match in self.knockouts if team in match.pair]
                before = own[: own.index(tie)]
                if not before:
                    return set()
                earlier |= dict.fromkeys(before[-1], before[-1])
            if len(earlier) != 2 * len(ties):
                return set()
            ties = earlier
        return set(ties)

    def winners(self):
        """The final's winner, or both finalists if they were level after ninety minutes."""
        legs = [match for match in self.knockouts if match.pair == self.final]
        if any(match.margin is None for match in legs):
            return set(self.final)
        return {team for team in self.final if sum(match.lead(team) for match in legs) >= 0}

    def hides_a_deduction(self):
        """Whether a league's split or play-offs took a team ahead of one that won more points."""
        if self.kind != LEAGUE or not is_round_robin(self.tables[0]):
            return False
        won = points(self.tables[0])
        if self.splits:
            blocks = [[won[team] for team in block] for block in self.blocks()]
            return any(min(upper) < max(lower) for upper, lower in combinations(blocks, 2))
        brackets = map(teams_of, parts(self.knockouts))
        inside = next((teams for teams in brackets if self.final <= teams), ())
        totals = [won[team] for team in inside]
        return bool(totals) and any(
            min(totals) < won[t] < max(totals) for t in won if t not in inside
        )


def teams_of(matches):
    return {team for match in matches for team in match.pair}


def in_order(lists):
    return sorted((match for matches in lists for match in matches), key=lambda match: match.day)


def points(matches):
    won = Counter()
    for match in matches:
        for team in match.pair if match.margin is not None else ():
            won[team] += WIN if match.lead(team) > 0 else match.margin == 0
    return won


def places(totals):
    """Each team's best and worst place, so that no tie-break has to be known."""
    values = totals.values()
    return {
        team: (1 + sum(other > own for other in values), sum(other >= own for other in values))
        for team, own in totals.items()
    }


def parts(matches):
    """The matches of each set of teams that are linked by playing one another."""
    linked = {}
    for match in matches:
        both = linked.get(match.home, {match.home}), linked.get(match.away, {match.away})
        if both[0] is not both[1]:
            merged = both[0] | both[1]
            linked |= dict.fromkeys(merged, merged)
    found = defaultdict(list)
    for match in matches:
        found[id(linked[match.home])].append(match)
    return list(found.values())


def is_round_robin(matches):
    meetings = Counter(match.pair for match in matches)
    size = len(teams_of(matches))
    return size > 2 and len(meetings) == size * (size - 1) // 2 and len(set(meetings.values())) == 1


def matches_of(frame, labels):
    margins = frame["home_goals"] - frame["away_goals"]
    margins = [None if pd.isna(margin) else int(margin) for margin in margins]
    days = frame["date"].dt.strftime("%Y-%m-%d")
    return list(map(Match, days, frame["home"], frame["away"], margins, labels))


def read_sources():
    """Each file that the reader takes, as a frame."""
    frames = {"internationals": sl.read_matches(DATA / "international/results.csv").to_frame()}
    for name, path in upstream_files().items():
        try:
            frames[name] = sl.read_matches(path).to_frame()
        except sl.ScorelineError:
            continue
    return frames


def labelled(name, source, frame):
    """The competition in these rows of a file, or None if it is unfinished or an excerpt."""
    rounds = frame["round"].str.replace(OF_THE_LEAGUE, "Matchday", regex=True)
    matches = matches_of(frame, frame["stage"] + " " + rounds)
    stages = defaultdict(lambda: defaultdict(list))
    for match, group in zip(matches, frame["group"], strict=True):
        stages["groups" if group else ROUND_NUMBER.sub("", match.label)][group].append(match)
    tables, knockouts = [], []
    for stage, groups in stages.items():
        own = in_order(groups.values())
        if stage == "groups":
            tables.append(list(groups.values()))
        elif len({match.pair for match in own}) >= PAIRINGS_IN_A_TABLE * len(teams_of(own)):
            tables.append(parts(own))
        else:
            knockouts.append(own)
    first, later = (tables or [[]])[0], [table for stage in tables[1:] for table in stage]
    knockouts = in_order(knockouts)

    called_off = frame["status"].isin(["cancelled", "abandoned"])
    to_play = [
        m for m, off in zip(matches, called_off, strict=True) if m.margin is None and not off
    ]
    # A file that lacks only the result of its last knockout match still shows how the tables ended.
    if to_play not in ([], knockouts[-1:]) or len(matches) - len(to_play) < FEWEST_IN_A_FILE:
        return None
    kind = CUP if not first else GROUPS if len(first) > 1 or "champions-league" in name else LEAGUE
    finals = [m for m in knockouts if FINAL.search(m.label) and not OTHER_FINAL.search(m.label)]
    if kind == CUP and not finals and not QUALIFYING_ROUNDS.search(name):
        return None
    return Competition(
        name,
        source,
        kind,
        first,
        later,
        knockouts,
        final=finals[-1].pair if finals else frozenset(),
        splits=bool(later) and kind == LEAGUE and not SIDE_BY_SIDE.search(name),
        kept=next((share for key, share in KEPT.items() if key in name), 1),
    )


def in_files(frames):
    """The finished competitions of openfootball's files. An Apertura and a Clausura are two."""
    latest = {}
    for source, frame in frames.items():
        if source == "internationals" or frame["date"].isna().all():
            continue
        series = re.sub(r"\d{4}(-\d\d|s)?", "*", source)
        previous, began = latest.get(series, (None, pd.NaT))
        latest[series] = source, frame["date"].min()
        follows = (frame["date"].min() - began).days < DAYS_BETWEEN_SEASONS
        if STOP_EARLY.search(source):
            continue
        frame = frame.dropna(subset="date").sort_values("date", kind="stable")
        blank = {name: "" for name in ("stage", "round", "group", "status") if name not in frame}
        frame = frame.assign(**blank)
        halves = frame["round"].str.extract(HALF)[0]
        editions = frame.groupby(halves, sort=False) if halves.notna().any() else [("", frame)]
        for number, (half, rows) in enumerate(editions):
            name = f"{source.replace('-master', '').removesuffix('.txt')} {half}".strip()
            if one := labelled(name, source, rows):
                one.is_second_half = number > 0
                one.previous = previous if follows and one.kind == LEAGUE else None
                yield one


def round_robin_from(matches):
    """The longest whole round robin that begins with the first of these matches, if any does."""
    best, linked, own, others = [], set(matches[0].pair), [], []
    for match in matches:
        others.append(match)
        if match.pair & linked:
            while joining := [other for other in others if other.pair & linked]:
                others = [other for other in others if not other.pair & linked]
                own += joining
                linked |= teams_of(joining)
            best = list(own) if is_round_robin(own) else best
    return in_order([best])


def is_knockout(matches):
    """Whether linked matches make a bracket, with at most a match for third place besides."""
    pairs = {match.pair for match in matches}
    has_triangle = any(one ^ other in pairs for one, other in combinations(pairs, 2))
    return len(pairs) <= len(teams_of(matches)) and not has_triangle


def misfits(tables, rest, is_campaign):
    """The matches outside whole round robins that seem to be of a group with results missing."""
    grouped = teams_of(in_order(tables))
    for part in parts(rest):
        if not is_knockout(part):
            yield part
    for team in teams_of(rest) - grouped:
        own = [match for match in rest if team in match.pair]
        first_tie = [match for match in own if match.pair == own[0].pair]
        if len(own) > len(first_tie) and sum(match.lead(team) for match in first_tie) < 0:
            yield own
    for table in tables if is_campaign else ():
        again = [match for match in rest if match.pair <= teams_of(table)]
        if len({match.pair for match in again}) > 1:
            yield table + again


def final_of(knockouts):
    """The last day may also have a match for third place, which follows a defeat."""

    def follows_a_defeat(match, team):
        before = [other for other in knockouts if team in other.pair and other.pair != match.pair]
        return bool(before) and before[-1].lead(team) < 0

    closing = [match for match in knockouts if match.day == knockouts[-1].day]
    finals = [m for m in closing if not any(follows_a_defeat(m, team) for team in m.pair)]
    return finals[0].pair if len(finals) == 1 else frozenset()


def unlabelled(name, division, matches):
    """The tournament that these matches make, or None if too many fit no group and no bracket."""
    tables, rest, left = [], [], matches
    while left:
        if table := round_robin_from(left):
            tables.append(table)
        else:
            rest.append(left[0])
        taken = set(table or left[:1])
        left = [match for match in left if match not in taken]
    odd = set(in_order(misfits(tables, rest, division in CAMPAIGNS)))
    if len(odd) > MOST_UNEXPLAINED * len(matches):
        return None
    real = Competition(
        name,
        "internationals",
        GROUPS if tables else CUP,
        [table for table in tables if table[0] not in odd],
        [],
        rest,
        division=division,
        unexplained=teams_of(odd),
    )
    if not (odd or division in CAMPAIGNS or "qualification" in division):
        real.final = final_of(rest)
        if len(tables) != 1 and not real.last(4):  # The final itself may be missing from the file.
            real.final = frozenset()
    return real


def in_internationals(frame):
    """The name of each tournament since 2010, and how it was played if that can be made out."""
    recent = frame[frame["date"].dt.year >= FIRST_YEAR - 1]
    for division, rows in recent.groupby("competition"):
        if NO_TOURNAMENT.match(division):
            continue
        if division in CAMPAIGNS:
            edition = pd.to_datetime(CAMPAIGNS[division].split()).searchsorted(
                rows["date"], "right"
            )
        else:
            edition = (rows["date"].diff().dt.days > DAYS_BETWEEN_TOURNAMENTS).cumsum()
        before = None
        for _, own in rows.groupby(edition):
            start = own["date"].min()
            name = f"internationals/{division} {start:%Y-%m}"
            real = unlabelled(name, division, matches_of(own, [""] * len(own)))
            if real and before and (start - pd.Timestamp(before.matches[-1].day)).days < 365:
                real.past = [teams_of(table) for table in before.tables]
            before = real
            if start.year >= FIRST_YEAR and len(own) >= FEWEST_IN_A_TOURNAMENT:
                yield name, real


def real_competitions(frames):
    """Every finished competition, and the names of the tournaments whose shape is not known."""
    tournaments = dict(in_internationals(frames["internationals"]))
    known = [*in_files(frames), *filter(None, tournaments.values())]
    return known, [name for name, one in tournaments.items() if one is None]
