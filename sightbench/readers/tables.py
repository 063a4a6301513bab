"""The columns that we need of a user's table, with a message for each cell that will not do."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sightbench.core import limits
from sightbench.core.errors import SightbenchError, listed, placed
from sightbench.core.files import StrPath
from sightbench.core.text import BLANKS, as_text, as_word, folded, name_key, parse_number, tidied
from sightbench.readers.columns import SHEET, Aliases, Columns, Pairs, option_pairs
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.sheets import HEADER_ROWS, Sheet

FLAGS = dict.fromkeys(("1", "true", "yes", "y"), 1) | dict.fromkeys(("0", "false", "no", "n"), 0)

_MAY_DROP = re.compile(r"invalid|exclu|reject|outlier|practi[cs]e|discard|^bad")
_MAY_KEEP = re.compile(r"valid|^(good|keep|include)")
_PRACTICE = {"practice", "practise"}
_LARGEST_WHOLE = 2**53
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")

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
        """With `allow_blank`, an absent column is one of empty cells."""
        cells = self.cells[column] if column in self or not allow_blank else [""] * len(self)
        texts = [cell if type(cell) is str else as_text(cell) for cell in cells]
        if not allow_blank and "" in texts:
            raise self._refusal(column, texts.index(""), "Fill it in or remove the row.")
        return texts

    def words(self, column: str) -> list[str]:
        """Each cell as `as_word` gives it."""
        return [*map(cache(as_word), self.texts(column, allow_blank=True))]

    def coded(self, column: str, codes: Mapping[str, float], advice: str) -> NDArray[np.float64]:
        words, known = self.words(column), {as_word(text): code for text, code in codes.items()}
        for row in (row for row, word in enumerate(words) if word not in known):
            raise self._refusal(column, row, advice)
        return np.array([known[word] for word in words], float)

    def numbers(
        self, column: str, *, allow_blank: bool = False, most: int | None = None
    ) -> NDArray[np.float64]:
        """Finite numbers. With `allow_blank`, an empty cell, "NA" or an absent column gives NaN.

        `most` is the largest likely value, for a column in which 1.000 may well be a thousand.
        """
        if allow_blank and column not in self:
            return np.full(len(self), np.nan)
        values = self._parsed(column, False, most)
        for row in np.flatnonzero(~np.isfinite(values)):
            if not (allow_blank and as_text(self.cells[column][row]).lower() in BLANKS):
                raise self._refusal(column, row, "Write a finite number, or remove the row.")
        return values

    def integers(
        self, column: str, *, advice: str = "Write a whole number.", most: int | None = None
    ) -> NDArray[np.int64]:
        values = self._parsed(column, True, most)
        for row in np.flatnonzero((values != np.rint(values)) | (abs(values) > _LARGEST_WHOLE)):
            raise self._refusal(column, row, advice)
        return values.astype(np.int64)

    def valid_rows(self) -> Table:
        """Without the rows that `valid` and `excluded` set aside, by a flag or as "practice"."""
        for heading, cells in self.others.items():
            if _may_set_aside(name_key(str(heading)), cells):
                finding = "may mark rows that do not count"
                raise self.doubt([heading], finding, valid="rows to keep", excluded="rows to drop")
        kept, advice = np.ones(len(self), bool), "Write 1 or 0."
        if "valid" in self:
            kept &= self.coded("valid", FLAGS, advice) == 1
        if "excluded" in self:
            phases = {word: word in _PRACTICE for word in self.words("excluded")}
            codes = phases if any(phases.values()) else FLAGS | {"": 0}
            kept &= self.coded("excluded", codes, advice) == 0
        if not kept.any():
            raise SightbenchError(
                f"{self.source}: no row is marked as valid. Check the flags, or leave the file out."
            )
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def doubt(self, headings: Sequence[Any], finding: str, **meanings: str) -> SightbenchError:
        """The refusal for a column that we would ignore, with what it may be a column of."""
        first, rest = str(headings[0]), f" (as do {listed(headings[1:])})" * (len(headings) > 1)
        typed = shlex.quote(first)
        ways = "".join(f" For {what}, give --column {n}={typed}." for n, what in meanings.items())
        return SightbenchError(
            f"{self.source}: the column {first!r}{rest} {finding}.{ways} "
            f"Otherwise give --column ignore={typed}."
        )

    def describe_columns(self) -> str:
        read = [
            n if name_key(h) == name_key(n) else f"{h} as {n}" for n, h in self.headings.items()
        ]
        ignored = f", and ignored {listed(self.others, most=4)}" * bool(self.others.shape[1])
        return f"Read the columns {listed(read, most=20)}{ignored}."

    def _parsed(self, column: str, whole: bool, most: int | None) -> NDArray[np.float64]:
        """NaN stands for a cell that holds no number."""
        cells = self.cells[column]
        texts = {cell for cell in cells if isinstance(cell, str)}
        first = self._decimal_mark(column, texts, whole, most)
        known = {text: parse_number(text, first) for text in texts}
        second = "," if first == "." else "."
        known |= {text: parse_number(text, second) for text in texts if known[text] is None}
        return np.array([known[c] if isinstance(c, str) else _typed(c) for c in cells], float)

    def _decimal_mark(self, column: str, texts: set[str], whole: bool, most: int | None) -> str:
        """Numbers such as 1.234 are refused unless something shows which way to read them."""
        doubtful = {text: match[1] for text in texts if (match := _EITHER_MARK.fullmatch(text))}
        if not doubtful:
            return self.usual_mark
        everything = (c for cells in self.cells.values() for c in cells if isinstance(c, str))
        if proven := _proven_mark(texts) or _proven_mark(set(everything)):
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


def _may_set_aside(heading: str, cells: pd.Series) -> bool:
    """Even with one value throughout, since a whole file may be practice, or an outlier's."""
    words = {text.strip().casefold() for text in {*map(str, cells.tolist())}}
    if words & _PRACTICE:
        return True
    if len(words) > 3 or not (_MAY_DROP.search(heading) or _MAY_KEEP.search(heading)):
        return False
    sets_aside = 1 if _MAY_DROP.search(heading) else 0
    return len(words) > 1 or any(FLAGS.get(as_word(word)) == sets_aside for word in words)


