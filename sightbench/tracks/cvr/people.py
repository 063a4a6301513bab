"""People's accuracy, always beside a model's on the same tasks."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from sightbench.core.stats import Score, student_noise
from sightbench.loaders.cvr.human import HUMAN_ACCURACY

HUMAN_TASKS = "accuracy_human_tasks"
"""The score that stands beside people's where they did only some of the tasks."""


def human_accuracy(tasks: Collection[str]) -> Score | None:
    """Over those of the tasks that people did."""
    known = [own for task, own in HUMAN_ACCURACY.items() if task in tasks]
    if len(known) == 1:
        return Score(known[0].accuracy, None, None, known[0].people, "people")
    if not known:
        return None
    means = np.array([task.accuracy for task in known])
    draws = np.clip(means.mean() + student_noise(means), 0, 1)
    return Score.from_draws(means.mean(), draws, len(means), "tasks")


def human_scores(tasks: Sequence[str]) -> dict[str, Score]:
    """People's accuracy, under the name of the model's score that covers the same tasks."""
    human = human_accuracy(tasks)
    name = "accuracy" if HUMAN_ACCURACY.keys() >= {*tasks} else HUMAN_TASKS
    return {name: human} if human else {}


def human_note(tasks: Sequence[str]) -> str:
    count = len(HUMAN_ACCURACY.keys() & {*tasks})
    if not count:
        return ""
    note = (
        "People's accuracy is as reported, on the original generator's stimuli, and includes the "
        "20 trials in which they were learning."
    )
    if count < len(tasks):
        note += f" They did {count} of these {len(tasks)} tasks, which {HUMAN_TASKS} covers."
    return note
