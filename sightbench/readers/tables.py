"""The columns that we need of a user's table, with a message for each cell that will not do."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sightbench.core import limits
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.text import ambiguous_mark, decimal_mark, name_key, parse_number
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.sheets import HEADER_ROWS, Sheet

_BLANKS = {"", ".", "na", "n/a", "#n/a", "nan", "null", "none"}
_SHEET = "sheet"
"""Stands for a column with the name of each row's sheet."""
_LARGEST_WHOLE = 2**53
_NO_NUMBER = "Write a finite number, or remove the row."

Source: TypeAlias = PlainFile | pd.DataFrame | StrPath


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file. Cells are stripped text, or numbers where it has types.

    `others` has the remaining columns, and `headings` the file's name for each wanted one.
    """

    source: str
    cells: Mapping[str, list[Any]]
    headings: Mapping[str, str]
    others: pd.DataFrame
    lines: NDArray[np.int64]
    sheet_names: NDArray[np.object_]
    line_word: str
    usual_mark: str

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def take(self, rows: Sequence[int] | NDArray[np.intp]) -> Table:
        return replace(
            self,
            cells={name: [cells[row] for row in rows] for name, cells in self.cells.items()},
            others=self.others.iloc[rows],
            lines=self.lines[rows],
            sheet_names=self.sheet_names[rows],
        )

    def place(self, row: int) -> str:
        """Where a row stands in the file, to begin a message with."""
        sheet = f"sheet {self.sheet_names[row]!r}, " if self.sheet_names[row] else ""
        return f"{self.source}, {sheet}{self.line_word} {self.lines[row]}"

    def texts(self, column: str, *, allow_blank: bool = False) -> list[str]:
        texts = [cell if type(cell) is str else as_text(cell) for cell in self.cells[column]]
        if not allow_blank and "" in texts:
            raise self._refusal(column, texts.index(""), "Fill it in or remove the row.")
        return texts

    def numbers(
        self,
        column: str,
        *,
        allow_blank: bool = False,
        most: int | None = None,
        advice: str = _NO_NUMBER,
    ) -> NDArray[np.float64]:
        """Finite numbers. With `allow_blank`, an empty cell or "NA" gives NaN.

        `most` is the largest likely value, for a column in which 1.000 may well be a thousand.
        `advice` is for a cell that holds no number.
        """
        return self._parsed(column, allow_blank, False, most, advice)

    def integers(
        self, column: str, *, advice: str = _NO_NUMBER, most: int | None = None
    ) -> NDArray[np.int64]:
        """`advice` and `most` are as for `numbers`."""
        values = self._parsed(column, False, True, most, advice)
        for row in np.flatnonzero((values != np.rint(values)) | (abs(values) > _LARGEST_WHOLE)):
            raise self._refusal(column, row, "Write a whole number.")
        return values.astype(np.int64)

    def _parsed(
        self, column: str, allow_blank: bool, whole: bool, most: int | None, advice: str
    ) -> NDArray[np.float64]:
        cells = self.cells[column]
        texts = {cell for cell in cells if isinstance(cell, str)}
        first = self._decimal_mark(column, texts, whole, most)
        known = {text: parse_number(text, first) for text in texts}
        second = "," if first == "." else "."
        known |= {text: parse_number(text, second) for text in texts if known[text] is None}
        values = np.array([known[c] if isinstance(c, str) else _typed(c) for c in cells], float)
        for row in np.flatnonzero(~np.isfinite(values)):
            if not (allow_blank and as_text(cells[row]).lower() in _BLANKS):
                raise self._refusal(column, row, advice)
        return values

    def _decimal_mark(self, column: str, texts: set[str], whole: bool, most: int | None) -> str:
        """Numbers such as 1.234 are refused unless something shows which way to read them."""
        doubtful = {text: mark for text in texts if (mark := ambiguous_mark(text))}
        if not doubtful:
            return self.usual_mark
        everything = (c for cells in self.cells.values() for c in cells if isinstance(c, str))
        if proven := decimal_mark(texts) or decimal_mark(set(everything)):
            return proven
        for text, mark in doubtful.items():
            if most and abs(int(text.replace(mark, ""))) > most:
                return mark
        # Among whole numbers, 1.000 beside a bare 20 is no more a decimal than it is a thousand.
        cells = self.cells[column]
        is_mixed = whole and not all(isinstance(cell, str) and cell in doubtful for cell in cells)
        for row, cell in enumerate(cells):
            written = doubtful.get(cell) if isinstance(cell, str) else None
            if written and ((most or is_mixed) if written == self.usual_mark else not whole):
                raise self._refusal(
                    column,
                    row,
                    f"Its {written!r} could be a decimal mark or group thousands. Write "
                    f"numbers without grouping, and with {'no' if whole else 'four'} decimals.",
                )
        return self.usual_mark

    def _refusal(self, column: str, row: int, advice: str) -> SightbenchError:
        text = as_text(self.cells[column][row])
        shown = repr(text[:60]) if text else "empty"
        return SightbenchError(f"{self.place(row)}: {column} is {shown}. {advice}")


def has_columns(source: PlainFile, required: Sequence[str], *aliases: Mapping[str, str]) -> bool:
    """Whether `read_table` would find a header with these columns."""
    spellings = _spellings(required, aliases, {})
    sheets = source.sheets(lambda row: set(required) <= set(_names(row, spellings)))
    headers = (names for sheet in sheets for _, names in _headers(sheet, spellings))
    return any(set(required) <= set(names) for names in headers)


def read_table(
    source: Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *aliases: Mapping[str, str],
    chosen: Mapping[str, str] | None = None,
    advice: str = "Add or rename the columns.",
) -> Table:
    """Read the named columns, whatever their order, case and spacing, from all sheets with them.

    Each of `aliases` maps other headings to the columns that they stand for, and serves only for
    columns that are not found yet. `chosen` has the user's own heading for some columns.
    `advice` is for a file that lacks a required column.
    """
    file = source if isinstance(source, PlainFile) else PlainFile(source)
    chosen = chosen or {}
    spellings = _spellings([*required, *optional], aliases, chosen)
    sheets = file.sheets(lambda row: set(required) <= set(_names(row, spellings)))
    is_workbook = any(sheet.name for sheet in sheets)
    by_sheet = [name for name, heading in chosen.items() if is_workbook and heading == _SHEET]
    needed = {name: None for name in (*required, *chosen) if name not in by_sheet}.keys()
    parts, headless, seen = [], [], [(0, [""])]
    for sheet in sheets:
        for row, names in _headers(sheet, spellings):
            if needed <= set(names):
                parts.append((sheet, *_rows_below(str(file), sheet, row, names)))
                break
            if headings := [as_text(cell)[:40] for cell in sheet.cells[row] if as_text(cell)]:
                seen.append((len(needed & set(names)) + 1, headings))
        else:
            headless.append(sheet)
    if not parts:
        nearest = listed(max(seen, key=lambda each: each[0])[1], most=20)
        found = f"its columns are {nearest}" if nearest else "it is empty"
        raise SightbenchError(
            f"{file} needs a header with the columns {listed(chosen.get(n, n) for n in needed)}, "
            f"but {found if sheets else 'it holds no table'}. {advice}"
        )
    _refuse_continuations(file, headless, parts[0][2].shape[1])
    return _joined(str(file), parts, by_sheet)


def as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip().strip("\ufeff\u200b")


def _typed(cell: Any) -> float | None:
    is_number = isinstance(cell, int | float | Real) and not isinstance(cell, bool)
    return cell if is_number and abs(cell) < 1e300 else math.nan


def _spellings(
    names: Sequence[str], aliases: Sequence[Mapping[str, str]], chosen: Mapping[str, str]
) -> list[dict[str, str]]:
    """Headings with the columns that they stand for, in order of precedence."""
    usual = [{name: name for name in names}, *aliases]
    return [
        {name_key(heading): name for name, heading in chosen.items()},
        *({name_key(h): name for h, name in each.items() if name not in chosen} for each in usual),
    ]


def _headers(
    sheet: Sheet, spellings: Sequence[Mapping[str, str]]
) -> Iterator[tuple[int, list[str | None]]]:
    """Each row that may be the header, with the column that each of its cells would stand for."""
    for row, header in enumerate(sheet.cells[:HEADER_ROWS]):
        yield row, _names(header, spellings)


def _names(header: Sequence[Any], spellings: Sequence[Mapping[str, str]]) -> list[str | None]:
    keys = [name_key(cell) if isinstance(cell, str) else "" for cell in header]
    names: list[str | None] = [None] * len(keys)
    for spelling in spellings:
        open_to = {k: name for k, name in spelling.items() if k in keys and name not in names}
        if open_to:
            names = [name or open_to.get(key) for key, name in zip(keys, names, strict=True)]
    return names


def _rows_below(
    source: str, sheet: Sheet, header_row: int, names: list[str | None]
) -> tuple[dict[str, str], pd.DataFrame]:
    """The wanted columns' headings, and the rows by line. Other columns' labels are tuples."""
    header = [as_text(cell) for cell in sheet.cells[header_row]]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise SightbenchError(
                f"{source}, {sheet.line_word} {sheet.lines[header_row]}: two columns stand for "
                f"{name}. Remove or rename one."
            )
    body, lines = sheet.cells[header_row + 1 :], sheet.lines[header_row + 1 :]
    kept = np.ones(len(body), bool)
    for row, first in enumerate(_stripped(body[:, 0])):
        if type(first) is str and first.startswith(("# ", "```")):
            kept[row] = False
        elif first is None or (type(first) is str and first in ("", header[0])):
            texts = [as_text(cell) for cell in body[row]]
            kept[row] = any(texts) and texts != header
    body, lines = body[kept], lines[kept]
    width = max(at for at, heading in enumerate(header) if heading) + 1
    if sheet.delimiter:
        for row in np.flatnonzero((body[:, width:] != "").any(axis=1)):
            if any(map(as_text, body[row, width:])):
                raise SightbenchError(
                    f"{source}, line {lines[row]} has {np.flatnonzero(body[row])[-1] + 1} cells "
                    f"under a header of {width}. Put quotes round a cell that holds "
                    f"{sheet.delimiter!r}, or give every column a heading."
                )
    labels = [name or (header[at] or f"number {at + 1}",) for at, name in enumerate(names[:width])]
    frame = pd.DataFrame(body[:, :width], lines, pd.Index(labels, tupleize_cols=False), object)
    headings = {name: heading for name, heading in zip(names, header, strict=True) if name}
    return headings, frame.loc[:, ~frame.columns.duplicated()]


def _refuse_continuations(file: PlainFile, headless: list[Sheet], width: int) -> None:
    for sheet in headless:
        first = sheet.cells[0]
        if sheet.name and len(first) == width and any(isinstance(c, float) for c in first):
            raise SightbenchError(
                f"{file}, sheet {sheet.name!r} looks like more rows, but has no header. Copy the "
                "header above them, or remove the sheet."
            )


def _joined(
    source: str, parts: list[tuple[Sheet, dict[str, str], pd.DataFrame]], by_sheet: list[str]
) -> Table:
    frame = pd.concat([rows for _, _, rows in parts])
    frame = frame.where(frame.notna(), None) if len(parts) > 1 else frame
    if frame.empty:
        raise SightbenchError(f"{source} has a header and no rows. Add the rows.")
    headings = {name: heading for _, each, _ in parts for name, heading in each.items()}
    sheet = parts[0][0]
    sheet_names = np.array([each.name for each, _, _ in parts], object)
    sheet_names = sheet_names.repeat([len(rows) for _, _, rows in parts])
    others = frame.drop(columns=[*headings]).rename(columns=lambda label: label[0])
    if len(parts) > 1 and not by_sheet:
        others[_SHEET] = sheet_names
    cells = {name: _stripped(frame[name].to_numpy()) for name in headings}
    cells |= {name: sheet_names.tolist() for name in by_sheet}
    headings |= dict.fromkeys(by_sheet, _SHEET)
    lines, mark = frame.index.to_numpy(), "," if sheet.delimiter == ";" else "."
    table = Table(source, cells, headings, others, lines, sheet_names, sheet.line_word, mark)
    for name, column in cells.items():
        longest = max((cell for cell in column if type(cell) is str), key=len, default="")
        if len(longest) > limits.CELL_CHARACTERS:
            subject = f"{table.place(column.index(longest))}: {name} has"
            limits.check(len(longest), limits.CELL_CHARACTERS, subject, "characters", "Shorten it.")
    return table


def _stripped(cells: NDArray[np.object_]) -> list[Any]:
    return [c.strip().strip("\ufeff\u200b") if isinstance(c, str) else c for c in cells.tolist()]
