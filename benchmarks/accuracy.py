"""How well the default model forecasts, each match from earlier days only.

    python benchmarks/accuracy.py [PART...]

The parts are europe, fivethirtyeight, leagues, internationals, promoted, cup, second, early,
ratings, markets, in_play and sports; by default, all. Scores are means, and lower is better.
"""

import runpy
import sys
import warnings
from dataclasses import replace
from pathlib import Path

from timing import SHARED  # isort: skip

import numpy as np
import pandas as pd
from goal_markets import in_play, markets, sports

import scoreline as sl
from scoreline.evaluation import outcome_of, ranked_probability_score

DATA = SHARED / "data"
LEAGUES = ("premier-league", "serie-a", "la-liga")
OUTCOMES = ["home_win", "draw", "away_win"]
TIERS = {
    "Barclays Premier League": "English League Championship",
    "German Bundesliga": "German 2. Bundesliga",
    "French Ligue 1": "French Ligue 2",
    "Italy Serie A": "Italy Serie B",
    "Spanish Primera Division": "Spanish Segunda Division",
}
INPUTS = {
    "goals only": (),
    "goals and shots": ("_shots", "_shots_on_target"),
}
MARGIN = 1.05
# Which countries were scored when the defaults were learnt.
DEFAULTS = runpy.run_path(Path(__file__).parents[1] / "scripts" / "fit_dynamic_defaults.py")


def keeping(matches, endings):
    """The matches with no other columns than these and the competition."""
    endings = (*endings, "competition")
    return replace(
        matches, columns={n: v for n, v in matches.columns.items() if n.endswith(endings)}
    )


def rps(frame, columns=OUTCOMES):
    outcomes = outcome_of(*frame[["home_goals", "away_goals"]].to_numpy(float).T)
    return ranked_probability_score(frame[columns].to_numpy(), outcomes)


def line(label, ours, theirs):
    gain = np.asarray(theirs) - np.asarray(ours)
    error = gain.std(ddof=1) / np.sqrt(len(gain))
    print(
        f"  {label:44} {len(gain):7,} {np.mean(ours):9.5f} {np.mean(theirs):9.5f}"
        f" {gain.mean():+9.5f} ({error:.5f})",
        flush=True,
    )


def heading(title, rival):
    print(f"\n{title}\n  {'':44} matches      ours {rival:>9}      gain (standard error)")


def leagues():
    heading("Premier League, Serie A and La Liga, 2015/16 to 2024/25", "peer")
    whole = {name: sl.read_matches(DATA / "leagues" / name) for name in LEAGUES}
    files = [DATA / "peer_forecasts" / f"{name}.csv" for name in LEAGUES]
    peer = pd.concat(pd.read_csv(file, parse_dates=["date"]) for file in files).dropna()
    for label, endings in INPUTS.items():
        inputs = {name: keeping(matches, endings) for name, matches in whole.items()}
        ours = sl.backtest(inputs, start="2015-07-01").forecasts
        both = ours.merge(peer, on=["date", "home", "away"], suffixes=("", "_peer"))
        line(f"{label}: RPS", rps(both), rps(both, [f"{name}_peer" for name in OUTCOMES]))
        theirs = -np.log(both["score_probability"])
        line(f"{label}: exact-score log loss", both["score_log_loss"], theirs)
    refused = ours["draw"].notna().sum() - len(both)
    print(f"  also forecast: the {refused} matches that the peer refused")


