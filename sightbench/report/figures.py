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

from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.result import OWN_PEOPLE, PARTS, with_model
from sightbench.report.columns import CHANCE, Column, Table, is_beside_people
from sightbench.report.rows import PEOPLE, Row
from sightbench.tracks import get_track
from sightbench.tracks.base import existing_folder
from sightbench.tracks.own_people import ACCURACY
from sightbench.views import figures_of
from sightbench.views.style import (
    CHANCE_LABEL,
    HUMAN_COLOUR,
    PALETTE,
    TRIVIAL_COLOUR,
    literal,
    new_figure,
    styles,
    tidy,
    with_legend,
)

_COUNTERS = ("step", "iter", "checkpoint", "ckpt", "epoch")
_COUNT = r"[a-z]*[-_= ]?(?:(\d+(?:\.\d+)?)([kmb])(?![a-z])|(\d+(?:\.\d+)?e\d+|\d+))"
_MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9}
_BARS = "Bars are 95% intervals over the test items, or for pooled seeds their standard deviation."
_ROUND = (1, 2, 5, 10)
_DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))


class Point(NamedTuple):
    """A row's place in a figure: the line that it is on, and where."""

    line: str
    x: float
    label: str


def profile(table: Table) -> Figure:
    """Each model's score on each track, beside people's."""
    names = table.names
    width = 0.075 * max(map(len, names))
    figure, panels = _panels(table, width, 1.5 + 0.28 * len(names), sharey=True)
    for axes, column, score in panels:
        for name, row in _having(column, score).items():
            value, *bar = _with_bar(row, score)
            colour = PALETTE[0] if row.result.manifest.model.role == "model" else TRIVIAL_COLOUR
            axes.errorbar(value, names.index(name), xerr=np.c_[bar], fmt="o", color=colour)
        _add_levels(axes.axvline, column, score)
        tidy(axes, xlabel=score.replace("_", " "), ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), list(map(literal, names)))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=_ROUND))
    return _finished(figure, table)


def steps(table: Table) -> Figure:
    """Score against the training step or epoch in each checkpoint's name."""
    points = _steps(table)
    if not points:
        raise SightbenchError(
            "No model's name has a training step in it. Name the checkpoints as in step-1000.pt or "
            'epoch-3.pt, or give sb.backbone a name such as "mine step-1000".'
        )
    figure = _lines(table, points, next(iter(points.values())).label)
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def layers(table: Table) -> Figure:
    """Score against the layer that was read."""
    points = _layers(table)
    if not points:
        raise SightbenchError("No result is of a single layer. Run a study with layers.")
    ticks = list(dict.fromkeys(point.label for point in sorted(points.values(), key=lambda p: p.x)))
    placed = {name: point._replace(x=ticks.index(point.label)) for name, point in points.items()}
    figure = _lines(table, placed, "layer")
    for axes in figure.axes:
        axes.set_xticks(range(len(ticks)), list(map(literal, ticks)), rotation=30, ha="right")
    return figure


def trials(table: Table) -> Figure:
    """Accuracy by task or condition and error consistency, beside your own participants'."""
    column = next((each for each in table.columns if is_beside_people(each.first)), None)
    if column is None:
        raise SightbenchError("This figure shows your own participants. Name them with --people.")
    people = column.rows[0].seeds[0].result.tables[OWN_PEOPLE].sort_values("people")
    groups, score = people.iloc[:, 0], column.first.first_score
    figure = new_figure(9, 2.6 + 0.17 * max(len(groups), len(column.rows)))
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    left.hlines(range(len(groups)), people["low"], people["high"], color=HUMAN_COLOUR)
    left.plot(people["people"], range(len(groups)), "|", color=HUMAN_COLOUR, ms=9)
    rows = list(_having(column, score).values())
    named = [with_model(row.result, name=row.name) for row in rows]
    for place, (row, style) in enumerate(zip(rows, styles(named), strict=True)):
        own = row.result.tables[PARTS].set_index("id")[ACCURACY][groups]
        left.plot(own, range(len(groups)), linestyle="none", **style)
        value, *bar = _with_bar(row, score)
        right.errorbar(value, place, xerr=np.c_[bar], **style)
    _add_levels(left.axvline, column, "accuracy")
    right.axvline(0, color=TRIVIAL_COLOUR, linestyle=":")
    if ceiling := column.human(score):
        right.axvline(ceiling.value, color=HUMAN_COLOUR, linewidth=1.2, label=PEOPLE)
    left.set_yticks(range(len(groups)), list(map(literal, groups)), fontsize="small")
    tidy(left, xlabel="accuracy", xlim=(-0.02, 1.02), ylim=(-0.7, len(groups) - 0.3))
    tidy(right, xlabel=score.replace("_", " "), yticks=[], ylim=(len(column.rows) - 0.5, -0.5))
    caption = "People's bars are 95% intervals over participants, and the models' over items too."
    return _with_caption(figure, caption)


