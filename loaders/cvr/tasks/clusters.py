"""Tasks about groups of touching objects: how many there are, how large, and who belongs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import combinations_with_replacement
from math import sqrt

from sightbench.loaders.cvr.grammar import (
    PIXEL,
    ROOMY,
    Contour,
    Draw,
    Panel,
    Scene,
    Shape,
    agree,
    chain,
    groups,
    holds,
    require,
    same_grouping,
    same_shape,
    scatter,
    tally,
    task,
)
from sightbench.loaders.cvr.grammar.declaration import Check
from sightbench.loaders.cvr.tasks._classes import distinct
from sightbench.loaders.cvr.tasks._nesting import ALL_ROOMY, CLEAR_OF_WALLS, SMALL_FINE, nest

APART = 4 * PIXEL

VERIFIED = "Members of a group share a pixel, and different groups are four or more pixels apart."
OF_A_KIND = (
    VERIFIED,
    "Different contours are visibly unlike, and the smallest objects are larger so that it shows.",
    "The sizes of the groups never set one panel against the other three.",
)


@cache
def partitions(total: int, parts: int, least: int, most: int) -> list[tuple[int, ...]]:
    """Every ascending list of `parts` numbers from `least` to `most` that adds up to `total`."""
    lists = combinations_with_replacement(range(least, most + 1), parts)
    return [members for members in lists if sum(members) == total]


def scattered_clusters(d: Draw, members: Sequence[int], shape: Callable[[], Shape]) -> list[Shape]:
    """A cluster of new shapes for each number. The largest, the hardest to place, goes first."""
    chains = [chain(d, [shape() for _ in range(n)]) for n in sorted(members, reverse=True)]
    return scatter(d, chains, gap=APART)


def object_count(panel: Panel) -> dict[str, int]:
    return {"objects": len(panel)}


def group_sizes(panel: Panel) -> tuple[int, ...]:
    return tally(panel.clusters)


def has_loner(panel: Panel) -> bool:
    return group_sizes(panel)[0] == 1


@task(
    "All the objects are joined in one group.",
    "contact",
    holds(lambda panel: len(panel.clusters) == 1, rivals=object_count),
    exempt={"components": "The rule is that the ink forms one component."},
    departures=(VERIFIED, "The number of objects never sets one panel against the other three."),
)
def task_contact_contact_1(d: Draw) -> Scene:
    colour = d.per(d.colour, "problem", gen="object")
    counts = d.balanced(lambda odd: d.integer(*d.by((3, 6), (4, 8))))

    def scene(odd: bool) -> list[Shape]:
        count = counts[d.panel]
        joined = max(1, d.integer(0, count - 1)) if odd else count
        scale = d.by(count, sqrt(3 * count))
        return scattered_clusters(
            d,
            [joined] + [1] * (count - joined),
            lambda: Shape(d.contour(SMALL_FINE), d.uniform(0.45, 0.9) / scale, colour()),
        )

    return scene


@task(
    "Every object touches another.",
    "contact",
    holds(lambda panel: not has_loner(panel), rivals=object_count),
    departures=(VERIFIED, "The number of objects is drawn alike for all four panels."),
)
def task_contact_contact_2(d: Draw) -> Scene:
    count = d.integer(*d.by((2, 4), (3, 5)))
    totals = d.balanced(lambda odd: d.integer(2 * count, 3 * count - 2))
    factor, contour, colour = (
        d.per(partial(d.uniform, 0.5, 1), "problem", gen="object"),
        d.per(partial(d.contour, SMALL_FINE), "problem", gen="object"),
        d.per(d.colour, "problem", gen="object"),
    )

    def scene(odd: bool) -> list[Shape]:
        total, loners = totals[d.panel], int(odd)
        (members,) = partitions(total - loners, count - loners, 2, 3)
        return scattered_clusters(
            d,
            [*members, *[1] * loners],
            lambda: Shape(contour(), 0.45 / sqrt(total) * factor(), colour()),
        )

    return scene


def size_among(d: Draw, total: int, least: float = 0.225) -> Callable[[], float]:
    return lambda: d.uniform(least, 0.45) / sqrt(total)


@task(
    "The groups of touching objects have the same numbers of members.",
    "contact count",
    agree(group_sizes),
    departures=(
        VERIFIED,
        "The rule's list of sizes and the odd one are drawn alike, with 1 to 4 members a group, so "
        "an isolated object does not mark the odd panel.",
    ),
)
def task_contact_count_1(d: Draw) -> Scene:
    count = d.integer(2, d.by(4, 5))
    total = sum(d.integer(2, 3) for _ in range(count))
    members = d.sample(partitions(total, count, 1, 4), 2)
    size = d.per(size_among(d, total), "problem", gen="object")
    colour = d.per(d.colour, "panel", gen="object")
    return lambda odd: scattered_clusters(
        d, members[odd], lambda: Shape(d.contour(SMALL_FINE), size(), colour())
    )


@task(
    "There are equally many groups of touching objects, counting a lone object as a group.",
    "contact count",
    agree(lambda panel: len(panel.clusters), rivals=lambda panel: {"loner": has_loner(panel)}),
    exempt={"components": "Each group is one component."},
    departures=(VERIFIED, "No panel is the only one with a lone object, or the only one without."),
)
def task_contact_count_2(d: Draw) -> Scene:
    counts = d.sample((2, 3, 4), 2)
    total = d.integer(max(counts), 2 * max(counts) - 1)
    members = d.balanced(lambda odd: d.split(total, counts[odd]), lambda split: 1 in split)
    size = d.per(size_among(d, total), "problem", gen="object")
    contour, colour = d.per(d.contour, "panel"), d.per(d.colour, "panel", gen="object")
    return lambda odd: scattered_clusters(
        d, members[d.panel], lambda: Shape(contour(), size(), colour())
    )


def grouped_by_shape(turn: bool = False, flip: bool = False) -> Check:
    alike = partial(same_shape, turn=turn, flip=flip)
    return holds(
        lambda panel: same_grouping(panel.clusters, groups(panel, alike)),
        rivals=lambda panel: {"group sizes": group_sizes(panel)},
    )


def clusters_of_a_kind(d: Draw, turn: bool = False, flip: bool = False) -> Scene:
    count = d.integer(3, 4)
    total = d.integer(count + 1, 2 * count - 1)
    members = d.balanced(lambda odd: sorted(d.split(total, count), reverse=True))
    size = d.per(size_among(d, total, 0.3), "problem", gen=None if turn or flip else "object")
    colour = d.per(d.colour, "problem", gen="object")

    def copy(contour: Contour, rank: int) -> Shape:
        mirrored = flip and (rank == 1 or (rank > 1 and d.chance()))
        return Shape(contour, size(), colour(), d.angle() if turn else 0, mirrored)

    def scene(odd: bool) -> list[Shape]:
        kinds = [
            d.shuffled(copy(contour, rank) for rank in range(n))
            for contour, n in zip(
                distinct(d, count, flip, SMALL_FINE), members[d.panel], strict=True
            )
        ]
        if odd:
            first = d.choice([kind for kind in kinds if len(kind) > 1])
            second = d.choice([kind for kind in kinds if kind is not first])
            first[0], second[0] = second[0], first[0]
        return scatter(d, [chain(d, d.shuffled(kind)) for kind in kinds], gap=APART)

    return scene


@task(
    "Objects are in one touching group exactly when they have the same shape.",
    "shape contact",
    grouped_by_shape(),
    departures=OF_A_KIND,
)
def task_shape_contact_5(d: Draw) -> Scene:
    return clusters_of_a_kind(d)


@task(
    "Objects are in one touching group exactly when they have the same shape, however turned.",
    "shape rotation contact",
    grouped_by_shape(turn=True),
    departures=(*OF_A_KIND, "Objects are placed by their turned outlines, and stay in the frame."),
)
def task_rot_contact_2(d: Draw) -> Scene:
    return clusters_of_a_kind(d, turn=True)


@task(
    "Objects are in one touching group exactly when they have the same shape, mirrored or not.",
    "shape flip contact",
    grouped_by_shape(flip=True),
    departures=(
        *OF_A_KIND,
        "Every repeated contour is asymmetric and appears both ways round, so mirroring matters "
        "in every panel.",
    ),
)
def task_flip_contact_2(d: Draw) -> Scene:
    return clusters_of_a_kind(d, flip=True)


def containers_touch(panel: Panel) -> bool:
    containers = {container for container, _ in panel.nested}
    require(group_sizes(panel) == (2, 2) and len(containers) == 2, "not two pairs")
    return any(set(pair) == containers for pair in panel.clusters)


@task(
    "The two containers always touch each other, or each always touches an empty object.",
    "inside contact",
    agree(containers_touch),
    departures=(
        ALL_ROOMY,
        CLEAR_OF_WALLS,
        "The two pairs are scattered, not put left and right, so that they fit the frame and "
        "touching containers have no side of their own.",
    ),
)
def task_inside_contact(d: Draw) -> Scene:
    colour, together = d.per(d.colour, "problem", gen="object"), d.chance()

    def blob(size: float) -> Shape:
        return Shape(d.contour(ROOMY), size, colour())

    def scene(odd: bool) -> list[Shape]:
        pairs = [chain(d, [blob(d.uniform(0.159, 0.318)) for _ in range(2)]) for _ in range(2)]
        for pair, k in ((pairs[0], 0), (pairs[together == odd], 1)):
            pair.append(nest(d, pair[k], [blob(pair[k].size * d.uniform(0.25, 0.4))])[1])
        return scatter(d, pairs, gap=APART)

    return scene
