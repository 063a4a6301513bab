"""Tasks whose rule says which objects share a hue."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, combinations
from math import sqrt

from sightbench.loaders.cvr.grammar import (
    Colour,
    Draw,
    Panel,
    Scene,
    Shape,
    agree,
    capped,
    circular_gap,
    cluster,
    groups,
    holds,
    require,
    same_colour,
    same_grouping,
    same_hue,
    same_shape,
    same_size,
    scatter,
    stagger,
    task,
)
from sightbench.loaders.cvr.tasks._classes import (
    PAIR_GAP,
    SIZES_APART,
    UNLIKE,
    distinct,
    repeated,
    size_classes,
    size_ladder,
    tints,
    with_mean,
)
from sightbench.loaders.cvr.tasks._nesting import head_count

EVEN_COUNTS = "The number of objects never sets one panel against the other three."
TWO_COLOURS = "In the odd panel some shape always appears in two colours."


def pair_shares_a_hue(panel: Panel) -> bool:
    require(len(panel) == 2)
    return same_hue(*panel)


@task(
    "The two objects have the same hue.",
    "colour",
    holds(pair_shares_a_hue),
    departures=(
        "Objects are placed once their sizes are final, so they stay in the frame.",
        "Saturation starts at 0.35, not 0.2, at which a thin line hardly shows its hue.",
    ),
)
def task_color_color_1(d: Draw) -> Scene:
    axis = d.by("x", d.choice("xy"))
    sizes = d.by((0.133, 0.4), (0.09, 0.45))
    saturations, values = d.by(((0.35, 0.7), (0.5, 1)), ((0.5, 1), (0.35, 0.85)))

    def scene(odd: bool) -> list[Shape]:
        hues = d.hues(2) if odd else [d.uniform()] * 2
        colours = [Colour(hue, d.uniform(*saturations), d.uniform(*values)) for hue in hues]
        return stagger(d, [Shape(d.contour(), d.uniform(*sizes), each) for each in colours], axis)

    return scene


def all_share_a_hue(panel: Panel) -> bool:
    require(len(panel) >= 3)
    pairs = combinations(panel, 2)
    return same_hue(*max(pairs, key=lambda p: circular_gap(p[0].colour.hue, p[1].colour.hue, 1)))


@task(
    "All the objects have the same hue.",
    "colour",
    holds(all_share_a_hue, rivals=head_count),
    departures=EVEN_COUNTS,
)
def task_color_color_2(d: Draw) -> Scene:
    counts = d.balanced(lambda odd: d.integer(*d.by((3, 6), (5, 8))))
    values = d.by((0.7, 1), (0.35, 0.85))

    def scene(odd: bool) -> list[Shape]:
        count, hue = counts[d.panel], d.uniform()
        strays = d.integer(1, count - 1) if odd else 0
        hues = [d.other_hue(hue) if k < strays else hue for k in range(count)]
        colours = [Colour(hue, d.uniform(0.3, 1), d.uniform(*values)) for hue in hues]
        most = 0.9 / d.by(count, sqrt(2 * count))
        return scatter(d, [Shape(d.contour(), d.uniform(most / 3, most), c) for c in colours])

    return scene


def unlike_pair(panel: Panel) -> Panel:
    require(len(panel) == 2 and not same_shape(*panel) and not same_hue(*panel))
    return panel


def same_hue_for_each_shape(ours: Panel, theirs: Panel) -> bool:
    return all(any(same_shape(a, b) and same_hue(a, b) for b in theirs) for a in ours)


@task(
    "Each of the two shapes keeps its own hue.",
    "shape colour",
    agree(unlike_pair, same_hue_for_each_shape),
    departures=(UNLIKE, "The shapes come in random order, so place cannot stand in for shape."),
)
def task_shape_color(d: Draw) -> Scene:
    contours, hues, tint = distinct(d, 2), d.hues(2), d.by(d.vivid, d.muted)

    def scene(odd: bool) -> list[Shape]:
        pair = [
            Shape(contour, d.uniform(d.by(0.225, 0.1125), 0.45), tint(hues[k ^ odd]))
            for k, contour in enumerate(contours)
        ]
        return stagger(d, d.shuffled(pair), d.choice("xy"))

    return scene


def colour_follows(same: Callable[[Shape, Shape], bool]) -> Callable[[Panel], bool]:
    """The rule that two objects share a colour exactly when they are the `same`."""
    return lambda panel: same_grouping(groups(panel, same), groups(panel, same_colour))


def passed_on(d: Draw, colours: Sequence[Colour], counts: Sequence[int]) -> list[Colour]:
    """A colour for each member of each group, one of whom takes the previous group's."""
    worn = repeated(colours, counts)
    for k, end in enumerate(accumulate(counts)):
        worn[end - 1] = colours[k - 1]
    return worn


