"""One run of a command: its options, and each step of the work, done once and when first needed."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from os.path import isfile
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile

import pandas as pd

import scoreline as sl
from scoreline.cli import options
from scoreline.cli.options import READING
from scoreline.cli.parser import UsageError
from scoreline.data import Matches, combine, concatenate, demo_league, read_fixtures, read_matches
from scoreline.errors import ScorelineError
from scoreline.models import Fit

WithNotes = TypeVar("WithNotes")


@dataclass
class Job:
    """`given` holds the options that the user typed, and `notes` collects what to tell them."""

    given: Mapping[str, Any]
    notes: list[str]

    def pick(self, *groups: Iterable[str]) -> dict[str, Any]:
        """The options that the user typed, among these groups of names, as keyword arguments."""
        return options.pick(self.given, *groups)

    def shows(self, *tables: str) -> bool:
        """Whether `--show` names any of these tables."""
        return not set(tables).isdisjoint(self.given.get("show", ()))

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """Refuse any of these options, which would otherwise be ignored."""
        if typed := list(self.pick(names)):
            raise UsageError(f"{options.flag(typed[0])} {reason}")

    def noted(self, result: WithNotes) -> WithNotes:
        """Keep a result's notes to be printed, and return it. A frame has them in its `attrs`."""
        if isinstance(result, pd.DataFrame):
            self.notes += result.attrs["notes"]
        else:
            self.notes += getattr(result, "notes", ())
        return result

    def read(self, source: Any) -> Matches:
        """Matches from the user's files."""
        return self.noted(read_matches(source, **self.pick(READING)))

    def read_results(self, source: Any) -> Matches:
        """Matches from the user's files. If none has a result, the reader's note says why."""
        matches = self.read(source)
        if not matches.played.any() and matches.notes:
            raise ScorelineError("there are no results; " + matches.notes[0])
        return matches

    @cached_property
    def saved_fits(self) -> list[str]:
        """The paths among the data that are saved fits."""
        return list(filter(_is_saved_fit, self.given["data"]))

    @property
    def data_paths(self) -> list[str]:
        """The paths among the data that are not saved fits."""
        return [path for path in self.given["data"] if path not in self.saved_fits]

    @cached_property
    def matches(self) -> Matches:
        """The matches in the data."""
        if self.given["command"] == "demo":
            return self.noted(demo_league(**self.pick(options.SEED)))
        return self.read_results(self.data_paths)

    def model_options(self) -> dict[str, Any]:
        """The arguments of `fit` that the command was given."""
        return self.with_priors_read(self.pick(options.MODEL, options.SEED))

    def with_priors_read(self, model: Mapping[str, Any]) -> dict[str, Any]:
        """A model's arguments, with a `prior` in JSON parsed and the `previous` season read."""
        chosen = dict(model)
        prior = chosen.get("prior", "")
        if prior.lstrip().startswith("{"):
            try:
                chosen["prior"] = json.loads(prior)
            except ValueError as error:
                raise UsageError(f"--prior is not valid JSON: {error}") from error
        if "previous" in chosen:
            chosen["previous"] = self.read_results(chosen["previous"])
        return chosen

    @property
    def _new_ratings(self) -> dict[str, Any]:
        """The option `ratings` if it names a file, which a saved fit can take in."""
        return self.pick(["ratings"]) if isinstance(self.given.get("ratings"), str) else {}

    def load(self, path: str) -> Fit:
        """A saved fit of matches."""
        fixed = [name for name in (*options.MODEL, "models") if name not in self._new_ratings]
        self.refuse(fixed, "cannot change a saved fit; fit the data again")
        fit = sl.load(path)
        if not isinstance(fit, Fit):
            raise ScorelineError(path + " holds a regression, not a fit of matches")
        return self.noted(fit)

    @cached_property
    def fit(self) -> Fit:
        """The data's fit, or a saved fit updated with the data; after `--at` and `--adjust`."""
        saved = self.saved_fits
        if len(saved) > 1:
            raise UsageError("give one saved fit")
        fit = self.load(saved[0]) if saved else sl.fit(self.matches, **self.model_options())
        if saved and (self.data_paths or self._new_ratings):
            newer = read_matches(self.data_paths, **self.pick(READING)) if self.data_paths else None
            fit = fit.update(newer, **self._new_ratings, **self.pick(["as_written"]))
        if day := self.given.get("at"):
            fit = fit.at(day)
        for adjustment in self.given.get("adjust", ()):
            fit = fit.adjust(**adjustment)
        return self.noted(fit)

    @cached_property
    def fit_as_of(self) -> Fit:
        """The fit as it stood on the morning of `--as-of`, if that is given."""
        day = self.given.get("as_of")
        return self.fit.at(day) if day else self.fit

    @cached_property
    def _fixture_file(self) -> Matches | None:
        """The matches in the file of `--fixtures`, if that is given."""
        path = self.given.get("fixtures")
        return None if path is None else self.noted(read_fixtures(path, **self.pick(READING)))

    def fixtures(self, next_round_only: bool = False) -> Matches:
        """The fixtures to forecast: those of `--fixtures`, or else the data's own."""
        listed = self._fixture_file
        chosen = self.pick(["as_of", "new_teams"])
        fixtures, notes = self.fit.upcoming_fixtures(listed, next_round_only, **chosen)
        self.notes += notes
        return fixtures

    @cached_property
    def season(self) -> Matches | None:
        """The matches to simulate from, or None if they are just the fit's own."""
        if "season" in self.given:
            return self.read(self.given["season"])
        if "fixtures" in self.given:
            return combine(self.fit.matches, self.fixtures().fixtures())
        return None

    @cached_property
    def forecast(self) -> "sl.Forecast":
        """The forecast of the one match or the fixtures that were asked for."""
        given = self.given
        chosen = self.pick(["new_teams", "anchor"])
        if self.pick(options.ONE_MATCH):
            match = self._one_match()
            # Slicing makes it a forecast of a list of one match, like that of any other fixtures.
            return self.noted(self.fit.predict(**(match | chosen))[:])
        next_round_only = given.get("next_round", given["command"] == "demo")
        fixtures = self.fixtures(next_round_only)
        if not (next_round_only or self.pick(["fixtures", "as_of"])):
            fixtures = self._with_inferred(fixtures)
        if not len(fixtures):
            self.notes.append(
                "there are no unplayed fixtures; give some with --fixtures, or use predict with "
                "--home and --away"
            )
        if "as_of" in given and "fixtures" not in given:
            # The names come from the data, so one that the earlier fit lacks is no misspelling.
            chosen["new_teams"] = True
        return self.noted(self.fit_as_of.predict(fixtures, **chosen))

    def _with_inferred(self, listed: Matches) -> Matches:
        """The listed fixtures, and then any that a simulation would add to them."""
        from scoreline.competitions.simulation import inferred_fixtures

        league = options.pick(self.league_options(), ["rules", "division", "meetings", "carry"])
        inferred = inferred_fixtures(self.fit.matches, **league)
        if not len(inferred):
            return listed
        try:
            self.fit.predictors(inferred, new_teams=True)
        except ScorelineError:  # The model needs covariates, which an inferred fixture lacks.
            return listed
        self.notes.append(
            f"{len(inferred)} fixtures are inferred from the format, with rough dates"
        )
        return concatenate([listed, inferred])

    def _one_match(self) -> dict[str, Any]:
        """The arguments of `predict` for `--home` and `--away`, read as a file's row would be."""
        typed = self.pick(options.ONE_MATCH)
        if "home" not in typed or "away" not in typed:
            raise UsageError("one match needs both --home and --away")
        self.refuse(["fixtures", "next_round"], "does not go with --home and --away")
        covariates: dict[str, Any] = typed.pop("value", {})
        frame = read_fixtures(typed, **self.pick(["aliases", "dayfirst"])).to_frame()
        if frame.empty:
            raise UsageError("--home and --away must each name a team")
        return covariates | {name: frame[name].iloc[0] for name in typed}

    def league_options(self) -> dict[str, Any]:
        """The options of a league. `--zones` are those of all divisions, or each one's own."""
        chosen = self.pick(options.LEAGUE)
        if "tournament" in self.given:
            self.refuse(["rules"], "does not go with --tournament, which has its own")
            chosen["rules"] = self.given["tournament"]
        by_division: dict[str, dict[str, tuple[int, int]]] = {}
        for division, zone, places in chosen.get("zones", ()):
            by_division.setdefault(division, {})[zone] = places
            chosen["zones"] = by_division.get("", by_division)
        if "" in by_division and len(by_division) > 1:
            raise UsageError("name a division in every --zones, or in none")
        return chosen

    @cached_property
    def outlook(self) -> "sl.Outlook":
        """The simulated end of the season. With seed 0, one command always gives the same odds."""
        chosen: dict[str, Any] = {"seed": 0} | self.league_options()
        chosen |= self.pick(options.RUNS, ["seed", "new_teams", "replay", "as_of"])
        season = self.season  # A bad file is refused before the fit is waited for.
        return self.noted(sl.simulate(self.fit, season, **chosen))


def _is_saved_fit(path: str) -> bool:
    """Whether a file is one that `--save` wrote, whatever it is called: a zip of NumPy arrays."""
    if isfile(path):  # noqa: PTH113 (Path's own raises for a name that is too long)
        with suppress(OSError, ValueError, NotImplementedError, BadZipFile), ZipFile(path) as file:
            return any(name.endswith(".npy") for name in file.namelist())
    return path.endswith(".npz")
