"""The one way in which sightbench makes HTML: Jinja templates that escape all text.

Only a `markupsafe.Markup` goes into a page as it is, and rendering a template gives one.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from sightbench.core.errors import counted
from sightbench.core.stats import RESAMPLES, Score, sample_size
from sightbench.core.version import VERSION


def number(value: float | None) -> str:
    return "" if value is None or value != value else f"{value:z.3f}".replace("-", "−")


def interval(score: Score | None) -> str:
    return f"{number(score.low)} to {number(score.high)}" if score and score.low is not None else ""


class Templates:
    """The `.jinja` files of a folder. All of them see `names`."""

    def __init__(self, folder: Path, **names: Any) -> None:
        self._environment = Environment(
            loader=FileSystemLoader(folder),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters |= {
            each.__name__: each for each in (number, interval, counted, sample_size)
        }
        self._environment.globals |= {"VERSION": VERSION, "RESAMPLES": RESAMPLES, **names}

    def render(self, name: str, /, **values: Any) -> Markup:
        return Markup(self._environment.get_template(f"{name}.jinja").render(values))
