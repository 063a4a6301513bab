"""From a stranger's file, and the fields sent with it, to scored submissions.

They are scored in a process of their own. There a file holds no reader up, and the worst that it
can do is to end that process.
"""

from __future__ import annotations

import dataclasses
import logging
import multiprocessing
import os
import sys
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pebble import ProcessPool

from sightbench.board import Scored, score_for_store
from sightbench.board.names import name_from
from sightbench.board.scoring import files_sent
from sightbench.core import files, limits
from sightbench.core.errors import SightbenchError, SightbenchWarning, unknown_name
from sightbench.core.options import Typed
from sightbench.core.submission import is_submission
from sightbench.tracks import all_tracks, get_track
from sightbench.tracks.base import DataUnavailable, Track
from sightbench.tracks.scoring import identify, open_submission

SPAWN = multiprocessing.get_context("spawn")  # A fork would copy the server's threads' locks.
_SECRETS = ("HF_TOKEN", "OAUTH_CLIENT_SECRET")
_NICENESS = 5


class Upload(Typed):
    """`name` replaces the model's. For one of our files, the other fields must agree with it.

    Without a name, a plain file is named after the file, unless it `needs_name`.
    """

    path: Path
    name: str = ""
    track: str = ""
    config: str = ""
    options: tuple[tuple[str, str | bool], ...] = ()
    needs_name: bool = False


class UploadError(SightbenchError):
    """`track` is that of the refused file, where it could be told."""

    track = ""


def score_upload(upload: Upload, data: Mapping[str, Path]) -> list[Scored]:
    """One for each submission in the file. Messages and warnings name no folder of the server."""
    with tempfile.TemporaryDirectory() as scratch:

        def without_paths(message: object) -> str:
            names = {upload.path: upload.path.name, scratch: upload.path.name}
            names |= {folder: f"this server's {config}" for config, folder in data.items()}
            for path, name in (*names.items(), (files.home(), "this server's cache")):
                message = str(message).replace(str(path), name)
            return str(message)

        try:
            scored = []
            for path in files_sent(upload.path, Path(scratch)):
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always", SightbenchWarning)
                    each = _score_file(path, upload, data)
                told = (without_paths(w.message) for w in caught if w.category is SightbenchWarning)
                scored.append(dataclasses.replace(each, warnings=tuple(dict.fromkeys(told))))
        except SightbenchError as error:
            error.args = (without_paths(error),)
            raise
    return scored


def _score_file(path: Path, upload: Upload, data: Mapping[str, Path]) -> Scored:
    name = upload.name or None
    track, config = upload.track or None, upload.config or None
    options: dict[str, Any] = dict(upload.options)
    split = str(options.pop("split", "")) or None
    tracks = [get_track(track)] if track else all_tracks()
    allowed = {option for each in tracks for option in options_for_uploads(each, every=True)}
    for option in options.keys() - allowed:
        raise unknown_name("option of an upload", option, sorted(allowed))
    try:
        if is_submission(path):
            submission = open_submission(path, track, None, split, None, name, options)
            track, own = submission.manifest.track, submission.manifest.config
            config, asked = own, config
            open_submission(submission, track, asked, data_dir=data.get(asked or ""))
        else:
            if config not in data or track is None:
                track, config = identify(path, track, config, options)
            options["workers"] = 1
            # A fault in the file is named first: it is the harder one to fix.
            folder = data.get(config or "")
            submission = open_submission(path, track, config, split, folder, name, options)
            if upload.needs_name and not name:
                raise SightbenchError("This file does not name its model. Fill in --name.")
            submission = open_submission(submission, data_dir=folder, name=name or name_from(path))
        return score_for_store(submission, data)
    except SightbenchError as error:
        is_absent = isinstance(error, DataUnavailable) and config not in data
        if not (is_absent and track and config) or get_track(track).is_built_in(config):
            refusal = UploadError(str(error))
            refusal.track = track or ""
            raise refusal from None
        raise SightbenchError(
            f"This server cannot score {config} entries: it was not given the human data, and "
            "cannot download it. Nothing was stored. Ask its maintainer to add the data, and "
            "meanwhile see your scores with `sightbench score`."
        ) from error


def options_for_uploads(track: Track[Any], every: bool = False) -> dict[str, dict[str, Any]]:
    """The JSON schema of those for a plain file, or of `every` one that a stranger may set.

    That leaves out those that would name a place on the server, or start processes there.
    """
    options = track.options.model_json_schema()["properties"]
    hidden = ("workers", *(() if every else track.options.RUN_ONLY))
    splits = {"split": {"enum": track.splits, "default": "test"}} if track.splits[1:] else {}
    return splits | {
        name: schema
        for name, schema in options.items()
        if name not in hidden
        and not any("path" in kind.get("format", "") for kind in schema.get("anyOf", [schema]))
    }


class Scorer:
    """One upload at a time. The process starts with the first, and ends when this one does."""

    def __init__(self, data: Mapping[str, Path]) -> None:
        self._data = dict(data)
        self._pool = ProcessPool(1, initializer=_confine, context=SPAWN)

    def score(self, upload: Upload) -> list[Scored]:
        seconds = limits.SCORING_SECONDS
        try:
            return self._pool.schedule(score_upload, [upload, self._data], timeout=seconds).result()
        except SightbenchError:
            raise
        except TimeoutError:
            raise SightbenchError(
                f"{upload.path.name} takes over {seconds} seconds to score, the limit. Send fewer "
                "tasks or samples."
            ) from None
        except Exception:
            logging.getLogger(__name__).exception("An upload could not be scored.")
            raise SightbenchError(
                f"{upload.path.name} could not be scored. Check it with `sightbench score`, which "
                "says more."
            ) from None


def step_back() -> None:
    """Make this process yield to the server's readers, and forget the server's secrets."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    for name in _SECRETS:
        os.environ.pop(name, None)


def _confine() -> None:
    """A small file can unpack to far more than it states, which only this limit stops."""
    step_back()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (limits.SCORING_BYTES,) * 2)
