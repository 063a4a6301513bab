"""What a search model gets and what it returns.

A model has `start` and `priority` (a `Searcher`), or `scanpaths` (a `ScanpathModel`), or for
`burden2025` alone `name_quadrant` (a `QuadrantModel`). All else is optional: the attributes of
`Declarations`, and these methods.

    fit(training_trials)
        Learn from a list of `TrainingTrial`. A copy of the model is fitted on each of two folds
        and scored on the other. It is not called on a dataset without human scanpaths.
    accepts(trial) -> bool
        False for a trial that the model cannot run, such as one without a category.
    next_fixation(fixations, rng) -> (x, y)
        Pick the next fixation of a free search, in the frame, with the track's seeded generator.

As on every track, a model may have `name`, `role`, `trained_on` and `notes`. Here `notes`, a
sentence or a list of them, is read after every trial, and each goes into the submission once.

With `parallel = True` its trials run on all cores, and otherwise only if `workers` is given.

Fixations are (x, y), that is (column, row), from the top left. Sizes are (height, width), and
boxes (top, left, bottom, right).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationInfo, field_validator

from sightbench.core.models import ModelDeclarations
from sightbench.metrics.search.scanpaths import Box, Fixations, Size

Pixels = NDArray[np.uint8]

QUADRANTS = {1: "top left", 2: "top right", 3: "bottom left", 4: "bottom right"}


def _absent(*_: object) -> None:
    return None


@dataclass(frozen=True)
class Sources:
    """Readers of a trial's pictures. They hold the picture alone, and decode it on demand."""

    scene: Callable[[], Pixels]
    target: Callable[[], Pixels | None] = _absent
    saliency: Callable[[], Pixels | None] = _absent
    center_bias: Callable[[Size], NDArray[np.float64] | None] = _absent


@dataclass(frozen=True, eq=False)
class Trial:
    """One scene and the target to find in it."""

    id: str
    size: Size
    """The scene's size in pixels."""
    frame: Size
    """The size of the scene in the model's units. `start`, `box` and all fixations use them."""
    receptive_size: Size
    """The window of the hit test, in the frame."""
    start: tuple[int, int]
    """The first fixation of a free search, (x, y) in the frame. People start elsewhere."""
    limit: int
    """The most fixations in a free search, the starting one included."""
    mean_target_size: Size
    """The dataset's mean target size in pixels."""
    sources: Sources = field(repr=False)
    target_category: str | None = None
    box: Box | None = None
    """The target's box in the frame, both corners inside it. None unless `given_box`."""
    box_px: Box | None = None
    """The same in the scene's pixels, with bottom = top + height. None unless `given_box`."""
    others: tuple[Fixations, ...] | None = None
    """For a `reference` model, everyone's fixations on this scene except those of the person
    who is being followed, in order of subject. In the scene's own frame they are as recorded."""

    @cached_property
    def scene(self) -> Pixels:
        """Values from 0 to 255, shaped (height, width) if grey and (height, width, 3) if not."""
        return self.sources.scene()

    @cached_property
    def target(self) -> Pixels | None:
        """A picture of the target, grey or in colour as it is stored, if the dataset has one."""
        return self.sources.target()

    @cached_property
    def saliency(self) -> Pixels | None:
        """The stored saliency prior, a grey picture at its stored size, if there is one."""
        return self.sources.saliency()

    def center_bias(self, size: Size) -> NDArray[np.float64] | None:
        """The free-viewing centre bias as a distribution of that size, if its data is there."""
        return self.sources.center_bias(size)


@dataclass(frozen=True, eq=False)
class TrainingTrial:
    """A trial with people's scanpaths, as the model would follow them in its frame."""

    trial: Trial
    scanpaths: tuple[Fixations, ...]
    """One (n, 2) array a person, n ≥ 2, of whole numbers inside the frame."""


@runtime_checkable
class Searcher(Protocol):
    def start(self, trial: Trial) -> None:
        """Look at a new trial. It is called again for each scanpath if the searcher needs that."""

    def priority(self, fixations: Fixations) -> ArrayLike:
        """A map for the next fixation, given those so far.

        `fixations` has shape (n, 2), n ≥ 1: (x, y) in the frame, oldest first, as floats that
        are whole numbers inside the frame. The map covers the scene, top row first, and may have
        any shape. Its values are finite and not negative, and need not add up to 1. With
        `log_density = True` they are natural logs instead.

        The result must depend only on the trial and `fixations`. Each scanpath comes from its
        first fixation on, so a searcher may keep state along it.
        """


@runtime_checkable
class ScanpathModel(Protocol):
    def scanpaths(self, trial: Trial) -> Sequence[ArrayLike]:
        """One or more whole scanpaths, each (n, 2) of (x, y) in the frame, from `trial.start` on.

        The track ends each at its first hit, or at the limit.
        """


@runtime_checkable
class QuadrantModel(Protocol):
    """If it also has `name_quadrants(images, targets)`, that gets up to 20 displays in one call."""

    def name_quadrant(self, image: Pixels, target: str) -> int | None:
        """Say where the target is, as people did.

        Args:
            image: The display, 8-bit RGB of shape (400, 400, 3).
            target: What to find, such as "the red digit 2" or "the largest circle".

        Returns:
            1 for top left, 2 top right, 3 bottom left, 4 bottom right. None counts as wrong.
        """


def makes_fixations(model: object) -> bool:
    return isinstance(model, Searcher | ScanpathModel)


class Declarations(ModelDeclarations):
    """The attributes that a model may set on itself, with the values assumed where it does not."""

    frame: Size | None = None
    """The model's units, such as (24, 32) for a grid. None stands for the scene's pixels."""
    receptive_size: Size | Literal["target"] | None = None
    """The window of the hit test, in the frame. None is the dataset's, scaled to the frame, and
    "target" is the smaller side of the dataset's mean target size, scaled likewise."""
    given_box: bool = False
    """The model is told where the target is, and so goes on a board of its own."""
    log_density: bool = False
    """`priority` gives natural logs of a density, or logits. Minus infinity stands for zero."""
    sampled: bool = False
    """Free search draws each fixation from the map, where it would go to the first maximum."""
    free_search: bool = True
    """False for a row that only predicts people's fixations and makes no scanpaths."""
    ignores_history: bool = False
    """`priority` gives the same map whatever the fixations, so the track asks for it once."""
    reference: bool = False
    """The model is fitted on the scored scene: `start` is called once a person, with
    `trial.others`. It makes no scanpaths and takes no rank."""

    @field_validator("frame", "receptive_size", mode="before")
    @classmethod
    def _as_size(cls, value: Any, info: ValidationInfo) -> object:
        if value is None or (info.field_name, str(value)) == ("receptive_size", "target"):
            return value
        sides = np.asarray(value if np.ndim(value) else [value, value])
        if sides.shape != (2,) or sides.dtype.kind not in "iu" or (sides < 1).any():
            raise ValueError("give (height, width) as whole numbers from 1, such as (24, 32)")
        return int(sides[0]), int(sides[1])
