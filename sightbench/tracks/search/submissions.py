"""What a search submission holds: its protocol, and tables that are read with distrust.

`scanpaths` has a row a free search. `fixations` has a row for each human fixation that the model
predicted, with what its map gave that fixation and never where it lay. `maps` has each trial's
frame and map shape, `people` each person's digest, and `examples` a few small maps for figures.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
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
from sightbench.metrics.search.scanpaths import GRID, Scanpath, Size, as_fixations, move_box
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


class SearchProtocol(Typed):
    """`folds` is 2 for a model that the track fitted, and `subjects` a stated subset of people."""

    given_box: bool = False
    folds: Literal[2] | None = None
    subjects: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Outcome:
    """All that a model predicted for one trial. `examples` are 8-bit maps on the grid."""

    id: str
    frame: Size
    receptive_size: Size
    scanpaths: Sequence[Scanpath] = ()
    readings: Readings | None = None
    examples: Sequence[NDArray[np.uint8]] = ()
    notes: Sequence[str] = ()

    def to_plain(self) -> dict[str, Any]:
        """As a run keeps it until all trials are done."""
        read = self.readings
        rows = read and [read.subjects, read.index.tolist(), read.values.tolist(), read.map_shape]
        return {
            "id": self.id,
            "sizes": [self.frame, self.receptive_size],
            "scanpaths": [[path.fixations.tolist(), path.found] for path in self.scanpaths],
            "readings": rows,
            "examples": [levels.tolist() for levels in self.examples],
            "notes": list(self.notes),
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], data: SearchData) -> Outcome:
        item = data.trials[plain["id"]]
        frame, window = map(tuple, plain["sizes"])
        box = move_box(item.box, item.size, frame)
        scanpaths = [
            Scanpath("", as_fixations(points), found, frame, window, box, data.limit)
            for points, found in plain["scanpaths"]
        ]
        read = None
        if plain["readings"]:
            subjects, index, values, shape = plain["readings"]
            read = Readings(subjects, np.array(index), np.array(values, np.float32), tuple(shape))
        examples = [np.array(levels, np.uint8) for levels in plain["examples"]]
        return cls(item.id, frame, window, scanpaths, read, examples, plain["notes"])


def make_submission(
    outcomes: Iterable[Outcome],
    data: SearchData,
    config: str,
    model: ModelInfo,
    protocol: SearchProtocol,
    seed: int | None = None,
) -> Submission:
    rows: dict[str, list[tuple[object, ...]]] = {"scanpaths": [], "maps": [], "examples": []}
    read: dict[str, Readings] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.id):
        name = outcome.id
        for sample, path in enumerate(outcome.scanpaths):
            x, y = path.fixations.T.tolist()
            frame = (*path.frame, *path.receptive_size)
            rows["scanpaths"].append((name, sample, x, y, path.found, *frame))
        if outcome.readings is not None:
            read[name] = outcome.readings
            rows["maps"].append(
                (name, *outcome.frame, *outcome.receptive_size, *read[name].map_shape)
            )
        for number, levels in enumerate(outcome.examples, 1):
            rows["examples"].append((name, number, levels.tobytes().hex()))
    columns = {"scanpaths": _SCANPATHS, "maps": _MAPS, "examples": _EXAMPLES}
    tables = {
        name: pd.DataFrame(rows[name], columns=[*columns[name]]) for name in rows if rows[name]
    }
    if read:
        values = np.concatenate([readings.values for readings in read.values()])
        tables["fixations"] = pd.DataFrame(
            {
                "id": [name for name, readings in read.items() for _ in readings.index],
                "subject": [subject for readings in read.values() for subject in readings.subjects],
                "index": np.concatenate([readings.index for readings in read.values()]),
                **dict(zip(READINGS, values.T, strict=True)),
            }
        )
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
        record = Record({**row, "X": row["x"], "Y": row["y"]}, place)
        fixations, frame = positions(record), record.size("frame")
        found = bool(row["found"])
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
    whole = table["levels"].str.fullmatch("[0-9a-f]*") & (
        table["levels"].str.len() == 2 * GRID[0] * GRID[1]
    )
    return table[whole].head(32)


def refuse_repeats(table: pd.DataFrame, key: list[str], source: str) -> None:
    for row in table[table.duplicated(key)].head(1).to_dict("records"):
        named = ", ".join(f"{column} {row[column]!r}" for column in key)
        raise SightbenchError(f"{source}: {named} is repeated. Keep one of the rows.")
