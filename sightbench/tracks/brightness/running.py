"""Running a model over the stimuli."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.models import describe
from sightbench.core.options import Selection
from sightbench.core.resuming import run_pieces
from sightbench.core.submission import Submission
from sightbench.loaders.brightness.checks import checked_map
from sightbench.loaders.brightness.configs import Item, config_digest, items_of
from sightbench.loaders.brightness.drawing import draw
from sightbench.tracks.brightness.lookup import chosen_items, scored_items
from sightbench.tracks.brightness.options import QUICK_STEP, BrightnessOptions
from sightbench.tracks.brightness.protocol import MapModel
from sightbench.tracks.brightness.submissions import make_submission, target_rows

Rows = list[list[Any]]


def run(model: Any, selection: Selection[BrightnessOptions]) -> Submission:
    config, options = selection.config, selection.options
    makes_maps = isinstance(model, MapModel)
    name = describe(model).name
    if options.figures is not None:
        if not makes_maps:
            raise SightbenchError(f"{name} makes no maps to draw. Leave out --figures.")
        files.check_writable(options.figures / "figure.png")
    offered = scored_items(config) if makes_maps else items_of(config)
    if selection.quick:
        options.refuse("stimuli", purpose="a subset of your own, and --quick has a fixed one")
        offered = _quick_subset(items_of(config))
    items = {item.id: item for item in chosen_items(offered, config, options.stimuli)}

    def predict(identifier: str) -> Rows:
        if makes_maps:
            return _read_map(model, name, items[identifier], options.figures)
        return _ask(model, name, items[identifier])

    key = config_digest(config)
    done = run_pieces(model, predict, list(items), selection=selection, data_key=key, unit="image")
    rows = [row for piece in done for row in piece]
    return make_submission(describe(model), config, "map" if makes_maps else "judgement", rows)


def _quick_subset(items: Sequence[Item]) -> tuple[Item, ...]:
    """Both copies of a stimulus go together, so that naming one side still scores a half."""
    strata: dict[str | None, list[str]] = {}
    for item in items:
        if not item.turned:
            strata.setdefault(item.finding.stratum, []).append(item.stimulus)
    kept = {stimulus for members in strata.values() for stimulus in members[::QUICK_STEP]}
    return tuple(item for item in items if item.stimulus in kept)


def _read_map(model: Any, name: str, item: Item, figures: Path | None) -> Rows:
    image, mask = draw(item)
    predicted = model.predict(image.copy(), ppd=item.ppd)
    brightness = checked_map(predicted, image.shape, f"The map of {name} for {item.id}")
    if figures is not None:
        from sightbench.report.figures import save_figure
        from sightbench.tracks.brightness.pictures import map_figure

        figure = map_figure(image, brightness, mask, f"{name} on {item.id}")
        save_figure(figure, figures / f"{item.id}.png")
    return target_rows(item, brightness, mask)


def _ask(model: Any, name: str, item: Item) -> Rows:
    image, mask = draw(item)
    rows = []
    for first, second in item.pairs:
        reply = model.judge(image.copy(), item.ppd, mask == first, mask == second)
        if reply is not None and (not isinstance(reply, Real) or isinstance(reply, bool)):
            raise SightbenchError(
                f"{name} judged {item.id} as {reply!r:.60}. Return 1 if the first target is "
                "brighter, -1 if the second is, 0 for a tie, or None for no answer."
            )
        sign = np.nan if reply is None else np.sign(float(reply))
        rows.append([item.id, first, int(np.nan_to_num(sign)), not np.isnan(sign)])
    return rows
