"""`guided`, a learned searcher that is not given the box, and its cut-down forms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.ndimage import gaussian_filter

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.grid import (
    CELLS,
    COLUMNS,
    ROWS,
    block_maxima,
    block_means,
    standardised,
    target_of,
)
from sightbench.baselines.search.loglinear import LogLinear
from sightbench.baselines.search.saliency import Prior, check_prior, saliency_cells
from sightbench.baselines.search.similarity import (
    BLOCKS,
    Similarity,
    similarity_blocks,
    similarity_named,
)
from sightbench.core.errors import SightbenchError
from sightbench.core.progress import progress
from sightbench.metrics.search.maps import UNIFORM_SHARE
from sightbench.metrics.search.scanpaths import CELL, GRID, Fixations, Size, as_fixations, cells
from sightbench.tracks.search.protocol import TrainingTrial, Trial

_DOWN, _ACROSS = (ROWS + 0.5) / GRID[0] * 2 - 1, (COLUMNS + 0.5) / GRID[1] * 2 - 1
_PLACES = {
    "row": _DOWN,
    "row²": _DOWN**2,
    "row⁴": _DOWN**4,
    "column²": _ACROSS**2,
    "column⁴": _ACROSS**4,
}
_SALIENCY = ("log saliency", "root saliency", "broad saliency")
_SIMILARITY = (
    "at best match",
    "near best match",
    "around best match",
    "similarity",
    "broad similarity",
    "mean similarity",
)
_UNFITTED_WEIGHTS = {
    "row²": -1.0,
    "column²": -1.0,
    "log saliency": 0.5,
    "near best match": 1.0,
    "similarity": 0.25,
}
_OTHERS_SD_CELLS, _OTHERS_POWER = 1.0, 0.3
_UNFITTED = "It was not fitted, for want of human scanpaths, and keeps its initial weights."


@dataclass
class Habit:
    """How the eyes move in any scene. Without `history` it knows only the current fixation."""

    history: bool = True

    role: ClassVar[str] = "trivial"
    frame: ClassVar[Size] = GRID
    receptive_size: ClassVar[Size] = CELL
    sampled: ClassVar[bool] = True
    parallel: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.history, bool):
            raise SightbenchError(f"history is {self.history!r}. Give True or False.")
        initial = [_UNFITTED_WEIGHTS.get(name, 0.0) for name in self._inputs()]
        self._model = LogLinear(initial)
        self.notes = [_UNFITTED]

    @property
    def weights(self) -> np.ndarray:
        return self._model.weights

    def fit(self, training_trials: Sequence[TrainingTrial]) -> None:
        scanpaths = [seen.scanpaths for seen in training_trials]
        if not self.history:
            scanpaths = [
                tuple(path[at : at + 2] for path in paths for at in range(len(path) - 1))
                for paths in scanpaths
            ]
        self.notes = [] if training_trials else [_UNFITTED]
        scenes = progress(training_trials, "Preparing the scenes to fit on", unit="scene")
        self._model.fit([self._stacked(seen.trial) for seen in scenes], scanpaths)

    def start(self, trial: Trial) -> None:
        self._scene_maps = self._stacked(trial)

    def priority(self, fixations: Fixations) -> np.ndarray:
        return self._model.predict(self._scene_maps, fixations if self.history else fixations[-1:])

    def _stacked(self, trial: Trial) -> np.ndarray:
        maps = self._maps(trial)
        return np.column_stack([maps[name].ravel() for name in self._inputs()]).astype(np.float32)

    def _inputs(self) -> tuple[str, ...]:
        return tuple(_PLACES)

    def _maps(self, trial: Trial) -> dict[str, np.ndarray]:
        return _PLACES


@dataclass
class Template(Habit):
    """`Habit`, and the place where the target's picture correlates best with the scene."""

    def accepts(self, trial: Trial) -> bool:
        return trial.target is not None

    def _inputs(self) -> tuple[str, ...]:
        return (*_PLACES, "near best match")

    def _maps(self, trial: Trial) -> dict[str, np.ndarray]:
        return _PLACES | _similarity_maps(similarity_named("correlation"), trial)


