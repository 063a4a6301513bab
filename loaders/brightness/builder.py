"""The `datasets` builder of the brightness stimuli, and its card."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

import datasets
import numpy as np
from datasets import List, Value
from PIL import Image

from sightbench.loaders.brightness.configs import config_digest, items_of, references_digest
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.building import Row, SplitBuilder

ROW_FORMAT = 1
PREVIEW_PX = 512


class BrightnessBuilder(SplitBuilder):
    # Rows are written one by one, as each can hold five megabytes.
    DEFAULT_WRITER_BATCH_SIZE = 1

    def __init__(self, config: str) -> None:
        self.items = items_of(config)
        key = [ROW_FORMAT, config_digest(config), references_digest(config)]
        super().__init__("brightness", config, "test", key)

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
                "image": List(List(Value("float32"))),
                "target_mask": List(List(Value("uint8"))),
                "ppd": number,
                "preview": datasets.Image(),
                "comparisons": List(comparison | {"observer_score": number}),
                "stratum": text,
                "family": text,
                **dict.fromkeys(self.items[0].parameters, number),
            }
        )

    def shards(self) -> list[int]:
        return list(range(len(self.items)))

    def rows(self, shard: int) -> Iterator[Row]:
        item = self.items[shard]
        finding = item.finding
        image, mask = draw(item)
        seen = {
            "expected_sign": item.expected_sign,
            "basis": finding.basis,
            "source": finding.source,
            "effect_size": finding.size,
            "observer_score": finding.observer_score,
        }
        yield {
            "id": item.id,
            "name": item.name,
            "collection": item.collection,
            "turned": item.turned,
            "image": image,
            "target_mask": mask,
            "ppd": item.ppd,
            "preview": _preview(image),
            "comparisons": [{"target_a": a, "target_b": b, **seen} for a, b in item.pairs],
            "stratum": finding.stratum,
            "family": finding.family,
            **item.parameters,
        }


def _preview(image: np.ndarray) -> dict[str, Any]:
    picture, png = Image.fromarray(np.rint(image * 255).astype(np.uint8)), io.BytesIO()
    picture.thumbnail((PREVIEW_PX, PREVIEW_PX), Image.Resampling.BOX)
    picture.save(png, format="png")
    return {"bytes": png.getvalue(), "path": None}
