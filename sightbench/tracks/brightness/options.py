"""The brightness track's options."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, field_validator

from sightbench.core.options import Options

QUICK_STEP = 3


class BrightnessOptions(Options):
    QUICK_SUBSET: ClassVar[str] = "every third illusion of each stratum"

    stimuli: tuple[str, ...] | None = Field(
        None, min_length=1, description="run or show only these stimuli, by id or name"
    )
    figures: Path | None = Field(
        None, description="a folder for a figure of each stimulus, its map and their profiles"
    )

    @field_validator("stimuli", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value
