"""The pieces that the boards, the models' pages and the overview share."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sightbench.core.stats import Score
from sightbench.space.leaderboard.tables import status
from sightbench.space.pages.links import Links
from sightbench.space.pages.markup import Child, Html, badge, join, link, number, tag
from sightbench.space.pages.query import Page
from sightbench.space.store import Entry
from sightbench.tracks.base import Track

_BADGE_KINDS = {"verified": "good", "unverified": "warn"}
_NAME_LENGTH = 72


def name_link(entry: Entry, links: Links) -> Html:
    """A very long name is cut here, and whole on the model's page."""
    name = entry.name if len(entry.name) <= _NAME_LENGTH else f"{entry.name[:_NAME_LENGTH]}…"
    # A bdi keeps a right-to-left name from reordering what stands beside it.
    return link(tag("bdi", breakable(name)), links.model(entry), "sb-name")


def breakable(name: str) -> Html:
    return join(join(part, tag("wbr")) for part in re.split("(?<=[/_])", name))


def owner(entry: Entry) -> str:
    if entry.baseline:
        return "A sightbench baseline"
    return f"Submitted by {entry.submitter}" if entry.submitter else "Submitted without a login"


def marks(entry: Entry, of_model: bool = False) -> Html:
    """Its badges, and who sent it. `of_model` keeps only what holds beyond this one entry."""
    words = [word for word in status(entry) if not of_model or word == entry.role]
    badges = (join(badge(word, _BADGE_KINDS.get(word, "")), " ") for word in words)
    sender = tag("span", "by ", tag("bdi", entry.submitter)) if entry.submitter else None
    return tag("span", badges, sender, class_="sb-marks")


def interval(score: Score | None) -> str:
    if score is None or score.low is None:
        return ""
    return f"{number(score.low)} to {number(score.high)}"


def value_and_interval(score: Score | None) -> Html:
    if score is None:
        return join()
    return join(tag("b", number(score.value)), " ", tag("small", interval(score)))


@dataclass(frozen=True)
class Axis:
    """A scale with round ends, on which intervals are drawn."""

    low: float
    high: float

    @classmethod
    def over(cls, scores: Iterable[Score | None], including: float | None = None) -> Axis:
        values = [
            value
            for score in scores
            if score is not None
            for value in (score.low, score.value, score.high, including)
            if value is not None and math.isfinite(value)
        ] or [0.0, 1.0]
        step = 10 ** math.floor(math.log10(max((max(values) - min(values)) / 4, 0.1)))
        low, high = math.floor(min(values) / step), math.ceil(max(values) / step)
        return cls((low - (low == high)) * step, high * step)

    def ends(self) -> Html:
        ends = (tag("span", f"{end:zg}".replace("-", "−")) for end in (self.low, self.high))
        return tag("span", ends, class_="sb-axis", aria_hidden="true")

    def draw(self, score: Score | None, kind: str, rule: float | None = None) -> Html:
        """A dot on its interval. `rule` is a value to judge it against, drawn as a line."""
        parts = [] if rule is None else [self._mark("sb-rule", rule)]
        if score and score.low is not None and score.high is not None:
            place = f"left:{self._percent(score.low)}%;right:{100 - self._percent(score.high):.1f}%"
            parts.append(tag("i", class_="sb-range", style=place))
        if score:
            parts.append(self._mark("sb-dot", score.value))
        return tag("span", parts, class_=f"sb-plot sb-{kind}", aria_hidden="true")

    def _mark(self, kind: str, value: float) -> Html:
        return tag("i", class_=kind, style=f"left:{self._percent(value)}%")

    def _percent(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 1)


def grouped(track: Track[Any], names: Iterable[str]) -> dict[str, list[str]]:
    """Scores that are not a board's columns, under their titles."""
    starts = {**track.score_groups, "Further scores": ("",)}
    groups: dict[str, list[str]] = {title: [] for title in starts}
    for name in names:
        groups[next(title for title in starts if name.startswith(starts[title]))].append(name)
    return {title: own for title, own in groups.items() if own}


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def actions(*children: Child) -> Html:
    return tag("div", *children, class_="sb-actions")


def button(text: str, href: str | None, download: bool = False) -> Html | None:
    return (
        None if href is None else tag("a", text, href=href, class_="sb-button", download=download)
    )


def share_button(href: str | None) -> Html:
    return tag("a", "Copy link", href=href, class_="sb-button", data_copy=True, aria_live="polite")


def drawing_soon() -> Html:
    """navigation.js asks again, for the figures, where it finds this."""
    return tag("p", "Drawing the figures…", class_="sb-soon")


def controls(fixed: dict[str, str], *children: Child) -> Html:
    """A form whose fields, with the `fixed` ones, become the address at every change."""
    hidden = (tag("input", type="hidden", name=name, value=v) for name, v in fixed.items())
    return tag("form", *children, hidden, class_="sb-controls")


def search_box(text: str) -> Html:
    hint = "Search models or submitters"
    return tag("input", type="search", name="search", value=text, placeholder=hint, aria_label=hint)


def pager(page: Page[Any], href: Callable[[int], str]) -> Html | None:
    if page.count == 1:
        return None

    def step(text: str, to: int) -> Html:
        if 1 <= to <= page.count:
            return tag("a", text, href=href(to), class_="sb-button", data_stay="table")
        return tag("a", text, class_="sb-button", aria_disabled="true", tabindex=-1)

    here = tag("span", f"Page {page.number} of {page.count}")
    steps = step("Previous", page.number - 1), here, step("Next", page.number + 1)
    return tag("nav", steps, class_="sb-actions", aria_label="Pages")
