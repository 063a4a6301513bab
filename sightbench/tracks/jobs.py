"""What the runner tells a track about a model, and what the track asks the runner to do."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from sightbench.core.models import ModelDeclarations, ModelInfo
from sightbench.core.submission import Submission

Declared = TypeVar("Declared", bound=ModelDeclarations, covariant=True)
SaveFigure = Callable[..., None]
"""Takes a path, and the arguments of the track's `map_figure` in `views`."""


@dataclass(frozen=True)
class LoadedModel(Generic[Declared]):
    """`learns` if it has a `fit` for this track, and `built_in` if we built it from our code."""

    model: Any
    info: ModelInfo
    declared: Declared
    learns: bool = False
    built_in: bool = False
    save_figure: SaveFigure | None = None


@dataclass(frozen=True)
class Job:
    """Shards of questions, by name. `fit` first teaches a model that has learned nothing else."""

    shards: Sequence[str]
    fit: Callable[[Any], object] | None = None


@dataclass(frozen=True)
class Plan:
    """A run of one model on one selection."""

    jobs: Mapping[str, Job]
    ask: Callable[[Any, str], Any]
    """Puts a shard to a model, in inputs of its own, and gives the answer as JSON data."""
    collect: Callable[[ModelInfo, Mapping[str, Mapping[str, Any]]], Submission]
    """Makes the submission from the answers, by job and shard."""
    data_key: object
    """Plain data that changes whenever the questions or the training data do."""
    unit: str
    """What a shard is called."""
    questions: int | None = None
    """How many items a model is asked in all, if a shard holds more than one."""
    probe: Callable[[Any, str], np.ndarray] | None = None
    """For a track whose questions give away earlier answers: a model's answer to a made-up question
    on a shard. The runner asks it again and again, and refuses a model whose answer changes."""
    when_probe_differs: str = ""


def are_same(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two answers differ by no more than a GPU's rounding."""
    return first.shape == second.shape and np.allclose(first, second, 1e-3, 1e-9, equal_nan=True)
