"""The source of everything random in one problem."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Literal, TypeVar

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.loaders.cvr.grammar.contours import FINE, Contour, Kind, grow
from sightbench.loaders.cvr.grammar.redraw import Redraw, require
from sightbench.loaders.cvr.grammar.shapes import Colour

T = TypeVar("T")
Scope = Literal["problem", "panel", "object"]

HUE_MARGIN = 0.15


class Draw:
    """Seeded samplers. `gen` is true in the generalisation split; `panel` counts 0 to 3 (odd)."""

    def __init__(self, seed: int, gen: bool = False) -> None:
        # Python promises a stable stream for random() alone, so every sampler is built on it.
        self._random = random.Random(seed).random
        self._attempt = 0
        self.gen = gen
        self.panel = 0

    def begin_panel(self, panel: int) -> None:
        """Start a fresh attempt at a panel, which renews the values that are drawn per panel."""
        self.panel = panel
        self._attempt += 1

    def by(self, standard: T, generalisation: T) -> T:
        """The value that belongs to the split being drawn."""
        return generalisation if self.gen else standard

    def per(
        self, sampler: Callable[[], T], scope: Scope, gen: Scope | None = None
    ) -> Callable[[], T]:
        """`sampler`, made to draw anew once a problem, once a panel or at every call (object)."""
        scope = gen if self.gen and gen else scope
        if scope == "object":
            return sampler
        if scope == "problem":
            value = sampler()
            return lambda: value
        if scope != "panel":
            raise unknown_name("scope", scope, ("problem", "panel", "object"))
        values: dict[int, T] = {}

        def for_this_panel() -> T:
            if self._attempt not in values:
                values[self._attempt] = sampler()
            return values[self._attempt]

        return for_this_panel

    def until(self, sampler: Callable[[], T], accept: Callable[[T], object]) -> T:
        """The first of at most 200 draws that is accepted."""
        for _ in range(200):
            if accept(value := sampler()):
                return value
        raise Redraw("no acceptable value")

    def balanced(self, sampler: Callable[[bool], T], *features: Callable[[T], object]) -> list[T]:
        """A value of `sampler(odd)` for each panel, such that none stands out from three equals.

        If `features` are given, they are compared instead of the values.
        """

        def singles_out(values: Sequence[object]) -> bool:
            return 3 in map(values.count, values[:2])

        def fair(values: list[T]) -> bool:
            if not features:
                return not singles_out(values)
            return not any(singles_out(list(map(feature, values))) for feature in features)

        return self.until(lambda: [sampler(panel == 3) for panel in range(4)], fair)

    def seed(self) -> int:
        """A start for the random stream of a compiled routine."""
        return int(self._random() * 2.0**53)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self._random()

    def integer(self, low: int, high: int) -> int:
        """A whole number; both ends are included."""
        return low + int((high - low + 1) * self._random())

    def chance(self, probability: float = 0.5) -> bool:
        return self._random() < probability

    def sign(self) -> int:
        return 1 if self._random() < 0.5 else -1

    def angle(self) -> float:
        return 360 * self._random()

    def choice(self, options: Sequence[T]) -> T:
        return options[int(len(options) * self._random())]

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self._random())

    def sample(self, options: Iterable[T], count: int) -> list[T]:
        """`count` of the options, none twice, in random order."""
        return self.shuffled(options)[:count]

    def split(self, total: int, parts: int, least: int = 1) -> list[int]:
        """`parts` whole numbers, each `least` or more, that add up to `total`."""
        spare = total - parts * (least - 1)
        require(spare >= parts, "too few to split")
        cuts = [0, *sorted(self.sample(range(1, spare), parts - 1)), spare]
        return [after - before + least - 1 for before, after in pairwise(cuts)]

    def spaced(self, count: int, low: float, high: float, gap: float) -> list[float]:
        """Ascending values between `low` and `high`, at least `gap` apart."""
        spare = high - low - gap * (count - 1)
        require(spare >= 0, "no room for spaced values")
        offsets = sorted([self._random() for _ in range(count)])
        return [low + spare * offset + gap * k for k, offset in enumerate(offsets)]

    def hues(self, count: int, gap: float = HUE_MARGIN) -> list[float]:
        """Hues at least `gap` apart on the circle, in random order."""
        first = self._random()
        others = self.spaced(count - 1, first + gap, first + 1 - gap, gap)
        return self.shuffled([first, *[hue % 1 for hue in others]])

    def other_hue(self, hue: float) -> float:
        return (hue + self.uniform(HUE_MARGIN, 1 - HUE_MARGIN)) % 1

    def colour(self) -> Colour:
        """A random colour, from a greyer palette in the generalisation split."""
        draw = self._random
        if self.gen:
            return Colour(draw(), 0.5 * draw(), 0.8 * draw())
        return Colour(draw(), 0.5 + 0.5 * draw(), draw())

    def vivid(self, hue: float) -> Colour:
        return Colour(hue, self.uniform(0.6, 1), self.uniform(0.5, 1))

    def muted(self, hue: float) -> Colour:
        return Colour(hue, self.uniform(0.4, 1), self.uniform(0.35, 0.85))

    def contour(self, kind: Kind = FINE, asymmetric: bool = False) -> Contour:
        """A new contour. Ask for an asymmetric one where the rule reads its turn or flip."""
        step, core = kind
        if not (step >= 0.003 and 0 <= core <= 0.3):
            raise SightbenchError(f"No contour grows as {kind}. Use step >= 0.003 and core <= 0.3.")
        if asymmetric:
            return self.until(lambda: self.contour(kind), lambda contour: contour.asymmetric)
        return Contour(grow(self.seed(), float(step), float(core)))

    def contours(
        self,
        count: int,
        kind: Kind = FINE,
        asymmetric: bool = False,
        unlike: Sequence[Contour] = (),
    ) -> list[Contour]:
        """New contours that no turn or flip makes look like each other, or like any of `unlike`."""
        found = list(unlike)
        for _ in range(count):
            found.append(
                self.until(
                    lambda: self.contour(kind, asymmetric), lambda new: all(map(new.unlike, found))
                )
            )
        return found[len(unlike) :]


def capped(sizes: Sequence[float], total: float = 0.9) -> list[float]:
    """The sizes, scaled down together if they add up to more than `total`."""
    scale = min(1.0, total / sum(sizes))
    return [size * scale for size in sizes]