FIGURES = {f.__name__: f for f in (profile, steps, layers, trials)}


def draw(table: Table, kind: str | None) -> Figure:
    """Without a `kind`, whichever fits. A track's own figures show one line a result."""
    tracks = sorted({column.first.manifest.track for column in table.columns})
    own = figures_of(tracks[0]) if len(tracks) == 1 else {}
    if kind is None:
        kind = fitting_kind(table)
        is_one_board = len({column.first.board.ranked_by for column in table.columns}) == 1
        kind = next(iter(own), kind) if kind == "profile" and is_one_board else kind
    if kind in FIGURES:
        return FIGURES[kind](table)
    if kind not in own:
        raise unknown_name(f"{listed(tracks)} figure", kind, [*own, *FIGURES])
    columns = [column for column in table.columns if not is_beside_people(column.first)]
    results = [
        with_model(seed.result, name=row.name) if row.seeds == [seed] else seed.result
        for column in columns
        for row in column.rows
        for seed in row.seeds
    ]
    if kind not in get_track(tracks[0]).figures_without_trivial:
        # Boards that one figure can draw together share the first one's trivial rows.
        further = get_track(tracks[0]).further_configs
        firsts = {c.first.manifest.config in further: c for c in reversed(columns)}
        results += [
            with_model(row, name=f"{name} (trivial)")
            for column in firsts.values()
            for row in column.for_scale
            if (name := row.manifest.model.name) not in table.names
        ]
    data_dir = columns[0].data_dir
    figure = own[kind](results, existing_folder(data_dir) if data_dir else None)
    if marked := [column.title for column in columns if " (" in column.title]:  # Such as "(quick)".
        figure.suptitle(literal("; ".join(marked)), fontsize="small", x=0.01, ha="left")
    return figure


def fitting_kind(table: Table) -> str:
    """The figure of whatever varies among the rows."""
    if any(is_beside_people(column.first) for column in table.columns):
        return "trials"
    for kind, points in (("steps", _steps(table)), ("layers", _layers(table))):
        if len({point.x for point in points.values()}) > 1:
            return kind
    return "profile"


def _steps(table: Table) -> dict[str, Point]:
    for counter in _COUNTERS:
        pattern = re.compile(counter + _COUNT, re.IGNORECASE)
        unit = "epoch" if counter == "epoch" else "training step"
        # A name may count epochs beside its steps, and neither sets its line apart.
        any_count = re.compile(rf"(?:{'|'.join(_COUNTERS)}){_COUNT}", re.IGNORECASE)
        points = {
            name: Point(_tidied(any_count.sub("", name)), _number(m), unit)
            for name in table.names
            if (m := pattern.search(name))
        }
        if points:
            return points
    return {}


def _number(count: re.Match[str]) -> float:
    return float(count[3]) if count[3] else float(count[1]) * _MULTIPLES[count[2].lower()]


def _layers(table: Table) -> dict[str, Point]:
    points = {}
    for row in (row for column in table.columns for row in column.rows):
        name, parameters = row.name, row.result.manifest.model.parameters
        read, depth = parameters.get("layers"), parameters.get("depth")
        if isinstance(read, list) and len(read) == 1 and isinstance(depth, int):
            line = name.replace(f" ({read[0]})", "").replace(f" (layers {read[0]})", "")
            points[name] = Point(line, depth, str(read[0]))
    return points


