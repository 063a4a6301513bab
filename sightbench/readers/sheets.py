"""A user's table as a grid of cells, whatever its format, within the limits."""

from __future__ import annotations

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.core.parquet import TableReader
from sightbench.core.text import name_key, parse_json

BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)
HEADER_ROWS = 50
"""A header is looked for in this many rows."""
_TRIM = "Keep only the rows and columns that are needed."


@dataclass(frozen=True)
class Sheet:
    """Cells, with the header somewhere among them. `lines` has each row's number in the file."""

    cells: NDArray[np.object_]
    lines: NDArray[np.int64]
    line_word: str
    name: str = ""
    delimiter: str | None = None


def check_size(source: str, rows: int, columns: int) -> None:
    limits.check(rows, limits.ROWS, f"{source} has", "rows", _TRIM)
    limits.check(columns, limits.COLUMNS, f"{source} has", "columns", _TRIM)
    limits.check(rows * columns, limits.CELLS, f"{source} has", "cells", _TRIM)


def from_frame(
    frame: pd.DataFrame, source: str, lines: Iterable[int], line_word: str = "row"
) -> Sheet:
    check_size(source, *frame.shape)
    cells = frame.astype(object).where(frame.notna(), None).to_numpy()
    header = np.array([str(name) for name in frame.columns], object)
    return Sheet(np.vstack([header, cells]), np.array([1, *lines]), line_word)


def from_parquet(content: bytes, source: str) -> Sheet:
    try:
        frame = TableReader(source, _TRIM, skips_other_kinds=True).read(content)
    except (pa.ArrowException, OSError, KeyError, ValueError, OverflowError) as error:
        raise SightbenchError(f"{source} is a corrupt Parquet file. Write it again.") from error
    return from_frame(frame, source, range(1, len(frame) + 1))


def from_workbook(content: bytes, source: str) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            limits.check_archive(archive, source, "Save the table as .csv.")
            archive.getinfo("xl/workbook.xml")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        grids = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names]
    except (CalamineError, *BAD_ZIP) as error:
        raise SightbenchError(
            f"{source} is a corrupt workbook or zip file ({error}). Save it again, or as .csv."
        ) from error
    check_size(source, sum(map(len, grids)), max((len(g[0]) for g in grids if g), default=0))
    return [
        Sheet(np.array(rows, object), np.arange(1, len(rows) + 1), "row", name)
        for name, rows in zip(names, grids, strict=True)
        if rows
    ]


def from_json(text: str, source: str) -> Sheet:
    """A list of records, or JSON Lines."""
    if text.lstrip().startswith("["):
        return _from_records(enumerate(parse_json(text, source), 1), source, "record")
    check_size(source, text.count("\n"), 0)
    return _from_records(_json_lines(text.split("\n"), source), source, "line")


def from_delimited(text: str, source: str, delimiter: str) -> Sheet:
    check_size(source, text.count("\n"), 0)
    lines = text.split("\n")
    if f"{delimiter}\n" in text:  # Spreadsheets pad rows with empty cells.
        lines = [line.rstrip(delimiter) for line in lines]
    width = max(line.count(delimiter) for line in lines) + 1
    if width > limits.COLUMNS:  # PsychoPy writes a mouse's path as a list in one cell.
        width = max(re.sub(r'"[^"]*"', "", line).count(delimiter) for line in lines) + 1
    check_size(source, len(lines) - 1, width)
    try:
        cells = pd.read_csv(
            io.BytesIO("\n".join([*lines, delimiter]).encode()),
            sep=delimiter,
            names=range(width + 1),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).to_numpy()
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise SightbenchError(f"{source} has an open quotation mark ({cause}). Close it.") from None
    heights = np.ones(len(cells), np.int64)
    if len(cells) <= len(lines):  # Some cells have several lines.
        heights += ["".join(row).count("\n") for row in cells]
    return Sheet(cells, heights.cumsum() - heights + 1, "line", delimiter=delimiter)


def first_rows(text: str) -> dict[str, Sheet]:
    """The top of delimited text, as each delimiter would split it."""
    lines = text[: limits.CELL_CHARACTERS].splitlines(keepends=True)[:HEADER_ROWS]
    tops = {}
    for delimiter in ",;\t| ":
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        cells = np.array([*zip_longest(*rows)], object).T
        tops[delimiter] = Sheet(cells, np.arange(len(cells)), "line")
    return tops


def _json_lines(lines: list[str], source: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line := line.strip().lstrip("\ufeff"):
            yield number, parse_json(line, source, number)


def _from_records(numbered: Iterable[tuple[int, Any]], source: str, line_word: str) -> Sheet:
    records = {}
    keys: dict[str, str] = {}
    for number, record in numbered:
        if not isinstance(record, dict):
            raise SightbenchError(f"{source}: entry {number} is no object. Write one a row.")
        if not record.keys() <= keys.keys():
            keys |= {name: name_key(name) for name in record}
            check_size(source, 0, len(keys))
        records[number] = {keys[name]: value for name, value in record.items()}
        if len(records[number]) < len(record):
            raise SightbenchError(
                f"{source}: entry {number} has one key in two spellings. Keep one of them."
            )
    headings = {key: name for name, key in keys.items()}
    check_size(source, len(records), len(headings))
    frame = pd.DataFrame([*records.values()], dtype=object).rename(columns=headings)
    return from_frame(frame, source, records, line_word)


def from_matlab(path: Path, content: bytes, source: str) -> list[Sheet]:
    """A sheet for each variable that is a table, and one for all plain vectors together."""
    import matio

    if content.startswith(b"MATLAB 7.3"):
        raise SightbenchError(f"{source} is in MATLAB's format 7.3. Save it with '-v7'.")
    try:
        loaded = matio.load_from_mat(path)
        variables = {name: _unwrapped(value) for name, value in loaded.items() if name[0] != "_"}
        frames = {name: _as_frame(value) for name, value in variables.items()}
        frames[""] = _as_frame({name: variables[name] for name in frames if frames[name] is None})
    except Exception as error:  # The readers let through whatever they meet.
        raise SightbenchError(f"{source} is a corrupt MATLAB file. Save it with '-v7'.") from error
    return [
        replace(from_frame(frame, source, range(1, len(frame) + 1)), name=name)
        for name, frame in frames.items()
        if frame is not None
    ]


def _unwrapped(value: Any) -> Any:
    """MATLAB's arrays as lists, dicts and single values. A matrix of numbers is no column."""
    if isinstance(value, pd.DataFrame):
        return value.map(_unwrapped)
    if not isinstance(value, np.ndarray):
        return value
    if names := value.dtype.names:
        records = [{name: _unwrapped(each[name]) for name in names} for each in value.ravel()]
        return records[0] if len(records) == 1 else records
    if value.size <= 1:
        return _unwrapped(value.item()) if value.size else None
    if value.dtype == object:
        return [_unwrapped(each) for each in value.squeeze()]
    return value.ravel().tolist() if value.squeeze().ndim == 1 else None


def _as_frame(value: Any) -> pd.DataFrame | None:
    if isinstance(value, dict):
        rows = max((len(each) for each in value.values() if isinstance(each, list)), default=1)
        columns = {k: v if isinstance(v, list) else [v] * rows for k, v in value.items()}
        return pd.DataFrame({name: pd.Series(each, dtype=object) for name, each in columns.items()})
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        return pd.DataFrame(value, dtype=object)
    if isinstance(value, list) and isinstance(value[0], list) and isinstance(value[0][0], str):
        return pd.DataFrame(value[1:], columns=value[0], dtype=object)
    return value if isinstance(value, pd.DataFrame) else None
