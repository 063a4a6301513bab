"""Figures of results, in matplotlib: the kinds that `plot` draws."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sightbench.core.errors import SightbenchError
from sightbench.core.result import Result
from sightbench.loaders.search import burden, named
from sightbench.loaders.search.data import SearchData, is_present
from sightbench.metrics.search.scanpaths import GRID, Size
from sightbench.views.search.pictures import (
    add_key,
    plot_map,
    plot_path,
    plot_people,
    plot_scene,
    scene_panels,
)
from sightbench.views.style import (
    HUMAN_COLOUR,
    PALETTE,
    TRIVIAL_COLOUR,
    literal,
    new_figure,
    tidy,
)

_WOLFE_SLOPES = {"colour": (1.04, 0.30), "conjunction": (9.17, 1.21), "2 among 5s": (43.11, 3.84)}
"""Milliseconds per item with the target present, and their standard errors over 9 or 10 people.

They are computed from the trials of Wolfe, Palmer and Horowitz (2010, Vision Research 50).
"""


def performance(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """The share of targets found against the number of fixations."""
    if any("cells" in result.tables for result in results):
        return set_size(results, data_dir)
    if not any("performance" in result.tables for result in results):
        return gain(results, data_dir)
    figure = new_figure(6.4, 4.2)
    axes = figure.subplots()
    shown = list(_having(results, "performance"))
    for result, table, colour in shown:
        axes.plot(table["fixations"], table["model"], color=colour, label=_label(result, "AUCperf"))
    result, table, _ = shown[0]
    if "human" in table:
        known = table.dropna()
        label = f"people ({result.human['AUCperf'].value:.3f})"
        axes.plot(known["fixations"], known["human"], "o--", color=HUMAN_COLOUR, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    tidy(axes, xlabel="fixations", ylabel="share of targets found", ylim=(-0.02, 1.02))
    figure.legend(title="AUCperf", frameon=False, loc="outside right upper")
    return figure


def gain(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Bits per human fixation above the blind model, with intervals."""
    shown = [result for result in results if "gain" in result.scores]
    if not shown:
        raise SightbenchError("None of these results has a gain. Choose another kind of figure.")
    shown.sort(key=lambda result: result.scores["gain"].value)
    figure = new_figure(6.4, 1.2 + 0.3 * len(shown))
    axes = figure.subplots()
    for row, result in enumerate(shown):
        score = result.scores["gain"]
        axes.plot(np.array([score.low, score.high], dtype=float), [row, row], color=PALETTE[0])
        axes.plot(score.value, row, "o", color=PALETTE[0])
    axes.axvline(0, color=HUMAN_COLOUR, linewidth=0.8)
    axes.set_yticks(range(len(shown)), [_label(result) for result in shown])
    tidy(axes, xlabel="gain (bits per fixation above blind)", ylim=(-0.6, len(shown) - 0.4))
    return figure


