"""Every option, declared once under the name that it has in Python, and the commands that take it.

No option has a default here. One that is not given is not passed on, so Python's default holds.
"""

import json
import re
import shlex
from argparse import (
    Action,
    ArgumentError,
    ArgumentTypeError,
    BooleanOptionalAction,
)
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

ArgumentSpec = dict[str, Any]
"""The keyword arguments of argparse's `add_argument` for one option."""
Converter = Callable[[str], Any]


def pick(given: Mapping[str, Any], *groups: Iterable[str]) -> dict[str, Any]:
    """The entries of `given` that these groups name."""
    return {name: given[name] for group in groups for name in group if name in given}


def flag(name: str) -> str:
    """How an option is typed: `half_life` is `--half-life`."""
    return "--" + name.replace("_", "-")


def as_flags(keywords: Mapping[str, Any]) -> Iterator[str]:
    """Keyword arguments as options to paste into a shell."""
    for name, value in keywords.items():
        if isinstance(value, bool):
            yield flag(name if value else f"no_{name}")
            continue
        if name == "aliases":
            texts = [json.dumps(value, ensure_ascii=False)]
        elif isinstance(value, Mapping):
            texts = [f"{key}={item}" for key, item in value.items()]
        else:
            texts = list(map(str, value if isinstance(value, list) else [value]))
        for text in texts:
            # After a space, text that begins with a hyphen would be taken for another option.
            yield flag(name) + ("=" if text.startswith("-") else " ") + shlex.quote(text)


# The kinds of option.


def _option(help: str, metavar: str, convert: Converter = str) -> ArgumentSpec:
    """An option that takes one value, which the help calls `metavar`, and `convert` reads."""
    return {"help": help, "metavar": metavar, "type": convert}


def _repeated(
    help: str, metavar: str, convert: Converter = str, action: Any = "append"
) -> ArgumentSpec:
    """An option that may be given several times. By default its values make a list."""
    return _option(help + "; may be repeated", metavar, convert) | {"action": action}


def _switch(help: str, action: Any = "store_true") -> ArgumentSpec:
    """An option that takes no value."""
    return {"help": help, "action": action}


def _pairs(help: str, metavar: str, key: Converter = str, value: Converter = str) -> ArgumentSpec:
    """An option that builds a dictionary, and is given once for each `KEY=VALUE`."""

    class AddPair(Action):
        def __call__(self, parser: Any, namespace: Any, text: Any, flag: Any = None) -> None:
            try:
                name, content = map(str.strip, text.split("=", 1))
                if not (name and content):
                    raise ValueError
                vars(namespace).setdefault(self.dest, {})[key(name)] = value(content)
            except ValueError:
                raise ArgumentError(self, f"write it as {metavar}; got {text!r}") from None

    return _repeated(help, metavar, action=AddPair)


def _one_or_each(
    help: str, metavar: str, convert: Converter = str, key: str = "DIVISION"
) -> ArgumentSpec:
    """An option that takes one value, or builds a dictionary from a `KEY=VALUE` for each key."""

    class Set(Action):
        def __call__(self, parser: Any, namespace: Any, text: Any, flag: Any = None) -> None:
            name, has_name, content = map(str.strip, text.partition("="))
            so_far = vars(namespace).get(self.dest, {})
            if not isinstance(so_far, dict) or (so_far and not has_name):
                raise ArgumentError(self, f"give {flag} once, or once for each as {key}={metavar}")
            try:
                value = so_far | {name: convert(content)} if has_name else convert(text)
            except ValueError:
                raise ArgumentError(self, f"invalid value: {text!r}") from None
            setattr(namespace, self.dest, value)

    return _option(f"{help}; or {key}={metavar} for each", metavar) | {"action": Set}


# Converters from an option's text. argparse's message for a bad value quotes the function's name.


def _match(text: str) -> tuple[str, str]:
    """The two teams of "Home v Away"."""
    home, away = map(str.strip, re.split(r" vs?\.? ", text))
    return home, away


def _names(text: str) -> list[str]:
    return list(map(str.strip, text.split(",")))


def _name_or_names(text: str) -> str | list[str]:
    return _names(text) if "," in text else text.strip()


