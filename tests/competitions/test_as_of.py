"""Nothing that happens on or after the day of `as_of` may change what is returned or said."""

import warnings
from collections import Counter
from functools import cache
from itertools import count

import numpy as np
import pandas as pd
import pytest

import scoreline as sl
from scoreline.competitions import read_format

TOWNS = [
    start + end
    for start in ("Ash", "Brim", "Cold", "Dun", "Elver", "Fox")
    for end in ("mouth", "bury", "wick", "haven", "stead", "leigh")
]
GOALS = ["home_goals", "away_goals"]


class Invented:
    """A competition that is played out round by round, with seeded scores."""

    def __init__(self, name, start, days_apart, neutral=False):
        self.name, self.neutral = name, neutral
        self.days = (pd.Timestamp(start) + pd.Timedelta(days=n) for n in count(0, days_apart))
        self.random = np.random.default_rng(7)
        self.rows = []

    def play(self, pairs, label, is_knockout=False):
        """One round. A knockout match is never drawn."""
        day = next(self.days)
        for home, away, *group in pairs:
            scored, conceded = self.random.poisson(1.4, 2)
            scored += is_knockout and scored == conceded
            row = day, home, away, scored, conceded, label, "".join(group), is_knockout
            self.rows.append(row)

    def tables(self, groups, meetings, label="Matchday", named=False):
        """Round robins side by side, and each group's teams in their final order."""
        size = len(groups[0])
        for number in range(meetings * (size - 1)):
            pairs = []
            for letter, (fixed, *others) in zip("ABCDEFGH", groups, strict=False):
                ring = [fixed, *np.roll(others, number).tolist()]
                for seat in range(size // 2):
                    sides = (ring[seat], ring[-1 - seat])[:: -1 if number % 2 else 1]
                    pairs.append((*sides, f"Group {letter}" * named))
            self.play(pairs, f"{label} {number + 1}")
        points, margin, goals = Counter(), Counter(), Counter()
        for _, home, away, x, y, *_, is_knockout in self.rows:
            for team, scored, conceded in () if is_knockout else ((home, x, y), (away, y, x)):
                points[team] += 3 * (scored > conceded) + (scored == conceded)
                margin[team] += scored - conceded
                goals[team] += scored
        return [sorted(own, key=lambda t: (-points[t], -margin[t], -goals[t])) for own in groups]

    def ties(self, teams, label):
        """Single matches between neighbours in the list, and their winners."""
        self.play(zip(teams[::2], teams[1::2], strict=True), label, is_knockout=True)
        played = self.rows[-len(teams) // 2 :]
        return [home if x > y else away for _, home, away, x, y, *_ in played]

    def bracket(self, teams):
        names = {2: "Final", 4: "Semifinals", 8: "Quarterfinals"}
        while len(teams) > 1:
            teams = self.ties(teams, names.get(len(teams), f"Round of {len(teams)}"))

    def frame(self):
        columns = ["date", "home", "away", *GOALS, "round", "group", "is_knockout"]
        frame = pd.DataFrame(self.rows, columns=columns)
        return frame.assign(competition=self.name, neutral=self.neutral)


def crossed(tables):
    """Each group's winner against the runner-up of the group beside it."""
    beside = list(zip(tables[::2], tables[1::2], strict=True))
    beside += [(second, first) for first, second in beside]
    return [team for first, second in beside for team in (first[0], second[1])]


def unlabelled(frame):
    return frame.drop(columns=["round", "group"])


def league_with_play_offs():
    league = Invented("Coast League", "2022-08-06", 14)
    (order,) = league.tables([TOWNS[:10]], 2)
    league.bracket([order[0], order[3], order[1], order[2]])
    return league.frame()


def league_that_splits():
    league = Invented("Hill League", "2022-08-06", 10)
    (order,) = league.tables([TOWNS[10:18]], 2)
    upper, _ = league.tables([order[:4], order[4:]], 2, "Split, Matchday")
    league.bracket(upper[1:3])
    return league.frame()


def groups_after_qualifying():
    cup = Invented("Rivers Cup", "2022-08-10", 14)
    through = cup.ties(TOWNS[12:28], "Qualifying, Round 1")
    through = cup.ties(through, "Qualifying, Round 2")
    groups = [[*TOWNS[3 * at : 3 * at + 3], team] for at, team in enumerate(through)]
    cup.bracket(crossed(cup.tables(groups, 2, "Group, Matchday", named=True)))
    return cup.frame()


def groups_on_neutral_ground():
    cup = Invented("Islands Cup", "2023-06-10", 4, neutral=True)
    cup.bracket(crossed(cup.tables([TOWNS[at : at + 4] for at in range(0, 16, 4)], 1)))
    return cup.frame()


def open_cup():
    cup = Invented("Towns Cup", "2022-09-07", 42)
    cup.bracket(TOWNS[:32])
    return cup.frame()


def preset_tournament():
    cup = Invented("FIFA World Cup", "2022-11-21", 4, neutral=True)
    groups = read_format("world-cup-2022").settings["stages"][0]["groups"]
    cup.bracket(crossed(cup.tables([list(teams) for teams in groups.values()], 1)))
    return unlabelled(cup.frame())


def several():
    frames = league_with_play_offs(), league_that_splits(), open_cup()
    return pd.concat(frames).sort_values("date", kind="stable", ignore_index=True)


# Each competition's matches, and the options that `table` and `simulate` need for it.
CASES = {
    "play-offs": (league_with_play_offs, {}),
    "unlabelled play-offs": (lambda: unlabelled(league_with_play_offs()), {}),
    "split": (league_that_splits, {}),
    "split with carry": (lambda: unlabelled(league_that_splits()), {"carry": "half-up"}),
    "groups": (groups_after_qualifying, {}),
    "unlabelled groups": (lambda: unlabelled(groups_after_qualifying()), {}),
    "neutral groups": (lambda: unlabelled(groups_on_neutral_ground()), {}),
    "open cup": (open_cup, {}),
    "unlabelled cup": (lambda: unlabelled(open_cup()), {}),
    "recognised preset": (preset_tournament, {}),
    "named preset": (preset_tournament, {"rules": "world-cup-2022"}),
    "several": (several, {}),
    "one of several": (several, {"division": "Towns Cup"}),
}


def answers(frame, day, options):
    """As text, all that each function returns, warns of or is refused with."""
    matches = sl.read_matches(frame.drop(columns="is_knockout"))
    fit = sl.fit(matches, "poisson", method="shrunk")

    def table():
        rows = sl.table(matches, as_of=day, **options)
        return [rows.to_csv(), *rows.attrs["notes"]]

    def simulate():
        outlook = sl.simulate(fit, runs=100, seed=1, as_of=day, new_teams=True, **options)
        parts = [outlook.to_frame().round(9).to_csv(), outlook.status().to_csv(), *outlook.notes]
        for one in outlook.divisions.values():
            parts += [one.matches().to_csv(), one.format.to_toml()]
        return parts

    def detect_format():
        found = sl.detect_format(matches, options.get("division"), as_of=day)
        return [found.to_toml(), *found.notes]

    said = {}
    for function in (table, simulate, detect_format):
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                parts = function()
            except sl.ScorelineError as error:
                parts = ["refused", error]
        said[function.__name__] = [*map(str, parts), *(str(each.message) for each in caught)]
    return said


@cache
def cuts(case):
    """A competition's matches, and its answers on mornings from early on to the final's."""
    make, options = CASES[case]
    frame = make()
    days = frame["date"].drop_duplicates().tolist()
    first_knockout = frame["date"][frame["date"] > frame["date"][~frame["is_knockout"]].max()]
    chosen = {days[len(days) // 3], days[2 * len(days) // 3], *first_knockout[:1], days[-1]}
    return frame, {day: answers(frame, day, options) for day in sorted(chosen)}


def with_other_scores(frame, rows):
    changed = frame.copy()
    changed.loc[rows, GOALS] = np.random.default_rng(3).poisson(1.4, (rows.sum(), 2))
    return changed


CHANGES = {
    "other scores": with_other_scores,
    "no scores": lambda frame, later: frame.assign(**frame[GOALS].mask(later, axis=0)),
    "no knockouts": lambda frame, later: frame[~(later & frame["is_knockout"])],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("case", CASES)
def test_the_future_changes_nothing(case, change):
    frame, by_day = cuts(case)
    for day, before in by_day.items():
        changed = CHANGES[change](frame, frame["date"] >= day)
        assert answers(changed, day, CASES[case][1]) == before, f"on {day:%Y-%m-%d}"


@pytest.mark.parametrize("case", [case for case in CASES if case != "split"])
def test_the_past_does_change_it(case):
    """The answers that are compared are not all refusals, which would be equal too easily."""
    frame, by_day = cuts(case)
    day = next((day for day, said in by_day.items() if said["simulate"][0] != "refused"), None)
    assert day is not None, by_day
    changed = frame.copy()
    changed.loc[frame["date"] < day, GOALS] *= 2
    assert answers(changed, day, CASES[case][1])["simulate"] != by_day[day]["simulate"]
