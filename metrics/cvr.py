"""Accuracy over training-set sizes, and its two summaries, SES and AUC (Zerroug et al. 2022)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightbench.core.stats import Floats, Score, resampled_noise, share_draws

REGIMES = (20, 50, 100, 200, 500, 1000)


def ses_weights(train_sizes: ArrayLike) -> Floats:
    weights = 1 / (1 + np.log(np.asarray(train_sizes, dtype=np.float64)))
    return weights / weights.sum()


@dataclass(frozen=True)
class LearningCurve:
    """Accuracy at each training size, as the unweighted mean over tasks.

    `by_task` is (tasks, sizes), with NaN where nothing was answered. `noise_by_task` is (tasks,
    resamples, sizes), and `counts` has each task's number of problems.
    """

    train_sizes: NDArray[np.int64]
    by_task: Floats
    noise_by_task: Floats
    counts: NDArray[np.int64]

    @property
    def problems(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def noise(self) -> Floats:
        """NaN if a task has a single problem, which does not show how its problems vary."""
        return self.noise_by_task.sum(axis=0) / np.isfinite(self.by_task).sum(axis=0).clip(1)

    def of_tasks(self, chosen: NDArray[np.bool_]) -> LearningCurve:
        """The curve over some of the tasks, with the same resamples."""
        return LearningCurve(
            self.train_sizes, self.by_task[chosen], self.noise_by_task[chosen], self.counts[chosen]
        )

    def accuracy(self, train_size: int) -> Score:
        column = self.train_sizes.tolist().index(train_size)
        return self._score(float(np.nanmean(self.by_task[:, column])), self.noise[:, column])

    def ses(self) -> Score:
        return self._weighted(ses_weights(self.train_sizes))

    def auc(self) -> Score:
        return self._weighted(np.full(len(self.train_sizes), 1 / len(self.train_sizes)))

    def _weighted(self, weights: Floats) -> Score:
        return self._score(np.nanmean(self.by_task, axis=0) @ weights, self.noise @ weights)

    def _score(self, value: float, noise: Floats) -> Score:
        draws = share_draws(value, noise, self.problems)
        return Score.from_draws(value, draws, self.problems, "problems")


def learning_curve(
    correct: ArrayLike, train_sizes: ArrayLike, tasks: ArrayLike, problems: ArrayLike
) -> LearningCurve:
    """From one entry an answer. `problems` tells the problems of a task apart.

    The bootstrap resamples problems within tasks, each with its answers at every size. Tasks come
    in sorted order.
    """
    right = np.asarray(correct, dtype=np.float64)
    sizes, columns = np.unique(train_sizes, return_inverse=True)
    _, task_codes = np.unique(tasks, return_inverse=True)
    by_task, noise, counts = [], [], []
    for code in range(task_codes.max() + 1):
        own = task_codes == code
        _, rows = np.unique(np.asarray(problems)[own], return_inverse=True)
        table = np.full((rows.max() + 1, len(sizes)), np.nan)
        table[rows, columns[own]] = right[own]
        answered = np.isfinite(table).sum(axis=0)
        with np.errstate(invalid="ignore"):
            by_task.append(np.nansum(table, axis=0) / answered)
            deviations = np.nan_to_num((table - by_task[-1]) * len(table) / answered)
        noise.append(resampled_noise(deviations, stratum=code))
        counts.append(len(table))
    return LearningCurve(sizes, np.array(by_task), np.array(noise), np.array(counts))
