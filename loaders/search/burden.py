"""The search displays of Burden et al. (2025, arXiv:2510.19678), with people's accuracy.

Their images were not published, so ours are drawn to their description. `burden2025.csv` has a
row for each cell of their design: a condition and a range of distractor counts, with the mean
accuracy of 30 people, its standard error, and the accuracy of the authors' eight models.
"""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib.resources import files
from itertools import count, product
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageDraw

from sightbench.loaders.search.data import Cell, Item, SearchData

DISPLAYS_PER_CELL = 20
SIDE = 400
CONDITIONS = {
    "digit_popout": "digit of its own colour",
    "digit_conjunction": "conjunction of digit and colour",
    "digit_shape": "digit among digits of its colour",
    "disc_large": "disc 50% larger",
    "disc_medium": "disc 25% larger",
    "disc_small": "disc 12.5% larger",
}
"""Each condition's name, with its title in figures."""

_SEED = 2025
_COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}
_TARGET_DIAMETERS = {"disc_large": 27.0, "disc_medium": 22.5, "disc_small": 20.25}
_DISC_DIAMETER, _DIGIT_SIZE = 18.0, 20.0
_SPACING = 1.1  # An item keeps a square of this many times its size to itself.
_MIDLINE_MARGIN = 30
_OVERSAMPLING = 4

# Seven-segment digits of 17 pixels, as (left, top, right, bottom) from the digit's centre.
_HALF, _STROKE, _GAP = 8.5, 3.4, 0.85
_SEGMENTS_OF_2 = np.array(
    [
        *([_GAP - _HALF, y, _HALF - _GAP, y + _STROKE] for y in (-_HALF, -1.7, _HALF - _STROKE)),
        [_HALF - _STROKE, _GAP - _HALF, _HALF, -_GAP],
        [-_HALF, _GAP, _STROKE - _HALF, _HALF - _GAP],
    ]
)
_CORNERS_OF_2 = _SEGMENTS_OF_2[:, [0, 2, 2, 0]] + 1j * _SEGMENTS_OF_2[:, [1, 1, 3, 3]]
_CORNERS = {"2": _CORNERS_OF_2, "5": -_CORNERS_OF_2.conj()}

T = TypeVar("T")


class Look(NamedTuple):
    """`shape` is "2", "5" or "disc", and `size` is in pixels."""

    shape: str
    colour: str
    size: float


class Placed(NamedTuple):
    look: Look
    x: float
    y: float
    turn: float = 0.0
    """As a share of a full turn."""


@cache
def cells() -> dict[str, Cell]:
    rows = csv.DictReader((files(__package__) / "burden2025.csv").read_text().splitlines())
    read = (
        Cell(
            condition=row.pop("condition"),
            distractors=(int(row.pop("fewest")), int(row.pop("most"))),
            human=float(row.pop("people")),
            human_se=float(row.pop("people_se")),
            reported={model: float(accuracy) for model, accuracy in row.items()},
        )
        for row in rows
    )
    return {"{}_{:02}-{:02}".format(cell.condition, *cell.distractors): cell for cell in read}


@cache
def make_burden() -> SearchData:
    items = [_item(name, number) for name, number in product(cells(), range(DISPLAYS_PER_CELL))]
    return SearchData(
        name="Burden2025",
        size=(SIDE, SIDE),
        limit=4,
        receptive_size=(12, 12),
        mean_target_size=(24, 24),
        trials={item.id: item for item in items},
        cells=cells(),
    )


def layout(cell: str, number: int) -> Iterator[Placed]:
    """The items of a display, the target first. No two of their squares overlap."""
    uniform = _uniform(cell, 0, number)
    target, distractors = _looks(cells()[cell], uniform)
    half = _SPACING * target.size / 2
    away = SIDE / 2 - _MIDLINE_MARGIN - half
    bottom, right = divmod(_quadrant(cell, number), 2)
    x, y = (abs(far * SIDE - half - away * next(uniform)) for far in (right, bottom))
    yield Placed(target, x, y, next(uniform))
    taken = [(x, y, half)]
    for look in distractors:
        half = _SPACING * look.size / 2
        while any(abs(x - u) < half + own > abs(y - v) for u, v, own in taken):
            x, y = (half + (SIDE - 2 * half) * next(uniform) for _ in range(2))
        taken.append((x, y, half))
        yield Placed(look, x, y, next(uniform))


