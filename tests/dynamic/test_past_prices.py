"""Earlier matches' total and handicap prices, from a market that knows the true rates."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import scoreline as sl

RESULTS = ["date", "home", "away", "home_goals", "away_goals"]
TOTALS = ["Avg>2.5", "Avg<2.5"]
HANDICAPS = ["AHh", "AvgAHH", "AvgAHA"]


@pytest.fixture(scope="module")
def league():
    rng = np.random.default_rng(0)
    names = np.array([f"Club {letter}" for letter in "ABCDEFGHIJKLMNOPQR"])
    truth = rng.normal(0, [[0.22], [0.1]], (2, 18))
    seasons = []
    for year in range(2011, 2016):
        strength, pace = truth = 0.7 * truth + rng.normal(0, [[0.16], [0.07]], (2, 18))
        home, away = rng.permutation(list(permutations(range(18), 2))).T
        lead, total = 0.12 + strength[home] - strength[away], 0.27 + pace[home] + pace[away]
        rates = np.exp([total + lead, total - lead])
        over = stats.poisson.sf(2, rates.sum(axis=0))
        line = -np.floor(rates[0] - rates[1]) - 0.5
        covers = stats.skellam.sf(-line, *rates)
        days = pd.date_range(f"{year}-03-01", f"{year}-10-30", len(home)).normalize()
        results = days, names[home], names[away], *rng.poisson(rates)
        prices = 0.96 / over, 0.96 / (1 - over), line, 0.96 / covers, 0.96 / (1 - covers)
        columns = zip([*RESULTS, *TOTALS, *HANDICAPS], [*results, *prices], strict=True)
        seasons.append(pd.DataFrame(dict(columns)).assign(over=over, margin=rates[0] - rates[1]))
    return pd.concat(seasons, ignore_index=True)


def errors(league, columns):
    """The mean squared errors, against the truth, of the chance of over 2.5 and of the margin."""
    forecast = sl.backtest(league[RESULTS + columns], start="2013-01-01").predictions
    truth = league[league["date"] > "2013"]
    misses = forecast.over(2.5).win - truth["over"], forecast.expected_difference - truth["margin"]
    return np.mean(np.square(misses), axis=1)


def test_prices_close_much_of_the_gap_to_the_truth(league):
    without = errors(league, [])
    assert errors(league, TOTALS)[0] < 0.7 * without[0]
    assert errors(league, HANDICAPS)[1] < 0.5 * without[1]
    assert (errors(league, TOTALS + HANDICAPS) < 0.5 * without).all()


def test_a_match_s_own_prices_are_not_in_its_forecast(league):
    last_day = league["date"] == league["date"].max()
    changed = league.assign(**{"Avg>2.5": league["Avg>2.5"].mask(last_day, 1.5)})
    changed.loc[last_day, "Avg<2.5"] = 2.6
    assert (errors(changed, TOTALS) == errors(league, TOTALS)).all()


def test_swapped_over_and_under_are_set_aside(league):
    swapped = league[RESULTS + TOTALS].set_axis(RESULTS + TOTALS[::-1], axis=1)
    with pytest.warns(sl.ScorelineWarning, match="ignored the past total prices"):
        sl.fit(swapped)


def test_a_fit_with_total_prices_is_saved_whole(league, tmp_path):
    fit = sl.fit(league[RESULTS + TOTALS][:400])
    assert "strengths follow goals and past total prices" in fit.notes[-1]
    fit.save(tmp_path / "fit.npz")
    later = league[RESULTS + TOTALS][400:450]
    ours, opened = (one.update(later).ratings() for one in (fit, sl.load(tmp_path / "fit.npz")))
    pd.testing.assert_frame_equal(ours, opened)


def test_prices_on_goals_say_nothing_of_corners(league):
    frame = league[RESULTS + TOTALS + HANDICAPS][:200]
    frame = frame.assign(home_corners=frame["home_goals"] + 3, away_corners=frame["away_goals"] + 2)
    assert "strengths follow goals" in sl.fit(frame, count="corners").notes
