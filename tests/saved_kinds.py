"""One small fit of each kind that can be saved.

Run this file to keep a copy of each under tests/models/saved when the format gets a new version.
Copies of released formats are never rewritten: every later release must open them.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from leagues import CLUBS, poisson_league
from moving_leagues import continent

import scoreline as sl
from scoreline.models.storage import FORMAT_VERSION


def league():
    frame, rng = poisson_league(CLUBS[:6], rounds=3), np.random.default_rng(1)
    frame = frame.assign(
        pitch=rng.choice(["grass", "turf"], len(frame)),
        home_shots=frame.home_goals + rng.poisson(10, len(frame)),
        away_shots=frame.away_goals + rng.poisson(9, len(frame)),
    )
    frame.loc[85:, ["home_goals", "away_goals", "home_shots", "away_shots"]] = np.nan
    return frame


def regression(**options):
    frame = league().dropna().astype({"pitch": pd.CategoricalDtype(["turf", "grass"])})
    return sl.regress(frame, "home_goals ~ scale(x) + pitch", "away_goals ~ 1", **options)


def pyramids():
    """Promotions, a cup with outsiders, an adjustment, and fixtures in a run-in and beyond it."""
    frame = continent(countries=2, seasons=3, clubs=8, divisions=2)[0].drop(columns="lead")
    frame = frame.astype({"home_goals": float, "away_goals": float})
    frame.loc[frame.date >= frame.date.unique()[-3], ["home_goals", "away_goals"]] = np.nan
    later = [
        ("2004-08-20", "A Tier 0", "A Side 0", "A Side 15"),
        ("2004-08-20", "B Tier 1", "Newcomers", "B Side 14"),
        ("2004-08-25", "Continental Cup", "B Side 1", "Visitors"),
        ("2004-08-25", "Continental Cup", "Islanders", "A Side 2"),
    ]
    later = pd.DataFrame(later, columns=frame.columns[:4]).astype({"date": frame.date.dtype})
    return sl.fit(pd.concat([frame, later]), ratings={"Islanders": 0.1}).adjust("A Side 0", 0.1)


def informed():
    """Dated ratings, prices on the total, and scores that may not be football's."""
    frame = poisson_league(CLUBS[:8], rounds=2, level=2.9)
    frame.loc[105:, ["home_goals", "away_goals"]] = np.nan
    over = np.random.default_rng(1).uniform(0.4, 0.6, len(frame))
    frame = frame.assign(**{"Avg>6.5": 0.95 / over, "Avg<6.5": 0.95 / (1 - over)})
    ratings = sl.fit(frame).ratings().reset_index()[["team", "rating"]]
    return sl.fit(frame, ratings=ratings.assign(date="2001-02-01"))


TERMS = {"covariates": "~ center(x) + pitch"}
KINDS = {
    "dynamic": lambda: sl.fit(league(), **TERMS),
    "pyramids": pyramids,
    "informed": informed,
    "corners": lambda: sl.fit(
        league().assign(HC=np.arange(90) % 9, AC=np.arange(90) % 7), count="corners"
    ),
    "shrunk": lambda: sl.fit(league(), "dixon-coles", half_life=60, home_advantage="team"),
    "ml": lambda: sl.fit(
        league(), "bivariate-poisson", inflation="discrete(1)", method="ml", **TERMS
    ),
    "em": lambda: sl.fit(league(), method="em", inflation="zero", weights=np.arange(90) % 4),
    "bayes": lambda: sl.fit(league(), "gpdd", method="bayes", draws=160, seed=1),
    "regression": lambda: regression(shared="~ x"),
    "bayes-regression": lambda: regression(method="bayes", draws=160, seed=1),
}


def answers(fit):
    """What a user would read off a fit, as plain numbers."""
    forecast = fit.predict()
    outcomes = getattr(forecast, "forecast", forecast).outcomes
    numbers = [fit.log_likelihood, fit.aic, *fit.summary()["estimate"]]
    if fit.options.method != "dynamic":
        return [*numbers, *outcomes[:5].ravel().tolist()]
    tables = outcomes, fit.ratings().to_numpy(), fit.history()[::50].iloc[:, 2:].to_numpy()
    return [*numbers, *np.concatenate([table.ravel() for table in tables]).tolist()]


if __name__ == "__main__":
    folder = Path(__file__).parent / "models" / "saved" / f"format-{FORMAT_VERSION}"
    folder.mkdir(parents=True)
    fits = {kind: make() for kind, make in KINDS.items()}
    for kind, fit in fits.items():
        fit.save(folder / f"{kind}.npz")
    (folder / "answers.json").write_text(json.dumps({k: answers(f) for k, f in fits.items()}))
