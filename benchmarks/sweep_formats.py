"""Count the real competitions whose table and outlook are right, refused or wrong with no option.

    python benchmarks/sweep_formats.py [--only REGEX] [--every N] [--list] [--no-release]

Every finished competition in openfootball's files, and every tournament of six matches or more in
the internationals since 2010, is cut on three mornings. `real_formats.py` says what really
happened. Each cut is tried in three ways, and a league in two of them with its previous season too:

- as_of: `as_of` on the whole file;
- fixtures: a file of the results before that day, and the fixtures of the tables that had begun;
- so far: a file of the results before that day, with no fixtures.

The internationals are given from four years before a tournament to a year after it, and
`division` names it. A cut is

- wrong if `table` or `simulate` gives a table of other teams than a real one, more matches or
  points than were possible, or a `status` that the real end contradicts; or if they crash;
- deducted if its only fault is a false proof, in a league whose later stages show a deduction;
- refused if `simulate` refuses, or leaves out a table that is under way;
- right otherwise. Of these, a *short* one plays fewer table matches than were to come.

Teams that end level on points may stand in either order. What is read and what the release
answers are kept in `--cache`; delete that folder after a change to the readers.
"""

import argparse
import hashlib
import json
import pickle
import re
import tempfile
import warnings
from collections import Counter, defaultdict
from math import ceil
from pathlib import Path

import pandas as pd
import real_formats
from corpus import on_release
from real_formats import CUP, GROUPS, LEAGUE, WIN, in_order, places, points, teams_of

import scoreline as sl
from scoreline.data import team_key

RUNS = 200
WAYS = ("as_of", "fixtures", "so far", "as_of, with previous", "so far, with previous")
KNOWN_AHEAD = ("date", "home", "away", "neutral", "competition", "stage", "round", "group")
VERDICTS = ("right", "refused", "wrong", "deducted")
ROUNDS = {"final": 2, "semi_final": 4, "quarter_final": 8, "round_of_16": 16, "round_of_32": 32}


def cached(path, make):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def corpus(cache):
    """The frames by source, the real competitions, and the tournaments of unknown shape."""
    frames = cached(Path(cache) / "frames.pickle", real_formats.read_sources)
    version = hashlib.sha256(Path(real_formats.__file__).read_bytes()).hexdigest()[:12]
    path = Path(cache) / f"competitions-{version}.pickle"
    return frames, *cached(path, lambda: real_formats.real_competitions(frames))


def trials(real, ways):
    """The way and the day of each trial of a competition."""
    return [(way, day) for way in ways if real.previous or "," not in way for day in real.cuts()]


def key_of(real, way, day):
    return f"{real.name} | {day} | {way}"


# What the library answers, as plain values.


def file_for(real, frames, with_previous):
    frame = frames[real.source]
    if real.division:
        matches = real.matches
        first = pd.Timestamp(matches[0].day) - pd.DateOffset(years=4)
        last = pd.Timestamp(matches[-1].day) + pd.DateOffset(years=1)
        return frame[frame["date"].between(first, last)]
    if not with_previous:
        return frame
    # The reader may keep either of two spellings, and the truth has this season's.
    spelling = {team_key(team): team for team in teams_of(real.matches)}
    previous = frames[real.previous].copy()
    for side in ("home", "away"):
        previous[side] = [spelling.get(team_key(team), team) for team in previous[side]]
    return pd.concat([previous, frame], ignore_index=True)


def fixtures_on(real, frame, day):
    """The rows from a day on of the tables that had begun, with nothing that a match decides."""
    begun = [table for table in (*real.tables, *real.later) if table[0].day < day]
    to_come = {(m.day, m.home, m.away) for m in in_order(begun) if m.day >= day}
    keys = zip(frame["date"].dt.strftime("%Y-%m-%d"), frame["home"], frame["away"], strict=True)
    return frame[[key in to_come for key in keys]].filter(KNOWN_AHEAD)


def cheap_fit(real):
    """Strengths are not judged. A fit with no dates is not fitted again for each `as_of`."""
    results = [match for match in real.matches if match.margin is not None]
    rows = [(m.home, m.away, 1 + max(m.margin, 0), 1 + max(-m.margin, 0)) for m in results]
    frame = pd.DataFrame(rows, columns=["home", "away", "home_goals", "away_goals"])
    return sl.fit(frame, "poisson", method="shrunk")


def seen_in_table(frame):
    """Each division's rows, by team."""
    frame = frame.assign(**{name: "" for name in ("division", "group") if name not in frame})
    rows = frame.fillna({"group": ""}).set_index("team")[["division", "group", "played", "points"]]
    return [{"rows": own.to_dict("index")} for _, own in rows.groupby("division", sort=False)]


