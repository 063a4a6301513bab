"""From the text that names a store, a server or a data folder to the thing itself."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from sightbench.board.store import Store
from sightbench.core.errors import SightbenchError
from sightbench.tracks import all_tracks
from sightbench.tracks.base import existing_folder

_HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/\w[\w.-]*")
_HUB_DATASET = "hf://datasets/"
_HOST_AND_PORT = re.compile(r"[\w.-]{2,}:\d+/?")


def is_url(address: str) -> bool:
    return address.startswith(("http://", "https://"))


def is_hub_id(address: str) -> bool:
    """owner/name is on the Hub, unless there is a folder `owner` here."""
    return bool(_HUB_ID.fullmatch(address)) and not Path(address).parent.exists()


def open_store(address: str) -> Store:
    if address.startswith(_HUB_DATASET):
        return Store.on_hub(address.removeprefix(_HUB_DATASET))
    if is_url(address):
        raise SightbenchError(f"{address} is a server. Name its store: a folder or a Hub dataset.")
    if "://" in address or _HOST_AND_PORT.fullmatch(address):
        raise SightbenchError(f"{address} is no folder. A server's address begins with http://.")
    if not is_hub_id(address):
        return Store(address)
    try:
        return Store.on_hub(address)
    except SightbenchError as error:
        raise SightbenchError(f"{error} If you meant a new folder, write ./{address}") from error


def data_folders(words: Iterable[str] | None) -> dict[str, Path]:
    """Each word is NAME=PATH, or the PATH of a dataset that names itself."""
    folders = {}
    for word in words or ():
        name, _, path = (
            ("", "", word) if "=" not in word or Path(word).is_dir() else word.partition("=")
        )
        folder = existing_folder(path).absolute()
        track = next((track for track in all_tracks() if track.reads_folder(folder)), None)
        if track is None:
            raise SightbenchError(
                f"{path} is not a dataset. Name a ViSioNS folder, which holds dataset_info.json "
                "and trials_properties.json, or a folder of CVR tasks."
            )
        folders[track.resolve_config(name or None, folder)] = folder
    return folders
