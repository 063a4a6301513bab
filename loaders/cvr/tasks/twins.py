"""Tasks about copies of one contour: whether they match, and whether it is they that touch."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sightbench.loaders.cvr.grammar import (
    PIXEL,
    Colour,
    Draw,
    Panel,
    Scene,
    Shape,
    agree,
    chain,
    circular_gap,
    groups,
    holds,
    mirror_image,
    require,
    same_angle,
    same_shape,
    scatter,
    stagger,
    task,
    turn_between,
)
from sightbench.loaders.cvr.tasks._classes import distinct

Alike = Callable[[Shape, Shape], bool]

UNLIKE = "Different contours are visibly unlike; the original sets no minimum difference."
ASYMMETRIC = "Nearly symmetric contours, whose pose would not show, are not used."
VISIBLE_GAP = "The lone object keeps at least four pixels from the pair."

same_when_turned = partial(same_shape, turn=True)


def pair_is(alike: Alike, panel: Panel) -> bool:
    require(len(panel) == 2)
    return alike(*panel)


def twins_or_strangers(d: Draw, turn: bool = False, mirror: bool = False) -> Scene:
    colour, axis = d.per(d.colour, "panel", gen="object"), d.choice("xy")
    size = partial(d.uniform, *d.by((0.133, 0.4), (0.15, 0.45)))

    def scene(odd: bool) -> list[Shape]:
        contours = d.contours(2, asymmetric=mirror) if odd else [d.contour(asymmetric=mirror)] * 2
        pair = [
            Shape(contour, size(), colour(), d.angle() if turn else 0, flip)
            for contour, flip in zip(contours, (False, mirror), strict=True)
        ]
        return stagger(d, pair, axis)

    return scene


@task(
    "The two objects have the same shape.",
    "shape",
    holds(partial(pair_is, same_shape)),
    departures=UNLIKE,
)
def task_shape_shape(d: Draw) -> Scene:
    return twins_or_strangers(d)


@task(
    "The two objects have the same shape, however each is turned.",
    "shape rotation",
    holds(partial(pair_is, same_when_turned)),
    departures=(UNLIKE, "The odd pair is turned too, so that its boxes do not give it away."),
)
def task_rot_rot_1(d: Draw) -> Scene:
    return twins_or_strangers(d, turn=True)


@task(
    "The two objects are left-right mirror images in shape.",
    "shape flip",
    holds(partial(pair_is, mirror_image)),
    departures=(UNLIKE, ASYMMETRIC),
)
def task_flip_flip_1(d: Draw) -> Scene:
    return twins_or_strangers(d, mirror=True)


def angle_apart(panel: Panel) -> float:
    require(len(panel) == 2)
    return circular_gap(turn_between(*panel), 0)


@task(
    "The two copies of a shape are turned the same angle apart.",
    "rotation",
    agree(angle_apart, partial(same_angle, margin=60)),
    departures=(ASYMMETRIC, "Objects are placed by their turned outlines, and stay in the frame."),
)
def task_rot_rot_3(d: Draw) -> Scene:
    contour = d.per(partial(d.contour, asymmetric=True), "problem", gen="panel")
    colour, axis = d.per(d.colour, "panel", gen="object"), d.choice("xy")
    usual = d.uniform(30, 180)
    other = (usual + d.sign() * d.uniform(60, 120)) % 180

    def scene(odd: bool) -> list[Shape]:
        start = d.angle()
        angles = start, start + (other if odd else usual)
        pair = [Shape(contour(), d.uniform(0.2, 0.4), colour(), angle) for angle in angles]
        return stagger(d, pair, axis)

    return scene


def twins_touch(alike: Alike, panel: Panel) -> bool:
    require(len(panel) == 3 and len(panel.contacts) == 1, "not one touching pair")
    require(len(groups(panel, alike)) == 2, "not one pair of twins")
    return alike(*panel.contacts[0])


def twins_and_a_stranger(
    d: Draw,
    size: Callable[[], float],
    colour: Callable[[], Colour],
    turn: bool = False,
    mirror: bool = False,
) -> Scene:
    def scene(odd: bool) -> list[Shape]:
        shared, own = distinct(d, 2, posed=turn or mirror)
        start = d.angle()
        angles = (start, start + d.uniform(30, 330), d.angle()) if turn else (0, 0, 0)
        first, twin, stranger = (
            Shape(contour, size(), colour(), angle, flip)
            for contour, angle, flip in zip(
                (shared, shared, own), angles, (False, mirror, False), strict=True
            )
        )
        partner, lone = (stranger, twin) if odd else (twin, stranger)
        return scatter(d, [chain(d, [first, partner]), lone], gap=4 * PIXEL)

    return scene


def any_size(d: Draw) -> Callable[[], float]:
    return partial(d.uniform, *d.by((0.15, 0.3), (0.105, 0.367)))


@task(
    "Of three objects in one colour, the two with the same shape touch.",
    "shape contact",
    holds(partial(twins_touch, same_shape)),
    departures=(UNLIKE, VISIBLE_GAP),
)
def task_shape_contact_2(d: Draw) -> Scene:
    size = d.per(any_size(d), "problem", gen="object")
    return twins_and_a_stranger(d, size, d.per(d.colour, "problem"))


@task(
    "Of three objects, the two with the same shape touch, whatever their sizes.",
    "shape contact",
    holds(partial(twins_touch, same_shape)),
    departures=(UNLIKE, VISIBLE_GAP),
)
def task_shape_contact_3(d: Draw) -> Scene:
    return twins_and_a_stranger(d, any_size(d), d.per(d.colour, "panel", gen="object"))


@task(
    "Of three objects of one size, the two with the same shape touch, whatever their colours.",
    "shape contact",
    holds(partial(twins_touch, same_shape)),
    departures=(
        UNLIKE,
        VISIBLE_GAP,
        "Each object has its own colour in the standard split too, as the original describes.",
    ),
)
def task_shape_contact_4(d: Draw) -> Scene:
    size = min(any_size(d)(), 0.3)
    return twins_and_a_stranger(d, lambda: size, d.colour)


@task(
    "Of three objects, the two that are turned copies of one shape touch.",
    "shape rotation contact",
    holds(partial(twins_touch, same_when_turned)),
    departures=(
        UNLIKE,
        VISIBLE_GAP,
        ASYMMETRIC,
        "All three objects are turned, so that no box shows which is a twin.",
    ),
)
def task_rot_contact_1(d: Draw) -> Scene:
    return twins_and_a_stranger(d, any_size(d), d.per(d.colour, "panel", gen="object"), turn=True)


@task(
    "Of three objects, the two that are left-right mirror images in shape touch.",
    "shape flip contact",
    holds(partial(twins_touch, mirror_image)),
    departures=(UNLIKE, VISIBLE_GAP, ASYMMETRIC),
)
def task_flip_contact_1(d: Draw) -> Scene:
    return twins_and_a_stranger(d, any_size(d), d.per(d.colour, "panel", gen="object"), mirror=True)
