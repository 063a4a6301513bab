"""What a user asks of a run on several tracks, sorted out by board."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.files import StrPath
from sightbench.core.options import Selection
from sightbench.runner.running import for_track, tracks_for
from sightbench.tracks import TRACKS, all_tracks, get_track
from sightbench.tracks.base import Track, existing_folder

Target = tuple[Track[Any], Selection[Any]]


@dataclass(frozen=True)
class Request:
    """The config, the data folder and each option go to the tracks that they belong to."""

    track: str | Sequence[str] | None
    config: str | int | None
    split: str | None
    data_dir: StrPath | None
    quick: bool
    options: Mapping[str, Any]
    resume: bool = False
    overwrite: bool = False

    @property
    def tracks(self) -> list[str]:
        return [self.track] if isinstance(self.track, str) else list(self.track or TRACKS)

    def targets(self, model: object, main_only: bool = False) -> dict[str, Target]:
        """By board. All are checked now, so that no mistake waits for the first to end."""
        asked = self.tracks if self.track else [None]
        names = [name for each in asked for name in tracks_for(model, each)]
        tracks, alone = [get_track(name) for name in names], len(names) == 1
        known = {option for track in tracks for option in track.options.model_fields}
        for option in () if alone else self.options.keys() - known:
            raise unknown_name("option", option, sorted(known))
        folder = None if self.data_dir is None else existing_folder(self.data_dir)
        reader = names[0] if alone or folder is None else _reader_of(folder, names)
        owners = [track for track in tracks if alone or self._has_config(track, folder)]
        if self.config is not None and not owners:
            raise unknown_name("config", self.config, [c for t in tracks for c in t.configs()])
        targets = {}
        for track in tracks:
            fields = track.options.model_fields
            options = {name: v for name, v in self.options.items() if alone or name in fields}
            own = folder if track.name == reader else None
            config = self.config if track in owners else None
            further: Sequence[str] = ()
            if config is None and own is None:
                config, *further = track.configs_for(for_track(model, track.name))
            main = track.select(config, self.split, own, options)
            targets[track.name] = track, dataclasses.replace(main, quick=bool(self.quick))
            # The user's options are for the main board. A further one keeps its standard settings.
            for name in () if main_only else further:
                if main.split in track.splits_of(name):
                    other = track.select(name, main.split, None, {"workers": main.options.workers})
                    other = dataclasses.replace(other, quick=bool(self.quick))
                    targets[f"{track.name}/{name}"] = track, other
        return targets

    def _has_config(self, track: Track[Any], folder: Path | None) -> bool:
        """A config may also be a task's index, or the name of the dataset in the folder."""
        own = folder if folder and track.reads_folder(folder) else None
        try:
            return self.config is not None and bool(track.resolve_config(str(self.config), own))
        except SightbenchError:
            return False


def _reader_of(folder: Path, names: list[str]) -> str:
    for track in all_tracks():
        if track.reads_folder(folder):
            if track.name not in names:
                raise SightbenchError(
                    f"{folder} holds data for {track.name}, and this run is on {listed(names)}. "
                    "Leave the folder out."
                )
            return track.name
    inside = [
        child
        for child in sorted(folder.iterdir())
        if child.is_dir() and any(track.reads_folder(child) for track in all_tracks())
    ]
    advice = f"Name one dataset, such as {inside[0]}." if inside else "Check the folder."
    raise SightbenchError(f"{folder} holds no data for {listed(names)}. {advice}")
