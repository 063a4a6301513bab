"""Rows that show what a CVR score is worth without any reasoning."""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr.cues import cue_scores
from sightbench.loaders.cvr.quadrilaterals import CORNERS, POSES, panel
from sightbench.tracks.cvr.protocol import Panels, Problems


@dataclass
class Chance:
    """Guesses in every regime. Without `learns` it guesses once, for a board without training."""

    seed: int = 0
    learns: bool = True
    role = "trivial"
    parallel = True
    _streams: dict[str, np.random.Generator] = field(default_factory=dict, init=False, repr=False)
    _regime: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int) or self.seed < 0:
            raise SightbenchError(f"chance's seed is {self.seed!r}. Give a whole number from 0.")

    @property
    def fit(self) -> Callable[[Problems, Problems], None] | None:
        return self._fit if self.learns else None

    def _fit(self, train: Problems, validation: Problems) -> None:
        self._regime = len(train)

    def choose(self, panels: Panels, task: str) -> NDArray[np.float64]:
        if task not in self._streams:
            entropy = [self.seed, self._regime, zlib.crc32(task.encode())]
            self._streams[task] = np.random.default_rng(entropy)
        return self._streams[task].random((len(panels), 4))


class Cues:
    """Picks the panel that stands out most in one cue: the best on the task's training problems.

    For a task without any, it adds up all cues.
    """

    role = "trivial"
    parallel = True

    def __init__(self) -> None:
        self._best_cue: dict[str, int] = {}

    def fit(self, train: Problems, validation: Problems) -> None:
        credit = np.concatenate([_credit(panels, labels) for panels, labels in train.batches()])
        tasks = np.array(train.tasks)
        for task in np.unique(tasks):
            self._best_cue[str(task)] = int(credit[tasks == task].sum(axis=0).argmax())

    def choose(self, panels: Panels, task: str) -> NDArray[np.float64]:
        if task not in self._best_cue:
            return _measured(panels).sum(axis=1)
        return _measured(panels)[:, self._best_cue[task]]


class InkOverlap:
    """Picks the panel whose ink, pixel by pixel, has the least cosine similarity to the others'."""

    role = "trivial"

    def choose(self, panels: Panels, task: str) -> NDArray[np.float64]:
        ink = _ink(panels).reshape(len(panels), 4, -1)
        unit = ink / np.maximum(np.linalg.norm(ink, axis=2, keepdims=True), 1)
        return -(unit @ unit.mT).sum(axis=2)


@dataclass
class Moments:
    """Describes a shape by three numbers that ignore its pose, blurs them, and picks the outlier.

    They are the sizes of the ink's complex moments 2 to 4, standardised over the quadrilaterals.
    """

    noise: float = 0.5
    role = "trivial"
    notes = "Its noise was chosen on the people's data of quadrilaterals."

    def choose(self, panels: Panels, task: str) -> NDArray[np.float64]:
        moments = _moments(panels.reshape(-1, *panels.shape[2:])).reshape(-1, 4, 3)
        noise = [
            np.random.default_rng(zlib.crc32(each.tobytes())).normal(size=(4, 3)) for each in panels
        ]
        seen = moments / _spread_of_moments() + self.noise * np.array(noise)
        return np.linalg.norm(seen - seen.mean(axis=1, keepdims=True), axis=2)


def _ink(panels: Panels) -> NDArray[np.float32]:
    darkest = np.minimum(np.minimum(panels[..., 0], panels[..., 1]), panels[..., 2])
    return (255 - darkest).astype(np.float32)


def _moments(images: Panels) -> NDArray[np.float64]:
    sizes = np.zeros((len(images), 3))
    for own, ink in zip(sizes, _ink(images) / 255, strict=True):
        rows, columns = np.nonzero(ink)
        if area := (weights := ink[rows, columns]).sum():
            places = columns + 1j * rows
            places = (places - weights @ places / area) / np.sqrt(area)
            own[:] = np.abs(weights @ np.vander(places, 5, increasing=True)[:, 2:]) / area
    return sizes


@cache
def _spread_of_moments() -> NDArray[np.float64]:
    shapes = [panel(shape, pose) for shape in CORNERS for pose in range(POSES)]
    return _moments(np.array(shapes)).std(axis=0)


def _credit(panels: Panels, labels: NDArray[np.int64]) -> NDArray[np.float64]:
    """(problems, cues): 1 where the cue finds the odd panel, shared among tied panels."""
    scores = cue_scores(panels)
    top = scores == scores.max(axis=2, keepdims=True)
    return top[np.arange(len(labels)), :, labels] / top.sum(axis=2)


_last: tuple[weakref.ref[Panels], NDArray[np.float64]] | None = None


def _measured(panels: Panels) -> NDArray[np.float64]:
    """The six regimes' models get the same read-only batch in turn, so it is measured once."""
    global _last
    last = _last
    if last is None or last[0]() is not panels or panels.flags.writeable:
        last = _last = weakref.ref(panels), cue_scores(panels)
    return last[1]
