"""A local folder that mirrors a Hub dataset."""

from __future__ import annotations

import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, RepoFile
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import disable_progress_bars

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.hub.hashes import git_hash, has_hash, remote_hash

_MIRRORED = re.compile(r"store\.json|[a-z]+/[0-9a-f]{64}\.[a-z]+")
_ATTEMPTS = 8
_DOWNLOADS_AT_ONCE = 8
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
        self._hashes: dict[str, str] = {}
        self._lock = threading.RLock()
        disable_progress_bars()

    def paths(self) -> list[str]:
        return list(self._hashes)

    def pull(self) -> None:
        """Bring the folder up to date. Where nothing has changed, this is one request."""
        with self._lock, self._explained("read"):
            revision = self._api.dataset_info(self.repo_id).sha
            if revision == self._revision:
                return
            tree = self._api.list_repo_tree(
                self.repo_id, repo_type="dataset", revision=revision, recursive=True
            )
            hashes = {
                file.path: remote_hash(file)
                for file in tree
                if isinstance(file, RepoFile) and _MIRRORED.fullmatch(file.path)
            }
            changed = [name for name in hashes if not self._is_current(name, hashes[name])]
            for name in changed:
                if name.startswith(self._on_demand):
                    (self.folder / name).unlink(missing_ok=True)
            wanted = [name for name in changed if not name.startswith(self._on_demand)]
            with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
                contents = list(pool.map(lambda name: self._download(name, revision), wanted))
            # Results come last, so that no entry is ever seen without its receipt and its review.
            for name, content in sorted(zip(wanted, contents, strict=True), key=_is_result):
                files.write_bytes(self.folder / name, content)
            for path in self.folder.glob("*/[!.]*"):
                if path.relative_to(self.folder).as_posix() not in hashes:
                    path.unlink(missing_ok=True)
            self._revision, self._hashes = revision, hashes

    def fetch(self, name: str) -> Path:
        """The file's place in the folder. It is absent there only if it is on the Hub too."""
        path = self.folder / name
        if name in self._hashes and not path.exists():
            with self._explained("read"):
                files.write_bytes(path, self._download(name, self._revision))
        return path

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
        with self._explained("written"):
            try:
                commit = self._api.create_commit(
                    self.repo_id,
                    [CommitOperationAdd(name, content) for name, content in planned.items()],
                    commit_message=message,
                    repo_type="dataset",
                    parent_commit=self._revision,
                )
            except HfHubHTTPError as error:
                if error.response.status_code in _OVERTAKEN:
                    return False
                raise
        for name, content in planned.items():
            files.write_bytes(self.folder / name, content)
        self._hashes = self._hashes | {name: git_hash(own) for name, own in planned.items()}
        self._revision = commit.oid
        return True

    def _is_current(self, name: str, wanted: str) -> bool:
        path = self.folder / name
        if not path.is_file():
            return False
        return self._hashes.get(name) == wanted or has_hash(path.read_bytes(), wanted)

    def _download(self, name: str, revision: str | None) -> bytes:
        with tempfile.TemporaryDirectory() as cache:
            path = self._api.hf_hub_download(
                self.repo_id, name, repo_type="dataset", revision=revision, cache_dir=cache
            )
            return Path(path).read_bytes()

    @contextmanager
    def _explained(self, done: str) -> Iterator[None]:
        try:
            yield
        except SightbenchError:
            raise
        except Exception as error:  # The transport's errors share no base class with the Hub's.
            status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
            advice = "Try again later."
            if status in (401, 403, 404):
                advice = "Check that it exists, and that HF_TOKEN or `hf auth login` gives access."
            cause = f"status {status}" if status else type(error).__name__
            raise SightbenchError(
                f"The Hub dataset {self.repo_id} cannot be {done} ({cause}). {advice}"
            ) from error


def _is_result(file: tuple[str, bytes]) -> bool:
    return file[0].startswith("results/")
