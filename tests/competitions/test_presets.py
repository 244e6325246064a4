"""Presets against the real competitions that they describe."""

import numpy as np
import pytest
from known_strengths import known_fit

import scoreline as sl
from scoreline.competitions import read_format
from scoreline.competitions.recognition import preset_for

AFRICA = "africa-cup-of-nations", "African Cup of Nations"
AMERICA = "copa-america", "Copa América"
# One team of each group, from group A on.
EDITIONS = [
    (*AFRICA, "2019-06-21", "Egypt,Nigeria,Senegal,Morocco,Tunisia,Ghana"),
    (*AFRICA, "2022-01-09", "Cameroon,Senegal,Morocco,Nigeria,Algeria,Mali"),
    (*AFRICA, "2024-01-13", "Nigeria,Egypt,Senegal,Angola,Mali,Morocco"),
    (*AFRICA, "2025-12-21", "Morocco,Egypt,Nigeria,Senegal,Algeria,Cameroon"),
    (*AMERICA, "2016-06-03", "Colombia,Brazil,Mexico,Argentina"),
    (*AMERICA, "2024-06-20", "Argentina,Mexico,Uruguay,Brazil"),
]


@pytest.fixture(scope="module")
def internationals(shared):
    return sl.read_matches(shared / "data" / "international")


def simulate(matches, rules, runs=200):
    return sl.simulate(known_fit(dict.fromkeys(matches.teams, 1.2)), matches, rules, runs, 1)


def pairs(matches):
    return {frozenset(matches.teams[team] for team in sides) for sides in matches.sides}


def group_of(team, matches):
    return sorted(set().union(*(pair for pair in pairs(matches) if team in pair)))


def possible_ties(outlook, stage):
    sides = outlook.bracket().query("stage == @stage").groupby(["tie", "side"])["team"].agg(set)
    return {
        frozenset((one, other))
        for tie in sides.index.unique("tie")
        for one in sides[tie, 1]
        for other in sides[tie, 2]
    }


@pytest.mark.parametrize(("preset", "competition", "start", "teams"), EDITIONS)
def test_each_round_leads_to_the_real_ties(internationals, preset, competition, start, teams):
    start = np.datetime64(start)
    days = (internationals.date - start).astype(int)
    is_named = internationals.columns["competition"] == competition
    cup = internationals.take(is_named & (days >= 0) & (days < 40)).compact()
    assert preset_for(competition, len(cup.teams), start) == preset
    played = len(cup.teams) * 3 // 2
    opening = cup.take(slice(played))
    groups = [group_of(team, opening) for team in teams.split(",")]
    format = read_format(preset).in_season(start)
    format = format.with_groups(dict(zip(format.open_groups, groups, strict=True)))
    for stage in format.stages[1:-1]:
        count = {"round_of_16": 8, "quarter_final": 4, "semi_final": 2}[stage.name]
        ties = possible_ties(simulate(cup.take(slice(played)), format), stage.name)
        real = pairs(cup.take(slice(played, played + count)))
        assert ties == real
        played += count


@pytest.mark.parametrize(
    ("preset", "file", "played"), [("europa-league", "el", 144), ("conference-league", "conf", 108)]
)
def test_a_league_phase_leads_to_the_real_ties(upstream, preset, file, played):
    cup = upstream("champions-league", f"2024-25/{file}.txt")
    assert preset_for(cup.columns["competition"][0], len(cup.teams), cup.first_day) == preset
    ties = possible_ties(simulate(cup.take(slice(played)), preset), "knockout_play_off")
    assert pairs(cup.take(slice(played, played + 16))) < ties and len(ties) == 16
    ties = possible_ties(simulate(cup.take(slice(played + 16)), preset), "round_of_16")
    assert pairs(cup.take(slice(played + 16, played + 32))) < ties and len(ties) == 16


