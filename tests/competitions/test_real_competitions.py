"""Presets and detection on real files, against published tables and brackets."""

import tomllib
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from known_strengths import known_fit, season_of
from leagues import CLUBS, poisson_league

import scoreline as sl
from scoreline.competitions import read_format
from scoreline.competitions.documents import presets
from scoreline.data import combine

SPLITS = {
    "2024-25_at.1": "Sturm 40,Salzburg 38,Austria Wien 37,Wolfsberg 37,Rapid 27,Linz 21,LASK 38,"
    "Hartberg 31,Tirol 20,Grazer 20,Altach 18,Klagenfurt 16",
    "2024-25_be.1": "Union 56,Club Brugge 53,Genk 47,Anderlecht 36,Antwerp 32,Gent 26,"
    "Charleroi 40,Westerlo 33,Mechelen 31,Dender 29,Standard 27,Leuven 27,Truiden 41,Cercle 39,"
    "Kortrijk 37,Beerschot 24",
    "2024-25_sco.1": "Celtic 92,Rangers 75,Hibernian 58,Dundee United 53,Aberdeen 53,Mirren 50,"
    "Heart 52,Motherwell 49,Kilmarnock 44,Dundee FC 41,Ross 37,Johnstone 32",
}


@pytest.fixture(scope="module")
def read(shared):
    @cache
    def read(stem):
        return sl.read_matches(next((shared / "data").glob(f"[co]*/{stem}.json")))

    return read


def simulate(matches, rules=None, runs=200, **options):
    """With equal teams, as only the format is under test."""
    fit = known_fit(dict.fromkeys(matches.teams, 1.2))
    return sl.simulate(fit, matches, rules, runs, 1, **options)


def nameless(matches):
    """Only dates, teams and scores."""
    return replace(matches, columns={})


def certain(outlook, zone):
    return set(outlook.status().query(f"{zone} == 'clinched'").index)


@pytest.mark.parametrize("stem", SPLITS)
def test_the_final_tables_of_leagues_that_split(read, stem):
    expected = [entry.rsplit(" ", 1) for entry in SPLITS[stem].split(",")]
    carry = {"at": "half-down", "sco": None}.get(country := stem.split("_")[1][:-2])
    preset = {"at": "austrian-bundesliga", "be": "belgian-pro-league"}.get(country)
    bare = sl.table(nameless(read(stem)), preset or "scottish-premiership")
    for table in (sl.table(read(stem)), bare, simulate(read(stem)).to_frame().reset_index()):
        assert list(table["points"]) == [int(points) for _, points in expected]
        assert all(name in team for (name, _), team in zip(expected, table["team"], strict=True))
    if country != "be":
        detected = sl.table(nameless(read(stem)), carry=carry)
        assert list(detected["points"]) == list(bare["points"])


def test_an_unknown_split_is_refused_until_the_carried_points_are_named(read):
    matches = nameless(read("2024-25_be.1"))
    for day in (None, "2025-04-01"):
        with pytest.raises(sl.ScorelineError, match="set `carry`"):
            sl.table(matches, as_of=day)
    assert sl.table(matches, as_of="2025-03-20").loc[0, "points"] == 68
    # In January nothing shows that the league will split, so first place is not called the title.
    assert "title" not in simulate(matches, as_of="2025-01-01").zones
    with pytest.raises(sl.ScorelineError, match=r"seems to have split|set `carry`"):
        simulate(matches.before("2025-04-15"))
    text = sl.detect_format(matches).to_toml()
    assert "# set `carry`" in text and '"13 to 16" = ["13..16"]' in text
    shares = 'carry = {"1 to 6" = "half-up", "7 to 12" = "half-up", "13 to 16" = "all"}'
    corrected = sl.Format(tomllib.loads(text.replace('carry = "?"', shares)))
    assert list(sl.table(matches, corrected)["points"]) == list(
        sl.table(read("2024-25_be.1")).points
    )


def test_belgium_at_its_split_counts_halved_points(read):
    fit = sl.fit(read("2024-25_be.1").before("2025-03-20"))
    genk = sl.simulate(fit, seed=1, runs=5_000).to_frame().loc["KRC Genk"]
    assert genk["points"] == 34 and 0.4 < genk["title"] < 0.65


