"""From a submission, which may come from a stranger, to one checked row a comparison."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.submission import Submission
from sightbench.loaders.brightness.configs import Item
from sightbench.metrics.brightness import difference, direction_scores
from sightbench.tracks.brightness.lookup import scored_items
from sightbench.tracks.brightness.submissions import Output, table_of

LARGEST_VALUE = 1e100


def differences_of(submission: Submission, output: Output) -> pd.DataFrame:
    """First minus second target, by `mean` and by `median`, beside what people see.

    A judgement stands as a `mean` of 1, 0 or −1, and an invalid one as NaN.
    """
    items = {item.id: item for item in scored_items(submission.manifest.config)}
    given = _checked_rows(submission, output, items)
    rows = []
    for item in (item for item in items.values() if (item.id, 1) in given):
        finding = item.finding
        for first, second in item.pairs:
            a = given[item.id, first]
            if output == "judgement":
                mean, median = a["judgement"] if a["valid"] else np.nan, np.nan
            else:
                b = given[item.id, second]
                mean = float(difference(a["mean"], b["mean"], a["scale"]))
                median = float(difference(a["median"], b["median"], a["scale"]))
            rows.append(
                {
                    "id": item.id,
                    "stimulus": item.stimulus,
                    "collection": item.collection,
                    "name": item.name,
                    "turned": item.turned,
                    "targets": f"{first} − {second}",
                    "mean": float(mean),
                    "median": median,
                    "expected_sign": item.expected_sign,
                    "basis": finding.basis,
                    "stratum": finding.stratum,
                    "family": finding.family,
                    "human_size": finding.size,
                    "human_score": finding.observer_score,
                    **item.parameters,
                }
            )
    numeric = dict.fromkeys(("expected_sign", "human_size", "human_score"), float)
    table = pd.DataFrame(rows).astype(numeric)
    scores = direction_scores(table["mean"], table.expected_sign)
    return table.assign(score=np.where(table.expected_sign.abs() == 1, scores, np.nan))


def _checked_rows(
    submission: Submission, output: Output, items: dict[str, Item]
) -> dict[tuple[str, int], dict[str, Any]]:
    name, columns = table_of(output)
    table = submission.table(name, columns)

    def refusal(problem: str) -> SightbenchError:
        return SightbenchError(
            f"{submission.source}: {problem}. Write the submission again with `sightbench run`."
        )

    if table.empty:
        raise refusal("it holds no predictions")
    if unknown := list(table["id"][~table["id"].isin(items)].unique()):
        raise refusal(f"{submission.manifest.config} has no stimulus {listed(unknown)}")
    for row in table[table.duplicated(["id", "target"])].head(1).itertuples():
        raise refusal(f"target {row.target} of {row.id} is repeated")
    for identifier, targets in table.groupby("id")["target"]:
        pairs = items[identifier].pairs
        wanted = [pair[0] for pair in pairs] if output == "judgement" else np.ravel(pairs).tolist()
        if sorted(targets) != wanted:
            raise refusal(f"{identifier} has targets {listed(targets)}, not {listed(wanted)}")
    if output == "judgement":
        limits = {"judgement": 1.0}
    else:
        has_medians = output == "map" or table["median"].notna().any()
        limits = dict.fromkeys(["mean", "scale"] + ["median"] * bool(has_medians), LARGEST_VALUE)
    for column, limit in limits.items():
        for row in table[~table[column].between(-limit, limit)].head(1).to_dict("records"):
            raise refusal(f"the {column} of {row['id']}, target {row['target']}, is {row[column]}")
    return {(row["id"], row["target"]): row for row in table[list(columns)].to_dict("records")}
