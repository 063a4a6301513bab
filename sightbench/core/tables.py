"""Users' tables: CSV in any dialect, xlsx, JSON Lines, a JSON list of records, and Parquet."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightbench.core import limits
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.numerals import ambiguous_mark, decimal_mark, parse_number
from sightbench.core.sheets import Sheet, sheets
from sightbench.core.text import name_key, read_file

_HEADER_SEARCH_ROWS = 50
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_LARGEST_WHOLE = 2**53
_NO_NUMBER = "Write a finite number, or remove the row."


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
        return self._parsed(column, allow_blank, whole=False, advice=_NO_NUMBER)

    def integers(self, column: str, *, advice: str = _NO_NUMBER) -> NDArray[np.int64]:
        """`advice` is for a cell that holds no number."""
        values = self._parsed(column, allow_blank=False, whole=True, advice=advice)
        for row in np.flatnonzero((values != np.rint(values)) | (abs(values) > _LARGEST_WHOLE)):
            raise self._refusal(column, row, "Write a whole number.")
        return values.astype(np.int64)

    def _parsed(
        self, column: str, allow_blank: bool, whole: bool, advice: str
    ) -> NDArray[np.float64]:
        cells = self.cells[column]
        texts = {cell for cell in cells if isinstance(cell, str)}
        mark = decimal_mark(texts)
        if mark is None and any(map(ambiguous_mark, texts)):
            everything = (cell for other in self.cells.values() for cell in other)
            mark = decimal_mark({cell for cell in everything if isinstance(cell, str)})
        # Among whole numbers, 1.000 beside a bare 20 is no more a decimal than it is a thousand.
        is_mixed = whole and not all(isinstance(c, str) and ambiguous_mark(c) for c in cells)
        known: dict[str, float | None] = {}
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            if isinstance(cell, str):
                if cell not in known:
                    known[cell] = self._number(column, row, mark, whole, is_mixed)
                value = known[cell]
            else:
                is_number = isinstance(cell, int | float) and not isinstance(cell, bool)
                value = cell if is_number and abs(cell) < 1e300 else None
            if value is None or not math.isfinite(value):
                if not (allow_blank and _as_text(cell).lower() in _BLANKS):
                    raise self._refusal(column, row, advice)
                value = math.nan
            values[row] = value
        return values

    def _number(
        self, column: str, row: int, proven_mark: str | None, whole: bool, is_mixed: bool
    ) -> float | None:
        text = self.cells[column][row]
        doubtful = ambiguous_mark(text)
        if doubtful is None:
            value = parse_number(text, ".")
            return parse_number(text, ",") if value is None else value
        is_usual = doubtful == self.usual_mark
        if proven_mark is None and (is_usual and is_mixed if whole else not is_usual):
            raise self._refusal(
                column,
                row,
                f"Its {doubtful!r} could be a decimal mark or group thousands. "
                f"Write numbers without grouping, and with {'no' if whole else 'four'} decimals.",
            )
        return parse_number(text, proven_mark or self.usual_mark)

    def _refusal(self, column: str, row: int, advice: str) -> SightbenchError:
        text = _as_text(self.cells[column][row])
        shown = repr(text[:60]) if text else "empty"
        return SightbenchError(f"{self.place(row)}: {column} is {shown}. {advice}")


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
        {name_key(text): name for text, name in each.items()} for each in (own_names, *aliases)
    ]
    nearest: list[str] = []
    nearest_count = -1
    for sheet in sheets(read_file(path), source):
        for line, header in islice(sheet.rows, _HEADER_SEARCH_ROWS):
            names = _columns(header, spellings)
            count = len(set(required) & set(names))
            if count == len(required):
                return _collect(source, sheet, line, header, names)
            headings = [_as_text(cell)[:40] for cell in header if _as_text(cell)]
            if count > nearest_count and headings:
                nearest, nearest_count = headings, count
    found = f"its columns are {listed(nearest)}" if nearest else "it is empty"
    raise SightbenchError(
        f"{source} needs a header with the columns {listed(required)}, but {found}. "
        "Add or rename the columns."
    )


def _columns(header: Sequence[Any], spellings: Sequence[Mapping[str, str]]) -> list[str | None]:
    keys = [name_key(_as_text(cell)) for cell in header]
    names: list[str | None] = [None] * len(keys)
    for spelling in spellings:
        open_to = {key: name for key, name in spelling.items() if name not in names}
        names = [name or open_to.get(key) for key, name in zip(keys, names, strict=True)]
    return names


def _collect(
    source: str, sheet: Sheet, header_line: int, header: Sequence[Any], names: list[str | None]
) -> Table:
    positions = {name: position for position, name in enumerate(names) if name}
    for name in positions:
        if names.count(name) > 1:
            raise SightbenchError(
                f"{source}, {sheet.line_word} {header_line}: two columns stand for {name}. "
                "Remove or rename one."
            )
    cells: dict[str, list[Any]] = {name: [] for name in positions}
    lines = []
    heading = [_stripped(cell) for cell in header]
    for line, raw in sheet.rows:
        row = [_stripped(cell) for cell in raw]
        is_comment = isinstance(row[0], str) and row[0].startswith(("# ", "```")) if row else False
        if row == heading or is_comment or all(cell in ("", None) for cell in row):
            continue
        if sheet.delimiter and any(row[len(header) :]):
            raise SightbenchError(
                f"{source}, line {line} has {len(row)} cells under a header of {len(header)}. "
                f"Put quotes round a cell that holds {sheet.delimiter!r}."
            )
        lines.append(line)
        for name, position in positions.items():
            cell = row[position] if position < len(row) else None
            if isinstance(cell, str | bytes) and len(cell) > limits.CELL_CHARACTERS:
                subject = f"{source}, {sheet.line_word} {line}: {name} has"
                limits.check(len(cell), limits.CELL_CHARACTERS, subject, "characters", "Mend it.")
            cells[name].append(cell)
    if not lines:
        raise SightbenchError(f"{source} has a header and no rows. Add the rows.")
    return Table(source, cells, lines, sheet.line_word, "," if sheet.delimiter == ";" else ".")


def _stripped(cell: Any) -> Any:
    return cell.strip().strip("\ufeff\u200b") if isinstance(cell, str) else cell


def _as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip()
