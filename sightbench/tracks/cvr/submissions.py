"""What a CVR submission holds: its protocol, and a row for each answer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.submission import DatasetInfo, Kind, Manifest, Submission
from sightbench.loaders.cvr.order import DATASET_VERSION
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks.cvr import curricula, data
from sightbench.tracks.cvr.declarations import CvrProtocol
from sightbench.tracks.cvr.options import FEW_SHOT, CvrOptions

TABLE = "choices"
SCRATCH_TABLE = "scratch"
COLUMNS: dict[str, Kind] = {"id": "text", "train_size": "integer", "choice": "integer"}
RULES_TABLE = "rules"
RULE_COLUMNS: dict[str, Kind] = {"task": "text", "train_size": "integer", "rule": "text"}
RULE_LENGTH = 500
INVALID = -1
FOLDER_VERSION = "folder"

_DATA_OPTIONS = {"seed", "train_size", "val_size", "test_size", "test_gen_size", "image_size"}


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
    rules: pd.DataFrame | None = None,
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
        protocol=protocol.model_dump(mode="json", exclude=_unused(protocol, selection.config)),
        seed=options.seed,
    )
    tables = {
        name: pd.concat(parts).sort_values(["train_size", "id"], kind="stable")
        for name, parts in ((TABLE, rows), (SCRATCH_TABLE, scratch_rows))
        if parts
    }
    if rules is not None and len(rules):
        tables[RULES_TABLE] = rules
    return Submission(manifest, tables)


def _unused(protocol: CvrProtocol, config: str) -> set[str]:
    """A model that no preset trained says nothing of presets and curricula."""
    unused = {"preset", "curriculum"} - protocol.model_fields_set
    unused |= {"training_stated"} if protocol.training_stated else set()
    return unused if protocol.extra_labels and config == FEW_SHOT else unused | {"extra_labels"}
