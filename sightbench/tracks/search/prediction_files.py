"""Predictions made without our runner: scanpaths, a table, or a folder of maps."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError, counted, warn
from sightbench.core.files import natural_order
from sightbench.core.models import ModelInfo
from sightbench.core.options import Selection
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress, tell
from sightbench.core.submission import Submission
from sightbench.core.text import BLANKS, PICTURE_SUFFIXES, NameFinder, name_key, parse_json
from sightbench.loaders.search import records
from sightbench.loaders.search.data import SearchData
from sightbench.loaders.search.fixation_table import HEADINGS, read_fixations
from sightbench.metrics.search.scanpaths import Scanpath
from sightbench.readers.columns import option_pairs
from sightbench.readers.plain_files import PlainFile
from sightbench.readers.tables import has_columns, read_table
from sightbench.tracks.search import map_folders
from sightbench.tracks.search.map_folders import PREDICTIONS, SCANPATHS
from sightbench.tracks.search.next_fixation import Readings, joined
from sightbench.tracks.search.options import PLAIN_OPTIONS, RUN_OPTIONS, SearchOptions
from sightbench.tracks.search.protocol import QUADRANTS
from sightbench.tracks.search.quadrants import INVALID, NUMBERING, answers_submission
from sightbench.tracks.search.submissions import (
    SearchProtocol,
    check_samples,
    make_submission,
    trial_rows,
)
from sightbench.tracks.search.target_hits import checked_finds, ended
from sightbench.tracks.search.track import scoring_data

_NAMES = {"interiors": r"grayscale_\d+_[a-z]+", "cocosearch18": r"\d{12}"}
"""The datasets that download, and whose images' names are theirs alone."""
_QUADRANT_HEADINGS = {
    "image": HEADINGS["image"],
    "quadrant": "predicted_quadrant, prediction, predicted, pred, answer, response, choice",
}


def recognises(source: PlainFile) -> bool:
    if source.folder:
        is_results = any((source.folder / name).exists() for name in (SCANPATHS, PREDICTIONS))
        return is_results or config_of(source, None, {}) is not None
    if source.json_object:
        return bool(re.search(r'"\s*x\s*"\s*:', source.json_object, re.IGNORECASE))
    kinds = ("x", "y"), ("image", "quadrant")
    return any(has_columns(source, columns, HEADINGS) for columns in kinds)


def config_of(source: PlainFile, data_dir: Path | None, options: Mapping[str, Any]) -> str | None:
    """The dataset that has the first image. A data folder names its own."""
    return None if data_dir else next(iter(_datasets_with(_first_image(source))), None)


def _datasets_with(image: str) -> list[str]:
    stem = map_folders.image_stem(re.split(r"[/\\]", image)[-1]).strip().lower()
    named = [config for config, pattern in _NAMES.items() if re.fullmatch(pattern, stem)]
    generated = ("arrays", "burden2025") if re.search(r"_\d+$", stem) else ()
    return named or [c for c in generated if f"{stem}.png" in scoring_data(c, None).trials]


def _first_image(source: PlainFile) -> str:
    if source.folder and (source.folder / SCANPATHS).is_file():
        return _first_image(PlainFile(source.folder / SCANPATHS))
    if source.folder:
        trials = source.folder.glob(f"{PREDICTIONS}/*/{map_folders.MAPS}/[!.]*")
        maps = (p for p in source.folder.glob("[!.]*") if p.suffix.lower() in PICTURE_SUFFIXES)
        return next((path.stem for path in (*sorted(maps), *trials)), "")
    if source.json_object:
        return next(iter(parse_json(source.json_object, str(source))), "")
    if has_columns(source, ["image"], HEADINGS):
        table = read_table(source, ["image"], [], HEADINGS, items=_datasets_with)
        return next(filter(None, table.texts("image", allow_blank=True)), "")
    return ""


def read_plain(source: PlainFile, name: str, selection: Selection[SearchOptions]) -> Submission:
    config, options, folder = selection.config, selection.options, source.folder
    options.refuse(*RUN_OPTIONS, purpose="running a model")
    data = scoring_data(config, selection.data_dir)
    if folder is None:
        options.refuse("subjects", "log_density", purpose="a run, or a folder with maps")
    if data.cells and _holds_quadrants(source, options):
        return _read_quadrants(source, data, name, options)
    subjects = data.named_subjects(options.subjects) if options.subjects else data.subjects
    scanpaths = _read_scanpaths(source, data, options)
    readings = _read_maps(folder, data, subjects, scanpaths, options) if folder else {}
    if (path := source.path) and path.name == SCANPATHS and path.with_name(PREDICTIONS).is_dir():
        warn(f"To score the maps beside {path} too, name their folder, {path.parent}.")
    if not (images := sorted({*scanpaths, *readings})):
        raise SightbenchError(
            f"{source} holds no scanpath and no map that can be scored on {data.title}. Name a "
            "table of fixations, a Scanpaths.json, a folder with a saliency map named after each "
            f"image, or a model's folder with {PREDICTIONS}/ in it. Maps need human scanpaths."
        )
    protocol = SearchProtocol(
        given_box=options.given_box, subjects=tuple(subjects) if subjects != data.subjects else None
    )
    trials = [trial_rows(image, scanpaths.get(image, ()), readings.get(image)) for image in images]
    return make_submission(trials, data, config, ModelInfo(name=name), protocol)


