"""Predictions made without our runner: a table of choices."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.progress import tell
from sightbench.core.submission import Submission
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.tables import Table, has_columns, read_table
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.answer_key import marked
from sightbench.tracks.cvr.options import (
    FEW_SHOT,
    FEW_SHOT_SIZES,
    GROUPS,
    QUADRILATERALS,
    CvrOptions,
)
from sightbench.tracks.cvr.submissions import INVALID, CvrProtocol, make_submission

_ALIASES = {"choice": "prediction", "train_size": "n_samples"}
_FEW_SHOT_ID = re.compile(r"/test(_gen)?/0*\d\d$")
_ADVICE = f"Write the panel's number, or {INVALID} where the model gave no answer."
_tables: WeakKeyDictionary[PlainFile, Table] = WeakKeyDictionary()


def recognises(source: PlainFile) -> bool:
    return has_columns(source, ["id", "choice"], _ALIASES)


def config_of(source: PlainFile, data_dir: Path | None, options: Mapping[str, Any]) -> str | None:
    """The smallest config that has all of the ids' tasks. In a folder, a group has those there."""
    table = _read(source)
    ids = set(table.texts("id"))
    prefixes = {text.rpartition("/")[0] for text in ids}
    if all(f"/{QUADRILATERALS}/" in prefix for prefix in prefixes):
        return QUADRILATERALS
    tasks = {prefix.split("/")[-2] for prefix in prefixes if "/" in prefix} & {*GROUPS["all"]}
    groups = [name for name in ("elementary", "compositions") if tasks <= {*GROUPS[name]}]
    if groups and data_dir is None:
        return tasks.pop() if len(tasks) == 1 else groups[0]
    is_few_shot = (
        (data_dir is None or len(tasks) == len(GROUPS["all"]))
        and not {"test_size", "test_gen_size"} & options.keys()
        and all(map(_FEW_SHOT_ID.search, ids))
        and _sizes(table).max() <= FEW_SHOT_SIZES["train"]
    )
    return FEW_SHOT if is_few_shot else "all"


def _read(source: PlainFile) -> Table:
    if source not in _tables:
        _tables[source] = read_table(source, ["id", "choice"], ["train_size"], _ALIASES)
    return _tables[source]


def _sizes(table: Table) -> NDArray[np.int64]:
    if "train_size" not in table:
        return np.zeros(len(table), np.int64)
    return table.integers("train_size", most=10_000_000)


def read_plain(source: PlainFile, name: str, selection: Selection[CvrOptions]) -> Submission:
    options, table = selection.options, _read(source)
    sizes = _sizes(table)
    for row in np.flatnonzero((sizes < 0) | ((sizes == 0) & sizes.any())):
        raise SightbenchError(
            f"{table.place(row)}: train_size is {sizes[row]}. Give the number of training problems "
            "a task, or 0 in every row for a model that saw none."
        )
    choices = _choices(table, options.first_choice)
    rows = pd.DataFrame({"id": table.texts("id"), "train_size": sizes, "choice": choices})
    marked(rows, data.asked_sources(selection), table.place)
    tell(
        f"{source}: {len(rows):,} choices, with panels numbered from {options.first_choice or 0}. "
        f"{table.describe_columns()}"
    )
    protocol = CvrProtocol(
        training=options.training if sizes.any() else "none",
        weights=options.weights,
        training_stated="train_size" in table,
    )
    return make_submission(ModelInfo(name=name), selection, protocol, [rows])


def _choices(table: Table, first: int | None) -> NDArray[np.int64]:
    choices = table.integers("choice", advice=_ADVICE)
    answered = choices != INVALID
    low = first or 0
    may_be_from_one = first is None and answered.any() and choices[answered].min() >= 1
    for row in np.flatnonzero(answered & ((choices < low) | (choices > low + 3))):
        from_one = may_be_from_one and choices.max() == 4
        raise SightbenchError(
            f"{table.place(row)}: choice is {choices[row]}, but panels are numbered {low} to "
            f"{low + 3}. "
            + ("If yours run from 1 to 4, give --first-choice 1." if from_one else _ADVICE)
        )
    if may_be_from_one:
        raise SightbenchError(
            f"{table.source}: no choice is 0 and none is 4, so the first panel may be 0 or 1. "
            "Say which with --first-choice 0 or --first-choice 1."
        )
    return np.where(answered, choices - low, INVALID)
