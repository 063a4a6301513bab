"""`deep_guided`: `guided` with a backbone's features, as similarity and as learned saliency.

It has two stages. The first is `guided`, with the features' similarity beside pixel correlation.
The second corrects the first's log odds by a weighted sum of further maps: the places on the way
from the eye to the best match, each stage's similarity, and the channels of one stage.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.features import FeatureSimilarity, stage_cosines
from sightbench.baselines.search.grid import (
    CELLS,
    COLUMNS,
    ROWS,
    block_maxima,
    block_means,
    standardised,
)
from sightbench.baselines.search.guided import Guided, best_match, size_in_scene
from sightbench.baselines.search.similarity import (
    measure_trial,
    similarity_blocks,
    similarity_named,
)
from sightbench.core.progress import progress
from sightbench.metrics.search.scanpaths import GRID, Fixations, cells
from sightbench.tracks.search.protocol import TrainingTrial, Trial

_VERSION = 1
_FEATURE_SIMILARITY = ("feature similarity", "broad feature similarity", "mean feature similarity")
_WAYS, _BLURS = 5, (0.7, 4)
_MAP_RIDGE, _CHANNEL_RIDGE = 0.01, 3.0
_PLACES = (COLUMNS + 1j * ROWS).astype(np.complex64)


@dataclass(frozen=True)
class _GridFeatures:
    """Maps on the grid, from one pass of the backbone over the scene.

    They are each cell's greatest similarity, each stage's mean similarity, and then the channels.
    """

    backbone: Backbone

    keeps_scale: ClassVar[bool] = True

    @property
    def key(self) -> str:
        return f"grid features {_VERSION} {FeatureSimilarity(self.backbone).key}"

    def __call__(self, scene: np.ndarray, target: np.ndarray, /) -> np.ndarray:
        stages = self.backbone.tiled(scene)
        cosines = stage_cosines(self.backbone, stages, scene, target)
        channels = (
            np.asarray(Image.fromarray(channel).resize(GRID[::-1], Image.Resampling.BOX))
            for channel in stages[max(len(stages) - 2, 0)]
        )
        roots = (np.sign(channel) * np.sqrt(abs(channel)) for channel in channels)
        maps = [block_maxima(np.mean(cosines, axis=0)), *map(block_means, cosines), *roots]
        return np.array(maps, np.float16)


class _Scene(NamedTuple):
    """The second stage's inputs. `maps` has a row a cell, and `best_match` is column + row × i."""

    maps: np.ndarray
    best_match: complex

    def on_the_way(self, eyes: np.ndarray) -> np.ndarray:
        """Five maps for each fixated cell, shaped (eyes, cells, 5)."""
        eye = _PLACES[eyes, None]
        saccade, way = _PLACES - eye, self.best_match - eye
        distance = abs(way)
        toward = (saccade * way.conj()).real / (abs(saccade) * distance + 1e-6)
        most, half = (
            np.exp(-0.5 * (abs(saccade - share * way) / (1 + distance / widening)) ** 2)
            for share, widening in ((0.8, 10), (0.5, 8))
        )
        near = np.exp(-distance / 8)
        return np.stack([most, most * near, half, toward, toward * near], axis=-1)


