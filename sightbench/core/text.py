"""Text and JSON files, in whichever encoding an editor or a spreadsheet saved them."""

from __future__ import annotations

import codecs
import json
from typing import Any

from sightbench.core.errors import SightbenchError
from sightbench.core.files import StrPath, read_bytes

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: StrPath) -> str:
    """A file's text, with plain line ends and no byte-order mark."""
    return decode(read_bytes(path), str(path))


def decode(content: bytes, source: str) -> str:
    for encoding in _likely_encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    raise SightbenchError(f"{source} is not a text file. Save it as UTF-8 text.")


def read_json(path: StrPath) -> Any:
    """A JSON file's value. A key that is repeated within one object is an error."""
    return parse_json(read_text(path), str(path))


def parse_json(text: str, source: str, first_line: int = 1) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries = dict(pairs)
        if len(entries) < len(pairs):
            keys = [key for key, _ in pairs]
            repeated = next(key for key in entries if keys.count(key) > 1)
            raise SightbenchError(f"{source}: the key {repeated!r} is repeated. Keep one of them.")
        return entries

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise SightbenchError(
            f"{source}, line {first_line + error.lineno - 1}, column {error.colno}: this is not "
            f"valid JSON ({error.msg}). Mend it there, or write the file again if it was cut off."
        ) from None
    except (RecursionError, ValueError):
        raise SightbenchError(
            f"{source} is nested too deeply, or has too long a number. Write it as plain records."
        ) from None


def _likely_encodings(content: bytes) -> list[str]:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return [encoding]
    start = content[:200]
    if start.count(0) * 3 > len(start):
        return ["utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"]
    return ["utf-8", "cp1252"]
