"""What the tasks about containers share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sightbench.loaders.cvr.grammar import (
    PIXEL,
    ROOMY,
    Contour,
    Draw,
    Kind,
    Panel,
    Redraw,
    Shape,
    inside,
    require,
)

SMALLEST = 4 * PIXEL
SMALL_FINE = Kind(0.01, 0.05)  # Quicker to grow than FINE, and as ragged on a small object.

# Contents are drawn with few pixels, so their outlines must differ by more than the usual margin.
PLAIN_DIFFERENCE = 0.14

CLEAR_OF_WALLS = "Contents keep two pixels from their container, and shrink where they must."
EVEN_COUNTS = "No count that the rule ignores sets one panel against the other three."
ALL_ROOMY = "Empty objects are as smooth as containers, so texture does not tell them apart."


def nest(
    d: Draw, container: Shape, contents: Sequence[Shape], alternatives: bool = False
) -> list[Shape]:
    """The container and its contents, which shrink together until they fit.

    `alternatives` all go to one spot. Fitting a rule panel's content and the odd panel's together,
    then keeping one, stops its size and place from giving the answer away.
    """
    while True:
        try:
            return inside(d, container, [contents] if alternatives else contents)
        except Redraw:
            require(any(shape.size > SMALLEST for shape in contents), "no room inside")
            contents = [shape.but(size=max(0.88 * shape.size, SMALLEST)) for shape in contents]


def plainly_unlike(d: Draw, contour: Contour) -> Contour:
    """A roomy contour that cannot be taken for this one, however small or turned."""
    return d.until(
        lambda: d.contour(ROOMY), lambda new: new.difference(contour) >= PLAIN_DIFFERENCE
    )


def head_count(panel: Panel) -> dict[str, int]:
    """Counts by which a viewer might pick a panel, whatever the rule."""
    return {"objects": len(panel), "outermost": len(panel.outermost)}


def every_nest(matches: Callable[[Shape, Shape], bool], panel: Panel) -> bool:
    """Whether each container matches its content. All of them must, or none."""
    verdicts = {matches(container, content) for container, content in panel.nested}
    require(len(verdicts) == 1, "containers that disagree")
    return verdicts.pop()