def has_columns(source: PlainFile, required: Sequence[str], aliases: Aliases | None = None) -> bool:
    """Whether `read_table` would find a header with these columns."""
    is_header = Columns(required, (), aliases or {}, []).is_header
    return any(any(map(is_header, sheet.cells[:HEADER_ROWS])) for sheet in source.sheets(is_header))


def read_table(
    source: Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
    *,
    column: Pairs = None,
    items: Callable[[str], Collection[object]] | None = None,
) -> Table:
    """Read the named columns, whatever their order, case and spacing, from all sheets with them.

    Where several headings could stand for one column, the file is refused unless they agree.

    Args:
        column: The user's own headings, and those to `ignore`. None where there is no such option.
        items: What a cell of the first required column may name. It shows which heading that is.
    """
    file = source if isinstance(source, PlainFile) else PlainFile(source)
    wanted = Columns(required, optional, aliases or {}, option_pairs(column))
    advice = "Rename the columns, or remove those not meant."
    advice = advice if column is None else "Say which is which, as in --column {}=HEADING."
    parts, headless, sheets = [], [], file.sheets(wanted.is_header)
    for sheet in sheets:
        tops = enumerate(sheet.cells[:HEADER_ROWS])
        if (row := next((at for at, cells in tops if wanted.is_header(cells)), None)) is None:
            headless.append(sheet)
            continue
        rows = _rows_below(str(file), sheet, row)
        with placed(file):
            parts.append((sheet, *wanted.named(rows, sheet.name, items, advice)))
    if not parts:
        first_rows = [cells for sheet in sheets for cells in sheet.cells[:HEADER_ROWS]]
        nearest = max(first_rows, key=lambda cells: len(wanted.places(cells)), default=())
        found = listed(filter(None, (as_text(cell)[:40] for cell in nearest)), most=20)
        found = f"its columns are {found}" if found else "it is empty"
        missing = [name for name in wanted.needed if name not in wanted.places(nearest)]
        raise SightbenchError(
            f"{file} needs a header with the columns "
            f"{listed(wanted.chosen.get(name, name) for name in wanted.needed)}, but "
            f"{found if sheets else 'it holds no table'}. {advice.format(*missing, *required)}"
        )
    _refuse_continuations(file, headless, parts[0][0].cells.shape[1])
    return _joined(str(file), parts, [h for n, h in option_pairs(column) if n == "ignore"])


