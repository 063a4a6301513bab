"""Running a model over the regimes."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError
from sightbench.core.models import describe, learns_here
from sightbench.core.options import Selection
from sightbench.core.progress import progress
from sightbench.core.resuming import run_pieces
from sightbench.core.submission import Submission
from sightbench.loaders.building import prepare_parts
from sightbench.loaders.cvr.builder import CvrBuilder
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.options import CvrOptions
from sightbench.tracks.cvr.protocol import Chooser, Panels, Problems
from sightbench.tracks.cvr.submissions import INVALID, CvrProtocol, answers, make_submission

BATCH_SIZE = 50


def run(model: Chooser, selection: Selection[CvrOptions]) -> Submission:
    options = selection.options
    learns = learns_here(model, arguments=2, other_ability="start")
    protocol = CvrProtocol(
        training=options.training if learns else "none",
        weights="pretrained" if getattr(model, "pretrained", False) is True else "scratch",
    )
    protocol, trained_size = getattr(model, "cvr_training", (protocol, 0))
    asked = data.asked_sources(selection)
    tasks = data.task_names(selection.config, selection.data_dir)
    train = _training_sources(selection) if learns else []
    prepare_parts([CvrBuilder(source) for source in (*asked, *train)], options.workers)
    groups = {"joint": tasks} if protocol.training == "joint" else {task: [task] for task in tasks}

    def answer(group: str) -> list[tuple[int, int, list[int]]]:
        """For each source in the group and each training size, the choices."""
        own = [source for source in train if source.task in groups[group]]
        by_size = _fitted(model, selection, own) if learns else {trained_size: model}
        return [
            (position, size, choices.tolist())
            for position, source in enumerate(asked)
            if source.task in groups[group]
            for size, choices in _choices(by_size, source).items()
        ]

    key = data.digest([*asked, *train])
    done = run_pieces(model, answer, list(groups), selection=selection, data_key=key, unit="task")
    rows = [answers(asked[at], size, choices) for group in done for at, size, choices in group]
    return make_submission(describe(model), selection, protocol, rows)


def _training_sources(selection: Selection[CvrOptions]) -> list[Source]:
    options = selection.options
    largest = max(options.samples)
    if options.train_size is not None and options.train_size < largest:
        raise SightbenchError(
            f"Training on {largest:,} problems needs more than train_size {options.train_size:,}. "
            "Choose the sizes of training set with --samples."
        )
    return data.sources(selection, "train", size=largest)


def _fitted(
    model: Any, selection: Selection[CvrOptions], train: list[Source]
) -> dict[int, Chooser]:
    validation = Problems(data.sources(selection, "validation", [each.task for each in train]))
    fitted = {}
    for size in selection.options.samples:
        fitted[size] = copy.deepcopy(model)
        fitted[size].fit(Problems(train, size), validation)
    return fitted


def _choices(by_size: Mapping[int, Chooser], source: Source) -> dict[int, NDArray[np.int64]]:
    """Every model answers a batch in turn, so that it is decoded only once."""
    chosen: dict[int, list[NDArray[np.int64]]] = {size: [] for size in by_size}
    batches = Problems([source]).batches(BATCH_SIZE)
    starts = progress(range(0, source.size, BATCH_SIZE), source.task, unit="batch")
    for start, (panels, _) in zip(starts, batches, strict=True):
        panels.flags.writeable = len(by_size) == 1
        for size, model in by_size.items():
            chosen[size].append(_choose(model, panels, source, start))
    return {size: np.concatenate(parts) for size, parts in chosen.items()}


def _choose(model: Chooser, panels: Panels, source: Source, first: int) -> NDArray[np.int64]:
    returned: Any = model.choose(panels, source.task)
    if hasattr(returned, "detach"):
        returned = returned.detach().cpu().float()
    method = f"{describe(model).name}.choose"
    try:
        scores = np.asarray(returned, dtype=np.float64)
    except (TypeError, ValueError):
        scores = np.empty(())
    if scores.shape != (len(panels), 4):
        raise SightbenchError(
            f"{method} returned shape {scores.shape} for {len(panels)} problems of {source.task}. "
            f"Return four numbers a problem, in shape ({len(panels)}, 4)."
        )
    for row in np.flatnonzero(np.isnan(scores).any(axis=1)):
        raise SightbenchError(
            f"{method} returned NaN for {source.ids()[first + row]}. Return numbers, or four times "
            "-inf where there is no answer."
        )
    return np.where(np.isneginf(scores).all(axis=1), INVALID, scores.argmax(axis=1))
