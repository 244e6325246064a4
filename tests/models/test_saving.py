"""Saved fits open whole, and nothing else opens at all."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from saved_kinds import KINDS, TERMS, answers, league

import scoreline as sl
from scoreline.data import demo_league

KEPT = Path(__file__).parent / "saved"


@pytest.mark.parametrize("kind", KINDS)
def test_forecasts_are_identical_after_loading(kind, tmp_path):
    fit = KINDS[kind]()
    fit.save(tmp_path / "fit")
    loaded = sl.load(tmp_path / "fit")
    assert answers(loaded) == answers(fit)
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
    assert (loaded.notes, loaded.bic, repr(loaded)) == (fit.notes, fit.bic, repr(fit))
    if isinstance(fit, sl.Fit):
        pd.testing.assert_frame_equal(loaded.ratings(), fit.ratings())
        pd.testing.assert_frame_equal(loaded.matches.to_frame(), fit.matches.to_frame())
    assert [path.name for path in tmp_path.iterdir()] == ["fit"]


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(KEPT.glob("*/*.npz")) if path != KEPT / "format-1" / "dynamic.npz"],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_kept_files_give_their_recorded_answers(path):
    recorded = json.loads((path.parent / "answers.json").read_text())[path.stem]
    assert answers(sl.load(path)) == pytest.approx(recorded, rel=1e-6, abs=1e-8)


def test_a_dynamic_file_of_format_1_is_fitted_again_with_its_matches_and_options():
    with pytest.warns(sl.ScorelineWarning, match="fitted again"):
        loaded = sl.load(KEPT / "format-1" / "dynamic.npz")
    fresh = sl.fit(league(), "bivariate-poisson", home_advantage="common", **TERMS)
    pd.testing.assert_frame_equal(loaded.matches.to_frame(), fresh.matches.to_frame())
    assert loaded.options == fresh.options
    assert answers(loaded) == pytest.approx(answers(fresh))
    recorded = json.loads((KEPT / "format-1" / "answers.json").read_text())["dynamic"]
    assert loaded.predict().outcomes.ravel() == pytest.approx(recorded[-15:], abs=0.05)


def test_loading_runs_no_filter_over_the_results_and_learns_nothing(tmp_path):
    """Other scores in the file would change any answer that was worked out from them again."""

    def other_scores(_, members):
        members["matches.away_goals"] = members["matches.away_goals"] + 2

    fit = sl.load(edited(tmp_path, other_scores, "pyramids", version=2))
    assert fit.results.away_goals.min() == 2
    recorded = json.loads((KEPT / "format-2" / "answers.json").read_text())["pyramids"]
    assert answers(fit) == pytest.approx(recorded, rel=1e-6, abs=1e-8)
    assert len(fit.explain("Islanders")) and len(fit.leagues()) == 4


@pytest.mark.parametrize("kind", ["dynamic", "pyramids", "corners"])
def test_a_kept_file_is_written_again_in_the_same_layout(kind, tmp_path):
    sl.load(KEPT / "format-2" / f"{kind}.npz").save(tmp_path / "again.npz")
    with np.load(KEPT / "format-2" / f"{kind}.npz") as kept, np.load(tmp_path / "again.npz") as new:
        assert set(new) == set(kept)
        for name in (name for name in kept if name.startswith("state.")):
            if kept[name].dtype == np.uint8:
                ours, theirs = (json.loads(file[name].tobytes()) for file in (new, kept))
                if name == "state.text":  # Format 3 adds the settings of outside ratings.
                    ours["settings"] = {key: ours["settings"][key] for key in theirs["settings"]}
                assert ours == theirs
            else:
                np.testing.assert_array_equal(new[name], kept[name], strict=True)


@pytest.mark.parametrize("name", ["end.covariances", "trace.mean", "present.league", "end.members"])
def test_a_filter_state_that_does_not_fit_is_refused(name, tmp_path):
    def damage(_, members):
        array = members[f"state.{name}"]
        if name.endswith("members"):
            parts = json.loads(array.tobytes())
            parts[1]["Islanders"][0] += 500
            members[f"state.{name}"] = np.frombuffer(json.dumps(parts).encode(), np.uint8)
        else:
            members[f"state.{name}"] = array[:-1]

    with pytest.raises(sl.ScorelineError, match="damaged"):
        sl.load(edited(tmp_path, damage, "pyramids", version=2))


@pytest.mark.parametrize("method", ["dynamic", "ml", "bayes"])
def test_a_season_takes_a_few_megabytes_at_most(method, tmp_path):
    sl.fit(demo_league().take(slice(380)), method=method, seed=1).save(tmp_path / "fit.npz")
    assert (tmp_path / "fit.npz").stat().st_size < 3_000_000


def edited(tmp_path, change, kind="ml", version=1):
    with np.load(KEPT / f"format-{version}" / f"{kind}.npz") as archive:
        members = dict(archive)
    header = json.loads(members["header"].tobytes())
    change(header, members)
    members["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    np.savez(tmp_path / "edited.npz", **members)
    return tmp_path / "edited.npz"


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with pytest.raises(sl.ScorelineError, match="newer scoreline"):
        sl.load(edited(tmp_path, lambda header, _: header.update(version=99)))


@pytest.mark.parametrize("kind", ["ml", "dynamic", "regression"])
def test_a_formula_in_a_file_is_not_run(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "~ {open('ran', 'w').close()}"
    path = edited(tmp_path, lambda h, _: h["fields"]["options"].update(covariates=code), kind)
    with pytest.raises(sl.ScorelineError, match="may hold only"):
        sl.load(path)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda _, members: members.update({"matches.home": members["matches.home"] + 10**6}),
        lambda _, members: members.update({"state.coefficients": np.zeros(2)}),
        lambda _, members: members.update({"state.coefficients": np.array([{}], dtype=object)}),
        lambda _, members: members.pop("matches.away"),
        lambda header, _: header.update(kind="other"),
    ],
)
def test_inconsistent_contents_are_refused(damage, tmp_path):
    with pytest.raises(sl.ScorelineError, match="damaged"):
        sl.load(edited(tmp_path, damage))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_corrupted_file_is_refused_or_unharmed(tmp_path_factory, place, cut):
    original = KEPT / "format-1" / "ml.npz"
    content = bytearray(original.read_bytes())
    at = int(place * len(content))
    content[at:] = b"" if cut else bytes([content[at] ^ 0xFF]) + content[at + 1 :]
    path = tmp_path_factory.mktemp("damaged") / "fit.npz"
    path.write_bytes(content)
    try:
        loaded = sl.load(path)
    except sl.ScorelineError as error:
        assert "\n" not in str(error)
    else:
        assert answers(loaded) == answers(sl.load(original))


def test_other_files_are_refused(tmp_path):
    (tmp_path / "results.csv").write_text("home,away\n")
    with zipfile.ZipFile(tmp_path / "empty.npz", "w"):
        pass
    for name in ("results.csv", "empty.npz", "absent.npz", "."):
        with pytest.raises(sl.ScorelineError):
            sl.load(tmp_path / name)


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    fit, path = KINDS["ml"](), tmp_path / "fit.npz"
    path.write_bytes(b"earlier")

    def interrupted(file: io.BytesIO, **members):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez_compressed", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit.save(path)
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("fit.npz", b"earlier")]
    with pytest.raises(sl.ScorelineError, match="cannot write"):
        fit.save(tmp_path / "absent" / "fit.npz")
