import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leagues import CLUBS, poisson_league
from pages import rows, words

import scoreline as sl
from scoreline.data import demo_league
from scoreline.report.wording import addresses, ordinal, percent, rounded_together, signed


def with_fixtures(frame, count=6):
    return frame.assign(**frame[["home_goals", "away_goals"]].head(-count))


def quick(fit, **options):
    return sl.simulate(fit, runs=300, seed=1, **options)


def test_numbers_in_words():
    assert [*map(percent, (0, 0.004, 0.006, 0.994, 1))] == ["<1%", "<1%", "1%", "99%", ">99%"]
    assert [*map(ordinal, (1, 2, 3, 11, 12, 21))] == ["1st", "2nd", "3rd", "11th", "12th", "21st"]
    assert [signed(-0.04, 1), signed(-3), signed(0.26, 1)] == ["0.0", "−3", "+0.3"]


@given(st.lists(st.floats(0.001, 1), min_size=2, max_size=9))
def test_chances_are_rounded_to_a_whole(weights):
    chances = np.array(weights) / sum(weights)
    whole = np.round(100 * np.array(rounded_together(chances.tolist())))
    assert whole.sum() == 100
    assert np.abs(whole - 100 * chances).max() < 1


def test_every_name_has_its_own_address():
    links = addresses("club", ["Málaga CF", "Malaga-CF", "浦和", "</>", "#"])
    assert links == ["club-malaga-cf", "club-malaga-cf_", "club-浦和", "club", "club_"]


def test_table_holds_the_outlook(demo_page, demo_outlook):
    table, places = demo_outlook.to_frame(), demo_outlook.positions()
    for cells, (team, row) in zip(rows(demo_page.body, "league"), table.iterrows(), strict=True):
        assert cells[1].startswith(team)
        assert cells[5] == f"{row.expected_points:.0f} {row.points_low:.0f}–{row.points_high:.0f}"
        shown = [cell.split()[0] for cell in cells[7:]]
        assert shown == [percent(row[zone]) for zone in demo_outlook.zones]
        likeliest = places.loc[team].idxmax()
        assert f"{ordinal(likeliest)} ({percent(places.loc[team, likeliest])})" in cells[6]


def test_first_match_has_its_grid_and_markets(demo_page, demo_fit):
    source, match = demo_page.body, demo_fit.predict()[0]
    grid = np.array(
        [[float(c.replace("·", "0")) for c in r[-6:]] for r in rows(source, "grid")[1:]]
    )
    np.testing.assert_allclose(grid[:5, :5], 100 * match.grid[:5, :5], atol=0.51)
    assert grid[5, 0] == round(100 * match.grid[5:, 0].sum())
    markets = {name: prices for name, *prices in rows(source, "markets")}
    home, away = np.indices(match.grid.shape)
    over = match.grid[home + away > 2].sum()
    assert markets["Over 2.5 goals"][0] == percent(over)
    assert float(markets["Over 2.5 goals"][1]) == pytest.approx(1 / over, abs=0.006)
    assert markets["Both teams score"][0] == percent(match.grid[1:, 1:].sum())


def test_fair_odds_and_a_draw_beside_a_favourite_are_explained(demo_page):
    assert "a 25% chance is 4.00" in demo_page.text
    drawn = [
        match
        for match in demo_page.first["matches"]
        if "scores" in match and len(set(list(match["scores"]["likeliest"].values())[:2])) == 1
    ]
    assert demo_page.text.count("is likelier than a draw") == len(drawn) > 0


def test_stakes_average_out_to_todays_chance(demo_page):
    notable = 0
    for match in demo_page.first["matches"]:
        for stake in match["stakes"]:
            chances = match["chances"][:: 1 if stake["team"] == match["home"] else -1]
            assert np.dot(chances, stake["after"]) == pytest.approx(stake["now"], abs=0.02)
            if stake["zone"] == "title" and not stake["little"]:
                notable += 1
                assert stake["after"][0] > stake["now"] > stake["after"][2]
    assert notable > 10


def test_change_is_from_the_forecast_of_a_week_before(demo_page, demo_fit):
    part = demo_page.first
    gap = pd.Timestamp(part["days"][-1]) - pd.Timestamp(part["change_since"])
    assert 5 <= gap.days <= 9
    then = sl.simulate(demo_fit, rules="ligue-1", as_of=part["change_since"], seed=2).to_frame()
    moves = [(row, zone) for row in part["teams"] for zone in row["change"]]
    assert len(moves) > 3
    for row, zone in moves:
        expected = row["chances"][zone] - then.loc[row["team"], zone]
        assert row["change"][zone] == pytest.approx(expected, abs=0.05)


