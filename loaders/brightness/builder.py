"""The `datasets` builder of the brightness stimuli."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import datasets
import numpy as np
from datasets import List, Value
from PIL import Image

from sightbench.loaders.brightness.configs import BATTERY, TESTS, items_of
from sightbench.loaders.brightness.drawing import stimulus_row
from sightbench.loaders.brightness.items import StimulusSet
from sightbench.loaders.building import Row, SplitBuilder
from sightbench.readers.images import file_content

ROW_FORMAT = 3
PREVIEW_PX = 512


class BrightnessBuilder(SplitBuilder):
    # Rows are written one by one, as each can hold five megabytes.
    DEFAULT_WRITER_BATCH_SIZE = 1

    def __init__(self, stimuli: StimulusSet) -> None:
        self.items = stimuli.items
        # The battery is its three tests one after the other, so they have the same columns.
        alike = items_of(BATTERY) if stimuli.config in TESTS else self.items
        self.parameters = dict.fromkeys(name for item in alike for name in item.parameters)
        key = [ROW_FORMAT, stimuli.digest, stimuli.references_digest]
        super().__init__("brightness", stimuli.config, "test", key)

    def columns(self) -> datasets.Features:
        text, whole, number = Value("string"), Value("int32"), Value("float64")
        comparison = {"target_a": whole, "target_b": whole, "expected_sign": whole}
        comparison |= {"basis": text, "source": text, "effect_size": number}
        return datasets.Features(
            {
                "id": text,
                "name": text,
                "collection": text,
                "turned": Value("bool"),
                "transposed": Value("bool"),
                "image": List(List(Value("float32"))),
                "target_mask": List(List(Value("uint8"))),
                "ppd": number,
                "preview": datasets.Image(),
                "comparisons": List(comparison | {"observer_score": number}),
                "stratum": text,
                "family": text,
                "condition": text,
                "sample": whole,
                "stands_for": whole,
                "observer_effects": List(number),
                "chose_first": whole,
                "choices": whole,
                "pixel_difference": number,
                **dict.fromkeys(self.parameters, number),
            }
        )

    def shards(self) -> list[int]:
        return list(range(len(self.items)))

    def rows(self, shard: int) -> Iterator[Row]:
        row = stimulus_row(self.items[shard])
        yield self.parameters | row | {"preview": _preview(row["image"])}


def with_pictures(dataset: Any) -> Any:
    """The same numbers in PNG files. The viewer sends lists as JSON, and cannot show floats."""

    def pictures(image: np.ndarray, mask: np.ndarray) -> dict[str, Any]:
        four_bytes = image.astype("<f4")[..., None].view(np.uint8)
        arrays = {"image_float32": four_bytes, "target_mask": mask.astype(np.uint8)}
        return {name: {"bytes": file_content(Image.fromarray(own))} for name, own in arrays.items()}

    planes = ["image", "target_mask"]
    features = dataset.remove_columns(planes).features
    features.update(image_float32=datasets.Image(), target_mask=datasets.Image())
    return dataset.with_format("numpy", planes).map(
        pictures,
        input_columns=planes,
        remove_columns=planes,
        features=features,
        keep_in_memory=True,
        writer_batch_size=16,
    )


def _preview(image: np.ndarray) -> dict[str, Any]:
    picture = Image.fromarray(np.rint(image * 255).astype(np.uint8))
    picture.thumbnail((PREVIEW_PX, PREVIEW_PX), Image.Resampling.BOX)
    return {"bytes": file_content(picture), "path": None}
