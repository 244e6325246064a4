"""Regenerate the default hyperparameters of moving strengths from the years before each test.

    python scripts/fit_dynamic_defaults.py [DATA_FOLDER]

Each stage learns what its data can show, and the later stages leave that alone. Later matches are
dropped as soon as they are read, and only half of the countries are scored, so that the rest remain
a fair test. This takes about a minute.
"""

import json
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import scoreline as sl
from scoreline.families import FOOTBALL_FAMILY
from scoreline.models.dynamic.components import DEPARTURE, Hyperparameters, Owner
from scoreline.models.dynamic.learning import Direction, learn
from scoreline.models.dynamic.problem import Problem
from scoreline.models.options import Options

ROOT = Path(__file__).resolve().parents[1]
TARGET = ROOT / "src" / "scoreline" / "models" / "dynamic" / "defaults.json"
OPTIONS = Options(FOOTBALL_FAMILY, "dynamic", home_advantage="competition")
COUNTED = ("shots_on_target", "shots")

# England, and every second country of the European file. The others are held out.
SCORED_IN_EUROPE = (
    "albania|armenia|azerbaijan|belgium|bulgaria|cyprus|denmark|england|estonia|finland|georgia"
    "|gibraltar|hungary|ireland-republic|italy|kosovo|lithuania|macedonia-fyr|moldova|netherlands"
    "|norway|portugal|russia|serbia|slovakia|spain|switzerland|ukraine"
)
# The same countries in FiveThirtyEight's file, and every second one from elsewhere.
SCORED_IN_THE_WORLD = (
    "Barclays|English|Belgian|Danish|Italy|Dutch|Norwegian|Portuguese|Russian|Spanish|Swiss"
    "|Argentina|Brasileiro|Japanese|Mexican"
)


def loadings(goals, counted, xg, odds):
    """A value for each channel, without the zeros. `counted` is for both kinds of shot."""
    values = {"goals": goals, **dict.fromkeys(COUNTED, counted), "xg": xg, "odds": odds}
    return {channel: value for channel, value in values.items() if value}


def own(channel, **numbers):
    """The settings of a state that shows in one channel alone."""
    return {**numbers, channel: 1.0}


def noise(dispersion):
    """Each channel's noise, given that of shots. xG has about 0.4 of the variance of goals."""
    return {
        **loadings(1.0, dispersion, 0.62, 0.1),
        "goals_with_shots_on_target": 0.4, "goals_with_shots": 0.1,
        "shots_on_target_with_shots": 0.6,
        "goals_with_xg": 0.5, "shots_on_target_with_xg": 0.6, "shots_with_xg": 0.55,
    }  # fmt: skip


