"""Asking a searcher for its maps, so that no map depends on another scanpath than its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from sightbench.core.arrays import to_numpy
from sightbench.core.randomness import same_randomness
from sightbench.metrics.search.maps import PriorityMap, check_covers
from sightbench.metrics.search.scanpaths import Fixations, as_fixations
from sightbench.tracks.jobs import are_same
from sightbench.tracks.search.protocol import Trial

MUST_NOT_REMEMBER = (
    "Given the same scene and fixations again, it made another map, so its maps depend on other "
    "people's scanpaths that it was given in between, or on chance. Reset all that it remembers in "
    "start(trial), learn from people only in fit, and seed any random numbers from trial.id."
)

Asking = Literal["any order", "in order", "restarting"]
"""In order, each scanpath comes from its first fixation on. Restarting calls `start` for each."""


@dataclass
class MapSource:
    """One searcher on one trial. Calling it with a history gives the map for the next fixation."""

    model: Any
    trial: Trial
    place: str
    asking: Asking
    ignores_history: bool = False
    log_density: bool = False

    def __post_init__(self) -> None:
        self._history: Fixations = as_fixations([])
        self._map: PriorityMap | None = None
        self.model.start(replace(self.trial))  # A new trial reads its pictures anew.

    def begin(self, restart: bool = False) -> None:
        """A new scanpath follows."""
        if restart or (self.asking == "restarting" and not self.ignores_history):
            self.model.start(replace(self.trial))
        if not self.ignores_history:
            self._history, self._map = as_fixations([]), None

    def __call__(self, history: Fixations) -> PriorityMap:
        if self._map and (self.ignores_history or np.array_equal(history, self._history)):
            return self._map
        if self.asking != "any order" and not self.ignores_history:
            if not np.array_equal(history[: len(self._history)], self._history):
                self.begin()
            for count in range(len(self._history) + 1, len(history)):
                self.model.priority(history[:count].copy())
        named = f"{self.place}: the map for fixation {len(history)}"
        values = to_numpy(self.model.priority(history.copy()))
        self._map = PriorityMap(values, named, self.log_density)
        check_covers(self._map.shape, self.trial.size, named, self.trial.frame)
        self._history = history
        return self._map

    def along_made_up_path(self, x: float = 0.3, y: float = 0.7) -> np.ndarray:
        """Its maps on a short scanpath that is nobody's, through this share of the frame."""
        height, width = self.trial.frame
        points = np.floor(np.multiply([(x, y), (y, x), (x, x)], (width, height)))
        path = np.vstack([self.trial.start, points])
        with same_randomness(self.model):
            self.begin()
            return np.array([self(path[:count]).on_grid for count in (1, 2, 3, 4)])

    def carries_over(self) -> bool:
        """Whether one scanpath changes its maps for the next, unless `start` comes between."""
        before = self.along_made_up_path()
        self.along_made_up_path(0.8, 0.2)
        return not are_same(before, self.along_made_up_path())
