"""Pictures with marks on them, as inline SVG. Sizes are (height, width), and points (x, y)."""

from __future__ import annotations

import base64
import html
import io
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sightbench.core import files
from sightbench.core.scanpaths import Box, Size

# Okabe and Ito's colours, as in the figures.
BLUE, ORANGE, GREEN, YELLOW = "#0072B2", "#D55E00", "#009E73", "#F0E442"


def escaped(text: str) -> str:
    """HTML that shows the text as it is, even where it passes through a template."""
    return html.escape(text).translate({ord(mark): f"&#{ord(mark)};" for mark in "${}`@"})


@dataclass(frozen=True)
class Bitmap:
    """Encoded pixels. `blocky` ones are enlarged without smoothing."""

    uri: str
    blocky: bool = False

    @classmethod
    def of(
        cls, pixels: np.ndarray, kind: Literal["png", "jpeg"] = "png", blocky: bool = False
    ) -> Bitmap:
        content = io.BytesIO()
        Image.fromarray(pixels).save(content, kind, quality=88, subsampling=0, compress_level=3)
        return cls(
            f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}", blocky
        )

    def over(self, size: Size, attributes: str = "") -> str:
        style = ' style="image-rendering:pixelated"' if self.blocky else ""
        return (
            f'<image {attributes} width="{size[1]}" height="{size[0]}" preserveAspectRatio="none"'
            f'{style} href="{self.uri}"/>'
        )


@dataclass(frozen=True)
class Drawing:
    """`marks` is SVG from the functions below, in the units of `size`. The rest is plain text."""

    size: Size
    description: str
    backdrop: Bitmap | None = None
    marks: str = ""
    caption: str = ""

    def svg(self, embedded: set[str]) -> str:
        """A backdrop that is among those `embedded` is referred to, and a new one is added."""
        backdrop = ""
        if self.backdrop:
            name = "bitmap-" + files.digest([self.backdrop.uri, self.size])[:16]
            again = f'<use href="#{name}"/>'
            backdrop = again if name in embedded else self.backdrop.over(self.size, f'id="{name}"')
            embedded.add(name)
        return (
            f'<svg viewBox="0 0 {self.size[1]} {self.size[0]}" role="img" '
            f'aria-label="{escaped(self.description)}">{backdrop}{self.marks}</svg>'
        )


def line(
    points: ArrayLike, colour: str, width: float = 2, opacity: float = 1, dashed: bool = False
) -> str:
    """`width` is in the screen's pixels, at whatever size the drawing is shown."""
    places = " ".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(points, float).tolist())
    dashes = ' stroke-dasharray="4 4"' if dashed else ""
    return (
        f'<polyline points="{places}" fill="none" stroke="{colour}" stroke-width="{width}" '
        f'opacity="{opacity}" stroke-linejoin="round" vector-effect="non-scaling-stroke"{dashes}/>'
    )


def frame(box: Box, colour: str, width: float = 2) -> str:
    top, left, bottom, right = box
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return line([*corners, *corners[:2]], colour, width)


def dot(point: ArrayLike, radius: float, colour: str, label: int | None = None) -> str:
    x, y = np.asarray(point, float).tolist()
    circle = (
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{colour}" stroke="#fff" '
        f'stroke-width="{radius / 6:.1f}"/>'
    )
    if label is None:
        return circle
    return circle + (
        f'<text x="{x:.1f}" y="{y:.1f}" dy=".35em" font-size="{1.25 * radius:.1f}" fill="#fff" '
        f'font-weight="600" text-anchor="middle">{label}</text>'
    )


def in_turn(marks: list[str]) -> str:
    """The marks appear one after another, each on top of those before."""
    return "".join(
        f'<g class="step" style="--step:{number}">{mark}</g>' for number, mark in enumerate(marks)
    )
