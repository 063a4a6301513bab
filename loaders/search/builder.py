"""Search trials as a `datasets` dataset, and its card."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import datasets
from PIL import Image

from sightbench.core import files
from sightbench.core.scanpaths import Size
from sightbench.loaders.building import Row, SplitBuilder
from sightbench.loaders.export import Card
from sightbench.loaders.search.data import VERSION, Picture, SearchData, encoded, is_present, pixels

_ROWS_VERSION = 1
_TRIALS_A_SHARD = 16
_CREDIT = {
    "interiors": "Bujia, Sclar, Vita, Solovey and Kamienkowski (2022), Frontiers in Systems "
    "Neuroscience 16",
    "cocosearch18": "Chen, Yang, Ahn, Samaras, Hoai and Zelinsky (2021), Scientific Reports 11",
    "unrestricted": "Zhang, Feng, Ma, Lim, Zhao and Kreiman (2018), Nature Communications 9",
    "mcs": "Zelinsky and others (2019), CVPR Workshops",
    "people": "Ehinger, Hidalgo-Sotelo, Torralba and Oliva (2009), Visual Cognition 17",
}
_COLUMNS = """\
| Column | Content |
|---|---|
| `id` | the scene's file name |
| `image`, `target` | the scene and a picture of the target; empty where the file was not at hand |
| `target_category` | the kind of target, where it is known |
| `target_box` | top, left, bottom, right, in pixels from the top left |
| `initial_fixation` | x and y of a model's first fixation |
| `image_size` | height and width |
| `max_fixations` | the most fixations for a model, the first included |
| `scanpaths` | one a person: `subject`, `x`, `y`, `durations` (ms), `found`, `max_fixations` |
| `condition`, `set_size` | for `arrays`: what sets the target apart, and the number of items |

Durations are as recorded, and need not line up with merged fixations.
"""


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
        )

    def shards(self) -> list[list[str]]:
        names = list(self.data.trials)
        return [names[at : at + _TRIALS_A_SHARD] for at in range(0, len(names), _TRIALS_A_SHARD)]

    def rows(self, shard: list[str]) -> Iterator[Row]:
        for name in shard:
            item = self.data.trials[name]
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
                "image": _cell(item.scene, item.size),
                "target": _cell(item.target),
                "target_category": item.category,
                "target_box": list(item.box),
                "initial_fixation": list(item.start),
                "image_size": list(item.size),
                "max_fixations": self.data.limit,
                "scanpaths": scanpaths,
                "condition": item.condition,
                "set_size": item.set_size,
            }


def _cell(picture: Picture | None, size: Size | None = None) -> dict[str, Any] | None:
    """A file is checked, and a scene takes the size that its box and fixations refer to."""
    if not picture or not is_present(picture):
        return None
    if not callable(picture):  # `datasets` swaps the name Path in a builder's module.
        stored = pixels(picture)
        if size and stored.shape[:2] != size:
            picture = partial(Image.fromarray, pixels(picture, size))
    return {"bytes": encoded(picture), "path": None}


def card(config: str) -> Card:
    if config == "arrays":
        about = (
            "Generated displays of bars. The target differs from the rest in colour, in "
            "orientation, or in the conjunction of both. There is no human data."
        )
    else:
        credit = f" The data is from {_CREDIT[config]}." if config in _CREDIT else ""
        about = (
            "Scenes with a target to find, and people's scanpaths, in the form of the ViSioNS "
            f"benchmark (Travi, Ruarte, Bujia and Kamienkowski, 2022).{credit} The scenes and "
            "scanpaths keep their owners' terms: check those before you share this folder."
        )
    return Card(
        title=f"sightbench search: {config}",
        license="mit" if config == "arrays" else "other",
        tags=("visual-search", "eye-movements", "scanpaths"),
        body=f"{about}\n\n{_COLUMNS}",
    )
