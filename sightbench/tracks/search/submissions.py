"""What a search submission holds: its protocol, and tables that are read with distrust.

`scanpaths` has a row a free search. `fixations` has a row for each human fixation that the model
predicted, with what its map gave that fixation and never where it lay. `maps` has each trial's
frame and map shape, `people` each person's digest, and `examples` a few small maps for figures.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.core.models import ModelInfo
from sightbench.core.options import Typed
from sightbench.core.submission import DatasetInfo, Kind, Manifest, Submission
from sightbench.loaders.search.data import VERSION, SearchData
from sightbench.loaders.search.records import Record, known_item, positions
from sightbench.metrics.search.scanpaths import GRID, Scanpath, Size, move_box
from sightbench.tracks.search.next_fixation import READINGS, Readings
from sightbench.tracks.search.target_hits import checked_finds

_FRAME = ("frame_height", "frame_width", "receptive_height", "receptive_width")
_SIZES = (*_FRAME, "map_height", "map_width")
_SCANPATHS: dict[str, Kind] = {
    **{"id": "text", "sample": "integer", "x": "list", "y": "list", "found": "flag"},
    **dict.fromkeys(_FRAME, "integer"),
}
_FIXATIONS: dict[str, Kind] = {
    **{"id": "text", "subject": "text", "index": "integer"},
    **dict.fromkeys(READINGS, "number"),
}
_MAPS: dict[str, Kind] = {"id": "text", **dict.fromkeys(_SIZES, "integer")}
_PEOPLE: dict[str, Kind] = {"subject": "text", "digest": "text"}
_EXAMPLES: dict[str, Kind] = {"id": "text", "number": "integer", "levels": "text"}
_TABLES = {"scanpaths": _SCANPATHS, "maps": _MAPS, "examples": _EXAMPLES, "fixations": _FIXATIONS}

Rows = dict[str, list[Any]]
"""A trial's rows of each table, as JSON data."""


class SearchProtocol(Typed):
    """`folds` is 2 for a model that the track fitted, and `subjects` a stated subset of people."""

    given_box: bool = False
    folds: Literal[2] | None = None
    subjects: tuple[str, ...] | None = None


def trial_rows(
    image: str,
    scanpaths: Sequence[Scanpath] = (),
    readings: Readings | None = None,
    examples: Sequence[NDArray[np.uint8]] = (),
) -> Rows:
    """All that a model predicted for one trial. `examples` are 8-bit maps on the grid."""
    rows: Rows = {name: [] for name in _TABLES}
    for sample, path in enumerate(scanpaths):
        x, y = path.fixations.T.tolist()
        frame = (*path.frame, *path.receptive_size)
        rows["scanpaths"].append([image, sample, x, y, path.found, *frame])
    for number, levels in enumerate(examples, 1):
        rows["examples"].append([image, number, levels.tobytes().hex()])
    if readings:
        rows["maps"] = [[image, *readings.frame, *readings.receptive_size, *readings.map_shape]]
        for (subject, index), values in zip(readings.steps, readings.values.tolist(), strict=True):
            rows["fixations"].append([image, subject, index, *values])
    return rows


def make_submission(
    trials: Sequence[Rows],
    data: SearchData,
    config: str,
    model: ModelInfo,
    protocol: SearchProtocol,
    seed: int | None = None,
) -> Submission:
    tables = {
        name: pd.DataFrame(rows, columns=[*columns])
        for name, columns in _TABLES.items()
        if (rows := [row for trial in trials for row in trial[name]])
    }
    if "fixations" in tables:
        tables["fixations"] = tables["fixations"].astype(dict.fromkeys(READINGS, np.float32))
    if data.subjects:
        tables["people"] = pd.DataFrame(data.subject_digests.items(), columns=[*_PEOPLE])
    manifest = Manifest(
        track="search",
        config=config,
        split="test",
        model=model,
        dataset=DatasetInfo(
            version=VERSION, digest=data.digest, references_digest=data.references_digest
        ),
        protocol=protocol.model_dump(mode="json", exclude_none=True),
        seed=seed,
    )
    return Submission(manifest, tables)


def read_scanpaths(submission: Submission, data: SearchData) -> dict[str, list[Scanpath]]:
    """The model's scanpaths by image, in order of sample."""
    if "scanpaths" not in submission.tables:
        return {}
    table = submission.table("scanpaths", _SCANPATHS)
    refuse_repeats(table, ["id", "sample"], submission.source)
    check_samples(table["id"], submission.source)
    scanpaths: dict[str, list[Scanpath]] = {}
    for row in table.sort_values(["id", "sample"]).to_dict("records"):
        place = f"{submission.source}, scanpath {row['sample']} of {row['id']!r}"
        item = known_item(row["id"], data, place)
        record, found = Record(row, place), bool(row["found"])
        fixations, frame = positions(record), record.size("frame")
        box = move_box(item.box, item.size, frame)
        path = Scanpath("", fixations, found, frame, record.size("receptive"), box, data.limit)
        scanpaths.setdefault(item.id, []).append(path)
    return checked_finds(scanpaths, data, submission.source, recount=True)


def check_samples(images: Iterable[str], source: object) -> None:
    """`images` has an entry for each of a model's scanpaths."""
    for image, count in Counter(images).most_common(1):
        subject = f"{source}: {image!r:.80} has"
        limits.check(count, limits.SCANPATHS_A_TRIAL, subject, "scanpaths", "Give fewer samples.")


def read_map_sizes(submission: Submission, data: SearchData) -> dict[str, tuple[Size, Size, Size]]:
    """By image, the frame, the receptive size and the shape of the maps."""
    table = submission.table("maps", _MAPS)
    refuse_repeats(table, ["id"], submission.source)
    sizes = {}
    for row in table.to_dict("records"):
        record = Record(row, f"{submission.source}, maps of {row['id']!r}")
        known_item(row["id"], data, record.place)
        shape = record.size("map")
        subject, advice = f"{record.place} have", "Make them smaller."
        limits.check(shape[0] * shape[1], limits.IMAGE_PIXELS, subject, "entries", advice)
        sizes[row["id"]] = record.size("frame"), record.size("receptive"), shape
    return sizes


def read_fixations(submission: Submission) -> pd.DataFrame:
    table = submission.table("fixations", _FIXATIONS)[list(_FIXATIONS)]
    refuse_repeats(table, ["id", "subject", "index"], submission.source)
    return table.astype(dict.fromkeys(READINGS, np.float64))


def read_people(submission: Submission) -> Mapping[str, str]:
    """The digest of each person in the data that the submission was made with."""
    if "people" not in submission.tables:
        return {}
    table = submission.table("people", _PEOPLE)
    return dict(zip(table["subject"], table["digest"], strict=True))


def read_examples(submission: Submission) -> pd.DataFrame:
    if "examples" not in submission.tables:
        return pd.DataFrame(columns=[*_EXAMPLES])
    table = submission.table("examples", _EXAMPLES)[list(_EXAMPLES)]
    levels = table["levels"].str
    return table[levels.fullmatch("[0-9a-f]*") & (levels.len() == 2 * prod(GRID))].head(32)


def refuse_repeats(table: pd.DataFrame, key: list[str], source: str) -> None:
    for row in table[table.duplicated(key)].head(1).to_dict("records"):
        named = ", ".join(f"{column} {row[column]!r}" for column in key)
        raise SightbenchError(f"{source}: {named} is repeated. Keep one of the rows.")
