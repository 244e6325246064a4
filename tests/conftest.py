import os
from pathlib import Path

# Test workers share the cores, and the matrices are too small to gain from threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import gc
import json
import zipfile

import pytest
from hypothesis import settings

import scoreline as sl

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_finish():
    """The imported libraries never become garbage, and to search them costs every test time."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which sits beside the checkout and is not part of it."""
    if not SHARED.is_dir():
        if os.environ.get("CI"):
            pytest.fail("the real data in ../shared is missing, and CI must run these tests")
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def reference(shared):
    """Values from the two papers, recomputed independently of this project."""
    return json.loads((shared / "papers" / "reference.json").read_text())


@pytest.fixture
def upstream(shared, tmp_path):
    """Read one file of an openfootball repository."""

    def read(repository, name):
        with zipfile.ZipFile(shared / "data" / "upstream" / f"{repository}.zip") as archive:
            return sl.read_matches(archive.extract(f"{repository}-master/{name}", tmp_path))

    return read
