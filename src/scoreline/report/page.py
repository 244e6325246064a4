"""`write_report`: a fit as one self-contained web page, or as that page's figures in JSON."""

import os
from base64 import b64encode
from collections import defaultdict
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import jinja2
import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from scoreline.competitions import Outlook, simulate
from scoreline.competitions.choices import RulesByDivision
from scoreline.errors import ScorelineError
from scoreline.evaluation import Backtest
from scoreline.files import atomic_write
from scoreline.forecasts import Forecast
from scoreline.models import Fit
from scoreline.models.result import require
from scoreline.notes import warn
from scoreline.report import charts, wording
from scoreline.report.view import view_model

# The functions of `wording` that the templates use.
_FILTERS = (
    "percent", "rounded_together", "signed", "fair_odds", "ordinal", "counted", "in_words", "day",
    "capital", "zone_name",
)  # fmt: skip


def write_report(
    fit: Fit,
    path: str | os.PathLike[str],
    outlook: Outlook | Literal[False] | None = None,
    rules: RulesByDivision = None,
    title: str | None = None,
    *,
    forecast: Forecast | None = None,
    record: Backtest | Literal[False] | None = None,
) -> None:
    """Write a page with the season's odds and their history, matches, ratings and club views.

    A part that the data cannot support is left out with a warning.

    Args:
        fit: Any fit of matches.
        path: The file, which is written whole or not at all. If it ends in .json, it gets the
            page's figures in place of the page.
        outlook: A result of `simulate`, or False for no table. By default the fit's own season is
            simulated.
        rules: The rules of that default simulation.
        title: By default, the competition and its season.
        forecast: The matches to show, from `fit.predict`. By default, the data's own fixtures.
        record: A result of `backtest`, or False for no track record. By default the fit's options
            are tested on the last three years of its results.
    """
    require("fit", fit, Fit, "fit")
    require("forecast", forecast, Forecast | None, "fit.predict")
    if outlook is not False:
        require("outlook", outlook, Outlook | None, "simulate")
    if record is not False:
        require("record", record, Backtest | None, "backtest")
    if outlook is not None and rules is not None:
        raise ScorelineError("give an outlook or rules, not both: an outlook has its own rules")
    # The file is opened first, so that a bad path is refused before any work is done.
    with atomic_write(path) as file:
        if outlook is None:
            outlook = _default_outlook(fit, rules)
        # An outlook from an earlier day is shown beside the fit as it stood on that day.
        if outlook and not np.isnat(outlook.as_of) and fit.matches.date is not None:
            fit = fit.at(outlook.as_of)
        view = view_model(fit, outlook or None, title, forecast, record)
        is_json = Path(path).suffix.lower() == ".json"
        # The JSON is escaped, so that it can stand inside another page's script element.
        text = htmlsafe_json_dumps(view, allow_nan=False) if is_json else render(view)
        file.write(text.encode(errors="replace"))


def _default_outlook(fit: Fit, rules: RulesByDivision) -> Outlook | None:
    """The fit's own season. If that cannot be simulated, it is an error only with `rules` named."""
    try:
        return simulate(fit, rules=rules, seed=0)
    except ScorelineError as error:
        if rules is not None:
            raise
        warn(f"the report has no projected table: {error.line}")
        return None


def render(view: dict[str, Any]) -> str:
    """The HTML page, from the plain data that `view_model` returns."""
    fixtures_by_team = defaultdict(list)
    for competition in view["competitions"]:
        for match in competition["matches"]:
            for side in ("home", "away"):
                fixtures_by_team[match[side]].append((match, competition["name"]))
    return _template().render(view, views=_by(view["clubs"], "team"), fixtures=fixtures_by_team)


def _by(rows: list[dict[str, Any]], key: str) -> dict[str, dict[str, Any]]:
    """The rows by their value of a key."""
    return {row[key]: row for row in rows}


def _grouped(rows: list[dict[str, Any]], key: str) -> dict[str, list[dict[str, Any]]]:
    """The rows grouped by their value of a key. Unlike Jinja's groupby, this keeps their order."""
    return {name: [row for row in rows if row[key] == name] for name in _by(rows, key)}


class _Environment(jinja2.Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Read `a.b` as `a["b"]` first, where Jinja would try the dictionary's methods first.

        That lets a key be called `values`, and saves an exception on every look-up.
        """
        if type(obj) is dict and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


@cache
def _template() -> jinja2.Template:
    """The page's template."""
    loader = jinja2.PackageLoader("scoreline.report")
    environment = _Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        {name: getattr(wording, name) for name in _FILTERS}, grouped=_grouped
    )
    # The content security policy allows the page's one script by its hash.
    script = loader.get_source(environment, "page.js")[0].replace("\r\n", "\n")
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    environment.globals.update(by=_by, charts=charts, script=script, script_hash=script_hash)
    return environment.get_template("page.html")
