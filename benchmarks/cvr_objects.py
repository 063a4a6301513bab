"""What a problem costs `objects`, in yardsticks, and its peak memory.

One yardstick is Pillow saving one 544 × 136 strip at its default settings, timed beside each task.
The model is fitted on 20 problems of a task and asked others. Making and decoding the problems is
not counted. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import io
import resource
import sys
import time
from collections.abc import Callable
from statistics import mean
from types import SimpleNamespace

import numpy as np
from cvr_common import heading, parser_for
from PIL import Image

from sightbench.baselines.cvr.objects.model import Objects
from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.problems import make_problem

COST_TARGET, GIB_TARGET = 2.0, 1.0
EXAMPLES, SEED = 20, 1


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def costs(task: Task, strip: Image.Image, count: int) -> tuple[float, float]:
    """Yardsticks for a problem that it learns from, and for one that it answers."""
    drawn = (make_problem(task, "train", k, SEED).render() for k in range(EXAMPLES + count))
    panels = np.stack(list(drawn))
    train = SimpleNamespace(
        panels=panels.__getitem__, labels=np.full(EXAMPLES, 3), tasks=[task.name] * EXAMPLES
    )
    model = Objects()
    learning = seconds(lambda: model.fit(train, None)) / EXAMPLES
    yardstick = mean(seconds(lambda: strip.save(io.BytesIO(), "PNG")) for _ in range(10))
    answering = seconds(lambda: model.choose(panels[EXAMPLES:], task.name)) / count
    return learning / yardstick, answering / yardstick


def main() -> int:
    args = parser_for(__doc__, count=50).parse_args()
    strip = Image.open(io.BytesIO(make_problem("task_inside", "test", 0).strip_png())).copy()
    print(f"{'':36}{'learning':>10}{'answering':>10}")
    table = []
    for task in args.tasks:
        table.append(costs(task, strip, args.count))
        print(heading(task) + "".join(f"{cost:10.2f}" for cost in table[-1]), flush=True)
    means = [mean(column) for column in zip(*table, strict=True)]
    print(f"{f'mean (target {COST_TARGET})':<36}" + "".join(f"{cost:10.2f}" for cost in means))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gib = peak / (2**30 if sys.platform == "darwin" else 2**20)
    print(f"peak memory: {gib:.2f} GiB (target {GIB_TARGET})")
    return 0 if max(means) <= COST_TARGET and gib < GIB_TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
