"""Figures of results, in matplotlib: the kinds that `plot` draws."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sightbench.core.errors import SightbenchError
from sightbench.core.result import Result
from sightbench.loaders.cvr.registry import TASK_NAMES
from sightbench.metrics.cvr import REGIMES
from sightbench.report import figures
from sightbench.tracks.cvr.transfer import CHANCE


def learning_curves(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy against the size of the training set, with its interval."""
    figure = figures.new_figure(7, 4)
    axes = figure.subplots()
    sizes = {size for result in results for size in result.tables["curve"]["train_size"] if size}
    ticks = sorted(sizes | {*REGIMES})
    for index, result in enumerate(results):
        curve, name = result.tables["curve"], figures.literal(result.manifest.model.name)
        colour = figures.PALETTE[index % len(figures.PALETTE)]
        x, marker = curve["train_size"], "o"
        if not x.any():
            curve, x, marker = curve.iloc[[0, 0]], [ticks[0], ticks[-1]], ""
            name += " (no training)"
        axes.plot(x, curve["accuracy"], marker=marker, color=colour, label=name)
        low, high = curve[["low", "high"]].to_numpy(float).T
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    if human := results[0].human.get("accuracy"):
        axes.axhline(human.value, color=figures.HUMAN_COLOUR, ls="--", label="people (reported)")
    axes.axhline(CHANCE, color=figures.TRIVIAL_COLOUR, ls=":", label="guessing")
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    title = figures.literal(results[0].manifest.config)
    figures.tidy(axes, xlabel="training problems a task", ylabel="accuracy", ylim=(0, 1.02))
    axes.set_title(title)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def by_task(results: Sequence[Result], data_dir: Path | None) -> Figure:
    """Accuracy on each task, after the largest training set, beside people's."""
    tables = [result.tables["tasks"] for result in results]
    last = [t[t["train_size"] == t["train_size"].max()].set_index("task") for t in tables]
    official = {name: index for index, name in enumerate(TASK_NAMES)}
    tasks = sorted({*np.concatenate([t.index for t in last])}, key=lambda t: official.get(t, -1))
    figure = figures.new_figure(7, 1.2 + 0.22 * max(len(tasks), 4))
    axes = figure.subplots()
    rows = np.arange(len(tasks))
    for index, (result, table) in enumerate(zip(results, last, strict=True)):
        colour = figures.PALETTE[index % len(figures.PALETTE)]
        name = figures.literal(result.manifest.model.name)
        axes.plot(table["accuracy"].reindex(tasks), rows, "o", color=colour, label=name)
    human = last[0]["human"].astype(float).reindex(tasks)
    if human.notna().any():
        axes.plot(human, rows, "|", color=figures.HUMAN_COLOUR, ms=9, label="people (reported)")
    axes.axvline(CHANCE, color=figures.TRIVIAL_COLOUR, ls=":", label="guessing")
    axes.set_yticks(rows, map(figures.literal, tasks))
    figures.tidy(axes, xlabel="accuracy", xlim=(0, 1.02), ylim=(len(tasks) - 0.5, -0.5))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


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
    figure = figures.new_figure(7, 4)
    axes = figure.subplots()
    for index, result in enumerate(results):
        gains, manifest = result.tables["gains"], result.manifest
        x = gains["part"].map(parts.index) + 0.4 * ((index + 0.5) / len(results) - 0.5)
        colour = figures.PALETTE[index % len(figures.PALETTE)]
        name = figures.literal(f"{manifest.model.name}, {manifest.config}")
        axes.plot(x, gains["gain"], "o", color=colour, label=name)
        axes.vlines(x, *gains[["low", "high"]].to_numpy(float).T, color=colour)
    axes.axhline(0, color=figures.TRIVIAL_COLOUR, ls=":")
    axes.set_xticks(range(len(parts)), [part.removeprefix("task_") for part in parts])
    figures.tidy(
        axes,
        xlabel="training problems a task" if forward else "tested task, never trained on",
        ylabel=f"gain in accuracy over {'scratch' if forward else 'guessing'}",
        xlim=(-0.5, len(parts) - 0.5),
    )
    figure.legend(loc="outside upper center", frameon=False, ncols=2)
    return figure
