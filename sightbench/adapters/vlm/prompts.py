"""The questions. Any change to a text, or to the pictures that go with it, raises its version."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sightbench.adapters.vlm.pictures import Picture
from sightbench.core import files


@dataclass(frozen=True)
class Prompt:
    version: int
    options: str
    text: str


@dataclass(frozen=True)
class Question:
    """One user message. `examples` are solved problems, each a picture and its letter."""

    prompt: Prompt
    pictures: tuple[Picture, ...]
    examples: tuple[tuple[Picture, str], ...] = ()

    @property
    def parts(self) -> list[Picture | str]:
        """The message in order, which ends with the prompt's text."""
        solved: list[Picture | str] = []
        for picture, letter in self.examples:
            solved += [picture, EXAMPLE.format(letter=letter)]
        return [*solved, *self.pictures, self.prompt.text]

    @cached_property
    def shown(self) -> list[Any]:
        """All but the prompt, with each picture as its shape and digest."""
        return [
            part if isinstance(part, str) else [part.shape, files.digest(part.tobytes())]
            for part in self.parts[:-1]
        ]


ODD_PANEL = Prompt(
    version=1,
    options="ABCD",
    text="The picture shows four panels: A (top left), B (top right), C (bottom left) and "
    "D (bottom right). Three of them follow the same rule, and one does not. Which panel is the "
    "odd one out? Answer with one letter only: A, B, C or D.",
)
EXAMPLE = "In this example, the odd one out is {letter}."
ODD_PANEL_AFTER_EXAMPLES = Prompt(
    version=1,
    options="ABCD",
    text="Each picture shows four panels: A (top left), B (top right), C (bottom left) and "
    "D (bottom right). Three of them follow the same rule, and one does not. The last picture is a "
    "new problem with the same rule as the examples. Which of its panels is the odd one out? "
    "Answer with one letter only: A, B, C or D.",
)
BRIGHTER_TARGET = Prompt(
    version=1,
    options="AB",
    text="The first picture is a pattern in shades of grey. The second is a line drawing of the "
    "same pattern, which only shows where two regions lie: region A is filled red and region B is "
    "filled blue. A region may have several parts. In the first picture, which region looks "
    "brighter? If they look alike, choose the one that looks even slightly brighter. Answer with "
    "one letter only: A or B.",
)
TARGET_QUADRANT = Prompt(
    version=1,
    options="ABCD",
    text="Find {target} in the picture. Think of the picture as divided into four equal "
    "quadrants: A (top left), B (top right), C (bottom left) and D (bottom right). Which quadrant "
    "is it in? Answer with one letter only: A, B, C or D.",
)
PROMPTS = {"cvr": ODD_PANEL, "brightness": BRIGHTER_TARGET, "search": TARGET_QUADRANT}
