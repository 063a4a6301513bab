"""Drawings in SVG, for the gallery and the playground: a problem's panels."""

from __future__ import annotations

from collections.abc import Sequence

from sightbench.loaders.cvr.png import decode_panels
from sightbench.views.drawings import GREEN, ORANGE, Bitmap, Drawing, frame

LETTERS = "ABCD"
PANEL_COLUMNS = (1, 1, 1, 1)


def panel_drawings(
    pngs: Sequence[bytes], odd: int | None = None, chosen: int | None = None
) -> list[Drawing]:
    """Without `odd`, nothing but their pixels tells the panels apart."""
    drawings = []
    for place, panel in enumerate(decode_panels(list(pngs))):
        height, width = panel.shape[:2]
        roles = ["the odd one"] * (place == odd) + ["your choice"] * (place == chosen)
        colour = GREEN if place == odd else ORANGE
        drawings.append(
            Drawing(
                (height, width),
                f"Panel {LETTERS[place]}",
                Bitmap.of(panel),
                [frame((0, 0, height, width), colour, width=8)] if roles else [],
                ", ".join([LETTERS[place], *roles]),
            )
        )
    return drawings
