"""Telling our checkpoints from other names, in a folder or on the Hub. This needs no torch."""

from __future__ import annotations

from pathlib import Path

from sightbench.adapters.repositories import NotOnHub, hub_errors, hub_id
from sightbench.core.errors import SightbenchError

RECORD = "sightbench.json"
WEIGHTS = "model.safetensors"


def find_checkpoint(name: str) -> Path | None:
    """The folder with a checkpoint's files, or None where the name is not that of a checkpoint.

    A Hub id may end in @revision.
    """
    folder = Path(name).expanduser()
    if (folder / RECORD).is_file():
        return folder
    if folder.name in (RECORD, WEIGHTS) and (folder.parent / RECORD).is_file():
        return folder.parent
    on_hub = hub_id(name)
    return _download(name, *on_hub) if on_hub else None


def no_checkpoint(name: str) -> SightbenchError:
    return SightbenchError(
        f"{name} is no sightbench checkpoint: no folder or Hub model of that name has a {RECORD}. "
        "Name a folder that `sightbench train` printed. For a private model, run: hf auth login"
    )


def _download(name: str, repository: str, revision: str | None) -> Path | None:
    from huggingface_hub import hf_hub_download

    try:
        with hub_errors(name):
            folder = Path(hf_hub_download(repository, RECORD, revision=revision)).parent
            # The folder is named by its commit, so both files are from the same one.
            hf_hub_download(repository, WEIGHTS, revision=folder.name)
    except NotOnHub:
        return None
    return folder
