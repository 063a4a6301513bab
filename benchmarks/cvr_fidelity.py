"""Object counts, sizes and ink as ratios to those of the original CVR generator.

Needs the reference folder, which SIGHTBENCH_REFERENCE names. A mean that is off by more than a
quarter is flagged, and one of the task's departures must explain it in the words "mean count",
"mean size" or "mean ink". Exits with 1 if none does.
"""

from __future__ import annotations

import csv
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from cvr_common import VARIANTS, heading, parser_for
from PIL import Image, ImageDraw

from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.problems import make_problem

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = Path(os.environ.get("SIGHTBENCH_REFERENCE", ROOT.parent / "shared")) / "cvr"
REFERENCE_SPLITS = {"test": "standard", "test_gen": "generalisation"}
STATISTICS = [(role, name) for name in ("count", "size", "ink") for role in ("rule", "odd")]
TASKS_A_PICTURE = 2


def measure(task: Task, split: str, count: int) -> dict[tuple[str, str], float]:
    values: dict[tuple[str, str], list[float]] = {key: [] for key in STATISTICS}
    for index in range(count):
        problem = make_problem(task, split, index)
        for position, (panel, pixels) in enumerate(
            zip(problem.panels, problem.render(), strict=True)
        ):
            role = "odd" if position == 3 else "rule"
            inked = (pixels[..., 0] & pixels[..., 1] & pixels[..., 2]) != 255
            values[role, "count"].append(len(panel))
            values[role, "size"] += [shape.size for shape in panel]
            values[role, "ink"].append(np.count_nonzero(inked) / inked.size)
    return {key: float(np.mean(found)) for key, found in values.items()}


def print_table(tasks: Sequence[Task], count: int) -> int:
    with (REFERENCE / "reference-stats.csv").open(newline="") as file:
        reference = {(row["task_name"], row["split"]): row for row in csv.DictReader(file)}
    print(" " * 36 + "".join(f"{role + ' ' + name:>11} " for role, name in STATISTICS))
    unexplained = 0
    for task in tasks:
        for split in VARIANTS:
            row = reference[task.name, REFERENCE_SPLITS[split]]
            line = heading(task, split)
            for (role, name), ours in measure(task, split, count).items():
                ratio = ours / float(row[f"{role}_{name}_mean"])
                explained = f"mean {name}" in " ".join(task.departures).lower()
                mark = " " if abs(ratio - 1) <= 0.25 else "*" if explained else "!"
                unexplained += mark == "!"
                line += f"{ratio:11.2f}{mark}"
            print(line, flush=True)
    print(f"Off by over a quarter: * explained, ! not explained ({unexplained})")
    return unexplained


def draw_sheets(tasks: Sequence[Task], path: Path) -> None:
    """For each task, two rows of the original's and three of ours; test_gen is on the right."""
    picture = Image.new("RGB", (1112, 736 * len(tasks)), "lightgrey")
    for k, task in enumerate(tasks):
        top = 736 * k
        with Image.open(REFERENCE / "sheets" / f"{task.index:03}_{task.name}.png") as sheet:
            picture.paste(sheet.crop((0, 0, 1112, 300)), (0, top))
        ImageDraw.Draw(picture).text((8, top + 302), f"sightbench: {task.rule}", fill="red")
        for column, split in enumerate(VARIANTS):
            for row in range(3):
                strip = Image.open(io.BytesIO(make_problem(task, split, row).strip_png()))
                picture.paste(strip, (8 + 552 * column, top + 316 + 140 * row))
    picture.save(path)
    print(path)


def main() -> int:
    parser = parser_for(__doc__, count=200)
    parser.add_argument(
        "--sheets", type=Path, help="draw comparison pictures in this folder instead"
    )
    args = parser.parse_args()
    if not REFERENCE.is_dir():
        parser.error(f"{REFERENCE} is missing. Set SIGHTBENCH_REFERENCE to the reference folder.")
    if not args.sheets:
        return 1 if print_table(args.tasks, args.count) else 0
    args.sheets.mkdir(parents=True, exist_ok=True)
    for start in range(0, len(args.tasks), TASKS_A_PICTURE):
        tasks = args.tasks[start : start + TASKS_A_PICTURE]
        draw_sheets(tasks, args.sheets / ("-".join(f"{task.index:03}" for task in tasks) + ".png"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
