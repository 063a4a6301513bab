"""A backbone's read-out on `few_shot`, which learns each task from its examples.

Its hypotheses are about the features, and about where the ink is. None names a relation of CVR's,
such as containment or number, so what it solves comes from the network.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.cvr import learning
from sightbench.baselines.cvr.learning import CLAIM_COSTS, PANEL_PAIRS, Array
from sightbench.baselines.cvr.pooling import Pooled, pool
from sightbench.core.errors import SightbenchError
from sightbench.tracks.cvr.protocol import Panels, Problems

# Raise it with any change to the pooling, the hypotheses or the learner.
_VERSION = 1
MOST_EXAMPLES = 100
_COSINE_COST, _MOMENT_COST, _CHANNEL_COST = 2, 4, 16  # The more of a kind, the less likely each.
_RIDGE = 1.0  # As a share of a panel's mean squared length.
_SPREAD_FLOOR = 0.3  # Of the mean spread, so that a silent channel's rounding stays small.
_TINY = 1e-12


class FewShotReadOut:
    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone
        self._rules: dict[str, _Rule] = {}
        self.name, self.revision = backbone.row_name, backbone.revision
        self.pretrained, self.trained_on = backbone.pretrained, backbone.trained_on
        self.notes = backbone.notes
        self.parameters = {"read_out": f"learned from examples, version {_VERSION}"}

    def fit(self, train: Problems, validation: Problems) -> None:
        tasks = np.array(train.tasks)
        for task in dict.fromkeys(train.tasks):
            if len(rows := np.flatnonzero(tasks == task)) > MOST_EXAMPLES:
                raise SightbenchError(
                    f"The read-out of {self.name} learns from at most {MOST_EXAMPLES} problems a "
                    "task. For more, train a head with `sightbench train`."
                )
            self._rules[task] = _Rule(pool(self._backbone, train.panels(rows)), train.labels[rows])

    def choose(self, panels: Panels, task: str) -> Array:
        return self._rules[task].scores(pool(self._backbone, panels))


class _Measures(NamedTuple):
    """Of one stage. `distances` and `numbers` are by (measure, pair or panel, problem)."""

    distances: Array
    numbers: Array
    costs: Array
    """Of each number."""
    vectors: list[Array]
    """What a regression reads, each as (problem, panel, feature)."""


class _Rule:
    """The weighted hypotheses of one task."""

    def __init__(self, stages: list[Pooled], labels: Array) -> None:
        self._scalers = [_Scaler(stage.regions[stage.has_region]) for stage in stages]
        distances, numbers, costs, vectors = self._measures(stages)
        self._distance_scale, self._number_scale = map(
            _mean_difference, (distances, learning.differences(numbers))
        )
        self._usual = learning.usual_values(numbers, labels)[:, None, None]
        self._regressions = [_Regression(each, labels) for each in vectors]
        by_number = learning.claims((numbers - self._usual) / self._number_scale)
        others = self._others(distances, [each.held_out for each in self._regressions])
        weights = learning.weigh(
            np.concatenate([others, *by_number]),
            np.concatenate([np.zeros(len(others)), *(costs + each for each in CLAIM_COSTS)]),
            labels,
        )
        self._other_weights = weights[: len(others)]
        claim_weights = weights[len(others) :].reshape(len(CLAIM_COSTS), -1)
        self._used = np.flatnonzero(claim_weights.any(axis=0))
        self._claim_weights = claim_weights[:, self._used]

    def scores(self, stages: list[Pooled]) -> Array:
        """(problem, panel)"""
        distances, numbers, _, vectors = self._measures(stages)
        used = self._used
        by_number = learning.claims((numbers[used] - self._usual[used]) / self._number_scale[used])
        predicted = [each.support(x) for each, x in zip(self._regressions, vectors, strict=True)]
        total = np.tensordot(self._other_weights, self._others(distances, predicted), 1)
        return (total + np.tensordot(self._claim_weights, by_number, 2)).T

    def _others(self, distances: Array, predicted: list[Array]) -> Array:
        by_distance = learning.different(distances / self._distance_scale)
        return np.concatenate([by_distance, predicted], dtype=np.float32)

    def _measures(self, stages: list[Pooled]) -> _Measures:
        distances, numbers, costs, vectors = zip(
            *map(_measured, stages, self._scalers), strict=True
        )
        return _Measures(
            np.concatenate(distances),
            np.concatenate(numbers),
            np.concatenate(costs),
            [each for of_stage in vectors for each in of_stage],
        )


def _measured(stage: Pooled, scaler: _Scaler) -> _Measures:
    first, second = PANEL_PAIRS.T
    wholes = (stage.means, _unit(stage.means), stage.maxima, stage.quadrants, stage.energy)
    distances = [np.linalg.norm(each[:, first] - each[:, second], axis=2) for each in wholes]
    standard, has = scaler(stage.regions), stage.has_region
    directions = [_unit(regions) for regions in (stage.regions, standard)]
    distances += [_mismatch(each, has) for each in directions]
    by_cost = {
        _COSINE_COST: np.dstack([_cosines(each, has) for each in directions]),
        _MOMENT_COST: stage.moments,
        _CHANNEL_COST: np.dstack([stage.means, stage.maxima, stage.centres]),
    }
    share = (has / np.maximum(has.sum(axis=2, keepdims=True), 1)).astype(np.float32)[:, :, None]
    mean = share @ standard
    spread = np.sqrt(share @ (standard - mean) ** 2)
    standard = np.where(has[..., None], standard, mean)
    extremes = np.dstack([standard.max(axis=2), standard.min(axis=2)])
    return _Measures(
        np.dstack(distances).T,
        np.dstack(list(by_cost.values())).T.astype(np.float32, copy=False),
        np.repeat(list(by_cost), [each.shape[2] for each in by_cost.values()]),
        [stage.means, stage.maxima, stage.quadrants, mean[:, :, 0], spread[:, :, 0], extremes],
    )


def _cosines(regions: Array, has: Array) -> Array:
    """Among a panel's regions: the greatest, the least, the mean, and the mean of the nearest."""
    cosines = regions @ regions.mT
    is_pair = has[..., None] & has[..., None, :] & ~np.eye(has.shape[2], dtype=bool)
    nearest = cosines.max(axis=3, where=is_pair, initial=-1)
    summaries = [
        nearest.max(axis=2),
        cosines.min(axis=(2, 3), where=is_pair, initial=1),
        _mean(cosines, is_pair, (2, 3)),
        _mean(nearest, has, 2),
    ]
    return np.where(is_pair.any(axis=(2, 3))[..., None], np.dstack(summaries), 1)


