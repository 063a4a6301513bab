"""The types of a model's methods and of what they get, for annotations. No model needs them."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sightbench.tracks.brightness.protocol import JudgingModel, MapModel
    from sightbench.tracks.cvr.protocol import Chooser, Problems
    from sightbench.tracks.search.protocol import ScanpathModel, Searcher, TrainingTrial, Trial

__all__ = [
    "Chooser",
    "JudgingModel",
    "MapModel",
    "Problems",
    "ScanpathModel",
    "Searcher",
    "TrainingTrial",
    "Trial",
]

_TRACK_OF = {
    **dict.fromkeys(("Chooser", "Problems"), "cvr"),
    **dict.fromkeys(("JudgingModel", "MapModel"), "brightness"),
    **dict.fromkeys(("ScanpathModel", "Searcher", "TrainingTrial", "Trial"), "search"),
}


def __getattr__(name: str) -> object:
    if name not in _TRACK_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"sightbench.tracks.{_TRACK_OF[name]}.protocol"), name)


def __dir__() -> list[str]:
    return list(__all__)
