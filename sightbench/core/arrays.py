"""Arrays from a model's tensors, and arrays that we keep on disk as whole `.npy` files."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.files import whole_file

UNREADABLE = (OSError, ValueError, EOFError)
"""What `np.load` raises for a file that is absent, damaged or cut short."""


def to_numpy(value: Any) -> Any:
    """Torch tensors as arrays, in lists too, whatever their device, precision and gradients."""
    if isinstance(value, list | tuple):
        return [to_numpy(each) for each in value]
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.float() if is_narrow else tensor).numpy()[()]


def write_array(path: Path, values: np.ndarray, *, durable: bool = False) -> None:
    with whole_file(path, durable=durable) as draft, draft.open("wb") as file:
        np.save(file, values)


def cached_array(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The array at `path`. Where it cannot be read, it is computed and written there."""
    with suppress(*UNREADABLE):
        return np.load(path)
    values = compute()
    with suppress(SightbenchError):  # A cache that cannot be written only costs time.
        write_array(path, values)
    return values