def test_mexico_has_two_tables_and_two_champions(read):
    matches = read("2024-25_mx.1")
    for source, rules in ((matches, None), (nameless(matches), "liga-mx")):
        firsts = sl.table(source, rules).groupby("division", sort=False).head(1)
        assert firsts[["team", "played", "points"]].values.tolist() == [
            ["Cruz Azul", 17, 42],
            ["Deportivo Toluca", 17, 37],
        ]
    champions = {n: certain(one, "title") for n, one in simulate(matches).divisions.items()}
    assert champions == {
        "Liga MX Apertura": {"CF América"},
        "Liga MX Clausura": {"Deportivo Toluca"},
    }
    unknown = sl.table(matches.to_frame().assign(competition="Liga"))
    assert set(unknown["played"]) == {17} and unknown["division"].nunique() == 2


def test_mls_has_conferences_and_no_relegation(read):
    frame = simulate(read("2025_mls")).to_frame()
    assert np.allclose(frame.groupby("group")["play_offs"].sum(), 9)
    assert frame.loc["Nashville SC", "group"] == "East" and "bottom_3" not in frame
    assert "title" not in simulate(nameless(read("2025_mls"))).to_frame()
    with pytest.raises(sl.ScorelineError, match="each team plays 34 matches"):
        simulate(read("2025_mls").results())


def test_serie_b_keeps_its_play_offs_out_of_the_table(read):
    matches = read("2013-14_it.2")
    for source in (matches, nameless(matches)):
        assert set(sl.table(source)["played"]) == {42}
    outlook = simulate(matches, deductions={"AC Siena": 8, "AS Bari": 4})
    assert certain(outlook, "promoted") == {"US Palermo", "Empoli FC", "AC Cesena"}
    assert "Novara Calcio" in certain(outlook, "relegation") and len(outlook.notes) == 3
    with pytest.raises(sl.ScorelineError, match=r"does not follow from the table.*`deductions`"):
        simulate(matches.before("2014-06-05"))


@pytest.mark.parametrize("strip", [lambda matches: matches, nameless])
def test_scotland_plays_38_rounds(read, strip):
    matches = strip(combine(read("2024-25_sco.1"), read("2025-26_sco.1").results()))
    fit = known_fit(dict.fromkeys(matches.teams, 1e-9))
    frame = sl.simulate(fit, matches, runs=20).to_frame()
    assert set(frame["played"] + frame["expected_points"] - frame["points"]) == {38}


def test_a_four_meeting_league_at_half_way_is_not_final():
    seasons = []
    for year in (2020, 2021):
        days = pd.date_range(f"{year}-08-01", f"{year + 1}-05-20", periods=180).normalize()
        halves = [poisson_league(CLUBS[:10], 1, seed) for seed in (1, 2)]
        seasons.append(pd.concat(halves).assign(date=days))
    fit = known_fit(dict.fromkeys(CLUBS[:10], 1.0))
    outlook = sl.simulate(fit, pd.concat([seasons[0], seasons[1][:90]]), runs=10)
    assert "the 90 remaining fixtures were inferred from a 4-fold round robin" in outlook.notes
    with pytest.raises(sl.ScorelineError, match=r"more may follow.*`meetings`"):
        sl.simulate(fit, seasons[1][:90], runs=10)


@pytest.fixture(scope="module")
def europe(shared):
    rows = pd.read_csv(shared / "data" / "europe.csv.gz")
    return lambda country, start, end: sl.read_matches(
        rows[(rows["competition"] == country) & rows["date"].between(start, end, "left")]
    )


def matches_in_all(matches, **options):
    """Where every match to come is a draw, each is worth a point."""
    fit = known_fit(dict.fromkeys(matches.teams, 1e-9))
    frame = sl.simulate(fit, matches, runs=10, **options).to_frame()
    return set(frame["played"] + frame["expected_points"] - frame["points"])


def test_a_new_split_is_not_final_before_its_return_matches(europe):
    late = europe("croatia", "2002-07-01", "2003-05-17")
    assert matches_in_all(late, carry="all") == {32}
    assert set(sl.table(late, carry="all")["played"]) == {29}
    with pytest.raises(sl.ScorelineError, match="have met once, and may meet again"):
        simulate(late.take(slice(162)), carry="all")


def test_a_round_robin_for_lesser_places_is_no_split(europe):
    table = sl.table(europe("greece", "2015-07-01", "2016-07-01"))
    assert set(table["played"]) == {30} and table.loc[0, "points"] == 85
    assert matches_in_all(europe("greece", "2015-07-01", "2017-01-01")) == {30}


