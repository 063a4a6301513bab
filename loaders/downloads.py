"""Pinned files, fetched with progress, retries and resuming, and kept only if they are right."""

from __future__ import annotations

import hashlib
import os
import ssl
import sys
import threading
import urllib.parse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import httpx2
from filelock import FileLock

from sightbench.core.errors import SightbenchError
from sightbench.core.progress import progress_bar

HOST = "https://raw.githubusercontent.com"
PAUSES_S = (0.5, 2.0, 5.0)
"""The waits between attempts. An attempt that gets further than any before it is not counted."""

_CONNECTIONS = 6
_TIMEOUT_S = 30
_LONGEST_WAIT_S = 3600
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
    certificates = ssl.create_default_context()  # The system's, which a lab's proxy may need.
    with (
        httpx2.Client(verify=certificates, timeout=_TIMEOUT_S, follow_redirects=True) as client,
        progress_bar(f"Downloading {description}", sum(file.size for file in wanted), "B") as bar,
        ThreadPoolExecutor(_CONNECTIONS) as pool,
    ):
        try:
            jobs = {pool.submit(_fetch_one, client, file, folder, stop): file for file in wanted}
            for job in as_completed(jobs):
                job.result()
                bar.update(jobs[job].size)
        finally:
            stop.set()


def _fetch_one(
    client: httpx2.Client, file: RemoteFile, folder: Path, stop: threading.Event
) -> None:
    destination = folder / file.name
    part = folder / ".partial" / hashlib.sha256(f"{file.name}:{file.sha256}".encode()).hexdigest()
    pauses, waited, furthest = list(PAUSES_S), 0, 0
    while not stop.is_set() and not file.matches(destination):  # Another process may have it.
        part.touch()
        status, told = None, 0
        try:
            _transfer(client, file, part)
            if file.matches(part):
                destination.parent.mkdir(parents=True, exist_ok=True)
                part.replace(destination)
                return
            part.write_bytes(b"")
            reason = "its content does not match the pinned SHA-256 digest"
        except httpx2.HTTPStatusError as error:
            status, asked = (
                error.response.status_code,
                error.response.headers.get("Retry-After", ""),
            )
            reason, told = f"the server answered {status}", int(asked) if asked.isdigit() else 0
            if status == httpx2.codes.RANGE_NOT_SATISFIABLE:
                part.write_bytes(b"")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            reason = f"the connection failed ({error})"
        if told and (waited := waited + told) <= _LONGEST_WAIT_S:
            print(f"The host limits downloads. Waiting {told:,} s, as it asks.", file=sys.stderr)
            stop.wait(told)
        elif part.stat().st_size > furthest:
            furthest = part.stat().st_size
        elif pauses and not told and (not status or status >= 500 or status in _WORTH_RETRYING):
            stop.wait(pauses.pop(0))
        else:
            raise SightbenchError(
                f"{file.url} could not be downloaded: {reason}. Try again, which resumes; or "
                "set SIGHTBENCH_MIRROR to another host; or name a copy with --data-dir."
            )


def _transfer(client: httpx2.Client, file: RemoteFile, part: Path) -> None:
    """Go on from the end of `part`, and take little more than the file's size."""
    size = part.stat().st_size
    headers = {"Range": f"bytes={size}-", "Accept-Encoding": "identity"} if size else {}
    with client.stream("GET", file.url, headers=headers) as response:
        is_rest = response.raise_for_status().status_code == httpx2.codes.PARTIAL_CONTENT
        with part.open("ab" if is_rest else "wb") as sink:
            for chunk in response.iter_bytes():
                sink.write(chunk)
                if sink.tell() > file.size:
                    break
