"""Text as users write it: files in any usual encoding, JSON, names and numbers."""

from __future__ import annotations

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from sightbench.core import limits
from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.files import StrPath, read_bytes

BLANKS = {"", ".", "na", "n/a", "#n/a", "nan", "null", "none", "undefined"}
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".npy", ".mat")
_SPACERS = re.compile(r"(?<=\d)[ \u00a0\u202f\u2009'’](?=\d{3}(?!\d))")
_WRITTEN = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


def read_file(path: StrPath) -> bytes:
    """A user's data file. One that is too large is refused unread."""
    with suppress(OSError):  # `read_bytes` says what is wrong.
        size = Path(path).stat().st_size
        limits.check(size, limits.FILE_BYTES, f"{path} is", "bytes", "Give a smaller file.")
    return read_bytes(path)


def read_text(path: StrPath) -> str:
    """A file's text, with plain line ends and no byte-order mark."""
    return decode(read_file(path), str(path))


def decode(content: bytes, source: str) -> str:
    try:
        text = content.decode(json.detect_encoding(content))  # It knows UTF-8, -16 and -32.
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")
    if "\0" in text:
        raise SightbenchError(f"{source} is not a text file. Save it as UTF-8 text.")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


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

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise SightbenchError(
            f"{source}, line {first_line + error.lineno - 1}, column {error.colno}: this is not "
            f"valid JSON ({error.msg}). Fix it there, or write the file again if it was cut off."
        ) from None
    except RecursionError:
        raise SightbenchError(f"{source} is nested too deeply. Write plain records.") from None
    except ValueError:
        raise SightbenchError(f"{source} has a number of thousands of digits. Fix it.") from None


def name_key(name: str) -> str:
    """What is left of a column's or a field's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip().strip("\ufeff\u200b")


def as_word(text: str) -> str:
    """A code such as "Top-left", "2.0" or PsychoPy's "['f']", without what varies in writing."""
    bare = re.sub(r"^\[['\"]?(.*?)['\"]?\]$", r"\1", text).casefold()
    if (number := parse_number(bare.replace(",", "."), ".")) is not None:
        return as_text(number)
    return re.sub(r"(?<=[a-z])[ _-]+(?=[a-z])", "", bare)


def tidied(name: str) -> str:
    """Without the differences that no reader sees: kinds of space, and ways to write an accent."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def without_suffix(name: str) -> str:
    """A name may hold a dot of its own, as "step_0.5" does."""
    return name.rpartition(".")[0] if name.lower().endswith(PICTURE_SUFFIXES) else name


class NameFinder:
    """Finds an item by a name that may have a folder, another case, or another extension."""

    def __init__(self, known: Iterable[str], kind: str = "image") -> None:
        self._known, self._kind = set(known), kind

    @cached_property
    def _spellings(self) -> dict[str, set[str]]:
        spellings: dict[str, set[str]] = {}
        for name in self._known:
            stem = Path(name).stem if name != without_suffix(name) else name
            for form in (name, without_suffix(name), stem):
                spellings.setdefault(folded(form), set()).add(name)
        return spellings

    def matches(self, text: str) -> set[str]:
        if text in self._known:
            return {text}
        parts = re.split(r"[/\\]", folded(text))
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        forms = (form for tail in tails for form in (tail, without_suffix(tail)))
        return next(filter(None, map(self._spellings.get, forms)), set())

    def find(self, text: str, place: object) -> str:
        found = sorted(self.matches(text))
        if len(found) > 1:
            raise SightbenchError(f"{place}: {text!r} could be {listed(found)}. Write it in full.")
        if not found:
            hint = "Fix the name, or check that this is the right dataset."
            raise SightbenchError(f"{place}: {unknown_name(self._kind, text, self._known, hint)}")
        return found[0]


def parse_number(text: str, mark: str) -> float | None:
    """The number written with the decimal `mark`, or None where it is not one."""
    plain = _SPACERS.sub("", text.replace("−", "-"))
    if not _WRITTEN[mark].fullmatch(plain):
        return None
    return float(plain.replace("," if mark == "." else ".", "").replace(mark, "."))
