"""Pinned files, fetched with progress, retries and resuming, and kept only if they are right."""

from __future__ import annotations

import hashlib
import http.client
import os
import threading
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sightbench.core.errors import SightbenchError
from sightbench.core.progress import progress_bar

HOST = "https://raw.githubusercontent.com"
PAUSES_S = (0.5, 2.0, 5.0)
"""The waits between attempts. An attempt that gets further than any before it is not counted."""

_CONNECTIONS = 6
_TIMEOUT_S = 30
_CHUNK = 1 << 16
_WORTH_RETRYING = {408, 416, 425, 429}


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
    """Make every file present and right under `folder`. Unfinished ones wait in `.partial`."""
    absent = [file for file in wanted if not file.matches(folder / file.name)]
    if not absent:
        return
    mirror = os.environ.get("SIGHTBENCH_MIRROR")
    if mirror == "off" or (not mirror and os.environ.get("HF_HUB_OFFLINE") == "1"):
        switch = "SIGHTBENCH_MIRROR=off" if mirror else "HF_HUB_OFFLINE=1"
        raise SightbenchError(
            f"{description} is not in {folder}, and {switch} forbids downloads. "
            "Unset it, or name a copy of the data with --data-dir."
        )
    if mirror and not mirror.startswith(("http://", "https://")):
        raise SightbenchError(
            f"SIGHTBENCH_MIRROR is {mirror!r}. Begin it with http:// or https://."
        )
    try:
        (folder / ".partial").mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            _fetch_together(absent, folder, description)
    except OSError as error:
        raise SightbenchError(
            f"{folder} cannot be written ({error.strerror or error}). "
            "Free some space, or set SIGHTBENCH_HOME to another place."
        ) from error


def _fetch_together(wanted: Sequence[RemoteFile], folder: Path, description: str) -> None:
    stop = threading.Event()
    total = sum(file.size for file in wanted)
    with (
        progress_bar(f"Downloading {description}", total, "B") as bar,
        ThreadPoolExecutor(_CONNECTIONS) as pool,
    ):
        try:
            jobs = [pool.submit(_fetch_one, file, folder, bar.update, stop) for file in wanted]
            for job in as_completed(jobs):
                job.result()
        finally:
            stop.set()


class _TransferError(Exception):
    def __init__(self, reason: str, *, final: bool = False) -> None:
        super().__init__(reason)
        self.final = final


def _fetch_one(
    file: RemoteFile, folder: Path, advance: Callable[[int], object], stop: threading.Event
) -> None:
    destination = folder / file.name
    if stop.is_set() or file.matches(destination):  # Another process may have fetched it.
        return
    destination.unlink(missing_ok=True)
    part = folder / ".partial" / hashlib.sha256(f"{file.name}:{file.sha256}".encode()).hexdigest()
    part.touch()
    furthest = 0

    def reached(size: int) -> None:
        nonlocal furthest
        advance(max(size - furthest, 0))
        furthest = max(size, furthest)

    pauses = list(PAUSES_S)
    while not stop.is_set():
        before = furthest
        try:
            _transfer(file, part, reached, stop)
        except _TransferError as error:
            if error.final or not pauses:
                raise SightbenchError(
                    f"{file.url} could not be downloaded: {error}. Try again, which resumes; or "
                    "set SIGHTBENCH_MIRROR to another host; or name a copy with --data-dir."
                ) from error
            stop.wait(0 if furthest > before else pauses.pop(0))
        else:
            destination.parent.mkdir(parents=True, exist_ok=True)
            part.replace(destination)
            return


def _transfer(
    file: RemoteFile, part: Path, reached: Callable[[int], None], stop: threading.Event
) -> None:
    """Complete `part`, or raise. Bytes that prove wrong are dropped."""
    size = part.stat().st_size
    if size < file.size:
        headers = {"Range": f"bytes={size}-"} if size else {}
        with _open(urllib.request.Request(file.url, headers=headers), part) as response:
            size = size if response.status == http.HTTPStatus.PARTIAL_CONTENT else 0
            with part.open("ab" if size else "wb") as sink:
                while size <= file.size and not stop.is_set() and (chunk := _read(response)):
                    size += sink.write(chunk)
                    reached(min(size, file.size))
            if size < file.size and response.length != 0:
                raise _TransferError(f"the connection closed after {size:,} of {file.size:,} bytes")
    if not file.matches(part):
        part.write_bytes(b"")
        raise _TransferError("its content does not match the pinned SHA-256 digest")


def _open(request: urllib.request.Request, part: Path) -> http.client.HTTPResponse:
    try:
        return urllib.request.urlopen(request, timeout=_TIMEOUT_S)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            part.write_bytes(b"")
        final = error.code < 500 and error.code not in _WORTH_RETRYING
        raise _TransferError(f"the server answered {error.code}", final=final) from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise _TransferError(f"no connection ({getattr(error, 'reason', error)})") from error


def _read(response: http.client.HTTPResponse) -> bytes:
    try:
        return response.read1(_CHUNK)
    except (OSError, http.client.HTTPException) as error:
        raise _TransferError(f"the connection broke ({error})") from error
