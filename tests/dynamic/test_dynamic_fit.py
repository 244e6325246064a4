"""What a user does with the default fit."""

import numpy as np
import pandas as pd
import pytest
from leagues import poisson_league
from moving_leagues import goals_only, moving_league

import scoreline as sl
from scoreline.families import FAMILIES

PAIR = ("Club 0", "Club 1")


@pytest.fixture(scope="module")
def league():
    return moving_league()


@pytest.fixture(scope="module")
def fit(league):
    return sl.fit(league)


def width(forecast):
    low, high = forecast.interval("expected_difference")
    return high - low


def test_it_is_the_default_for_dated_matches_unless_an_option_needs_constant_strengths(league, fit):
    assert fit.options.method == "dynamic"
    assert sl.fit(league.drop(columns="date")[:60]).options.method == "shrunk"
    assert sl.fit(league, half_life=300).options.method == "shrunk"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"half_life": 100}, "half_life"),
        ({"weights": "home_shots"}, "weights"),
        ({"constraint": "corner"}, "constraint"),
        ({"shared": "both"}, "depend on the teams"),
        ({"family": "gpdd", "variance": "constant"}, "variance"),
        ({"family": "gpdd", "formulas": {"mean": "~ lead"}}, "no predictor mean"),
    ],
)
def test_an_option_that_it_cannot_honour_is_refused(league, options, cause):
    with pytest.raises(sl.ScorelineError, match=cause):
        sl.fit(league, method="dynamic", **options)


def test_it_says_which_columns_it_read(league, fit):
    assert "strengths follow goals and shots" in fit.notes
    patchy = league.astype({"home_shots": float, "away_shots": float})
    patchy.loc[100:, ["home_shots", "away_shots"]] = np.nan
    patchy.loc[:9, "away_shots"] = np.nan
    assert "strengths follow goals and shots (100 matches)" in sl.fit(patchy).notes


def test_shots_written_as_zeros_count_as_missing(league):
    zeros = sl.fit(league.assign(home_shots=0, away_shots=0))
    assert zeros.predict(*PAIR).home_win == sl.fit(goals_only(league)).predict(*PAIR).home_win


@pytest.mark.parametrize(
    "options", [*({"family": name} for name in FAMILIES), {"inflation": "discrete(1)"}], ids=str
)
def test_every_family_gives_about_the_same_outcomes(league, fit, options):
    outcomes = sl.fit(league, **options).predict(league[:30]).outcomes
    assert outcomes == pytest.approx(fit.predict(league[:30]).outcomes, abs=0.06)


@pytest.mark.parametrize(("rows", "score"), [(1, (2, 1)), (132, (0, 0)), (132, (9, 0))])
def test_degenerate_results_still_give_a_distribution(league, rows, score):
    frame = goals_only(league)[:rows].assign(home_goals=score[0], away_goals=score[1])
    fit = sl.fit(sl.read_matches(frame, as_written=True))
    outcomes = fit.predict(frame.home[0], frame.away[0]).outcomes
    assert outcomes.sum() == pytest.approx(1)
    assert outcomes.argmax() == 1 - np.sign(score[0] - score[1])


def test_uncertainty_grows_with_the_horizon(fit):
    widths = [width(fit.predict(*PAIR, date=f"{year}-06-01")) for year in (2004, 2005, 2010)]
    assert widths[0] < 0.9 * widths[1] < 0.7 * widths[2]


def test_a_fixture_s_forecast_is_the_same_alone_as_among_many(league, fit):
    fixtures = league[["home", "away"]].assign(date=league.date + pd.Timedelta(days=1100))
    many = fit.predict(fixtures)
    for row in (0, 200, 395):
        home, away, date = many.fixtures.to_frame().loc[row, ["home", "away", "date"]]
        assert fit.predict(home, away, date=date).grid[:4, :4] == pytest.approx(
            many.grid[row, :4, :4]
        )
    assert len(fit.predict()) == 0


def test_a_neutral_ground_favours_neither_side(fit):
    there, back = fit.predict(*PAIR, neutral=True), fit.predict(*PAIR[::-1], neutral=True)
    assert there.home_win == pytest.approx(back.away_win)
    assert fit.predict(*PAIR).home_win > there.home_win + 0.04


