"""An experiment in memory: scoring models on it, cutting it into folds, and saving it."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from sightbench.brench.run import loaded
from sightbench.brench.stimuli import resolve
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.files import StrPath
from sightbench.core.models import describe
from sightbench.core.text import NameFinder
from sightbench.loaders.brightness import answers, folders
from sightbench.loaders.brightness.checks import checked_ppd
from sightbench.loaders.brightness.configs import CONFIGS, OWN, stimulus_set
from sightbench.loaders.brightness.drawing import stimulus_row
from sightbench.loaders.brightness.experiments import OwnStimulus, build_experiment
from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.readers.columns import Pairs
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.trials import People
from sightbench.tracks.base import existing_folder
from sightbench.tracks.brightness import jobs, scoring
from sightbench.tracks.brightness.options import BrightnessOptions
from sightbench.tracks.brightness.protocol import as_model
from sightbench.tracks.scoring import with_interval_notes

if TYPE_CHECKING:
    from sightbench.core.result import Result

Rows: TypeAlias = pd.DataFrame | Mapping[str, Any] | Iterable[Mapping[str, Any]] | People


class Experiment:
    """Your own stimuli with observers' answers. It can also be given as `data_dir`.

    Each table is a DataFrame, a dictionary of columns, a list of rows or a file, with the columns
    that it would have in an experiment's folder. Answers may also be a folder or a list of files,
    one for each observer. Without any, the experiment still runs on models.

    Args:
        stimuli: By name, anything that `run` takes as a stimulus, with one or two targets.
        directions: `stimulus`, `observer` and `brighter`, which is 1, 2 or "same".
        matches: `stimulus`, `observer`, and either `target` and `match`, or `effect`.
        choices: `stimulus`, `chosen`, which is 1 or 2, and optionally `observer`.
        design: `stimulus`, and any of `condition`, `stands_for`, `group` and `level`.
        column: Your own headings, as in `{"observer": "vp"}`.
        keys: The answer for each key that people pressed, as in `{"left": 1, "right": 2}`.
        ppd: Pixels per degree, for the stimuli that have none.
        input_range: `(black, white)`, for the stimuli that have none.

    Example:
        >>> image, mask = np.array([[0, 0.5, 1, 0.6]] * 2), np.array([[0, 1, 0, 2]] * 2)
        >>> trials = {"stimulus": ["a"] * 4, "chosen": [2, 2, 2, 1]}
        >>> mine = Experiment({"a": {"img": image, "target_mask": mask}}, choices=trials, ppd=2)
        >>> round(mine.score("pixels").scores["choice_bits"].value, 3)
        0.189
    """

    def __init__(
        self,
        stimuli: Mapping[str, Any],
        *,
        directions: Rows | None = None,
        matches: Rows | None = None,
        choices: Rows | None = None,
        design: Rows | None = None,
        column: Pairs = (),
        keys: Pairs = (),
        ppd: float | None = None,
        input_range: tuple[float, float] | None = None,
    ) -> None:
        given = {"directions": directions, "matches": matches, "choices": choices}
        sources = {kind: _source(rows, kind) for kind, rows in given.items() if rows is not None}
        if not isinstance(stimuli, Mapping):
            raise SightbenchError(
                "An experiment takes a dictionary of stimuli, as in "
                "Experiment({'a': stimulus}, choices=table)."
            )
        places = _places(design, [str(name) for name in stimuli])
        own = [
            _in_memory(str(name), stimulus, ppd, input_range, places)
            for name, stimulus in stimuli.items()
        ]
        self._stimuli = build_experiment(own, answers.Answers(sources, column, keys))

    @classmethod
    def load(cls, source: StrPath) -> Experiment:
        """One of our configs by its name, such as "illusion_game", or an experiment's folder."""
        if isinstance(source, str) and source in CONFIGS:
            return cls._of(stimulus_set(source))
        return cls._of(folders.read_experiment(existing_folder(source)))

    @classmethod
    def _of(cls, stimuli: StimulusSet) -> Experiment:
        experiment = cls.__new__(cls)
        experiment._stimuli = stimuli
        return experiment

    @property
    def names(self) -> list[str]:
        """The stimuli or, for matches, the conditions: what a fold keeps together."""
        return list(dict.fromkeys(self._name_of.values()))

    @cached_property
    def _name_of(self) -> dict[str, str]:
        return jobs.fold_names(self._stimuli.items)

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each image with its targets and people's answers, as a row of the dataset has them."""
        return map(stimulus_row, self._stimuli.items)

    def subset(self, names: Iterable[str]) -> Experiment:
        """Some of `names`, as an experiment with ceilings of its own."""
        wanted = set(names)
        for name in sorted(wanted - set(self.names)):
            raise unknown_name("stimulus or condition", name, self.names)
        if not wanted:
            raise SightbenchError("A subset needs at least one of the experiment's names.")
        kept = tuple(item for item in self._stimuli.items if self._name_of[item.id] in wanted)
        return self._of(StimulusSet(OWN, kept))

    def folds(self, count: int = 5, seed: int = 0) -> Iterator[tuple[Experiment, Experiment]]:
        """`count` pairs of (training, held-out) experiments. Each test is spread over all folds."""
        if not 2 <= count <= len(self.names):
            raise SightbenchError(f"Ask for 2 to {len(self.names)} folds, not {count}.")
        kinds = {self._name_of[item.id]: _kind(item) for item in reversed(self._stimuli.items)}
        shuffled = np.random.default_rng(seed).permutation(self.names).tolist()
        dealt = sorted(shuffled, key=kinds.__getitem__)
        held_out = [set(dealt[fold::count]) for fold in range(count)]
        return ((self.subset({*dealt} - held), self.subset(held)) for held in held_out)

    def score(self, model: Any, name: str | None = None) -> Result:
        """Run a model in this process as it is, with no fit. `compare` and `plot` take the result.

        Args:
            model: An object with `predict` or `judge`, a BRENCH function or its dictionary, or a
                name that `sightbench.load_model` takes.
            name: What to call it in tables and figures.
        """
        from sightbench.runner.running import tracks_for

        ready = loaded(as_model(model))
        tracks_for(ready, "brightness")
        info = describe(ready)
        info = info.model_copy(update={"name": name or info.name})
        plan = jobs.plan_for(ready, info.name, self._stimuli, BrightnessOptions.model_validate({}))
        done = {shard: plan.ask(ready, shard) for shard in plan.jobs[""].shards}
        return with_interval_notes(scoring.score_on(plan.collect(info, {"": done}), self._stimuli))

    def save(self, folder: StrPath) -> None:
        """Write a folder for `--data-dir`, which must be new or empty."""
        folders.write_experiment(self._stimuli, Path(folder))

    def __fspath__(self) -> str:
        return self._saved

    @cached_property
    def _saved(self) -> str:
        """It outlives this object, since a submission remembers its folder."""
        folder = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        self.save(folder)
        return folder

    def __repr__(self) -> str:
        return f"Experiment({len(self.names)} stimuli or conditions)"


