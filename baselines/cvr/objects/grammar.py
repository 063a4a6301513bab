"""The words from which every hypothesis is put together.

A *statistic* sums up one of the `ATTRIBUTES` over one of the `SUBSETS` of a panel's objects, or
one of the `RELATIONS` over the pairs that one of the `LINKS` picks. A *matching* pairs off the
objects of two panels by one or two `FEATURES`, and says how well that goes. Each term's name is
also the text that stands for it in a learned rule.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sightbench.baselines.cvr.objects.scene import Array, Scene, unit

Term = Callable[[Scene], Array]

# Ways in which objects fall into groups. Each links an object to all of its group.
GROUPS: dict[str, Term] = {
    "shape": lambda s: s.grouped(s.shapes.any_pose < 0.9),
    "exact outline": lambda s: s.grouped(s.shapes.any_pose < 0.3),
    "hue": lambda s: s.grouped(abs(s.change(s.hue)) < 0.3),
    "size": lambda s: s.grouped(abs(s.change(s.size)) < 0.1),
    "column": lambda s: s.grouped(abs(s.step.real) < 2),
    "row": lambda s: s.grouped(abs(s.step.imag) < 2),
    "touching group": lambda s: s.grouped(s.touching),
}


def _leads(group: Term) -> Term:
    """Picks one object of each group."""
    return lambda s: s.total(s[group] & (s.j < s.i)) == 0


def _members(group: Term) -> Term:
    return lambda s: s.total(s[group])


def _fellows(group: Term) -> Term:
    return lambda s: s[group] & s.distinct


def _rank(values: Term, group: str) -> Term:
    """How many groups come before an object's own, among objects that are nested as deep."""
    same = GROUPS[group]
    return lambda s: s.total(
        ((s.change(values(s)) < 0) & s.peers & ~s[same]) / s.total(s[same] & s.peers).clip(1)[s.j]
    )


def _wholly_before(values: Term) -> Term:
    return lambda s: s.total(-s.change(values(s)) > (s.width[s.i] + s.width[s.j]) / 2 - 1)


def _end(values: Term) -> Term:
    """The objects that no other comes clearly before."""
    return lambda s: values(s) <= values(s)[s.lowest(values(s))] + 1.5


def _middle(values: Term) -> Term:
    return lambda s: ~_end(values)(s) & ~_end(lambda s: -values(s))(s)


def _next(values: Term) -> Term:
    return lambda s: s.least(s.change(values(s)), s.peers & (s.change(values(s)) > 0))


def _x(s: Scene) -> Array:
    return s.x


def _y(s: Scene) -> Array:
    return s.y


def _width(s: Scene) -> Array:
    return s.width


def _contents(s: Scene) -> Array:
    return s.total(s.container[s.j] == s.i)


ATTRIBUTES: dict[str, Term] = {
    **{f"number sharing the {name}": _members(g) for name, g in GROUPS.items()},
    "number of contents": _contents,
    "number of contacts": lambda s: s.total(s.touching),
    "depth of nesting": lambda s: s.depth,
    "size": lambda s: s.size,
    "area": lambda s: np.log(s.radius),
    "size rank": _rank(_width, "size"),
    "rank from the left": _rank(_x, "column"),
    "rank from the top": _rank(_y, "row"),
    "number wholly to the left": _wholly_before(_x),
    "number wholly above": _wholly_before(_y),
    "horizontal position": _x,
    "vertical position": _y,
    "side (left or right)": lambda s: np.sign(s.x),
    "side (top or bottom)": lambda s: np.sign(s.y),
    "distance from the vertical midline": lambda s: abs(s.x),
    "distance from the horizontal midline": lambda s: abs(s.y),
    "distance from the centre": lambda s: abs(s.place),
    "cluster spread": lambda s: np.log(s.cluster_radius),
}

