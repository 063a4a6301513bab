"""Import the native Interiors recordings and COCO-Search18 files as ViSioNS converts them."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from sightbench.core.errors import SightbenchError, unknown_name, warn
from sightbench.core.files import natural_order
from sightbench.core.text import read_file, read_json
from sightbench.loaders.search import folder
from sightbench.loaders.search.data import NO_CATEGORY, Item, SearchData
from sightbench.loaders.search.records import Record, positions
from sightbench.metrics.search.scanpaths import Box, Fixations, Scanpath, Size, crop, merge

_INTERIORS_SIZE = (768, 1024)
_INTERIORS_WINDOW = (32, 32)
_INTERIORS_LONGEST = 13
_COCO_SIZE = (1050, 1680)
_COCO_SMALL_SIZE = (320, 512)
_COCO_WINDOW = (52, 52)
_COCO_START = (816, 509)
_COCO_LONGEST = 45


def import_interiors(
    source: Path, scenes: Path | None = None, targets: Path | None = None
) -> SearchData:
    """`source` holds, at any depth, `info_per_subj_N.mat` and the two files of trials."""
    recordings = {path.name: path for path in sorted(source.rglob("info_per_subj_*.mat"))}
    if preferred := list(source.rglob("new_matrix/sinfo_subj/info_per_subj_*.mat")):
        recordings = {path.name: path for path in preferred}
    if not recordings:
        raise SightbenchError(
            f"{source} holds no info_per_subj_N.mat. Name the recordings' folder."
        )
    trials = _interiors_trials(source, scenes, targets)
    scanpaths = []
    for path in recordings.values():
        # The recordings' own `subj` field is a personal code, so it is not copied.
        subject = re.sub(r"^info_per_subj_", "", path.stem).zfill(2)
        for record in _structs(path, "info_per_subj"):
            if (image := record.text("image_name")) not in trials:
                raise SightbenchError(f"{record.place}: {unknown_name('image', image, trials)}")
            scanpaths.append((image, _interiors_scanpath(record, subject)))
    return SearchData(
        name="Interiors Dataset",
        size=_INTERIORS_SIZE,
        limit=16,
        receptive_size=_INTERIORS_WINDOW,
        mean_target_size=folder.mean_size(list(trials.values())),
        trials=trials,
        people=_with_saccades(scanpaths, source),
    )


def _interiors_trials(source: Path, scenes: Path | None, targets: Path | None) -> dict[str, Item]:
    starts = {
        record.text("image"): record.numbers("initial_fix", 2).astype(int) - 1
        for record in _structs(_find(source, "initial_fixations.mat"), "initial_fixations")
    }
    labels = next(source.rglob("targets_categories.json"), None)
    categories = Record(read_json(labels) if labels else {}, str(labels)).fields
    scenes = scenes or next(source.rglob("data_images/images"), source / "images")
    targets = targets or scenes.parent / "templates"
    items = {}
    for record in _structs(_find(source, "target_positions_filtered.mat"), "target_positions"):
        image = folder.file_name(record.text("image"), record.place)
        if image not in starts:
            raise SightbenchError(f"{record.place}: initial_fixations.mat lacks {image}. Add it.")
        top, left = record.whole("matched_row") - 1, record.whole("matched_column") - 1
        height, width = record.whole("template_side_length"), record.whole("template_columns")
        label = Record(categories.get(image, {}), f"{labels}, record {image!r}")
        category = label.text("target_object", NO_CATEGORY)
        items[image] = Item(
            id=image,
            size=_INTERIORS_SIZE,
            box=(top, left, top + height, left + width),
            start=(int(starts[image][1]), int(starts[image][0])),
            scene=scenes / image,
            target=targets / folder.file_name(record.text("template"), record.place),
            category=None if category == NO_CATEGORY else category,
        )
    return {image: items[image] for image in sorted(items, key=natural_order)}


def _interiors_scanpath(record: Record, subject: str) -> Scanpath:
    left, top, right, bottom = (int(edge) - 1 for edge in record.numbers("target_rect", 4))
    saccades = record.whole("nsaccades_allowed")
    height, width = map(int, record.numbers("screen_size", 2))
    path = _converted(
        subject,
        positions(record) - 1,
        (top, left, bottom, right),
        _INTERIORS_SIZE,
        _INTERIORS_WINDOW,
        5 if saccades == 3 else min(saccades + 1, _INTERIORS_LONGEST),
    )
    if saccades >= _INTERIORS_LONGEST and len(path) > _INTERIORS_LONGEST:
        path = replace(path, fixations=path.fixations[:_INTERIORS_LONGEST], found=False)
    return replace(path, durations=tuple(record.numbers("dur").tolist()), screen=(height, width))


def _structs(path: Path, variable: str) -> Iterator[Record]:
    content = io.BytesIO(read_file(path))
    try:
        entries = loadmat(content, simplify_cells=True, variable_names=[variable])[variable]
    except Exception as error:  # SciPy lets through whatever its readers raise.
        raise SightbenchError(
            f"{path} is corrupt, or is no MATLAB file with the variable {variable}. "
            "Fetch it again, or save it with -v7."
        ) from error
    for number, fields in enumerate([entries] if isinstance(entries, dict) else entries, 1):
        yield Record(fields, f"{path}, trial {number}")


def _find(source: Path, name: str) -> Path:
    if not (matches := sorted(source.rglob(name))):
        raise SightbenchError(f"{source} holds no {name}. Copy it there from MatlabCode/matrix.")
    return matches[0]


def import_cocosearch18(
    source: Path, scenes: Path | None = None, targets: Path | None = None
) -> SearchData:
    """`scenes` may have a folder a category, and `targets` has a picture named after each."""
    content = read_json(source)
    if not isinstance(content, list):
        raise SightbenchError(f"{source} must be a JSON list of COCO-Search18 records.")
    everything = [Record(fields, f"{source}, record {n}") for n, fields in enumerate(content, 1)]
    present = [
        each for each in everything if each.text("condition", "present").lower() == "present"
    ]
    folder.set_aside_absent(len(everything) - len(present), len(present), source)
    scale = _coco_scale(present, source)
    items: dict[tuple[str, str], Item] = {}
    uses: Counter[str] = Counter()
    scanpaths: dict[tuple[str, str], Scanpath] = {}
    for record in present:
        name, task = (folder.file_name(record.text(f), record.place) for f in ("name", "task"))
        x, y, width, height = (round(side * scale) for side in record.numbers("bbox", 4))
        box = (y, x, y + height, x + width)
        if (name, task) not in items:
            pictures = scenes or source.parent / "images"
            items[name, task] = Item(
                id=_renamed(name, uses[name]),
                size=_COCO_SIZE,
                box=box,
                start=_COCO_START,
                scene=pictures / task / name if (pictures / task).is_dir() else pictures / name,
                target=next(targets.glob(f"{task}.*"), None) if targets else None,
                category=task,
            )
            uses[name] += 1
        key = items[name, task].id, record.text("subject").zfill(2)
        if key in scanpaths:
            raise SightbenchError(f"{record.place}: this subject's trial is repeated. Keep one.")
        points = positions(record) * scale
        path = _converted(key[1], points, box, _COCO_SIZE, _COCO_WINDOW, _COCO_LONGEST)
        durations = tuple(record.numbers("T").tolist()) if "T" in record else ()
        scanpaths[key] = replace(path, durations=durations, screen=_COCO_SIZE)
    return SearchData(
        name="COCOSearch18 Dataset",
        size=_COCO_SIZE,
        limit=10,
        receptive_size=_COCO_WINDOW,
        mean_target_size=folder.mean_size(list(items.values())),
        trials={item.id: item for item in items.values()},
        people=_with_saccades([(image, path) for (image, _), path in scanpaths.items()], source),
    )


def _renamed(name: str, earlier_uses: int) -> str:
    """A photograph that serves a further target has the first digit of its name raised."""
    if earlier_uses and name[0].isdigit():
        return f"{int(name[0]) + earlier_uses}{name[1:]}"
    return f"{earlier_uses or ''}{name}"


def _coco_scale(present: Sequence[Record], source: Path) -> float:
    """People start at the display's centre, which tells the 512 × 320 copy from the original."""
    starts = [positions(record)[:1] for record in present]
    corners = [record.numbers("bbox", 4).reshape(2, 2).sum(axis=0) for record in present]
    small = np.array(_COCO_SMALL_SIZE[::-1])
    if (np.max(corners, axis=0) > small + 1).any() or not any(map(len, starts)):
        return 1.0
    if (np.median(np.concatenate(starts), axis=0) > small).any():
        return 1.0
    warn(f"{source} is the copy at 512 × 320. It was scaled to 1680 × 1050.")
    return _COCO_SIZE[1] / _COCO_SMALL_SIZE[1]


def _converted(
    subject: str, fixations: Fixations, box: Box, size: Size, window: Size, limit: int
) -> Scanpath:
    kept, found = crop(merge(np.maximum(fixations, 0), window)[0], box, window)
    kept = np.minimum(kept, (size[1] - 1, size[0] - 1))
    return Scanpath(subject, kept, found, size, window, box, limit)


def _with_saccades(
    scanpaths: Sequence[tuple[str, Scanpath]], source: Path
) -> dict[str, tuple[Scanpath, ...]]:
    kept = [(image, path) for image, path in scanpaths if len(path) > 1]
    if dropped := len(scanpaths) - len(kept):
        warn(
            f"{source}: set aside {dropped:,} of {len(scanpaths):,} recordings that have no "
            "saccade before the target, as ViSioNS does."
        )
    return folder.by_image(kept)
