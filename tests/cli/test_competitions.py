import tomllib
from pathlib import Path

import pandas as pd

CUP = '[[rounds]]\nname = "final"\nties = [["Zennock", "Thornwick"]]\n'


def test_forecast_stands_on_a_day(run):
    day = ["--as-of", "2024-11-01", "--runs", 200, "--format", "json"]
    then = run("forecast", "results.csv", *day).json
    assert then["table"] == run("simulate", "results.csv", *day).json
    assert max(row["played"] for row in then["table"]) < 15
    assert len(then["fixtures"]) == 10
    assert all("2024-11-01" <= row["date"] < "2024-11-15" for row in then["fixtures"])
    assert then["ratings"] != run("forecast", "results.csv", *day[2:]).json["ratings"]


def test_forecast_takes_a_tournament(run):
    Path("cup.toml").write_text(CUP)
    done = run("forecast", "results.csv", "--tournament", "cup.toml", "--report", "cup.html")
    assert done.status == 0 and "champion" in done.out and Path("cup.html").exists()
    both = run("forecast", "results.csv", "--tournament", "cup.toml", "--rules", "la-liga")
    assert both.refused("--rules does not go with --tournament")


def test_the_printed_format_gives_the_same_odds(run):
    assert run("simulate", "results.csv", "--show", "rules", "--output", "ours.toml").status == 0
    assert tomllib.loads(Path("ours.toml").read_text())["meetings"] == 2
    same = ["simulate", "results.csv", "--runs", 200, "--format", "csv"]
    assert run(*same, "--rules", "ours.toml").csv.equals(run(*same).csv)


def test_a_certainty_is_printed_only_on_a_proof(run):
    few = ["simulate", "results.csv", "--runs", 1]
    status = run(*few, "--show", "status", "--format", "csv").csv
    assert "clinched" not in status.to_numpy() and "100" not in run(*few).out.split("\n", 1)[1]
    needs = run(*few, "--show", "needs", "--team", "zennock", "--zone", "title")
    assert "Zennock" in needs.out and "45" in needs.out
    assert run(*few, "--show", "needs").refused("both --team and --zone")
    race = run(*few, "--show", "history", "--format", "csv").csv
    assert race["date"].nunique() == 24


def test_zones_replace_those_of_the_format(run):
    zones = ["--zones", "promotion=1-2", "--zones", "relegation=-3--1"]
    table = run("simulate", "results.csv", "--runs", 200, "--format", "csv", *zones).csv
    assert table[["promotion", "relegation"]].sum().round(6).tolist() == [2, 3]
    assert "title" not in table
    assert run("simulate", "results.csv", "--zones", "promotion").refused("title=1")


def test_predict_prices_the_fixtures_that_a_simulation_infers(run):
    season = pd.read_csv("results.csv")
    season.dropna(subset="home_goals").to_csv("so-far.csv", index=False)
    priced = run("predict", "so-far.csv", "--format", "csv").csv
    to_come = season[season["home_goals"].isna()]
    pairs = [sorted(zip(one["home"], one["away"], strict=True)) for one in (priced, to_come)]
    assert pairs[0] == pairs[1]


def test_a_decided_tie_is_certain(run):
    Path("cup.toml").write_text(CUP)
    cup = ["simulate", "results.csv", "--tournament", "cup.toml", "--runs", 200, "--show"]
    assert "Thornwick" in run(*cup, "opponents", "--team", "Zennock").out
    won = run(*cup, "bracket", "--what-if", "Zennock v Thornwick=2-0").out
    assert won.count("100%") == 3 and ">99" not in won
