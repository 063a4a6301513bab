"""Pictures with marks on them, which item_view.jinja draws as SVG and `sheets` in matplotlib.

Sizes are (height, width), and points are (x, y). On the page, marks with a `step` appear in turn.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sightbench.core import files
from sightbench.metrics.search.scanpaths import Box, Size
from sightbench.readers.images import data_uri, file_content

# Okabe and Ito's colours, as in the figures.
BLUE, ORANGE, GREEN, YELLOW = "#0072B2", "#D55E00", "#009E73", "#F0E442"


@dataclass(frozen=True, eq=False)
class Bitmap:
    """Pixels of 8 bits that fill the drawing. `blocky` ones are enlarged without smoothing."""

    kind: ClassVar = "bitmap"
    pixels: np.ndarray
    encoding: Literal["png", "jpeg"] = "png"
    blocky: bool = False

    @cached_property
    def uri(self) -> str:
        picture = Image.fromarray(self.pixels)
        content = file_content(picture, self.encoding, quality=88, subsampling=0, compress_level=3)
        return data_uri(content, self.encoding)

    def name(self, size: Size) -> str:
        return "bitmap-" + files.digest([self.uri, size])[:16]


@dataclass(frozen=True)
class Line:
    """`width` is in screen pixels, at whatever size the drawing is shown."""

    kind: ClassVar = "line"
    points: ArrayLike
    colour: str
    width: float = 2
    opacity: float = 1
    dashed: bool = False
    step: int | None = None


@dataclass(frozen=True)
class Dot:
    kind: ClassVar = "dot"
    x: float
    y: float
    radius: float
    colour: str
    label: int | None = None
    step: int | None = None


Mark = Bitmap | Line | Dot


@dataclass(frozen=True)
class Drawing:
    """`marks` are in the units of `size`. A click on it leads to `link`, if it has one."""

    size: Size
    description: str
    backdrop: Bitmap | None = None
    marks: Sequence[Mark] = ()
    caption: str = ""
    link: str = ""


def frame(box: Box, colour: str, width: float = 2) -> Line:
    top, left, bottom, right = box
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return Line([*corners, *corners[:2]], colour, width)
