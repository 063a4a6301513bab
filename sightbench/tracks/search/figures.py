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
from sightbench.core.scanpaths import GRID
from sightbench.loaders.search import named
from sightbench.loaders.search.data import SearchData, is_present
from sightbench.report.figures import HUMAN_COLOUR, PALETTE, literal, new_figure, tidy
from sightbench.tracks.search.pictures import plot_path, plot_scene, scene_panels

_PEOPLE_SHOWN = 12


def performance(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """The share of targets found against the number of fixations."""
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
    figure = new_figure(6.4, 4.6)
    axes = figure.subplots()
    for result, table, colour in shown:
        label = _label(result, "Corr")
        axes.scatter(table["human"], table["model"], 14, colour, alpha=0.7, lw=0, label=label)
    values = np.concatenate([table[["human", "model"]].to_numpy() for _, table, _ in shown])
    span = (values.min() - 0.01, values.max() + 0.01)
    axes.plot(span, span, "--", color=HUMAN_COLOUR, linewidth=0.8)
    tidy(axes, xlabel="among people", ylabel="model to people", xlim=span, ylim=span, aspect=1)
    axes.set_title("MultiMatch, a point an image")
    axes.legend(title="Corr", frameon=False, loc="upper left")
    return figure


def scanpaths(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Each model's free search of a few scenes, above people's."""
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
            for path in data.people.get(example["id"], ())[:_PEOPLE_SHOWN]:
                points = path.in_pixels((example["height"], example["width"]))
                axes.plot(*points.T, ".-", color=PALETTE[4], linewidth=0.8, markersize=4)
    return figure


def maps(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """The priority maps of the first saccades, over the scene."""
    rows = [
        (result, example, table[table["id"] == example["id"]])
        for result, table, _ in _having(results, "maps")
        for example in result.tables["examples"].to_dict("records")
    ]
    data = _data_at_hand(rows[0][0], data_dir)
    figure, grid = scene_panels(len(rows), max(len(table) for *_, table in rows))
    for row, (result, example, table) in zip(grid, rows, strict=True):
        for axes, number, levels in zip(row, table["number"], table["levels"], strict=False):
            _example(axes, example, data, f"{_label(result)}, saccade {number}")
            values = np.frombuffer(bytes.fromhex(levels), np.uint8).reshape(GRID)
            extent = (0, example["width"], example["height"], 0)
            axes.imshow(values, "inferno", vmin=0, vmax=255, alpha=0.6, extent=extent)
            plot_path(axes, example["x"][:number], example["y"][:number], PALETTE[0])
    return figure


def set_size(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """On arrays, the mean number of fixations against the number of items."""
    shown = list(_having(results, "set_size"))
    conditions = list(dict.fromkeys(name for _, table, _ in shown for name in table["condition"]))
    figure = new_figure(2.6 * len(conditions) + 1.5, 3.2)
    grid = figure.subplots(1, len(conditions), sharey=True, squeeze=False)[0]
    for axes, condition in zip(grid, conditions, strict=True):
        for result, table, colour in shown:
            own = table[table["condition"] == condition]
            axes.plot(own["set_size"], own["fixations"], "o-", color=colour, label=_label(result))
            axes.set_xticks(own["set_size"])
        tidy(axes, title=condition, xlabel="items")
    grid[0].set(ylabel="fixations", ylim=(0, None))
    figure.legend(*grid[0].get_legend_handles_labels(), frameon=False, loc="outside right upper")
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
    if data_dir is not None or config == "arrays":
        return named.open_data(config, data_dir)
    with suppress(SightbenchError, KeyError):
        return named.open_data(config, named.download_folder() / named.FOLDERS[config])
    return None


def _example(axes: Axes, example: dict[str, Any], data: SearchData | None, title: str) -> None:
    item = data.trials.get(example["id"]) if data else None
    pixels = data.scene(item) if data and item and is_present(item.scene) else None
    plot_scene(axes, pixels, (example["height"], example["width"]), example["box"])
    axes.set_title(f"{title}: {literal(example['id'])}", fontsize=7)
