"""The file that a fit is saved in. This module alone knows its layout.

It is a NumPy archive of plain arrays, of which `header` holds JSON text:

    format, version     "scoreline" and FORMAT_VERSION
    kind                "constant", "dynamic", or "regression"
    fields              options, log_likelihood, n_parameters, notes
    matches             for a fit: teams, aliases, notes, columns
    adjustments         for a fit: [team, attack, defence, start, end] for each
    columns, responses  for a regression

The data are in the arrays `matches.*` and `column.*`, and what was estimated is in `state.*`.
Constant strengths and regressions name their own arrays there. For moving strengths they are:

    text                JSON: settings by name, and structure as [channels, the rates' covariates]
    coefficients        the link's: its slopes, the shapes, then the shapes' covariates
    covariance          of those
    coded_on            how many results fix the formulas' coding
    log_scores          the log-likelihood of the results before the checkpoint, and of the rest
    trace.mean          results × lead and total
    trace.covariance    results × 2 × 2
    trace.watched       results × sums × the mean before, the mean after, and the variance after;
                        the sums are the home and away level, then departure, then pace
    present.*           see _PRESENT
    checkpoint.*, end.* two snapshots: row, members (see _pack_members), and see _FILTER_ARRAYS

Compiled loops trust what is read here, so reading checks every index that they will use.
"""

import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from scoreline.arrays import Floats, Ints
from scoreline.data import Matches
from scoreline.errors import ScorelineError
from scoreline.files import atomic_write
from scoreline.inference.filter import FilterState, Trace
from scoreline.limits import MAX_FILE_BYTES
from scoreline.models.constant.fit import ConstantStrengths, restore_estimate
from scoreline.models.constant.teams import match_model
from scoreline.models.dynamic.allocation import BLOCK, Room
from scoreline.models.dynamic.components import COVARIATE, Owner, Structure, defaults
from scoreline.models.dynamic.extrapolation import Present
from scoreline.models.dynamic.fit import FilterPass, MovingStrengths, Snapshot
from scoreline.models.dynamic.link import RateLink
from scoreline.models.dynamic.membership import Club, Competition, League, Member, Membership
from scoreline.models.dynamic.problem import NO_STATES, Problem
from scoreline.models.options import Options
from scoreline.models.predictors import Adjustment
from scoreline.notes import Note

FORMAT_VERSION = 3
_MAX_UNPACKED_BYTES = 8 * MAX_FILE_BYTES
_MATCH_ARRAYS = ("home", "away", "home_goals", "away_goals", "neutral", "date")

_PRESENT = {
    "league": "league",
    "league_day": "league_day",
    "record": "goal_difference",
    "current": "current",
    "group": "group",
    "gaps": "gaps",
    "left": "left",
    "competitions": "competitions",
    "is_league": "is_league",
    "is_young": "is_young",
    "size": "size",
    "last_day": "last_day",
    "renewal": "next_season",
}
"""The field of `Present` that each array holds."""
_FILTER_ARRAYS = ("mean", "time", "covariances", "scale", "volatility", "information")
"""The fields of `FilterState` that a snapshot holds, unless its row is 0."""
_KINDS = (
    "", "unattached", "outsiders", "promoted", "relegated",
    "strength", "squad", "form", "chances", "market_lead", "team_home",
    "pace", "tempo", "market_total", "level",
    "competition_rate", "competition_home", "competition_spread", "competition_dead_rubber",
    "shots_on_target_rate", "shots_rate", "xg_rate", "odds_rate",
    "shots_on_target_home", "shots_home", "xg_home", "odds_home",
    "unattached_home", "rate", "home", "neutral", "dead_rubber", "dead_rubber_total",
    "market_pace", "totals_rate",
)  # fmt: skip
"""A file numbers those of these kinds of state that it has, and then its covariates' effects.
Each team's or competition's states lie in this order too."""
_SAVED_BLOCK = 1024
"""A saved address is a block's number times this, plus a position in the block."""
_SAVED_PADDING = 8
"""A saved block of more than twice this many states is padded with zeros to a multiple of it."""

Header = dict[str, Any]
Arrays = dict[str, Floats]


def write_fit(path: str | os.PathLike[str], fit: Any) -> None:
    """Write a `Fit`."""
    matches, arrays = _pack_matches(fit.matches)
    is_moving = isinstance(fit.strengths, MovingStrengths)
    header = {
        "kind": "dynamic" if is_moving else "constant",
        "matches": matches,
        "adjustments": [[a.team, a.attack, a.defence, a.start, a.end] for a in fit.adjustments],
    }
    state = _pack_moving(fit.strengths) if is_moving else fit.estimate.state()
    write_archive(path, fit, header, arrays, state)


