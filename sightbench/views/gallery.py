"""Browsing a track's items with the entries' answers. Each track has a module `gallery`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from sightbench.core.errors import SightbenchError
from sightbench.core.result import Result
from sightbench.core.submission import Submission
from sightbench.views.item_view import ItemView

Extract = TypeVar("Extract")

ALL = "all"
"""The group of all items, which every gallery has."""
NO_ANSWER = "no answer stored"


class Outcome(NamedTuple):
    """Two entries differ on an item if they do not give the same `answer`."""

    answer: object
    wrong: bool


class ShownEntry:
    """A scored entry, whose submission is read only when its answers are shown."""

    def __init__(
        self, result: Result, read: Callable[[], Submission], name: str = "", remark: str = ""
    ) -> None:
        model = result.manifest.model
        self.result = result
        self.manifest = result.manifest
        self.name = name or model.name
        self.tag = ", ".join(filter(None, ["" if model.role == "model" else model.role, remark]))
        self._read = read
        self._extracts: dict[object, Any] = {}

    def extract(self, reader: Callable[[Submission], Extract]) -> Extract | None:
        """What `reader` takes from the submission, kept for later. None if it is lost or absent."""
        if reader not in self._extracts:
            with suppress(SightbenchError):
                self._extracts[reader] = reader(self._read())
        return self._extracts.get(reader)


class Gallery(ABC):
    """The items of one dataset, in groups. It never starts a download."""

    key: str
    title: str
    group_noun: str
    item_noun: str
    mistake = "got wrong"
    """Ends the name of a filter that begins with "Those that" and a model."""

    @abstractmethod
    def groups(self) -> Mapping[str, str]:
        """Each group's name, with its label."""

    @abstractmethod
    def items(self, group: str) -> Mapping[str, str]:
        """Each item's id, with its label."""

    @abstractmethod
    def answered_by(self, entry: ShownEntry, group: str) -> bool:
        """Whether the entry is for this group's data, going by its result alone."""

    @abstractmethod
    def view(self, item: str, entries: Sequence[ShownEntry]) -> ItemView:
        """The item, with the answers of people and of these entries."""

    def example(self, part: str, entries: Sequence[ShownEntry]) -> str:
        """The item that shows how the entries differ on a row of their results' `parts`."""
        return part

    def group_of(self, item: str) -> str:
        """The group in which an item opens, or the gallery itself if the item is unknown."""
        return ALL

    def outcomes(self, entry: ShownEntry, group: str) -> Mapping[str, Outcome]:
        """By item, for those that the entry answered. Explore filters by them."""
        return {}

    def observers(self, item: str) -> Mapping[str, str]:
        """The people whose own response to the item can be replayed, each with a label."""
        return {}

    def replay(self, item: str, observer: str, entry: ShownEntry | None) -> ItemView:
        """One of the `observers` beside the entry."""
        raise NotImplementedError
