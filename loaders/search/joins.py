"""Signs that rows which we would take for one scanpath belong to several."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.text import name_key
from sightbench.readers.tables import Table, as_text

_OF_ONE_FIXATION = re.compile(
    r"^(currentfix|next|previous|validity)|blink|aoi|interestarea|ontarget|(found|hit)$"
)


def refuse_joins(table: Table, keys: Sequence[tuple[str, str, str, str]]) -> None:
    """`keys` has each row's image, subject, trial and task."""
    rows = pd.DataFrame(keys, columns=["image", "subject", "trial", "task"])
    scanpath = rows.groupby([*rows], sort=False).ngroup()
    rows["index"] = table.integers("index") if "index" in table else rows.index
    starts = rows["index"].groupby(scanpath).min()
    is_numbered = "index" in table and len(starts) > 1 and starts.max() <= 1
    is_numbered = is_numbered and not rows.duplicated().any()
    # Where fixations are numbered from the start in each scanpath, it takes more to doubt them.
    least = 0.9 if is_numbered else 0.5
    if found := [name for name, own in _labels(table) if _share_of_blocks(own, scanpath) >= least]:
        raise _refusal(table, found, "changes within what would be read as one scanpath")
    runs = ["subject", "trial"]
    in_order = rows[
        ~rows.duplicated([*runs, "index"]).groupby([rows[c] for c in runs]).transform("any")
    ]
    in_order = in_order.sort_values([*runs, "index"])
    begins = scanpath[in_order.index].pipe(lambda own: own[own.diff() != 0])
    for row in begins.index[begins.duplicated()]:
        raise SightbenchError(
            f"{table.place(row)}: the rows of {keys[row][0]} begin again after another image, so "
            "they may be another person's or another showing. Tell them apart in a column subject "
            "or trial. If they are one scanpath, number its fixations from 1 in a column index."
        )


def refuse_unnamed_people(table: Table, firsts: Sequence[int]) -> None:
    """For a table without subjects. `firsts` has the first row of each scanpath."""
    scanpath = np.searchsorted(np.sort(firsts), np.arange(len(table)), "right")
    if found := [
        name
        for name, own in _labels(table)
        if own.nunique() > 1 and own.groupby(scanpath).nunique().max() == 1
    ]:
        raise _refusal(table, found, "differs between scanpaths, and no column names the subject")


def _labels(table: Table) -> list[tuple[str, pd.Series]]:
    """The ignored columns that could name a person or a showing, with NaN for an empty cell."""
    return [
        (str(name), pd.Series([as_text(cell) or None for cell in cells], dtype=object))
        for name, cells in table.others.items()
        if not _OF_ONE_FIXATION.search(name_key(str(name)))
    ]


def _share_of_blocks(values: pd.Series, scanpath: pd.Series) -> float:
    """Of the values that split a scanpath, the share that hold for several of its rows.

    A person's name does so, and a measurement such as the pupil's size does not.
    """
    sizes = values.groupby([scanpath, values.groupby(scanpath).ffill()]).size()
    splitting = sizes[sizes.index.get_level_values(0).duplicated(keep=False)]
    return float((splitting > 1).mean()) if len(splitting) else 0.0


def _refusal(table: Table, names: list[str], finding: str) -> SightbenchError:
    name, rest = names[0], f" (as do {listed(names[1:])})" * (len(names) > 1)
    heading = name if name.isidentifier() else repr(name)
    return SightbenchError(
        f"{table.source}: the column {name!r}{rest} {finding}. If it tells people apart, give "
        f"--column subject={heading}. If it tells showings or samples apart, give --column "
        f"trial={heading}. Otherwise give --column ignore={heading}."
    )
