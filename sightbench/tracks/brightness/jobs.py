"""A shard for each image: in one job, or in a job for each of seven folds if the model learns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core.arrays import to_numpy
from sightbench.core.errors import SightbenchError
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.outputs import check_output
from sightbench.core.submission import Submission
from sightbench.loaders.brightness.checks import checked_map
from sightbench.loaders.brightness.configs import BATTERY, GAME, ILLUSIONS, OWN, TESTS, stimulus_set
from sightbench.loaders.brightness.drawing import stimulus_row
from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.tracks.brightness.options import (
    QUICK_STEPS,
    BrightnessOptions,
    chosen_items,
    stimuli_of,
)
from sightbench.tracks.brightness.protocol import MapModel
from sightbench.tracks.brightness.submissions import make_submission, target_rows
from sightbench.tracks.jobs import Job, LoadedModel, Plan, SaveFigure

Rows = list[list[Any]]
FOLDS = 7


def plan(loaded: LoadedModel[Any], selection: Selection[BrightnessOptions]) -> Plan:
    model, config = loaded.model, selection.config
    stimuli = stimuli_of(config, selection.data_dir)
    whole = plan_for(
        model, loaded.info.name, stimuli, selection.options, selection.quick, loaded.save_figure
    )
    if folder := selection.options.figures:
        for image in whole.jobs[""].shards:
            check_output(folder / f"{image}.png", selection.overwrite)
    fitted_on = getattr(model, "defaults_fitted_on", None)
    has_answers = any(i.finding.stratum or i.matches or i.choices for i in stimuli.items)
    has_folds = config in (BATTERY, *TESTS) or (config == OWN and has_answers and not fitted_on)
    jobs, notes = whole.jobs, []
    if callable(getattr(model, "fit_experiment", None)) and has_folds:
        # A test run alone has the battery's folds, so that it scores as it does within the battery.
        seen = stimuli if config == OWN else stimulus_set(BATTERY)
        jobs, fitted_on = _fold_jobs(seen.items, whole.jobs[""].shards, selection.quick), None
        notes.append("It was fitted in folds, and is scored on the stimuli that each fit left out.")
    elif hasattr(model, "fit_experiment"):
        notes.append("It was not fitted here, and ran with the parameters that it came with.")

    def collect(info: ModelInfo, done: Mapping[str, Mapping[str, Rows]]) -> Submission:
        stated = {"tuned_on": info.tuned_on or fitted_on, "notes": (*info.notes, *notes)}
        return whole.collect(info.model_copy(update=stated), done)

    return replace(
        whole, jobs=jobs, collect=collect, data_key=[whole.data_key, stimuli.references_digest]
    )


def fold_names(items: Sequence[Item]) -> dict[str, str]:
    """By id, what a fold keeps together: a condition with matches, or a stimulus and its copies."""
    conditions = {item.stimulus: item.matches.condition for item in items if item.matches}
    return {item.id: conditions.get(item.stimulus, item.stimulus) for item in items}


def folds(items: Sequence[Item]) -> dict[str, int]:
    """By id. Each test is dealt out in turn, so a fold of betz2015 is one noise frequency."""
    names, fold_of = fold_names(items), dict[str, int]()
    repeats: dict[str, str] = {}
    for item in items:  # A user may list one image under several names.
        if item.content and not item.matches and names[item.id] == item.stimulus:
            names[item.id] = repeats.setdefault(item.content, item.stimulus)
    matched, chosen = [i for i in items if i.matches], [i for i in items if i.choices]
    judged = sorted((i for i in items if i.finding.stratum), key=lambda i: str(i.finding.stratum))
    for test in (matched, chosen, judged, items):
        undealt = dict.fromkeys(names[item.id] for item in test if names[item.id] not in fold_of)
        fold_of |= {name: position % FOLDS for position, name in enumerate(undealt)}
    return {image: fold_of[name] for image, name in names.items()}


def _fold_jobs(items: Sequence[Item], asked: Sequence[str], quick: bool) -> dict[str, Job]:
    from sightbench.brench.experiment import Experiment

    fold, seen = folds(items), _quick_subset(items) if quick else items
    if len({fold[item.id] for item in seen}) < 2:
        raise SightbenchError(
            "A model with fit_experiment is fitted on some stimuli and scored on the others, and "
            "this experiment has too few for that. Give at least two stimuli or conditions."
        )

    def fit(held_out: int, model: Any) -> None:
        training = tuple(item for item in seen if fold[item.id] != held_out)
        model.fit_experiment(Experiment._of(StimulusSet(OWN, training)))

    return {
        f"fold {own + 1}": Job([image for image in asked if fold[image] == own], partial(fit, own))
        for own in sorted({fold[image] for image in asked})
    }


def plan_for(
    model: Any,
    name: str,
    stimuli: StimulusSet,
    options: BrightnessOptions,
    quick: bool = False,
    save_figure: SaveFigure | None = None,
) -> Plan:
    makes_maps = isinstance(model, MapModel)
    if options.figures is not None and not makes_maps:
        raise SightbenchError(f"{name} makes no maps to draw. Leave out --figures.")
    offered = stimuli.items if makes_maps else _judgeable(stimuli, name)
    if quick:
        options.refuse("stimuli", purpose="a subset of your own, and --quick has a fixed one")
        offered = _quick_subset(offered)
    elif makes_maps:
        offered += stimuli.extras
    items = {item.id: item for item in chosen_items(offered, stimuli, options.stimuli)}

    def ask(model: Any, identifier: str) -> Rows:
        if makes_maps:
            return _read_map(model, name, items[identifier], options.figures, save_figure)
        return _ask(model, name, items[identifier])

    def collect(info: ModelInfo, done: Mapping[str, Mapping[str, Rows]]) -> Submission:
        by_image = {image: own for job in done.values() for image, own in job.items()}
        rows = [row for image in items for row in by_image[image]]
        return make_submission(info, stimuli, "map" if makes_maps else "judgement", rows)

    questions = None if makes_maps else sum(len(item.pairs) for item in items.values())
    return Plan({"": Job(list(items))}, ask, collect, stimuli.digest, "image", questions)


def _judgeable(stimuli: StimulusSet, name: str) -> tuple[Item, ...]:
    """A user's experiment may have other tests beside its matches."""
    items = tuple(i for i in stimuli.items if not i.matches or i.finding.votes or i.choices)
    if items and (stimuli.config == OWN or len(items) == len(stimuli.items)):
        return items
    raise SightbenchError(
        f"{name} only judges which target is brighter, and the matches of {stimuli.config} need "
        f"the size of an effect. Run it on {ILLUSIONS} or {GAME}, or give it predict(image, ppd)."
    )