def test_club_view_has_its_season(demo_page, demo_fit):
    source, frame = demo_page.club("club-thornwick"), demo_fit.matches.to_frame()
    own = frame[(frame.date >= demo_page.first["start"]) & frame.isin(["Thornwick"]).any(axis=1)]
    coming = own[own.home_goals.isna()]
    opponents = coming.away.where(coming.home == "Thornwick", coming.home)
    shown = rows(source, "coming")
    assert all(map(str.startswith, [cells[0] for cells in shown], opponents))
    assert len(shown) == len(coming)
    assert f"All {len(own) - len(coming)} results this season" in source
    club = next(club for club in demo_page.view["clubs"] if club["team"] == "Thornwick")
    row = next(row for row in demo_page.first["teams"] if row["team"] == "Thornwick")
    past, changes = row["history"][club["zones"][0]], [r["chance_change"] for r in club["results"]]
    assert sum(changes) == pytest.approx(past[-1] - past[0], abs=0.002)
    assert rows(source, "results")[0][-1] == signed(100 * max(changes, key=abs))


def test_club_results_carry_the_fits_own_explanation(demo_page, demo_fit):
    club = next(club for club in demo_page.view["clubs"] if club["team"] == "Thornwick")
    shown = pd.DataFrame(club["results"][::-1])
    moves = demo_fit.explain("Thornwick").tail(len(shown))
    for name in ("opponent", "venue", "goals_for", "goals_against"):
        assert list(shown[name]) == list(moves[name])
    np.testing.assert_allclose(shown.win_chance, moves.win_chance, atol=1e-3)
    np.testing.assert_allclose(shown.rating_change, 24 * moves.change, atol=0.15)


def test_run_in_has_proved_needs(page):
    fit = sl.fit(with_fixtures(poisson_league(rounds=1, spread=0.05), 24))
    outlook = quick(fit, rules="premier-league")
    needs = [
        (race["zone"], row) for race in page(fit, outlook).first["races"] for row in race["needs"]
    ]
    proved = [(zone, row) for zone, row in needs if row["sure"] is not None]
    assert proved
    for zone, row in proved:
        more = outlook.needs(row["team"], zone).points
        assert row["sure"] == outlook.to_frame().points[row["team"]] + more
        assert (row["even"] or 0) <= (row["likely"] or row["sure"]) <= row["sure"]


def test_ratings_keep_the_fits_order_and_agree_with_its_forecasts(demo_page, demo_fit):
    shown = rows(demo_page.body, "ratings")
    teams = [cells[1] for cells in shown]
    assert teams == [team for team in demo_fit.ratings().index if team in teams]
    assert len(teams) == 20
    best = demo_fit.predict(teams[0], teams[10], neutral=True)
    assert float(shown[0][5]) == pytest.approx(best.expected_home_goals, abs=0.25)
    assert float(shown[0][6]) == pytest.approx(best.expected_away_goals, abs=0.25)


def test_ratings_do_not_depend_on_the_constraint(page):
    fits = (sl.fit(poisson_league(), method="ml", constraint=kind) for kind in ("sum", "corner"))
    sums, corners = (rows(page(fit, False, record=False).body, "ratings") for fit in fits)
    assert [r[:3] + r[4:] for r in sums] == [r[:3] + r[4:] for r in corners]


def test_track_record_is_the_walk_forward_backtest(demo_page, demo_fit):
    tested = sl.backtest(demo_fit.matches)
    made, text = tested.forecasts, demo_page.text
    picked = made[["home_win", "draw", "away_win"]].to_numpy().argmax(axis=1)
    right = np.mean(picked == 1 - np.sign(made.home_goals - made.away_goals))
    assert f"Track record Over {len(made)} past matches, the model " in text
    assert "a guess from home advantage alone by more than luck explains" in text
    assert f"{percent(right)} of its picks were right" in text
    assert f"Elo ratings {made.rps.mean():.4f} {tested.scores().rps['elo']:.4f}" in text


def test_verdict_admits_defeat_and_luck(page):
    frame = poisson_league(rounds=3)
    result = 1 - np.sign(frame.home_goals - frame.away_goals)
    frame[["a", "b", "c"]] = 0.1 + 0.7 * np.eye(3)[result]
    record = sl.backtest(frame, rivals={"Oracle": ["a", "b", "c"]})
    verdict = page(sl.fit(frame), False, record=record).view["record"]["verdict"]
    assert "lost to Oracle by more than luck explains" in verdict
    gaps = record.differences()
    assert ("could be luck" in verdict) == (gaps.low * gaps.high < 0).any()
    assert verdict.count(".") == 1


