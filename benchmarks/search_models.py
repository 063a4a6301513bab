"""Speed and fidelity of the search models on Interiors, each on one core.

    python benchmarks/search_models.py path/to/search/data [PART ...]

The folder holds Interiors/, priors/ and, for `sibs` and `vgg16`, Results/. Caches start empty.
The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

import sightbench as sb
from sightbench.baselines.search.bayesian import detectability
from sightbench.baselines.search.ideal import ideal_criterion
from sightbench.loaders.search.folder import read_folder
from sightbench.metrics.search.scanpaths import CELL, GRID, Scanpath
from sightbench.tracks.search.protocol import Declarations
from sightbench.tracks.search.trials import trial_for

SHARES = np.arange(1, 1000) / 1000
QUANTILES = ndtri(SHARES)


def one_integral_at_a_time(p: np.ndarray, d: np.ndarray) -> float:
    """The ideal rule's U at one fixation, written as the formula stands."""
    log_p = np.array([math.log(chance) for chance in p])
    total = 0.0
    with np.errstate(all="ignore"):
        for i in range(len(p)):
            slope = d[i] / d
            intercept = (log_p[i] - log_p + (d[i] * d[i] + d * d) / 2) / d
            slope[i], intercept[i] = 0, np.inf
            start = np.nanmax(((-20 - intercept) / slope)[slope > 0], initial=-20)
            if start < 20:
                w = np.linspace(start, 20, 50)
                arguments = slope[:, None] * w + intercept[:, None]
                arguments[np.isnan(arguments)] = 1
                product = np.interp(arguments, QUANTILES, SHARES).prod(axis=0)
                total += p[i] * np.trapezoid(np.exp(-w * w / 2) / np.sqrt(2 * np.pi) * product, w)
    return total


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    began = time.process_time()
    return work(*arguments, **options), time.process_time() - began


def scored(root: Path, name: str, **parameters: Any) -> sb.Result:
    model, folder = sb.load_model(name, **parameters), root / "Interiors"
    return sb.score(sb.run(model, "search", data_dir=folder, workers=1), data_dir=folder)


def ideal(root: Path) -> bool:
    """Posteriors along people's scanpaths. NumPy is timed on every 13th fixation cell."""
    data, model, d = read_folder(root / "Interiors"), sb.load_model("cibs"), detectability()
    posteriors = []
    for name in sorted(data.trials)[::14]:
        model.start(trial_for(Declarations.of(model), data, data.trials[name]))
        longest = max(data.people[name], key=len).followed(GRID, CELL)[0]
        posteriors.append(model.posterior(longest[: 1 + len(posteriors)]).ravel())
    ideal_criterion(posteriors[0], d)
    ours = theirs = error = 0.0
    for posterior in posteriors:
        criterion, seconds = timed(ideal_criterion, posterior, d)
        ours += seconds / len(posteriors)
        for cell in range(0, 768, 13):
            expected, seconds = timed(one_integral_at_a_time, posterior, d[cell])
            theirs += seconds * 768 / 60 / len(posteriors)
            error = max(error, abs(criterion[cell] - expected))
    print(
        f"ideal rule: {ours * 1e3:.1f} ms a saccade against {theirs:.1f} s, or {ours / theirs:.3%} "
        f"(target 1%); largest difference {error:.0e}"
    )
    return ours <= 0.01 * theirs and error < 1e-9


def greedy(root: Path) -> bool:
    """Against the peer on the pairs of people that MultiMatch compares on the grid."""
    from multimatch_gaze import docomparison

    def table(path: Scanpath) -> np.ndarray:
        columns = [*path.fixations.T, np.ones(len(path))]
        return np.rec.fromarrays(columns, names="start_x,start_y,duration")

    pairs = []
    for paths in read_folder(root / "Interiors").people.values():
        moved = (path.in_frame(GRID, CELL) for path in paths if path.found)
        pairs += itertools.combinations([table(path) for path in moved if len(path) > 2], 2)
    _, theirs = timed(lambda: [docomparison(a, b, screensize=GRID[::-1]) for a, b in pairs])
    _, ours = timed(scored, root, "greedy")
    print(
        f"greedy, run and scored: {ours:.1f} s against {theirs:.1f} s for multimatch-gaze on "
        f"{len(pairs):,} pairs, or {ours / theirs:.2f} (target below 1)"
    )
    return ours < theirs


