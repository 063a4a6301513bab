"""IVSN (Zhang et al., 2018): one attention map a trial, and inhibition of return for good."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.attention import VGG16, Attention
from sightbench.baselines.search.similarity import target_of
from sightbench.metrics.search.scanpaths import Fixations
from sightbench.tracks.search.protocol import Trial


@dataclass
class IVSN:
    """A zero-shot searcher, on VGG16 as the paper has it or on any timm `backbone`."""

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
