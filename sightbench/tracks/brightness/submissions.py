"""What a brightness submission holds, a row for each target or judgement, and its checks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.models import ModelInfo
from sightbench.core.options import Typed
from sightbench.core.submission import DatasetInfo, Kind, Manifest, Submission
from sightbench.loaders.brightness.configs import BATTERY, TESTS, stimulus_set
from sightbench.loaders.brightness.items import VERSION, Item, StimulusSet
from sightbench.metrics.brightness import difference, target_values

Output = Literal["map", "values", "judgement"]

# `scale` is the map's mean magnitude, by which rounding noise is told from an effect.
TARGET_COLUMNS: dict[str, Kind] = {
    "id": "text",
    "target": "integer",
    "mean": "number",
    "median": "number",
    "scale": "number",
}
JUDGEMENT_COLUMNS: dict[str, Kind] = {
    "id": "text",
    "target": "integer",
    "judgement": "integer",
    "valid": "flag",
}
LARGEST_VALUE = 1e100

Predictions = dict[str, dict[int, dict[str, Any]]]
"""The rows of a submission, by image and target."""


class BrightnessProtocol(Typed):
    """`values` are one number a target, read off its map by the model's own author."""

    output: Output


def table_of(output: Output) -> tuple[str, dict[str, Kind]]:
    """The name and columns of the predictions. A judgement is filed under its first target."""
    judged = output == "judgement"
    return ("judgements", JUDGEMENT_COLUMNS) if judged else ("targets", TARGET_COLUMNS)


def target_rows(item: Item, brightness: np.ndarray, mask: np.ndarray) -> list[list[Any]]:
    values = target_values(brightness, mask)
    return [
        [item.id, number, float(mean), float(median), values.scale]
        for number, (mean, median) in enumerate(zip(values.means, values.medians, strict=True), 1)
    ]


def make_submission(
    model: ModelInfo, stimuli: StimulusSet, output: Output, rows: Sequence[Sequence[Any]]
) -> Submission:
    manifest = Manifest(
        track="brightness",
        config=stimuli.config,
        split="test",
        model=model,
        dataset=_dataset_info(stimuli),
        protocol=BrightnessProtocol(output=output).model_dump(),
    )
    name, columns = table_of(output)
    return Submission(manifest, {name: pd.DataFrame(rows, columns=list(columns))})


def tests_in(submission: Submission) -> list[Submission]:
    """A battery submission as one for each of its three tests, as if that had been run alone."""
    manifest, table = submission.manifest, submission.tables.get("targets")
    if (
        manifest.dataset.digest != stimulus_set(BATTERY).digest
        or table is None
        or "id" not in table
    ):
        return []
    parts = []
    for stimuli in map(stimulus_set, TESTS):
        rows = table[table["id"].isin(stimuli.by_id)].reset_index(drop=True)
        own = {"config": stimuli.config, "dataset": _dataset_info(stimuli)}
        if len(rows):
            narrowed = manifest.model_copy(update=own)
            parts.append(replace(submission, manifest=narrowed, tables={"targets": rows}))
    return parts


def _dataset_info(stimuli: StimulusSet) -> DatasetInfo:
    return DatasetInfo(
        version=VERSION, digest=stimuli.digest, references_digest=stimuli.references_digest
    )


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