def _families(text: str) -> list[dict[str, str]]:
    """A model for each of the family names that commas divide."""
    return [{"family": name} for name in _names(text)]


def _header(text: str) -> str | None:
    """A column's header, or None for the word "None", which says that there is no such column."""
    return None if text == "None" else text


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def iso_date(text: str) -> date:
    return date.fromisoformat(text)


def lines(text: str) -> list[float]:
    """Numbers with commas between them."""
    return list(map(float, _names(text)))


def days(text: str) -> float | list[float] | str:
    """A half-life, several to choose among, or "tune"."""
    if text == "tune":
        return text
    return lines(text) if "," in text else float(text)


def number_or_file(text: str) -> float | str:
    """A number, or else the name of a file."""
    try:
        return float(text)
    except ValueError:
        return text


def zone(text: str) -> tuple[str, str, tuple[int, int]]:
    """The division or "", the name, and the first and last place, from "Serie B=promotion=1-2"."""
    found = re.fullmatch(r"(?:(.+)=)?([^=]+)= *(-?\d+)(?: *[-–] *(-?\d+))?", text.strip())
    if not found:
        raise ArgumentTypeError(f"write it as title=1 or relegation=-3--1; got {text!r}")
    division, name, first, last = found.groups("")
    return division.strip(), name.strip(), (int(first), int(last or first))


def seasons(text: str) -> int | list[str]:
    """A number of seasons or, if it is a year or anything else, their names."""
    return int(text) if text.isdigit() and len(text) < 4 else _names(text)


def minute(text: str) -> tuple[float, float]:
    """The minute and the added time, from 63 or 90+3."""
    from scoreline.forecasts.in_play import read_minute

    return read_minute(text)


def pair(text: str) -> tuple[int, int]:
    """The home side's count and the away side's, from 1-0."""
    home, away = map(int, re.split("[-:–]", text))
    return home, away


def yes_or_no(text: str) -> bool:
    if text not in ("yes", "no"):
        raise ValueError(text)
    return text == "yes"


def adjustment(text: str) -> dict[str, Any]:
    """The arguments of `Fit.adjust` from words such as `Arsenal attack=-0.1 end=2025-03-01`."""
    team, *keys_and_values = re.split(r"[\s:,=]+(attack|defence|start|end)\s*=\s*", text)
    given = dict(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))
    with suppress(ValueError):
        if amounts := {key: float(given[key]) for key in ("attack", "defence") if key in given}:
            return {"team": team, **given, **amounts}
    raise ArgumentTypeError(f"write it as 'TEAM attack=-0.1 defence=0.1'; got {text!r}")


def model(text: str) -> dict[str, Any]:
    """The arguments of `fit` from words such as `bivariate-poisson inflation=zero`."""
    chosen: dict[str, Any] = {}
    for word in shlex.split(text):
        name, equals, value = word.partition("=")
        name = name.replace("-", "_")
        if not equals:
            if word != "default":
                chosen["family"] = word
        elif name == "anchor":
            chosen[name] = yes_or_no(value)
        # An option with an action of its own builds a dictionary, which one word cannot give.
        elif name in MODEL and "action" not in MODEL[name]:
            chosen[name] = MODEL[name]["type"](value)
        else:
            raise ArgumentTypeError(f"{name!r} is not an option of a model")
    return chosen


# The options, in groups that are passed to the library together.

