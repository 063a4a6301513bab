"""Pictures of the data, in matplotlib: the contact sheet, and a stimulus beside a model's map."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from sightbench.core.options import Selection
from sightbench.loaders.brightness.drawing import draw
from sightbench.tracks.brightness.options import BrightnessOptions, chosen_items, stimuli_of
from sightbench.views.brightness.drawings import PROFILES_MOST, rows_through_targets
from sightbench.views.style import PALETTE, literal, new_figure, tidy

SHEET_COLUMNS = 7
SHEET_MOST = 42
_KINDS = ((False, False), (True, False), (False, True), (True, True))
"""Whether a stimulus has matches, and choices. Each kind gets the same room on a sheet."""


def contact_sheet(selection: Selection[BrightnessOptions]) -> Figure:
    """The stimuli as drawn, or an even sample of them, with their targets outlined."""
    stimuli = stimuli_of(selection.config, selection.data_dir)
    items = chosen_items(stimuli.items, stimuli, selection.options.stimuli)
    drawn = [item for item in items if not item.is_copy] or items
    tests = [[i for i in drawn if (bool(i.matches), bool(i.choices)) == kind] for kind in _KINDS]
    room = SHEET_MOST // sum(map(bool, tests))
    shown = [item for own in tests if own for item in own[:: -(-len(own) // room)]]
    columns = min(SHEET_COLUMNS, len(shown))
    rows = -(-len(shown) // columns)
    figure = new_figure(max(2.1 * columns, 4), 2.3 * rows + 0.3)
    for number, item in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, number)
        _show(axes, *draw(item), cmap="gray", vmin=0, vmax=1)
        seen = {1: "1 looks brighter", -1: "2 looks brighter", 0: "no effect", None: ""}
        axes.set_title(f"{literal(item.name)}\n{seen[item.expected_sign]}".strip(), fontsize=8)
    figure.supxlabel("Target 1 is outlined in blue, and target 2 in orange.", fontsize=9)
    return figure


def map_figure(
    image: np.ndarray, brightness: np.ndarray, mask: np.ndarray | None, title: str
) -> Figure:
    """The stimulus, the map, and both along a row through each target."""
    mask = np.zeros(image.shape, np.uint8) if mask is None else mask
    figure = new_figure(11, 3.6)
    panels = figure.subplot_mosaic("abc;abd", width_ratios=(1, 1, 1.3), height_ratios=(1, 2))
    _show(panels["a"], image, mask, cmap="gray", vmin=0, vmax=max(1, image.max()))
    shown = _show(panels["b"], brightness, None, cmap="gray")
    figure.colorbar(shown, ax=panels["b"], shrink=0.8)
    panels["a"].set_title("stimulus")
    panels["b"].set_title("model")
    for row in rows_through_targets(mask):
        crossed = np.unique(mask[row][mask[row] > 0])
        colour = _colour(crossed[0]) if len(crossed) == 1 else "#444444"
        panels["a"].axhline(row, color=PALETTE[4], linewidth=0.6, linestyle=":")
        for axes, values in ((panels["c"], image[row]), (panels["d"], brightness[row])):
            axes.plot(values, color=colour, linewidth=0.7)
            for target in crossed:
                inside = np.where(mask[row] == target, values, np.nan)
                label = f"target {target}" if target <= PROFILES_MOST else None
                axes.plot(inside, ".-", color=_colour(target), lw=3, ms=3, label=label)
    tidy(panels["c"], ylabel="intensity", xticklabels=[], title="profile")
    tidy(panels["d"], ylabel="brightness", xlabel="column (pixels)")
    handles, labels = panels["d"].get_legend_handles_labels()
    if handles:
        named = dict(zip(labels, handles, strict=True))
        figure.legend(named.values(), named.keys(), loc="outside right center", frameon=False)
    figure.suptitle(literal(title))
    return figure


def _colour(target: int) -> str:
    return PALETTE[(int(target) - 1) % len(PALETTE)]


def _show(axes: Axes, values: np.ndarray, mask: np.ndarray | None, **style: Any) -> AxesImage:
    shown = axes.imshow(values, **style)
    axes.set(xticks=[], yticks=[])
    for target in range(1, int(mask.max()) + 1) if mask is not None else ():
        inside = np.asarray(mask == target)
        # Tracing only the target's own box is many times quicker than the whole image.
        rows, columns = (np.flatnonzero(inside.any(axis=axis)) for axis in (1, 0))
        y, x = (np.arange(found[0] - 1, found[-1] + 2) for found in (rows, columns))
        box = np.pad(inside[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
        axes.contour(x, y, box, levels=[0.5], colors=_colour(target), linewidths=1)
    axes.set(xlim=(-0.5, values.shape[1] - 0.5), ylim=(values.shape[0] - 0.5, -0.5))
    return shown
