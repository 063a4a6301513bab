"""The base of the CVR models that are a torch network: supervised training, and their answers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from numpy.typing import NDArray
from torch import Tensor, nn

from sightbench.adapters.devices import seeded, without_tf32
from sightbench.baselines.training import loop
from sightbench.baselines.training.loop import Batches, Indices, Objective, Progress
from sightbench.baselines.training.session import Session
from sightbench.core.errors import SightbenchError
from sightbench.core.models import describe
from sightbench.core.progress import progress
from sightbench.core.stats import Floats
from sightbench.loaders.cvr.registry import TASK_NAMES
from sightbench.tracks.cvr.presets import Paper, Schedule
from sightbench.tracks.cvr.protocol import Panels, Problems

_NUMBERS = {name: number for number, name in enumerate(TASK_NAMES)}


class OddOneOut(Objective):
    """Cross-entropy on the four scores, with Adam at a constant rate."""

    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float) -> None:
        super().__init__()
        self.network = network
        self.settings = {"lr": learning_rate, "weight_decay": weight_decay}

    def forward(self, panels: Tensor, tasks: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(self.network(panels, tasks).float(), labels)

    def optimizer(self) -> torch.optim.Optimizer:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return torch.optim.Adam(trained, fused=True, **self.settings)


def task_numbers(tasks: Sequence[str]) -> Indices:
    """A user's own task has no number, and gets -1."""
    return np.array([_NUMBERS.get(task, -1) for task in tasks], dtype=np.int64)


def shuffled_batches(problems: Problems) -> Batches:
    """A problem's panels come in a new order at every use."""
    tasks = task_numbers(problems.tasks)

    def read(indices: Indices, noise: Floats) -> tuple[Panels, Indices, Indices]:
        orders = noise[:, :4].argsort(axis=1)
        labels = (orders == problems.labels[indices, None]).argmax(axis=1)
        panels = problems.panels(indices)[np.arange(len(indices))[:, None], orders]
        return panels, tasks[indices], labels

    return Batches(len(problems), read)


def _block_size(network: nn.Module) -> int:
    return 10 if next(network.parameters()).device.type == "cpu" else 50


def scores(network: nn.Module, panels: Panels, tasks: Indices) -> NDArray[np.float32]:
    """In fp32, and in blocks of one size: a kernel's rounding depends on the batch's shape."""
    block, device = _block_size(network), next(network.parameters()).device
    network.eval()
    scored = [np.empty((0, 4), np.float32)]
    with torch.inference_mode(), without_tf32():
        for start in range(0, len(panels), block):
            count = min(block, len(panels) - start)
            filled = start + np.arange(block) % count
            inputs = (torch.as_tensor(array[filled], device=device) for array in (panels, tasks))
            returned = network(*inputs)
            if returned.shape != (block, 4):
                raise SightbenchError(
                    f"{type(network).__name__} returned shape {tuple(returned.shape)} for {block} "
                    "problems. Return four scores a problem."
                )
            scored.append(returned[:count].float().cpu().numpy())
    return np.concatenate(scored)


def choices(network: nn.Module, problems: Problems, accelerator: Accelerator) -> Indices:
    """Each problem is answered once, by one process, and every process gets all the answers."""
    block, tasks = _block_size(network), task_numbers(problems.tasks)
    starts: Any = range(0, len(problems), block)
    starts = starts[accelerator.process_index :: accelerator.num_processes]
    answered = []
    for start in progress(starts, "Answering") if accelerator.is_main_process else starts:
        indices = np.arange(start, min(start + block, len(problems)))
        chosen = scores(network, problems.panels(indices), tasks[indices]).argmax(axis=1)
        answered.append((start, chosen.tolist()))
    return np.concatenate([chosen for _, chosen in sorted(gather_object(answered))])


def accuracy(network: nn.Module, problems: Problems, accelerator: Accelerator) -> float:
    return float(np.mean(choices(network, problems, accelerator) == problems.labels))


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
        numbers = task_numbers(tasks)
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
        validate = partial(accuracy, network, validation, accelerator)
        rate = self.learning_rate * schedule.rate_factor
        return loop.fit(
            OddOneOut(network, rate, self.weight_decay),
            shuffled_batches(train),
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
        return scores(self._network, self._inputs(panels), tasks)

    def _inputs(self, panels: Panels) -> np.ndarray:
        """What the network gets for these panels."""
        return panels

    def _prepared(self, problems: Problems, accelerator: Accelerator) -> Problems:
        """The problems, with `_inputs` for panels."""
        return problems
