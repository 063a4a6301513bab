"""Trying a track out by hand. Each track has a module `playground`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from sightbench.report.exhibits import Exhibit
from sightbench.tracks.exploring import Entrant

Memory = TypeVar("Memory")

UPLOAD = "upload"
"""The subject for which the visitor brings a picture."""


@dataclass(frozen=True)
class Dial:
    """A number that the visitor may set for one subject."""

    subject: str
    name: str
    label: str
    low: float
    high: float
    step: float
    default: float

    def nearest(self, value: object) -> float:
        """The setting nearest to what a visitor typed."""
        if not isinstance(value, int | float) or not math.isfinite(value):
            return self.default
        steps = round((min(max(value, self.low), self.high) - self.low) / self.step)
        return round(self.low + steps * self.step, 9)


class Click(NamedTuple):
    """The drawing's number, and the point in shares of its width and height, from the top left."""

    drawing: int
    x: float
    y: float

    @classmethod
    def checked(cls, drawing: Any, x: Any, y: Any) -> Click | None:
        """From a browser's report. A key press has no point, and may give one outside."""
        if not (isinstance(drawing, int) and drawing >= 0):
            return None
        x, y = (min(1, max(0, at)) if isinstance(at, int | float) else 0 for at in (x, y))
        return cls(drawing, x, y)

    def pixel(self, size: tuple[int, ...]) -> tuple[int, int]:
        """(x, y) in a picture of this height and width."""
        return min(int(self.x * size[1]), size[1] - 1), min(int(self.y * size[0]), size[0] - 1)


@dataclass(frozen=True)
class Turn(Generic[Memory]):
    """What the visitor has set and just done. With the subject `UPLOAD` there is a `picture`."""

    subject: str
    dials: Mapping[str, float] = field(default_factory=dict)
    model: Any = None
    picture: Image.Image | None = None
    click: Click | None = None
    pressed: bool = False
    memory: Memory | None = None
    entrants: Callable[[], Sequence[Entrant]] = tuple
    rng: np.random.Generator = field(default_factory=np.random.default_rng)


class Playground(ABC, Generic[Memory]):
    """All visitors share one, so what it knows of a visitor goes in the memory that it returns."""

    subject_noun: ClassVar[str]
    subjects: ClassVar[Mapping[str, str]]
    """What there is to try, each with its label."""
    dials: ClassVar[Sequence[Dial]] = ()
    models: ClassVar[Sequence[str]] = ()
    """The built-in models on offer. They are quick, and need neither torch nor a download."""
    button: ClassVar[str | None] = None

    @abstractmethod
    def play(self, turn: Turn[Memory]) -> tuple[Exhibit, Memory | None]:
        """What to show, and what to remember until this visitor's next turn."""
