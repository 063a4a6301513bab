"""Figures in matplotlib: the sheet that `show` draws, and the kinds that `plot` draws."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Selection
from sightbench.core.result import Result
from sightbench.loaders.search import burden, datasets
from sightbench.loaders.search.data import SearchData
from sightbench.loaders.search.folder import warn_of_absent_scenes
from sightbench.metrics.search.scanpaths import GRID, as_fixations
from sightbench.tracks.search.options import SearchOptions
from sightbench.tracks.search.trials import spread
from sightbench.views.drawings import Drawing
from sightbench.views.search.drawings import Canvas
from sightbench.views.sheets import sheet
from sightbench.views.style import (
    CHANCE_LABEL,
    HUMAN_COLOUR,
    PALETTE,
    TRIVIAL_COLOUR,
    new_figure,
    styles,
    tidy,
    with_legend,
)

_Shown = tuple[Result, pd.DataFrame, dict[str, Any]]

_SCENE_IN = 3.2
_KEY = "The yellow box is the target. Fixations are numbered from the green one."
_CROWD_KEY = " Orange shows where people looked."
_WOLFE_SLOPES = {"colour": (1.04, 0.30), "conjunction": (9.17, 1.21), "2 among 5s": (43.11, 3.84)}
"""Milliseconds per item with the target present, and their standard errors over 9 or 10 people.

They are computed from the trials of Wolfe, Palmer and Horowitz (2010, Vision Research 50).
"""


def contact_sheet(selection: Selection[SearchOptions]) -> Figure:
    """Twelve trials, each with its box, people's heat map and one person's scanpath."""
    data = datasets.open_data(selection.config, selection.data_dir)
    warn_of_absent_scenes(data)
    drawings = []
    for name in spread(data.trials, 12):
        trial, people = data.trials[name], data.people.get(name, ())
        scene, caption = Canvas.of(data, trial), ": ".join(filter(None, [name, trial.category]))
        path = people[0].in_pixels(trial.size) if people else as_fixations(trial.start)
        drawings.append(scene.drawing(caption, scene.path(path), scene.crowd(people), caption))
    people_key = f"{_CROWD_KEY} The scanpath is one person's." if data.subjects else ""
    return sheet(drawings, 4, _KEY + people_key, _SCENE_IN)


def performance(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """The share of targets found against the number of fixations."""
    if any("cells" in result.tables for result in results):
        return set_size(results, data_dir)
    if not any("performance" in result.tables for result in _asked_for(results)):
        return gain(results, data_dir)
    figure = new_figure(6.4, 4.2)
    axes = figure.subplots()
    shown = _having(results, "performance", "AUCperf")
    for _, table, style in shown:
        axes.plot(table["fixations"], table["model"], markevery=[], **style)
    result, table, _ = shown[0]
    if "human" in table:
        known = table.dropna()
        label = f"people ({result.human['AUCperf'].value:.3f})"
        axes.plot(known["fixations"], known["human"], "o--", color=HUMAN_COLOUR, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    tidy(axes, xlabel="fixations", ylabel="share of targets found", ylim=(-0.02, 1.02))
    return with_legend(figure, "right upper", "AUCperf")


def gain(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Bits per human fixation above the blind model, with intervals."""
    shown = [result for result in results if "gain" in result.scores]
    if not any("gain" in result.scores for result in _asked_for(results)):
        raise SightbenchError("None of these results has a gain. Choose another kind of figure.")
    shown.sort(key=lambda result: result.scores["gain"].value)
    figure = new_figure(6.4, 1.2 + 0.3 * len(shown))
    axes = figure.subplots()
    for row, result in enumerate(shown):
        score = result.scores["gain"]
        axes.plot(np.array([score.low, score.high], dtype=float), [row, row], color=PALETTE[0])
        axes.plot(score.value, row, "o", color=PALETTE[0])
    axes.axvline(0, color=HUMAN_COLOUR, linewidth=0.8)
    axes.set_yticks(range(len(shown)), [style["label"] for style in styles(shown)])
    tidy(axes, xlabel="gain (bits per fixation above blind)", ylim=(-0.6, len(shown) - 0.4))
    return figure


