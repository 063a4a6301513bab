"""Drawings of scenes, with scanpaths and maps on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import ImageColor
from scipy.ndimage import gaussian_filter

from sightbench.loaders.search.data import Item, SearchData, is_present
from sightbench.metrics.search.scanpaths import Box, Fixations, Scanpath, Size
from sightbench.views.drawings import (
    BLUE,
    GREEN,
    ORANGE,
    YELLOW,
    Bitmap,
    Dot,
    Drawing,
    Line,
    Mark,
    frame,
)

FIXATIONS_DRAWN = 100
_HEAT_CELLS = 96
_HEAT_BLUR_CELLS = 2


@dataclass(frozen=True)
class Canvas:
    """As much as is known of a trial. Fixations are in the units of `size`."""

    size: Size
    pixels: Bitmap | None = None
    box: Box | None = None

    @classmethod
    def of(cls, data: SearchData, trial: Item) -> Canvas:
        pixels = Bitmap(data.scene(trial), "jpeg") if is_present(trial.scene) else None
        return cls(trial.size, pixels, trial.box)

    def drawing(
        self,
        description: str,
        marks: Sequence[Mark] = (),
        under: Sequence[Mark] = (),
        caption: str = "",
    ) -> Drawing:
        box = [frame(self.box, "#000", 4), frame(self.box, YELLOW)] if self.box else []
        return Drawing(self.size, description, self.pixels, [*under, *box, *marks], caption)

    def path(self, fixations: Fixations, animated: bool = False, colour: str = BLUE) -> list[Mark]:
        """The first fixation is green. An `animated` path appears step by step."""
        points = fixations[:FIXATIONS_DRAWN]
        radius = max(self.size) * (0.018 if animated else 0.028)  # The others are shown small.
        dots = [
            Dot(x, y, radius, colour if at else GREEN, at + 1, step=at if animated else None)
            for at, (x, y) in enumerate(points.tolist())
        ]
        saccades = [
            Line(points[at - 1 : at + 1], stroke, width, step=dots[at].step)
            for at in range(1, len(points))
            for stroke, width in (("#fff", 3.5), (colour, 2))
        ]
        return [*saccades, *dots]  # So that no saccade covers a dot.

    def crowd(self, paths: Sequence[Scanpath]) -> list[Mark]:
        """A heat map, with a dot for each fixation. The starting ones say nothing of the search."""
        later = [path.in_pixels(self.size)[1:FIXATIONS_DRAWN] for path in paths]
        points = np.concatenate([np.empty((0, 2)), *later])
        shape = np.ceil(np.divide(self.size, max(self.size)) * _HEAT_CELLS).astype(int)
        extent = [(0, side) for side in self.size]
        counts, _ = np.histogramdd(points[:, ::-1], shape.tolist(), extent)
        if not counts.any():
            return []
        density = gaussian_filter(counts, _HEAT_BLUR_CELLS)
        heat = np.full((*shape, 4), (*ImageColor.getrgb(ORANGE), 0), np.uint8)
        heat[..., 3] = np.rint(200 * np.sqrt(density / density.max()))
        return [Bitmap(heat), *(Dot(x, y, max(self.size) * 0.003, ORANGE) for x, y in points)]

    def spotlight(self, priority: np.ndarray) -> list[Mark]:
        """Darkens the scene where a map is low."""
        shade = np.zeros((*priority.shape, 4), np.uint8)
        shade[..., 3] = np.rint(215 * (1 - np.sqrt(priority / (priority.max() or 1))))
        return [Bitmap(shade)]
