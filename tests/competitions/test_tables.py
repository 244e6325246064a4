import itertools

import numpy as np
import pandas as pd
import pytest
from known_strengths import season_of

import scoreline as sl
from scoreline.competitions import read_format
from scoreline.competitions.documents import presets
from scoreline.data import demo_league


def order(rows, rules, **columns):
    return "".join(sl.table(season_of(rows, **columns), rules)["team"])


def test_published_final_tables(shared):
    published = pd.read_csv(shared / "data" / "final_tables.csv", dtype={"season": str})
    seasons = published.groupby(["league", "season"])
    assert len(seasons) == 25
    columns = ["position", "team", "played", "won", "drawn", "lost"]
    columns += ["goals_for", "goals_against", "points"]
    for (league, season), expected in seasons:
        path = shared / "data" / "leagues" / league / f"season-{season}.csv"
        deductions = dict(zip(expected["team"], -expected["points_adjustment"], strict=True))
        found = sl.table(path, rules=league, deductions=deductions)
        assert found[columns].values.tolist() == expected[columns].values.tolist()


def by_the_book(name, games, teams):
    """Each competition's published order, written out directly; level teams stay alphabetical."""

    def record(team, among):
        own = [(x, y, 0) for h, a, x, y in games if h == team and a in among]
        own += [(y, x, 1) for h, a, x, y in games if a == team and h in among]
        return {
            "pts": sum(3 * (x > y) + (x == y) for x, y, _ in own),
            "gd": sum(x - y for x, y, _ in own),
            "gf": sum(x for x, _, _ in own),
            "away": sum(x * away for x, _, away in own),
            "wins": sum(x > y for x, y, _ in own),
            "away_wins": sum((x > y) * away for x, y, away in own),
        }

    def split(level, names, among):
        def key(team):
            return [-record(team, among)[measure] for measure in names.split()]

        return [list(same) for _, same in itertools.groupby(sorted(level, key=key), key)]

    def spanish(level):
        steps = [("gd", level), ("gd", teams), ("gf", teams)]
        for measure, among in steps if len(level) == 2 else [("pts", level), *steps]:
            parts = split(level, measure, among)
            if len(parts) > 1:
                return [team for part in parts for team in spanish(part)]
        return level

    if name == "la-liga":
        return [team for level in split(teams, "pts", teams) for team in spanish(level)]
    before, mutual, after = {
        "premier-league": ("pts gd gf", "pts away", ""),
        "serie-a": ("pts", "pts gd", "gd gf"),
        "bundesliga": ("pts gd gf", "gd away", "away"),
        "ligue-1": ("pts gd", "pts gd", "gf wins away_wins"),
        "world-cup": ("pts gd gf", "pts gd gf", ""),
    }[name]
    return [
        team
        for level in split(teams, before, teams)
        for still in split(level, mutual, level)
        for last in split(still, after, teams)
        for team in last
    ]


@pytest.mark.parametrize(
    "name", ["premier-league", "la-liga", "serie-a", "bundesliga", "ligue-1", "world-cup"]
)
def test_presets_agree_with_the_rule_book_on_seasons_full_of_ties(name):
    rng, teams = np.random.default_rng(3), list("ABCDEF")
    blank = season_of([f"{home} {away} 0 0" for home, away in itertools.permutations(teams, 2)])
    rules = read_format(name).in_season(
        np.datetime64("2022-11-20" if name == "world-cup" else "NaT")
    )
    for _ in range(120):
        x, y = rng.poisson(rng.uniform(0.15, 0.9), (2, len(blank))).astype(float)
        season = sl.Matches(blank.teams, blank.home, blank.away, x, y, blank.neutral)
        games = season.to_frame()[["home", "away", "home_goals", "away_goals"]].values.tolist()
        assert list(sl.table(season, rules)["team"]) == by_the_book(name, games, teams)


def test_spain_starts_again_after_a_partial_split_and_italy_does_not():
    # A, B and C end level, and C is last among them. Of the other two, A has the better goal
    # difference among the three, but B won their own meetings.
    rows = ["A B 1 0", "B A 3 0", "A C 9 0", "C A 0 0", "B C 1 0", "C B 0 0"]
    rows += ["C D 1 0", "D C 0 1", "A D 1 1", "D A 1 0", "B D 1 1", "D B 1 0"]
    table = sl.table(season_of(rows), "la-liga", deductions={"D": 1})
    assert list(table["points"]) == [8, 8, 8, 7]
    assert "".join(table["team"]) == "BACD"
    assert "".join(sl.table(season_of(rows), "serie-a", deductions={"D": 1})["team"]) == "ABCD"


def test_head_to_head_waits_for_both_meetings():
    rows = ["B A 1 0", "A C 5 0"]
    table = sl.table(season_of(rows), "la-liga")
    assert "".join(table["team"]) == "ABC"
    assert "head-to-head counts only once" in table.attrs["notes"][0]
    assert order([*rows, "A B"], "la-liga") == "ABC"
    assert order([*rows, "A B 0 0"], "la-liga") == "BAC"


def test_a_single_round_robin_counts_head_to_head_at_once():
    rows = ["B A 1 0", "A C 5 0", "A D 5 0", "B C 1 0", "D B 1 0", "C D 0 0"]
    assert order(rows, "head-to-head") == "BADC"


def test_rules_follow_the_season():
    rows = ["A B 0 1", "B A 0 0", "A C 1 0", "C A 0 0", "B C 0 1", "C B 0 0", "C D 0 1"]
    assert order(rows, "premier-league", date="2018-09-01")[:2] == "AB"
    assert order(rows, "premier-league", date="2019-09-01")[:2] == "BA"