def _mismatch(regions: Array, has: Array) -> Array:
    """For each pair of panels: how far a region of one is from the nearest of the other."""
    first, second = PANEL_PAIRS.T
    cosines = np.stack([regions[:, a] @ regions[:, b].mT for a, b in PANEL_PAIRS], axis=1)
    cosines[~(has[:, first, :, None] & has[:, second, None])] = -1
    there = _mean(1 - cosines.max(axis=3), has[:, first], 2)
    back = _mean(1 - cosines.max(axis=2), has[:, second], 2)
    return (there + back).clip(0)


def _mean(values: Array, among: Array, axis: int | tuple[int, ...]) -> Array:
    return (values * among).sum(axis) / np.maximum(among.sum(axis, dtype=np.float32), 1)


def _unit(vectors: Array) -> Array:
    return vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + _TINY)


def _mean_difference(differences: Array) -> Array:
    """The unit of each measure. One that never varied in the examples counts for nothing."""
    mean = differences.mean(axis=(1, 2), keepdims=True)
    return np.where(mean > 0, mean, np.inf)


class _Scaler:
    """Standardises features, as they were in these rows."""

    def __init__(self, rows: Array) -> None:
        rows = rows if len(rows) else np.zeros((1, rows.shape[1]), np.float32)
        spread = rows.std(axis=0)
        self.mean, self.scale = rows.mean(axis=0), spread + _SPREAD_FLOOR * spread.mean() + _TINY

    def __call__(self, features: Array) -> Array:
        return (features - self.mean) / self.scale


class _Regression:
    """A ridge regression of odd against not odd, on how a panel departs from its problem's mean.

    `held_out` is its support on the examples, each predicted by a regression on the others.
    """

    def __init__(self, vectors: Array, labels: Array) -> None:
        count = len(labels)
        scale = _Scaler(vectors.reshape(4 * count, -1)).scale
        rows = ((vectors - vectors.mean(axis=1, keepdims=True)) / scale).reshape(4 * count, -1)
        kernel = (rows @ rows.T).astype(np.float64)
        ridge = _RIDGE * kernel.diagonal().mean() + _TINY
        inverse = np.linalg.inv(kernel + ridge * np.eye(4 * count))
        targets = np.eye(4)[labels] - 0.25
        dual = inverse @ targets.ravel()
        blocks = np.einsum("papb->pab", inverse.reshape(count, 4, count, 4))
        predicted = targets - np.linalg.solve(blocks, dual.reshape(count, 4, 1))[..., 0]
        self._weights = dual.astype(np.float32) @ rows / scale
        self._spread = predicted.std() + 1e-6
        self.held_out = learning.higher(predicted.T / self._spread)

    def support(self, vectors: Array) -> Array:
        predicted = (vectors @ self._weights).T
        return learning.higher((predicted - predicted.mean(axis=0)) / self._spread)
