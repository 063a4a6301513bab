"""ViSioNS dataset folders: `dataset_info.json`, `trials_properties.json` and what they name."""

from __future__ import annotations

import os
import random
import re
from bisect import insort
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from sightbench.core import files
from sightbench.core.errors import SightbenchError, counted, listed, warn
from sightbench.core.text import read_json, tidied
from sightbench.loaders.search import records
from sightbench.loaders.search.data import NO_CATEGORY, Item, SearchData, encoded, is_present
from sightbench.loaders.search.records import Record
from sightbench.metrics.search.scanpaths import Scanpath, Size

INFO = "dataset_info.json"
TRIALS = "trials_properties.json"
CENTER_BIAS = "center_bias/cat2000_fixations.json"
_SUBSET_SEED = 1234


def read_info(folder: files.StrPath) -> Record:
    root = Path(folder)
    if not root.is_dir():
        raise SightbenchError(f"{root}: there is no such folder. Check the path.")
    if not (root / INFO).is_file():
        inner = sorted(path.parent for path in root.glob(f"*/{INFO}"))
        advice = f"Name one of {listed(inner)}." if inner else "Name a ViSioNS dataset folder."
        raise SightbenchError(f"{root} has no {INFO}. {advice}")
    return Record(read_json(root / INFO), str(root / INFO))


def dataset_name(folder: Path) -> str:
    return tidied(read_info(folder).text("dataset_name", "")) or folder.resolve().name


def read_folder(folder: files.StrPath, priors: files.StrPath | None = None) -> SearchData:
    """Read a dataset. Its priors and centre bias are looked for beside the folder."""
    root = Path(folder)
    info = read_info(root)
    size = info.size("image")
    scenes, targets = (root / info.text(f"{kind}_dir", kind) for kind in ("images", "targets"))
    items, absent = read_trials(root / TRIALS, size, scenes, targets)
    used = items
    if (count := info.whole("number_of_images", len(items))) < len(items):
        used = random.Random(_SUBSET_SEED).sample(items, count)
        warn(f"{root / INFO}: number_of_images keeps a random {count} of the {len(items)} trials.")
    target_size = info.pair("mean_target_size") if "mean_target_size" in info else mean_size(items)
    data = SearchData(
        name=dataset_name(root),
        size=size,
        limit=info.whole("max_scanpath_length", least=2),
        receptive_size=info.pair("receptive_size"),
        mean_target_size=target_size,
        trials={item.id: item for item in used},
        set_aside=frozenset({item.id for item in items} - {item.id for item in used} | absent),
        folder=root,
    )
    if priors is not None and not Path(priors).is_dir():
        raise SightbenchError(f"{priors}: there is no such folder of priors. Check --priors.")
    people = root / info.text("scanpaths_dir", "human_scanpaths")
    if "scanpaths_dir" in info and not people.is_dir():
        raise SightbenchError(
            f"{root / INFO} names {people}, which is not there. Put the people's scanpaths there, "
            "or, for a dataset without people, remove scanpaths_dir."
        )
    names = (root.resolve().name, data.title)
    return replace(
        data,
        people=_read_people(people, data),
        priors=Path(priors) if priors else _beside(root, *(f"priors/{n}/deepgaze2" for n in names)),
        center_bias_file=center_bias_beside(root),
    )


def read_trials(path: Path, size: Size, scenes: Path, targets: Path) -> tuple[list[Item], set[str]]:
    """The trials of a `trials_properties.json`, and the names of those without a target."""
    content = read_json(path)
    if not isinstance(content, list) or not content:
        raise SightbenchError(f"{path} must be a JSON list with one object for each trial.")
    items: dict[str, Item] = {}
    absent = set()
    for number, fields in enumerate(content, 1):
        trial = Record(fields, f"{path}, trial {number}")
        image = file_name(trial.text("image"), trial.place)
        if image in items or image in absent:
            raise SightbenchError(
                f"{trial.place}: {image!r} is repeated. Give each image one trial."
            )
        if trial.get("target_matched_row", 0) is None:
            absent.add(image)
            continue
        top, left = (trial.whole(f"target_matched_{v}", least=None) for v in ("row", "column"))
        row, column = (trial.whole(f"initial_fixation_{v}", least=0) for v in ("row", "column"))
        height, width = trial.size("target")
        category = tidied(trial.text("target_object", NO_CATEGORY))
        target = trial.text("target", "")
        items[image] = Item(
            id=image,
            size=trial.size("image", size),
            box=(top, left, top + height, left + width),
            start=(column, row),
            scene=_scene_file(scenes, image, category),
            target=targets / file_name(target, trial.place) if target else None,
            category=None if category in (NO_CATEGORY, "") else category,
        )
        check_box(items[image], trial.place)
    set_aside_absent(len(absent), len(items), path)
    return list(items.values()), absent


def _scene_file(scenes: Path, image: str, category: str) -> Path:
    """An absent scene is looked for as COCO-Search18 publishes them, in a folder a category.

    ViSioNS raised the first digit of a photograph's name where it serves a second target.
    """
    if category == NO_CATEGORY or not re.fullmatch(r"[\w -]{1,100}", category):
        return scenes / image
    names = (image, re.sub(r"^\d(?=\d{11}\.)", "0", image))
    folders = (scenes / category, scenes / "images" / category, scenes)
    paths = (scenes / image, *(folder / name for folder in folders for name in names))
    return next(filter(Path.is_file, paths), scenes / image)


