"""The tracks' figures of stored results, as HTML. They are slow to draw, so some are kept."""

from __future__ import annotations

import inspect
import io
import logging
import threading
import warnings
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.result import Result
from sightbench.space.leaderboard.names import with_model
from sightbench.space.pages.markup import Html, join, muted, tag
from sightbench.space.store import Entry
from sightbench.tracks import get_track

_FIGURES_KEPT = 256
_LEGEND_LENGTH = 24
_drawing = threading.Lock()  # matplotlib is not thread-safe.


def figures_html(entries: Sequence[Entry], data: Mapping[str, Path]) -> Html:
    """Each kind of figure that applies to one entry, or to two on the same data.

    Third parties' data is drawn only from a folder in `data`.
    """
    track, config = get_track(entries[0].track), entries[0].result.manifest.config
    has_data = track.is_built_in(config) or config in data
    withheld = () if has_data else track.figures_of_data
    captions: dict[bytes, str] = {}  # One kind may fall back on another.
    failed = []
    for kind, draw in track.figures().items():
        try:
            if kind not in withheld and (png := _png(tuple(entries), kind, data.get(config))):
                captions[png] = (inspect.getdoc(draw) or kind).partition("\n")[0]
        except Exception:  # A stranger's entry must not take its page down.
            logging.getLogger(__name__).exception("The figure %s failed.", kind)
            failed.append(kind)
    names = " and ".join(entry.name for entry in entries)
    drawn = (
        tag(
            "figure",
            tag(
                "img",
                src=f"data:image/png;base64,{b64encode(png).decode()}",
                alt=f"{names}: {caption}",
            ),
            tag("figcaption", caption),
        )
        for png, caption in captions.items()
    )
    absent = "are left out: they need the scenes and people's scanpaths, which are not here."
    return join(
        tag("div", drawn, class_="sb-figures") if captions else muted("No figure applies."),
        muted(f"The figures of {' and '.join(withheld)} {absent}") if withheld else None,
        muted(f"These figures could not be drawn: {listed(failed)}.") if failed else None,
    )


@lru_cache(_FIGURES_KEPT)
def _png(entries: tuple[Entry, ...], kind: str, data_dir: Path | None) -> bytes | None:
    """None where the kind is not for these results."""
    with _drawing, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        try:
            figure = get_track(entries[0].track).figures()[kind](_legible(entries), data_dir)
        except SightbenchError:
            return None
        png = io.BytesIO()
        figure.savefig(png, format="png")
        return png.getvalue()


def short_names(entries: Sequence[Entry]) -> list[str]:
    """Their own names where those differ and fit a legend or a column's head."""
    names = [entry.name for entry in entries]
    if len(set(names)) == len(names) and max(map(len, names)) <= _LEGEND_LENGTH:
        return names
    return ["this entry"] if len(names) == 1 else ["first", "second"]


def _legible(entries: Sequence[Entry]) -> list[Result]:
    named = zip(entries, short_names(entries), strict=True)
    return [with_model(entry.result, name=name) for entry, name in named]
