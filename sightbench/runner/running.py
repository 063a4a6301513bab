"""From a model to its submission, on any track."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import Any

import numpy as np

from sightbench.core import user_code
from sightbench.core.errors import SightbenchError
from sightbench.core.isolation import isolated_map
from sightbench.core.models import describe, origin_of
from sightbench.core.options import Selection
from sightbench.core.parallel import core_count, parallel_map
from sightbench.core.progress import progress
from sightbench.core.randomness import same_randomness
from sightbench.core.submission import Submission
from sightbench.runner.model_files import use_helpers_of
from sightbench.runner.resuming import Answers, Journal, journal
from sightbench.tracks import all_tracks, get_track
from sightbench.tracks.base import Track
from sightbench.tracks.jobs import LoadedModel, Plan, are_same


def for_track(model: Any, track: str, config: str | None = None) -> Any:
    """A backbone's read-out for the track, which is a model of its own. Other models stay as is."""
    read_out = getattr(model, "_read_out_for", None)
    return read_out(track, config) if read_out else model


def tracks_for(model: object, track: str | None) -> list[str]:
    """The tracks that a model can run on, among all or only `track`. Never empty."""
    candidates = all_tracks() if track is None else [get_track(track)]
    able = [each.name for each in candidates if each.can_run(for_track(model, each.name))]
    if not able:
        needs = " ".join(f"A {each.name} model needs {each.model_needs}." for each in candidates)
        where = f"the {track} track" if track else "any track"
        raise SightbenchError(f"{describe(model).name} cannot run on {where}. {needs}")
    return able


def inspect_model(model: Any, track: Track[Any]) -> LoadedModel:
    """Read all that a run needs to know of a model, once."""
    use_helpers_of(origin_of(model).module)
    built_in = not user_code.users_parts(model)
    declared = track.declarations.of(model)
    return LoadedModel(model, describe(model), declared, _learns(model, track), built_in)


def _learns(model: Any, track: Track[Any]) -> bool:
    """A model of several tracks has one `fit`, whose arguments tell which track it is for."""
    if not track.fit_arguments or not callable(getattr(model, "fit", None)):
        return False
    able = [each for each in all_tracks() if each.can_run(model) and _takes(model.fit, each)]
    if not able:
        raise SightbenchError(
            f"The {track.name} track calls fit({', '.join(track.fit_arguments)}), and the fit of "
            f"{describe(model).name} takes other arguments. Change it, or give it another name."
        )
    if track not in able:
        print(f"The model is not fitted: its fit is for {able[0].name}.", file=sys.stderr)
    return track in able


def _takes(fit: Callable[..., Any], track: Track[Any]) -> bool:
    try:
        inspect.signature(fit).bind(*track.fit_arguments)
    except TypeError:
        return False
    return bool(track.fit_arguments)


def run(
    model: Any, track: Track[Any], selection: Selection[Any], resume: bool = False
) -> Submission:
    loaded = inspect_model(for_track(model, track.name, selection.config), track)
    plan = track.plan(loaded, selection)
    if before_run := getattr(loaded.model, "before_run", None):
        before_run(plan.questions or sum(len(job.shards) for job in plan.jobs.values()))
    workers = selection.options.workers or (core_count() if loaded.declared.parallel else 1)
    keeping: AbstractContextManager[Journal]
    if loaded.declared.keeps_replies:
        workers, keeping = 1, nullcontext(Journal())
    else:
        keeping = journal(loaded, selection, [track.name, plan.data_key], resume)
    with keeping as kept:
        answers = _answer_all(loaded, plan, kept, workers)
        by_job = {n: {shard: answers[n, shard] for shard in j.shards} for n, j in plan.jobs.items()}
        submission = plan.collect(describe(loaded.model), by_job)
    manifest = submission.manifest.model_copy(update={"quick": selection.quick})
    return dataclasses.replace(submission, manifest=manifest, data_dir=selection.data_dir)


def _answer_all(loaded: LoadedModel[Any], plan: Plan, kept: Journal, workers: int) -> Answers:
    """A user's model may keep what it learns anywhere, so each of its jobs has a new process.

    Ours keep it in the instance, so a copy is enough, and copies that get the same questions are
    asked side by side.
    """
    isolate = not loaded.built_in and any(job.fit for job in plan.jobs.values())
    answers = dict(kept.reused)
    waiting = {
        name: [shard for shard in job.shards if (name, shard) not in answers]
        for name, job in plan.jobs.items()
    }
    # Fitting again might give another model, whose answers must not mix with the first one's.
    waiting = {
        n: list(plan.jobs[n].shards) if isolate else own for n, own in waiting.items() if own
    }
    for (name, shard), answer in answers.items():
        if not (isolate and name in waiting):
            kept.record(name, shard, answer)
    groups = [list(names) for _, names in groupby(waiting, lambda n: n if isolate else waiting[n])]
    at_once = max(1, min(workers, len(groups)))
    are_many = len(groups) > max(at_once, 2)

    def do(number: int) -> Answers:
        names = groups[number]
        shards = waiting[names[0]]
        done: Iterable[Answers] = _answer(loaded, plan, names, shards, workers // at_once, isolate)
        is_here = at_once == 1 and not isolate
        if is_here or (not are_many and number % at_once == 0):
            done = progress(done, f"{loaded.info.name} {names[0]}".strip(), len(shards), plan.unit)
        own = {}
        for (name, shard), answer in (entry for each in done for entry in each.items()):
            kept.record(name, shard, answer)
            own[name, shard] = answer
        return own

    finished = (isolated_map if isolate else parallel_map)(do, range(len(groups)), at_once)
    for each in progress(finished, loaded.info.name, len(groups), "job") if are_many else finished:
        answers |= each
    return answers


def _answer(
    loaded: LoadedModel[Any],
    plan: Plan,
    names: list[str],
    shards: list[str],
    workers: int,
    alone: bool,
) -> Iterator[Answers]:
    models = {}
    for name in names:
        fit = plan.jobs[name].fit
        models[name] = copy.deepcopy(loaded.model) if fit and not alone else loaded.model
        if fit:
            fit(models[name])
    probes: list[np.ndarray] = []
    asked: list[str] = []

    def probe() -> None:
        """Where the questions hold answers, a model must not carry them over to later ones."""
        if plan.probe and not loaded.built_in:
            with same_randomness(models[names[0]]):
                probes.append(plan.probe(models[names[0]], shards[0]))
            if not are_same(probes[0], probes[-1]):
                raise SightbenchError(f"{loaded.info.name} is refused. {plan.when_probe_differs}")

    def ask(shard: str) -> Answers:
        if not asked:
            probe()
        answers = {(name, shard): plan.ask(model, shard) for name, model in models.items()}
        asked.append(shard)
        if len(asked).bit_count() == 1 or shard in shards[-workers:]:
            probe()
        return answers

    yield from parallel_map(ask, shards, workers)
