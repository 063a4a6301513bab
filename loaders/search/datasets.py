"""The named search datasets, and where their files come from."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path

from sightbench.core import files
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.loaders.downloads import RemoteFile, fetch
from sightbench.loaders.search.arrays import make_arrays
from sightbench.loaders.search.burden import make_burden
from sightbench.loaders.search.data import SCENE_SOURCES, Item, SearchData, is_present
from sightbench.loaders.search.folder import CENTER_BIAS, read_folder

FOLDERS = {
    "interiors": "Interiors",
    "cocosearch18": "COCOSearch18",
    "unrestricted": "Unrestricted",
    "people": "People",
}
"""The datasets that download, with the name of each one's folder."""
_CATEGORY_PICTURES = {
    "cocosearch18": "data_raw/categories/{}.jpg",
    "people": "data_raw/pedestrian.jpg",
}
GENERATED: dict[str, Callable[[], SearchData]] = {"arrays": make_arrays, "burden2025": make_burden}
"""The datasets that are drawn on demand."""


@cache
def pinned_files() -> tuple[RemoteFile, ...]:
    """Files of NeuroLIAA's repositories at fixed commits, with their sizes and digests."""
    folders = json.loads((package_files(__package__) / "pinned.json").read_text())
    return tuple(
        RemoteFile(f"{folder}/{name}", f"{entry['from']}/{name}", size, sha256)
        for folder, entry in folders.items()
        for name, (size, sha256) in entry["files"].items()
    )


def download_folder() -> Path:
    return files.home() / "downloads" / "search"


def download(name: str, *, pictures: bool = True) -> Path:
    """Fetch a dataset into the cache, and return its folder. Scoring needs no `pictures`."""
    if name == "mcs":
        raise SightbenchError(
            f"mcs has a licence agreement, so fetch it by hand from {SCENE_SOURCES[name]}. Convert "
            "it with `sightbench import mcs`, or take ViSioNS's Datasets/MCS, and name the folder "
            "with --data-dir. Scoring works without the scenes."
        )
    if name not in FOLDERS:
        raise unknown_name("dataset to download", name, [*FOLDERS, "mcs"])
    wanted = [
        file
        for file in pinned_files()
        if file.name.startswith((f"{FOLDERS[name]}/", f"priors/{FOLDERS[name]}/", CENTER_BIAS))
        and (pictures or file.name.endswith(".json"))
    ]
    fetch(wanted, download_folder(), name)
    return download_folder() / FOLDERS[name]


def open_data(
    config: str, data_dir: Path | None, priors: Path | None = None, *, pictures: bool = True
) -> SearchData:
    """The dataset in `data_dir`, or else the named one. A folder never starts a download."""
    if data_dir is not None:
        data = _with_category_targets(read_folder(data_dir, priors))
        return replace(
            data,
            priors=data.priors or _downloaded_priors(data),
            center_bias_file=data.center_bias_file or downloaded_center_bias(),
        )
    if config in GENERATED:
        drawn = GENERATED[config]()
        return replace(drawn, priors=priors, center_bias_file=downloaded_center_bias())
    return _with_category_targets(read_folder(download(config, pictures=pictures), priors))


def _with_category_targets(data: SearchData) -> SearchData:
    """Where people were told a category, one picture of it stands for every absent target."""
    if data.key not in _CATEGORY_PICTURES or data.folder is None:
        return data
    roots = (data.folder, download_folder() / FOLDERS[data.key])

    def completed(item: Item) -> Item:
        if item.target and is_present(item.target):
            return item
        name = _CATEGORY_PICTURES[data.key].format(Path(item.category or "").name)
        paths = (root / name for root in roots)
        return replace(item, target=next(filter(Path.is_file, paths), item.target))

    return replace(data, trials={name: completed(item) for name, item in data.trials.items()})


def downloaded_center_bias() -> Path | None:
    path = download_folder() / CENTER_BIAS
    return path if path.is_file() else None


def _downloaded_priors(data: SearchData) -> Path | None:
    folder = download_folder() / "priors" / FOLDERS.get(data.key, "") / "deepgaze2"
    return folder if all((folder / name).is_file() for name in data.trials) else None
