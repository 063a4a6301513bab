"""People's matches and choices, with their standard errors, beside what models predict."""

from __future__ import annotations

from collections.abc import Sequence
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
from sightbench.views.style import (
    HUMAN_COLOUR,
    literal,
    new_figure,
    offsets,
    styles,
    tidy,
    with_legend,
)

_COLUMNS = 3
_MOST_PANELS = 12
_MOST_TICKS = 24
_MOST_JOINED = 15
_PEOPLE: dict[str, Any] = {"color": HUMAN_COLOUR, "marker": "D", "markersize": 3.5, "capsize": 2}
_PEOPLE["label"] = "people ± standard error"
# By table: the labels of the axes, and the value at which there is no effect.
_OF_THE_BATTERY = {
    "matches": ("noise (cycles per degree)", "effect (cd/m²); models rescaled", 0),
    "choices": ("illusion strength, against the lighter target", "share choosing it", 0.5),
}
_OF_AN_EXPERIMENT = {
    "matches": ("", "matched effect; models rescaled", 0),
    "psychometric": ("", "share choosing target 1", 0.5),
}

_Curve = tuple[Result, pd.DataFrame, dict[str, Any]]
"""A result, its points (`level`, `model`, `human` and `human_se`) in one group, and its style."""


def curves(results: Sequence[Result], data_dir: Path | None = None) -> Figure:
    """A panel for each group of conditions, and one for the parts of `alignment`."""
    is_own = results[0].manifest.config == OWN
    if is_own and len({result.board.family for result in results}) > 1:
        raise SightbenchError("These results are for different experiments. Plot one at a time.")
    tests = _OF_AN_EXPERIMENT if is_own else _OF_THE_BATTERY
    panels: dict[tuple[str, str], list[_Curve]] = {}
    for test in tests:
        for result, style in zip(results, styles(results), strict=True):
            if test in result.tables:
                for group, points in _points(result.tables[test], test).groupby(
                    "group", sort=False
                ):
                    panels.setdefault((test, group), []).append((result, points, style))
    if not panels:
        raise SightbenchError("These stimuli have no matches or choices. Plot the kind 'overview'.")
    shown = list(panels)[:_MOST_PANELS]
    has_tests = any(len(result.tables.get("tests", ())) > 1 for result in results)
    count = len(shown) + has_tests
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    figure = new_figure(max(3.9 * columns, 6), 3.2 * rows + 0.5)
    first_of: dict[str, Axes] = {}
    for number, (test, group) in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, number, sharey=first_of.get(test))
        first_of.setdefault(test, axes)
        x_label, y_label, no_effect = tests[test]
        tidy(axes, xlabel=x_label, ylabel=y_label)
        (_draw_psychometric if test == "psychometric" else _draw_curves)(axes, panels[test, group])
        axes.axhline(no_effect, color="#999999", linewidth=0.8)
        axes.set_title(literal(group), fontsize=10)
    if has_tests:
        _draw_tests(figure.add_subplot(rows, columns, count), results)
    return with_legend(figure)


def _points(table: pd.DataFrame, test: str) -> pd.DataFrame:
    if test == "psychometric":
        return table
    if test == "matches":
        # A model's units are its own, so its effects are scaled to people's root mean square.
        model = table.effect * np.linalg.norm(table.human) / (np.linalg.norm(table.effect) or 1)
        levels = table.condition if table.level.isna().any() else table.level
        return table.assign(model=model, level=levels)
    is_first = table.pixel_difference >= 0
    counts = table.assign(
        human=table.chose_first.where(is_first, table.choices - table.chose_first),
        model=table.predicted.where(is_first, 1 - table.predicted) * table.choices,
    )
    sums = counts.groupby(["group", "level"], sort=False)[["human", "model", "choices"]].sum()
    shares = sums[["human", "model"]].div(sums.choices, axis=0)
    errors = np.sqrt(shares.human * (1 - shares.human) / sums.choices)
    return shares.assign(human_se=errors).reset_index()


def _draw_curves(axes: Axes, own: Sequence[_Curve]) -> None:
    people = max((points for _, points, _ in own), key=len)
    has_levels = pd.api.types.is_numeric_dtype(people.level)
    people = people.sort_values("level" if has_levels else "human")
    levels = list(people.level.unique())
    places = {level: place for place, level in enumerate(levels)}
    line = "-" if has_levels else "none"
    for _, points, style in own:
        curve = points.assign(place=points.level.map(places)).sort_values("place")
        axes.plot(curve.place, curve.model, linestyle=line, **style)
    errors = people.human_se.astype(float)
    axes.errorbar(people.level.map(places), people.human, errors, linestyle=line, **_PEOPLE)
    ticks = range(0, len(levels), -(-len(levels) // (_MOST_TICKS // (1 + 2 * has_levels))))
    labels = [
        f"{levels[at]:g}".replace("-", "−") if has_levels else literal(levels[at]) for at in ticks
    ]
    axes.set_xticks(ticks, labels, fontsize=8, rotation=0 if has_levels else 90)
    axes.set_xlabel(axes.get_xlabel() or "level" * has_levels)


def _draw_psychometric(axes: Axes, own: Sequence[_Curve]) -> None:
    """A triangle on the lower edge marks each point of subjective equality."""
    fullest, people, _ = max(own, key=lambda curve: len(curve[1]))
    low, high, label = people.level.min(), people.level.max(), "level"

    def fits(result: Result) -> list[Any]:
        return [fit for fit in result.tables["pse"].itertuples() if fit.group in {*people.group}]

    def mark(pse: float, colour: str) -> None:
        if low <= pse <= high:
            axes.plot([pse, pse], [0, 0.5], ":^", markevery=[0], color=colour, linewidth=1)

    for result, points, style in own:
        line = "-" if len(points) <= _MOST_JOINED else "none"
        axes.plot(points.level, points.model, linestyle=line, **style)
        for fit in fits(result):
            mark(fit.model, style["color"])
    for fit in fits(fullest):
        levels = np.linspace(low, high, 200)
        axes.plot(levels, expit(fit.slope * (levels - fit.human)), color=HUMAN_COLOUR)
        mark(fit.human, HUMAN_COLOUR)
        label = "level" if fit.axis == "level" else "intensity of target 1 − target 2"
    axes.errorbar(people.level, people.human, people.human_se, linestyle="none", **_PEOPLE)
    axes.set(xlabel=f"{label} (▲ subjective equality)", ylim=(-0.03, 1.03))


def _draw_tests(axes: Axes, results: Sequence[Result]) -> None:
    for result, style, offset in zip(results, styles(results), offsets(len(results)), strict=True):
        if (table := result.tables.get("tests")) is not None:
            axes.plot(table.index + offset, table.scaled, linestyle="none", **style)
            axes.set_xticks(table.index, table.score, fontsize=9)
            axes.set_xlim(-0.5, len(table) - 0.5)
    axes.axhline(0, color="#999999", linewidth=0.8)
    axes.axhline(1, color=HUMAN_COLOUR, linewidth=1, linestyle="--")
    tidy(axes, ylabel="from zero (0) to the ceiling (1)")
    axes.set_title("the parts of alignment", fontsize=10)
