"""Our own search displays as pictures, with a template for a model's answers."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from sightbench.loaders.search.data import encoded
from sightbench.loaders.search.datasets import GENERATED, open_data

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


KITS = dict.fromkeys(GENERATED, _kit)
