"""What a CVR model gets and what it returns.

A model has `choose`. One that learns has `fit(train, validation)` too: the track fits a
deep copy of it for each training size, and for each task unless training is joint. A model with
`pretrained = True` stands on the boards for pretrained weights, and one with `parallel = True` runs
in a process a core. A checkpoint has `cvr_training`, the protocol and the number of problems that
it was trained with.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightbench.loaders.building import load_parts
from sightbench.loaders.cvr.builder import CvrBuilder
from sightbench.loaders.cvr.png import decode_panels
from sightbench.loaders.cvr.sources import Source

Panels = NDArray[np.uint8]


class Problems:
    """Labelled problems of one or more tasks. They stay encoded until their panels are asked for.

    `labels` holds each odd panel's place, and `tasks` each problem's task.
    """

    def __init__(self, sources: Sequence[Source], first: int | None = None) -> None:
        self._sources = sources
        starts = np.cumsum([0, *(source.size for source in sources)])
        counts = [min(first or source.size, source.size) for source in sources]
        self._rows = np.concatenate(
            [s + np.arange(n) for s, n in zip(starts, counts, strict=False)]
        )
        self.labels = np.concatenate([source.labels() for source in sources])[self._rows]
        self.tasks = [s.task for s, n in zip(sources, counts, strict=True) for _ in range(n)]

    def __len__(self) -> int:
        return len(self._rows)

    def panels(self, indices: ArrayLike) -> Panels:
        """These problems' panels, as (problems, 4, height, width, 3) with values 0 to 255."""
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
        builders = [CvrBuilder(source) for source in self._sources]
        return load_parts(builders, streaming=False, workers=1).data.column("panels")


@runtime_checkable
class Chooser(Protocol):
    def choose(self, panels: Panels, task: str) -> ArrayLike:
        """Four scores a problem, the highest for the panel that it takes to be the odd one.

        `panels` is (problems, 4, height, width, 3), with values 0 to 255. Of equal scores the first
        wins. Four times -inf stands for a reply that was no answer, which counts as wrong.
        """
