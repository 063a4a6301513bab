"""Tasks 0 to 8, each about one relation, and the two symmetries, 9 and 10."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import permutations
from math import sqrt
from typing import TypeVar

from sightbench.loaders.cvr.grammar import (
    ROOMY,
    Colour,
    Draw,
    Panel,
    Scene,
    Shape,
    agree,
    capped,
    cluster,
    coincide,
    distance,
    holds,
    inside,
    mirror_pair,
    place,
    polar,
    require,
    same_colour,
    same_place,
    same_shape,
    same_size,
    scatter,
    task,
)

T = TypeVar("T")

UNLIKE = "The odd contour is visibly unlike the rule's; the original sets no minimum difference."


def only_shape(panel: Panel) -> Shape:
    require(len(panel) == 1)
    return panel[0]


def one_of_two_contours(
    d: Draw, turn: bool = False, flips: tuple[bool, ...] = (False,) * 4
) -> Scene:
    usual, other = d.contours(2, asymmetric=any(flips))

    def scene(odd: bool) -> list[Shape]:
        size = d.uniform(0.2, 0.4) * d.by(1, 2)
        angle = d.angle() if turn else 0
        return place(d, Shape(other if odd else usual, size, d.colour(), angle, flips[d.panel]))

    return scene


@task("The object has the same shape.", "shape", agree(only_shape, same_shape), departures=UNLIKE)
def task_shape(d: Draw) -> Scene:
    return one_of_two_contours(d)


@task(
    "The object is in the same place.",
    "position",
    agree(only_shape, partial(same_place, margin=0.2)),
    exempt={"centroid": "The rule is about where the only object is."},
    departures="In the generalisation split size varies by panel, as the original intended.",
)
def task_pos(d: Draw) -> Scene:
    contour = d.per(d.contour, "problem", gen="panel")
    sizes = d.by([d.uniform(0.2, 0.4)] * 4, [d.uniform(0.3, 0.6) for _ in range(4)])
    edge = max(sizes) / 2 + 0.016
    usual, other = d.until(
        lambda: [(d.uniform(edge, 1 - edge), d.uniform(edge, 1 - edge)) for _ in range(2)],
        lambda places: distance(*places) >= 0.212,
    )
    return lambda odd: [Shape(contour(), sizes[d.panel], d.colour()).at(*(other if odd else usual))]


@task(
    "The object has the same size.",
    "size",
    agree(only_shape, same_size),
    exempt={"ink": "A larger outline is longer."},
)
def task_size(d: Draw) -> Scene:
    colour = d.per(d.colour, "problem", gen="panel")
    size = d.uniform(0.2, 0.4) * d.by(1, 1.5)
    usual, other = capped([size, size * d.uniform(0.3, 0.5) ** d.sign()])
    return lambda odd: place(d, Shape(d.contour(), other if odd else usual, colour()))


@task(
    "The object has the same colour.",
    "colour",
    agree(only_shape, same_colour),
    exempt={"colour": "The rule is about the colour of the only object."},
)
def task_color(d: Draw) -> Scene:
    saturation = d.uniform(*d.by((0.5, 1), (0.1, 0.5)))
    value = d.uniform(*d.by((0.5, 1), (0.4, 0.9)))
    usual, other = (Colour(hue, saturation, value) for hue in d.hues(2))

    def scene(odd: bool) -> list[Shape]:
        size = d.uniform(d.by(0.2, 0.15), 0.6)
        return place(d, Shape(d.contour(), size, other if odd else usual))

    return scene


@task(
    "The object has the same shape, however it is turned.",
    "shape rotation",
    agree(only_shape, partial(same_shape, turn=True)),
    departures=(UNLIKE, "The odd object is turned too, so that its box does not give it away."),
)
def task_rot(d: Draw) -> Scene:
    return one_of_two_contours(d, turn=True)


@task(
    "The object has the same shape, whether or not it is mirrored left to right.",
    "shape flip",
    agree(only_shape, partial(same_shape, flip=True)),
    departures=(UNLIKE, "Nearly symmetric contours, whose mirroring would not show, are not used."),
)
def task_flip(d: Draw) -> Scene:
    return one_of_two_contours(d, flips=(False, True, d.chance(), d.chance()))


def varied(d: Draw, sampler: Callable[[], T], count: int) -> Callable[[], list[T]]:
    """A panel's values, by one of three schemes: all alike, one list for all panels, or all new."""
    scheme = d.choice(("alike", "listed", "new"))
    if scheme == "alike":
        return lambda: [sampler()] * count
    return d.per(
        lambda: [sampler() for _ in range(count)], "problem" if scheme == "listed" else "panel"
    )


@task(
    "There are equally many objects.",
    "count",
    agree(len),
    exempt={"ink": "More objects take more ink.", "components": "Each object is one component."},
    departures="Size varies by panel in the standard split, so ink is not proportional to count.",
)
def task_count(d: Draw) -> Scene:
    usual, other = d.sample(d.by(range(1, 6), range(4, 9)), 2)
    most = max(usual, other)
    colour = d.per(d.colour, "problem", gen="object")
    contours = (
        varied(d, d.contour, most) if d.gen else d.per(lambda: [d.contour()] * most, "problem")
    )
    size = partial(
        d.uniform, *d.by((0.4 / most, 0.8 / most), (0.225 / sqrt(most), 0.45 / sqrt(most)))
    )
    sizes = varied(d, size, most) if d.gen else lambda: [size()] * most

    def scene(odd: bool) -> list[Shape]:
        objects = list(zip(contours(), sizes(), strict=True))[: other if odd else usual]
        return scatter(d, [Shape(contour, size, colour()) for contour, size in objects])

    return scene


