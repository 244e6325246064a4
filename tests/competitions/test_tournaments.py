import itertools

import numpy as np
import pandas as pd
import pytest
from known_strengths import assert_within_error, known_fit, season_of

import scoreline as sl
from scoreline.competitions import read_format

RUNS = 200_000
FIT = known_fit({"A": 1.3, "B": 0.7, "C": 1.0, "D": 0.5, "E": 0.9, "F": 0.6})
FOUR = (
    '[[rounds]]\nname = "semi"\nties = [["A", "B"], ["C", "D"]]\n{}\n[[rounds]]\nname = "final"\n'
)


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "cup.toml").write_text(text)
        return tmp_path / "cup.toml"

    return write


def single(a, b, neutral=False, extra_time=True):
    """The exact chance that the home side goes through."""
    grid, extra = FIT.strengths.grid(a, b, neutral), FIT.strengths.grid(a, b, neutral, length=1 / 3)
    after = np.tril(extra, -1).sum() + np.trace(extra) / 2 if extra_time else 0.5
    return np.tril(grid, -1).sum() + np.trace(grid) * after


def double(a, b, away_goals, first_leg=None):
    """The exact chance that the side at home first goes through."""
    first = FIT.strengths.grid(a, b)
    if first_leg:
        first = np.zeros_like(first)
        first[first_leg] = 1
    grids = first, FIT.strengths.grid(b, a), FIT.strengths.grid(b, a, length=1 / 3, size=7)
    a1, b1, b2, a2, b3, a3 = np.indices(sum((grid.shape for grid in grids), ()), sparse=True)
    normal = 100 * (a1 + a2 - b1 - b2) + away_goals * (a2 - b1)
    extra = 100 * (a3 - b3) + away_goals * a3
    through = (np.sign(np.where(normal != 0, normal, extra)) + 1) / 2
    return np.einsum("ab,cd,ef,abcdef->", *grids, through)


def champions(semi, final):
    reach = {"A": semi("A", "B"), "C": semi("C", "D")}
    reach |= {"B": 1 - reach["A"], "D": 1 - reach["C"]}
    title = dict.fromkeys("ABCD", 0.0)
    for top, bottom in itertools.product("AB", "CD"):
        title[top] += reach[top] * reach[bottom] * final(top, bottom)
        title[bottom] += reach[top] * reach[bottom] * (1 - final(top, bottom))
    return pd.DataFrame({"semi": 1.0, "final": reach, "champion": title}).sort_index()


def with_host(a, b):
    return 1 - single(b, a) if b == "D" else single(a, b, neutral=True)


@pytest.mark.parametrize(
    ("head", "settings", "semi", "final"),
    [
        ("", "", single, single),
        ("", "extra_time = false", lambda a, b: single(a, b, extra_time=False), single),
        ('neutral = true\nhosts = ["D"]\n', "", with_host, with_host),
        ("", "legs = 2", lambda a, b: double(a, b, False), single),
        ("", "legs = 2\naway_goals = true", lambda a, b: double(a, b, True), single),
    ],
)
def test_a_small_bracket_agrees_with_enumeration(written, head, settings, semi, final):
    outlook = sl.simulate_tournament(FIT, written(head + FOUR.format(settings)), runs=RUNS, seed=1)
    assert_within_error(outlook.to_frame().sort_index(), champions(semi, final), RUNS)


def test_resuming_between_the_legs(written):
    cup = written(FOUR.format("legs = 2\naway_goals = true"))
    results = season_of(["B A 2 1", "C D 1 1", "D C 0 0"])
    frame = sl.simulate_tournament(FIT, cup, results, RUNS, seed=1).to_frame()
    assert_within_error(frame.loc["B", "final"], double("B", "A", True, (2, 1)), RUNS)
    assert frame.loc["D", "final"] == 1


