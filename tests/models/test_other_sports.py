"""The default's spread in other sports, and counts other than goals."""

import numpy as np
import pandas as pd
import pytest
from leagues import CLUBS, poisson_league
from other_sports import league, margins_covered
from scipy import stats

import scoreline as sl
from scoreline.families import FAMILIES, make_family


@pytest.mark.parametrize("sport", ["rugby", "handball", "basketball"])
def test_intervals_of_the_margin_cover(sport):
    frame = league(sport, seasons=2)
    earlier, later = frame[:360], frame[360:480]
    fit = sl.fit(earlier)
    assert fit.family.name == "conway-maxwell"
    forecast = fit.predict(later[["date", "home", "away"]])
    # The same fixtures, played many times over, measure the coverage closely.
    replays = [league(sport, seasons=2, scores=seed)[360:] for seed in range(12)]
    assert 0.86 < np.mean([margins_covered(forecast, each) for each in replays]) < 0.94


def test_undated_scores_get_their_spread_too():
    frame = league("rugby", seasons=1).drop(columns="date")
    forecast = sl.fit(frame).predict(frame[["home", "away"]])
    replays = [league("rugby", seasons=1, scores=seed) for seed in range(6)]
    assert 0.86 < np.mean([margins_covered(forecast, each) for each in replays]) < 0.94


def test_hockey_has_no_draws(shared):
    fit = sl.fit(shared / "data/fivethirtyeight/nhl_2021_22.csv")
    forecast = fit.predict(fit.results.to_frame()[["home", "away"]][:200])
    assert forecast.draw.max() < 0.01
    one_goal = forecast.difference_probability(1) + forecast.difference_probability(-1)
    seen = np.mean(np.abs(fit.results.home_goals - fit.results.away_goals) == 1)
    assert one_goal.mean() == pytest.approx(seen, abs=0.05)


def test_corners_pull_against_each_other(shared, tmp_path):
    files = sorted((shared / "data/leagues/premier-league").iterdir())
    fit = sl.fit(files[-4:-1], count="corners")
    later = sl.read_matches(files[-1])
    forecast = fit.predict(later.to_frame()[["date", "home", "away"]], new_teams=True)
    wide = sum(forecast.winning_margin(7, side, or_more=True).win for side in ("home", "away"))
    seen = np.abs(fit.results.home_goals - fit.results.away_goals) >= 7
    assert wide.mean() == pytest.approx(seen.mean(), abs=0.03)
    assert "shots" not in " ".join(fit.notes)
    fit.save(tmp_path / "fit")
    updated = sl.load(tmp_path / "fit").update(later).results
    assert updated.home_goals[-380:].sum() == later.columns["HC"].sum()
    cards = sl.fit(later, count="cards").results
    assert cards.away_goals.sum() == later.columns["AY"].sum() + later.columns["AR"].sum()


def test_a_count_by_its_own_columns():
    frame = poisson_league().assign(HomeCorners=lambda f: f.home_goals + 3.0, AwayCorners=4.0)
    frame.loc[:4, "AwayCorners"] = np.nan
    fit = sl.fit(frame, count="corners")
    assert len(fit.results) == len(frame) - 5
    assert "left out 5 results that do not give the corners" in fit.notes
    assert fit.predict("Ashford", "Corby").expected_away_goals == pytest.approx(4, abs=0.3)
    assert sl.backtest(frame, count="corners").matches["away_goals"].eq(4).all()
    with pytest.raises(sl.ScorelineError, match="no columns home_fouls and away_fouls"):
        sl.fit(frame, count="fouls")
    with pytest.raises(sl.ScorelineError, match="whole numbers"):
        sl.fit(frame.assign(AwayCorners=1.5), count="corners")
    with pytest.raises(sl.ScorelineError, match="count the same"):
        sl.backtest(frame, [{"count": "corners"}, "poisson"])


def test_later_scores_do_not_choose_an_earlier_forecast_s_family():
    frame = poisson_league(rounds=3)
    changed = frame.assign(home_goals=frame.home_goals + 9 * (frame.index >= 200))
    before, after = (
        sl.backtest(each, start=frame.date[100]).predictions for each in (frame, changed)
    )
    assert after.outcomes[:101] == pytest.approx(before.outcomes[:101], abs=1e-9)
    assert sl.fit(changed).family.name == "conway-maxwell"
    assert sl.fit(changed).at(frame.date[200]).family.name == "dixon-robinson"