def seen_in_outlook(outlook):
    """One division's table, its matches in each table stage, its zones and its proofs."""
    frame, matches, settings = outlook.to_frame(), outlook.matches(), outlook.format.settings
    stages = settings.get("stages", [])
    knockouts = [stage.get("name") for stage in stages if stage.get("kind") == "knockout"]
    rows = {}
    if "expected_points" in frame:
        table = outlook.standings()[["played", "points"]].assign(
            group=frame["group"].fillna("") if "group" in frame else "",
            most=outlook.points_interval(0.999)["high"],
        )
        rows = table[frame["expected_points"].notna()].to_dict("index")
        in_tables = matches[~matches["stage"].isin(knockouts)].groupby("stage")
        counts = [Counter([*own["home"], *own["away"]]) for _, own in in_tables]
        for team, row in rows.items():
            row["matches"] = [count[team] for count in counts] or [0]
    status = outlook.status()
    return {
        "rows": rows,
        "teams": list(frame.index),
        "last_result": str(matches["date"][matches["home_goals"].notna()].max())[:10],
        "table_stages": max(len(stages) - len(knockouts), 1),
        "spans": outlook.zones,
        "zones": settings.get("zones", {}),
        "proofs": {zone: dict(status[zone][status[zone] != "open"]) for zone in status},
    }


def answer(fit, read, options):
    """What `table` and `simulate` make of the matches that `read` gives."""
    found = {"table": [], "outlook": []}
    try:
        matches = read()
        try:
            found["table"] = seen_in_table(sl.table(matches, **options))
        except sl.ScorelineError:
            found["table"] = []  # A cup has none, and `simulate` says what else is amiss.
        outlook = sl.simulate(fit, matches, runs=RUNS, seed=1, new_teams=True, jobs=1, **options)
        found["outlook"] = [seen_in_outlook(one) for one in outlook.divisions.values()]
        found["left_out"] = [str(note) for note in outlook.notes if "left out" in str(note)]
    except sl.ScorelineError as error:
        found["refusal"] = str(error).splitlines()[0]
    except Exception as error:
        found["crash"] = repr(error)
    return json.loads(json.dumps(found, default=int))


def answers(real, frames, wanted):
    """The key and the answer of each of these trials of a competition."""
    fit = cheap_fit(real) if wanted else None
    whole = {}
    for way, day in wanted:
        frame = file_for(real, frames, with_previous="," in way)

        def read(way=way, day=day, frame=frame):
            if not way.startswith("as_of"):
                results = frame[(frame["date"] < day) & frame["home_goals"].notna()]
                if way == "fixtures":
                    results = pd.concat([results, fixtures_on(real, frame, day)])
                return sl.read_matches(results)
            if way not in whole:
                whole[way] = sl.read_matches(frame)
            return whole[way]

        options = {"division": real.division, "as_of": day if way.startswith("as_of") else None}
        yield key_of(real, way, day), answer(fit, read, options)


def saved_answers(path):
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return dict(map(json.loads, lines))


def save_answers(cache, version, names, ways):
    """Add the answers that a version's file lacks, one by one, so that a run can be resumed."""
    warnings.simplefilter("ignore")
    frames, known, _ = corpus(cache)
    path = Path(cache) / f"{version}.jsonl"
    done = saved_answers(path)
    with path.open("a", encoding="utf-8") as file:
        for real in known:
            wanted = trials(real, ways) if real.name in names else []
            wanted = [trial for trial in wanted if key_of(real, *trial) not in done]
            for entry in answers(real, frames, wanted):
                print(json.dumps(entry), file=file, flush=True)


# The answers beside what really happened.


def has_begun(tables, day):
    return any(table[0].day < day for table in tables)


def tables_shown(real, rows, day):
    """The teams of each table. A league's conferences, which no file labels, count as one."""
    by_group = real.kind != LEAGUE or has_begun(real.later, day)
    tables = defaultdict(set)
    for team, row in rows.items():
        tables[row["group"] if by_group else ""].add(team)
    return list(tables.values())


def real_table(real, teams, day):
    """The matches that count in the real table of these teams, or None if there was none."""
    if real.splits:
        whole = in_order([*real.tables, *real.later])
        return whole if teams in (teams_of(whole), *real.blocks()) else None
    # A team that withdrew before it played need not be shown.
    same = [
        table
        for table in (*real.tables, *real.later)
        if teams_of(m for m in table if m.margin is not None) <= teams <= teams_of(table)
    ]
    return next(
        (table for table in reversed(same) if table[0].day < day), same[0] if same else None
    )