def multimatch(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Each image's MultiMatch of the model to people, against that among people."""
    shown = _having(results, "multimatch", "Corr")
    figure = new_figure(6.4, 5.2 + 0.1 * len(shown))
    axes = figure.subplots()
    for _, table, style in shown:
        axes.plot(table["human"], table["model"], linestyle="none", alpha=0.7, mew=0, **style)
    values = np.concatenate([table[["human", "model"]].to_numpy() for _, table, _ in shown])
    span = (values.min() - 0.01, values.max() + 0.01)
    axes.plot(span, span, "--", color=HUMAN_COLOUR, linewidth=0.8)
    tidy(axes, xlabel="among people", ylabel="model to people", xlim=span, ylim=span, aspect=1)
    axes.set_title("MultiMatch, a point an image")
    return with_legend(figure, title="Corr")


def scanpaths(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Each model's free search of a few scenes, above people's heat map."""
    shown = _having(results, "examples")
    data = _data_at_hand(shown[0][0], data_dir)
    rows: list[list[Drawing]] = []
    for result, table, style in shown:
        rows.append([])
        for example in table.to_dict("records"):
            scene, caption = _scene(example, data), f"{result.manifest.model.name}: {example['id']}"
            path = scene.path(np.column_stack([example["x"], example["y"]]), colour=style["color"])
            rows[-1].append(scene.drawing(caption, path, caption=caption))
    if data and data.subjects:
        rows.append([_crowd(example, data) for example in shown[0][1].to_dict("records")])
    return _scenes(rows, _KEY + _CROWD_KEY * (len(rows) > len(shown)))


def maps(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """The priority maps of the first saccades, over the scene, beside where people looked."""
    shown = _having(results, "maps")
    data = _data_at_hand(shown[0][0], data_dir)
    rows: list[list[Drawing]] = []
    for result, table, _ in shown:
        for example in result.tables["examples"].to_dict("records"):
            scene, path = _scene(example, data), np.column_stack([example["x"], example["y"]])
            rows.append([])
            for saccade in table[table["id"] == example["id"]].itertuples():
                caption = f"{result.manifest.model.name}, saccade {saccade.number}: {example['id']}"
                priority = np.frombuffer(bytes.fromhex(saccade.levels), np.uint8).reshape(GRID)
                marks = scene.path(path[: saccade.number])
                rows[-1].append(scene.drawing(caption, marks, scene.spotlight(priority), caption))
            if data and data.subjects:
                rows[-1].append(_crowd(example, data))
    key = f"{_KEY} A scene is lit where the model would look next."
    return _scenes(rows, key + _CROWD_KEY * bool(data and data.subjects))


def set_size(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Against the number of items: accuracy on burden2025, and fixations on arrays."""
    if any("cells" in result.tables for result in results):
        return _accuracy_by_set_size(_having(results, "cells", "pattern_r"))
    shown = _having(results, "set_size")
    conditions = list(dict.fromkeys(name for _, table, _ in shown for name in table["condition"]))
    figure = new_figure(9.5, 5.8)
    lines, slopes = figure.subfigures(2, squeeze=False)[:, 0]
    grid = lines.subplots(1, len(conditions), sharey=True, squeeze=False)[0]
    of_models, of_people = slopes.subplots(1, 2)
    width = 0.8 / len(shown)
    for number, (_, table, style) in enumerate(shown):
        for condition, own in table.groupby("condition"):
            at = conditions.index(condition)
            grid[at].plot(own["set_size"], own["fixations"], **style)
            tidy(grid[at], title=condition, xlabel="items", xticks=own["set_size"])
            slope = np.polyfit(own["set_size"], own["fixations"], 1)[0] if len(own) > 1 else np.nan
            of_models.bar(at - 0.4 + (number + 0.5) * width, slope, width, color=style["color"])
    grid[0].set(ylabel="fixations", ylim=(0, None))
    of_models.set_xticks(range(len(conditions)), conditions)
    tidy(of_models, title="Models' slopes", ylabel="fixations per item")
    means, errors = np.transpose(list(_WOLFE_SLOPES.values()))
    of_people.bar(list(_WOLFE_SLOPES), means, 0.6, yerr=errors, color=TRIVIAL_COLOUR)
    title = "People's slopes, on other displays\n(Wolfe, Palmer and Horowitz, 2010)"
    tidy(of_people, title=title, ylabel="ms per item (± SE)")
    return with_legend(figure)


def _accuracy_by_set_size(shown: Sequence[_Shown]) -> Figure:
    figure = new_figure(9.5, 5.8 + 0.1 * len(shown))
    grid = figure.subplots(2, 3, sharey=True)
    for axes, (condition, title) in zip(grid.flat, burden.CONDITIONS.items(), strict=True):
        cells = [cell for cell in burden.cells().values() if cell.condition == condition]
        points = [(np.mean(cell.distractors) + 1, cell.human, cell.human_se) for cell in cells]
        label = "people, with standard error"
        axes.errorbar(*np.array(points).T, fmt="o--", color=HUMAN_COLOUR, ms=4, label=label)
        for _, table, style in shown:
            own = table[table["condition"] == condition]
            axes.plot((own["fewest"] + own["most"]) / 2 + 1, own["model"], **style)
        axes.axhline(0.25, color=TRIVIAL_COLOUR, linestyle=":", label=CHANCE_LABEL)
        tidy(axes, xlabel="items", ylim=(-0.03, 1.03))
        axes.set_title(title, fontsize=10)
    for axes in grid[:, 0]:
        axes.set_ylabel("accuracy")
    return with_legend(figure, title="pattern_r in brackets")


def _asked_for(results: Sequence[Result]) -> Sequence[Result]:
    """Trivial rows are added for scale. They must not stand in for a model that has no data."""
    return [result for result in results if result.manifest.model.role != "trivial"] or results


def _having(results: Sequence[Result], table: str, score: str = "") -> list[_Shown]:
    if not any(table in result.tables for result in _asked_for(results)):
        raise SightbenchError(
            f"None of these results has what the figure needs ({table}). Choose another kind."
        )
    styled = zip(results, styles(results, score), strict=True)
    return [(each, each.tables[table], style) for each, style in styled if table in each.tables]


def _data_at_hand(result: Result, data_dir: Path | None) -> SearchData | None:
    """The result's data if it is on this machine. A figure never starts a download."""
    config = result.manifest.config
    if data_dir is not None or config in datasets.GENERATED:
        return datasets.open_data(config, data_dir)
    with suppress(SightbenchError, KeyError):
        return datasets.open_data(config, datasets.download_folder() / datasets.FOLDERS[config])
    return None


def _scene(example: dict[str, Any], data: SearchData | None) -> Canvas:
    if data and example["id"] in data.trials:
        return Canvas.of(data, data.trials[example["id"]])
    return Canvas((example["height"], example["width"]), box=tuple(example["box"]))


def _crowd(example: dict[str, Any], data: SearchData) -> Drawing:
    scene, caption = _scene(example, data), f"people: {example['id']}"
    return scene.drawing(caption, (), scene.crowd(data.people.get(example["id"], ())), caption)


def _scenes(rows: Sequence[Sequence[Drawing]], key: str) -> Figure:
    columns = max(map(len, rows))
    cells = [each for row in rows if row for each in [*row, *[None] * (columns - len(row))]]
    return sheet(cells, columns, key, _SCENE_IN)


FIGURES = {f.__name__: f for f in (performance, gain, multimatch, scanpaths, maps, set_size)}
