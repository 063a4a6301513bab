"""From a file of any track, ours or plain, to its submission and its result."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.models import ModelInfo
from sightbench.core.options import checked
from sightbench.core.result import Result
from sightbench.core.submission import Submission, is_submission, read_submission
from sightbench.tracks import TRACK_NAMES, all_tracks, get_track
from sightbench.tracks.base import existing_folder

_GENERIC_STEMS = {"scanpaths", "predictions", "submission"}


def open_submission(
    source: Submission | StrPath,
    track: str | None = None,
    config: str | int | None = None,
    split: str | None = None,
    data_dir: StrPath | None = None,
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Submission:
    """A plain file needs its track. For one of ours, whatever is given has to agree with it."""
    folder = None if data_dir is None else existing_folder(data_dir)
    if not isinstance(source, Submission):
        if not isinstance(source, str | os.PathLike):
            raise SightbenchError(
                f"A {type(source).__name__} cannot be scored. Give what `run` returns, or save "
                "your predictions and give the file's path."
            )
        path = Path(source).expanduser()
        if not path.exists():
            raise SightbenchError(f"{source}: there is no such file or folder. Check the path.")
        if not is_submission(path):
            chosen = get_track(track or _track_of_plain(path, folder))
            selection = chosen.select(config, split, folder, options)
            model = checked(ModelInfo, {"name": name or default_name(path)}, "model's")
            plain = chosen.read_plain(path, model.name, selection)
            return dataclasses.replace(plain, source=str(source), data_dir=folder)
        source = read_submission(path)
    _check_agreement(source, track, config, split, folder, options or {})
    manifest = source.manifest
    if name is not None:
        model = checked(ModelInfo, {**dict(manifest.model), "name": name}, "model's")
        manifest = manifest.model_copy(update={"model": model})
    return dataclasses.replace(source, manifest=manifest, data_dir=folder or source.data_dir)


def score_submission(submission: Submission, *, for_board: bool = False) -> Result:
    track = get_track(submission.manifest.track)
    result = (track.score_for_board if for_board else track.score)(submission, submission.data_dir)
    if not submission.manifest.quick:
        return result
    reason = f"it is a quick run, on {track.options.QUICK_SUBSET}."
    return dataclasses.replace(result, unranked=reason)


def _track_of_plain(path: Path, folder: Path | None) -> str:
    for track in all_tracks() if folder else ():
        if folder and track.reads_folder(folder):
            return track.name
    raise SightbenchError(
        f"{path} does not say which track it is for. Give --track, one of {listed(TRACK_NAMES)}."
    )


def default_name(path: Path) -> str:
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
