"""All that a half-finished run needs to go on, as one safetensors file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from sightbench.core import files
from sightbench.core.errors import SightbenchError

FORMAT_VERSION = 1


@dataclass
class Progress:
    """`history` has a row each time the loss was looked at. `best` are the weights kept so far."""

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


def packed(tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return bytes(safetensors.torch.save(plain, metadata))


def part(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): tensor for k, tensor in tensors.items() if k.startswith(prefix)}


def save_state(
    path: Path, model: nn.Module, optimizer: Any, scaler: Any, progress: Progress
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    tensors |= {f"best/{name}": tensor for name, tensor in progress.best.items()}
    for index, parameter in enumerate(_parameters(optimizer)):
        moments = optimizer.state.get(parameter, {})
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
    record = {
        "format_version": FORMAT_VERSION,
        "step": progress.step,
        "history": progress.history,
        "scaler": scaler.state_dict() if scaler else None,
    }
    files.write_bytes(path, packed(tensors, {"sightbench": json.dumps(record)}), durable=True)


def load_state(path: Path, model: nn.Module, optimizer: Any, scaler: Any) -> Progress:
    try:
        with safetensors.safe_open(path, "pt") as stored:
            record = json.loads(stored.metadata()["sightbench"])
            tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
        if record["format_version"] != FORMAT_VERSION:
            raise ValueError(f"it has format {record['format_version']}")
        model.load_state_dict(part(tensors, "model/"))
    except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise SightbenchError(
            f"{path} cannot be resumed from ({cause}). Delete it to start this run again."
        ) from error
    for index, parameter in enumerate(_parameters(optimizer)):
        for name, tensor in part(tensors, f"optimizer/{index}/").items():
            # Fused optimisers need their moments in the memory layout of the parameter.
            like = torch.empty_like(parameter) if tensor.shape == parameter.shape else None
            moved = tensor.to(parameter.device) if like is None else like.copy_(tensor)
            optimizer.state[parameter][name] = moved
    if scaler and record["scaler"]:
        scaler.load_state_dict(record["scaler"])
    return Progress(record["step"], record["history"], part(tensors, "best/"))


def _parameters(optimizer: Any) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