READING = {
    "columns": _pairs(
        "which of your columns holds one of ours: home=Host, home=teams.home.name, a position "
        "from 0 as in home=4, or date=None for none",
        "OURS=YOURS",
        value=_header,
    ),
    "aliases": _option("other names of teams: a CSV or JSON file, or JSON text", "TABLE"),
    "encoding": _option("the files' encoding, if not UTF-8, UTF-16 or Windows-1252", "NAME"),
    "dayfirst": _switch("read 01/02/2024 as 1 February, or as January 2", BooleanOptionalAction),
    "statuses": _pairs("what a status means: finished, unplayed or awarded", "STATUS=MEANING"),
    "as_written": _switch("take names, dates and runs of 0-0 as they are, however unlikely"),
}
MODEL = {
    "family": _option(
        "dixon-robinson (the default for football), conway-maxwell (for other counts), "
        "poisson, bivariate-poisson, dixon-coles, negative-binomial, generalised-poisson, "
        "bivariate-negative-binomial, weibull-copula, skellam or gpdd",
        "NAME",
    ),
    "method": _option("dynamic (the default for dated matches), shrunk, ml, em or bayes", "NAME"),
    "count": _option("what to model in place of the goals, such as corners or cards", "NAME"),
    "inflation": _option("extra draws: zero, geometric, poisson or discrete(J)", "KIND"),
    "shared": _option("what lambda3 depends on: constant, home, away, both or a formula", "TERMS"),
    "formulas": _pairs("covariates of one predictor, as in 'lambda1=~ altitude'", "NAME=FORMULA"),
    "covariates": _option("a formula for both sides at once", "FORMULA"),
    "home_advantage": _option(
        "competition (the default for dynamic), common, team or none", "KIND"
    ),
    "variance": _option("for gpdd: ability or constant", "KIND"),
    "weights": _option("the column that holds each match's weight", "COLUMN"),
    "half_life": _option("the age at which a match counts half", "DAYS", days),
    "constraint": _option(
        "report effects that sum to zero (sum) or start at zero (corner)", "KIND"
    ),
    "ratings": _one_or_each(
        "for dynamic: a file of date, team and rating, or a team's first rating",
        "RATINGS",
        number_or_file,
        "TEAM",
    ),
    "dead_rubber": _option(
        "for dynamic: allow for teams with nothing left to play for", "yes|no", yes_or_no
    ),
    "prior": _option("for bayes: hierarchical, fixed, flat, previous or paper; or JSON", "PRIOR"),
    "previous": _option("for bayes: the previous season, to base the priors on", "DATA"),
    "sampler": _option("for bayes: hmc, gibbs or metropolis", "NAME"),
    "draws": _option("for bayes: a fixed number of draws", "N", int),
}
REGRESSION = {
    **pick(MODEL, ["family", "inflation", "formulas", "prior", "sampler", "draws"]),
    "method": _option("ml (the default), em, shrunk or bayes", "NAME"),
    "shared": _option("the formula of lambda3", "FORMULA"),
    "common": _option("terms with the same coefficient for both counts", "FORMULA"),
    "dispersion": _option("whether each count has its own (each) or not (shared)", "KIND"),
    "weights": _option("the column of how many observations a row stands for", "COLUMN"),
    "sampling_weights": _option("the column of a survey's weights", "COLUMN"),
    "cov_type": _option(
        "the standard errors: HC3 (the default), HC0, cluster or nonrobust", "KIND"
    ),
    "groups": _option("the column of each row's cluster", "COLUMN"),
    "missing": _option("what to do at an incomplete row: raise or drop", "KIND"),
}
WALD = {
    "wald_test": _repeated("test terms or equations together, as in 'town, y:age = z:age'", "TEXT")
}
SEED = {"seed": _option("makes random draws repeatable", "N", int)}
ADJUST = {
    "adjust": _repeated(
        "change a team's log goals, as in 'Arsenal attack=-0.1 defence=0.05 start=DAY end=DAY'",
        "ADJUSTMENT",
        adjustment,
    ),
}
RATINGS_OVER_TIME = {
    "at": _option("the fit as it stood on the morning of this day", "YYYY-MM-DD", iso_date),
    "explain": _option("show what each of a team's matches did to its rating", "TEAM"),
}
LEVEL = {"level": _option("the probability that an interval covers", "P", float)}
MODELS = {
    "models": _repeated(
        "a family and its options, as in 'bivariate-poisson inflation=zero method=ml'",
        "MODEL",
        model,
    ),
}
# Where a command takes several models, each family that is named is one of them.
FAMILIES = {
    "family": _repeated(
        "families to compare, with commas between", "NAMES", _families, action="extend"
    )
    | {"dest": "models"}
}
NEW_TEAMS = {
    "new_teams": _repeated("a new club whose name resembles a known one", "TEAM"),
}
_ANCHOR = _switch("combine each forecast with its match's own odds")
FIXTURES = {
    "fixtures": _option("the matches to forecast, in place of the data's unplayed ones", "FILE"),
    "next_round": _switch("only the coming round", BooleanOptionalAction),
    "markets": _switch("price every market: a row for each match and bet"),
    "anchor": _ANCHOR,
}
MARKET_LINES = {
    "totals": _option("for markets: the lines of the total, as in 1.5,2.5,3.5", "LINES", lines),
    "handicaps": _option("for markets: the home side's, as in --handicaps=-1,-0.5", "LINES", lines),
    "margin": _option("for markets: also give odds with this margin, such as 0.05", "SHARE", float),
}
PRICES = {
    "prices": _option("a row for each price, or fixtures with bookmakers' columns", "FILE"),
    "fixtures": FIXTURES["fixtures"],
    "anchor": _option("the bookmaker to anchor to, in place of the consensus", "NAME"),
    "no_anchor": _switch("measure edges against the model alone", "store_false")
    | {"dest": "anchor"},
    "bank": _option("give stakes as amounts of this bank", "AMOUNT", float),
}
STAKES = {
    "kelly": _option("stake this fraction of the Kelly stakes", "FRACTION", float),
    "min_edge": _option("the least expected profit to bet on, such as 0.02", "EDGE", float),
    "cap": _option("the most of the bank to have at stake at once", "SHARE", float),
    "commission": _one_or_each(
        "the share of winnings taken, such as 0.05", "RATE", float, "BOOKMAKER"
    ),
}
ONE_MATCH = {
    "home": _option("the home team", "TEAM"),
    "away": _option("the away team", "TEAM"),
    "neutral": _switch("neither team is at home"),
    "date": _option("the day of the match", "DATE"),
    "value": _pairs("the match's value of a covariate", "COLUMN=VALUE", value=_number_or_text),
}
IN_PLAY = {
    "minute": _option(
        "the minutes played; 45 is half-time, and 90+3 is in stoppage time", "N", minute
    ),
    "score": _option("the score at that minute", "H-A", pair),
    "red_cards": _option("how many of each side have been sent off", "H-A", pair),
}
HALF: dict[str, ArgumentSpec] = {
    "half": {
        "help": "price one half's goals in place of the match's",
        "choices": ("first", "second"),
    }
}
LEAGUE = {
    "rules": _one_or_each("a preset such as premier-league, or a TOML file", "RULES"),
    "zones": _repeated(
        "places to give the odds of, as in promotion=1-2 or relegation=-3--1",
        "[DIVISION=]ZONE=PLACES",
        zone,
    ),
    "deductions": _pairs("points that a team loses", "TEAM=POINTS", value=int),
    "division": _option("only this competition", "NAME"),
    "meetings": _one_or_each(
        "how often each pair plays; 0 adds nothing to the listed matches", "N", int
    ),
    "carry": _one_or_each("the points kept at a split: all, half-up, half-down or none", "SHARE"),
    "what_if": _pairs("fix a result: a score, home, draw or away", "'HOME v AWAY=RESULT'", _match),
}
RUNS = {
    "runs": _option("how many times to play it out", "N", int),
    "jobs": _option("how many threads to use; the result is the same", "N", int),
}
DAY_AND_TOURNAMENT = {
    "as_of": _option(
        "forecast from this day's morning, ignoring later results", "YYYY-MM-DD", iso_date
    ),
    "tournament": _option("a tournament in place of a league: a preset or a TOML file", "NAME"),
}
REPLAY = {
    "season": _option("the matches to go on from, in place of those that were fitted", "DATA"),
    "replay": _switch("play every match again"),
}
IMPORTANCE = {
    "team": _option("for importance, needs and opponents: the team to follow", "TEAM"),
    "zone": _option("for importance and needs: one zone, such as title", "ZONE"),
}
BACKTEST = {
    "start": _option("the first day to forecast", "DATE"),
    "end": _option("the last day to forecast", "DATE"),
    "refit_days": _option("how often constant strengths are refitted", "DAYS", int),
    "window": _option("fit constant strengths to only this many days", "DAYS", float),
    "rivals": _pairs(
        "three columns of odds or forecasts to compare with", "NAME=H,D,A", value=_names
    ),
    "odds_method": _option("margin removal: proportional, power, shin or odds-ratio", "NAME"),
    "anchor": _ANCHOR,
}
BACKTEST_TABLES = {
    "separately": _switch("fit each file or folder apart, as a league of its own"),
    "by": _option("split the scores by a column, or by year", "COLUMN"),
    "market": _option(
        "the market to score or bet on, such as total; for betting, also all", "NAME"
    ),
    "selection": _option("the selection to score, such as under or 2-2", "NAME"),
    "line": _option("the line to score, such as 2.5", "LINE", float),
    "odds": _option(
        "for betting: a bookmaker, best, or three columns H,D,A", "ODDS", _name_or_names
    ),
}
COMPARE = {
    "against": _option("the model to test the others against, by its printed name", "NAME"),
    "test": _option("of nested models: auto, bootstrap, chi-square or none", "KIND"),
    "replicates": _option("how many data sets a bootstrap simulates", "N", int),
}
CHECK = {
    "matches": _option("results to check against, in place of those that were fitted", "DATA"),
    "stand_ins": _pairs("a new club that takes a fitted club's strengths", "NEW=FITTED"),
    "rules": _one_or_each("what a win is worth: a preset such as serie-a, or a TOML file", "RULES"),
    "runs": _option("how many replicates of the results to draw", "N", int),
}
QUANTITY = {
    "quantity": _option("for teams: goal_difference, points, wins, goals_for and so on", "NAME"),
}
WORKERS = {
    "jobs": _option("how many local processes to use; -1 for one a core", "N", int),
    "scheduler": _option("the address of a Dask scheduler to use instead", "ADDRESS"),
}
FETCH = {
    "seasons": _option("how many of the latest (3), or which: 2023-24,2024-25", "SEASONS", seasons),
    "folder": _option("where to save, in place of the cache folder", "FOLDER"),
    "base_url": _option("a mirror of raw.githubusercontent.com", "URL"),
    "timeout": _option("how long to wait for the server", "SECONDS", float),
}
SAVE = {"save": _option("keep the fit in a file, to use in place of data later", "FILE")}
REPORT = {"report": _option("also write a web page or, to a .json file, its figures", "FILE")}
_NOTES = {"all_notes": _switch("print every note, and not one line for each kind")}
OUTPUT: dict[str, ArgumentSpec] = {
    "format": {
        "help": "by default table, or what --output ends in",
        "choices": ("table", "csv", "json"),
    },
    "output": _option("write to this file, in place of standard output", "FILE"),
    **_NOTES,
}


