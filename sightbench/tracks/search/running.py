"""Run a model over a dataset: its folds, all cores, and resuming."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.models import describe
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress
from sightbench.core.scanpaths import as_fixations, folds
from sightbench.core.submission import Submission
from sightbench.core.version import VERSION
from sightbench.loaders.search.data import SearchData
from sightbench.loaders.search.records import known_item
from sightbench.metrics.search_maps import PriorityMap
from sightbench.tracks.search import map_folders
from sightbench.tracks.search.checkpoints import Checkpoints
from sightbench.tracks.search.options import SearchOptions, SearchProtocol
from sightbench.tracks.search.predictions import Outcome, make_submission
from sightbench.tracks.search.protocol import Declarations, Searcher
from sightbench.tracks.search.searching import Plan, run_trial, whole_scanpaths
from sightbench.tracks.search.trials import accepts, spread, training_trials, trial_for

_EXAMPLES = 3


def run_model(model: Any, data: SearchData, config: str, options: SearchOptions) -> Submission:
    declared = Declarations.of(model)
    name = describe(model).name
    if not data.subjects and (declared.reference or not declared.free_search):
        raise SightbenchError(
            f"{name} only predicts people's fixations, and {data.title} has none. "
            "Choose a dataset with human scanpaths."
        )
    if options.maps:
        files.check_writable(options.maps / map_folders.SCANPATHS)
    subjects = data.named_subjects(options.subjects) if options.subjects else data.subjects
    names = spread(data.trials, options.images or len(data.trials))
    examples = [known_item(image, data, "examples").id for image in options.examples or ()]
    plan = Plan(
        name, data, options, frozenset(subjects), frozenset(examples or spread(names, _EXAMPLES))
    )
    learns = hasattr(model, "fit") and bool(data.subjects)
    models = fitted_models(model, data) if learns else [model, model]
    fold = folds(data.trials)
    checkpoints = Checkpoints(_run_key(model, models, plan, names), data)
    outcomes = checkpoints.load(names)
    remaining = [image for image in names if image not in outcomes]

    def work(image: str) -> Outcome:
        outcome = run_trial(models[fold[image]], data.trials[image], plan)
        checkpoints.save(outcome)
        return outcome

    done = parallel_map(work, remaining, options.workers)
    for outcome in progress(done, f"Running {name}", len(remaining), "trial"):
        outcomes[outcome.id] = outcome
    if not any(outcome.scanpaths or outcome.readings for outcome in outcomes.values()):
        checkpoints.remove()
        raise SightbenchError(f"{name} accepts no trial of {data.title}. Choose another dataset.")
    info = describe(models[0])
    notes = [*info.notes, *(note for image in names for note in outcomes[image].notes)]
    role = "reference" if declared.reference else info.role
    protocol = SearchProtocol(
        given_box=declared.given_box,
        folds=2 if learns else None,
        subjects=tuple(subjects) if subjects != data.subjects else None,
    )
    described = info.model_copy(update={"notes": tuple(dict.fromkeys(notes)), "role": role})
    submission = make_submission(outcomes.values(), data, config, described, protocol, options.seed)
    if options.maps and "scanpaths" in submission.tables:
        map_folders.write_scanpaths(submission, data, options.maps / map_folders.SCANPATHS)
    checkpoints.remove()
    return submission


def fitted_models(model: Any, data: SearchData) -> list[Any]:
    """For fold 0 and fold 1, a copy of the model that was fitted on the other fold only."""
    fold = folds(data.trials)
    models = []
    for scored in progress((0, 1), "Fitting", unit="fold"):
        fresh = copy.deepcopy(model)
        training = training_trials(fresh, data, [name for name in fold if fold[name] != scored])
        if not training:
            raise SightbenchError(
                f"{describe(model).name} learns in two folds, and one fold of {data.title} has no "
                "scanpath to learn from. Use a dataset with scanpaths on more images."
            )
        fresh.fit(training)
        models.append(fresh)
    return models


def _run_key(model: object, models: Sequence[Any], plan: Plan, names: Sequence[str]) -> str:
    """Covers the model's code, settings and first answers, the data, and the options."""
    data = plan.data
    sources = []
    for kind in type(model).__mro__:
        with suppress(OSError, TypeError):
            sources.append(files.digest(Path(inspect.getfile(kind)).read_bytes()))
    return files.digest(
        [
            VERSION,
            describe(model).model_dump(mode="json", exclude={"notes"}),
            repr(Declarations.of(model)),
            sources,
            [_first_answer(each, plan, names) for each in {id(m): m for m in models}.values()],
            [data.digest, data.references_digest, data.mean_target_size, data.files_stamp()],
            plan.options.model_dump(mode="json", exclude={"workers"}),
        ]
    )


def _first_answer(model: Any, plan: Plan, names: Sequence[str]) -> str:
    """Changed weights or helper code show here, as do most mistakes, before any worker starts."""
    for image in names:
        trial = trial_for(model, plan.data, plan.data.trials[image])
        if Declarations.of(model).reference:
            trial = replace(trial, others=(as_fixations(trial.start),))
        if not accepts(model, trial):
            continue
        place = f"{plan.name} on {image}"
        if not isinstance(model, Searcher):
            return files.digest([path.tolist() for path in whole_scanpaths(model, trial, place)])
        model.start(trial)
        first = model.priority(as_fixations(trial.start))
        values = PriorityMap(first, f"{place}: the map for fixation 1").on_grid
        return files.digest((values / values.max()).astype(np.float16).tobytes())
    return ""
