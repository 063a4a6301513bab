"""Tasks about objects in lines, rows and columns, and about how many there are."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain, combinations, permutations
from math import dist, sqrt
from operator import gt, itemgetter

import numpy as np

from sightbench.loaders.cvr.grammar import (
    PIXEL,
    Draw,
    Panel,
    Scene,
    Shape,
    agree,
    agree_on_one,
    holds,
    less,
    place,
    ranked,
    require,
    same_size,
    scatter,
    stagger,
    tally,
    task,
)
from sightbench.loaders.cvr.tasks.arrangements import COARSER, IN_FRAME, Group, contour_for, copies


def swapped(shapes: Iterable[Shape], when: bool) -> Group:
    """Upright shapes with the x and y of their centres exchanged, if `when` is true."""
    return [s.shifted(s.row - s.column, s.column - s.row) if when else s for s in shapes]


def lines_of(panel: Panel) -> list[Group]:
    """The rows from the top down or the columns from left to right, whichever are fewer."""
    by_row: dict[int, Group] = {}
    by_column: dict[int, Group] = {}
    for shape in panel:
        by_row.setdefault(shape.row, []).append(shape)
        by_column.setdefault(shape.column, []).append(shape)
    require(len(by_row) != len(by_column), "as many rows as columns")
    found = min(by_row, by_column, key=len)
    return [found[line] for line in ranked(found, key=float, margin=6)]


def in_columns(d: Draw, stacks: list[Group], as_rows: bool) -> Group:
    """Each stack of equally large objects in a column of its own, from left to right."""
    heads = stagger(d, [stack[0] for stack in stacks], gap=3 * PIXEL)
    placed = [stagger(d, stack, "y", head.x) for stack, head in zip(stacks, heads, strict=True)]
    return swapped(chain(*placed), as_rows)


def most_in_line(panel: Panel) -> int:
    points = np.array([complex(shape.column, shape.row) for shape in panel])
    offsets = points - points[:, None]
    directions = offsets.conj() / (abs(offsets) + np.eye(len(points)))
    misses = abs((directions[:, :, None] * offsets[:, None]).imag)[~np.eye(len(points), dtype=bool)]
    counts = (misses <= 1).sum(axis=1)
    most, best = int(counts.max()), misses[counts.argmax()]
    others = best > 1
    require(best[others].min(initial=99) * PIXEL >= 0.7 * panel[0].size, "an object near the line")
    rival = ((misses <= 1.5).sum(axis=1) >= most) & (misses[:, others] <= 1).any(axis=1)
    require(not rival.any() and (misses <= 3).sum(axis=1).max() == most, "a rival line")
    return most


@task(
    "Equally many objects lie on one straight line.",
    "position count",
    agree(most_in_line),
    departures=(
        IN_FRAME,
        "Distractors keep off the line and form no rival to it.",
        "Distractors fill each panel up to a total that says nothing of the line's count.",
        COARSER,
    ),
)
def task_pos_count_2(d: Draw) -> Scene:
    counts, make = d.sample(d.by(range(3, 7), range(5, 9)), 2), copies(d)
    totals = d.balanced(lambda _: max(counts) + d.integer(*d.by((1, 2), (3, 4))))

    def scene(odd: bool) -> Group:
        count, total = counts[odd], totals[d.panel]
        size = d.uniform(0.082, 0.108) if d.gen else d.uniform(0.45, 0.8) / total
        shapes, slope = make(total, size), d.uniform(-1, 1)
        line = place(d, [s.at(s.x, slope * (s.x - 0.5)) for s in stagger(d, shapes[:count])])
        points, edge = [complex(*shape.centre) for shape in line], size / 2 + 2 * PIXEL
        ends = [(points[0], points[-1], 0.7 * size + 2 * PIXEL)]
        while len(points) < total:
            avoided = ends + [(a, b, 3 * PIXEL) for a, b in combinations(points, 2) if count < 5]
            points.append(free_point(d, edge, points, avoided))
        rest = [s.at(p.real, p.imag) for s, p in zip(shapes[count:], points[count:], strict=True)]
        return swapped(line + rest, d.chance())

    return scene


def free_point(
    d: Draw, edge: float, taken: list[complex], avoided: list[tuple[complex, complex, float]]
) -> complex:
    """A place with `edge` of room around it, and off each line through two points by a margin."""

    def free(point: complex) -> bool:
        for a, b, margin in avoided:
            if abs(((point - a) / (b - a)).imag) * abs(b - a) < margin:
                return False
        return all(max(abs((point - p).real), abs((point - p).imag)) > 2 * edge for p in taken)

    return d.until(lambda: complex(d.uniform(edge, 1 - edge), d.uniform(edge, 1 - edge)), free)


def second_side_has_more(panel: Panel) -> bool:
    coordinates = zip(*[shape.centre for shape in panel], strict=True)
    clear = [0.09 + shape.size / 2 for shape in panel]
    parted = [axis for axis in coordinates if all(map(gt, [abs(at - 0.5) for at in axis], clear))]
    require(len(parted) == 1, "unclear sides")
    second = sum([at > 0.5 for at in parted[0]])
    return less(len(panel) - second, second, 1)


@task(
    "The right side holds more objects than the left, or the bottom more than the top.",
    "position count",
    holds(second_side_has_more),
    departures=(
        "Every object keeps the size that it was placed with.",
        "Each side has its own range of sizes, so that the ink seldom leans to the fuller side.",
        COARSER,
    ),
)
def task_pos_count_1(d: Draw) -> Scene:
    as_rows, colour = d.gen and d.chance(), d.per(d.colour, "panel", gen="object")
    choices = d.by(range(3, 8), range(6, 11))
    counts = d.balanced(lambda odd: sorted(d.sample(choices, 2), reverse=odd), lambda n: sum(n))

    def side(count: int, most: int, left: float) -> Group:
        scale = d.uniform(0.3, 0.85) / sqrt(most * d.by(count, 4.2))
        sizes = [max(0.04, scale * d.uniform(0.85, 1.15)) for _ in range(count)]
        shapes = [Shape(contour_for(d, size), size, colour()) for size in sizes]
        return scatter(d, shapes, (left, 0, left + 0.4, 1))

    def scene(odd: bool) -> Group:
        left, right = counts[d.panel]
        most = max(left, right)
        return swapped(side(left, most, 0) + side(right, most, 0.6), as_rows)

    return scene


def ranks_by_height(panel: Panel) -> dict[int, int]:
    across = ranked(panel, lambda shape: shape.x, 0.06)
    return dict(enumerate(map(across.index, ranked(panel, lambda shape: shape.y, 0.06))))


@task(
    "The lowest object, or the one at some other height rank, keeps its rank from the left.",
    "position",
    agree_on_one(ranks_by_height),
    departures=(
        "The odd panel's other objects are shuffled too, and no other pair of ranks singles out "
        "a panel.",
        "Heights differ by at least 0.08.",
    ),
)
def task_pos_pos_4(d: Draw) -> Scene:
    count, as_rows = d.integer(3, 4), d.gen and d.chance()
    height, rank = d.by(count - 1, d.choice((0, count - 2, count - 1))), d.integer(0, count - 1)
    contour, colour = d.contour(), d.per(d.colour, "panel", gen="object")
    every = list(permutations(range(count)))
    keeping = [order for order in every if order[rank] == height]

    def orders() -> list[tuple[int, ...]]:
        usual = d.sample(keeping, 3) if count == 4 else [d.choice(keeping)] * 3
        return [*usual, d.choice([order for order in every if order not in keeping])]

    chosen = d.until(
        orders, lambda four: all(at[:3].count(at[3]) != 2 for at in zip(*four, strict=True))
    )

    def scene(odd: bool) -> Group:
        size = d.uniform(0.4, 0.8) / count
        edge, one = max(0.1, size / 2 + 2 * PIXEL), Shape(contour, size)
        heights = d.spaced(count, edge, 1 - edge, max(0.09, size / 3))
        shapes = [one.but(colour=colour()).at(0.5, heights[k]) for k in chosen[d.panel]]
        return swapped(stagger(d, shapes, across="keep"), as_rows)

    return scene


@task(
    "The objects stand in equally many columns, or rows.",
    "position count",
    agree(lambda panel: len(lines_of(panel))),
    departures=(
        "The number and size of the objects do not depend on the number of columns, which "
        "therefore hold two to seven objects each.",
        COARSER,
    ),
)
def task_pos_count_3(d: Draw) -> Scene:
    counts = d.sample(d.by(range(3, 7), range(6, 11)), 2)
    as_rows, make = d.gen and d.chance(), copies(d)
    totals = d.balanced(lambda _: round(max(counts) * d.uniform(*d.by((2.9, 3.5), (2.1, 2.9)))))

    def scene(odd: bool) -> Group:
        spare = d.sample(list(range(counts[odd])) * 5, totals[d.panel] - 2 * counts[odd])
        size = d.uniform(*d.by((0.072, 0.108), (0.047, 0.07)))
        return in_columns(d, [make(2 + spare.count(k), size) for k in range(counts[odd])], as_rows)

    return scene


@task(
    "The number of objects is even in every panel, or odd in every panel.",
    "count",
    agree(lambda panel: len(panel) % 2),
    departures=(IN_FRAME, "Either parity can be the rule in the standard split too.", COARSER),
)
def task_count_count(d: Draw) -> Scene:
    shift, shifted_one = d.by(1, d.sign()), d.chance()
    evens = d.shuffled(d.by((2, 4, 6, 8), (6, 8, 10, 12)))
    counts = [even + shift * ((k == 3) == shifted_one) for k, even in enumerate(evens)]
    most, make = max(counts), copies(d)
    size = d.per(lambda: d.uniform(0.45, 0.85) / d.by(most, sqrt(3 * most)), "problem", "object")
    return lambda odd: scatter(d, [make(1, size())[0] for _ in range(counts[d.panel])])


def first_pair_is_closer(panel: Panel) -> bool:
    pairs = lines_of(panel)
    require(tally(pairs) == (2, 2), "not two pairs")
    first, second = (dist(a.centre, b.centre) for a, b in pairs)
    return less(first, second, 0.1)


@task(
    "The upper pair, or the left one, is closer together than the other.",
    "position",
    holds(first_pair_is_closer),
    departures="The two distances differ by at least 0.1.",
)
def task_pos_pos_3(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> Group:
        shapes = [Shape(d.contour(), d.uniform(0.133, 0.267), colour()) for _ in range(4)]
        pairs = shapes[:2], shapes[2:]
        least = max(a.size + b.size for a, b in pairs) / 2 + 4 * PIXEL
        spans = d.spaced(2, least, 1 - least, 0.11)[:: -1 if odd else 1]
        spread_out = [[a, b.at(a.x + span, a.y)] for (a, b), span in zip(pairs, spans, strict=True)]
        return swapped(stagger(d, spread_out, "y"), d.gen)

    return scene


def sum_line(panel: Panel) -> int | None:
    found = lines_of(panel)
    require(len(found) == 3, "not three lines")
    return next((k for k, line in enumerate(found) if 2 * len(line) == len(panel)), None)


def same_sum_line(first: int | None, second: int | None) -> bool:
    require(first is not None and second in (first, None), "another line is the sum")
    return first == second


@task(
    "The same one of three columns, or rows, holds as many objects as the other two together.",
    "position count",
    agree(sum_line, same_sum_line),
    departures=(
        "No column of the odd panel is the sum of the others, no count singles out a "
        "panel, and no object is under seven pixels wide.",
        COARSER,
    ),
)
def task_pos_count_4(d: Draw) -> Scene:
    position, as_rows = d.by(2, d.integer(0, 2)), d.gen and d.chance()
    colour = d.per(d.colour, "panel")
    makers = [copies(d, colour) for _ in range(3)]

    def some_counts(odd: bool) -> list[int]:
        counts = [d.integer(*d.by((1, 4), (3, 6))) for _ in range(2)]
        counts.insert(position, max(1, sum(counts) + odd * d.sign() * d.integer(1, 2)))
        clear = sum(counts) > 3 and (2 * max(counts) != sum(counts)) == odd
        return counts if clear else some_counts(odd)

    dealt = d.balanced(some_counts, lambda n: sum(n), *map(itemgetter, range(3)))

    def scene(odd: bool) -> Group:
        counts = dealt[d.panel]
        room = d.by(0.8 / sum(counts), 1 / max(counts) - 3 * PIXEL)
        size = max(0.047, room * d.uniform(d.by(0.5, 0.7), 1))
        stacks = [make(count, size) for make, count in zip(makers, counts, strict=True)]
        return in_columns(d, stacks, as_rows)

    return scene


def size_mapping(panel: Panel) -> list[int]:
    pairs = ranked(lines_of(panel), lambda pair: pair[0].size, 0.05)
    require(tally(pairs) == (2, 2, 2), "not three pairs")
    right = ranked([pair[1] for pair in pairs], lambda shape: shape.size, 0.05)
    require(all(map(same_size, [pair[0] for pair in pairs], right)), "other sizes on the right")
    return [right.index(pair[1]) for pair in pairs]


@task(
    "The small, middle and large object on the left each face the same size rank on the right.",
    "size position",
    agree(size_mapping),
    departures=IN_FRAME,
)
def task_size_size_5(d: Draw) -> Scene:
    mappings = d.sample(permutations(range(3)), 2)
    colour = d.per(d.colour, "panel", gen="object")

    def row(left: float, right: float) -> Group:
        contour = d.per(d.contour, "problem", gen="object")
        return [Shape(contour(), left, colour()), Shape(contour(), right, colour()).at(1, 0.5)]

    def scene(odd: bool) -> Group:
        sizes = d.spaced(3, *d.by((0.08, 0.24, 0.053), (0.09, 0.27, 0.06)))
        pairs = [row(size, sizes[k]) for size, k in zip(sizes, mappings[odd], strict=True)]
        return stagger(d, d.shuffled(pairs) if d.gen else pairs, "y")

    return scene
