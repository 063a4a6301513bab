import json

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from sightbench.loaders.search.folder import read_folder
from sightbench.metrics.search.scanpaths import CELL, GRID, move_box
from sightbench.tracks.search.protocol import Declarations, Sources, Trial
from sightbench.tracks.search.trials import trial_for


@pytest.fixture(scope="session")
def interiors(reference):
    return read_folder(reference / "search/data/Interiors")


@pytest.fixture(scope="session")
def reference_map(reference):
    folder = reference / "search/reference-ibs"
    return lambda name: np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)


@pytest.fixture(scope="session")
def regenerated(reference, interiors):
    """Whether a model makes each saccade of a published file, given the fixations before it."""

    def compare(model, file, trials=None):
        records = json.loads((reference / "search/data/Results" / file).read_text())
        same = []
        for name, record in list(records.items())[:trials]:
            model.start(trial_for(Declarations.of(model), interiors, interiors.trials[name]))
            path = np.column_stack([record["X"], record["Y"]]).astype(float)
            for count, (x, y) in enumerate(path[1:], 1):
                same.append(model.priority(path[:count]).argmax() == y * GRID[1] + x)
        return np.array(same)

    return compare


@pytest.fixture(scope="session")
def textured_trial():
    """A trial on the grid whose target is cut from a random texture."""

    def make(seed=0, size=(192, 256), corner=(40, 160), side=16, colour=False, **sources):
        noise = np.random.default_rng(seed).normal(size=(*size, 3))
        texture = np.clip(128 + 200 * gaussian_filter(noise, (1.5, 1.5, 0)), 0, 255)
        scene = (texture if colour else texture[..., 0]).astype(np.uint8)
        top, left = corner
        box = (top, left, top + side, left + side)
        pictures = {"scene": scene, "target": scene[top : box[2], left : box[3]], **sources}
        return Trial(
            id=f"texture-{seed}",
            size=size,
            frame=GRID,
            receptive_size=CELL,
            start=(2, 20),
            limit=16,
            mean_target_size=(side, side),
            sources=Sources(**{name: lambda held=held: held for name, held in pictures.items()}),
            box=move_box(box, size, GRID),
            box_px=box,
        )

    return make