def test_groups_and_a_final_agree_with_enumeration(written):
    cup = written(
        'rules = "points-only"\nneutral = true\n'
        '[groups]\nX = ["A", "B", "C"]\nY = ["D", "E", "F"]\n'
        '[[rounds]]\nname = "final"\nties = [["1X", "1Y"]]'
    )
    top = dict.fromkeys("ABCDEF", 0.0)
    for group in ("ABC", "DEF"):
        pairs = list(itertools.combinations(group, 2))
        grids = [FIT.strengths.grid(*pair, neutral=True) for pair in pairs]
        odds = [{3: np.tril(g, -1).sum(), 1: np.trace(g), 0: np.triu(g, 1).sum()} for g in grids]
        for outcomes in itertools.product((3, 1, 0), repeat=3):
            points, chance = dict.fromkeys(group, 0), 1.0
            for (a, b), outcome, own in zip(pairs, outcomes, odds, strict=True):
                points[a] += outcome
                points[b] += {3: 0, 1: 1, 0: 3}[outcome]
                chance *= own[outcome]
            best = [team for team in group if points[team] == max(points.values())]
            for team in best:
                top[team] += chance / len(best)
    title = [
        top[a] * sum(top[b] * single(a, b, True) for b in ("DEF" if a in "ABC" else "ABC"))
        for a in "ABCDEF"
    ]
    outlook = sl.simulate_tournament(FIT, cup, runs=RUNS, seed=1)
    assert_within_error(outlook.positions().sort_index()[1], list(top.values()), RUNS)
    assert_within_error(outlook.to_frame().sort_index()["champion"], title, RUNS)


BEST = """
[groups]
X = ["A", "B"]
Y = ["C", "D"]
Z = ["E", "F"]
[allocation]
"X/Z" = {}
[[rounds]]
name = "play_off"
ties = [["1Y", "2X/Z/Y"], ["1X", "2X/Y/Z"]]
[[rounds]]
name = "semi"
ties = [["W1", "W2"]]
[[rounds]]
name = "final"
ties = [["1Z", "W1"]]
"""


@pytest.mark.parametrize(("allocation", "rival"), [('["X", "Z"]', "B"), ('["Z", "X"]', "F")])
def test_best_placed_teams_follow_the_allocation_and_byes_wait(written, allocation, rival):
    cup, groups = written(BEST.format(allocation)), ["A B 2 1", "C D 3 0", "E F 1 0"]
    frame = sl.simulate_tournament(FIT, cup, season_of(groups), 50_000, seed=1).to_frame()
    assert frame["play_off"].to_dict() == {"A": 1, "B": 1, "C": 1, "D": 0, "E": 0, "F": 1}
    assert frame.loc["E", "final"] == 1
    assert_within_error(frame.loc["C", "semi"], single("C", rival), 50_000)
    drawn = sl.simulate_tournament(FIT, cup, season_of([*groups, "C F"]), 50_000, seed=1)
    assert_within_error(drawn.to_frame().loc["A", "semi"], single("A", "B"), 50_000)


def test_known_pairings_settle_what_lots_decided(written):
    cup = written(
        '[groups]\nX = ["A", "B"]\nY = ["C", "D"]\n[[rounds]]\nname = "semi"\n'
        'ties = [["1X", "2Y"], ["1Y", "2X"]]\n[[rounds]]\nname = "final"'
    )
    results = season_of(["A B 0 0", "C D 1 0", "B D 1 0"])
    frame = sl.simulate_tournament(FIT, cup, results, 50_000, seed=1).to_frame()
    assert frame.loc["B", "final"] == 1
    assert_within_error(frame.loc["C", "final"], single("C", "A"), 50_000)
    with pytest.raises(sl.ScorelineError, match="1 of its results are missing"):
        sl.simulate_tournament(FIT, cup, season_of(["A B 0 0", "B D 1 0"]))


@pytest.fixture(scope="module")
def internationals(shared):
    matches = sl.read_matches(shared / "data" / "international")
    return matches.take(matches.date > np.datetime64("2019-01-01")).compact()


@pytest.fixture(scope="module")
def before_2022(internationals):
    return sl.fit(internationals.take(internationals.date < np.datetime64("2022-11-20")))


def test_the_world_cup_from_the_start(before_2022):
    first, second = (
        sl.simulate_tournament(before_2022, "world-cup-2022", runs=20_000, seed=1, jobs=jobs)
        for jobs in (1, 2)
    )
    frame = first.to_frame()
    assert frame.equals(second.to_frame())
    assert np.allclose(frame.iloc[:, 2:].sum(), [16, 8, 4, 2, 1])
    assert np.allclose(frame.groupby("group")["round_of_16"].sum(), 2)
    assert "Brazil" in frame.index[:3]
    assert first.monte_carlo_error().to_numpy().max() < 0.004


