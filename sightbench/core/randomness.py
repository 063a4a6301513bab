"""A model's random generators: holding them still, and telling whether it draws from them."""

from __future__ import annotations

import pickle
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

import numpy as np

_DEPTH = 5


def generators_of(model: object) -> list[Any]:
    """The global generators, and those of the model, its class and its module."""
    outside = (type(model), sys.modules.get(type(model).__module__))
    held = [value for holder in outside for value in getattr(holder, "__dict__", {}).values()]
    kinds = (random.Random, np.random.RandomState, np.random.Generator)
    found = [random, np.random]
    if torch := sys.modules.get("torch"):
        kinds += (torch.Generator,)  # type: ignore[assignment]
        found += [torch.default_generator, *torch.cuda.default_generators]
    return found + [each for each in (*held, *_held_by(model, _DEPTH)) if isinstance(each, kinds)]


def _held_by(value: Any, depth: int) -> Iterator[Any]:
    yield value
    if depth >= 0 and not isinstance(value, ModuleType | type):
        inside = (
            value if isinstance(value, Mapping | list | tuple) else getattr(value, "__dict__", {})
        )
        for each in list(inside.values() if isinstance(inside, Mapping) else inside):
            yield from _held_by(each, depth - 1)


def states_of(generators: Sequence[Any]) -> bytes:
    """Changes when any of them draws a number."""
    return pickle.dumps([_plain(_state(each)) for each in generators])


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if hasattr(generator, "getstate") else generator.get_state()


def _plain(state: Any) -> Any:
    return state.numpy() if hasattr(state, "numpy") else state


@contextmanager
def same_randomness(model: object) -> Iterator[None]:
    """Seed the model's generators, so that two of its answers can be compared, and restore them."""
    with ExitStack() as restore:
        for each in generators_of(model):
            if isinstance(each, np.random.Generator):
                bits = each.bit_generator
                restore.callback(setattr, bits, "state", bits.state)
                bits.state = type(bits)(0).state
            else:
                put_back = each.setstate if hasattr(each, "setstate") else each.set_state
                restore.callback(put_back, _state(each))
                each.manual_seed(0) if hasattr(each, "manual_seed") else each.seed(0)
        yield
