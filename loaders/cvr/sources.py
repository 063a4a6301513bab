"""Where CVR problems come from: our generator, or a folder in the original's layout."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sightbench.core import files
from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.order import DATASET_VERSION, odd_positions, panel_order
from sightbench.loaders.cvr.problems import Problem, make_problem
from sightbench.loaders.cvr.registry import get_task

PANEL_SIZE = 128
_FINGERPRINT_PROBLEMS = 32


@dataclass(frozen=True)
class Source(ABC):
    """The first `size` problems of one task and split. Ids and labels draw no image."""

    task: str
    split: str
    size: int
    seed: int
    image_size: int

    extra_columns: ClassVar[dict[str, str]] = {}
    """The types of what `extras` gives."""

    def extras(self, index: int) -> dict[str, Any]:
        """What else a problem's row says of it."""
        return {}

    @property
    @abstractmethod
    def edition(self) -> str:
        """Names the problems' origin. It changes whenever they do."""

    @abstractmethod
    def odd_last(self, index: int) -> list[bytes]:
        """A problem's four panels as PNGs, with the odd one last."""

    @property
    def id_prefix(self) -> str:
        return f"{self.edition}/seed{self.seed}/{self.task}/{self.split}/"

    def ids(self) -> list[str]:
        prefix = self.id_prefix
        return [f"{prefix}{index:05d}" for index in range(self.size)]

    def labels(self) -> NDArray[np.int64]:
        return odd_positions(self.task, self.split, self.seed, self.size)

    def shuffled(self, index: int) -> tuple[list[bytes], int]:
        """The panels as a model sees them, and the odd one's place."""
        order = panel_order(self.task, self.split, self.seed, index)
        panels = self.odd_last(index)
        return [panels[drawn] for drawn in order], order.index(3)


@dataclass(frozen=True)
class Generated(Source):
    declaration: Task

    @cached_property
    def edition(self) -> str:
        edition = f"v{DATASET_VERSION}r{self.declaration.revision}"
        if self.declaration.index is None:
            # A user's task changes as they work on it, with no new revision to say so.
            drawn = (self._problem(index).render().data for index in range(_FINGERPRINT_PROBLEMS))
            edition += f"-p{files.digest(b''.join(drawn))[:8]}"
        return edition if self.image_size == PANEL_SIZE else f"{edition}-{self.image_size}px"

    def __getstate__(self) -> dict[str, Any]:
        """Plain pickle, as in a DataLoader's workers, cannot carry a task's functions."""
        is_built_in = self.declaration.index is not None
        return {**vars(self), "declaration": None} if is_built_in else vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, declaration=state["declaration"] or get_task(state["task"]))

    def odd_last(self, index: int) -> list[bytes]:
        return self._problem(index).panel_pngs(self.image_size)

    def strip(self, index: int) -> bytes:
        """The problem as the original stores it: one PNG, with the odd panel last."""
        return self._problem(index).strip_png(self.image_size)

    def _problem(self, index: int) -> Problem:
        return make_problem(self.declaration, self.split, index, self.seed)
