"""Hypotheses, and the support that each lends to each panel as the odd one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sightbench.baselines.cvr.objects import measures
from sightbench.baselines.cvr.objects.measures import PANEL_PAIRS, Matching, Statistic
from sightbench.baselines.cvr.objects.scene import Array, Scene

# What may be true of a statistic in the odd panel. A matching can only be "different".
CLAIMS = ("different", "unusual", "higher", "lower")
_CLAIM_COSTS = (0, 0.5, 0, 0)
_GRAIN = 0.1  # Differences under this share of the usual one count for little.
_LEAST_SCALE = 1e-3
_SUBTRACT = np.subtract(*np.eye(4, dtype=np.float32)[PANEL_PAIRS.T])
_WITHOUT = np.array([[k not in pair for pair in PANEL_PAIRS] for k in range(4)], np.float32) / 3


class Hypothesis(NamedTuple):
    """A claim about a measure in the odd panel.

    `usual` is the measure's median in the other panels of the training problems, and `scale` its
    mean difference between two panels. `cost` grows with the number of terms in the measure.
    """

    measure: Statistic | Matching
    claim: str
    usual: float
    scale: float
    cost: float


class Candidates(NamedTuple):
    """Hypotheses with their support on training problems. They are many, so are made on request."""

    support: Array
    costs: Array
    hypothesis: Callable[[int], Hypothesis]


def support(scene: Scene, hypotheses: Sequence[Hypothesis]) -> Array:
    """(hypothesis, panel, problem), on a scale where 1 is a clear preference."""
    out = np.empty((len(hypotheses), 4, scene.problems), np.float32)
    usual, scale = (
        np.array([(h.usual, h.scale) for h in hypotheses], np.float32)
        .reshape(-1, 2, 1, 1)
        .swapaxes(0, 1)
    )
    is_statistic = np.array([isinstance(h.measure, Statistic) for h in hypotheses], bool)
    statistics = tuple(h.measure for h in hypotheses if isinstance(h.measure, Statistic))
    matchings = tuple(h.measure for h in hypotheses if isinstance(h.measure, Matching))
    values = measures.statistics(scene, statistics)
    claims = np.array([CLAIMS.index(h.claim) for h in hypotheses], int)[is_statistic]
    by_claim = _claims((values - usual[is_statistic]) / scale[is_statistic])
    out[is_statistic] = by_claim[claims, np.arange(len(claims))]
    out[~is_statistic] = _different(measures.matchings(scene, matchings) / scale[~is_statistic])
    return out


def candidates(scene: Scene, labels: Array) -> Candidates:
    """All that the grammar allows. Of measures that agree on these problems, the simplest stays."""
    all_statistics, all_matchings = measures.all_statistics(), measures.all_matchings()
    statistics, matchings = tuple(all_statistics), tuple(all_matchings)
    values = measures.statistics(scene, statistics)
    kept, scale = _distinct(_differences(values))
    values = values[kept]
    usual = np.sort(values[:, np.arange(4)[:, None] != labels], axis=1)[:, 3 * len(labels) // 2]
    by_claim = _claims((values - usual[:, None, None]) / scale[:, None, None])
    distances = measures.matchings(scene, matchings)
    matched, spread = _distinct(distances)
    by_matching = _different(distances[matched] / spread[:, None, None])

    costs = np.concatenate(
        [np.fromiter(all_matchings.values(), float)[matched]]
        + [np.fromiter(all_statistics.values(), float)[kept] + cost for cost in _CLAIM_COSTS]
    )

    def hypothesis(row: int) -> Hypothesis:
        if row < len(matched):
            return Hypothesis(matchings[matched[row]], CLAIMS[0], 0, spread[row], costs[row])
        claim, k = divmod(row - len(matched), len(kept))
        return Hypothesis(statistics[kept[k]], CLAIMS[claim], usual[k], scale[k], costs[row])

    return Candidates(np.concatenate([by_matching, *by_claim]), costs, hypothesis)


def _differences(values: Array) -> Array:
    differences = _SUBTRACT @ values
    return np.abs(differences, out=differences)


def _different(distances: Array) -> Array:
    """A panel is the odd one to the extent that the other three agree."""
    return -np.log(_WITHOUT @ distances + _GRAIN)


def _claims(scores: Array) -> Array:
    """The support by each of `CLAIMS`, from statistics in standard units."""
    higher = 3 * np.tanh(scores / 2)
    return np.stack(
        [_different(_differences(scores)), np.log(abs(scores) + _GRAIN), higher, -higher]
    )


def _distinct(distances: Array) -> tuple[Array, Array]:
    """The rows that vary and are no multiple of an earlier one, and their means."""
    rows = distances.reshape(len(distances), -1)
    scale = rows.mean(axis=1)
    varying = np.flatnonzero(scale > _LEAST_SCALE)
    probes = np.random.default_rng(0).standard_normal((rows.shape[1], 2), np.float32)
    prints = ((rows @ probes)[varying] / scale[varying, None]).round(2).view(np.complex64)
    kept = varying[np.sort(np.unique(prints.ravel(), return_index=True)[1])]
    return kept, scale[kept]
