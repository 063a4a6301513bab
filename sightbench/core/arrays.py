"""Arrays that we keep on disk ourselves, as whole `.npy` files."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from sightbench.core.files import whole_file

UNREADABLE = (OSError, ValueError, EOFError)
"""What `np.load` raises for a file that is absent, damaged or cut short."""


def write_array(path: Path, values: np.ndarray, *, durable: bool = False) -> None:
    with whole_file(path, durable=durable) as draft, draft.open("wb") as file:
        np.save(file, values)


def cached_array(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The array at `path`. Where it cannot be read, it is computed and written there."""
    with suppress(*UNREADABLE):
        return np.load(path)
    values = compute()
    write_array(path, values)
    return values
