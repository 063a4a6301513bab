"""Tasks that build on reflection and on rotation about a point."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, permutations
from math import dist, radians, sin

from sightbench.loaders.cvr.grammar import (
    CENTRE,
    PIXEL,
    Colour,
    Draw,
    Panel,
    Redraw,
    Scene,
    Shape,
    agree,
    bearing,
    capped,
    circular_gap,
    distance,
    groups,
    holds,
    place,
    polar,
    require,
    same_angle,
    same_colour,
    same_contour,
    same_place,
    same_shape,
    same_size,
    stagger,
    tally,
    task,
)
from sightbench.loaders.cvr.tasks._classes import distinct
from sightbench.loaders.cvr.tasks.arrangements import COARSER, IN_FRAME, Group, contour_for
from sightbench.loaders.cvr.tasks.elementary import mirror_images
from sightbench.loaders.cvr.tasks.lines import lines_of

Numbers = Sequence[float]

REACH = 0.68  # How far a turned object extends from its centre, as a share of its size.
INVERSION = "Where distances are odd, some clearly larger pair is clearly nearer than a smaller."
WHOLE_COLOURS = "Whole colours are exchanged, so the odd panel has no more colours than the others."


def in_step(sizes: Numbers, near: float, far: float) -> list[float]:
    """Distances that grow linearly with size, from `near` to `far`."""
    least, most = min(sizes), max(sizes)
    return [near + (far - near) * (size - least) / (most - least) for size in sizes]


def inverted(sizes: Numbers, distances: Numbers) -> bool:
    both = permutations(zip(sizes, distances, strict=True), 2)
    return any(large >= 1.4 * small and near <= far - 0.08 for (large, near), (small, far) in both)


def larger_is_farther(pairs: list[Group], distances: Numbers, twins: list[bool]) -> bool:
    """Whether all pairs match, and their distances grow with their sizes."""
    sizes = [pair[0].size for pair in pairs]
    unmatched = [size for size, twin in zip(sizes, twins, strict=True) if not twin]
    if max(unmatched, default=0) >= 0.12 or inverted(sizes, distances):
        return False
    require(not unmatched and max(sizes) >= 1.8 * min(sizes), "a difference too small to see")
    ideal = in_step(sizes, min(distances), max(distances))
    misses = [abs(a - b) for a, b in zip(ideal, distances, strict=True)]
    require(max(misses) <= 2 * PIXEL, "distances neither in step with size nor against it")
    return True


def reflected_pairs(panel: Panel) -> tuple[list[Group], list[bool]]:
    """The pairs that face each other across a midline, and whether each is a mirror image."""
    pairs = lines_of(panel)
    require(set(tally(pairs)) == {2}, "an object without a partner")
    images = [(a.mirrored(90 if a.row == b.row else 0, CENTRE), b) for a, b in pairs]
    require(all(same_place(a, b) and same_size(a, b) for a, b in images), "a lopsided pair")
    return pairs, [same_shape(a, b) for a, b in images]


def facing_sizes(d: Draw) -> list[float]:
    shares = [d.uniform(0, 0.2), d.uniform(0.8, 1), *[d.uniform() for _ in range(d.by(3, 4))]]
    sizes = [(0.05 + 0.2 * share) * d.by(1, 0.8) for share in d.shuffled(shares)]
    return capped(sizes, d.by(0.86, 0.84))


def facing_distances(sizes: Numbers) -> list[float]:
    return in_step(sizes, min(sizes) / 2 + 2.5 * PIXEL, 0.5 - 0.65 * max(sizes))


def facing(d: Draw, pairs: Sequence[Group], distances: Numbers, across_rows: bool) -> Group:
    """Each pair in a row of its own, on either side of the midline, its second member mirrored."""
    axis, shapes = 0 if across_rows else 90, []
    heads = stagger(d, [pair[0] for pair in pairs])
    for (a, b), head, offset in zip(pairs, heads, distances, strict=True):
        spot = (head.x, 0.5 - offset) if across_rows else (0.5 - offset, head.x)
        shapes += [a.at(*spot), b.at(*spot).mirrored(axis, CENTRE)]
    return shapes


def mirrored_by_size(panel: Panel) -> bool:
    pairs, twins = reflected_pairs(panel)
    return larger_is_farther(pairs, [distance(a, b) / 2 for a, b in pairs], twins)


@task(
    "The panel is mirror-symmetric, and larger objects lie farther from the mirror line.",
    "size position flip shape",
    holds(mirrored_by_size),
    departures=(
        INVERSION,
        "Each pair has its own contour, and pairs that break the symmetry exchange contours, so "
        "that no foreign one gives the odd panel away. One of them is large enough to judge.",
        COARSER,
    ),
)
def task_size_sym_1(d: Draw) -> Scene:
    count, across_rows, misplaced = d.by(5, 6), d.gen and d.chance(), d.chance()
    contours = d.per(lambda: [contour_for(d, 0.2) for _ in range(count)], "problem", gen="panel")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> Group:
        sizes, left = facing_sizes(d), d.shuffled(contours())
        distances, right = facing_distances(sizes), left.copy()
        if odd and misplaced:
            edges = [size / 2 + 2.5 * PIXEL for size in sizes]
            accept = partial(inverted, sizes)
            distances = d.until(lambda: [d.uniform(edge, 0.5 - edge) for edge in edges], accept)
        elif odd:
            altered = d.until(
                lambda: d.sample(range(count), d.integer(2, count - 2)),
                lambda some: sizes[some[0]] >= 0.12,
            )
            for k, other in pairwise([*altered, altered[0]]):
                right[k] = left[other]
        pairs = [
            [Shape(contour, size, colour()) for contour in both]
            for size, *both in zip(sizes, left, right, strict=True)
        ]
        return facing(d, pairs, distances, across_rows)

    return scene


def pair_colours(d: Draw, count: int) -> Callable[[bool], list[list[Colour]]]:
    """A maker of colours for pairs. In the odd panel two pairs have exchanged one each."""
    shade = d.by(d.vivid, d.muted)(0)

    def colours(odd: bool) -> list[list[Colour]]:
        own = [shade._replace(hue=hue) for hue in d.hues(count)]
        pairs = [[c._replace(value=d.muted(0).value) if d.gen else c] * 2 for c in own]
        if odd:
            first, second = d.sample(pairs, 2)
            first[0], second[0] = second[0], first[0]
        return pairs

    return colours


def mirrored_in_colour(panel: Panel) -> bool:
    pairs, twins = reflected_pairs(panel)
    require(all(twins), "an asymmetric scene")
    return all(same_colour(a, b) for a, b in pairs)


@task(
    "The panel is mirror-symmetric in its colours too.",
    "colour position flip",
    holds(mirrored_in_colour),
    departures=("Any two rows can exchange their colours.", WHOLE_COLOURS, COARSER),
)
def task_color_sym_2(d: Draw) -> Scene:
    across_rows, colours = d.gen and d.chance(), pair_colours(d, d.by(5, 6))
    contour = d.per(lambda: contour_for(d, 0.2), "problem", gen="object")

    def scene(odd: bool) -> Group:
        sizes = facing_sizes(d)
        pairs = tinted([Shape(contour(), size) for size in sizes], colours(odd))
        return facing(d, pairs, facing_distances(sizes), across_rows)

    return scene


def tinted(shapes: Group, colours: list[list[Colour]]) -> list[Group]:
    return [[s.but(colour=c) for c in both] for s, both in zip(shapes, colours, strict=True)]


def orbiting_pairs(panel: Panel) -> tuple[Shape, list[Group], list[bool]]:
    """The marker, the pairs of equal size, and whether a turn about it makes each pair match."""
    (marker, *extra), *pairs = groups(sorted(panel, key=lambda shape: shape.size), same_size)
    require(not extra and set(tally(pairs)) == {2}, "an object without a partner")
    twins = []
    for a, b in pairs:
        require(abs(distance(marker, a) - distance(marker, b)) <= 2 * PIXEL, "a lopsided pair")
        turn = bearing(marker.centre, b.centre) - bearing(marker.centre, a.centre)
        twins.append(same_contour(a, b))
        posed = a.flip == b.flip and circular_gap(turn, b.angle - a.angle) <= 10
        require(posed, "a pair turned out of step")
    return marker, pairs, twins


def any_radius(d: Draw, size: float) -> float:
    return d.uniform(size + 0.03, 0.485 - REACH * size)


def orbiting(
    d: Draw, marker: Shape, pairs: list[Group], radii: Numbers, steps: Numbers = ()
) -> Group:
    """Each pair on a circle about the marker, turned by its bearings, the last pair first.

    Partners are one of `steps` degrees apart, or else at any angle.
    """
    shapes = [marker]
    taken: list[tuple[tuple[float, float], float]] = []
    for pair, radius in zip(pairs[::-1], radii[::-1], strict=True):
        reach = REACH * pair[0].size + PIXEL
        for _ in range(60):
            start = d.angle()
            angles = start, start + (d.choice(steps) if steps else d.angle())
            a, b = (polar(radius, angle, marker.centre) for angle in angles)
            clear = (min(dist(a, spot), dist(b, spot)) >= reach + room for spot, room in taken)
            if dist(a, b) >= 2 * reach and all(clear):
                break
        else:
            raise Redraw("no room on the circle")
        taken += [(a, reach), (b, reach)]
        shapes += [pair[0].turned(angles[0]).at(*a), pair[1].turned(angles[1]).at(*b)]
    return shapes


def rotated_by_size(panel: Panel) -> bool:
    marker, pairs, twins = orbiting_pairs(panel)
    return larger_is_farther(pairs, [distance(marker, pair[0]) for pair in pairs], twins)


@task(
    "Each object has a turned twin about the marker, and larger pairs lie farther from it.",
    "size position rotation",
    holds(rotated_by_size),
    departures=(
        INVERSION,
        "The three sizes differ visibly, and a changed contour is large enough to judge.",
    ),
)
def task_size_sym_2(d: Draw) -> Scene:
    marker, colour = Shape(d.contour(), 0.03), d.per(d.colour, "panel", gen="object")
    contour, misplaced = d.per(d.contour, "problem", gen="object"), not d.gen or d.chance()
    small, large = d.by((0.06, 0.18), (0.07, 0.23))

    def scene(odd: bool) -> Group:
        sizes = [small, d.uniform(1.4 * small, large / 1.2), large]
        radii = in_step(sizes, small + 0.025, 0.485 - REACH * large)
        shapes = [Shape(contour(), size) for size in sizes]
        pairs = tinted(shapes, [[colour(), colour()] for _ in sizes])
        if odd and misplaced:
            radii = d.until(lambda: [any_radius(d, s) for s in sizes], partial(inverted, sizes))
        elif odd:
            for pair in d.sample([p for p in pairs if p[0].size >= 0.12], d.integer(1, 2)):
                pair[1] = pair[1].but(contour=distinct(d, 1, unlike=[pair[0].contour])[0])
        return orbiting(d, marker.but(colour=colour()), pairs, radii, d.by((), (90, -90, 180)))

    return scene


def rotated_in_colour(panel: Panel) -> bool:
    _, pairs, twins = orbiting_pairs(panel)
    require(all(twins), "an asymmetric scene")
    return all(same_colour(a, b) for a, b in pairs)


@task(
    "Each object has the colour of its twin, which is its copy turned about the marker.",
    "colour position rotation",
    holds(rotated_in_colour),
    departures=(
        "Sizes are evenly spaced, so that partners can be told, and any two pairs can exchange "
        "their colours.",
        WHOLE_COLOURS,
    ),
)
def task_color_sym_1(d: Draw) -> Scene:
    count, marker = d.integer(2, 4), Shape(d.contour(), 0.03)
    contour, colours = d.per(d.contour, "problem", gen="object"), pair_colours(d, count)
    small, large = 0.167 / count + 0.015, 0.3 / count + 0.05
    sizes = [small + (large - small) * k / (count - 1) for k in range(count)]

    def scene(odd: bool) -> Group:
        pairs = tinted([Shape(contour(), size) for size in sizes], colours(odd))
        return orbiting(d, marker, pairs, [any_radius(d, size) for size in sizes])

    return scene


def line_of_reflection(panel: Panel) -> float:
    require(mirror_images(panel), "no mirror pair")
    return bearing(panel[0].centre, panel[1].centre) + 90


@task(
    "The two objects are reflections of each other in a line of the same direction.",
    "flip position rotation",
    agree(line_of_reflection, partial(same_angle, period=180, tolerance=8, margin=52)),
    departures=(IN_FRAME, "The odd line is turned by 60° to 120°, as lines repeat every 180°."),
)
def task_sym_sym_1(d: Draw) -> Scene:
    usual = d.uniform(-90, 90)
    contour, colour = d.per(d.contour, "problem", "panel"), d.per(d.colour, "panel", "object")

    def scene(odd: bool) -> Group:
        size, angle = d.uniform(0.1, 0.4), (usual + odd * d.uniform(60, 120) + 90) % 180 - 90
        reach = d.uniform(size + 0.03, max(size + 0.03, 0.8 - size)) / 2
        first = Shape(contour(), size, colour(), angle).at(*polar(-reach, angle))
        return place(d, [first, first.mirrored(angle + 90, CENTRE).but(colour=colour())])

    return scene


def angle_at_marker(panel: Panel) -> float:
    marker, pairs, twins = orbiting_pairs(panel)
    require(twins == [True], "not one pair of twins")
    return circular_gap(*[bearing(marker.centre, shape.centre) for shape in pairs[0]])


@task(
    "A turn about the marker by the same angle carries one object onto the other.",
    "rotation position",
    agree(angle_at_marker, partial(same_angle, tolerance=8, margin=38)),
    departures="The whole group fits the frame at any angle, which limits sizes to 0.14 to 0.31.",
)
def task_sym_sym_2(d: Draw) -> Scene:
    turns, marker = d.shuffled(d.spaced(2, 45, 180, 45)), Shape(d.contour(), 0.05)
    contour, colour = d.per(d.contour, "problem", "panel"), d.per(d.colour, "panel", "object")

    def scene(odd: bool) -> Group:
        size, start = d.uniform(0.14, 0.31), d.uniform(-90, 90)
        reach, half_chord = REACH * size + PIXEL, sin(radians(turns[odd] / 2))
        farthest = min((0.49 - reach) / half_chord, 0.94 - reach)
        radius = d.uniform(max(reach / half_chord, reach + 0.04), farthest)
        pair = [
            Shape(contour(), size, colour(), angle).at(*polar(radius, angle, marker.centre))
            for angle in (start, start + turns[odd])
        ]
        return place(d, [marker.but(colour=colour()), *pair])

    return scene
