"""Tasks that sort objects by size, shape or colour, and count the classes or their members."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import sqrt

from sightbench.loaders.cvr.grammar import (
    Draw,
    Panel,
    Scene,
    Shape,
    agree,
    groups,
    same_colour,
    same_shape,
    scatter,
    tally,
    task,
)
from sightbench.loaders.cvr.tasks._classes import (
    SIZES_APART,
    UNLIKE,
    distinct,
    repeated,
    size_classes,
    size_ladder,
    tints,
    with_mean,
)

Census = list[list[int]]  # For each panel, the number of objects in each class.
Same = Callable[[Shape, Shape], bool]

DRAWN_ALIKE = "Rule and odd counts come from one distribution, so a class of one marks neither."
SIZE_BY_PANEL = "Size varies by panel, or the three rule panels would have nearly equal ink."


def members_per_class(same: Same) -> Callable[[Panel], tuple[int, ...]]:
    return lambda panel: tally(groups(panel, same))


def number_of_classes(same: Same) -> Callable[[Panel], int]:
    return lambda panel: len(groups(panel, same))


def other_members(
    d: Draw, total: int, classes: int, key: Callable[[list[int]], list[int]] = sorted
) -> Census:
    """One split of the total for the rule panels, and one with another `key` for the odd panel."""
    usual, other = d.until(
        lambda: (d.split(total, classes), d.split(total, classes)),
        lambda splits: key(splits[0]) != key(splits[1]),
    )
    return [usual, usual, usual, other]


def other_classes(d: Draw, most: int, total: Callable[[list[int]], int]) -> Census:
    """A new split for each panel, the odd one into another number of classes, from 2 to `most`."""
    usual, other = numbers = d.sample(range(2, most + 1), 2)
    count = total(numbers)
    return [d.split(count, classes) for classes in (usual, usual, usual, other)]


def total_of(d: Draw, classes: int, least: int) -> int:
    """The objects in some classes of `least` members or one more."""
    return sum(d.integer(least, least + 1) for _ in range(classes))


def under_twice(d: Draw, numbers: Sequence[int]) -> int:
    """Enough objects for the larger number of classes, but too few to give each two."""
    return d.integer(max(numbers), 2 * max(numbers) - 1)


def sorted_by_size(
    d: Draw, census: Census, ladder: Callable[[], list[float]], scale: float
) -> Scene:
    contour = d.per(d.contour, "panel", gen="object")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        ratios = repeated(ladder(), census[d.panel])
        sizes = with_mean(ratios, d.uniform(scale / 2, scale) / sqrt(len(ratios)))
        return scatter(d, [Shape(contour(), size, colour()) for size in sizes])

    return scene


@task(
    "From the smallest size to the largest, each has the same number of objects in every panel.",
    "size count",
    agree(lambda panel: list(map(len, size_classes(panel)))),
    departures=(SIZES_APART, DRAWN_ALIKE, "Every panel draws its own total size."),
)
def task_size_count_1(d: Draw) -> Scene:
    classes = d.integer(2, 3)
    ladder = size_ladder(d, classes, span=2.7)
    census = other_members(d, total_of(d, classes, 2), classes, key=list)
    return sorted_by_size(d, census, lambda: ladder, scale=0.41)


@task(
    "There are equally many different sizes.",
    "size count",
    agree(lambda panel: len(size_classes(panel))),
    departures=(SIZES_APART, DRAWN_ALIKE, "Every panel draws its own counts and size ratios."),
)
def task_size_count_2(d: Draw) -> Scene:
    census = other_classes(d, 4, lambda numbers: total_of(d, d.choice(numbers), 2))
    span, scale = d.by((3.3, 0.39), (1.7, 0.48))
    return sorted_by_size(d, census, lambda: size_ladder(d, len(census[d.panel]), span), scale)


def sorted_by_shape(d: Draw, census: Census) -> Scene:
    root = sqrt(sum(census[0]))
    size = d.per(lambda: d.uniform(0.225, 0.45) / root, "problem", gen="object")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        contours = repeated(distinct(d, len(census[d.panel])), census[d.panel])
        return scatter(d, [Shape(contour, size(), colour()) for contour in contours])

    return scene


@task(
    "Sorted by shape, the objects fall into groups with the same numbers of members.",
    "shape count",
    agree(members_per_class(same_shape)),
    departures=(UNLIKE, DRAWN_ALIKE),
)
def task_shape_count_1(d: Draw) -> Scene:
    classes = d.integer(2, 3)
    return sorted_by_shape(d, other_members(d, total_of(d, classes, d.by(2, 3)), classes))


@task(
    "There are equally many different shapes.",
    "shape count",
    agree(number_of_classes(same_shape)),
    departures=UNLIKE,
)
def task_shape_count_2(d: Draw) -> Scene:
    return sorted_by_shape(d, other_classes(d, 4, partial(under_twice, d)))


def sorted_in_any_pose(d: Draw, largest: float, pose: Callable[[], tuple[float, bool]]) -> Scene:
    total = d.integer(*d.by((4, 6), (5, 8)))
    classes = d.integer(2, 3) if total >= 6 else 2
    census = other_members(d, total, classes)
    size = d.per(lambda: largest * d.uniform(2 / 3, 1) / sqrt(total), "panel", gen="object")
    contours = d.per(lambda: distinct(d, classes), "problem", gen="panel")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        copies = repeated(contours(), census[d.panel])
        return scatter(d, [Shape(c, size(), colour(), *pose()) for c in copies])

    return scene


@task(
    "Sorted by shape, however they are turned, the objects fall into groups with the same numbers "
    "of members.",
    "shape rotation count",
    agree(members_per_class(partial(same_shape, turn=True))),
    departures=(UNLIKE, SIZE_BY_PANEL, "Objects are placed by their turned outlines."),
)
def task_rot_count_1(d: Draw) -> Scene:
    return sorted_in_any_pose(d, 0.6, lambda: (d.angle(), False))


@task(
    "Sorted by shape, mirrored or not, the objects fall into groups with the same numbers of "
    "members.",
    "shape flip count",
    agree(members_per_class(partial(same_shape, flip=True))),
    departures=(UNLIKE, SIZE_BY_PANEL),
)
def task_flip_count_1(d: Draw) -> Scene:
    return sorted_in_any_pose(d, d.by(0.6, 0.45), lambda: (0, d.chance()))


def sorted_by_colour(d: Draw, census: Census, largest: float) -> Scene:
    size = d.per(lambda: d.uniform(largest / 2, largest), "problem", gen="object")
    tint = tints(d, d.by("", "saturation value"))

    def scene(odd: bool) -> list[Shape]:
        colours = repeated(map(tint, d.hues(len(census[d.panel]))), census[d.panel])
        return scatter(d, [Shape(d.contour(), size(), colour) for colour in colours])

    return scene


@task(
    "Sorted by colour, the objects fall into groups with the same numbers of members.",
    "colour count",
    agree(members_per_class(same_colour)),
    departures=(DRAWN_ALIKE, "The odd counts are never the rule's in another order."),
)
def task_color_count_1(d: Draw) -> Scene:
    classes = d.integer(2, 4)
    total = total_of(d, classes, d.by(2, 3))
    return sorted_by_colour(d, other_members(d, total, classes), 0.45 / sqrt(total))


@task(
    "There are equally many different colours.",
    "colour count",
    agree(number_of_classes(same_colour)),
)
def task_color_count_2(d: Draw) -> Scene:
    census = other_classes(d, d.by(4, 5), partial(under_twice, d))
    total = sum(census[0])
    return sorted_by_colour(d, census, 0.9 / d.by(total, sqrt(3 * total)))
