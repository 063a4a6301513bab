"""A job for each regime and task, or for each regime where training is joint."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sightbench.core.arrays import to_numpy
from sightbench.core.errors import SightbenchError
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.submission import Submission
from sightbench.loaders.building import prepare_parts
from sightbench.loaders.cvr.builder import CvrBuilder
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.declarations import CvrProtocol, Declarations
from sightbench.tracks.cvr.options import QUADRILATERALS, CvrOptions, standard_sizes
from sightbench.tracks.cvr.protocol import Panels, Problems
from sightbench.tracks.cvr.submissions import (
    INVALID,
    RULE_COLUMNS,
    RULE_LENGTH,
    answers,
    make_submission,
)
from sightbench.tracks.jobs import Job, LoadedModel, Plan

BATCH_SIZE = 50


def plan(loaded: LoadedModel[Declarations], selection: Selection[CvrOptions]) -> Plan:
    selection = data.for_run(selection)
    options, declared = selection.options, loaded.declared
    options.refuse("weights", purpose="plain files; a model sets pretrained or engineered = True")
    options.refuse("first_choice", purpose="plain files")
    learns = loaded.learns and "train" in standard_sizes(selection.config)
    protocol, trained_size = declared.cvr_training or (None, 0)
    protocol = protocol or CvrProtocol(
        training=options.training if learns else "none", weights=declared.weights
    )
    asked = data.asked_sources(selection)
    tasks = list(dict.fromkeys(source.task for source in asked))
    train = _training_sources(selection, tasks) if learns else []
    prepare_parts([CvrBuilder(source) for source in (*asked, *train)], options.workers)
    Problems(asked[:1]).panels([0])  # Or each job's process would load the decoder anew.
    batches = {
        f"{source.task}/{source.split}/{start}": (source, start)
        for source in asked
        for start in range(0, source.size, BATCH_SIZE)
    }
    groups = {"joint": tasks} if protocol.training == "joint" else {task: [task] for task in tasks}
    explained = {
        f"{task}/rule": task
        for task in tasks
        if selection.config != QUADRILATERALS and _explains(loaded.model)
    }
    jobs, sizes, questions = {}, {}, 0
    for group, members in groups.items():
        shards = [name for name, (source, _) in batches.items() if source.task in members]
        shards += [name for name, task in explained.items() if task in members]
        own = [source for source in train if source.task in members]
        for size in options.samples if learns else [trained_size]:
            name = f"{group} from {size}" if size else group
            fit = partial(_fit, selection, own, size) if learns else None
            jobs[name], sizes[name] = Job(shards, fit), size
            questions += sum(source.size for source in asked if source.task in members)
    read = _BatchReader()

    def ask(model: Any, shard: str) -> list[int] | str:
        if shard in explained:
            return _explanation(model, loaded.info.name, explained[shard])
        source, start = batches[shard]
        panels = read(source, start)
        own = panels if loaded.built_in else panels.copy()
        return _choose(model, loaded.info.name, own, source, start)

    def collect(info: ModelInfo, done: Mapping[str, Mapping[str, Any]]) -> Submission:
        choices: dict[tuple[Source, int], list[int]] = {}
        rules = []
        for name, by_shard in done.items():
            for shard, answer in by_shard.items():
                if shard in batches:
                    choices.setdefault((batches[shard][0], sizes[name]), []).extend(answer)
                else:
                    rules.append((explained[shard], sizes[name], answer))
        rows = [answers(source, size, chosen) for (source, size), chosen in choices.items()]
        table = pd.DataFrame(rules, columns=list(RULE_COLUMNS))
        return make_submission(info, selection, protocol, rows, rules=table)

    return Plan(jobs, ask, collect, data.digest([*asked, *train]), "batch", questions)


def _explains(model: Any) -> bool:
    """Many models have an `explain` for another purpose, so its argument has to be `task`."""
    explain = getattr(model, "explain", None)
    return callable(explain) and list(inspect.signature(explain).parameters) == ["task"]


def _explanation(model: Any, name: str, task: str) -> str:
    text = model.explain(task)
    if not isinstance(text, str):
        raise SightbenchError(
            f"{name}.explain returned a {type(text).__name__} for {task}. Return the rule as text."
        )
    return text[:RULE_LENGTH]


class _BatchReader:
    """Keeps the last batch, read-only, since the regimes' models may be asked it in turn."""

    _problems: tuple[Source, Problems] | None = None
    _batch: tuple[Source, int, Panels] | None = None

    def __call__(self, source: Source, start: int) -> Panels:
        if self._problems is None or self._problems[0] is not source:
            self._problems = source, Problems([source])
        if self._batch is None or self._batch[0] is not source or self._batch[1] != start:
            panels = self._problems[1].panels(range(start, min(start + BATCH_SIZE, source.size)))
            panels.flags.writeable = False
            self._batch = source, start, panels
        return self._batch[2]


def _training_sources(selection: Selection[CvrOptions], tasks: Sequence[str]) -> list[Source]:
    options = selection.options
    largest = max(options.samples)
    if options.train_size is not None and options.train_size < largest:
        raise SightbenchError(
            f"Training on {largest:,} problems needs more than train_size {options.train_size:,}. "
            "Choose the sizes of training set with --samples."
        )
    return data.sources(selection, "train", tasks, largest)


def _fit(selection: Selection[CvrOptions], train: Sequence[Source], size: int, model: Any) -> None:
    validation = data.validation_sources(selection, [source.task for source in train])
    model.fit(Problems(train, size), Problems(validation))


def _choose(model: Any, name: str, panels: Panels, source: Source, first: int) -> list[int]:
    count = len(panels)
    returned = to_numpy(model.choose(panels, source.task))
    try:
        scores = np.asarray(returned, dtype=np.float64)
    except (TypeError, ValueError):
        scores = np.empty(())
    if scores.shape != (count, 4):
        raise SightbenchError(
            f"{name}.choose returned shape {scores.shape} for {count} problems of {source.task}. "
            f"Return four numbers a problem, in shape ({count}, 4)."
        )
    for row in np.flatnonzero(np.isnan(scores).any(axis=1)):
        raise SightbenchError(
            f"{name}.choose returned NaN for {source.ids()[first + row]}. Return numbers, or four "
            "times -inf where there is no answer."
        )
    return np.where(np.isneginf(scores).all(axis=1), INVALID, scores.argmax(axis=1)).tolist()