def test_only_the_demo_is_called_simulated(demo_page, page):
    assert "Simulated data" in demo_page.text
    again = sl.fit(sl.data.demo_league(seed=3).to_frame())
    assert "Simulated data" in page(again, False, record=False).text
    assert "Simulated data" not in page(sl.fit(poisson_league()), False, record=False).text


def test_page_is_its_json_rendered_and_needs_nothing_else(demo_page, page, tmp_path):
    fit = sl.fit(with_fixtures(poisson_league(CLUBS[:9], 1)))
    sl.write_report(fit, tmp_path / "direct.html", quick(fit))
    assert (tmp_path / "direct.html").read_text(encoding="utf-8") == page(fit, quick(fit)).source
    assert not re.search(r"https?:|url\(|@import|src=", demo_page.source)
    links = set(re.findall(r'href="#([^"]+)"', demo_page.body))
    assert links <= set(re.findall(r' id="([^"]+)"', demo_page.body))


def test_names_stay_text(odd_fit, odd_names, page):
    made = page(odd_fit, quick(odd_fit), title="<i>Mine</i>")
    assert made.source.count("<script") == made.source.count("</script") == 1
    assert not re.search("<img|<i>Mine", made.source)
    assert all(name in html.unescape(made.source) for name in odd_names.values())
    assert not re.search("[<>&]", made.path.with_suffix(".json").read_text(encoding="utf-8"))
    assert set(odd_names.values()) <= {club["team"] for club in made.view["clubs"]}


def test_authors_messages_stay_off_the_page(tmp_path, page):
    note = f"{tmp_path / 'private.csv'}: every match is read as neutral"
    fit = sl.fit(replace(sl.read_matches(poisson_league(rounds=1).head(100)), notes=(note,)))
    outlook = quick(fit)
    made = page(fit, outlook, record=False)
    assert note in fit.notes and outlook.notes
    assert not any(note[1:] in made.text for note in (*fit.notes, *outlook.notes))
    assert not re.search(f"private|`|seed|family|{fit.family.name}|dynamic", made.text)


def test_what_the_author_changed_is_stated(page):
    fit = sl.fit(with_fixtures(poisson_league(rounds=1))).adjust("Corby", attack=0.1)
    text = page(fit, quick(fit, deductions={"Corby": 7}, replay=True), record=False).text
    assert "Corby have had 7 points deducted" in text
    assert "adjusted the strength of Corby" in text
    assert "This is not the real forecast" in text


def test_page_of_an_earlier_day_knows_nothing_later(page):
    frame = poisson_league(rounds=1)
    fit, day = sl.fit(frame), frame.date[60]
    view = page(fit, quick(fit, as_of=day, meetings=2), record=False).view
    assert view["results"] == (frame.date < day).sum()
    assert max(r["date"] for club in view["clubs"] for r in club["results"]) < f"{day:%Y-%m-%d}"


def test_own_forecast_chooses_the_matches_and_their_chances(page):
    fit = sl.fit(with_fixtures(poisson_league(rounds=1)))
    first = fit.matches.fixtures().to_frame().head(1)
    own = fit.adjust(first.home[0], attack=1.0).predict(first[["home", "away"]])
    made = page(fit, quick(fit), forecast=own, record=False)
    assert made.section("matches").count('class="line"') == 1
    assert len(made.first["matches"]) == 6
    (shown,) = [match for match in made.first["matches"] if match["listed"]]
    assert shown["chances"] == pytest.approx(own.outcomes[0], abs=1e-4)


def test_own_forecast_may_be_of_one_named_match(page):
    fit = sl.fit(poisson_league(rounds=1))
    own = fit.predict(*CLUBS[:2])
    (shown,) = page(fit, False, forecast=own, record=False).first["matches"]
    assert shown["chances"] == pytest.approx(own.outcomes, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"family": "gpdd", "method": "shrunk"}, "Chance of each winning margin"),
        ({"family": "skellam"}, "Chance of each winning margin"),
        ({"method": "ml"}, "so there is no history"),
        ({"half_life": 90}, "It was brought up to date every"),
        ({"method": "bayes", "draws": 320, "seed": 1}, "of its picks were right"),
        ({"formulas": {"lambda1": "~ x"}}, "Chance of each score"),
    ],
)
def test_any_fit(page, options, said):
    fit = sl.fit(with_fixtures(poisson_league(CLUBS[:9], 1)), **options)
    assert said in page(fit, quick(fit)).text