@dataclass
class DeepGuided:
    """Our best searcher that is not given the box. `backbone` is any timm or transformers model."""

    backbone: str | Backbone = "timm/resnet18.a1_in1k"
    _correction: np.ndarray | None = field(default=None, init=False)

    frame: ClassVar = Guided.frame
    receptive_size: ClassVar = Guided.receptive_size
    sampled: ClassVar[bool] = True

    def __post_init__(self) -> None:
        given = self.backbone
        backbone = given if isinstance(given, Backbone) else Backbone(str(given))
        self._first = _FirstStage()
        self._first.features = _GridFeatures(backbone)
        self._stages = len(backbone.stages)
        self.revision, self.trained_on = backbone.revision, backbone.trained_on
        if given != DeepGuided.backbone:
            self.name = f"deep_guided on {backbone.row_name}"

    @property
    def notes(self) -> list[str]:
        return self._first.notes

    def accepts(self, trial: Trial) -> bool:
        return self._first.accepts(trial)

    def fit(self, training_trials: Sequence[TrainingTrial]) -> None:
        """The second stage is one Newton step on the log-likelihood, with a ridge."""
        self._first.fit(training_trials)
        gradient, curvature = 0.0, 0.0
        for seen in progress(training_trials, "Fitting the second stage", unit="scene"):
            self.start(seen.trial)
            own_gradient, own_curvature = self._derivatives(seen.scanpaths)
            gradient, curvature = gradient + own_gradient, curvature + own_curvature
        ridge = np.full(np.size(gradient), _CHANNEL_RIDGE)
        ridge[: _WAYS + self._stages + 1 + len(_BLURS)] = _MAP_RIDGE
        self._correction = np.linalg.solve(
            curvature + np.diag(len(training_trials) * ridge), gradient
        )

    def start(self, trial: Trial) -> None:
        self._first.start(trial)
        features = self._first.grid_features
        best = standardised(features[0])
        similarities = [
            *map(standardised, features[1 : 1 + self._stages]),
            np.maximum(best, 0) ** 2 / 4,
            *(standardised(gaussian_filter(best, sd)) for sd in _BLURS),
        ]
        channels = gaussian_filter(features[1 + self._stages :], (0, 0.7, 0.7))
        channels -= channels.mean(axis=(1, 2), keepdims=True)
        spread = channels.std(axis=(1, 2), keepdims=True)
        channels /= spread + 0.1 * spread.mean() + 1e-9
        maps = np.concatenate([similarities, channels]).reshape(-1, CELLS).T
        self._scene = _Scene(maps.astype(np.float32), self._first.best_match)
        if self._correction is not None:
            self._static = maps @ self._correction[_WAYS:]

    def priority(self, fixations: Fixations) -> np.ndarray:
        first = self._first.priority(fixations)
        if self._correction is None:
            return first
        on_the_way = self._scene.on_the_way(cells(fixations[-1:], GRID, GRID))[0]
        logs = self._static + on_the_way @ self._correction[:_WAYS]
        return first * np.exp(logs - logs.max()).reshape(GRID)

    def _derivatives(self, scanpaths: Sequence[Fixations]) -> tuple[np.ndarray, np.ndarray]:
        """On the started scene, with no correction. Each scanpath weighs the same, as in `gain`."""
        histories = [path[:count] for path in scanpaths for count in range(1, len(path))]
        chances = np.array([self._first.priority(each).ravel() for each in histories], np.float32)
        eyes, landings = (
            np.concatenate([cells(path[part], GRID, GRID) for path in scanpaths])
            for part in (np.s_[:-1], np.s_[1:])
        )
        saccades = np.array([len(path) - 1 for path in scanpaths])
        weights = np.repeat(1 / saccades / len(scanpaths), saccades).astype(np.float32)
        moving, static = self._scene.on_the_way(eyes), self._scene.maps
        observed = np.hstack([moving[np.arange(len(eyes)), landings], static[landings]])
        expected = np.hstack([np.einsum("sc,sck->sk", chances, moving), chances @ static])
        mass = chances * weights[:, None]
        weighted = moving * mass[..., None]
        mixed = weighted.sum(axis=0).T @ static
        moments = np.block(
            [
                [np.tensordot(weighted, moving, ((0, 1), (0, 1))), mixed],
                [mixed.T, (static.T * mass.sum(axis=0)) @ static],
            ]
        )
        return weights @ (observed - expected), moments - (expected.T * weights) @ expected


class _FirstStage(Guided):
    features: _GridFeatures

    def _inputs(self) -> tuple[str, ...]:
        return (*super()._inputs(), *_FEATURE_SIMILARITY)

    def _maps(self, trial: Trial) -> dict[str, np.ndarray]:
        maps = super()._maps(trial)
        size = size_in_scene(trial)
        row, column = best_match(similarity_blocks(similarity_named("correlation"), trial, size))
        self.best_match = complex(column, row)
        self.grid_features = measure_trial(self.features, trial, size).astype(np.float32)
        best = self.grid_features[0]
        mean = self.grid_features[1 : 1 + len(self.features.backbone.stages)].mean(axis=0)
        views = map(standardised, (best, gaussian_filter(best, 1.5), mean))
        return maps | dict(zip(_FEATURE_SIMILARITY, views, strict=True))
