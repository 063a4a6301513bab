"""What the CVR benchmarks share: choosing tasks on the command line."""

from __future__ import annotations

import argparse

from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.registry import TASK_NAMES, get_task

# The three standard splits share one distribution, so one stands for them.
VARIANTS = ("test", "test_gen")


def chosen_tasks(text: str) -> list[Task]:
    """Tasks from text such as `0-10,15,task_shape`, or `all`."""
    names: list[str | int] = []
    for part in text.replace("all", f"0-{len(TASK_NAMES) - 1}").split(","):
        first, dash, last = part.partition("-")
        names += range(int(first), int(last) + 1) if dash else [part]
    try:
        return [get_task(name) for name in names]
    except SightbenchError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parser_for(description: str | None, count: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "tasks", nargs="?", default="all", type=chosen_tasks, help="such as 0-10,15 (default: all)"
    )
    parser.add_argument("--count", type=int, default=count, help="problems a task and split")
    return parser


def heading(task: Task, split: str = "") -> str:
    return f"{task.index:>3} {task.name:<23} {split:<8}"
