"""Tasks in which a content copies its container, or one filled container copies another."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import sqrt

from sightbench.loaders.cvr.grammar import (
    CENTRE,
    FINE,
    PIXEL,
    ROOMY,
    Contour,
    Draw,
    Kind,
    Panel,
    Redraw,
    Scene,
    Shape,
    bearing,
    coincide,
    distance,
    holds,
    mirror_image,
    moved,
    negligible,
    polar,
    require,
    same_angle,
    same_shape,
    same_size,
    scatter,
    stagger,
    task,
    transposed,
    turn_between,
)
from sightbench.loaders.cvr.grammar.declaration import Check
from sightbench.loaders.cvr.grammar.panel import Relation, relate
from sightbench.loaders.cvr.tasks._nesting import (
    ALL_ROOMY,
    CLEAR_OF_WALLS,
    EVEN_COUNTS,
    every_nest,
    head_count,
    nest,
    plainly_unlike,
)
from sightbench.loaders.cvr.tasks.twins import ASYMMETRIC

CENTRED = (
    "Contents are a little larger, and never under nine pixels. One that would come near its "
    "container's wall moves off centre, or shrinks."
)
UNRELATED = "An unrelated content is visibly unlike its container."
UNTILTED = "The unmirrored copy is not tilted, since only the odd panel would show a tilt."

# How much a small outline must change for its flip or turn to be read at a glance.
PLAIN_POSE = 0.22


def handed(d: Draw, kind: Kind = ROOMY) -> Contour:
    """A contour that is plainly unlike its left-right mirror image."""
    return d.until(
        lambda: d.contour(kind), lambda new: new.difference(new, True, 0, 0) >= PLAIN_POSE
    )


def legible(panel: Panel) -> Panel:
    require(all(shape.size >= 9 * PIXEL for shape in panel), "a content too small to read")
    return panel


def each_content(matches: Callable[[Shape, Shape], bool]) -> Check:
    return holds(lambda panel: every_nest(matches, legible(panel)), rivals=head_count)


def copies_inside(
    d: Draw,
    count: int,
    usual: Callable[[Shape], Shape],
    other: Callable[[Shape], Shape],
    mirror: bool = False,
) -> Scene:
    """Some of `count` objects hold a small copy of themselves, changed by `usual` or `other`."""
    colour = d.per(d.colour, "panel", gen="object")
    filled = d.balanced(lambda odd: d.integer(1, count - 1))

    def item(full: bool, odd: bool) -> list[Shape]:
        size = d.uniform(0.6, 0.9) / sqrt(2 * count)
        container = Shape(handed(d) if mirror else d.contour(ROOMY), size, colour())
        if not full:
            return [container]
        copy = container.but(size=size * d.uniform(0.38, 0.5), colour=colour())
        contents = [usual(copy), other(copy)]
        if any(relate(container, content) is not Relation.HOLDS for content in contents):
            _, *contents = nest(d, container, contents, alternatives=True)
        return [container, contents[odd]]

    return lambda odd: scatter(d, [item(k < filled[d.panel], odd) for k in range(count)])


def unchanged(shape: Shape) -> Shape:
    return shape


def unrelated(d: Draw, shape: Shape) -> Shape:
    return shape.but(contour=plainly_unlike(d, shape.contour))


@task(
    "Each content has the shape of its container.",
    "shape inside",
    each_content(same_shape),
    departures=(CENTRED, ALL_ROOMY, EVEN_COUNTS, UNRELATED),
)
def task_shape_inside_1(d: Draw) -> Scene:
    return copies_inside(d, d.integer(2, 3), unchanged, partial(unrelated, d))


@task(
    "Each content has the shape of its container, after any number of quarter turns.",
    "shape rotation inside",
    each_content(partial(same_shape, turn=True)),
    departures=(CENTRED, ALL_ROOMY, EVEN_COUNTS, UNRELATED),
)
def task_rot_inside_2(d: Draw) -> Scene:
    return copies_inside(
        d, d.integer(2, 3), lambda copy: copy.turned(90 * d.integer(0, 3)), partial(unrelated, d)
    )


@task(
    "Each content is a small left-right mirror image of its container.",
    "shape flip inside",
    each_content(mirror_image),
    departures=(CENTRED, ALL_ROOMY, EVEN_COUNTS, ASYMMETRIC, UNTILTED),
)
def task_flip_inside_2(d: Draw) -> Scene:
    count = d.integer(*d.by((2, 3), (3, 4)))
    return copies_inside(d, count, Shape.mirrored, unchanged, mirror=True)


def two_nests(panel: Panel) -> list[Shape]:
    """One container and its content, then the other; the smaller container comes first."""
    nests = legible(panel).nested
    require(len(nests) == len(panel.outermost) == 2, "not two filled containers")
    return [shape for pair in sorted(nests, key=lambda pair: pair[0].size) for shape in pair]


def in_place(content: Shape, place: tuple[float, float]) -> bool:
    return negligible(distance(content, place), 2 * PIXEL, 5 * PIXEL, "a content's displacement")


def turned_place(outer: Shape, inner: Shape, copy: Shape) -> tuple[float, float]:
    """Where a turned and scaled copy of a container would carry its content."""
    reach = distance(outer, inner) * copy.size / outer.size
    return polar(reach, bearing(outer.centre, inner.centre) + copy.angle - outer.angle, copy.centre)


def turned_together(panel: Panel) -> bool:
    outer, inner, outer_copy, inner_copy = two_nests(panel)
    turns = turn_between(outer, outer_copy), turn_between(inner, inner_copy)
    return same_angle(*turns, margin=90) and in_place(
        inner_copy, turned_place(outer, inner, outer_copy)
    )


@task(
    "One container and its content are the other two, turned together.",
    "rotation inside",
    holds(turned_together),
    departures=(
        "All angles are continuous, so that none marks the odd panel.",
        "A content's place always follows its container, and only its own turn can be wrong.",
        "Containers are 0.28 to 0.42 wide and contents about two fifths of that, so that both show "
        "their turn and fit the frame.",
        CLEAR_OF_WALLS,
        ASYMMETRIC,
    ),
)
def task_rot_inside_1(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        small, large = d.spaced(2, 0.28, 0.42, gap=0)
        outer = Shape(d.contour(ROOMY, asymmetric=True), small, colour(), d.angle())
        extra = d.sign() * d.uniform(90, 180)
        contour = d.until(
            d.contour,
            lambda new: new.difference(new, False, extra, extra) >= PLAIN_POSE and new.asymmetric,
        )
        inner = Shape(contour, small * d.uniform(0.38, 0.48), colour(), d.angle())
        _, inner, wrong = nest(d, outer, [inner, inner.turned(extra)], alternatives=True)
        # Both contents end a little smaller than what fits, as turning moves outlines by a pixel.
        size, turn = inner.size - 2 * PIXEL, d.angle()
        outer_copy = outer.but(size=large, colour=colour(), angle=outer.angle + turn)
        inner_copy = inner.but(
            size=size * d.uniform(1, large / small),
            colour=colour(),
            angle=(wrong if odd else inner).angle + turn,
        ).at(*turned_place(outer, inner, outer_copy))
        items = [[outer, inner.but(size=size)], [outer_copy, inner_copy]]
        return stagger(d, d.shuffled(items), d.choice("xy"))

    return scene


def mirrored_together(panel: Panel) -> bool:
    outer, inner, outer_copy, inner_copy = two_nests(panel)
    place = outer_copy.x - (inner.x - outer.x), outer_copy.y + (inner.y - outer.y)
    return all(
        same_size(shape, copy) and mirror_image(shape, copy)
        for shape, copy in ((outer, outer_copy), (inner, inner_copy))
    ) and in_place(inner_copy, place)


@task(
    "One container and its content are the left-right mirror image of the other two.",
    "flip inside",
    holds(mirrored_together),
    departures=(
        "The smallest containers and contents are larger, so that their handedness shows.",
        UNTILTED,
        CLEAR_OF_WALLS,
        ASYMMETRIC,
    ),
)
def task_flip_inside_1(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")
    container_mirrored = d.chance()

    def scene(odd: bool) -> list[Shape]:
        size = d.uniform(*d.by((0.27, 0.45), (0.23, 0.35)))
        outer = Shape(handed(d), size)
        inner = Shape(handed(d, FINE), size * d.uniform(0.34, 0.42))
        _, inner, wrong = nest(d, outer, [inner, inner.mirrored()], alternatives=True)
        copy = [outer, wrong if odd else inner]
        if container_mirrored or not odd:
            copy = [shape.mirrored(90, outer.centre) for shape in copy]
        shapes = stagger(d, d.shuffled([[outer, inner], copy]), d.choice("xy"))
        return [shape.but(colour=colour()) for shape in shapes]

    return scene


def facing_pairs(panel: Panel) -> tuple[float, list[tuple[Shape, Shape]]]:
    """The direction of the midline across which the outermost shapes face each other, and how."""
    at = {shape.centre: shape for shape in panel.outermost}
    for axis, across in ((90, lambda x, y: (1 - x, y)), (0, lambda x, y: (x, 1 - y))):
        if all(across(*place) in at for place in at):
            return axis, [(at[place], at[across(*place)]) for place in at if place < across(*place)]
    raise Redraw("places that are not symmetric")


def only_containers_mirrored(panel: Panel) -> bool:
    axis, pairs = facing_pairs(panel)
    verdicts = set()
    for first, second in pairs:
        ours, theirs = [first, *panel.contents(first)], [second, *panel.contents(second)]
        require(len(ours) == len(theirs), "a container facing an empty object")
        mirrored = all(map(coincide, (shape.mirrored(axis, CENTRE) for shape in ours), theirs))
        verdicts.add(mirrored == (len(ours) > 1))
    require(len(verdicts) == 1, "pairs that disagree")
    return verdicts.pop()


@task(
    "Pairs with contents are mirror images across the midline, and empty pairs are not.",
    "inside position flip shape",
    holds(only_containers_mirrored),
    departures=(
        "Symmetry is broken in one way throughout a problem, odd panel included: by unmirrored "
        "copies, or by an unrelated contour that is as smooth as the others.",
        "The two members of a pair never overlap.",
        CLEAR_OF_WALLS,
        ASYMMETRIC,
    ),
)
def task_inside_sym_mir(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")
    count = d.integer(2, 4)
    filled, contour = d.integer(1, count - 1), handed(d)
    by_stranger, sideways = d.chance(), d.gen and d.chance()

    def row(size: float, outwards: float, full: bool, mirrored: bool) -> list[Shape]:
        reach = size / 2 + 2 * PIXEL + outwards * (0.5 - size - 4 * PIXEL)
        first = [Shape(contour, size).at(0.5 + d.sign() * reach, 0.5)]
        if full:
            first = nest(d, first[0], [Shape(d.contour(), size * d.uniform(0.25, 0.4))])
        if mirrored:
            return first + [shape.mirrored(90, CENTRE) for shape in first]
        second = moved(first, 1 - 2 * first[0].x, 0)
        if by_stranger:
            second = nest(d, unrelated(d, second[0]), second[1:])
        return first + second

    def scene(odd: bool) -> list[Shape]:
        sizes = [d.uniform(0.6, 0.9) / count for _ in range(count)]
        least, span = min(sizes), max(sizes) - min(sizes)
        rows = [
            row(size, d.by((size - least) / span, d.uniform()), k < filled, (k < filled) != odd)
            for k, size in enumerate(sizes)
        ]
        shapes = transposed(stagger(d, rows, "y", across="keep"), sideways)
        return [shape.but(colour=colour()) for shape in shapes]

    return scene
