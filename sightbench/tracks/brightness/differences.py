"""From a submission, which may come from a stranger, to one checked row a comparison."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.submission import Submission
from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.metrics.brightness import difference, direction_scores
from sightbench.tracks.brightness.submissions import Output, table_of

LARGEST_VALUE = 1e100

Predictions = dict[str, dict[int, dict[str, Any]]]
"""The rows of a submission, by image and target."""

_NUMBERS = dict.fromkeys(("mean", "median", "expected_sign", "human_size", "human_score"), float)
_COLUMNS = (
    *("id", "stimulus", "collection", "name", "turned", "targets", "mean", "median"),
    *("expected_sign", "basis", "stratum", "family", "human_size", "human_score"),
)


def differences_of(given: Predictions, items: Iterable[Item]) -> pd.DataFrame:
    """First minus second target, by `mean` and by `median`, beside what people see."""
    rows, parameters = [], []
    for item in (item for item in items if item.id in given):
        finding = item.finding
        for first, second in item.pairs:
            sizes = (pair_difference(given[item.id], first, read) for read in ("mean", "median"))
            about = item.id, item.stimulus, item.collection, item.name, item.turned
            seen = item.expected_sign, finding.basis, finding.stratum, finding.family
            rows.append(
                (*about, f"{first} − {second}", *sizes, *seen, finding.size, finding.observer_score)
            )
            parameters.append(dict(item.parameters))
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_NUMBERS | {"turned": bool})
    table = table.join(pd.DataFrame(parameters))
    scores = direction_scores(table["mean"], table.expected_sign)
    return table.assign(score=np.where(table.expected_sign.abs() == 1, scores, np.nan))


def pair_difference(
    targets: dict[int, dict[str, Any]], first: int = 1, read: str = "mean"
) -> float:
    """A judgement stands as a `mean` of 1, 0 or −1, and an invalid one as NaN."""
    a = targets[first]
    if "judgement" in a:
        return float(a["judgement"]) if a["valid"] and read == "mean" else np.nan
    return float(difference(a[read], targets[first + 1][read], a["scale"]))


def checked_predictions(
    submission: Submission, output: Output, stimuli: StimulusSet
) -> Predictions:
    name, columns = table_of(output)
    table = submission.table(name, columns)

    def refusal(problem: str) -> SightbenchError:
        return SightbenchError(
            f"{submission.source}: {problem}. Write the submission again with `sightbench run`."
        )

    if table.empty:
        raise refusal("it holds no predictions")
    if unknown := list(table["id"][~table["id"].isin(stimuli.by_id)].unique()):
        raise refusal(f"{stimuli.config} has no stimulus {listed(unknown)}")
    for row in table[table.duplicated(["id", "target"])].head(1).itertuples():
        raise refusal(f"target {row.target} of {row.id} is repeated")
    if len(table) > 4 * len(stimuli.by_id):
        raise refusal("it has more targets than the stimuli have")
    given: Predictions = {}
    for row in table[list(columns)].to_dict("records"):
        given.setdefault(row["id"], {})[row["target"]] = row
    for identifier, targets in given.items():
        item = stimuli.by_id[identifier]
        numbers = range(1, item.finding.targets + 1)
        wanted = [pair[0] for pair in item.pairs] if output == "judgement" else list(numbers)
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
    return given