def test_with_unit_dispersions_the_scores_are_poisson():
    x, y = np.arange(60.0)[:, None], np.arange(60.0)
    eta = np.array([np.log(31), np.log(0.9), 0, 0, -50])[:, None, None]
    expected = stats.poisson.logpmf(x, 31) + stats.poisson.logpmf(y, 0.9)
    np.testing.assert_allclose(
        FAMILIES["conway-maxwell"].log_probability(x, y, eta), expected, atol=1e-9
    )


@pytest.mark.parametrize(
    ("means", "total", "margin"),
    [((27, 19), 5.5, 5.5), ((30, 27), 0.8, 0.4), ((6, 4), 1.1, 2.0), ((112, 108), 1.6, 1.1)],
)
def test_the_parameters_are_nearly_the_moments(means, total, margin):
    family = FAMILIES["conway-maxwell"]
    eta = np.append(np.log([*means, total, margin]), -50)[:, None]
    grid = sl.Forecast(family, eta[..., None], single=True).grid
    x, y = np.indices(grid.shape)
    assert [(grid * x).sum(), (grid * y).sum()] == pytest.approx(means, rel=0.01)
    drawn = family.draw(eta.repeat(40_000, axis=1), np.random.default_rng(1))
    for sign, dispersion in ((1, total), (-1, margin)):
        variance = np.cov((x + sign * y).ravel(), aweights=grid.ravel(), bias=True)
        # Each count's variance is φ (mean − (φ − 1) / 2), to first order.
        counts = 1 if sign > 0 else 2
        expected = dispersion * (sum(means) - counts * (dispersion - 1) / 2)
        assert variance == pytest.approx(expected, rel=0.06)
        assert np.var(drawn[0] + sign * drawn[1]) == pytest.approx(variance, rel=0.03)


def test_low_scores_that_are_spread_out_are_not_football():
    frame, rng = poisson_league(rounds=5), np.random.default_rng(1)
    frame[["home_goals", "away_goals"]] = rng.negative_binomial(1.2, 1.2 / 2.7, (len(frame), 2))
    goalless = sl.fit(frame).predict(frame[["home", "away"]]).probability(0, 0).mean()
    assert goalless == pytest.approx(stats.nbinom.pmf(0, 1.2, 1.2 / 2.7) ** 2, abs=0.025)
    strength = dict(zip(CLUBS, np.linspace(-1, 1, len(CLUBS)), strict=True))
    lead = (frame.home.map(strength) - frame.away.map(strength)).to_numpy()
    frame[["home_goals", "away_goals"]] = rng.poisson(1.2 * np.exp(np.c_[lead, -lead]))
    assert frame.home_goals.var() > 2 * frame.home_goals.mean()
    assert sl.fit(frame).family.name == "dixon-robinson"


def test_an_update_finds_out_that_there_are_no_ties():
    frame = poisson_league(rounds=3)
    frame["home_goals"] += frame.home_goals == frame.away_goals
    early = sl.fit(frame[:30])
    assert early.family.name == "dixon-robinson"
    assert early.update(frame[30:]).predict("Ashford", "Corby").draw < 0.01


@pytest.mark.parametrize(
    "form", ["{}Corner", "{0[0]}_corners", "{}_team_corner_count", "corners_{}"]
)
def test_a_count_under_other_headers_and_with_no_goals(form):
    frame = poisson_league().rename(
        columns={f"{s}_goals": form.format(s) for s in ("home", "away")}
    )
    fit = sl.fit(frame.assign(home_goals=np.nan, away_goals=np.nan), count="corners")
    assert fit.results.home_goals.sum() == frame[form.format("home")].sum()
    assert "corners are modelled in place of goals" in fit.notes[0]
    with pytest.raises(sl.ScorelineError, match="decided by goals"):
        sl.simulate(fit)


def test_a_blank_red_card_is_none():
    frame = poisson_league().assign(
        home_yellows=2, away_yellows=1, home_reds=np.nan, away_reds=np.nan
    )
    frame.loc[:2, "home_reds"] = 1
    assert sl.fit(frame, count="cards").results.home_goals.sum() == 2 * len(frame) + 3


def spread_of(forecast):
    chances = forecast.differences
    return np.sqrt(np.cov(chances.index, aweights=chances, bias=True))


