"""Drawing a stimulus. This is the only module that imports stimupy, which is under the GPL."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module, metadata

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.files import home, whole_file
from sightbench.loaders.brightness import sweeps
from sightbench.loaders.brightness.arrays import UNREADABLE
from sightbench.loaders.brightness.configs import RESTORED, VERSION, Item

STIMUPY_VERSION = "1.2.0"
RESTORED_WHITE_CD_M2 = 100
RESTORED_FIELD_PX = 1024

_MODULES = {"rhs2007": "RHS2007", RESTORED: "murray2020"}
_SWEEPS: dict[str, Callable[..., tuple[np.ndarray, np.ndarray]]] = {
    "white_sweep": sweeps.white_grating,
    "checkerboard_sweep": sweeps.checkerboard,
}


def draw(item: Item) -> tuple[np.ndarray, np.ndarray]:
    """The image (float32 in [0, 1]) and its target mask (uint8)."""
    if item.collection in _SWEEPS:
        return _SWEEPS[item.collection](**item.parameters)
    image, mask = _drawn_once(item)
    if item.turned:
        exchanged = np.array([0, 2, 1], np.uint8)
        return image[::-1, ::-1].copy(), exchanged[mask[::-1, ::-1]]
    return image, mask


def _drawn_once(item: Item) -> tuple[np.ndarray, np.ndarray]:
    path = home() / "brightness" / f"stimuli-{VERSION}" / f"{item.stimulus}-{item.ppd}.npz"
    with suppress(*UNREADABLE), path.open("rb") as file, np.load(file) as kept:
        return kept["image"], kept["mask"]
    image, mask = _from_stimupy(item)
    with whole_file(path) as draft:
        np.savez_compressed(draft, image=image, mask=mask)
    return image, mask


def _from_stimupy(item: Item) -> tuple[np.ndarray, np.ndarray]:
    if (installed := metadata.version("stimupy")) != STIMUPY_VERSION:
        raise SightbenchError(
            f"stimupy {installed} is installed, and its images differ from one release to the "
            f"next. Run: pip install stimupy=={STIMUPY_VERSION}"
        )
    paper = _MODULES.get(item.collection, item.collection)
    # stimupy warns of every rounding to pixels, and resets the filters as it goes.
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("ignore")
        stimulus = getattr(import_module(f"stimupy.papers.{paper}"), item.name)(ppd=item.ppd)
    image, mask = stimulus["img"], stimulus["target_mask"]
    if item.collection == RESTORED:
        image = np.interp(image, (0, 1), stimulus["original_range"]) / RESTORED_WHITE_CD_M2
        image = sweeps.centred(image, RESTORED_FIELD_PX, image.mean())
        mask = sweeps.centred(mask, RESTORED_FIELD_PX, 0)
    return image.astype(np.float32), mask.astype(np.uint8)
