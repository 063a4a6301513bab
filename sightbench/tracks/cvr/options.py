"""The CVR track's options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from sightbench.core.options import Counts, Options
from sightbench.loaders.cvr.registry import TASK_NAMES
from sightbench.metrics.cvr import REGIMES
from sightbench.tracks.cvr.declarations import Weights

SIZE_OPTIONS = {
    "train": "train_size",
    "validation": "val_size",
    "test": "test_size",
    "test_gen": "test_gen_size",
}
DEFAULT_SIZES = {"train": 10_000, "validation": 500, "test": 1000, "test_gen": 1000}
CHANCE = 0.25
FEW_SHOT = "few_shot"
FEW_SHOT_SIZES = {"train": 20, "test": 100, "test_gen": 100}
QUADRILATERALS = "quadrilaterals"
GROUPS = {
    FEW_SHOT: TASK_NAMES,
    "elementary": TASK_NAMES[:9],
    "compositions": TASK_NAMES[9:],
    "all": TASK_NAMES,
}
QUICK_PROBLEMS = 40
QUICK_PROBLEMS_OF = {FEW_SHOT: 10, QUADRILATERALS: 110 * 8}
QUICK_FEW_SHOT_TASKS = TASK_NAMES[::3]
_LARGEST_SIZE = 10_000_000


def standard_sizes(config: str) -> Mapping[str, int]:
    """A config's splits, with the problems a task in each."""
    return {FEW_SHOT: FEW_SHOT_SIZES, QUADRILATERALS: {"test": 110 * 40}}.get(config, DEFAULT_SIZES)


def _size(split: str) -> int | None:
    text = (
        f"{split} problems a task; by default {FEW_SHOT_SIZES.get(split, 'none')} in few_shot, "
        f"otherwise {DEFAULT_SIZES[split]:,} or all in a folder"
    )
    return Field(None, ge=1, le=_LARGEST_SIZE, description=text)


class CvrOptions(Options):
    QUICK_SUBSET: ClassVar[str] = (
        f"the first {QUICK_PROBLEMS} problems of each task (in few_shot, 10 of every third task; "
        "in quadrilaterals, 8 of each pair)"
    )
    RUN_ONLY: ClassVar[tuple[str, ...]] = ("samples", "test_gen", "skip_test_gen", "workers")

    seed: int = Field(0, ge=0, lt=2**32, description="the dataset's seed")
    train_size: int | None = _size("train")
    val_size: int | None = _size("validation")
    test_size: int | None = _size("test")
    test_gen_size: int | None = _size("test_gen")
    image_size: int | None = Field(None, ge=1, description="a panel's side; by default 128 pixels")
    samples: Counts = Field(
        REGIMES,
        min_length=1,
        description="the sizes of training set for a model that learns; in few_shot, 20 alone",
    )
    training: Literal["individual", "joint"] = Field(
        "individual", description="individual (a model a task) or joint (one for all)"
    )
    weights: Weights = Field(
        "unstated", description="for a plain file: scratch, pretrained or engineered"
    )
    test_gen: bool = Field(False, description="in few_shot, answer test_gen as well as test")
    skip_test_gen: bool = Field(False, description="in the other configs, leave test_gen out")
    first_choice: int | None = Field(
        None, ge=0, le=1, description="for a plain file: the first panel's number, 0 or 1"
    )

    @field_validator("samples")
    @classmethod
    def _ascending(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        if not 1 <= min(sizes) <= max(sizes) <= _LARGEST_SIZE:
            raise ValueError(f"each size must be from 1 to {_LARGEST_SIZE:,}")
        return tuple(sorted(set(sizes)))

    def size(self, split: str) -> int | None:
        return getattr(self, SIZE_OPTIONS[split])
