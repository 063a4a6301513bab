"""What a brightness model gets and what it returns."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class MapModel(Protocol):
    """With `parallel = True`, a model is run in a process a core, and keeps no state."""

    def predict(self, image: np.ndarray, ppd: float) -> np.ndarray:
        """Brightness, in any units, at each pixel of a float32 image in [0, 1]."""


@runtime_checkable
class JudgingModel(Protocol):
    """For a model that makes no map. One that has both methods is asked for its map."""

    def judge(
        self, image: np.ndarray, ppd: float, first_mask: np.ndarray, second_mask: np.ndarray
    ) -> float | None:
        """Above 0 if the first target is brighter, below if the second, None for no answer."""
