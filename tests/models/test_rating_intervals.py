"""The default's rating intervals for undated matches, in leagues whose strengths are known."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import scoreline as sl


@pytest.mark.parametrize("teams", [8, 18])
@pytest.mark.parametrize("spread", [0.1, 0.55])
def test_95_percent_intervals_cover_after_one_round_robin(teams, spread):
    rng = np.random.default_rng(0)
    names = np.array([f"Club {letter}" for letter in "ABCDEFGHIJKLMNOPQR"[:teams]])
    covered = []
    for _ in range(320 // teams):
        home, away = rng.permuted(list(combinations(range(teams), 2)), axis=1).T
        strength, pace = rng.normal(0, [[spread], [0.08]], (2, teams))
        lead, total = 0.12 + strength[home] - strength[away], 0.27 + pace[home] + pace[away]
        goals = rng.poisson(np.exp([total + lead, total - lead]))
        columns = names[home], names[away], *goals
        frame = dict(zip(("home", "away", "home_goals", "away_goals"), columns, strict=True))
        ratings = sl.fit(pd.DataFrame(frame)).ratings().loc[names]
        truth = 2 * (strength - strength.mean())
        covered += list((ratings["low"] <= truth) & (truth <= ratings["high"]))
    assert 0.9 <= np.mean(covered) <= 0.99
