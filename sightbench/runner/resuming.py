"""The answers of an unfinished run, from which a later run of the same model may go on."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from sightbench.core import files, user_code
from sightbench.core.arrays import to_numpy
from sightbench.core.errors import SightbenchError
from sightbench.core.options import Selection
from sightbench.core.version import VERSION
from sightbench.tracks.jobs import LoadedModel

Answers = dict[tuple[str, str], Any]
"""By job and shard."""


@dataclass(frozen=True)
class Journal:
    """`reused` came from an interrupted run. Without a folder, nothing is kept."""

    folder: Path | None = None
    reused: Answers = field(default_factory=dict)

    def record(self, job: str, shard: str, answer: Any) -> None:
        if self.folder is not None:  # A file a process, so that no two lines mix.
            with suppress(OSError), (self.folder / f"{os.getpid()}.jsonl").open("a") as log:
                log.write(f"\n{json.dumps([job, shard, answer])}")


@contextmanager
def journal(
    loaded: LoadedModel[Any], selection: Selection[Any], data: object, resume: bool
) -> Iterator[Journal]:
    """Each run has a folder of its own, which it holds locked for as long as it lives."""
    runs = files.home() / "unfinished" / _identity(loaded, selection, data)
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
        reuses = bool(earlier) and (resume or loaded.built_in)
        _announce(loaded.info.name, bool(earlier), reuses, resume)
        kept = Journal(folder, _read(earlier[-1]) if reuses else {})
        try:
            yield kept
        except BaseException as error:
            if not any(folder.glob("*.jsonl")):
                shutil.rmtree(folder, ignore_errors=True)
            elif not isinstance(error, SightbenchError):
                how = "again" if loaded.built_in else "with --resume (in Python, resume=True)"
                print(f"The answers so far are kept. To go on, run it {how}.", file=sys.stderr)
            raise
    for finished in (folder, *earlier):
        shutil.rmtree(finished, ignore_errors=True)
    with suppress(OSError):
        runs.rmdir()


def _announce(name: str, found: bool, reuses: bool, resume: bool) -> None:
    if reuses:
        message = f"Resuming an interrupted run of {name}."
    elif found:
        message = (
            f"Starting afresh, although a run of {name} was interrupted. If its weights have not "
            "changed since, --resume goes on from there."
        )
    elif resume:
        message = (
            "Starting afresh: no interrupted run has this code, these weights and these options."
        )
    else:
        return
    print(message, file=sys.stderr)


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


def _identity(loaded: LoadedModel[Any], selection: Selection[Any], data: object) -> str:
    model = loaded.model
    identity = [
        [
            VERSION,
            type(model).__qualname__,
            user_code.code_digest(model),
        ],
        list(_state(model)),
        [loaded.info.model_dump(mode="json", exclude={"notes"}), repr(loaded.declared)],
        [selection.config, selection.split, selection.quick, data],
        selection.options.model_dump(mode="json", exclude={"workers"}),
    ]
    return files.digest(identity)[:32]


def _state(model: Any) -> Iterator[object]:
    """The weights and settings that can be seen in a model's attributes. There may be others."""
    for key, value in user_code.held_by(model):
        if isinstance(value, str | int | float | np.generic | Path):
            yield [str(key), str(value)]
        elif hasattr(type(value), "detach") or isinstance(value, np.ndarray):
            with suppress(TypeError, RuntimeError):
                yield [str(key), files.digest(np.asarray(to_numpy(value)).tobytes())]
