"""Tables with one fixation a row: a model's predictions, or a lab's recordings."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError
from sightbench.core.files import StrPath
from sightbench.core.scanpaths import Fixations, Size
from sightbench.core.tables import Table, read_table
from sightbench.loaders.search.names import folded, image_finder, tidied
from sightbench.loaders.search.records import check_length

Coordinates = Literal["pixels", "fractions"]
Key = TypeVar("Key", bound=Hashable)

ALIASES = {
    **dict.fromkeys(("image_name", "id", "scene", "stimulus", "searcharray"), "image"),
    **dict.fromkeys(("participant", "observer", "subjectnum", "sample"), "subject"),
    **dict.fromkeys(("fixation", "fixation_index", "current_fix_index"), "index"),
    "current_fix_x": "x",
    "current_fix_y": "y",
    "current_fix_duration": "duration",
}


@dataclass(frozen=True)
class Recording:
    """One subject's fixations on one image, in pixels, with a duration for each or for none."""

    image: str
    subject: str
    fixations: Fixations
    durations: NDArray[np.float64]


def read_fixations(
    path: StrPath,
    sizes: Mapping[str, Size],
    set_aside: Iterable[str] = (),
    coordinates: Coordinates | None = None,
) -> list[Recording]:
    """Read `image`, `x`, `y` and optionally `subject`, `index` and `duration`.

    `sizes` has the known images. Rows for images that are `set_aside` are passed over.
    """
    table = read_table(path, ("image", "x", "y"), ("subject", "index", "duration"), ALIASES)
    identify = image_finder([*sizes, *set_aside])
    images = [identify(name, table.place(row)) for row, name in enumerate(table.texts("image"))]
    subjects = _subjects(table) if "subject" in table else [""] * len(table)
    points = np.column_stack([table.numbers("x"), table.numbers("y")])
    check_unit(points, coordinates, path)
    recordings = []
    groups = ordered_groups(table, zip(images, subjects, strict=True))
    for ((image, subject), rows), lasting in zip(
        groups.items(), durations_of(table, groups.values()), strict=True
    ):
        if image in sizes:
            check_length(len(rows), f"{table.place(rows[0])}: the scanpath on {image}")
            scale = sizes[image][::-1] if coordinates == "fractions" else 1
            recordings.append(Recording(image, subject, points[rows] * scale, lasting))
    return recordings


def check_unit(points: Fixations, coordinates: Coordinates | None, source: object) -> None:
    """Stop where all of a file's points, as written, leave their unit in doubt or belie it."""
    # A tracker's fractions stray a little beyond the screen.
    if coordinates is None and abs(points).max(initial=0) <= 2 and (points % 1).any():
        raise SightbenchError(
            f"{source}: x and y lie between about 0 and 1, so they may be fractions of the image. "
            "Say which they are with --coordinates fractions or --coordinates pixels."
        )
    if coordinates == "fractions" and len(points) and np.median(abs(points)) > 2:
        raise SightbenchError(
            f"{source}: x and y reach {points.max():g}, so they are not fractions from 0 to 1. "
            "Leave out --coordinates, or scale them."
        )


def _subjects(table: Table) -> list[str]:
    """Two spellings of one name would silently split a scanpath in two."""
    subjects = [*map(tidied, table.texts("subject"))]
    spellings: dict[str, str] = {}
    for subject in dict.fromkeys(subjects):
        first = spellings.setdefault(folded(subject).strip(".").lstrip("0"), subject)
        if first != subject:
            raise SightbenchError(
                f"{table.place(subjects.index(subject))}: the subjects {subject!r} and {first!r} "
                "look like one. Spell them the same, or give them clearly different names."
            )
    return subjects


def ordered_groups(table: Table, keys: Iterable[Key]) -> dict[Key, list[int]]:
    """The rows of each scanpath, in the order of `index`, or without it in that of the file."""
    groups: dict[Key, list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    if "index" in table:
        index = table.integers("index").tolist()
        for rows in groups.values():
            rows.sort(key=index.__getitem__)
            for earlier, row in pairwise(rows):
                if index[earlier] == index[row]:
                    raise SightbenchError(
                        f"{table.place(row)}: index {index[row]} is repeated for this image and "
                        f"subject ({table.line_word} {table.lines[earlier]}). Keep one scanpath, "
                        "or tell them apart in the column subject."
                    )
    return groups


def durations_of(table: Table, groups: Iterable[list[int]]) -> list[NDArray[np.float64]]:
    """Each group's durations, or none where one is blank."""
    if "duration" not in table:
        return [np.empty(0) for _ in groups]
    values = table.numbers("duration", allow_blank=True)
    return [values[rows] if np.isfinite(values[rows]).all() else np.empty(0) for rows in groups]
