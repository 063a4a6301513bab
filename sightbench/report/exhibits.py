"""An exhibit: one item's pictures, with what each model and people made of it, as HTML."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sightbench.report.drawings import Drawing, escaped

STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")

Verdict = Literal["right", "wrong", "people", "neither"]
_SIGNS: dict[Verdict, str] = {"right": "✓", "wrong": "✗", "people": "", "neither": ""}


@dataclass(frozen=True)
class Answer:
    """`tag` says what kind of row it is, such as "trivial". Answers with drawings become cards."""

    who: str
    text: str
    verdict: Verdict = "neither"
    detail: str = ""
    tag: str = ""
    drawing: Drawing | None = None


@dataclass(frozen=True)
class Exhibit:
    """All text is plain. The drawings fill `columns` of these relative widths.

    A visitor may `pick` one of the drawings, or a point in the first.
    """

    title: str
    lead: str = ""
    drawings: Sequence[Drawing] = ()
    columns: Sequence[int] = (1,)
    answers: Sequence[Answer] = ()
    notes: Sequence[str] = ()
    pick: Literal["drawing", "point"] | None = None


def exhibit_html(exhibit: Exhibit) -> str:
    embedded: set[str] = set()
    figures = "".join(
        _figure(drawing, drawing.svg(embedded), number, exhibit)
        for number, drawing in enumerate(exhibit.drawings)
    )
    rows = "".join(_answer(each, embedded) for each in exhibit.answers if not each.drawing)
    cards = "".join(_answer(each, embedded) for each in exhibit.answers if each.drawing)
    notes = "".join(_element("p", "", escaped(note)) for note in exhibit.notes)
    widths = " ".join(f"{width}fr" for width in exhibit.columns)
    kind = "stage folding" if len(exhibit.columns) > 2 else "stage"
    stage = figures and f'<div class="{kind}" style="--columns:{widths}">{figures}</div>'
    parts = (
        _element("h3", "", escaped(exhibit.title)),
        _element("p", "lead", escaped(exhibit.lead)),
        _element("div", "beside", stage + _element("ul", "rows", rows)),
        _element("ul", "cards", cards),
        _element("div", "remarks", notes),
    )
    return _element("section", "exhibit", "".join(parts))


def _figure(drawing: Drawing, svg: str, number: int, exhibit: Exhibit) -> str:
    if exhibit.pick == "drawing":
        svg = f'<button type="button" data-pick="{number}">{svg}</button>'
    elif exhibit.pick == "point" and number == 0:
        svg = f'<div data-pick="0">{svg}</div>'
    caption = _element("figcaption", "", escaped(drawing.caption))
    height, width = drawing.size
    return f'<figure style="--aspect:{width / height:.4f}">{svg}{caption}</figure>'


def _answer(answer: Answer, embedded: set[str]) -> str:
    who = _element("bdi", "", escaped(answer.who)) + _element("small", "tag", escaped(answer.tag))
    parts = (
        answer.drawing.svg(embedded) if answer.drawing else "",
        _element("span", "who", who),
        _element("span", "said", f"{_SIGNS[answer.verdict]} {escaped(answer.text)}".strip()),
        _element("small", "detail", escaped(answer.detail)),
    )
    return _element("li", answer.verdict, "".join(parts))


def _element(tag: str, kind: str, content: str) -> str:
    """Nothing, where there is no content."""
    opening = f'{tag} class="{kind}"' if kind else tag
    return content and f"<{opening}>{content}</{tag}>"
