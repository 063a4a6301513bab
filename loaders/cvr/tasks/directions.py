"""Tasks about the direction in which one object lies from another."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from itertools import pairwise
from operator import itemgetter

from sightbench.loaders.cvr.grammar import (
    EXTRA_ROOMY,
    PIXEL,
    ROOMY,
    Colour,
    Draw,
    Kind,
    Panel,
    Redraw,
    Scene,
    Shape,
    agree,
    agree_on_one,
    bearing,
    capped,
    distance,
    holds,
    inside,
    less,
    opposite_hands,
    place,
    polar,
    ranked,
    require,
    same_angle,
    same_hue,
    same_shape,
    same_size,
    scatter,
    stagger,
    task,
    touching,
    transposed,
    turn_between,
)
from sightbench.loaders.cvr.grammar.declaration import Check
from sightbench.loaders.cvr.grammar.panel import Relation, relate
from sightbench.loaders.cvr.tasks.arrangements import COARSER, Group, contour_for
from sightbench.loaders.cvr.tasks.lines import swapped

ROUND = Kind(step=0.07, core=0.3)

TURNED_ROOM = "Nearly symmetric contours are not used, and turned objects keep apart and in frame."
NO_RIVAL = "On the other axis two panels take each order, so that it singles out none."


def small_shape(d: Draw, size: float, colour: Colour) -> Shape:
    return Shape(contour_for(d, size), size, colour)


def roomy_shape(d: Draw, size: float, colour: Colour, filled: bool) -> Group:
    """A roomy outline. An empty one could hold an object just as well."""
    outer = Shape(d.contour(ROOMY), size, colour)
    content = small_shape(d, size * d.uniform(0.25, 0.33), d.colour() if d.gen else colour)
    return inside(d, outer, [content])[: 1 + filled]


def filled_half(panel: Panel) -> dict[int, bool]:
    """For each axis whose midline parts the filled objects from the empty, which come first."""
    outer = [(shape.centre, bool(panel.contents(shape))) for shape in panel.outermost]
    require(len({filled for _, filled in outer}) == 2, "all filled or all empty")
    found = {}
    for axis in (0, 1):
        leanings = [(centre[axis] - 0.5) * (-1 if filled else 1) for centre, filled in outer]
        if min(leanings) > 0.05 or max(leanings) < -0.05:
            found[axis] = leanings[0] > 0
    return found


@task(
    "The objects in the same half of the panel each contain another, and the rest are empty.",
    "position inside",
    agree_on_one(filled_half),
    departures=(
        "Every panel has a filled and an empty object, the two kinds look alike, and their "
        "counts single out no panel.",
        "In the generalisation split any of the four halves can be the filled one.",
        COARSER,
    ),
)
def task_pos_inside_3(d: Draw) -> Scene:
    as_rows, reverse = d.gen and d.chance(), d.gen and d.chance()
    colour = d.per(d.colour, "problem", gen="object")
    splits = [(filled, empty) for filled in (1, 2, 3) for empty in (1, 2, 3) if filled + empty < 6]
    counts = d.balanced(lambda _: d.choice(splits), lambda n: sum(n), itemgetter(0), itemgetter(1))

    def half(count: int, left: float, filled: bool) -> Group:
        items = [roomy_shape(d, d.uniform(0.17, 0.28), colour(), filled) for _ in range(count)]
        return scatter(d, items, (left, 0, left + 0.48, 1))

    def scene(odd: bool) -> Group:
        left, right = counts[d.panel][:: 1 if odd == reverse else -1]
        shapes = half(left, 0, odd == reverse) + half(right, 0.52, odd != reverse)
        return transposed(shapes, as_rows)

    return scene


def at_the_wall(container: Shape, content: Shape, direction: float) -> Shape:
    """The content, as far from the container's centre in one direction as it fits."""
    for step in range(round((container.size - content.size) / 2 / PIXEL), 0, -1):
        pushed = content.at(*polar(step * PIXEL, direction, container.centre))
        if relate(container, pushed) is Relation.HOLDS:
            return pushed
    raise Redraw("no room inside")


def side_of_content(panel: Panel) -> float:
    require(len(panel) == 2 and panel.nested, "not a container and its content")
    container, content = panel.nested[0]
    require(distance(container, content) >= 0.16 * container.size, "a content near the middle")
    return bearing(container.centre, content.centre)


@task(
    "The inner object lies against the same side of its container.",
    "position inside",
    agree(side_of_content, partial(same_angle, tolerance=45, margin=135)),
    departures=(
        "The content is off centre by at least 0.16 of the container's size, and within "
        "about 15° of the side's direction. Containers are a little rounder to allow that.",
        COARSER,
    ),
)
def task_pos_inside_1(d: Draw) -> Scene:
    side, colour = d.by(180, 90 * d.integer(0, 3)), d.per(d.colour, "problem", gen="object")

    def scene(odd: bool) -> Group:
        outer = Shape(d.contour(ROUND), d.uniform(0.25, 0.5) * d.by(1, 1.4), colour())
        inner = small_shape(d, outer.size * d.uniform(0.2, 0.286), colour())
        return place(d, [outer, at_the_wall(outer, inner, side + 180 * odd + d.uniform(-15, 15))])

    return scene


