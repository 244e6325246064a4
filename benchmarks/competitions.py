"""Simulation, history and proofs beside the release, and World Cup odds beside FiveThirtyEight's.

Name parts to run only those: league, history, status, memory, world-cups.
"""

import sys
import time
import tracemalloc
import warnings
from datetime import date

from timing import SHARED, measure, report  # isort: skip

import numpy as np
import pandas as pd
from release import on_checkout, on_release

import scoreline as sl

warnings.simplefilter("ignore", sl.ScorelineWarning)
LEAGUES = ("premier-league", "la-liga", "serie-a")
SIDES = (on_checkout, on_release)
GROUPS_2018 = {
    "A": ["Russia", "Saudi Arabia", "Egypt", "Uruguay"],
    "B": ["Portugal", "Spain", "Morocco", "Iran"],
    "C": ["France", "Australia", "Peru", "Denmark"],
    "D": ["Argentina", "Iceland", "Croatia", "Nigeria"],
    "E": ["Brazil", "Switzerland", "Costa Rica", "Serbia"],
    "F": ["Germany", "Mexico", "Sweden", "South Korea"],
    "G": ["Belgium", "Panama", "Tunisia", "England"],
    "H": ["Poland", "Senegal", "Colombia", "Japan"],
}
ROUNDS = {
    "round_of_16": "make_round_of_16",
    "quarter_final": "make_quarters",
    "semi_final": "make_semis",
    "final": "make_final",
    "champion": "win_league",
}


def seasons(league, count=6):
    files = sorted((SHARED / "data" / "leagues" / league).glob("*.csv"))
    return sl.read_matches(*files[-count:])


def after_round(matches, number):
    """The fit with so many rounds of the last season played, and that season with its fixtures."""
    frame, left = matches.to_frame(), 380 - 10 * number
    frame.loc[frame.index[-left:], ["home_goals", "away_goals"]] = pd.NA
    return sl.fit(frame[:-left]), sl.read_matches(frame[-380:])


def simulation_times(league, rounds):
    times = []
    for number in rounds:
        fit, season = after_round(seasons(league), number)

        def job(fit=fit, season=season):
            return sl.simulate(fit, season, league, seed=1, jobs=1, new_teams=True).to_frame()

        times.append(measure(job, seconds=1)[0])
    return times


def league():
    rounds = [0, 19, 34]
    for name in LEAGUES[:2]:
        # The two take turns, and each keeps its best, as a shared machine's speed wanders.
        turns = [[run(simulation_times, name, rounds) for run in SIDES] for _ in range(3)]
        sides = np.min(turns, axis=0)
        for number, ours, theirs in zip(rounds, *sides, strict=True):
            report(f"20,000 runs, {name} after round {number}", ours, theirs, target=1)


def history_time(name, count):
    """By default, and with as many runs on each morning as the weekly simulations have."""
    outlook = sl.simulate(sl.fit(seasons(name, count)), rules=name, seed=1, jobs=1)
    seconds, race = measure(outlook.history)
    in_full = measure(lambda: outlook.history(outlook.runs), warm_up=False)[0]
    return seconds, in_full, [str(day.date()) for day in race["date"].unique()]


def weekly_time(name, count, days):
    matches = seasons(name, count)
    season = matches.take(slice(-380, None)).compact()

    def week(day):
        fit = sl.fit(matches.take(matches.date < np.datetime64(day)).compact())
        sl.simulate(fit, season, name, seed=1, jobs=1, as_of=day, new_teams=True).to_frame()

    week(days[1])
    start = time.process_time()
    for day in days:
        week(day)
    return time.process_time() - start


def history():
    for count in (6, 20):
        ours, in_full, days = on_checkout(history_time, LEAGUES[0], count)
        theirs = on_release(weekly_time, LEAGUES[0], count, days)
        report(f"history, {len(days)} mornings, {count} seasons of data", ours, theirs, target=5)
        report("  with 20,000 runs a morning", in_full, theirs, target=5)


def status():
    """The proofs for a whole league after every round, against a simulation of that same day."""
    for name in LEAGUES:
        matches, rows = seasons(name, 3), []
        for number in range(38):
            fit, season = after_round(matches, number)

            def simulate(fit=fit, season=season, name=name):
                return sl.simulate(fit, season, name, seed=1, jobs=1, new_teams=True)

            simulate().status()
            simulation, outlook = measure(simulate, seconds=0.05, warm_up=False)
            start = time.process_time()
            outlook.status()
            rows.append(((time.process_time() - start) / simulation, number))
        (worst, number), median = max(rows), np.median([ratio for ratio, _ in rows])
        verdict = "met" if worst <= 5 else "MISSED"
        print(
            f"status, {name}: {median:.1f} simulations at the median, {worst:.1f} at worst "
            f"(round {number}), target 5 {verdict}"
        )


def memory():
    files = SHARED / "data" / "openfootball"
    for file, day in (("2024-25_en.2.json", "2025-01-01"), ("worldcup_2026.json", "2026-06-18")):
        fit, peaks = sl.fit(sl.read_matches(files / file).before(day)), []
        for runs in (10, 10_000, 200_000):
            tracemalloc.start()
            sl.simulate(fit, runs=runs, jobs=1)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        print(f"memory, {file}: {peaks[1]:.0f} MB for 10,000 runs, {peaks[2]:.0f} MB for 200,000")


def world_cups():
    """Brier score and log loss over 32 teams and five rounds, from the eve of each tournament."""
    from scoreline.competitions import read_format

    matches = sl.read_matches(SHARED / "data" / "international")
    published = pd.read_csv(SHARED / "data" / "fivethirtyeight" / "world_cup_advancement_men.csv")
    qatar = read_format("world-cup-2022")
    groups, *rounds = (stage.changed(date=None) for stage in qatar.stages)
    russia = qatar.changed(
        start=date(2018, 6, 14),
        end=date(2018, 7, 15),
        hosts=["Russia"],
        aliases={},
        stages=[groups.changed(groups=GROUPS_2018), *rounds],
    )
    for year, format in ((2018, russia), (2022, qatar)):
        theirs = published[published["season"] == year].replace("USA", "United States")
        theirs = theirs[theirs["forecast_date"] == theirs["forecast_date"].min()].set_index("team")
        fit = sl.fit(matches.before(format.settings["start"]))
        ours = sl.simulate_tournament(fit, format, runs=100_000, seed=1).to_frame()
        happened = theirs[[f"{column}_outcome" for column in ROUNDS.values()]].to_numpy()
        errors = []
        for name, odds in (
            ("scoreline", ours.loc[theirs.index, list(ROUNDS)].to_numpy()),
            ("FiveThirtyEight", theirs[list(ROUNDS.values())].to_numpy()),
        ):
            errors.append(((odds - happened) ** 2).mean(axis=1))
            loss = -np.log(np.where(happened == 1, odds, 1 - odds)).mean()
            print(
                f"World Cup {year}, {name:15}: Brier {errors[-1].mean():.4f}, log loss {loss:.4f}"
            )
        print(
            f"  standard error of the gap, by team: {np.std(errors[0] - errors[1]) / 31**0.5:.4f}"
        )


if __name__ == "__main__":
    parts = {"league": league, "history": history, "status": status, "memory": memory}
    parts["world-cups"] = world_cups
    for part in sys.argv[1:] or parts:
        parts[part]()
