"""The answers of an unfinished run, from which a later run of the same model may go on."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.progress import tell

Answers = dict[tuple[str, str], Any]
"""By job and shard."""


@dataclass(frozen=True)
class Journal:
    """`earlier` came from an interrupted run. Without a folder, nothing is kept."""

    folder: Path | None = None
    earlier: Answers = field(default_factory=dict)

    def record(self, answers: Answers) -> None:
        if self.folder is not None and answers:  # A file a process, so that no two lines mix.
            with suppress(OSError), (self.folder / f"{os.getpid()}.jsonl").open("a") as log:
                log.writelines(f"\n{json.dumps([*key, answer])}" for key, answer in answers.items())


@contextmanager
def journal(key: str, name: str, resume: bool, is_pinned: bool) -> Iterator[Journal]:
    """Each run has a folder of its own, which it holds locked for as long as it lives."""
    runs = files.home() / "unfinished" / key
    with ExitStack() as held:
        try:
            runs.mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=runs))
            held.enter_context(filelock.FileLock(folder / "lock"))
        except OSError:  # A read-only cache only means that this run cannot be resumed.
            folder = None
        if folder is None:
            yield Journal()
            return
        earlier = _interrupted(runs)
        reuses = bool(earlier) and (resume or is_pinned)
        if earlier and not reuses:
            tell(
                f"Starting afresh, although a run of {name} was interrupted. If its weights have "
                "not changed since, --resume goes on from there."
            )
        elif resume and not earlier:
            tell("Starting afresh: no interrupted run has this code and options.")
        try:
            yield Journal(folder, _read(earlier[-1]) if reuses else {})
        except BaseException as error:
            if not any(folder.glob("*.jsonl")):
                shutil.rmtree(folder, ignore_errors=True)
            elif not isinstance(error, SightbenchError):
                how = "again" if is_pinned else "with --resume (in Python, resume=True)"
                tell(f"The answers so far are kept. To go on, run it {how}.")
            raise
    for finished in (folder, *earlier):
        shutil.rmtree(finished, ignore_errors=True)
    with suppress(OSError):
        runs.rmdir()


def _interrupted(runs: Path) -> list[Path]:
    """The folders of runs that left answers and are no longer alive, the latest last."""
    dead = []
    for folder in {log.parent for log in runs.glob("*/*.jsonl")}:
        with suppress(OSError), filelock.FileLock(folder / "lock", blocking=False):
            dead.append((max(log.stat().st_mtime_ns for log in folder.glob("*.jsonl")), folder))
    return [folder for _, folder in sorted(dead)]


def _read(folder: Path) -> Answers:
    answers = {}
    for line in (line for log in folder.glob("*.jsonl") for line in log.read_bytes().splitlines()):
        with suppress(TypeError, ValueError):  # The last line may have been cut short.
            job, shard, answer = json.loads(line)
            answers[job, shard] = answer
    return answers
