"""What a user gives in place of a submission: a file, a folder, a zip of one, or a DataFrame."""

from __future__ import annotations

import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.core.files import StrPath
from sightbench.core.text import PICTURE_SUFFIXES, decode, read_file
from sightbench.readers import sheets
from sightbench.readers.sheets import Sheet

_ZIP, _PARQUET, _OLD_WORKBOOK, _MATLAB = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0", b"MATLAB "
_REMARK = r"(?:#|//|```).*"
_JSON = re.compile(rf"\s*(?:{_REMARK}\n\s*)*+(\{{|\[\s*[{{\]])")
_ONE_OBJECT = re.compile(r'\s*\{(\s*\}|[ \t]*\n|\s*"(?:\\.|[^"\\])*+"\s*:\s*\{)')


class PlainFile:
    """It is parsed once, however many readers look at it. `str()` gives its name for messages.

    `path` is None for a DataFrame, and `folder` is None for anything but a folder.
    """

    def __init__(self, given: StrPath | pd.DataFrame, name: str | None = None) -> None:
        self._frame = given if isinstance(given, pd.DataFrame) else None
        self.path = None if isinstance(given, pd.DataFrame) else Path(given)
        self.folder = self.path if self.path and self.path.is_dir() else None
        self._name = name or str(self.path or "The DataFrame")
        self._split: dict[str, Sheet] = {}

    def __str__(self) -> str:
        return self._name

    @cached_property
    def _content(self) -> bytes | str:
        """Text is decoded, and JSON loses its remarks and code fences."""
        content = read_file(self.path) if self.path else b""
        is_mat = content.startswith(_MATLAB) and content[126:128] in (b"IM", b"MI")
        if is_mat or content.startswith((_ZIP, _PARQUET, _OLD_WORKBOOK)):
            return content
        text = decode(content, self._name)
        return re.sub(rf"(?m)^[ \t]*{_REMARK}", "", text) if _JSON.match(text) else text

    @property
    def json_object(self) -> str | None:
        """Its text if that is one JSON object, as against a list of records or JSON Lines."""
        text = None if self.folder else self._content
        return text if isinstance(text, str) and _ONE_OBJECT.match(text) else None

    def sheets(self, is_header: Callable[[Sequence[Any]], bool]) -> list[Sheet]:
        """Text is split by the delimiter that shows a row which passes `is_header`.

        Where none does, only its first rows are given, for a message.
        """
        text = self._content if self.path and not self.folder else None
        if not isinstance(text, str) or _JSON.match(text):
            return self._typed_sheets
        tops = sheets.first_rows(text)
        for delimiter, top in tops.items():
            if any(map(is_header, top.cells)):
                if delimiter not in self._split:
                    self._split[delimiter] = sheets.from_delimited(text, self._name, delimiter)
                return [self._split[delimiter]]
        return [tops[max(",;\t|", key=text[:10_000].count)]]

    @cached_property
    def _typed_sheets(self) -> list[Sheet]:
        if self._frame is not None:
            named = [name for name in self._frame.index.names if name and name not in self._frame]
            frame = self._frame.reset_index(named) if named else self._frame
            return [sheets.from_frame(frame, self._name, range(len(frame)))]
        if self.folder or self.json_object or not self.path:
            return []
        content = self._content
        if isinstance(content, str):
            return [sheets.from_json(content, self._name)]
        if content.startswith(_ZIP):
            return sheets.from_workbook(content, self._name)
        if content.startswith(_PARQUET):
            return [sheets.from_parquet(content, self._name)]
        if content.startswith(_OLD_WORKBOOK):
            raise SightbenchError(f"{self} is an old Excel file. Save it as .xlsx or .csv.")
        return sheets.from_matlab(self.path, content, self._name)


@contextmanager
def opened(given: Path | pd.DataFrame) -> Iterator[PlainFile]:
    """A zip is unpacked for the while, and stands for the one folder or table that it holds."""
    if isinstance(given, pd.DataFrame) or not _is_archive(given):
        yield PlainFile(given)
        return
    with tempfile.TemporaryDirectory() as scratch:
        _unpack(given, scratch)
        inner = Path(scratch)
        while inner.is_dir() and len(entries := [*inner.glob("[!.]*")]) == 1:
            is_content = entries[0].name.startswith("subjects_")  # Of a ViSioNS results folder.
            if is_content or entries[0].suffix.lower() in PICTURE_SUFFIXES:
                break
            inner = entries[0]
        try:
            yield PlainFile(inner, str(given))
        except SightbenchError as error:
            error.args = (str(error).replace(scratch, str(given)),)
            raise


def _is_archive(path: Path) -> bool:
    with suppress(*sheets.BAD_ZIP), zipfile.ZipFile(path) as archive:
        return not {"xl/workbook.xml", "[Content_Types].xml", "mimetype"} & {*archive.namelist()}
    return False


def _unpack(path: Path, folder: str) -> None:
    limits.check(path.stat().st_size, limits.FILE_BYTES, f"{path} is", "bytes", "Make it smaller.")
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_archive(archive, path, "Unpack it, and name the folder.")
            archive.extractall(folder, [n for n in archive.namelist() if "__MACOSX" not in n])
    except sheets.BAD_ZIP as error:
        raise SightbenchError(
            f"{path} is a corrupt or encrypted zip file. Make it again, without a password."
        ) from error
