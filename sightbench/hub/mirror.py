"""A local folder that mirrors a Hub dataset."""

from __future__ import annotations

import json
import re
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, RepoFile
from huggingface_hub.utils import disable_progress_bars

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.hub_errors import HubError, hub_errors

FILES_A_FOLDER = 10_000
"""The most that the Hub takes, and so the most entries of a store there."""

_MIRRORED = re.compile(r"store\.json|[a-z]+/[0-9a-f]{64}\.[a-z]+")
_ATTEMPTS = 8
_LISTING = ".listing"
_OVERTAKEN = (409, 412)


class HubMirror:
    """The dataset is the truth, and the folder a cache of it that may be lost at any time.

    Files whose names begin with `on_demand` are downloaded only when `fetch` asks for them.
    """

    def __init__(self, repo_id: str, on_demand: str) -> None:
        self.repo_id = repo_id
        self._api = HfApi()
        self.folder = files.home() / "stores" / files.file_stem(f"{repo_id} {self._api.endpoint}")
        self._on_demand = on_demand
        self._revision: str | None = None
        self._blobs: dict[str, str] = {}
        """The Hub's id of each file's content, as the folder has it."""
        with suppress(OSError, TypeError, ValueError):
            self._blobs = dict(json.loads((self.folder / _LISTING).read_bytes()))
        self._lock = threading.RLock()
        disable_progress_bars()

    def paths(self) -> list[str]:
        return list(self._blobs)

    def pull(self) -> None:
        """Bring the folder up to date. Where nothing has changed, this is one request."""
        with self._lock, self._explained("read"):
            revision = self._api.dataset_info(self.repo_id).sha
            if revision == self._revision:
                return
            tree = self._api.list_repo_tree(
                self.repo_id, repo_type="dataset", revision=revision, recursive=True
            )
            listed = {
                file.path: file
                for file in tree
                if isinstance(file, RepoFile) and _MIRRORED.fullmatch(file.path)
            }
            # Left to itself, the client would ask the Hub about every file at every commit.
            changed = [name for name, file in listed.items() if not self._is_current(file)]
            self._download([n for n in changed if not n.startswith(self._on_demand)], revision)
            outdated = {name for name in changed if name.startswith(self._on_demand)}
            for path in self.folder.glob("*/[!.]*"):
                name = path.relative_to(self.folder).as_posix()
                if name not in listed or name in outdated:
                    path.unlink(missing_ok=True)
            self._revision = revision
            self._blobs = {name: file.blob_id for name, file in listed.items()}
            files.write_text(self.folder / _LISTING, json.dumps(self._blobs))

    def fetch(self, name: str) -> Path:
        """The file's place in the folder. It is absent there only if it is on the Hub too."""
        if name in self._blobs and not (self.folder / name).exists():
            with self._explained("read"):
                self._download([name], self._revision)
        return self.folder / name

    def commit(self, plan: Callable[[], Mapping[str, bytes]], message: str) -> Mapping[str, bytes]:
        """Write the files that `plan` gives for the current folder, in one commit.

        If someone else commits first, the plan is made again from what they left.
        """
        with self._lock:
            for _ in range(_ATTEMPTS):
                self.pull()
                planned = plan()
                if not planned or self._try_commit(planned, message):
                    return planned
        raise SightbenchError(f"Others keep writing to {self.repo_id}. Try again in a minute.")

    def _try_commit(self, planned: Mapping[str, bytes], message: str) -> bool:
        counts = Counter(name.partition("/")[0] for name in {*self._blobs, *planned})
        if max(counts.values()) > FILES_A_FOLDER:
            raise SightbenchError(
                f"{self.repo_id} is full: a store on the Hub holds {FILES_A_FOLDER:,} entries. "
                "Its maintainer has to delete some, or begin another store."
            )
        try:
            with self._explained("written"):
                commit = self._api.create_commit(
                    self.repo_id,
                    [CommitOperationAdd(name, content) for name, content in planned.items()],
                    commit_message=message,
                    repo_type="dataset",
                    parent_commit=self._revision,
                )
        except HubError as error:
            if error.status in _OVERTAKEN:
                return False
            raise
        for name, content in planned.items():
            files.write_bytes(self.folder / name, content)
        self._revision, self._blobs = commit.oid, self._blobs | dict.fromkeys(planned, "")
        return True

    def _is_current(self, file: RepoFile) -> bool:
        path = self.folder / file.path
        is_whole = path.is_file() and path.stat().st_size == file.size
        return is_whole and self._blobs.get(file.path) == file.blob_id

    def _download(self, names: list[str], revision: str | None) -> None:
        if not names:
            return
        with tempfile.TemporaryDirectory() as arrived:
            self._api.snapshot_download(
                self.repo_id,
                repo_type="dataset",
                revision=revision,
                local_dir=arrived,
                allow_patterns=names,
            )
            # Results come last, so that no entry is ever seen without its receipt and its review.
            for name in sorted(names, key=lambda name: name.startswith("results/")):
                files.write_bytes(self.folder / name, Path(arrived, name).read_bytes())

    def _explained(self, done: str) -> AbstractContextManager[None]:
        return hub_errors(f"The Hub dataset {self.repo_id} cannot be {done}")
