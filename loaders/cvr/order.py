"""Seeded streams, and the order in which a problem's panels are shown. Nothing here draws."""

from __future__ import annotations

import hashlib
import operator
import struct
from itertools import permutations

import numpy as np

from sightbench.core.errors import SightbenchError, unknown_name

DATASET_VERSION = "1.0.0"
SPLITS = ("train", "validation", "test", "test_gen")

# Each run of this many problems has the odd panel equally often in each position.
_BLOCK = 20
_RULE_ORDERS = tuple(permutations(range(3)))


def stream(purpose: str, task_name: str, split: str, seed: int, index: int, length: int) -> bytes:
    """Random bytes that depend on every argument separately, and on the dataset's version."""
    if split not in SPLITS:
        raise unknown_name("CVR split", split, SPLITS)
    try:
        seed, index = operator.index(seed), operator.index(index)
    except TypeError:
        raise SightbenchError(
            f"A seed and an index must be whole numbers, not {seed!r} and {index!r}."
        ) from None
    if index < 0:
        raise SightbenchError(f"Problems are numbered from 0, so there is no problem {index}.")
    key = f"{purpose}\0{DATASET_VERSION}\0{seed}\0{task_name}\0{split}\0{index}"
    return hashlib.shake_128(key.encode()).digest(length)


def _block_positions(task_name: str, split: str, seed: int, block: int) -> list[int]:
    keys = struct.unpack(f"<{_BLOCK}Q", stream("answer", task_name, split, seed, block, 8 * _BLOCK))
    return [k % 4 for k in sorted(range(_BLOCK), key=keys.__getitem__)]


def odd_positions(task_name: str, split: str, seed: int, count: int) -> np.ndarray:
    """Where the odd panel is shown (0 to 3) in each of a split's first `count` problems."""
    blocks = [_block_positions(task_name, split, seed, k) for k in range(-(-count // _BLOCK))]
    return np.array(blocks, dtype=np.int64).reshape(-1)[:count]


def panel_order(task_name: str, split: str, seed: int, index: int) -> tuple[int, ...]:
    """Which panel to show in each position: `[panels[k] for k in order]`, with `panels` odd last.

    `order.index(3)` is the problem's entry in `odd_positions`.
    """
    pick = int.from_bytes(stream("order", task_name, split, seed, index, 8), "little")
    order = list(_RULE_ORDERS[pick % len(_RULE_ORDERS)])
    block, within = divmod(index, _BLOCK)
    order.insert(_block_positions(task_name, split, seed, block)[within], 3)
    return tuple(order)
