"""The cost of `sightbench --help`, against importing typer. Exits with 1 past the target."""

import resource
import subprocess
import sys
from statistics import median

TARGET = 3.0
REPEATS = 15


def seconds(*arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    ratio = median(
        seconds("-m", "sightbench", "--help") / seconds("-c", "import typer")
        for _ in range(REPEATS)
    )
    print(f"sightbench --help costs {ratio:.2f} times importing typer (target: under {TARGET:g})")
    sys.exit(ratio >= TARGET)