def test_undated_results_without_fixtures(page):
    text = page(sl.fit(poisson_league(rounds=1).drop(columns="date").head(100))).text
    assert "There is no track record: the matches have no dates" in text
    assert "22 more matches" in text


def test_finished_season_shows_the_final_table(page):
    frame = poisson_league(rounds=1)
    made, table = page(sl.fit(frame), rules="premier-league"), sl.table(frame, "premier-league")
    shown = rows(made.body, "league")
    assert [r[1] for r in shown] == [f"{t.team} {t.points} pts" for t in table.itertuples()]
    assert [r[-1] for r in shown] == ["–"] * 9 + ["✓"] * 3
    assert f"{table.team[0]} are champions" in made.text
    assert "Coming matches" not in made.text
    assert "simulations" not in made.text


def test_rules_without_zones(page):
    fit = sl.fit(with_fixtures(poisson_league(rounds=1)))
    made = page(fit, quick(fit, rules=sl.Rules(zones={})), record=False)
    assert len(rows(made.body, "league")) == 12


@pytest.mark.parametrize("matches", [1, 2, 9])
def test_first_days_of_a_season(page, matches):
    assert "too few matches" in page(sl.fit(poisson_league().head(matches))).text


def test_team_that_never_scored(page):
    frame = poisson_league(rounds=1)
    for side in ("home", "away"):
        frame.loc[frame[side] == "Corby", f"{side}_goals"] = 0
    shown = rows(page(sl.fit(frame, method="ml"), False, record=False).body, "ratings")
    assert shown[-1][1:3] == ["Corby", "0.0"]
    assert all(20 < float(cells[2]) < 80 for cells in shown[:-1])


def test_high_scores_move_the_grid(page):
    fit = sl.fit(with_fixtures(poisson_league(rounds=1, level=28, spread=0.05)))
    source = page(fit, False, record=False).body
    assert re.fullmatch(r"≤2\d", rows(source, "grid")[0][1])
    assert "Over 2.5" not in source


def test_postponed_match_does_not_lead_the_fixtures(page):
    frame = with_fixtures(poisson_league(rounds=1))
    frame.loc[20, ["home_goals", "away_goals"]] = np.nan
    days = re.findall(r'class="day">(.*?)<', page(sl.fit(frame), record=False).body)
    assert [days[0], days[-1]] == ["Monday 7 May 2001", "Postponed, or result missing"]


def test_cup_fixtures_stand_apart_from_the_league(page):
    frame = with_fixtures(poisson_league(rounds=1)).assign(competition="North")
    tie = frame.tail(1).assign(competition="County Cup", date=frame.date.max() + pd.Timedelta("9D"))
    made = page(sl.fit(pd.concat([frame, tie])), record=False)
    counts = {part["name"]: len(part["matches"]) for part in made.view["competitions"]}
    assert counts == {"North": 6, "County Cup": 1}
    assert made.view["title"] == "North 2001"
    assert "County Cup" in words(made.club(f"club-{tie.home.item().lower()}"))


def test_reason_for_no_table_is_a_warning_unless_rules_were_named(page):
    fit = sl.fit(poisson_league(rounds=2).head(200))
    with pytest.warns(sl.ScorelineWarning, match="no projected table: .*cannot be inferred"):
        assert "inferred" not in page(fit, record=False).text
    with pytest.raises(sl.ScorelineError, match="belongs to no stage of the format"):
        page(fit, rules="premier-league")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rules": "nowhere"}, "nowhere"),
        ({"outlook": "premier-league"}, "outlook takes a result of simulate"),
        ({"forecast": demo_league}, "forecast takes a result of fit.predict"),
        ({"outlook": False, "rules": "la-liga"}, "not both"),
    ],
)
def test_failure_leaves_the_earlier_page(demo_fit, tmp_path, options, cause):
    path = tmp_path / "page.html"
    path.write_text("earlier")
    with pytest.raises(sl.ScorelineError, match=cause):
        sl.write_report(demo_fit, path, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_refuses_data_for_a_fit_and_a_missing_folder(demo_fit, tmp_path):
    with pytest.raises(sl.ScorelineError, match="fit takes a result of fit"):
        sl.write_report(demo_fit.matches, tmp_path / "page.html")
    with pytest.raises(sl.ScorelineError, match="cannot write"):
        sl.write_report(demo_fit, tmp_path / "missing" / "page.html")


def test_page_does_not_import_matplotlib():
    code = "import sys, scoreline as sl; sl.write_report; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
