"""Ridge regression of a target on an image and its feature maps, over every pixel.

The maps are coarser than the image and count as interpolated to its size. Interpolation is linear,
so both the fit and the prediction are exact without a feature map ever being enlarged.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

# The rows of a Gram matrix. The features' channels follow these.
_TARGET, _CONSTANT, _PIXEL, _FEATURES = range(4)
# A variance that is this small a share of the mean square is mostly float32 rounding.
_CONSTANT_BELOW = 1e-8


class Maps(NamedTuple):
    """`values` is (channels, rows, columns). Cell i covers pixels [i·stride, (i + 1)·stride)."""

    values: np.ndarray
    stride: int


class Example(NamedTuple):
    image: np.ndarray
    stages: Sequence[Maps]
    target: np.ndarray


def gram_matrix(examples: Iterable[Example]) -> np.ndarray:
    """Sums over all pixels of the products of the target, 1, the pixel and each channel."""
    gram = np.zeros((0, 0))
    for image, features, target in examples:
        own = Maps(np.stack([target, np.ones_like(image), image]), 1)
        stages = [
            Maps(np.ascontiguousarray(values, np.float64), stride)
            for values, stride in (own, *features)
        ]
        edges = np.cumsum([0, *(len(stage.values) for stage in stages)])
        if not gram.size:
            gram = np.zeros((edges[-1], edges[-1]))
        for index, stage in enumerate(stages):
            # Earlier stages are finer, so the large product runs over this stage's few cells.
            earlier = [_gathered(other, stage, image.shape) for other in stages[: index + 1]]
            start, stop = edges[index : index + 2]
            flat = stage.values.reshape(stop - start, -1)
            gram[start:stop, :stop] += flat @ np.concatenate(earlier).T
    return np.tril(gram) + np.tril(gram, -1).T


def channel_variances(gram: np.ndarray) -> np.ndarray:
    return _variances(gram)[_FEATURES:]


def solve(gram: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The weights of 1, the pixel, and as many channels as there are penalties.

    They minimise the mean squared error plus each penalty times its channel's squared weight.
    The constant and the pixel go free, and a constant channel gets 0.
    """
    size, count = _FEATURES + len(penalties), gram[_CONSTANT, _CONSTANT]
    means = gram[_CONSTANT, :size] / count
    used = _PIXEL + np.flatnonzero(_variances(gram)[_PIXEL:size])
    system = gram[np.ix_(used, used)]
    system -= np.outer(means[used] * count, means[used])
    system[np.diag_indices_from(system)] += count * np.r_[np.zeros(_FEATURES), penalties][used]
    factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    weights = np.zeros(size)
    wanted = gram[used, _TARGET] - means[used] * means[_TARGET] * count
    weights[used] = linalg.cho_solve(factor, wanted)
    weights[_CONSTANT] = means[_TARGET] - weights @ means
    return weights[_CONSTANT:]


def squared_error(gram: np.ndarray, weights: np.ndarray) -> float:
    """The mean squared error of the weights on the examples that gave `gram`."""
    residual = np.r_[-1, weights]
    return float(residual @ gram @ residual / gram[_CONSTANT, _CONSTANT])


def apply(weights: np.ndarray, image: np.ndarray, stages: Sequence[Maps]) -> np.ndarray:
    """The prediction at each pixel."""
    prediction, rest = weights[0] + weights[1] * image.astype(np.float64), weights[2:]
    for values, stride in stages:
        own, rest = np.split(rest, [len(values)])
        cells = (np.moveaxis(values, 0, -1) @ own.astype(values.dtype)).astype(np.float64)
        down, across = (_interpolation(pixels, stride) for pixels in image.shape)
        prediction += down @ (across @ cells.T).T
    return prediction


def _variances(gram: np.ndarray) -> np.ndarray:
    count = gram[_CONSTANT, _CONSTANT]
    squares = gram.diagonal() / count
    variances = squares - (gram[_CONSTANT] / count) ** 2
    return np.where(variances > _CONSTANT_BELOW * squares, variances, 0)


def _gathered(source: Maps, onto: Maps, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate `source` to pixels, then sum those by their share in each cell of `onto`."""
    down, across = (_overlap(pixels, source.stride, onto.stride) for pixels in shape)
    return (down @ source.values @ across.T).reshape(len(source.values), -1)


@lru_cache(maxsize=64)
def _overlap(pixels: int, source_stride: int, onto_stride: int) -> np.ndarray:
    return (_interpolation(pixels, onto_stride).T @ _interpolation(pixels, source_stride)).toarray()


def _interpolation(pixels: int, stride: int) -> sparse.csr_array:
    """(pixels, cells): linear between the cells' centres, and level beyond the outer ones."""
    cells, rows = -(-pixels // stride), np.arange(pixels)
    position = np.clip((rows + 0.5) / stride - 0.5, 0, cells - 1)
    before = position.astype(int)
    share, after = position - before, np.minimum(before + 1, cells - 1)
    places = np.r_[rows, rows], np.r_[before, after]
    return sparse.csr_array((np.r_[1 - share, share], places), shape=(pixels, cells))