def output_options(shown: tuple[str, ...], others: tuple[str, ...]) -> dict[str, ArgumentSpec]:
    """The options of output, with `--show` if a command has `others` besides the tables `shown`."""
    if not others:
        return OUTPUT if shown else _NOTES
    help = (
        f"a table to print; may be repeated (by default {', '.join(shown)}; "
        f"also {', '.join(others)})"
    )
    show = _option(help, "TABLE") | {"action": "append", "choices": shown + others}
    return {**OUTPUT, "show": show}


# The positional arguments.


def data_argument(alternative: str = "") -> dict[str, ArgumentSpec]:
    """`DATA`, with any words on what else it may be at the end of its help."""
    help = (
        "results and fixtures: CSV, JSON, Football.TXT, Excel or Parquet files, also in .gz or "
        ".zip, folders, the name of a fetched competition, or - for standard input"
    )
    return {"data": _option(help + alternative, "DATA") | {"nargs": "+"}}


TABLE_AND_FORMULAS = {
    "data": _option(
        "a CSV, Excel or Parquet file with a header, also in .gz, or - for standard input",
        "FILE",
    )
    | {"nargs": 1},
    "first": _option("the first, as 'y ~ a + b'", "FORMULA"),
    "second": _option("the second, as 'y ~ a + b'", "FORMULA"),
}
COMPETITION_NAMES = {
    "names": _option(
        "premier-league, la-liga, serie-a, bundesliga, ligue-1, championship, mls, "
        "international, world-cup, or an openfootball code such as be.1",
        "NAME",
    )
    | {"nargs": "+"}
}


