"""Stimuli as a folder: an experiment with its images, masks and tables, or MATLAB files."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.progress import progress
from sightbench.core.text import PICTURE_SUFFIXES, folded, without_suffix
from sightbench.loaders.brightness.answers import (
    COLUMNS,
    OTHER_HEADINGS,
    name_key,
)
from sightbench.loaders.brightness.checks import checked_image, checked_mask, checked_ppd
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.experiments import OwnStimulus, build_experiment
from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.readers.images import read_array
from sightbench.readers.tables import Table, read_table

MAT_FORMAT_VERSION = 1
DESIGN_COLUMNS = ("condition", "stands_for", "group", "level")
DESIGN_HEADINGS = ({"id": "stimulus"}, {"name": "stimulus"}, {"image": "stimulus"})

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".json", ".jsonl")
_LAYOUT = (
    "An experiment's folder holds images/, masks/, stimuli.csv with the columns stimulus and ppd, "
    "and people's answers in directions.csv, matches.csv or choices.csv."
)


def is_experiment(folder: Path) -> bool:
    return _subfolder(folder, "masks") is not None and _subfolder(folder, "images") is not None


def read_experiment(folder: Path) -> StimulusSet:
    """Every file is checked now. Images are read again when a model needs them."""
    parts = [_subfolder(folder, name) for name in ("images", "masks")]
    if not (parts[0] and parts[1]) or "stimuli" not in _files(folder, _TABLE_SUFFIXES, ["stimuli"]):
        raise SightbenchError(f"{folder} is not a brightness experiment. {_LAYOUT}")
    paths = sorted(path for part in (folder, parts[0], parts[1]) for path in part.glob("[!.]*"))
    stats = [(path, path.stat()) for path in paths if path.is_file()]
    state = tuple((path, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns) for path, stat in stats)
    return _read(folder.absolute(), parts[0].absolute(), parts[1].absolute(), state)


@lru_cache(maxsize=4)
def _read(folder: Path, images: Path, masks: Path, _state: object) -> StimulusSet:
    paths = _files(folder, _TABLE_SUFFIXES, ["stimuli", *COLUMNS])
    optional = (*DESIGN_COLUMNS, "black", "white")
    listing = read_table(paths.pop("stimuli"), ["stimulus", "ppd"], optional, *DESIGN_HEADINGS)
    if not paths:
        raise SightbenchError(f"{folder} has no table of answers. {_LAYOUT}")
    tables = {
        kind: read_table(path, *COLUMNS[kind], *OTHER_HEADINGS) for kind, path in paths.items()
    }
    found = {part: _files(part, PICTURE_SUFFIXES) for part in (images, masks)}
    ranges = zip(_numbers(listing, "black"), _numbers(listing, "white"), strict=True)
    stimuli = []
    for row, (name, ppd, (black, white), design) in enumerate(
        zip(
            listing.texts("stimulus"), listing.numbers("ppd"), ranges, designs(listing), strict=True
        )
    ):
        place, key = listing.place(row), name_key(name)
        for part, held in found.items():
            if key not in held:
                problem = unknown_name("file", name, [path.stem for path in held.values()])
                raise SightbenchError(f"{place}: {part} has no file for this stimulus. {problem}")
        input_range = None if white is None and black is None else (black or 0, white)
        load = partial(_load, found[images][key], found[masks][key], input_range)
        name = without_suffix(name)
        stimuli.append(OwnStimulus(name, checked_ppd(float(ppd), place), load, **design))
    return build_experiment(stimuli, tables)


def designs(listing: Table) -> list[dict[str, Any]]:
    """Each row's `DESIGN_COLUMNS`, which are optional."""
    columns: dict[str, list[Any]] = {
        name: listing.texts(name, allow_blank=True) if name in listing else [""] * len(listing)
        for name in ("condition", "group")
    }
    columns["level"] = _numbers(listing, "level")
    columns["stands_for"] = [int(x) if x in (1, 2) else x for x in _numbers(listing, "stands_for")]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _numbers(table: Table, column: str) -> list[Any]:
    if column not in table:
        return [None] * len(table)
    return [None if np.isnan(x) else float(x) for x in table.numbers(column, allow_blank=True)]


