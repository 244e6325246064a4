import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_strengths import assert_within_error, known_fit, season_of

import scoreline as sl
from scoreline.data import demo_league, season_numbers
from scoreline.families.poisson import Poisson, Skellam

RUNS = 200_000
SMALL = known_fit({"A": 0.5, "B": 0.4, "C": 0.3, "D": 0.45})
PLAYED = ["A B 1 0", "B A 1 0", "A C 0 0", "C A 1 1", "A D 1 0"]
PLAYED += ["B C 1 1", "B D 0 1", "D B 0 1", "C D 1 0", "D C 0 0"]
LEFT = [("D", "A"), ("C", "B")]


@pytest.fixture(scope="module")
def demo():
    return sl.fit(demo_league())


@pytest.fixture(scope="module")
def season():
    matches = demo_league()
    return matches.take(season_numbers(matches) == 2).compact()


def enumerate_season(key):
    """Every way the small league can end: its chance, scores, points and each team's places."""
    known = [(home, away, int(x), int(y)) for home, away, x, y in map(str.split, PLAYED)]
    grids = [SMALL.strengths.grid(*pair) for pair in LEFT]
    for first, second in itertools.product(np.ndindex(8, 8), repeat=2):
        games = [*known, (*LEFT[0], *first), (*LEFT[1], *second)]
        games += [(away, home, y, x) for home, away, x, y in games]

        def record(team, among="ABCD", games=games):
            own = [(x, y) for t, rival, x, y in games if t == team and rival in among]
            return tuple(
                np.sum([(0, 0, 0)] + [(3 * (x > y) + (x == y), x - y, x) for x, y in own], 0)
            )

        whole = {team: record(team) for team in "ABCD"}
        keys = [
            key(whole[team], record(team, [t for t in whole if whole[t][0] == whole[team][0]]))
            for team in "ABCD"
        ]
        places = np.zeros((4, 4))
        for team, own in enumerate(keys):
            above, level = sum(other > own for other in keys), keys.count(own)
            places[team, above : above + level] = 1 / level
        yield grids[0][first] * grids[1][second], first, [whole[t][0] for t in "ABCD"], places


@pytest.mark.parametrize(
    ("rules", "key"),
    [
        ("points-only", lambda whole, mini: whole[0]),
        ("goal-difference", lambda whole, mini: whole),
        ("head-to-head", lambda whole, mini: (whole[0], *mini[:2], *whole[1:])),
    ],
)
def test_a_small_league_agrees_with_enumeration(rules, key):
    chance, first, points, places = map(np.array, zip(*enumerate_season(key), strict=True))
    outlook = sl.simulate(SMALL, season_of(PLAYED), rules, RUNS, seed=1)
    frame = outlook.to_frame().sort_index()
    assert_within_error(outlook.positions().sort_index(), np.tensordot(chance, places, 1), RUNS)
    assert_within_error(frame["title"], chance @ places[:, :, 0], RUNS)
    assert_within_error(outlook.outright().sort_index(), chance @ (places[:, :, 0] == 1), RUNS)
    assert_within_error(outlook.tie_at_top, chance @ (places[:, :, 0].max(axis=1) < 1), RUNS)
    assert np.allclose(frame["expected_points"], chance @ points, atol=0.015)
    for team, (low, high) in enumerate(outlook.points_interval(0.5).sort_index().values):
        assert chance @ (points[:, team] < low) <= 0.25 < chance @ (points[:, team] <= low)
        assert chance @ (points[:, team] > high) <= 0.25 < chance @ (points[:, team] >= high)

    stakes = outlook.importance("B", "title").set_index("home").loc["D"]
    for sign, outcome, column in ((1, "home", "if_home_win"), (0, "draw", "if_draw")):
        given = chance * (np.sign(first[:, 0] - first[:, 1]) == sign)
        exact = np.tensordot(given / given.sum(), places, 1)
        assert_within_error(stakes[column], exact[1, 0], RUNS * given.sum())
        held = sl.simulate(SMALL, season_of(PLAYED), rules, 50_000, 2, what_if={LEFT[0]: outcome})
        assert_within_error(held.positions().sort_index(), exact, 50_000)


