"""A user's table file as rows of cells, whatever its format, within the limits."""

from __future__ import annotations

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.core.text import decode, name_key, parse_json

_DELIMITERS = ",;\t| "
_REMARK = r"(?:#|//|```).*"
_WORKBOOK, _PARQUET, _OLD_WORKBOOK = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_TRIM = "Keep only the rows and columns that are needed."

Row = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Sheet:
    """One way to see a file as numbered rows."""

    rows: Iterator[Row]
    line_word: str
    delimiter: str | None = None


def is_text(content: bytes) -> bool:
    return not content.startswith((_WORKBOOK, _PARQUET, _OLD_WORKBOOK))


def sheets(content: bytes, source: str) -> Iterator[Sheet]:
    """A workbook's sheets, a text under each delimiter, or the one table of any other format."""
    if content.startswith(_WORKBOOK):
        yield from _worksheets(content, source)
    elif content.startswith(_PARQUET):
        yield Sheet(_parquet_rows(content, source), "row")
    elif content.startswith(_OLD_WORKBOOK):
        raise SightbenchError(f"{source} is an old Excel file. Save it as .xlsx or .csv.")
    else:
        yield from _text_sheets(decode(content, source), source)


def _check(source: str, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    limits.check(rows, limits.ROWS, f"{source} has", "rows", _TRIM)
    limits.check(columns, limits.COLUMNS, f"{source} has", "columns", _TRIM)
    limits.check(cells, limits.CELLS, f"{source} has", "cells", _TRIM)


def _without_empty_end(row: Sequence[Any], source: str) -> Sequence[Any]:
    """A spreadsheet pads a row as far as its last formatted cell."""
    if len(row) > limits.COLUMNS:
        beyond = row[limits.COLUMNS :]
        if beyond.count(None) + beyond.count("") < len(beyond):
            _check(source, columns=len(row))
    return row[: limits.COLUMNS]


def _text_sheets(text: str, source: str) -> Iterator[Sheet]:
    if re.match(r"\s*\[\s*[{\]]", text):
        yield Sheet(_record_rows(enumerate(parse_json(text, source), 1), source), "record")
        return
    _check(source, rows=text.count("\n"))
    if re.match(rf"\s*(?:{_REMARK}\n\s*)*+\{{", text):
        _check(source, cells=text.count(","))
        yield Sheet(_record_rows(_json_lines(text, source), source), "line")
        return
    for delimiter in _DELIMITERS:
        _check(source, cells=text.count(delimiter))
        yield Sheet(_delimited_rows(text, delimiter, source), "line", delimiter)


def _delimited_rows(text: str, delimiter: str, source: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            yield line, _without_empty_end(row, source)
            line = reader.line_num + 1
    except csv.Error:
        raise SightbenchError(
            f"{source}, line {line}: a cell runs on for over {limits.CELL_CHARACTERS:,} "
            "characters, the limit. Close its quotation mark, or shorten it."
        ) from None


@contextmanager
def _reading_workbook(source: str) -> Iterator[None]:
    try:
        yield
    except SightbenchError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise SightbenchError(
            f"{source} is not a whole .xlsx workbook. Save it again as .xlsx or .csv."
        ) from error


def _worksheets(content: bytes, source: str) -> list[Sheet]:
    import openpyxl

    cells = 0

    def rows(sheet: Any) -> Iterator[Row]:
        nonlocal cells
        with _reading_workbook(source):
            sheet.reset_dimensions()  # Some writers record a wrong extent.
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
                cells += len(row)
                _check(source, rows=number, cells=cells)
                yield number, _without_empty_end(row, source)

    with _reading_workbook(source):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_archive(archive, source, "Save the table as .csv.")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and macros.
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False
            )
        return [Sheet(rows(sheet), f"sheet {sheet.title!r}, row") for sheet in book.worksheets]


def check_archive(archive: zipfile.ZipFile, source: object, advice: str) -> None:
    """zipfile unpacks no more than the directory states, so its sizes can be trusted."""
    members = archive.infolist()
    limits.check(len(members), limits.ARCHIVE_MEMBERS, f"{source} has", "parts", advice)
    unpacked = sum(member.file_size for member in members)
    limits.check(unpacked, limits.UNPACKED_BYTES, f"{source} unpacks to", "bytes", advice)


def _parquet_rows(content: bytes, source: str) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        schema, about = file.schema_arrow, file.metadata
        groups = [about.row_group(number) for number in range(about.num_row_groups)]
        count = max(about.num_rows, sum(group.num_rows for group in groups))
        _check(source, count, about.num_columns, count * about.num_columns)
        unpacked = sum(group.total_byte_size for group in groups)
        limits.check(unpacked, limits.UNPACKED_BYTES, f"{source} unpacks to", "bytes", _TRIM)
        # As dictionaries, texts are not copied for every row that repeats them.
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=flat).read(flat)
        columns = {name: _cells(table[name]) for name in flat}
    except (pa.ArrowException, OSError, KeyError, ValueError, OverflowError) as error:
        raise SightbenchError(f"{source} is not a whole Parquet file. Write it again.") from error
    yield 1, schema.names
    nested = ["a list or a record"] * table.num_rows
    yield from enumerate(zip(*(columns.get(name, nested) for name in schema.names), strict=True), 1)


def _cells(column: Any) -> list[Any]:
    cells = []
    for chunk in column.chunks:
        if hasattr(chunk, "dictionary"):
            values = chunk.dictionary.to_pylist()
            cells += [None if at is None else values[at] for at in chunk.indices.to_pylist()]
        else:
            cells += chunk.to_pylist()
    return cells


def _json_lines(text: str, source: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip().lstrip("\ufeff")) and not re.match(_REMARK, line):
            yield number, parse_json(line, source, number)


def _record_rows(numbered: Iterable[tuple[int, Any]], source: str) -> Iterator[Row]:
    records = []
    keys: dict[str, str] = {}
    for number, record in numbered:
        if not isinstance(record, dict):
            raise SightbenchError(f"{source}: entry {number} is no object. Write one a row.")
        if not record.keys() <= keys.keys():
            keys |= {name: name_key(name) for name in record}
            _check(source, columns=len(keys))
        cells = {keys[name]: value for name, value in record.items()}
        if len(cells) < len(record):
            raise SightbenchError(
                f"{source}: entry {number} has one key in two spellings. Keep one of them."
            )
        records.append((number, cells))
    header = list(dict.fromkeys(keys.values()))
    _check(source, len(records), cells=len(records) * len(header))
    yield 1, header
    for number, cells in records:
        yield number, [cells.get(name) for name in header]
