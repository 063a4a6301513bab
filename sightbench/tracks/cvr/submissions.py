"""What a CVR submission holds: its protocol, and a row for each answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import ValidationInfo, field_validator

from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection, Typed
from sightbench.core.submission import DatasetInfo, Kind, Manifest, Submission
from sightbench.loaders.cvr.order import DATASET_VERSION
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks.cvr import curricula, data
from sightbench.tracks.cvr.options import CvrOptions

TABLE = "choices"
SCRATCH_TABLE = "scratch"
COLUMNS: dict[str, Kind] = {"id": "text", "train_size": "integer", "choice": "integer"}
INVALID = -1
FOLDER_VERSION = "folder"

_DATA_OPTIONS = {"seed", "train_size", "val_size", "test_size", "test_gen_size", "image_size"}


class CvrProtocol(Typed):
    """With `training` "none" the model saw no problem of these tasks, and `train_size` is 0.

    `preset` is "paper" unless the training followed a shorter or a changed schedule. With the
    forward curriculum, a second table holds the answers of the same model without it. In the
    individual reverse curriculum, each row names the `composition` that its network learned.
    """

    training: Literal["none", "individual", "joint"]
    weights: Literal["scratch", "pretrained"] = "scratch"
    preset: Literal["paper", "quick", "custom"] = "paper"
    curriculum: curricula.Curriculum = "none"

    @field_validator("preset", "curriculum")
    @classmethod
    def _needs_training(cls, value: str, info: ValidationInfo) -> str:
        if info.data.get("training") == "none" and value not in ("paper", "none"):
            raise ValueError("the model was not trained")
        return value


def tested_sources(
    selection: Selection[CvrOptions], protocol: CvrProtocol, split: str
) -> list[Source]:
    """What a submission has to answer: its config's tasks, unless a curriculum tests others."""
    named = data.task_names(selection.config, selection.data_dir)
    tasks = curricula.tested_tasks(named, protocol.curriculum, protocol.training == "joint")
    return data.sources(selection, split, tasks)


def answers(source: Source, train_size: int, choices: ArrayLike) -> pd.DataFrame:
    """The rows for one model's choices on all problems of a source."""
    chosen = np.asarray(choices, dtype=np.int8)
    return pd.DataFrame({"id": source.ids(), "train_size": train_size, "choice": chosen})


def make_submission(
    model: ModelInfo,
    selection: Selection[CvrOptions],
    protocol: CvrProtocol,
    rows: Sequence[pd.DataFrame],
    scratch_rows: Sequence[pd.DataFrame] = (),
) -> Submission:
    options = selection.options
    dataset = DatasetInfo(
        version=FOLDER_VERSION if selection.data_dir else DATASET_VERSION,
        digest=data.digest(tested_sources(selection, protocol, selection.split)),
        options=options.model_dump(include=_DATA_OPTIONS, exclude_defaults=True),
    )
    manifest = Manifest(
        track="cvr",
        config=selection.config,
        split=selection.split,
        model=model,
        dataset=dataset,
        protocol=protocol.model_dump(mode="json", exclude=_unused(protocol)),
        seed=options.seed,
    )
    tables = {
        name: pd.concat(parts).sort_values(["train_size", "id"], kind="stable")
        for name, parts in ((TABLE, rows), (SCRATCH_TABLE, scratch_rows))
        if parts
    }
    return Submission(manifest, tables)


def _unused(protocol: CvrProtocol) -> set[str]:
    """A model that no preset trained says nothing of presets and curricula."""
    return {"preset", "curriculum"} - protocol.model_fields_set
