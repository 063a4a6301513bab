"""eccNET (Gupta et al., 2021): VGG16 whose pooling coarsens away from the fixation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
import torch
from scipy.ndimage import correlate1d, gaussian_filter
from torch import Tensor, nn

from sightbench.adapters.backbones import Backbone
from sightbench.adapters.devices import without_tf32
from sightbench.baselines.search.grid import as_rgb, block_means, resized, stretched, target_of
from sightbench.baselines.search.ivsn import VGG16
from sightbench.core.errors import SightbenchError
from sightbench.metrics.search.scanpaths import Fixations, Size
from sightbench.tracks.search.protocol import Trial

_WINDOW, _MAP, _TARGET = 1600, 100, 32
_REACH = 736
_BLOCKS = (2, 2, 3, 3, 3)  # convolutions
_POOLING = ((0.0, 30), (0.0, 15), (0.07, 8), (0.16, 4))
"""The slope and the input units per degree. The fifth pooling layer's output is never read."""


@cache
def pooling_windows(side: int, slope: float, units_per_degree: int) -> np.ndarray:
    """The width of each output unit's window: 2 in a central disc, and more in each ring."""
    offsets = np.arange(side) - (side - 1) / 2
    disc, ring = 2 * units_per_degree, round(units_per_degree / 2)
    beyond = np.maximum(np.hypot(offsets[:, None], offsets) - disc, 0)
    return np.asarray(2 + np.rint(slope * 2 * ring * np.ceil(beyond / ring)).astype(int))


def eccentric_pool(maps: np.ndarray, slope: float, units_per_degree: int) -> np.ndarray:
    """Average pooling with stride 2 of square maps, shaped (channels, side, side)."""
    side = maps.shape[-1]
    widths = pooling_windows(side // 2, slope, units_per_degree)
    starts = 2 * np.indices(widths.shape) - (widths - 2) // 2
    (top, left), (bottom, right) = np.clip(starts, 0, side), np.clip(starts + widths, 0, side)
    pooled = np.empty((len(maps), *widths.shape), np.float32)
    for own, channel in zip(pooled, maps, strict=True):
        sums = np.pad(channel.astype(np.float64), (1, 0)).cumsum(axis=0).cumsum(axis=1)
        own[:] = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return pooled / ((bottom - top) * (right - left)).astype(np.float32)


def last_three_blocks(
    convolutions: Sequence[nn.Module], image: Tensor, foveated: bool
) -> list[np.ndarray]:
    """The rectified last convolution of blocks 3, 4 and 5, each as (channels, side, side)."""
    layers = iter(convolutions)
    outputs: list[np.ndarray] = []
    with torch.inference_mode(), without_tf32():
        for block, count in enumerate(_BLOCKS):
            slope, units = _POOLING[block - 1]
            if block > 2 and foveated:
                image = image.new_tensor(eccentric_pool(outputs[-1], slope, units)[None])
            elif block:
                image = nn.functional.avg_pool2d(image, 2)
            for _ in range(count):
                image = next(layers)(image).relu_()
            if block >= 2:
                outputs.append(image[0].cpu().numpy())
    return outputs


@dataclass
class EccNet:
    """A zero-shot searcher. Its network runs again on 1,600 × 1,600 pixels at every fixation.

    The paper has Keras's VGG16 weights. `backbone` is any VGG16, with its own normalisation.
    """

    backbone: str | Backbone = VGG16

    frame: ClassVar[Size] = (736, 896)
    receptive_size: ClassVar[Size] = (64, 64)

    def __post_init__(self) -> None:
        given = self.backbone
        self._backbone = given if isinstance(given, Backbone) else Backbone(str(given))
        if len(self._convolutions()) != sum(_BLOCKS):
            raise SightbenchError(f"eccnet needs a VGG16, and {self._backbone.name} is not one.")
        self.name = "eccnet" if given == VGG16 else f"eccnet on {self._backbone.row_name}"
        self.revision, self.trained_on = self._backbone.revision, self._backbone.trained_on

    def accepts(self, trial: Trial) -> bool:
        return trial.target is not None

    def start(self, trial: Trial) -> None:
        margins = [(_WINDOW // 2,) * 2] * 2
        self._padded = np.pad(as_rgb(resized(trial.scene, self.frame)), [*margins, (0, 0)])
        target = as_rgb(resized(target_of(trial), (_TARGET, _TARGET)))
        self._wanted = [maps.mean(axis=(1, 2)) for maps in self._features(target, foveated=False)]

    def priority(self, fixations: Fixations) -> np.ndarray:
        x, y = fixations[-1].astype(int)
        window = self._attention(self._padded[y : y + _WINDOW, x : x + _WINDOW])
        down, across = np.arange(self.frame[0]) - y, np.arange(self.frame[1]) - x
        rows, columns = (
            np.clip((offsets + _WINDOW // 2) * _MAP // _WINDOW, 0, _MAP - 1)
            for offsets in (down, across)
        )
        in_reach = np.outer(abs(down) <= _REACH, abs(across) <= _REACH)
        priority = window[np.ix_(rows, columns)] * in_reach
        half = self.receptive_size[0] // 2
        for x, y in fixations.astype(int).tolist():
            priority[max(y - half, 0) : y + half, max(x - half, 0) : x + half] = 0
        return np.asarray(priority)

    def _attention(self, window: np.ndarray) -> np.ndarray:
        responses = [
            stretched(block_means(np.tensordot(wanted, maps, 1), (_MAP, _MAP)))
            for wanted, maps in zip(self._wanted, self._features(window, True), strict=True)
        ]
        attention = np.mean(responses, axis=0)
        for _ in range(3):
            narrow = attention
            for axis in (0, 1):
                narrow = correlate1d(narrow, [0.25, 0.5, 0.25], axis, mode="mirror")
            attention = attention + narrow - gaussian_filter(attention, 1, mode="mirror", radius=2)
        return np.asarray(attention - attention.min())

    def _features(self, picture: np.ndarray, foveated: bool) -> list[np.ndarray]:
        image = self._backbone.network.normalised(picture[None])
        return last_three_blocks(self._convolutions(), image, foveated)

    def _convolutions(self) -> list[nn.Module]:
        parts = self._backbone.network.built.module.modules()
        return [
            part for part in parts if isinstance(part, nn.Conv2d) and part.kernel_size == (3, 3)
        ]
