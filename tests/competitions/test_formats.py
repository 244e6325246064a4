"""No fixture is invented where the data argues against it."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_strengths import known_fit, season_of

import scoreline as sl
from scoreline.competitions import read_format
from scoreline.data import demo_league, season_numbers

FIT = known_fit(dict.fromkeys("ABCDEFGH", 1.0))
ONCE = [f"{home} {away} 1 0" for home, away in itertools.combinations("ABCD", 2)]
OTHERS = [f"{home} {away} 1 0" for home, away in itertools.combinations("EFGH", 2)]


def days(count, apart):
    return pd.date_range("2024-08-01", periods=count, freq=f"{apart}D")


def simulate(season, **options):
    return sl.simulate(FIT, season, runs=10, seed=1, **options)


@pytest.mark.parametrize(
    "season",
    [
        season_of(ONCE, neutral=True),
        season_of(ONCE, competition="Baltic Cup"),
        season_of(ONCE, date=days(6, 50), season="2024/25"),
        season_of([*ONCE, "A B 2 0"], round=["1"] * 6 + ["Final"]),
        season_of(ONCE + OTHERS, group=["A"] * 6 + ["B"] * 6),
    ],
)
def test_a_finished_single_round_robin_stays_finished(season):
    outlook = simulate(season)
    assert outlook.finished and outlook.to_frame().loc["A", "expected_points"] == 9


def test_a_cup_group_may_have_return_matches():
    with pytest.warns(sl.ScorelineWarning, match="if return matches follow, set `meetings` to 2"):
        simulate(season_of(ONCE, competition="Baltic Cup", date=days(6, 1)))
    autumn = season_of(ONCE + OTHERS, competition="Europe Cup", date=[*days(6, 7)] * 2)
    with pytest.raises(sl.ScorelineError, match=r"more may follow.*`meetings`"):
        simulate(autumn)
    assert set(sl.table(autumn)["played"]) == {3}
    assert not simulate(autumn, meetings=2).finished


def test_a_league_at_half_way_is_completed_with_a_warning():
    with pytest.warns(sl.ScorelineWarning, match="half way; .* set `meetings` to 1"):
        assert not simulate(season_of(ONCE), rules="goal-difference").finished
    assert simulate(season_of(ONCE), meetings=1).finished
    assert "taken as final" in simulate(season_of(ONCE[:4] + ONCE[5:]), meetings=0).notes[-1]


def test_forgotten_results_do_not_pass_for_a_whole_schedule():
    outlook = simulate(season_of(ONCE, date=days(6, 7)), as_of="2024-08-02")
    assert "5 remaining fixtures come from the file; 6 more" in outlook.notes[-1]


@pytest.mark.parametrize(
    ("season", "sign"),
    [
        (season_of(ONCE[:4], competition="Friendly"), "fit no known format"),
        (season_of(ONCE[:4], neutral=True), "once or twice"),
        (season_of(ONCE[:4] + OTHERS[:4], group=["A"] * 4 + ["B"] * 4), "once or twice"),
    ],
)
def test_other_competitions_are_refused_until_meetings_are_given(season, sign):
    with pytest.raises(sl.ScorelineError, match=sign):
        simulate(season)
    assert not simulate(season, meetings=2).finished


def test_a_season_that_lacks_its_first_rounds_is_refused():
    matches = demo_league()
    late = matches.take(season_numbers(matches) == 2).take(slice(100, None))
    with pytest.raises(sl.ScorelineError, match="whole rounds are missing"):
        sl.simulate(sl.fit(matches), late, runs=10)


def test_a_division_that_cannot_be_simulated_costs_only_itself():
    both = season_of(ONCE[:4] + OTHERS[:4], competition=["North"] * 4 + ["South"] * 4)
    both = replace(
        both, date=np.array([*days(4, 7), *days(4, 7) - pd.Timedelta(days=200)], "M8[D]")
    )
    with pytest.warns(sl.ScorelineWarning, match="left out South: .* once or twice"):
        assert list(simulate(both, rules="goal-difference").divisions) == ["North"]
    for options in ({"what_if": {("F", "E"): "1-0"}}, {"rules": {"South": "head-to-head"}}):
        with pytest.raises(sl.ScorelineError, match=r"^South: "):
            simulate(both, **options)


@pytest.mark.parametrize(
    ("file", "team", "points", "zones"),
    [
        ("worldcup_2022.json", "Morocco", 7, ["group_winner"]),
        ("2024-25_uefa.cl.json", "Liverpool FC", 21, ["finish_first", "top_4", "bottom_3"]),
    ],
)
def test_first_stages_of_unknown_tournaments_are_final(shared, file, team, points, zones):
    matches = sl.read_matches(shared / "data" / "openfootball" / file)
    outlook = sl.simulate(sl.fit(matches.to_frame().assign(competition="Some Cup")), runs=10)
    (row,) = outlook.to_frame().filter(like=team, axis=0).to_dict("records")
    assert outlook.finished and row["expected_points"] == points and row[zones[0]] == 1
    assert list(row)[-len(zones) :] == zones


@pytest.mark.parametrize("name", ["English Premier League", "An Unknown League"])
def test_editing_a_format_changes_no_later_one(name):
    frame = demo_league().to_frame().assign(competition=name)
    before = sl.detect_format(frame).to_toml(), read_format("premier-league").to_toml()
    for edited in (sl.detect_format(frame), read_format("premier-league")):
        edited.settings["zones"]["invented"] = [1, 2]
    assert (sl.detect_format(frame).to_toml(), read_format("premier-league").to_toml()) == before
