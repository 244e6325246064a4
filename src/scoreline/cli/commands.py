"""A function for each command, under its name. It calls the library, and offers tables to print."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

import scoreline as sl
from scoreline import data
from scoreline.cli import options, views
from scoreline.cli.job import Job
from scoreline.cli.messages import progress_shown, say
from scoreline.cli.output import Printout, print_bytes
from scoreline.cli.parser import UsageError
from scoreline.errors import ScorelineError, check_choice
from scoreline.notes import as_notes

Tables = dict[str, Callable[[], Printout]]
"""A command's tables by name, in the order of printing. Each is made only if it is to be shown."""

# What `compare` fits if no model is named.
_USUAL_FAMILIES = ("poisson", "bivariate-poisson", "dixon-coles", "negative-binomial")


def fetch(job: Job) -> None:
    """Download each competition, and print its folder."""
    names = job.given["names"]
    chosen = job.pick(options.FETCH)
    if "folder" in chosen and len(names) > 1:
        raise UsageError("--folder takes one competition, since all name their files alike")
    for name in names:
        folder = data.fetch(name, progress=lambda path: say(f"saved {path}"), **chosen)
        print_bytes(os.fsencode(folder) + b"\n")
    job.notes.append("next, try: scoreline forecast " + chosen.get("folder", " ".join(names)))


def forecast(job: Job) -> Tables:
    """Ratings, fixtures and the projected table, and with `--report` the page."""

    @cache
    def outlook_if_any() -> "sl.Outlook | None":
        """The simulated season. Unless the user asked for it, a failure is only a note."""
        _ = job.fit, job.season  # A fault in either of these must end the command.
        notes_so_far = len(job.notes)
        try:
            return job.outlook
        except ScorelineError as error:
            season_options = job.pick(options.LEAGUE, options.RUNS, ["tournament"])
            if job.shows("table") or season_options:
                raise
            job.notes[notes_so_far:] = [f"there is no projected table: {error.line}"]
            return None

    def table() -> Printout:
        outlook = outlook_if_any()
        return _projection(outlook) if outlook else Printout("", pd.DataFrame())

    def current_teams_only(ratings: pd.DataFrame) -> pd.DataFrame:
        teams = [*data.Calendar.of(job.fit_as_of.matches).current_teams, *job.fixtures().teams]
        current = ratings[ratings["team"].isin(teams)]
        if left_out := len(ratings) - len(current):
            job.notes.append(
                f"the ratings leave out {left_out} teams of earlier seasons; fit lists them all"
            )
        return current

    if path := job.given.get("report"):
        outlook = outlook_if_any()
        # The page has room for every fixture, so only an explicit choice narrows it. Without an
        # outlook, though, it would not know the fixtures that follow --as-of.
        choices = job.pick(["fixtures", "next_round", "anchor"])
        if not outlook:
            choices |= job.pick(["as_of"])
        chosen = job.forecast if choices else None
        sl.write_report(job.fit_as_of, path, outlook or False, forecast=chosen)
        job.notes.append("wrote the report to " + path)
    return {
        "ratings": lambda: Printout("Ratings", job.fit_as_of.ratings(), current_teams_only),
        **predict(job),
        "table": table,
        "matches": partial(_matches_read, job),
    }


demo = forecast


def _projection(outlook: "sl.Outlook") -> Printout:
    """The projected table, a tournament's chances, or the final table of a finished season."""
    frame = outlook.to_frame()
    is_league = "points" in frame
    name = "Projected table" if is_league else outlook.name
    title = f"{name} ({outlook.runs:,} runs, seed {outlook.seed})"
    view = views.projection
    if is_league and outlook.finished:
        title = "Final table"
        view = views.final_table
    return Printout(title, frame, lambda flat: view(flat, outlook.percentages()))


def _matches_read(job: Job) -> Printout:
    """The table of the matches as they were read, from the data or from the saved fit."""
    return Printout("Matches", _own_matches(job).to_frame())


def _own_matches(job: Job) -> data.Matches:
    """The matches of the data or of the saved fit, without fitting anything that is not saved."""
    return job.fit.matches if job.saved_fits else job.matches


def _model(fit: Any, facts: dict[str, Any], *measures: str) -> Printout:
    """One row with a fit's family and method, some other facts, and these attributes of it."""
    row = {"family": fit.family.name, "method": fit.options.method, **facts}
    row |= {name: getattr(fit, name) for name in measures}
    return Printout("Model", pd.DataFrame([row]), views.transposed)


