"""The brightness track's options, and the stimuli that a user means by a config or a name."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.options import Names, Options
from sightbench.loaders.brightness.configs import BATTERY, CONFIGS, OWN, stimulus_set
from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.tracks.base import DataUnavailable

QUICK_STEPS = {"directions": 3, "choices": 9}


class BrightnessOptions(Options):
    QUICK_SUBSET: ClassVar[str] = (
        "every third illusion of each stratum, one noise mask for each condition with matches, "
        "and every ninth image with choices"
    )
    RUN_ONLY: ClassVar[tuple[str, ...]] = ("stimuli", "figures")
    OUTPUT_FOLDERS: ClassVar[tuple[str, ...]] = ("figures",)

    stimuli: Names | None = Field(
        None, min_length=1, description="run or show only these stimuli, by id or name"
    )
    figures: Path | None = Field(
        None, description="a folder for a figure of each stimulus, its map and their profiles"
    )


def stimuli_of(config: str, data_dir: Path | None) -> StimulusSet:
    if config != OWN:
        return stimulus_set(config)
    if data_dir is None:
        raise DataUnavailable(
            "An experiment of your own is scored against its folder. Name that with --data-dir."
        )
    from sightbench.loaders.brightness.folders import read_experiment

    return read_experiment(data_dir)


def find(text: str, stimuli: StimulusSet, place: str) -> Item:
    found = stimuli.named(text)
    if len(found) > 1:
        ids = " or ".join(item.id for item in found)
        raise SightbenchError(f"{place}: {text!r} could be {ids}. Use the id.")
    if not found:
        others = [] if stimuli.config == OWN else [name for name in CONFIGS if name != BATTERY]
        holders = [other for other in others if stimulus_set(other).named(text)]
        hint = f"The config {holders[0]} has it: give --config {holders[0]}." if holders else ""
        names = [label for item in stimuli.items for label in (item.id, item.name)]
        problem = unknown_name(f"{stimuli.config} stimulus", text, names, hint)
        raise SightbenchError(f"{place}: {problem}")
    return found[0]


def chosen_items(
    items: Sequence[Item], stimuli: StimulusSet, names: Sequence[str] | None
) -> list[Item]:
    wanted = names and {find(name, stimuli, "The option stimuli").id for name in names}
    return [item for item in items if not wanted or item.id in wanted]
