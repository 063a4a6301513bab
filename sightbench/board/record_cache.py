"""One of a store's folders of JSON files, kept in memory and in step with the disk."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

DIGEST = re.compile("[0-9a-f]{64}")
_RECORD = re.compile(rf"{DIGEST.pattern}\.json")
_COARSEST_CLOCK_NS = 2 * 10**9

Parsed = TypeVar("Parsed")


class RecordCache(Generic[Parsed]):
    """A folder of <digest>.json files, of which each is parsed once."""

    def __init__(self, folder: Path, parse: Callable[[bytes], Parsed]) -> None:
        self.folder = folder
        self.parsed: dict[str, Parsed] = {}
        self.damaged: dict[str, str] = {}
        self._parse = parse
        self._stamps: dict[str, tuple[int, int, int]] = {}
        self._clock: tuple[int, bool] | None = None

    def path(self, digest: str) -> Path:
        return self.folder / f"{digest}.json"

    def is_whole(self, digest: str) -> bool:
        with suppress(OSError, ValueError):
            return self._parse(self.path(digest).read_bytes()) is not None
        return False

    def forget_clock(self) -> None:
        self._clock = None

    def refresh(self) -> set[str]:
        """Read what has changed, and give those digests."""
        try:
            modified = self.folder.stat().st_mtime_ns
        except OSError:
            modified = 0
        # Two writes within one tick of the file system's clock leave one time, so the folder is
        # listed once more when that tick is surely over.
        is_settled = time.time_ns() - modified > _COARSEST_CLOCK_NS
        if (modified, is_settled) == self._clock:
            return set()
        stamps = self._list(is_settled)
        changed = {name.removesuffix(".json") for name, _ in stamps.items() ^ self._stamps.items()}
        self.read(changed)
        self._clock, self._stamps = (modified, is_settled), stamps
        return changed

    def read(self, digests: Iterable[str]) -> None:
        for digest in digests:
            self.parsed.pop(digest, None)
            self.damaged.pop(digest, None)
            try:
                self.parsed[digest] = self._parse(self.path(digest).read_bytes())
            except FileNotFoundError:
                continue
            except (OSError, ValueError) as error:
                self.damaged[digest] = str(error).partition("\n")[0]

    def _list(self, thorough: bool) -> dict[str, tuple[int, int, int]]:
        """Files are replaced, never edited, so a quick look trusts one whose inode is the same."""
        stamps = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.folder) as listing:
            for file in listing:
                known = self._stamps.get(file.name)
                if known and not thorough and known[0] == file.inode():
                    stamps[file.name] = known
                elif known or _RECORD.fullmatch(file.name):
                    with suppress(OSError):
                        status = file.stat()
                        stamps[file.name] = file.inode(), status.st_mtime_ns, status.st_size
        return stamps
