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
from sightbench.loaders.search.data import Item, SearchData
from sightbench.loaders.search.fixation_table import LARGEST_PX, Recording
from sightbench.metrics.search.scanpaths import Fixations, Size, as_fixations, move, move_box
from sightbench.readers.tables import Table, read_table

SIZE = (508, 564)
_CATEGORIES = {"c": "clock", "m": "microwave"}
_TRAINING_DISPLAY = (800, 1280)
_TEST_DISPLAY = (1050, 1680)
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
    recordings: dict[tuple[str, str], Recording] = {}
    absent = repeats = 0
    for path in tables:
        table = read_table(path, ("image", "x", "y"), _OPTIONAL, _HEADINGS)
        tell(f"{path}: {len(table):,} fixations. {table.describe_columns()}")
        found, without_target = _recordings(table, items)
        absent += without_target
        for recording in found:
            repeats += (
                recordings.setdefault((recording.image, recording.subject), recording)
                is not recording
            )
    folder.set_aside_absent(absent, len(recordings), tables[0])
    if repeats:
        folder.warn(f"{tables[0]}: set aside {repeats:,} later showings of an image to a subject.")
    rescaled = [_rescaled(name, item) for name, item in items.items()]
    return import_table.assemble(
        "MCS Dataset", rescaled, [*recordings.values()], limit, (20, 20), tables[0]
    )


def _prefixed(item: Item) -> str:
    """The trial's name. A ViSioNS trial list has the letter in it already."""
    letter = (item.category or "")[:1].lower()
    return item.id if item.id.startswith(letter) else letter + item.id


def _rescaled(name: str, item: Item) -> Item:
    x, y = map(int, move(as_fixations(item.start), item.size, SIZE)[0])
    start = item.start if item.size == SIZE else (x, y)
    return replace(item, id=name, size=SIZE, box=move_box(item.box, item.size, SIZE), start=start)


def _recordings(table: Table, items: Mapping[str, Item]) -> tuple[list[Recording], int]:
    """The target-present recordings in the 508 × 564 frame, and the number of the others."""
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
    sides = ("im_h", "im_w")
    stated = all(side in table for side in sides)
    sizes = (
        np.column_stack([table.integers(side, most=LARGEST_PX) for side in sides])
        if stated
        else None
    )
    groups = fixation_table.ordered_groups(table, zip(images, subjects, showings, strict=True))
    durations = fixation_table.durations_of(table, groups.values())
    recordings = []
    for ((image, subject, _), rows), lasting in zip(groups.items(), durations, strict=True):
        if not present[rows[0]]:
            continue
        place = table.place(rows[0])
        if image not in items:
            hint = "Add it to the trial list, with its box and its category."
            raise SightbenchError(f"{place}: {unknown_name('trial', image, items, hint)}")
        size = _own_size(items[image], place) if sizes is None else tuple(sizes[rows[0]])
        if min(size) < 1:
            raise SightbenchError(f"{place}: im_h and im_w must be at least 1. Fix them.")
        fixations = _on_image(points[rows], size, is_test)
        recordings.append(Recording(image, subject.zfill(2), fixations, lasting))
    return recordings, len(groups) - len(recordings)


def _own_size(item: Item, place: str) -> Size:
    """The photograph's size, which a trial list that is already rescaled no longer has."""
    if item.size == SIZE:
        raise SightbenchError(
            f"{place}: the photograph's own size is unknown. Add the columns im_h and im_w, or "
            "give a trial list in the photographs' own pixels."
        )
    return item.size


def _on_image(points: Fixations, size: Size, is_test: bool) -> Fixations:
    """Test images were scaled to fit their display, and training images shown as they are."""
    display = np.array(_TEST_DISPLAY if is_test else _TRAINING_DISPLAY)[::-1]
    shown = np.array(size[::-1], dtype=np.float64)
    shown *= (display / shown).min() if is_test else 1
    return (points - (display - shown) / 2) / shown * SIZE[::-1]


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
    for row, letter in enumerate(letters):
        if letter not in _CATEGORIES:
            raise SightbenchError(f"{table.place(row)}: catcue must be clock or microwave. Fix it.")
    return letters
