"""A finished figure, recoloured for a dark page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FOR_BLACK, _FOR_WHITE = np.array([0.91, 0.93, 0.96]), np.array([0.07, 0.10, 0.18])
_GREY_SPREAD = 0.08


def darken(figure: Figure) -> None:
    """Exchange light and dark greys. Images, and all that is drawn on them, stay as they are.

    Inverting the whole picture would turn a brightness illusion into another one.
    """
    from matplotlib.collections import Collection, QuadMesh
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.text import Text

    colours = {
        Text: ("color",),
        Line2D: ("color", "markerfacecolor", "markeredgecolor"),
        Patch: ("facecolor", "edgecolor"),
        Collection: ("facecolor", "edgecolor"),
    }
    artists: set[Any] = set(figure.findobj())
    artists |= {box for text in figure.findobj(Text) if (box := text.get_bbox_patch())}
    for axes in figure.axes:
        if axes.images or any(isinstance(each, QuadMesh) for each in axes.collections):
            drawn = (*axes.texts, *axes.lines, *axes.collections, *axes.patches, axes.get_legend())
            artists -= {part for each in drawn if each for part in each.findobj()}
            artists -= {text.get_bbox_patch() for text in axes.texts}
    # All are read before any is set, since some colours follow others.
    changes: list[tuple[Any, str, np.ndarray]] = [
        (artist, name, _exchanged(getattr(artist, f"get_{name}")()))
        for kind, names in colours.items()
        for artist in artists
        if isinstance(artist, kind) and getattr(artist, "get_array", lambda: None)() is None
        for name in names
    ]
    for artist, name, colour in changes:
        if len(colour):
            artist.set(**{name: colour if isinstance(artist, Collection) else tuple(colour[0])})


def _exchanged(colours: Any) -> np.ndarray:
    """RGBA rows, or none where no colour is a visible grey."""
    from matplotlib.colors import to_rgba_array

    rgba = to_rgba_array(colours).copy()
    is_grey = (np.ptp(rgba[:, :3], axis=1) < _GREY_SPREAD) & (rgba[:, 3] > 0)
    level = rgba[is_grey, :3].mean(axis=1, keepdims=True)
    rgba[is_grey, :3] = (1 - level) * _FOR_BLACK + level * _FOR_WHITE
    return rgba if is_grey.any() else rgba[:0]
