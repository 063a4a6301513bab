"""Training a network on labelled CVR problems, and getting its answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from numpy.typing import NDArray
from torch import Tensor, nn

from sightbench.baselines.training.loop import Batches, Indices, Objective
from sightbench.core.errors import SightbenchError
from sightbench.core.progress import progress
from sightbench.core.stats import Floats
from sightbench.loaders.cvr.registry import TASK_NAMES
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
    with torch.inference_mode():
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
