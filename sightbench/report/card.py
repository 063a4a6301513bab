"""The report card: a model beside people and other rows, as plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from sightbench.core.result import Result, aligned
from sightbench.core.stats import Score
from sightbench.report.comparison import Pair, first_score

_WIDTH = 100
_HUMAN_COLUMNS = 2


@dataclass(frozen=True)
class Section:
    """One track. Each pair has the model first, and a row that it is shown beside second."""

    result: Result
    pairs: Sequence[Pair] = ()
    controls: Sequence[str] = ()
    notes: Sequence[str] = ()


def card_table(section: Section) -> str:
    """Rows by their first score. People come first, with other scores where they lack that one."""
    model = section.pairs[0].first if section.pairs else section.result
    score = first_score(model)
    with_people = [name for name in model.board.columns if name in model.human]
    extra = [] if score in model.human else with_people[:_HUMAN_COLUMNS]

    def cells(label: str, scores: dict[str, Score], gap: object = "", mark: str = "") -> list[str]:
        others = (f"{scores[name].value:z.3f}" if name in scores else "" for name in extra)
        return [mark, label, str(scores.get(score, "")), str(gap), *others]

    rows = [(model, cells(model.manifest.model.name, dict(model.scores), mark=">"))]
    for pair in section.pairs:
        label = _label(pair, section.controls)
        rows.append((pair.second, cells(label, dict(pair.second.scores), pair.differences[score])))
    rows.sort(key=lambda row: -row[0].scores[score].value)
    head = ["", "", f"{score} [95%]", "this model - row, paired" if section.pairs else "", *extra]
    people = [cells("people", dict(model.human))] if with_people else []
    return aligned([head, *people, *(row for _, row in rows)])


def _label(pair: Pair, controls: Sequence[str]) -> str:
    info = pair.second.manifest.model
    marks = ["control"] if info.name in controls else []
    marks += [info.role] if info.role != "model" else []
    marks += ["shipped"] if info.name == pair.first.manifest.model.name else []
    return f"{info.name} [{', '.join(marks)}]" if marks else info.name


def card_section(title: str, section: Section) -> str:
    result = section.result
    manifest = result.manifest
    heading = f"{title}: {manifest.track}/{manifest.config} ({result.coverage})"
    unranked = [f"Unranked: {result.unranked}"] if result.unranked else []
    notes = [*unranked, *section.notes, *manifest.model.notes, *result.notes]
    table = [card_table(section)] if result.scores else []
    return "\n".join([heading, *table, *map(wrapped, notes)])


def wrapped(note: str) -> str:
    return textwrap.fill(
        note,
        _WIDTH,
        initial_indent="   ",
        subsequent_indent="     ",
        break_long_words=False,
        break_on_hyphens=False,
    )
