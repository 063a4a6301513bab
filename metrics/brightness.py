"""How a model's target differences agree with people's directions, matches and choices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sightbench.core import stats
from sightbench.core.errors import SightbenchError
from sightbench.core.stats import Floats, Score

STRATA = ("assimilation", "contrast", "neutral")
# About a hundred roundings in single precision, and far below any effect that a model means.
TIE_TOLERANCE = 1e-5
UNIT = "stimuli"
FEWEST_CONDITIONS = 3
_FEWEST_RESAMPLED_CONDITIONS = 5
_HIGHEST_R = 0.9999
_SPLITS = 200
# Bootstrap strata that no other test of a battery uses, so that the tests' draws are independent.
_OBSERVERS, _CONDITIONS, _CHOICE_IMAGES, _FIRST_CONDITION = 10, 11, 20, 100
LAPSE = 0.02
_SLOPES_PER_DECADE = 40
_MOST_DECADES = 12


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


def agreement(scores: ArrayLike, strata: ArrayLike, by_observer: ArrayLike | None = None) -> Score:
    """The mean score, with assimilation and contrast given equal weight. One entry a stimulus.

    Neutral stimuli keep their own share of the weight. Stimuli are resampled within strata, and
    so are the observers of `by_observer`, which has the scores as (stimulus, observer).
    """
    values, labels = np.asarray(scores, dtype=np.float64), np.asarray(strata)
    weights = stratum_weights(labels)
    draws = np.zeros(()) if by_observer is None else stats.observer_noise(by_observer) @ weights
    extra = 2 if len(set(labels)) == 1 else 1
    for index, members in enumerate(labels == np.array(STRATA)[:, None]):
        if len(own := values[members]):
            noise = np.nan_to_num(stats.resampled_noise(own, index))
            drawn = stats.share_draws(own.mean(), noise, len(own), index, extra)
            draws = draws + weights[members].sum() * drawn
    return Score.from_draws(float(weights @ values), np.clip(draws, 0, 1), len(values), UNIT)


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
    every test could be resampled.
    """
    values, draws = [], []
    for score, scale in tests:
        zero = scale.zero.value if scale.zero.draws is None else scale.zero.draws
        values.append((score.value - scale.zero.value) / scale.span)
        if score.draws is not None and score.n > 1:
            draws.append((score.draws - zero) / scale.span)
    mean_draws = np.mean(draws, axis=0) if len(draws) == len(tests) else np.nan
    return Score.from_draws(float(np.mean(values)), mean_draws, stimuli, UNIT)


def border_mean(image: np.ndarray, target: np.ndarray) -> float:
    """The mean intensity of the pixels that share a side with the target."""
    inside = np.pad(np.asarray(target, dtype=bool), 1)
    beside = inside[:-2, 1:-1] | inside[2:, 1:-1] | inside[1:-1, :-2] | inside[1:-1, 2:]
    return float(image[beside & ~inside[1:-1, 1:-1]].mean(dtype=np.float64))


def masking_r(effects: Sequence[ArrayLike], human: ArrayLike) -> Score:
    """Pearson's r between a model's effects and people's, over conditions. 0 for a constant.

    Args:
        effects: For each condition, the model's effect on each of its images or noise masks.
        human: Effects as (condition, observer), with NaN where an observer has none.

    Returns:
        The score. Its interval resamples observers, and the images within each condition. Where
        no condition has two images, it resamples the conditions, and needs five of them.

    Example:
        >>> round(masking_r([[1.0], [2.0], [3.0]], [[1, 2], [2, 4], [3, 6]]).value, 3)
        1.0
    """
    people = np.asarray(human, dtype=np.float64)
    samples = [np.atleast_1d(np.asarray(own, dtype=np.float64)) for own in effects]
    model, seen = np.array([own.mean() for own in samples]), np.nanmean(people, axis=1)
    value = correlation_terms(model, seen).mean()
    draws: Floats = np.full(stats.RESAMPLES, value)
    if _standard(model).any() and _standard(seen).any():
        # Changes are added in Fisher's z, where they are symmetric even for a high r.
        if any(len(own) > 1 for own in samples):
            change = _change_by_images(samples, seen) / (1 - min(abs(value), _HIGHEST_R) ** 2)
        else:
            change = _change_by_conditions(model, seen)
        draws = np.tanh(_fisher(value) + change + _change_by_observers(model, people))
    return Score.from_draws(value, draws, len(model), "conditions")


def _change_by_images(samples: Sequence[Floats], seen: Floats) -> Floats:
    model = np.array([own.mean() for own in samples])
    noise = [stats.resampled_noise(own, _FIRST_CONDITION + at) for at, own in enumerate(samples)]
    unit = model.std()  # A model's effects may be of any size.
    return stats.correlation_change(model / unit, seen, np.nan_to_num(noise).T / unit)