def _quick_subset(items: Sequence[Item]) -> tuple[Item, ...]:
    """A stimulus and its copy go together, so that naming one side still gains nothing."""
    groups: dict[tuple[bool, str | None], list[str]] = {}
    for item in items:
        if not item.is_copy and not item.matches:
            groups.setdefault((bool(item.choices), item.finding.stratum), []).append(item.stimulus)
    kept = {
        stimulus
        for (has_choices, _), members in groups.items()
        for stimulus in members[:: QUICK_STEPS["choices" if has_choices else "directions"]]
    }
    kept |= {item.stimulus for item in items if item.matches and item.matches.sample == 0}
    return tuple(item for item in items if item.stimulus in kept)


def _read_map(
    model: Any, name: str, item: Item, figures: Path | None, save_figure: SaveFigure | None
) -> Rows:
    row = stimulus_row(item)
    image, mask = row["image"], row["target_mask"]
    predicted = to_numpy(model.predict(image.copy(), ppd=row["ppd"]))
    brightness = checked_map(predicted, image.shape, f"The map of {name} for {item.id}")
    if figures and save_figure:
        save_figure(figures / f"{item.id}.png", image, brightness, mask, f"{name} on {item.id}")
    return target_rows(item, brightness, mask)


def _ask(model: Any, name: str, item: Item) -> Rows:
    row = stimulus_row(item)
    image, mask = row["image"], row["target_mask"]
    rows = []
    for first, second in item.pairs:
        reply = to_numpy(model.judge(image.copy(), row["ppd"], mask == first, mask == second))
        if reply is not None and (not isinstance(reply, Real) or isinstance(reply, bool)):
            raise SightbenchError(
                f"{name} judged {item.id} as {reply!r:.60}. Return 1 if the first target is "
                "brighter, -1 if the second is, 0 for a tie, or None for no answer."
            )
        sign = np.nan if reply is None else np.sign(float(reply))
        rows.append([item.id, first, int(np.nan_to_num(sign)), not np.isnan(sign)])
    return rows
