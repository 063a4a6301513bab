"""How often each low-level cue finds a task's odd panel."""

from __future__ import annotations

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr.cues import CUES, cue_scores
from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.problems import make_problem

HIGHEST_ACCURACY = 0.45
_BATCH = 20


def cue_accuracies(task: Task, split: str, count: int = 500, seed: int = 0) -> dict[str, float]:
    """The accuracy of choosing the panel that stands out most by each cue. Ties share credit."""
    if count < 1:
        raise SightbenchError(f"An audit needs at least one problem, not {count}.")
    credit = np.zeros(len(CUES))
    for start in range(0, count, _BATCH):
        indices = range(start, min(start + _BATCH, count))
        scores = cue_scores(
            np.stack([make_problem(task, split, k, seed).render() for k in indices])
        )
        chosen = scores == scores.max(axis=2, keepdims=True)
        credit += (chosen[..., 3] / chosen.sum(axis=2)).sum(axis=0)
    return dict(zip(CUES, (credit / count).tolist(), strict=True))


def shortcuts(task: Task, accuracies: dict[str, float]) -> list[str]:
    """The cues that solve the task too often and are not exempt."""
    return [
        cue
        for cue, share in accuracies.items()
        if share > HIGHEST_ACCURACY and cue not in task.exempt
    ]