def test_a_supposed_score_is_the_same_as_a_played_one():
    played = sl.simulate(SMALL, season_of([*PLAYED, "D A 2 0"]), "la-liga", 2_000, seed=1)
    for result in ("2-0", (2, 0)):
        supposed = sl.simulate(
            SMALL, season_of(PLAYED), "la-liga", 2_000, seed=1, what_if={("d", "a"): result}
        )
        pd.testing.assert_frame_equal(supposed.to_frame(), played.to_frame())
        assert "what if: D v A ends in 2-0" in supposed.notes


def test_an_outcome_that_never_comes_up_is_still_held():
    fit = known_fit({"A": 20.0, "B": 0.01})
    outlook = sl.simulate(
        fit, season_of(["A B"]), runs=50, meetings=0, what_if={("A", "B"): "away"}
    )
    assert outlook.to_frame()["expected_points"].to_dict() == {"B": 3, "A": 0}


def test_a_play_off_is_an_even_chance():
    season = season_of(["A B 3 0", "B A 1 0"], date=["2023-09-01", "2024-01-01"])
    outlook = sl.simulate(SMALL, season, "serie-a", 20_000, seed=1)
    assert outlook.tie_at_top == 1
    assert_within_error(outlook.to_frame()["title"], 0.5, 20_000)
    earlier = replace(season, date=season.date - np.timedelta64(730, "D"))
    assert sl.simulate(SMALL, earlier, "serie-a", 100).to_frame().loc["A", "title"] == 1


def test_a_goal_difference_model_skips_goals_scored():
    fit = known_fit(SMALL.strengths.rates, Skellam())
    with pytest.warns(sl.ScorelineWarning, match="skipped: goals-scored"):
        found = sl.simulate(fit, season_of(PLAYED), "goal-difference", 5_000, seed=1)
    expected = sl.simulate(
        SMALL, season_of(PLAYED), sl.Rules(tie_breaks=["goal-difference"]), 5_000, 1
    )
    pd.testing.assert_frame_equal(found.positions(), expected.positions())


def test_matches_moved_into_the_valid_region_are_reported():
    class NeedsGoals(Poisson):
        def valid(self, eta):
            return eta[1] > np.log(0.45)

        def nearest_valid(self, eta):
            return eta[0], np.where(self.valid(eta), eta[1], np.log(30))

    with pytest.warns(sl.ScorelineWarning, match="in 50% of simulated matches"):
        outlook = sl.simulate(
            known_fit(SMALL.strengths.rates, NeedsGoals()), season_of(PLAYED), runs=100
        )
    team = outlook.to_frame().loc["B"]
    assert team["expected_points"] == team["points"] + 3


def test_threads_change_nothing_and_the_seed_repeats(demo):
    first = sl.simulate(demo, rules="la-liga", runs=9_001, jobs=1)
    again = sl.simulate(demo, rules="la-liga", runs=9_001, seed=first.seed, jobs=3)
    pd.testing.assert_frame_equal(first.to_frame(), again.to_frame(), check_exact=True)
    other = sl.simulate(demo, rules="la-liga", runs=9_001, seed=first.seed ^ 1)
    assert not first.positions().equals(other.positions())
    assert np.allclose(first.positions().sum(axis=0), 1)
    assert np.allclose(first.positions().sum(axis=1), 1)
    assert np.allclose(first.to_frame()[["title", "relegation"]].sum(), [1, 3])


def test_the_monte_carlo_error_is_the_spread_between_seeds():
    season = season_of(PLAYED)
    outlooks = [sl.simulate(SMALL, season, "la-liga", 500, seed) for seed in range(60)]
    columns = ["expected_points", "title"]
    spread = np.std([o.to_frame().loc["A", columns] for o in outlooks], axis=0, dtype=float)
    assert np.allclose(outlooks[0].monte_carlo_error().loc["A", columns], spread, rtol=0.3)