def _read_scanpaths(
    source: PlainFile, data: SearchData, options: SearchOptions
) -> dict[str, list[Scanpath]]:
    if source.folder and not (source.folder / SCANPATHS).is_file():
        options.refuse(*PLAIN_OPTIONS, purpose="a file of fixations")
        return {}
    source = PlainFile(source.folder / SCANPATHS) if source.folder else source
    scanpaths = (_from_records if source.json_object else _from_table)(source, data, options)
    scanpaths = checked_finds(scanpaths, data, source, options.recount_finds)
    records.warn_of_strays((each for paths in scanpaths.values() for each in paths), source)
    return scanpaths


def _from_records(
    source: PlainFile, data: SearchData, options: SearchOptions
) -> dict[str, list[Scanpath]]:
    options.refuse("column", purpose="a table")
    content = parse_json(source.json_object or "", str(source))
    paths = records.parse_scanpaths(content, source, data, convert=options.to_pixels)
    searches = [(data.trials[i], path.in_pixels(data.trials[i].size)) for i, path in paths.items()]
    is_framed = all("image_width" in records.Record(each, "") for each in content.values())
    reading = options.confirm(searches, source, is_framed)
    tell(f"{source}: {counted(len(paths), 'scanpath')}, one an image. {reading}")
    return {image: [each] for image, each in paths.items()}


def _from_table(
    source: PlainFile, data: SearchData, options: SearchOptions
) -> dict[str, list[Scanpath]]:
    recordings = read_fixations(source, data.trials, data.set_aside, options)
    check_samples((recording.image for recording in recordings), source)
    scanpaths: dict[str, list[Scanpath]] = {}
    for recording in sorted(recordings, key=lambda each: natural_order(each.subject)):
        item, window = data.trials[recording.image], data.receptive_size
        whole = Scanpath("", recording.fixations, False, item.size, window, item.box, data.limit)
        scanpaths.setdefault(item.id, []).append(ended(whole, item, data))
    return scanpaths


def _read_maps(
    root: Path,
    data: SearchData,
    subjects: list[str],
    scanpaths: dict[str, list[Scanpath]],
    options: SearchOptions,
) -> dict[str, Readings]:
    """ViSioNS's maps for each fixation, or else one saliency map an image."""
    trials = map_folders.find_trials(root, data, subjects)
    is_results = (root / PREDICTIONS).is_dir() or bool(scanpaths)
    saliency = {} if is_results else map_folders.find_maps(root, data)
    any_written = next((paths[0] for paths in scanpaths.values()), None)
    logs = options.log_density

    def read(image: str) -> Readings | None:
        if image in saliency:
            return map_folders.read_saliency(saliency[image], image, data, subjects, logs)
        written = scanpaths[image][0] if image in scanpaths else any_written
        parts = [map_folders.read_trial(*each, data, written, logs) for each in trials[image]]
        return joined(parts, f"{root}, maps of {image}")

    images = sorted(trials or saliency)
    if images:
        kind = "one saliency map" if saliency else "a map for each of people's fixations"
        tell(f"{root}: {len(images):,} images, with {kind}.")
    done = progress(parallel_map(read, images, options.workers), "Reading maps", len(images))
    return {image: readings for image, readings in zip(images, done, strict=True) if readings}


def _holds_quadrants(source: PlainFile, options: SearchOptions) -> bool:
    """Whether a file for the classic displays has quadrants, and not fixations."""
    given = option_pairs(options.column)
    chosen = {name for name, _ in given}
    ignored = {name_key(heading) for name, heading in given if name == "ignore"}
    if "quadrant" in chosen:
        return True
    if source.folder or source.json_object or "quadrant" in ignored or chosen & {"x", "y"}:
        return False
    has_fixations = has_columns(source, ("x", "y"), HEADINGS)
    if has_fixations and has_columns(source, ["quadrant"]):
        raise SightbenchError(
            f"{source} has both quadrants and fixations. If the quadrants are the model's answers, "
            "give --column quadrant=quadrant. If not, give --column ignore=quadrant."
        )
    return not has_fixations


def _read_quadrants(
    source: PlainFile, data: SearchData, name: str, options: SearchOptions
) -> Submission:
    options.refuse(*(each for each in PLAIN_OPTIONS if each != "column"), purpose="fixations")
    images = NameFinder(data.trials, f"image of {data.title}:")
    columns, given = [*_QUADRANT_HEADINGS], options.column or ()
    table = read_table(source, columns, (), _QUADRANT_HEADINGS, column=given, items=images.matches)
    codes = {text: n for n, words in QUADRANTS.items() for text in (str(n), words)}
    codes |= dict.fromkeys(BLANKS, INVALID)
    advice = f"Give {NUMBERING}, or leave it empty where the model named none."
    quadrants = table.coded("quadrant", codes, advice)
    answers: dict[str, int] = {}
    for row, text in enumerate(table.texts("image")):
        if (image := images.find(text, table.place(row))) in answers:
            raise SightbenchError(f"{table.place(row)}: {text!r} is repeated. Keep one row.")
        answers[image] = int(quadrants[row])
    tell(f"{source}: quadrants for {len(answers):,} displays. {table.describe_columns()}")
    return answers_submission(answers, data, ModelInfo(name=name), options.given_box)