def write_archive(
    path: str | os.PathLike[str],
    result: Any,
    header: Mapping[str, Any],
    arrays: Mapping[str, Floats],
    state: Mapping[str, Floats],
) -> None:
    """Write a `Result`, with its data's `arrays` and its estimated `state`, whole or not at all."""
    if not isinstance(path, str | os.PathLike):
        raise ScorelineError(f"a fit is saved under a file's name, not {type(path).__name__}")
    fields = {
        "options": asdict(result.options),
        "log_likelihood": result.log_likelihood,
        "n_parameters": result.n_parameters,
        "notes": result.notes,
    }
    header = {"format": "scoreline", "version": FORMAT_VERSION, "fields": fields, **header}
    members: dict[str, Any] = {"header": _to_json(header), **arrays, **_prefixed("state", state)}
    with atomic_write(path) as file:
        np.savez_compressed(file, **members)


def read_archive(path: str | os.PathLike[str]) -> tuple[bool, dict[str, Any]]:
    """Whether a file holds a regression, and the arguments that make it or the `Fit` again.

    Moving strengths of format 1 lack the filter's state, so they have no `strengths`. A damaged
    file raises whatever its damage leads to.
    """
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise ScorelineError(f"it unpacks to more than {_MAX_UNPACKED_BYTES:,} bytes")
    with np.load(path, allow_pickle=False) as members:
        header = _from_json(members["header"])
        if header["format"] != "scoreline":
            raise ValueError("another format")
        if header["version"] > FORMAT_VERSION:
            raise ScorelineError(
                f"it was saved by a newer scoreline (format {header['version']}; this one reads "
                f"up to {FORMAT_VERSION}), so upgrade to open it"
            )
        arrays = dict(members)
    state = _under("state", arrays)
    fields = header["fields"]
    fields["options"] = options = Options(**fields["options"])
    fields["notes"] = tuple(map(Note, fields["notes"]))
    kind = header["kind"]
    if kind == "regression":
        frame = pd.DataFrame(_unpack_columns(header["columns"], arrays))
        responses = tuple(header["responses"])
        return True, fields | {"state": state, "frame": frame, "responses": responses}

    fields["matches"] = matches = _unpack_matches(header["matches"], arrays)
    strengths: ConstantStrengths | MovingStrengths
    if kind == "constant":
        model = match_model(matches, options)
        estimate = restore_estimate(state, model, options, fields["n_parameters"])
        strengths = ConstantStrengths(estimate)
    elif kind != "dynamic":
        raise ValueError("another kind of fit")
    elif header["version"] == 1:
        return False, fields
    else:
        strengths = _unpack_moving(state, matches, options)
    fields["adjustments"] = tuple(
        Adjustment.checked(team, attack, defence, start, end)
        for team, attack, defence, start, end in header.get("adjustments", ())
    )
    return False, fields | {"strengths": strengths, "family": strengths.family}


def pack_columns(columns: Mapping[str, Any]) -> tuple[list[Header], Arrays]:
    """A description of each column, and its array. Text is stored as numbered categories."""
    described = []
    arrays = {}
    for at, (name, column) in enumerate(columns.items()):
        entry: Header = {"name": name}
        values = np.asarray(column)
        if isinstance(column.dtype, pd.CategoricalDtype):
            entry |= {"categories": list(column.cat.categories), "categorical": True}
            values = column.cat.codes.to_numpy()
        elif values.dtype.kind not in "biufMm":
            values, categories = pd.factorize(values)
            entry["categories"] = list(categories)
        described.append(entry)
        arrays[f"column.{at}"] = values
    return described, arrays


def _unpack_columns(described: list[Header], arrays: Arrays) -> dict[str, Any]:
    """The columns that `pack_columns` was given."""
    columns: dict[str, Any] = {}
    for at, entry in enumerate(described):
        values: Any = arrays[f"column.{at}"]
        if entry.get("categorical"):
            values = pd.Categorical.from_codes(values, entry["categories"])
        elif "categories" in entry:
            values = np.array([*entry["categories"], None], dtype=object)[values]
        columns[entry["name"]] = values
    return columns


def _pack_matches(matches: Matches) -> tuple[Header, Arrays]:
    """A table of matches as a header and arrays."""
    columns, arrays = pack_columns(matches.columns)
    for name in _MATCH_ARRAYS:
        if (values := getattr(matches, name)) is not None:
            arrays[f"matches.{name}"] = values
    aliases = dict(matches.aliases)
    header = {
        "teams": matches.teams,
        "aliases": aliases,
        "notes": matches.notes,
        "columns": columns,
    }
    return header, arrays


