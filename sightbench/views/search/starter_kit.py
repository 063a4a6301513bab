"""Our own search displays as pictures, with a template for a model's answers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd
from PIL import Image

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Selection
from sightbench.loaders.search.data import encoded
from sightbench.loaders.search.datasets import GENERATED, open_data
from sightbench.tracks.search.options import SearchOptions

_README = """\
scenes/ has the displays. targets/ has a picture of the target of each, under the same name.
trials.csv has each display's size in pixels, and a description of its target.

"""
_QUADRANTS = """\
template.csv has one row for each display. In "quadrant", write where your model finds the target:
1 for top left, 2 for top right, 3 for bottom left, 4 for bottom right. Leave it empty if the model
gives no answer.
"""
_FIXATIONS = """\
template.csv has one row for each display: the fixation at which the search starts. Below it, add a
row for each further fixation of your model, with the same "image", in the order of the fixations.
x counts pixels from the left edge, and y from the top edge. There is no human data for these
displays, so entries get scores but no rank. When you upload, set "Coordinates" to pixels.
"""


def _kit(config: str) -> Iterator[tuple[str, bytes]]:
    data = open_data(config, None)
    yield "README.txt", (_README + (_QUADRANTS if data.cells else _FIXATIONS)).encode()
    trials, template = [], []
    for item in data.trials.values():
        yield f"scenes/{item.id}", encoded(item.scene)
        if item.target:
            yield f"targets/{item.id}", encoded(item.target)
        (height, width), (x, y) = item.size, item.start
        trials.append({"image": item.id, "width": width, "height": height, "target": item.category})
        template.append(
            {"image": item.id, **({"quadrant": ""} if data.cells else {"x": x, "y": y})}
        )
    for name, rows in (("trials.csv", trials), ("template.csv", template)):
        yield name, pd.DataFrame(rows).to_csv(index=False).encode()


def for_display(selection: Selection[SearchOptions]) -> Iterator[dict[str, Any]]:
    if selection.data_dir is None and selection.config not in GENERATED:
        raise SightbenchError(
            f"The scenes of {selection.config} are not ours to pass on. Export "
            f"{' or '.join(GENERATED)}, or your own folder with --data-dir."
        )
    data = open_data(selection.config, selection.data_dir)
    for item in data.trials.values():
        target = data.target(item)
        yield {
            "stimulus": item.id,
            "image_file": Image.fromarray(data.scene(item)),
            "target_file": None if target is None else Image.fromarray(target),
            "target_category": item.category,
            "condition": item.condition,
            "set_size": item.set_size,
            **dict(zip(("start_x", "start_y"), item.start, strict=True)),
            **dict(zip(("top", "left", "bottom", "right"), item.box, strict=True)),
        }


KITS = dict.fromkeys(GENERATED, _kit)