SUBSETS: dict[str, Term] = {
    "objects": lambda s: s.count > 0,
    "containers": lambda s: s[_contents] > 0,
    "contained objects": lambda s: s.depth > 0,
    "outer objects": lambda s: s.depth == 0,
    "empty outer objects": lambda s: (s.depth == 0) & (s[_contents] == 0),
    "touching objects": lambda s: s.total(s.touching) > 0,
    "lone objects": lambda s: s.total(s.touching) == 0,
    "largest objects": _end(lambda s: -s.width),
    "smallest objects": _end(_width),
    "objects of middle size": _middle(_width),
    "leftmost objects": _end(_x),
    "rightmost objects": _end(lambda s: -s.x),
    "objects between left and right": _middle(_x),
    "highest objects": _end(_y),
    "lowest objects": _end(lambda s: -s.y),
    "objects between top and bottom": _middle(_y),
}
# One object of each group, so that groups can be counted.
GROUP_SUBSETS: dict[str, Term] = {f"{name}s": _leads(group) for name, group in GROUPS.items()}

# From an object to its partners. The first kind of link gives it one or a few.
CLOSE_LINKS: dict[str, Term] = {
    "those that it touches": lambda s: s.touching,
    "its container": lambda s: s.container[s.i] == s.j,
    "its nearest neighbour": lambda s: s.least(abs(s.step), s.peers),
    "the one most like it in shape": lambda s: s.least(s.shapes.any_pose),
    "the one most like it in size": lambda s: s.least(abs(s.change(s.radius))),
    "the next to the right": _next(_x),
    "the next below": _next(_y),
    "the next larger": _next(lambda s: s.radius),
    "the one across from it": lambda s: s.least(abs(s.step.imag), s.peers),
    "the one above or below it": lambda s: s.least(abs(s.step.real), s.peers),
}
LINKS: dict[str, Term] = {
    "the others": lambda s: s.distinct,
    **CLOSE_LINKS,
    "those on its right in its row": lambda s: (abs(s.step.imag) < 5) & (s.step.real > 5),
    "those under it in its column": lambda s: (abs(s.step.real) < 5) & (s.step.imag > 5),
    "those that it does not touch": lambda s: ~s[GROUPS["touching group"]],
    "those in the other cluster": lambda s: ~s.same_cluster,
    **{
        f"those of the same {name}": _fellows(GROUPS[name])
        for name in ("shape", "exact outline", "hue", "size")
    },
}


def _line(s: Scene) -> Array:
    """The direction of the line through two centroids, doubled since a line has two ends."""
    return unit(s.change(s.centroid)) ** 2


def _swing(s: Scene) -> Array:
    return unit(s.from_smallest[s.j] * s.from_smallest[s.i].conj())


def _size_difference(s: Scene) -> Array:
    return abs(s.change(np.log(s.radius)))


def _mirror_asymmetry(s: Scene) -> Array:
    return s.shapes.mismatch(-s[_line], mirrored=True) + 10 * s[_size_difference]


def _turn_asymmetry(s: Scene) -> Array:
    farther = abs(s.change(abs(s.from_smallest)))
    return s.shapes.mismatch(s[_swing]) + 10 * s[_size_difference] + farther / 3


RELATIONS: dict[str, Term] = {
    "difference in shape": lambda s: s.shapes.mismatch(),
    "difference in shape, however turned": lambda s: s.shapes.turned,
    "difference in shape, however turned or mirrored": lambda s: s.shapes.any_pose,
    "difference from a mirror image, however turned": lambda s: s.shapes.mirrored,
    "difference from a left-right mirror image": lambda s: s.shapes.mismatch(-1, mirrored=True),
    "difference from a top-bottom mirror image": lambda s: s.shapes.mismatch(1, mirrored=True),
    "difference from a reflection in the line through both": lambda s: s.shapes.mismatch(
        s[_line], mirrored=True
    ),
    "departure from mirror symmetry": _mirror_asymmetry,
    "departure from symmetry about the smallest object": _turn_asymmetry,
    "change of handedness": lambda s: np.tanh(
        3 * np.log((s.shapes.turned + 0.1) / (s.shapes.mirrored + 0.1))
    ),
    "angle of turn": lambda s: abs(np.angle(s.shapes.turn)),
    "clockwise turn": lambda s: s.shapes.turn.imag,
    "angle seen from the smallest object": lambda s: abs(np.angle(s[_swing])),
    "difference in hue": lambda s: abs(s.change(s.hue)).clip(max=0.8),
    "difference in size": lambda s: abs(s.change(s.size)),
    "difference in area": _size_difference,
    "gain in size": lambda s: s.change(s.size),
    "difference in number of contents": lambda s: abs(s.change(s[_contents])),
    "difference in distance from the centre": lambda s: abs(s.change(abs(s.place))),
    "distance": lambda s: abs(s.step),
    "step to the right": lambda s: s.step.real,
    "step down": lambda s: s.step.imag,
    "levelness of the line": lambda s: (unit(s.step) ** 2).real,
    "slant of the line": lambda s: (unit(s.step) ** 2).imag,
    "number of objects on the line": lambda s: s.in_line,
    "difference in their clusters' arrangement": lambda s: s.arrangements.mismatch(),
    "difference in their clusters' arrangement, however turned": lambda s: s.arrangements.turned,
}


