"""The search track's options."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from sightbench.core.options import Names, Options
from sightbench.loaders.search.coordinates import Layout

QUICK_TRIALS = 32
RUN_OPTIONS = ("images", "samples", "maps", "examples")
PLAIN_OPTIONS = (*Layout.model_fields, "recount_finds")


class SearchOptions(Layout, Options):
    QUICK_SUBSET: ClassVar[str] = f"{QUICK_TRIALS} trials, evenly spread (on burden2025, 216)"
    RUN_ONLY: ClassVar[tuple[str, ...]] = (*RUN_OPTIONS, "seed", "workers")
    OUTPUT_FOLDERS: ClassVar[tuple[str, ...]] = ("maps",)

    seed: int = Field(0, ge=0, description="seeds the free search of models that draw fixations")
    samples: int = Field(1, ge=1, le=1000, description="free searches of each trial")
    priors: Path | None = Field(None, description="a folder of saliency maps named like the scenes")
    subjects: Names | None = Field(
        None, min_length=1, description="follow only these people; the entry takes no rank"
    )
    images: int | None = Field(
        None, ge=1, description="run only this many trials, evenly spread; the entry takes no rank"
    )
    maps: Path | None = Field(
        None, description="also write Scanpaths.json and every map here, as ViSioNS lays them out"
    )
    examples: Names | None = Field(
        None, max_length=8, description="the trials that the figures show; by default, three"
    )
    given_box: bool = Field(False, description="for plain files: the model knew the target's box")
    log_density: bool = Field(False, description="the maps hold natural log densities or logits")
    recount_finds: bool = Field(
        False, description="for Scanpaths.json: a claimed find that misses the target is a failure"
    )
