"""Formats that nobody names: what is found from the matches, and what is refused."""

import itertools

import numpy as np
import pandas as pd
import pytest
from known_strengths import known_fit

import scoreline as sl


def simulate(matches, **options):
    """With equal teams, as only the format is under test."""
    matches = sl.read_matches(matches)
    fit = known_fit(dict.fromkeys(matches.teams, 1.2))
    return sl.simulate(fit, matches, runs=200, seed=1, **options)


def rounds(teams):
    """The pairs of each round of a single round robin, by the circle method."""
    ring = [*teams, *[None] * (len(teams) % 2)]
    for _ in range(len(ring) - 1):
        pairs = zip(ring[: len(ring) // 2], ring[::-1], strict=False)
        yield [pair for pair in pairs if None not in pair]
        ring.insert(1, ring.pop())


def dated(schedule, days_apart=7, start="2024-03-02", **columns):
    """Home wins, a round at a time."""
    rows = [
        (pd.Timestamp(start) + pd.Timedelta(days=days_apart * at), home, away, 2, 1)
        for at, pairs in enumerate(schedule)
        for home, away in pairs
    ]
    frame = pd.DataFrame(rows, columns=["date", "home", "away", "home_goals", "away_goals"])
    return frame.assign(**columns)


def tables(frame):
    return {frozenset(own["team"]) for _, own in frame.groupby("division")}


@pytest.fixture(scope="module")
def internationals(shared):
    frame = pd.read_csv(shared / "data" / "international" / "results.csv")
    return sl.read_matches(frame[frame["date"].between("2019", "2025")])


def test_qualifying_rounds_count_in_no_table(shared):
    matches = sl.read_matches(shared / "data" / "upstream" / "libertadores_on_2025-05-01.json")
    table = sl.table(matches)
    assert sorted(map(len, tables(table))) == [4] * 8
    assert table["played"].max() == 3
    status = simulate(matches).status()
    assert "clinched" not in set(status[status.index.str.contains("Bahia")].iloc[0])


def test_a_tournament_on_a_past_day_has_its_groups_and_no_final(internationals):
    outlook = simulate(internationals, as_of="2024-06-28", division="Copa América", meetings=1)
    assert len(outlook.to_frame()) == 16
    assert outlook.points_interval(0.999)["high"].max() == 9
    assert sum(len(one.matches()) for one in outlook.divisions.values()) == 24


def test_a_campaign_keeps_its_groups_across_a_long_pause(internationals):
    table = sl.table(internationals, division="CONCACAF Nations League", as_of="2023-03-28")
    assert frozenset({"Antigua and Barbuda", "Barbados", "Cuba", "Guadeloupe"}) in tables(table)
    assert table.set_index("team")["played"]["Cuba"] == 6


def test_three_teams_of_a_larger_group_make_no_table():
    pairs = [["AD", "BC"], ["DE", "AB"], ["CA", "EB"], ["CD", "AE"]]
    schedule = [
        [(f"{side} {a}", f"{side} {b}") for side in ("North", "South") for a, b in own]
        for own in pairs
    ]
    table = sl.table(dated(schedule, competition="Cup qualification"))
    assert sorted(map(len, tables(table))) == [5, 5]


def test_a_group_that_lags_behind_is_still_a_group():
    ahead, behind = list(rounds("ABCD")), list(rounds("EFGH"))
    schedule = [ahead[0] + behind[0], ahead[1] + behind[1], ahead[2]]
    table = sl.table(dated(schedule, 4, competition="Gold Cup", neutral=True))
    assert tables(table) == {frozenset("ABCD"), frozenset("EFGH")}


@pytest.mark.parametrize(
    ("repository", "name", "day", "count"),
    [
        ("south-america", "colombia/2025_co1.txt", "2025-04-01", 200),
        ("south-america", "argentina/2025_ar1.txt", "2025-03-20", 240),
        ("europe", "hungary/2018-19_hu1.txt", "2019-02-01", 198),
        ("europe", "greece/2019-20_gr1.txt", "2020-01-01", 182),
    ],
)
def test_a_listed_schedule_is_believed(upstream, repository, name, day, count):
    matches = upstream(repository, name)
    listed = simulate(matches, as_of=day).matches()
    assert len(listed) == count and not listed["inferred"].any()
    assert simulate(matches, carry="all").divisions


def test_a_refusal_hands_back_a_format_that_settles_it():
    once = list(rounds("ABCDEFGH"))
    twice = dated(once + [[pair[::-1] for pair in pairs] for pairs in once])
    with pytest.raises(sl.ScorelineError, match="more may follow") as caught:
        simulate(twice)
    assert "meetings = 2" in str(caught.value)
    assert simulate(twice, **caught.value.remedy).finished


def test_two_meetings_must_fit_in_a_season():
    teams = [f"Club {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWX"]
    schedule = list(itertools.islice(rounds(teams), 16))
    assert len(simulate(dated(schedule, 5, competition="League")).matches()) == 24 * 23
    with pytest.raises(sl.ScorelineError, match="would not fit in a season"):
        simulate(dated(schedule, 12, competition="League"))


def test_a_cup_in_its_early_rounds_may_lack_teams():
    first_round = dated([["AB", "CD", "EF", "GH"]], competition="County Cup", round="Round 1")
    with pytest.raises(sl.ScorelineError, match="more teams may yet enter") as caught:
        simulate(first_round)
    for outlook in (
        simulate(first_round, **caught.value.remedy),
        simulate(first_round.assign(round="Quarter-finals")),
    ):
        assert np.isclose(outlook.to_frame()["champion"][list("ACEG")].sum(), 1)


@pytest.mark.parametrize("has_labels", [True, False])
def test_rearranged_matches_are_not_taken_for_play_offs(upstream, has_labels):
    so_far = upstream("europe", "czech-republic/2020-21_cz1.txt").before("2021-04-03").results()
    frame = so_far.to_frame() if has_labels else so_far.to_frame().drop(columns="round")
    assert sl.table(frame)["played"].sum() == 2 * len(so_far)