def fit(job: Job) -> Tables:
    """The model's size and likelihood, its parameters and its ratings."""
    level = job.pick(options.LEVEL)

    def model() -> Printout:
        fitted = job.fit
        sizes = {"matches": len(fitted.results), "teams": len(fitted.teams)}
        return _model(fitted, sizes, "n_parameters", "log_likelihood", "aic", "bic")

    def explanation() -> Printout:
        team = job.given.get("explain")
        if team is None:
            raise UsageError("name the team to explain with --explain")
        return Printout(f"What moved {team}'s rating", job.fit.explain(team))

    if path := job.given.get("save"):
        job.fit.ratings(**level)  # A bad level is refused before an earlier file is replaced.
        job.fit.save(path)
        job.notes.append("saved the fit as " + path)
    return {
        "model": model,
        "parameters": lambda: Printout("Parameters", job.fit.summary(**level)),
        "ratings": lambda: Printout("Ratings", job.fit.ratings(**level)),
        "leagues": lambda: Printout("Leagues", job.fit.leagues(**level)),
        "history": lambda: Printout("Ratings after each match", job.fit.history(**level)),
        "explanation": explanation,
        "matches": partial(_matches_read, job),
    }


def predict(job: Job) -> Tables:
    """A row for each fixture or, with `--markets`, for each bet."""
    by_market = "markets" in job.given
    if not by_market:
        job.refuse(options.MARKET_LINES, "goes with --markets")

    def fixtures() -> Printout:
        forecast, when = _in_play(job)
        if by_market:
            bets = forecast.markets(**job.pick(options.MARKET_LINES))
            return Printout("Markets" + when, bets, views.markets)
        return Printout(f"Fixtures{when}, with fair odds", forecast.to_frame(), views.fixtures)

    return {"fixtures": fixtures}


def _in_play(job: Job) -> tuple["sl.Forecast", str]:
    """The forecast from any `--minute` on and for any `--half`, and words that say so."""
    state = job.pick(options.IN_PLAY)
    if "minute" not in state:
        job.refuse(state, "goes with --minute")
    forecast = job.forecast
    when = ""
    if state:
        if len(forecast) > 1:
            raise UsageError("--minute is for one match; name it with --home and --away")
        minute, added = state.pop("minute")
        forecast = forecast.in_play(minute, added=added, **state)
        home, away = state.get("score", (0, 0))
        stoppage = format(added, "+g") if added else ""
        when = f" at {home}-{away} after {minute:g}{stoppage} minutes"
    if half := job.given.get("half"):
        forecast = forecast.first_half() if half == "first" else forecast.second_half()
        when += f", {half} half"
    return job.noted(forecast), when


def simulate(job: Job) -> Tables:
    """A competition's odds, and what lies behind them."""
    team_and_zone = job.pick(options.IMPORTANCE)
    if not job.shows("importance", "needs"):
        job.refuse(["zone"], "goes with --show importance or needs")
        if not job.shows("opponents"):
            job.refuse(["team"], "goes with --show importance, needs or opponents")

    def matches() -> data.Matches:
        return _own_matches(job) if job.season is None else job.season

    def standings() -> Printout:
        job.refuse(["what_if", "replay"], "does not apply to the standings")
        chosen = job.league_options() | job.pick(["as_of"])
        chosen.pop("zones", None)
        return Printout("Standings", job.noted(sl.table(matches(), **chosen)))

    def rules() -> Printout:
        given_rules = job.pick(["rules", "tournament", "meetings", "carry", "deductions", "zones"])
        if given_rules:
            format = job.outlook.format
        else:
            format = sl.detect_format(matches(), **job.pick(["division", "as_of"]))
        text = format.to_toml()
        return Printout("", pd.DataFrame({"line": text.splitlines()}), text=text)

    def needs() -> Printout:
        has_both = len(team_and_zone) == 2
        if not has_both:
            raise UsageError("--show needs takes both --team and --zone")
        found = job.outlook.needs(**team_and_zone)
        return Printout("", pd.DataFrame([found]), text=str(found))

    def opponents() -> Printout:
        if "team" not in job.given:
            raise UsageError("--show opponents takes --team")
        team = job.given["team"]
        return Printout(f"Whom {team} may meet", job.outlook.opponents(team), views.opponents)

    return {
        "standings": standings,
        "table": lambda: _projection(job.outlook),
        "positions": lambda: Printout(
            "Final places, in per cent",
            job.outlook.positions(),
            partial(views.positions, job.outlook.finished),
        ),
        "status": lambda: Printout("What is certain", job.outlook.status()),
        "needs": needs,
        "importance": lambda: Printout(
            "The fixtures that matter most",
            job.outlook.importance(**team_and_zone),
            views.importance,
        ),
        "history": lambda: Printout("The race over time", job.outlook.history(), views.history),
        "bracket": lambda: Printout("The bracket", job.outlook.bracket(), views.bracket),
        "opponents": opponents,
        "errors": lambda: Printout(
            "Monte Carlo errors", job.outlook.monte_carlo_error(), views.five_decimals
        ),
        "rules": rules,
    }