def mixed_up(d: Draw, colours: Sequence[Colour], counts: Sequence[int]) -> list[Colour]:
    """The groups' colours dealt out at random, so that some group gets two."""
    owners = repeated(range(len(counts)), counts)
    return d.until(
        lambda: d.shuffled(repeated(colours, counts)),
        lambda worn: len(set(zip(owners, worn, strict=True))) > len(counts),
    )


def coloured_families(
    d: Draw,
    tint: Callable[[float], Colour],
    spoil: Callable[[Draw, Sequence[Colour], Sequence[int]], list[Colour]],
    pose: Callable[[], tuple[float, bool]] = lambda: (0, False),
    wear: Callable[[Sequence[Colour], Sequence[int]], list[Colour]] = repeated,
    palette: Callable[[Sequence[int]], int] = len,
    most: int = 3,
) -> Scene:
    """Two or three families of copies. They `wear` a `palette` of colours, or `spoil` it."""
    families, members = d.integer(2, 3), d.by((2, most), (3, 4))
    census: list[list[int]] = d.balanced(
        lambda odd: [d.integer(*members) for _ in range(families)], sum, palette
    )
    scale = d.per(lambda: d.uniform(0.3, 0.45), "problem", gen="object")

    def scene(odd: bool) -> list[Shape]:
        counts = census[d.panel]
        colours = list(map(tint, d.hues(palette(counts))))
        worn = spoil(d, colours, counts) if odd else wear(colours, counts)
        objects = zip(repeated(distinct(d, families), counts), worn, strict=True)
        root = sqrt(len(worn))
        return scatter(d, [Shape(c, scale() / root, colour, *pose()) for c, colour in objects])

    return scene


@task(
    "Objects share a colour exactly when they share a shape.",
    "shape colour",
    holds(colour_follows(same_shape), rivals=head_count),
    departures=(UNLIKE, EVEN_COUNTS),
)
def task_shape_color_2(d: Draw) -> Scene:
    tint = tints(d, d.by("", "saturation"), muted=d.gen)
    return coloured_families(d, tint, passed_on, most=4)


@task(
    "Objects share a colour exactly when they share a shape, however they are turned.",
    "shape rotation colour",
    holds(colour_follows(partial(same_shape, turn=True)), rivals=head_count),
    departures=(UNLIKE, EVEN_COUNTS, TWO_COLOURS),
)
def task_rot_color(d: Draw) -> Scene:
    tint = tints(d, d.by("", "value"), muted=d.gen)
    return coloured_families(d, tint, mixed_up, pose=lambda: (90 * d.integer(0, 3), False))


@task(
    "Objects share a colour exactly when they share a shape, mirrored or not.",
    "shape flip colour",
    holds(colour_follows(partial(same_shape, flip=True)), rivals=head_count),
    departures=(UNLIKE, EVEN_COUNTS, TWO_COLOURS),
)
def task_flip_color_1(d: Draw) -> Scene:
    tint = tints(d, d.by("", "value"), muted=d.gen)
    return coloured_families(d, tint, mixed_up, pose=lambda: (0, d.chance()))


def twins_differ_in_hue(panel: Panel) -> bool:
    families = groups(panel, same_shape)
    return not any(same_hue(a, b) for family in families for a, b in combinations(family, 2))


