"""Install scoreline as a user would, outside the checkout, and run the main job.

    python scripts/check_install.py [--git] [--python PATH]

By default it installs a freshly built wheel; with --git, the checkout's last commit by its URL.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE, STDOUT

CHECKOUT = Path(__file__).resolve().parents[1]
# About half of the 73 that penaltyblog installs.
MOST_PACKAGES = 37
WRITE_RESULTS = (
    "from scoreline.data import demo_league; "
    "demo_league().to_frame().to_csv('results.csv', index=False)"
)


def check(folder: Path, python: str, from_git: bool) -> None:
    def run(*command: str | Path, stderr: int | None = None) -> str:
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        done = subprocess.run(
            command, cwd=folder, env=environment, check=True, text=True, stdout=PIPE, stderr=stderr
        )
        return done.stdout

    run(python, "-m", "venv", "env")
    programs = folder / "env" / "bin"
    pip = (programs / "python", "-m", "pip")
    if from_git:
        source = f"git+{CHECKOUT.as_uri()}"
    else:
        run(*pip, "wheel", "--quiet", "--no-deps", CHECKOUT)
        source = str(next(folder.glob("scoreline-*.whl")))
    run(*pip, "install", "--quiet", source)
    names = {package["name"] for package in json.loads(run(*pip, "list", "--format=json"))}
    count = len(names - {"pip", "setuptools"})

    run(programs / "python", "-c", WRITE_RESULTS)
    forecast = (programs / "scoreline", "forecast", "results.csv", "--format", "json")
    (said, *first), again = (run(*forecast, stderr=STDOUT).splitlines() for _ in range(2))
    if "compiling" not in said or first != again:
        sys.exit("the first run must say that it compiles, and give the same digits as the next")
    output = run(programs / "scoreline", "predict", "results.csv", "--format", "csv")
    rows = list(csv.DictReader(output.splitlines()))
    totals = [sum(float(row[key]) for key in ("home_win", "draw", "away_win")) for row in rows]
    run(programs / "scoreline", "forecast", "results.csv", "--report", "report.html")

    if not totals or any(abs(total - 1) > 1e-3 for total in totals):
        sys.exit("the installed program's probabilities do not sum to 1")
    if rows[0]["home"] not in (folder / "report.html").read_text(encoding="utf-8"):
        sys.exit("the installed program's report lacks the teams")
    if count > MOST_PACKAGES:
        sys.exit(f"{count} packages were installed; the limit is {MOST_PACKAGES}")
    version = run(programs / "python", "--version").strip()
    print(f"{version}: installed {count} packages, priced {len(rows)} fixtures, wrote a report")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true")
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch), arguments.python, arguments.git)
