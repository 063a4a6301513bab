"""People's matches and choices, with their standard errors, beside what models predict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit

from sightbench.core.errors import SightbenchError
from sightbench.core.result import Result
from sightbench.loaders.brightness.configs import OWN
from sightbench.views.style import HUMAN_COLOUR, PALETTE, literal, new_figure, tidy

_COLUMNS = 3
_MOST_PANELS = 12
_MOST_TICKS = 24
_MOST_JOINED = 15
_CHOOSING_FIRST = "share choosing target 1"
_PEOPLE: dict[str, Any] = {"color": HUMAN_COLOUR, "marker": "o", "markersize": 4, "capsize": 2}
_PEOPLE["label"] = "people ± standard error"


@dataclass(frozen=True)
class _Test:
    """For each result, its points: `group`, `x`, `model`, `human` and `human_se`."""

    points: Sequence[pd.DataFrame | None]
    x_label: str
    y_label: str
    no_effect: float


def curves(results: Sequence[Result], data_dir: Path | None = None) -> Figure:
    """A panel for each group of conditions, and one for the parts of `alignment`."""
    is_own = results[0].manifest.config == OWN
    if is_own and len({result.board.family for result in results}) > 1:
        raise SightbenchError("These results are for different experiments. Plot one at a time.")
    matched = [_match_points(result.tables.get("matches")) for result in results]
    chosen = [None if is_own else _choice_points(r.tables.get("choices")) for r in results]
    tests = (
        _Test(matched, "noise (cycles per degree)", "effect (cd/m²); models rescaled", 0),
        _Test(chosen, "illusion strength, against the lighter target", "share choosing it", 0.5),
    )
    if is_own:
        tests = (
            _Test(matched, "", "matched effect; models rescaled", 0),
            _Test([r.tables.get("psychometric") for r in results], "", _CHOOSING_FIRST, 0.5),
        )
    panels = [
        (test, group)
        for test in tests
        for group in dict.fromkeys(g for own in test.points if own is not None for g in own.group)
    ][:_MOST_PANELS]
    if not panels:
        raise SightbenchError("These stimuli have no matches or choices. Plot the kind 'overview'.")
    has_tests = any(len(result.tables.get("tests", ())) > 1 for result in results)
    count = len(panels) + has_tests
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    figure = new_figure(max(3.9 * columns, 6), 3.2 * rows + 0.5)
    first_of: dict[int, Axes] = {}
    for number, (test, group) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number, sharey=first_of.get(id(test)))
        first_of.setdefault(id(test), axes)
        draw = _draw_psychometric if test.y_label == _CHOOSING_FIRST else _draw_curves
        draw(axes, test, group, results)
    if has_tests:
        _draw_tests(figure.add_subplot(rows, columns, count), results)
    keys: dict[str, Any] = {}
    for axes in reversed(figure.axes):
        handles, labels = axes.get_legend_handles_labels()
        keys |= dict(zip(labels, handles, strict=True))
    figure.legend(
        list(keys.values()),
        list(keys),
        loc="outside lower center",
        ncols=min(5, 2 * columns),
        frameon=False,
    )
    return figure


def _match_points(table: pd.DataFrame | None) -> pd.DataFrame | None:
    """A model's units are its own, so its effects are scaled to people's root mean square."""
    if table is None:
        return None
    size = np.linalg.norm(table.effect)
    model = table.effect * np.linalg.norm(table.human) / (size or 1)
    return table.assign(model=model, x=table.condition if table.level.isna().any() else table.level)


def _choice_points(table: pd.DataFrame | None) -> pd.DataFrame | None:
    if table is None:
        return None
    is_first = table.pixel_difference >= 0
    counts = table.assign(
        x=table.level,
        human=table.chose_first.where(is_first, table.choices - table.chose_first),
        model=table.predicted.where(is_first, 1 - table.predicted) * table.choices,
    )
    sums = counts.groupby(["group", "x"], sort=False)[["human", "model", "choices"]].sum()
    shares = sums[["human", "model"]].div(sums.choices, axis=0)
    errors = np.sqrt(shares.human * (1 - shares.human) / sums.choices)
    return shares.assign(human_se=errors).reset_index()


def _draw_curves(axes: Axes, test: _Test, group: str, results: Sequence[Result]) -> None:
    own = [None if each is None else each[each.group == group] for each in test.points]
    people = max((each for each in own if each is not None), key=len)
    has_levels = pd.api.types.is_numeric_dtype(people.x)
    levels = list(people.sort_values("x" if has_levels else "human").x.unique())
    places = {level: place for place, level in enumerate(levels)}
    line = "-" if has_levels else "none"
    for index, (result, points) in enumerate(zip(results, own, strict=True)):
        if points is not None:
            curve = points.assign(place=points.x.map(places)).sort_values("place")
            axes.plot(curve.place, curve.model, linestyle=line, **_style(index, result))
    people = people.assign(place=people.x.map(places)).sort_values("place")
    errors = people.human_se.astype(float)
    axes.errorbar(people.place, people.human, errors, linestyle=line, **_PEOPLE)
    axes.axhline(test.no_effect, color="#999999", linewidth=0.8)
    ticks = range(0, len(levels), -(-len(levels) // (_MOST_TICKS // (1 + 2 * has_levels))))
    labels = [
        f"{levels[at]:g}".replace("-", "−") if has_levels else literal(levels[at]) for at in ticks
    ]
    axes.set_xticks(ticks, labels, fontsize=8, rotation=0 if has_levels else 90)
    tidy(axes, xlabel=test.x_label or "level" * has_levels, ylabel=test.y_label)
    axes.set_title(literal(group), fontsize=10)


def _draw_psychometric(axes: Axes, test: _Test, group: str, results: Sequence[Result]) -> None:
    """A triangle on the lower edge marks each point of subjective equality."""
    own = [(at, t[t.group == group]) for at, t in enumerate(test.points) if t is not None]
    most, people = max(own, key=lambda pair: len(pair[1]))
    low, high, axis = people.level.min(), people.level.max(), "level"

    def mark(pse: float, colour: str) -> None:
        if low <= pse <= high:
            axes.plot([pse, pse], [0, 0.5], ":^", markevery=[0], color=colour, linewidth=1)

    for index, points in own:
        style = _style(index, results[index])
        line = "-" if len(points) <= _MOST_JOINED else "none"
        axes.plot(points.level, points.model, linestyle=line, **style)
        for fit in results[index].tables["pse"].itertuples():
            if fit.group == group:
                mark(fit.model, style["color"])
            if fit.group == group and index == most:
                levels, axis = np.linspace(low, high, 200), fit.axis
                axes.plot(levels, expit(fit.slope * (levels - fit.human)), color=HUMAN_COLOUR)
                mark(fit.human, HUMAN_COLOUR)
    axes.errorbar(people.level, people.human, people.human_se, linestyle="none", **_PEOPLE)
    axes.axhline(test.no_effect, color="#999999", linewidth=0.8)
    label = "level" if axis == "level" else "intensity of target 1 − target 2"
    tidy(axes, xlabel=f"{label} (▲ subjective equality)", ylabel=test.y_label, ylim=(-0.03, 1.03))
    axes.set_title(literal(group), fontsize=10)


def _draw_tests(axes: Axes, results: Sequence[Result]) -> None:
    offsets = np.linspace(-0.3, 0.3, len(results) + 2)[1:-1]
    tables = [result.tables.get("tests") for result in results]
    names = list(next(table for table in tables if table is not None).score)
    for index, (result, table, offset) in enumerate(zip(results, tables, offsets, strict=True)):
        if table is not None:
            axes.plot(table.index + offset, table.scaled, linestyle="none", **_style(index, result))
    axes.axhline(0, color="#999999", linewidth=0.8)
    axes.axhline(1, color=HUMAN_COLOUR, linewidth=1, linestyle="--")
    axes.set_xticks(range(len(names)), names, fontsize=9)
    tidy(axes, xlim=(-0.5, len(names) - 0.5), ylabel="from zero (0) to the ceiling (1)")
    axes.set_title("the parts of alignment", fontsize=10)


def _style(index: int, result: Result) -> dict[str, Any]:
    return {
        "color": PALETTE[index % len(PALETTE)],
        "marker": "s^D"[index // len(PALETTE) % 3],
        "markersize": 4,
        "label": literal(result.manifest.model.name),
    }
