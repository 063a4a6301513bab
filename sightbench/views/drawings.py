"""Pictures with marks on them, which item_view.jinja draws as SVG.

Sizes are (height, width), and points are (x, y).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sightbench.core import files
from sightbench.core.pictures import data_uri, file_content
from sightbench.metrics.search.scanpaths import Box, Size

# Okabe and Ito's colours, as in the figures.
BLUE, ORANGE, GREEN, YELLOW = "#0072B2", "#D55E00", "#009E73", "#F0E442"


@dataclass(frozen=True)
class Bitmap:
    """Encoded pixels that fill the drawing. `blocky` ones are enlarged without smoothing."""

    kind: ClassVar = "bitmap"
    uri: str
    blocky: bool = False

    @classmethod
    def of(
        cls, pixels: np.ndarray, kind: Literal["png", "jpeg"] = "png", blocky: bool = False
    ) -> Bitmap:
        picture = Image.fromarray(pixels)
        content = file_content(picture, kind, quality=88, subsampling=0, compress_level=3)
        return cls(data_uri(content, kind), blocky)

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


@dataclass(frozen=True)
class Dot:
    kind: ClassVar = "dot"
    x: float
    y: float
    radius: float
    colour: str
    label: int | None = None


@dataclass(frozen=True)
class Step:
    """A mark that appears in an animation, after those of lower `number`."""

    kind: ClassVar = "step"
    number: int
    mark: Mark


Mark = Bitmap | Line | Dot | Step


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
