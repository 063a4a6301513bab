"""Where objects go. Layouts work on the drawn outlines, and keep the order that they are given.

An *item* is a shape, or a list of shapes that moves as one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from sightbench.loaders.cvr.grammar import raster
from sightbench.loaders.cvr.grammar.draw import Draw
from sightbench.loaders.cvr.grammar.panel import Relation, relate
from sightbench.loaders.cvr.grammar.raster import GAP, GRID
from sightbench.loaders.cvr.grammar.redraw import Redraw, require
from sightbench.loaders.cvr.grammar.shapes import PIXEL, Point, Shape, polar

Item = Shape | Sequence[Shape]
Region = tuple[float, float, float, float]

FRAME: Region = (0.0, 0.0, 1.0, 1.0)


def _pixel_box(item: Item) -> tuple[int, int, int, int]:
    if isinstance(item, Shape):
        return item.pixel_box
    lefts, tops, rights, bottoms = zip(*[shape.pixel_box for shape in item], strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _shifted(item: Item, columns: int, rows: int) -> list[Shape]:
    if isinstance(item, Shape):
        return [item.shifted(columns, rows)]
    return [shape.shifted(columns, rows) for shape in item]


def _pixel_region(region: Region) -> tuple[int, int, int, int]:
    """A region's first column and row, and its width and height, clear of the outermost pixels."""
    left, top = max(1, round(region[0] * GRID)), max(1, round(region[1] * GRID))
    right, bottom = min(GRID - 1, round(region[2] * GRID)), min(GRID - 1, round(region[3] * GRID))
    return left, top, right - left, bottom - top


def extent(item: Item) -> Region:
    """The left, top, right and bottom edge of an item's ink."""
    left, top, right, bottom = _pixel_box(item)
    return left / GRID, top / GRID, (right + 1) / GRID, (bottom + 1) / GRID


def place(d: Draw, item: Item, region: Region = FRAME) -> list[Shape]:
    """One item, anywhere that it fits in the region (left, top, right, bottom)."""
    x, y, width, height = _pixel_region(region)
    left, top, right, bottom = _pixel_box(item)
    spare_x, spare_y = width - (right - left + 1), height - (bottom - top + 1)
    require(spare_x >= 0 and spare_y >= 0, "too large to place")
    return _shifted(item, x + d.integer(0, spare_x) - left, y + d.integer(0, spare_y) - top)


def scatter(
    d: Draw, items: Sequence[Item], region: Region = FRAME, gap: float = GAP * PIXEL
) -> list[Shape]:
    """The items at uniform places in the region, their boxes at least `gap` apart."""
    x, y, width, height = _pixel_region(region)
    boxes = [_pixel_box(item) for item in items]
    table = np.array([(r - l + 1, b - t + 1, 0, 0) for l, t, r, b in boxes], np.int64)  # noqa: E741
    if items and not raster.scatter_boxes(table, width, height, round(gap * GRID), d.seed()):
        raise Redraw("no room to scatter")
    shapes = []
    for item, box, (_, _, left, top) in zip(items, boxes, table.tolist(), strict=True):
        shapes += _shifted(item, x + left - box[0], y + top - box[1])
    return shapes


def stagger(
    d: Draw,
    items: Sequence[Item],
    axis: str = "x",
    across: float | Literal["free", "keep"] = "free",
    region: Region = FRAME,
    gap: float = GAP * PIXEL,
) -> list[Shape]:
    """The items in order along "x" or "y", on intervals at least `gap` apart.

    On the other axis each item goes anywhere ("free"), stays where it is ("keep"), or is centred
    on the coordinate `across`, which makes a row or a column.
    """
    along = "xy".index(axis)
    other = 1 - along
    room = _pixel_region(region)
    boxes = [_pixel_box(item) for item in items]
    between = round(gap * GRID)
    lengths = [box[along + 2] - box[along] + 1 + between for box in boxes]
    spare = room[along + 2] + between - sum(lengths)
    require(spare >= 0, "no room to stagger")
    offsets = sorted([d.integer(0, spare) for _ in items])
    start = room[along]
    shapes = []
    for item, box, length, offset in zip(items, boxes, lengths, offsets, strict=True):
        if across == "free":
            play = room[other + 2] - (box[other + 2] - box[other] + 1)
            sideways = room[other] + d.integer(0, play) - box[other]
        elif across == "keep":
            sideways = 0
        elif isinstance(item, Shape):
            sideways = math.floor(across * GRID) - (item.row if other else item.column)
        else:
            sideways = math.floor(across * GRID) - (box[other] + box[other + 2]) // 2
        forwards = start + offset - box[along]
        shapes += (
            _shifted(item, sideways, forwards) if along else _shifted(item, forwards, sideways)
        )
        start += length
    return shapes


