"""Tasks whose rule compares the sizes of a few objects."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import permutations

from sightbench.loaders.cvr.grammar import (
    Draw,
    Panel,
    Scene,
    Shape,
    agree,
    capped,
    cluster,
    holds,
    negligible,
    require,
    same_angle,
    same_shape,
    same_size,
    scatter,
    stagger,
    task,
    turn_between,
)
from sightbench.loaders.cvr.tasks._classes import (
    ASYMMETRIC,
    PAIR_GAP,
    SIZES_APART,
    UNLIKE,
    distinct,
    lopsided,
    size_classes,
    size_ladder,
    with_mean,
)

ONE_TOTAL = "Sizes add up to U(0.65, 0.95) in every panel, so that ink does not mark the odd one."


def smallest_first(panel: Panel, count: int) -> list[Shape]:
    """The panel's objects, which must be `count` of plainly different sizes."""
    classes = size_classes(panel)
    require(len(classes) == len(panel) == count)
    return [shape for (shape,) in classes]


def smaller_of_two(panel: Panel) -> Shape:
    small, large = smallest_first(panel, 2)
    require(not same_shape(small, large))
    return small


@task(
    "Of two shapes, the same one is always the smaller.",
    "size shape",
    agree(smaller_of_two, same_shape),
    departures=(
        UNLIKE,
        "Both objects stay in the frame, and their order is random in both splits.",
    ),
)
def task_size_size_1(d: Draw) -> Scene:
    contours, colour = distinct(d, 2), d.per(d.colour, "panel", gen="object")
    axis, scale = d.choice("xy"), d.by(1, 1.5)

    def scene(odd: bool) -> list[Shape]:
        small = d.uniform(0.1, 0.25)
        sizes = capped([scale * small, scale * d.uniform(small + 0.15, 0.4)], 0.94)
        pair = [Shape(contours[k ^ odd], size, colour()) for k, size in enumerate(sizes)]
        pair = stagger(d, d.shuffled(pair), axis if d.gen else "x")
        return pair if d.gen else stagger(d, d.shuffled(pair), "y", across="keep")

    return scene


def sizes_among_three(panel: Panel) -> int:
    require(len(panel) == 3)
    return len(size_classes(panel))


def trios(d: Draw, kinds: list[str]) -> Scene:
    """Three objects in each panel, with sizes of the kind that is listed for that panel."""
    contour = d.per(d.contour, "problem", gen="object")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        factor, first, second = d.uniform(1.5, 3), d.uniform(1 / 3, 2 / 3), d.uniform(1 / 3, 2 / 3)
        ratios = {
            "equal": (1, 1, 1),
            "one larger": (factor, 1, 1),
            "one smaller": (1, 1, first),
            "different": (1, first, first * second),
        }[kinds[d.panel]]
        scale = d.uniform(0.65, 0.95) / sum(ratios)
        return scatter(d, [Shape(contour(), scale * ratio, colour()) for ratio in ratios])

    return scene


@task(
    "Exactly two of the three objects are equal in size.",
    "size",
    holds(lambda panel: sizes_among_three(panel) == 2),
    departures=ONE_TOTAL,
)
def task_size_size_2(d: Draw) -> Scene:
    return trios(d, ["one larger", "one larger", "one smaller", d.choice(("equal", "different"))])


@task(
    "No two of the three objects are equal in size.",
    "size",
    holds(lambda panel: sizes_among_three(panel) == 3),
    departures=ONE_TOTAL,
)
def task_size_size_3(d: Draw) -> Scene:
    other = d.choice(("equal", "equal", "one larger", "one smaller"))
    return trios(d, ["different"] * 3 + [other])


def half_the_size(panel: Panel) -> bool:
    small, large = smallest_first(panel, 2)
    return negligible(small.size / large.size - 1 / 2, 1e-6, 1 / 6, "a change of ratio")


