"""Figures in matplotlib: the sheet that `show` draws, maps, and the kinds that `plot` draws."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Selection
from sightbench.core.result import Result
from sightbench.loaders.brightness.configs import items_of
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.items import Item
from sightbench.metrics.brightness import STRATA
from sightbench.tracks.brightness.options import BrightnessOptions, chosen_items, stimuli_of
from sightbench.views.brightness.curves import curves
from sightbench.views.brightness.drawings import PROFILE_KEY, marked_drawing, response_drawings
from sightbench.views.sheets import sheet
from sightbench.views.style import dot_chart, literal, new_figure, tidy, with_legend

_MOST_ON_SHEET = 42
_SEEN = {1: "1 looks brighter", -1: "2 looks brighter", 0: "no effect", None: ""}
_SWEEPS = ("white_sweep", "checkerboard_sweep")
# Each verdict has a mark as well as a colour, so that it survives printing in grey.
_VERDICTS = {
    "as people": ("✓", "#A8D4EE"),
    "opposite": ("✗", "#F5BE94"),
    "tie": ("=", "#F7F0C8"),
    "no human direction": ("", "#F0F0F0"),
    "missing or invalid": ("?", "#FFFFFF"),
}


def contact_sheet(selection: Selection[BrightnessOptions]) -> Figure:
    """The stimuli, or an even sample. Directions, matches and choices get equal room."""
    stimuli = stimuli_of(selection.config, selection.data_dir)
    items = chosen_items(stimuli.items, stimuli, selection.options.stimuli)
    tests: dict[tuple[bool, bool], list[Item]] = {}
    for item in [item for item in items if not item.is_copy] or items:
        tests.setdefault((bool(item.matches), bool(item.choices)), []).append(item)
    room = _MOST_ON_SHEET // len(tests)
    drawings = [
        marked_drawing(*draw(item), f"{item.name}\n{_SEEN[item.expected_sign]}".strip())
        for own in tests.values()
        for item in own[:: math.ceil(len(own) / room)]
    ]
    return sheet(drawings, 7, "Target 1 is outlined in blue, and target 2 in orange.", 2.1)


def map_figure(
    image: np.ndarray, brightness: np.ndarray, mask: np.ndarray | None, title: str
) -> Figure:
    """The stimulus, the map, and both along a row through each target."""
    mask = np.zeros(image.shape, np.uint8) if mask is None else mask
    figure = sheet(response_drawings(image, brightness, mask), 2, PROFILE_KEY, 4.5)
    figure.suptitle(literal(title))
    return figure


def overview(results: Sequence[Result], data_dir: Path | None = None) -> Figure:
    """The curves where people gave matches or choices, a sweep's curves, or else the directions."""
    if all({"matches", "choices"} & set(result.tables) for result in results):
        return curves(results)
    if all(result.manifest.config in _SWEEPS for result in results):
        return sweep(results)
    return directions(results)


def directions(results: Sequence[Result], data_dir: Path | None = None) -> Figure:
    """Each model's difference on each stimulus, marked by its agreement with people."""
    if not all("differences" in result.tables for result in results):
        raise SightbenchError("Some of these results have no directions. Plot the kind 'curves'.")
    columns = []
    signs: dict[str, float] = {}
    for result in results:
        table = result.tables["differences"]
        table = table[~table.turned] if not table.turned.all() else table
        labels = table["id"].where(table.targets == "1 − 2", table["id"] + " " + table.targets)
        columns.append(pd.Series(list(table["mean"]), list(labels), float))
        signs |= dict(zip(labels, table.expected_sign, strict=True))
    names = [result.manifest.model.name for result in results]
    differences = pd.concat(columns, axis=1, keys=names)
    return overview_figure(differences, pd.Series(signs, dtype=float), "mean difference")


