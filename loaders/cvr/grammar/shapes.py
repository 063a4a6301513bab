"""Objects: a contour with a size, colour, pose and place, and the rigid motions of groups."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sightbench.loaders.cvr.grammar import raster
from sightbench.loaders.cvr.grammar.contours import Contour
from sightbench.loaders.cvr.grammar.raster import GAP, GRID
from sightbench.loaders.cvr.grammar.redraw import Redraw

PIXEL = 1 / GRID
CENTRE = (0.5, 0.5)

Point = tuple[float, float]


class Colour(NamedTuple):
    """Hue (on a circle of length 1), saturation and value."""

    hue: float
    saturation: float
    value: float

    @property
    def rgb(self) -> bytes:
        red, green, blue = colorsys.hsv_to_rgb(self.hue % 1, self.saturation, self.value)
        return bytes((int(red * 255 + 0.5), int(green * 255 + 0.5), int(blue * 255 + 0.5)))


BLACK = Colour(0.0, 0.0, 0.0)


class Outline:
    """The pixels of a contour at one size and pose, shared by the copies that only move it."""

    __slots__ = ("_zones", "bottom", "left", "path", "right", "top")

    def __init__(self, contour: Contour, size: float, angle: float, flip: bool) -> None:
        if not 0 < size < 2 or not math.isfinite(angle):
            raise Redraw("a size outside 0 to 2, or an angle that is no number")
        self.path, self.left, self.top, self.right, self.bottom = raster.trace(
            contour.vertices, size, angle, flip
        )
        self._zones: np.ndarray | None = None

    @property
    def zones(self) -> np.ndarray:
        if self._zones is None:
            self._zones = raster.map_zones(self.path, self.left, self.top, self.right, self.bottom)
        return self._zones


class Shape:
    """One object. It is flipped left to right, then turned clockwise by `angle` degrees.

    Lengths are fractions of the panel's side, and y runs down. The centre snaps to a pixel.
    A shape never changes: its methods return new ones.
    """

    __slots__ = ("angle", "colour", "column", "contour", "flip", "outline", "row", "size")

    def __init__(
        self,
        contour: Contour,
        size: float,
        colour: Colour = BLACK,
        angle: float = 0.0,
        flip: bool = False,
    ) -> None:
        self.contour = contour
        self.size = float(size)
        self.colour = colour
        self.angle = angle % 360.0
        self.flip = bool(flip)
        self.column = self.row = GRID // 2
        self.outline = Outline(contour, self.size, self.angle, self.flip)

    def __repr__(self) -> str:
        pose = f"angle={self.angle:.0f}, flip={self.flip}"
        return f"Shape(x={self.x:.3f}, y={self.y:.3f}, size={self.size:.3f}, {pose})"

    @property
    def x(self) -> float:
        return (self.column + 0.5) / GRID

    @property
    def y(self) -> float:
        return (self.row + 0.5) / GRID

    @property
    def centre(self) -> Point:
        return (self.column + 0.5) / GRID, (self.row + 0.5) / GRID

    @property
    def pixel_box(self) -> tuple[int, int, int, int]:
        """The leftmost, top, rightmost and bottom pixel that it inks."""
        o, column, row = self.outline, self.column, self.row
        return column + o.left, row + o.top, column + o.right, row + o.bottom

    def shifted(self, columns: int, rows: int) -> Shape:
        """A copy moved by whole pixels."""
        new = Shape.__new__(Shape)
        new.contour, new.size, new.colour = self.contour, self.size, self.colour
        new.angle, new.flip, new.outline = self.angle, self.flip, self.outline
        new.column, new.row = self.column + columns, self.row + rows
        return new

    def at(self, x: float, y: float) -> Shape:
        """A copy centred at (x, y)."""
        return self.shifted(math.floor(x * GRID) - self.column, math.floor(y * GRID) - self.row)

    def but(
        self,
        *,
        contour: Contour | None = None,
        size: float | None = None,
        colour: Colour | None = None,
        angle: float | None = None,
        flip: bool | None = None,
    ) -> Shape:
        """A copy in the same place, with some attributes replaced."""
        if contour is None and size is None and angle is None and flip is None:
            new = self.shifted(0, 0)
            new.colour = colour or self.colour
            return new
        new = Shape(
            contour or self.contour,
            self.size if size is None else size,
            colour or self.colour,
            self.angle if angle is None else angle,
            self.flip if flip is None else flip,
        )
        new.column, new.row = self.column, self.row
        return new

    def turned(self, angle: float, about: Point | None = None) -> Shape:
        """A copy turned clockwise about a point, by default its own centre."""
        new = self.but(angle=self.angle + angle)
        if about is None:
            return new
        return new.at(
            *polar(math.dist(about, self.centre), bearing(about, self.centre) + angle, about)
        )

    def mirrored(self, axis: float = 90, about: Point | None = None) -> Shape:
        """Its reflection in the line through `about` (its own centre) in the direction `axis`.

        The default, an upright line, exchanges left and right; 0 exchanges top and bottom.
        """
        new = self.but(angle=2 * axis + 180 - self.angle, flip=not self.flip)
        if about is None:
            return new
        direction = 2 * axis - bearing(about, self.centre)
        return new.at(*polar(math.dist(about, self.centre), direction, about))

    def zones_under(self, other: Shape) -> int:
        """The zones of this shape that the other's outline runs through."""
        own = self.outline
        column = other.column - self.column - own.left + GAP
        row = other.row - self.row - own.top + GAP
        return raster.zones_met(own.zones, other.outline.path, column, row, 0)


def polar(radius: float, angle: float, about: Point = CENTRE) -> Point:
    """The point at a distance from `about`, `angle` degrees clockwise from rightwards."""
    radians = math.radians(angle)
    return about[0] + radius * math.cos(radians), about[1] + radius * math.sin(radians)


def bearing(start: Point, end: Point) -> float:
    """The direction from one point to another, in degrees clockwise from rightwards."""
    return math.degrees(math.atan2(end[1] - start[1], end[0] - start[0])) % 360


def centroid(shapes: Sequence[Shape]) -> Point:
    """The mean of the shapes' centres."""
    count = len(shapes)
    columns, rows = sum([s.column for s in shapes]), sum([s.row for s in shapes])
    return (columns / count + 0.5) / GRID, (rows / count + 0.5) / GRID


def moved(shapes: Sequence[Shape], dx: float, dy: float) -> list[Shape]:
    """The group moved as one, by whole pixels, so that contact and gaps are kept."""
    columns, rows = round(dx * GRID), round(dy * GRID)
    return [shape.shifted(columns, rows) for shape in shapes]


def transposed(shapes: Sequence[Shape], when: bool = True) -> list[Shape]:
    """The scene with x and y exchanged, if `when` is true."""
    return [shape.mirrored(45, CENTRE) for shape in shapes] if when else list(shapes)
