"""What an upload may say about itself on a board."""

from __future__ import annotations

import dataclasses
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

from sightbench.core.result import Result
from sightbench.core.submission import Submission
from sightbench.space.store import Entry

Holder = TypeVar("Holder", Result, Submission)

_PEOPLE = ("people", "person", "human", "humans", "human observers", "human subjects")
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


def with_model(holder: Holder, **changes: object) -> Holder:
    """A copy in which these fields of the model are changed."""
    model = holder.manifest.model.model_copy(update=changes)
    return dataclasses.replace(holder, manifest=holder.manifest.model_copy(update={"model": model}))


def printable(text: str) -> str:
    """One line, without the characters that steer a terminal or turn the text round."""
    return "".join(filter(str.isprintable, " ".join(text.split()))).strip()


def _skeleton(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).casefold().translate(_LOOKALIKES)
    return "".join(filter(str.isalnum, plain))
