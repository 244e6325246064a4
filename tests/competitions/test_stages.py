"""Each kind of stage against exact enumeration."""

import itertools
import math
import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from known_strengths import assert_within_error, known_fit, season_of

import scoreline as sl

RUNS = 60_000
FIT = known_fit({"A": 1.5, "B": 0.6, "C": 1.0, "D": 0.4, "E": 0.9, "F": 0.7})
# A table that ends A, B, C, D on 9, 6, 3 and 0 points.
LADDER = [f"{a} {b} 1 0" for a, b in itertools.combinations("ABCD", 2)]
TABLE = 'meetings = 1\n[[stages]]\nname = "league"\nkind = "table"\n'


def stage(name, settings="", kind="knockout"):
    return f'[[stages]]\nname = "{name}"\nkind = "{kind}"\n{settings}\n'


def play(text, rows=None, runs=RUNS, **options):
    season = None if rows is None else season_of(rows)
    return sl.simulate(FIT, season, sl.Format(tomllib.loads(text)), runs, 1, **options)


def check(outlook, zone, exact):
    chances = outlook.to_frame()[zone]
    assert_within_error(chances, [exact.get(team, 0) for team in chances.index], outlook.runs)
    assert chances.sum() == pytest.approx(sum(exact.values()), abs=1e-3)


def outcomes(home, away):
    grid = FIT.strengths.grid(home, away, size=16)
    return np.tril(grid, -1).sum(), np.trace(grid), np.triu(grid, 1).sum()


def on_penalties(home, away):
    """The chance that the home side goes through with no extra time."""
    win, draw, _ = outcomes(home, away)
    return win + draw / 2


def tie(home, away, beats=on_penalties):
    return [(home, away, beats(home, away)), (away, home, 1 - beats(home, away))]


def endings(points, matches):
    """Every outcome of the matches: its chance, and the points that it leaves."""
    odds = [outcomes(*match) for match in matches]
    for results in itertools.product(range(3), repeat=len(matches)):
        ended = dict(points)
        for (home, away), result in zip(matches, results, strict=True):
            ended[home] += (3, 1, 0)[result]
            ended[away] += (0, 1, 3)[result]
        yield math.prod(own[result] for own, result in zip(odds, results, strict=True)), ended


def orders(keys):
    """Every order of the teams by their keys, the highest first, with its chance by lot."""
    fitting = [
        order
        for order in itertools.permutations(keys)
        if all(keys[a] >= keys[b] for a, b in itertools.pairwise(order))
    ]
    return [(1 / len(fitting), order) for order in fitting]


