"""Import the fixation tables of MCS (microwave and clock search).

The tables hold no boxes, so a trial list supplies them.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.progress import tell
from sightbench.loaders.search import fixation_table, folder, import_table
from sightbench.loaders.search.coordinates import Layout
from sightbench.loaders.search.data import Item, SearchData
from sightbench.loaders.search.fixation_table import LARGEST_PX, Recording
from sightbench.metrics.search.scanpaths import as_fixations, move, move_box
from sightbench.readers.tables import Table, read_table

SIZE = (508, 564)
_TRAINING_DISPLAY = Layout(screen="1280x800")
_TEST_DISPLAY = Layout(screen="1680x1050", frame="fit")
_SESSION = "RECORDING_SESSION_LABEL"
_OPTIONAL = (
    *("subject", "index", "duration", "TRIAL_INDEX", "catcue", "condition"),
    *("im_h", "im_w", "target_present", _SESSION),
)
_HEADINGS = {name: fixation_table.HEADINGS[name] for name in ("x", "y", "index", "duration")}
_HEADINGS |= {"image": "searcharray", "subject": "subjectnum"}


def import_mcs(
    tables: Sequence[Path],
    trials: Path,
    *,
    scenes: Path | None = None,
    targets: Path | None = None,
    limit: int = import_table.DEFAULT_LIMIT,
) -> SearchData:
    """Keep the target-present trials, at 508 × 564, with `c` or `m` before each image's name."""
    listed_items, _ = import_table.read_trial_list(trials, scenes, targets, by_category=True)
    items = {_prefixed(item): item for item in listed_items}
    recordings = [each for path in tables for each in _recordings(path, items)]
    recordings = import_table.one_showing(recordings, "first", tables[0])
    rescaled = [_rescaled(name, item) for name, item in items.items()]
    return import_table.assemble("MCS Dataset", rescaled, recordings, limit, (20, 20), tables[0])


def _prefixed(item: Item) -> str:
    """The trial's name. A ViSioNS trial list has the letter in it already."""
    letter = (item.category or "")[:1].lower()
    return item.id if item.id.startswith(letter) else letter + item.id


def _rescaled(name: str, item: Item) -> Item:
    x, y = map(int, move(as_fixations(item.start), item.size, SIZE)[0])
    start = item.start if item.size == SIZE else (x, y)
    return replace(item, id=name, size=SIZE, box=move_box(item.box, item.size, SIZE), start=start)


def _recordings(path: Path, items: Mapping[str, Item]) -> list[Recording]:
    """A table's target-present recordings, in the 508 × 564 frame."""
    table = read_table(path, ("image", "x", "y"), _OPTIONAL, _HEADINGS)
    tell(f"{path}: {len(table):,} fixations. {table.describe_columns()}")
    is_test = _SESSION in table and "target_present" in table
    needed = () if is_test else ("subject", "catcue", "condition", "im_h", "im_w")
    if not all(column in table for column in needed):
        raise SightbenchError(
            f"{table.source} is no MCS table. It needs subjectnum, catcue, condition, im_h and "
            f"im_w, or else {_SESSION} and target_present."
        )
    subjects, letters = _sessions(table) if is_test else (table.texts("subject"), _cues(table))
    images = [letter + name for letter, name in zip(letters, table.texts("image"), strict=True)]
    showings = table.texts("TRIAL_INDEX", allow_blank="TRIAL_INDEX" not in table)
    present = import_table.presence(table, "target_present" if is_test else "condition")
    points = np.column_stack([table.numbers(axis, most=LARGEST_PX) for axis in "xy"])
    heights, widths = (table.numbers(side, allow_blank=True) for side in ("im_h", "im_w"))
    groups = fixation_table.ordered_groups(table, zip(images, subjects, showings, strict=True))
    kept = [rows for rows in groups.values() if present[rows[0]]]
    folder.set_aside_absent(len(groups) - len(kept), len(items), path)
    recordings = []
    for rows, lasting in zip(kept, fixation_table.durations_of(table, kept), strict=True):
        image, place = images[first := rows[0]], table.place(rows[0])
        if image not in items:
            hint = "Add it to the trial list, with its box and its category."
            raise SightbenchError(f"{place}: {unknown_name('trial', image, items, hint)}")
        size = items[image].size
        if heights[first] >= 1 and widths[first] >= 1:
            size = int(heights[first]), int(widths[first])
        elif size == SIZE:  # The trial list is rescaled already.
            raise SightbenchError(
                f"{place}: the photograph's own size is unknown. Add the columns im_h and im_w, "
                "or give a trial list in the photographs' own pixels."
            )
        pixels = (_TEST_DISPLAY if is_test else _TRAINING_DISPLAY).to_pixels(points[rows], size)
        fixations = pixels / size[::-1] * SIZE[::-1]
        recordings.append(Recording(image, subjects[first].zfill(2), fixations, lasting))
    return recordings


def _sessions(table: Table) -> tuple[list[str], list[str]]:
    subjects, letters = [], []
    for row, label in enumerate(table.texts(_SESSION)):
        if not (match := re.fullmatch(r"s?(\d+)_?([cm])", label.lower())):
            raise SightbenchError(
                f"{table.place(row)}: {_SESSION} is {label!r}. Write s10c for subject 10 "
                "looking for a clock, and s10m for a microwave."
            )
        subjects.append(match[1])
        letters.append(match[2])
    return subjects, letters


def _cues(table: Table) -> list[str]:
    letters = [cue[0].lower() for cue in table.texts("catcue")]
    for row in (row for row, letter in enumerate(letters) if letter not in "cm"):
        raise SightbenchError(f"{table.place(row)}: catcue must be clock or microwave. Fix it.")
    return letters
