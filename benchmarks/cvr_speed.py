"""The cost of a finished, checked, PNG-encoded CVR problem, in yardsticks.

One yardstick is Pillow saving one 544 × 136 strip at its default settings, timed beside each task.
Exits with 1 if a target is missed.
"""

from __future__ import annotations

import io
import os
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import mean

from cvr_common import VARIANTS, heading, parser_for
from PIL import Image

from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.png import decode_panels
from sightbench.loaders.cvr.problems import make_problem

MEAN_TARGET, WORST_TARGET, WORKERS_TARGET, GROWTH_TARGET = 0.65, 4.0, 1.7, 1.05


def seconds_each(work: Callable[[int], object], count: int) -> float:
    work(0)
    start = time.process_time()
    for index in range(count):
        work(index)
    return (time.process_time() - start) / count


def encoded(task: Task | str, split: str, index: int) -> list[bytes]:
    return make_problem(task, split, index).panel_pngs()


def costs(task: Task, strip: Image.Image, count: int) -> list[float]:
    """Yardsticks for a standard problem, a generalisation problem, a strip, and reading back."""
    save = partial(seconds_each, lambda _: strip.save(io.BytesIO(), "PNG"), 8)
    files = [encoded(task, "test", index) for index in range(20)]
    before = save()
    seconds = [seconds_each(partial(encoded, task, split), count) for split in VARIANTS]
    seconds.append(seconds_each(lambda k: make_problem(task, "test", k).strip_png(), count))
    seconds.append(seconds_each(lambda k: decode_panels(files[k]), len(files)))
    yardstick = (before + save()) / 2
    return [each / yardstick for each in seconds]


def print_table(tasks: Sequence[Task], count: int) -> bool:
    strip = Image.open(io.BytesIO(make_problem("task_inside", "test", 0).strip_png())).copy()
    for task in tasks:  # Compiling is paid once, and is no part of a problem's cost.
        for index in range(10):
            encoded(task, VARIANTS[index % 2], index)
    print(f"{'':36}{'standard':>10}{'test_gen':>10}{'as strip':>10}{'reading':>10}")
    table = []
    for task in tasks:
        table.append(costs(task, strip, count))
        print(heading(task) + "".join(f"{cost:10.2f}" for cost in table[-1]), flush=True)
    means = [mean(column) for column in zip(*table, strict=True)]
    worst = [max(column) for column in zip(*table, strict=True)]
    for name, row in (
        (f"mean (target {MEAN_TARGET})", means),
        (f"max (target {WORST_TARGET})", worst),
    ):
        print(f"{name:<36}" + "".join(f"{cost:10.2f}" for cost in row))
    return max(means[:3]) <= MEAN_TARGET and max(worst) <= WORST_TARGET and means[3] <= means[0]


def generate(names: Sequence[str], indices: range) -> int:
    """Make and discard problems; returns this process's peak memory."""
    for name in names:
        for index in indices:
            encoded(name, "train", index)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def print_workers(names: Sequence[str], count: int) -> bool:
    jobs = [range(start, start + 50) for start in range(0, count, 50)]
    seconds = []
    for workers in (1, 2):
        with ProcessPoolExecutor(workers, initializer=generate, initargs=(names, range(2))) as pool:
            list(pool.map(time.sleep, [1] * workers))
            start = time.perf_counter()
            list(
                pool.map(
                    generate, *zip(*[([name], job) for name in names for job in jobs], strict=True)
                )
            )
            seconds.append(time.perf_counter() - start)
    ratio, load = seconds[0] / seconds[1], os.getloadavg()[0]
    print(f"two workers: {ratio:.2f} times one (target {WORKERS_TARGET}; load average {load:.1f})")
    return ratio >= WORKERS_TARGET


def print_memory(names: Sequence[str], count: int) -> bool:
    with ProcessPoolExecutor(1) as pool:
        small, large = (
            pool.submit(generate, names, range(n)).result() for n in (count, 10 * count)
        )
    print(f"peak memory at ten times the size: {large / small:.3f} times (target {GROWTH_TARGET})")
    return large / small <= GROWTH_TARGET


def main() -> int:
    parser = parser_for(__doc__, count=100)
    parser.add_argument("--workers", action="store_true", help="also compare two workers with one")
    parser.add_argument("--memory", action="store_true", help="also make ten times as many")
    args = parser.parse_args()
    names = [task.name for task in args.tasks]
    met = [print_table(args.tasks, args.count)]
    if args.workers:
        met.append(print_workers(names, args.count))
    if args.memory:
        met.append(print_memory(names, args.count))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
