"""Tables as CSV, Markdown and LaTeX. In each, a user's text stays text.

A table of models has two rows of headings: a track, and under it the scores, with the first one's
`low`, `high`, `sd` and `seeds`. For print those four are set beside the score that they belong to.
"""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

import pandas as pd

from sightbench.core import files, outputs
from sightbench.core.result import aligned
from sightbench.report import latex

SPREAD = ("low", "high", "sd", "seeds")

_FORMULA_STARTS = ("=", "+", "-", "@")


def save_table(
    table: pd.DataFrame, path: files.StrPath, decimals: int = 3, *, overwrite: bool = False
) -> None:
    """Write a table in the format that its name ends in.

    Args:
        table: What `table` returns, `Result.to_pandas()`, or any other DataFrame.
        path: A `.csv` in full precision, a Markdown `.md`, or a `.tex` with a booktabs `tabular`.
        decimals: For Markdown and LaTeX.
        overwrite: Replace a file even if sightbench did not write it.

    Example:
        >>> sb.save_table(sb.table(["odog", "flodog"]), "table.tex")
    """
    outputs.check_output(path, overwrite, outputs.TABLE)
    suffix = Path(path).suffix.lower()
    printed = to_latex if suffix == ".tex" else to_markdown
    text = to_csv(table) if suffix == ".csv" else printed(table, decimals)
    outputs.write_output(path, text, overwrite)


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    flat = _one_heading(_flat(table))
    return flat.map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\r\n")


def to_markdown(table: pd.DataFrame, decimals: int = 3) -> str:
    def cell(value: object) -> str:
        escaped = re.sub(r"[\\`*_|<>$&~]|\](?=[(\[])", r"\\\g<0>", _text(value, decimals))
        return escaped if isinstance(value, str) else _text(value, decimals)

    flat = _one_heading(_for_print(table, decimals, stacked=False))
    rows = [map(cell, flat), [":---"] * flat.shape[1], *flat.map(cell).to_numpy()]
    text = aligned([[*(f"| {each}" for each in row), "|"] for row in rows])
    return "\n\n".join([text, *map(cell, table.attrs.get("notes", ()))]) + "\n"


def to_text(table: pd.DataFrame, decimals: int = 3) -> str:
    flat = _one_heading(_for_print(table, decimals, stacked=False))
    text = aligned([list(map(str, flat)), *flat.map(_text, decimals=decimals).to_numpy().tolist()])
    notes = [textwrap.fill(note, 100) for note in table.attrs.get("notes", ())]
    return "\n".join([text, "", *notes]).strip("\n")


def wrapped(note: str) -> str:
    """Under a table of plain text."""
    return textwrap.fill(
        note,
        100,
        initial_indent="   ",
        subsequent_indent="     ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def to_latex(table: pd.DataFrame, decimals: int = 3) -> str:
    """Intervals stand under their scores.

    `attrs` may have a "title", "notes", and as "rules" the numbers of rows with a line above.
    """
    flat = _for_print(table, decimals, stacked=True)
    others = "c" if _is_of_models(table) else "l"
    aligns = ["r" if dtype.kind in "iuf" else others for dtype in flat.dtypes]
    aligns[0] = aligns[0].replace("c", "l")
    names = [each if isinstance(each, tuple) else ("", each) for each in flat.columns]
    headings = [
        (str(group), str(own)) if own != "" else ("", str(group)) for group, *_, own in names
    ]
    rows = [[_text(cell, decimals) for cell in row] for row in flat.itertuples(index=False)]
    for at in reversed(table.attrs.get("rules", ())):
        rows.insert(at, [""] * len(headings))
    title, notes = table.attrs.get("title", ""), table.attrs.get("notes", ())
    return latex.table(headings, rows, "".join(aligns), title, notes)


def _is_of_models(table: pd.DataFrame) -> bool:
    return table.columns.nlevels == 2 and table.columns.names == ["track", "score"]


def _for_print(table: pd.DataFrame, decimals: int, stacked: bool) -> pd.DataFrame:
    """`stacked` gives the spreads a row of their own, so that three tracks fit a page."""
    if not _is_of_models(table):
        return _flat(table)

    def number(value: float) -> str:
        return _text(value, decimals).replace("-", "−")

    def spread(own: pd.Series) -> str:
        if pd.notna(own.get("sd")) and pd.notna(own.get("seeds")):
            return f"± {number(own['sd'])} ({own['seeds']:.0f} seeds)"
        has_ends = pd.notna(own.get("low")) and pd.notna(own.get("high"))
        return f"[{number(own['low'])}, {number(own['high'])}]" if has_ends else ""

    scores = [column for column in table.columns if column[1] not in SPREAD]
    leading = dict(reversed(scores))
    rows = []
    for name, row in table.astype(float).iterrows():
        values = [number(row[column]) for column in scores]
        spreads = [spread(row[track]) if leading[track] == s else "" for track, s in scores]
        if stacked:
            rows += [[name, *values], ["", *spreads]] if any(spreads) else [[name, *values]]
        else:
            rows.append([name, *(f"{v} {s}".strip() for v, s in zip(values, spreads, strict=True))])
    headings = [("", "model")]
    headings += [(t, s.removeprefix(f"{leading[t]}_").replace("_", " ")) for t, s in scores]
    return pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples(headings))


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    only_counts_rows = table.index.name is None and table.index.dtype.kind in "iu"
    return table.reset_index(drop=only_counts_rows, allow_duplicates=True)


def _one_heading(table: pd.DataFrame) -> pd.DataFrame:
    if table.columns.nlevels == 1:
        return table
    return table.set_axis([" ".join(map(str, each)).strip() for each in table.columns], axis=1)


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _text(cell: object, decimals: int) -> str:
    if pd.isna(cell) is True:
        return ""
    return f"{cell:z.{decimals}f}" if isinstance(cell, float) else " ".join(str(cell).split())
