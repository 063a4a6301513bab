"""Figures of several models over the tracks, with a panel for each column of their table."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.report.seeds import spread
from sightbench.studies.summary import PEOPLE, Cell, Column, Summary
from sightbench.views.style import (
    HUMAN_COLOUR,
    PALETTE,
    TRIVIAL_COLOUR,
    literal,
    new_figure,
    tidy,
)

_COUNTERS = ("step", "iter", "checkpoint", "ckpt", "epoch")
_BARS = "Bars are 95% intervals over the test items, or for pooled seeds their standard deviation."
_ROUND = (1, 2, 5, 10)
_DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))


class Point(NamedTuple):
    """A row's place in a figure: the line that it is on, and where."""

    line: str
    x: float
    label: str


def profile(summary: Summary) -> Figure:
    """Each model's score on each track, beside people's."""
    names = summary.rows
    width = 0.075 * max(map(len, names))
    figure, panels = _panels(summary, width, 1.5 + 0.28 * len(names), sharey=True)
    for axes, column, score in panels:
        for place, name in enumerate(names):
            if (cell := column.cells.get(name)) and score in cell.result.scores:
                value, *bar = _with_bar(cell, score)
                colour = (
                    PALETTE[0] if cell.result.manifest.model.role == "model" else TRIVIAL_COLOUR
                )
                axes.errorbar(value, place, xerr=np.c_[bar], fmt="o", color=colour)
        if people := column.people.get(score):
            axes.axvline(people.value, color=HUMAN_COLOUR, linewidth=1.2, label=PEOPLE)
        tidy(axes, xlabel=score.replace("_", " "), ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), list(map(literal, names)))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=_ROUND))
    return _finished(figure, summary)


def steps(summary: Summary) -> Figure:
    """Score against the training step or epoch in each checkpoint's name."""
    points = _steps(summary)
    if not points:
        raise SightbenchError(
            "No model's name has a training step in it. Name the checkpoints as in step-1000.pt or "
            'epoch-3.pt, or give sb.backbone a name such as "mine step-1000".'
        )
    figure = _lines(summary, points, next(iter(points.values())).label)
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def layers(summary: Summary) -> Figure:
    """Score against the layer that was read."""
    points = _layers(summary)
    if not points:
        raise SightbenchError("No result is of a single layer. Run a study with layers.")
    ticks = list(dict.fromkeys(point.label for point in sorted(points.values(), key=lambda p: p.x)))
    placed = {name: point._replace(x=ticks.index(point.label)) for name, point in points.items()}
    figure = _lines(summary, placed, "layer")
    for axes in figure.axes:
        axes.set_xticks(range(len(ticks)), list(map(literal, ticks)), rotation=30, ha="right")
    return figure


FIGURES: Mapping[str, Callable[[Summary], Figure]] = {
    "profile": profile,
    "steps": steps,
    "layers": layers,
}


def draw(summary: Summary, kind: str | None) -> Figure:
    if kind is not None and kind not in FIGURES:
        raise unknown_name("figure", kind, FIGURES)
    return FIGURES[kind or fitting_kind(summary)](summary)


def fitting_kind(summary: Summary) -> str:
    """The figure of whatever varies among the rows."""
    for kind, points in (("steps", _steps(summary)), ("layers", _layers(summary))):
        if len({point.x for point in points.values()}) > 1:
            return kind
    return "profile"


def _steps(summary: Summary) -> dict[str, Point]:
    for counter in _COUNTERS:
        pattern = re.compile(rf"{counter}[a-z]*[-_= ]?(\d+)(k\b)?", re.IGNORECASE)
        unit = "epoch" if counter == "epoch" else "training step"
        # A name may count epochs beside its steps, and neither sets its line apart.
        any_count = re.compile(rf"(?:{'|'.join(_COUNTERS)})[a-z]*[-_= ]?\d+(k\b)?", re.IGNORECASE)
        points = {
            name: Point(_tidied(any_count.sub("", name)), int(m[1]) * (1000 if m[2] else 1), unit)
            for name in summary.rows
            if (m := pattern.search(name))
        }
        if points:
            return points
    return {}


