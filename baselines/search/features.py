"""A backbone's read-out for search: similarity of the scene's features to the target's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.grid import stretched
from sightbench.baselines.search.guided import Guided, size_in_scene
from sightbench.baselines.search.similarity import BLOCKS, similarity_blocks
from sightbench.metrics.search.scanpaths import Fixations
from sightbench.tracks.search.protocol import TrainingTrial, Trial

_VERSION = 1
_CELLS_A_TARGET = 4
_LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class FeatureSimilarity:
    """A `Similarity`: the cosine between the target's mean features and a window's, of its size.

    Each channel is first standardised over the scene. The stages' cosines are averaged.
    """

    backbone: Backbone

    keeps_scale: ClassVar[bool] = True

    @property
    def key(self) -> str:
        return f"features {_version(self.backbone)} {self.backbone.cache_key}"

    def __call__(self, scene: np.ndarray, target: np.ndarray, /) -> np.ndarray:
        cosines = stage_cosines(self.backbone, self.backbone.tiled(scene), scene, target)
        return np.asarray(np.mean(cosines, axis=0))


def _version(backbone: Backbone) -> str:
    return f"version {_VERSION}" + ", with the target on a plain field" * backbone.attends


def stage_cosines(
    backbone: Backbone, scene_maps: Sequence[np.ndarray], scene: np.ndarray, target: np.ndarray
) -> list[np.ndarray]:
    """Each stage's similarity to the target, in `BLOCKS`, from the scene's feature maps."""
    blocks = []
    for maps, wanted, stage in zip(
        scene_maps, _target_maps(backbone, target, scene), backbone.stages, strict=True
    ):
        merged = max(1, min(target.shape[:2]) // _CELLS_A_TARGET // stage.stride)
        stride = merged * stage.stride
        window = [2 * (side // stride // 2) + 1 for side in target.shape[:2]]
        cosines = Image.fromarray(
            _cosines(_coarser(maps, merged), wanted.mean(axis=(1, 2)), window)
        )
        covered = (0, 0, scene.shape[1] / stride, scene.shape[0] / stride)
        blocks.append(np.asarray(cosines.resize(BLOCKS[::-1], Image.Resampling.BILINEAR, covered)))
    return blocks


def _target_maps(backbone: Backbone, target: np.ndarray, scene: np.ndarray) -> list[np.ndarray]:
    """A network with attention sees the target in the middle of a tile of the scene's mean colour.

    In a small image its tokens have other places and other company than in a tile of the scene,
    and ViT-B then finds a patch that was cut from the scene less than half as often.
    """
    if not backbone.attends:
        return backbone.tiled(target)
    size, step = np.array(target.shape[:2]), backbone.network.step
    field = np.empty((*np.maximum(size, backbone.tile), *target.shape[2:]), target.dtype)
    field[:] = scene.mean(axis=(0, 1))
    start = (field.shape[:2] - size) // 2 // step * step
    field[*map(slice, start, start + size)] = target
    return [
        maps[:, *map(slice, start // stage.stride, -(-(start + size) // stage.stride))]
        for maps, stage in zip(backbone.tiled(field), backbone.stages, strict=True)
    ]


def _coarser(maps: np.ndarray, merged: int) -> np.ndarray:
    """Means of squares of cells, from (channels, h, w) to (rows, columns, channels)."""
    cells = np.moveaxis(maps, 0, -1)
    if merged == 1:
        return cells
    margins = [(0, -side % merged) for side in cells.shape[:2]]
    cells = np.pad(cells, [*margins, (0, 0)], mode="edge") if np.any(margins) else cells
    bands = cells.reshape(-1, merged, *cells.shape[1:]).mean(axis=1)
    return bands.reshape(len(bands), -1, merged, len(maps)).mean(axis=2)


def _cosines(cells: np.ndarray, wanted: np.ndarray, window: list[int]) -> np.ndarray:
    usual, spread = cells.mean(axis=(0, 1)), cells.std(axis=(0, 1))
    # A channel that hardly varies over the scene would turn rounding into similarity.
    weight = 1 / np.maximum(spread, _LEAST_SPREAD * spread.mean() + np.finfo(np.float32).eps)
    windows = uniform_filter((cells - usual) * weight, [*window, 1], mode="constant")
    wanted = (wanted - usual) * weight
    lengths = np.linalg.norm(windows, axis=2) * np.linalg.norm(wanted)
    return np.divide(windows @ wanted, lengths, out=np.zeros_like(lengths), where=lengths > 0)


class GuidedByFeatures:
    """`guided`, with the features' similarity in place of pixel correlation."""

    frame, receptive_size = Guided.frame, Guided.receptive_size
    sampled = Guided.sampled

    def __init__(self, backbone: Backbone) -> None:
        self._backbone, self._guided = backbone, Guided(similarity=FeatureSimilarity(backbone))
        self.name, self.revision = backbone.row_name, backbone.revision
        self.trained_on = backbone.trained_on
        self.parameters = {"read_out": f"guided by similarity, {_version(backbone)}"}

    @property
    def notes(self) -> list[str]:
        return [*self._backbone.notes, *self._guided.notes]

    def accepts(self, trial: Trial) -> bool:
        return self._guided.accepts(trial)

    def fit(self, training_trials: Sequence[TrainingTrial]) -> None:
        self._guided.fit(training_trials)

    def start(self, trial: Trial) -> None:
        self._guided.start(trial)

    def priority(self, fixations: Fixations) -> np.ndarray:
        return self._guided.priority(fixations)


class SimilarityAlone:
    """As IVSN searches: to the best match not yet visited. Nothing is fitted to people."""

    role = "reference"
    receptive_size = "target"

    def __init__(self, backbone: Backbone) -> None:
        self._similarity = FeatureSimilarity(backbone)
        self.name, self.revision = f"{backbone.row_name} (likeness alone)", backbone.revision
        self.trained_on, self.notes = backbone.trained_on, backbone.notes
        self.parameters = {"read_out": f"similarity alone, {_version(backbone)}"}

    def accepts(self, trial: Trial) -> bool:
        return trial.target is not None

    def start(self, trial: Trial) -> None:
        self._map = stretched(similarity_blocks(self._similarity, trial, size_in_scene(trial)))
        self._scale = np.divide(BLOCKS, trial.size)
        self._reach = np.maximum(min(trial.mean_target_size) / 2 * self._scale, 0.5)

    def priority(self, fixations: Fixations) -> np.ndarray:
        remaining = self._map.copy()
        for place in (fixations[:, ::-1] + 0.5) * self._scale:
            top, left = np.maximum(np.floor(place - self._reach + 0.5), 0).astype(int)
            bottom, right = np.floor(place + self._reach + 0.5).astype(int)
            remaining[top:bottom, left:right] = 0
        return remaining if remaining.any() else np.ones_like(remaining)