def _tidied(name: str) -> str:
    return re.sub(r"[-_/ ]+( |$)", r"\1", name).strip("-_/ ") or "model"


def _lines(table: Table, points: Mapping[str, Point], across: str) -> Figure:
    """A row that has no place along the axis, such as a baseline, is a level line."""
    figure, panels = _panels(table, 0.3, 3.4)
    colours = dict(zip(dict.fromkeys(p.line for p in points.values()), cycle(PALETTE)))
    dashes = dict(zip((name for name in table.names if name not in points), cycle(_DASHES)))
    for axes, column, score in panels:
        having = _having(column, score)
        for line, colour in colours.items():
            own = [name for name in having if name in points and points[name].line == line]
            if rows := sorted((points[name].x, *_with_bar(having[name], score)) for name in own):
                x, values, *bars = np.transpose(rows)
                axes.errorbar(
                    x, values, np.array(bars), marker="o", color=colour, label=literal(line)
                )
        for name in (name for name in dashes if name in having):
            value = having[name].result.scores[score].value
            axes.axhline(value, color=PALETTE[-1], linestyle=dashes[name], label=literal(name))
        _add_levels(axes.axhline, column, score)
        tidy(axes, xlabel=across, ylabel=score.replace("_", " "))
    return _finished(figure, table)


def _having(column: Column, score: str) -> dict[str, Row]:
    return {row.name: row for row in column.rows if score in row.result.scores}


def _add_levels(line: Callable[..., object], column: Column, score: str) -> None:
    if people := column.human(score):
        line(people.value, color=HUMAN_COLOUR, linewidth=1.2, label=PEOPLE)
    if column.trivial and (trivial := column.trivial.scores.get(score)):
        line(trivial.value, color=TRIVIAL_COLOUR, linestyle="--", label="best trivial row")
    if chance := column.chance(score):
        label = CHANCE_LABEL if chance[0] == CHANCE else f"{chance[0]}, which sees nothing"
        line(chance[1], color=TRIVIAL_COLOUR, linestyle=":", label=label)


def _with_bar(row: Row, name: str) -> tuple[float, float, float]:
    """The value, and how far its bar reaches below and above."""
    score = row.result.scores[name]
    if (sd := row.sd(name)) is not None:
        return score.value, sd, sd
    if score.low is None or score.high is None:
        return score.value, 0, 0
    return score.value, max(score.value - score.low, 0), max(score.high - score.value, 0)


def _panels(
    table: Table, margin_in: float, height_in: float, sharey: bool = False
) -> tuple[Figure, Iterator[tuple[Axes, Column, str]]]:
    shown: Sequence[tuple[Column, str]] = [(c, s) for c in table.columns for s in c.scores]
    figure = new_figure(max(margin_in + 2.5 * len(shown), 5.5), height_in)
    grid = figure.subplots(1, len(shown), sharey=sharey, squeeze=False)[0]
    for axes, (column, _) in zip(grid, shown, strict=True):
        axes.set_title(literal(textwrap.fill(column.title, 28)), fontsize="medium")
    return figure, ((axes, *each) for axes, each in zip(grid, shown, strict=True))


def _finished(figure: Figure, table: Table) -> Figure:
    caveats = [f"On {c.title}, {note}." for c in table.columns for note in c.notes_on_people]
    if trivial := [c.trivial.manifest.model.name for c in table.columns if c.trivial]:
        caveats.append(f"The best trivial rows, from left to right: {', '.join(trivial)}.")
    return _with_caption(figure, " ".join([_BARS, *caveats]))


def _with_caption(figure: Figure, caption: str) -> Figure:
    caption = textwrap.fill(caption, int(16 * figure.get_figwidth()))
    figure.supxlabel(literal(caption), fontsize="x-small", color="#555555")
    return with_legend(figure, "upper center")
