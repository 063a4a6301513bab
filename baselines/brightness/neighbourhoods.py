"""The reflectance decoder without a network, which shows what a backbone's features add."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sightbench.baselines.brightness.decoder import Decoder

_SIDE = 5


class Neighbourhoods:
    """At each of a ResNet's strides, the mean intensities of the 5 × 5 cells round a cell."""

    row_name = "pixel_decoder"
    cache_key = "pixel neighbourhoods"
    revision = None
    trained_on = ""
    notes = ("The backbones' read-out on raw pixel neighbourhoods: it shows what features add.",)
    tile = None
    stages = tuple((stride, _SIDE**2) for stride in (4, 8, 16, 32))

    def tiled(self, image: np.ndarray) -> list[np.ndarray]:
        maps = []
        for stride, channels in self.stages:
            whole = np.pad(image, [(0, -side % stride) for side in image.shape], mode="edge")
            cells = whole.reshape(len(whole) // stride, stride, -1, stride).mean((1, 3))
            windows = sliding_window_view(np.pad(cells, _SIDE // 2, mode="edge"), (_SIDE, _SIDE))
            maps.append(np.moveaxis(windows.reshape(*cells.shape, channels), -1, 0))
        return maps


class PixelDecoder(Decoder):
    """The backbones' decoder of reflectance, on raw pixel neighbourhoods."""

    def __init__(self) -> None:
        super().__init__(Neighbourhoods())
