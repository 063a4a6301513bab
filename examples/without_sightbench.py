"""A model that reads an export with `datasets` and writes plain files. It imports nothing of ours.

sightbench export brightness --config illusions --out exported
python without_sightbench.py brightness exported illusions mine.csv
sightbench score mine.csv --track brightness --config illusions
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import numpy as np
from scipy.ndimage import gaussian_filter

Row = dict[str, Any]


def cvr(problem: Row) -> Iterator[Row]:
    """The odd panel is the one whose amount of ink is farthest from the mean."""
    ink = np.array([(np.asarray(panel) < 255).any(axis=-1).sum() for panel in problem["panels"]])
    yield {"id": problem["id"], "choice": np.abs(ink - ink.mean()).argmax()}


def brightness(stimulus: Row) -> Iterator[Row]:
    """A target is as bright as it stands out from the half degree around it."""
    image, mask = np.asarray(stimulus["image"]), np.asarray(stimulus["target_mask"])
    seen = image - gaussian_filter(image, 0.5 * stimulus["ppd"])
    for target in range(1, mask.max() + 1):
        yield {"stimulus": stimulus["id"], "target": target, "value": seen[mask == target].mean()}


def search(trial: Row) -> Iterator[Row]:
    """The eyes go to the places of the target's colour, the closest match first."""
    scene, target = (np.asarray(trial[key].convert("RGB"), float) for key in ("image", "target"))
    colour = target[target.shape[0] // 2, target.shape[1] // 2]
    match = gaussian_filter(-np.abs(scene - colour).sum(axis=2), 3)
    x, y = trial["initial_fixation"]
    for _ in range(trial["max_fixations"]):
        yield {"image": trial["id"], "x": x, "y": y}
        match[max(y - 16, 0) : y + 16, max(x - 16, 0) : x + 16] = -np.inf
        y, x = np.unravel_index(match.argmax(), match.shape)


def main(track: str, export: str, config: str, out: str) -> None:
    answer = {"cvr": cvr, "brightness": brightness, "search": search}[track]
    items = datasets.load_dataset(export, config, split="test")
    rows = [row for item in items for row in answer(item)]
    with Path(out).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
