"""A stimulus with what people saw in it, and a set of them. Nothing here holds an image."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, astuple, dataclass, field
from functools import cached_property

import numpy as np

from sightbench.core.files import digest
from sightbench.loaders.brightness.human import Finding

VERSION = "1.0.0"


@dataclass(frozen=True)
class Matches:
    """An image's place in a matching experiment, and each observer's effect in its `condition`.

    The images of a condition are numbered by `sample`, as noise masks are. Where the two targets
    are shown in separate images, `stands_for` says which of them the image's one target is.
    `observers` names the `effects`, in the same order in every condition, where that is known.
    """

    condition: str
    effects: tuple[float | None, ...]
    sample: int = 0
    stands_for: int | None = None
    observers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Choices:
    """Of `total` choices of the lighter target, `first` were of target 1."""

    first: int
    total: int
    pixel_difference: float
    """The mean intensity of target 1 minus that of target 2."""
    by_observer: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Each observer's `first` and `total`, where it is known who answered."""


@dataclass(frozen=True)
class Item:
    """One image. A `turned` one is rotated by 180° and has its target numbers exchanged.

    In figures it lies on the curve `group`, at `level`. `drawn_by` gives the image and the mask
    before any turning, where stimupy does not, and `content` is a digest of a user's own.
    A user's own also has the `border_difference` of its targets: the first's minus the second's.
    """

    collection: str
    name: str
    ppd: float
    finding: Finding = field(default_factory=Finding)
    parameters: Mapping[str, float] = field(default_factory=dict)
    turned: bool = False
    transposed: bool = False
    matches: Matches | None = None
    choices: Choices | None = None
    group: str = ""
    level: float | None = None
    drawn_by: Callable[[], tuple[np.ndarray, np.ndarray]] | None = field(
        default=None, compare=False
    )
    content: str = ""
    border_difference: float = 0.0
    votes_by_observer: Mapping[str, int] = field(default_factory=dict)
    """Before any turning: 1 for target 1, -1 for target 2, and 0 for neither."""

    @property
    def stimulus(self) -> str:
        """The id that its copies share. A user's own stimuli have no collection."""
        return f"{self.collection}-{self.name}" if self.collection else self.name

    @property
    def id(self) -> str:
        return self.stimulus + "-turned" * self.turned + "-transposed" * self.transposed

    @property
    def is_copy(self) -> bool:
        return self.turned or self.transposed

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The targets that are compared."""
        return [(first, first + 1) for first in range(1, self.finding.targets, 2)]

    @property
    def expected_sign(self) -> int | None:
        sign = self.finding.expected_sign
        return -sign if sign and self.turned else sign


@dataclass(frozen=True, eq=False)
class StimulusSet:
    """The images of a config, or of a user's experiment.

    `ceilings` has those that are fixed, by score. `extras` are run and scored with the items, but
    an entry is complete without them.
    """

    config: str
    items: tuple[Item, ...]
    ceilings: Mapping[str, float] = field(default_factory=dict)
    extras: tuple[Item, ...] = ()

    @cached_property
    def by_id(self) -> dict[str, Item]:
        return {item.id: item for item in (*self.items, *self.extras)}

    @cached_property
    def digest(self) -> str:
        """Names the images. What people see in them has a digest of its own."""
        drawn = [
            [item.id, item.ppd, dict(item.parameters), *filter(None, [item.content])]
            for item in self.items
        ]
        return digest([VERSION, drawn])

    @cached_property
    def references_digest(self) -> str:
        findings = [asdict(item.finding) for item in self.items]
        # The last field of each says who answered.
        sizes = [astuple(seen)[:-1] for i in self.items for seen in (i.matches, i.choices) if seen]
        return digest([*findings, *sizes])

    def named(self, text: str) -> list[Item]:
        """The item with this id, or else those as drawn with this name, in any letter case."""
        return self._index.get(text.casefold(), [])

    @cached_property
    def _index(self) -> dict[str, list[Item]]:
        names: dict[str, list[Item]] = {}
        for item in self.items:
            if not item.is_copy:
                names.setdefault(item.name.casefold(), []).append(item)
        return names | {key.casefold(): [item] for key, item in self.by_id.items()}
