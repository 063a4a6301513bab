"""The checker's vocabulary.

Every comparison answers True or False only where an observer could. Between the two it raises
`Redraw`, so a checker is plain boolean code and still enforces its margins.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from sightbench.loaders.cvr.grammar.contours import VISIBLE_DIFFERENCE
from sightbench.loaders.cvr.grammar.draw import HUE_MARGIN
from sightbench.loaders.cvr.grammar.redraw import Redraw, require
from sightbench.loaders.cvr.grammar.shapes import PIXEL, Point, Shape

T = TypeVar("T")

_EXACT = 1e-6
_SNAPPING = 2.2 * PIXEL  # How far rounding to pixels can move two centres from where they belong.


def negligible(error: float, tolerance: float, margin: float, what: str = "a difference") -> bool:
    """True up to `tolerance`, False from `margin` on, and too close to call in between."""
    error = abs(error)
    if error <= tolerance:
        return True
    if error >= margin - _EXACT:
        return False
    raise Redraw(f"{what} too small to see")


def less(a: float, b: float, margin: float = 3 * PIXEL) -> bool:
    """Whether `a` is below `b`. They must differ by the margin."""
    require(abs(a - b) >= margin - _EXACT, "an order too close to call")
    return a < b


def ranked(items: Iterable[T], key: Callable[[T], float], margin: float = 3 * PIXEL) -> list[T]:
    """The items in ascending order. Neighbours must differ by the margin."""
    ordered = sorted(items, key=key)
    for k in range(1, len(ordered)):
        less(key(ordered[k - 1]), key(ordered[k]), margin)
    return ordered


def circular_gap(a: float, b: float, period: float = 360) -> float:
    """The shorter way round between two angles; hues have period 1 and undirected lines 180."""
    return abs((a - b + period / 2) % period - period / 2)


def same_angle(
    a: float, b: float, period: float = 360, tolerance: float = 1, margin: float = 30
) -> bool:
    return negligible(circular_gap(a, b, period), tolerance, margin, "an angle")


def same_size(a: Shape, b: Shape) -> bool:
    """Different sizes are at least 15% and two pixels apart."""
    margin = max(0.15 * min(a.size, b.size), 2 * PIXEL)
    return negligible(a.size - b.size, _EXACT, margin, "a size difference")


def same_hue(a: Shape, b: Shape) -> bool:
    """Different hues are at least 0.15 of the circle apart."""
    first, second = a.colour, b.colour
    chroma = min(first.saturation * first.value, second.saturation * second.value)
    require(chroma >= 0.04, "a colour too grey to show its hue")
    return negligible(
        circular_gap(first.hue, second.hue, 1), _EXACT, HUE_MARGIN, "a hue difference"
    )


def same_colour(a: Shape, b: Shape) -> bool:
    """The same in hue, saturation and value, or else clearly different in hue."""
    same = same_hue(a, b)
    require(not same or a.colour[1:] == b.colour[1:], "one hue in two shades")
    return same


def same_place(a: Shape, b: Shape, margin: float = 0.08) -> bool:
    return negligible(math.dist(a.centre, b.centre), _SNAPPING, margin, "a displacement")


def _unlikeness(a: Shape, b: Shape, turn: bool, mirror: bool) -> float:
    """How unlike `b` the outline of `a` is, once mirrored left to right or freely turned."""
    angle, flip = (-a.angle, not a.flip) if mirror else (a.angle, a.flip)
    offset = b.angle - angle if flip else angle - b.angle
    if a.contour is b.contour and flip == b.flip and (turn or circular_gap(offset, 0) < _EXACT):
        return 0.0
    if turn:
        return a.contour.difference(b.contour, flip != b.flip) + _EXACT
    return a.contour.difference(b.contour, flip != b.flip, offset, offset) + _EXACT


def same_shape(a: Shape, b: Shape, turn: bool = False, flip: bool = False) -> bool:
    """Whether two outlines match at any size, and if allowed after a turn or a left-right flip."""
    least = _unlikeness(a, b, turn, False)
    if flip and least:
        least = min(least, _unlikeness(a, b, turn, True))
    return negligible(least, 0, VISIBLE_DIFFERENCE, "a shape difference")


def mirror_image(a: Shape, b: Shape) -> bool:
    """Whether one outline is the other flipped left to right, at any size and in any place."""
    return negligible(_unlikeness(a, b, False, True), 0, VISIBLE_DIFFERENCE, "a shape difference")


def same_contour(a: Shape, b: Shape) -> bool:
    """Whether two outlines match after any turn, flip and scaling."""
    return a.contour is b.contour or same_shape(a, b, turn=True, flip=True)


def _require_twins(a: Shape, b: Shape) -> None:
    require(a.contour is b.contour, "poses of different contours")
    require(a.contour.asymmetric, "a contour too symmetric to show its pose")


def opposite_hands(a: Shape, b: Shape) -> bool:
    """Whether one of two copies of a contour is flipped, however they are turned."""
    _require_twins(a, b)
    return a.flip != b.flip


def turn_between(a: Shape, b: Shape) -> float:
    """The clockwise turn, 0 to 360 degrees, from one copy of a contour to another."""
    require(not opposite_hands(a, b), "no turn leads to a mirror image")
    return (b.angle - a.angle) % 360


def coincide(a: Shape, b: Shape) -> bool:
    """Whether two shapes match in place, size and outline. One clear difference is enough.

    To test a symmetry, move one shape by it: `coincide(a.mirrored(90, CENTRE), b)`.
    """
    doubt = None
    for same in (same_place, same_size, same_shape):
        try:
            if not same(a, b):
                return False
        except Redraw as redraw:
            doubt = redraw
    if doubt:
        raise doubt
    return True


def mirror_pair(a: Shape, b: Shape) -> bool:
    """Whether each shape is the other reflected in the perpendicular bisector of their centres."""
    if not same_size(a, b):
        return False
    dx, dy = b.x - a.x, b.y - a.y
    axis = math.degrees(math.atan2(dy, dx)) + 90
    if a.contour is not b.contour or a.flip == b.flip:
        return same_shape(a.mirrored(axis), b)
    # Rounding the centres to pixels tilts the bisector, the more the closer they are.
    tilt = math.degrees(math.atan2(1.5 * PIXEL, math.hypot(dx, dy)))
    own_axis = (a.angle + b.angle) / 2 + 90
    return same_angle(axis, own_axis, 180, tilt, 22.5) or same_shape(a.mirrored(axis), b)


def groups(items: Iterable[T], same: Callable[[T, T], bool]) -> list[list[T]]:
    """The items in classes of those that are the same, such as `groups(panel, same_hue)`."""
    found: list[list[T]] = []
    for item in items:
        for group in found:
            if same(group[0], item):
                group.append(item)
                break
        else:
            found.append([item])
    return found


def tally(classes: Iterable[Sequence[object]]) -> tuple[int, ...]:
    """The sizes of some groups, in ascending order."""
    return tuple(sorted(map(len, classes)))


def same_grouping(first: Iterable[Sequence[Shape]], second: Iterable[Sequence[Shape]]) -> bool:
    """Whether two ways of grouping the same shapes agree."""
    return set(map(frozenset, first)) == set(map(frozenset, second))


def columns(shapes: Iterable[Shape], margin: float = 4 * PIXEL) -> list[list[Shape]]:
    """Groups of equal x from left to right, each from the top down."""
    ordered = sorted(shapes, key=lambda s: (s.column, s.row))
    return groups(ordered, lambda a, b: negligible((a.column - b.column) * PIXEL, 0, margin))


def rows(shapes: Iterable[Shape], margin: float = 4 * PIXEL) -> list[list[Shape]]:
    """Groups of equal y from the top down, each from left to right."""
    ordered = sorted(shapes, key=lambda s: (s.row, s.column))
    return groups(ordered, lambda a, b: negligible((a.row - b.row) * PIXEL, 0, margin))


def _centred(shapes: Iterable[Shape]) -> list[complex]:
    points = [complex(*shape.centre) for shape in shapes]
    mean = sum(points) / len(points)
    return [point - mean for point in points]


def spread(shapes: Iterable[Shape]) -> float:
    """The root mean square distance of the centres from their mean."""
    points = _centred(shapes)
    return math.sqrt(sum([abs(point) ** 2 for point in points]) / len(points))


def counterparts(
    first: Iterable[Shape],
    second: Iterable[Shape],
    scale: bool = False,
    turn: float = 0,
    margin: float = 0.05,
) -> list[tuple[Shape, Shape]] | None:
    """The shapes paired by place if the centres form one arrangement, and otherwise None.

    The first group is turned by `turn` degrees and may be shifted. With `scale`, the wider group
    is shrunk to the spread of the other.
    """
    ours, theirs = list(first), list(second)
    if len(ours) != len(theirs):
        return None
    rotation = complex(math.cos(math.radians(turn)), math.sin(math.radians(turn)))
    ratio = spread(theirs) / spread(ours) if scale else 1.0
    a = [point * rotation * min(ratio, 1) for point in _centred(ours)]
    b = [point / max(ratio, 1) for point in _centred(theirs)]
    distances = [[abs(p - q) for q in b] for p in a]
    worst = max(*map(min, distances), *map(min, zip(*distances, strict=True)))
    if not negligible(worst, _SNAPPING, margin, "a change of arrangement"):
        return None
    return [
        (shape, theirs[row.index(min(row))]) for shape, row in zip(ours, distances, strict=True)
    ]


def same_arrangement(first: Iterable[Shape], second: Iterable[Shape], scale: bool = False) -> bool:
    """Whether two groups' centres match after a shift and, if allowed, a change of scale."""
    return counterparts(first, second, scale) is not None


def distance(a: Shape | Point, b: Shape | Point) -> float:
    """The distance between two centres or points."""
    return math.dist(
        a.centre if isinstance(a, Shape) else a, b.centre if isinstance(b, Shape) else b
    )
