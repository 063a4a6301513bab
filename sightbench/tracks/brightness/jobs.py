"""One job, with a shard for each image."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core import files
from sightbench.core.arrays import to_numpy
from sightbench.core.errors import SightbenchError
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.submission import Submission
from sightbench.loaders.brightness.checks import checked_map
from sightbench.loaders.brightness.configs import GAME, ILLUSIONS, OWN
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
from sightbench.tracks.jobs import Job, LoadedModel, Plan

Rows = list[list[Any]]


def plan(loaded: LoadedModel[Any], selection: Selection[BrightnessOptions]) -> Plan:
    stimuli = stimuli_of(selection.config, selection.data_dir)
    return plan_for(loaded.model, loaded.info.name, stimuli, selection.options, selection.quick)


def plan_for(
    model: Any, name: str, stimuli: StimulusSet, options: BrightnessOptions, quick: bool = False
) -> Plan:
    makes_maps = isinstance(model, MapModel)
    if options.figures is not None:
        if not makes_maps:
            raise SightbenchError(f"{name} makes no maps to draw. Leave out --figures.")
        files.check_writable(options.figures / "figure.png")
    offered = stimuli.items if makes_maps else _judgeable(stimuli, name)
    if quick:
        options.refuse("stimuli", purpose="a subset of your own, and --quick has a fixed one")
        offered = _quick_subset(offered)
    elif makes_maps:
        offered += stimuli.extras
    items = {item.id: item for item in chosen_items(offered, stimuli, options.stimuli)}

    def ask(model: Any, identifier: str) -> Rows:
        if makes_maps:
            return _read_map(model, name, items[identifier], options.figures)
        return _ask(model, name, items[identifier])

    def collect(info: ModelInfo, done: Mapping[str, Mapping[str, Rows]]) -> Submission:
        rows = [row for own in done[""].values() for row in own]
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


def _read_map(model: Any, name: str, item: Item, figures: Path | None) -> Rows:
    row = stimulus_row(item)
    image, mask = row["image"], row["target_mask"]
    predicted = to_numpy(model.predict(image.copy(), ppd=row["ppd"]))
    brightness = checked_map(predicted, image.shape, f"The map of {name} for {item.id}")
    if figures is not None:
        from sightbench.views.brightness.figures import map_figure
        from sightbench.views.style import save_figure

        figure = map_figure(image, brightness, mask, f"{name} on {item.id}")
        save_figure(figure, figures / f"{item.id}.png")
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
