"""From a file of any track, ours or plain, to its submission and its result."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.models import ModelInfo
from sightbench.core.options import checked
from sightbench.core.result import Result, with_model
from sightbench.core.submission import Manifest, Submission, is_submission, read_submission
from sightbench.readers.plain_files import PlainFile, opened
from sightbench.tracks import TRACKS, all_tracks, get_track
from sightbench.tracks.base import existing_folder

_GENERIC_STEMS = {"scanpaths", "predictions", "submission"}


def open_submission(
    source: Submission | StrPath | pd.DataFrame,
    track: str | None = None,
    config: str | int | None = None,
    split: str | None = None,
    data_dir: StrPath | None = None,
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Submission:
    """For one of our own files, whatever is given has to agree with it."""
    folder = None if data_dir is None else existing_folder(data_dir)
    if not isinstance(source, Submission):
        given = source if isinstance(source, pd.DataFrame) else _existing(source)
        if isinstance(given, pd.DataFrame) or not is_submission(given):
            model = checked(ModelInfo, {"name": name or default_name(given)}, "model's")
            with opened(given) as file:
                track, config = _identify(file, track, config, folder, options or {})
                selection = get_track(track).select(config, split, folder, options)
                plain = _readers()[track].read_plain(file, model.name, selection)
            return dataclasses.replace(plain, source=str(file), data_dir=folder)
        source = read_submission(given)
    _check_agreement(source, track, config, split, folder, options or {})
    manifest = source.manifest
    if name is not None:
        model = checked(ModelInfo, {**dict(manifest.model), "name": name}, "model's")
        manifest = manifest.model_copy(update={"model": model})
    return dataclasses.replace(source, manifest=manifest, data_dir=folder or source.data_dir)


def score_submission(submission: Submission) -> Result:
    result = get_track(submission.manifest.track).score(submission, submission.data_dir)
    return dataclasses.replace(with_rank_rules(with_interval_notes(result)), ids=submission.ids)


def with_interval_notes(result: Result) -> Result:
    lacking: dict[str, list[str]] = {}
    for name, score in result.scores.items():
        if score.low is None:
            lacking.setdefault(score.why_no_interval, []).append(name)
    notes = [f"No interval for {listed(names)}: {why}." for why, names in lacking.items()]
    return dataclasses.replace(result, notes=(*result.notes, *notes))


def with_rank_rules(result: Result) -> Result:
    """The reasons to take no rank that hold on every track, also for a result stored earlier."""
    if result.manifest.model.tuned_on == "half of Interiors":  # 0.2.0's mark on guided.
        result = with_model(result, tuned_on=None)
    manifest, coverage = result.manifest, result.coverage
    model, reason = manifest.model, None
    if manifest.protocol.get("weights") == "engineered":
        reason = "it was engineered for these tasks, so it is a reference row."
    elif model.tuned_on and _may_overlap(model.tuned_on, manifest):
        reason = f"it was fitted on test data ({model.tuned_on}), so it is a reference row."
    if reason:
        result = with_model(result, role="reference")
    elif model.role == "reference":
        reason = "it is a reference row."
    if coverage.invalid == coverage.expected - coverage.missing:
        reason = "it has no valid answer."
    reason = model.unranked or reason
    if manifest.quick:
        reason = f"it is a quick run, on {get_track(manifest.track).options.QUICK_SUBSET}."
    return dataclasses.replace(result, unranked=reason or result.unranked)


def _may_overlap(tuned_on: str, manifest: Manifest) -> bool:
    """Only the name of a config with other items shows that a model was tuned elsewhere."""
    for track in all_tracks():
        if (config := tuned_on.casefold()) in track.configs():
            return track.name == manifest.track and track.share_items(config, manifest.config)
    return True


def identify(
    path: StrPath,
    track: str | None = None,
    config: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> tuple[str, str]:
    """A plain file's track and config: those given, or those that its columns and ids imply."""
    with opened(_existing(path)) as file:
        track, implied = _identify(file, track, config, None, options or {})
    return track, str(get_track(track).default_config if implied is None else implied)


def _existing(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise SightbenchError(
            f"A {type(source).__name__} cannot be scored. Give what `run` returns, a pandas "
            "DataFrame, or the path of a file with your predictions."
        )
    if not (path := Path(source).expanduser()).exists():
        raise SightbenchError(f"{source}: there is no such file or folder. Check the path.")
    return path


def _readers() -> dict[str, ModuleType]:
    """Each track's module `prediction_files`, with `recognises`, `config_of` and `read_plain`."""
    modules = {name: f"{package}.prediction_files" for name, package in TRACKS.items()}
    return {name: import_module(module) for name, module in modules.items() if find_spec(module)}


def _identify(
    file: PlainFile,
    track: str | None,
    config: str | int | None,
    folder: Path | None,
    options: Mapping[str, Any],
) -> tuple[str, str | int | None]:
    track = _stated_track(file, track) if track else _implied_track(file, folder)
    if config is None:
        config = _readers()[track].config_of(file, folder, options)
    return track, config


def _recognised_by(file: PlainFile) -> list[str]:
    return [name for name, reader in _readers().items() if reader.recognises(file)]


def _stated_track(file: PlainFile, track: str) -> str:
    if get_track(track).name not in _readers():
        raise SightbenchError(f"The {track} track reads no plain files.")
    fitting = []
    with suppress(SightbenchError):  # The track's own reader says what is wrong.
        fitting = _recognised_by(file)
    if fitting and track not in fitting:
        raise SightbenchError(
            f"{file} holds predictions for the {fitting[0]} track, not for {track}. "
            f"Give --track {fitting[0]}, or leave it out."
        )
    return track


def _implied_track(file: PlainFile, folder: Path | None) -> str:
    fitting = _recognised_by(file)
    if len(fitting) != 1 and folder:
        fitting = [track.name for track in all_tracks() if track.reads_folder(folder)]
    if len(fitting) != 1:
        raise SightbenchError(
            f"{file} does not show which track it is for, by its columns or its files' names. "
            f"Give --track, one of {listed(TRACKS)}."
        )
    return fitting[0]


def default_name(path: Path | pd.DataFrame) -> str:
    if isinstance(path, pd.DataFrame):
        return "my model"
    resolved = path.resolve()
    if resolved.is_dir():
        return resolved.name
    is_generic = resolved.stem.lower() in _GENERIC_STEMS and resolved.parent.name
    return resolved.parent.name if is_generic else resolved.stem


def _check_agreement(
    submission: Submission,
    track: str | None,
    config: str | int | None,
    split: str | None,
    folder: Path | None,
    options: Mapping[str, Any],
) -> None:
    manifest = submission.manifest
    own = get_track(manifest.track)
    asked = {"track": track, "split": own.split_aliases.get(split or "", split)}
    if config is not None and str(config) != manifest.config and track in (None, own.name):
        asked["config"] = own.resolve_config(str(config), folder)
    for field, value in asked.items():
        if value is not None and value != getattr(manifest, field):
            raise SightbenchError(
                f"{submission.source} is for the {field} {getattr(manifest, field)!r}, "
                f"not {value!r}. Leave out --{field}."
            )
    if options:
        checked(own.options, options, f"{own.name} option")
        raise SightbenchError(
            f"{submission.source} records its own options. Leave out {listed(options)}."
        )