def arrangement(d: Draw, count: int, side: float, size: float) -> list[Point]:
    """Centres for objects of one size scattered in a square, as offsets from its middle.

    Objects that will be turned need 1.4 times their size.
    """
    box, room = math.ceil(size * GRID) + 1, round(side * GRID)
    table = np.array([(box, box, 0, 0)] * count, np.int64)
    require(raster.scatter_boxes(table, room, room, GAP, d.seed()), "no room for an arrangement")
    middle = (room - box) // 2
    return [((x - middle) / GRID, (y - middle) / GRID) for _, _, x, y in table.tolist()]


def arrange(shapes: Sequence[Shape], offsets: Sequence[Point], scale: float = 1.0) -> list[Shape]:
    """The shapes at scaled offsets from the panel's middle, ready to be placed as one item."""
    middle = 0.5 + PIXEL / 2
    return [
        shape.at(middle + scale * x, middle + scale * y)
        for shape, (x, y) in zip(shapes, offsets, strict=True)
    ]


def inside(
    d: Draw, container: Shape, contents: Sequence[Item], towards: float | None = None
) -> list[Shape]:
    """The container, which stays put, then its contents, clear of its wall and of each other.

    `towards` is a direction in degrees in which the contents go as far as they can.
    """
    zones = container.outline.zones.copy()
    x0, y0, _, _ = container.pixel_box
    dx, dy = (0.0, 0.0) if towards is None else polar(1.0, towards, (0.0, 0.0))
    shapes = [container]
    for item in contents:
        left, top, right, bottom = _pixel_box(item)
        members = _shifted(item, -left, -top)
        path = np.concatenate(
            [s.outline.path + np.array((s.column, s.row), np.int32) for s in members]
        )
        x, y = raster.find_room(zones, path, right - left + 1, bottom - top + 1, dx, dy, d.seed())
        require(x >= 0, "no room inside")
        shapes += _shifted(members, x0 - GAP + x, y0 - GAP + y)
    return shapes


def touching(anchor: Shape, newcomer: Shape, direction: float) -> Shape:
    """The newcomer, slid in towards the anchor's centre from `direction` until they touch."""
    fixed, moving = anchor.outline, newcomer.outline
    dx, dy = polar(1.0, direction, (0.0, 0.0))
    clear_x = 2 + (fixed.right - moving.left if dx > 0 else moving.right - fixed.left)
    clear_y = 2 + (fixed.bottom - moving.top if dy > 0 else moving.bottom - fixed.top)
    reach = min(clear_x / (abs(dx) + 1e-9), clear_y / (abs(dy) + 1e-9))
    x, y = raster.slide(
        fixed.zones,
        GAP - fixed.left,
        GAP - fixed.top,
        moving.path,
        round(reach * dx),
        round(reach * dy),
    )
    return newcomer.shifted(anchor.column + x - newcomer.column, anchor.row + y - newcomer.row)


def cluster(d: Draw, shapes: Sequence[Shape]) -> list[Shape]:
    """The shapes joined one at a time, each touching an earlier one, to be placed as one item."""
    joined = list(shapes[:1])
    for shape in shapes[1:]:
        for _ in range(40):
            anchor = d.choice(joined)
            new = touching(anchor, shape, d.angle())
            others = [relate(member, new) for member in joined if member is not anchor]
            if all(other is Relation.APART or other is Relation.TOUCHING for other in others):
                joined.append(new)
                break
        else:
            raise Redraw("no room to join a cluster")
    return joined


def _tip(shape: Shape, direction: np.ndarray) -> tuple[int, int]:
    """The column and row of the pixel that reaches farthest in a direction."""
    path = shape.outline.path
    column, row = path[path.dot(direction).argmax()].tolist()
    return shape.column + column, shape.row + row


def chain(d: Draw, shapes: Sequence[Shape]) -> list[Shape]:
    """A cluster whose members are easy to count: each newcomer meets one of them tip to tip."""
    joined = list(shapes[:1])
    for shape in shapes[1:]:
        for _ in range(40):
            dx, dy = polar(1.0, d.angle(), (0.0, 0.0))
            direction = np.array((dx, dy))
            reaches = [member.column * dx + member.row * dy for member in joined]
            anchor = joined[reaches.index(max(reaches))]
            target, tip = _tip(anchor, direction), _tip(shape, -direction)
            new = shape.shifted(target[0] - tip[0], target[1] - tip[1])
            if all(relate(old, new) is Relation.APART for old in joined if old is not anchor):
                joined.append(new)
                break
        else:
            raise Redraw("no room to join a chain")
    return joined
