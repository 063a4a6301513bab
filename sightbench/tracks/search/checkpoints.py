"""The finished trials of a run, kept until the run ends so that a broken one resumes."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core import files
from sightbench.core.scanpaths import Scanpath, as_fixations, move_box
from sightbench.loaders.search.data import SearchData
from sightbench.tracks.search.following import Readings
from sightbench.tracks.search.predictions import Outcome

FORMAT_VERSION = 1


class Checkpoints:
    def __init__(self, key: str, data: SearchData) -> None:
        self._folder = files.home() / "runs" / "search" / f"v{FORMAT_VERSION}-{key[:32]}"
        self._data = data

    def save(self, outcome: Outcome) -> None:
        read = outcome.readings
        record = {
            "frame": outcome.frame,
            "receptive_size": outcome.receptive_size,
            "scanpaths": [[path.fixations.tolist(), path.found] for path in outcome.scanpaths],
            "readings": read
            and [read.subjects, read.index.tolist(), read.values.tolist(), read.map_shape],
            "examples": [levels.tolist() for levels in outcome.examples],
            "notes": list(outcome.notes),
        }
        files.write_text(self._path(outcome.id), json.dumps(record))

    def load(self, images: Iterable[str]) -> dict[str, Outcome]:
        """The trials that are done. A damaged file counts as not done."""
        outcomes = {}
        for image in images:
            with suppress(OSError, KeyError, TypeError, ValueError):
                outcomes[image] = self._outcome(image, json.loads(self._path(image).read_bytes()))
        return outcomes

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, image: str) -> Path:
        return self._folder / f"{files.file_stem(image)}.json"

    def _outcome(self, image: str, record: dict[str, Any]) -> Outcome:
        item, limit = self._data.trials[image], self._data.limit
        frame, receptive_size = tuple(record["frame"]), tuple(record["receptive_size"])
        box = move_box(item.box, item.size, frame)
        scanpaths = [
            Scanpath("", as_fixations(points), found, frame, receptive_size, box, limit)
            for points, found in record["scanpaths"]
        ]
        readings = None
        if record["readings"]:
            subjects, index, values, shape = record["readings"]
            readings = Readings(
                subjects, np.array(index), np.array(values, np.float32), tuple(shape)
            )
        examples = [np.array(levels, np.uint8) for levels in record["examples"]]
        return Outcome(image, frame, receptive_size, scanpaths, readings, examples, record["notes"])
