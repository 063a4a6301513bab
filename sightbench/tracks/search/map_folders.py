"""Folders of maps: one saliency map an image, or ViSioNS's results with a map a fixation."""

from __future__ import annotations

import re
import shutil
import zipfile
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from sightbench.core import files, limits, outputs
from sightbench.core.errors import SightbenchError, listed, unknown_name, warn
from sightbench.core.submission import Submission
from sightbench.core.text import PICTURE_SUFFIXES, NameFinder
from sightbench.loaders.search import records
from sightbench.loaders.search.data import SearchData
from sightbench.metrics.search.maps import PriorityMap, check_covers
from sightbench.metrics.search.scanpaths import GRID, Fixations, Scanpath
from sightbench.readers.images import (
    check_area,
    files_by_item,
    grey,
    read_array,
    read_map_values,
    write_map_values,
)
from sightbench.tracks.search.next_fixation import Map, MapSummary, Readings, follow
from sightbench.tracks.search.submissions import read_scanpaths

SCANPATHS = "Scanpaths.json"
PREDICTIONS = "subjects_predictions"
MAPS = "probability_maps"
SUMMARY_VERSION = 1


def make_room(root: Path, overwrite: bool) -> None:
    """Another run's maps would mix with a new one's. An interrupted run of ours may go on."""
    scanpaths, maps, mark = root / SCANPATHS, root / PREDICTIONS, root / PREDICTIONS / ".sightbench"
    files.check_writable(scanpaths)
    if scanpaths.exists() or (maps.exists() and not mark.exists()):
        if not overwrite:
            raise SightbenchError(
                f"{root} holds an earlier run, whose maps would mix with these. Name a new folder "
                "with --maps, or replace that run with --overwrite (in Python, overwrite=True)."
            )
        if maps.exists():
            shutil.rmtree(maps)
        scanpaths.unlink(missing_ok=True)
    files.write_bytes(mark, b"")


def write_scanpaths(
    submission: Submission, data: SearchData, path: files.StrPath, overwrite: bool = False
) -> None:
    """The format holds one scanpath an image, so it gets the first sample."""
    subject = f"{submission.manifest.model.name} Model"
    first = {
        image: replace(paths[0], subject=subject)
        for image, paths in read_scanpaths(submission, data).items()
    }
    outputs.write_output(path, records.scanpaths_json(first, data), overwrite)


def image_stem(image: str) -> str:
    return re.sub(r"\.\w{3,4}$", "", image).replace("/", "_")


def write_map(root: Path, image: str, subject: str, number: int, priority: PriorityMap) -> None:
    folder = root / PREDICTIONS / f"subject_{files.file_stem(subject)}" / MAPS / image_stem(image)
    write_map_values(folder / f"fixation_{number}.csv", priority.values.reshape(priority.shape))


def read_map(path: Path, log_density: bool = False) -> PriorityMap:
    return PriorityMap(read_map_values(path), str(path), log_density)


def map_files(folder: Path) -> list[Path]:
    """fixation_1.csv to fixation_N.csv, without a gap."""
    count = len(list(folder.glob("fixation_*.csv")))
    paths = [folder / f"fixation_{number}.csv" for number in range(1, count + 1)]
    for path in paths:
        if not path.is_file():
            raise SightbenchError(f"{path} is missing. Number the {count} maps there from 1.")
    return paths


def write_summaries(folder: Path, summaries: list[MapSummary]) -> None:
    with files.whole_file(Path(f"{folder}.npz")) as draft:
        np.savez_compressed(
            draft,
            version=SUMMARY_VERSION,
            shape=summaries[0].shape,
            cells=[summary.cell for summary in summaries],
            readings=[summary.reading for summary in summaries],
            grids=np.array([summary.on_grid for summary in summaries], np.float32),
        )


def _read_summaries(path: Path) -> list[MapSummary]:
    try:
        with np.load(path, allow_pickle=False) as saved:
            limits.check_archive(saved.zip, path, "Run the model again.")
            if saved["version"] != SUMMARY_VERSION:
                raise ValueError("another version")
            height, width = map(int, saved["shape"])
            check_area(height * width, f"Each map of {path}")
            readings = saved["readings"].reshape(-1, 3)
            grids = saved["grids"].reshape(-1, GRID[0] * GRID[1])
            return [
                MapSummary((height, width), int(cell), reading, grid, str(path))
                for cell, reading, grid in zip(saved["cells"], readings, grids, strict=True)
            ]
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise SightbenchError(f"{path} is no summary of maps. Run the model again.") from error


