"""How long a network trains and when it stops: the published protocol, and a quick one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sightbench.metrics.cvr import REGIMES

_ENOUGH = 0.99


@dataclass(frozen=True)
class Schedule:
    """`patience` counts validations. The last step is always followed by one.

    Without a validation set nothing stops early: all steps are taken, and the last weights tested.
    """

    batch_size: int
    steps: int
    validate_every: int
    patience: int = 20
    rate_factor: float = 1.0

    def validates_after(self, steps_done: int) -> bool:
        return steps_done % self.validate_every == 0 or steps_done == self.steps

    def stops(self, accuracies: Sequence[float]) -> bool:
        """Whether these validation accuracies, in order, end the training early."""
        if not accuracies:
            return False
        since_best = len(accuracies) - 1 - accuracies.index(max(accuracies))
        return accuracies[-1] > _ENOUGH or since_best >= self.patience


def _regime_for(size: int) -> int:
    """A size between two regimes trains as the larger does."""
    return next((regime for regime in REGIMES if regime >= size), REGIMES[-1])


@dataclass(frozen=True)
class Paper:
    """Sizes are problems a task. A `batch_size` replaces the preset's own."""

    batch_size: int | None = None

    validation_size = 500
    pretrain_size = 5000
    moco_size = 10_000
    moco_sees_every_task = True

    # The most epochs, the epochs between validations, and the factor on the learning rate. For 50
    # problems the original has 7.8, which we take for a slip: 20/64 is 0.3 and 50/64 is 0.78.
    _BY_REGIME = {
        20: (800, 8, 0.3),
        50: (800, 8, 0.78),
        100: (400, 4, 1.0),
        200: (200, 2, 1.0),
        500: (100, 1, 1.0),
        1000: (100, 1, 1.0),
    }

    def individual(self, size: int) -> Schedule:
        epochs, between, factor = self._BY_REGIME[_regime_for(size)]
        return replace(self._in_epochs(size, epochs, between), rate_factor=factor)

    def joint(self, size: int, tasks: int, patience: int) -> Schedule:
        """For several tasks at once, and for the first part of a curriculum."""
        return replace(self._in_epochs(size * tasks, 100, 1), patience=patience)

    def moco(self, images: int, published_batch_size: int) -> Schedule:
        batch_size = min(self.batch_size or published_batch_size, images)
        steps = 100 * (images // batch_size)
        return Schedule(batch_size, steps, validate_every=steps)

    def _in_epochs(self, problems: int, epochs: int, between: int) -> Schedule:
        batch_size = self.batch_size or 64
        epoch = math.ceil(problems / batch_size)
        return Schedule(batch_size, epochs * epoch, between * epoch)


@dataclass(frozen=True)
class Quick:
    """The first validation follows step 100, so no tested network has had fewer."""

    batch_size: int | None = None

    validation_size = 200
    pretrain_size = 1000
    moco_size = 1000
    moco_sees_every_task = False

    _STEPS = {20: 100, 50: 100, 100: 100, 200: 200, 500: 200, 1000: 200}
    _MOST_TASKS = 3

    def individual(self, size: int) -> Schedule:
        return self.joint(size, 1, patience=20)

    def joint(self, size: int, tasks: int, patience: int) -> Schedule:
        longer = min(tasks, self._MOST_TASKS)
        steps = self._STEPS[_regime_for(size)]
        return Schedule(self.batch_size or 10, steps * longer, 100 * longer, patience)

    def moco(self, images: int, published_batch_size: int) -> Schedule:
        return Schedule(min(self.batch_size or 32, images), 100, validate_every=100)


Preset = Paper | Quick
PRESETS: dict[str, type[Preset]] = {"quick": Quick, "paper": Paper}