@task(
    "One object is half the size of the other.",
    "size",
    holds(half_the_size),
    departures="Sizes are limited, alike in all four panels, so that the odd pair always fits.",
)
def task_size_size_4(d: Draw) -> Scene:
    contour = d.per(d.contour, "problem", gen="object")
    colour = d.per(d.colour, "panel", gen="object")
    other = d.choice((4 / 5, 2 / 3, 1 / 4, 1 / 5))
    least, most = d.by((0.25, 0.5), (0.3, min(0.6, 0.9 / (1 + other))))

    def scene(odd: bool) -> list[Shape]:
        large = d.uniform(least, most)
        sizes = (large, large * (other if odd else 1 / 2))
        return scatter(d, [Shape(contour(), size, colour()) for size in sizes])

    return scene


def twins_by_size(panel: Panel) -> list[Shape]:
    """A small and a large object if twins are equal in size, and nothing if they are unequal."""
    classes = size_classes(panel)
    require(list(map(len, classes)) == [2, 2])
    small, large = classes
    if same_shape(small[0], small[1]):
        require(same_shape(large[0], large[1]) and not same_shape(small[0], large[0]))
        return [small[0], large[0]]
    require(same_shapes(small, large))
    return []


def same_shapes(ours: list[Shape], theirs: list[Shape]) -> bool:
    return all(any(same_shape(a, b) for b in theirs) for a in ours)


def same_assignment(ours: list[Shape], theirs: list[Shape]) -> bool:
    """Either both mix their sizes, or neither does and no shape changes from small to large."""
    if ours and theirs:
        return not (same_shape(ours[0], theirs[1]) and same_shape(ours[1], theirs[0]))
    return not ours and not theirs


@task(
    "Among two pairs of twins, the large and the small size are shared out in the same way.",
    "size shape",
    agree(twins_by_size, same_assignment),
    departures=UNLIKE,
)
def task_size_shape_1(d: Draw) -> Scene:
    contours = d.per(lambda: distinct(d, 2), "problem", gen="panel")
    colour = d.per(d.colour, "panel", gen="object")
    matched, exchanged, mixed = (0, 0, 1, 1), (1, 1, 0, 0), (0, 1, 0, 1)
    usual, other = d.choice([(matched, d.by(exchanged, mixed)), (mixed, matched)])

    def scene(odd: bool) -> list[Shape]:
        large = d.uniform(*d.by((0.146, 0.2925), (0.159, 0.318)))
        sizes = capped([large] * 2 + [large * d.uniform(1 / 3, 2 / 3)] * 2)
        objects = zip(other if odd else usual, sizes, strict=True)
        return scatter(d, [Shape(contours()[k], size, colour()) for k, size in objects])

    return scene


def larger_two(panel: Panel) -> list[Shape]:
    require(len(panel) == 4)
    _, small, *large = sorted(panel, key=lambda shape: shape.size)
    require(not same_size(small, large[0]))
    return large


def size_comparisons(panel: Panel) -> dict[Hashable, bool]:
    return {(a.contour, b.contour): a.size < b.size for a, b in permutations(panel, 2)}


@task(
    "Of four shapes, the same two are always the larger ones.",
    "size shape",
    agree(larger_two, same_shapes, rivals=size_comparisons),
    departures=(
        UNLIKE,
        "No comparison of two shapes singles out a rule panel. Reversing both pairs in only some "
        "rule panels always makes one that does, so neither split reverses them.",
        "As nothing marks the pairs, both large objects exceed both small ones by 25% or more.",
    ),
)
def task_size_shape_2(d: Draw) -> Scene:
    contours, colour = distinct(d, 4), d.per(d.colour, "panel", gen="object")

    def pair() -> tuple[float, float]:
        if d.gen:
            return (large := d.uniform(0.159, 0.318)) * d.uniform(1 / 3, 2 / 3), large
        return (small := d.uniform(0.05, 0.125)), d.uniform(small + 0.075, 0.2)

    def four() -> tuple[float, ...]:
        return d.until(lambda: pair() + pair(), lambda s: 1.25 * max(s[::2]) < min(s[1::2]))

    def no_rival(rule: list[tuple[float, ...]]) -> bool:
        """Whether no rule panel is alone in how it ranks the two small or the two large."""
        return 2 not in (sum(s[0] < s[2] for s in rule), sum(s[3] < s[1] for s in rule))

    sizes = d.until(lambda: [four() for _ in range(3)], no_rival)
    *kept, small, large = four()
    sizes.append((*kept, large, small))
    return lambda odd: scatter(
        d, [Shape(*both, colour()) for both in zip(contours, sizes[d.panel], strict=True)]
    )


