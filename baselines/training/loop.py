"""The one training loop. It takes any network, as an `Objective`, and any source of batches.

Each step's items and random numbers are a function of the seed and the step's number. So a run
that resumes from any saved step ends as if it had never stopped.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from numpy.typing import NDArray
from torch import Tensor, nn

from sightbench.adapters.devices import seeded
from sightbench.baselines.training.state import Progress, load_state, save_state
from sightbench.core.errors import SightbenchError
from sightbench.core.progress import progress_bar
from sightbench.core.stats import Floats
from sightbench.tracks.cvr.presets import Schedule

Indices = NDArray[np.int64]
Share = tuple[float, Sequence[NDArray[Any]]]
"""One process's part of a batch: the weight of its loss, and its arrays."""

_NOISE_PER_ITEM = 16
# Looking at the loss makes a GPU wait, and processes meet.
_STEPS_BETWEEN_LOOKS = 10
_LARGEST_SANE_LOSS = 1e4


class Objective(nn.Module):
    """`forward` takes a batch's arrays as tensors and returns their mean loss."""

    network: nn.Module
    """The part whose best weights are kept."""

    def optimizer(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def before_step(self, step: int, optimizer: torch.optim.Optimizer) -> None:
        """Set whatever changes over the steps, such as the learning rate."""


@dataclass(frozen=True)
class Batches:
    """`count` items, in a new order each epoch.

    `read(indices, noise)` gives those items' arrays. `noise` has a row of 16 uniform numbers for
    each, for shuffles and augmentation. With `whole`, an epoch's last, short batch is left out.
    """

    count: int
    read: Callable[[Indices, Floats], Sequence[NDArray[Any]]]
    whole: bool = False

    def draw(self, step: int, size: int, seed: int) -> tuple[Indices, Floats]:
        per_epoch = max(1, self.count // size) if self.whole else math.ceil(self.count / size)
        epoch, place = divmod(step, per_epoch)
        indices = _order(self.count, seed, epoch)[place * size : (place + 1) * size]
        noise = np.random.default_rng([seed, 1, step]).random((len(indices), _NOISE_PER_ITEM))
        return indices, noise


@lru_cache(maxsize=1)
def _order(count: int, seed: int, epoch: int) -> Indices:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


class Diverged(SightbenchError):
    """The network has been given back its best weights, if `progress` has any."""

    def __init__(self, message: str, progress: Progress | None = None) -> None:
        super().__init__(message)
        self.progress = progress


def fit(
    objective: Objective,
    batches: Batches,
    schedule: Schedule,
    accelerator: Accelerator,
    *,
    seed: int = 0,
    validate: Callable[[], float] | None = None,
    state_file: Path | None = None,
    save_every: float = 60,
    label: str = "Training",
) -> Progress:
    """Train, and leave the network with the weights that validated best, or else the last.

    Every process calls this, and `validate` gives each the same accuracy. The state is saved to
    `state_file` every `save_every` seconds, and training resumes from it.
    """
    place(objective, accelerator.device)
    model, optimizer = accelerator.prepare(objective, objective.optimizer())
    progress = Progress()
    if state_file and state_file.exists():
        progress = load_state(state_file, objective, optimizer, accelerator.scaler)
    accelerator.wait_for_everyone()
    losses: list[Tensor] = []
    saved_at = time.monotonic()
    with (
        progress_bar(label, schedule.steps, " steps") as bar,
        seeded(seed, accelerator.device),
        ThreadPoolExecutor(1) as reader,
    ):
        bar.disable = not accelerator.is_main_process
        bar.update(progress.step)
        model.train()

        def read(step: int) -> Share:
            return own_share(accelerator, batches, *batches.draw(step, schedule.batch_size, seed))

        ahead = reader.submit(read, progress.step)
        while progress.step < schedule.steps and not schedule.stops(progress.accuracies):
            objective.before_step(progress.step, optimizer)
            # The next batch is decoded during this step, or a GPU would wait for it.
            share, ahead = ahead.result(), reader.submit(read, progress.step + 1)
            _seed_step(accelerator, seed, progress.step)
            losses.append(take_step(model, optimizer, accelerator, share))
            progress.step += 1
            bar.update()
            due = schedule.validates_after(progress.step)
            if not due and progress.step % _STEPS_BETWEEN_LOOKS:
                continue
            loss = accelerator.reduce(torch.stack(losses).mean(), "mean").item()
            losses.clear()
            _share_buffers(objective, accelerator)
            if not abs(loss) < _LARGEST_SANE_LOSS or not _is_finite(objective.network):
                raise _diverged(objective, progress, label, loss)
            seen = {"loss": loss}
            if due and validate:
                seen["validation_accuracy"] = validate()
                model.train()
            progress.record(seen, objective.network)
            accelerator.log(seen, step=progress.step)
            bar.set_postfix(seen, refresh=False)
            is_time = time.monotonic() - saved_at >= save_every
            if state_file and is_time and accelerator.is_main_process:
                save_state(state_file, objective, optimizer, accelerator.scaler, progress)
                saved_at = time.monotonic()
    if progress.best:
        objective.network.load_state_dict(progress.best)
    accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    return progress


def place(module: nn.Module, device: torch.device) -> nn.Module:
    """Panels come with their channels last, which convolutions are also quickest at."""
    return module.to(device, memory_format=torch.channels_last)


def _seed_step(accelerator: Accelerator, seed: int, step: int) -> None:
    entropy = np.random.SeedSequence([seed, 2, step, accelerator.process_index])
    number = int(entropy.generate_state(1)[0])
    torch.default_generator.manual_seed(number)
    if accelerator.device.type != "cpu":
        getattr(torch, accelerator.device.type).manual_seed(number)


def own_share(accelerator: Accelerator, batches: Batches, indices: Indices, noise: Floats) -> Share:
    """The processes share the batch, and their gradients are weighted to give its mean."""
    count, processes = len(indices), accelerator.num_processes
    own = np.arange(accelerator.process_index, count, processes)
    weight = len(own) * processes / count
    if not len(own):  # A process with no share still has to join in the exchange of gradients.
        own = np.arange(1)
    return weight, batches.read(indices[own], noise[own])


def take_step(
    model: nn.Module, optimizer: torch.optim.Optimizer, accelerator: Accelerator, share: Share
) -> Tensor:
    weight, arrays = share
    with accelerator.autocast():
        loss = model(*(torch.as_tensor(array, device=accelerator.device) for array in arrays))
    loss = weight * loss.float()
    accelerator.backward(loss)
    optimizer.step()
    optimizer.zero_grad()
    return loss.detach()


def _share_buffers(objective: Objective, accelerator: Accelerator) -> None:
    """Batch norm's statistics drift apart within a step. The main process's are those saved."""
    if accelerator.num_processes > 1:
        broadcast(list(objective.buffers()))


def _is_finite(network: nn.Module) -> bool:
    sums = [tensor.sum(dtype=torch.float32) for tensor in network.state_dict().values()]
    return bool(torch.stack(sums).isfinite().all())


def _diverged(objective: Objective, progress: Progress, label: str, loss: float) -> Diverged:
    if progress.best:
        objective.network.load_state_dict(progress.best)
    return Diverged(
        f"{label}: training had diverged by step {progress.step:,} (the loss is {loss:.3g}). "
        "Lower the rate with --param learning_rate=NUMBER, or give --precision fp32.",
        progress,
    )