def _unpack_matches(header: Header, arrays: Arrays) -> Matches:
    """The table that `_pack_matches` was given."""
    teams = tuple(map(str, header["teams"]))
    values: dict[str, Any] = {name: arrays.get(f"matches.{name}") for name in _MATCH_ARRAYS}
    columns = _unpack_columns(header["columns"], arrays)
    lengths = {len(a) for a in (*values.values(), *columns.values()) if a is not None}
    sides = np.concatenate([values["home"], values["away"]])
    if (
        len(lengths) != 1
        or sides.dtype.kind != "i"
        or not 0 <= sides.min() <= sides.max() < len(teams)
    ):
        raise ValueError("the matches are inconsistent")
    notes = tuple(header["notes"])
    aliases = dict(header.get("aliases", {}))
    return Matches(teams, columns=columns, notes=notes, aliases=aliases, **values)


def _pack_moving(strengths: MovingStrengths) -> Arrays:
    """Moving strengths as a file's arrays, which this module's docstring lists."""
    filtered = strengths.filtered
    trace = filtered.trace
    structure = filtered.end.members.structure
    text = {"settings": strengths.hyper.values, "structure": [structure.channels, structure.terms]}
    *earlier, last = strengths.log_likelihoods
    present = {name: getattr(filtered.present, field) for name, field in _PRESENT.items()}
    return {
        "text": _to_json(text),
        "coefficients": strengths.link.coefficients,
        "covariance": strengths.link.covariance,
        "coded_on": np.array(strengths.coded_on),
        "log_scores": np.array([sum(earlier), last]),
        "trace.mean": trace.mean,
        "trace.covariance": trace.covariance,
        "trace.watched": np.dstack([trace.sum_before, trace.sum_after, trace.sum_variance]),
        **_prefixed("present", present),
        **_prefixed("checkpoint", _pack_snapshot(filtered.checkpoint)),
        **_prefixed("end", _pack_snapshot(filtered.end)),
    }


def _unpack_moving(state: Arrays, matches: Matches, options: Options) -> MovingStrengths:
    """The strengths that `_pack_moving` was given. Nothing is learnt or filtered again."""
    text = _from_json(state["text"])
    hyper = defaults().changed(text["settings"])
    channels, terms = map(tuple, text["structure"])
    structure = Structure(channels, options.home_advantage, options.dead_rubber, terms)
    coded_on = int(state["coded_on"])
    problem = Problem.of(matches, options, coded_on)
    link = RateLink(
        family=problem.family,
        usual=hyper["rate.mean"],
        coefficients=state["coefficients"],
        covariance=state["covariance"],
    )
    before, after, variance = state["trace.watched"].transpose(2, 0, 1)
    trace = Trace(
        mean=state["trace.mean"],
        covariance=state["trace.covariance"],
        sum_before=before,
        sum_after=after,
        sum_variance=variance,
    )
    present = Present(**{field: state[f"present.{name}"] for name, field in _PRESENT.items()})
    checkpoint = _unpack_snapshot(_under("checkpoint", state), structure)
    end = _unpack_snapshot(_under("end", state), structure)
    numbers = [array for array in state.values() if array.dtype.kind == "f"]
    numbers.append(np.array(list(hyper.values.values())))
    teams = problem.results.teams
    if (
        not all(np.isfinite(array).all() for array in numbers)
        or len(trace.mean) != len(problem.results)
        or len(present.league) != len(teams)
        or not end.members.clubs.keys() >= set(teams)
        or problem.formulas.rate_names != terms
    ):
        raise ValueError("the filter's state does not match the results")
    parts = trace.take(slice(checkpoint.row)), trace.take(slice(checkpoint.row, None))
    filtered = FilterPass(parts=parts, checkpoint=checkpoint, end=end, present=present)
    log_likelihoods = tuple(state["log_scores"].tolist())
    return MovingStrengths(matches, problem, coded_on, hyper, link, filtered, log_likelihoods)


def _pack_snapshot(snapshot: Snapshot) -> Arrays:
    """The filter before some row as arrays: the row, who is in which league, and the states."""
    arrays = {"row": np.array(snapshot.row), "members": _to_json(_pack_members(snapshot.members))}
    if snapshot.row:
        state = snapshot.state.resized(*_saved_layout(snapshot.members))
        arrays |= {name: getattr(state, name) for name in _FILTER_ARRAYS}
    return arrays


def _unpack_snapshot(arrays: Arrays, structure: Structure) -> Snapshot:
    """The snapshot that `_pack_snapshot` was given. Before row 0 there are no states."""
    row = int(arrays["row"])
    if not row:
        return Snapshot(0, Membership.empty(structure), NO_STATES)
    members = _unpack_members(_from_json(arrays["members"]), structure)
    saved = FilterState.zeros(*_saved_layout(members))
    for name in _FILTER_ARRAYS:
        array = getattr(saved, name)
        array[:] = arrays[name].reshape(array.shape)
    return Snapshot(row, members, saved.resized(*members.allocator.layout()))


