"""ViSioNS's scanpath records, as in `Scanpaths.json` and `subjNN_scanpaths.json`."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightbench.core import files, limits
from sightbench.core.errors import SightbenchError, unknown_name, warn
from sightbench.core.text import as_text, name_key, read_json
from sightbench.loaders.search.data import NO_CATEGORY, Item, SearchData, trial_finder
from sightbench.metrics.search.scanpaths import (
    Fixations,
    Scanpath,
    Size,
    as_fixations,
    hits,
    move_box,
    outside,
)

_LARGEST = 1e9
_FLAGS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
_key = lru_cache(maxsize=256)(name_key)

Convert = Callable[[Fixations, Size], Fixations]
"""From points as they are written to points in a frame of this size."""


@dataclass(frozen=True)
class Record:
    """A JSON object whose fields are checked as they are taken. `place` begins each message."""

    fields: Mapping[str, Any]
    place: str

    def __post_init__(self) -> None:
        if not isinstance(self.fields, Mapping):
            raise SightbenchError(f"{self.place} is not a JSON object. Write its fields in {{}}.")

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str, default: object = None) -> Any:
        """A field's value, whatever the case and spacing of its name."""
        if name in self.fields:
            return self.fields[name]
        return self._by_key.get(_key(name), default)

    @cached_property
    def _by_key(self) -> dict[str, Any]:
        return {_key(str(name)): value for name, value in self.fields.items()}

    def text(self, name: str, default: str | None = None) -> str:
        value = self._value(name, default)
        if not isinstance(value, str | int | float):
            raise self._refusal(name, "Write text.")
        return as_text(value)

    def flag(self, name: str) -> bool:
        value = _FLAGS.get(str(self._value(name)).strip().lower())
        if value is None:
            raise self._refusal(name, "Write true or false.")
        return value

    def numbers(self, name: str, count: int | None = None) -> NDArray[np.float64]:
        """A list of finite numbers. MATLAB writes a list of one as a bare number."""
        value = self._value(name)
        entries = value if isinstance(value, list | tuple | np.ndarray) else [value]
        numbers = [_number(entry) for entry in entries]
        for position, number in enumerate(numbers):
            if not abs(number) < _LARGEST:
                raise SightbenchError(
                    f"{self.place}: entry {position + 1} of {name} is {entries[position]!r:.40}. "
                    "Write a finite number."
                )
        if count is not None and len(numbers) != count:
            raise self._refusal(name, f"Write {count} number{'s' * (count > 1)}.")
        return np.array(numbers, dtype=np.float64)

    def whole(self, name: str, default: int | None = None, least: int | None = 1) -> int:
        value = _number(self._value(name, default))
        if not abs(value) < _LARGEST or (least is not None and value < least):
            raise self._refusal(name, f"Write a number{'' if least is None else f' from {least}'}.")
        return math.floor(value)

    def size(self, stem: str, default: Size | None = None) -> Size:
        """The fields STEM_height and STEM_width. The `default` is for both or for neither."""
        is_stated = f"{stem}_height" in self or f"{stem}_width" in self
        height, width = (None, None) if is_stated or not default else default
        return self.whole(f"{stem}_height", height), self.whole(f"{stem}_width", width)

    def pair(self, name: str) -> Size:
        """[height, width], or one number for both."""
        sides = self.numbers(name)
        if len(sides) not in (1, 2) or sides.min() < 1:
            raise self._refusal(name, "Write [height, width], both from 1.")
        return int(sides[0]), int(sides[-1])

    def _value(self, name: str, default: object = None) -> Any:
        if name not in self and default is None:
            raise SightbenchError(f"{self.place} has no {name}. Give that field a value.")
        return self.get(name) if name in self else default

    def _refusal(self, name: str, advice: str) -> SightbenchError:
        return SightbenchError(f"{self.place}: {name} is {self.get(name)!r:.60}. {advice}")


def _number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def positions(record: Record) -> NDArray[np.float64]:
    x, y = record.numbers("X"), record.numbers("Y")
    if len(x) != len(y):
        raise SightbenchError(
            f"{record.place}: X has {len(x)} values and Y has {len(y)}. "
            "Give every fixation both coordinates."
        )
    check_length(len(x), record.place)
    return as_fixations(np.array([x, y]).T)


def check_length(fixations: int, place: str) -> None:
    advice = "Give fixations, not the tracker's samples."
    limits.check(fixations, limits.SCANPATH_FIXATIONS, f"{place} has", "fixations", advice)