@pytest.mark.parametrize(
    ("family", "method"),
    [
        (None, None),
        ("dixon-coles", "ml"),
        ("negative-binomial", "shrunk"),
        ("skellam", "dynamic"),
        ("gpdd", "shrunk"),
    ],
)
def test_expected_points_are_those_of_the_match_forecasts(season, family, method):
    fit = sl.fit(season, family, method=method)
    frame = sl.simulate(fit, rules="premier-league", runs=5_000, seed=1).to_frame()
    odds, fixtures = fit.predict(), season.fixtures().to_frame()
    gained = sum(
        pd.Series(3 * wins + odds.draw).groupby(fixtures[side]).sum()
        for side, wins in (("home", odds.home_win), ("away", odds.away_win))
    )
    # Maximum likelihood forecasts a match at its estimate, while a run draws from around it.
    allowed = 0.9 if method == "ml" else 0.5
    assert np.abs(frame["expected_points"] - frame["points"] - gained).max() < allowed


def test_uncertain_strengths_widen_the_intervals(demo, season):
    early = season.take(slice(40))
    fit = sl.fit(early)
    odds = fit.predict(season.as_unplayed())
    frame = sl.simulate(fit, early, "premier-league", 5_000, 1, replay=True).to_frame()
    variance = 9 * odds.home_win + odds.draw - (3 * odds.home_win + odds.draw) ** 2
    independent = 2 * 1.2816 * np.sqrt(38 * variance.mean())
    assert (frame["points_high"] - frame["points_low"]).mean() > 1.2 * independent


def test_inferred_fixtures_are_the_missing_ones_on_plausible_days(demo, season):
    outlook = sl.simulate(demo, season.results(), runs=10)
    assert "the 150 remaining fixtures were inferred from a double round robin" in outlook.notes
    found, real = outlook.importance(), season.fixtures().to_frame()
    assert set(zip(found.home, found.away, strict=True)) == set(
        zip(real.home, real.away, strict=True)
    )
    assert found["date"].min() > season.results().date.max()
    assert abs(found["date"].max() - real["date"].max()) < pd.Timedelta(days=10)


def test_a_list_of_only_the_next_round_is_completed(demo, season):
    assert "the 150 remaining fixtures come from the file" in sl.simulate(demo, runs=10).notes
    with pytest.warns(sl.ScorelineWarning, match="10 remaining .* file; 140 more were inferred"):
        sl.simulate(demo, season.take(slice(240)), "goal-difference", runs=10)
    listed = sl.simulate(demo, season.take(slice(240)), runs=100, meetings=0).to_frame()
    assert (listed["expected_points"] <= listed["points"] + 3).all()


def test_one_round_is_enough_to_start_from(demo, season):
    with pytest.warns(sl.ScorelineWarning, match="of 16 teams; list a fixture for any yet to"):
        sl.simulate(demo, season.take(slice(8)), runs=10)
    outlook = sl.simulate(demo, season.take(slice(10)), runs=100)
    assert len(outlook.divisions) == 1 and "370 remaining" in outlook.notes[-1]


def test_other_schedules_are_taken_as_listed_or_refused(shared):
    folder = shared / "data" / "openfootball"
    fit = sl.fit(folder / "2025_mls.json", method="shrunk")
    assert "the 346 remaining fixtures come from the file" in sl.simulate(fit, runs=10).notes
    thrice = season_of(
        ["A B 1 0", "B A 0 0", "A B 2 0", "B C 0 0"],
        date=pd.date_range("2020-01-01", periods=4, freq="7D"),
    )
    with pytest.raises(sl.ScorelineError, match="cannot be inferred"):
        sl.simulate(SMALL, thrice)
    assert "8 remaining" in sl.simulate(SMALL, thrice, runs=10, meetings=4).notes[1]


@pytest.mark.parametrize("meetings", [1, 2, 3])
def test_a_replay_under_another_structure(meetings):
    fit = known_fit(dict.fromkeys("ABCD", 1e-9))
    rules = sl.Rules(win=5, draw=2)
    frame = sl.simulate(
        fit, season_of(PLAYED), rules, 10, replay=True, meetings=meetings
    ).to_frame()
    assert set(frame["played"]) == {0} and set(frame["expected_points"]) == {2 * 3 * meetings}


