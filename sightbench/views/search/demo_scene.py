"""A cluttered scene of our own making: shelves of books, jars, mugs and balls."""

from __future__ import annotations

import colorsys
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

CLOCK = (868, 128)
"""The centre, (x, y), of the only clock."""

_WIDTH, _HEIGHT = 1024, 768
_SHELF_TOPS = (170, 360, 550, 740)
_OVERSAMPLING = 2
_WALL, _PAPER, _INK = (222, 212, 196), (245, 240, 228), (50, 44, 40)

Colour = tuple[int, int, int]


class _Pen:
    def __init__(self, image: Image.Image) -> None:
        self._draw = ImageDraw.Draw(image)

    def box(
        self, left: int, bottom: int, width: int, height: int, colour: Colour, corner: int = 2
    ) -> None:
        edges = [_OVERSAMPLING * edge for edge in (left, bottom - height, left + width, bottom)]
        self._draw.rounded_rectangle(edges, _OVERSAMPLING * corner, colour)

    def disc(self, x: int, y: int, radius: int, colour: Colour) -> None:
        self._draw.circle((_OVERSAMPLING * x, _OVERSAMPLING * y), _OVERSAMPLING * radius, colour)


@cache
def shelves() -> Image.Image:
    image = Image.new("RGB", (_OVERSAMPLING * _WIDTH, _OVERSAMPLING * _HEIGHT), _WALL)
    pen, rng = _Pen(image), np.random.default_rng(7)
    things: list[Callable[[_Pen, np.random.Generator, int, int], int]] = [
        _books,
        _books,
        _jar,
        _mug,
        _ball,
    ]
    for floor in _SHELF_TOPS:
        pen.box(0, floor + 14, _WIDTH, 14, (122, 86, 56))
        left, end = 20, CLOCK[0] - 120 if floor == _SHELF_TOPS[0] else _WIDTH - 90
        while left < end:
            left += things[rng.integers(len(things))](pen, rng, left, floor) + int(
                rng.integers(6, 26)
            )
    x, y = CLOCK
    pen.box(x - 26, _SHELF_TOPS[0], 52, 16, _INK)
    pen.disc(x, y, 33, _INK)
    pen.disc(x, y, 28, _PAPER)
    pen.box(x - 2, y + 2, 4, 24, _INK, corner=1)
    pen.box(x - 2, y + 2, 18, 4, _INK, corner=1)
    return image.reduce(_OVERSAMPLING)


def _colour(rng: np.random.Generator) -> Colour:
    shares = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.35, 0.8), rng.uniform(0.4, 0.85))
    red, green, blue = (round(255 * share) for share in shares)
    return red, green, blue


def _books(pen: _Pen, rng: np.random.Generator, left: int, floor: int) -> int:
    """As each thing does, it stands from `left` on, and gives its width."""
    taken = 0
    for width, height, label in rng.integers((14, 80, 20), (26, 140, 60), (3, 3)).tolist():
        pen.box(left + taken, floor, width, height, _colour(rng))
        pen.box(left + taken + 3, floor - label, width - 6, 14, _PAPER)
        taken += width + 1
    return taken


def _jar(pen: _Pen, rng: np.random.Generator, left: int, floor: int) -> int:
    width, height = rng.integers((40, 55), (62, 100)).tolist()
    pen.box(left + 7, floor - height + 2, width - 14, 14, _colour(rng))
    pen.box(left, floor, width, height, _colour(rng), corner=12)
    pen.box(left + 8, floor - height // 3, width - 16, height // 3, _PAPER)
    return width


def _mug(pen: _Pen, rng: np.random.Generator, left: int, floor: int) -> int:
    colour = _colour(rng)
    pen.disc(left + 44, floor - 27, 17, colour)
    pen.disc(left + 44, floor - 27, 10, _WALL)
    pen.box(left, floor, 44, 52, colour, corner=6)
    return 61


def _ball(pen: _Pen, rng: np.random.Generator, left: int, floor: int) -> int:
    radius = int(rng.integers(20, 34))
    for ring, colour in ((radius, _colour(rng)), (radius // 2, _colour(rng))):
        pen.disc(left + radius, floor - radius, ring, colour)
    return 2 * radius
