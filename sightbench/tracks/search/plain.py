"""Predictions made without our runner: scanpaths, a table of fixations, or a folder of maps."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.models import ModelInfo
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress
from sightbench.core.scanpaths import Scanpath, as_fixations, crop
from sightbench.core.sheets import is_text
from sightbench.core.submission import Submission
from sightbench.core.text import decode, read_file
from sightbench.loaders.search import records
from sightbench.loaders.search.data import SearchData, natural_order
from sightbench.loaders.search.fixation_table import Coordinates, check_unit, read_fixations
from sightbench.tracks.search import map_folders
from sightbench.tracks.search.finds import with_true_finds
from sightbench.tracks.search.following import joined
from sightbench.tracks.search.options import SearchOptions
from sightbench.tracks.search.submissions import (
    Outcome,
    SearchProtocol,
    check_samples,
    make_submission,
)

_CORNER = 0.15


def read_plain(
    path: Path, name: str, data: SearchData, config: str, options: SearchOptions
) -> Submission:
    """From a `Scanpaths.json`, a ViSioNS results folder, or a table with a fixation a row."""
    source = path / map_folders.SCANPATHS if path.is_dir() else path
    if not path.is_dir():
        options.refuse("subjects", purpose="a run, or a folder with maps")
    subjects = data.named_subjects(options.subjects) if options.subjects else data.subjects
    scanpaths = _read_scanpaths(source, data, options) if source.is_file() else {}
    outcomes = {
        image: Outcome(image, paths[0].frame, paths[0].receptive_size, paths)
        for image, paths in scanpaths.items()
    }
    if path.is_dir():
        for outcome in _read_maps(path, data, subjects, scanpaths, options.workers):
            outcomes[outcome.id] = replace(outcome, scanpaths=scanpaths.get(outcome.id, ()))
    elif path.name == map_folders.SCANPATHS and (path.parent / map_folders.PREDICTIONS).is_dir():
        message = f"To score the maps beside {path} too, name their folder, {path.parent}."
        warnings.warn(message, SightbenchWarning, stacklevel=2)
    if not outcomes:
        raise SightbenchError(
            f"{path} holds no scanpath and no map for {data.title}. Name a Scanpaths.json, a table "
            f"of fixations, or a model's folder with {map_folders.PREDICTIONS}/ in it."
        )
    protocol = SearchProtocol(
        given_box=options.given_box, subjects=tuple(subjects) if subjects != data.subjects else None
    )
    return make_submission(outcomes.values(), data, config, ModelInfo(name=name), protocol)


def _read_scanpaths(
    path: Path, data: SearchData, options: SearchOptions
) -> dict[str, list[Scanpath]]:
    read = _from_records if _has_records(path) else _from_table
    scanpaths = read(path, data, options.coordinates)
    records.warn_of_strays((each for paths in scanpaths.values() for each in paths), path)
    if options.coordinates is None:
        _warn_of_cells([each for paths in scanpaths.values() for each in paths], path)
    return with_true_finds(scanpaths, data, path)


def _from_records(
    path: Path, data: SearchData, coordinates: Coordinates | None
) -> dict[str, list[Scanpath]]:
    written = records.read_scanpaths(path, data)
    points = np.vstack([as_fixations([]), *(each.fixations for each in written.values())])
    check_unit(points, coordinates, path)
    if coordinates == "fractions":
        written = records.read_scanpaths(path, data, in_fractions=True)
    return {image: [each] for image, each in written.items()}


def _from_table(
    path: Path, data: SearchData, coordinates: Coordinates | None
) -> dict[str, list[Scanpath]]:
    sizes = {image: item.size for image, item in data.trials.items()}
    recordings = read_fixations(path, sizes, data.set_aside, coordinates)
    check_samples((recording.image for recording in recordings), path)
    scanpaths: dict[str, list[Scanpath]] = {}
    for recording in sorted(recordings, key=lambda each: natural_order(each.subject)):
        item, window = data.trials[recording.image], data.receptive_size
        kept, found = crop(recording.fixations, item.box, window)
        scanpath = Scanpath("", kept, found, item.size, window, item.box, data.limit)
        scanpaths.setdefault(item.id, []).append(scanpath)
    return scanpaths


def _warn_of_cells(scanpaths: list[Scanpath], path: Path) -> None:
    """Grid cells or percentages, read as pixels, crowd into one corner."""
    shares = [(each.fixations / each.frame[::-1]).max() for each in scanpaths if len(each)]
    if len(shares) > 1 and max(shares) < _CORNER:
        warnings.warn(
            f"{path}: every fixation lies in the top left corner of its image. Cells or "
            "percentages must be scaled to pixels; if these are pixels, give --coordinates pixels.",
            SightbenchWarning,
            stacklevel=2,
        )


def _has_records(path: Path) -> bool:
    """One object keyed by image, as against a table in any form, JSON Lines included."""
    content = read_file(path)
    opening = r'\s*\{(\s*\}|[ \t]*\n|\s*"(?:\\.|[^"\\])*+"\s*:\s*[{[])'
    return is_text(content) and bool(re.match(opening, decode(content, str(path))))


def _read_maps(
    root: Path,
    data: SearchData,
    subjects: list[str],
    scanpaths: dict[str, list[Scanpath]],
    workers: int | None,
) -> list[Outcome]:
    trials = map_folders.find_trials(root, data, subjects)
    any_written = next((paths[0] for paths in scanpaths.values()), None)

    def read(image: str) -> Outcome | None:
        written = scanpaths[image][0] if image in scanpaths else any_written
        parts = [map_folders.read_trial(*each, data, written) for each in trials[image]]
        parts = [part for part in parts if part[0] is not None]
        readings = joined([part[0] for part in parts], f"{root}, maps of {image}")
        return Outcome(image, parts[0][1], parts[0][2], readings=readings) if readings else None

    done = progress(parallel_map(read, sorted(trials), workers), "Reading maps", len(trials))
    return [outcome for outcome in done if outcome is not None]
