"""A folder of submissions, each named by its digest, with its result beside it.

store.json                 the format's version
submissions/<digest>.sub
results/<digest>.json      written last, so an entry exists once this does
verified/<digest>          present where a maintainer has run the model again
"""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.result import Result, result_from_json, result_to_json
from sightbench.core.submission import Submission
from sightbench.core.text import read_json

FORMAT_VERSION = 1
BASELINE_ROWS = Path(__file__).parent / "rows"
"""The store of the rows that ship with the package."""


@dataclass(frozen=True)
class Entry:
    digest: str
    result: Result
    verified: bool


@dataclass(frozen=True)
class Contents:
    """`unreadable` names each damaged file, with what is wrong."""

    entries: list[Entry] = field(default_factory=list)
    unreadable: Mapping[str, str] = field(default_factory=dict)


class Store:
    """Nothing is written until the first entry is added. Processes may share a store."""

    def __init__(self, folder: files.StrPath) -> None:
        self.folder = Path(folder).expanduser()
        self._marker = self.folder / "store.json"
        self._parsed: dict[Path, tuple[int, Result]] = {}
        self._lock = threading.Lock()
        self._check_format()

    def add(self, submission: Submission, result: Result, *, verified: bool = False) -> bool:
        """Store an entry, and tell whether it is new."""
        digest = submission.digest
        if not self._marker.exists():
            files.write_text(self._marker, json.dumps({"format_version": FORMAT_VERSION}) + "\n")
        is_new = not (self.submission_path(digest).exists() and self._result(digest))
        if is_new:
            submission.save(self.submission_path(digest))
            self.put_result(digest, result)
        if verified:
            files.write_text(self.folder / "verified" / digest, "")
        return is_new

    def put_result(self, digest: str, result: Result) -> None:
        files.write_text(self._result_path(digest), result_to_json(result), durable=True)

    def submission_path(self, digest: str) -> Path:
        return self.folder / "submissions" / f"{digest}.sub"

    def digests(self) -> list[str]:
        """Those of all submissions, with a result or not."""
        return sorted(path.stem for path in self.folder.glob("submissions/[!.]*.sub"))

    def contents(self) -> Contents:
        verified = {path.name for path in self.folder.glob("verified/*")}
        entries, unreadable = [], {}
        for path in sorted(self.folder.glob("results/[!.]*.json")):
            try:
                entries.append(Entry(path.stem, self._read(path), path.stem in verified))
            except (OSError, ValueError) as error:
                unreadable[path.name] = str(error).partition("\n")[0]
        return Contents(entries, unreadable)

    def _result_path(self, digest: str) -> Path:
        return self.folder / "results" / f"{digest}.json"

    def _result(self, digest: str) -> Result | None:
        try:
            return self._read(self._result_path(digest))
        except (OSError, ValueError):
            return None

    def _read(self, path: Path) -> Result:
        changed = path.stat().st_mtime_ns
        with self._lock:
            if path not in self._parsed or self._parsed[path][0] != changed:
                self._parsed[path] = changed, result_from_json(path.read_bytes())
            return self._parsed[path][1]

    def _check_format(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise SightbenchError(f"{self.folder} is a file. A store is a folder: name one.")
        if not self._marker.exists():
            return
        marker = read_json(self._marker)
        version = marker.get("format_version") if isinstance(marker, dict) else None
        if version != FORMAT_VERSION:
            raise SightbenchError(
                f"{self.folder} has store format {version}, and this sightbench reads format "
                f"{FORMAT_VERSION}. Upgrade sightbench, or name another folder."
            )
