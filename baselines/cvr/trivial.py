"""Rows that show what a CVR score is worth without any reasoning."""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr.cues import cue_scores
from sightbench.tracks.cvr.protocol import Panels, Problems


@dataclass
class Chance:
    """Guesses in every regime. Without `learns` it guesses once, for a board without training."""

    seed: int = 0
    learns: bool = True
    role = "trivial"
    parallel = True
    _streams: dict[str, np.random.Generator] = field(default_factory=dict, init=False, repr=False)
    _regime: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int) or self.seed < 0:
            raise SightbenchError(f"chance's seed is {self.seed!r}. Give a whole number from 0.")

    @property
    def fit(self) -> Callable[[Problems, Problems], None] | None:
        return self._fit if self.learns else None

    def _fit(self, train: Problems, validation: Problems) -> None:
        self._regime = len(train)

    def choose(self, panels: Panels, task: str) -> NDArray[np.float64]:
        if task not in self._streams:
            entropy = [self.seed, self._regime, zlib.crc32(task.encode())]
            self._streams[task] = np.random.default_rng(entropy)
        return self._streams[task].random((len(panels), 4))


class Cues:
    """Picks the panel that stands out most in one cue: the best on the task's training problems."""

    role = "trivial"
    parallel = True

    def __init__(self) -> None:
        self._best_cue: dict[str, int] = {}

    def fit(self, train: Problems, validation: Problems) -> None:
        credit = np.concatenate([_credit(panels, labels) for panels, labels in train.batches()])
        tasks = np.array(train.tasks)
        for task in np.unique(tasks):
            self._best_cue[str(task)] = int(credit[tasks == task].sum(axis=0).argmax())

    def choose(self, panels: Panels, task: str) -> NDArray[np.float64]:
        if task not in self._best_cue:
            raise SightbenchError(f"cues has not seen {task}. Run it with sb.run, which fits it.")
        return _measured(panels)[:, self._best_cue[task]]


def _credit(panels: Panels, labels: NDArray[np.int64]) -> NDArray[np.float64]:
    """(problems, cues): 1 where the cue finds the odd panel, shared among tied panels."""
    scores = cue_scores(panels)
    top = scores == scores.max(axis=2, keepdims=True)
    return top[np.arange(len(labels)), :, labels] / top.sum(axis=2)


_last: tuple[weakref.ref[Panels], NDArray[np.float64]] | None = None


def _measured(panels: Panels) -> NDArray[np.float64]:
    """The six regimes' models get the same read-only batch in turn, so it is measured once."""
    global _last
    last = _last
    if last is None or last[0]() is not panels or panels.flags.writeable:
        last = _last = weakref.ref(panels), cue_scores(panels)
    return last[1]