def test_two_points_for_a_win_in_1991(shared):
    table = sl.table(shared / "papers" / "data" / "serie_a_1991.csv", "serie-a")
    assert table.loc[0, ["team", "won", "drawn", "points"]].tolist() == ["Milan", 22, 12, 56]


def test_opponents_records_separate_teams_that_did_not_meet():
    assert order(["A C 1 0", "B D 1 0", "D E 0 0"], "champions-league")[:2] == "BA"


def test_a_play_off_is_named_and_not_guessed(shared):
    table = sl.table(shared / "data" / "leagues" / "serie-a" / "season-2223.csv", "serie-a")
    assert "only a play-off or lots can separate: Spezia and Verona" in table.attrs["notes"]


@pytest.mark.parametrize("season", ["2021-22", "2023-24", "2024-25"])
def test_play_off_rows_do_not_count(shared, season):
    matches = sl.read_matches(shared / "data" / "openfootball" / f"{season}_en.2.json")
    assert len(matches) == 557
    unlabelled = matches.to_frame()[["date", "home", "away", "home_goals", "away_goals"]]
    for source in (matches, unlabelled):
        assert set(sl.table(source)["played"]) == {46}


def test_groups_and_league_phases_leave_knockouts_out(shared):
    folder = shared / "data" / "openfootball"
    groups = sl.table(folder / "worldcup_2022.json", "world-cup")
    assert set(groups["played"]) == {3}
    assert list(groups["team"][-4:]) == ["Portugal", "South Korea", "Uruguay", "Ghana"]
    league = sl.table(folder / "2024-25_uefa.cl.json", "champions-league")
    assert len(league) == 36 and set(league["played"]) == {8}


def test_default_rules_and_the_current_season_are_announced():
    with pytest.warns(sl.ScorelineWarning, match="goal difference"):
        table = sl.table(demo_league())
    assert set(table["played"]) == {23}
    assert "last of 3 seasons" in table.attrs["notes"][1]


def test_divisions_with_or_without_labels(shared):
    folder = shared / "data" / "leagues"
    paths = [folder / league / "season-1819.csv" for league in ("la-liga", "premier-league")]
    frames = [pd.read_csv(path).assign(Div=path.parent.name) for path in paths]
    both = sl.read_matches(*frames)
    table = sl.table(both, {name: name for name in ("la-liga", "premier-league")})
    for path in paths:
        alone = sl.table(path, path.parent.name)
        assert list(table[table["division"] == path.parent.name]["team"]) == list(alone["team"])
    unlabelled = sl.table(both.to_frame().drop(columns="competition"))
    assert list(unlabelled.groupby("division").size()) == [20, 20]


def test_cups_and_outdated_divisions_are_left_out(shared):
    folder = shared / "data" / "openfootball"
    table = sl.table(sl.read_matches(folder / "2023-24_en.2.json", folder / "2024-25_en.1.json"))
    assert len(table) == 20 and "left out English Championship" in table.attrs["notes"][0]
    rows = ["A B 1 0", "B C 1 0", "C A 0 1", "B A 9 0"]
    mixed = season_of(rows, competition=["League"] * 3 + ["Cup"])
    assert list(sl.table(mixed)["points"]) == [6, 3, 0]
    assert list(sl.table(mixed, division="Cup")["team"]) == ["B", "A"]


def test_deductions_take_points_off_whatever_their_sign():
    season = season_of(["Arsenal Burnley 1 0"])
    for points in (4, -4):
        assert list(sl.table(season, deductions={"arsenal": points})["points"]) == [0, -1]
    with pytest.raises(sl.ScorelineError, match="did you mean 'Arsenal'"):
        sl.table(season, deductions={"Arsenall": 1})
    with pytest.raises(sl.ScorelineError, match="whole number"):
        sl.table(season, deductions={"Arsenal": 1.5})


def test_rules_from_a_file(tmp_path):
    path = tmp_path / "ours.toml"
    path.write_text('win = 2\ntie_breaks = ["away-goals"]\n[deductions]\nC = 1\n')
    table = sl.table(season_of(["A B 5 0", "A B 0 1", "C D 1 0"]), path)
    assert table[["team", "points"]].values.tolist() == [["B", 2], ["A", 2], ["C", 1], ["D", 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("win = ", "as TOML"),
        ("wins = 3", "unknown setting"),
        ("win = 2.5", "whole number"),
        ("win = true", "whole number"),
        ("draw = 4", "a win must earn more"),
        ('tie_breaks = "wins"', "a list"),
        ('tie_breaks = ["fair-play"]', "unknown tie-break"),
        ("tie_breaks = [[1]]", "must be a list of text"),
        ("zones = {top = 4}", "first and last place"),
        ("zones = {top = [4, 1]}", "ends above"),
        ("zones = {top = [0, 1]}", "count from 1"),
        ("zones = {points = [1, 1]}", "cannot be called"),
        ("earlier = [{win = 2}]", "needs the setting 'before'"),
        ("earlier = [{before = 2000-01-01, win = 0}]", "a win must earn more"),
        ('deductions = {A = "x"}', "whole number"),
    ],
)
def test_faulty_rules_are_refused(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(sl.ScorelineError, match=message):
        sl.table(season_of(["A B 1 0"]), tmp_path / "rules.toml")


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(sl.ScorelineError, match="la-liga") as caught:
        sl.table(season_of(["A B 1 0"]), "laliga")
    for name in presets():
        assert name in str(caught.value) and read_format(name).to_toml()


def test_an_empty_file_is_not_taken_for_the_default_rules(tmp_path):
    (tmp_path / "rules.toml").touch()
    with pytest.raises(sl.ScorelineError, match="holds no settings"):
        read_format(tmp_path / "rules.toml")
