"""Names of images and people, as users retype them."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import PurePosixPath

from sightbench.core.errors import SightbenchError, unknown_name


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