def test_a_withdrawal_is_no_split(europe):
    season = europe("switzerland", "2011-07-01", "2012-07-01")
    assert sl.table(season).loc[0, "points"] == 74
    with pytest.raises(sl.ScorelineError, match="cannot be inferred"):
        simulate(season)
    assert simulate(season, meetings=0).finished
    assert matches_in_all(europe("switzerland", "2011-07-01", "2012-11-25")) == {36}


def test_a_tournament_without_labels_has_its_real_groups(read):
    def groups(table):
        return {frozenset(own) for _, own in table.groupby("division")["team"]}

    found = sl.table(nameless(read("euro_2024")))
    assert groups(found) == groups(sl.table(read("euro_2024"))) and len(groups(found)) == 6
    assert set(found["played"]) == {3}


def test_play_offs_are_learnt_from_the_season_before(read):
    both = combine(read("2023-24_en.2"), read("2024-25_en.2").before("2025-03-01"))
    frame = simulate(nameless(both)).to_frame()
    assert "title" not in frame
    assert np.allclose(frame[["finish_first", "play_off", "play_off_winner"]].sum(), [1, 4, 1])


def test_as_of_takes_the_season_of_that_day(shared):
    matches = sl.read_matches(shared / "data" / "leagues" / "premier-league")
    first = simulate(matches, as_of="2016-02-01").to_frame().loc["Leicester"]
    assert (first["played"], first["points"]) == (23, 47)
    assert sl.table(matches, as_of="2016-02-01").loc[0, "team"] == "Leicester"


def test_a_preset_serves_its_own_division_only(read):
    both = combine(read("2024-25_en.1"), read("2024-25_en.2"))
    for rules in (None, "premier-league"):
        zones = [set(one.zones) for one in simulate(both, rules, 10).divisions.values()]
        assert sorted(("promoted" in own, "europe" in own) for own in zones) == [(0, 1), (1, 0)]
    austria = read("2025-26_at.1").to_frame().assign(competition="Bundesliga")
    assert sl.detect_format(austria).name == "Bundesliga"
    assert "finish_first" in sl.detect_format(austria).settings["zones"]
    assert sl.detect_format(austria.assign(Country="Austria")).name == "Austrian Bundesliga"


def test_a_tournament_counts_none_of_its_clubs_other_matches(read):
    cup, league = read("2024-25_uefa.cl"), read("2024-25_en.1")
    short = {team: team.removesuffix(" (ENG)") for team in cup.teams}
    cup = sl.read_matches(cup.to_frame().replace(short).assign(competition="Europe"))
    fit = sl.fit(combine(cup, league).before("2025-02-01"), method="shrunk")
    stage = {"name": "league", "kind": "table", "meetings": 0, "groups": {"L": list(cup.teams)}}
    format = sl.Format({"start": pd.Timestamp("2024-09-17").date(), "stages": [stage]})
    frame = sl.simulate_tournament(fit, format, runs=10).to_frame()
    assert frame.loc["Liverpool FC", "expected_points"] == 21


def ties(outlook, stage):
    sides = outlook.bracket().query("stage == @stage").groupby(["tie", "side"])["team"].agg(set)
    return [(sides[tie, 1], sides[tie, 2]) for tie in sides.index.unique("tie")]


@pytest.mark.parametrize(
    ("stem", "group_matches", "stage", "count"),
    [
        ("euro_2024", 36, "round_of_16", 8),
        ("worldcup_2026", 72, "round_of_32", 16),
        ("2024-25_uefa.cl", 144, "knockout_play_off", 8),
    ],
)
def test_group_results_lead_to_the_real_bracket(read, stem, group_matches, stage, count):
    matches = read(stem)
    drawn = ties(simulate(matches.take(slice(group_matches))), stage)
    real = matches.to_frame()[group_matches:][:count]
    assert len(drawn) == count
    for home, away in zip(real["home"], real["away"], strict=True):
        assert any((home in a and away in b) or (home in b and away in a) for a, b in drawn)
    # Only Denmark and Slovenia were level, and only the Champions League has pots, of two.
    open_sides = sum(len(side) - 1 for tie in drawn for side in tie)
    assert open_sides == {"euro_2024": 2, "worldcup_2026": 0}.get(stem, 16)
    # Every later tie is where the format has it, or there would be a note.
    assert len([note for note in simulate(matches).notes if "left out: 1," not in note]) == 2


