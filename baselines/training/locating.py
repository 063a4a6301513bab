"""Telling our checkpoints from other names, in a folder or on the Hub. This needs no torch."""

from __future__ import annotations

import re
from pathlib import Path

from sightbench.core.errors import SightbenchError

RECORD = "sightbench.json"
WEIGHTS = "model.safetensors"

_HUB_ID = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")


def find_checkpoint(name: str) -> Path | None:
    """The folder with a checkpoint's files, or None where the name is not that of a checkpoint.

    A Hub id may end in @revision.
    """
    folder = Path(name).expanduser()
    if (folder / RECORD).is_file():
        return folder
    if folder.name in (RECORD, WEIGHTS) and (folder.parent / RECORD).is_file():
        return folder.parent
    on_hub = _HUB_ID.fullmatch(name)
    # A mistyped path inside a folder that exists is not worth a request.
    if not on_hub or folder.parent.is_dir():
        return None
    return _download(name, on_hub["repository"], on_hub["revision"])


def no_checkpoint(name: str) -> SightbenchError:
    return SightbenchError(
        f"{name} is no sightbench checkpoint: no folder or Hub model of that name has a {RECORD}. "
        "Name a folder that `sightbench train` printed. For a private model, run: hf auth login"
    )


def _download(name: str, repository: str, revision: str | None) -> Path | None:
    from huggingface_hub import errors, hf_hub_download

    absent = (
        errors.RemoteEntryNotFoundError,
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
        errors.HFValidationError,
    )
    try:
        folder = Path(hf_hub_download(repository, RECORD, revision=revision)).parent
        # The folder is named by its commit, so both files are from the same one.
        hf_hub_download(repository, WEIGHTS, revision=folder.name)
    except absent:
        return None
    except Exception as error:  # The Hub's client and its transport share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise SightbenchError(
            f"{name} is not a folder, and cannot be fetched from the Hugging Face Hub ({cause}). "
            "Check the name and the connection."
        ) from error
    return folder