def test_the_price_of_a_draw_does_not_wrench_another_sport():
    rugby, pair = sl.fit(league("rugby", seasons=1)), ("Club A", "Club B")
    odds = {"home_odds": 2.2, "draw_odds": 21, "away_odds": 1.85}
    anchored = rugby.predict(*pair, anchor=True, **odds)
    assert spread_of(anchored) == pytest.approx(spread_of(rugby.predict(*pair)), rel=0.05)
    assert anchored.home_win / (1 - anchored.draw) == pytest.approx(0.455, abs=0.02)
    frame = poisson_league(level=2.8)
    frame["home_goals"] += frame.home_goals == frame.away_goals
    hockey, pair = sl.fit(frame), CLUBS[:2]
    anchored = hockey.predict(*pair, anchor=True, home_odds=2.2, draw_odds=4.2, away_odds=2.9)
    assert anchored.over(5.5).win == pytest.approx(hockey.predict(*pair).over(5.5).win)
    with pytest.raises(sl.ScorelineError, match="how spread out"):
        sl.Forecast.from_odds(total=(48.5, 1.9, 1.9), handicap=(-7.5, 1.9, 1.9))


def test_an_anchored_backtest_of_another_sport():
    frame = league("handball", seasons=1)[:64].assign(home_odds=1.9, draw_odds=9.0, away_odds=2.3)
    chances = sl.backtest(frame, anchor=True).predictions.outcomes
    assert chances[:, 0] / (1 - chances[:, 1]) == pytest.approx(0.55, abs=0.06)


def test_one_result_does_not_switch_the_family(shared):
    frame = pd.read_csv(shared / "inputs" / "structure" / "family_flip.csv")
    before, after = (sl.fit(each).predict("Oxcombe", "Zennock") for each in (frame[:-1], frame))
    assert after.outcomes == pytest.approx(before.outcomes, abs=0.025)


def test_more_ties_are_learnt_as_well_as_fewer():
    frame = league("handball", seasons=3)
    margin = frame.home_goals - frame.away_goals
    is_levelled = (margin.abs() == 1) & (np.random.default_rng(0).random(len(frame)) < 0.35)
    frame.loc[is_levelled & (margin > 0), "away_goals"] += 1
    frame.loc[is_levelled & (margin < 0), "home_goals"] += 1
    forecast = sl.fit(frame).predict(frame[["home", "away"]][-240:])
    seen = np.mean(frame.home_goals == frame.away_goals)
    assert forecast.draw.mean() == pytest.approx(seen, abs=0.015)


def test_hockey_has_its_three_goal_margins(shared):
    fit = sl.fit(shared / "data/fivethirtyeight/nhl_2021_22.csv")
    forecast = fit.predict(fit.results.to_frame()[["home", "away"]][:200])
    priced = forecast.difference_probability(3) + forecast.difference_probability(-3)
    seen = np.mean(np.abs(fit.results.home_goals - fit.results.away_goals) == 3)
    assert priced.mean() == pytest.approx(
        seen, abs=3 * np.sqrt(seen * (1 - seen) / len(fit.results))
    )


@pytest.mark.parametrize("share", [0.3, 1.0])
def test_the_default_s_masses_slopes_and_draws_agree(share):
    family = make_family("dixon-robinson", other_share=share)
    clock = [0.03, -0.02] * (share < 1)
    eta = np.array([0.6, 0.3, *clock, 0.2, -0.1, -1.0, -0.5, -0.8])[:, None]
    x, y = np.indices((25, 25), float)[..., None]
    logs, slopes = family.evaluate(x, y, eta, gradient=True)
    mass = np.exp(logs)
    assert mass.sum() == pytest.approx(1)
    np.testing.assert_allclose(family.grid(x[:, :1], y[0], eta), mass, atol=1e-9)
    for slope, nudge in zip(slopes, 1e-6 * np.eye(len(eta))[..., None], strict=True):
        change = family.log_probability(x, y, eta + nudge) - logs
        np.testing.assert_allclose(slope[:8, :8], change[:8, :8] / 1e-6, atol=1e-3)
    drawn = family.draw(eta.repeat(100_000, axis=1), np.random.default_rng(1))
    shares = np.histogram2d(*drawn, bins=np.arange(26))[0] / 100_000
    np.testing.assert_allclose(shares, mass[..., 0], atol=0.004)


@pytest.mark.parametrize("family", [None, "poisson"])
def test_another_sport_is_not_put_on_football_s_clock(family):
    match = sl.fit(league("handball", seasons=1), family).predict("Club A", "Club B")
    with pytest.raises(sl.ScorelineError, match="only football's goals"):
        match.in_play(30, (14, 12))
