"""Speed and memory of the search scores on Interiors, on one core.

python benchmarks/search_scores.py path/to/Interiors [multimatch] [memory]

Exits with 1 where a target is missed.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import multimatch_gaze
import numpy as np

import sightbench as sb
from sightbench.loaders.search.folder import read_folder
from sightbench.metrics.search.multimatch import comparable, within

SPEED_UP = 100
AGREEMENT = 1e-9
MEMORY_GIB = 1
STREAMED_TRIALS = 6


def multimatch(folder: Path) -> bool:
    """All pairs of people on each image, in pixels, against multimatch-gaze on the same pairs."""
    data = read_folder(folder)
    height, width = data.size
    images = [comparable(paths, data.size, data.receptive_size) for paths in data.people.values()]
    within(max(images, key=len), data.size)  # Loads the compiled code.
    start = time.process_time()
    ours = np.concatenate([within(paths, data.size) for paths in images])
    our_seconds = time.process_time() - start

    names = "start_x,start_y,duration"
    tables = [
        [np.rec.fromarrays([*p.T, np.ones(len(p))], names=names) for p in ps] for ps in images
    ]
    pairs = [
        (own[i], own[j]) for own in tables for i, j in np.transpose(np.triu_indices(len(own), 1))
    ]
    start = time.process_time()
    theirs = np.array([multimatch_gaze.docomparison(a, b, [width, height]) for a, b in pairs])
    their_seconds = time.process_time() - start

    errors = np.abs(ours - theirs[:, :4]).max(axis=1)
    differing = np.flatnonzero(errors > AGREEMENT)
    untied = sum(not has_tie(*pairs[index]) for index in differing)
    print(
        f"MultiMatch, {len(pairs):,} pairs: {our_seconds:.3f} s against {their_seconds:.1f} s, "
        f"{their_seconds / our_seconds:.0f} times as fast (target {SPEED_UP}). "
        f"{len(differing)} pairs differ by over {AGREEMENT:g}, {untied} of them tie-free."
    )
    return their_seconds / our_seconds >= SPEED_UP and not untied


def has_tie(a: np.recarray, b: np.recarray) -> bool:
    """Whether more than one route through the cost table is the cheapest."""
    u, v = (np.diff(side.start_x + 1j * side.start_y) for side in (a, b))
    cost = np.full((len(u) + 1, len(v) + 1), np.inf)
    routes = np.zeros(cost.shape)
    cost[0, 0], routes[0, 0] = 0, 1
    for i, j in np.ndindex(len(u), len(v)):
        before = [i, i, i + 1], [j, j + 1, j]
        cost[i + 1, j + 1] = cost[before].min() + abs(u[i] - v[j])
        routes[i + 1, j + 1] = routes[before][cost[before] < cost[before].min() + 1e-9].sum()
    return bool(routes[-1, -1] > 1)


class FullSize:
    """A new map in the scene's own pixels after every fixation."""

    def start(self, trial: object) -> None:
        self.rows, self.columns = map(np.arange, trial.size)

    def priority(self, fixations: np.ndarray) -> np.ndarray:
        x, y = fixations[-1]
        return np.outer(1 / (50 + abs(self.rows - y)), 1 / (50 + abs(self.columns - x)))


def stream(folder: Path) -> bool:
    submission = sb.run(FullSize(), "search", data_dir=folder, images=STREAMED_TRIALS)
    sb.score(submission)
    maps = len(submission.tables["fixations"])
    height, width = submission.tables["maps"].loc[0, ["map_height", "map_width"]]
    unit = 1024**3 if sys.platform == "darwin" else 1024**2
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    print(
        f"Streaming {maps:,} maps, {maps * height * width * 8 / 1024**3:.1f} GiB in all: "
        f"peak {peak:.2f} GiB (target under {MEMORY_GIB})."
    )
    return peak < MEMORY_GIB


def memory(folder: Path) -> bool:
    """In a process of its own, so that the peak is the run's."""
    return subprocess.run([sys.executable, __file__, folder, "stream"], check=False).returncode == 0


def main() -> int:
    checks = {check.__name__: check for check in (multimatch, memory, stream)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= checks.keys():
        sys.exit(__doc__)
    met = [checks[name](Path(sys.argv[1])) for name in sys.argv[2:] or ("multimatch", "memory")]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
