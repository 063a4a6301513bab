"""Running a model over a config."""

from __future__ import annotations

import json
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.models import describe
from sightbench.core.options import Selection
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress
from sightbench.core.submission import Submission
from sightbench.core.version import VERSION
from sightbench.loaders.brightness.checks import checked_map
from sightbench.loaders.brightness.configs import Item, config_digest, items_of
from sightbench.loaders.brightness.drawing import draw
from sightbench.tracks.brightness.lookup import chosen_items, scored_items
from sightbench.tracks.brightness.options import BrightnessOptions
from sightbench.tracks.brightness.protocol import MapModel, submission_of, target_rows

Rows = list[list[Any]]


def run(model: Any, selection: Selection[BrightnessOptions]) -> Submission:
    config, options = selection.config, selection.options
    makes_maps = isinstance(model, MapModel)
    name = describe(model).name
    if options.figures is not None:
        if not makes_maps:
            raise SightbenchError(f"{name} makes no maps to draw. Leave out --figures.")
        files.check_writable(options.figures / "figure.png")
    items = scored_items(config) if makes_maps else items_of(config)
    items = tuple(chosen_items(items, config, options.stimuli))

    def predict(item: Item) -> Rows:
        if makes_maps:
            return _read_map(model, name, item, options.figures)
        return _ask(model, name, item)

    journal = _Journal(model, config, options)
    done = journal.read()
    waiting = [item for item in items if item.id not in done]
    workers = options.workers or (None if getattr(model, "parallel", False) is True else 1)
    predicted = parallel_map(predict, waiting, workers)
    for rows in progress(predicted, f"{name} on {config}", len(waiting), "image"):
        done[rows[0][0]] = rows
        journal.add(rows)
    rows = [row for item in items for row in done[item.id]]
    journal.discard()
    return submission_of(describe(model), config, "map" if makes_maps else "judgement", rows)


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


class _Journal:
    """The stimuli that an interrupted run had finished.

    Only our own models and those with a revision have one: another's code may have changed.
    """

    def __init__(self, model: object, config: str, options: BrightnessOptions) -> None:
        info, module = describe(model), type(model).__module__
        asked = options.model_dump(mode="json", exclude={"workers"})
        key = files.digest([VERSION, module, info.model_dump(), config_digest(config), asked])
        self._kept = info.revision is not None or module.startswith("sightbench.")
        self._path = files.home() / "brightness" / "runs" / f"{key}.jsonl"

    def read(self) -> dict[str, Rows]:
        lines = self._path.read_bytes().splitlines() if self._path.is_file() else []
        done = {}
        for line in lines:
            try:
                rows = json.loads(line)
            except ValueError:  # The run ended in the middle of this line.
                continue
            done[rows[0][0]] = rows
        return done

    def add(self, rows: Rows) -> None:
        if self._kept:
            files.check_writable(self._path)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as journal:
                journal.write(f"\n{json.dumps(rows)}")

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
