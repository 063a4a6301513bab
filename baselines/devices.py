"""The device that a network runs on, and whether the network fits on it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch

from sightbench.core.errors import SightbenchError

_GIB = 1024**3
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_ADVICE = "Choose a smaller model, or a machine with more memory."


def device_kind() -> str:
    if os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true"):
        return "cpu"
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def free_bytes() -> int:
    if device_kind() == "cuda":
        return int(torch.cuda.mem_get_info()[0])
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        return min(free, int(_CONTAINER_LIMIT.read_text()))
    return free


def check_fits(name: str, build: Callable[[], torch.nn.Module], bytes_a_weight: int = 4) -> None:
    """Count a network's weights without making them, so before they are downloaded."""
    with torch.device("meta"):
        count = sum(weights.numel() for weights in build().parameters())
    needed, free = count * bytes_a_weight, free_bytes()
    if needed > free:
        raise SightbenchError(
            f"{name} is too large for memory: its {count:,} weights need {needed / _GIB:,.1f} "
            f"GiB, and {free / _GIB:,.1f} GiB are free. {_ADVICE}"
        )


@contextmanager
def memory_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, torch reports this as a plain RuntimeError.
        ran_out = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not ran_out and "can't allocate memory" not in str(error):
            raise
        raise SightbenchError(f"{name} is too large for memory: it ran out. {_ADVICE}") from error
