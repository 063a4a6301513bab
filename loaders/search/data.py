"""A search dataset in memory: its trials, people's scanpaths, and where its pictures are."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sightbench.core import files
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.pictures import check_area, open_picture
from sightbench.core.scanpaths import Box, Scanpath, Size

VERSION = "1"
NO_CATEGORY = "TBD"
SCENE_SOURCES = {
    "interiors": "https://github.com/NeuroLIAA/sibs (MatlabCode/data_images)",
    "cocosearch18": (
        "https://drive.google.com/uc?export=download&id=1vDQbUiEF2VFNyiCfw4JhMeAyIil0cEAf "
        "(as ViSioNS renamed them; the targets are in https://github.com/NeuroLIAA/visions)"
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

    @property
    def title(self) -> str:
        return _title(self.name)

    @property
    def key(self) -> str:
        return config_name(self.name)

    @cached_property
    def subjects(self) -> list[str]:
        names = {path.subject for paths in self.people.values() for path in paths}
        return sorted(names, key=natural_order)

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
        return sorted(meant, key=natural_order)

    def with_subjects(self, wanted: Collection[str]) -> SearchData:
        kept = set(self.named_subjects(wanted))
        people = {
            image: tuple(path for path in paths if path.subject in kept)
            for image, paths in self.people.items()
        }
        return replace(self, people=people)

    def scene(self, item: Item) -> Pixels:
        if isinstance(item.scene, Path) and not item.scene.is_file():
            raise SightbenchError(
                f"{item.scene}: there is no such scene. {self.advice(item.scene)}"
            )
        return pixels(item.scene, item.size)

    def advice(self, absent_scene: Path) -> str:
        source = SCENE_SOURCES.get(self.key)
        fetch = f"Fetch the scenes from {source} and put them" if source else "Put the scenes"
        return f"{fetch} in {absent_scene.parent}. Scoring works without them."

    def target(self, item: Item) -> Pixels | None:
        return pixels(item.target) if item.target and is_present(item.target) else None

    def saliency(self, item: Item) -> Pixels | None:
        path = self.saliency_file(item)
        return None if path is None else pixels(path, grey=True)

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


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts "9" before "10"."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", name))]


def is_present(picture: Picture) -> bool:
    return not isinstance(picture, Path) or picture.is_file()


def encoded(picture: Picture) -> bytes:
    """The picture as a file's content."""
    if isinstance(picture, Path):
        return files.read_bytes(picture)
    sink = io.BytesIO()
    picture().save(sink, "PNG", compress_level=3)
    return sink.getvalue()


def pixels(picture: Picture, size: Size | None = None, *, grey: bool = False) -> Pixels:
    try:
        image = open_picture(picture, picture) if isinstance(picture, Path) else picture()
        if image.mode.startswith("I"):
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        image = image.convert("L" if grey or image.mode in ("1", "L", "LA") else "RGB")
    except (OSError, SyntaxError, ValueError) as error:
        raise SightbenchError(
            f"{picture} is not a whole picture. Save it again as PNG or JPEG."
        ) from error
    if size and image.size != size[::-1]:
        check_area(size[0] * size[1], f"The size stated for {picture}")
        image = image.resize(size[::-1], Image.Resampling.BILINEAR)
    return np.array(image)