@pytest.mark.parametrize("year", [2023, 2024])
def test_winners_of_the_libertadores_groups_are_drawn_against_runners_up(upstream, year):
    cup = upstream("south-america", f"copa-libertadores/{year}_copal.txt")
    rounds = cup.columns["round"].astype(str)
    opening = cup.take(np.char.startswith(rounds, "Group")).compact()
    groups = {group_of(team, opening)[0]: group_of(team, opening) for team in opening.teams}
    format = read_format("copa-libertadores").in_season(opening.first_day).with_groups(groups)
    ties = possible_ties(simulate(opening, format, 1_000), "round_of_16")
    assert pairs(cup.take(np.char.endswith(rounds, "Round of 16"))) < ties and len(ties) == 64


@pytest.mark.parametrize(
    ("repository", "file", "promoted", "play_off", "relegated"),
    [
        (
            "deutschland",
            "2023-24/2-bundesliga2.txt",
            "Kiel Pauli",
            "Düsseldorf",
            "Osnabrück Rostock",
        ),
        (
            "espana",
            "2023-24/2-liga2.txt",
            "Leganés Valladolid",
            "Eibar Espanyol Gijón Oviedo",
            "Alcorcón Amorebieta Andorra Villarreal",
        ),
        (
            "europe",
            "france/2023-24_fr2.txt",
            "Angers Auxerre",
            "Étienne Paris Rodez",
            "Concarneau Quevilly Troyes Valenciennes",
        ),
    ],
)
def test_second_tiers_have_their_real_zones(
    upstream, repository, file, promoted, play_off, relegated
):
    status = simulate(upstream(repository, file), None).status()
    zones = {"automatic_promotion": promoted, "play_off": play_off, "relegation": relegated}
    for zone, names in zones.items():
        teams = status.index[status[zone] == "clinched"]
        assert len(teams) == len(names.split())
        assert all(name in " ".join(teams) for name in names.split())


@pytest.mark.parametrize(
    ("name", "teams", "start", "preset"),
    [
        ("Copa América", 10, "2021-06-13", None),
        ("African Cup of Nations", 16, "2017-01-14", None),
        ("African Cup of Nations qualification", 24, "2024-09-01", None),
        ("UEFA Europa League 2023/24", 32, "2023-09-21", None),
        ("UEFA Europa League - Quali 2024/25", 36, "2024-07-11", None),
        ("Copa Libertadores 2025", 32, "2025-02-04", "copa-libertadores"),
        ("Segunda División", 14, "2025-03-01", None),
        ("SP2", 22, "2025-08-15", "segunda-division"),
        ("2. Fußball-Bundesliga 2025/2026", 18, "2025-08-01", "2-bundesliga"),
        ("F2", 18, "2025-08-09", "ligue-2"),
    ],
)
def test_a_preset_serves_only_editions_of_its_shape(name, teams, start, preset):
    assert preset_for(name, teams, np.datetime64(start)) == preset


def season(preset, start):
    return read_format(preset).in_season(np.datetime64(start))


def test_rules_that_changed_lately():
    assert "head-to-head-away-goals" in season("primeira-liga", "2020-09-18").rules.tie_breaks
    assert "head-to-head-away-goals" not in season("primeira-liga", "2021-08-06").rules.tie_breaks
    assert season("eredivisie", "2025-08-08").zones["champions_league"] == [1, 2]
    assert season("eredivisie", "2026-08-07").zones["champions_league"] == [1, 1]
    assert season("copa-libertadores", "2025-04-01").rules.tie_breaks[0] == "goal-difference"
    assert season("copa-libertadores", "2026-04-07").rules.tie_breaks[0] == "head-to-head-points"


def test_the_short_season_of_mls_has_single_knockouts_among_sixteen():
    starts = ("2026-02-21", "2027-02-20", "2027-07-20")
    assert [season("mls", start).stages[0].matches for start in starts] == [34, 14, 34]
    knockouts = season("mls", "2027-02-20").lay_out(30).knockouts.values()
    assert [(plan.ties, plan.length) for plan in knockouts] == [(8, 1), (4, 1), (2, 1), (1, 1)]
