"""Users' tables: CSV in any dialect, xlsx, JSON Lines, a JSON list of records, and Parquet."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath, read_bytes
from sightbench.core.numerals import ambiguous_mark, decimal_mark, parse_number
from sightbench.core.text import decode, parse_json

_DELIMITERS = ",;\t| "
_HEADER_SEARCH_ROWS = 50
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_LARGEST_WHOLE = 2**53
_REMARK = r"(?:#|//|```).*"

Row = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file. Cells are stripped text, or numbers where it has types."""

    source: str
    cells: Mapping[str, list[Any]]
    lines: list[int]
    line_word: str
    usual_mark: str

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def place(self, row: int) -> str:
        """Where a row stands in the file, to begin a message with."""
        return f"{self.source}, {self.line_word} {self.lines[row]}"

    def texts(self, column: str, *, allow_blank: bool = False) -> list[str]:
        texts = [_as_text(cell) for cell in self.cells[column]]
        if not allow_blank and "" in texts:
            raise SightbenchError(
                f"{self.place(texts.index(''))}: {column} is empty. Fill it in or remove the row."
            )
        return texts

    def numbers(self, column: str, *, allow_blank: bool = False) -> NDArray[np.float64]:
        """Finite numbers. With `allow_blank`, an empty cell or "NA" gives NaN."""
        return self._parsed(column, allow_blank, whole=False)

    def integers(self, column: str) -> NDArray[np.int64]:
        values = self._parsed(column, allow_blank=False, whole=True)
        for row in np.flatnonzero((values != np.rint(values)) | (abs(values) > _LARGEST_WHOLE)):
            raise self._refusal(column, row, "Write a whole number.")
        return values.astype(np.int64)

    def _parsed(self, column: str, allow_blank: bool, whole: bool) -> NDArray[np.float64]:
        cells = self.cells[column]
        texts = {cell for cell in cells if isinstance(cell, str)}
        mark = decimal_mark(texts)
        if mark is None and any(map(ambiguous_mark, texts)):
            everything = (cell for other in self.cells.values() for cell in other)
            mark = decimal_mark({cell for cell in everything if isinstance(cell, str)})
        known: dict[str, float | None] = {}
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            if isinstance(cell, str):
                if cell not in known:
                    known[cell] = self._number(column, row, mark, whole)
                value = known[cell]
            else:
                is_number = isinstance(cell, int | float) and not isinstance(cell, bool)
                value = cell if is_number and abs(cell) < 1e300 else None
            if value is None or not math.isfinite(value):
                if not (allow_blank and _as_text(cell).lower() in _BLANKS):
                    raise self._refusal(column, row, "Write a finite number, or remove the row.")
                value = math.nan
            values[row] = value
        return values

    def _number(self, column: str, row: int, proven_mark: str | None, whole: bool) -> float | None:
        text = self.cells[column][row]
        doubtful = ambiguous_mark(text)
        if doubtful is None:
            value = parse_number(text, ".")
            return parse_number(text, ",") if value is None else value
        if proven_mark is None and doubtful != self.usual_mark and not whole:
            raise self._refusal(
                column,
                row,
                f"Its {doubtful!r} could be a decimal mark or group thousands. "
                "Write numbers without grouping, and with four decimals.",
            )
        return parse_number(text, proven_mark or self.usual_mark)

    def _refusal(self, column: str, row: int, advice: str) -> SightbenchError:
        text = _as_text(self.cells[column][row])
        shown = repr(text[:60]) if text else "empty"
        return SightbenchError(f"{self.place(row)}: {column} is {shown}. {advice}")


@dataclass(frozen=True)
class _Layout:
    """One way to see a file as rows."""

    rows: Iterator[Row]
    line_word: str
    delimiter: str | None = None


def read_table(
    path: StrPath,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *aliases: Mapping[str, str],
) -> Table:
    """Read the named columns, whatever their order, case and spacing. Others are ignored.

    Each of `aliases` maps other headings to the columns that they stand for, and serves only
    for columns that are not found yet.
    """
    source = str(path)
    own_names = {name: name for name in (*required, *optional)}
    spellings = [
        {_key(text): name for text, name in each.items()} for each in (own_names, *aliases)
    ]
    nearest: list[str] = []
    nearest_count = -1
    for layout in _layouts(read_bytes(path), source):
        for line, header in islice(layout.rows, _HEADER_SEARCH_ROWS):
            names = _columns(header, spellings)
            count = len(set(required) & set(names))
            if count == len(required):
                return _collect(source, layout, line, header, names)
            headings = [_as_text(cell)[:40] for cell in header if _as_text(cell)]
            if count > nearest_count and headings:
                nearest, nearest_count = headings, count
    found = f"its columns are {listed(nearest)}" if nearest else "it is empty"
    raise SightbenchError(
        f"{source} needs a header with the columns {listed(required)}, but {found}. "
        "Add or rename the columns."
    )


