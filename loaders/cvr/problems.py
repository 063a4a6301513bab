"""Problems: drawn from a task, checked, and rendered."""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from PIL import Image

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr import png
from sightbench.loaders.cvr.grammar import Draw, Panel, Redraw, Scene, Task
from sightbench.loaders.cvr.grammar.raster import GRID
from sightbench.loaders.cvr.order import DATASET_VERSION, SPLITS, odd_positions, panel_order, stream
from sightbench.loaders.cvr.registry import get_task

__all__ = [
    "BORDER",
    "DATASET_VERSION",
    "SPLITS",
    "Problem",
    "check_image_size",
    "make_problem",
    "odd_positions",
    "panel_order",
]

BORDER = 4
SMALLEST_IMAGE, LARGEST_IMAGE = 48, 2048

# A panel is retried alone, so that what the four share is not biased towards what is easy.
_PANEL_TRIES = 100
_RIVAL_TRIES = 40
_PROBLEM_TRIES = 100

_WHITE_AND_BLACK = b"\xff\xff\xff\x00\x00\x00"


def check_image_size(image_size: int) -> None:
    if not isinstance(image_size, Integral) or not SMALLEST_IMAGE <= image_size <= LARGEST_IMAGE:
        raise SightbenchError(
            f"CVR panels cannot be drawn at image size {image_size!r}. Use a whole number from "
            f"{SMALLEST_IMAGE} to {LARGEST_IMAGE}."
        )


@dataclass(frozen=True)
class Problem:
    """Four checked panels, the odd one last. `redraws` gives the reason for each discarded draw."""

    task: Task
    panels: tuple[Panel, ...]
    redraws: tuple[str, ...] = field(default=(), repr=False)

    def _paint(self, image_size: int) -> tuple[np.ndarray, list[bytes]]:
        """The panels as indices into their RGB palettes, which start with white and black."""
        canvases = np.zeros((4, image_size, image_size), np.uint8)
        palettes = []
        for canvas, panel in zip(canvases, self.panels, strict=True):
            inks: dict[Any, int] = {}
            panel.paint(canvas, [inks.setdefault(shape.colour, len(inks) + 2) for shape in panel])
            palettes.append(_WHITE_AND_BLACK + b"".join([colour.rgb for colour in inks]))
        return canvases, palettes

    def render(self, image_size: int = GRID) -> np.ndarray:
        """The panels as uint8 RGB, of shape (4, size, size, 3)."""
        check_image_size(image_size)
        if image_size < GRID:
            # Drawn afresh with whole pixels, outlines two pixels apart would become one.
            small = (image_size, image_size)
            shrunk = (Image.fromarray(p).resize(small, Image.Resampling.BOX) for p in self.render())
            return np.stack([np.asarray(panel) for panel in shrunk])
        canvases, palettes = self._paint(image_size)
        pixels = np.full((*canvases.shape, 3), 255, np.uint8)
        for out, canvas, palette in zip(pixels, canvases, palettes, strict=True):
            png.colour_in(out, canvas, palette)
        return pixels

    def panel_pngs(self, image_size: int = GRID) -> list[bytes]:
        """One RGB PNG file for each panel."""
        return [png.encode_pixels(panel) for panel in self.render(image_size)]

    def strip_png(self, image_size: int = GRID) -> bytes:
        """The original benchmark's file: the panels side by side, each in a black border."""
        side = image_size + 2 * BORDER
        strip = np.zeros((side, 4, side, 3), np.uint8)
        strip[BORDER:-BORDER, :, BORDER:-BORDER] = self.render(image_size).swapaxes(0, 1)
        return png.encode_pixels(strip.reshape(side, 4 * side, 3))


def _draw_panels(task: Task, scene: Scene, d: Draw, redraws: list[str]) -> list[Panel]:
    panels: list[Panel] = []
    readings: list[Any] = []
    for position in range(4):
        odd = position == 3
        for _ in range(_PANEL_TRIES):
            d.begin_panel(position)
            try:
                panel = task.panel(scene(odd))
                readings.append(task.check.admit(panel, odd, readings))
            except Redraw as redraw:
                redraws.append(f"{'odd' if odd else 'rule'} panel: {redraw}")
            else:
                panels.append(panel)
                break
        else:
            raise Redraw(redraws[-1])
    return panels


def make_problem(task: Task | str | int, split: str, index: int, seed: int = 0) -> Problem:
    """The problem at one index of a split. The same arguments always give the same problem."""
    if not isinstance(task, Task):
        task = get_task(task)
    key = stream("scene", task.name, split, seed, index, 16)
    d = Draw(int.from_bytes(key, "little"), gen=split == "test_gen")
    redraws: list[str] = []
    for _ in range(_PROBLEM_TRIES):
        try:
            scene = task.sample(d)
            if not callable(scene):
                raise SightbenchError(
                    f"Task {task.name!r} must return the function that draws a panel, "
                    f"but returned {scene!r}."
                )
            for _ in range(_RIVAL_TRIES):
                panels = _draw_panels(task, scene, d, redraws)
                if not task.check.has_rival(panels):
                    return Problem(task, (*d.shuffled(panels[:3]), panels[3]), tuple(redraws))
                redraws.append("all panels: a second answer")
            raise Redraw("a second answer")
        except Redraw as redraw:
            redraws.append(f"problem: {redraw}")
    raise SightbenchError(
        f"Task {task.name!r} gave no valid problem {index} of {split!r} in {_PROBLEM_TRIES} tries. "
        f"The commonest obstacle was '{max(dict.fromkeys(redraws), key=redraws.count)}'. "
        "Make its shapes smaller, or bring its sampler and its check into line."
    )
