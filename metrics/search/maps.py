"""Next-fixation scores: what a priority map gives a person's next fixation, and the averages."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from sightbench.core.errors import SightbenchError
from sightbench.core.stats import Floats, observer_noise
from sightbench.metrics.search.scanpaths import GRID, Size

EPSILON = 2.2204e-16
UNIFORM_SHARE = 0.01
_SORT_FROM = 16
_SAME_ASPECT = 0.1


class PriorityMap:
    """A checked map. `place` begins the message for a bad one. A map of zeros is uniform.

    With `log_density`, the values are natural logs, up to a constant.
    """

    def __init__(self, values: ArrayLike, place: str, log_density: bool = False) -> None:
        try:
            array = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError, RuntimeError):
            raise SightbenchError(f"{place} is no array of numbers. Give a 2-D array.") from None
        if array.ndim != 2 or not array.size:
            raise SightbenchError(f"{place} has shape {array.shape}. Give a 2-D array.")
        if log_density:
            array = _exponentiated(array, place)
        low, high = array.min(), array.max()
        if not 0 <= low <= high < np.inf:
            row, column = np.argwhere(~((array >= 0) & (array < np.inf)))[0]
            raise SightbenchError(
                f"{place} holds {array[row, column]} at row {row}, column {column}. Values must be "
                "finite and not negative. If they are log densities or logits, set "
                "log_density = True on the model, or give --log-density with a folder of maps."
            )
        if not 1e-100 < high < 1e100:
            array = array / high if high else np.ones_like(array)
        self.shape: Size = (array.shape[0], array.shape[1])
        self.values = array.ravel()
        self.total = float(self.values.sum())
        self._constant = low == high

    def at(self, cells: NDArray[np.intp]) -> tuple[Floats, Floats, Floats]:
        """The probability, rank and z-score at flat indices.

        The rank is the share of entries below, with half of those that are equal.
        """
        values, given = self.values, self.values[cells]
        if self._constant:
            return given / self.total, np.full(len(cells), 0.5), np.zeros(len(cells))
        if len(cells) < _SORT_FROM:
            below = [np.count_nonzero(values < v) + np.count_nonzero(values <= v) for v in given]
            twice_below = np.array(below)
        else:
            ordered = np.sort(values)
            twice_below = ordered.searchsorted(given) + ordered.searchsorted(given, "right")
        mean = self.total / values.size
        spread = values - mean
        deviation = np.sqrt(spread @ spread / values.size)
        return given / self.total, twice_below / (2 * values.size), (given - mean) / deviation

    @cached_property
    def on_grid(self) -> Floats:
        """The map as a flat distribution over 24 × 32 cells, moved there by area."""
        if self.shape == GRID:
            return self.values / self.total
        rows, columns = _overlap(GRID[0], self.shape[0]), _overlap(GRID[1], self.shape[1])
        return (
            np.asarray(columns @ (rows @ self.values.reshape(self.shape)).T).T.ravel() / self.total
        )


def _exponentiated(logs: Floats, place: str) -> Floats:
    if not np.isfinite(peak := logs.max()):
        raise SightbenchError(f"{place} has the maximum {peak}. A log density's must be finite.")
    return np.asarray(np.exp(logs - peak))


def check_covers(shape: Size, scene: Size, place: str, frame: Size | None = None) -> None:
    """Refuse a map that cannot be of the scene. `frame` is a shape that the model has declared."""
    if shape in (scene, frame):
        return
    own, wanted = (np.log(height / width) for height, width in (shape, frame or scene))
    if min(shape) < 2 or shape[0] > shape[1] == 2:
        fix = "Give a value for every place in the scene, not a point or a list of points."
    elif abs(own + wanted) < _SAME_ASPECT < abs(own - wanted):
        fix = "It looks transposed: give it as (height, width), top row first."
    else:
        return
    raise SightbenchError(f"{place} has shape {shape}, and the scene has {scene}. {fix}")


@cache
def _overlap(cells: int, entries: int) -> sparse.csr_array:
    """The share of each of a map's entries, along one axis, that lies in each cell."""
    edges = np.arange(cells + 1)[:, None] * entries / cells
    return sparse.csr_array(np.diff(np.clip(edges - np.arange(entries), 0, 1), axis=0))


def fixation_scores(
    probability: Floats, rank: Floats, z: Floats, entries: ArrayLike, center: Floats | None = None
) -> dict[str, Floats]:
    """The published scores of each fixation, and NSS without their floor at zero.

    `entries` is the size of the map, and `center` the centre bias at the fixation.
    """
    bits = np.log2(EPSILON + probability)
    scores = {"AUChsp": rank, "NSShsp": np.maximum(z, 0), "NSS": z}
    if center is not None:
        scores["IGhsp"] = bits - np.log2(EPSILON + center)
    return scores | {"LLhsp": bits - np.log2(EPSILON + 1 / np.asarray(entries))}


def gain(probability: Floats, blind_probability: Floats) -> Floats:
    """Bits above the blind model, from cell probabilities. Both get 1% of the uniform map."""
    floor = UNIFORM_SHARE / (GRID[0] * GRID[1])
    kept = 1 - UNIFORM_SHARE
    return np.log2(kept * probability + floor) - np.log2(kept * blind_probability + floor)


def image_means(
    images: ArrayLike, subjects: ArrayLike, scores: Mapping[str, Floats]
) -> pd.DataFrame:
    """Average over a trial's fixations, then over an image's subjects. Images come sorted."""
    table = pd.DataFrame(dict(scores))
    trials = table.groupby([np.asarray(images), np.asarray(subjects)]).mean()
    return trials.groupby(level=0).mean()


def subject_noise(images: ArrayLike, subjects: ArrayLike, values: Floats) -> Floats:
    """How the mean of `image_means` moves when the subjects are resampled."""
    trials = pd.Series(values).groupby([np.asarray(images), np.asarray(subjects)]).mean()
    return observer_noise(trials.unstack()).mean(axis=1)