def parse_scanpath(
    record: Record, item: Item, data: SearchData, subject: str = "", convert: Convert | None = None
) -> Scanpath:
    """The record's own frame, box and outcome hold. The dataset supplies those that it lacks."""
    frame = record.size("image", item.size)
    written = positions(record)
    fixations = convert(written, frame) if convert else written
    receptive_size = record.size("receptive", scaled(data.receptive_size, item.size, frame))
    box = move_box(item.box, item.size, frame)
    if "target_bbox" in record and np.array_equal(fixations, written):  # Else in other units.
        top, left, bottom, right = map(math.floor, record.numbers("target_bbox", 4))
        box = (top, left, bottom, right)
    if "target_found" in record:
        found = record.flag("target_found") and len(fixations) > 0
    else:
        found = bool(hits(fixations, box, receptive_size).any())
    return Scanpath(
        subject=record.text("subject", subject),
        fixations=fixations,
        found=found,
        frame=frame,
        receptive_size=receptive_size,
        box=box,
        limit=record.whole("max_fixations", data.limit),
        durations=tuple(record.numbers("T").tolist()) if "T" in record else (),
    )


def scaled(window: Size, source: Size, target: Size) -> Size:
    """A window's size in another frame, at least one unit each way."""
    return (
        max(1, round(window[0] * target[0] / source[0])),
        max(1, round(window[1] * target[1] / source[1])),
    )


def parse_scanpaths(
    content: object,
    path: object,
    data: SearchData,
    subject: str = "",
    convert: Convert | None = None,
) -> dict[str, Scanpath]:
    if not isinstance(content, dict):
        raise SightbenchError(f"{path} must be one JSON object, with a record for each image name.")
    scanpaths = {}
    find = trial_finder(data.trials, data.set_aside, f"image of {data.title}:")
    for name, fields in content.items():
        record = Record(fields, f"{path}, record {name!r}")
        if (image := find(name, record.place, "")[0]) in scanpaths:
            raise SightbenchError(f"{record.place} is a second one for {image}. Keep one of them.")
        if image not in data.set_aside:
            item = data.trials[image]
            scanpaths[image] = parse_scanpath(record, item, data, subject, convert)
    return scanpaths


def known_item(image: str, data: SearchData, place: str) -> Item:
    if image not in data.trials:
        hint = "Fix the name, or check that this is the right dataset."
        problem = unknown_name(f"image of {data.title}:", image, data.trials, hint)
        raise SightbenchError(f"{place}: {problem}")
    return data.trials[image]


def warn_of_strays(scanpaths: Iterable[Scanpath], source: object) -> None:
    if count := sum(int(outside(path.fixations, path.frame).sum()) for path in scanpaths):
        warn(
            f"{source}: {count:,} fixation{'s lie' if count > 1 else ' lies'} on or beyond the "
            "image's edge, or below zero. Scanpath scores keep them; maps use the nearest cell."
        )


def to_record(path: Scanpath, item: Item, dataset: str) -> dict[str, Any]:
    def plain(values: Iterable[float]) -> list[float]:
        return [int(value) if value.is_integer() else value for value in map(float, values)]

    return {
        "subject": path.subject,
        "dataset": dataset,
        "image_height": path.frame[0],
        "image_width": path.frame[1],
        **dict(zip(("screen_height", "screen_width"), path.screen or (), strict=False)),
        "receptive_height": path.receptive_size[0],
        "receptive_width": path.receptive_size[1],
        "target_found": path.found,
        "target_bbox": list(path.box),
        "X": plain(path.fixations[:, 0]),
        "Y": plain(path.fixations[:, 1]),
        **({"T": plain(path.durations)} if path.durations else {}),
        "target_object": item.category or NO_CATEGORY,
        "max_fixations": path.limit,
    }


def scanpaths_json(scanpaths: Mapping[str, Scanpath], data: SearchData) -> str:
    records = {
        image: to_record(scanpath, data.trials[image], data.name)
        for image, scanpath in scanpaths.items()
    }
    return json.dumps(records, indent=4, allow_nan=False) + "\n"


def write_json(path: files.StrPath, content: object) -> None:
    files.write_text(path, json.dumps(content, indent=4, allow_nan=False) + "\n")


def read_free_viewing(path: Path) -> Fixations:
    content = read_json(path)
    with suppress(KeyError, TypeError, ValueError):
        points = np.array([content["X"], content["Y"]], dtype=np.float64).T
        if points.ndim == 2 and points.size and np.isfinite(points).all():
            return points
    raise SightbenchError(
        f"{path} needs X and Y, two equally long lists of numbers. Fetch it again, or remove it."
    )
