"""The headers that we know. A side's header is read by its words: a side, a quantity, a period."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import NamedTuple

from scoreline.data.columns import SIDES
from scoreline.data.teams import unaccented

# The words for each sense.
_WORDS = {
    "home": "home host hosts heim local locale casa domicile mandante thuis",
    "away": "away visitor visitors visiting guest guests gast auswarts visitante ospite trasferta "
    "exterieur uit fora",
    "letter": "h a v b 1 2 at",
    "team": "team teams club clubs side squad mannschaft equipo equipe squadra time",
    "name": "name title nombre nome",
    "id": "id apiid",
    "short": "short",
    "goals": "goals goal g tore goles gols gol buts reti doelpunten",
    "score": "score scores scored placar marcador",
    "result": "result",
    "points": "points pts",
    "shots": "shots",
    "on_target": "ontarget ongoal sot",
    "xg": "xg expectedgoals",
    "full_time": "ft fulltime full final",
    "regular_time": "90 90min regular regulartime regulation normaltime",
    "half_time": "ht halftime half firsthalf 1sthalf halbzeit",
    "extra_time": "et aet extratime extra",
    "penalties": "penalties penalty pens pen shootout pso",
    "filler": "str int count num of",
}
_SENSES = {word: sense for sense, words in _WORDS.items() for word in words.split()}
_ANY_WORD = "|".join(sorted(_SENSES, key=len, reverse=True))
# The longest word that leaves only known words after it: "hteam" begins with "h", not "ht".
# A header has few words, and the bound keeps a long cell from being tried in every way.
_NEXT_WORD = re.compile(rf"(?:{_ANY_WORD})(?=(?:{_ANY_WORD}){{0,8}}$)")
_ABBREVIATIONS = {
    "hs": "homeshots", "as": "awayshots", "hst": "homesot", "ast": "awaysot",
    # TheSportsDB keeps the shoot-out here.
    "inthomescoreextra": "homepens", "intawayscoreextra": "awaypens",
}  # fmt: skip
# These mean home and away only together: "a" is away beside "h", but home beside "b", and "ht"
# is the home team beside "at", but otherwise half-time.
_LETTER_PAIRS = (("ht", "at"), ("h", "a"), ("h", "v"), ("1", "2"), ("a", "b"))

_OF_A_TEAM = {"team", "name", "short", "id"}
_OF_A_MEASURE = {"on_target": "_shots_on_target", "shots": "_shots", "xg": "_xg"}
_GOAL_WORDS = ("goals", "score", "result", "points")
_PERIODS = ("penalties", "extra_time", "half_time")
# Senses that make a header a poorer choice than its rivals, the poorest first.
_DOUBTFUL = ("id", "short", "points", "result", "regular_time", "score")

# Words that may be added to any header without a side.
_PADDING = re.compile("str|int|is|match|game|fixture|event|name|utc|gmt|local|short|long")
# The headers without a side, the likeliest first.
SINGLE = {
    "date": "date datetime kickoffdate datum fecha data kickoff kickofftime starttime timestamp",
    "score": "score ft fulltime ftscore finalscore fulltimescore scoreft scorefulltime score90 "
    "scoreline result ergebnis resultado risultato resultat uitslag marcador placar",
    "neutral": "neutral neutralvenue neutralsite neutralground atneutral",
    "time": "time kickoff kickofftime ko",
    "status": "status statustype statusdescription estado",
    "finished": "finished played completed complete ended statusfinished",
    "awarded": "awarded walkover forfeit",
    "duration": "duration scoreduration",
    "overtime": "overtime ot",
    "remark": "notes note remarks remark comment comments",
    "competition": "competition league div division tournament comp",
    "season": "season leagueseason saison temporada stagione",
    "round": "round roundnumber leagueround matchday matchweek gameweek wk week spieltag jornada "
    "giornata rodada",
    "stage": "stage phase competitionstage",
    "group": "group",
    "gender": "gender sex competitiongender hometeamgender",
    "age_group": "agegroup agecategory",
    "home_probability": "homeprobability prob1 probhome homeprob phome homewin",
    "draw_probability": "drawprobability probtie probdraw drawprob pdraw draw",
    "away_probability": "awayprobability prob2 probaway awayprob paway awaywin",
}
# For a table with a row for each team and match.
TEAM_ROWS = {
    "team": "team squad club equipo",
    "opponent": "opponent opponents opp opposition opponentteam rival gegner",
    "venue": "venue homeaway homeoraway ha washome athome home side location",
    "goals_for": "gf goalsfor goalsscored scored teamgoals teamscore owngoals goals for score",
    "goals_against": "ga goalsagainst goalsconceded conceded missed opponentgoals opponentscore "
    "oppgoals oppscore against",
    "match_id": "matchid gameid fixtureid",
    "xg_for": "xg xgf",
    "xg_against": "xga",
    "shots_for": "shots sh",
    "shots_on_target_for": "shotsontarget sot",
}
# For a table with a row for each price.
_PRICE_ROWS = {
    "odds": "odds price decimalodds americanodds fractionalodds oddsdecimal backodds back odd",
    "selection": "selection outcome pick runner selectionname outcomename runnername bet side "
    "name team",
    "market": "market markettype marketname marketkey bettype type",
    "line": "line point points handicap hcp spread",
    "bookmaker": "bookmaker book bookie sportsbook bookmakername site source",
    "match": "match fixture event game matchname eventname matchup",
    "updated": "lastupdate lastupdated updated updatedat scrapedat fetchedat snapshottime "
    "oddstime pricetime timestamp",
}


class Sided(NamedTuple):
    """A column that belongs to one side. Its first fields rank it, the likeliest first."""

    doubts: list[bool]
    brevity: int
    """Minus the number of its words: `home_team_name` is likelier than `home_team`."""
    rest: list[str]
    """Its words but for the side, which the other side's header is likely to share."""
    position: int
    name: str
    """Ours, such as "home_xg"."""
    goal_word: str
    at_90: bool


