"""Tasks about what lies inside what: by number, depth, size, shape and colour."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import sqrt
from typing import NamedTuple

from sightbench.loaders.cvr.grammar import (
    ROOMY,
    Draw,
    Kind,
    Panel,
    Scene,
    Shape,
    agree,
    holds,
    place,
    require,
    same_colour,
    same_hue,
    same_shape,
    same_size,
    scatter,
    stagger,
    task,
)
from sightbench.loaders.cvr.tasks._nesting import (
    ALL_ROOMY,
    CLEAR_OF_WALLS,
    EVEN_COUNTS,
    SMALL_FINE,
    SMALLEST,
    every_nest,
    head_count,
    nest,
    plainly_unlike,
)

Nest = tuple[Shape, Shape]


class Census(NamedTuple):
    filled: int
    empty: int


def count_containers(panel: Panel) -> int:
    return len({container for container, _ in panel.nested})


def other_counts(panel: Panel) -> dict[str, int]:
    return head_count(panel) | {"empty": len(panel.outermost) - count_containers(panel)}


@task(
    "Equally many objects have another inside them.",
    "inside count",
    agree(count_containers, rivals=other_counts),
    departures=(
        ALL_ROOMY,
        CLEAR_OF_WALLS,
        EVEN_COUNTS,
        "The total number of objects is drawn alike for all panels, and empty ones make it up.",
        "Sizes are drawn before places, and are never too small to hold a content.",
    ),
)
def task_inside_count_1(d: Draw) -> Scene:
    usual = d.integer(*d.by((1, 3), (2, 5)))
    other = usual + d.sign()
    most = max(usual, other)

    def census(odd: bool) -> Census:
        filled = other if odd else usual
        return Census(filled, empty=2 * (most - filled) + d.integer(0, 3))

    counts = d.balanced(
        census,
        lambda count: count.empty,
        lambda count: count.empty == 0,
        lambda count: count.empty + count.filled,
        lambda count: count.empty + 2 * count.filled,
    )
    colour = d.per(d.colour, "panel", gen="object")
    size = partial(d.uniform, 0.16, min(0.3, 0.62 / sqrt(most)))

    def large() -> Shape:
        return Shape(d.contour(ROOMY), size(), colour())

    def small(beside: float) -> Shape:
        return Shape(d.contour(SMALL_FINE), beside * d.uniform(0.25, 0.4), colour())

    def scene(odd: bool) -> list[Shape]:
        filled, empty = counts[d.panel]
        nests = [nest(d, shape := large(), [small(shape.size)]) for _ in range(filled)]
        return scatter(
            d, [*nests, *[large() if d.chance() else small(size()) for _ in range(empty)]]
        )

    return scene


def one_holds_the_rest(panel: Panel) -> bool:
    return len(panel.outermost) == 1


def depths(panel: Panel) -> dict[str, bool]:
    small, medium, _ = sorted(panel, key=lambda shape: shape.size)
    paired = panel.holder(small) is medium
    return {"small in medium": paired, "three deep": paired and len(panel.outermost) == 1}


@task(
    "The largest of the three objects encloses the other two, nested or side by side.",
    "inside",
    holds(one_holds_the_rest, rivals=depths),
    departures=(
        "Objects that are not nested lie apart, and nested ones keep two pixels between them, "
        "for which all three are a little larger.",
        "The medium object is always smooth.",
        "No rule panel is the only one to be nested three deep, or the only one not to be.",
    ),
)
def task_inside_inside_1(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")
    fault = d.choice(("both out", "small out", "medium out", "all apart"))
    deep_panels = d.choice((0, 3) if fault == "both out" else (0, 2, 3))

    def scene(odd: bool) -> list[Shape]:
        large = Shape(d.contour(ROOMY), d.uniform(0.45, 0.66), colour())
        medium = Shape(d.contour(ROOMY), large.size * d.uniform(0.3, 0.4), colour())
        texture = d.by(Kind(0.05, 0.05), SMALL_FINE)
        small = Shape(d.contour(texture), medium.size * d.uniform(0.25, 0.4), colour())
        if not odd and d.panel >= deep_panels:
            return place(d, nest(d, large, [medium, small]))
        if not odd:
            _, medium = nest(d, large, [medium])
            return place(d, [large, *nest(d, medium, [small])])
        if fault == "both out":
            return scatter(d, [large, nest(d, medium, [small])])
        if fault == "all apart":
            return scatter(d, [large, medium, small])
        held, free = (medium, small) if fault == "small out" else (small, medium)
        return scatter(d, [nest(d, large, [held]), free])

    return scene


def all_side_by_side(panel: Panel) -> bool:
    return count_containers(panel) == 1 and one_holds_the_rest(panel)


@task(
    "All the small objects lie side by side in the one container.",
    "inside",
    holds(all_side_by_side, rivals=lambda panel: {"all": len(panel), "held": len(panel.nested)}),
    departures=(
        "The odd panel is a rule panel with some contents taken out, so its sizes and textures "
        "are those of the others.",
        CLEAR_OF_WALLS,
        EVEN_COUNTS,
        "No content is under four pixels wide, and no standard container under 0.35.",
    ),
)
def task_inside_inside_2(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")

    def held_and_free(odd: bool) -> list[int]:
        count = d.integer(*d.by((2, 5), (3, 7)))
        return d.split(count, 2) if odd else [count, 0]

    counts = d.balanced(held_and_free, lambda both: both[0], lambda both: both[0] + both[1])

    def scene(odd: bool) -> list[Shape]:
        count, outside = sum(counts[d.panel]), counts[d.panel][1]
        container = Shape(d.contour(ROOMY), d.uniform(*d.by((0.35, 0.6), (0.467, 0.7))), colour())
        size = max(
            SMALLEST, d.uniform(*d.by((1 / 3, 2 / 3), (0.286, 0.4))) * container.size / count
        )
        _, *small = nest(
            d, container, [Shape(d.contour(SMALL_FINE), size, colour()) for _ in range(count)]
        )
        return scatter(d, [[container, *small[outside:]], *small[:outside]])

    return scene


def only_nest(panel: Panel) -> Nest:
    require(len(nested := panel.nested) == 1, "not one container")
    return nested[0]


def larger_is_container(panel: Panel) -> bool:
    container, _ = only_nest(panel)
    require(len(panel) == 3 and not same_size(*panel.outermost))
    return container is max(panel.outermost, key=lambda shape: shape.size)


@task(
    "Of two separate objects, the container is always the larger, or always the smaller.",
    "size inside",
    agree(larger_is_container),
    departures=(
        "The smaller object can be the rule's container in the standard split too.",
        "The content is sized to fit the smaller object, whichever holds it, and the larger is at "
        "least 0.3 wide to leave room for that.",
        "The container does not always come first, so order does not give it away.",
    ),
)
def task_size_inside_1(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")
    in_larger = d.chance()

    def scene(odd: bool) -> list[Shape]:
        larger = Shape(d.contour(ROOMY), d.uniform(0.3, d.by(0.495, 0.45)), colour())
        size = larger.size * d.uniform(1 / 2, d.by(2 / 3, 3 / 4))
        content = Shape(d.contour(SMALL_FINE), size * d.uniform(0.25, 0.4), colour())
        smaller, content = nest(d, Shape(d.contour(ROOMY), size, colour()), [content])
        items = [[larger], [smaller, content]]
        if in_larger != odd:
            items = [nest(d, larger, [content]), [smaller]]
        return stagger(d, d.shuffled(items), d.choice("xy"))

    return scene


def same_roles(same: Callable[[Shape, Shape], bool], first: Nest, second: Nest) -> bool:
    """Whether the containers match and so do the contents. Half a match is no clear answer."""
    outer, inner = map(same, first, second)
    require(outer == inner, "only one role has changed")
    return outer


@task(
    "The container has the same shape, and so has its content.",
    "shape inside",
    agree(only_nest, partial(same_roles, same_shape)),
    departures=(CLEAR_OF_WALLS, "The two contours are visibly unlike."),
)
def task_shape_inside(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")
    first = d.contour(ROOMY)
    contours = d.shuffled((first, plainly_unlike(d, first)))

    def scene(odd: bool) -> list[Shape]:
        container = Shape(contours[odd], d.uniform(*d.by((0.25, 0.5), (0.233, 0.7))), colour())
        content = Shape(contours[not odd], container.size * d.uniform(0.25, 0.4), colour())
        return place(d, nest(d, container, [content]))

    return scene


@task(
    "The container has the same hue, and so has its content.",
    "colour inside",
    agree(only_nest, partial(same_roles, same_hue)),
    exempt={"colour": "The rule fixes the hue of the container, which has most of the ink."},
    departures=CLEAR_OF_WALLS,
)
def task_color_inside_1(d: Draw) -> Scene:
    hues, shade = d.hues(2), d.by(d.vivid, d.muted)

    def scene(odd: bool) -> list[Shape]:
        container = Shape(d.contour(ROOMY), d.uniform(0.35, 0.7), shade(hues[odd]))
        content = Shape(
            d.contour(SMALL_FINE), container.size * d.uniform(0.25, 0.4), shade(hues[not odd])
        )
        return place(d, nest(d, container, [content]))

    return scene


@task(
    "Each content has the colour of its container.",
    "colour inside",
    holds(partial(every_nest, same_colour), rivals=head_count),
    departures=(
        "In the odd panel each content is at least 0.15 from its container in hue.",
        ALL_ROOMY,
        CLEAR_OF_WALLS,
        EVEN_COUNTS,
        "The smallest outer objects are a third larger, to leave room inside.",
    ),
)
def task_color_inside_2(d: Draw) -> Scene:
    count, shade = d.integer(*d.by((2, 6), (4, 8))), d.by(d.vivid, d.muted)
    filled = d.balanced(lambda odd: d.integer(1, count - 1))

    def fill(container: Shape, odd: bool) -> list[Shape]:
        colour = shade(d.other_hue(container.colour.hue)) if odd else container.colour
        size = container.size * d.uniform(0.25, 0.4)
        return nest(d, container, [Shape(d.contour(d.by(ROOMY, SMALL_FINE)), size, colour)])

    def scene(odd: bool) -> list[Shape]:
        sizes = [d.uniform(0.6, 0.9) / sqrt(2 * count) for _ in range(count)]
        outer = [Shape(d.contour(ROOMY), size, shade(d.uniform())) for size in sizes]
        nests = [fill(container, odd) for container in outer[: filled[d.panel]]]
        return scatter(d, [*nests, *outer[len(nests) :]])

    return scene