def check_box(item: Item, place: str, advice: str = "") -> None:
    """A box may cross the scene's edge. One that lies beyond it could never be found."""
    (top, left, bottom, right), (height, width) = item.box, item.size
    if top >= height or left >= width or bottom <= 0 or right <= 0:
        raise SightbenchError(
            f"{place}: the target at row {top}, column {left} lies outside a scene of {height} "
            f"rows and {width} columns. Check whether the two are exchanged.{advice}"
        )


def file_name(name: str, place: str) -> str:
    """A picture's name. It may lead into a subfolder, but not out of its folder."""
    parts = PurePosixPath(name.replace("\\", "/"))
    if not parts.parts or parts.is_absolute() or ".." in parts.parts or re.search(r"\0|^\w:", name):
        raise SightbenchError(f"{place}: {name!r} is no file name. Leave out the folder.")
    return name


def set_aside_absent(absent: int, present: int, source: object) -> None:
    if not present:
        raise SightbenchError(f"{source} has no trial with a target. Give target-present trials.")
    if absent:
        warn(
            f"{source}: set aside {counted(absent, 'target-absent trial')}, "
            "since only searches with a target are scored."
        )


def warn_of_absent_scenes(data: SearchData) -> None:
    scenes = [item.scene for item in data.trials.values()]
    if absent := [scene for scene in scenes if isinstance(scene, Path) and not scene.is_file()]:
        warn(f"{len(absent):,} of {len(scenes):,} scenes are absent. {data.advice(absent[0])}")


def mean_size(items: Sequence[Item]) -> Size:
    height, width = (sum(item.box[2 + side] - item.box[side] for item in items) for side in (0, 1))
    return max(1, round(height / len(items))), max(1, round(width / len(items)))


def by_image(scanpaths: Iterable[tuple[str, Scanpath]]) -> dict[str, tuple[Scanpath, ...]]:
    order = cache(files.natural_order)
    people: dict[str, list[Scanpath]] = {}
    for image, path in scanpaths:
        insort(people.setdefault(image, []), path, key=lambda own: order(own.subject))
    return {image: tuple(paths) for image, paths in people.items()}


def _read_people(folder: Path, data: SearchData) -> dict[str, tuple[Scanpath, ...]]:
    scanpaths = []
    sources: dict[tuple[str, str], Path] = {}
    for path in sorted(folder.glob("[!.]*.json")):
        named = re.sub(r"^subj|_scanpaths$", "", path.stem)
        for image, scanpath in records.parse_scanpaths(read_json(path), path, data, named).items():
            if (first := sources.setdefault((image, scanpath.subject), path)) != path:
                raise SightbenchError(
                    f"{path}, record {image!r}: subject {scanpath.subject!r} has a scanpath for "
                    f"this image in {first.name} too. Keep one of them."
                )
            scanpaths.append((image, scanpath))
    records.warn_of_strays((scanpath for _, scanpath in scanpaths), folder)
    return by_image(scanpaths)


def center_bias_beside(folder: Path) -> Path | None:
    """Beside a dataset's folder, or where the ViSioNS repository keeps it."""
    return _beside(folder, CENTER_BIAS, f"../Metrics/{CENTER_BIAS}")


def _beside(root: Path, *names: str) -> Path | None:
    parents = (root.absolute().parent, root.resolve().parent)
    paths = (Path(os.path.normpath(parent / name)) for name in names for parent in parents)
    return next((path for path in paths if path.exists()), None)


def write_folder(data: SearchData, folder: files.StrPath) -> None:
    """Write a dataset as ViSioNS reads it, with those of its pictures that are at hand."""
    trials = []
    with files.whole_folder(folder) as draft:
        for item in data.trials.values():
            target = item.target.name if isinstance(item.target, Path) else f"{item.id}.png"
            pictures = {f"images/{item.id}": item.scene, f"targets/{target}": item.target}
            for name, picture in pictures.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                if picture and is_present(picture):
                    (draft / name).write_bytes(encoded(picture))
            top, left, bottom, right = item.box
            trials.append(
                {
                    "image": item.id,
                    "target": target if item.target else "",
                    "dataset": data.name,
                    "target_matched_row": top,
                    "target_matched_column": left,
                    "target_height": bottom - top,
                    "target_width": right - left,
                    "image_height": item.size[0],
                    "image_width": item.size[1],
                    "initial_fixation_row": item.start[1],
                    "initial_fixation_column": item.start[0],
                    "target_object": item.category or NO_CATEGORY,
                }
            )
        records.write_json(draft / TRIALS, trials)
        info = {
            "dataset_name": data.name,
            "number_of_images": len(trials),
            "image_height": data.size[0],
            "image_width": data.size[1],
            "max_scanpath_length": data.limit,
            "receptive_size": data.receptive_size,
            "mean_target_size": data.mean_target_size,
            "images_dir": "images/",
            "targets_dir": "targets/",
            "scanpaths_dir": "human_scanpaths/",
        }
        records.write_json(draft / INFO, info)
        (draft / "human_scanpaths").mkdir()
        for subject in data.subjects:
            own = {n: p for n, paths in data.people.items() for p in paths if p.subject == subject}
            name = f"subj{files.file_stem(subject)}_scanpaths.json"
            files.write_text(draft / "human_scanpaths" / name, records.scanpaths_json(own, data))
