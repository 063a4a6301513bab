"""A stimulus as arrays, and as a row. Only this module imports stimupy, which is under the GPL."""

from __future__ import annotations

import warnings
from contextlib import suppress
from importlib import import_module, metadata
from typing import Any

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.files import home, whole_file
from sightbench.loaders.brightness import generators
from sightbench.loaders.brightness.configs import RESTORED
from sightbench.loaders.brightness.items import VERSION, Item

STIMUPY_VERSION = "1.2.0"
RESTORED_WHITE_CD_M2 = 100
RESTORED_FIELD_PX = 1024

_MODULES = {"rhs2007": "RHS2007", RESTORED: "murray2020"}


def draw(item: Item) -> tuple[np.ndarray, np.ndarray]:
    """The image (float32 in [0, 1]) and its target mask (uint8)."""
    image, mask = item.drawn_by() if item.drawn_by else _drawn_once(item)
    if item.turned:
        exchanged = np.array([0, 2, 1], np.uint8)
        return image[::-1, ::-1].copy(), exchanged[mask[::-1, ::-1]]
    if item.transposed:
        return image.T.copy(), mask.T.copy()
    return image, mask


def _drawn_once(item: Item) -> tuple[np.ndarray, np.ndarray]:
    path = home() / "brightness" / f"stimuli-{VERSION}" / f"{item.stimulus}-{item.ppd}.npz"
    # The archive's checksums show damage anywhere in it, which takes many forms.
    with suppress(Exception), path.open("rb") as file, np.load(file) as kept:
        return kept["image"], kept["mask"]
    image, mask = _from_stimupy(item)
    with suppress(SightbenchError), whole_file(path) as draft:  # The cache may be read-only.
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
        image = generators.centred(image, RESTORED_FIELD_PX, image.mean())
        mask = generators.centred(mask, RESTORED_FIELD_PX, 0)
    return image.astype(np.float32), mask.astype(np.uint8)


def stimulus_row(item: Item) -> dict[str, Any]:
    finding, matches, choices = item.finding, item.matches, item.choices
    image, mask = draw(item)
    seen = {
        "expected_sign": item.expected_sign,
        "basis": finding.basis,
        "source": finding.source,
        "effect_size": finding.size,
        "observer_score": finding.observer_score,
    }
    return {
        "id": item.id,
        "name": item.name,
        "collection": item.collection,
        "turned": item.turned,
        "transposed": item.transposed,
        "image": image,
        "target_mask": mask,
        "ppd": item.ppd,
        "comparisons": [{"target_a": a, "target_b": b, **seen} for a, b in item.pairs],
        "stratum": finding.stratum,
        "family": finding.family,
        "condition": matches and matches.condition,
        "sample": matches and matches.sample,
        "stands_for": matches and matches.stands_for,
        "observer_effects": list(matches.effects) if matches else [],
        "chose_first": choices and choices.first,
        "choices": choices and choices.total,
        "pixel_difference": choices and choices.pixel_difference,
        **item.parameters,
    }
