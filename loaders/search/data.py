"""A search dataset in memory: its trials, people's scanpaths, and where its pictures are."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sightbench.core import files
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.text import NameFinder, name_key
from sightbench.metrics.search.scanpaths import Box, Scanpath, Size
from sightbench.readers.images import check_area, file_content, open_picture

VERSION = "1"
NO_CATEGORY = "TBD"
SCENE_SOURCES = {
    "interiors": "https://github.com/NeuroLIAA/sibs (MatlabCode/data_images)",
    "cocosearch18": (
        "http://vision.cs.stonybrook.edu/~cvlab_download/COCOSearch18-images-TP.zip "
        "(unzipped as it is, with a folder for each category)"
    ),
    "unrestricted": "https://drive.google.com/file/d/1ZvmugJDds-CrwTvhIXmyYVxnniNmx7ce/view",
    "mcs": "https://sites.google.com/view/mcs-dataset/home",
    "people": "http://olivalab.mit.edu/SearchModels/",
}

Pixels = NDArray[np.uint8]
Picture = Path | Callable[[], Image.Image]


@dataclass(frozen=True)
class Item:
    """One trial, in the scene's pixels. Its pictures are files, or functions that draw them."""

    id: str
    size: Size
    box: Box
    start: tuple[int, int]
    scene: Picture
    target: Picture | None = None
    category: str | None = None
    condition: str | None = None
    set_size: int | None = None
    cell: str | None = None
    """Its key in the dataset's `cells`."""


@dataclass(frozen=True)
class Cell:
    """A condition at a range of distractor counts, with the accuracy of people and of models."""

    condition: str
    distractors: tuple[int, int]
    human: float
    human_se: float
    reported: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class SearchData:
    """`people` has each image's scanpaths in order of subject. `set_aside` images are unscored."""

    name: str
    size: Size
    limit: int
    receptive_size: Size
    mean_target_size: Size
    trials: Mapping[str, Item]
    people: Mapping[str, tuple[Scanpath, ...]] = field(default_factory=dict)
    set_aside: frozenset[str] = frozenset()
    folder: Path | None = None
    priors: Path | None = None
    center_bias_file: Path | None = None
    cells: Mapping[str, Cell] = field(default_factory=dict)
    """Where people named the target's quadrant and left no scanpaths, their accuracy."""

    @property
    def title(self) -> str:
        return _title(self.name)

    @property
    def key(self) -> str:
        return config_name(self.name)

    @cached_property
    def subjects(self) -> list[str]:
        names = {path.subject for paths in self.people.values() for path in paths}
        return sorted(names, key=files.natural_order)

    @cached_property
    def digest(self) -> str:
        """Of the trials' content, so that neither a file's layout nor absent scenes change it."""
        trials = sorted([item.id, item.size, item.box, item.start] for item in self.trials.values())
        return files.digest([self.limit, self.receptive_size, trials])

    @cached_property
    def subject_digests(self) -> dict[str, str]:
        content: dict[str, list[object]] = {subject: [] for subject in self.subjects}
        for image in sorted(self.people):
            for path in self.people[image]:
                points = files.digest(np.rint(path.fixations * 1e6).astype("<i8").tobytes())
                content[path.subject].append(
                    [image, points, path.found, path.frame, path.box, path.limit]
                )
        return {subject: files.digest(paths)[:16] for subject, paths in content.items()}

    @property
    def references_digest(self) -> str | None:
        return files.digest(self.subject_digests) if self.subjects else None

    def files_stamp(self) -> str:
        """Changes with the trials' pictures and categories, the priors and the centre bias."""
        pictures = [each for item in self.trials.values() for each in (item.scene, item.target)]
        others = [self.center_bias_file, *(sorted(self.priors.glob("*")) if self.priors else ())]
        stamps = [
            [str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns]
            for path in (*pictures, *others)
            if isinstance(path, Path) and path.is_file()
        ]
        return files.digest([stamps, [[item.id, item.category] for item in self.trials.values()]])

    def named_subjects(self, wanted: Collection[str]) -> list[str]:
        """The subjects meant by a user's names, in which 7 may stand for "07"."""
        by_name = {subject.lstrip("0"): subject for subject in self.subjects}
        for name in wanted:
            if name not in self.subjects and name.lstrip("0") not in by_name:
                raise unknown_name(f"subject of {self.title}", name, self.subjects)
        meant = {name if name in self.subjects else by_name[name.lstrip("0")] for name in wanted}
        return sorted(meant, key=files.natural_order)

    def with_subjects(self, wanted: Collection[str]) -> SearchData:
        kept = set(self.named_subjects(wanted))
        people = {
            image: tuple(path for path in paths if path.subject in kept)
            for image, paths in self.people.items()
        }
        return replace(self, people=people)

    def pictures(self, item: Item) -> dict[str, Any]:
        """The `image` and the `target` of the trial's row, each None where its file is absent."""
        return {"image": _cell(item.scene, item.size), "target": _cell(item.target)}

    def photograph(self, item: Item) -> str:
        """The same for two trials on one photograph, whatever their names."""
        if self.key == "cocosearch18":  # ViSioNS raised the first digit for a second target.
            return item.id[1:]
        is_file = isinstance(item.scene, Path) and item.scene.is_file()
        return files.digest(pixels(item.scene).tobytes()) if is_file else item.id

    def scene(self, item: Item) -> Pixels:
        if not is_present(item.scene):
            raise SightbenchError(self.no_scene(item))
        return pixels(item.scene, item.size)

    def no_scene(self, item: Item) -> str:
        return f"{item.scene}: there is no such scene. {self.advice(Path(str(item.scene)))}"

    def advice(self, absent_scene: Path) -> str:
        source = SCENE_SOURCES.get(self.key)
        fetch = f"Fetch the scenes from {source} and put them" if source else "Put the scenes"
        return f"{fetch} in {absent_scene.parent}. Scoring works without them."

    def target(self, item: Item) -> Pixels | None:
        return pixels(item.target) if item.target and is_present(item.target) else None

    def saliency_file(self, item: Item) -> Path | None:
        if self.priors is None:
            return None
        exact = self.priors / item.id
        for path in (exact, *(exact.with_suffix(kind) for kind in (".png", ".jpg", ".jpeg"))):
            if path.is_file():
                return path
        raise SightbenchError(
            f"{self.priors} has no saliency map for {item.id}. Add a grey picture of that name."
        )