def test_the_world_cup_resumes_from_either_source(shared, internationals, before_2022):
    cup = sl.read_matches(shared / "data" / "openfootball" / "worldcup_2022.json")
    for results in (cup, internationals):
        outlook = sl.simulate_tournament(before_2022, "world-cup-2022", results, runs=10)
        frame = outlook.to_frame()
        assert list(frame.index[:2]) == ["Argentina", "France"] and frame["champion"].max() == 1
        assert set(frame.index[frame["semi_final"] > frame["final"]]) == {"Croatia", "Morocco"}
        assert not any("no such tie" in note for note in outlook.notes)
    midway = sl.simulate_tournament(before_2022, "world-cup-2022", cup.take(slice(56)), 2_000, 1)
    frame = midway.to_frame()
    assert (frame["quarter_final"] == 1).sum() == (frame["champion"] > 0).sum() == 8
    assert frame.loc[["Croatia", "Brazil"], "semi_final"].sum() == pytest.approx(1)
    again = sl.simulate_tournament(before_2022, "world-cup-2022", cup, 2_000, 1, replay=True)
    assert 0 < again.to_frame().loc["Germany", "round_of_16"] < 1


def test_twelve_groups_and_eight_best_thirds_lead_to_the_real_bracket(shared, written):
    cup = sl.read_matches(shared / "data" / "openfootball" / "worldcup_2026.json")
    groups = cup.to_frame()[:72].groupby("group")
    assert len(groups) == 12
    ties = (
        "1E 3A/B/C/D/F,1I 3C/D/F/G/H,2A 2B,1F 2C,2K 2L,1H 2J,1D 3B/E/F/I/J,1G 3A/E/H/I/J,"
        "1C 2F,2E 2I,1A 3C/E/F/H/I,1L 3E/H/I/J/K,1J 2H,2D 2G,1B 3E/F/G/I/J,1K 3D/E/I/J/L"
    )
    lines = ['rules = "head-to-head"', "[groups]"]
    lines += [f"{name[-1]} = {sorted({*rows.home, *rows.away})}" for name, rows in groups]
    lines += ['[[rounds]]\nname = "32"', f"ties = {[tie.split() for tie in ties.split(',')]}"]
    lines += [f'[[rounds]]\nname = "{teams}"' for teams in (16, 8, 4, 2)]
    path, fit = written("\n".join(lines)), known_fit(dict.fromkeys(cup.teams, 1.0))
    frame = sl.simulate_tournament(fit, path, cup.take(slice(72)), 200, seed=1).to_frame()
    assert set(frame.index[frame["32"] == 1]) == set(cup.take(slice(72, 88)).compact().teams)
    finished = sl.simulate_tournament(fit, path, cup, 10)
    assert finished.to_frame()["champion"].max() == 1
    assert finished.notes == (
        "resumed after 103 matches",
        "play-off or knockout matches left out: 1, such as France v England",
    )


def test_later_matches_tell_who_won_a_shoot_out(internationals, before_2022):
    bare = internationals.to_frame().drop(columns="shootout_winner")
    with pytest.warns(sl.ScorelineWarning, match="toss-up: Argentina v France$"):
        frame = sl.simulate_tournament(before_2022, "world-cup-2022", bare, 2_000, 1).to_frame()
    assert frame.loc["Croatia", "semi_final"] == 1
    assert_within_error(frame["champion"][:2], 0.5, 2_000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("groups = {}", "go with `rounds`"),
        ("rounds = []", "no rounds"),
        ('start = "June"\n' + FOUR.format(""), "a date without quotes"),
        ('hosts = ["Q"]\n' + FOUR.format(""), "must name teams that play"),
        (FOUR.format("legs = 3"), "legs must be"),
        (FOUR.format("away_goals = true"), "two legs"),
        (FOUR.format("leg = 2"), "unknown setting"),
        (FOUR.format("").replace('"D"', '"A"'), "more than once"),
        (FOUR.format("").replace(', "D"', ""), "two sides"),
        (FOUR.format("").replace("final", "semi"), "has that name"),
        (FOUR.format("") + 'ties = [["W1", "W3"]]', "no tie 3 in semi"),
        (FOUR.format("") + 'ties = [["W1", "E"]]', "no tie for semi:W2"),
        (FOUR.format("").split('[[rounds]]\nname = "final')[0], "single tie"),
        (BEST.format('["X", "Y"]'), "allocation X/Z"),
        (BEST.format('["X", "Z"]').replace("1Z", "3Z"), "no place 3"),
        (BEST.format('["X", "Z"]').replace("1Z", "2Z"), "also among the best"),
        (BEST.format('["X", "Z"]').replace("1Z", "1X"), "more than one tie"),
    ],
)
def test_faulty_tournaments_are_refused(written, text, message):
    with pytest.raises(sl.ScorelineError, match=message):
        read_format(written(text))
