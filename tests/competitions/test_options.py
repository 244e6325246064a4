"""Options by division, overtime, forfeits, and a team's opponents."""

import pandas as pd
import pytest
from known_strengths import assert_within_error, known_fit, season_of

import scoreline as sl

FOUR = known_fit({"A": 2.0, "B": 1.0, "C": 1.4, "D": 0.7})
HOCKEY = sl.Rules(overtime_win=2, overtime_loss=1, meetings=0)


@pytest.fixture(scope="module")
def belgium_and_a_stranger(shared):
    """Belgium's season, and the same again under names that no preset knows."""
    frame = sl.read_matches(shared / "data" / "competitions" / "2024-25_be.1.json").to_frame()
    stranger = frame.assign(competition="Other League")
    for side in ("home", "away"):
        number = {team: at for at, team in enumerate(sorted(set(frame["home"])))}
        stranger[side] = [f"Town {number[team]}" for team in frame[side]]
    return sl.read_matches(pd.concat([frame, stranger])), frame["competition"][0]


def leaders(table):
    return table.groupby("division")["points"].first().to_dict()


def test_an_option_for_all_leaves_a_preset_alone(belgium_and_a_stranger):
    matches, belgium = belgium_and_a_stranger
    # Union won 55 points and then 28, and kept half of the first, rounded up.
    table = sl.table(matches, carry="all")
    assert leaders(table)[belgium] == 56
    assert table.query("division == 'Other League'")["points"].max() > 80


def test_an_option_may_be_aimed_at_a_preset(belgium_and_a_stranger):
    matches, belgium = belgium_and_a_stranger
    table = sl.table(matches, carry={belgium: "all", "Other League": "half-up"})
    assert leaders(table)["Other League"] == 56 < leaders(table)[belgium]
    with pytest.raises(sl.ScorelineError, match="unknown division 'Nowhere'"):
        sl.table(matches, carry={"Nowhere": "all"})


def test_zones_are_sums_of_places():
    zones = {"promotion": (1, 2), "relegation": (-1, -1)}
    season = season_of(["A B 1 0", "C D 0 0"])
    outlook = sl.simulate(FOUR, season, runs=500, seed=1, meetings=2, zones=zones)
    frame, places = outlook.to_frame(), outlook.positions()
    assert outlook.zones == {"promotion": (1, 2), "relegation": (4, 4)}
    assert list(frame["promotion"]) == pytest.approx(list(places[1] + places[2]))
    assert list(frame["relegation"]) == pytest.approx(list(places[4]))


def test_a_win_in_overtime_shares_the_points():
    season = season_of(["A B 3 2", "C D 3 2", "A C 1 1"], status=["FT", "OT", "SO"])
    frame = season.to_frame().assign(shootout_winner=[None, None, "C"])
    table = sl.table(frame, HOCKEY).set_index("team")
    assert table["points"].to_dict() == {"A": 4, "B": 0, "C": 4, "D": 1}
    assert table["won"].to_dict() == {"A": 1, "B": 0, "C": 2, "D": 0}
    assert sl.table(frame, sl.Rules(meetings=0)).set_index("team")["points"]["D"] == 0


def test_a_simulated_draw_goes_to_overtime():
    runs = 20_000
    outlook = sl.simulate(FOUR, season_of(["A B"]), HOCKEY, runs, seed=1)
    grid = FOUR.strengths.grid("A", "B", size=25)
    draw, win = grid.trace(), sum(grid[goals, :goals].sum() for goals in range(25))
    expected = outlook.to_frame()["expected_points"]
    assert expected.sum() == pytest.approx(3)
    assert expected["A"] == pytest.approx(3 * win + 1.5 * draw, abs=0.03)
    assert_within_error([outlook.to_frame()["title"]["A"]], [win + draw / 2], runs)


def test_a_double_forfeit_is_a_loss_for_both(shared):
    matches = sl.read_matches(shared / "inputs" / "field2" / "double_forfeit.csv")
    table = sl.table(matches).set_index("team")
    assert table.loc["Tarnside", ["won", "drawn", "lost", "points"]].tolist() == [1, 0, 2, 3]
    assert table.loc["Quillby", ["won", "drawn", "lost", "points"]].tolist() == [1, 1, 1, 4]
    assert len(matches.rated()) == 5


def test_opponents_in_an_open_draw():
    runs = 6_000
    semi_final = {"name": "semi_final", "teams": list("ABCD"), "draw": "open"}
    cup = sl.Format({"rounds": [semi_final, {"name": "final"}]})
    outlook = sl.simulate_tournament(FOUR, cup, runs=runs, seed=1)
    by_round = dict(list(outlook.opponents("a").groupby("stage")))
    assert sorted(by_round["semi_final"]["opponent"]) == list("BCD")
    assert_within_error(by_round["semi_final"]["chance"], [1 / 3] * 3, runs)
    assert by_round["final"]["chance"].sum() == pytest.approx(outlook.to_frame()["final"]["A"])
    assert by_round["final"]["if_reached"].sum() == pytest.approx(1)


def test_a_league_has_no_opponents_to_draw():
    with pytest.raises(sl.ScorelineError, match="no knockout"):
        sl.simulate(FOUR, season_of(["A B"]), HOCKEY, 10).opponents("A")
