"""Figures in matplotlib: the sheet that `show` draws, and the kinds that `plot` draws."""

from __future__ import annotations

from collections.abc import Sequence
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
from sightbench.tracks.cvr.options import CHANCE, FEW_SHOT, GROUPS, CvrOptions
from sightbench.tracks.cvr.people import HUMAN_TASKS
from sightbench.views import style
from sightbench.views.drawings import GREEN, Bitmap, Drawing, frame
from sightbench.views.sheets import sheet

_PEOPLE = "people (reported)"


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
    if all("pairs" in result.tables for result in results):
        return by_pair(results, data_dir)
    results = _on_tasks(results)
    if all(r.manifest.config == FEW_SHOT and len(r.tables["curve"]) == 1 for r in results):
        return by_relation(results, data_dir)
    figure = style.new_figure(7, 4)
    axes = figure.subplots()
    sizes = {size for result in results for size in result.tables["curve"]["train_size"] if size}
    ticks = sorted(sizes | {*REGIMES})
    for result, look in zip(results, style.styles(results), strict=True):
        curve = result.tables["curve"]
        x = curve["train_size"]
        if not x.any():
            curve, x, look["marker"] = curve.iloc[[0, 0]], [ticks[0], ticks[-1]], ""
            is_stated = result.manifest.protocol.get("training_stated", True)
            if is_stated and "training" not in look["label"]:
                look["label"] += " (no training)"
        axes.plot(x, curve["accuracy"], **look)
        low, high = curve[["low", "high"]].to_numpy(float).T
        axes.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
    if human := results[0].human.get("accuracy"):
        axes.axhline(human.value, color=style.HUMAN_COLOUR, ls="--", label=_PEOPLE)
    axes.axhline(CHANCE, color=style.TRIVIAL_COLOUR, ls=":", label=style.CHANCE_LABEL)
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    style.tidy(axes, xlabel="training problems a task", ylabel="accuracy", ylim=(0, 1.02))
    axes.set_title(style.literal(results[0].manifest.config))
    return style.with_legend(figure, "right upper")


