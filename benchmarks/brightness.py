"""Speed and memory of the brightness models, on one core.

python benchmarks/brightness.py [MODEL | battery | large]...

Costs are for one image of 1024 × 1024, in processor time over that of one single-precision rfft2 of
2048 × 2048. Each model runs in a new process, so its first call builds its filters or compiles its
code. `battery` is `odog` on the whole battery, and `large` is `flodog` at 3,240 pixels a side.
Exits with 1 where a target is missed.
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

TARGETS = {"odog": 9, "lodog": 15, "flodog": 20, "flodog_paper": 30, "domijan": 15}
UNTARGETED = ("lodog_paper", "highpass")
MEMORY_GIB = 1.2
FIRST_CALL = 15
BATTERY_YARDSTICKS = 2700
"""A minute, where the yardstick takes 22 ms."""
LARGE_PX, LARGE_GIB = 3240, 2.5
WHITES_ILLUSION = items_of("rhs2007")[0]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(name: str) -> dict[str, float]:
    noise = np.random.default_rng(0).random((2048, 2048), np.float32)
    model = sb.load_model({"battery": "odog", "large": "flodog"}.get(name, name))
    image = np.resize(noise, (LARGE_PX,) * 2) if name == "large" else draw(WHITES_ILLUSION)[0]

    def work() -> object:
        if name == "battery":
            return sb.run(model, "brightness", "battery", workers=1)
        return model.predict(image, ppd=32)

    first, is_once = seconds(work), name in ("battery", "large")
    calls, yardsticks = [], []
    for _ in range(5):
        calls.append(first if is_once else seconds(work))
        yardsticks += [seconds(lambda: fft.rfft2(noise)) for _ in range(3)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "cost": np.median(calls) / np.median(yardsticks),
        "first": first / np.median(calls),
        "memory": peak / (2**30 if sys.platform == "darwin" else 2**20),
    }


def main(names: list[str]) -> int:
    for item in items_of("illusions"):
        draw(item)
    targets, missed = TARGETS | {"battery": BATTERY_YARDSTICKS}, False
    print("model           cost  target  first call  peak GiB")
    for name in names or (*TARGETS, *UNTARGETED, "battery", "large"):
        with tempfile.TemporaryDirectory() as uncompiled:
            threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
            environment = os.environ | threads | {"NUMBA_CACHE_DIR": uncompiled}
            command = [sys.executable, __file__, "--measure", name]
            printed = subprocess.check_output(command, env=environment)
        cost, first, memory = json.loads(printed).values()
        met = cost <= targets.get(name, np.inf) and first < FIRST_CALL
        met &= memory < (LARGE_GIB if name == "large" else MEMORY_GIB)
        missed |= not met
        figures = f"{cost:7.1f}{targets.get(name, ''):>8}{first:12.1f}{memory:10.2f}"
        print(f"{name:13}{figures}{'' if met else '  MISSED'}")
    return int(missed)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(sys.argv[2])))
    else:
        sys.exit(main(sys.argv[1:]))
