"""Text and JSON files, in whichever encoding an editor or a spreadsheet saved them."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import charset_normalizer

from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.core.files import StrPath, read_bytes

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def read_file(path: StrPath) -> bytes:
    """A user's data file. One that is too large is refused unread."""
    with suppress(OSError):  # `read_bytes` says what is wrong.
        size = Path(path).stat().st_size
        limits.check(size, limits.FILE_BYTES, f"{path} is", "bytes", "Give a smaller file.")
    return read_bytes(path)


def name_key(name: str) -> str:
    """What is left of a column's or a field's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def read_text(path: StrPath) -> str:
    """A file's text, with plain line ends and no byte-order mark."""
    return decode(read_file(path), str(path))


def decode(content: bytes, source: str) -> str:
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    # Its ranking is made for prose, and would take some short UTF-8 tables for something else.
    for match in sorted(matches, key=lambda m: (m.encoding != "utf_8", m.encoding != "cp1252")):
        if "\0" not in (text := str(match)):
            return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    raise SightbenchError(f"{source} is not a text file. Save it as UTF-8 text.")


def read_json(path: StrPath) -> Any:
    """A JSON file's value. A key that is repeated within one object is an error."""
    return parse_json(read_text(path), str(path))


def parse_json(text: str, source: str, first_line: int = 1) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries = dict(pairs)
        if len(entries) < len(pairs):
            repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise SightbenchError(f"{source}: the key {repeated!r} is repeated. Keep one of them.")
        return entries

    _check_json_size(text, source)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise SightbenchError(
            f"{source}, line {first_line + error.lineno - 1}, column {error.colno}: this is not "
            f"valid JSON ({error.msg}). Fix it there, or write the file again if it was cut off."
        ) from None
    except ValueError:
        raise SightbenchError(f"{source} has a number of thousands of digits. Fix it.") from None


def _check_json_size(text: str, source: str) -> None:
    """Before parsing, which takes far more memory than the text and recurses into every level."""
    if len(text) <= limits.JSON_VALUES and text.count("[") + text.count("{") <= limits.JSON_NESTING:
        return
    import numpy as np

    advice = "Write it as plain records."
    bare = _JSON_STRING.sub("", text).encode(errors="replace")
    values = sum(map(bare.count, b",[{"))
    limits.check(values, limits.JSON_VALUES, f"{source} has", "values", advice)
    brackets = bare.translate(None, bytes(set(range(256)) - set(b"[]{}")))
    steps = np.frombuffer(brackets.translate(bytes.maketrans(b"[{]}", b"\1\1\xff\xff")), np.int8)
    depth = int(steps.cumsum(dtype=np.int32).max(initial=0))
    limits.check(depth, limits.JSON_NESTING, f"{source} is nested", "levels deep", advice)
