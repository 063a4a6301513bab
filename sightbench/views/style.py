"""The look of our figures, and saving them. pyplot is never imported, so nothing needs a screen."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sightbench.core import files, outputs

# Okabe and Ito's colours, which readers with a colour vision deficiency can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
HUMAN_COLOUR = "#000000"
TRIVIAL_COLOUR = "#8C8C8C"


class NotebookFigure(Figure):
    """A figure that a notebook shows even though pyplot has not been set up."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def new_figure(width_in: float, height_in: float) -> Figure:
    return NotebookFigure(figsize=(width_in, height_in), dpi=120, layout="constrained")


def tidy(axes: Axes, **labels: Any) -> None:
    """Our style for a chart. `labels` go to `Axes.set`."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E6E6E6", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.set(**labels)


def literal(text: str) -> str:
    """A user's text, kept from being read as a formula or, in a legend, as a hidden label."""
    escaped = text.replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def save_figure(figure: Figure, path: files.StrPath, overwrite: bool = False) -> None:
    outputs.check_output(path, overwrite, outputs.FIGURE)
    figure.savefig(content := io.BytesIO(), format=Path(path).suffix[1:].lower())
    outputs.write_output(path, content.getvalue(), overwrite)