def by_task(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy on each task, after the largest training set, beside people's."""
    results = _on_tasks(results)
    last = [_last_by_task(result).rename(columns={"accuracy": "value"}) for result in results]
    official = {name: index for index, name in enumerate(TASK_NAMES)}
    tasks = sorted({*np.concatenate([t.index for t in last])}, key=lambda t: official.get(t, -1))
    figure = style.new_figure(7, 1.2 + 0.22 * max(len(tasks), 4))
    axes = figure.subplots()
    style.dot_chart(axes, results, last, tasks, CHANCE, _PEOPLE)
    axes.set_xlabel("accuracy")
    return style.with_legend(figure, "right upper")


def by_relation(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy on elementary and composed tasks and by relation, and beside people's."""
    results = _on_tasks(results)
    if all(len(_last_by_task(result)) == 1 for result in results):
        raise SightbenchError("One task has no accuracy by relation. Plot the kind tasks.")
    for result in results:
        if "groups" not in result.tables:
            raise SightbenchError(
                f"The result of {result.manifest.model.name} is from an earlier release, and has "
                "no accuracy by relation. Score its submission again."
            )
    if len({frozenset(_last_by_task(result).index) for result in results}) > 1:
        raise SightbenchError("These results are for different tasks. Plot them one at a time.")
    tables = [result.tables["groups"].set_index("group").astype(float) for result in results]
    groups = list(tables[0].index)
    # By the column that counts its tasks, each panel's title and the columns that it draws.
    panels = {"tasks": ("All tasks", {"accuracy": "value", "low": "low", "high": "high"})}
    if tables[0]["human"].notna().any():
        beside = {HUMAN_TASKS: "value", "human": "human"}
        panels["human_tasks"] = "The tasks that people did", beside
    figure = style.new_figure(2 + 3 * len(panels), 1.6 + 0.3 * len(groups))
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (count, (title, columns)) in zip(grid, panels.items(), strict=True):
        own = [table[[*columns]].rename(columns=columns) for table in tables]
        style.dot_chart(axes, results, own, groups, CHANCE, _PEOPLE)
        axes.set_yticklabels([f"{name} ({n:.0f})" for name, n in tables[0][count].items()])
        axes.set(xlabel="accuracy", title=title)
    grid[0].set_ylabel("group (number of tasks)")
    return style.with_legend(figure)


def against_people(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy against people's, a point a task. Hollow points are the elementary tasks."""
    results = _on_tasks(results)
    tables = [_last_by_task(result).dropna(subset="human") for result in results]
    if min(map(len, tables)) < 2:
        raise SightbenchError("People did fewer than two of these tasks. Plot the kind tasks.")
    figure = style.new_figure(5.2, 5.2 + 0.2 * len(results))
    axes = figure.subplots()
    for result, table, look in zip(results, tables, style.styles(results), strict=True):
        r = f", r = {result.scores['difficulty_r']}" if "difficulty_r" in result.scores else ""
        label, is_elementary = look.pop("label") + r, table.index.isin(GROUPS["elementary"])
        x, y = table["human"], table["accuracy"]
        axes.plot(x[~is_elementary], y[~is_elementary], ls="none", alpha=0.8, label=label, **look)
        axes.plot(x[is_elementary], y[is_elementary], ls="none", mfc="none", **look)
    axes.plot([], [], "o", color=style.TRIVIAL_COLOUR, mfc="none", label="an elementary task")
    axes.axline((0, 0), slope=1, color=style.HUMAN_COLOUR, ls="--", lw=1, label="as people")
    axes.axhline(CHANCE, color=style.TRIVIAL_COLOUR, ls=":", label=style.CHANCE_LABEL)
    style.tidy(
        axes,
        xlabel="people's accuracy on a task (reported)",
        ylabel="the model's accuracy",
        xlim=(0.2, 1.03),
        ylim=(0, 1.03),
    )
    return style.with_legend(figure)


def by_pair(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """People's and each model's errors on quadrilaterals, for every pair of shapes."""
    if not (results := [result for result in results if "pairs" in result.tables]):
        raise SightbenchError("Only quadrilaterals has pairs of shapes. Run the model on it.")
    shapes = list(CORNERS)
    grids = [("People", results[0].tables["pairs"], "human")]
    for result in results:
        r = f"\npattern_r {result.scores['pattern_r']}" if "pattern_r" in result.scores else ""
        grids.append(
            (style.literal(result.manifest.model.name) + r, result.tables["pairs"], "accuracy")
        )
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


def _on_tasks(results: Sequence[Result]) -> list[Result]:
    """A report card has a result on quadrilaterals too."""
    if not (results := [result for result in results if "tasks" in result.tables]):
        raise SightbenchError("quadrilaterals has no tasks. Plot the kind pairs.")
    return results


def _last_by_task(result: Result) -> pd.DataFrame:
    table = result.tables["tasks"]
    return table[table["train_size"] == table["train_size"].max()].set_index("task")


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
    looks = zip(style.styles(results), style.offsets(len(results)), strict=True)
    for result, (look, offset) in zip(results, looks, strict=True):
        gains = result.tables["gains"]
        x = gains["part"].map(parts.index) + offset
        look["label"] += f", {result.manifest.config}"
        axes.plot(x, gains["gain"], ls="none", **look)
        axes.vlines(x, *gains[["low", "high"]].to_numpy(float).T, color=look["color"])
    axes.axhline(0, color=style.TRIVIAL_COLOUR, ls=":")
    axes.set_xticks(range(len(parts)), [part.removeprefix("task_") for part in parts])
    style.tidy(
        axes,
        xlabel="training problems a task" if forward else "tested task, never trained on",
        ylabel=f"gain in accuracy over {'scratch' if forward else 'guessing'}",
        xlim=(-0.5, len(parts) - 0.5),
    )
    return style.with_legend(figure, "upper center")


FIGURES = {
    "curve": learning_curves,
    "relations": by_relation,
    "people": against_people,
    "tasks": by_task,
    "pairs": by_pair,
    "curriculum": curriculum_gains,
}
