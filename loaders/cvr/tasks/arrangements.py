"""Tasks about the pattern that several objects' centres form, within and between panels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, combinations
from math import dist, sqrt

from sightbench.loaders.cvr.grammar import (
    FINE,
    PIXEL,
    Colour,
    Contour,
    Draw,
    Kind,
    Panel,
    Redraw,
    Scene,
    Shape,
    agree,
    arrange,
    arrangement,
    circular_gap,
    counterparts,
    extent,
    holds,
    negligible,
    place,
    polar,
    require,
    same_arrangement,
    same_grouping,
    same_hue,
    spread,
    stagger,
    task,
    turn_between,
)
from sightbench.loaders.cvr.tasks._classes import distinct

Group = list[Shape]

CLUSTER_GAP = 0.17
IN_FRAME = "Objects are placed by their drawn outlines, so none leaves the frame."
SET_APART = "The two clusters are set well apart inside the frame, which narrows their size ranges."
FITTED = "Ranges of size and spacing are narrowed so that the whole arrangement stays in the frame."
COARSER = "Small contours are grown only as fine as their pixels show, and take a little less ink."


def contour_for(d: Draw, size: float) -> Contour:
    """A fine contour, grown no finer than the pixels of an object of this size can show."""
    return d.contour(Kind(max(FINE.step, 0.35 * PIXEL / size), FINE.core))


def copies(d: Draw, shade: Callable[[], Colour] | None = None) -> Callable[[int, float], Group]:
    """A maker of equally large objects: in the problem's contour and the panel's colour, or in the
    generalisation split each with its own."""
    if d.gen:
        return lambda n, size: [Shape(contour_for(d, size), size, d.colour()) for _ in range(n)]
    contour, colour = d.contour(), shade or d.per(d.colour, "panel")
    return lambda n, size: [Shape(contour, size, colour())] * n


def matched(first: Group, second: Group) -> list[tuple[Shape, Shape]]:
    """The objects paired by place in two copies, at any scale, of one arrangement."""
    if pairs := counterparts(first, second, scale=True):
        return pairs
    raise Redraw("another arrangement")


def stretches(d: Draw, side: float) -> Callable[[], float]:
    """The scale of an arrangement, which varies in the generalisation split alone."""
    return lambda: d.uniform(1, min(1.8, 0.95 / side)) if d.gen else 1


@task(
    "The objects form the same arrangement.",
    "position",
    agree(list, lambda a, b: bool(counterparts(a, b, scale=True, margin=0.08))),
    departures=(
        FITTED,
        "In the odd arrangement some object is at least 0.08 out of place.",
        COARSER,
    ),
)
def task_pos_pos_1(d: Draw) -> Scene:
    count, side = d.integer(3, 6), d.uniform(0.38, d.by(0.7, 0.55))
    size = d.uniform(0.65, min(1.3, 0.38 * count)) * side / count
    new, make, stretch = partial(arrangement, d, count, side, size), copies(d), stretches(d, side)
    usual = new()
    return lambda odd: place(d, arrange(make(count, size), new() if odd else usual, stretch()))


def two_clusters(panel: Panel) -> list[Group]:
    """The two halves of the objects, which a wide empty band must part in only one way."""
    half = len(panel) // 2
    partings = []
    for axis in (0, 1):
        ordered = sorted(panel, key=lambda shape: shape.row if axis else shape.column)
        band = extent(ordered[half : half + 1])[axis] - extent(ordered[half - 1])[axis + 2]
        if band >= 0.7 * CLUSTER_GAP:
            partings.append([ordered[:half], ordered[half:]])
    require(partings and same_grouping(partings[0], partings[-1]), "unclear clusters")
    return partings[0]


def set_apart(d: Draw, clusters: Sequence[Group], axis: str | None = None) -> Group:
    return stagger(d, clusters, axis or d.choice("xy"), gap=CLUSTER_GAP)


def clusters_match(panel: Panel) -> bool:
    first, second = two_clusters(panel)
    return same_arrangement(first, second, scale=True)


@task(
    "The two clusters have the same arrangement as each other.",
    "position",
    holds(clusters_match),
    departures=(
        SET_APART,
        "The odd clusters differ visibly, and no object is under five pixels wide.",
        COARSER,
    ),
)
def task_pos_pos_2(d: Draw) -> Scene:
    count, side = d.integer(3, 5), d.uniform(*d.by((0.25, 0.4), (0.23, 0.28)))
    size = max(0.04, d.uniform(0.7, 1.1) * side / count)
    colour, axis = d.per(d.colour, "panel"), d.by(None, d.choice("xy"))
    new, makers = partial(arrangement, d, count, side, size), (copies(d, colour), copies(d, colour))

    def scene(odd: bool) -> Group:
        first = new()
        clusters = [
            arrange(make(count, size), offsets, d.uniform(1, d.by(1, 0.42 / side)))
            for make, offsets in zip(makers, (first, new() if odd else first), strict=True)
        ]
        return set_apart(d, d.shuffled(clusters), axis)

    return scene


def narrow_then_wide(panel: Panel) -> list[Group]:
    narrow, wide = sorted(two_clusters(panel), key=spread)
    require(spread(wide) >= 1.4 * spread(narrow), "clusters of nearly equal spread")
    return [narrow, wide]


def same_one_wider(first: list[Group], second: list[Group]) -> bool:
    alike = partial(same_arrangement, scale=True)
    same = all(map(alike, first, second))
    require(same or all(map(alike, first, second[::-1])), "another arrangement")
    return same


@task(
    "Of two recurring arrangements, the same one is spread more widely.",
    "position size",
    agree(narrow_then_wide, same_one_wider),
    departures=(
        SET_APART,
        "The two arrangements differ visibly, and all objects have one size.",
        COARSER,
    ),
)
def task_pos_size_2(d: Draw) -> Scene:
    count = d.integer(*d.by((3, 5), (4, 6)))
    size, colour = d.by(0.25, 0.29) / count, d.per(d.colour, "panel")
    makers = copies(d, colour), copies(d, colour)

    def pattern() -> list[tuple[float, float]]:
        points = [complex(*point) for point in arrangement(d, count, 0.25, size)]
        points = [point - sum(points) / count for point in points]
        scale = max(1, 0.09 / sqrt(sum([abs(point) ** 2 for point in points]) / count))
        return [(scale * point.real, scale * point.imag) for point in points]

    dots = [Shape(contour_for(d, size), size)] * count
    patterns = d.until(
        lambda: (pattern(), pattern()),
        lambda both: clearly_unlike(*[arrange(dots, offsets) for offsets in both]),
    )

    def scene(odd: bool) -> Group:
        narrow = d.uniform(1, 1.15)
        scales = (narrow, narrow * d.uniform(1.6, 2))[:: -1 if odd else 1]
        clusters = [arrange(makers[k](count, size), patterns[k], scales[k]) for k in (0, 1)]
        return set_apart(d, d.shuffled(clusters))

    return scene


def clearly_unlike(first: Group, second: Group) -> bool:
    try:
        return not counterparts(first, second, scale=True, margin=0.06)
    except Redraw:
        return False


def partners(panel: Panel) -> set[frozenset[Contour]]:
    """The contours of each pair of objects that are, by a clear margin, nearest to each other."""
    centres = [(shape.centre, shape.contour) for shape in panel]
    pairs = set()
    for centre, contour in centres:
        _, (near, partner), (next_nearest, _) = sorted(
            [(dist(centre, there), other) for there, other in centres], key=lambda found: found[0]
        )[:3]
        require(next_nearest >= 1.25 * near, "an unclear partner")
        pairs.add(frozenset((contour, partner)))
    require(2 * len(pairs) == len(panel), "an unclear partner")
    return pairs


def same_partners(first: set[frozenset[Contour]], second: set[frozenset[Contour]]) -> bool:
    parted = [contour for pair in first - second for contour in pair]
    require(all(a.unlike(b) for a, b in combinations(parted, 2)), "look-alike partners")
    return not parted


@task(
    "The same shapes stand next to each other in pairs.",
    "position shape",
    agree(partners, same_partners),
    departures=(
        "Every panel deals its pairs to the corners independently.",
        "Partners are clearly nearest to each other: two pairs take opposite corners, and the "
        "largest objects are smaller.",
        "All contours are visibly unlike.",
    ),
)
def task_pos_shape_2(d: Draw) -> Scene:
    count = d.integer(2, 4)
    contours, colour = distinct(d, 2 * count), d.per(d.colour, "panel", gen="object")
    x, y = d.choice((0.22, 0.78)), d.choice((0.22, 0.78))
    corners = [(x, y), (1 - x, 1 - y), (x, 1 - y), (1 - x, y)][:count]
    slants = [d.by(45 * d.integer(0, 3), d.angle()) for _ in corners]

    def pair_at(pair: Sequence[Contour], corner: tuple[float, float], slant: float) -> Group:
        sizes = [d.uniform(0.11, 0.175) if d.gen else min(0.45 / count, 0.19) for _ in pair]
        reach = (sum(sizes) / 2 + 4 * PIXEL) / 2 / max(map(abs, polar(1, slant, (0, 0))))
        return [
            Shape(contour, size, colour()).at(*polar(side * reach, slant, corner))
            for contour, size, side in zip(pair, sizes, (-1, 1), strict=True)
        ]

    def scene(odd: bool) -> Group:
        pairs = d.shuffled(contours[k::count] for k in range(count))
        if odd:
            pairs[0][1], pairs[1][1] = pairs[1][1], pairs[0][1]
        return list(chain(*map(pair_at, d.shuffled(pairs), corners, slants)))

    return scene


def same_relative_turns(first: Group, second: Group) -> bool:
    (a0, b0), *rest = matched(first, second)
    changes = [circular_gap(turn_between(a0, a), turn_between(b0, b)) for a, b in rest]
    return negligible(max(changes), 1, 45, "a change of orientation")


@task(
    "Each place in the arrangement keeps its object's orientation, relative to the others.",
    "position rotation",
    agree(list, same_relative_turns),
    departures=(
        "In the odd panel every object turns by 45° or more, and so does one against another.",
        "Size varies by panel, so that ink does not give the odd one away.",
        "Nearly symmetric contours are not used.",
        FITTED,
    ),
)
def task_pos_rot_1(d: Draw) -> Scene:
    count = d.integer(3, 5)
    size = d.uniform(*d.by((0.27, 0.35), (0.24, 0.29))) / sqrt(count)
    side = min(0.9, 1.42 * size * (sqrt(count) + d.uniform(1.2, 1.9)))
    offsets, stretch = arrangement(d, count, side, 1.42 * size), stretches(d, side)
    contour = d.per(lambda: d.contour(asymmetric=True), "problem", gen="panel")
    colour, angles = d.per(d.colour, "panel", gen="object"), [d.angle() for _ in offsets]

    def scene(odd: bool) -> Group:
        shrunk = size * d.uniform(0.8, 1)
        shapes = [Shape(contour(), shrunk, colour(), a + odd * d.uniform(45, 315)) for a in angles]
        return place(d, arrange(shapes, offsets, stretch()))

    return scene


def turned_as_a_whole(panel: Panel) -> bool:
    first, second = two_clusters(panel)
    require(all(shape.angle == group[0].angle for group in (first, second) for shape in group))
    turn = turn_between(first[0], second[0])
    if counterparts(first, second, turn=turn):
        return True
    require(not any(counterparts(first, second, turn=turn + extra) for extra in (90, 180, 270)))
    return False


@task(
    "One cluster is the other turned as a whole, its objects included.",
    "position rotation",
    holds(turned_as_a_whole),
    departures=(
        SET_APART,
        "The odd arrangement differs visibly from every quarter turn of its neighbour, and the "
        "angle singles out no panel.",
        "Objects are asymmetric and at least nine pixels wide, so that their orientation shows. "
        "This raises the mean size and the mean ink.",
    ),
)
def task_pos_rot_2(d: Draw) -> Scene:
    count, side, size = d.integer(4, 5), d.uniform(0.33, 0.4), d.uniform(0.065, 0.085)
    contour, colour = d.contour(asymmetric=True), d.per(d.colour, "panel", gen="object")
    new, axis = partial(arrangement, d, count, side, size), d.by(None, d.choice("xy"))
    turns = d.balanced(lambda _: d.integer(1, 3), int, lambda quarters: quarters % 2)

    def scene(odd: bool) -> Group:
        offsets, quarters = new(), turns[d.panel]
        turned = new() if odd else offsets
        for _ in range(quarters):
            turned = [(-y, x) for x, y in turned]
        clusters = [
            arrange([shape.but(colour=colour()) for _ in places], places)
            for shape, places in (
                (Shape(contour, size), offsets),
                (Shape(contour, size, angle=90 * quarters), turned),
            )
        ]
        return set_apart(d, clusters if d.gen else d.shuffled(clusters), axis)

    return scene


def same_hue_pattern(first: Group, second: Group) -> bool:
    pairs = matched(first, second)
    if any(same_hue(a, c) != same_hue(b, e) for (a, b), (c, e) in combinations(pairs, 2)):
        return False
    shifts = [b.colour.hue - a.colour.hue for a, b in pairs]
    require(all(circular_gap(shift, shifts[0], 1) < 1e-6 for shift in shifts), "an unclear pattern")
    return True


@task(
    "The same places in the arrangement share a hue, whatever the hues are.",
    "position colour",
    agree(list, same_hue_pattern),
    departures=(
        FITTED,
        "The odd panel's palette turns like the others', and its places are grouped differently.",
        "Colours in the generalisation split are a little lighter, so that their hues show.",
        COARSER,
    ),
)
def task_pos_col_2(d: Draw) -> Scene:
    count, side = d.integer(4, 6), d.uniform(0.38, d.by(0.7, 0.55))
    size, kinds = d.uniform(0.7, 1.3) * side / count, d.integer(2, count - 1)
    offsets, stretch, make = arrangement(d, count, side, size), stretches(d, side), copies(d)
    usual = [*range(kinds), *[d.integer(0, kinds - 1) for _ in range(count - kinds)]]
    other = d.until(
        lambda: d.shuffled(usual), lambda new: len(set(zip(usual, new, strict=True))) > kinds
    )
    shade = d.by(d.vivid, d.muted)(0)

    def scene(odd: bool) -> Group:
        start = d.uniform()
        shapes = [
            shape.but(colour=shade._replace(hue=(start + kind / kinds) % 1))
            for shape, kind in zip(make(count, size), other if odd else usual, strict=True)
        ]
        return place(d, arrange(shapes, offsets, stretch()))

    return scene