def sibs(root: Path) -> bool:
    """The first 20 published trials, each saccade from the published fixations before it."""
    data, model = read_folder(root / "Interiors"), sb.load_model("sibs")
    published = json.loads((root / "Results/Interiors_dataset/sIBS/Scanpaths.json").read_text())
    matched = saccades = seconds = 0
    for name, record in itertools.islice(published.items(), 20):
        seconds += timed(model.start, trial_for(Declarations.of(model), data, data.trials[name]))[1]
        fixations = np.array([record["X"], record["Y"]], float).T
        for known in range(1, len(fixations)):
            row, column = divmod(model.priority(fixations[:known]).argmax(), GRID[1])
            matched += (column, row) == tuple(fixations[known])
            saccades += 1
    print(
        f"sIBS: {matched} of {saccades} published saccades, or {matched / saccades:.1%} "
        f"(target 95%); {seconds / 20:.1f} s an SSIM map"
    )
    return matched >= 0.95 * saccades


def vgg16(root: Path) -> bool:
    """Two published trials of each model, each saccade from the published fixations before it.

    eccNET's published weights are Keras's, so it can only come near, and has no target.
    """
    data, met = read_folder(root / "Interiors"), True
    for name, file in (
        ("nnibs", "Interiors_dataset/nnIBS/Scanpaths.json"),
        ("ivsn", "excerpts/IVSN_Scanpaths.json"),
        ("eccnet", "excerpts/eccNET_Scanpaths.json"),
    ):
        model, published = sb.load_model(name), json.loads((root / "Results" / file).read_text())
        misses, ranks = [], []
        for image, record in itertools.islice(published.items(), 2):
            model.start(trial_for(Declarations.of(model), data, data.trials[image]))
            fixations = np.array([record["X"], record["Y"]], float).T
            for known, (x, y) in enumerate(fixations[1:].astype(int), 1):
                priority = model.priority(fixations[:known])
                misses.append(
                    round(math.dist(divmod(priority.argmax(), priority.shape[1]), (y, x)))
                )
                ranks.append(np.mean(priority < priority[y, x]))
        print(
            f"{name}: distances from the published saccades {misses}; least rank {min(ranks):.3f}"
        )
        met &= name == "eccnet" or not any(misses)
    return met


def deep_guided(root: Path) -> bool:
    """Its design was chosen on the even fold."""
    result = scored(root, "deep_guided")
    gain = result.scores["gain"].value
    even, odd = (result.items["value"][fold::2].mean() for fold in (0, 1))
    print(f"deep_guided: gain {gain:.3f} (target 0.85; even fold {even:.3f}, odd fold {odd:.3f})")
    return gain >= 0.85


def guided(root: Path) -> bool:
    result, seconds = timed(scored, root, "guided")
    gain = result.scores["gain"].value
    even, odd = (result.items["value"][fold::2].mean() for fold in (0, 1))
    print(
        f"guided: gain {gain:.3f} (target 0.75; even fold {even:.3f}, odd fold {odd:.3f}), "
        f"fitted and scored in {seconds:.0f} s (target 300)"
    )
    return gain >= 0.75 and seconds < 300


def inputs(root: Path) -> bool:
    """What each input of `guided` adds."""
    for name, parameters in (
        ("habit", {"history": False}),
        ("habit", {}),
        ("guided", {"similarity": None}),
        ("template", {}),
        ("guided", {"prior": "flat"}),
        ("guided", {"history": False}),
        ("guided", {"prior": "built-in"}),
        ("guided", {}),
    ):
        gain = scored(root, name, **parameters).scores["gain"]
        print(f"{name} {parameters}: gain {gain.value:.3f} ({gain.low:.3f} to {gain.high:.3f})")
    return True


def main() -> int:
    parts = {
        part.__name__: part for part in (ideal, greedy, sibs, vgg16, guided, deep_guided, inputs)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {', '.join(sorted(unknown))}")
    threadpool_limits(1)
    met = []
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as home:
            os.environ["SIGHTBENCH_HOME"] = home
            met.append(parts[name](arguments.root))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