def overview_figure(differences: pd.DataFrame, expected_signs: pd.Series, label: str) -> Figure:
    """`differences` has a row a stimulus and a column a model."""
    values = differences.to_numpy(float)
    expected = expected_signs.reindex(differences.index).to_numpy(float)[:, None]
    signed = np.sign(values) * expected
    conditions = [np.isnan(values), np.abs(expected) != 1, signed > 0, signed < 0]
    kinds = ["missing or invalid", "no human direction", "as people", "opposite"]
    verdicts = np.select(conditions, kinds, "tie")
    figure = new_figure(max(4 + 0.85 * values.shape[1], 6), 1.9 + 0.21 * len(values))
    axes = figure.subplots()
    colours = [[to_rgb(_VERDICTS[verdict][1]) for verdict in row] for row in verdicts]
    axes.imshow(colours, aspect="auto", interpolation="nearest")
    for (row, column), value in np.ndenumerate(values):
        number = "" if np.isnan(value) else f"{value:z.3g}".replace("-", "−")
        text = f"{_VERDICTS[verdicts[row, column]][0]} {number}"
        axes.text(column, row, text, ha="center", va="center", fontsize=7)
    stimuli, models = ([literal(str(name)) for name in names] for names in differences.axes)
    axes.set_yticks(range(len(stimuli)), stimuli, fontsize=7)
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(models)), models, fontsize=8, rotation=30, ha="left")
    axes.set_xlabel(literal(f"target 1 minus target 2: {label}"), fontsize=9)
    keys = [
        Patch(facecolor=colour, edgecolor="#999999", label=f"{mark} {verdict}".strip())
        for verdict, (mark, colour) in _VERDICTS.items()
        if verdict in verdicts
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def groups(results: Sequence[Result], data_dir: Path | None = None) -> Figure:
    """Agreement overall, by stratum and by family, with intervals and the human values."""
    present = dict.fromkeys(name for result in results for name in result.scores)
    names = [name for name in present if name in ("agreement", *STRATA) or "family_" in name]
    if not names:
        raise SightbenchError("These stimuli have no human directions. Plot the kind 'overview'.")
    figure = new_figure(7.5, 1 + len(names) * (0.25 + 0.06 * len(results)))
    axes = figure.subplots()
    dot_chart(axes, results, [result.to_pandas() for result in results], names, chance=0.5)
    axes.set_yticklabels([name.replace("family_", "family: ") for name in names])
    axes.set_xlabel("agreement with people")
    return with_legend(figure, "right upper")


def sweep(results: Sequence[Result], data_dir: Path | None = None) -> Figure:
    """The target difference along a sweep's parameters, with a row of panels a model."""
    configs = {result.manifest.config for result in results}
    if len(configs) > 1 or min(configs) not in _SWEEPS:
        raise SightbenchError("Sweep curves take results on white_sweep, or on checkerboard_sweep.")
    items = items_of(min(configs))
    varied = [key for key in items[0].parameters if len({i.parameters[key] for i in items}) > 1]
    *others, along = varied
    tables = [result.tables["differences"].assign(whole="") for result in results]
    panel_by, line_by = [*others, "whole", "whole"][:2]
    panels = sorted(set(pd.concat(tables)[panel_by]))
    lines = sorted(set(pd.concat(tables)[line_by]))
    colours = dict(zip(lines, colormaps["viridis"](np.linspace(0, 0.9, len(lines))), strict=True))
    figure = new_figure(2.2 + 2 * len(panels), 0.4 + 2.6 * len(results))
    grid = figure.subplots(len(results), len(panels), sharey="row", squeeze=False)
    for result, table, row in zip(results, tables, grid, strict=True):
        for panel, axes in zip(panels, row, strict=True):
            for line, curve in table[table[panel_by] == panel].groupby(line_by):
                axes.plot(curve[along], curve["mean"], ".-", color=colours[line], label=str(line))
            axes.axhline(0, color="#999999", linewidth=0.8)
            tidy(axes, xlabel=along.replace("_", " "))
            axes.set_title(f"{panel_by.replace('_', ' ')} {panel}" if others else "", fontsize=10)
        row[0].set_ylabel(f"{literal(result.manifest.model.name)}\ntarget 1 − target 2 (means)")
    return with_legend(figure, "right upper", line_by.replace("_", " ")) if others[1:] else figure


FIGURES = {f.__name__: f for f in (overview, curves, directions, groups, sweep)}