# Round numbers to start from. What no stage learns stays as it is here: the data have no
# neutral grounds or domestic cups, and show too little of what all leagues have in common. The
# link's priors are from a few values each, scored on the outcomes of these seasons.
# A wider competition_spread forecasts a little better, but ratings then misstate log goals.
HOME, LEAD = loadings(1.0, 0.8, 0.9, 1.1), loadings(1.0, 0.65, 0.8, 1.1)
RUBBER = loadings(1.0, 0.6, 0.8, 1.0)
# The data have no prices on the total, so those are taken to behave as the odds' totals do.
TOTALS = {"totals": 1.0}
ALL = loadings(1.0, 1.0, 1.0, 1.0) | TOTALS
GUESS = {
    "strength": {"spread": 0.21, "drift": 0.04, "jump": 0.04, "fade": 0.015, **LEAD},
    "squad": {"spread": 0.08, "drift": 0.07, "jump": 0.04, "decay": 0.35, **LEAD},
    "form": {"spread": 0.06, "drift": 0.15, "decay": 2.5, **LEAD},
    "chances": {"spread": 0.06, "drift": 0.07, "decay": 0.7, "jump": 0.03, "newcomer": 0.0,
                **loadings(0, 1.0, 0.7, 0)},
    "market_lead": own("odds", spread=0.08, drift=0.12, decay=1.5),
    "team_home": {"spread": 0.06, **HOME},
    "pace": {"spread": 0.06, "drift": 0.05, "jump": 0.02, "fade": 0.2,
             **loadings(1.0, 0.6, 0.8, 0.6), **TOTALS},
    "tempo": {"spread": 0.05, "drift": 0.05, "decay": 0.5, "jump": 0.03,
              **loadings(0, 1.0, 0.7, 0)},
    "market_total": own("odds", spread=0.04, drift=0.05, decay=0.8),
    "market_pace": own("totals", spread=0.037, drift=0.034, decay=0.629),
    "level": {"spread": 0.4, "drift": 0.05},
    "unattached": {"spread": 0.4, "drift": 0.06},
    "outsiders": {"mean": -0.2, "spread": 0.07, "entry": 0.35, "drift": 0.01},
    "unattached_home": {"spread": 0.12, **HOME},
    "promoted": {"mean": -0.19, "spread": 0.12, "entry": 0.12, "drift": 0.02},
    "relegated": {"mean": 0.12, "spread": 0.06, "entry": 0.12, "drift": 0.015},
    "competition_home": {"spread": 0.07, "drift": 0.02, **HOME},
    "competition_rate": {"spread": 0.1, "drift": 0.02, "jump": 0.01,
                         **loadings(1.0, 0.4, 1.0, 0.6), **TOTALS},
    "competition_spread": {"spread": 0.15, "entry": 0.06, "drift": 0.01, **LEAD},
    "competition_dead_rubber": {"spread": 0.08, **RUBBER},
    "shots_on_target_rate": own("shots_on_target", mean=1.2, spread=0.7, drift=0.03, jump=0.1),
    "shots_rate": own("shots", mean=2.25, spread=0.7, drift=0.03, jump=0.06),
    "xg_rate": own("xg", spread=0.2, drift=0.03, jump=0.03),
    "odds_rate": own("odds", spread=0.3, drift=0.01, jump=0.01),
    "totals_rate": own("totals", spread=0.1, drift=0.01, jump=0.01),
    "home": {"mean": 0.28, "spread": 0.05, "drift": 0.028, **HOME},
    **{f"{name}_home": own(name, spread=0.03, drift=0.01) for name in (*COUNTED, "xg")},
    "odds_home": own("odds", spread=0.02, drift=0.005),
    "rate": {"mean": 0.22, "spread": 0.07, "drift": 0.01, **ALL},
    "neutral": {"spread": 0.05, **ALL},
    "dead_rubber": {"mean": -0.2, "spread": 0.15, **RUBBER},
    "dead_rubber_total": {"mean": 0.1, "spread": 0.06, **RUBBER, **TOTALS},
    "lead_noise": noise(1.2) | TOTALS,
    "total_noise": noise(1.05) | {"totals": 0.06},
    # A domestic cup's other clubs are one to three divisions down, and divisions are 0.3 apart.
    "leagues": {"cup_share": 0.75, "move": 0.06, "returning": 0.2, "usual_spread": 0.25,
                "turnover": 0.06, "pooling": 2.0, "volatility": 0.5, "amateurs": -0.45,
                "amateurs_spread": 0.3, "given_rating": 0.08, "outlier": 10.0},
    # These ignore outside ratings, until a fit has learnt their scale.
    "ratings": {"scale": 0.0, "noise": 1000.0, "abroad": 0.45},
    "link": {"rate_shift_sd": 0.02, "lead_slope_sd": 0.01, "total_slope_sd": 0.1},
}  # fmt: skip


def sizes(**groups):
    """Directions that multiply one setting each, given each group's fields in a string."""
    return [Direction((f"{g}.{key}",), 0.4) for g, keys in groups.items() for key in keys.split()]


def amounts(sd=0.15, **groups):
    """The same, for directions that add to a setting."""
    return [
        Direction((f"{g}.{key}",), sd, True) for g, keys in groups.items() for key in keys.split()
    ]


def of_channel(*channels):
    """How each group of states shows in these channels."""
    groups = (DEPARTURE, ("pace",), ("home", "competition_home"), ("dead_rubber",))
    return [
        Direction(tuple(f"{name}.{channel}" for name in group), 0.2)
        for group in groups
        for channel in channels
    ]


class Scored:
    """A state space that filters all its matches, and shows `learn` only some."""

    def __init__(self, matches, columns=(), choose=lambda problem: slice(None)):
        kept = ("competition", "season", *(f"{s}_{c}" for s in ("home", "away") for c in columns))
        matches = replace(matches, columns={n: v for n, v in matches.columns.items() if n in kept})
        problem = Problem.of(matches, OPTIONS)
        self._space, self._rows = problem.whole_space(), choose(problem)
        self.structure, self.rows = problem.structure, self._space.take(self._rows).rows

    def run(self, hyperparameters, signals):
        trace, state = self._space.run(hyperparameters, signals=signals)
        return trace.take(self._rows), state


