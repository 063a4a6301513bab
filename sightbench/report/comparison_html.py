"""A comparison as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sightbench.report.comparison import Pair
from sightbench.report.comparison_text import remarks
from sightbench.report.templates import render
from sightbench.views.item_view import STYLE


@dataclass(frozen=True)
class Chapter:
    """`pictures` has what `item_html` gives, for some of the pair's parts."""

    title: str
    question: str
    glossary: Mapping[str, str]
    pair: Pair
    pictures: Mapping[str, str]

    @property
    def reach(self) -> float:
        """How far from zero the intervals of the differences go."""
        gaps = self.pair.differences.values()
        return max(abs(end or 0) for gap in gaps for end in (gap.low, gap.high)) or 1


def report_html(names: Sequence[str], chapters: Sequence[Chapter], left_out: Sequence[str]) -> str:
    values = {"names": names, "chapters": chapters, "left_out": left_out}
    return render("report", **values, remarks=remarks, item_style=STYLE)