def test_a_new_club_is_weaker_and_less_certain_than_the_average(fit):
    middling = fit.ratings().rating.abs().idxmin()
    new = fit.predict(middling, "Newcomers", neutral=True)
    known = fit.predict(middling, fit.ratings().rating.drop(middling).abs().idxmin(), neutral=True)
    assert 0.2 < new.expected_difference < 0.8
    assert width(new) > width(known)


def test_history_is_what_was_known_at_the_time(league, fit):
    history = fit.history()
    assert len(history) == 2 * len(league)
    last = history.groupby("team").last().drop(columns="date")
    assert last.to_numpy() == pytest.approx(fit.ratings().loc[last.index].to_numpy())
    early = sl.fit(league[:60])
    assert early.update(league[60:]).history()[:120].rating.to_numpy() == pytest.approx(
        early.history().rating.to_numpy()
    )


def test_update_follows_results_in_any_order_and_keeps_the_settings(league):
    before = sl.fit(league[:300])
    at_once = before.update(league[300:])
    in_steps = before.update(league[350:]).update(league[300:350])
    assert at_once.settings == before.settings
    assert in_steps.predict(*PAIR).grid == pytest.approx(at_once.predict(*PAIR).grid, abs=1e-4)
    assert at_once.ratings().rating.corr(sl.fit(league).ratings().rating) > 0.999
    assert len(before.results) == 300


@pytest.mark.parametrize("options", [{}, {"covariates": "~ scale(lead)", "shared": "~ lead"}])
def test_a_saved_fit_forecasts_identically(league, tmp_path, options):
    fit = sl.fit(league[:300], **options).update(league[300:])
    fit.save(tmp_path / "fit.npz")
    loaded = sl.load(tmp_path / "fit.npz")
    assert (loaded.predict(league[:9]).grid == fit.predict(league[:9]).grid).all()
    assert loaded.summary().equals(fit.summary())


@pytest.mark.parametrize("options", [{}, {"home_advantage": "team", "covariates": "~ team_x"}])
def test_scenarios_have_the_forecast_s_uncertainty(league, options):
    rng = np.random.default_rng(0)
    league = league.assign(home_x=rng.normal(size=len(league)), away_x=rng.normal(size=len(league)))
    fit = sl.fit(league[:280], "poisson", **options)
    fixtures = sl.read_matches(league[280:].replace({"Club 3": "Newcomers"}))
    scenarios = fit.predictors(fixtures)
    rates = np.exp(scenarios.design.predictors(scenarios.draw(rng, 4000)))
    forecast = fit.predict(fixtures)
    assert rates[0].mean(axis=1) == pytest.approx(forecast.expected_home_goals, rel=0.02)
    low, high = np.quantile(rates[0] - rates[1], [0.05, 0.95], axis=1)
    assert high - low == pytest.approx(width(forecast), rel=0.15)
    # A club that is better than we think is so in all its matches.
    first, second = np.flatnonzero(fixtures.home == 0)[:2]
    assert np.corrcoef(rates[0, first], rates[0, second])[0, 1] > 0.3


def test_statistics_that_only_repeat_the_goals_do_no_harm_when_others_join_them(league):
    copies = {
        f"{side}_{name}": league[f"{side}_goals"] + extra
        for side in ("home", "away")
        for name, extra in (("shots", 5), ("shots_on_target", 2))
    }
    frame = league.assign(**copies)
    fit = sl.fit(frame[:300]).update(frame[300:].assign(home_xg=1.5, away_xg=1.1))
    assert fit.ratings().rating.corr(sl.fit(goals_only(league)).ratings().rating) > 0.8


@pytest.mark.parametrize("count", [0, 1])
def test_scenarios_of_some_rows_ignore_the_teams_left_out(fit, count):
    some = fit.matches.take(slice(count))
    plain, compact = (
        scenarios.design.predictors(scenarios.draw(np.random.default_rng(0), 5))
        for scenarios in map(fit.predictors, (some, some.compact()))
    )
    assert plain.shape == (len(fit.family.predictors), count, 5)
    assert (plain == compact).all()


def test_the_summary_says_which_rows_the_data_have_not_settled():
    frame = poisson_league(rounds=12)
    early, late = (sl.fit(each).summary()["mostly_prior"] for each in (frame[:10], frame))
    assert early.all() and late["lead_slope"] and not late["home"]
