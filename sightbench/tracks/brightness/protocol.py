"""What a brightness model has to do, and what a submission records of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Protocol, runtime_checkable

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


@runtime_checkable
class MapModel(Protocol):
    """With `parallel = True`, a model is run in a process a core, and keeps no state."""

    def predict(self, image: np.ndarray, ppd: float) -> np.ndarray:
        """Brightness, in any units, at each pixel of a float32 image in [0, 1]."""


@runtime_checkable
class JudgingModel(Protocol):
    """For a model that makes no map. One that has both methods is asked for its map."""

    def judge(
        self, image: np.ndarray, ppd: float, first_mask: np.ndarray, second_mask: np.ndarray
    ) -> float | None:
        """Above 0 if the first target is brighter, below if the second, None for no answer."""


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


def submission_of(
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
