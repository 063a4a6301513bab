"""Tables as CSV and LaTeX. In both, a user's text stays text."""

from __future__ import annotations

import re
from pathlib import Path

import pandas as pd

from sightbench.core import files
from sightbench.core.errors import SightbenchError

_FORMULA_STARTS = ("=", "+", "-", "@")
_LATEX_NAMES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
}


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    flat = _flat(table)
    return flat.map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\r\n")


def to_latex(table: pd.DataFrame, decimals: int = 3) -> str:
    """A `tabular` with booktabs rules."""
    flat = _flat(table)
    alignment = "".join("r" if dtype.kind in "iuf" else "l" for dtype in flat.dtypes)

    def line(cells: tuple[object, ...]) -> str:
        return " & ".join(_latex_cell(cell, decimals) for cell in cells) + r" \\"

    body = [line(row) for row in flat.itertuples(index=False, name=None)]
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(tuple(flat)), r"\midrule"]
    return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}", ""])


def save_table(table: pd.DataFrame, path: files.StrPath, decimals: int = 3) -> None:
    """Write `.csv` in full precision, or `.tex` with `decimals`."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tex"):
        raise SightbenchError(f"{path}: a table's name must end in .csv or .tex.")
    files.write_text(path, to_csv(table) if suffix == ".csv" else to_latex(table, decimals))


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    only_counts_rows = table.index.name is None and table.index.dtype.kind in "iu"
    return table.reset_index(drop=only_counts_rows, allow_duplicates=True)


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _latex_cell(cell: object, decimals: int) -> str:
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float):
        return f"${cell:z.{decimals}f}$"
    text = " ".join(str(cell).split())
    return re.sub(r"[\\~^<>|\[*&%$#_{}−]", lambda m: _LATEX_NAMES.get(m[0], "\\" + m[0]), text)
