"""How well a model's target differences predict which target people choose as the lighter."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sightbench.core.stats import Floats, Score, resampled_means

LAPSE = 0.02
_STRATUM = 20
_SLOPES_PER_DECADE = 40
_MOST_DECADES = 12


def choice_bits(differences: ArrayLike, chose_first: ArrayLike, choices: ArrayLike) -> Score:
    """The log-likelihood of people's choices, in bits per choice above guessing.

    The first target is chosen with probability 0.02 + 0.96 · logistic(slope · difference), where
    one slope of at least 0 is fitted to all images.

    Args:
        differences: For each image, the model's first target minus its second.
        chose_first: How often people chose the first target of each image.
        choices: How many choices were made on each image.

    Returns:
        The score. Its interval resamples images, and fits the slope again each time.

    Example:
        >>> round(choice_bits([1.0, -1.0], [3, 1], [4, 4]).value, 3)
        0.189
    """
    d, first, total = (np.asarray(x, dtype=np.float64) for x in (differences, chose_first, choices))
    by_slope = image_bits(probabilities(d, _slopes(d)[:, None]), first, total)
    draws = resampled_means(by_slope.T, _STRATUM).max(axis=1) / resampled_means(total, _STRATUM)
    best = image_bits(probabilities(d, fitted_slope(d, first, total)), first, total)
    return Score.from_draws(best.sum() / total.sum(), draws, len(d), "images")


def fitted_slope(differences: ArrayLike, chose_first: ArrayLike, choices: ArrayLike) -> float:
    """The likeliest slope. Lapses allow several local maxima, so all slopes are tried."""
    d = np.asarray(differences, dtype=np.float64)

    def likeliest(slopes: Floats) -> float:
        bits = image_bits(probabilities(d, slopes[:, None]), chose_first, choices)
        return float(slopes[bits.sum(axis=1).argmax()])

    nearby = np.logspace(-1 / _SLOPES_PER_DECADE, 1 / _SLOPES_PER_DECADE, 101)
    return likeliest(likeliest(_slopes(d)) * nearby)


def probabilities(differences: ArrayLike, slope: ArrayLike) -> Floats:
    """Of choosing the first target."""
    return 0.5 + (0.5 - LAPSE) * np.tanh(np.multiply(slope, differences) / 2)


def image_bits(predicted: ArrayLike, chose_first: ArrayLike, choices: ArrayLike) -> Floats:
    """The log-likelihood of all choices on each image, in bits above guessing."""
    p, first = np.asarray(predicted), np.asarray(chose_first)
    return first * np.log2(2 * p) + (np.asarray(choices) - first) * np.log2(2 - 2 * p)


def noise_ceiling(chose_first: ArrayLike, choices: ArrayLike) -> float | None:
    """The bits that a model would reach if it knew each image's true probability.

    That is 1 minus the entropy of the choices, with the jackknife's correction for small samples.
    None where an image has a single choice.
    """
    first, total = np.asarray(chose_first, dtype=np.float64), np.asarray(choices, dtype=np.float64)
    if total.min() < 2:
        return None
    fewer = total - 1
    left_out = first * _bits((first - 1) / fewer) + (total - first) * _bits(first / fewer)
    corrected = total * _bits(first / total) - fewer * left_out / total
    return float(np.average(corrected, weights=total))


def _bits(share: Floats) -> Floats:
    share = np.clip(share, 0, 1)
    return image_bits(np.clip(share, LAPSE, 1 - LAPSE), share, 1)


def _slopes(differences: Floats) -> Floats:
    """From 0 to where the smallest difference is certain, whatever the model's units."""
    sizes = np.abs(differences[np.abs(differences) > 1e-280])
    if not sizes.size:
        return np.zeros(1)
    decades = 3 + min(np.log10(sizes.max()) - np.log10(sizes.min()), _MOST_DECADES)
    steps = np.arange(round(decades * _SLOPES_PER_DECADE) + 1) / _SLOPES_PER_DECADE
    return np.append(0, 10 ** (steps - 2) * 2 / sizes.max())
