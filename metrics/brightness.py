"""Target values, their differences, and how those agree with what people see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sightbench.core.errors import SightbenchError
from sightbench.core.stats import Floats, Score, resampled_means, resampled_noise

STRATA = ("assimilation", "contrast", "neutral")
# About a hundred roundings in single precision, and far below any effect that a model means.
TIE_TOLERANCE = 1e-5
UNIT = "stimuli"
_FEWEST_IN_STRATUM = 5


@dataclass(frozen=True)
class TargetValues:
    """Each target's mean and median, from target 1 on. `scale` is the map's mean magnitude."""

    means: Floats
    medians: Floats
    scale: float


def target_values(brightness: np.ndarray, mask: np.ndarray) -> TargetValues:
    """Read a map at targets numbered 1, 2, …. Every pixel of a target counts, zeros too."""
    inside = mask > 0
    values, numbers = brightness[inside].astype(np.float64), mask[inside]
    targets = [values[numbers == number] for number in range(1, int(mask.max()) + 1)]
    return TargetValues(
        np.array([target.mean() for target in targets]),
        np.array([np.median(target) for target in targets]),
        float(np.abs(brightness).mean(dtype=np.float64)),
    )


def difference(first: ArrayLike, second: ArrayLike, scale: ArrayLike = 0.0) -> Floats:
    """`first − second`, or zero where that is within rounding of the values or of `scale`."""
    a, b = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    magnitude = np.maximum(np.maximum(np.abs(a), np.abs(b)), scale)
    return np.where(np.abs(a - b) <= TIE_TOLERANCE * magnitude, 0.0, a - b)


def normalised(differences: ArrayLike, reference: float, name: str) -> Floats:
    """Differences in units of the size of the one on the stimulus `name`, as BRENCH has them."""
    if not np.isfinite(reference) or reference == 0:
        raise SightbenchError(
            f"The difference on {name} is {reference:g}, so nothing can be divided by it. "
            "Normalise by another stimulus, or by none."
        )
    return np.asarray(differences, dtype=np.float64) / abs(reference)


def direction_scores(differences: ArrayLike, expected_signs: ArrayLike) -> Floats:
    """1 for people's direction, ½ for a tie, and 0 for the opposite or for no answer (NaN)."""
    return np.nan_to_num((1 + np.sign(differences) * np.asarray(expected_signs)) / 2)


def per_stimulus(values: ArrayLike, stimuli: Sequence[object]) -> tuple[Floats, np.ndarray]:
    """Each stimulus's mean over its copies, and the position of its first copy."""
    _, first, copies = np.unique(np.asarray(stimuli), return_index=True, return_inverse=True)
    return np.bincount(copies, np.asarray(values, dtype=np.float64)) / np.bincount(copies), first


def agreement(scores: ArrayLike, strata: ArrayLike) -> Score:
    """The mean score, with assimilation and contrast given equal weight. One entry a stimulus.

    Neutral stimuli keep their own share of the weight. Stimuli are resampled within strata.
    Where assimilation or contrast has under five, it takes its spread from all the stimuli.
    """
    values, labels = np.asarray(scores, dtype=np.float64), np.asarray(strata)
    members = labels == np.array(STRATA)[:, None]
    counts, weights, draws = members.sum(axis=1), stratum_weights(labels), np.zeros(())
    means = members @ values / np.maximum(counts, 1)
    for index in np.flatnonzero(counts):
        drawn = resampled_means(values[members[index]], index)
        # Such a stratum has half of the weight, and too few stimuli to show how they vary.
        if index < 2 and counts[:2].all() and counts[index] < _FEWEST_IN_STRATUM:
            noise = resampled_noise(values - means @ members, index)
            drawn = np.clip(means[index] + noise * np.sqrt(len(values) / counts[index]), 0, 1)
        draws = draws + weights[members[index]].sum() * drawn
    return Score.from_draws(float(weights @ values), draws, len(values), UNIT)


def stratum_weights(strata: ArrayLike) -> Floats:
    """Each stimulus's share of `agreement`."""
    members = np.asarray(strata) == np.array(STRATA)[:, None]
    counts = members.sum(axis=1)
    totals = counts.astype(np.float64)
    if counts[:2].all():
        totals[:2] = counts[:2].mean()
    return totals / np.maximum(counts, 1) / counts.sum() @ members


@dataclass(frozen=True)
class Scale:
    """What a test's score is worth: `zero` takes no seeing, and `ceiling` is the best possible."""

    zero: Score
    ceiling: float

    @property
    def span(self) -> float:
        return self.ceiling - self.zero.value


def alignment(tests: Sequence[tuple[Score, Scale]], stimuli: int) -> Score:
    """The mean of the tests' scores, each scaled from its zero to its ceiling. It is not clipped.

    A zero that depends on the images is resampled with the score. There is an interval only if
    every test has one.
    """
    values, draws = [], []
    for score, scale in tests:
        zero = scale.zero.value if scale.zero.draws is None else scale.zero.draws
        values.append((score.value - scale.zero.value) / scale.span)
        if score.draws is not None and score.low is not None:
            draws.append((score.draws - zero) / scale.span)
    mean_draws = np.mean(draws, axis=0) if len(draws) == len(tests) else np.nan
    return Score.from_draws(float(np.mean(values)), mean_draws, stimuli, UNIT)


def border_mean(image: np.ndarray, target: np.ndarray) -> float:
    """The mean intensity of the pixels that share a side with the target."""
    inside = np.pad(np.asarray(target, dtype=bool), 1)
    beside = inside[:-2, 1:-1] | inside[2:, 1:-1] | inside[1:-1, :-2] | inside[1:-1, 2:]
    return float(image[beside & ~inside[1:-1, 1:-1]].mean(dtype=np.float64))
