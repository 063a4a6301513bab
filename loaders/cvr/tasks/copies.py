"""Tasks about which objects are copies of one another, and how those are turned and mirrored."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise, product

from sightbench.loaders.cvr.grammar import (
    Draw,
    Panel,
    Scene,
    Shape,
    agree,
    circular_gap,
    extent,
    groups,
    holds,
    opposite_hands,
    require,
    rows,
    same_angle,
    same_contour,
    same_shape,
    scatter,
    stagger,
    tally,
    task,
    turn_between,
)
from sightbench.loaders.cvr.tasks._classes import (
    ASYMMETRIC,
    UNLIKE,
    distinct,
    lopsided,
)

same_when_turned = partial(same_shape, turn=True)


def twins_beside_a_loner(panel: Panel, same: Callable[[Shape, Shape], bool]) -> list[Shape]:
    families = groups(panel, same)
    require(tally(families) == (1, 2))
    return max(families, key=len)


@task(
    "Of two shapes, the same one appears twice, however its copies are turned.",
    "shape rotation",
    agree(lambda panel: twins_beside_a_loner(panel, same_when_turned)[0], same_when_turned),
    departures=UNLIKE,
)
def task_shape_rot_1(d: Draw) -> Scene:
    usual, other = distinct(d, 2)
    size = d.per(lambda: d.uniform(0.15, 0.3), "problem", gen="object")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        contours = (usual, other, other if odd else usual)
        return scatter(d, [Shape(each, size(), colour(), d.uniform(30, 330)) for each in contours])

    return scene


def shape_with_a_mirror_image(panel: Panel) -> Shape:
    first, second = twins_beside_a_loner(panel, same_contour)
    require(opposite_hands(first, second))
    return first


@task(
    "Of two shapes, the same one is joined by its mirror image.",
    "shape flip rotation",
    agree(shape_with_a_mirror_image, same_contour),
    departures=(
        UNLIKE,
        ASYMMETRIC,
        "Size varies by panel, or ink would tell which shape is doubled.",
    ),
)
def task_shape_flip_1(d: Draw) -> Scene:
    contours = distinct(d, 2, posed=True)
    size = d.per(lambda: d.uniform(0.15, 0.3), "panel", gen="object")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        angle = d.choice((0, 180)) if d.gen else d.uniform(30, 330)
        image = Shape(contours[odd], size(), colour(), angle, flip=True)
        return scatter(d, [image, *(Shape(each, size(), colour()) for each in contours)])

    return scene


def rows_turn_alike(panel: Panel) -> bool:
    grid = rows(panel)
    require(list(map(len, grid)) == [2, 2])
    top, bottom = grid
    require(opposite_hands(top[0], bottom[0]))
    return not opposite_hands(*bottom) and same_angle(turn_between(*top), turn_between(*bottom))


@task(
    "The bottom left object mirrors the top left, and both rows turn alike from left to right.",
    "rotation flip position",
    holds(rows_turn_alike),
    departures=(
        ASYMMETRIC,
        "A wrong turn misses the right one by at least 30°.",
        "Generalisation sizes end at 0.37, not 0.45, so that turned objects stay in the frame.",
    ),
)
def task_rot_flip_1(d: Draw) -> Scene:
    contour = d.per(lambda: lopsided(d), "problem", gen="panel")
    size = d.per(lambda: d.uniform(*d.by((0.15, 0.3), (0.225, 0.37))), "problem", gen="object")
    colour = d.per(d.colour, "panel", gen="object")
    unmirrored, turn = d.chance(), partial(d.uniform, 60, 300)

    def scene(odd: bool) -> list[Shape]:
        angle = turn()
        last = (angle, not odd)
        if odd and not unmirrored:
            last = (d.until(turn, lambda wrong: circular_gap(wrong, angle) >= 30), True)
        poses = ((0, False), (0, True), (angle, False), last)
        objects = zip(poses, product((0.25, 0.75), repeat=2), strict=True)
        return [Shape(contour(), size(), colour(), *pose).at(*place) for pose, place in objects]

    return scene


def in_line(shapes: Iterable[Shape], axis: int) -> list[Shape]:
    """The objects in order along x (0) or y (1), or nothing if they overlap on that axis."""
    line = sorted(shapes, key=lambda shape: shape.centre[axis])
    return line if all(a[axis + 2] < b[axis] for a, b in pairwise(map(extent, line))) else []


def mirroring_of_the_ends(panel: Panel) -> list[tuple[bool, bool]]:
    """Whether each end mirrors the middle and, if none is tilted, whether it is upside down."""
    line = in_line(panel, 0) or in_line(panel, 1)
    require(len(line) == 3)
    first, middle, last = line
    square = all(shape.angle % 180 == 0 for shape in panel)
    return [(opposite_hands(e, middle), square and e.angle != middle.angle) for e in (first, last)]


@task(
    "Of three copies in order across or down, the ends mirror the middle one in a fixed pattern.",
    "position flip rotation",
    agree(mirroring_of_the_ends),
    departures=(
        ASYMMETRIC,
        "Standard sizes end at 0.28, not 0.3, so that three turned objects fit side by side.",
        "In the generalisation split the two ends are mirrored independently, and a line that "
        "runs downwards cannot also be read from left to right.",
    ),
)
def task_pos_flip_1(d: Draw) -> Scene:
    contour = d.per(lambda: lopsided(d), "problem", gen="panel")
    size = d.per(lambda: d.uniform(*d.by((0.15, 0.28), (0.13, 0.26))), "problem", gen="object")
    colour = d.per(d.colour, "panel", gen="object")
    axis, tilt = d.by(("x", 60), (d.choice("xy"), 0))
    plain, sideways, upside_down = (0, False), (0, True), (180, True)
    states = d.by([plain, sideways], [plain, sideways, upside_down])
    usual, other = d.sample(product(states, [plain], states), 2)

    def scene(odd: bool) -> list[Shape]:
        line = [
            Shape(contour(), size(), colour(), angle + d.uniform(-tilt, tilt), flip)
            for angle, flip in (other if odd else usual)
        ]
        if axis == "x":
            return stagger(d, line)
        return d.until(lambda: stagger(d, line, "y"), lambda placed: not in_line(placed, 0))

    return scene
