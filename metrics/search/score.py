"""The ViSioNS Score: one number over its metrics and datasets. sightbench never ranks by it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

import pandas as pd

from sightbench.core.errors import SightbenchError

HUMANS = "Humans"
GOLD = "gold_standard"
MAP_METRICS = ("AUChsp", "NSShsp", "IGhsp", "LLhsp")
METRICS = ("AUCperf", "AvgMM", "Corr", *MAP_METRICS)

Rows = Mapping[str, Mapping[str, object]]


def visions_scores(datasets: Sequence[Rows], release: Literal[2022, 2025]) -> pd.DataFrame:
    """Each row's metrics averaged over the datasets, and its `Score`, best first.

    In the 2025 release, a dataset that a row lacks counts as zero in its averages.
    """
    if release not in (2022, 2025):
        raise SightbenchError(f"The release is {release!r}. Choose 2022 or 2025.")
    for needed in (HUMANS, GOLD):
        if not datasets or not all(needed in rows for rows in datasets):
            raise SightbenchError(f"The Score needs a row {needed!r} for every dataset. Add it.")
    tables = [pd.DataFrame.from_dict(dict(rows), orient="index") for rows in datasets]
    by_row = pd.concat(tables).reindex(columns=METRICS).astype(float).groupby(level=0)
    means = by_row.mean() if release == 2022 else by_row.sum(min_count=1) / len(datasets)
    reference = means.loc[HUMANS].mask(means.columns.isin(MAP_METRICS), means.loc[GOLD])
    terms = (means - reference) / reference
    shift = 0 if release == 2022 else 1
    terms["AUCperf"] = 1 - shift - (means["AUCperf"] - reference["AUCperf"]).abs()
    terms["Corr"] = means["Corr"] - shift
    means["Score"] = terms.mean(axis=1)
    means.loc[HUMANS, "Score"] = float("nan") if release == 2022 else 0.0
    return means.sort_values("Score", ascending=False, na_position="first")
