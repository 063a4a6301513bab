"""Names of images and people, as users retype them."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import PurePosixPath

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.text import name_key
from sightbench.loaders.search.data import Item


def tidied(name: str) -> str:
    """Without the differences that no reader sees: kinds of space, and ways to write an accent."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def image_finder(known: Iterable[str], kind: str = "image") -> Callable[[str, str], str]:
    """Finds the image meant by a name that may have a folder, another case or no extension.

    The function takes the name, and its place for a message.
    """
    names = set(known)

    @cache
    def loosely() -> dict[str, set[str]]:
        spellings: dict[str, set[str]] = {}
        for name in names:
            for form in (name, PurePosixPath(name).stem):
                spellings.setdefault(folded(form), set()).add(name)
        return spellings

    def identify(name: str, place: str) -> str:
        if name in names:
            return name
        matches = loosely().get(folded(name.replace("\\", "/").rpartition("/")[2]), set())
        if len(matches) != 1:
            hint = "Fix the name, or check that this is the right dataset."
            raise SightbenchError(f"{place}: {unknown_name(kind, name, names, hint)}")
        return next(iter(matches))

    return identify


def second_uses(items: Mapping[str, Item]) -> dict[str, str]:
    """The trials on an earlier trial's photograph, each with that trial.

    COCO-Search18 uses some photographs for two targets, and ViSioNS raises their first digit.
    """
    renamed = (image for image in items if image[:12].isdigit() and image[0] != "0")
    return {image: f"0{image[1:]}" for image in renamed if f"0{image[1:]}" in items}


def trial_finder(
    items: Mapping[str, Item], set_aside: Iterable[str], kind: str = "image"
) -> Callable[[str, str, str], tuple[str, bool]]:
    """As `image_finder`, with the task as a third argument, or else the folder in the name.

    The function also tells whether either of them named a kind of target.
    """
    identify = image_finder([*items, *set_aside], kind)
    tasks = {image: name_key(item.category) for image, item in items.items() if item.category}
    known = set(tasks.values())
    by_photograph = {
        (first, tasks.get(image)): image for image, first in second_uses(items).items()
    }

    def find(name: str, place: str, task: str) -> tuple[str, bool]:
        image = identify(name, place)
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
