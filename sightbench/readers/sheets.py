"""A user's table as a grid of cells, whatever its format, within the limits."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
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
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]{1,9})(\d{1,12})["'][^<>/]*>""")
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
            _check_extents(archive, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        grids = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names]
    except (CalamineError, *BAD_ZIP) as error:
        raise SightbenchError(
            f"{source} is a corrupt workbook or zip file. Save it again as .xlsx or .csv."
        ) from error
    return [
        Sheet(np.array(rows, object), np.arange(1, len(rows) + 1), "row", name)
        for name, rows in zip(names, grids, strict=True)
        if rows
    ]


def _check_extents(archive: zipfile.ZipFile, source: str) -> None:
    """calamine allocates the whole rectangle, so one far cell could exhaust the memory."""
    all_rows = 0
    for member in archive.namelist():
        if "sheets/" in member:
            letters, rows = {b""}, 0
            for cell in _FILLED_CELL.finditer(archive.read(member)):
                letters.add(cell[1])
                rows = max(rows, int(cell[2]))
            last = max(letters, key=lambda name: (len(name), name))
            all_rows += rows
            columns = sum((code - 64) * 26**place for place, code in enumerate(last[::-1]))
            check_size(source, all_rows, columns)


def from_text(text: str, source: str) -> Sheet:
    """Delimited text, a JSON list of records, or JSON Lines."""
    if re.match(r"\s*\[\s*[{\]]", text):
        return _from_records(enumerate(parse_json(text, source), 1), source, "record")
    check_size(source, text.count("\n"), 0)
    lines = text.split("\n")
    if re.match(r"\s*\{", text):
        limits.check(text.count(","), limits.CELLS, f"{source} has", "cells", _TRIM)
        return _from_records(_json_lines(lines, source), source, "line")
    delimiter = delimiter_of(_from_header_on(lines))
    if f"{delimiter}\n" in text:  # Spreadsheets pad rows with empty cells.
        lines = [line.rstrip(delimiter) for line in lines]
    width = max(line.count(delimiter) for line in lines) + 1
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


@lru_cache(maxsize=8)
def delimiter_of(sample: str) -> str:
    import clevercsv

    unpadded = re.sub(r" *([,;\t| ]) *", r"\1", sample)
    dialect = clevercsv.Detector().detect(unpadded, delimiters=list(",;\t| "))
    return (dialect and dialect.delimiter) or ","


def _from_header_on(lines: list[str]) -> str:
    """A few lines without the title. A header has no digit, and the row below it has one."""
    filled = [line.strip(" ")[:20_000] for line in lines[:200] if line.strip(",;\t| ")]
    filled = [line for line in filled if not re.match(r"# |//|```", line)]
    digits = [bool(re.search(r"\d", line)) for line in filled]
    start = max((at for at, pair in enumerate(pairwise(digits)) if pair == (0, 1)), default=0)
    return "\n".join(filled[start : start + 20])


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
