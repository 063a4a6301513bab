"""Running a model over the trials, in two folds if it learns."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.models import describe, learns_here
from sightbench.core.options import Selection
from sightbench.core.progress import progress
from sightbench.core.resuming import run_pieces
from sightbench.core.scanpaths import folds
from sightbench.core.submission import Submission
from sightbench.loaders.search.data import SearchData, is_present
from sightbench.loaders.search.named import open_data
from sightbench.loaders.search.records import known_item
from sightbench.tracks.search import map_folders
from sightbench.tracks.search.options import QUICK_TRIALS, SearchOptions
from sightbench.tracks.search.protocol import Declarations
from sightbench.tracks.search.searching import Plan, run_trial
from sightbench.tracks.search.submissions import Outcome, SearchProtocol, make_submission
from sightbench.tracks.search.trials import spread, training_trials

_EXAMPLES = 3


def run(model: Any, selection: Selection[SearchOptions]) -> Submission:
    config, options = selection.config, selection.options
    data = open_data(config, selection.data_dir, options.priors)
    declared = Declarations.of(model)
    name = describe(model).name
    if not data.subjects and (declared.reference or not declared.free_search):
        raise SightbenchError(
            f"{name} only predicts people's fixations, and {data.title} has none. "
            "Choose a dataset with human scanpaths."
        )
    if options.maps:
        files.check_writable(options.maps / map_folders.SCANPATHS)
        if (options.maps / map_folders.SCANPATHS).exists():
            raise SightbenchError(
                f"{options.maps} holds an earlier run, whose maps would mix with these. "
                "Name a new folder with --maps."
            )
    subjects = data.named_subjects(options.subjects) if options.subjects else data.subjects
    if selection.quick:
        options.refuse("images", purpose="a subset of your own, and --quick has a fixed one")
    count = QUICK_TRIALS if selection.quick else options.images
    names = spread(data.trials, count or len(data.trials))
    examples = [known_item(image, data, "examples").id for image in options.examples or ()]
    plan = Plan(
        name, data, options, frozenset(subjects), frozenset(examples or spread(names, _EXAMPLES))
    )
    learns = learns_here(model, arguments=1, other_ability="choose") and bool(data.subjects)
    seen = replace(data, trials={n: data.trials[n] for n in names}) if selection.quick else data
    models = fitted_models(model, seen) if learns else [model, model]
    fold = folds(seen.trials)

    def work(image: str) -> Any:
        return run_trial(models[fold[image]], data.trials[image], plan).to_plain()

    key = [
        [data.digest, data.references_digest, data.mean_target_size, data.files_stamp()],
        repr(declared),
    ]
    done = run_pieces(model, work, names, selection=selection, data_key=key, unit="trial")
    outcomes = [Outcome.from_plain(plain, data) for plain in done]
    if not any(outcome.scanpaths or outcome.readings for outcome in outcomes):
        first = data.trials[names[0]].target
        advice = "Choose another dataset."
        if first and not is_present(first):
            advice = f"It may need the targets' pictures, such as {first}. Put them there."
        raise SightbenchError(f"{name} accepts no trial of {data.title}. {advice}")
    info = describe(models[0])
    notes = [*info.notes, *(note for outcome in outcomes for note in outcome.notes)]
    role = "reference" if declared.reference else info.role
    protocol = SearchProtocol(
        given_box=declared.given_box,
        folds=2 if learns else None,
        subjects=tuple(subjects) if subjects != data.subjects else None,
    )
    described = info.model_copy(update={"notes": tuple(dict.fromkeys(notes)), "role": role})
    submission = make_submission(outcomes, data, config, described, protocol, options.seed)
    if options.maps and "scanpaths" in submission.tables:
        map_folders.write_scanpaths(submission, data, options.maps / map_folders.SCANPATHS)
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