@task(
    "No two objects of the same shape have the same hue.",
    "shape colour",
    holds(
        twins_differ_in_hue,
        rivals=lambda panel: head_count(panel) | {"hues": len({s.colour.hue for s in panel})},
    ),
    departures=(
        UNLIKE,
        "Only the hues in use are drawn, so they are always 0.15 apart.",
        "Neither the number of objects nor that of hues sets one panel against the other three.",
    ),
)
def task_shape_color_3(d: Draw) -> Scene:
    def one_each(colours: Sequence[Colour], counts: Sequence[int]) -> list[Colour]:
        return [colour for count in counts for colour in colours[:count]]

    def two_repeats(d: Draw, colours: Sequence[Colour], counts: Sequence[int]) -> list[Colour]:
        worn = one_each(colours, counts)
        worn[1], worn[counts[0]] = colours[0], colours[1]
        return worn

    tint = tints(d, d.by("", "saturation"))
    return coloured_families(d, tint, two_repeats, wear=one_each, palette=max)


def hues_in_contact(panel: Panel) -> tuple[int, int]:
    """How many hues there are, and how many touching pairs are of one hue."""
    require(len(panel) == 4 and len(panel.contacts) == len(panel.clusters) == 2)
    return len(groups(panel, same_hue)), sum(same_hue(a, b) for a, b in panel.contacts)


@task(
    "The hues are shared out in the same pattern within and between two touching pairs.",
    "colour contact",
    agree(hues_in_contact),
    departures=(
        "The odd panel has as many hues as the others, so contact is needed to find it. That "
        "leaves out the patterns with one hue and with four.",
        "Both pairs stay in the frame, at least five pixels from each other.",
    ),
)
def task_color_contact(d: Draw) -> Scene:
    contour = d.per(d.contour, "problem", gen="panel")
    tint = tints(d, d.by("saturation", "saturation value"))
    usual, other = d.shuffled(d.choice([("0011", "0101"), ("0012", "0112")]))

    def scene(odd: bool) -> list[Shape]:
        hues = d.hues(len(set(usual)))
        sizes = capped([d.uniform(*d.by((0.1125, 0.225), (0.159, 0.318))) for _ in range(4)], 0.95)
        objects = zip(sizes, other if odd else usual, strict=True)
        shapes = [Shape(contour(), size, tint(hues[int(k)])) for size, k in objects]
        return stagger(d, [cluster(d, shapes[:2]), cluster(d, shapes[2:])], gap=PAIR_GAP)

    return scene


def larger_of_two(panel: Panel) -> Shape:
    require(len(panel) == 2 and not same_size(*panel) and not same_hue(*panel))
    return size_classes(panel)[1][0]


@task(
    "The larger of the two objects always has the same hue.",
    "size colour",
    agree(larger_of_two, same_hue),
    exempt={"colour": "The larger object has most of the ink, and the rule fixes its hue."},
    departures="The objects come in random order, and stay in the frame and apart.",
)
def task_size_color_1(d: Draw) -> Scene:
    key, tint = d.uniform(), tints(d, d.by("saturation", "value"), muted=d.gen)

    def scene(odd: bool) -> list[Shape]:
        large = d.uniform(0.3, 0.6)
        sizes = capped([large, large * d.uniform(d.by(0.2, 0.4), 2 / 3)])
        hues = (key, d.other_hue(key))
        pair = [Shape(d.contour(), size, tint(hues[k ^ odd])) for k, size in enumerate(sizes)]
        return stagger(d, d.shuffled(pair), d.choice("xy"))

    return scene


@task(
    "Objects share a colour exactly when they share a size.",
    "size colour",
    holds(colour_follows(same_size)),
    departures=(SIZES_APART, "Hues are given to the sizes in random order."),
)
def task_size_color_2(d: Draw) -> Scene:
    counts = [d.integer(2, 3) for _ in range(d.integer(2, d.by(4, 5)))]
    ratios = repeated(size_ladder(d, len(counts), span=d.by(3.3, 1.7)), counts)
    contour = d.per(d.contour, "panel", gen="object")
    tint = tints(d, d.by("", "value"), muted=d.gen)

    def scene(odd: bool) -> list[Shape]:
        sizes = with_mean(ratios, d.uniform(*d.by((0.2, 0.39), (0.25, 0.34))) / sqrt(len(ratios)))
        colours = list(map(tint, d.hues(len(counts))))
        worn = passed_on(d, colours, counts) if odd else repeated(colours, counts)
        return scatter(d, [Shape(contour(), *both) for both in zip(sizes, worn, strict=True)])

    return scene
