"""The report card: a model beside people and other rows, as plain text and as HTML."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sightbench.core.result import Result, aligned
from sightbench.core.stats import Score
from sightbench.report.comparison import Pair, first_score, human_scores
from sightbench.report.templates import render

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
    return aligned(_rows(section))


def _rows(section: Section) -> list[list[str]]:
    """Rows by their first score. People come first, with other scores where they lack that one."""
    model = section.pairs[0].first if section.pairs else section.result
    score = first_score(model)
    extra = human_scores(model)[:_HUMAN_COLUMNS]

    def cells(label: str, scores: dict[str, Score], gap: object = "", mark: str = "") -> list[str]:
        others = (f"{scores[name].value:z.3f}" if name in scores else "" for name in extra)
        return [mark, label, str(scores.get(score, "")), str(gap), *others]

    rows = [(model, cells(model.manifest.model.name, dict(model.scores), mark=">"))]
    for pair in section.pairs:
        label = _label(pair, section.controls)
        rows.append((pair.second, cells(label, dict(pair.second.scores), pair.differences[score])))
    rows.sort(key=lambda row: -row[0].scores[score].value)
    head = ["", "", f"{score} [95%]", "this model - row, paired" if section.pairs else "", *extra]
    people = [cells("people", dict(model.human))] if extra or score in model.human else []
    return [head, *people, *(row for _, row in rows)]


def _label(pair: Pair, controls: Sequence[str]) -> str:
    info = pair.second.manifest.model
    marks = ["control"] if info.name in controls else []
    marks += [info.role] if info.role != "model" else []
    marks += ["shipped"] if info.name == pair.first.manifest.model.name else []
    return f"{info.name} [{', '.join(marks)}]" if marks else info.name


def card_section(title: str, section: Section) -> str:
    table = [card_table(section)] if section.result.scores else []
    return "\n".join([_heading(title, section), *table, *map(wrapped, _notes(section))])


def card_html(heading: str, sections: Mapping[str, Section], failures: Sequence[str]) -> str:
    """For a notebook. `sections` go by their titles."""
    parts = [
        (_heading(title, section), _rows(section) if section.result.scores else [], _notes(section))
        for title, section in sections.items()
    ]
    return str(render("card", heading=heading, sections=parts, failures=failures))


def _heading(title: str, section: Section) -> str:
    manifest = section.result.manifest
    return f"{title}: {manifest.track}/{manifest.config} ({section.result.coverage})"


def _notes(section: Section) -> list[str]:
    result = section.result
    unranked = [f"Unranked: {result.unranked}"] if result.unranked else []
    return [*unranked, *section.notes, *result.manifest.model.notes, *result.notes]


def wrapped(note: str) -> str:
    return textwrap.fill(
        note,
        _WIDTH,
        initial_indent="   ",
        subsequent_indent="     ",
        break_long_words=False,
        break_on_hyphens=False,
    )
