"""For users of ViSioNS: its model folders, its scoring call and its files, as they are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, warn
from sightbench.core.files import StrPath
from sightbench.core.result import Result
from sightbench.core.submission import Submission
from sightbench.core.text import read_json
from sightbench.loaders.search import datasets, folder, records
from sightbench.metrics.search import maps as search_maps
from sightbench.metrics.search.scanpaths import CELL, Fixations, Scanpath, Size, cells, outside
from sightbench.tracks.base import existing_folder
from sightbench.tracks.scoring import open_submission
from sightbench.tracks.search import map_folders, model_folders
from sightbench.tracks.search.next_fixation import MapSummary
from sightbench.tracks.search.track import TRACK, scoring_data
from sightbench.tracks.search.trials import center_bias

__all__ = [
    "read_metrics",
    "run",
    "save_scanpath_prediction_metrics",
    "scores",
    "write_metrics",
    "write_scanpaths",
]

_MOST_BYTES_KEPT = 10 * 1024**2
_PER_TRIAL = {"AUC": "AUChsp", "NSS": "NSShsp", "IG": "IGhsp", "LL": "LLhsp"}
_HUMANS = "Humans"
_GOLD = "gold_standard"
_MAP_METRICS = tuple(_PER_TRIAL.values())
_METRICS = ("AUCperf", "AvgMM", "Corr", *_MAP_METRICS)


def run(
    model_folder: StrPath,
    dataset_name: str,
    *,
    root: StrPath | None = None,
    follow: bool = True,
    subjects: Sequence[str | int] | None = None,
    given_box: bool = False,
    workers: int = 1,
    resume: bool = False,
) -> Submission:
    """Run a model that was written for ViSioNS, and return its results as a `Submission`.

    Args:
        model_folder: The folder with the model's `main.py`.
        dataset_name: A folder in `Datasets/`.
        root: The folder that holds `Datasets/`. By default, the nearest above the model, or else
            the working directory.
        follow: Also have the model follow people's scanpaths.
        subjects: Follow only these people.
        given_box: The model uses the target's box.
        workers: The number of people followed at once.
        resume: Skip the calls of `main` that an interrupted run finished.

    Example:
        >>> submission = visions.run("Models/IVSN", "Interiors")
    """
    model = existing_folder(model_folder).resolve()
    if not (model / "main.py").is_file():
        raise SightbenchError(f"{model_folder} has no main.py. Name a ViSioNS model's folder.")
    places = [existing_folder(root).resolve()] if root else [*model.parents, Path.cwd()]
    home = next((p for p in places if (p / "Datasets" / dataset_name).is_dir()), None)
    if home is None:
        raise SightbenchError(
            f"There is no Datasets/{dataset_name} in {root or f'any folder above {model}'}. "
            "Check the name, or give --root."
        )
    data_dir = home / "Datasets" / dataset_name
    data = folder.read_folder(data_dir)
    people = data.named_subjects([*map(str, subjects)]) if subjects else data.subjects
    results = model_folders.run_folder(
        model, home, dataset_name, data, people if follow else [], max(workers, 1), resume
    )
    _write_means_per_image(results)
    source = results if follow else results / map_folders.SCANPATHS
    # Each of the model's records states its frame.
    options: dict[str, Any] = {"given_box": given_box, "coordinates": "pixels"}
    if follow and subjects:  # Results/ may still hold an earlier run's maps of other people.
        options["subjects"] = people
    return open_submission(source, "search", data_dir=data_dir, name=results.name, options=options)


def save_scanpath_prediction_metrics(
    subject_scanpath: Mapping[str, Any], image_name: str, output_path: StrPath
) -> None:
    """Score the maps in `output_path/probability_maps/IMAGE`, and store the trial's means.

    `output_path` is the folder `subject_NN`, and the means go in `subject_NN_results.json` beside
    it. As in ViSioNS, maps of over 10 MiB together are then deleted; a small summary, which
    can still be scored, takes their place.

    Args:
        subject_scanpath: The person's record for this image, as ViSioNS stores it.
        image_name: The image's file name.
        output_path: The folder `subject_NN`.

    Example:
        >>> save_scanpath_prediction_metrics(record, "room.jpg", "subject_01")
    """
    subject = Path(output_path).absolute()
    trial = subject / map_folders.MAPS / map_folders.image_stem(image_name)
    paths = map_folders.map_files(trial)
    if not paths:
        warn(f"{trial} holds no map to score.")
        return
    record = records.Record(subject_scanpath, f"The scanpath for {image_name}")
    summaries = []
    for number, path in enumerate(paths, 1):
        priority = map_folders.read_map(path)
        fixations = _in_frame(record, priority.shape)
        if len(paths) >= len(fixations):
            raise SightbenchError(
                f"{trial} has {len(paths)} maps for a scanpath of {len(fixations)} fixations. "
                "Write one for each fixation after the first."
            )
        cell = cells(fixations[number, None], priority.shape, priority.shape)
        reading = np.concatenate(priority.at(cell))
        summaries.append(MapSummary(priority.shape, cell[0], reading, priority.on_grid))
    shape = summaries[0].shape
    density = center_bias(_center_bias_file(subject), shape)
    center = None if density is None else density.ravel()[[each.cell for each in summaries]]
    probability, rank, z = np.transpose([each.reading for each in summaries])
    values = search_maps.fixation_scores(probability, rank, z, shape[0] * shape[1], center)
    means = {short: values[name].mean() for short, name in _PER_TRIAL.items() if name in values}
    results = subject.with_name(f"{subject.name}_results.json")
    records.write_json(results, {**_read_object(results, absent_ok=True), image_name: means})
    if sum(path.stat().st_size for path in paths) > _MOST_BYTES_KEPT:
        map_folders.write_summaries(trial, summaries)
        for path in paths:
            path.unlink()
        if not any(trial.iterdir()):
            trial.rmdir()


def _in_frame(record: records.Record, shape: Size) -> Fixations:
    """ViSioNS's models rescale X and Y themselves, and may leave the stated frame as it was."""
    fixations, frame = records.positions(record), record.size("image", shape)
    if frame == shape or not outside(fixations, shape).any():
        return fixations
    top, left, bottom, right = map(int, record.numbers("target_bbox", 4))
    window = record.size("receptive", CELL)
    path = Scanpath("", fixations, False, frame, window, (top, left, bottom, right), len(fixations))
    return path.followed(shape, records.scaled(window, frame, shape))[0]


