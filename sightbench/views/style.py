"""The look of our figures, and saving them. pyplot is never imported, so nothing needs a screen."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sightbench.core import files, outputs
from sightbench.core.result import Result

# Okabe and Ito's colours, which readers with a colour vision deficiency can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
HUMAN_COLOUR = "#000000"
TRIVIAL_COLOUR = "#8C8C8C"
CHANCE_LABEL = "chance level"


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


def styles(results: Sequence[Result], score: str = "") -> list[dict[str, Any]]:
    """How each result is drawn, as keywords of `Axes.plot`. Its label may give a `score`."""
    return [
        {
            "color": PALETTE[at % len(PALETTE)],
            "marker": "os^"[at // len(PALETTE) % 3],
            "markersize": 4.5,
            "label": literal(each.manifest.model.name)
            + (f" ({each.scores[score].value:z.3f})" if score in each.scores else ""),
        }
        for at, each in enumerate(results)
    ]


def offsets(count: int) -> np.ndarray:
    """How far from their tick so many marks stand, so that none hides another."""
    return np.linspace(-0.4, 0.4, count + 2)[1:-1]


def dot_chart(
    axes: Axes,
    results: Sequence[Result],
    tables: Sequence[pd.DataFrame],
    rows: Sequence[str],
    chance: float,
    people: str = "people",
) -> None:
    """Shares from 0 to 1. A result's table has `value` and `human`, and may have an interval."""
    tables = [table.reindex(rows, columns=["value", "low", "high", "human"]) for table in tables]
    places = np.arange(len(rows))
    for table, style, offset in zip(tables, styles(results), offsets(len(tables)), strict=True):
        value, low, high, _ = table.to_numpy(float).T
        axes.plot(value, places + offset, linestyle="none", **style)
        axes.hlines(places + offset, low, high, color=style["color"], linewidth=1)
    if (human := tables[0]["human"]).notna().any():
        axes.plot(human.astype(float), places, "|", color=HUMAN_COLOUR, ms=12, mew=2, label=people)
    axes.axvline(chance, color=TRIVIAL_COLOUR, linestyle=":", label=CHANCE_LABEL)
    axes.set_yticks(places, list(map(literal, rows)))
    tidy(axes, xlim=(-0.03, 1.03), ylim=(len(rows) - 0.5, -0.5))


def with_legend(figure: Figure, place: str = "lower center", title: str | None = None) -> Figure:
    """One legend for all of its panels, in as many columns as fit."""
    lines = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if lines:
        column_in = 0.7 + 0.075 * max(map(len, lines))
        columns = max(int(figure.get_figwidth() / column_in), 1) if "center" in place else 1
        look: dict[str, Any] = {"loc": f"outside {place}", "ncols": columns, "frameon": False}
        figure.legend(lines.values(), lines, title=title, **look)
    return figure


def save_figure(figure: Figure, path: files.StrPath, overwrite: bool = False) -> None:
    outputs.check_output(path, overwrite, outputs.FIGURE)
    figure.savefig(content := io.BytesIO(), format=Path(path).suffix[1:].lower())
    outputs.write_output(path, content.getvalue(), overwrite)
