"""Scores with seeded bootstrap intervals.

The resamples depend only on the number of items and the stratum. Two entries scored on the same
items, in the same order, therefore have paired draws, and their difference is a paired bootstrap.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

RESAMPLES = 1000
_SEED = 95
_TAIL_PERCENT = 2.5
_CHUNK_CELLS = 2_000_000
_LEAST_SPREAD = 1e-12
_OBSERVERS = 10_000
"""The stratum in which observers are resampled, independently of any items."""

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Score:
    """A value with its 95% interval, and the number `n` of `unit`s that were resampled.

    `low` and `high` are None where no interval exists: for a published figure, and for a sample
    that does not show how its score varies.
    """

    value: float
    low: float | None
    high: float | None
    n: int
    unit: str
    draws: Floats | None = field(default=None, repr=False, compare=False)

    @classmethod
    def from_draws(cls, value: float, draws: ArrayLike, n: int, unit: str) -> Score:
        """A percentile interval. Resamples on which the score is undefined (NaN) are left out."""
        drawn = np.asarray(draws, dtype=np.float64)
        defined = drawn[np.isfinite(drawn)]
        if not defined.size:
            return cls(float(value), None, None, int(n), unit)
        low, high = np.percentile(defined, [_TAIL_PERCENT, 100 - _TAIL_PERCENT])
        if n == 1 or np.isclose(low, high, rtol=1e-9, atol=_LEAST_SPREAD):
            return cls(float(value), None, None, int(n), unit, drawn)
        ends = float(min(low, value)), float(max(high, value))
        return cls(float(value), *ends, int(n), unit, drawn)

    @property
    def why_no_interval(self) -> str:
        if self.n == 1:
            return "there is only one item"
        if self.draws is None:
            return "there are too few conditions, or too few items in one, to show how they vary"
        return "nearly every resample gives the same value, which does not show how it varies"

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return f"{self.value:z.3f}"
        return f"{self.value:z.3f} [{self.low:z.3f}, {self.high:z.3f}]"


def sample_size(score: Score) -> str:
    """Such as "1,000 problems" or "1 stimulus"."""
    if score.n != 1:
        return f"{score.n:,} {score.unit}"
    irregular = {"stimuli": "stimulus", "people": "person"}
    return f"1 {irregular.get(score.unit, score.unit.removesuffix('s'))}"


def resample_counts(n: int) -> Floats:
    """How often each of `n` items is drawn in each resample, as (RESAMPLES, n)."""
    return np.concatenate(list(_count_chunks(n, stratum=0)))


def resampled_means(values: ArrayLike, stratum: int = 0) -> Floats:
    """The mean over the first axis in each resample: (n, ...) gives (RESAMPLES, ...)."""
    items = np.asarray(values, dtype=np.float64)
    sums = [np.tensordot(counts, items, axes=1) for counts in _count_chunks(len(items), stratum)]
    return np.concatenate(sums) / len(items)


def resampled_noise(values: ArrayLike, stratum: int = 0) -> Floats:
    """How far each resample's mean lies from the items' own. NaN for a single item.

    It is scaled up by √(n / (n − 1)), since resampling understates the noise of a small sample.
    """
    items = np.asarray(values, dtype=np.float64)
    scale = np.sqrt(len(items) / (len(items) - 1)) if len(items) > 1 else np.nan
    return scale * resampled_means(items - items.mean(axis=0), stratum)


def widening(n: int) -> float:
    """What makes the bootstrap's interval of a mean of `n` items as wide as Student's."""
    level = 1 - _TAIL_PERCENT / 100
    return np.sqrt(n / (n - 1)) * stdtrit(n - 1, level) / ndtri(level) if n > 1 else np.nan


def student_noise(values: ArrayLike, stratum: int = 0) -> Floats:
    """`resampled_noise` for a sample that is not one of many strata, so is widened further."""
    items = np.asarray(values, dtype=np.float64)
    return widening(len(items)) * resampled_means(items - items.mean(axis=0), stratum)


def observer_noise(table: ArrayLike) -> Floats:
    """How each item's mean moves when observers are resampled, as (RESAMPLES, items).

    `table` is (items, observers), with NaN where there is no value. One observer gives zeros.
    """
    values = np.asarray(table, dtype=np.float64)
    if values.shape[1] < 2:
        return np.zeros((RESAMPLES, len(values)))
    seen = np.maximum(np.isfinite(values).sum(axis=1), 1)
    deviations = np.nan_to_num(values.T - np.nansum(values, axis=1) / seen)
    return student_noise(deviations * len(deviations) / seen, _OBSERVERS)


def share_draws(value: float, noise: Floats, n: int, stratum: int = 0, extra: float = 2) -> Floats:
    """Resamples of the mean of `n` values from 0 to 1, allowing for answers that the sample lacks.

    Ten right answers do not show that the next is right. So a 0 or a 1 joins each resample, with
    a random weight whose mean is `extra` items. With 2, a binomial rate is covered at any level.
    It is seeded by the value, so it also widens the difference between two unequal entries.
    """
    bits = np.random.PCG64([_SEED, stratum, int((value + 1e-9) * 1e6)])
    uniform = (bits.random_raw((2, RESAMPLES)) + 1.0) / 2.0**64
    unseen, weight = uniform[0].round(), -extra * np.log(uniform[1])
    return (n * np.clip(value + noise, 0, 1) + weight * unseen) / (n + weight)


def correlation_change(means: Floats, others: Floats, noise: Floats) -> Floats:
    """How Pearson's r changes when a row of `noise` is added to `means`, to first order.

    This is the delta method. Measured means hold their noise once already. Computed anew on a
    resample, r would be divided by a spread that holds it twice: too low, and too steady.
    """
    own, other = means - means.mean(), others - others.mean()
    # Means that happen to be nearly equal would otherwise give a change without bound.
    spread = max(np.linalg.norm(own), np.linalg.norm(noise.std(axis=0)), _LEAST_SPREAD)
    own, other = own / spread, other / max(np.linalg.norm(other), _LEAST_SPREAD)
    return np.asarray(noise @ (other - (own @ other) * own) / spread)


def mean_score(values: ArrayLike, unit: str, noise: ArrayLike = 0.0) -> Score:
    """`noise` is added to the resamples, for what else was sampled, such as observers."""
    items = np.asarray(values, dtype=np.float64)
    draws = items.mean() + student_noise(items) + np.asarray(noise)
    return Score.from_draws(items.mean(), draws, len(items), unit)


def share_score(values: ArrayLike, unit: str) -> Score:
    """The mean of values from 0 to 1, such as right and wrong answers."""
    items = np.asarray(values, dtype=np.float64)
    draws = share_draws(items.mean(), resampled_noise(items), len(items))
    return Score.from_draws(items.mean(), draws, len(items), unit)


def correlation_score(x: ArrayLike, y: ArrayLike, unit: str, ranks: bool = False) -> Score | None:
    """Pearson's r, or with `ranks` Spearman's. None for under three items or a constant."""
    pairs = np.array([x, y], dtype=np.float64)
    count = pairs.shape[1]
    if count < 3 or not np.ptp(pairs, axis=1).all():
        return None
    weights = np.vstack([np.ones(count), resample_counts(count)])
    sides = (
        # With repeats, a value's mid-rank is the weight below it plus half the weight equal to it.
        weights @ ((1 + np.sign(row - row[:, None])) / 2) if ranks else row / np.abs(row).max()
        for row in pairs
    )
    dx, dy = (side - (weights * side).sum(axis=1, keepdims=True) / count for side in sides)
    xx, yy, xy = ((weights * product).sum(axis=1) for product in (dx * dx, dy * dy, dx * dy))
    r = xy / np.sqrt(np.where(np.minimum(xx, yy) > _LEAST_SPREAD**2, xx * yy, np.nan))
    return Score.from_draws(r[0], r[1:], count, unit) if np.isfinite(r[0]) else None


def tiers(draws: Sequence[Floats]) -> list[int]:
    """Each entry's rank: 1 plus the number of entries that beat it in a paired 95% bootstrap."""
    stacked = np.asarray(draws, dtype=np.float32)
    return [1 + int(beats(stacked, entry).sum()) for entry in stacked]


def beats(first: ArrayLike, second: ArrayLike) -> NDArray[np.bool_]:
    """Whether `first` is higher in over 97.5% of the paired resamples, which are the last axis."""
    higher = np.asarray(first, dtype=np.float32) > np.asarray(second, dtype=np.float32)
    count = np.bitwise_count(np.packbits(higher, axis=-1)).sum(axis=-1)  # Quicker than a sum.
    return count > (1 - _TAIL_PERCENT / 100) * higher.shape[-1]


def _count_chunks(n: int, stratum: int) -> Iterator[Floats]:
    # Generator's methods may change between NumPy releases. A bit generator's stream may not.
    bits = np.random.PCG64([_SEED, n, stratum])
    rows_per_chunk = max(1, _CHUNK_CELLS // n)
    for start in range(0, RESAMPLES, rows_per_chunk):
        rows = min(rows_per_chunk, RESAMPLES - start)
        drawn = ((bits.random_raw((rows, n)) >> 32) * n >> 32).astype(np.int64)
        drawn += n * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * n).reshape(rows, n).astype(np.float64)