def line_of_contents(panel: Panel) -> float:
    require(len(panel) == 3 and len(panel.outermost) == 1, "not a container and two contents")
    first, second = panel.contents(panel.outermost[0])
    return bearing(first.centre, second.centre)


same_line = partial(same_angle, period=180, tolerance=20, margin=70)


@task(
    "The two objects in the container are lined up in the same direction.",
    "position inside",
    agree(line_of_contents, same_line),
    departures=(
        "Each pair keeps within about 10° of its direction, diagonal ones included.",
        COARSER,
    ),
)
def task_pos_inside_2(d: Draw) -> Scene:
    direction = d.by(0, d.choice((0, 0, 90, 90, 45, 135)))
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> Group:
        outer = Shape(d.contour(EXTRA_ROOMY), d.uniform(0.3, 0.6) * d.by(1, 7 / 6), colour())
        pair = [small_shape(d, outer.size * d.uniform(0.2, 0.25), colour()) for _ in range(2)]
        ways = [direction + 90 * odd + way + d.uniform(-8, 8) for way in (0, 180)]
        return place(d, [outer, *map(partial(at_the_wall, outer), pair, ways)])

    return scene


def ranks_of_container(panel: Panel) -> dict[int, int]:
    require(len(panel) == 4 and len(panel.nested) == 1, "not one container among three")
    orders = (ranked(panel.outermost, lambda s: s.x), ranked(panel.outermost, lambda s: s.y))
    return {axis: order.index(panel.nested[0][0]) for axis, order in enumerate(orders)}


@task(
    "The object that contains another is at the same end of the three: top, bottom or one side.",
    "position inside",
    agree_on_one(ranks_of_container),
    departures=(
        "Large objects are at least 0.17 wide, and the content keeps clear of the wall.",
        "The container's rank on the other axis singles out no panel.",
        COARSER,
    ),
)
def task_pos_inside_4(d: Draw) -> Scene:
    end, axes = d.choice((0, 2)), d.by("yx", d.choice(("yx", "xy")))
    ranks_across = d.shuffled((0, 1, 2, d.integer(0, 2)))
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> Group:
        items = [roomy_shape(d, d.uniform(0.17, 0.3), colour(), k == 0) for k in range(2)]
        items.append([small_shape(d, items[1][0].size * d.uniform(0.25, 0.33), colour())])
        for axis, rank in zip(axes, (2 - end if odd else end, ranks_across[d.panel]), strict=True):
            others = d.shuffled(items[1:])
            shapes = stagger(d, [*others[:rank], items[0], *others[rank:]], axis, "keep")
            items = [shapes[rank : rank + 2], *([s] for s in shapes[:rank] + shapes[rank + 2 :])]
        return shapes

    return scene


def same_one_first(
    same: Callable[[Shape, Shape], bool], label: Callable[[Shape, Shape], Hashable]
) -> Check:
    """The check that, of two objects that are not the `same`, one is wholly before the other.

    `label` tells a pair in one order from the pair in the other.
    """

    def wholly_first(panel: Panel) -> dict[int, Hashable]:
        require(len(panel) == 2 and not same(panel[0], panel[1]), "not two unlike objects")
        return {
            axis: label(a, b)
            for a, b in (panel.shapes, panel.shapes[::-1])
            for axis in (0, 1)
            if a.pixel_box[axis + 2] < b.pixel_box[axis]
        }

    def centre_first(panel: Panel) -> dict[str, Hashable]:
        return {"x": label(*panel), "y": label(*sorted(panel, key=lambda shape: shape.row))}

    return agree_on_one(wholly_first, rivals=centre_first)


def in_order(d: Draw, pair: Callable[[], Group]) -> Scene:
    """Panels with a pair in order along the problem's axis, and reversed in the odd one."""
    as_rows, signs = d.chance(), d.shuffled((1, 1, -1, -1))

    def scene(odd: bool) -> Group:
        step, shapes = -1 if odd else 1, pair()
        placed = d.until(
            lambda: stagger(d, shapes[::step])[::step],
            lambda both: signs[d.panel] * (both[0].row - both[1].row) >= 3,
        )
        return swapped(placed, as_rows)

    return scene