def _load(image: Path, mask: Path, input_range: Any) -> tuple[np.ndarray, np.ndarray]:
    pixels = checked_image(read_array(image), str(image), input_range)
    numbers = checked_mask(read_array(mask, numbers=True), pixels.shape, str(mask))
    return np.ascontiguousarray(pixels, np.float32), np.ascontiguousarray(numbers)


def _subfolder(folder: Path, name: str) -> Path | None:
    return next((p for p in folder.iterdir() if p.name.lower() == name and p.is_dir()), None)


def _files(folder: Path, suffixes: Collection[str], stems: Collection[str] = ()) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        stem = folded(path.stem.strip())
        is_wanted = path.suffix.lower() in suffixes and (not stems or stem in stems)
        if is_wanted and found.setdefault(stem, path) != path:
            raise SightbenchError(f"{found[stem]} and {path} have one name. Remove one.")
    return found


def write_experiment(stimuli: StimulusSet, out: Path) -> None:
    """What `read_experiment` reads. Observers are numbered afresh, and their repeats averaged."""
    items = [item for item in stimuli.items if not item.is_copy]
    if unfit := [item.id for item in items if any(mark in item.id for mark in '/\\:*?"<>|')]:
        raise SightbenchError(f"{listed(unfit)} cannot be the name of a file. Rename it.")
    tables: dict[str, list[dict[str, Any]]] = {name: [] for name in ("stimuli", *COLUMNS)}
    with files.whole_folder(out) as draft:
        for item in progress(items, "Writing stimuli", unit="image"):
            for part, array in zip(("images", "masks"), draw(item), strict=True):
                (draft / part).mkdir(exist_ok=True)
                np.save(draft / part / f"{item.id}.npy", array)
            for name, rows in _rows_of(item).items():
                tables[name] += [{"stimulus": item.id} | row for row in rows]
        for name, rows in tables.items():
            if rows:
                pd.DataFrame(rows).to_csv(draft / f"{name}.csv", index=False)


def _rows_of(item: Item) -> dict[str, list[dict[str, Any]]]:
    finding, matches, choices = item.finding, item.matches, item.choices
    design = {"ppd": item.ppd, "group": item.group, "level": item.level}
    rows: dict[str, list[dict[str, Any]]] = {"stimuli": [design]}
    # A direction that was published without counts stands as one observer's.
    reported = [finding.brighter == 1, False, finding.brighter == 2] if finding.stratum else 0
    seen = np.repeat(["1", "same", "2"], finding.votes or reported)
    rows["directions"] = [{"observer": n, "brighter": side} for n, side in enumerate(seen, 1)]
    if matches:
        design |= {"condition": matches.condition, "stands_for": matches.stands_for}
        if matches.sample == 0 and matches.stands_for != 2:
            rows["matches"] = [
                {"stimulus": matches.condition, "observer": f"{number:04}", "effect": effect}
                for number, effect in enumerate(matches.effects, 1)
                if effect is not None
            ]
    if choices:
        rows["choices"] = [{"chosen": 1 + (n >= choices.first)} for n in range(choices.total)]
    return rows


def export_mat(sets: Sequence[StimulusSet], out: Path) -> None:
    """Write `<id>.mat` for each stimulus, and the list `stimuli.csv`, for other languages."""
    from scipy.io import savemat

    items = {item.id: item for stimuli in sets for item in stimuli.items}
    with files.whole_folder(out) as draft:
        listing = []
        for item in progress(items.values(), "Exporting", unit="image"):
            image, mask = draw(item)
            about = {"id": item.id, "name": item.name, "ppd": float(item.ppd)}
            planes = {"image": image.astype(float), "target_mask": mask}
            variables = {**about, **planes, "format_version": MAT_FORMAT_VERSION}
            savemat(draft / f"{item.id}.mat", variables, do_compression=True)
            size = {"height": image.shape[0], "width": image.shape[1]}
            listing.append({**about, **size, "targets": item.finding.targets})
        pd.DataFrame(listing).to_csv(draft / "stimuli.csv", index=False)