def multimatch(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Each image's MultiMatch of the model to people, against that among people."""
    shown = list(_having(results, "multimatch"))
    figure = new_figure(6.4, 5.2 + 0.1 * len(shown))
    axes = figure.subplots()
    for result, table, colour in shown:
        label = _label(result, "Corr")
        axes.scatter(table["human"], table["model"], 14, colour, alpha=0.7, lw=0, label=label)
    values = np.concatenate([table[["human", "model"]].to_numpy() for _, table, _ in shown])
    span = (values.min() - 0.01, values.max() + 0.01)
    axes.plot(span, span, "--", color=HUMAN_COLOUR, linewidth=0.8)
    tidy(axes, xlabel="among people", ylabel="model to people", xlim=span, ylim=span, aspect=1)
    axes.set_title("MultiMatch, a point an image")
    figure.legend(title="Corr", frameon=False, loc="outside lower center", ncols=2)
    return figure


def scanpaths(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Each model's free search of a few scenes, above people's heat map."""
    shown = list(_having(results, "examples"))
    data = _data_at_hand(shown[0][0], data_dir)
    with_people = data is not None and bool(data.subjects)
    columns = max(len(table) for _, table, _ in shown)
    figure, grid = scene_panels(len(shown) + with_people, columns)
    for row, (result, table, colour) in zip(grid, shown, strict=False):
        for axes, example in zip(row, table.to_dict("records"), strict=False):
            _example(axes, example, data, _label(result))
            plot_path(axes, example["x"], example["y"], colour)
    for axes, example in zip(grid[-1], shown[0][1].to_dict("records"), strict=False):
        if data is not None and with_people:
            _example(axes, example, data, "people")
            plot_people(axes, data.people.get(example["id"], ()), _size(example))
    add_key(figure, "density of people's fixations" if with_people else "")
    return figure


def maps(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """The priority maps of the first saccades, over the scene, beside where people looked."""
    rows = [
        (result, example, table[table["id"] == example["id"]])
        for result, table, _ in _having(results, "maps")
        for example in result.tables["examples"].to_dict("records")
    ]
    data = _data_at_hand(rows[0][0], data_dir)
    people = data.people if data else {}
    figure, grid = scene_panels(len(rows), max(len(table) for *_, table in rows) + bool(people))
    for row, (result, example, table) in zip(grid, rows, strict=True):
        for axes, number, levels in zip(row, table["number"], table["levels"], strict=False):
            _example(axes, example, data, f"{_label(result)}, saccade {number}")
            values = np.frombuffer(bytes.fromhex(levels), np.uint8).reshape(GRID)
            plot_map(axes, values, _size(example))
            plot_path(axes, example["x"][:number], example["y"][:number], PALETTE[0])
        if people:
            _example(row[-1], example, data, "people")
            plot_people(row[-1], people.get(example["id"], ()), _size(example))
    add_key(figure, "priority, or density of people's fixations" if people else "priority")
    return figure


def set_size(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Against the number of items: accuracy on burden2025, and fixations on arrays."""
    if any("cells" in result.tables for result in results):
        return _accuracy_by_set_size(list(_having(results, "cells")))
    shown = list(_having(results, "set_size"))
    conditions = list(dict.fromkeys(name for _, table, _ in shown for name in table["condition"]))
    figure = new_figure(9.5, 5.8)
    lines, slopes = figure.subfigures(2, squeeze=False)[:, 0]
    grid = lines.subplots(1, len(conditions), sharey=True, squeeze=False)[0]
    of_models, of_people = slopes.subplots(1, 2)
    width = 0.8 / len(shown)
    for number, (result, table, colour) in enumerate(shown):
        for condition, own in table.groupby("condition"):
            at = conditions.index(condition)
            grid[at].plot(own["set_size"], own["fixations"], "o-", color=colour)
            tidy(grid[at], title=condition, xlabel="items", xticks=own["set_size"])
            slope = np.polyfit(own["set_size"], own["fixations"], 1)[0] if len(own) > 1 else np.nan
            of_models.bar(at - 0.4 + (number + 0.5) * width, slope, width, color=colour)
        of_models.plot([], [], "o-", color=colour, label=_label(result))
    grid[0].set(ylabel="fixations", ylim=(0, None))
    of_models.set_xticks(range(len(conditions)), conditions)
    tidy(of_models, title="Models' slopes", ylabel="fixations per item")
    means, errors = np.transpose(list(_WOLFE_SLOPES.values()))
    of_people.bar(list(_WOLFE_SLOPES), means, 0.6, yerr=errors, color=TRIVIAL_COLOUR)
    title = "People's slopes, on other displays\n(Wolfe, Palmer and Horowitz, 2010)"
    tidy(of_people, title=title, ylabel="ms per item (± SE)")
    handles, labels = of_models.get_legend_handles_labels()
    figure.legend(handles, labels, frameon=False, loc="outside lower center", ncols=3)
    return figure


def _accuracy_by_set_size(shown: Sequence[tuple[Result, pd.DataFrame, str]]) -> Figure:
    figure = new_figure(9.5, 5.8 + 0.1 * len(shown))
    grid = figure.subplots(2, 3, sharey=True)
    for axes, (condition, title) in zip(grid.flat, burden.CONDITIONS.items(), strict=True):
        cells = [cell for cell in burden.cells().values() if cell.condition == condition]
        points = [(np.mean(cell.distractors) + 1, cell.human, cell.human_se) for cell in cells]
        label = "people, with standard error"
        axes.errorbar(*np.array(points).T, fmt="o--", color=HUMAN_COLOUR, ms=4, label=label)
        for result, table, colour in shown:
            own = table[table["condition"] == condition]
            items, label = (own["fewest"] + own["most"]) / 2 + 1, _label(result, "pattern_r")
            axes.plot(items, own["model"], "o-", color=colour, markersize=4, label=label)
        axes.axhline(0.25, color=TRIVIAL_COLOUR, linewidth=0.8, label="chance")
        tidy(axes, xlabel="items", ylim=(-0.03, 1.03))
        axes.set_title(title, fontsize=10)
    for axes in grid[:, 0]:
        axes.set_ylabel("accuracy")
    handles, labels = grid[0, 0].get_legend_handles_labels()
    style: dict[str, Any] = {"frameon": False, "loc": "outside lower center", "ncols": 3}
    figure.legend(handles, labels, title="pattern_r in brackets", **style)
    return figure


def _having(results: Sequence[Result], table: str) -> Iterator[tuple[Result, pd.DataFrame, str]]:
    able = [result for result in results if table in result.tables]
    if not able:
        raise SightbenchError(
            f"None of these results has what the figure needs ({table}). Choose another kind."
        )
    return ((each, each.tables[table], colour) for each, colour in zip(able, cycle(PALETTE)))


def _label(result: Result, score: str = "") -> str:
    name = literal(result.manifest.model.name)
    return f"{name} ({result.scores[score].value:.3f})" if score in result.scores else name


def _data_at_hand(result: Result, data_dir: Path | None) -> SearchData | None:
    """The result's data if it is on this machine. A figure never starts a download."""
    config = result.manifest.config
    if data_dir is not None or config in named.GENERATED:
        return named.open_data(config, data_dir)
    with suppress(SightbenchError, KeyError):
        return named.open_data(config, named.download_folder() / named.FOLDERS[config])
    return None


def _example(axes: Axes, example: dict[str, Any], data: SearchData | None, title: str) -> None:
    item = data.trials.get(example["id"]) if data else None
    pixels = data.scene(item) if data and item and is_present(item.scene) else None
    plot_scene(axes, pixels, _size(example), example["box"])
    axes.set_title(f"{title}: {literal(example['id'])}", fontsize=7)


def _size(example: dict[str, Any]) -> Size:
    return example["height"], example["width"]


FIGURES = {f.__name__: f for f in (performance, gain, multimatch, scanpaths, maps, set_size)}
