"""Predictions made without our runner: a folder of maps, or a table of target values."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.progress import progress, tell
from sightbench.core.submission import Submission
from sightbench.loaders.brightness.checks import checked_map
from sightbench.loaders.brightness.configs import BATTERY, CONFIGS, ILLUSIONS, TESTS, stimulus_set
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.items import StimulusSet
from sightbench.readers.images import files_by_item, read_array
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.tables import has_columns, read_table
from sightbench.tracks.brightness.options import BrightnessOptions, find, stimuli_of
from sightbench.tracks.brightness.submissions import make_submission, target_rows

MAP_SUFFIXES = (".npy", ".mat", ".tif", ".tiff")
_COLUMNS = ("stimulus", "target", "value")


def recognises(source: PlainFile) -> bool:
    if source.folder is None:
        return has_columns(source, _COLUMNS, _headings(source))
    return any(stimulus_set(config).named(name) for name in _names(source) for config in CONFIGS)


def config_of(source: PlainFile, data_dir: Path | None, options: Mapping[str, Any]) -> str | None:
    """The smallest config that has the most of its stimuli, `illusions` before any other."""
    if data_dir is not None:
        return None
    names = _names(source)

    def held(config: str) -> int:
        # Names recur from one paper to the next, so only an id points to a paper's config.
        stimuli, by_name = stimulus_set(config), config in (*TESTS, BATTERY)
        return sum(
            bool(stimuli.named(name)) if by_name else name in stimuli.by_id for name in names
        )

    others = sorted(CONFIGS, key=lambda config: len(stimulus_set(config).by_id))
    return max([ILLUSIONS, *others], key=held)


def read_plain(source: PlainFile, name: str, selection: Selection[BrightnessOptions]) -> Submission:
    selection.options.refuse(*BrightnessOptions.RUN_ONLY, purpose="running a model")
    stimuli, model = stimuli_of(selection.config, selection.data_dir), ModelInfo(name=name)
    if source.folder:
        return make_submission(model, stimuli, "map", _from_maps(source.folder, stimuli))
    if _is_one_map(source):
        raise SightbenchError(f"{source} is one map. Name the folder that holds the maps.")
    return make_submission(model, stimuli, "values", _from_table(source, stimuli))


def _headings(source: PlainFile) -> dict[str, str]:
    """A stimulus shares its name with its copies, so names count only where there are no ids."""
    by_id = {"stimulus": "id", "value": "mean"}
    return by_id if has_columns(source, _COLUMNS, by_id) else by_id | {"stimulus": "name"}


def _is_one_map(source: PlainFile) -> bool:
    suffix = source.path.suffix.lower() if source.path else ""
    return suffix in MAP_SUFFIXES and not (suffix == ".mat" and recognises(source))


def _names(source: PlainFile) -> set[str]:
    if source.folder:
        paths = source.folder.glob("[!.]*")
        return {path.stem.strip() for path in paths if path.suffix.lower() in MAP_SUFFIXES}
    if _is_one_map(source):
        return set()
    return set(read_table(source, _COLUMNS, (), _headings(source)).texts("stimulus"))


def _from_maps(folder: Path, stimuli: StimulusSet) -> list[list[Any]]:
    found = files_by_item(folder, MAP_SUFFIXES, lambda p: find(p.stem.strip(), stimuli, str(p)).id)
    if not found:
        raise SightbenchError(
            f"{folder} holds no maps. Put in it one .npy, .mat or .tif file a stimulus, named by "
            "the stimulus's id."
        )
    tell(f"{folder}: maps of {len(found):,} stimuli of {stimuli.config}.")
    rows = []
    for name, path in progress(found.items(), "Reading maps", unit="map"):
        item = stimuli.by_id[name]
        mask = draw(item)[1]
        rows += target_rows(item, checked_map(read_array(path), mask.shape, str(path)), mask)
    return rows


def _from_table(source: PlainFile, stimuli: StimulusSet) -> list[list[Any]]:
    table = read_table(source, _COLUMNS, ["median"], _headings(source))
    values = table.numbers("value")
    medians = table.numbers("median", allow_blank=not any(table.words("median")))
    given: dict[str, dict[int, int]] = {}  # The row of each stimulus's targets.
    rows = []
    targets = table.integers("target").tolist()
    for row, (text, target) in enumerate(zip(table.texts("stimulus"), targets, strict=True)):
        place = table.place(row)
        item = find(text, stimuli, place)
        if not 1 <= target <= item.finding.targets:
            raise SightbenchError(
                f"{place}: {item.id} has no target {target}. Number its targets from 1 to "
                f"{item.finding.targets}, as its target_mask does."
            )
        if (first := given.setdefault(item.id, {}).setdefault(target, row)) != row:
            raise SightbenchError(
                f"{place}: target {target} of {item.id} is repeated from {table.line_word} "
                f"{table.lines[first]}. Keep one row, and name a turned copy by its id."
            )
        rows.append([item.id, target, values[row], medians[row], 0.0])
    for name, own in given.items():
        for target in sorted({*range(1, stimuli.by_id[name].finding.targets + 1)} - {*own}):
            place = table.place(min(own.values()))
            raise SightbenchError(f"{place}: {name} has no row for target {target}. Add it.")
    tell(f"{source}: the targets' values in {len(given):,} stimuli. {table.describe_columns()}")
    return rows
