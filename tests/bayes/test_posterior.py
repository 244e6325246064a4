"""What a Bayesian fit offers."""

import numpy as np
import pytest
from leagues import CLUBS, poisson_league
from scipy import stats

import scoreline as sl
from scoreline.families import FAMILIES

LEAGUE = poisson_league(CLUBS[:8])


@pytest.fixture(scope="module")
def fit():
    return sl.fit(LEAGUE, "poisson", method="bayes", seed=1)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        *((family, {}) for family in FAMILIES),
        ("bivariate-poisson", {"inflation": "discrete(2)", "shared": "both"}),
        ("dixon-coles", {"inflation": "poisson", "covariates": "~ x", "half_life": 200}),
        ("poisson", {"home_advantage": "team", "constraint": "corner"}),
        ("poisson", {"home_advantage": "competition"}),
        ("gpdd", {"inflation": "zero", "formulas": {"theta1": "~ home", "theta2": "~ 0"}}),
    ],
)
def test_every_model_samples_and_forecasts_much_as_its_mode_does(family, options):
    league = LEAGUE.assign(competition="Cup")
    bayes = sl.fit(league, family, method="bayes", draws=800, seed=1, **options)
    mode = sl.fit(league, family, method="shrunk", **options)
    summary = bayes.summary()
    assert summary.r_hat.max() < 1.15 and set(mode.summary().index) <= set(summary.index)
    ours, theirs = (result.predict(league[:20]).home_win for result in (bayes, mode))
    np.testing.assert_allclose(ours, theirs, atol=0.08)


def test_a_seed_repeats_the_draws(fit):
    again, other = (sl.fit(LEAGUE, "poisson", method="bayes", seed=seed) for seed in (1, 2))
    np.testing.assert_array_equal(again.estimate.draws, fit.estimate.draws)
    assert not np.isin(other.estimate.draws, fit.estimate.draws).any()


def rates(fit, home, away):
    draws = fit.estimate.parameter_draws()
    first = (
        draws["intercept"] + draws["home"] + draws[f"attack[{home}]"] + draws[f"defence[{away}]"]
    )
    second = draws["intercept"] + draws[f"attack[{away}]"] + draws[f"defence[{home}]"]
    return np.exp(first), np.exp(second)


def test_forecasts_average_over_the_whole_posterior(fit):
    fixtures = LEAGUE[["home", "away"]][:20]
    exact = [stats.skellam.sf(0, *rates(fit, *teams)).mean() for teams in fixtures.to_numpy()]
    # As many draws taken at random would miss by about 0.006 on average.
    assert np.abs(fit.predict(fixtures).home_win - exact).mean() < 0.002


def test_export_to_arviz(fit):
    data = fit.to_arviz()
    assert data.posterior["attack"].dims == ("chain", "draw", "team")
    corby = data.posterior["attack"].sel(team="Corby").mean()
    assert float(corby) == pytest.approx(fit.summary().estimate["attack[Corby]"])
    first, (home, away) = LEAGUE.iloc[0], rates(fit, LEAGUE.home[0], LEAGUE.away[0])
    expected = stats.poisson.logpmf(first.home_goals, home)
    expected += stats.poisson.logpmf(first.away_goals, away)
    np.testing.assert_allclose(data.log_likelihood["result"][..., 0], expected)


def test_a_saved_fit_keeps_its_draws_and_evidence(fit, tmp_path):
    fit.save(tmp_path / "fit.npz")
    loaded = sl.load(tmp_path / "fit.npz")
    assert loaded.summary().equals(fit.summary())
    assert loaded.estimate.log_evidence() == fit.estimate.log_evidence()
    assert loaded.predict("Corby", "Dunmore").draw == fit.predict("Corby", "Dunmore").draw
    assert (tmp_path / "fit.npz").stat().st_size < 2_000_000


def test_the_evidence_s_error_matches_its_scatter():
    league = poisson_league(CLUBS[:4])
    fits = [sl.fit(league, method="bayes", draws=800, seed=seed) for seed in range(15)]
    values, errors = np.array([fit.estimate.log_evidence() for fit in fits]).T
    assert 0.5 < values.std(ddof=1) / errors.mean() < 2


def test_arviz_can_check_the_sampler_and_the_predictions(fit):
    arviz = pytest.importorskip("arviz")
    data = fit.to_arviz()
    # A nearly normal posterior has an energy that momentum explores at once.
    assert np.mean(arviz.bfmi(data)) == pytest.approx(1, abs=0.3)
    predicted = data.posterior_predictive["home_goals"]
    assert float(predicted.mean()) == pytest.approx(LEAGUE.home_goals.mean(), abs=0.05)
    assert data.observed_data["result"].values.tolist() == list(
        LEAGUE.home_goals - LEAGUE.away_goals
    )
    assert np.mean(arviz.loo_pit(data, y="result")) == pytest.approx(0.5, abs=0.1)