@task(
    "The larger object is left of the smaller in every panel, or above it in every panel.",
    "position size",
    same_one_first(same_size, lambda a, b: a.size > b.size),
    departures=NO_RIVAL,
)
def task_pos_size_1(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")

    def pair() -> Group:
        size = d.uniform(0.3, 0.6) * d.by(1, 0.5)
        sizes = capped([size, size * d.uniform(*d.by((0.2, 2 / 3), (0.5, 0.8)))])
        return [Shape(d.contour(), each, colour()) for each in sizes]

    return in_order(d, pair)


@task(
    "The same shape is left of the other in every panel, or above it in every panel.",
    "position shape",
    same_one_first(same_shape, lambda a, b: (a.contour, b.contour)),
    departures=(
        "The odd panel always exchanges the two shapes. The original's other kinds, a new contour "
        "and a change of alignment, test shape alone or position alone.",
        NO_RIVAL,
    ),
)
def task_pos_shape_1(d: Draw) -> Scene:
    contours, colour = d.contours(2), d.per(d.colour, "problem", gen="object")
    size = partial(d.uniform, 0.125, d.by(0.25, 0.47))
    return in_order(d, lambda: [Shape(contour, size(), colour()) for contour in contours])


@task(
    "The same hue is left of the other in every panel, or above it in every panel.",
    "position colour",
    same_one_first(same_hue, lambda a, b: (a.colour.hue, b.colour.hue)),
    departures=NO_RIVAL,
)
def task_pos_col_1(d: Draw) -> Scene:
    hues, value = d.hues(2), d.per(lambda: d.uniform(0.5, 1), "problem", gen="object")

    def one(hue: float) -> Shape:
        size = d.uniform(*d.by((0.225, 0.45), (0.0875, 0.35)))
        return Shape(d.contour(), size, Colour(hue, d.uniform(d.by(0.6, 0.4), 1), value()))

    return in_order(d, lambda: list(map(one, hues)))


def line_of_contact(panel: Panel) -> float:
    require(len(panel) == 2 and panel.contacts, "not a touching pair")
    return bearing(panel[0].centre, panel[1].centre)


@task(
    "The two touching objects are lined up in the same direction.",
    "position contact",
    agree(line_of_contact, same_line),
    departures="One object slides up to the other along the exact direction.",
)
def task_pos_contact(d: Draw) -> Scene:
    direction, colour = d.angle(), d.per(d.colour, "problem", gen="object")

    def scene(odd: bool) -> Group:
        a, b = (Shape(d.contour(), d.uniform(0.2, 0.4) * d.by(1, 0.75), colour()) for _ in range(2))
        return place(d, [a, touching(a, b, direction + 90 * odd)])

    return scene


def equal_clockwise_steps(panel: Panel) -> bool:
    orders = (panel.shapes, sorted(panel, key=lambda shape: shape.row))
    ordered = [
        order
        for axis, order in enumerate(orders)
        if all(a.pixel_box[axis + 2] < b.pixel_box[axis] for a, b in pairwise(order))
    ]
    require(len(panel) == 3 and len(ordered) == 1, "no clear order of three")
    first, second = (turn_between(a, b) for a, b in pairwise(ordered[0]))
    return less(max(first, second), 180, 25) and same_angle(first, second)


@task(
    "From left to right, or from the top down, the object turns clockwise by two equal steps.",
    "position rotation",
    holds(equal_clockwise_steps),
    departures=(TURNED_ROOM, "The objects are in sequence along one axis only."),
)
def task_pos_rot_3(d: Draw) -> Scene:
    axis, other = d.by("x", d.choice("xy")), d.choice(((1, 0, -1), (0, -1, 1), (-1, 1, 0)))
    contour = d.per(lambda: d.contour(asymmetric=True), "problem", gen="panel")
    size = d.per(lambda: d.uniform(0.184, 0.367), "problem", gen="object")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> Group:
        middle, step = d.uniform(-45, 45), d.uniform(30, 150)
        sizes = capped([size() for _ in range(3)], 0.636)
        turns = zip(sizes, other if odd else (-1, 0, 1), strict=True)
        shapes = [Shape(contour(), each, colour(), middle + k * step) for each, k in turns]
        band = (0, 0, 1, 0.6) if axis == "x" else (0, 0, 0.6, 1)
        return place(d, stagger(d, shapes, axis, region=band))

    return scene


def reflected_along_their_line(panel: Panel) -> bool:
    require(len(panel) == 2, "not two objects")
    a, b = panel
    mirror_line, joining_line = (a.angle + b.angle) / 2 + 90, bearing(a.centre, b.centre)
    return opposite_hands(a, b) and same_angle(mirror_line, joining_line, 180, 4, 40)


@task(
    "One object has the shape of the other reflected in the line through both.",
    "position flip rotation",
    holds(reflected_along_their_line),
    departures=(TURNED_ROOM, "To make that room, sizes in the standard split are 0.2 to 0.38."),
)
def task_pos_flip_2(d: Draw) -> Scene:
    contour = d.per(lambda: d.contour(asymmetric=True), "problem", gen="panel")
    colour, unmirrored = d.per(d.colour, "panel", gen="object"), d.chance()

    def scene(odd: bool) -> Group:
        sizes, line = [d.uniform(*d.by((0.2, 0.38), (0.175, 0.35))) for _ in range(2)], d.angle()
        least = 0.6 * sum(sizes) + 0.02
        span = d.uniform(least, max(least, 0.92 - least))
        angle = line - 90 + (45 * d.sign() if odd and not unmirrored else 0)
        first = Shape(contour(), sizes[0], colour(), angle)
        second = Shape(contour(), sizes[1], colour(), angle, flip=not (odd and unmirrored))
        return place(d, [first, second.at(*polar(span, line, first.centre))])

    return scene