def three_steps(d: Draw) -> tuple[float, float, float]:
    """A small, a middle and a large size."""
    large = d.uniform(0.245, 0.367)
    middle = large * d.uniform(2 / 3, 3 / 4)
    return middle * d.uniform(2 / 3, 3 / 4), middle, large


def turns_clockwise_as_it_grows(panel: Panel) -> bool:
    small, middle, large = smallest_first(panel, 3)
    step = turn_between(small, middle)
    require(same_angle(step, turn_between(middle, large)) and not same_angle(step, 0, period=180))
    return step < 180


@task(
    "From the smallest copy to the largest, each is turned further clockwise by the same angle.",
    "size rotation",
    holds(turns_clockwise_as_it_grows),
    departures=(
        "The middle copy faces any way, so no single object's orientation tells the answer.",
        "Objects are placed by their turned outlines.",
        ASYMMETRIC,
    ),
)
def task_size_rot(d: Draw) -> Scene:
    contour = d.per(lambda: lopsided(d), "problem", gen="panel")
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        start, step = d.angle(), d.uniform(30, 90) * (-1 if odd else 1)
        sizes = enumerate(three_steps(d))
        return scatter(d, [Shape(contour(), size, colour(), start + k * step) for k, size in sizes])

    return scene


def mirrored_by_size(panel: Panel) -> bool:
    small, middle, large = smallest_first(panel, 3)
    return same_shape(middle.mirrored(90), large) and same_shape(middle.mirrored(0), small)


@task(
    "The largest copy mirrors the middle one left to right, and the smallest top to bottom.",
    "size flip",
    holds(mirrored_by_size),
    departures=ASYMMETRIC,
)
def task_size_flip_1(d: Draw) -> Scene:
    colour = d.per(d.colour, "panel", gen="object")

    def scene(odd: bool) -> list[Shape]:
        contour = lopsided(d)
        poses = [(180, True), (0, False), (0, True)][:: -1 if odd else 1]
        objects = zip(three_steps(d), poses, strict=True)
        return scatter(d, [Shape(contour, size, colour(), *pose) for size, pose in objects])

    return scene


def ranks_in_contact(panel: Panel) -> list[list[int]]:
    require(len(panel) == 4 and len(panel.contacts) == len(panel.clusters) == 2)
    rank = {shape: k for k, equals in enumerate(size_classes(panel)) for shape in equals}
    return sorted(sorted(rank[shape] for shape in pair) for pair in panel.contacts)


@task(
    "The two touching pairs combine the same ranks of size.",
    "size contact",
    agree(ranks_in_contact),
    departures=(
        SIZES_APART,
        "Size ratios and total size come from the same ranges in rule and odd panels.",
        "Both pairs truly touch, and lie at least five pixels from each other.",
    ),
)
def task_size_contact(d: Draw) -> Scene:
    contour, colour = d.per(d.contour, "problem", gen="object"), d.colour()
    patterns = ("1111", "1122", "1212", "3321", "1132", "2231", "1234", "1324", "1423")
    usual, other = d.sample(patterns, 2)

    def scene(odd: bool) -> list[Shape]:
        ranks = list(map(int, other if odd else usual))
        ladder = size_ladder(d, max(ranks), span=2.5)
        mean = d.uniform(*d.by((0.12, 0.21), (0.16, 0.22)))
        sizes = with_mean([ladder[rank - 1] for rank in ranks], mean)
        shapes = [Shape(contour(), size, colour) for size in sizes]
        return stagger(d, [cluster(d, shapes[:2]), cluster(d, shapes[2:])], gap=PAIR_GAP)

    return scene
