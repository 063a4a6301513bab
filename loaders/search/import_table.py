"""Import a lab's own fixation table with its trial list."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.text import tidied
from sightbench.loaders.search import folder, records
from sightbench.loaders.search.coordinates import Layout
from sightbench.loaders.search.data import NO_CATEGORY, Item, SearchData, is_present, pixels
from sightbench.loaders.search.fixation_table import ALIASES, LARGEST_PX, Recording, read_fixations
from sightbench.metrics.search.scanpaths import Scanpath, Size, crop, merge
from sightbench.readers.images import open_picture
from sightbench.readers.tables import Table, read_table

DEFAULT_LIMIT = 16

_OPTIONAL = (
    *("bottom", "right", "height", "width", "image_height", "image_width"),
    *("start_x", "start_y", "target", "category", "present", "condition"),
)
_ALIASES = {
    **dict.fromkeys(("target_matched_row", "target_top"), "top"),
    **dict.fromkeys(("target_matched_column", "target_left"), "left"),
    **dict.fromkeys(("target_object", "target_category"), "category"),
    "target_present": "present",
    **{f"target_{side}": side for side in ("bottom", "right", "height", "width")},
    "initial_fixation_column": "start_x",
    "initial_fixation_row": "start_y",
}
_PRESENT = {
    **dict.fromkeys(("1", "true", "yes", "y", "present", "pres", "tp", "target-present"), True),
    **dict.fromkeys(("0", "false", "no", "n", "absent", "abs", "ta", "target-absent"), False),
}


def import_table(
    fixations: Path,
    trials: Path,
    name: str,
    *,
    scenes: Path | None = None,
    targets: Path | None = None,
    limit: int = DEFAULT_LIMIT,
    receptive_size: int = 32,
    layout: Layout | None = None,
    repeats: Literal["first", "last"] | None = None,
) -> SearchData:
    """A dataset from two tables. A trial without a target picture gets the crop of its box."""
    layout = layout or Layout()
    headings = layout.headings()
    of_trials = {name: heading for name, heading in headings if name in ("top", "left", *_OPTIONAL)}
    own = {heading: name for name, heading in headings if name == "image"}
    items, absent = read_trial_list(trials, scenes, targets, of_trials, own)
    rest = tuple("=".join(pair) for pair in headings if pair[0] not in of_trials)
    folder.set_aside_absent(len(absent), len(items), trials)
    recordings = read_fixations(
        fixations,
        {item.id: item for item in items},
        absent,
        layout.model_copy(update={"column": rest}),
        of_people=True,
    )
    recordings = _one_showing(recordings, repeats, fixations)
    items = [
        replace(item, target=partial(_box_crop, item))
        if item.target is None and is_present(item.scene)
        else item
        for item in items
    ]
    return assemble(name, items, recordings, limit, (receptive_size,) * 2, fixations)


def _one_showing(recordings: list[Recording], keep: str | None, source: Path) -> list[Recording]:
    """A dataset has one scanpath for each person and image."""
    kept: dict[tuple[str, str], Recording] = {}
    for each in recordings:
        first = kept.setdefault((each.image, each.subject), each)
        if first is not each and keep is None:
            raise SightbenchError(
                f"{each.place} is a second scanpath of one person on {each.image}, after "
                f"{first.place}. A dataset holds one: give --repeats first or --repeats last. If "
                "these are different people, name their column with --column subject=HEADING."
            )
        if keep == "last":
            kept[each.image, each.subject] = each
    if count := len(recordings) - len(kept):
        folder.warn(f"{source}: kept the {keep} showing of each image, and set aside {count:,}.")
    return [*kept.values()]


def read_trial_list(
    path: Path,
    scenes: Path | None,
    targets: Path | None,
    chosen: Mapping[str, str] | None = None,
    *aliases: Mapping[str, str],
    by_category: bool = False,
) -> tuple[list[Item], list[str]]:
    """The trials with a target, and the names of those without: no box, or not `present`.

    With `by_category`, an image may have a trial for each category.
    """
    usual = [_ALIASES, *aliases, *(alias for alias in ALIASES if "image" in alias.values())]
    table = read_table(path, ("image", "top", "left"), _OPTIONAL, *usual, chosen=chosen)
    blank = np.full(len(table), np.nan)
    number = {
        column: np.floor(table.numbers(column, allow_blank=True, most=LARGEST_PX))
        if column in table
        else blank
        for column in ("top", "left", *_OPTIONAL[:8])
    }
    text = {
        column: table.texts(column, allow_blank=True) if column in table else [""] * len(table)
        for column in ("target", "category")
    }
    bottom = np.where(
        np.isnan(number["bottom"]), number["top"] + number["height"], number["bottom"]
    )
    right = np.where(np.isnan(number["right"]), number["left"] + number["width"], number["right"])
    boxes = np.column_stack([number["top"], number["left"], bottom, right])
    column = _presence_column(table)
    present = presence(table, column) if column else ~np.isnan(boxes).all(axis=1)
    items: dict[str, Item] = {}
    absent: list[str] = []
    for row, image in enumerate(table.texts("image")):
        place = table.place(row)
        key = f"{text['category'][row]}/{image}" if by_category else image
        if key in items or key in absent:
            raise SightbenchError(f"{place}: {image!r} is repeated. Give each image one trial.")
        if image.lower() in ("total", "sum", "mean", "average"):
            raise SightbenchError(f"{place}: {image!r} is a summary, not a trial. Remove the row.")
        if not present[row]:
            absent.append(key)
            continue
        if not (boxes[row, 2:] > boxes[row, :2]).all():
            raise SightbenchError(
                f"{place}: the box is incomplete or empty. Give top and left in pixels, "
                "with height and width or with bottom and right."
            )
        scene = (scenes or path.parent) / folder.file_name(image, place)
        stated = number["image_height"][row], number["image_width"][row]
        start = number["start_x"][row], number["start_y"][row]
        if np.isnan(stated).sum() == 1 or np.isnan(start).sum() == 1:
            raise SightbenchError(
                f"{place}: half of the image's size or of the start is missing. Give both "
                "image_height and image_width or neither, and likewise start_x and start_y."
            )
        if stated[0] >= 1 and stated[1] >= 1:
            height, width = int(stated[0]), int(stated[1])
        else:
            height, width = scene_size(scene, place)
        x, y = map(int, np.where(np.isnan(start), (width // 2, height // 2), start))
        top, left, lower, further = map(int, boxes[row])
        target, category = text["target"][row], tidied(text["category"][row])
        items[key] = Item(
            id=image,
            size=(height, width),
            box=(top, left, lower, further),
            start=(max(x, 0), max(y, 0)),
            scene=scene,
            target=(targets or scene.parent) / folder.file_name(target, place) if target else None,
            category=None if category in ("", NO_CATEGORY) else category,
        )
        folder.check_box(items[key], place)
    return list(items.values()), absent


def _presence_column(table: Table) -> str | None:
    """A lab's `condition` may be about anything, so it counts only where it says "absent"."""
    if "present" in table:
        return "present"
    words = table.texts("condition", allow_blank=True) if "condition" in table else ()
    says_absent = {"absent", "abs", "ta", "target-absent"} & {word.lower() for word in words}
    return "condition" if says_absent else None