def _change_by_conditions(model: Floats, seen: Floats) -> Floats:
    if len(model) < _FEWEST_RESAMPLED_CONDITIONS:
        return np.full(stats.RESAMPLES, np.nan)
    kept = np.where(np.eye(len(model)), np.nan, 1)
    return _jackknife_noise(_correlation(kept * model, kept * seen), _CONDITIONS)


def _change_by_observers(model: Floats, people: Floats) -> Floats:
    others = _weighted_means(people, 1 - np.eye(people.shape[1]))
    return _jackknife_noise(_correlation(np.tile(model, (len(others), 1)), others), _OBSERVERS)


def _jackknife_noise(left_out: Floats, stratum: int) -> Floats:
    """The noise in Fisher's z, from the r that is left when each unit is dropped in turn."""
    z = _fisher(left_out[np.isfinite(left_out)])
    return stats.student_noise((1 - len(z)) * z, stratum) if len(z) > 1 else np.zeros(1)


def _fisher(r: ArrayLike) -> Floats:
    return np.arctanh(np.clip(r, -_HIGHEST_R, _HIGHEST_R))


def correlation_terms(model: ArrayLike, people: ArrayLike) -> Floats:
    """The products of standard scores along the last axis. Their mean is Pearson's r."""
    return _standard(model) * _standard(people)


def matching_ceiling(human: ArrayLike) -> float | None:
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


def choice_bits(
    differences: ArrayLike,
    chose_first: ArrayLike,
    choices: ArrayLike,
    by_observer: ArrayLike | None = None,
) -> Score:
    """The log-likelihood of people's choices, in bits per choice above guessing.

    The first target is chosen with probability 0.02 + 0.96 · logistic(slope · difference), where
    one slope of at least 0 is fitted to all images.

    Args:
        differences: For each image, the model's first target minus its second.
        chose_first: How often people chose the first target of each image.
        choices: How many choices were made on each image.
        by_observer: Where it is known, each observer's share of choices of the first target, as
            (image, observer), with NaN where they made none.

    Returns:
        The score. Its interval resamples images, fitting the slope again each time, and observers.

    Example:
        >>> round(choice_bits([1.0, -1.0], [3, 1], [4, 4]).value, 3)
        0.189
    """
    d, first, total = (np.asarray(x, dtype=np.float64) for x in (differences, chose_first, choices))
    by_slope = image_bits(choice_probabilities(d, _slopes(d)[:, None]), first, total)
    predicted = choice_probabilities(d, fitted_slope(d, first, total))
    value = image_bits(predicted, first, total).sum() / total.sum()
    bits, counts = (stats.resampled_means(each, _CHOICE_IMAGES) for each in (by_slope.T, total))
    # Bits grow with the square of a weak effect, so it is their root that varies symmetrically.
    root, roots = np.sqrt(max(value, 0)), np.sqrt(bits.max(axis=1) / counts)
    draws = np.maximum(root + stats.widening(len(d)) * (roots - root), 0) ** 2
    if by_observer is not None:
        log_odds = np.log2(predicted / (1 - predicted))
        draws += stats.observer_noise(by_observer) @ (log_odds * total) / total.sum()
    return Score.from_draws(value, np.clip(draws, 0, 1), len(d), "images")


def fitted_slope(differences: ArrayLike, chose_first: ArrayLike, choices: ArrayLike) -> float:
    """The likeliest slope. Lapses allow several local maxima, so all slopes are tried."""
    d = np.asarray(differences, dtype=np.float64)

    def likeliest(slopes: Floats) -> float:
        bits = image_bits(choice_probabilities(d, slopes[:, None]), chose_first, choices)
        return float(slopes[bits.sum(axis=1).argmax()])

    nearby = np.logspace(-1 / _SLOPES_PER_DECADE, 1 / _SLOPES_PER_DECADE, 101)
    return likeliest(likeliest(_slopes(d)) * nearby)


def choice_probabilities(differences: ArrayLike, slope: ArrayLike) -> Floats:
    """Of choosing the first target."""
    return 0.5 + (0.5 - LAPSE) * np.tanh(np.multiply(slope, differences) / 2)


def image_bits(predicted: ArrayLike, chose_first: ArrayLike, choices: ArrayLike) -> Floats:
    """The log-likelihood of all choices on each image, in bits above guessing."""
    p, first = np.asarray(predicted), np.asarray(chose_first)
    return first * np.log2(2 * p) + (np.asarray(choices) - first) * np.log2(2 - 2 * p)


def choice_ceiling(chose_first: ArrayLike, choices: ArrayLike) -> float | None:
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
