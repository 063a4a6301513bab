"""Numbers as people and spreadsheets write them."""

from __future__ import annotations

import re
from collections.abc import Iterable

_SPACERS = re.compile(r"(?<=\d)[ \u00a0\u202f\u2009'’](?=\d{3}(?!\d))")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WRITTEN = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


def ambiguous_mark(text: str) -> str | None:
    """The mark in a number like 1,234, which could be a decimal mark or group thousands."""
    match = _EITHER.fullmatch(text)
    return match[1] if match else None


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that these numbers prove, if they prove exactly one."""
    proven: set[str] = set()
    for text in texts:
        if "." in text or "," in text:
            fitting = [mark for mark in ".," if parse_number(text, mark) is not None]
            proven.update(fitting if len(fitting) == 1 else ())
    return proven.pop() if len(proven) == 1 else None


def parse_number(text: str, mark: str) -> float | None:
    """The number written with the decimal `mark`, or None where it is not one."""
    plain = _SPACERS.sub("", text.replace("−", "-"))
    if not _WRITTEN[mark].fullmatch(plain):
        return None
    return float(plain.replace("," if mark == "." else ".", "").replace(mark, "."))
