"""A config's problems as pictures, with a template for a model's choices."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

import pandas as pd
from PIL import Image

from sightbench.core.options import Selection
from sightbench.loaders.cvr.sources import PANEL_SIZE
from sightbench.readers.images import file_content
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.options import FEW_SHOT, QUADRILATERALS, CvrOptions
from sightbench.tracks.cvr.track import TRACK

_README = f"""\
Each picture is one problem: four panels of {PANEL_SIZE} x {PANEL_SIZE} pixels, side by side.
Three follow a rule, and one is the odd one out. They are numbered 0, 1, 2 and 3 from the left.

template.csv lists the test problems. In "choice", write the number of the panel that your model
picks, or -1 if it gives no answer. If you number panels from 1 to 4, set "First choice" to 1 when
you upload.
"""
_TRAINING = """
train.csv lists each task's training problems, with the odd panel as "label". A model may learn
from these, and from no other problem. If yours did not, write 0 in the template's "train_size".
"""


def _kit(config: str) -> Iterator[tuple[str, bytes]]:
    train = data.sources(TRACK.select(config, "train")) if config == FEW_SHOT else []
    yield "README.txt", (_README + _TRAINING * bool(train)).encode()
    asked = {"train_size": train[0].size, "choice": ""} if train else {"choice": ""}
    tables = {"train.csv": train, "template.csv": data.sources(TRACK.select(config, "test"))}
    for name, sources in tables.items():
        rows = []
        for source in sources:
            for index, item in enumerate(source.ids()):
                file = f"{source.split}/{source.task}/{index:05d}.png"
                panels, label = source.shuffled(index)
                yield file, file_content(_side_by_side(panels), compress_level=3)
                own = {"label": label} if sources is train else asked
                rows.append({"id": item, "task": source.task, "picture": file, **own})
        if rows:
            yield name, pd.DataFrame(rows).to_csv(index=False).encode()


def for_display(selection: Selection[CvrOptions]) -> Iterator[dict[str, Any]]:
    for source in data.sources(selection):
        for index, item in enumerate(source.ids()):
            panels, label = source.shuffled(index)
            picture = _side_by_side(panels, gap_px=PANEL_SIZE // 8)
            yield {"stimulus": item, "image_file": picture, "task": source.task, "odd_panel": label}


def _side_by_side(panels: list[bytes], gap_px: int = 0) -> Image.Image:
    strip = Image.new("RGB", (len(panels) * (PANEL_SIZE + gap_px) - gap_px, PANEL_SIZE), "grey")
    for place, png in enumerate(panels):
        strip.paste(Image.open(io.BytesIO(png)), (place * (PANEL_SIZE + gap_px), 0))
    return strip


KITS = {FEW_SHOT: _kit, QUADRILATERALS: _kit}