def one_inside_the_other(panel: Panel) -> bool:
    require(len(panel) == 2)
    return bool(panel.nested)


@task(
    "The small object is inside the large one.",
    "inside",
    holds(one_inside_the_other),
    departures="All large contours are equally smooth; the original's odd one is ragged.",
)
def task_inside(d: Draw) -> Scene:
    def scene(odd: bool) -> list[Shape]:
        size, colour = d.uniform(0.25, 0.5) * d.by(1, 1.2), d.colour()
        large = Shape(d.contour(ROOMY), size, colour)
        small = Shape(d.contour(), size * d.uniform(0.25, 0.4), colour)
        nested = inside(d, large, [small])  # The odd pair must fit too, or its sizes would differ.
        return scatter(d, [large, small]) if odd else place(d, nested)

    return scene


def two_touch(panel: Panel) -> bool:
    require(len(panel) == 2)
    return bool(panel.contacts)


@task(
    "The two objects touch.",
    "contact",
    holds(two_touch),
    exempt={"components": "Touching outlines form one component."},
)
def task_contact(d: Draw) -> Scene:
    colour = d.per(d.colour, "problem", gen="panel")

    def scene(odd: bool) -> list[Shape]:
        pair = [Shape(d.contour(), d.uniform(0.2, 0.4) * d.by(1, 0.5), colour()) for _ in range(2)]
        return scatter(d, pair) if odd else place(d, cluster(d, pair))

    return scene


def quarter_turn_apart(panel: Panel) -> bool:
    marker, *pair = sorted(panel, key=lambda shape: shape.size)
    require(len(pair) == 2 and not same_size(marker, pair[0]))
    return any(coincide(a.turned(90, marker.centre), b) for a, b in permutations(pair))


@task(
    "A quarter turn about the small marker carries one object onto the other.",
    "shape size position rotation",
    holds(quarter_turn_apart),
    departures=(
        "Every kind of odd panel misses the symmetry by a visible margin, and only one object "
        "gets an extra turn.",
        "A shrunken object stays visibly larger than the marker.",
    ),
)
def task_sym_rot(d: Draw) -> Scene:
    contour = d.per(lambda: d.contour(asymmetric=True), "problem", gen="panel")
    colour = d.per(d.colour, "panel", gen="object")
    marker_contour = d.contour()
    fault = d.choice(("contour", "size", "place", "turn"))

    def scene(odd: bool) -> list[Shape]:
        marker = Shape(marker_contour, 0.05, colour())
        size, angle = d.uniform(0.1, 0.4), d.angle()
        radius = d.uniform(size, max(size, 0.6 - size / 2))
        first = Shape(contour(), size, colour(), angle).at(*polar(radius, angle, marker.centre))
        second = first.turned(90, marker.centre).but(colour=colour())
        if not odd:
            return place(d, [marker, first, second])
        if fault == "place":
            return scatter(d, [marker, first, second])
        kept, other = d.shuffled((first, second))
        changed = d.until(lambda: spoilt(d, other, fault), lambda shape: shape.size >= 0.066)
        return place(d, [marker, kept, changed])

    return scene


def spoilt(d: Draw, shape: Shape, fault: str) -> Shape:
    """The shape with another contour, a smaller size or a further turn."""
    if fault == "contour":
        return shape.but(contour=d.contours(1, asymmetric=True, unlike=[shape.contour])[0])
    if fault == "size":
        return shape.but(size=shape.size * d.uniform(1 / 3, 2 / 3))
    return shape.turned(d.uniform(90, 270))


def mirror_images(panel: Panel) -> bool:
    require(len(panel) == 2)
    return mirror_pair(*panel)


@task(
    "The two objects are reflections of each other in the line midway between them.",
    "shape size position flip rotation",
    holds(mirror_images),
    departures="Odd pairs that are turned or moved miss the mirror line by at least 22.5°, and "
    "nearly symmetric contours are not used.",
)
def task_sym_mir(d: Draw) -> Scene:
    contour = d.per(lambda: d.contour(asymmetric=True), "problem", gen="panel")
    colour = d.per(d.colour, "panel", gen="object")
    fault = d.choice(("contour", "size", "unmirrored", "place", "turn"))

    def scene(odd: bool) -> list[Shape]:
        size, angle = d.uniform(0.1, 0.4), d.uniform(-90, 90)
        reach = d.uniform(size + 0.03, max(size + 0.03, 0.8 - size)) / 2
        first, second = d.shuffled(
            Shape(contour(), size, colour(), angle, flip).at(*polar(side * reach, angle))
            for side, flip in ((-1, False), (1, True))
        )
        if not odd:
            return place(d, [first, second])
        if fault == "place":
            return scatter(d, [first, second])
        if fault == "turn":
            extra = d.uniform(90, 270)
            return place(d, [first.turned(extra), second.turned(extra)])
        if fault == "unmirrored":
            return place(d, [first, second.but(flip=first.flip)])
        return place(d, [first, spoilt(d, second, fault)])

    return scene
