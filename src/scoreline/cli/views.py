"""The library's tables, rearranged to be read on screen. Each function is a `Printout`'s view."""

from typing import Any

import numpy as np
import pandas as pd

from scoreline.cli.output import formatted

# What stands for a chance that only rounds to none or to all.
_ALMOST = {"0%": "<1%", "100%": ">99%", "0.0%": "<0.1%", "100.0%": ">99.9%"}
_MOST_IMPORTANT_FIXTURES = 20
_LIKELIEST_OPPONENTS = 5


def _percentages(chances: Any, pattern: str = ".1%") -> Any:
    """Exact chances as text, never rounded to an impossibility or a certainty."""
    texts = formatted(chances, pattern)
    return texts.mask(chances.between(0, 1, "neither"), texts.replace(_ALMOST))


def _simulated_percentages(chances: Any) -> Any:
    """Shares of runs as text. Even a share of 0 or 1 proves nothing."""
    return formatted(chances, ".0%").replace(_ALMOST)


def _odds(odds: Any) -> Any:
    """Decimal odds as text, in five characters at most."""
    texts = formatted(odds, ".2f").mask(odds >= 100, formatted(odds, ".0f"))
    return texts.mask(odds >= 9999, ">9999")


def _lines(bets: pd.DataFrame) -> Any:
    """Each bet's line as text. A handicap's has its sign."""
    line = bets["line"]
    is_signed = (bets["market"] == "handicap") & (line != 0)
    return formatted(line, "g").mask(is_signed, formatted(line, "+g"))


def _two_lines_each(first: dict[str, Any], second: dict[str, Any]) -> pd.DataFrame:
    """A table whose rows alternate between those of two sets of columns."""
    return pd.concat(map(pd.DataFrame, (first, second))).sort_index(kind="stable")


def _with_format(frame: pd.DataFrame, names: str, pattern: str) -> pd.DataFrame:
    """The frame with a format applied to the float columns that the regex `names` finds."""
    for name in frame.select_dtypes("float").filter(regex=names):
        frame[name] = formatted(frame[name], pattern)
    return frame


def fixtures(frame: pd.DataFrame) -> pd.DataFrame:
    """Two lines for each match, the home team's first."""
    home = {
        "date": frame["date"],
        "home / away": frame["home"],
        "win": _percentages(frame["home_win"]),
        "draw": _percentages(frame["draw"]),
        "win odds": _odds(frame["fair_home"]),
        "draw odds": _odds(frame["fair_draw"]),
    }
    away = {
        "home / away": frame["away"],
        "win": _percentages(frame["away_win"]),
        "win odds": _odds(frame["fair_away"]),
    }
    if "expected_difference" in frame:
        home["mean margin"] = formatted(frame["expected_difference"], "+z.2f")
    else:
        for line, side, score in ((home, "home", "score_1"), (away, "away", "score_2")):
            line["mean goals"] = formatted(frame[f"expected_{side}_goals"], ".2f")
            chance = _percentages(frame[score + "_probability"], ".0%")
            line["likeliest scores"] = frame[score] + " " + chance.str.rjust(3)
    return _two_lines_each(home, away)


def markets(frame: pd.DataFrame) -> pd.DataFrame:
    """A line for each bet. Each market is named once, and each match beside its first bets."""
    # Each match's rows begin with the home win, so counting those numbers the matches.
    match = ((frame["market"] == "result") & (frame["selection"] == "home")).cumsum()
    market_order, _ = pd.factorize(frame["market"])
    frame = frame.iloc[np.lexsort((market_order, match))]
    row = frame.groupby(match).cumcount()
    labels = frame["home"], "v " + frame["away"], frame["date"]
    market = frame["market"]
    # A selection such as "home, or more" is printed as its side, its line and a plus.
    side, comma, _ = frame["selection"].str.partition(", ").to_numpy().T
    view = {
        "match": np.select([row == 0, row == 1, row == 2], labels, ""),
        "market": market.mask(market == market.shift(), ""),
        "bet": (side + " " + _lines(frame) + np.where(comma, "+", "")).str.strip(),
        "win": _percentages(frame["win"]),
        "push": _percentages(frame["push"].where(frame["push"] > 0)),
        "fair odds": _odds(frame["fair_odds"]),
    }
    if "odds" in frame:
        view["odds"] = _odds(frame["odds"])
    return pd.DataFrame(view)


def value_sheet(stake_pattern: str, frame: pd.DataFrame) -> pd.DataFrame:
    """The largest stakes first, with each bet named in one column."""
    frame = frame.sort_values(["stake", "edge"], ascending=False, kind="stable")
    # In these markets, the selection and its line are name enough.
    market = frame["market"].replace(["result", "total", "handicap"], "")
    words = zip(market, frame["selection"], _lines(frame), strict=True)
    view = {
        "match": frame["home"] + " v " + frame["away"],
        "bet": [" ".join(filter(None, parts)) for parts in words],
        "odds": formatted(frame["odds"], ".2f"),
        "at": frame["bookmaker"],
        "fair": formatted(frame["fair_odds"], ".2f"),
        "edge": formatted(frame["edge"], "+z.1%"),
        "stake": formatted(frame["stake"].where(frame["stake"] > 0), stake_pattern),
        "model": formatted(frame["model_odds"], ".2f"),
        "note": frame["note"],
    }
    return pd.DataFrame(view)