# The commands.


class Command(NamedTuple):
    """A command's help, its positional `arguments`, and its options by their heading in the help.

    It prints the tables that are `shown`, and `others` on request. CSV holds the first of them.
    """

    help: str
    arguments: Mapping[str, ArgumentSpec]
    sections: Mapping[str, Mapping[str, ArgumentSpec]]
    shown: tuple[str, ...] = ()
    others: tuple[str, ...] = ()


_DATA_OR_FIT = data_argument("; or a saved fit")
_ONE_MODEL = {"model": MODEL | ADJUST | SEED, "reading": READING}
_SEVERAL_MODELS = {"every model": MODEL | FAMILIES | SEED, "reading": READING}
_FIXTURE_OPTIONS = FIXTURES | MARKET_LINES | NEW_TEAMS
_FORECAST = {"page": REPORT, "fixtures": _FIXTURE_OPTIONS, "season": LEAGUE | RUNS}
_FORECAST_TABLES = ("fixtures", "ratings", "table")

COMMANDS = {
    "demo": Command(
        "forecast a simulated league of invented clubs",
        {},
        {**_FORECAST, "model": _ONE_MODEL["model"]},
        _FORECAST_TABLES,
        ("matches",),
    ),
    "forecast": Command(
        "ratings, match forecasts and the projected table",
        _DATA_OR_FIT,
        {**_FORECAST, "day and tournament": DAY_AND_TOURNAMENT, **_ONE_MODEL},
        _FORECAST_TABLES,
        ("matches",),
    ),
    "fit": Command(
        "fit a model, and print its parameters and ratings",
        _DATA_OR_FIT,
        {"fit": SAVE | LEVEL | RATINGS_OVER_TIME, **_ONE_MODEL},
        ("parameters", "model", "ratings"),
        ("leagues", "history", "explanation", "matches"),
    ),
    "predict": Command(
        "price the unplayed fixtures, or one match",
        _DATA_OR_FIT,
        {
            "fixtures": _FIXTURE_OPTIONS,
            "one match": ONE_MATCH,
            "in play": IN_PLAY | HALF,
            **_ONE_MODEL,
        },
        ("fixtures",),
    ),
    "value": Command(
        "compare prices with the forecast: fair odds, edges and stakes",
        _DATA_OR_FIT,
        {"prices": PRICES | NEW_TEAMS, "stakes": STAKES, **_ONE_MODEL},
        ("sheet",),
        ("bets",),
    ),
    "simulate": Command(
        "the odds of how a season or tournament ends",
        _DATA_OR_FIT,
        {
            "season": {**LEAGUE, **DAY_AND_TOURNAMENT, **REPLAY, **RUNS, **NEW_TEAMS, **IMPORTANCE},
            **_ONE_MODEL,
        },
        ("table",),
        (
            "positions",
            "importance",
            "errors",
            "standings",
            "status",
            "needs",
            "history",
            "bracket",
            "opponents",
            "rules",
        ),
    ),
    "backtest": Command(
        "score forecasts of past matches, each made from earlier results only",
        data_argument(),
        {
            "backtest": {**MODELS, **BACKTEST, **BACKTEST_TABLES, **WORKERS},
            "betting": STAKES,
            **_SEVERAL_MODELS,
        },
        ("scores", "differences"),
        ("calibration", "betting", "ledger", "tuning", "forecasts"),
    ),
    "compare": Command(
        "several models side by side: AIC, BIC, tests, LOO",
        data_argument("; or saved fits"),
        {"comparison": MODELS | COMPARE | WORKERS, **_SEVERAL_MODELS},
        ("models",),
    ),
    "check": Command(
        "compare the results with replicates drawn from the fit",
        _DATA_OR_FIT,
        {"check": {**CHECK, **LEVEL, **QUANTITY, **NEW_TEAMS}, **_ONE_MODEL},
        ("outcomes", "differences", "draws", "teams", "deviations"),
        ("scores", "records", "all"),
    ),
    "regress": Command(
        "regress any two counts on the columns of a table",
        TABLE_AND_FORMULAS,
        {"model": REGRESSION | SEED, "results": LEVEL | WALD | SAVE},
        ("parameters", "model"),
        ("tests", "ratios", "effects", "covariance", "residuals", "frequencies"),
    ),
    "fetch": Command(
        "download public-domain results",
        COMPETITION_NAMES,
        {"download": FETCH},
    ),
}