def _title(name: str) -> str:
    return re.sub(r"[ _]dataset$", "", name, flags=re.IGNORECASE)


def config_name(name: str) -> str:
    """A dataset's name as a config: "COCO-Search18 Dataset" gives "cocosearch18"."""
    return re.sub(r"\W+", "", _title(name)).casefold() or "unnamed"


def quadrant_of(x: float, y: float, size: Size) -> int:
    return 1 + int(x >= size[1] / 2) + 2 * int(y >= size[0] / 2)


def target_quadrant(item: Item) -> int:
    top, left, bottom, right = item.box
    return quadrant_of((left + right) / 2, (top + bottom) / 2, item.size)


def is_present(picture: Picture) -> bool:
    return not isinstance(picture, Path) or picture.is_file()


def encoded(picture: Picture) -> bytes:
    """The picture as a file's content."""
    if isinstance(picture, Path):
        return files.read_bytes(picture)
    return file_content(picture(), compress_level=3)


def _cell(picture: Picture | None, size: Size | None = None) -> dict[str, Any] | None:
    """A scene takes the size that its box and fixations refer to."""
    if not picture or not is_present(picture):
        return None
    if isinstance(picture, Path) and size:
        with suppress(OSError):  # A corrupt file is reported when it is decoded.
            if open_picture(picture, picture).size != size[::-1]:
                picture = partial(Image.fromarray, pixels(picture, size))
    return {"bytes": encoded(picture), "path": None}


def pixels(
    picture: Picture, size: Size | None = None, *, grey: bool = False, name: object = None
) -> Pixels:
    try:
        image = open_picture(picture, picture) if isinstance(picture, Path) else picture()
        if image.mode.startswith("I"):
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        image = image.convert("L" if grey or image.mode in ("1", "L", "LA") else "RGB")
    except (OSError, SyntaxError, ValueError) as error:
        raise SightbenchError(
            f"{name or picture} is a corrupt image. Save it again as PNG or JPEG."
        ) from error
    if size and image.size != size[::-1]:
        check_area(size[0] * size[1], f"The size stated for {picture}")
        image = image.resize(size[::-1], Image.Resampling.BILINEAR)
    return np.array(image)


def second_uses(items: Mapping[str, Item]) -> dict[str, str]:
    """The trials on an earlier trial's photograph, each with that trial.

    COCO-Search18 uses some photographs for two targets, and ViSioNS raises their first digit.
    """
    renamed = (image for image in items if image[:12].isdigit() and image[0] != "0")
    return {image: f"0{image[1:]}" for image in renamed if f"0{image[1:]}" in items}


def trial_finder(
    items: Mapping[str, Item], set_aside: Iterable[str], kind: str = "image"
) -> Callable[[str, str, str], tuple[str, bool]]:
    """As `NameFinder.find`, with the task as a third argument, or else the folder in the name.

    The function also tells whether either of them named a kind of target.
    """
    images = NameFinder([*items, *set_aside], kind)
    tasks = {image: name_key(item.category) for image, item in items.items() if item.category}
    known = set(tasks.values())
    by_photograph = {
        (first, tasks.get(image)): image for image, first in second_uses(items).items()
    }

    def find(name: str, place: str, task: str) -> tuple[str, bool]:
        image = images.find(name, place)
        folder = "" if name in items else PurePosixPath(name.replace("\\", "/")).parent.name
        key = name_key(task or folder)
        if key not in known or tasks.get(image, key) == key:
            return image, key in known
        if (image, key) not in by_photograph:
            raise SightbenchError(
                f"{place}: the task is {task or folder!r}, but the target in {image} is "
                f"{items[image].category!r}. Remove this scanpath, or check the dataset."
            )
        return by_photograph[image, key], True

    return find
