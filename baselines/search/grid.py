"""The 24 × 32 grid of the searchers, and pictures brought to its 768 × 1024 pixels."""

from __future__ import annotations

import numpy as np
from PIL import Image

from sightbench.core.errors import SightbenchError
from sightbench.metrics.search.scanpaths import GRID, Size
from sightbench.tracks.search.protocol import Trial

PIXELS: Size = (768, 1024)
CELLS = GRID[0] * GRID[1]
ROWS, COLUMNS = np.divmod(np.arange(CELLS), GRID[1])
LUMINANCE = np.array([0.2125, 0.7154, 0.0721])


def resized(picture: np.ndarray, size: Size) -> np.ndarray:
    """An 8-bit picture or a map at another size, by bilinear interpolation."""
    if picture.shape[:2] == size:
        return picture
    values = picture if picture.dtype == np.uint8 else picture.astype(np.float32)
    return np.asarray(Image.fromarray(values).resize(size[::-1], Image.Resampling.BILINEAR))


def in_colours_of(scene: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The target, grey if the scene is grey and with three planes if it is not."""
    if target.ndim == scene.ndim:
        return target
    return np.rint(target @ LUMINANCE).astype(np.uint8) if scene.ndim == 2 else as_rgb(target)


def as_rgb(picture: np.ndarray) -> np.ndarray:
    return picture if picture.ndim == 3 else np.dstack([picture] * 3)


def block_means(values: np.ndarray, shape: Size = GRID) -> np.ndarray:
    return _in_bands(values, shape).mean(axis=1).reshape(*shape, -1).mean(axis=2)


def block_maxima(values: np.ndarray, shape: Size = GRID) -> np.ndarray:
    return _in_bands(values, shape).max(axis=1).reshape(*shape, -1).max(axis=2)


def _in_bands(values: np.ndarray, shape: Size) -> np.ndarray:
    if values.shape[0] % shape[0] or values.shape[1] % shape[1]:
        values = resized(values, PIXELS)
    return values.reshape(shape[0], -1, values.shape[1])


def stretched(values: np.ndarray) -> np.ndarray:
    """Moved and scaled to run from 0 to 1. A constant map becomes 0.5."""
    span = np.ptp(values)
    return (values - values.min()) / span if span else np.full(values.shape, 0.5)


def standardised(values: np.ndarray) -> np.ndarray:
    varies = np.ptp(values) > 1e-9 * np.abs(values).max()
    return (values - values.mean()) / values.std() if varies else np.zeros(values.shape)


def target_of(trial: Trial) -> np.ndarray:
    if trial.target is None:
        raise SightbenchError(
            f"Trial {trial.id!r} has no picture of its target, and this model needs one. "
            "Add the picture to the dataset, or choose a model that goes by category."
        )
    return trial.target
