"""The cost of scoring a million-row table of CVR choices, on one core.

python benchmarks/plain_files.py [path/to/another/checkout]

The yardstick is reading the same file with the standard library's `csv.DictReader`. With another
checkout, its time is the target too. Exits with 1 past a target.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from sightbench.tracks import get_track
from sightbench.tracks.cvr.data import asked_sources

TARGET = 10.0
SCORE = """
import sys, time
import sightbench as sb
import sightbench.tracks.scoring, sightbench.tracks.cvr.scoring
start = time.process_time()
result = sb.score(sys.argv[1], "cvr", "all")
print(time.process_time() - start, result.scores["SES"].value)
"""


def write_table(path: Path) -> int:
    """All 103 tasks, in six regimes and two splits."""
    ids = [
        each for source in asked_sources(get_track("cvr").select("all")) for each in source.ids()
    ]
    sizes = np.repeat([20, 50, 100, 200, 500, 1000], len(ids))
    choices = np.random.default_rng(0).integers(0, 4, len(sizes))
    pd.DataFrame({"id": ids * 6, "train_size": sizes, "choice": choices}).to_csv(path, index=False)
    return len(sizes)


def scored(path: Path, checkout: Path) -> tuple[float, float]:
    """Processor seconds, and the score."""
    command = [sys.executable, "-c", SCORE, str(path)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    seconds, score = subprocess.check_output(command, cwd=checkout, env=environment).split()
    return float(seconds), float(score)


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "choices.csv"
        rows = write_table(path)
        start = time.process_time()
        with path.open() as file:
            list(csv.DictReader(file))
        yardstick = time.process_time() - start
        ours, score = scored(path, Path(__file__).resolve().parent.parent)
        ratio = ours / yardstick
        print(f"{rows:,} rows score in {ours:.1f} s: {ratio:.1f} yardsticks (target: {TARGET:g})")
        if len(sys.argv) < 2:
            return ratio <= TARGET
        theirs, their_score = scored(path, Path(sys.argv[1]).resolve())
    print(f"That is {ours / theirs:.2f} of {sys.argv[1]}'s time (target: 1)")
    print(f"SES is {score} here, and {their_score} there")
    return ratio <= TARGET and ours <= theirs and score == their_score


if __name__ == "__main__":
    sys.exit(not main())
