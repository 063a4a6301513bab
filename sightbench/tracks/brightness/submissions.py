"""What a brightness submission holds: its protocol, and a row for each target or judgement."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from sightbench.core.models import ModelInfo
from sightbench.core.options import Typed
from sightbench.core.submission import DatasetInfo, Kind, Manifest, Submission
from sightbench.loaders.brightness.configs import VERSION, Item, config_digest, references_digest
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
    model: ModelInfo, config: str, output: Output, rows: Sequence[Sequence[Any]]
) -> Submission:
    dataset = DatasetInfo(
        version=VERSION, digest=config_digest(config), references_digest=references_digest(config)
    )
    manifest = Manifest(
        track="brightness",
        config=config,
        split="test",
        model=model,
        dataset=dataset,
        protocol=BrightnessProtocol(output=output).model_dump(),
    )
    name, columns = table_of(output)
    return Submission(manifest, {name: pd.DataFrame(rows, columns=list(columns))})