def _layers(summary: Summary) -> dict[str, Point]:
    points = {}
    for name, cell in (each for column in summary.columns for each in column.cells.items()):
        parameters = cell.result.manifest.model.parameters
        read, depth = parameters.get("layers"), parameters.get("depth")
        if isinstance(read, list) and len(read) == 1 and isinstance(depth, int):
            line = name.replace(f" ({read[0]})", "").replace(f" (layers {read[0]})", "")
            points[name] = Point(line, depth, str(read[0]))
    return points


def _tidied(name: str) -> str:
    return re.sub(r"[-_/ ]+( |$)", r"\1", name).strip("-_/ ") or "model"


def _lines(summary: Summary, points: Mapping[str, Point], across: str) -> Figure:
    """A row that has no place along the axis, such as a baseline, is a level line."""
    figure, panels = _panels(summary, 0.3, 3.4)
    colours = dict(zip(dict.fromkeys(p.line for p in points.values()), cycle(PALETTE)))
    dashes = dict(zip((name for name in summary.rows if name not in points), cycle(_DASHES)))
    for axes, column, score in panels:
        cells = {name: cell for name, cell in column.cells.items() if score in cell.result.scores}
        for line, colour in colours.items():
            own = [name for name in cells if name in points and points[name].line == line]
            if rows := sorted((points[name].x, *_with_bar(cells[name], score)) for name in own):
                x, values, *bars = np.transpose(rows)
                axes.errorbar(x, values, bars, marker="o", color=colour, label=literal(line))
        for name in (name for name in dashes if name in cells):
            value = cells[name].result.scores[score].value
            axes.axhline(value, color=TRIVIAL_COLOUR, linestyle=dashes[name], label=literal(name))
        if people := column.people.get(score):
            axes.axhline(people.value, color=HUMAN_COLOUR, linewidth=1.2, label=PEOPLE)
        tidy(axes, xlabel=across, ylabel=score.replace("_", " "))
    return _finished(figure, summary)


def _with_bar(cell: Cell, name: str) -> tuple[float, float, float]:
    """The value, and how far its bar reaches below and above."""
    score = cell.result.scores[name]
    if (sd := spread(cell.seeds, name)) is not None:
        return score.value, sd, sd
    if score.low is None or score.high is None:
        return score.value, 0, 0
    return score.value, max(score.value - score.low, 0), max(score.high - score.value, 0)


def _panels(
    summary: Summary, margin_in: float, height_in: float, sharey: bool = False
) -> tuple[Figure, Iterator[tuple[Axes, Column, str]]]:
    shown: Sequence[tuple[Column, str]] = [(c, s) for c in summary.columns for s in c.scores]
    figure = new_figure(max(margin_in + 2.5 * len(shown), 5.5), height_in)
    grid = figure.subplots(1, len(shown), sharey=sharey, squeeze=False)[0]
    for axes, (column, _) in zip(grid, shown, strict=True):
        axes.set_title(literal(column.title), fontsize="medium")
    return figure, ((axes, *each) for axes, each in zip(grid, shown, strict=True))


def _finished(figure: Figure, summary: Summary) -> Figure:
    lines = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if lines:
        columns = min(len(lines), int(figure.get_figwidth() // 2))
        figure.legend(
            lines.values(), lines, loc="outside upper center", ncols=columns, frameon=False
        )
    caveats = [f"On {c.title}, {note}." for c in summary.columns for note in c.notes_on_people]
    caption = textwrap.fill(" ".join([_BARS, *caveats]), int(16 * figure.get_figwidth()))
    figure.supxlabel(literal(caption), fontsize="x-small", color="#555555")
    return figure
