"""Run the shipped baseline rows again: python -m tools.rows --data-dir INTERIORS

Each row takes the place of the one with its name on its board. A stopped run resumes.
"""

from __future__ import annotations

import argparse
import dataclasses
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sightbench.board import score_for_store
from sightbench.board.store import BASELINE_ROWS, Entry, Store
from sightbench.core import files
from sightbench.core.submission import Submission, read_submission
from sightbench.core.version import VERSION
from sightbench.tracks import get_track
from tools.row_commands import COMMANDS, ON_ORIGINAL

_DROPPED_BITS = 8


def regenerate(commands: Sequence[str], store: Store, data: dict[str, Path]) -> None:
    """`data` has the folder of each config that needs one."""
    work = files.home() / "rows" / files.digest([VERSION, commands, str(data)])[:16]
    for number, command in enumerate(commands, 1):
        path = work / f"{files.file_stem(command)}.sub"
        reused = " (finished by the interrupted run)" * path.exists()
        print(f"[{number}/{len(commands)}] sightbench {command}{reused}", flush=True)
        if not reused:
            words = [sys.executable, "-m", "sightbench", *shlex.split(command), "--out", str(path)]
            for config in (config for config in data if f"--config {config}" in command):
                words += ["--data-dir", str(data[config])]
            if status := subprocess.run(words, check=False).returncode:
                raise SystemExit(status)
        ship(path, store, data)
    shutil.rmtree(work, ignore_errors=True)


def ship(path: Path, store: Store, data: dict[str, Path]) -> None:
    whole = read_submission(path)
    for submission in (whole, *get_track(whole.manifest.track).parts(whole)):
        scored = score_for_store(compacted(submission), data)
        new = Entry(scored.digest, scored.result)
        files.write_bytes(store.submission_path(new.digest), scored.packed)
        store.put_results({new.digest: new.result})
        for old in store.contents().entries:
            if place(old) == place(new) and old.digest != new.digest:
                for file in store.folder.glob(f"*/{old.digest}.*"):
                    file.unlink()


def place(entry: Entry) -> tuple[object, ...]:
    """A new row replaces the one that agrees with it in all of this."""
    manifest = entry.result.manifest
    training = get_track(entry.track).training(manifest)
    return (
        entry.track,
        manifest.config,
        manifest.dataset.version,
        entry.result.board.variant,
        entry.name,
        *training.values(),
    )


def compacted(submission: Submission) -> Submission:
    """Float32 columns keep 16 of their 24 bits, so no value moves by over 1 part in 65,536.

    Such columns are what a searcher's maps gave each human fixation, and are most of the rows.
    """
    tables = {
        name: table.assign(
            **{key: _rounded(own) for key, own in table.items() if own.dtype == "f4"}
        )
        for name, table in submission.tables.items()
    }
    return dataclasses.replace(submission, tables=tables)


def _rounded(column: pd.Series) -> pd.Series:
    bits = column.to_numpy().view(np.uint32) + (1 << _DROPPED_BITS - 1)
    values = (bits >> _DROPPED_BITS << _DROPPED_BITS).view(np.float32)
    return column.mask(np.isfinite(column) & np.isfinite(values), values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, help="Interiors; by default it is downloaded")
    parser.add_argument("--only", nargs="+", default=[], help="the commands with all these words")
    parser.add_argument("--store", type=Path, default=BASELINE_ROWS)
    parser.add_argument("--list", action="store_true", help="print the commands, and run none")
    parser.add_argument("--ship", nargs="+", type=Path, help="add these finished submissions")
    parser.add_argument("--original", type=Path, help="the rows on these original CVR folders")
    arguments = parser.parse_args()
    offered = COMMANDS
    data = {"interiors": arguments.data_dir} if arguments.data_dir else {}
    if arguments.original:
        offered, data = ON_ORIGINAL, {"few_shot": arguments.original}
    commands = [each for each in offered if set(arguments.only) <= set(each.split())]
    if not commands:
        parser.error("no command has those words; --list prints them all")
    if arguments.list:
        print(*(f"sightbench {command}" for command in commands), sep="\n")
    elif arguments.ship:
        for path in arguments.ship:
            ship(path, Store(arguments.store), data)
    else:
        regenerate(commands, Store(arguments.store), data)


if __name__ == "__main__":
    main()