def value(job: Job) -> Tables:
    """Each price's fair odds, edge and stake (the value sheet), and the rows with a stake."""
    chosen = job.pick(options.STAKES, ["prices", "bank", "anchor", "new_teams"], options.READING)
    if "fixtures" in job.given:
        chosen["fixtures"] = job.fixtures()
    sheet = job.noted(sl.value(job.fit, **chosen))
    stakes = sheet["stake"]
    bets = sheet[stakes > 0]
    stake_pattern = ",.2f" if "bank" in chosen else ".2%"
    unit = "" if "bank" in chosen else " of the bank"
    summary = f"bets: {len(bets):,}, staking {stakes.sum():{stake_pattern}}{unit}"
    job.notes.append(summary if len(bets) else "there is no bet")
    view = partial(views.value_sheet, stake_pattern)
    return {
        "sheet": lambda: Printout("Value sheet, the largest stakes first", sheet, view),
        "bets": lambda: Printout("Bets", bets, view),
    }


def backtest(job: Job) -> Tables:
    """Scores of forecasts of past matches, each from earlier days only, beside the baselines'."""
    given = job.given
    if job.saved_fits:
        raise UsageError("a backtest fits again and again, so it takes data and not a saved fit")
    betting = job.pick(options.STAKES, ["odds"])
    if not job.shows("betting", "ledger"):
        job.refuse(betting, "goes with --show betting or ledger")
    if "show" in given and not job.shows("scores", "differences", "calibration"):
        job.refuse(["selection", "line"], "goes with --show scores, differences or calibration")
    betting |= job.pick(["market"])
    market = job.pick(["market", "selection", "line"])
    models = list(map(job.with_priors_read, given.get("models", ())))
    matches = _backtest_matches(job)
    with (
        sl.evaluation.open_executor(**job.pick(options.WORKERS)) as executor,
        progress_shown("backtest") as progress,
    ):
        chosen = job.pick(options.BACKTEST) | job.model_options()
        record = sl.backtest(
            matches, models or None, executor=executor, progress=progress, **chosen
        )
    first = job.noted(record).models[0]
    in_market = ": " + market["market"] if "market" in market else ""
    rule = "Ranked probability score" if market in ({}, {"market": "result"}) else "Log loss"

    def bets(title: str, table: pd.DataFrame) -> Printout:
        # A note already names the columns that the prices came from.
        return Printout(title, job.noted(table), lambda frame: frame.drop(columns="prices"))

    return {
        "scores": lambda: Printout(
            "Mean scores (lower is better)" + in_market,
            record.scores(given.get("by"), **market),
            views.five_decimals,
        ),
        "differences": lambda: Printout(
            f"{rule} of {first}, minus that of the others{in_market}",
            record.differences(**market),
            views.five_decimals,
        ),
        "calibration": lambda: Printout(
            "Calibration of " + first + in_market, record.calibration(**market)
        ),
        "betting": lambda: bets("Betting at the file's odds", record.betting(**betting)),
        "ledger": lambda: bets("The bets of " + first, record.ledger(**betting)),
        "tuning": lambda: Printout("Half-lives tried", record.tuning, views.five_decimals),
        "forecasts": lambda: Printout("Forecasts", record.forecasts),
    }


def _backtest_matches(job: Job) -> data.Matches | dict[str, data.Matches]:
    """The data or, with `--separately`, each path's matches under its name.

    A bad `--by` is refused here, so that the user does not wait for the backtest first.
    """
    matches: data.Matches | dict[str, data.Matches]
    if "separately" in job.given:
        paths = job.data_paths
        stems = [Path(path).stem for path in paths]
        names = stems if len(set(stems)) == len(paths) else paths
        tables = list(map(job.read_results, paths))
        matches = dict(zip(names, tables, strict=True))
        columns = ["league", "year"]
    else:
        matches = job.matches
        tables = [matches]
        columns = ["year"]
    if "by" in job.given:
        columns += [str(name) for table in tables for name in table.to_frame()]
        check_choice("column", job.given["by"], dict.fromkeys(columns))
    return matches


