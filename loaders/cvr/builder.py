"""The `datasets` builder for one CVR task and split."""

from __future__ import annotations

from collections.abc import Iterator

import datasets

from sightbench.loaders.building import Row, SplitBuilder
from sightbench.loaders.cvr.sources import Source

_ROWS_VERSION = 2
_SHARD_SIZE = 250


class CvrBuilder(SplitBuilder):
    def __init__(self, source: Source) -> None:
        self.source = source
        super().__init__(
            "cvr", source.task, source.split, [_ROWS_VERSION, source.id_prefix, source.size]
        )

    def columns(self) -> datasets.Features:
        return datasets.Features(
            id=datasets.Value("string"),
            task=datasets.Value("string"),
            index=datasets.Value("int64"),
            panels=datasets.List(datasets.Image()),
            label=datasets.ClassLabel(names=["first", "second", "third", "fourth"]),
            **{name: datasets.Value(kind) for name, kind in self.source.extra_columns.items()},
        )

    def warm_up(self) -> None:
        self.source.odd_last(0)

    def shards(self) -> list[int]:
        return list(range(0, self.source.size, _SHARD_SIZE))

    def rows(self, shard: int) -> Iterator[Row]:
        source, prefix = self.source, self.source.id_prefix
        for index in range(shard, min(shard + _SHARD_SIZE, source.size)):
            panels, label = source.shuffled(index)
            yield {
                "id": f"{prefix}{index:05d}",
                "task": source.task,
                "index": index,
                "panels": [{"bytes": png, "path": None} for png in panels],
                "label": label,
                **source.extras(index),
            }
