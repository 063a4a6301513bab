"""Hypotheses, and the support that each lends to each panel as the odd one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sightbench.baselines.cvr import learning
from sightbench.baselines.cvr.learning import CLAIM_COSTS, CLAIMS
from sightbench.baselines.cvr.objects import measures
from sightbench.baselines.cvr.objects.measures import Matching, Statistic
from sightbench.baselines.cvr.objects.scene import Array, Scene

_LEAST_SCALE = 1e-3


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
    by_claim = learning.claims((values - usual[is_statistic]) / scale[is_statistic])
    out[is_statistic] = by_claim[claims, np.arange(len(claims))]
    out[~is_statistic] = learning.different(
        measures.matchings(scene, matchings) / scale[~is_statistic]
    )
    return out


def candidates(scene: Scene, labels: Array) -> Candidates:
    """All that the grammar allows. Of measures that agree on these problems, the simplest stays."""
    all_statistics, all_matchings = measures.all_statistics(), measures.all_matchings()
    statistics, matchings = tuple(all_statistics), tuple(all_matchings)
    values = measures.statistics(scene, statistics)
    kept, scale = _distinct(learning.differences(values))
    values = values[kept]
    usual = learning.usual_values(values, labels)
    by_claim = learning.claims((values - usual[:, None, None]) / scale[:, None, None])
    distances = measures.matchings(scene, matchings)
    matched, spread = _distinct(distances)
    by_matching = learning.different(distances[matched] / spread[:, None, None])

    costs = np.concatenate(
        [np.fromiter(all_matchings.values(), float)[matched]]
        + [np.fromiter(all_statistics.values(), float)[kept] + cost for cost in CLAIM_COSTS]
    )

    def hypothesis(row: int) -> Hypothesis:
        if row < len(matched):
            return Hypothesis(matchings[matched[row]], CLAIMS[0], 0, spread[row], costs[row])
        claim, k = divmod(row - len(matched), len(kept))
        return Hypothesis(statistics[kept[k]], CLAIMS[claim], usual[k], scale[k], costs[row])

    return Candidates(np.concatenate([by_matching, *by_claim]), costs, hypothesis)


def _distinct(distances: Array) -> tuple[Array, Array]:
    """The rows that vary and are no multiple of an earlier one, and their means."""
    rows = distances.reshape(len(distances), -1)
    scale = rows.mean(axis=1)
    varying = np.flatnonzero(scale > _LEAST_SCALE)
    probes = np.random.default_rng(0).standard_normal((rows.shape[1], 2), np.float32)
    prints = ((rows @ probes)[varying] / scale[varying, None]).round(2).view(np.complex64)
    kept = varying[np.sort(np.unique(prints.ravel(), return_index=True)[1])]
    return kept, scale[kept]