FILES = "2013-14_it.2 2019-20_de.2 2019-20_de.cup 2024-25_at.1 2024-25_be.1 2024-25_mx.1 "
FILES += "2024-25_sco.1 2025-26_at.1 euro_2024 2021-22_en.2 2024-25_uefa.cl 2025_mls worldcup_2026"


@pytest.mark.parametrize("stem", FILES.split())
def test_on_any_day_zones_add_up_and_nothing_later_is_known(read, stem):
    matches = read(stem)
    lost = {"AC Siena": 8, "AS Bari": 4} if "it.2" in stem else None
    final = simulate(matches, deductions=lost)
    played = matches.date[matches.played]
    for day in played[[3 * len(played) // 5, -len(played) // 6, -6, -2]]:
        then = simulate(matches, as_of=day, deductions=lost)
        later = matches.date >= day
        swapped = replace(
            matches, home_goals=np.where(later, 7 + 0 * matches.home_goals, matches.home_goals)
        )
        assert simulate(swapped, as_of=day, deductions=lost).to_frame().equals(then.to_frame())
        for name, now in then.divisions.items():
            end, status = final.divisions[name], now.status()
            zones = list(now.zones)
            assert np.allclose(now.to_frame()[zones].sum(), end.to_frame()[zones].sum())
            # What was proved came true.
            proved = status != "open"
            assert status[proved].equals(end.status().loc[status.index][proved])


def test_a_draw_is_not_known_before_it_is_made(read):
    matches = read("2019-20_de.cup")
    for day, teams in (("2020-01-01", 16), ("2020-02-03", 16)):
        sides = ties(simulate(matches, runs=500, as_of=day), "round_of_16")
        assert {len(side) for tie in sides for side in tie} == {teams}
    with pytest.raises(sl.ScorelineError, match="knockout, so it has no table"):
        sl.table(matches)
    # In the middle of the first round, eight clubs have yet to appear.
    with pytest.raises(sl.ScorelineError, match="some have yet to enter"):
        simulate(matches, as_of="2019-08-12")


@pytest.mark.parametrize("name", presets())
def test_a_preset_survives_being_written_out(name):
    format = read_format(name)
    assert tomllib.loads(format.to_toml()) == format.settings


def test_names_stay_text_in_a_written_format(tmp_path):
    names = ['A"]\n[x', "B\\", "C # é", "D\x7f"]
    stage = {"name": "semi", "kind": "knockout", "teams": names}
    format = sl.Format({"stages": [stage, {"name": "final", "kind": "knockout"}]}, ("a\nb = 1",))
    (tmp_path / "cup.toml").write_text(format.to_toml(), encoding="utf-8")
    assert read_format(tmp_path / "cup.toml").teams == names


@pytest.mark.parametrize(
    ("rules", "day", "points", "last"),
    [
        ("ligue-1", "1987-09-01", 2, 3),
        ("ligue-1", "1988-09-01", 3, 3),
        ("ligue-1", "2022-09-01", 3, 4),
    ],
)
def test_france_changed_its_points_and_its_relegation(rules, day, points, last):
    format = read_format(rules).in_season(np.datetime64(day))
    assert (format.rules.win, format.settings["zones"]["relegation"]) == (points, [-last, -1])


def test_older_tie_breaks():
    def first(rules, day):
        rows = ["A C 6 3", "B D 1 0"]
        return sl.table(season_of(rows, date=day), rules).loc[0, "team"]

    assert (first("bundesliga", "1965-09-01"), first("bundesliga", "1975-09-01")) == ("B", "A")
    level = season_of(["A B 3 0", "B A 1 0"], date=["2001-09-01", "2002-01-01"])
    assert "only a play-off or lots" in sl.table(level, "serie-a").attrs["notes"][0]


def test_history_is_each_mornings_forecast_and_knows_nothing_later(shared):
    files = sorted((shared / "data" / "leagues" / "premier-league").glob("*.csv"))[9:11]
    matches = sl.read_matches(*files)
    race = sl.simulate(sl.fit(matches), runs=300, seed=1).history()
    assert list(race) == ["date", "team", "title", "top_4", "bottom_3"]
    title = race.pivot(index="date", columns="team", values="title")
    assert 36 <= len(title) <= 42 and np.allclose(title.sum(axis=1), 1)
    assert title["Leicester"].iloc[0] < 0.1 and title["Leicester"].iloc[-1] == 1
    before = sl.simulate(sl.fit(matches), runs=300, seed=1, as_of=title.index[0]).to_frame()
    assert before["title"].sort_index().tolist() == title.iloc[0].sort_index().tolist()
    day = np.datetime64(title.index[20], "D")
    other = replace(matches, home_goals=np.where(matches.date >= day, 0, matches.home_goals))
    again = sl.simulate(sl.fit(other), runs=300, seed=1).history()
    pair = [
        one[one["date"] <= day].set_index(["date", "team"]).sort_index() for one in (race, again)
    ]
    assert pair[0].equals(pair[1])


def test_history_takes_no_hindsight_after_a_morning_that_cannot_be_fitted(shared):
    season = pd.read_csv(shared / "data" / "leagues" / "premier-league" / "season-1516.csv")
    season["x"] = np.where(season.index < 30, 0, season.index % 3)  # Constant at first.
    fit = sl.fit(season, "poisson", covariates="scale(x)")
    race = sl.simulate(fit, runs=1000, seed=0).history(1000)
    assert race.query("team == 'Leicester' and date < '2015-10'")["title"].max() < 0.1


def test_the_history_of_a_tournament(shared):
    matches = sl.read_matches(shared / "data" / "international")
    recent = matches.take(matches.date > np.datetime64("2021-06-01")).before("2023-01-01")
    outlook = sl.simulate_tournament(sl.fit(recent), "world-cup-2022", runs=200, seed=1)
    champion = outlook.history().query("team == 'Argentina'")["champion"]
    assert len(champion) == 8 and 0 < champion.iloc[0] < 0.5 and champion.iloc[-1] == 1


def test_fixtures_alone_are_enough_to_start_from(read):
    frame = simulate(read("2025-26_sco.1").as_unplayed()).to_frame()
    assert set(frame["played"]) == {0} and frame["top_six"].sum() == pytest.approx(6)


@pytest.mark.parametrize(
    ("preset", "teams", "places"),
    [
        ("championship", 24, {"play_off": 6, "promoted": 3, "relegation": 3}),
        ("league-one", 24, {"play_off": 4, "promoted": 3, "relegation": 4}),
        ("league-two", 24, {"automatic_promotion": 3, "promoted": 4, "relegation": 2}),
        ("serie-b", 20, {"promoted": 3, "relegation": 4}),
        ("eredivisie", 18, {"play_off": 1, "relegation": 2}),
        ("primeira-liga", 18, {"play_off": 1, "relegation": 2}),
        ("brasileirao", 20, {"libertadores": 4, "relegation": 4}),
        ("austrian-bundesliga", 12, {"top_six": 6, "relegation": 1}),
        ("belgian-pro-league", 18, {"relegation": 2}),
        ("liga-mx", 18, {"quarter_final": 8, "final": 2}),
    ],
)
def test_todays_presets_fill_their_zones(preset, teams, places):
    opening = season_of([f"T{at} T{at + 1}" for at in range(0, teams, 2)])
    frame = simulate(opening, preset).to_frame()
    assert frame[["title", *places]].sum().to_dict() == pytest.approx({"title": 1, **places})


def test_a_cup_with_late_entrants_and_two_legs_is_read_from_its_matches():
    rows = ["A B 1 0", "C D 0 2", "A E 1 0", "F D 2 2", "E A 0 0", "D F"]
    outlook = simulate(season_of(rows, competition="Cup"))
    stages = [(one.name, one.legs, one.teams) for one in outlook.format.stages]
    assert stages == [
        ("round_1", 1, ["A", "B", "C", "D"]),
        ("semi_final", 2, ["W", "E", "F"]),
        ("final", 1, None),
    ]
    assert certain(outlook, "final") == {"A"}
    assert list(outlook.importance("D", "final")["home"]) == ["D"]
    with pytest.raises(sl.ScorelineError, match="some have yet to enter"):
        simulate(season_of([*rows[:2], "E F 1 0"]), "cup")


def test_history_takes_no_hindsight_from_a_fit_that_knows_the_end():
    league = poisson_league(CLUBS[:6], 2).assign(
        date=lambda rows: rows["date"][::3].repeat(3).values
    )
    races = [
        sl.simulate(sl.fit(known, method="shrunk"), league[:45], runs=200, seed=1, meetings=4)
        .history()
        .set_index(["date", "team"])
        .sort_index()
        for known in (league, league[:45])
    ]
    assert races[0].equals(races[1])
