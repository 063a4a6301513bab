"""Stimuli as a folder: an experiment with its images, masks and tables, or MATLAB files."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed, placed
from sightbench.core.options import Typed, checked
from sightbench.core.progress import progress, tell
from sightbench.core.text import PICTURE_SUFFIXES, NameFinder, folded, read_json, without_suffix
from sightbench.loaders.brightness import checks
from sightbench.loaders.brightness.answers import KINDS, Answers, name_key
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.experiments import OwnStimulus, build_experiment
from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.readers.columns import ITEM_HEADINGS
from sightbench.readers.images import files_by_item, read_array
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.tables import Source, Table, has_columns, read_table
from sightbench.readers.trials import ANSWER_HEADINGS, DATA_SUFFIXES, TABLE_SUFFIXES

MAT_FORMAT_VERSION = 1

_OPTIONS = "options.json"


def is_experiment(folder: Path) -> bool:
    return _subfolder(folder, "masks") is not None and _subfolder(folder, "images") is not None


def read_experiment(folder: Path) -> StimulusSet:
    """Every file is checked now. Images are read again when a model needs them."""
    paths = sorted([*folder.glob("[!._]*"), *folder.glob("[!._]*/[!.]*")])
    stats = [(path, path.stat()) for path in paths if path.is_file()]
    state = tuple((path, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns) for path, stat in stats)
    return _read(folder.absolute(), state)


@lru_cache(maxsize=4)
def _read(folder: Path, _state: object) -> StimulusSet:
    images, masks = _subfolder(folder, "images"), _subfolder(folder, "masks")
    if not (images and masks) or "stimuli" not in (sources := _tables(folder, (images, masks))):
        raise SightbenchError(
            f"{folder} is not a brightness experiment. That holds images/, masks/, stimuli.csv "
            "with the columns stimulus and ppd, and any answers in directions.csv, matches.csv "
            "or choices.csv."
        )
    found = {
        part: files_by_item(part, PICTURE_SUFFIXES, lambda path: name_key(path.name.strip()))
        for part in (images, masks)
    }
    pictures = NameFinder(found[images], f"file in {images} for the stimulus")
    optional = ("black", "white", "target_1", "target_2")
    listing = read_listing(sources.pop("stimuli"), pictures, ["ppd"], optional)
    black, white, *greys = (_numbers(listing, name) for name in optional)
    stimuli = []
    for row, (text, ppd, design) in enumerate(
        zip(listing.texts("stimulus"), listing.numbers("ppd"), designs(listing), strict=True)
    ):
        place = listing.place(row)
        if (key := pictures.find(text, place)) not in found[masks]:
            raise SightbenchError(f"{place}: {masks} has no file for {text}. Add its mask.")
        input_range = (black[row] or 0, white[row]) if {black[row], white[row]} != {None} else None
        targets = greys[0][row], greys[1][row]
        load = partial(_load, found[images][key], found[masks][key], input_range, targets)
        name = without_suffix(re.split(r"[/\\]", text)[-1])
        stimuli.append(OwnStimulus(name, checks.checked_ppd(float(ppd), place), load, **design))
    unlisted = sorted(found[images].keys() - {name_key(each.name) for each in stimuli})
    unused = f" It leaves out the images {listed(unlisted)}." * bool(unlisted)
    tell(f"{listing.source}: {len(stimuli):,} stimuli. {listing.describe_columns()}{unused}")
    options = read_json(folder / _OPTIONS) if (folder / _OPTIONS).exists() else {}
    with placed(folder / _OPTIONS):
        reading = checked(_Reading, options, "option")
    return build_experiment(stimuli, Answers(sources, reading.column, reading.keys))


class _Reading(Typed):
    column: dict[str, str] | list[str] | str = []
    keys: dict[str, str | int] | list[str] | str = []


def _tables(folder: Path, pictures: Collection[Path]) -> dict[str, Path]:
    """By kind, a file or a folder of files. Whatever else looks like answers is refused."""
    found: dict[str, Path] = {}
    for path in sorted(set(folder.glob("[!._~]*")) - {*pictures}):
        is_table = path.is_dir() or path.suffix.lower() in TABLE_SUFFIXES
        kind = folded(path.stem)
        if is_table and (kind in KINDS or (kind == "stimuli" and path.is_file())):
            if found.setdefault(kind, path) != path:
                raise SightbenchError(f"{found[kind]} and {path} have one name. Remove one.")
        elif any(map(_looks_like_answers, path.rglob("[!.~]*") if path.is_dir() else [path])):
            raise SightbenchError(
                f"{path} looks like people's answers, and would not be read. Make it a table or a "
                f"folder of tables called one of {listed(KINDS)}. To leave it out, begin its "
                "name with _."
            )
    return found


def _looks_like_answers(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in DATA_SUFFIXES and re.search("choice|match|direction", path.stem.lower()):
        return True
    answers = f"{ANSWER_HEADINGS}, brighter, match, effect"
    headings = {"stimulus": f"{ITEM_HEADINGS}, condition", "answer": answers}
    with suppress(SightbenchError):
        return suffix in TABLE_SUFFIXES and has_columns(PlainFile(path), [*headings], headings)
    return False


def read_listing(
    source: Source, known: NameFinder, required: Sequence[str] = (), optional: Sequence[str] = ()
) -> Table:
    """A table with a row for each stimulus, and any of the columns that `designs` reads."""
    columns = ("stimulus", *required), ("condition", "stands_for", "group", "level", *optional)
    return read_table(source, *columns, {"stimulus": ITEM_HEADINGS}, items=known.matches)


def designs(listing: Table) -> list[dict[str, Any]]:
    """Each row's place in the experiment, as fields of `OwnStimulus`."""
    columns: dict[str, list[Any]] = {
        name: listing.texts(name, allow_blank=True) for name in ("condition", "group")
    }
    columns["level"] = _numbers(listing, "level")
    columns["stands_for"] = [int(x) if x in (1, 2) else x for x in _numbers(listing, "stands_for")]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _numbers(table: Table, column: str) -> list[Any]:
    return [None if np.isnan(x) else float(x) for x in table.numbers(column, allow_blank=True)]


