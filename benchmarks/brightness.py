"""Speed and memory of the brightness models, on one core and one image of 1024 × 1024.

python benchmarks/brightness.py

Costs are processor time over that of one single-precision rfft2 of 2048 × 2048. Each model runs
in a new process, so its first call builds its filters or compiles its code. Exits with 1 where a
target is missed.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
from scipy import fft

import sightbench as sb
from sightbench.loaders.brightness.configs import items_of
from sightbench.loaders.brightness.drawing import draw

TARGETS = {"odog": 9, "lodog": 15, "flodog": 60, "domijan": 100}
UNTARGETED = ("lodog_paper", "flodog_paper", "highpass")
MEMORY_GIB = 1.2
FIRST_CALL = 15
WHITES_ILLUSION = items_of("rhs2007")[0]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(name: str) -> dict[str, float]:
    model, image = sb.load_model(name), draw(WHITES_ILLUSION)[0]
    noise = np.random.default_rng(0).random((2048, 2048), np.float32)
    first = seconds(lambda: model.predict(image, ppd=32))
    calls, yardsticks = [], []
    for _ in range(5):
        calls.append(seconds(lambda: model.predict(image, ppd=32)))
        yardsticks += [seconds(lambda: fft.rfft2(noise)) for _ in range(3)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "cost": np.median(calls) / np.median(yardsticks),
        "first": first / np.median(calls),
        "memory": peak / (2**30 if sys.platform == "darwin" else 2**20),
    }


def main() -> int:
    draw(WHITES_ILLUSION)
    missed = False
    print("model          cost  target  first call  peak GiB")
    for name in (*TARGETS, *UNTARGETED):
        with tempfile.TemporaryDirectory() as uncompiled:
            threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
            environment = os.environ | threads | {"NUMBA_CACHE_DIR": uncompiled}
            printed = subprocess.check_output([sys.executable, __file__, name], env=environment)
        cost, first, memory = json.loads(printed).values()
        met = cost <= TARGETS.get(name, np.inf) and first < FIRST_CALL and memory < MEMORY_GIB
        missed |= not met
        figures = f"{cost:6.1f}{TARGETS.get(name, ''):>8}{first:12.1f}{memory:10.2f}"
        print(f"{name:13}{figures}{'' if met else '  MISSED'}")
    return int(missed)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(measure(sys.argv[1])))
    else:
        sys.exit(main())