@pytest.mark.parametrize(
    ("carry", "kept"),
    [
        ("all", lambda points: points),
        ("half-up", lambda points: math.ceil(points / 2)),
        ("half-down", lambda points: points // 2),
        ("none", lambda points: 0),
    ],
)
def test_a_split(carry, kept):
    split = f'groups = {{top = ["1..2"], bottom = ["3..4"]}}\nmeetings = 2\ncarry = "{carry}"'
    text = 'tie_breaks = ["half-point"]\n' + TABLE + stage("split", split, "table")
    outlook = play(text, ["A B 1 0", "A C 0 0", "B C 1 0", "D A 1 0", "B D", "C D"])
    places, points = Counter(), Counter()
    for chance, before in endings({"A": 4, "B": 3, "C": 1, "D": 3}, ["BD", "CD"]):
        for lot, order in orders(before):
            for first, (a, b) in ((1, order[:2]), (3, order[2:])):
                start = {team: kept(before[team]) for team in (a, b)}
                for more, after in endings(start, [(a, b), (b, a)]):
                    lost = {t: ("half" in carry) * (before[t] / 2 - start[t]) for t in after}
                    for last, final in orders({t: (after[t], lost[t]) for t in after}):
                        for place, team in enumerate(final, first):
                            places[team, place] += chance * lot * more * last
                            points[team] += chance * lot * more * last * after[team]
    exact = [[places[team, place] for place in range(1, 5)] for team in "ABCD"]
    assert_within_error(outlook.positions().sort_index(), exact, RUNS)
    expected = outlook.to_frame()["expected_points"].sort_index()
    assert np.allclose(expected, [points[team] for team in "ABCD"], atol=0.05)


def test_conferences_share_a_schedule_and_the_better_record_hosts_the_final():
    text = "tie_breaks = []\n"
    text += stage("season", 'conferences = {X = ["A", "B"], Y = ["C", "D"]}', "table")
    text += stage("final", 'ties = [["1X", "1Y"]]\nhome = "seed"\nextra_time = false')
    left, title = ["AB", "CD", "BC", "DA"], Counter()
    for chance, points in endings(dict.fromkeys("ABCD", 0), left):
        for lot, order in orders(points):
            firsts = [next(t for t in order if t in conference) for conference in ("AB", "CD")]
            seedings = orders({team: points[team] for team in firsts})
            for share, pair in seedings:
                for winner, _, more in tie(*pair):
                    title[winner] += chance * lot * share * more
    check(play(text, [" ".join(pair) for pair in left]), "champion", title)


def test_best_placed_teams_of_open_groups():
    text = "tie_breaks = []\n"
    text += stage("groups", 'groups = {X = ["A", "B"], Y = ["C", "D"], Z = ["E", "F"]}', "table")
    text += stage("semi", 'ties = [["1X", "2X/Y/Z"], ["1Y", "1Z"]]') + stage("final")
    through = Counter()
    for chance, points in endings(dict.fromkeys("ABCDEF", 0), ["AB", "CD", "EF"]):
        groups = [orders({team: points[team] for team in pair}) for pair in ("AB", "CD", "EF")]
        for standings in itertools.product(*groups):
            lot = chance * math.prod(share for share, _ in standings)
            for share, best in orders({order[1]: points[order[1]] for _, order in standings}):
                for team in (best[0], *(order[0] for _, order in standings)):
                    through[team] += lot * share
    check(play(text, ["A B", "C D", "E F"]), "semi", through)


def test_losers_go_on_and_a_bye_waits():
    plain = "\nextra_time = false"
    text = stage("first", 'ties = [["A", "B"], ["C", "D"]]' + plain)
    text += stage("second", 'ties = [["L1", "W2"]]' + plain)
    text += stage("third", 'ties = [["first:W1", "W1"]]' + plain)
    text += stage("final", 'ties = [["E", "W1"]]' + plain)
    title = Counter()
    for (upper, beaten, p), (lower, _, q) in itertools.product(tie("A", "B"), tie("C", "D")):
        for second, _, r in tie(beaten, lower):
            for third, _, s in tie(upper, second):
                for winner, _, t in tie("E", third):
                    title[winner] += p * q * r * s * t
    check(play(text), "champion", title)


def test_best_of_three():
    text = stage("final", 'ties = [["B", "C"]]\nbest_of = 3\nextra_time = false')
    home, away = on_penalties("B", "C"), 1 - on_penalties("C", "B")
    for rows, exact in (
        (None, home * away + (home * (1 - away) + (1 - home) * away) * home),
        (["B C 0 2"], away * home),
        (["B C 1 0", "C B 1 0"], home),
        (["B C 1 0", "C B 0 1", "B C"], 1),
    ):
        outlook = play(text, rows)
        check(outlook, "champion", {"B": exact, "C": 1 - exact})
    assert outlook.finished


def winners(pairings):
    """Each team's chance of winning its tie, where these pairings are equally likely."""
    through = Counter()
    for pairs in pairings:
        for pair in pairs:
            for winner, _, chance in tie(*pair):
                through[winner] += chance / len(pairings)
    return through


EVERY_DRAW = [(order[:2], order[2:]) for order in itertools.permutations("ABCD")]
SEEDED = [("AC", "BD"), ("AD", "BC")]


@pytest.mark.parametrize(
    ("settings", "rows", "pairings"),
    [
        ('teams = ["A", "B", "C", "D"]\ndraw = "open"', None, EVERY_DRAW),
        ('teams = ["A", "B", "C", "D"]\ndraw = "seeded"', None, SEEDED),
        ('teams = ["A", "B", "C", "D"]\ndraw = "reseed"', None, [("AD", "BC")]),
        ('teams = ["A", "B", "C", "D"]\ndraw = "open"', ["D A"], [("DA", "BC"), ("DA", "CB")]),
    ],
)
def test_draws_and_the_real_fixtures_that_override_them(settings, rows, pairings):
    text = stage("semi", settings + "\nextra_time = false") + stage("final")
    check(play(text, rows), "final", winners(pairings))


def test_pots():
    text = TABLE + stage("semi", 'ties = [["1..2", "3..4"], ["1..2", "3..4"]]\nextra_time = false')
    check(play(text + stage("final"), LADDER), "final", winners(SEEDED))


def test_reseeding_pairs_the_best_left_with_the_worst():
    ladder = [f"{a} {b} 1 0" for a, b in itertools.combinations("ABCDEF", 2)]
    text = TABLE + stage("first", 'ties = [["3", "6"], ["4", "5"]]\nextra_time = false')
    text += stage("semi", 'teams = ["W", "1..2"]\ndraw = "reseed"\nextra_time = false')
    through = Counter()
    for (one, _, p), (other, _, q) in itertools.product(tie("C", "F"), tie("D", "E")):
        for team, chance in winners([[("A", max(one, other)), ("B", min(one, other))]]).items():
            through[team] += p * q * chance
    check(play(text + stage("final"), ladder), "final", through)


@pytest.mark.parametrize("level", ["seed", "points"])
def test_the_better_seed_hosts_the_second_leg_and_wins_a_level_tie(level):
    settings = (
        f'ties = [["2", "3"]]\nlegs = 2\nhome = "seed"\nextra_time = false\nlevel = "{level}"'
    )
    first, second = FIT.strengths.grid("C", "B"), FIT.strengths.grid("B", "C")
    c1, b1, b2, c2 = np.indices(first.shape * 2, sparse=True)
    exact = np.einsum("ab,cd,abcd->", first, second, b1 + b2 >= c1 + c2)
    check(play(TABLE + stage("final", settings), LADDER), "champion", {"B": exact, "C": 1 - exact})
    level_tie = play(TABLE + stage("final", settings), [*LADDER, "C B 2 0", "B C 2 0"], 10)
    assert level_tie.status().loc["B", "champion"] == "clinched"


def test_a_lead_in_the_table_spares_the_play_off():
    settings = 'ties = [["1", "2"]]\nextra_time = false\nwalkover = {place = 1, lead = 4}'
    text, title = TABLE + stage("final", settings), Counter()
    # B's last match leaves it 3, 5 or 6 points behind A, and second in any case.
    rows = ["A B 1 0", "A C 5 0", "A D 5 0", "B C 9 0", "C D 0 0", "B D"]
    win, draw, loss = outcomes("B", "D")
    title["B"] = win * (1 - on_penalties("A", "B"))
    title["A"] = 1 - title["B"]
    assert win + draw + loss == pytest.approx(1)
    check(play(text, rows), "champion", title)
    assert play(text, [*rows[:-1], "B D 0 0"], 10).finished


def test_a_group_stage_fed_by_a_knockout():
    text = "tie_breaks = []\n" + stage("qualifier", 'ties = [["A", "B"]]\nextra_time = false')
    text += stage("league", 'teams = ["W", "C"]\nmeetings = 2', "table")
    title = Counter()
    for winner, _, p in tie("A", "B"):
        for q, points in endings({winner: 0, "C": 0}, [(winner, "C"), ("C", winner)]):
            for lot, order in orders(points):
                title[order[0]] += p * q * lot
    check(play(text), "title", title)


def test_what_ifs_and_importance_in_a_knockout():
    text = stage("semi", 'ties = [["A", "B"], ["C", "D"]]\nextra_time = false')
    text += stage("final", "extra_time = false")
    after = sum(chance * on_penalties("B", rival) for rival, _, chance in tie("C", "D"))
    stakes = play(text).importance("B", "champion").set_index("home").loc["A"]
    assert stakes["if_home_win"] == 0
    assert_within_error(stakes["if_away_win"], after, RUNS * outcomes("A", "B")[2])
    assert_within_error(stakes["if_draw"], after / 2, RUNS * outcomes("A", "B")[1])
    for result, exact in (("away", after), ("draw", after / 2), ("1-1", after / 2)):
        supposed = play(text, what_if={("A", "B"): result}).to_frame()
        assert_within_error(supposed.loc["B", "champion"], exact, RUNS)
    chain = {("A", "B"): "0-1", ("C", "D"): "home", ("B", "C"): "2-0"}
    assert play(text, runs=10, what_if=chain).status().loc["B", "champion"] == "clinched"
    with pytest.raises(sl.ScorelineError, match="no match B v C that is sure"):
        play(text, what_if={("B", "C"): "home"})


def test_another_result_in_the_table_undoes_the_play_offs_that_followed():
    text = TABLE + stage("final", 'ties = [["1", "2"]]')
    outlook = play(text, [*LADDER, "A B 0 1"], 500, what_if={("B", "C"): "0-1"})
    assert outlook.to_frame()["final"].to_dict() == {"A": 1, "C": 1, "B": 0, "D": 0}
    assert 0 < outlook.to_frame().loc["C", "champion"] < 1


def test_a_replay_settles_a_drawn_cup_tie():
    rows = ["A B 1 1", "C D 2 0", "B A 1 0", "B C"]
    outlook = sl.simulate(FIT, season_of(rows, round=["SF", "SF", "SF", "Final"]), "cup", 10)
    assert list(outlook.status()["final"].sort_index()) == [
        *("eliminated", "clinched", "clinched", "eliminated")
    ]


def test_the_bracket_holds_one_team_on_each_side():
    text = stage("semi", 'teams = ["A", "B", "C", "D"]\ndraw = "open"') + stage("final")
    bracket = play(text, ["D A 2 0"], 1_000).bracket()
    assert np.allclose(bracket.groupby(["stage", "tie", "side"])["chance"].sum(), 1)
    expected = pd.DataFrame({"team": ["A", "D"], "chance": 1.0, "wins_tie": [0.0, 1.0]})
    known = bracket[(bracket["stage"] == "semi") & (bracket["chance"] == 1)].sort_values("team")
    assert known[list(expected)].reset_index(drop=True).equals(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + stage("x", kind="ladder"), "stage 'x': unknown kind 'ladder'"),
        (TABLE + stage("x"), "stage 'x': the first knockout needs"),
        (TABLE + stage("x", 'ties = [["1", "leage:2"]]'), "stage 'x': unknown earlier stage"),
        (TABLE + stage("x", 'ties = [["1", "second"]]'), "stage 'x': 'second' is no place"),
        (TABLE + stage("x", 'teams = ["1..3"]'), "stage 'x': a tie needs two sides, but 3"),
        (TABLE + stage("x", 'ties = [["1..2", "3"]]'), "stage 'x': the pot .* must fill 2"),
        (TABLE + stage("x", 'ties = [["1", "1"]]'), "stage 'x': in more than one tie"),
        (TABLE + stage("x", 'teams = ["4..1"]'), "stage 'x': 4..1 ends before"),
        (TABLE + stage("x", 'ties = [["1", "9"]]'), "stage 'x': there is no place 9"),
        (TABLE + stage("x", 'teams = ["1..2"]\nbest_of = 2'), "stage 'x': best_of is an odd"),
        (
            TABLE + stage("x", 'teams = ["1..2"]\ndraw = "hat"'),
            "stage 'x': draw must be 'brac",
        ),
        (TABLE + stage("x", 'carry = "third"', "table"), "stage 'x': carry must be all, half-up"),
        (TABLE + stage("x", "carry = {a = 'all'}", "table"), "stage 'x': carry must be given"),
        (stage("x", 'carry = "all"', "table"), "stage 'x': there is no earlier table"),
        (stage("x", "win = 0", "table"), "stage 'x': a win must earn more"),
        (TABLE + '[zones]\nup = ["final:W"]', "zone 'up': unknown earlier stage"),
        ("stages = [1]", "stages must be a list of tables"),
    ],
)
def test_a_bad_format_gets_one_line_that_names_the_stage_and_the_cause(tmp_path, text, message):
    (tmp_path / "format.toml").write_text(text)
    with pytest.raises(sl.ScorelineError, match=message) as caught:
        sl.simulate(FIT, season_of(LADDER), tmp_path / "format.toml", 10)
    assert "\n" not in str(caught.value)
