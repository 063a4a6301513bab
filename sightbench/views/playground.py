"""Trying a track out by hand. Each track has a module `playground`.

A playground keeps nothing about a visitor. All that they have chosen or done is in the page's
address, so a view survives a reload, and a click always belongs to the view that it was made in.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from sightbench.views.gallery import ShownEntry
from sightbench.views.item_view import ItemView, address

UPLOAD = "upload"
"""The subject for which the visitor brings a picture."""


@dataclass(frozen=True)
class Slider:
    """A number that the visitor may set for one subject."""

    subject: str
    name: str
    label: str
    low: float
    high: float
    step: float
    default: float

    def nearest(self, text: str) -> float:
        """The setting nearest to the number in an address, or else the default."""
        with suppress(ValueError):
            if math.isfinite(value := float(text)):
                steps = round((min(max(value, self.low), self.high) - self.low) / self.step)
                return round(self.low + steps * self.step, 9)
        return self.default


@dataclass(frozen=True)
class PlayRequest:
    """One view of a playground. With the subject `UPLOAD` there is a `picture`.

    `fields` is the whole address. `load` makes a new instance of a model, by name. Slow parts
    may be left out, and marked as pending, unless the view has to be `complete`.
    """

    subject: str
    model: str
    load: Callable[[str], Any]
    sliders: Mapping[str, float] = field(default_factory=dict)
    picture: Path | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    entries: Callable[[], Mapping[str, ShownEntry]] = dict
    complete: bool = True

    def link(self, **changes: object) -> str:
        return address(self.fields, **changes)

    def count(self, name: str, default: int = 0) -> int:
        """A field that holds a whole number."""
        text = self.fields.get(name, "")
        return int(text[:9]) if text.isdecimal() else default

    def point(self, name: str, size: tuple[int, ...]) -> tuple[int, int] | None:
        """The pixel (x, y) of a field "0.25,0.5", which is in fractions of the width and height."""
        with suppress(ValueError, OverflowError):
            x, y = map(float, self.fields.get(name, "").split(","))
            height, width = size[:2]
            return min(max(int(x * width), 0), width - 1), min(max(int(y * height), 0), height - 1)
        return None


class Playground(ABC):
    subject_noun: ClassVar[str]
    subjects: ClassVar[Mapping[str, str]]
    """What there is to try, each with its label."""
    sliders: ClassVar[Sequence[Slider]] = ()
    models: ClassVar[Sequence[str]] = ()
    """The built-in models on offer. They are quick, and need neither torch nor a download."""
    model_noun: ClassVar[str] = "Model"
    state: ClassVar[Sequence[str]] = ()
    """The fields that its own links set. They are kept when a model or slider changes."""

    @abstractmethod
    def play(self, request: PlayRequest) -> Sequence[ItemView]:
        """What to show, from top to bottom."""