def appearances(matches):
    return Counter(team for match in matches for team in match.pair)


def excesses(real, table, rows, day):
    """The ways in which these rows have more matches or points than were possible."""
    so_far = [match for match in table if match.day < day and match.margin is not None]
    played, won, in_all = appearances(so_far), points(so_far), appearances(table)
    if real.splits and not has_begun(real.later, day):
        longest = max(appearances(in_order(real.later)).values())
        in_all = {team: count + longest for team, count in appearances(real.tables[0]).items()}
    elif real.splits:
        before, first_stage = points(real.tables[0]), appearances(real.tables[0])
        for team in real.blocks()[0] & set(rows):
            if rows[team]["played"] != first_stage[team]:
                won[team] -= before[team] - ceil(real.kept * before[team])
    elif table in real.later:
        # A second stage's table may show the matches of the first as played.
        earlier = appearances(in_order(real.tables))
        played, in_all = played + earlier, in_all + earlier
    for team, row in rows.items():
        counts = row.get("matches", [0])
        limits = {
            "matches played": (row["played"], played[team]),
            "points": (row["points"], won[team]),
            "matches in all": (sum(counts) if real.splits else max(counts), in_all[team]),
            "final points": (row.get("most", 0), won[team] + WIN * (in_all[team] - played[team])),
        }
        for what, (shown, possible) in limits.items():
            if shown > possible:
                yield f"too many: {team} has {shown} {what}, of a possible {possible}"


def table_faults(real, rows, day):
    for teams in tables_shown(real, rows, day):
        table = real_table(real, teams, day)
        if table:
            yield from excesses(real, table, {team: rows[team] for team in sorted(teams)}, day)
        elif not (teams & real.unexplained or teams in real.past):
            every = map(teams_of, (*real.tables, *real.later))
            nearest = max(every, key=lambda own: len(own & teams) / len(own | teams), default=())
            sample = ", ".join(sorted(teams ^ set(nearest))[:3])
            yield f"other teams: a table of {len(teams)} for one of {len(nearest)} ({sample})"


def under_way(real, day):
    """The teams of the tables that have begun and not ended."""
    return teams_of(in_order(t for t in (*real.tables, *real.later) if t[0].day < day <= t[-1].day))


def cup_faults(real, seen, day):
    """The faults of a division that is played with no table."""
    if in_tables := under_way(real, day) & set(seen["teams"]):
        yield f"other teams: {len(in_tables)} teams of a table are played as a cup"
    to_come = teams_of(match for match in real.knockouts if match.day >= day)
    if real.kind == CUP and real.final and (missing := to_come - set(seen["teams"])):
        yield f"other teams: the cup lacks {len(missing)} teams, such as {min(missing)}"


def real_places(real, seen, day, by_group):
    """Each team's best and worst final place, and the size of its table."""
    rows, found = seen["rows"], {}
    if real.splits:
        spans = real.final_places()
        return {team: (*span, len(spans)) for team, span in spans.items()}
    for teams in tables_shown(real, rows, day):
        won = points(table := real_table(real, teams, day) or [])
        for team in teams if table else ():
            rivals = [t for t in teams if not by_group or rows[t]["group"] == rows[team]["group"]]
            found[team] = *places({t: won[t] for t in rivals})[team], len(rivals)
    return found


def outcomes(real, entry, team, place):
    """Whether a team really ended in one entry of a zone: True, False, or both if it is unknown."""
    if isinstance(entry, str) and re.fullmatch(r"\d+(\.\.\d+)?", entry):
        entry = [int(entry.split("..")[at]) for at in (0, -1)]
    if not isinstance(entry, str) and place:
        best, worst, size = place
        first, last = (end if end > 0 else size + 1 + end for end in entry)
        return {first <= at <= last for at in range(best, worst + 1)}
    if entry == "final:W" and real.final:
        winners = real.winners()
        return {team in winners, winners == {team}}
    if isinstance(entry, str) and entry in ROUNDS and (inside := real.last(ROUNDS[entry])):
        return {team in inside}
    return {True, False}