def _center_bias_file(results: Path) -> Path | None:
    places = (parent / "Datasets" / "any" for parent in (*results.parents, Path.cwd()))
    found = (folder.center_bias_beside(each) for each in places)
    return next(filter(None, found), None) or datasets.downloaded_center_bias()


def _write_means_per_image(results: Path) -> None:
    rows = [
        {"image": image, **means}
        for path in sorted(results.glob(f"{map_folders.PREDICTIONS}/subject_*_results.json"))
        for image, means in _read_object(path).items()
    ]
    if rows:
        means = pd.DataFrame(rows).groupby("image").mean().dropna(axis=1).to_dict("index")
        records.write_json(results / "human_scanpath_prediction_mean_per_image.json", means)


def write_scanpaths(
    submission: Submission,
    path: StrPath,
    data_dir: StrPath | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write a submission's scanpaths as a `Scanpaths.json`: the first sample of each trial.

    Args:
        submission: A search submission with scanpaths.
        path: The file to write.
        data_dir: The dataset's folder, if it is not a download.
        overwrite: Replace a file even if sightbench did not write it.

    Example:
        >>> visions.write_scanpaths(submission, "Scanpaths.json")
    """
    manifest = submission.manifest
    if manifest.track != TRACK.name or "scanpaths" not in submission.tables:
        raise SightbenchError(f"{submission.source} has no scanpaths. Give a search submission.")
    data_folder = existing_folder(data_dir) if data_dir else submission.data_dir
    map_folders.write_scanpaths(
        submission, scoring_data(manifest.config, data_folder), path, overwrite
    )


def write_metrics(results: Result | Sequence[Result], path: StrPath) -> None:
    """Put results on one dataset into a `Metrics.json`. Its other rows stay, people's too.

    Args:
        results: One result of `score`, or several.
        path: The file, which need not exist yet.

    Example:
        >>> visions.write_metrics(sb.score(submission), "Metrics.json")
    """
    given = [results] if isinstance(results, Result) else list(results)
    if len({(each.manifest.track, each.manifest.config) for each in given}) != 1 or (
        given[0].manifest.track != TRACK.name
    ):
        raise SightbenchError(f"{path} is for one search dataset. Give results on one.")
    content = _read_object(Path(path), absent_ok=True)
    level = next(filter(None, map(_level, content.values())), None)
    for result in given:
        rows = {_HUMANS: "human", result.manifest.model.name: "model"}
        for name, side in rows.items():
            if values := _metrics_row(result, side):
                row = content.setdefault(name, {})
                row = row.setdefault(level, {}) if level else row
                if side == "model":
                    row.clear()
                row.update(values | row)
    records.write_json(path, content)


def _metrics_row(result: Result, side: str) -> dict[str, Any]:
    scores = result.human if side == "human" else result.scores
    row: dict[str, Any] = {
        name: round(scores[name].value, 3) + 0.0 for name in _METRICS if name in scores
    }
    if "multimatch_sd" in result.tables:
        for name, sd in result.tables["multimatch_sd"].set_index("score")[side].items():
            row[name] = [round(scores[name].value, 3), round(sd, 3)]
    return row


def read_metrics(path: StrPath) -> dict[str, dict[str, Any]]:
    """A `Metrics.json` of either release, as a dictionary of each model's metrics.

    Example:
        >>> visions.read_metrics("Metrics.json")["Humans"]
    """
    rows = _read_object(Path(path))
    return {name: row[level] if (level := _level(row)) else row for name, row in rows.items()}


def scores(paths: Sequence[StrPath], release: Literal[2022, 2025] = 2022) -> pd.DataFrame:
    """ViSioNS's table as a DataFrame: each model's mean metrics and its `Score`, best first.

    Args:
        paths: A `Metrics.json` for each dataset.
        release: Whose definition to use. In 2025's, a dataset that a row lacks counts as zero.

    Example:
        >>> visions.scores(["Interiors/Metrics.json", "MCS/Metrics.json"])
    """
    names = [paths] if isinstance(paths, str | Path) else paths
    datasets = [read_metrics(path) for path in names]
    for path, rows in zip(names, datasets, strict=True):
        for name, row in rows.items():
            for metric in set(_METRICS) & set(row):
                (row[metric],) = records.Record(row, f"{path}, row {name!r}").numbers(metric, 1)
    if release not in (2022, 2025):
        raise SightbenchError(f"The release is {release!r}. Choose 2022 or 2025.")
    for needed in (_HUMANS, _GOLD):
        if not datasets or not all(needed in rows for rows in datasets):
            raise SightbenchError(f"The Score needs a row {needed!r} for every dataset. Add it.")
    tables = [pd.DataFrame.from_dict(dict(rows), orient="index") for rows in datasets]
    by_row = pd.concat(tables).reindex(columns=_METRICS).astype(float).groupby(level=0)
    means = by_row.mean() if release == 2022 else by_row.sum(min_count=1) / len(datasets)
    reference = means.loc[_HUMANS].mask(means.columns.isin(_MAP_METRICS), means.loc[_GOLD])
    terms = (means - reference) / reference
    shift = 0 if release == 2022 else 1
    terms["AUCperf"] = 1 - shift - (means["AUCperf"] - reference["AUCperf"]).abs()
    terms["Corr"] = means["Corr"] - shift
    means["Score"] = terms.mean(axis=1)
    means.loc[_HUMANS, "Score"] = float("nan") if release == 2022 else 0.0
    return means.sort_values("Score", ascending=False, na_position="first")


def _level(row: Mapping[str, Any]) -> str | None:
    """The 2025 release puts a level for the memory set size between a row and its metrics."""
    return next((key for key in row if key.replace(" ", "") == "MSS1"), None)


def _read_object(path: Path, *, absent_ok: bool = False) -> dict[str, Any]:
    content = {} if absent_ok and not path.exists() else read_json(path)
    if not isinstance(content, dict) or not all(isinstance(v, dict) for v in content.values()):
        raise SightbenchError(f"{path} must be a JSON object of objects. Fix or remove it.")
    return content