def presence(table: Table, column: str) -> np.ndarray:
    """Whether each row's trial has a target."""
    words = [word.lower().removesuffix(".0") for word in table.texts(column)]
    for row, word in enumerate(words):
        if word not in _PRESENT:
            raise SightbenchError(
                f"{table.place(row)}: {word!r} does not say whether the target is there. "
                "Write present or absent."
            )
    return np.array([_PRESENT[word] for word in words])


def scene_size(scene: Path, place: str) -> Size:
    if scene.is_file():
        with suppress(OSError), open_picture(scene, scene) as image:
            return image.height, image.width
    raise SightbenchError(
        f"{place}: the size of {scene.name} is not stated, and {scene} is no picture. Add the "
        "columns image_height and image_width, or name the scenes' folder with --scenes."
    )


def assemble(
    name: str,
    items: Sequence[Item],
    recordings: Sequence[Recording],
    limit: int,
    receptive_size: Size,
    source: object,
) -> SearchData:
    """Merge and crop the recordings as ViSioNS does. Durations are merged with their fixations."""
    trials: Mapping[str, Item] = {item.id: item for item in items}
    scanpaths = []
    for recording in recordings:
        item = trials[recording.image]
        merged, firsts = merge(recording.fixations, receptive_size)
        kept, found = crop(merged, item.box, receptive_size)
        lasting = recording.durations
        durations = np.add.reduceat(lasting, firsts)[: len(kept)].tolist() if len(lasting) else []
        subject = recording.subject or "01"
        path = Scanpath(
            subject, kept, found, item.size, receptive_size, item.box, limit, tuple(durations)
        )
        scanpaths.append((item.id, path))
    records.warn_of_strays((path for _, path in scanpaths), source)
    people = folder.by_image(scanpaths)
    if unseen := [image for image in trials if image not in people]:
        folder.warn(f"{source} has no fixation on {listed(unseen)}. Those trials are kept.")
    return SearchData(
        name, items[0].size, limit, receptive_size, folder.mean_size(items), trials, people
    )


def _box_crop(item: Item) -> Image.Image:
    top, left, bottom, right = item.box
    return Image.fromarray(pixels(item.scene, item.size)).crop((left, top, right, bottom))
