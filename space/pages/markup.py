"""HTML built so that text stays text: every string is escaped unless it is an `Html`."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import TypeAlias

_VOID = {"br", "img", "input", "link", "meta", "wbr"}


class Html(str):
    """Markup that is safe as it stands."""


Child: TypeAlias = "str | Iterable[Child] | None"


def join(*children: Child) -> Html:
    return Html("".join(map(_markup, children)))


def tag(name: str, /, *children: Child, **attributes: str | int | bool | None) -> Html:
    """`class_` gives class, and `aria_label` aria-label. None and False leave an attribute out."""
    opening = name
    for key, value in attributes.items():
        if value is not None and value is not False:
            text = "" if value is True else html.escape(str(value))
            opening += f' {key.rstrip("_").replace("_", "-")}="{text}"'
    return Html(f"<{opening}>" if name in _VOID else f"<{opening}>{join(*children)}</{name}>")


def block(*children: Child) -> Html:
    """The wrapper on which all our styles hang."""
    return tag("div", *children, class_="sb")


def link(text: Child, href: str | None, class_: str | None = None) -> Html:
    return join(text) if href is None else tag("a", text, href=href, class_=class_)


def badge(text: str, kind: str = "") -> Html:
    return tag("span", text, class_=_with_kind("sb-badge", kind))


def notice(*children: Child, kind: str = "") -> Html:
    return tag("p", *children, class_=_with_kind("sb-notice", kind))


def muted(*children: Child) -> Html:
    return tag("p", *children, class_="sb-muted")


def folded(summary: str, *children: Child, is_open: bool = False) -> Html:
    return tag("details", tag("summary", summary), *children, open=is_open)


def facts(pairs: Iterable[tuple[str, Child]]) -> Html:
    """Terms with their values. A term without one is left out."""
    items = (join(tag("dt", term), tag("dd", value)) for term, value in pairs if value)
    return tag("dl", items, class_="sb-facts")


def table(head: Iterable[Child], rows: Iterable[Iterable[Child | float]], label: str) -> Html:
    """A column with a number in it is set to the right."""
    body = [list(row) for row in rows]
    numeric = [any(isinstance(cell, int | float) for cell in c) for c in zip(*body, strict=True)]

    def cells(name: str, row: Iterable[Child | float], scope: str | None = None) -> Html:
        return tag(
            "tr",
            (
                tag(name, _shown(cell), scope=scope, class_="sb-number" if is_number else None)
                for cell, is_number in zip(row, numeric or [False] * len(titles), strict=True)
            ),
        )

    titles = list(head)
    return scrolling_table(cells("th", titles, "col"), (cells("td", row) for row in body), label)


def scrolling_table(head: Html, rows: Child, label: str, class_: str | None = None) -> Html:
    """On a narrow screen it scrolls by itself, and a keyboard can reach it to do so."""
    whole = tag("table", tag("thead", head), tag("tbody", rows), class_=class_)
    return tag("div", whole, class_="sb-scroll", role="region", aria_label=label, tabindex=0)


def number(value: float | None) -> str:
    return "" if value is None or value != value else f"{value:z.3f}".replace("-", "−")


def _markup(child: Child) -> str:
    if isinstance(child, str):
        return child if isinstance(child, Html) else html.escape(child)
    return "" if child is None else join(*child)


def _shown(cell: Child | float) -> Child:
    if isinstance(cell, int):
        return f"{cell:,}"
    return number(cell) if isinstance(cell, float) else cell


def _with_kind(name: str, kind: str) -> str:
    return f"{name} sb-{kind}" if kind else name
