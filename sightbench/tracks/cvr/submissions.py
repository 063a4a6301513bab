"""What a CVR submission holds: its protocol, and a row for each answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection, Typed
from sightbench.core.submission import DatasetInfo, Kind, Manifest, Submission
from sightbench.loaders.cvr.order import DATASET_VERSION
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.options import CvrOptions

TABLE = "choices"
COLUMNS: dict[str, Kind] = {"id": "text", "train_size": "integer", "choice": "integer"}
INVALID = -1
FOLDER_VERSION = "folder"

_DATA_OPTIONS = {"seed", "train_size", "val_size", "test_size", "test_gen_size", "image_size"}


class CvrProtocol(Typed):
    """With `training` "none" the model saw no problem of these tasks, and `train_size` is 0."""

    training: Literal["none", "individual", "joint"]
    weights: Literal["scratch", "pretrained"] = "scratch"


def answers(source: Source, train_size: int, choices: ArrayLike) -> pd.DataFrame:
    """The rows for one model's choices on all problems of a source."""
    chosen = np.asarray(choices, dtype=np.int8)
    return pd.DataFrame({"id": source.ids(), "train_size": train_size, "choice": chosen})


def make_submission(
    model: ModelInfo,
    selection: Selection[CvrOptions],
    protocol: CvrProtocol,
    rows: Sequence[pd.DataFrame],
) -> Submission:
    options = selection.options
    dataset = DatasetInfo(
        version=FOLDER_VERSION if selection.data_dir else DATASET_VERSION,
        digest=data.digest(data.sources(selection)),
        options=options.model_dump(include=_DATA_OPTIONS, exclude_defaults=True),
    )
    manifest = Manifest(
        track="cvr",
        config=selection.config,
        split=selection.split,
        model=model,
        dataset=dataset,
        protocol=protocol.model_dump(mode="json"),
        seed=options.seed,
    )
    table = pd.concat(rows).sort_values(["train_size", "id"])
    return Submission(manifest, {TABLE: table})