def _centred(s: Scene) -> Array:
    return s.place - s.mean(s.place)


def _attribute(*names: str) -> Term:
    return lambda s: np.stack([s[ATTRIBUTES[name]] for name in names], axis=1)


def _of_partner(feature: Term, link: str) -> Term:
    return lambda s: s[feature][s.partner(s[LINKS[link]])]


def _to_partner(relation: Term, link: str) -> Term:
    return lambda s: s.total(relation(s) * s[LINKS[link]]) / s.total(s[LINKS[link]]).clip(1)


# Numbers or vectors, scaled so that a distance of 1 is a clear difference.
_OWN_FEATURES: dict[str, Term] = {
    "shape": lambda s: 5 * s.shapes.series,
    "shape in any pose": lambda s: 8 * abs(s.shapes.series),
    "hue": lambda s: s.hue,
    "size rank": _attribute("size rank"),
}
# Each is a link and a term together.
PARTNER_FEATURES: dict[str, Term] = {
    "direction of their neighbour": _to_partner(
        lambda s: unit(s.step) ** 2, "its nearest neighbour"
    ),
    "hue relative to their neighbour's": _to_partner(
        lambda s: s.hue[s.j] * s.hue[s.i].conj(), "its nearest neighbour"
    ),
    "turn relative to their neighbour": _to_partner(
        lambda s: s.shapes.turn, "its nearest neighbour"
    ),
    **{
        f"the {name} of {partner}": _of_partner(feature, link)
        for name, feature in _OWN_FEATURES.items()
        for partner, link in (
            ("their neighbour", "its nearest neighbour"),
            ("what they touch", "those that it touches"),
            ("the one on their right", "those on its right in its row"),
        )
        if name != "shape in any pose"
    },
}
FEATURES: dict[str, Term] = {
    **_OWN_FEATURES,
    "size": lambda s: 3 * s.size,
    "relative size": lambda s: np.tanh(5 * (s.size - s.mean(s.size))),
    "position": lambda s: s.place / 20,
    "place in the arrangement": lambda s: s[_centred] / 15,
    "place in the arrangement, at any scale": lambda s: (
        1.5 * s[_centred] / np.sqrt(s.mean(abs(s[_centred]) ** 2) + 1)
    ),
    "place in their cluster": lambda s: 1.5 * s.in_cluster / s.cluster_radius,
    "the relative spread of their cluster": lambda s: np.tanh(
        4 * np.log(s.cluster_radius / s.mean(s.cluster_radius))
    ),
    "place of their hue in the arrangement": lambda s: s.mean(s[_centred], s[GROUPS["hue"]]) / 10,
    "rank from the left": _attribute("rank from the left"),
    "rank from the top": _attribute("rank from the top"),
    "order across and down": _attribute("number wholly to the left", "number wholly above"),
    "nesting": _attribute("depth of nesting", "number of contents"),
    **{f"the number that share their {name}": _members(group) for name, group in GROUPS.items()},
    **PARTNER_FEATURES,
}
