"""Holding a model's random numbers still, so that two of its answers can be compared."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from sightbench.core.user_code import held_by


@contextmanager
def same_randomness(model: object) -> Iterator[None]:
    """Seed the global generators and those of the model and its module, then restore them."""
    outside = (type(model), sys.modules.get(type(model).__module__))
    held = [value for holder in outside for value in getattr(holder, "__dict__", {}).values()]
    held += [value for _, value in held_by(model)]
    with ExitStack() as restore:
        for each in (random, np.random, *held):
            if each is random or isinstance(each, random.Random):
                restore.callback(each.setstate, each.getstate())
                each.seed(0)
            elif each is np.random or isinstance(each, np.random.RandomState):
                restore.callback(each.set_state, each.get_state())
                each.seed(0)
            elif isinstance(each, np.random.Generator):
                bits = each.bit_generator
                restore.callback(setattr, bits, "state", bits.state)
                bits.state = type(bits)(0).state
        if torch := sys.modules.get("torch"):
            restore.enter_context(torch.random.fork_rng())
            torch.manual_seed(0)
            for each in (each for each in held if isinstance(each, torch.Generator)):
                restore.callback(each.set_state, each.get_state())
                each.manual_seed(0)
        yield
