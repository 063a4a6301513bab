"""The base of the CVR models that are a torch network."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from accelerate import Accelerator
from numpy.typing import NDArray
from torch import nn

from sightbench.adapters.devices import seeded
from sightbench.baselines.training import loop, supervised
from sightbench.baselines.training.session import Session
from sightbench.baselines.training.state import Progress
from sightbench.core.errors import SightbenchError
from sightbench.core.models import describe
from sightbench.tracks.cvr.presets import Paper, Schedule
from sightbench.tracks.cvr.protocol import Panels, Problems

if TYPE_CHECKING:
    from sightbench.baselines.training.moco import Recipe


@dataclass
class NetworkLearner:
    """Subclass this and give `build`, and `sightbench train` runs every experiment on it."""

    learning_rate: float = 1e-4
    weight_decay: float = 1e-4

    joint_patience: ClassVar[int] = 20
    panel_size: ClassVar[int | None] = None
    """The only side of panel that the network takes, if it does not take any."""
    not_transferred: ClassVar[tuple[str, ...]] = ("task_embedding.",)
    """The weights that start afresh after pretraining, by the start of their names."""
    moco: ClassVar[Recipe | None] = None
    """How MoCo-v3 pretrains the network's `encoder`."""

    def __post_init__(self) -> None:
        for name, least in (("learning_rate", math.ulp(0)), ("weight_decay", 0)):
            value = getattr(self, name)
            if type(value) not in (int, float) or not least <= value < math.inf:
                raise SightbenchError(f"{name} cannot be {value!r}. Give a number such as 1e-4.")
        self._network: nn.Module | None = None

    def build(self, joint: bool) -> nn.Module:
        """A new network, from (panels, task numbers) to four scores a problem."""
        raise SightbenchError(f"{describe(self).name} needs a method build(joint).")

    def new_network(self, joint: bool, tasks: Sequence[str], seed: int) -> nn.Module:
        with seeded(seed):
            network = self.build(joint)
        if joint and hasattr(network, "task_embedding"):
            network.task_embedding.keep_only(self.numbers(tasks, joint).tolist())
        return network

    def numbers(self, tasks: Sequence[str], joint: bool) -> loop.Indices:
        numbers = supervised.task_numbers(tasks)
        if joint and (numbers < 0).any():
            raise SightbenchError(
                f"A joint network has no embedding for {tasks[int(numbers.argmin())]}, which is "
                "not one of CVR's tasks. Train individually."
            )
        return numbers

    def check_panel_size(self, side: int) -> None:
        if self.panel_size not in (None, side):
            raise SightbenchError(
                f"{describe(self).name} takes panels of {self.panel_size} pixels, not {side}. "
                "Leave out --image-size."
            )

    def teach(
        self,
        network: nn.Module,
        train: Problems,
        validation: Problems,
        schedule: Schedule,
        accelerator: Accelerator,
        **options: Any,
    ) -> Progress:
        """Without validation problems, the last weights are kept. `options` go to the loop."""
        validate = partial(supervised.accuracy, network, validation, accelerator)
        rate = self.learning_rate * schedule.rate_factor
        return loop.fit(
            supervised.OddOneOut(network, rate, self.weight_decay),
            supervised.shuffled_batches(train),
            schedule,
            accelerator,
            validate=validate if len(validation) else None,
            **options,
        )

    def fit(self, train: Problems, validation: Problems) -> None:
        """By the published protocol, and in memory. `sightbench train` can also resume."""
        self.check_panel_size(train.panels([0]).shape[2])
        tasks = list(dict.fromkeys(train.tasks))
        size, joint = len(train) // len(tasks), len(tasks) > 1
        schedule = Paper().individual(size)
        if joint:
            schedule = Paper().joint(size, len(tasks), self.joint_patience)
        network = self.new_network(joint, tasks, seed=0)
        accelerator = Session().accelerator()
        train, validation = (self._prepared(each, accelerator) for each in (train, validation))
        self.teach(network, train, validation, schedule, accelerator)
        self._network = network

    def choose(self, panels: Panels, task: str) -> NDArray[np.float32]:
        if self._network is None:
            name = describe(self).name
            raise SightbenchError(f"{name} has not been trained. Run: sightbench train {name}")
        tasks = self.numbers([task] * len(panels), False)
        return supervised.scores(self._network, self._inputs(panels), tasks)

    def _inputs(self, panels: Panels) -> np.ndarray:
        """What the network gets for these panels."""
        return panels

    def _prepared(self, problems: Problems, accelerator: Accelerator) -> Problems:
        """The problems, with `_inputs` for panels."""
        return problems
