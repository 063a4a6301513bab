"""People's accuracy, and a model's beside it: on the same tasks, by kind and by relation."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sightbench.core.stats import Score, correlation_score, student_noise
from sightbench.loaders.cvr.grammar.declaration import RELATIONS
from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.loaders.cvr.registry import get_task
from sightbench.metrics.cvr import LearningCurve
from sightbench.tracks.cvr.options import GROUPS

HUMAN_TASKS = "accuracy_human_tasks"
"""The score that stands beside people's where they did only some of the tasks."""
KINDS = ("elementary", "composed")
FEWEST_TASKS_TO_CORRELATE = 10
_COLUMNS = ["group", "tasks", "accuracy", "low", "high", "human_tasks", HUMAN_TASKS, "human"]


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


class Breakdown:
    """Of the accuracy after the largest training set. `tasks` are the curve's, in its order."""

    def __init__(self, curve: LearningCurve, tasks: Sequence[str], with_people: bool) -> None:
        self._curve, self._tasks = curve, np.array(tasks)
        self._answered = np.isfinite(curve.by_task[:, -1])
        self._known = self._answered & np.isin(tasks, [*HUMAN_ACCURACY] if with_people else [])
        self._with_people = with_people
        kinds = {"elementary": GROUPS["elementary"], "composed": GROUPS["compositions"]}
        members = {kind: np.isin(tasks, names) for kind, names in kinds.items()}
        relations = [get_task(task).relations for task in tasks]
        members |= {name: np.array([name in own for own in relations]) for name in RELATIONS}
        self._groups = {n: own for n, m in members.items() if (own := m & self._answered).any()}

    @property
    def tasks(self) -> list[str]:
        return list(self._tasks[self._answered].tolist())

    def scores(self) -> dict[str, Score]:
        """A group that holds every task is left out, since its score is `accuracy`."""
        scores = {HUMAN_TASKS: self._accuracy(self._known)} if HUMAN_TASKS in self.human() else {}
        scores |= {name: self._accuracy(members) for name, members in self._parts().items()}
        if self._known.sum() >= FEWEST_TASKS_TO_CORRELATE:
            people = [HUMAN_ACCURACY[task].accuracy for task in self._tasks[self._known]]
            model = self._curve.by_task[self._known, -1]
            if correlation := correlation_score(model, people, "tasks"):
                scores["difficulty_r"] = correlation
        return scores

    def human(self) -> dict[str, Score]:
        """A group has a human value only if people did all of its tasks."""
        human = human_scores(self.tasks) if self._with_people else {}
        for name, members in self._parts().items():
            if self._known[members].all() and (own := human_accuracy(self._tasks[members])):
                human[name] = own
        return human

    def table(self) -> pd.DataFrame:
        """A row a group: the accuracy on its tasks, and beside people's on those that they did."""
        rows = []
        for name, members in self._groups.items():
            score, shared = self._accuracy(members), members & self._known
            human = human_accuracy(self._tasks[shared])
            beside = (self._accuracy(shared).value, human.value) if human else (np.nan, np.nan)
            interval = (score.value, score.low, score.high)
            rows.append((name, members.sum(), *interval, shared.sum(), *beside))
        return pd.DataFrame(rows, columns=_COLUMNS)

    def _parts(self) -> dict[str, NDArray[np.bool_]]:
        return {
            f"accuracy_{name}" if name in KINDS else f"relation_{name}": members
            for name, members in self._groups.items()
            if members.sum() < self._answered.sum()
        }

    def _accuracy(self, members: NDArray[np.bool_]) -> Score:
        return self._curve.of_tasks(members).accuracy(self._curve.train_sizes[-1])
