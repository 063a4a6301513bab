"""Pictures of the data, in matplotlib: the contact sheet, and the scenes under figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from sightbench.core.options import Selection
from sightbench.loaders.search.data import is_present
from sightbench.loaders.search.folder import warn_of_absent_scenes
from sightbench.loaders.search.named import open_data
from sightbench.metrics.search.densities import kernel_density
from sightbench.metrics.search.scanpaths import Scanpath, Size, as_fixations
from sightbench.tracks.search.options import SearchOptions
from sightbench.tracks.search.trials import spread
from sightbench.views.style import PALETTE, literal, new_figure

_OUTLINE = [patheffects.withStroke(linewidth=3, foreground="white")]
_BOX_COLOUR = "#009E73"
_HEAT, _HEAT_COLUMNS = "inferno", 128
_MOST_NUMBERED = 30


def contact_sheet(selection: Selection[SearchOptions]) -> Figure:
    """Twelve trials, each with its box, people's heat map and one person's scanpath."""
    data = open_data(selection.config, selection.data_dir)
    warn_of_absent_scenes(data)
    names = spread(data.trials, 12)
    figure, grid = scene_panels(math.ceil(len(names) / 4), min(len(names), 4))
    for axes, name in zip(grid.flat, names, strict=False):
        item = data.trials[name]
        plot_scene(axes, data.scene(item) if is_present(item.scene) else None, item.size, item.box)
        axes.set_title(literal(f"{name}: {item.category}" if item.category else name), fontsize=7)
        people = data.people.get(name, ())
        plot_people(axes, people, item.size)
        x, y = (people[0].in_pixels(item.size) if people else as_fixations(item.start)).T
        plot_path(axes, x, y, PALETTE[0])
    if data.subjects:
        add_key(figure, "density of people's fixations", "one person's fixations, in order")
    else:
        add_key(figure, path="the starting fixation")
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
    outline = Rectangle((left, top), right - left, bottom - top, fill=False, lw=1.5, zorder=2)
    outline.set(edgecolor=_BOX_COLOUR, path_effects=_OUTLINE)
    axes.add_patch(outline)
    # A white display would have no edge.
    axes.add_patch(Rectangle((0, 0), size[1], size[0], fill=False, lw=0.6, ec="0.6", clip_on=False))
    axes.set(xlim=(0, size[1]), ylim=(size[0], 0))


def plot_path(axes: Axes, x: Any, y: Any, colour: str) -> None:
    """A scanpath with its fixations numbered. The first is a square."""
    axes.plot(x, y, "-", color=colour, linewidth=1.2, path_effects=_OUTLINE)
    for number, point in enumerate(list(zip(x, y, strict=True))[:_MOST_NUMBERED], 1):
        spot = {"boxstyle": "circle,pad=0.2" if number > 1 else "square,pad=0.3", "fc": colour}
        style: dict[str, Any] = {"color": "white", "fontsize": 6, "ha": "center", "va": "center"}
        axes.annotate(str(number), point, bbox=spot | {"ec": "white", "lw": 0.6}, **style)


def plot_map(axes: Axes, values: np.ndarray, size: Size) -> None:
    """A map over the scene, scaled to its own maximum. Low values let the scene show."""
    shares = values / (values.max() or 1)
    extent = (0, size[1], size[0], 0)
    axes.imshow(shares, _HEAT, vmin=0, vmax=1, alpha=0.85 * np.sqrt(shares), extent=extent)


def plot_people(axes: Axes, paths: Sequence[Scanpath], size: Size) -> None:
    """The heat map of people's fixations, without their starting points."""
    points = np.vstack([as_fixations([]), *(path.in_pixels(size)[1:] for path in paths)])
    if len(points):
        scale = _HEAT_COLUMNS / size[1]
        shape = (max(1, round(size[0] * scale)), _HEAT_COLUMNS)
        plot_map(axes, kernel_density(points * scale, shape, _HEAT_COLUMNS / 50), size)


def add_key(
    figure: Figure, heat: str = "", path: str = "fixations, numbered from the start"
) -> None:
    """A legend below the panels, and a colour bar if `heat` says what their maps show."""
    marks = [
        Patch(facecolor="none", edgecolor=_BOX_COLOUR, linewidth=2, label="the target"),
        Line2D([], [], color=PALETTE[0], marker="o", label=path),
    ]
    figure.legend(handles=marks, loc="outside lower center", ncols=2, frameon=False)
    if heat:
        bar = figure.colorbar(ScalarMappable(cmap=_HEAT), ax=figure.axes, shrink=0.6, aspect=30)
        bar.set_label(f"{heat}\n(share of the panel's maximum)")
