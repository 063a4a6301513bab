"""Making a shipped row small."""

from __future__ import annotations

import dataclasses

import numpy as np
import pandas as pd

from sightbench.core.submission import Submission

_DROPPED_BITS = 8


def compacted(submission: Submission) -> Submission:
    """Float32 columns keep 16 of their 24 bits, so no value moves by over 1 part in 65,536.

    Such columns are what a searcher's maps gave each human fixation, and are most of the rows.
    """
    tables = {
        name: table.assign(
            **{key: _rounded(own) for key, own in table.items() if own.dtype == "f4"}
        )
        for name, table in submission.tables.items()
    }
    return dataclasses.replace(submission, tables=tables)


def _rounded(column: pd.Series) -> pd.Series:
    bits = column.to_numpy().view(np.uint32) + (1 << _DROPPED_BITS - 1)
    values = (bits >> _DROPPED_BITS << _DROPPED_BITS).view(np.float32)
    return column.mask(np.isfinite(column) & np.isfinite(values), values)
