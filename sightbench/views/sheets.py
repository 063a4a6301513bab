"""Drawings on a sheet, as a matplotlib figure. The page shows the same drawings as SVG."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from sightbench.views.drawings import Bitmap, Dot, Drawing, Line
from sightbench.views.style import literal, new_figure

_CAPTION_IN = 0.4


def sheet(drawings: Sequence[Drawing | None], columns: int, key: str, cell_in: float) -> Figure:
    """Row by row, in cells of that width, with the `key` below. None leaves a cell empty."""
    rows = [drawings[start : start + columns] for start in range(0, len(drawings), columns)]
    heights = [max(each.size[0] / each.size[1] for each in row if each) for row in rows]
    height_in = cell_in * sum(heights) + _CAPTION_IN * (len(rows) + 1)
    figure = new_figure(max(cell_in * len(rows[0]), 5), height_in)
    grid = figure.add_gridspec(len(rows), len(rows[0]), height_ratios=heights, wspace=0.05)
    for place, drawing in enumerate(drawings):
        if drawing:
            _paint(figure.add_subplot(grid[place]), drawing, 72 * cell_in / drawing.size[1])
    figure.supxlabel(key, fontsize=9, wrap=True)
    return figure


def _paint(axes: Axes, drawing: Drawing, points_per_unit: float) -> None:
    height, width = drawing.size
    for order, mark in enumerate([drawing.backdrop, *drawing.marks]):
        if isinstance(mark, Bitmap):
            extent = (0, width, height, 0)
            axes.imshow(mark.pixels, "gray", vmin=0, vmax=255, extent=extent, zorder=order)
        elif isinstance(mark, Line):
            colour = "#444444" if mark.colour == "currentColor" else mark.colour
            (line,) = axes.plot(*np.transpose(mark.points), color=colour, zorder=order)
            line.set(lw=0.6 * mark.width, alpha=mark.opacity, ls="--" if mark.dashed else "-")
        elif isinstance(mark, Dot):
            radius_pt = mark.radius * points_per_unit
            disc = Circle((mark.x, mark.y), mark.radius, fc=mark.colour, ec="w", lw=radius_pt / 6)
            axes.add_artist(disc).set_zorder(order)
            if mark.label:
                label = axes.text(mark.x, mark.y, str(mark.label), color="w", zorder=order)
                label.set(size=1.25 * radius_pt, ha="center", va="center_baseline", clip_on=True)
    axes.set(xlim=(0, width), ylim=(height, 0), aspect=1, xticks=[], yticks=[], facecolor="0.94")
    axes.spines[:].set_visible(False)
    axes.set_title(literal(drawing.caption), fontsize=8)
