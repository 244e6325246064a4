"""A format is a typed value that is checked when it is made."""

import pickle
from datetime import date
from types import MappingProxyType

import numpy as np
import pytest
from known_strengths import known_fit, season_of

import scoreline as sl
from scoreline.competitions import read_format
from scoreline.competitions.format import KnockoutSettings, TableSettings

TABLE = {"name": "league", "kind": "table"}
FINAL = {"name": "final", "kind": "knockout", "ties": [["1", "2"]]}
OPEN = {"groups": ["East", "West"], "rounds": [{"name": "final", "ties": [["1East", "1West"]]}]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"meeting": 2}, "^unknown setting 'meeting'; did you mean 'meetings'"),
        ({"stages": [TABLE, FINAL | {"leg": 2}]}, "^stage 'final': unknown .* did you mean 'legs'"),
        (
            {"stages": [TABLE, FINAL | {"legs": 3}]},
            "^stage 'final': legs must be .* from 1 to 2: 3$",
        ),
        ({"stages": [TABLE, KnockoutSettings("final", legs=3)]}, "^stage 'final': legs must be"),
        ({"stages": [TABLE, FINAL | {"walkover": {"place": 1}}]}, "walkover must be a table such"),
        ({"stages": [{"kind": "table"}]}, "^stage 1: a stage needs the setting 'name'"),
        ({"stages": [TABLE, TABLE | {"name": "b", "groups": ["A"]}]}, "only the first stage"),
        ({"groups": ["A", "A"], "rounds": []}, "two groups have the same name"),
        ({"stages": [TABLE | {"groups": {}}]}, "the number of groups"),
        ({"tournaments": {"Apertura": 13}}, "^tournaments must be .* from 1 to 12"),
        ({"win": object()}, "^win must be a whole number"),
        ({"win": np.float64(3)}, "^win must be a whole number"),
        ({"overtime_win": 4}, "a result in overtime lie between"),
        ({"zones": {"top": [1, "2"]}}, "places count from 1"),
        ({"start": date(2026, 2, 1), "end": date(2026, 1, 1)}, "`end` comes before `start`"),
        ({"earlier": [{"before": date(2000, 1, 1), "wn": 2}]}, r"^\[\[earlier\]\]: unknown"),
        ({"earlier": [{"before": date(2000, 1, 1), "stages": {"x": {}}}]}, "unknown stage 'x'"),
        ("la-liga", "settings are a dictionary"),
    ],
)
def test_a_faulty_format_is_refused_when_it_is_made(settings, message):
    with pytest.raises(sl.ScorelineError, match=message) as caught:
        sl.Format(settings)
    assert "\n" not in str(caught.value)


def test_rules_are_checked_when_they_are_made():
    with pytest.raises(sl.ScorelineError, match="overtime_loss must be a whole number"):
        sl.Rules(overtime_loss=-1)


def test_tuples_mappings_and_numpy_values_become_plain_settings():
    rules = sl.Rules(
        win=np.int64(2),
        tie_breaks=("wins",),
        zones={"top": (np.int32(1), 2)},
        deductions=MappingProxyType({np.str_("A"): np.int64(6)}),
    )
    expected = {"win": 2, "tie_breaks": ["wins"], "zones": {"top": [1, 2]}, "deductions": {"A": 6}}
    assert read_format(rules).settings == expected
    assert pickle.loads(pickle.dumps(rules)) == rules


def test_a_format_is_a_value():
    settings = {"win": 2, "zones": {"top": [1, 2]}, "stages": [TABLE, FINAL]}
    format = sl.Format(settings)
    settings["zones"]["top"][1] = 3
    format.settings["zones"].clear()
    assert (format.zones, format.meetings, format.rules.win) == ({"top": [1, 2]}, None, 2)
    assert format.stages == [TableSettings("league"), KnockoutSettings("final", ties=[["1", "2"]])]
    assert format == format.changed(stages=format.stages) == pickle.loads(pickle.dumps(format))
    assert format != format.changed(win=None) and format.changed(win=None).rules.win == 3
    with pytest.raises(AttributeError):
        format.meetings = 2


def test_a_stage_takes_from_the_format_only_what_it_does_not_set():
    split = TABLE | {"name": "split", "win": 3, "neutral": False}
    shared = {"win": 2, "overtime_win": 2, "neutral": True, "deductions": {"A": 1}}
    plans = sl.Format(shared | {"stages": [TABLE, split]}).lay_out(4).tables.values()
    found = [(p.rules.win, p.rules.overtime_win, p.neutral, p.rules.deductions) for p in plans]
    assert found == [(2, 2, True, {"A": 1}), (3, 2, False, {})]


def test_a_dictionary_may_use_the_shorthand_of_a_file():
    format = sl.Format({"rules": "bundesliga"} | OPEN)
    assert [stage.name for stage in format.stages] == ["group_stage", "final"]
    assert format.in_season(np.datetime64("1990-08-01")).rules.win == 2


def test_rules_come_through_a_chain_of_presets_but_not_a_ring_of_files(tmp_path):
    assert sl.Format({"rules": "ligue-2"}).rules.tie_breaks[1] == "head-to-head-points"
    (tmp_path / "ring.toml").write_text('rules = "ring.toml"')
    with pytest.raises(sl.ScorelineError, match="unknown preset 'ring"):
        read_format(tmp_path / "ring.toml")


def test_an_amendment_may_hold_for_some_seasons_only():
    format = sl.Format(
        {"earlier": [{"since": date(1988, 7, 1), "before": date(1989, 7, 1), "win": 2}]}
    )
    starts = np.array(["1988-06-30", "1988-07-01", "1989-07-01", "NaT"], "datetime64[D]")
    assert [format.in_season(start).rules.win for start in starts] == [3, 2, 3, 3]


def test_open_groups_are_played_only_once_they_are_filled():
    format = sl.Format(OPEN)
    assert (format.open_groups, format.teams) == (["East", "West"], [])
    with pytest.raises(sl.ScorelineError, match="do not show who is in groups East, West"):
        format.lay_out(4)
    for groups in ({"East": ["A", "B"]}, {"North": ["A", "B"], "South": ["C", "D"]}):
        with pytest.raises(sl.ScorelineError, match="has the groups East, West, and not"):
            format.with_groups(groups)
    filled = format.with_groups({"West": ("C", "D"), "East": ("A", "B")})
    assert (filled.open_groups, filled.teams) == ([], list("ABCD"))
    fit = known_fit(dict.fromkeys("ABCD", 1.0))
    frame = sl.simulate_tournament(fit, filled, season_of(["A B 0 1", "C D 1 0"]), 10).to_frame()
    assert set(frame.index[frame["final"] == 1]) == {"B", "C"}