def _saved_layout(members: Membership) -> tuple[Ints, Ints]:
    """The size of each block in a file's arrays, and placeholders for the kinds of its states."""
    sizes = np.array(list(map(len, members.allocator.blocks)))
    sizes += np.where(sizes > 2 * _SAVED_PADDING, -sizes % _SAVED_PADDING, 0)
    return sizes, np.zeros(sizes.sum(), int)


def _saved_kinds(structure: Structure) -> list[int]:
    """The structure's own number for each kind of state, in the order that a file numbers them."""
    names = *_KINDS, *(COVARIATE + term for term in structure.terms)
    return [structure.kinds.index(name) for name in names if name in structure.kinds]


def _pack_members(members: Membership) -> list[Any]:
    """For JSON: each block's kinds of state, the clubs, leagues, competitions and free levels,
    and then each league with the address of its middle outside rating."""
    allocator = members.allocator

    def address(live: int) -> int:
        return live // BLOCK * _SAVED_BLOCK + live % BLOCK

    def room(live: Room) -> list[int]:
        return [address(live.lead), address(live.total)]

    kinds = _saved_kinds(members.structure)
    blocks = [list(map(kinds.index, block)) for block in allocator.blocks]
    clubs = {
        name: [
            *room(club.room),
            address(club.level),
            address(club.own_room.lead),
            club.league,
            club.since,
            club.former,
            club.former_since,
        ]
        for name, club in members.clubs.items()
    }
    leagues = {
        name: {
            "level": address(league.level),
            "began": league.began,
            "blocks": list(map(room, allocator.league_blocks[name])),
            "seasons": league.season,
            "below": league.below,
            "seats": {team: [*room(m.room), m.season] for team, m in league.members.items()},
            "vacant": list(map(room, allocator.free_rooms[name])),
        }
        for name, league in members.leagues.items()
    }
    competitions = {
        name: [address(competition.address), competition.leagues, competition.amateurs]
        for name, competition in members.competitions.items()
    }
    free_levels = list(map(address, allocator.free_levels))
    middles = [(league, address(live)) for league, live in members.middles.items()]
    return [blocks, clubs, leagues, competitions, free_levels, *middles]


def _unpack_members(saved: list[Any], structure: Structure) -> Membership:
    """What `_pack_members` was given. Each address must have room for the states read there."""
    blocks, clubs, leagues, competitions, free_levels, *middles = saved
    kinds = _saved_kinds(structure)
    members = Membership.empty(structure)
    allocator = members.allocator
    allocator.blocks = [tuple(kinds[kind] for kind in block) for block in blocks]

    def address(saved: int, owner: Owner = Owner.LEVEL) -> int:
        block, position = divmod(saved, _SAVED_BLOCK)
        if block < 0 or position + len(structure.kinds_of[owner]) > len(blocks[block]):
            raise ValueError("an address lies outside its block")
        return block * BLOCK + position

    def room(lead: int, total: int) -> Room:
        return Room(lead=address(lead, Owner.LEAD), total=address(total, Owner.TOTAL))

    # The first three blocks must hold the common states, the outsiders' and a scratch value.
    address(0, Owner.COMMON)
    address(_SAVED_BLOCK)
    address(2 * _SAVED_BLOCK)
    allocator.free_levels = list(map(address, free_levels))
    members.middles = {league: address(saved) for league, saved in middles}
    for name, (lead, total, level, own, league, since, former, former_since) in clubs.items():
        members.clubs[name] = Club(
            room=room(lead, total),
            level=address(level),
            own_room=room(own, own + len(structure.kinds_of[Owner.LEAD])),
            league=league,
            since=since,
            former=former,
            former_since=former_since,
        )
    for name, league in leagues.items():
        allocator.league_blocks[name] = pairs = tuple(starmap(room, league["blocks"]))
        allocator.free_rooms[name] = tuple(starmap(room, league["vacant"]))
        members.leagues[name] = League(
            level=address(league["level"]),
            promoted=pairs[0].lead,
            began=league["began"],
            season=league["seasons"],
            below=league["below"],
            members={
                team: Member(room=room(lead, total), season=season)
                for team, (lead, total, season) in league["seats"].items()
            },
        )
    for name, (first, visitors, amateurs) in competitions.items():
        members.competitions[name] = Competition(
            address=address(first, Owner.COMPETITION), leagues=visitors, amateurs=amateurs
        )
    return members


def _prefixed(prefix: str, arrays: Mapping[str, Floats]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that `_prefixed` put under this prefix."""
    start = f"{prefix}."
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def _to_json(value: Any) -> Ints:
    """JSON text, as an array of its bytes."""
    return np.frombuffer(json.dumps(value, default=_plain).encode(), np.uint8)


def _from_json(array: Ints) -> Any:
    return json.loads(array.tobytes())


def _plain(value: Any) -> Any:
    """What JSON stores for a value of a type that it does not know."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
