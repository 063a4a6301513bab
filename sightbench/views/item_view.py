"""One item's pictures, with what each model and people made of it, as HTML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

from markupsafe import Markup

from sightbench.core.templating import Templates
from sightbench.views.drawings import Drawing

_TEMPLATES = Templates(Path(__file__).parent)
STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")

Verdict = Literal["right", "wrong", "people", "neither"]


@dataclass(frozen=True)
class Answer:
    """`tag` says what kind of row it is, such as "trivial". Answers with drawings become cards."""

    who: str
    text: str
    verdict: Verdict = "neither"
    detail: str = ""
    tag: str = ""
    drawing: Drawing | None = None
    link: str = ""
    explanation: str = ""
    """The model's own account of its answer."""


@dataclass(frozen=True)
class ItemView:
    """All text is plain. The drawings fill `columns` of these relative widths."""

    title: str
    lead: str = ""
    drawings: Sequence[Drawing] = ()
    columns: Sequence[int] = (1,)
    answers: Sequence[Answer] = ()
    notes: Sequence[str] = ()
    wide: bool = False
    """The drawings take the whole width, and on a phone each takes a row."""
    buttons: Mapping[str, str] = field(default_factory=dict)
    """The address that each label leads to."""
    point_link: str = ""
    """A click in the first drawing leads here, with the point added as the field `at`."""
    pending: str = ""
    """Says which slow part is still missing. The page then asks again, for the whole."""


def address(fields: Mapping[str, object], **changes: object) -> str:
    """A link within the page. Empty fields are left out."""
    kept = {name: value for name, value in {**fields, **changes}.items() if value not in ("", None)}
    return "?" + urlencode(kept, safe=",/")


def item_html(*views: ItemView) -> Markup:
    return _TEMPLATES.render("item_view", views=views, embedded=set())
