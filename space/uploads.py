"""From an uploaded file to its entry."""

from __future__ import annotations

from pathlib import Path

from sightbench.core.errors import SightbenchError
from sightbench.core.submission import is_submission
from sightbench.space.leaderboard import Leaderboard, Receipt
from sightbench.tracks import get_track
from sightbench.tracks.scoring import open_submission


def submit_upload(
    leaderboard: Leaderboard,
    upload: str | None,
    name: str | None,
    track: str | None,
    config: str | None,
) -> Receipt:
    """`track` and `config` matter only for a plain file."""
    if not upload:
        raise SightbenchError("Choose a file first.")
    path = Path(upload)
    name = (name or "").strip() or None
    try:
        if is_submission(path):
            return leaderboard.submit(open_submission(path, name=name))
        if not track:
            raise SightbenchError(f"{path} does not say which track it is for. Choose the track.")
        config = (config or "").strip() or get_track(track).default_config
        folder = leaderboard.data.get(config)
        return leaderboard.submit(
            open_submission(path, track, config, None, folder, name or path.stem)
        )
    except SightbenchError as error:
        # The uploader knows the file by its name, and has no use for the server's paths.
        message = str(error).replace(str(path), path.name)
        for config, folder in leaderboard.data.items():
            message = message.replace(str(folder), f"this server's {config}")
        raise SightbenchError(message) from None