def compare(job: Job) -> Tables:
    """A table that compares saved fits, or several models fitted to the data.

    The method is "ml" by default, which likelihood-ratio tests need.
    """
    fits: Any
    if job.saved_fits:
        if job.data_paths:
            raise UsageError("give data or saved fits, not both")
        fits = {path: job.load(path) for path in job.saved_fits}
    else:
        common: dict[str, Any] = {"method": "ml"} | job.model_options()
        models = job.given.get("models", [{"family": name} for name in _USUAL_FAMILIES])
        if any("anchor" in model for model in models):
            raise UsageError("an anchored model can be compared only in a backtest")
        fits = [sl.fit(job.matches, **(common | job.with_priors_read(model))) for model in models]
    chosen = job.pick(options.COMPARE, options.SEED)
    if chosen.get("test") == "none":
        chosen["test"] = None
    with (
        sl.evaluation.open_executor(**job.pick(options.WORKERS)) as executor,
        progress_shown("bootstrap") as progress,
    ):
        table = sl.compare(fits, executor=executor, progress=progress, **chosen)
    if not job.saved_fits:
        for name, fit in zip(table.index, fits, strict=True):
            job.notes += as_notes(
                (note for note in fit.notes if note not in job.matches.notes), name
            )
    return {"models": lambda: Printout("Models", table, views.comparison)}


def check(job: Job) -> Tables:
    """Observed counts against those in replicates of the results, drawn from the fit."""
    chosen = job.pick(options.CHECK, ["level", "new_teams", "seed"]) | job.league_options()
    if "matches" in chosen:
        chosen["matches"] = job.read_results(chosen["matches"])
    found = job.noted(sl.check(job.fit, **chosen))
    job.notes.append(f"low and high bound {100 * found.level:g}% of {found.runs:,} replicates")
    quantity = job.given.get("quantity", "goal_difference")

    def table(title: str, make: Callable[[], Any]) -> Callable[[], Printout]:
        return lambda: Printout(title, pd.DataFrame(make()), views.observed)

    tables = {
        "outcomes": table("Outcomes", found.outcomes),
        "differences": table("Goal differences", found.differences),
        "draws": table("Draws, by each side's goals", found.draws),
        "scores": table("Scores", found.scores),
        "teams": table("Teams, by " + quantity.replace("_", " "), partial(found.teams, quantity)),
        "records": table("Wins, draws and losses", found.records),
        "deviations": table("Root mean square deviations", found.deviations),
        "all": table("Every table", found.to_frame),
    }
    if found.difference_only and not job.shows("draws"):
        del tables["draws"]
    return tables


def regress(job: Job) -> Tables:
    """A regression of two counts, and the tables that a paper would print."""
    given = job.given
    level = job.pick(options.LEVEL)
    table = data.read_frame(given["data"][0])
    if table.index.dtype.kind == "i":
        table.index += 1  # People count a file's rows from 1.
    chosen = job.with_priors_read(job.pick(options.REGRESSION, options.SEED))
    fit = job.noted(sl.regress(table, given["first"], given["second"], **chosen))
    if "save" in given:
        fit.save(given["save"])
    facts = {"cov_type": fit.options.cov_type, "rows": len(fit.frame)}

    def tests() -> pd.DataFrame:
        if "wald_test" not in given:
            return fit.wald_test_terms()
        hypotheses = pd.Index(given["wald_test"], name="hypothesis")
        return pd.DataFrame(map(fit.wald_test, hypotheses), hypotheses)

    def residuals() -> pd.DataFrame:
        parts = [
            fit.fittedvalues.add_suffix(":fitted"),
            fit.resid_pearson.add_suffix(":pearson"),
            fit.resid_quantile(**job.pick(options.SEED)).add_suffix(":quantile"),
        ]
        return pd.concat(parts, axis=1).rename_axis("row")

    view = views.four_digits
    return {
        "model": lambda: _model(fit, facts, "log_likelihood", "n_parameters", "aic", "bic"),
        "parameters": lambda: Printout("Parameters", fit.summary(**level), view),
        "tests": lambda: Printout("Wald tests", tests()),
        "ratios": lambda: Printout("Rate ratios", fit.rate_ratios(**level), view),
        "effects": lambda: Printout("Average marginal effects", fit.get_margeff(**level), view),
        "covariance": lambda: Printout("Covariance", fit.cov_params(), view),
        "residuals": lambda: Printout("Residuals", residuals()),
        "frequencies": lambda: Printout("Frequencies", fit.frequencies()),
    }