def _kind(item: Item) -> tuple[bool, bool, str]:
    return bool(item.matches), bool(item.choices), item.finding.stratum or ""


def _source(rows: Any, kind: str) -> Any:
    rows = [*rows] if isinstance(rows, Iterator) else rows
    paths = rows if isinstance(rows, list | tuple) else [rows]
    if all(isinstance(each, str | os.PathLike) for each in paths):
        return rows
    try:
        return PlainFile(pd.DataFrame(rows), f"The table of {kind}")
    except (TypeError, ValueError) as error:
        raise SightbenchError(f"{kind} is not a table ({error}). Give a DataFrame.") from None


def _places(design: Rows | None, names: list[str]) -> dict[str, dict[str, Any]]:
    if design is None:
        return {}
    known = NameFinder(names, "stimulus")
    if isinstance(source := _source(design, "design"), list | tuple):
        raise SightbenchError("design is one table. Give a DataFrame or one path, not a list.")
    table = folders.read_listing(source, known)
    places: dict[str, dict[str, Any]] = {}
    rows = zip(table.texts("stimulus"), folders.designs(table), strict=True)
    for row, (text, place) in enumerate(rows):
        if places.setdefault(known.find(text, table.place(row)), place) != place:
            raise SightbenchError(f"{table.place(row)}: {text} has another row. Keep one.")
    return places


def _in_memory(
    name: str, given: Any, ppd: float | None, input_range: Any, places: Mapping[str, dict[str, Any]]
) -> OwnStimulus:
    stimulus = resolve(name, given, ppd, input_range)[1]
    if stimulus.target_mask is None:
        raise SightbenchError(f"Stimulus {name!r} has no target_mask. Give it one.")
    arrays = np.array(stimulus.img, np.float32), np.array(stimulus.target_mask)
    resolution = checked_ppd(stimulus.ppd, f"Stimulus {name!r}")
    return OwnStimulus(name, resolution, lambda: arrays, **places.get(name, {}))
