"""The cost of the data path in a training step of SCL: python benchmarks/training.py

Three steps take turns, on one thread: on a batch that is already in memory, on ours, and on the
original's, which opens a PNG strip for each problem. Ours may cost 1.1 times the first.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from sightbench.baselines.cvr.learners import Scl
from sightbench.baselines.training import loop
from sightbench.baselines.training.learner import OddOneOut, shuffled_batches
from sightbench.baselines.training.session import Session, hardware
from sightbench.loaders.cvr.problems import BORDER
from sightbench.loaders.cvr.registry import get_task
from sightbench.loaders.cvr.sources import PANEL_SIZE, Generated
from sightbench.tracks.cvr.protocol import Problems

TARGET = 1.1


def strip_reader(paths: list[Path]) -> Callable[..., Any]:
    """The original's way, with the conversion to floats left to the network as in ours."""

    def read(indices: loop.Indices, noise: np.ndarray) -> tuple[np.ndarray, ...]:
        orders, problems = noise[:, :4].argsort(axis=1), []
        for index, order in zip(indices, orders, strict=True):
            with Image.open(paths[index]) as strip:
                framed = np.stack(np.split(np.asarray(strip.convert("RGB")), 4, axis=1))
            problems.append(framed[order, BORDER:-BORDER, BORDER:-BORDER])
        return np.stack(problems), np.zeros_like(indices), orders.argmax(axis=1)

    return read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="task_count", help="by default, one with much ink")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    torch.set_num_threads(1)
    task, size = get_task(options.task), options.batch_size
    source = Generated(task.name, "train", 10 * size, 0, PANEL_SIZE, task)
    ours = shuffled_batches(Problems([source]))
    accelerator = Session(precision=options.precision).accelerator()
    objective = OddOneOut(Scl().new_network(False, (), 0), 1e-3, 1e-4)
    loop.place(objective, accelerator.device)
    model, optimizer = accelerator.prepare(objective, objective.optimizer())
    held = [torch.as_tensor(array) for array in ours.read(*ours.draw(0, size, 0))]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index:05d}.png") for index in range(source.size)]
        for index, path in enumerate(paths):
            path.write_bytes(source.strip(index))
        ways = {
            "in memory": loop.Batches(source.size, lambda indices, noise: held),
            "ours": ours,
            "a PNG strip a problem": loop.Batches(source.size, strip_reader(paths)),
        }
        seconds: dict[str, list[float]] = {name: [] for name in ways}
        for step in range(options.steps):
            for name in np.roll(list(ways), step):
                drawn = ways[name].draw(step, size, 0)
                start = time.process_time()
                loop.take_step(
                    model, optimizer, accelerator, loop.local_batch(accelerator, ways[name], *drawn)
                ).item()
                seconds[name].append(time.process_time() - start)
    print(f"SCL on {task.name}, {size} problems a step, {hardware(accelerator)}")
    ratios = {n: np.median(np.divide(each, seconds["in memory"])) for n, each in seconds.items()}
    for name, each in seconds.items():
        print(f"{name:<22} {1000 * np.median(each):6.1f} ms  {ratios[name]:.3f} times")
    if ratios["ours"] > TARGET:
        raise SystemExit(f"Above the target of {TARGET} times.")


if __name__ == "__main__":
    main()
