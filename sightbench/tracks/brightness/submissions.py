"""What a brightness submission holds: its protocol, and a row for each target or judgement."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from sightbench.core.models import ModelInfo
from sightbench.core.options import Typed
from sightbench.core.submission import DatasetInfo, Kind, Manifest, Submission
from sightbench.loaders.brightness.configs import BATTERY, TESTS, stimulus_set
from sightbench.loaders.brightness.items import VERSION, Item, StimulusSet
from sightbench.metrics.brightness import target_values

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