def false_proofs(real, seen, day):
    overall, in_group = (real_places(real, seen, day, by_group) for by_group in (False, True))
    for zone, proofs in seen["proofs"].items():
        span, written = seen["spans"].get(zone), seen["zones"].get(zone, ["unknown"])
        is_places = all(isinstance(entry, int) for entry in written)
        entries = [span] if span else [written] if is_places else written
        ended = in_group if is_places and not span else overall
        for team, status in proofs.items():
            each = [outcomes(real, entry, team, ended.get(team)) for entry in entries]
            could_be_in, could_be_out = any(True in o for o in each), all(False in o for o in each)
            if not (could_be_in if status == "clinched" else could_be_out):
                yield f"false proof: {team} {status}, {zone}"


def is_short(real, seen, day):
    if real.splits and seen["table_stages"] == 1:
        return True
    for teams in tables_shown(real, seen["rows"], day):
        table = real.tables[0] if real.splits else real_table(real, teams, day) or []
        due = appearances(match for match in table if match.margin is not None)
        if any(max(seen["rows"][team]["matches"]) < due[team] for team in teams):
            return True
    return False


def verdict(real, day, found):
    """One of `VERDICTS`, or "short", and the reason."""
    if "crash" in found:
        return "wrong", f"crash: {found['crash']}"
    divisions, tables = found["outlook"], found["table"]
    if real.is_second_half:
        # The finished first half may stand beside it, and `table` has no dates to tell them apart.
        divisions = [one for one in divisions if one["last_result"] >= real.matches[0].day]
        tables = []
    faults = []
    for one in divisions:
        faults += (
            table_faults(real, one["rows"], day) if one["rows"] else cup_faults(real, one, day)
        )
    faults += [f"{x}, in `table`" for one in tables for x in table_faults(real, one["rows"], day)]
    if faults:
        return "wrong", faults[0]
    if proofs := [proof for one in divisions for proof in false_proofs(real, one, day)]:
        return "deducted" if real.hides_a_deduction() else "wrong", proofs[0]
    if "refusal" in found:
        return "refused", found["refusal"]
    missing = under_way(real, day).difference(*(one["teams"] for one in divisions))
    if not divisions or missing & teams_of(m for m in real.matches if m.margin is not None):
        return "refused", f"{len(missing)} teams are missing; {'; '.join(found['left_out'])}"
    if any(is_short(real, one, day) for one in divisions):
        return "short", "fewer table matches are played than were to come"
    return "right", ""


def summary(judged):
    """The counts by kind, way and version."""
    counts = defaultdict(Counter)
    for version, real, way, _, outcome, _ in judged:
        row = counts[real.kind, way, version]
        row.update(["cuts", outcome, *(["right"] if outcome == "short" else [])])
    order = sorted(
        counts, key=lambda key: ((LEAGUE, GROUPS, CUP).index(key[0]), WAYS.index(key[1]))
    )
    columns = ["cuts", *VERDICTS, "short"]
    rows = [[counts[key][name] for name in columns] for key in order]
    table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(order), columns)
    return table.assign(**{"% right": (100 * table["right"] / table["cuts"]).round(1)})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", metavar="REGEX", help="competitions by name")
    parser.add_argument("--kind", choices=(LEAGUE, GROUPS, CUP), help="competitions of one kind")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="every Nth competition")
    parser.add_argument("--way", action="append", choices=WAYS, help="only this way of cutting")
    parser.add_argument("--list", action="store_true", help="give each cut that is not right")
    parser.add_argument("--no-release", action="store_true", help="try the checkout only")
    parser.add_argument("--cache", default=str(Path(tempfile.gettempdir()) / "scoreline-formats"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    frames, known, unknown = corpus(options.cache)
    chosen = [real for real in known if re.search(options.only, real.name, re.IGNORECASE)]
    chosen = [real for real in chosen if options.kind in (None, real.kind)][:: options.every]
    if not chosen:
        parser.error("no competition has such a name")
    ways = options.way or WAYS
    versions = {"now": {}}
    for real in chosen:
        versions["now"].update(answers(real, frames, trials(real, ways)))
    if not options.no_release:
        on_release(save_answers, options.cache, "release", [real.name for real in chosen], ways)
        versions["release"] = saved_answers(Path(options.cache) / "release.jsonl")
    judged = [
        (version, real, way, day, *verdict(real, day, found[key_of(real, way, day)]))
        for version, found in versions.items()
        for real in chosen
        for way, day in trials(real, ways)
    ]
    if options.list:
        for version, real, way, day, outcome, reason in sorted(judged, key=lambda row: row[4]):
            if version == "now" and outcome != "right":
                print(f"{outcome}: {key_of(real, way, day)} | {reason}")
    print(summary(judged).to_string())
    print(f"{len(chosen)} of {len(known)} competitions; {len(unknown)} more have no known shape")


if __name__ == "__main__":
    main()