def _uniform(cell: str, *stream: int) -> Iterator[float]:
    # A bit generator's stream is the same in every NumPy release.
    bits = np.random.PCG64([_SEED, list(cells()).index(cell), *stream])
    return (int(bits.random_raw()) / 2**64 for _ in count())


def _shuffled(values: Sequence[T], uniform: Iterator[float]) -> list[T]:
    return sorted(values, key=lambda _: next(uniform))


def _quadrant(cell: str, number: int) -> int:
    """From 0 to 3. A cell has five displays of each, so a constant answer has no pattern.

    Every fifth display, as a quick run takes them, is balanced too.
    """
    return _shuffled(range(4), _uniform(cell, 1, number % 5))[number // 5]


def _looks(cell: Cell, uniform: Iterator[float]) -> tuple[Look, list[Look]]:
    fewest, most = cell.distractors
    number = fewest + int(next(uniform) * (most - fewest + 1))
    colour, other_colour, _ = _shuffled(list(_COLOURS), uniform)
    if cell.condition in _TARGET_DIAMETERS:
        target = Look("disc", colour, _TARGET_DIAMETERS[cell.condition])
        return target, [target._replace(size=_DISC_DIAMETER)] * number
    digit, other = _shuffled(list(_CORNERS), uniform)
    kinds = {
        "digit_popout": [(other, other_colour)],
        "digit_conjunction": [(other, colour), (digit, other_colour), (other, other_colour)],
        "digit_shape": [(other, colour)],
    }[cell.condition]
    drawn = [kinds[int(next(uniform) * len(kinds))] for _ in range(number)]
    return Look(digit, colour, _DIGIT_SIZE), [Look(*kind, _DIGIT_SIZE) for kind in drawn]


def _item(cell: str, number: int) -> Item:
    look, x, y, _ = next(layout(cell, number))
    side = round(_SPACING * look.size)
    top, left = round(y - side / 2), round(x - side / 2)
    return Item(
        id=f"{cell}_{number:02}.png",
        size=(SIDE, SIDE),
        box=(top, left, top + side, left + side),
        start=(SIDE // 2, SIDE // 2),
        scene=partial(_draw_display, cell, number),
        target=partial(_draw, side, [Placed(look, side / 2, side / 2)]),
        category="largest circle" if look.shape == "disc" else f"{look.colour} digit {look.shape}",
        condition=cells()[cell].condition,
        set_size=1 + len(_looks(cells()[cell], _uniform(cell, 0, number))[1]),
        cell=cell,
    )


def _draw_display(cell: str, number: int) -> Image.Image:
    return _draw(SIDE, list(layout(cell, number)))


def _draw(side: int, items: Sequence[Placed]) -> Image.Image:
    image = Image.new("RGB", (_OVERSAMPLING * side,) * 2, "white")
    pen = ImageDraw.Draw(image)
    for look, x, y, turn in items:
        if look.shape == "disc":
            left, top = (round(_OVERSAMPLING * (at - look.size / 2)) for at in (x, y))
            across = round(_OVERSAMPLING * look.size) - 1
            pen.ellipse((left, top, left + across, top + across), _COLOURS[look.colour])
            continue
        turned = _CORNERS[look.shape] * np.exp(2j * np.pi * turn) + complex(x, y)
        for corners in (_OVERSAMPLING * turned).tolist():
            pen.polygon([(int(at.real), int(at.imag)) for at in corners], _COLOURS[look.colour])
    return image.reduce(_OVERSAMPLING)
