"""Drawings in SVG, for the gallery and the playground: scenes and scanpaths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sightbench.core.scanpaths import Box, Fixations, Size
from sightbench.report.drawings import (
    BLUE,
    GREEN,
    ORANGE,
    YELLOW,
    Bitmap,
    Drawing,
    dot,
    frame,
    in_turn,
    line,
)

FIXATIONS_DRAWN = 100


@dataclass(frozen=True)
class Scene:
    """As much as is known of a trial. Fixations are in the units of `size`."""

    size: Size
    pixels: Bitmap | None = None
    box: Box | None = None

    def drawing(
        self, description: str, marks: str = "", under: str = "", caption: str = ""
    ) -> Drawing:
        box = frame(self.box, "#000", 4) + frame(self.box, YELLOW) if self.box else ""
        return Drawing(self.size, description, self.pixels, under + box + marks, caption)

    def path(self, fixations: Fixations, animated: bool = False) -> str:
        """The first fixation is green. An `animated` path is numbered, and appears step by step."""
        points = fixations[:FIXATIONS_DRAWN]
        radius = max(self.size) * (0.018 if animated else 0.014)

        def spot(at: int) -> str:
            return dot(points[at], radius, BLUE if at else GREEN, at + 1 if animated else None)

        steps = [spot(0)] if len(points) else []
        for at in range(1, len(points)):
            saccade = points[at - 1 : at + 1]
            steps.append(line(saccade, "#fff", 3.5) + line(saccade, BLUE) + spot(at - 1) + spot(at))
        return in_turn(steps) if animated else "".join(steps)

    def crowd(self, paths: Sequence[Fixations]) -> str:
        shown = [path[:FIXATIONS_DRAWN] for path in paths if len(path)]
        lines = (line(path, ORANGE, width=1, opacity=0.45) for path in shown)
        dots = (dot(point, max(self.size) * 0.005, ORANGE) for path in shown for point in path)
        return "".join([*lines, *dots])

    def spotlight(self, priority: np.ndarray) -> str:
        """Darkens the scene where a map is low."""
        shade = np.zeros((*priority.shape, 2), np.uint8)
        shade[..., 1] = np.rint(215 * (1 - np.sqrt(priority / priority.max())))
        return Bitmap.of(shade).over(self.size)
