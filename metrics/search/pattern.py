"""`pattern_r`: whether a model finds hard the kinds of display that people find hard."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sightbench.core.stats import (
    Floats,
    Score,
    correlation_change,
    resampled_noise,
    share_draws,
    widening,
)

FEWEST_CELLS = 3
# With less, the interval of pattern_r misses the truth too often: see benchmarks/intervals.py.
_FEWEST_DISPLAYS, _FEWEST_IN_A_CELL = 200, 4


def correlation(accuracy: ArrayLike, human: ArrayLike) -> Floats:
    """Pearson's r along the last axis, and 0 where either side is constant."""
    own, people = (
        values - values.mean(axis=-1, keepdims=True)
        for values in (np.asarray(accuracy, np.float64), np.asarray(human, np.float64))
    )
    spread = np.linalg.norm(own, axis=-1) * np.linalg.norm(people)
    return np.asarray(own @ people / np.where(spread > 1e-12, spread, np.inf))


def pattern_scores(correct: Sequence[ArrayLike], human: ArrayLike) -> dict[str, Score]:
    """`pattern_r` and `accuracy`, with displays resampled within cells.

    Args:
        correct: For each cell, each display's share of correct answers.
        human: People's accuracy in each cell.
    """
    displays = sum(np.size(cell) for cell in correct)
    accuracy = np.array([np.mean(np.asarray(cell)) for cell in correct])
    noise = np.column_stack([resampled_noise(cell, at) for at, cell in enumerate(correct)])
    shares = share_draws(accuracy.mean(), noise.mean(axis=1), displays)
    mean = Score.from_draws(accuracy.mean(), shares, displays, "displays")
    if len(correct) < FEWEST_CELLS:
        return {"accuracy": mean}
    value = float(correlation(accuracy, human))
    # A model that is nearly always right shows its noise in only a few cells.
    widened = widening(max(np.count_nonzero(noise.std(axis=0) > 1e-9), 2))
    draws = np.clip(value + widened * correlation_change(accuracy, np.asarray(human), noise), -1, 1)
    if displays < _FEWEST_DISPLAYS or min(map(np.size, correct)) < _FEWEST_IN_A_CELL:
        draws[:] = np.nan
    return {"pattern_r": Score.from_draws(value, draws, displays, "displays"), "accuracy": mean}


def noise_ceiling(human: ArrayLike, standard_errors: ArrayLike) -> float:
    """The correlation of people's true accuracies with the measured ones."""
    noise, total = np.mean(np.square(standard_errors)), np.var(np.asarray(human), ddof=1)
    return float(np.sqrt(1 - noise / total)) if total > noise else 0.0