def header_key(header: str) -> str:
    """A header without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unaccented(header))


def _bare_key(header: str) -> str:
    """The key without words that add nothing: "date" for `fixture.date` or `dateEvent`."""
    spaced = unaccented(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))
    words = dict.fromkeys(re.findall(r"[^\W_]+", spaced))
    joined = "".join(filterfalse(_PADDING.fullmatch, words))
    return re.sub(r"^(match|game|utc|is)(?=date|status|neutral)|(name|utc|gmt)$", "", joined)


def spelt_as(spellings: Mapping[str, str], headers: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Our name and the position of each header that has one of these spellings, the best first."""
    keys = list(map(header_key, headers))
    shortest_first = sorted(headers, key=len)
    bare_keys = list(map(_bare_key, shortest_first))
    for name, choices in spellings.items():
        for spelling in choices.split():
            if spelling in keys:
                yield name, keys.index(spelling)
            if spelling in bare_keys:
                yield name, headers.index(shortest_first[bare_keys.index(spelling)])


def price_fields(headers: Sequence[str]) -> dict[str, int]:
    """The positions, by our name, of the columns that a table with a row for each price may have.

    If several headers fit one name, the spelling that is listed first wins.
    """
    keys = list(map(header_key, headers))
    return {
        name: keys.index(spelling)
        for name, spellings in _PRICE_ROWS.items()
        for spelling in reversed(spellings.split())
        if spelling in keys
    }


def sided_columns(keys: Sequence[str]) -> list[Sided]:
    """The headers that name one side, and whose every word we know, the likeliest first."""
    found = []
    for position, key in enumerate(keys):
        spelt_out = _ABBREVIATIONS.get(key, key)
        words = _NEXT_WORD.findall(spelt_out)
        rest = [word for word in words if _sense(word, words, keys) not in SIDES]
        side_words = set(words).difference(rest)
        if "".join(words) != spelt_out or len(side_words) != 1:
            continue
        (side_word,) = side_words
        senses = {_SENSES[word] for word in rest} - {"filler"}
        kind = _kind(senses)
        # A letter alone heads the odds, as in H, D, A and 1, X, 2.
        if kind is not None and (senses or len(side_word) > 1):
            name = _sense(side_word, words, keys) + kind
            goal_word = next((word for word in _GOAL_WORDS if word in senses), "score")
            doubts = [key != header_key(name), *(x in (*senses, goal_word) for x in _DOUBTFUL)]
            at_90 = "regular_time" in senses
            found.append(Sided(doubts, -len(senses), rest, position, name, goal_word, at_90))
    # One with no counterpart may be something else, as "local_time" is.
    rests = [each.rest for each in found]
    return sorted(found, key=lambda each: (rests.count(each.rest) == 1, each))


def _sense(word: str, words: list[str], keys: Collection[str]) -> str:
    """What one of a header's words means. A letter is a side if its partner heads a column too."""
    for pair in _LETTER_PAIRS:
        partners = ("".join(letter if each == word else each for each in words) for letter in pair)
        if word in pair and all(partner in keys for partner in partners):
            return SIDES[pair.index(word)]
    return _SENSES[word]


def _kind(senses: set[str]) -> str | None:
    """What follows the side in our name for a header with these senses, if we have one."""
    if senses <= _OF_A_TEAM:
        return ""
    senses = senses - {"team", "full_time"}
    if senses <= {*_GOAL_WORDS, *_PERIODS, "regular_time"}:
        return "_" + next((period for period in _PERIODS if period in senses), "goals")
    if senses <= _OF_A_MEASURE.keys():
        return _OF_A_MEASURE["on_target" if "on_target" in senses else min(senses)]
    return None


def side_hint(header: str) -> int:
    """1 if an unknown header has a word for away in it, -1 if it has "home", and otherwise 0.

    The other words for home mislead inside longer ones: "hosté" is Czech for the guests.
    """
    key = header_key(header)
    return any(word in key for word in _WORDS["away"].split()) - ("home" in key)
