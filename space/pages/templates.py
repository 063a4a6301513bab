"""The Space's templates, and the little arithmetic that they call."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from sightbench.board.entries import Entry
from sightbench.board.models import model_key, reveals_people
from sightbench.core.stats import Score
from sightbench.core.templating import Templates
from sightbench.report.boards import FILTERS, human_value, status, zero_of
from sightbench.runner import catalog
from sightbench.space.pages.links import LINKS
from sightbench.tracks import all_tracks, get_track
from sightbench.tracks.base import Track
from sightbench.views import emblem, score_groups, score_in_words, starter_kits

TAGLINE = "Where does a vision model see as people do, and where not?"
MASTHEAD = Markup(
    '<div class="sb"><header class="sb-masthead"><h1>sightbench</h1><p>{}</p></header></div>'
).format(TAGLINE)
PAGE_SIZE = 50
_FOLDER = Path(__file__).parents[1] / "templates"
STYLESHEET = (_FOLDER / "page.css").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Axis:
    """A scale with round ends, on which intervals are drawn."""

    low: float
    high: float

    @classmethod
    def over(cls, scores: Iterable[Score | None], *including: float) -> Axis:
        ends = (end for score in scores if score for end in (score.low, score.value, score.high))
        values = [x for x in (*ends, *including) if x is not None and math.isfinite(x)] or [0, 1]
        step = 10 ** math.floor(math.log10(max((max(values) - min(values)) / 4, 0.1)))
        low, high = math.floor(min(values) / step), math.ceil(max(values) / step)
        return cls((low - (low == high)) * step, high * step)

    def percent(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 1)


@dataclass(frozen=True)
class Page:
    items: Sequence[Any]
    number: int
    count: int

    @classmethod
    def of(cls, items: Sequence[Any], wanted: str | None) -> Page:
        """The nearest page that exists, or with None one page of everything."""
        if wanted is None:
            return cls(items, 1, 1)
        count = max(1, math.ceil(len(items) / PAGE_SIZE))
        number = min(max(int(wanted[:9]), 1), count) if wanted.isdecimal() else 1
        return cls(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, count)


def further_scores(
    track: Track[Any], holders: Iterable[Any], columns: Sequence[str]
) -> dict[str, list[str]]:
    """The scores of these rows that are not among the `columns`, under their titles."""
    starts = {**score_groups(track.name), "Further scores": ("",)}
    groups: dict[str, list[str]] = {title: [] for title in starts}
    for name in dict.fromkeys(name for holder in holders for name in holder.scores):
        if name not in columns:
            groups[next(title for title in starts if name.startswith(starts[title]))].append(name)
    return {title: own for title, own in groups.items() if own}


def about(entry: Entry) -> str:
    """What the model is, in a sentence. Only its sender can say that of an upload."""
    if not entry.baseline:
        return entry.details.description or "Its sender has not described it."
    name, _, variant = entry.name.removesuffix(")").partition(" (")
    summaries = {each.name: each.summary for each in catalog.built_in(entry.track)}
    parameters = entry.result.manifest.model.parameters
    if name in summaries:
        what = f"Built in: {summaries[name]}."
    elif "prompts" in parameters:
        what = "A vision-language model, which is shown the pictures and asked in words."
    elif variant == "untrained":
        return f"A control: the network {name} with random weights, under the same read-outs."
    else:
        what = f"The pretrained network {name}, with a read-out from its features to answers."
    return f"{what} This is its variant “{variant}”." if variant else what


def breakable(name: str) -> Markup:
    return Markup("<wbr>").join(re.split("(?<=[/_])", name))


_CALLED = (
    *(Axis, Page, about, all_tracks, breakable, further_scores, get_track),
    *(human_value, model_key, reveals_people, status, emblem, starter_kits),
    *(score_in_words, zero_of),
)
render = Templates(
    _FOLDER,
    links=LINKS,
    TAGLINE=TAGLINE,
    MASTHEAD=MASTHEAD,
    FILTERS=FILTERS,
    **{f.__name__: f for f in _CALLED},
).render