def _subject_folders(root: Path, data: SearchData) -> list[tuple[str, Path]]:
    """Each folder of maps, with its subject. An entry may follow more people than the data has."""
    loosely = {subject.lstrip("0").casefold(): subject for subject in data.subjects}
    exactly = {label: name for name in data.subjects for label in (name, files.file_stem(name))}
    known, unknown = [], []
    for parent in sorted(root.glob(f"{PREDICTIONS}/subject_*/{MAPS}")):
        label = parent.parent.name.removeprefix("subject_")
        if subject := exactly.get(label) or loosely.get(label.lstrip("0").casefold()):
            known.append((subject, parent))
        else:
            unknown.append(label)
    if unknown:
        warn(f"{root}: {data.title} has no subject {listed(unknown)}. Their maps are unscored.")
    return known


def find_trials(
    root: Path, data: SearchData, subjects: Collection[str]
) -> dict[str, list[tuple[Scanpath, Path]]]:
    """By image, each of the `subjects` who was followed, with the folder of those maps."""
    images = {image_stem(image): image for image in (*data.trials, *data.set_aside)}
    found: dict[str, dict[str, tuple[Scanpath, Path]]] = {}
    for subject, parent in _subject_folders(root, data):
        for entry in sorted(parent.glob("[!.]*")) if subject in subjects else ():
            if not entry.is_dir() and entry.suffix != ".npz":
                continue
            folder = entry if entry.is_dir() else entry.with_suffix("")
            if folder.name not in images:
                raise SightbenchError(f"{entry}: {unknown_name('image', folder.name, images)}")
            image = images[folder.name]
            own = [path for path in data.people.get(image, ()) if path.subject == subject]
            if own:
                found.setdefault(image, {})[subject] = own[0], folder
            elif image not in data.set_aside:
                raise SightbenchError(
                    f"{entry}: subject {subject} has no scanpath on {image}. Remove these maps."
                )
    return {image: list(people.values()) for image, people in found.items()}


def read_trial(
    person: Scanpath, folder: Path, data: SearchData, written: Scanpath | None, log_density: bool
) -> Readings | None:
    """The maps' shape is the frame. `written` is one of the model's scanpaths, for the window."""
    paths, summary = map_files(folder), Path(f"{folder}.npz")
    stored = _read_summaries(summary) if summary.exists() and not paths else []
    if not (count := len(paths or stored)):
        return None

    @lru_cache(maxsize=1)
    def numbered(number: int) -> Map:
        return read_map(paths[number - 1], log_density) if paths else stored[number - 1]

    frame = numbered(1).shape
    window = records.scaled(data.receptive_size, person.frame, frame)
    if written is not None and written.frame == frame:
        window = written.receptive_size
    saccades = len(person.followed(frame, window)[0]) - 1
    if count > saccades:
        raise SightbenchError(
            f"{folder} has {count} maps, but the person makes {max(saccades, 0)} saccades in a "
            f"frame of {frame[0]} × {frame[1]}. Follow the scanpath as moved, merged and cropped."
        )

    def map_after(history: Fixations) -> Map | None:
        # The grid's scanpath may go on after the frame's has hit the target and its maps end.
        number = min(len(history), saccades)
        return numbered(number) if number <= count else None

    return follow([person], frame, window, map_after, str(folder))


def find_maps(folder: Path, data: SearchData) -> dict[str, Path]:
    """By image. The map of `room.jpg` may be `room.png`, `room.jpg.npy` and so on."""
    images = NameFinder([*data.trials, *data.set_aside], f"image of {data.title}:")
    found = files_by_item(folder, PICTURE_SUFFIXES, lambda path: images.find(path.name, path))
    return {image: path for image, path in found.items() if image in data.trials}


def read_saliency(
    path: Path, image: str, data: SearchData, subjects: Collection[str], log_density: bool
) -> Readings | None:
    """What the map gives each fixation of these subjects, or None if they made no saccade."""
    item, values = data.trials[image], read_array(path)
    if log_density and values.dtype.kind in "bu":
        raise SightbenchError(
            f"{path} holds grey levels, not log densities. Leave out --log-density, or save the "
            "log densities as .npy files."
        )
    while values.ndim > 2 and len(values) == 1:  # A network's batch and channel axes.
        values = values[0]
    if values.ndim == 3 and values.shape[2] <= 4:
        values = grey(values, str(path))
    if np.iscomplexobj(values):
        raise SightbenchError(f"{path} holds complex numbers. Save their magnitude.")
    priority = PriorityMap(values, str(path), log_density)
    check_covers(priority.shape, item.size, str(path))
    people = [each for each in data.people.get(image, ()) if each.subject in subjects]
    frame, window = item.size, data.receptive_size
    return follow(people, frame, window, lambda _: priority, str(path), ignores_history=True)
