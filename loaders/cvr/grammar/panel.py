"""A finished panel, with contact and containment read from its drawn pixels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from operator import attrgetter

import numpy as np

from sightbench.loaders.cvr.grammar import raster
from sightbench.loaders.cvr.grammar.raster import DEEP_INSIDE, FAR, GAP, GRID, JUST_INSIDE, ON
from sightbench.loaders.cvr.grammar.redraw import Redraw, require
from sightbench.loaders.cvr.grammar.shapes import Shape

MOST_SHAPES = 250
_BY_PLACE = attrgetter("column", "row")


class Relation(Enum):
    """How one outline lies with respect to another."""

    APART = "apart"
    TOUCHING = "touching"
    HOLDS = "holds"
    HELD = "held"
    MUDDLED = "crossing, or too close to tell"


def relate(a: Shape, b: Shape) -> Relation:
    """Touching outlines share a pixel and neither enters the other. Others keep a visible gap."""
    a_left, a_top, a_right, a_bottom = a.pixel_box
    b_left, b_top, b_right, b_bottom = b.pixel_box
    if max(b_left - a_right, a_left - b_right, b_top - a_bottom, a_top - b_bottom) > GAP:
        return Relation.APART
    if b_left < a_left and b_right > a_right and b.zones_under(a) == DEEP_INSIDE:
        return Relation.HELD
    met = a.zones_under(b)
    if met == FAR:
        return Relation.APART
    if met == DEEP_INSIDE:
        return Relation.HOLDS
    if met & ON and met & FAR and not (met | b.zones_under(a)) & (JUST_INSIDE | DEEP_INSIDE):
        return Relation.TOUCHING
    return Relation.MUDDLED


class Panel:
    """The shapes of one panel from left to right, whatever the order in which they were made.

    It cannot be built unless every outline is in the frame and every pair is clearly apart,
    touching or nested.
    """

    __slots__ = ("_holders", "contacts", "shapes")

    def __init__(self, shapes: Iterable[Shape]) -> None:
        self.shapes = sorted(shapes, key=_BY_PLACE)
        self.contacts: list[tuple[Shape, Shape]] = []
        self._holders: dict[Shape, list[Shape]] = {}
        require(len(self.shapes) <= MOST_SHAPES, f"over {MOST_SHAPES} shapes in a panel")
        boxes = [shape.pixel_box for shape in self.shapes]
        for i, (left, top, right, bottom) in enumerate(boxes):
            if left < 1 or top < 1 or right > GRID - 2 or bottom > GRID - 2:
                raise Redraw("an outline leaves the frame")
            left, top, right, bottom = left - GAP, top - GAP, right + GAP, bottom + GAP
            for j in range(i):
                box = boxes[j]
                if box[2] >= left and box[3] >= top and box[1] <= bottom and box[0] <= right:
                    self._record(self.shapes[j], self.shapes[i])

    def _record(self, a: Shape, b: Shape) -> None:
        relation = relate(a, b)
        if relation is Relation.TOUCHING:
            self.contacts.append((a, b))
        elif relation is Relation.HOLDS:
            self._holders.setdefault(b, []).append(a)
        elif relation is Relation.HELD:
            self._holders.setdefault(a, []).append(b)
        elif relation is Relation.MUDDLED:
            raise Redraw("outlines cross or nearly touch")

    def __len__(self) -> int:
        return len(self.shapes)

    def __iter__(self) -> Iterator[Shape]:
        return iter(self.shapes)

    def __getitem__(self, index: int) -> Shape:
        return self.shapes[index]

    def holder(self, shape: Shape) -> Shape | None:
        """The shape directly around this one, if any."""
        around = self._holders.get(shape)
        return max(around, key=lambda s: len(self._holders.get(s, ()))) if around else None

    def contents(self, shape: Shape) -> list[Shape]:
        """Every shape within this one, at any depth."""
        return [held for held, around in self._holders.items() if shape in around]

    @property
    def nested(self) -> list[tuple[Shape, Shape]]:
        """Each contained shape with the shape directly around it, as (container, content)."""
        return [(holder, held) for held in self._holders if (holder := self.holder(held))]

    @property
    def outermost(self) -> list[Shape]:
        """The shapes that lie within no other."""
        return [shape for shape in self.shapes if shape not in self._holders]

    @property
    def clusters(self) -> list[list[Shape]]:
        """The outermost shapes in connected groups; one that touches nothing is a group."""
        group_of = {shape: [shape] for shape in self.outermost}
        for a, b in self.contacts:
            if a in group_of and group_of[a] is not group_of[b]:
                joined = sorted(group_of[a] + group_of[b], key=_BY_PLACE)
                group_of.update(dict.fromkeys(joined, joined))
        return [group for shape, group in group_of.items() if group[0] is shape]

    def paint(self, canvas: np.ndarray, inks: Sequence[int]) -> None:
        """Draw each shape with its ink on a square canvas of 128 pixels or more."""
        size = len(canvas)
        if size == GRID:
            for shape, ink in zip(self.shapes, inks, strict=True):
                raster.paint(canvas, shape.outline.path, shape.column, shape.row, ink)
            return
        uses = np.zeros((GRID, GRID), np.uint8)
        for shape in self.shapes:
            path = shape.outline.path
            uses[path[:, 1] + shape.row, path[:, 0] + shape.column] += 1
        for shape, ink in zip(self.shapes, inks, strict=True):
            path = raster.enlarge(shape.outline.path, shape.column, shape.row, uses, size)
            raster.paint(canvas, path, 0, 0, ink)
