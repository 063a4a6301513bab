"""Pictures of the data, in matplotlib: the contact sheet, and the scenes under figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from sightbench.core.scanpaths import Size
from sightbench.loaders.search.data import SearchData, is_present
from sightbench.report.figures import PALETTE, literal, new_figure
from sightbench.tracks.search.trials import spread

_OUTLINE = [patheffects.withStroke(linewidth=3, foreground="white")]
_BOX_COLOUR = "#F0E442"


def contact_sheet(data: SearchData) -> Figure:
    """Twelve trials, each with its box, its starting point and one person's scanpath."""
    names = spread(data.trials, 12)
    figure, grid = scene_panels(math.ceil(len(names) / 4), min(len(names), 4))
    for axes, name in zip(grid.flat, names, strict=False):
        item = data.trials[name]
        plot_scene(axes, data.scene(item) if is_present(item.scene) else None, item.size, item.box)
        axes.set_title(literal(f"{name}: {item.category}" if item.category else name), fontsize=7)
        axes.plot(*item.start, "+", color=PALETTE[1], markersize=10, path_effects=_OUTLINE)
        for path in data.people.get(name, ())[:1]:
            x, y = path.in_pixels(item.size).T
            plot_path(axes, x, y, PALETTE[0])
    return figure


def scene_panels(rows: int, columns: int) -> tuple[Figure, Any]:
    figure = new_figure(3.2 * columns, 2.6 * rows)
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    return figure, grid


def plot_scene(axes: Axes, pixels: np.ndarray | None, size: Size, box: Sequence[int]) -> None:
    shown = np.full((1, 1), 200) if pixels is None else pixels
    axes.imshow(shown, "gray", vmin=0, vmax=255, extent=(0, size[1], size[0], 0))
    top, left, bottom, right = box
    outline = Rectangle((left, top), right - left, bottom - top, fill=False, lw=2, zorder=2)
    outline.set_edgecolor(_BOX_COLOUR)
    axes.add_patch(outline)
    axes.set(xlim=(0, size[1]), ylim=(size[0], 0))


def plot_path(axes: Axes, x: Any, y: Any, colour: str) -> None:
    axes.plot(x, y, "o-", color=colour, linewidth=1.2, markersize=4, path_effects=_OUTLINE)
    axes.plot(x[:1], y[:1], "s", color=colour, markersize=7, path_effects=_OUTLINE)