@dataclass
class Guided(Habit):
    """`Habit`, saliency, and similarity to the target.

    `similarity` is "correlation", "ssim", "ivsn", "elm" (these two with any timm `backbone`), a
    `Similarity` of your own, or None for none. The `prior` "flat" leaves saliency out.
    """

    similarity: str | Similarity | None = "correlation"
    prior: Prior = "auto"
    backbone: str | Backbone | None = None

    role: ClassVar[str] = "model"

    def __post_init__(self) -> None:
        check_prior(self.prior)
        self._similarity = None
        if self.similarity is not None or self.backbone is not None:
            self._similarity = similarity_named(self.similarity or "none", self.backbone)
        else:
            self.name = "guided (no likeness)"
        self.trained_on = getattr(self._similarity, "trained_on", "")
        self.revision = getattr(self._similarity, "revision", None)
        super().__post_init__()

    def accepts(self, trial: Trial) -> bool:
        return self._similarity is None or trial.target is not None

    def _inputs(self) -> tuple[str, ...]:
        return (*_PLACES, *_SALIENCY, *(() if self._similarity is None else _SIMILARITY))

    def _maps(self, trial: Trial) -> dict[str, np.ndarray]:
        saliency, note = saliency_cells(trial, self.prior)
        if note not in self.notes:
            self.notes.append(note)
        logs = np.log(CELLS * saliency + 0.05)
        views = (logs, np.sqrt(saliency), gaussian_filter(logs, 2))
        maps = _PLACES | dict(zip(_SALIENCY, map(standardised, views), strict=True))
        return (
            maps if self._similarity is None else maps | _similarity_maps(self._similarity, trial)
        )


@dataclass
class OtherPeople(Guided):
    """The ceiling of `gain`: `Guided`, times the density of where the others looked in the scene.

    The density leaves out their starting fixations, and is raised to the power 0.3.
    """

    role: ClassVar[str] = "reference"
    reference: ClassVar[bool] = True

    def start(self, trial: Trial) -> None:
        if getattr(self, "_scene", None) != trial.id:  # It is started once for each person.
            super().start(trial)
            self._scene = trial.id
        points = np.vstack([as_fixations([]), *(path[1:] for path in trial.others or ())])
        counts = np.bincount(cells(points, GRID, GRID), minlength=CELLS).reshape(GRID)
        density = gaussian_filter(counts / max(len(points), 1), _OTHERS_SD_CELLS, mode="constant")
        self._others = (density + UNIFORM_SHARE / CELLS) ** _OTHERS_POWER

    def priority(self, fixations: Fixations) -> np.ndarray:
        return super().priority(fixations) * self._others


def _similarity_maps(similarity: Similarity, trial: Trial) -> dict[str, np.ndarray]:
    blocks = similarity_blocks(similarity, trial, size_in_scene(trial))
    row, column = best_match(blocks)
    squares = (ROWS - row) ** 2 + (COLUMNS - column) ** 2 if np.ptp(blocks) else np.inf + ROWS
    bumps = [height * np.exp(-squares / (2 * sd**2)) for height, sd in ((3, 0.6), (3, 1.2), (2, 3))]
    best = block_maxima(blocks)
    views = (best, gaussian_filter(best, 1.5), block_means(blocks))
    return dict(zip(_SIMILARITY, [*bumps, *map(standardised, views)], strict=True))


def best_match(blocks: np.ndarray) -> np.ndarray:
    """The row and the column of a similarity map's peak, in cells."""
    return np.asarray((np.array(divmod(blocks.argmax(), BLOCKS[1])) + 0.5) * GRID / BLOCKS - 0.5)


def size_in_scene(trial: Trial) -> Size:
    """That of the target's picture, unless it is too large to be at the scene's scale."""
    height, width = target_of(trial).shape[:2]
    at_scale = 2 * height <= trial.size[0] and 2 * width <= trial.size[1]
    return (height, width) if at_scale else trial.mean_target_size
