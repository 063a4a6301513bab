"""Classes of size, shape and hue: drawing them well apart, and reading them back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import exp, log
from typing import TypeVar

from sightbench.loaders.cvr.grammar import (
    FINE,
    PIXEL,
    Colour,
    Contour,
    Draw,
    Kind,
    Shape,
    groups,
    same_size,
)

T = TypeVar("T")

SIZE_STEP = 1.35
SMALLEST = 0.055
PAIR_GAP = 5 * PIXEL

# The checker's least difference between outlines is under a pixel on objects as small as these.
PLAINLY_UNLIKE = 0.17
PLAINLY_ASYMMETRIC = 0.14

SIZES_APART = "Size classes are at least 35% apart, and no object is under 7 pixels wide."
UNLIKE = "Different contours are plainly unlike in any pose; the original sets no minimum."
ASYMMETRIC = "Only contours that plainly change when turned or mirrored are used."


def lopsided(d: Draw, kind: Kind = FINE) -> Contour:
    """A contour whose turn and flip show even on a small object."""
    return d.until(
        partial(d.contour, kind),
        lambda new: (
            new.difference(new, flip=True) >= PLAINLY_ASYMMETRIC
            and new.difference(new, least=30, most=180) >= PLAINLY_ASYMMETRIC
        ),
    )


def distinct(
    d: Draw, count: int, posed: bool = False, kind: Kind = FINE, unlike: Sequence[Contour] = ()
) -> list[Contour]:
    """Contours that can be told apart in any pose, even on small objects."""
    found = list(unlike)

    def stands_apart(new: Contour) -> bool:
        flips = (False, True)
        return all(new.difference(old, flip) >= PLAINLY_UNLIKE for old in found for flip in flips)

    draw = partial(lopsided, d, kind) if posed else partial(d.contour, kind)
    for _ in range(count):
        found.append(d.until(draw, stands_apart))
    return found[len(unlike) :]


def size_ladder(d: Draw, count: int, span: float) -> list[float]:
    """Ascending relative sizes, within a factor `span` if their steps leave room for that."""
    step = log(SIZE_STEP)
    return list(map(exp, d.spaced(count, 0, max(log(span), step * (count - 1) + 0.05), step)))


def with_mean(sizes: Sequence[float], mean: float) -> list[float]:
    """The sizes scaled to a mean, or further if the smallest would be a speck."""
    scale = max(mean * len(sizes) / sum(sizes), SMALLEST / min(sizes))
    return [size * scale for size in sizes]


def size_classes(shapes: Iterable[Shape]) -> list[list[Shape]]:
    """Groups of equal size, from the smallest up."""
    return groups(sorted(shapes, key=lambda shape: shape.size), same_size)


def repeated(values: Iterable[T], counts: Iterable[int]) -> list[T]:
    """Each value as many times as its count."""
    return [value for value, count in zip(values, counts, strict=True) for _ in range(count)]


def tints(d: Draw, varying: str = "", muted: bool = False) -> Callable[[float], Colour]:
    """A colour for each hue. Saturation and value hold for the problem unless named as varying."""
    ranges = ((0.4, 1), (0.35, 0.85)) if muted else ((0.6, 1), (0.5, 1))
    saturation, value = (
        d.per(partial(d.uniform, *limits), "object" if name in varying else "problem")
        for name, limits in zip(("saturation", "value"), ranges, strict=True)
    )
    return lambda hue: Colour(hue, saturation(), value())
