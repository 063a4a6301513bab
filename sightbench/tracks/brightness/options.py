"""The brightness track's options."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from sightbench.core.options import Names, Options

QUICK_STEPS = {"directions": 3, "choices": 9}


class BrightnessOptions(Options):
    QUICK_SUBSET: ClassVar[str] = (
        "every third illusion of each stratum, one noise mask for each condition with matches, "
        "and every ninth image with choices"
    )
    RUN_ONLY: ClassVar[tuple[str, ...]] = ("stimuli", "figures")

    stimuli: Names | None = Field(
        None, min_length=1, description="run or show only these stimuli, by id or name"
    )
    figures: Path | None = Field(
        None, description="a folder for a figure of each stimulus, its map and their profiles"
    )
