"""Which numbers are a match's score, and which scores are results."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoreline import ScorelineError, read_matches


def scores(matches, period="goals"):
    frame = matches.to_frame()
    pairs = zip(frame[f"home_{period}"], frame[f"away_{period}"], strict=True)
    return ["" if pd.isna(home) else f"{home:.0f}-{away:.0f}" for home, away in pairs]


def remedy_of(read, *lines, **options):
    with pytest.raises(ScorelineError) as caught:
        read(*lines, **options)
    return caught.value.remedy


@pytest.fixture(scope="module")
def field(shared):
    return shared / "inputs" / "field2"


def assert_as_expected(field, name, **options):
    expected = json.loads((field / "expected.json").read_text())[name]["matches"]
    matches = read_matches(field / name, **options)
    assert scores(matches) == ["" if x is None else f"{x}-{y}" for *_, x, y in expected]


@pytest.mark.parametrize(
    "name", ["all_nil_nil.csv", "hockey_ot_status.csv", "scores_as_times.xlsx"]
)
def test_published_shapes_that_read(field, name):
    assert_as_expected(field, name)


@pytest.mark.parametrize("name", ["goals_behinds_points.csv", "status_russian.csv"])
def test_published_shapes_that_read_with_their_remedy(field, name):
    assert_as_expected(field, name, **remedy_of(read_matches, field / name))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("score_remarks_polish.csv", "line 3: '0-0 pd. k. 4-2' .* is not a score"),
        ("shootout_decimals.csv", "line 3: '9.2' .* not a whole number .*shoot-out"),
    ],
)
def test_published_shapes_that_are_refused(field, name, cause):
    with pytest.raises(ScorelineError, match=cause) as caught:
        read_matches(field / name)
    assert not caught.value.remedy


def test_totals_after_extra_time_change_no_score(shared):
    frame = pd.read_csv(shared / "inputs/structure/aet_zeroed.csv")
    assert scores(read_matches(frame)) == ["1-1", "2-1", "3-3", "1-1"]
    assert scores(read_matches(frame[1:])) == ["2-1", "3-3", "1-1"]


def test_the_mls_scores_are_those_in_the_file(shared):
    path = shared / "data/openfootball/2025_mls.json"
    theirs = [match["score"].get("ft") for match in json.loads(path.read_text("utf-8"))["matches"]]
    matches = read_matches(path)
    assert scores(matches) == [
        "{}-{}".format(*theirs[row]) if theirs[row] else "" for row in matches.source_row
    ]


# At 90 minutes, in extra time alone, and in the shoot-out. The last two are second legs.
CUP = np.array(
    [
        [(1, 1), (1, 0), (np.nan, np.nan)],
        [(0, 0), (0, 2), (np.nan, np.nan)],
        [(2, 2), (0, 1), (np.nan, np.nan)],
        [(1, 1), (1, 1), (4, 3)],
        [(0, 0), (0, 0), (2, 4)],
        [(3, 3), (0, 0), (3, 1)],
        [(3, 0), (np.nan, np.nan), (np.nan, np.nan)],
        [(3, 2), (2, 0), (np.nan, np.nan)],
        [(3, 2), (0, 0), (3, 2)],
    ]
)


@pytest.mark.parametrize(
    ("in_score", "in_extra_time"), [([0], [0, 1]), ([0], [1]), ([0, 1], [1]), ([0, 1, 2], [1])]
)
def test_each_way_of_giving_extra_time_reads_alike(in_score, in_extra_time):
    frame = pd.DataFrame({"home": list("ABCDEFGHI"), "away": list("JKLMNOPQR")})
    frame[["hg", "ag"]] = np.nansum(CUP[:, in_score], axis=1)
    frame[["home_et", "away_et"]] = CUP[:, in_extra_time].sum(axis=1)
    frame[["home_pens", "away_pens"]] = CUP[:, 2]
    matches = read_matches(frame)
    np.testing.assert_array_equal([matches.home_goals, matches.away_goals], CUP[:, 0].T)
    totals = [matches.columns[f"{side}_extra_time"] for side in ("home", "away")]
    np.testing.assert_array_equal(totals, CUP[:, :2].sum(axis=1).T)


def test_a_slip_in_a_second_column_of_scores_does_no_harm(read):
    matches = read("home,away,hg,ag,result", "A,B,1,0,1-0", "B,C,2,2,2-2", "C,A,0,3,0-?")
    assert scores(matches) == ["1-0", "2-2", "0-3"]


def test_the_remedy_for_two_scores_takes_the_likelier(read):
    lines = ("home,away,home_goals,away_goals,home_score,away_score", "A,B,4,0,5,3")
    assert scores(read(*lines, **remedy_of(read, *lines))) == ["4-0"]


@pytest.mark.parametrize(
    ("cell", "goals", "penalties"),
    [
        ("4-3 pen. (1-1, 0-1)", "1-1", "4-3"),
        ("3-5 pen. (2-1, 1-0)", "2-1", "3-5"),
        ("4-3 pen 1-1", "1-1", "4-3"),
        ("2-1 (4-3 pens)", "2-1", "4-3"),
        ("(4) 1–0 (3)", "1-0", "4-3"),
        ("2-2 (aet, 4-3 pens)", "2-2", "4-3"),
        ("2-2 a.p. 4-3 tab", "2-2", "4-3"),
    ],
)
def test_shoot_outs_in_a_score(read, cell, goals, penalties):
    matches = read("home|away|score", f"A|B|{cell}")
    assert (scores(matches), scores(matches, "penalties")) == ([goals], [penalties])


@pytest.mark.parametrize("cell", ["2-1 pens 4-3", "5:4 (1:1, 1:0) i.E.", "1-0 (2-1)", "0.-0"])
def test_a_score_that_could_be_misread_is_refused(read, cell):
    with pytest.raises(ScorelineError, match="is not a score"):
        read("home|away|score", f"A|B|{cell}")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2:1", "10:0", "0:0", "15:30", "19:05", "02:00"], ["2-1", "10-0", "0-0", "", "", ""]),
        (["02:01:00", "04:00:00", "15:00:00"], ["2-1", "4-0", ""]),
        (["12:7", "9:14", "10:15"], ["12-7", "9-14", "10-15"]),
    ],
)
def test_kick_off_times_among_the_scores(read, cells, expected):
    assert scores(read("home,away,score", *(f"A,B,{cell}" for cell in cells))) == expected


PARTS = ["0", "12", "-", ":", ".", ",", "(", ")", "pen", "aet", "ht", "awd", "N", " "]


@given(st.lists(st.sampled_from(PARTS), max_size=12))
def test_any_score_reads_or_is_refused(parts):
    with suppress(ScorelineError):
        read_matches({"home": ["A"], "away": ["B"], "score": ["".join(parts)]})


HEADER = "home,away,score,status"


def test_statuses_can_be_given_their_meaning(read):
    rows = ("A,B,2-0,100", "B,C,1-0,Pause", "C,A,3-0,Wertung", "A,C,1-1,FT")
    given = {100: "finished", " pause": "unplayed", "Wertung": "awarded", "FT": "unplayed"}
    matches = read(HEADER, *rows, statuses=given)
    assert (scores(matches), scores(matches.rated())[0]) == (["2-0", "", "3-0", ""], "2-0")
    assert matches.columns["awarded"].tolist() == [False, False, True, False]


def test_a_given_status_vouches_for_a_run_of_goalless_draws(inputs):
    frame = pd.read_csv(inputs / "clean.csv").fillna(0).assign(status="Slut")
    assert read_matches(frame, statuses={"Slut": "finished"}).played.all()


@pytest.mark.parametrize("statuses", ["finished", ["FT"], {"FT": "over"}, {"FT": ["finished"]}])
def test_statuses_are_checked(read, statuses):
    for lines in ([HEADER, "A,B,1-0,FT"], ["home,away,hg,ag", "A,B,1,0"], ["home,away", "A,B"]):
        with pytest.raises(ScorelineError, match="status"):
            read(*lines, statuses=statuses)


@pytest.mark.parametrize(
    ("rows", "proposal"),
    [
        (
            ["A,B,2-0,Slut", "B,C,1-1,Slut", "C,A,1-0,Paus"],
            {"Slut": "finished", "Paus": "unplayed"},
        ),
        (["A,B,2-0,FT", "B,C,1-1,FT", "C,A,1-0,Paus"], {"Paus": "unplayed"}),
        # One round could be all at half-time, or all over.
        (["A,B,2-0,Paus", "C,D,1-1,Paus", "E,F,1-0,Paus"], None),
        (["A,B,2-0,Paus", "C,D,1-1,Paus", "E,F,1-0,FT"], None),
        # These could be abandoned, or over after extra time.
        (["A,B,2-0,FT", "B,C,1-1,FT", "C,D,1-1,FT", "C,A,1-0,Avbr", "A,D,1-0,Avbr"], None),
    ],
)
def test_only_a_usual_status_that_a_team_has_twice_is_proposed_as_finished(read, rows, proposal):
    assert remedy_of(read, HEADER, *rows).get("statuses") == proposal


def test_a_minute_of_play_is_no_result(read):
    assert scores(read(HEADER, "A,B,2-0,FT", "B,C,1-0,67'", "D,A,1-1,45+2'")) == ["2-0", "", ""]
