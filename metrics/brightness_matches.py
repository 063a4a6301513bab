"""How a model's effects follow those that people matched, from one condition to the next."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from sightbench.core.stats import RESAMPLES, Floats, Score, correlation_change, resampled_noise
from sightbench.metrics.brightness import TIE_TOLERANCE

FEWEST_CONDITIONS = 3
_SPLITS = 200
# Bootstrap strata that no other test of a battery uses, so that the tests' draws are independent.
_OBSERVERS, _FIRST_CONDITION = 10, 100


def masking_r(effects: Sequence[ArrayLike], human: ArrayLike) -> Score:
    """Pearson's r between a model's effects and people's, over conditions. 0 for a constant.

    Args:
        effects: For each condition, the model's effect on each of its images or noise masks.
        human: Effects as (condition, observer), with NaN where an observer has none.

    Returns:
        The score. Its interval resamples observers, and the images within each condition.

    Example:
        >>> round(masking_r([[1.0], [2.0], [3.0]], [[1, 2], [2, 4], [3, 6]]).value, 3)
        1.0
    """
    people = np.asarray(human, dtype=np.float64)
    samples = [np.atleast_1d(np.asarray(own, dtype=np.float64)) for own in effects]
    observers = people.shape[1]
    model, seen = np.array([own.mean() for own in samples]), np.nanmean(people, axis=1)
    value = correlation_terms(model, seen).mean()
    change: Floats = np.zeros(RESAMPLES)
    if _standard(model).any() and _standard(seen).any():
        change = _change_by_images(samples, model, seen) + _change_by_observers(people, model, seen)
    return Score.from_draws(value, np.clip(value + change, -1, 1), observers, "observers")


def _change_by_images(samples: Sequence[Floats], model: Floats, seen: Floats) -> Floats:
    noise = [resampled_noise(own, _FIRST_CONDITION + at) for at, own in enumerate(samples)]
    unit = model.std()  # A model's effects may be of any size.
    return correlation_change(model / unit, seen, np.nan_to_num(noise).T / unit)


def _change_by_observers(people: Floats, model: Floats, seen: Floats) -> Floats:
    deviations = np.nan_to_num(people.T - seen) / np.isfinite(people).mean(axis=1)
    noise = resampled_noise(deviations, _OBSERVERS)
    # Few observers give only a rough estimate of their own spread, as in Student's t.
    widening = stdtrit(len(deviations) - 1, 0.975) / ndtri(0.975)
    return np.nan_to_num(widening * correlation_change(seen, _standard(model), noise))


def correlation_terms(model: ArrayLike, people: ArrayLike) -> Floats:
    """The products of standard scores along the last axis. Their mean is Pearson's r."""
    return _standard(model) * _standard(people)


def noise_ceiling(human: ArrayLike) -> float | None:
    """The r that a perfect model would reach: the root of the means' split-half reliability.

    None for a single observer, or where the halves do not agree at all.
    """
    people = np.asarray(human, dtype=np.float64)
    observers = people.shape[1]
    if observers < 2:
        return None
    halves = np.random.PCG64(observers).random_raw((_SPLITS, observers)).argsort(axis=1) % 2
    splits = _correlation(_weighted_means(people, halves), _weighted_means(people, 1 - halves))
    splits = splits[np.isfinite(splits)]
    if not splits.size or (r := splits.mean()) <= 0:
        return None
    return float(np.sqrt(2 * r / (1 + r)))


def _weighted_means(people: Floats, weights: np.ndarray) -> Floats:
    """As (set of weights, condition), with NaN where none of the weighted observers has a value."""
    totals = weights @ np.isfinite(people).T
    return weights @ np.nan_to_num(people).T / np.where(totals > 0, totals, np.nan)


def _correlation(model: Floats, people: Floats) -> Floats:
    """Over the conditions in which both have a value."""
    absent = np.isnan(model + people)
    enough = (~absent).sum(axis=1) >= FEWEST_CONDITIONS
    terms = correlation_terms(*(np.where(absent, np.nan, x)[enough] for x in (model, people)))
    r = np.full(len(model), np.nan)
    r[enough] = np.nanmean(terms, axis=1)
    return r


def _standard(values: ArrayLike) -> Floats:
    """Standard scores, or zeros where the values differ only by rounding."""
    array = np.asarray(values, dtype=np.float64)
    size = np.nanmax(np.abs(array), axis=-1, keepdims=True)
    array = array / np.where(size > 0, size, 1)
    spread = np.nanstd(array, axis=-1, keepdims=True)
    centred = array - np.nanmean(array, axis=-1, keepdims=True)
    return centred / np.where(spread > TIE_TOLERANCE, spread, np.inf)
