"""Predictions made without our runner: a folder of maps, or a table of target values."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.models import ModelInfo
from sightbench.core.progress import progress
from sightbench.core.submission import Submission
from sightbench.core.tables import read_table
from sightbench.loaders.brightness.arrays import read_array
from sightbench.loaders.brightness.checks import checked_map
from sightbench.loaders.brightness.configs import Item
from sightbench.loaders.brightness.drawing import draw
from sightbench.tracks.brightness.lookup import find
from sightbench.tracks.brightness.submissions import make_submission, target_rows

MAP_SUFFIXES = (".npy", ".mat", ".tif", ".tiff")
_OTHER_HEADINGS = ({"id": "stimulus", "mean": "value"}, {"name": "stimulus"})


def read_plain(path: Path, name: str, config: str) -> Submission:
    model = ModelInfo(name=name)
    if path.is_dir():
        return make_submission(model, config, "map", _from_maps(path, config))
    if path.suffix.lower() in MAP_SUFFIXES:
        raise SightbenchError(f"{path} is one map. Name the folder that holds the maps.")
    return make_submission(model, config, "values", _from_table(path, config))


def _from_maps(folder: Path, config: str) -> list[list[Any]]:
    found: dict[str, tuple[Item, Path]] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() not in MAP_SUFFIXES or path.name.startswith("."):
            continue
        item = find(path.stem.strip(), config, str(path))
        if item.id in found:
            raise SightbenchError(
                f"{found[item.id][1]} and {path} are both maps of {item.id}. Remove one."
            )
        found[item.id] = item, path
    if not found:
        raise SightbenchError(
            f"{folder} holds no maps. Put in it one .npy, .mat or .tif file a stimulus, named by "
            "the stimulus's id."
        )
    rows = []
    for item, path in progress(found.values(), "Reading maps", unit="map"):
        mask = draw(item)[1]
        rows += target_rows(item, checked_map(read_array(path), mask.shape, str(path)), mask)
    return rows


def _from_table(path: Path, config: str) -> list[list[Any]]:
    table = read_table(path, ["stimulus", "target", "value"], ["median"], *_OTHER_HEADINGS)
    values = table.numbers("value")
    has_medians = "median" in table and any(table.texts("median", allow_blank=True))
    medians = table.numbers("median") if has_medians else np.full(len(table), np.nan)
    lines: dict[tuple[str, int], int] = {}
    items: dict[str, tuple[Item, int]] = {}
    rows = []
    targets = table.integers("target").tolist()
    for row, (text, target) in enumerate(zip(table.texts("stimulus"), targets, strict=True)):
        place = table.place(row)
        item = find(text, config, place)
        if not 1 <= target <= item.finding.targets:
            raise SightbenchError(
                f"{place}: {item.id} has no target {target}. Number its targets from 1 to "
                f"{item.finding.targets}, as its target_mask does."
            )
        if (item.id, target) in lines:
            raise SightbenchError(
                f"{place}: target {target} of {item.id} is repeated from {table.line_word} "
                f"{lines[item.id, target]}. Keep one row, and name a turned copy by its id."
            )
        lines[item.id, target] = table.lines[row]
        items.setdefault(item.id, (item, row))
        rows.append([item.id, target, values[row], medians[row], 0.0])
    for item, row in items.values():
        for target in range(1, item.finding.targets + 1):
            if (item.id, target) not in lines:
                raise SightbenchError(
                    f"{table.place(row)}: {item.id} has no row for target {target}. Add it."
                )
    return rows
