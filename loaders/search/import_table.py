"""Import a lab's own fixation table with its trial list."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from sightbench.core.errors import SightbenchError, counted, listed, unknown_name, warn
from sightbench.core.progress import tell
from sightbench.core.text import PICTURE_SUFFIXES, as_word, tidied
from sightbench.loaders.search import folder, records
from sightbench.loaders.search.coordinates import Layout
from sightbench.loaders.search.data import NO_CATEGORY, Item, SearchData, is_present, pixels
from sightbench.loaders.search.fixation_table import LARGEST_PX, Recording, read_fixations
from sightbench.metrics.search.scanpaths import Scanpath, Size, crop, merge
from sightbench.readers.columns import ITEM_HEADINGS, option_pairs
from sightbench.readers.images import open_picture
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.tables import FLAGS, Table, has_columns, read_table

DEFAULT_LIMIT = 16
BOX_UNITS = ("pixels", "percent", "fractions", "as-fixations")

_ROUNDING = 0.01
"""A whole pixel that was converted from another unit may come out just below itself."""
_OPTIONAL = (
    *("bottom", "right", "height", "width", "image_height", "image_width"),
    *("start_x", "start_y", "target", "category", "present", "condition"),
)
_HEADINGS = {
    "image": ITEM_HEADINGS,
    "top": "target_top, target_matched_row",
    "left": "target_left, target_matched_column",
    **{side: f"target_{side}" for side in ("bottom", "right", "height", "width", "present")},
    "category": "target_object, target_category",
    "start_x": "initial_fixation_column",
    "start_y": "initial_fixation_row",
}
_ABSENT = dict.fromkeys(("absent", "abs", "ta", "target-absent"), 0)
_PRESENCE = FLAGS | _ABSENT | dict.fromkeys(("present", "pres", "tp", "target-present"), 1)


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
    boxes: str | None = None,
) -> SearchData:
    """A dataset from two tables. A trial without a target picture gets the crop of its box."""
    layout = layout or Layout()
    if boxes not in (None, *BOX_UNITS):
        raise unknown_name("unit of --boxes", boxes, BOX_UNITS)
    units = layout if boxes == "as-fixations" else Layout.model_validate({"coordinates": boxes})
    given = option_pairs(layout.column)
    of_trials = {name: heading for name, heading in given if name in ("top", "left", *_OPTIONAL)}
    rest = tuple("=".join(pair) for pair in given if pair[0] not in of_trials)
    of_trials |= {
        name: heading
        for name, heading in given
        if name == "image" and has_columns(PlainFile(trials), [heading])
    }
    items, absent = read_trial_list(trials, scenes, targets, of_trials, units)
    folder.set_aside_absent(len(absent), len(items), trials)
    recordings = read_fixations(
        fixations,
        {item.id: item for item in items},
        absent,
        layout.model_copy(update={"column": rest}),
        of_people=True,
        doubts_boxes=boxes is None,
    )
    recordings = one_showing(recordings, repeats, fixations)
    items = [
        replace(item, target=partial(_box_crop, item))
        if item.target is None and is_present(item.scene)
        else item
        for item in items
    ]
    return assemble(name, items, recordings, limit, (receptive_size,) * 2, fixations)


def one_showing(recordings: list[Recording], keep: str | None, source: Path) -> list[Recording]:
    """A dataset has one scanpath for each person and image. Trials' numbers give their order."""
    kept: dict[tuple[str, str], Recording] = {}
    for each in sorted(recordings, key=lambda own: [*map(int, re.findall(r"\d+", own.trial))]):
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
        warn(f"{source}: kept the {keep} showing of each image, and set aside {count:,}.")
    return [*kept.values()]


def read_trial_list(
    path: Path,
    scenes: Path | None,
    targets: Path | None,
    chosen: Mapping[str, str] | None = None,
    units: Layout | None = None,
    *,
    by_category: bool = False,
) -> tuple[list[Item], list[str]]:
    """The trials with a target, and the names of those without: no box, or not `present`.

    `units` are for boxes and starts. With `by_category`, an image has a trial for each category.
    """
    required = "image", "top", "left"
    table = read_table(path, required, _OPTIONAL, _HEADINGS, column=chosen, items=_picture_named)
    number = {
        column: table.numbers(column, allow_blank=True, most=LARGEST_PX)
        for column in ("top", "left", *_OPTIONAL[:8])
    }
    text = {column: table.texts(column, allow_blank=True) for column in ("target", "category")}
    bottom = np.where(
        np.isnan(number["bottom"]), number["top"] + number["height"], number["bottom"]
    )
    right = np.where(np.isnan(number["right"]), number["left"] + number["width"], number["right"])
    corners = np.column_stack([number["left"], number["top"], right, bottom]).reshape(-1, 2, 2)
    # A lab's `condition` may be about anything, so it counts only where it says "absent".
    column = "present" if "present" in table else "condition"
    is_stated = "present" in table or {*map(as_word, _ABSENT)} & {*table.words("condition")}
    present = presence(table, column) if is_stated else ~np.isnan(corners).all(axis=(1, 2))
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
        if not (corners[row, 1] > corners[row, 0]).all():
            raise SightbenchError(
                f"{place}: the box is incomplete or empty. Give top and left, "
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
        to_pixels = partial((units or Layout()).to_pixels, size=(height, width))
        begin = to_pixels(np.array(start)) + _ROUNDING
        x, y = map(int, np.where(np.isnan(begin), (width // 2, height // 2), begin))
        box = to_pixels(corners[row]) + _ROUNDING
        (left, top), (further, lower) = np.floor(np.sort(box, axis=0)).astype(int).tolist()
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
        folder.check_box(items[key], place, " For another unit than pixels, give --boxes.")
    tell(f"{path}: {counted(len(items), 'trial')} with a target. {table.describe_columns()}")
    return list(items.values()), absent


def _picture_named(text: str) -> list[str]:
    """Of the columns `id` and `image`, the one with pictures' names is the image's."""
    return [Path(text).stem] if text.lower().endswith(PICTURE_SUFFIXES) else []


def presence(table: Table, column: str) -> np.ndarray:
    """Whether each row's trial has a target."""
    return table.coded(column, _PRESENCE, "Write present or absent.") == 1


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
    trials = {item.id: item for item in items}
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
        warn(f"{source} has no fixation on {listed(unseen)}. Those trials are kept.")
    return SearchData(
        name, items[0].size, limit, receptive_size, folder.mean_size(items), trials, people
    )


def _box_crop(item: Item) -> Image.Image:
    top, left, bottom, right = item.box
    return Image.fromarray(pixels(item.scene, item.size)).crop((left, top, right, bottom))
