"""How soon and how directly a searcher reaches the target: AUCperf, TFP-AUC and scanpath ratio.

Each function takes scanpaths by image, and every interval resamples images.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sightbench.core.stats import Floats, Score, mean_score, resample_counts
from sightbench.metrics.search.scanpaths import Box, Fixations, Scanpath, Size

INTERIORS_LIMITS = (3, 5, 9, 13)
TFP_FIXATIONS = 7

ByImage = Mapping[str, Sequence[Scanpath]]


@dataclass(frozen=True)
class Target:
    """A trial's box in its scene of `size` pixels."""

    box: Box
    size: Size
    category: str | None = None


def _curve(path: Scanpath, limit: int) -> Floats:
    return ((np.arange(1, limit + 1) >= len(path)) & path.found).astype(np.float64)


def _area(curves: Floats) -> Floats:
    """The trapezoid area along the last axis, with its points spread evenly over [0, 1]."""
    return np.asarray(np.trapezoid(curves, dx=1 / (curves.shape[-1] - 1), axis=-1))


def _group_means(
    scanpaths: ByImage, measure: Callable[[str, Scanpath], tuple[Hashable, float]]
) -> tuple[list[Hashable], Floats]:
    """The groups, and each one's mean in the data (row 0) and in every resample of the images.

    `measure` gives a scanpath's group and value. A group that a resample lacks is NaN there.
    """
    groups: dict[Hashable, Floats] = {}
    for position, image in enumerate(sorted(scanpaths)):
        for path in scanpaths[image]:
            group, value = measure(image, path)
            if group not in groups:
                groups[group] = np.zeros((2, len(scanpaths)))
            groups[group][0, position] += value
            groups[group][1, position] += 1
    weights = np.vstack([np.ones(len(scanpaths)), resample_counts(len(scanpaths))])
    sums, counts = np.transpose(list(groups.values()), (1, 2, 0))
    sizes = weights @ counts
    return list(groups), weights @ sums / np.where(sizes > 0, sizes, np.nan)


def _score(values: Floats, scanpaths: ByImage) -> Score:
    return Score.from_draws(values[0], values[1:], len(scanpaths), "images")


def cumulative_performance(scanpaths: ByImage, limit: int) -> Floats:
    """The share of targets found within 1 to `limit` fixations, averaged over subjects."""
    curves: dict[str, list[Floats]] = {}
    for paths in scanpaths.values():
        for path in paths:
            curves.setdefault(path.subject, []).append(_curve(path, limit))
    return np.asarray(np.mean([np.mean(own, axis=0) for own in curves.values()], axis=0))


def area_of(path: Scanpath, limit: int) -> float:
    """The area under one scanpath's curve, which steps from 0 to 1 at its length."""
    return min(max(limit - len(path) + 0.5, 0) / (limit - 1), 1.0) if path.found else 0.0


def auc_performance(scanpaths: ByImage, limit: int) -> Score:
    """AUCperf: the area under `cumulative_performance`."""
    means = _group_means(scanpaths, lambda _, path: (path.subject, area_of(path, limit)))[1]
    return _score(np.nanmean(means, axis=1), scanpaths)


def rates_at_limits(scanpaths: ByImage, *, empty_as_zero: bool = True) -> Floats:
    """The share found under each of the limits that Interiors gave people, as (1 + draws, 4).

    A subject without a trial at some limit counts as 0 there (ViSioNS 2022) or is left out (2025).
    """
    groups, means = _group_means(
        scanpaths,
        lambda _, path: ((path.subject, path.limit), path.found and len(path) <= path.limit),
    )
    subjects = {path.subject for paths in scanpaths.values() for path in paths}
    limit_of = np.array([group[1] for group in groups])  # type: ignore[index]
    rates = []
    for limit in INTERIORS_LIMITS:
        own = means[:, limit_of == limit]
        empty = len(subjects) - own.shape[1] if empty_as_zero else 0
        rates.append(np.nansum(own, axis=1) / np.maximum(np.isfinite(own).sum(axis=1) + empty, 1))
    return np.transpose(rates)


def auc_at_limits(scanpaths: ByImage, *, empty_as_zero: bool = True) -> Score:
    """People's AUCperf on Interiors: the area under `rates_at_limits`."""
    return _score(_area(rates_at_limits(scanpaths, empty_as_zero=empty_as_zero)), scanpaths)


def _approach(path: Scanpath, target: Target) -> tuple[Fixations, bool]:
    """The scanpath in pixels up to its first fixation strictly inside the box, if it has one."""
    points = path.in_pixels(target.size)
    top, left, bottom, right = target.box
    inside = ((points > (left, top)) & (points < (right, bottom))).all(axis=1)
    return (points[: inside.argmax() + 1], True) if inside.any() else (points, False)


def tfp_auc(scanpaths: ByImage, targets: Mapping[str, Target]) -> Score:
    """The share fixating the target, summed over the start and six saccades, by category."""

    def measure(image: str, path: Scanpath) -> tuple[str | None, float]:
        points, reached = _approach(path, targets[image])
        return targets[image].category, max(TFP_FIXATIONS + 1 - len(points), 0) * reached

    return _score(np.nanmean(_group_means(scanpaths, measure)[1], axis=1), scanpaths)


def scanpath_ratio(scanpaths: ByImage, targets: Mapping[str, Target]) -> Score | None:
    """The straight way to the box's centre over the way taken, at most 1, averaged by image.

    Failures and searches that start on the target are left out. None if nothing is left.
    """
    means = []
    for image in sorted(scanpaths):
        top, left, bottom, right = targets[image].box
        ratios = []
        for path in scanpaths[image]:
            points, reached = _approach(path, targets[image])
            if reached and len(points) > 1:
                straight = np.hypot(*(points[0] - ((left + right) / 2, (top + bottom) / 2)))
                ratios.append(min(straight / np.hypot(*np.diff(points, axis=0).T).sum(), 1.0))
        if ratios:
            means.append(np.mean(ratios))
    return mean_score(means, "images") if means else None


def all_scores(scanpaths: ByImage, targets: Mapping[str, Target], limit: int) -> dict[str, Score]:
    scores = {"AUCperf": auc_performance(scanpaths, limit), "TFP-AUC": tfp_auc(scanpaths, targets)}
    ratio = scanpath_ratio(scanpaths, targets)
    return scores | ({"scanpath_ratio": ratio} if ratio else {})