def _load(
    image: Path, mask: Path, input_range: Any, greys: tuple[float | None, float | None]
) -> tuple[np.ndarray, np.ndarray]:
    pixels = checks.checked_image(read_array(image), str(image), input_range)
    if greys[0] is None:
        numbers = read_array(mask, numbers=True)
    else:
        levels = checks.checked_map(read_array(mask), pixels.shape, str(mask))
        numbers = _numbered(levels, greys, mask)
    try:
        numbers = checks.checked_mask(numbers, pixels.shape, str(mask))
    except SightbenchError as error:
        advice = " Or give target 1's grey in a column target_1 of the table of stimuli."
        raise SightbenchError(f"{error}{advice * ('background' in str(error))}") from None
    return np.ascontiguousarray(pixels, np.float32), np.ascontiguousarray(numbers)


def _numbered(mask: np.ndarray, greys: tuple[float | None, float | None], path: Path) -> np.ndarray:
    """Where only target 1's grey is given, the background's is the one that fills most."""
    first, second = (np.isclose(mask, np.nan if grey is None else grey) for grey in greys)
    if greys[1] is None:
        levels, areas = np.unique(mask, return_counts=True)
        second = ~first & (mask != levels[areas.argmax()])
    parts = first, second, ~(first | second)
    if not (first.any() and parts[2].any()) or any(len(np.unique(mask[p])) > 1 for p in parts):
        raise SightbenchError(
            f"{path} has the greys {listed(np.unique(mask))}. It needs one for the background, and "
            "one for each target, as the columns target_1 and target_2 give them."
        )
    return first + 2 * (second & ~first)


def _subfolder(folder: Path, name: str) -> Path | None:
    return next((p for p in folder.iterdir() if p.name.lower() == name and p.is_dir()), None)


def write_experiment(stimuli: StimulusSet, out: Path) -> None:
    """What `read_experiment` reads. Each observer's matches are averaged."""
    items = [item for item in stimuli.items if not item.is_copy]
    if unfit := [item.id for item in items if any(mark in item.id for mark in '/\\:*?"<>|')]:
        raise SightbenchError(f"{listed(unfit)} cannot be the name of a file. Rename it.")
    tables: dict[str, list[dict[str, Any]]] = {name: [] for name in ("stimuli", *KINDS)}
    with files.whole_folder(out) as draft:
        for item in progress(items, "Writing stimuli", unit="image"):
            for part, array in zip(("images", "masks"), draw(item), strict=True):
                (draft / part).mkdir(exist_ok=True)
                np.save(draft / part / f"{item.id}.npy", array)
            for name, rows in _rows_of(item).items():
                own = {} if name == "matches" else {"stimulus": item.id}
                tables[name] += [own | row for row in rows]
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
    votes = {who: ("same", "1", "2")[vote] for who, vote in item.votes_by_observer.items()}
    pairs = votes.items() or enumerate(seen, 1)
    rows["directions"] = [{"observer": who, "brighter": side} for who, side in pairs]
    if matches:
        design |= {"condition": matches.condition, "stands_for": matches.stands_for}
        if matches.sample == 0 and matches.stands_for != 2:
            observers = matches.observers or [f"{n + 1:04}" for n in range(len(matches.effects))]
            rows["matches"] = [
                {"condition": matches.condition, "observer": who, "effect": effect}
                for who, effect in zip(observers, matches.effects, strict=True)
                if effect is not None
            ]
    if choices:
        counts = choices.by_observer or {"": (choices.first, choices.total)}
        rows["choices"] = [
            {"observer": who, "chosen": 1 + (trial >= first)}
            for who, (first, total) in counts.items()
            for trial in range(total)
        ]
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
