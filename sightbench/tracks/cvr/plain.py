"""Predictions made without our runner: a table of choices."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.submission import Submission
from sightbench.core.tables import Table, read_table
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.answer_key import marked
from sightbench.tracks.cvr.options import CvrOptions
from sightbench.tracks.cvr.submissions import INVALID, CvrProtocol, make_submission

_ALIASES = {"prediction": "choice", "n_samples": "train_size"}
_ADVICE = f"Write the panel's number, or {INVALID} where the model gave no answer."


def read_plain(path: Path, name: str, selection: Selection[CvrOptions]) -> Submission:
    options = selection.options
    table = read_table(path, ["id", "choice"], ["train_size"], _ALIASES)
    sizes = table.integers("train_size") if "train_size" in table else np.zeros(len(table), int)
    for row in np.flatnonzero((sizes < 0) | ((sizes == 0) & sizes.any())):
        raise SightbenchError(
            f"{table.place(row)}: train_size is {sizes[row]}. Give the number of training problems "
            "a task, or leave the column out for a model that saw none."
        )
    choices = _choices(table, options.first_choice)
    rows = pd.DataFrame({"id": table.texts("id"), "train_size": sizes, "choice": choices})
    marked(rows, data.asked_sources(selection), table.place)
    protocol = CvrProtocol(
        training=options.training if sizes.any() else "none", weights=options.weights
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
        warnings.warn(
            f"{table.source}: no choice is 0 and none is 4, so the first panel may be 0 or 1. "
            "It was taken as 0. Say which with --first-choice 0 or --first-choice 1.",
            SightbenchWarning,
            stacklevel=2,
        )
    return np.where(answered, choices - low, INVALID)
