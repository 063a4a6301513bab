"""The one training loop. It takes any network, as an `Objective`, and any source of batches.

Each step's items and random numbers are a function of the seed and the step's number. So a run
that resumes from any saved step ends as if it had never stopped.
"""

from __future__ import annotations

import json
import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from sightbench.adapters import devices
from sightbench.adapters.repositories import first_line
from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.parallel import core_count
from sightbench.core.progress import progress_bar
from sightbench.core.stats import Floats
from sightbench.tracks.cvr.presets import Schedule

Indices = NDArray[np.int64]
LocalBatch = tuple[float, Sequence[NDArray[Any]]]
"""One process's part of a batch: the weight of its loss, and its arrays."""

_STATE_FORMAT = 1
_NOISE_PER_ITEM = 16
_READERS = 8
# Reading the loss makes a GPU wait, and synchronises the processes.
_LOG_EVERY = 10
_LARGEST_SANE_LOSS = 1e4
_SMALLER_BATCH = "Lower --batch-size, or share it among more devices with `accelerate launch`."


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

    progress: Progress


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
    saved_at, on_cpu = time.monotonic(), accelerator.device.type == "cpu"
    threads = 1 if on_cpu else min(_READERS, core_count())
    with (
        progress_bar(label, schedule.steps, " steps") as bar,
        devices.seeded(seed, accelerator.device),
        devices.running(label, _SMALLER_BATCH),
        # The fused kernels of attention have a backward pass that differs from run to run.
        nullcontext() if on_cpu else sdpa_kernel(SDPBackend.MATH),
        ThreadPoolExecutor(threads) as reader,
    ):
        bar.disable = not accelerator.is_main_process
        bar.update(progress.step)
        model.train()

        def read(step: int) -> LocalBatch:
            return local_batch(accelerator, batches, *batches.draw(step, schedule.batch_size, seed))

        ahead = deque(reader.submit(read, progress.step + n) for n in range(threads))
        while progress.step < schedule.steps and not schedule.stops(progress.accuracies):
            objective.before_step(progress.step, optimizer)
            # The next batches are decoded during this step, or a GPU would wait for them.
            share = ahead.popleft().result()
            ahead.append(reader.submit(read, progress.step + threads))
            _seed_step(accelerator, seed, progress.step)
            losses.append(take_step(model, optimizer, accelerator, share))
            progress.step += 1
            bar.update()
            due = schedule.validates_after(progress.step)
            if not due and progress.step % _LOG_EVERY:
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
    devices.move(module, device)
    return module.to(memory_format=devices.image_layout(device))


def _seed_step(accelerator: Accelerator, seed: int, step: int) -> None:
    entropy = np.random.SeedSequence([seed, 2, step, accelerator.process_index])
    number = int(entropy.generate_state(1)[0])
    torch.default_generator.manual_seed(number)
    if accelerator.device.type != "cpu":
        getattr(torch, accelerator.device.type).manual_seed(number)


def local_batch(
    accelerator: Accelerator, batches: Batches, indices: Indices, noise: Floats
) -> LocalBatch:
    """The processes share the batch, and their gradients are weighted to give its mean."""
    count, processes = len(indices), accelerator.num_processes
    own = np.arange(accelerator.process_index, count, processes)
    weight = len(own) * processes / count
    if not len(own):  # A process with no share still has to join in the exchange of gradients.
        own = np.arange(1)
    return weight, batches.read(indices[own], noise[own])


def take_step(
    model: nn.Module, optimizer: torch.optim.Optimizer, accelerator: Accelerator, share: LocalBatch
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
    error = Diverged(
        f"{label}: training had diverged by step {progress.step:,} (the loss is {loss:.3g}). "
        "Lower the rate with --param learning_rate=NUMBER, or give --precision fp32."
    )
    error.progress = progress
    return error


@dataclass
class Progress:
    """`history` has a row each time the loss was logged. `best` are the weights kept so far."""

    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)
    accuracies: list[float] = field(init=False)

    def __post_init__(self) -> None:
        self.accuracies = [row["validation_accuracy"] for row in self._validated()]

    def record(self, seen: Mapping[str, float], network: nn.Module) -> None:
        self.history.append({"step": self.step, **seen})
        if (accuracy := seen.get("validation_accuracy")) is None:
            return
        if accuracy > max(self.accuracies, default=-1):
            self.best = {name: t.to("cpu", copy=True) for name, t in network.state_dict().items()}
        self.accuracies.append(accuracy)

    @property
    def kept_step(self) -> int:
        """The step whose weights the network ends with."""
        best = max(self._validated(), key=lambda row: row["validation_accuracy"], default=None)
        return int(best["step"]) if best else self.step

    def _validated(self) -> list[dict[str, float]]:
        return [row for row in self.history if "validation_accuracy" in row]


def serialised(tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return bytes(safetensors.torch.save(plain, metadata))


def _under(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): tensor for k, tensor in tensors.items() if k.startswith(prefix)}


def save_state(
    path: Path, model: nn.Module, optimizer: Any, scaler: Any, progress: Progress
) -> None:
    """All that a half-finished run needs to go on, as one safetensors file."""
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    tensors |= {f"best/{name}": tensor for name, tensor in progress.best.items()}
    for index, parameter in enumerate(_parameters(optimizer)):
        moments = optimizer.state.get(parameter, {})
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
    record = {
        "format_version": _STATE_FORMAT,
        "step": progress.step,
        "history": progress.history,
        "scaler": scaler.state_dict() if scaler else None,
    }
    files.write_bytes(path, serialised(tensors, {"sightbench": json.dumps(record)}), durable=True)


def load_state(path: Path, model: nn.Module, optimizer: Any, scaler: Any) -> Progress:
    try:
        with safetensors.safe_open(path, "pt") as stored:
            record = json.loads(stored.metadata()["sightbench"])
            tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
        if record["format_version"] != _STATE_FORMAT:
            raise ValueError(f"it has format {record['format_version']}")
        model.load_state_dict(_under(tensors, "model/"))
    except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise SightbenchError(
            f"{path} cannot be resumed from ({first_line(error)}). Delete it to start afresh."
        ) from error
    for index, parameter in enumerate(_parameters(optimizer)):
        for name, tensor in _under(tensors, f"optimizer/{index}/").items():
            # Fused optimisers need their moments in the memory layout of the parameter.
            like = torch.empty_like(parameter) if tensor.shape == parameter.shape else None
            moved = tensor.to(parameter.device) if like is None else like.copy_(tensor)
            optimizer.state[parameter][name] = moved
    if scaler and record["scaler"]:
        scaler.load_state_dict(record["scaler"])
    return Progress(record["step"], record["history"], _under(tensors, "best/"))


def _parameters(optimizer: Any) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
