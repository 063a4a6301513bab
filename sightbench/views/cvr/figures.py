"""Figures in matplotlib: the sheet that `show` draws, and the kinds that `plot` draws."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Selection
from sightbench.core.result import Result
from sightbench.loaders.cvr.png import decode_panels
from sightbench.loaders.cvr.quadrilaterals import CORNERS
from sightbench.loaders.cvr.registry import TASK_NAMES
from sightbench.metrics.cvr import REGIMES
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.options import FEW_SHOT, GROUPS, CvrOptions
from sightbench.tracks.cvr.people import HUMAN_TASKS
from sightbench.tracks.cvr.transfer import CHANCE
from sightbench.views import style
from sightbench.views.drawings import GREEN, Bitmap, Drawing, frame
from sightbench.views.sheets import sheet


def contact_sheet(selection: Selection[CvrOptions]) -> Figure:
    """Nine problems of one task, or the first of each of several."""
    sources = data.sources(selection)
    each = 9 if len(sources) == 1 else 1
    drawings = [
        _problem(*source.shuffled(index), f"{source.task} #{index}")
        for source in sources
        for index in range(min(each, source.size))
    ]
    return sheet(drawings, 3 if len(drawings) <= 30 else 5, "The odd panel is framed.", 4.6)


def _problem(pngs: Sequence[bytes], odd: int, caption: str) -> Drawing:
    margins = [(0, 0), (4, 4), (4, 4), (0, 0)]
    panels = np.pad(decode_panels(list(pngs)), margins, constant_values=225)
    side, strip = panels.shape[1], np.hstack(list(panels))
    mark = frame((2, odd * side + 2, side - 2, (odd + 1) * side - 2), GREEN, width=4)
    return Drawing((side, len(panels) * side), caption, Bitmap(strip), [mark], caption)


def learning_curves(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy against the size of the training set, with its interval."""
    if any("pairs" in result.tables for result in results):
        return by_pair(results, data_dir)
    if all(r.manifest.config == FEW_SHOT and len(r.tables["curve"]) == 1 for r in results):
        return by_relation(results, data_dir)
    figure = style.new_figure(7, 4)
    axes = figure.subplots()
    sizes = {size for result in results for size in result.tables["curve"]["train_size"] if size}
    ticks = sorted(sizes | {*REGIMES})
    for result, (name, colour) in zip(results, _legend(results), strict=True):
        curve = result.tables["curve"]
        x, marker = curve["train_size"], "o"
        if not x.any():
            curve, x, marker = curve.iloc[[0, 0]], [ticks[0], ticks[-1]], ""
            is_stated = result.manifest.protocol.get("training_stated", True)
            name += " (no training)" if is_stated and "training: none" not in name else ""
        axes.plot(x, curve["accuracy"], marker=marker, color=colour, label=name)
        low, high = curve[["low", "high"]].to_numpy(float).T
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    if human := results[0].human.get("accuracy"):
        axes.axhline(human.value, color=style.HUMAN_COLOUR, ls="--", label="people (reported)")
    axes.axhline(CHANCE, color=style.TRIVIAL_COLOUR, ls=":", label="guessing")
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    title = style.literal(results[0].manifest.config)
    style.tidy(axes, xlabel="training problems a task", ylabel="accuracy", ylim=(0, 1.02))
    axes.set_title(title)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def by_task(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy on each task, after the largest training set, beside people's."""
    last = [_last_by_task(result) for result in results]
    official = {name: index for index, name in enumerate(TASK_NAMES)}
    tasks = sorted({*np.concatenate([t.index for t in last])}, key=lambda t: official.get(t, -1))
    figure = style.new_figure(7, 1.2 + 0.22 * max(len(tasks), 4))
    axes = figure.subplots()
    rows = np.arange(len(tasks))
    for table, (name, colour) in zip(last, _legend(results), strict=True):
        axes.plot(table["accuracy"].reindex(tasks), rows, "o", color=colour, label=name)
    human = last[0]["human"].astype(float).reindex(tasks)
    if human.notna().any():
        axes.plot(human, rows, "|", color=style.HUMAN_COLOUR, ms=9, label="people (reported)")
    axes.axvline(CHANCE, color=style.TRIVIAL_COLOUR, ls=":", label="guessing")
    axes.set_yticks(rows, map(style.literal, tasks))
    style.tidy(axes, xlabel="accuracy", xlim=(0, 1.02), ylim=(len(tasks) - 0.5, -0.5))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def by_relation(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy on elementary and composed tasks and by relation, and beside people's."""
    if all(len(_last_by_task(result)) == 1 for result in results):
        raise SightbenchError("One task has no accuracy by relation. Plot the kind tasks.")
    for result in results:
        if "groups" not in result.tables:
            raise SightbenchError(
                f"The result of {result.manifest.model.name} is from an earlier release, and has "
                "no accuracy by relation. Score its submission again."
            )
    tables = [result.tables["groups"].set_index("group").astype(float) for result in results]
    groups = list(dict.fromkeys(group for table in tables for group in table.index))
    tables = [table.reindex(groups) for table in tables]
    _check_same_tasks(results)
    has_people = tables[0]["human"].notna().any()
    figure = style.new_figure(8 if has_people else 5, 1.6 + 0.3 * len(groups))
    panels = figure.subplots(1, 1 + has_people, squeeze=False)[0]
    rows = np.arange(len(groups))
    for index, (name, colour) in enumerate(_legend(results)):
        table = tables[index]
        y = rows + 0.6 * ((index + 0.5) / len(tables) - 0.5)
        panels[0].plot(table["accuracy"], y, "o", ms=5, color=colour, label=name)
        panels[0].hlines(y, table["low"], table["high"], color=colour)
        if has_people:
            panels[1].plot(table[HUMAN_TASKS], y, "o", ms=5, color=colour)
    if has_people:
        marks = {"color": style.HUMAN_COLOUR, "ms": 13, "mew": 2, "label": "people (reported)"}
        panels[1].plot(tables[0]["human"], rows, "|", **marks)
    titles = {"tasks": "All tasks", "human_tasks": "The tasks that people did"}
    for axes, (column, title) in zip(panels, titles.items(), strict=False):
        label = "guessing" if axes is panels[-1] else None
        axes.axvline(CHANCE, color=style.TRIVIAL_COLOUR, ls=":", label=label)
        axes.set_yticks(rows, [f"{name} ({n:.0f})" for name, n in tables[0][column].items()])
        limits = {"xlim": (0, 1.03), "ylim": (len(groups) - 0.5, -0.5)}
        style.tidy(axes, xlabel="accuracy", title=title, **limits)
    panels[0].set_ylabel("group (number of tasks)")
    figure.legend(loc="outside lower center", frameon=False, ncols=3 if has_people else 2)
    return figure


def against_people(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy against people's, a point a task. Hollow points are the elementary tasks."""
    tables = [_last_by_task(result).dropna(subset="human") for result in results]
    if min(map(len, tables)) < 2:
        raise SightbenchError("People did fewer than two of these tasks. Plot the kind tasks.")
    figure = style.new_figure(5.2, 5.2 + 0.2 * len(results))
    axes = figure.subplots()
    for result, table, (name, colour) in zip(results, tables, _legend(results), strict=True):
        if correlation := result.scores.get("difficulty_r"):
            name += f", r = {correlation}"
        is_elementary = table.index.isin(GROUPS["elementary"])
        for points, face, label in (
            (table[~is_elementary], colour, name),
            (table[is_elementary], "none", None),
        ):
            x, y = points["human"], points["accuracy"]
            axes.plot(x, y, "o", color=colour, mfc=face, ms=5, alpha=0.8, label=label)
    axes.plot([], [], "o", color=style.TRIVIAL_COLOUR, mfc="none", label="an elementary task")
    axes.axline((0, 0), slope=1, color=style.HUMAN_COLOUR, ls="--", lw=1, label="as people")
    axes.axhline(CHANCE, color=style.TRIVIAL_COLOUR, ls=":", label="guessing")
    style.tidy(
        axes,
        xlabel="people's accuracy on a task (reported)",
        ylabel="the model's accuracy",
        xlim=(0.2, 1.03),
        ylim=(0, 1.03),
    )
    figure.legend(loc="outside lower center", frameon=False)
    return figure


def by_pair(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """People's and each model's errors on quadrilaterals, for every pair of shapes."""
    if not all("pairs" in result.tables for result in results):
        raise SightbenchError("Only quadrilaterals has pairs of shapes. Plot it alone.")
    shapes = list(CORNERS)
    grids = [("People", results[0].tables["pairs"], "human")]
    for result, (name, _) in zip(results, _legend(results), strict=True):
        r = f"\npattern_r {result.scores['pattern_r']}" if "pattern_r" in result.scores else ""
        grids.append((name + r, result.tables["pairs"], "accuracy"))
    columns = min(len(grids), 3)
    rows = -(-len(grids) // columns)
    figure = style.new_figure(2.2 + 3 * columns, 1.4 + 3.3 * rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    names = [shape.replace("_", " ") for shape in shapes]
    for axes, (title, table, column) in zip(panels, grids, strict=False):
        accuracy = table.pivot(index="reference", columns="intruder", values=column)
        errors = 1 - accuracy.reindex(index=shapes, columns=shapes).to_numpy(float)
        image = axes.imshow(errors, cmap="viridis", vmin=0, vmax=1)
        axes.set_xticks(range(len(shapes)), names, rotation=60, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(shapes)), names)
        axes.set_title(title, fontsize="medium")
    for axes in panels[len(grids) :]:
        axes.remove()
    figure.supxlabel("the odd shape", fontsize="medium")
    figure.supylabel("the other shapes", fontsize="medium")
    figure.colorbar(image, ax=panels[: len(grids)], label="share of errors", shrink=0.8)
    return figure


def _last_by_task(result: Result) -> pd.DataFrame:
    if "pairs" in result.tables:
        raise SightbenchError("quadrilaterals has no tasks. Plot the kind pairs.")
    table = result.tables["tasks"]
    return table[table["train_size"] == table["train_size"].max()].set_index("task")


def _check_same_tasks(results: Sequence[Result]) -> None:
    if len({frozenset(_last_by_task(result).index) for result in results}) > 1:
        raise SightbenchError("These results are for different tasks. Plot them one at a time.")


def _legend(results: Sequence[Result]) -> list[tuple[str, str]]:
    labels = [result.manifest.model.name for result in results]
    return list(zip(map(style.literal, labels), cycle(style.PALETTE)))


def curriculum_gains(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """What a curriculum gains in accuracy: by regime or, in reverse, by tested task."""
    for result in results:
        if "gains" not in result.tables:
            raise SightbenchError(
                f"{result.manifest.model.name} has no curriculum to compare with scratch. "
                "Train with --curriculum forward or --curriculum reverse."
            )
    directions = {str(result.manifest.protocol["curriculum"]) for result in results}
    if len(directions) > 1:
        raise SightbenchError("Plot the forward and the reverse curriculum one at a time.")
    parts = list(dict.fromkeys(p for result in results for p in result.tables["gains"]["part"]))
    if forward := directions == {"forward"}:
        parts.sort(key=lambda size: (len(size), size))
    figure = style.new_figure(7, 4)
    axes = figure.subplots()
    for index, result in enumerate(results):
        gains, manifest = result.tables["gains"], result.manifest
        x = gains["part"].map(parts.index) + 0.4 * ((index + 0.5) / len(results) - 0.5)
        colour = style.PALETTE[index % len(style.PALETTE)]
        name = style.literal(f"{manifest.model.name}, {manifest.config}")
        axes.plot(x, gains["gain"], "o", color=colour, label=name)
        axes.vlines(x, *gains[["low", "high"]].to_numpy(float).T, color=colour)
    axes.axhline(0, color=style.TRIVIAL_COLOUR, ls=":")
    axes.set_xticks(range(len(parts)), [part.removeprefix("task_") for part in parts])
    style.tidy(
        axes,
        xlabel="training problems a task" if forward else "tested task, never trained on",
        ylabel=f"gain in accuracy over {'scratch' if forward else 'guessing'}",
        xlim=(-0.5, len(parts) - 0.5),
    )
    figure.legend(loc="outside upper center", frameon=False, ncols=2)
    return figure


FIGURES = {
    "curve": learning_curves,
    "relations": by_relation,
    "people": against_people,
    "tasks": by_task,
    "pairs": by_pair,
    "curriculum": curriculum_gains,
}
