"""The model: a weighted vote of hypotheses for each task."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightbench.baselines.cvr import learning
from sightbench.baselines.cvr.objects import evidence
from sightbench.baselines.cvr.objects.evidence import Hypothesis
from sightbench.baselines.cvr.objects.outlines import find_objects
from sightbench.baselines.cvr.objects.scene import Array, Scene
from sightbench.baselines.cvr.objects.wording import in_words
from sightbench.core.errors import SightbenchError
from sightbench.tracks.cvr.protocol import Panels, Problems

_BATCH = 50  # The whole grammar is searched on the first batch. Later ones weigh its shortlist.
_SHORTLIST = 100
_VOTERS = 40
_LEAST_SHARE = 0.002  # Of the total weight, for a hypothesis to be worth computing.


@dataclass(frozen=True)
class _Rule:
    hypotheses: tuple[Hypothesis, ...]
    weights: Array
    words: str


class Objects:
    """Finds the outlines in the pixels, and learns which relation among them matters.

    It sees only pixels and labels. A task's name is just the key under which it keeps a rule.

    Example:
        >>> import sightbench as sb
        >>> submission = sb.run("objects", track="cvr", config="task_count", samples=[20])
    """

    engineered = True
    parallel = True

    def __init__(self) -> None:
        self._rules: dict[str, _Rule] = {}
        _compile()

    def fit(self, train: Problems, validation: Problems) -> None:
        """Learn a rule for each task in `train`. The validation problems are not used."""
        tasks = np.array(train.tasks)
        for task in dict.fromkeys(train.tasks):
            self._rules[task] = _learn(train, np.flatnonzero(tasks == task))

    def choose(self, panels: Panels, task: str) -> NDArray[np.float64]:
        """Scores as (problems, 4), for uint8 panels as (problems, 4, side, side, 3).

        Their softmax is the model's chance of each answer.
        """
        rule, scores = self._rule(task), np.zeros((len(panels), 4))
        for start in range(0, len(panels), _BATCH):
            batch = _Batch(panels[start : start + _BATCH])
            support = evidence.support(batch.scene(), rule.hypotheses)
            scores[start : start + _BATCH] = np.tensordot(rule.weights, support, 1).T
        return scores

    def explain(self, task: str) -> str:
        """The simplest rule that accounts for what it learned of a task, in words."""
        return self._rule(task).words

    def _rule(self, task: str) -> _Rule:
        if task not in self._rules:
            raise SightbenchError(
                f"objects has not seen {task}, and answers only what it has learned from examples. "
                "Run it with sb.run, on a config that has a training split."
            )
        return self._rules[task]


@cache
def _compile() -> None:
    """Have numba compile once, here, and not in each of a run's processes."""
    evidence.candidates(_Batch(np.full((1, 4, 8, 8, 3), 255, np.uint8)).scene(), np.zeros(1, int))


def _learn(train: Problems, rows: Array) -> _Rule:
    labels = train.labels[rows]
    batches = (_Batch(train.panels(rows[k : k + _BATCH])) for k in range(0, len(rows), _BATCH))
    first = next(batches)
    search = partial(_search, first, labels[:_BATCH])
    hypotheses, support, weights = _searches.get((first.digest, labels[:_BATCH].tobytes()), search)
    costs = np.array([each.cost for each in hypotheses])
    if len(rows) > _BATCH:
        support = np.dstack([support, *(batch.support(hypotheses) for batch in batches)])
        weights = learning.weigh(support, costs, labels)
    voters = np.argsort(-weights, kind="stable")[:_VOTERS]
    voters = voters[weights[voters] > _LEAST_SHARE * weights.sum()]
    chosen, solved = learning.simplest(support[voters], costs[voters], labels)
    clauses = "; and ".join(in_words(hypotheses[voters[k]]) for k in chosen)
    words = (
        f"In the odd panel, {clauses or 'nothing was found to differ'}. "
        f"That alone solves {solved:,} of {len(rows):,} training problems."
    )
    return _Rule(tuple(hypotheses[k] for k in voters), weights[voters], words)


def _search(batch: _Batch, labels: Array) -> tuple[tuple[Hypothesis, ...], Array, Array]:
    """The hypotheses of most weight in the whole grammar, with their support and weights."""
    found = evidence.candidates(batch.scene(), labels)
    weights = learning.weigh(found.support, found.costs, labels)
    best = np.argsort(-weights, kind="stable")[:_SHORTLIST]
    return tuple(found.hypothesis(row) for row in best), found.support[best], weights[best]


class _Recent:
    """The last few results. The regimes' training sets are nested, and their tests are the same."""

    def __init__(self, limit: int) -> None:
        self._slot: Callable[[Hashable], list[Any]] = lru_cache(limit)(lambda key: [])

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        slot = self._slot(key)
        if not slot:
            slot.append(make())
        return slot[0]


_scenes, _searches, _supports = _Recent(1), _Recent(1), _Recent(32)


class _Batch:
    def __init__(self, panels: Panels) -> None:
        self._panels = panels = np.ascontiguousarray(panels)
        side = panels.shape[2] if panels.ndim == 5 else 0
        if panels.dtype != np.uint8 or panels.shape[1:] != (4, side, side, 3):
            raise SightbenchError(
                f"The panels are {panels.dtype} of shape {panels.shape}. "
                "Pass uint8 of shape (problems, 4, side, side, 3)."
            )
        self.digest = side, hashlib.sha256(panels.data).digest()

    def scene(self) -> Scene:
        side = self._panels.shape[2]
        flat = self._panels.reshape(-1, side, side, 3)
        flat.flags.writeable = False  # Or numba would compile for both kinds of array.
        return _scenes.get(self.digest, lambda: Scene(find_objects(flat), side))

    def support(self, hypotheses: tuple[Hypothesis, ...]) -> Array:
        key = self.digest, hypotheses
        return _supports.get(key, lambda: evidence.support(self.scene(), hypotheses))