def europe():
    frame, start = pd.read_csv(DATA / "europe.csv.gz"), "2010-07-01"
    test = sl.backtest(frame, start=start)
    ours, elo = test.forecasts, rps(test.matches.assign(**test.tables["elo"][OUTCOMES]))
    cups = ours["competition"].str.startswith("UEFA").to_numpy()
    scored = ours["competition"].isin(DEFAULTS["SCORED_IN_EUROPE"].split("|")).to_numpy()
    clubs = ours["home"][scored].unique()
    theirs = (ours["home"].isin(clubs) | ours["away"].isin(clubs)).to_numpy()
    heading("All of Europe from July 2010, RPS", "Elo")
    for label, rows in {
        "UEFA cups": cups,
        "  between clubs of held-out countries": cups & ~theirs,
        "leagues": ~cups,
        "  of held-out countries": ~cups & ~scored,
    }.items():
        line(label, ours["rps"][rows], elo[rows])
    leagues = frame[~frame["competition"].str.startswith("UEFA")].groupby("competition")
    alone = pd.concat(
        sl.backtest(own, start=None if own["date"].min() >= start else start).forecasts
        for _, own in leagues
        if own["date"].max() > start
    )
    both = ours.merge(alone, on=["date", "home", "away", "competition"], suffixes=("", "_alone"))
    heading("The same leagues, each fitted alone", "alone")
    line("all", both["rps"], both["rps_alone"])
    gains = (both["rps_alone"] - both["rps"]).groupby(both["competition"])
    errors = (gains.mean() / gains.sem()).sort_values()
    print(f"  each league's gain, in standard errors, of {len(errors)}:")
    print(
        "   ", *(f"{name} {z:+.1f}," for name, z in errors[:3].items()), f"best {errors.max():+.1f}"
    )


def world():
    frame = pd.read_csv(DATA / "fivethirtyeight" / "spi_matches_2023.csv.gz")
    return sl.read_matches(frame)


def fivethirtyeight():
    matches, sides = world(), ("home", "draw", "away")
    odds = {
        f"{side}_odds": 1 / (MARGIN * matches.columns[f"{side}_probability"].clip(1e-4))
        for side in sides
    }
    matches = replace(matches, columns={**matches.columns, **odds})
    heading("FiveThirtyEight's men's matches from July 2019, RPS", "theirs")
    for label, endings in {
        "goals and xG": ("_xg",),
        "goals only": (),
        "goals, xG and its past forecasts as odds": ("_xg", "_odds"),
    }.items():
        table = keeping(matches, (*endings, "_probability", "season"))
        ours = sl.backtest(table, start="2019-07-01").forecasts
        ours = ours[
            (ours["draw_probability"] > 0) & ~ours["competition"].str.contains("Women|NWSL")
        ]
        uefa = ours["competition"].str.contains("UEFA")
        held_out = ~uefa & ~ours["competition"].str.contains(DEFAULTS["SCORED_IN_THE_WORLD"])
        parts = {label: ours, "  UEFA cups": ours[uefa], "  held-out countries": ours[held_out]}
        for name, part in parts.items():
            line(name, part["rps"], rps(part, [f"{side}_probability" for side in sides]))


def ratings():
    """Each club's `spi` before its first match of a season, as a dated rating."""
    frame = pd.read_csv(DATA / "fivethirtyeight" / "spi_matches_2023.csv.gz", parse_dates=["date"])
    names = ["date", "season", "team", "rating"]
    sides = [frame[["date", "season", f"team{n}", f"spi{n}"]].set_axis(names, axis=1) for n in "12"]
    table = pd.concat(sides).sort_values("date", kind="stable").drop_duplicates(["season", "team"])
    table = table.drop_duplicates(["date", "team"]).assign(
        date=lambda t: t["date"] - np.timedelta64(1, "D")
    )
    shuffled = table.assign(rating=np.random.default_rng(0).permutation(table["rating"]))
    matches = keeping(world(), ("_xg", "_probability", "season"))

    def scores(**options):
        ours = sl.backtest(matches, start="2019-07-01", **options).forecasts
        is_mens = ~ours["competition"].str.contains("Women|NWSL")
        return ours["rps"][(ours["draw_probability"] > 0) & is_mens]

    heading("FiveThirtyEight's men's matches from July 2019, RPS", "without")
    without = scores()
    line("its rating of each club, once a season", scores(ratings=table), without)
    line("the same ratings, shuffled", scores(ratings=shuffled), without)