def from_europe(data, guess):
    """Everything about goals. A cup match is scored if either club is of a scored country."""

    def choose(problem):
        results, scored = problem.results, np.zeros(len(problem.results.teams), dtype=bool)
        scored[
            results.home[np.isin(results.columns["competition"], SCORED_IN_EUROPE.split("|"))]
        ] = True
        # In the file's first year, a great club may be in a cup before its league has begun.
        settled = results.date >= np.datetime64("2001-07-01")
        return np.flatnonzero(settled & (scored[results.home] | scored[results.away]))

    matches = sl.read_matches(pd.read_csv(data / "europe.csv.gz")).before("2010-07-01")
    directions = sizes(
        strength="drift jump fade",
        squad="drift jump decay",
        form="drift decay",
        pace="spread drift fade",
        level="drift",
        outsiders="entry",
        promoted="entry",
        competition_home="spread drift",
        competition_rate="spread drift",
        competition_dead_rubber="spread",
        leagues="cup_share returning pooling volatility",
        lead_noise="goals",
        total_noise="goals",
    ) + amounts(outsiders="mean")
    space = Scored(matches, (), choose)
    learnt = learn([space], guess, directions, steps=10)
    # The filter itself learns the effects that all leagues share, so its answer is the new prior.
    _, state = space.run(learnt, 2)
    common = [space.structure.kinds[kind] for kind in space.structure.kinds_of[Owner.COMMON]]
    names = ("dead_rubber", "dead_rubber_total")
    return learnt.changed({f"{name}.mean": state.mean[common.index(name)] for name in names})


def from_three_leagues(data, guess):
    """Shots."""
    leagues = sorted(path for path in (data / "leagues").iterdir() if path.is_dir())
    spaces = [Scored(sl.read_matches(path).before("2015-07-01"), COUNTED) for path in leagues]
    links = "goals_with_shots_on_target goals_with_shots shots_on_target_with_shots"
    directions = of_channel(*COUNTED) + amounts(0.05, chances="newcomer")
    directions += amounts(lead_noise=links, total_noise=links) + sizes(
        chances="spread drift decay jump shots_on_target",
        tempo="spread drift decay shots_on_target",
        lead_noise=" ".join(COUNTED),
        total_noise=" ".join(COUNTED),
    )
    return learn(spaces, guess, directions, steps=10)


def from_the_world(data, guess):
    """xG, and clubs that change division."""

    def choose(problem):
        labels = pd.Series(problem.results.columns["competition"])
        return np.flatnonzero(labels.str.contains(SCORED_IN_THE_WORLD))

    frame = pd.read_csv(data / "fivethirtyeight" / "spi_matches_2023.csv.gz")
    matches = sl.read_matches(frame[frame["date"] < "2019-07-01"])
    directions = of_channel("xg") + amounts(0.05, relegated="mean")
    directions += sizes(squad="xg", form="xg")
    directions += amounts(lead_noise="goals_with_xg", total_noise="goals_with_xg")
    directions += sizes(chances="xg", tempo="xg", lead_noise="xg", total_noise="xg")
    return learn([Scored(matches, ("xg",), choose)], guess, directions, steps=10)


def from_the_market(data, guess):
    """Odds. Their own errors in the lead, the home advantage and the rate are not learnt, since
    odds cannot tell those from the truth. Each is the best of a few values on these seasons."""
    frame = pd.read_csv(data / "odds" / "average_odds.csv").query("date < '2010-07-01'")
    leagues = [sl.read_matches(own) for _, own in frame.groupby("competition")]
    spaces = [Problem.of(matches, OPTIONS).whole_space() for matches in leagues]
    directions = of_channel("odds")
    directions += sizes(market_total="spread drift decay", lead_noise="odds", total_noise="odds")
    return learn(spaces, guess, directions, steps=10)


def main():
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared" / "data"
    hyperparameters = Hyperparameters.of(GUESS)
    for stage in (from_europe, from_three_leagues, from_the_world, from_the_market):
        hyperparameters = stage(data, hyperparameters)
    learnt = hyperparameters.values
    lines = [
        f"  {json.dumps(group)}: {json.dumps({k: round(learnt[f'{group}.{k}'], 3) for k in row})}"
        for group, row in GUESS.items()
    ]
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"wrote {TARGET}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", sl.ScorelineWarning)
    main()
