"""What a CVR model gets and what it returns.

A model has `choose`. One that learns has `fit(train, validation)` too: a copy of it is fitted for
each training size, and for each task unless training is joint. In `few_shot`, `validation` is
empty. A model that can put its rule into words has `explain(task)`, whose text is stored.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from sightbench.loaders.cvr.builder import CvrBuilder
from sightbench.loaders.cvr.png import decode_panels
from sightbench.loaders.cvr.sources import PANEL_SIZE, Source

Panels = NDArray[np.uint8]


class Problems:
    """Labelled problems of one or more tasks. They stay encoded until their panels are asked for.

    `labels` holds each odd panel's place, and `tasks` each problem's task.
    """

    def __init__(self, sources: Sequence[Source], first: int | None = None) -> None:
        counts = [min(first or source.size, source.size) for source in sources]
        labels = [s.labels()[:n] for s, n in zip(sources, counts, strict=True)]
        self.labels = np.concatenate([np.empty(0, np.int64), *labels])
        self.tasks = [s.task for s, n in zip(sources, counts, strict=True) for _ in range(n)]
        self._rows = np.arange(len(self.labels))
        self._parts = list(zip(sources, counts, strict=True))
        if any(count < source.size for source, count in self._parts):
            # The sources would lead to the labels of a larger training set.
            self._encoded, self._parts = self._encoded, []

    def __len__(self) -> int:
        return len(self._rows)

    def panels(self, indices: ArrayLike) -> Panels:
        """These problems' panels, as (problems, 4, height, width, 3) with values 0 to 255."""
        if not np.size(indices):
            return np.empty((0, 4, PANEL_SIZE, PANEL_SIZE, 3), np.uint8)
        rows = self._rows[np.asarray(indices)].tolist()
        pngs = [panel["bytes"] for row in rows for panel in self._encoded[row].as_py()]
        decoded = decode_panels(pngs)
        return decoded.reshape(len(rows), 4, *decoded.shape[-3:])

    def one_panel(self, indices: ArrayLike, places: ArrayLike) -> Panels:
        """One panel of each of these problems, as (problems, height, width, 3)."""
        rows = self._rows[np.asarray(indices)].tolist()
        wanted = zip(rows, np.asarray(places).tolist(), strict=True)
        return decode_panels([self._encoded[row][place]["bytes"].as_py() for row, place in wanted])

    def batches(self, size: int = 64) -> Iterator[tuple[Panels, NDArray[np.int64]]]:
        """(panels, labels), in order."""
        for start in range(0, len(self), size):
            indices = np.arange(start, min(start + size, len(self)))
            yield self.panels(indices), self.labels[indices]

    @cached_property
    def _encoded(self) -> Any:
        columns = (CvrBuilder(s).load().data.column("panels")[:n] for s, n in self._parts)
        return pa.chunked_array([chunk for column in columns for chunk in column.chunks])


@runtime_checkable
class Chooser(Protocol):
    def choose(self, panels: Panels, task: str) -> ArrayLike:
        """Four scores a problem, the highest for the panel that it takes to be the odd one.

        `panels` is (problems, 4, height, width, 3), with values 0 to 255. Of equal scores the first
        wins. Four times -inf stands for a reply that was no answer, which counts as wrong.
        """
