"""From a stranger's file, and the fields sent with it, to a scored submission."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sightbench.board import Scored, score_for_store
from sightbench.board.names import name_from
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.options import Typed
from sightbench.core.submission import is_submission
from sightbench.tracks import all_tracks, get_track
from sightbench.tracks.base import DataUnavailable, Track
from sightbench.tracks.scoring import identify, open_submission


class Upload(Typed):
    """`name` replaces the model's. For one of our files, the other fields must agree with it."""

    path: Path
    name: str = ""
    track: str = ""
    config: str = ""
    options: tuple[tuple[str, str | bool], ...] = ()


def score_upload(upload: Upload, data: Mapping[str, Path]) -> Scored:
    path, name = upload.path, upload.name or None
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
            folder, name = data.get(config or ""), name or name_from(path)
            submission = open_submission(path, track, config, split, folder, name, options)
        return score_for_store(submission, data)
    except DataUnavailable as error:
        if not (track and config) or get_track(track).is_built_in(config) or config in data:
            raise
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
