"""How much each place in a scene resembles the target: the choices, and their cache."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.grid import (
    LUMINANCE,
    PIXELS,
    block_maxima,
    in_colours_of,
    resized,
    target_of,
)
from sightbench.baselines.search.ivsn import Attention
from sightbench.baselines.search.pixel_similarity import correlation_map, ssim_map
from sightbench.core.arrays import cached_array
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.files import digest, home
from sightbench.core.user_code import users_parts
from sightbench.metrics.search.scanpaths import Size
from sightbench.tracks.search.protocol import Trial

BLOCKS: Size = (96, 128)
"""Maps are kept as their maxima in blocks of 8 pixels."""
_CACHE_VERSION = 1


class Similarity(Protocol):
    """A measure of similarity. Ours have a `key`, by which their maps are cached on disk."""

    def __call__(self, scene: np.ndarray, target: np.ndarray, /) -> np.ndarray:
        """A map of any shape that covers the scene, higher where it is more like the target.

        Both pictures are 8-bit, both grey or both RGB, and at the same scale.
        """


@dataclass(frozen=True)
class PixelSimilarity:
    """A measure of one plane, with the weights that join three."""

    key: str
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray]
    weights: tuple[float, ...]

    def __call__(self, scene: np.ndarray, target: np.ndarray, /) -> np.ndarray:
        if scene.ndim == 2:
            return self.measure(scene, target)
        planes = [self.measure(scene[..., plane], target[..., plane]) for plane in range(3)]
        return np.average(planes, axis=0, weights=self.weights)


_OF_PIXELS = {
    "correlation": PixelSimilarity("correlation", correlation_map, tuple(LUMINANCE)),
    "ssim": PixelSimilarity("ssim", ssim_map, (1, 1, 1)),
}


def similarity_named(
    choice: str | Similarity, backbone: str | Backbone | None = None
) -> Similarity:
    """`correlation`, `ssim`, or the features of a backbone as `ivsn` or `elm` reads them."""
    if backbone is not None and choice not in ("ivsn", "elm"):
        raise SightbenchError(
            f"The similarity {choice!r} uses no backbone. Choose 'ivsn' or 'elm', or leave out "
            f"backbone={backbone!r}."
        )
    if callable(choice):
        return choice
    if choice in ("ivsn", "elm"):
        return Attention.as_in(choice, backbone)
    if not isinstance(choice, str) or choice not in _OF_PIXELS:
        raise unknown_name("similarity", choice, [*_OF_PIXELS, "ivsn", "elm"])
    return _OF_PIXELS[choice]


def similarity_blocks(similarity: Similarity, trial: Trial, target_size: Size) -> np.ndarray:
    """The map's maxima in `BLOCKS`, for a target that has `target_size` in the scene's pixels."""
    return measure_trial(similarity, trial, target_size, partial(_in_blocks, trial=trial.id))


def measure_trial(
    similarity: Similarity,
    trial: Trial,
    target_size: Size,
    reduce: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """What a measure gives for the trial's pictures, reduced, and from the cache if it is there."""
    frame = trial.size if getattr(similarity, "keeps_scale", False) else PIXELS
    scene = resized(trial.scene, frame)
    target = in_colours_of(scene, target_of(trial))
    if not isinstance(similarity, Attention):  # which brings the picture to a size of its own
        height, width = (
            max(1, target_size[axis] * frame[axis] // trial.size[axis]) for axis in (0, 1)
        )
        target = resized(target, (height, width))
    key = getattr(similarity, "key", None)
    # No key can vouch for a user's code or weights, and a trial of no dataset will not come again.
    if key is None or users_parts(similarity) or not trial.id:
        return reduce(similarity(scene, target))
    pictures = [[picture.shape, digest(picture.tobytes())] for picture in (scene, target)]
    backbone = getattr(similarity, "backbone", None)
    folder = home() / "similarity" / (backbone.cache_key[:32] if backbone else "pixels")
    path = folder / f"{digest([_CACHE_VERSION, key, pictures])}.npy"
    return cached_array(path, lambda: reduce(similarity(scene, target)))


def _in_blocks(given: np.ndarray, trial: str) -> np.ndarray:
    values = np.asarray(given, dtype=np.float64)
    if values.ndim != 2 or not values.size or not np.isfinite(values).all():
        raise SightbenchError(
            f"Trial {trial!r}: the similarity gave an array of shape {values.shape}. "
            "It must give a two-dimensional map of finite numbers."
        )
    return block_maxima(values, BLOCKS).astype(np.float64)
