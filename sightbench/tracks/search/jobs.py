"""A shard for each trial: in one job, or in a job for each of two folds if the model learns."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sightbench.core.errors import SightbenchError, warn
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.submission import Submission
from sightbench.loaders.search.data import SearchData, is_present
from sightbench.loaders.search.datasets import open_data
from sightbench.loaders.search.records import known_item
from sightbench.metrics.search.scanpaths import folds
from sightbench.tracks.jobs import Job, LoadedModel, Plan
from sightbench.tracks.search import map_folders, quadrants
from sightbench.tracks.search.free_search import MUST_NOT_REMEMBER, Search
from sightbench.tracks.search.options import PLAIN_OPTIONS, QUICK_TRIALS, SearchOptions
from sightbench.tracks.search.protocol import Declarations, QuadrantModel, makes_fixations
from sightbench.tracks.search.submissions import SearchProtocol, make_submission
from sightbench.tracks.search.trials import accepts, spread, training_trials, trial_for

_EXAMPLES = 3
_QUICK_DISPLAYS_PER_CELL = 4


def plan(loaded: LoadedModel[Declarations], selection: Selection[SearchOptions]) -> Plan:
    config, options = selection.config, selection.options
    name, declared = loaded.info.name, loaded.declared
    options.refuse("given_box", purpose="plain files; a model sets given_box = True")
    options.refuse(*PLAIN_OPTIONS, purpose="a file of fixations")
    if selection.quick:
        options.refuse("images", purpose="a subset of your own, and --quick has a fixed one")
    data = open_data(config, selection.data_dir, options.priors)
    count = options.images or len(data.trials)
    if selection.quick:
        count = _QUICK_DISPLAYS_PER_CELL * len(data.cells) or QUICK_TRIALS
    images = spread(data.trials, count)
    if data.cells and isinstance(loaded.model, QuadrantModel):
        options.refuse("samples", "maps", "examples", "subjects", purpose="a model that fixates")
        return _quadrants_plan(loaded, data, images)
    if not makes_fixations(loaded.model):
        raise SightbenchError(
            f"{name} names quadrants and makes no fixations, so it cannot run on {data.title}. "
            "Run it with --config burden2025."
        )
    if not data.subjects and (declared.reference or not declared.free_search):
        raise SightbenchError(
            f"{name} only predicts people's fixations, and {data.title} has none. "
            "Choose a dataset with human scanpaths."
        )
    subjects = data.named_subjects(options.subjects) if options.subjects else data.subjects
    examples = [known_item(image, data, "examples").id for image in options.examples or ()]
    if options.maps:
        map_folders.make_room(options.maps, selection.overwrite)
        if options.samples > 1:
            warn(f"{map_folders.SCANPATHS} has room for only the first sample of each trial.")
    search = Search(loaded, data, options, subjects, examples or spread(images, _EXAMPLES))
    learns = loaded.learns and bool(data.subjects)
    jobs = {"": Job(images)}
    if learns:
        jobs = fold_jobs(loaded, data, images, images if selection.quick else list(data.trials))

    def collect(info: ModelInfo, done: Mapping[str, Mapping[str, Any]]) -> Submission:
        answers = ChainMap(*map(dict, done.values()))
        trials = [answers[image] for image in images]
        if not any(rows["scanpaths"] or rows["fixations"] for rows in trials):
            raise _accepts_none(name, data, images)
        # The notes of a model that learns are those of its fitted copies.
        notes = [*(() if learns else info.notes), *(n for rows in trials for n in rows["notes"])]
        role = "reference" if declared.reference else info.role
        info = info.model_copy(update={"notes": tuple(dict.fromkeys(notes)), "role": role})
        protocol = SearchProtocol(
            given_box=declared.given_box,
            folds=2 if learns else None,
            subjects=tuple(subjects) if subjects != data.subjects else None,
        )
        submission = make_submission(trials, data, config, info, protocol, options.seed)
        if options.maps and "scanpaths" in submission.tables:
            map_folders.write_scanpaths(submission, data, options.maps / map_folders.SCANPATHS)
        return submission

    return Plan(
        jobs,
        ask=lambda model, image: search.run_trial(model, data.trials[image]),
        collect=collect,
        data_key=[data.digest, data.references_digest, data.mean_target_size, data.files_stamp()],
        unit="trial",
        probe=lambda model, image: search.probe(model, data.trials[image]),
        when_probe_differs=MUST_NOT_REMEMBER,
    )


def _accepts_none(name: str, data: SearchData, images: Sequence[str]) -> SightbenchError:
    first = data.trials[images[0]].target
    advice = "Choose another dataset."
    if first and not is_present(first):
        advice = f"It may need the targets' pictures, such as {first}. Put them there."
    if data.key in ("cocosearch18", "people"):
        advice = f"`sightbench download {data.key}` fetches the targets' pictures."
    return SightbenchError(f"{name} accepts no trial of {data.title}. {advice}")


def _quadrants_plan(
    loaded: LoadedModel[Declarations], data: SearchData, images: Sequence[str]
) -> Plan:
    by_cell: dict[str, list[str]] = {}
    for image in images:
        by_cell.setdefault(str(data.trials[image].cell), []).append(image)

    def collect(info: ModelInfo, done: Mapping[str, Mapping[str, Any]]) -> Submission:
        answers = {image: answer for own in done[""].values() for image, answer in own.items()}
        return quadrants.answers_submission(answers, data, info)

    return Plan(
        {"": Job(list(by_cell))},
        ask=lambda model, cell: quadrants.ask(model, data, by_cell[cell], loaded.info.name),
        collect=collect,
        data_key=data.digest,
        unit="cell",
        questions=len(images),
    )


def fold_jobs(
    loaded: LoadedModel[Declarations], data: SearchData, asked: Sequence[str], seen: Sequence[str]
) -> dict[str, Job]:
    """Each fold of the `asked` images is answered by a model fitted on the other fold of `seen`."""
    photographs = {image: data.photograph(data.trials[image]) for image in sorted(seen)}
    first_names = {photograph: image for image, photograph in reversed(photographs.items())}
    by_name = folds(seen)
    fold = {image: by_name[first_names[photograph]] for image, photograph in photographs.items()}
    if len(set(fold.values())) == 1:  # Every photograph's first name may have an even position.
        by_name = folds(first_names.values())
        fold = {image: by_name[first_names[each]] for image, each in photographs.items()}

    def fit(scored: int, model: Any) -> None:
        others = [image for image in fold if fold[image] != scored]
        if not (training := training_trials(model, loaded.declared, data, others)):
            trials = (trial_for(loaded.declared, data, data.trials[image]) for image in seen)
            if not any(accepts(model, trial) for trial in trials):
                raise _accepts_none(loaded.info.name, data, seen)
            raise SightbenchError(
                f"{loaded.info.name} learns in two folds, and one fold of {data.title} has no "
                "scanpath to learn from. Use a dataset with scanpaths on more images."
            )
        model.fit(training)

    return {
        f"fold {scored + 1}": Job([i for i in asked if fold[i] == scored], partial(fit, scored))
        for scored in (0, 1)
    }
