"""What an upload may say about itself on a board."""

from __future__ import annotations

import dataclasses
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from sightbench.board.senders import printable
from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError
from sightbench.core.result import with_model

_PEOPLE = ("people", "person", "human", "humans", "human observers", "human subjects", "ceiling")
_KINDS_OF_FILE = {
    *("answers", "choices", "data", "fixations", "maps", "output", "predictions", "results"),
    *("scanpaths", "submission", "template", "values"),
}
# Cyrillic and Greek letters that are drawn like the Latin ones below them.
_LOOKALIKES = str.maketrans(
    "авсԁеһніјкморԛѕтухαβεικνορτυχ",
    "abcdehhijkmopqstyxabeikvoptux",
)


def reserved_names(baselines: Iterable[Entry]) -> frozenset[str]:
    return frozenset(map(_skeleton, [*_PEOPLE, *(entry.name for entry in baselines)]))


def as_shown(entry: Entry, reserved: frozenset[str]) -> Entry:
    """An upload has a role only once it is verified, and never a baseline's name or people's."""
    if entry.baseline:
        return entry
    name = printable(entry.name) or "unnamed"
    if _skeleton(name) in reserved:
        name += f" (by {entry.submitter})" if entry.submitter else " (upload)"
    role = entry.role if entry.verified else "model"
    if (name, role) == (entry.name, entry.role):
        return entry
    return dataclasses.replace(entry, result=with_model(entry.result, name=name, role=role))


def name_from(path: Path) -> str:
    """The model's name for a plain file that was sent without one."""
    if "".join(filter(str.isalpha, path.stem.casefold())) in _KINDS_OF_FILE:
        raise SightbenchError(
            f"{path.name} does not say which model it is from. Give the model's name (--name)."
        )
    return path.resolve().name if path.is_dir() else path.stem


def _skeleton(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).casefold().translate(_LOOKALIKES)
    return "".join(filter(str.isalnum, plain))
