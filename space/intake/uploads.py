"""From a stranger's file, and the fields sent with it, to a scored submission."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from sightbench.core import files
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.options import Typed
from sightbench.core.submission import Submission, is_submission
from sightbench.space.leaderboard import Scored, score_for_store
from sightbench.tracks import get_track
from sightbench.tracks.base import DataUnavailable, Track
from sightbench.tracks.scoring import open_submission

_OPTION = re.compile(r"(?:--)?([^\s=]+)(?:[\s=]+(?!--)(\S+))?")


class Upload(Typed):
    """`name` replaces the model's. The other fields matter only for a plain file."""

    path: Path
    name: str = ""
    track: str = ""
    config: str = ""
    options: str = ""


def score_upload(upload: Upload, data: Mapping[str, Path]) -> Scored:
    track, config = upload.track, upload.config
    try:
        if is_submission(upload.path):
            submission = open_submission(upload.path, name=upload.name or None)
            track, config = submission.manifest.track, submission.manifest.config
        elif track:
            config = config or get_track(track).default_config
            submission = _read_plain(upload, get_track(track), config, data)
        else:
            raise SightbenchError(
                f"{upload.path} does not say which track it is for. Choose the track."
            )
        return score_for_store(submission, data)
    except DataUnavailable as error:
        if get_track(track).is_built_in(config) or config in data:
            raise
        raise SightbenchError(
            f"This server cannot score {config} entries: it was not given the human data, and "
            "cannot download it. Nothing was stored. Ask its maintainer to add the data, and "
            "meanwhile see your scores with `sightbench score`."
        ) from error


def without_paths(message: str, upload: Upload, data: Mapping[str, Path]) -> str:
    """The uploader knows the file by its name, and has no use for the server's folders."""
    message = message.replace(str(upload.path), upload.path.name)
    for config, folder in data.items():
        message = message.replace(str(folder), f"this server's {config}")
    return message.replace(str(files.home()), "this server's cache")


def _read_plain(
    upload: Upload, track: Track[Any], config: str, data: Mapping[str, Path]
) -> Submission:
    options = {
        name.replace("-", "_"): value or True for name, value in _OPTION.findall(upload.options)
    }
    allowed = ["split", *_options_for_uploads(track)]
    for name in options.keys() - allowed:
        raise unknown_name("option of an upload", name, allowed)
    split = str(options.pop("split", "test"))
    name = upload.name or upload.path.stem
    return open_submission(upload.path, track.name, config, split, data.get(config), name, options)


def _options_for_uploads(track: Track[Any]) -> list[str]:
    """All but those that would name a place on the server, or start processes there."""
    return [
        name
        for name, field in track.options.model_fields.items()
        if name != "workers" and Path not in (field.annotation, *get_args(field.annotation))
    ]