def projection(frame: pd.DataFrame, zones: pd.DataFrame) -> pd.DataFrame:
    """Points now and to come, and then each team's chances of the `zones`, such as the title.

    `zones` is teams × zones, with the chances already as text.
    """
    view = frame.filter(["team", "group", "played", "points"])
    if "expected_points" in frame:
        view["mean points"] = formatted(frame["expected_points"], ".1f")
    if "points_low" in frame:
        ends = zip(frame["points_low"], frame["points_high"], strict=True)
        view["80% range"] = ["" if pd.isna(low) else f"{low} to {high}" for low, high in ends]
    return _with_zones(view, zones, frame.get("division"))


def final_table(frame: pd.DataFrame, zones: pd.DataFrame) -> pd.DataFrame:
    """A finished season. A team's zone is a plain "yes", unless lots or a play-off decide it."""
    margins = frame["expected_goal_difference"].round().astype("Int64")
    view = frame[["team", "played"]].assign(goal_difference=margins, points=frame["points"])
    return _with_zones(view, zones.replace({"100%": "yes", "-": ""}), frame.get("division"))


def _with_zones(view: pd.DataFrame, zones: pd.DataFrame, divisions: Any) -> pd.DataFrame:
    """The table with its zones' columns, and with each division's name as a row above its teams.

    As a column, those names would crowd out the chances.
    """
    view[zones.columns] = zones.to_numpy()
    if divisions is None:
        return view
    parts = []
    for name, rows in view.astype(object).groupby(divisions, sort=False):
        parts += [pd.DataFrame({"team": ["", f"[{name}]"]}, dtype=object), rows]
    return pd.concat(parts)[1:]


def positions(finished: bool, frame: pd.DataFrame) -> pd.DataFrame:
    """Whole percentages without their sign, so that a league of 20 fits across."""
    percents = (100 * frame.set_index("team")).round().clip(upper=100 if finished else 99)
    return percents.replace(0, np.nan).reset_index()


def history(frame: pd.DataFrame) -> pd.DataFrame:
    """The favourite for each zone, such as the title, on each day, with its chance."""
    view = frame.filter(["division", "date"]).drop_duplicates()
    days = frame.fillna(0).groupby(list(view), sort=False)
    for zone in frame.columns.drop([*view, "team"]):
        favourites = frame.loc[days[zone].idxmax()]
        chances = favourites[zone]
        texts = favourites["team"] + " " + _simulated_percentages(chances)
        view[zone] = list(texts.where(chances.notna()))
    return view


def bracket(frame: pd.DataFrame) -> pd.DataFrame:
    """The likeliest team on each side of each tie."""
    view = frame.drop_duplicates(["stage", "tie", "side"]).drop(columns="side")
    for name, is_certain in ("chance", view.pop("qualified")), ("wins_tie", view.pop("decided")):
        exact = view[name].map({0: "-", 1: "100%"})
        view[name] = _simulated_percentages(view[name]).mask(is_certain, exact)
    return view


def opponents(frame: pd.DataFrame) -> pd.DataFrame:
    """The likeliest opponents in each round."""
    view = frame.groupby("stage", sort=False).head(_LIKELIEST_OPPONENTS).copy()
    chances = ["chance", "if_reached"]
    view[chances] = view[chances].apply(_simulated_percentages)
    return view


def importance(frame: pd.DataFrame) -> pd.DataFrame:
    """The fixtures that matter most, on two lines each."""
    frame = frame.head(_MOST_IMPORTANT_FIXTURES)
    chances: Any = frame[["chance", "if_home_win", "if_draw", "if_away_win"]]
    return _two_lines_each(
        {
            "match": frame["home"],
            "bears on": frame["team"],
            **chances.apply(_simulated_percentages),
        },
        {"match": "v " + frame["away"], "bears on": frame["zone"]},
    )


def five_decimals(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers to five places, where scoring rules and sampling errors differ.

    P-values and half-lives are left as they are.
    """
    return _with_format(frame, "^(?!p_value$|half_life$)", "z.5f")


def four_digits(frame: pd.DataFrame) -> pd.DataFrame:
    """Coefficients to four significant digits, since their units could make any fixed places zero.

    Test statistics and a sampler's diagnostics are left as they are.
    """
    return _with_format(frame, "^(?!z$|p_value$|r_hat$|ess_)", "z#.4g")


def transposed(frame: pd.DataFrame) -> pd.DataFrame:
    """A table of one row, as a list of its names and values."""
    values = _with_format(frame, ".", ".3f").iloc[0].map(str)
    return pd.DataFrame({"quantity": frame.columns, "value": values})


def comparison(frame: pd.DataFrame) -> pd.DataFrame:
    """The figures that rank the models, without their errors or the labels that all share."""
    shared = [name for name in ("method", "likelihood") if frame[name].nunique() == 1]
    detail = frame.filter(regex="_error$|^elpd_.*_se$|^replicates|^failed|^high_|^log_(ev|bayes)")
    view = frame.drop(columns=[*shared, *detail])
    return _with_format(view, "likelihood$|ic$|^elpd|^delta", "z.2f")


def observed(frame: pd.DataFrame) -> pd.DataFrame:
    """A table of observed and expected counts, with a star where one is outside its interval."""
    if "inside" not in frame:
        return frame
    view = frame.drop(columns=["median", "inside", "rank_low", "rank_high"], errors="ignore")
    stars = np.where(frame["inside"], "", "*")
    return view.assign(expected=formatted(frame["expected"], "z.1f"), out=stars)