def person_names(texts: Sequence[str], place: Callable[[int], str]) -> list[str]:
    """Two spellings of one name would silently make two people."""
    tidy = {text: re.sub(r"^(\d+)\.0$", r"\1", tidied(text)) for text in set(texts)}
    names = [tidy[text] for text in texts]
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if folded(name) in BLANKS | {"inf", "infinity"} or re.fullmatch(r"#.*[!?A]", name):
            raise SightbenchError(
                f"{place(names.index(name))}: the subject {name!r} looks like a missing value. "
                "Fill it in, or give that person another name."
            )
        if (first := spellings.setdefault(folded(name).strip(".").lstrip("0"), name)) != name:
            raise SightbenchError(
                f"{place(names.index(name))}: the subjects {name!r} and {first!r} look like one. "
                "Spell them the same, or give them clearly different names."
            )
    return names


def _proven_mark(texts: set[str]) -> str | None:
    """The decimal mark that these numbers prove, if they prove exactly one."""
    marked = (text for text in texts if "." in text or "," in text)
    fitting = {"".join(m for m in ".," if parse_number(text, m) is not None) for text in marked}
    return proven.pop() if len(proven := fitting & {".", ","}) == 1 else None


def _typed(cell: Any) -> float | None:
    is_number = isinstance(cell, int | float | Real) and not isinstance(cell, bool)
    return cell if is_number and abs(cell) < 1e300 else math.nan


def _rows_below(source: str, sheet: Sheet, header_row: int) -> pd.DataFrame:
    """The rows by line, under the file's own headings."""
    header = [as_text(cell) for cell in sheet.cells[header_row]]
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
    headings = [heading or f"number {at}" for at, heading in enumerate(header[:width], 1)]
    return pd.DataFrame(body[:, :width], lines, headings, object)


def _refuse_continuations(file: PlainFile, headless: list[Sheet], width: int) -> None:
    for sheet in headless:
        first = sheet.cells[0]
        if sheet.name and len(first) == width and any(isinstance(c, float) for c in first):
            raise SightbenchError(
                f"{file}, sheet {sheet.name!r} looks like more rows, but has no header. Copy the "
                "header above them, or remove the sheet."
            )


def _joined(
    source: str,
    parts: list[tuple[Sheet, dict[str, str], pd.DataFrame, pd.DataFrame]],
    ignored: list[str],
) -> Table:
    sheets, own_headings, *frames = zip(*parts, strict=True)
    rows, others = (pd.concat(each).astype(object) for each in frames)
    if rows.empty:
        raise SightbenchError(f"{source} has a header and no rows. Add the rows.")
    headings = {name: heading for each in own_headings for name, heading in each.items()}
    sheet_names = np.array([sheet.name for sheet in sheets], object).repeat([*map(len, frames[0])])
    if len(parts) > 1:
        rows, others = (frame.where(frame.notna(), None) for frame in (rows, others))
        if SHEET not in [*headings.values(), *ignored]:
            others[SHEET] = sheet_names
    cells = {name: _stripped(rows[name].to_numpy()) for name in headings}
    lines, mark = rows.index.to_numpy(), "," if sheets[0].delimiter == ";" else "."
    table = Table(source, cells, headings, others, lines, sheet_names, sheets[0].line_word, mark)
    for name, column in cells.items():
        longest = max((cell for cell in column if type(cell) is str), key=len, default="")
        if len(longest) > limits.CELL_CHARACTERS:
            subject = f"{table.place(column.index(longest))}: {name} has"
            limits.check(len(longest), limits.CELL_CHARACTERS, subject, "characters", "Shorten it.")
    return table


def _stripped(cells: NDArray[np.object_]) -> list[Any]:
    return [c.strip().strip("\ufeff\u200b") if isinstance(c, str) else c for c in cells.tolist()]
