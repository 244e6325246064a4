"""Dated ratings from outside, in simulated leagues whose true strengths are known."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import scoreline as sl
from scoreline.cli import main

YEARS = range(2011, 2017)


def world(leagues=(("Town", 0.0),), clubs=12, seed=0):
    """Results, and a noisy rating of each club before each season. Summers change the clubs."""
    rng = np.random.default_rng(seed)
    results, ratings = [], []
    for name, level in leagues:
        names = np.array([f"{name} {letter}" for letter in "ABCDEFGHIJKLMNOP"[:clubs]])
        strength = rng.normal(0, 0.25, clubs)
        for year in YEARS:
            strength = 0.7 * strength + rng.normal(0, 0.18, clubs)
            seen = 1500 + 400 * (level + strength + rng.normal(0, 0.05, clubs))
            ratings.append(pd.DataFrame({"date": f"{year}-02-20", "team": names, "rating": seen}))
            home, away = rng.permutation(list(permutations(range(clubs), 2))).T
            lead = strength[home] - strength[away] + 0.13
            season = {
                "date": pd.date_range(f"{year}-03-01", f"{year}-10-30", len(home)).normalize(),
                "competition": f"{name} League",
                "home": names[home],
                "away": names[away],
                "home_goals": rng.poisson(1.25 * np.exp(lead)),
                "away_goals": rng.poisson(1.25 * np.exp(-lead)),
            }
            results.append(pd.DataFrame(season))
    return sl.read_matches(pd.concat(results)), pd.concat(ratings, ignore_index=True)


@pytest.fixture(scope="module")
def league():
    return world()


@pytest.fixture(scope="module")
def fit(league):
    return sl.fit(league[0], ratings=league[1])


def scores(matches, **options):
    return sl.backtest(matches, start="2013-01-01", **options).forecasts["rps"]


def chances(fit, **options):
    return fit.predict("Town A", "Town B", **options).outcomes


def test_good_ratings_help_and_shuffled_ones_do_no_harm(league):
    matches, ratings = league
    without = scores(matches)
    gain = without - scores(matches, ratings=ratings)
    assert gain.mean() > 2 * gain.sem()
    shuffled = ratings.assign(rating=np.random.default_rng(1).permutation(ratings["rating"]))
    assert scores(matches, ratings=shuffled).mean() < without.mean() + 0.0005


@pytest.mark.parametrize("unit", [lambda x: np.exp(x / 100), lambda x: x.rank(ascending=False)])
def test_the_unit_and_the_direction_do_not_matter(league, fit, unit):
    matches, ratings = league
    other = sl.fit(matches, ratings=ratings.assign(rating=unit(ratings["rating"])))
    assert chances(other) == pytest.approx(chances(fit), abs=1e-9)


def with_news(ratings, date):
    """Town A is rated the best of all, and Town B the worst."""
    news = pd.DataFrame({"date": date, "team": ["Town A", "Town B"], "rating": [9_000, 0]})
    return pd.concat([ratings, news])


def test_a_rating_counts_from_the_next_day(league):
    matches, ratings = league
    fit = sl.fit(matches, ratings=with_news(ratings, "2017-02-20"))
    before, on, after = (chances(fit, date=f"2017-02-{day}")[0] for day in (19, 20, 21))
    assert on == pytest.approx(before, abs=0.001) and after > on + 0.1
    assert chances(fit)[0] == pytest.approx(after, abs=0.001)
    rating = fit.ratings()["rating"] - sl.fit(matches, ratings=ratings).ratings()["rating"]
    assert (rating.idxmax(), rating.idxmin()) == ("Town A", "Town B")


def test_no_later_rating_reaches_an_earlier_forecast(league, fit):
    matches, ratings = league
    later = with_news(ratings, day := "2015-06-01")
    is_early = sl.backtest(matches, start="2013-01-01").forecasts["date"] <= day
    with_it, without = scores(matches, ratings=later), scores(matches, ratings=ratings)
    assert with_it[is_early].equals(without[is_early]) and not with_it.equals(without)
    assert chances(sl.fit(matches, ratings=later).at(day)) == pytest.approx(chances(fit.at(day)))


def test_ratings_link_leagues_that_never_meet():
    matches, ratings = world((("Town", 0.2), ("Village", -0.2)))
    with pytest.raises(sl.ScorelineError, match="never meet"):
        sl.fit(matches).predict("Town A", "Village A")
    fit = sl.fit(matches, ratings=ratings)
    levels = fit.leagues()["rating"]
    # A rating is twice a strength.
    assert levels["Town League"] - levels["Village League"] == pytest.approx(0.8, abs=0.3)
    assert "group" not in fit.ratings() and fit.predict("Town A", "Village A").home_win > 0


def test_a_rated_newcomer_starts_from_its_rating(league):
    matches, ratings = league
    rated = {"date": "2016-11-05", "team": ["Giants", "Minnows"], "rating": [9_000, 0]}
    fit = sl.fit(matches, ratings=pd.concat([ratings, pd.DataFrame(rated)]))
    giants, minnows = (fit.predict(team, "Town A").home_win for team in rated["team"])
    assert giants > minnows + 0.1


def test_update_and_saving_keep_the_ratings(league, fit, tmp_path):
    matches, ratings = league
    earlier = sl.fit(matches.before("2016-01-01"), ratings=ratings[ratings["date"] < "2016"])
    earlier.save(tmp_path / "fit.npz")
    opened = sl.load(tmp_path / "fit.npz")
    assert (chances(opened) == chances(earlier)).all()
    last_season = matches.take(matches.date > np.datetime64("2016"))
    assert (chances(opened.update(last_season)) == chances(earlier.update(last_season))).all()
    updated = opened.update(last_season, ratings=ratings[ratings["date"] > "2016"])
    assert chances(updated) == pytest.approx(chances(fit))


def test_explain_shows_what_the_ratings_add(league, fit):
    matches, ratings = league
    boosted = sl.fit(matches, ratings=with_news(ratings, "2016-06-01")).explain("Town A")
    after = boosted["date"] > "2016-06-01"
    assert (
        boosted["from_outside"][after].iloc[0]
        > fit.explain("Town A")["from_outside"][after].iloc[0]
    )
    assert "from_outside" not in sl.fit(matches).explain("Town A")


def test_a_file_as_a_spreadsheet_saves_it(league, fit, tmp_path, capsys):
    matches, ratings = league
    days = pd.to_datetime(ratings["date"]).dt.strftime("%d.%m.%Y")
    sheet = {"Club": ratings["team"].str.upper(), "Datum": days, "Elo": ratings["rating"]}
    pd.DataFrame(sheet).to_csv(path := tmp_path / "elo.csv", sep=";", decimal=",", index=False)
    assert chances(sl.fit(matches, ratings=path)) == pytest.approx(chances(fit))
    matches.to_frame().to_csv(tmp_path / "results.csv", index=False)
    assert main(["fit", str(tmp_path / "results.csv"), "--ratings", str(path)]) == 0
    assert "dated ratings of 12 teams" in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"team": ["Town A"], "rating": [1]}, "columns date, team and rating"),
        ({"date": "2012-01-01", "team": ["Town A"], "rating": ["good"]}, "'good' is not a number"),
        ({"date": "2012-01-01", "team": ["Town A"] * 2, "rating": [1, 2]}, "another rating"),
        ({"date": [None], "team": ["Town A"], "rating": [1]}, "needs a date"),
    ],
)
def test_faulty_tables_are_refused(league, rows, cause):
    with pytest.raises(sl.ScorelineError, match=cause):
        sl.fit(league[0], ratings=pd.DataFrame(rows))


def test_a_name_that_matches_no_team_is_pointed_out(league):
    matches, ratings = league
    with pytest.warns(sl.ScorelineWarning, match="none for Town A"):
        sl.fit(matches, ratings=ratings.replace({"Town A": "Athletic"}))
