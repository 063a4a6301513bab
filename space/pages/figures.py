"""The tracks' figures of stored results. They are slow to draw, so some are kept."""

from __future__ import annotations

import inspect
import io
import logging
import threading
import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError
from sightbench.core.result import with_model
from sightbench.readers.images import data_uri
from sightbench.tracks import get_track
from sightbench.views import figures_of, figures_of_data

_FIGURES_KEPT = 256
_LEGEND_LENGTH = 24
_drawing = threading.Lock()  # matplotlib is not thread-safe.


class Picture(NamedTuple):
    """A dark page inverts a chart, but not an image: that would change an illusion."""

    uri: str
    is_chart: bool


class Figures(NamedTuple):
    """The pictures with their captions, and the kinds of figure that are not among them."""

    captions: Mapping[Picture, str]
    withheld: Sequence[str]
    failed: Sequence[str]


def draw_figures(entries: Sequence[Entry], data: Mapping[str, Path]) -> Figures:
    """Each kind of figure that applies to one entry, or to two on the same data.

    Third parties' data is drawn only from `data`.
    """
    track, config = get_track(entries[0].track), entries[0].result.manifest.config
    withheld = () if track.is_built_in(config) or config in data else figures_of_data(track.name)
    captions: dict[Picture, str] = {}  # One kind may fall back on another.
    failed = []
    for kind, draw in figures_of(track.name).items():
        try:
            if kind not in withheld and (own := _picture(tuple(entries), kind, data.get(config))):
                captions[own] = (inspect.getdoc(draw) or kind).partition("\n")[0].replace("`", "")
        except Exception:  # A stranger's entry must not take its page down.
            logging.getLogger(__name__).exception("The figure %s failed.", kind)
            failed.append(kind)
    return Figures(captions, withheld, failed)


@lru_cache(_FIGURES_KEPT)
def _picture(entries: tuple[Entry, ...], kind: str, folder: Path | None) -> Picture | None:
    """None where the kind is not for these results."""
    names = [entry.name for entry in entries]
    if len(set(names)) < len(names) or max(map(len, names)) > _LEGEND_LENGTH:
        names = ["this entry"] if len(names) == 1 else ["A", "B"]
    results = [with_model(e.result, name=name) for e, name in zip(entries, names, strict=True)]
    with _drawing, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        try:
            figure = figures_of(entries[0].track)[kind](results, folder)
        except SightbenchError:
            return None
        figure.savefig(png := io.BytesIO(), format="png")
    return Picture(data_uri(png.getvalue()), not any(axes.images for axes in figure.axes))