def promoted():
    """Each season from a fit of earlier days, in the countries that have two tiers."""
    matches = keeping(world(), ("_xg", "season")).results()
    frame, covered = matches.to_frame(), []
    for top, second in TIERS.items():
        for season, rows in frame[frame["competition"] == top].groupby("season"):
            last = frame[frame["season"] == str(int(season) - 1)]
            risen = set(rows["home"]) & set(last["home"][last["competition"] == second])
            risen -= set(
                last["home"][last["competition"] == top].value_counts()[lambda n: n > 5].index
            )
            rows = rows.drop_duplicates(["home", "away"])
            rows = rows[rows.groupby("home")["home"].transform("size") > 5]
            rows = rows[rows["away"].isin(rows["home"])]
            if not risen:
                continue
            fit = sl.fit(matches.before(rows["date"].min()))
            odds = sl.simulate(
                fit, rows, replay=True, meetings=0, seed=1, new_teams=True
            ).to_frame()
            points = sl.table(rows).set_index("team")["points"]
            for club in risen & set(points.index):
                low, high = odds.loc[club, ["points_low", "points_high"]]
                covered.append(int(points[club] > high) - int(points[club] < low))
    below, inside, above = np.bincount(np.add(covered, 1), minlength=3)
    print(f"\nPromoted clubs' points against their 80% ranges before the season, of {len(covered)}")
    print(f"  {below} below, {inside} inside ({inside / len(covered):.0%}), {above} above")


def cup():
    folder = DATA / "competitions"
    ours = sl.backtest(sorted(folder.glob("20*_de.*.json")), start="2019-08-01").forecasts
    clubs = set(ours["home"][~ours["competition"].str.contains("Pokal")])
    ties = ours[ours["competition"].str.contains("Pokal") & (ours["date"] < "2019-09-01")]
    ties = ties[~ties["home"].isin(clubs) & ties["away"].isin(clubs)]
    wins = (ties["home_goals"] > ties["away_goals"]).sum()
    print(
        f"\nThe German cup's first round of 2019/20: {len(ties)} ties of amateurs and league clubs"
    )
    print(
        f"  wins by the amateurs in 90 minutes: {ties['home_win'].sum():.1f} expected, {wins} seen"
    )


def internationals():
    heading("Internationals since 2015", "Elo")
    test = sl.backtest(DATA / "international" / "results.csv", start="2015-01-01")
    elo = test.matches.assign(**test.tables["elo"][OUTCOMES])
    line("RPS", rps(test.forecasts), rps(elo))


def second():
    heading("The Championship on its own, from its second season", "Elo")
    test = sl.backtest(sorted((DATA / "openfootball").glob("202*_en.2.json")))
    elo = test.matches.assign(**test.tables["elo"][OUTCOMES])
    line(f"RPS from {test.matches['date'].min().date()}", rps(test.forecasts), rps(elo))


def early():
    heading("Rounds 3 and 4 of 20 Premier League seasons, from rounds 1 and 2 alone", "uniform")
    for label, endings in INPUTS.items():
        losses = []
        for file in sorted((DATA / "leagues" / "premier-league").iterdir()):
            season = keeping(sl.read_matches(file), endings)
            later = season.take(slice(20, 40))
            chances = sl.fit(season.take(slice(20))).predict(later, new_teams=True).outcomes
            happened = outcome_of(later.home_goals, later.away_goals)
            losses += list(-np.log(chances[np.arange(20), happened]))
        line(f"{label}: log loss", losses, np.full(len(losses), np.log(3)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", sl.ScorelineWarning)
    results = (europe, fivethirtyeight, leagues, internationals, promoted, cup, second, early)
    parts = {part.__name__: part for part in (*results, ratings, markets, in_play, sports)}
    for name in sys.argv[1:] or parts:
        parts[name]()
