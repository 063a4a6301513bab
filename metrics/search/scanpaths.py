"""Scanpaths and their geometry: the hit test, merging, cropping and change of frame.

Coordinates are zero-based from the top left. Fixations are arrays of shape (n, 2) that hold
(x, y), that is (column, row). Sizes are (height, width), and boxes (top, left, bottom, right).
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

Size = tuple[int, int]
Box = tuple[int, int, int, int]
Fixations = NDArray[np.float64]

GRID: Size = (24, 32)
"""The frame of the Bayesian searchers, on which `gain` is measured."""
CELL: Size = (1, 1)
"""The receptive size that gives the hit test no margin."""


def as_fixations(points: ArrayLike) -> Fixations:
    return np.asarray(points, dtype=np.float64).reshape(-1, 2)


def hits(fixations: Fixations, box: Box, receptive_size: Size) -> NDArray[np.bool_]:
    """Which fixations lie in the box widened by half the receptive size, edges included."""
    top, left, bottom, right = box
    rise, reach = receptive_size[0] // 2, receptive_size[1] // 2
    x, y = fixations[:, 0], fixations[:, 1]
    return (top - rise <= y) & (y <= bottom + rise) & (left - reach <= x) & (x <= right + reach)


def merge(fixations: Fixations, receptive_size: Size) -> tuple[Fixations, NDArray[np.intp]]:
    """Join successive fixations less than half the receptive size apart at their midpoint.

    Also returns, for each merged fixation, the index of the first one that went into it.
    """
    rise, reach = receptive_size[0] / 2, receptive_size[1] / 2
    kept: list[tuple[float, float]] = []
    firsts = []
    for index, (x, y) in enumerate(fixations.tolist()):
        if kept and abs(x - kept[-1][0]) < reach and abs(y - kept[-1][1]) < rise:
            kept[-1] = ((kept[-1][0] + x) / 2, (kept[-1][1] + y) / 2)
        else:
            kept.append((x, y))
            firsts.append(index)
    return as_fixations(kept), np.array(firsts, dtype=np.intp)


def crop(fixations: Fixations, box: Box, receptive_size: Size) -> tuple[Fixations, bool]:
    """The fixations up to the first hit, and whether there is one."""
    on_target = hits(fixations, box, receptive_size)
    if not on_target.any():
        return fixations, False
    return fixations[: int(on_target.argmax()) + 1], True


def move(fixations: Fixations, source: Size, target: Size) -> Fixations:
    """Fixations in another frame, as whole numbers."""
    return np.floor(fixations / (source[1], source[0]) * (target[1], target[0]))


def move_box(box: Box, source: Size, target: Size) -> Box:
    if source == target:
        return box
    top, left, bottom, right = (
        math.floor(edge / source[side % 2] * target[side % 2]) for side, edge in enumerate(box)
    )
    return top, left, bottom, right


def cells(fixations: Fixations, frame: Size, shape: Size) -> NDArray[np.intp]:
    """The flat index of the nearest entry, for each fixation, of a map that covers the frame."""
    moved = fixations if frame == shape else move(fixations, frame, shape)
    x, y = np.clip(moved, 0, (shape[1] - 1, shape[0] - 1)).astype(np.intp).T
    return y * shape[1] + x


def outside(fixations: Fixations, frame: Size) -> NDArray[np.bool_]:
    """Which fixations lie below zero, or on or beyond the frame's far edges."""
    return np.asarray(((fixations < 0) | (fixations >= (frame[1], frame[0]))).any(axis=1))


def folds(names: Iterable[str]) -> dict[str, int]:
    """Each image's fold, 0 or 1, by even and odd position among the sorted names."""
    return {name: position % 2 for position, name in enumerate(sorted(set(names)))}


@dataclass(frozen=True, eq=False)
class Scanpath:
    """One search of one scene, by a person or a model, in a frame of its own."""

    subject: str
    fixations: Fixations
    found: bool
    frame: Size
    receptive_size: Size
    box: Box
    limit: int
    """The most fixations that the trial allowed, the starting one included."""
    durations: tuple[float, ...] = ()
    """Milliseconds, as recorded. They need not line up with merged fixations."""
    screen: Size | None = None
    """The display of a recording. No score uses it."""

    def __len__(self) -> int:
        return len(self.fixations)

    def in_frame(self, frame: Size, receptive_size: Size) -> Scanpath:
        """This scanpath moved to another frame, then merged and cropped there."""
        box = move_box(self.box, self.frame, frame)
        merged, _ = merge(move(self.fixations, self.frame, frame), receptive_size)
        fixations, _ = crop(merged, box, receptive_size)
        return replace(
            self, fixations=fixations, frame=frame, receptive_size=receptive_size, box=box
        )

    def in_pixels(self, size: Size) -> Fixations:
        """The fixations in a scene of that size. One in another frame is at its cell's centre."""
        if self.frame == size:
            return self.fixations
        return (self.fixations + 0.5) * (size[1] / self.frame[1], size[0] / self.frame[0])

    def followed(self, frame: Size, receptive_size: Size) -> tuple[Fixations, NDArray[np.intp]]:
        """The fixations that a model in `frame` follows, and the index of each in this scanpath.

        They are whole numbers inside the frame. In the scanpath's own frame none is left out.
        """
        inside = np.clip(self.fixations, 0, (self.frame[1] - 1, self.frame[0] - 1))
        if frame == self.frame:
            return np.floor(inside), np.arange(len(self))
        merged, firsts = merge(move(inside, self.frame, frame), receptive_size)
        kept, _ = crop(merged, move_box(self.box, self.frame, frame), receptive_size)
        return np.floor(kept), firsts[: len(kept)]
