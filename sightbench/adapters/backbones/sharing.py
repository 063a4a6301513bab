"""Runs on several layers of one network, which encode each image once between them.

A read-out asks for maps from deep inside its own loops, so each run is a greenlet. The first goes
on until the maps that it made for the others fill their memory; then the others catch up.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from greenlet import getcurrent, greenlet

from sightbench.core import files

if TYPE_CHECKING:
    from torch import Tensor

    from sightbench.adapters.backbones.adapter import Backbone
    from sightbench.adapters.backbones.layers import Layer

_KEPT_BYTES = 256 * 2**20


def run_together(backbones: Sequence[Backbone], runs: Sequence[Callable[[], object]]) -> None:
    """The backbones are of one network, and the runs use them."""
    layers = list(dict.fromkeys(layer for each in backbones for layer in each.layers))
    kept: dict[tuple[object, ...], dict[Layer, Tensor]] = {}
    home = getcurrent()

    def shared(images: np.ndarray) -> dict[Layer, Tensor]:
        key = (images.shape, images.dtype, files.digest(images.tobytes()))
        while key not in kept:
            if sum(each.nbytes for maps in kept.values() for each in maps.values()) < _KEPT_BYTES:
                kept[key] = dict(zip(layers, backbones[0].encode(images, layers), strict=True))
            elif getcurrent() in turns:
                home.switch()
            else:  # In a forked worker, no other run comes for the maps.
                kept.clear()
        return kept[key]

    turns = [greenlet(run) for run in runs]
    try:
        for backbone in backbones:
            backbone.shared = shared
        while waiting := [turn for turn in turns if not turn.dead]:
            for turn in waiting:
                turn.switch()
            kept.clear()
    finally:
        for backbone in backbones:
            backbone.shared = None
        for turn in filter(None, turns):  # Those that an error in another has left unfinished.
            turn.throw()
