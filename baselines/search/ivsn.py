"""IVSN (Zhang et al., 2018): the target's features filter the scene's, tile by tile."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np
from scipy.ndimage import zoom

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.grid import as_rgb, resized, stretched, target_of
from sightbench.metrics.search.scanpaths import Fixations
from sightbench.tracks.search.protocol import Trial

VGG16 = "timm/vgg16.tv_in1k"
RESNEXT101 = "timm/resnext101_32x8d.tv2_in1k"

_TILE = 224
_TILES_A_BATCH = 4


@dataclass(frozen=True)
class Attention:
    """A `Similarity`. The filter is each channel's maximum over the target at `target_side` pixels.

    IVSN reads the deepest features with a stride of at most 16, which in VGG16 are those of the
    last convolution. ELM reads the last stage.
    """

    backbone: Backbone
    target_side: int = 32
    most_stride: int | None = 16

    @classmethod
    def as_in(cls, paper: str, backbone: str | Backbone | None = None) -> Attention:
        """The read-out of "ivsn" or "elm", on that paper's network unless another is named."""
        if not isinstance(backbone, Backbone):
            backbone = Backbone(str(backbone or (VGG16 if paper == "ivsn" else RESNEXT101)))
        return cls(backbone) if paper == "ivsn" else cls(backbone, 128, None)

    def row_name(self, published: str) -> str:
        """A published model's name, marked where the network is not its paper's."""
        papers = RESNEXT101 if self.most_stride is None else VGG16
        name = self.backbone.name.rpartition("/")[2]
        if not self.backbone.pretrained:
            return f"{published}-{name.partition('.')[0]}-untrained"
        return published if papers == f"timm/{name}" else f"{published}-{name.partition('.')[0]}"

    @property
    def key(self) -> str:
        return f"attention {self.target_side} {self.most_stride} {self.backbone.cache_key}"

    @property
    def revision(self) -> str:
        return f"{self.backbone.name}, weights {self.backbone.fingerprint[:16]}"

    @property
    def trained_on(self) -> str:
        return self.backbone.trained_on

    def __call__(self, scene: np.ndarray, target: np.ndarray, /) -> np.ndarray:
        wanted = self._features([target], self.target_side)[0].max(axis=(1, 2))
        attention = np.empty(scene.shape[:2], np.float32)
        # A plain background gives many equal tiles, and the network need see only one of them.
        alike = defaultdict(list)
        for top, left in product(*(range(0, length, _TILE) for length in attention.shape)):
            tile = np.s_[top : top + _TILE, left : left + _TILE]
            alike[resized(scene[tile], (_TILE, _TILE)).tobytes()].append(tile)
        groups = list(alike.values())
        for first in range(0, len(groups), _TILES_A_BATCH):
            batch = groups[first : first + _TILES_A_BATCH]
            features = self._features([scene[tiles[0]] for tiles in batch], _TILE)
            for tiles, response in zip(batch, np.tensordot(wanted, features, (0, 1)), strict=True):
                for tile in tiles:
                    attention[tile] = _enlarged(response, attention[tile].shape)
        return stretched(attention)

    def _features(self, pictures: list[np.ndarray], side: int) -> np.ndarray:
        batch = np.stack([as_rgb(resized(picture, (side, side))) for picture in pictures])
        return self.backbone.features(batch, self.most_stride)


def _enlarged(response: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The border of zeros, and so the dark seams, are part of the published model.

    It is mirrored beyond its centres. Held constant, it would leave an eighth of the map at zero.
    """
    bordered = np.pad(response, 1)
    return zoom(bordered, np.divide(shape, bordered.shape), order=1, mode="mirror", grid_mode=True)


@dataclass
class IVSN:
    """One attention map a trial, with lasting inhibition of return, on any timm `backbone`."""

    backbone: str | Backbone = VGG16

    receptive_size: ClassVar[str] = "target"
    parallel: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._attend = Attention.as_in("ivsn", self.backbone)
        self.name = self._attend.row_name("ivsn")
        self.trained_on = self._attend.trained_on
        self.revision = self._attend.revision

    def accepts(self, trial: Trial) -> bool:
        return trial.target is not None

    def start(self, trial: Trial) -> None:
        self._attention = self._attend(trial.scene, target_of(trial))
        self._reach = max(1, min(trial.mean_target_size) // 2)

    def priority(self, fixations: Fixations) -> np.ndarray:
        remaining, reach = self._attention.copy(), self._reach
        for x, y in np.asarray(fixations, dtype=int).tolist():
            remaining[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach] = 0
        could_cover = len(fixations) * (2 * reach) ** 2 > remaining.size / 2
        return np.ones_like(remaining) if could_cover and not remaining.any() else remaining
