"""The one check of a format: which listed matches it explains, and which it does not."""

import itertools

import numpy as np
import pytest
from known_strengths import known_fit, season_of

import scoreline as sl
from scoreline.competitions.course import Division

TEAMS = "ABCDEFGHIJKL"
FIT = known_fit(dict.fromkeys(TEAMS + "XY", 1.0))


def robin(teams, score=" 1 0"):
    """A single round robin in which the earlier letter wins, a round at a time."""
    pairs = sorted(itertools.combinations(teams, 2), key=lambda p: sum(map(ord, p)) % len(teams))
    return [f"{a} {b}{score}" for a, b in pairs]


def table(name="league", **settings):
    return {"name": name, "kind": "table", **settings}


def knockout(name, **settings):
    return {"name": name, "kind": "knockout", **settings}


LEAGUE = [table(meetings=1)]
GROUPS = [table(groups={"P": list("ABCD"), "Q": list("EFGH"), "R": list("IJKL")})]
SPLIT = [*LEAGUE, table("split", groups={"up": ["1..6"], "down": ["7..12"]}, carry="all")]
CUP = [knockout("semi", teams=list("ABCD")), knockout("final")]
WHOLE = robin(TEAMS)
IN_GROUPS = robin("ABCD") + robin("EFGH") + robin("IJKL")
AFTER_SPLIT = WHOLE + robin("ABCDEF") + robin("GHIJKL")
SEMIS = ["A B 1 0", "C D 1 0"]


def misfit(stages, rows, **columns):
    format = sl.Format({"stages": stages})
    return Division("", season_of(rows, **columns), format, np.datetime64("NaT", "D")).misfit


@pytest.mark.parametrize(
    ("stages", "rows"),
    [
        (LEAGUE, WHOLE[:30]),
        (LEAGUE, [*WHOLE, "F C 1 0", "E D 1 0", "F E"]),
        (LEAGUE, WHOLE + robin("BCDE")),
        ([table(meetings=0)], WHOLE + WHOLE[:40]),
        (GROUPS, ["X Y 1 0", "A X 1 0", "X A 0 0", *IN_GROUPS]),
        (GROUPS, [*IN_GROUPS, "A F 1 0", "E J 1 0", "I B 1 0", "C G 1 0"]),
        (SPLIT, [*AFTER_SPLIT, "G E 1 0"]),
        (SPLIT, robin(TEAMS, "") + robin("ABCDEF", "") + robin("GHIJKL", "")),
        ([*LEAGUE, {**SPLIT[1], "carry": "?"}], AFTER_SPLIT),
        (CUP, [*SEMIS, "B D 1 0", "A C 1 0"]),
    ],
)
def test_what_fits(stages, rows):
    assert misfit(stages, rows) == ""


@pytest.mark.parametrize(
    ("stages", "rows", "named"),
    [
        (LEAGUE, [*WHOLE, "B A", "D C", "F E", "H G", "J I", "L K"], "B v A"),
        (LEAGUE, [*WHOLE[:30], "A L 2 2", *WHOLE[30:]], "A v L"),
        (LEAGUE, WHOLE + robin("ABCD"), "A v C"),
        (LEAGUE, AFTER_SPLIT, "belongs to no stage"),
        ([table(meetings=0, matches=2)], robin("ABCD"), "belongs to no stage"),
        (GROUPS, [*IN_GROUPS[:3], "A E 1 0", *IN_GROUPS[3:]], "A v E"),
        (GROUPS, ["A E", "B F", "C G", "D I", "H J", "K L"], "A v E"),
        (GROUPS, ["A B 1 0"], "names C"),
        (GROUPS, [*IN_GROUPS, "B A 1 0", "D C 1 0"], "B v A"),
        (SPLIT, WHOLE + robin(TEAMS), "does not follow"),
        (SPLIT, AFTER_SPLIT + robin("ABCDEF", ""), "belongs to no stage"),
        (SPLIT, WHOLE[20:] + robin("ABCDEF"), "results are missing"),
        (CUP, [*SEMIS, "B A 3 0", "D C 0 0"], "B v A"),
    ],
)
def test_what_does_not_fit(stages, rows, named):
    assert named in misfit(stages, rows)


def test_a_label_makes_ties_of_a_round_but_not_of_a_split():
    ties = ["B A", "D C", "F E", "H G"]
    for later, fits in ((ties, True), (AFTER_SPLIT[len(WHOLE) :], False)):
        labels = ["Regular season"] * len(WHOLE) + ["Play-offs"] * len(later)
        assert misfit(LEAGUE, WHOLE + later)
        assert (misfit(LEAGUE, WHOLE + later, stage=labels) == "") == fits


def test_a_misfit_has_a_table_but_no_odds():
    season, rules = season_of(WHOLE + WHOLE), sl.Rules(meetings=1)
    with pytest.warns(sl.ScorelineWarning, match="belongs to no stage"):
        assert set(sl.table(season, rules)["played"]) == {22}
    for replay in (False, True):
        with pytest.raises(sl.ScorelineError, match="belongs to no stage") as caught:
            sl.simulate(FIT, season, rules, 10, replay=replay)
    assert caught.value.remedy == {"meetings": 2}
    assert sl.simulate(FIT, season, rules, 10, **caught.value.remedy).finished
    # With part of a third round robin, no number of meetings is sure to be right.
    with pytest.raises(sl.ScorelineError) as caught:
        sl.simulate(FIT, season_of(WHOLE + WHOLE + WHOLE[:20]), rules, 10)
    assert caught.value.remedy == {}
