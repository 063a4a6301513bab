"""Search trials as a `datasets` dataset."""

from __future__ import annotations

from collections.abc import Iterator

import datasets

from sightbench.core import files
from sightbench.loaders.building import Row, SplitBuilder
from sightbench.loaders.search.data import VERSION, SearchData, is_present, pixels, target_quadrant

_ROWS_VERSION = 2
_TRIALS_A_SHARD = 16


class SearchBuilder(SplitBuilder):
    def __init__(self, config: str, data: SearchData) -> None:
        self.data = data
        durations = [path.durations for image in data.people.values() for path in image]
        content = [data.digest, data.references_digest, data.files_stamp(), files.digest(durations)]
        super().__init__("search", config, "test", [VERSION, _ROWS_VERSION, *content])

    def columns(self) -> datasets.Features:
        text, whole = datasets.Value("string"), datasets.Value("int32")
        numbers = datasets.List(datasets.Value("float64"))
        scanpath = {
            "subject": text,
            **dict.fromkeys(("x", "y", "durations"), numbers),
            "found": datasets.Value("bool"),
            "max_fixations": whole,
        }
        return datasets.Features(
            id=text,
            image=datasets.Image(),
            target=datasets.Image(),
            target_category=text,
            target_box=datasets.List(whole),
            initial_fixation=datasets.List(whole),
            image_size=datasets.List(whole),
            max_fixations=whole,
            scanpaths=datasets.List(scanpath),
            condition=text,
            set_size=whole,
            cell=text,
            human_accuracy=datasets.Value("float64"),
            quadrant=whole,
        )

    def shards(self) -> list[list[str]]:
        names = list(self.data.trials)
        return [names[at : at + _TRIALS_A_SHARD] for at in range(0, len(names), _TRIALS_A_SHARD)]

    def rows(self, shard: list[str]) -> Iterator[Row]:
        for name in shard:
            item = self.data.trials[name]
            for picture in (item.scene, item.target):
                if picture and not callable(picture) and is_present(picture):
                    pixels(picture)  # Refuses a corrupt file.
            scanpaths = [
                {
                    "subject": path.subject,
                    "x": path.in_pixels(item.size)[:, 0].tolist(),
                    "y": path.in_pixels(item.size)[:, 1].tolist(),
                    "durations": list(path.durations),
                    "found": path.found,
                    "max_fixations": path.limit,
                }
                for path in self.data.people.get(name, ())
            ]
            yield {
                "id": name,
                **self.data.pictures(item),
                "target_category": item.category,
                "target_box": list(item.box),
                "initial_fixation": list(item.start),
                "image_size": list(item.size),
                "max_fixations": self.data.limit,
                "scanpaths": scanpaths,
                "condition": item.condition,
                "set_size": item.set_size,
                "cell": item.cell,
                "human_accuracy": self.data.cells[item.cell].human if item.cell else None,
                "quadrant": target_quadrant(item),
            }
