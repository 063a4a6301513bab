"""Run the shipped baseline rows again: python -m sightbench.space.regenerate --data-dir INTERIORS

Each row takes the place of the one with its name on its board. A stopped run resumes.
"""

from __future__ import annotations

import argparse
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from sightbench.core import files
from sightbench.core.submission import read_submission
from sightbench.space.compacting import compacted
from sightbench.space.leaderboard import score_for_store
from sightbench.space.store import BASELINE_ROWS, Entry, Store

_BACKBONES = ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k", "facebook/dinov2-small")
_UNTRAINED = tuple(f"{name} --param pretrained=False" for name in _BACKBONES)
_COMPOSITIONS = ("task_size_color_1", "task_size_color_2")
_BRIGHTNESS = (
    *("border_contrast", "border_assimilation", "highpass", "domijan", "pixel_decoder"),
    *("odog", "lodog", "lodog_paper", "flodog", "flodog_paper"),
    *_BACKBONES,
    *_UNTRAINED,
)
_INTERIORS = (
    *("uniform", "center_bias", "blind", "habit", "template", "gold_standard"),
    *("jump_to_box", "walk_to_box", "guided", "guided --param likeness=None"),
    *("greedy", "cibs", "sibs"),
    *(f"{name}-resnet18" for name in ("ivsn", "nnibs", "elm_base", "elm_final")),
    *_BACKBONES,
    *(f"{name} --param likeness_alone=True" for name in _BACKBONES),
    *_UNTRAINED,
)
_ON_INTERIORS = "--track search --config interiors"

COMMANDS = (
    *(
        f"run {name} --track cvr --config {config}"
        for name in ("chance", "cues")
        for config in ("elementary", *_COMPOSITIONS)
    ),
    "train scl --config elementary --precision fp32",
    "train wren --config elementary --training joint --precision fp32",
    *(f"train scl --config {task} --curriculum forward --precision fp32" for task in _COMPOSITIONS),
    *(f"run {name} --track cvr --config elementary --skip-test-gen" for name in _BACKBONES),
    *(f"train {name} --config elementary --skip-test-gen --precision fp32" for name in _BACKBONES),
    *(f"run {name} --track brightness" for name in _BRIGHTNESS),
    *(f"run {name} {_ON_INTERIORS}" for name in _INTERIORS),
    *(f"run {name} --track search --config arrays" for name in ("blind", "guided", "cibs")),
)


def regenerate(commands: list[str], store: Store, interiors: Path | None) -> None:
    work = files.home() / "rows" / files.digest([commands, str(interiors)])[:16]
    data = {"interiors": interiors} if interiors else {}
    for number, command in enumerate(commands, 1):
        print(f"[{number}/{len(commands)}] sightbench {command}", flush=True)
        path = work / f"{files.file_stem(command)}.sub"
        if not path.exists():
            words = [sys.executable, "-m", "sightbench", *shlex.split(command), "--out", str(path)]
            if interiors and _ON_INTERIORS in command:
                words += ["--data-dir", str(interiors)]
            if status := subprocess.run(words, check=False).returncode:
                raise SystemExit(status)
        scored = score_for_store(compacted(read_submission(path)), data)
        new = Entry(scored.digest, scored.result)
        files.write_bytes(store.submission_path(new.digest), scored.packed)
        store.put_results({new.digest: new.result})
        for old in store.contents().entries:
            if (old.board_key, old.name) == (new.board_key, new.name) and old.digest != new.digest:
                for file in store.folder.glob(f"*/{old.digest}.*"):
                    file.unlink()
    shutil.rmtree(work, ignore_errors=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, help="Interiors; by default it is downloaded")
    parser.add_argument("--only", nargs="+", default=[], help="the commands with all these words")
    parser.add_argument("--store", type=Path, default=BASELINE_ROWS)
    parser.add_argument("--list", action="store_true", help="print the commands, and run none")
    arguments = parser.parse_args()
    commands = [each for each in COMMANDS if set(arguments.only) <= set(each.split())]
    if not commands:
        parser.error("no command has those words; --list prints them all")
    if arguments.list:
        print(*(f"sightbench {command}" for command in commands), sep="\n")
    else:
        regenerate(commands, Store(arguments.store), arguments.data_dir)


if __name__ == "__main__":
    main()
