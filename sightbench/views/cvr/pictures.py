"""Pictures of the data, in matplotlib: the contact sheet that `show` draws."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from sightbench.core.options import Selection
from sightbench.loaders.cvr.png import decode_panels
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.options import CvrOptions
from sightbench.views import style

_GAP = 4


def contact_sheet(selection: Selection[CvrOptions]) -> Figure:
    """Nine problems of one task, or the first of each of several. The odd panels are framed."""
    sources = data.sources(selection)
    each = 9 if len(sources) == 1 else 1
    shown = [(source, index) for source in sources for index in range(min(each, source.size))]
    columns = min(len(shown), 3 if len(shown) <= 30 else 5)
    rows = -(-len(shown) // columns)
    figure = style.new_figure(4.6 * columns, 1.45 * rows)
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, (source, index) in zip(grid.flat, shown, strict=False):
        draw_problem(axes, *source.shuffled(index))
        axes.set_title(style.literal(f"{source.task} #{index}"), fontsize=9, loc="left")
    return figure


def draw_problem(axes: Axes, pngs: Sequence[bytes], label: int) -> None:
    panels = decode_panels(list(pngs))
    framed = np.pad(panels, [(0, 0), (_GAP, _GAP), (_GAP, _GAP), (0, 0)], constant_values=225)
    side = framed.shape[1]
    axes.imshow(np.hstack(list(framed)))
    corner = (label * side + 1.5, 1.5)
    frame = Rectangle(corner, side - _GAP, side - _GAP, fill=False, lw=2, ec=style.PALETTE[1])
    axes.add_patch(frame)
    axes.set_axis_off()
