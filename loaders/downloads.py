"""Pinned files, fetched with progress and retries, and kept only if they are right."""

from __future__ import annotations

import hashlib
import os
import urllib.parse
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

import httpx2

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.progress import progress

HOST = "https://raw.githubusercontent.com"

_CONNECTIONS = 6
_TIMEOUT_S = 30


@dataclass(frozen=True)
class RemoteFile:
    """`name` is its path in the cache, and `address` its path on the host."""

    name: str
    address: str
    size: int
    sha256: str

    @property
    def url(self) -> str:
        host = os.environ.get("SIGHTBENCH_MIRROR") or HOST
        return f"{host.rstrip('/')}/{urllib.parse.quote(self.address)}"

    def matches(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        with path.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == self.sha256


def fetch(wanted: Sequence[RemoteFile], folder: Path, description: str) -> None:
    """Make every file present and right under `folder`. A later call goes on with the rest."""
    absent = [file for file in wanted if not file.matches(folder / file.name)]
    if not absent:
        return
    mirror = os.environ.get("SIGHTBENCH_MIRROR")
    if mirror == "off" or os.environ.get("HF_HUB_OFFLINE") == "1":
        switch = "SIGHTBENCH_MIRROR=off" if mirror == "off" else "HF_HUB_OFFLINE=1"
        raise SightbenchError(
            f"{description} is not in {folder}, and {switch} forbids downloads. "
            "Unset it, or name a copy of the data with --data-dir."
        )
    if mirror and not mirror.startswith(("http://", "https://")):
        raise SightbenchError(
            f"SIGHTBENCH_MIRROR is {mirror!r}. Begin it with http:// or https://."
        )
    # Unlike an executor's, these threads do not hold up Ctrl-C while they wait to try again.
    with ThreadPool(_CONNECTIONS) as pool:
        fetched = pool.imap_unordered(lambda file: _fetch_one(file, folder), absent)
        for _ in progress(fetched, f"Downloading {description}", len(absent), "file"):
            pass


def _fetch_one(file: RemoteFile, folder: Path) -> None:
    from huggingface_hub.utils import http_backoff

    try:
        content = http_backoff("GET", file.url, timeout=_TIMEOUT_S).raise_for_status().content
        if files.digest(content) != file.sha256:
            raise ValueError("its content does not match the pinned SHA-256 digest")
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise SightbenchError(
            f"{file.url} could not be downloaded: {reason}. Try again, which resumes; or set "
            "SIGHTBENCH_MIRROR to another host; or name a copy with --data-dir."
        ) from error
    files.write_bytes(folder / file.name, content)