def test_as_of_hides_later_results_from_the_fit_too(demo, season):
    day = str(season.date[100])
    cut = sl.simulate(demo, runs=50, seed=1, as_of=day)
    earlier = sl.fit(demo.matches.before(day), demo.options.family, method=demo.options.method)
    by_hand = sl.simulate(earlier, demo.matches, runs=50, seed=1, as_of=day)
    assert set(cut.to_frame()["played"]) == {10}
    assert cut.to_frame().equals(by_hand.to_frame())
    assert not any("hindsight" in note for note in cut.notes)
    with pytest.warns(sl.ScorelineWarning, match="hindsight"):
        sl.simulate(demo, season.take(slice(100)), runs=10)
    blind = sl.simulate(sl.fit(season.take(slice(100))), season, runs=10, as_of=day)
    assert not any("hindsight" in note for note in blind.notes)


def test_a_finished_season_is_its_table(demo):
    matches = demo_league()
    finished = matches.take(season_numbers(matches) == 1)
    deductions = {finished.compact().teams[0]: 12}
    outlook = sl.simulate(demo, finished, "la-liga", 10, deductions=deductions)
    table = sl.table(finished, "la-liga", deductions)
    assert list(outlook.to_frame().index) == list(table["team"])
    assert list(outlook.points_interval(0.9)["low"]) == list(table["points"])
    assert outlook.importance().empty


def test_each_division_has_its_own_race(shared):
    files = sorted((shared / "data" / "openfootball").glob("202[34]-*_en.*.json"))
    matches = sl.read_matches(*files)
    fit = sl.fit(matches.take(matches.date < np.datetime64("2025-01-01")))
    outlook = sl.simulate(fit, runs=1_000, seed=1)
    frame = outlook.to_frame()
    assert sorted(frame.groupby("division").size()) == [20, 24]
    assert np.allclose(frame.groupby("division")["title"].sum(), 1)
    alone = sl.simulate(fit, runs=1_000, seed=1, division="English Premier League")
    assert outlook.divisions["English Premier League"].to_frame().equals(alone.to_frame())
    assert set(outlook.importance("Leeds United FC")["team"]) == {"Leeds United FC"}


def test_intervals_cover_real_final_points(shared):
    """Six of the seasons that benchmarks/season_calibration.py scores, so the band is wider."""
    covered = []
    for league in ("premier-league", "la-liga", "serie-a"):
        files = sorted((shared / "data" / "leagues" / league).glob("*.csv"))
        matches = sl.read_matches(*files[-5:])
        for number in (3, 4):
            season = matches.take(season_numbers(matches) == number)
            final = sl.table(season, league).set_index("team")["points"]
            for day in season.date[[95, 190]]:
                fit = sl.fit(matches.take(matches.date < day))
                interval = sl.simulate(fit, None, league, 2_000, seed=1).points_interval(0.8)
                covered += list(final[interval.index].between(interval["low"], interval["high"]))
    assert 0.72 < np.mean(covered) < 0.9


def test_memory_does_not_grow_with_runs(demo):
    sl.simulate(demo, runs=10)
    peaks = []
    for runs in (5_000, 100_000):
        tracemalloc.start()
        sl.simulate(demo, runs=runs, jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0] < 50e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 0}, "runs must be"),
        ({"runs": 10**12}, "runs must be"),
        ({"seed": -1}, "seed must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"meetings": 1000}, "meetings must be"),
        ({"as_of": "2020-01-01"}, "needs matches with dates"),
        ({"division": "North"}, "unknown division"),
        ({"rules": 3}, "preset's name"),
        ({"what_if": ["A"]}, "maps"),
        ({"what_if": {("A", "Z"): "1-0"}}, "'Z' does not play in these matches"),
        ({"what_if": {("A", "A"): "1-0"}}, "no match A v A"),
        ({"what_if": {("D", "A"): "win"}}, "a result is"),
        ({"what_if": {("D", "A"): (1, -1)}}, "goals must be"),
    ],
)
def test_faulty_options_are_refused(options, message):
    with pytest.raises(sl.ScorelineError, match=message):
        sl.simulate(SMALL, season_of(PLAYED), **options)