def _columns(header: Sequence[Any], spellings: Sequence[Mapping[str, str]]) -> list[str | None]:
    keys = [_key(_as_text(cell)) for cell in header]
    names: list[str | None] = [None] * len(keys)
    for spelling in spellings:
        open_to = {key: name for key, name in spelling.items() if name not in names}
        names = [name or open_to.get(key) for key, name in zip(keys, names, strict=True)]
    return names


def _collect(
    source: str, layout: _Layout, header_line: int, header: Sequence[Any], names: list[str | None]
) -> Table:
    positions = {name: position for position, name in enumerate(names) if name}
    for name in positions:
        if names.count(name) > 1:
            raise SightbenchError(
                f"{source}, {layout.line_word} {header_line}: two columns stand for {name}. "
                "Remove or rename one."
            )
    cells: dict[str, list[Any]] = {name: [] for name in positions}
    lines = []
    heading = [_stripped(cell) for cell in header]
    for line, raw in layout.rows:
        row = [_stripped(cell) for cell in raw]
        is_comment = isinstance(row[0], str) and row[0].startswith(("# ", "```")) if row else False
        if row == heading or is_comment or all(cell in ("", None) for cell in row):
            continue
        if layout.delimiter and any(row[len(header) :]):
            raise SightbenchError(
                f"{source}, line {line} has {len(row)} cells under a header of {len(header)}. "
                f"Put quotes round a cell that holds {layout.delimiter!r}."
            )
        lines.append(line)
        for name, position in positions.items():
            cells[name].append(row[position] if position < len(row) else None)
    if not lines:
        raise SightbenchError(f"{source} has a header and no rows. Add the rows.")
    return Table(source, cells, lines, layout.line_word, "," if layout.delimiter == ";" else ".")


def _layouts(content: bytes, source: str) -> Iterator[_Layout]:
    if content.startswith(b"PK\x03\x04"):
        yield from _sheets(content, source)
    elif content.startswith(b"PAR1"):
        yield _Layout(_record_rows(_parquet_records(content, source), source), "row")
    elif content.startswith(b"\xd0\xcf\x11\xe0"):
        raise SightbenchError(f"{source} is an old Excel file. Save it as .xlsx or .csv.")
    else:
        text = decode(content, source)
        if re.match(r"\s*\[\s*[{\]]", text):
            yield _Layout(_record_rows(enumerate(parse_json(text, source), 1), source), "record")
        elif re.match(rf"\s*(?:{_REMARK}\n\s*)*\{{", text):
            yield _Layout(_record_rows(_json_lines(text, source), source), "line")
        else:
            for delimiter in _DELIMITERS:
                yield _Layout(_delimited_rows(text, delimiter, source), "line", delimiter)


def _delimited_rows(text: str, delimiter: str, source: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise SightbenchError(
            f"{source}, line {line}: a cell never ends. Close its quotation mark."
        ) from None


def _sheets(content: bytes, source: str) -> list[_Layout]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        layouts = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some writers record a wrong extent.
            rows = list(enumerate(sheet.iter_rows(values_only=True), 1))
            layouts.append(_Layout(iter(rows), f"sheet {sheet.title!r}, row"))
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise SightbenchError(
            f"{source} is not a whole .xlsx workbook. Save it again as .xlsx or .csv."
        ) from error
    return layouts


def _parquet_records(content: bytes, source: str) -> Iterable[tuple[int, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return enumerate(pq.ParquetFile(pa.BufferReader(content)).read().to_pylist(), 1)
    except (pa.ArrowException, OSError) as error:
        raise SightbenchError(f"{source} is not a whole Parquet file. Write it again.") from error


def _json_lines(text: str, source: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip().lstrip("\ufeff")) and not re.match(_REMARK, line):
            yield number, parse_json(line, source, number)


def _record_rows(numbered: Iterable[tuple[int, Any]], source: str) -> Iterator[Row]:
    records = []
    for number, record in numbered:
        if not isinstance(record, dict):
            raise SightbenchError(f"{source}: entry {number} is no object. Write one a row.")
        records.append((number, {_key(name): value for name, value in record.items()}))
    header = list(dict.fromkeys(name for _, record in records for name in record))
    yield 1, header
    for number, record in records:
        yield number, [record.get(name) for name in header]


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()


def _stripped(cell: Any) -> Any:
    return cell.strip().strip("\ufeff\u200b") if isinstance(cell, str) else cell


def _as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip()
