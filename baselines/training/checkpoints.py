"""Checkpoints: a folder with the weights as safetensors, their record and a model card."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
import yaml
from numpy.typing import NDArray
from pydantic import Field, JsonValue, field_validator
from torch import Tensor, nn

from sightbench.adapters.devices import device_kind
from sightbench.adapters.repositories import RECORD, WEIGHTS
from sightbench.baselines.training import loop
from sightbench.baselines.training.learner import NetworkLearner, scores
from sightbench.baselines.training.loop import serialised
from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed, placed
from sightbench.core.models import ModelInfo, describe
from sightbench.core.options import Typed, checked
from sightbench.core.version import VERSION
from sightbench.tracks.cvr.protocol import Panels
from sightbench.tracks.cvr.submissions import CvrProtocol

FORMAT_VERSION = 1


class Record(Typed):
    """How the weights came about. With `moco`, only the encoder has been trained, on no labels."""

    format_version: int
    model: ModelInfo
    protocol: CvrProtocol
    tasks: tuple[str, ...] = Field(min_length=1)
    train_size: int = Field(ge=1)
    moco: bool = False
    settings: dict[str, JsonValue] = {}
    kept_step: int = 0
    history: tuple[dict[str, float], ...] = ()
    weights_sha256: str = ""
    package_version: str = VERSION

    @field_validator("format_version")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(f"this release reads format {FORMAT_VERSION}. Upgrade sightbench")
        return version

    @property
    def joint(self) -> bool:
        return self.protocol.training == "joint"


def write_checkpoint(folder: Path, network: nn.Module, record: Record) -> None:
    weights = serialised(network.state_dict(), {"format": "pt"})
    record = record.model_copy(update={"weights_sha256": files.digest(weights)})
    contents = {
        WEIGHTS: weights,
        RECORD: record.model_dump_json().encode(),
        "README.md": _card(record),
    }
    with files.whole_folder(folder) as draft:
        for name, content in contents.items():
            try:
                files.write_bytes(draft / name, content, durable=True)
            except SightbenchError as error:  # So that the message names the folder, not its draft.
                raise error.__cause__ or error from None


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    content = files.read_bytes(path)
    try:
        with placed(path):
            return checked(Record, json.loads(content), "checkpoint field")
    except ValueError:
        raise SightbenchError(f"{path} is damaged. Copy the checkpoint again.") from None


def check_model(folder: Path, learner: NetworkLearner) -> Record:
    record, name = read_record(folder), describe(learner).name
    if record.model.name != name:
        raise SightbenchError(
            f"{folder} is a checkpoint of {record.model.name}, not of {name}. "
            f"Name a checkpoint of {name}, or use it with {record.model.name}."
        )
    return record


def read_weights(folder: Path) -> dict[str, Tensor]:
    content = files.read_bytes(folder / WEIGHTS)
    try:
        if files.digest(content) == read_record(folder).weights_sha256:
            return dict(safetensors.torch.load(content))
    except safetensors.SafetensorError:
        pass
    raise SightbenchError(
        f"{folder / WEIGHTS} is damaged, or is not the file that {RECORD} describes. Copy the "
        "checkpoint again, or delete its folder to train it again."
    )


def restore(network: nn.Module, folder: Path, except_for: tuple[str, ...] = ()) -> None:
    """Give a network a checkpoint's weights, but for those whose names start in these ways.

    Between an individual and a joint network, the layer that takes the task embedding differs in
    its last inputs. Those start at zero or are dropped.
    """
    stored, own = read_weights(folder), network.state_dict()
    for name in (name for name in own if not name.startswith(except_for)):
        tensor = stored.get(name)
        if except_for and tensor is not None and tensor.ndim == own[name].ndim == 2:
            tensor = nn.functional.pad(tensor, (0, own[name].shape[1] - tensor.shape[1]))
        if tensor is None or tensor.shape != own[name].shape:
            raise SightbenchError(
                f"{folder / WEIGHTS} has no weights that fit {name!r}, so it is from another "
                "network. Use it with the model that it was trained as."
            )
        own[name] = tensor
    network.load_state_dict(own)


@dataclass(eq=False)
class TrainedModel:
    """A checkpoint as a CVR model. It tells the track what it was trained on."""

    _learner: NetworkLearner
    _network: nn.Module
    _record: Record

    def __post_init__(self) -> None:
        record = self._record
        self._network = loop.place(self._network, torch.device(device_kind()))
        self.name, self.parameters = record.model.name, record.model.parameters
        self.revision = record.weights_sha256[:12]
        self.trained_on = listed(record.tasks, most=9)
        # To a later test, a curriculum is pretraining like any other.
        own = record.protocol
        had_curriculum = own.curriculum != "none"
        validated = any("validation_accuracy" in row for row in record.history)
        protocol = CvrProtocol(
            training=own.training,
            weights="pretrained" if had_curriculum and own.weights == "scratch" else own.weights,
            preset=own.preset,
            extra_labels=own.extra_labels or had_curriculum or validated,
        )
        self.cvr_training = (protocol, record.train_size)

    def choose(self, panels: Panels, task: str) -> NDArray[np.float32]:
        self._learner.check_panel_size(panels.shape[2])
        tasks = self._learner.numbers([task] * len(panels), self._record.joint)
        return scores(self._network, self._learner._inputs(panels), tasks)


def _card(record: Record) -> bytes:
    header = {"library_name": "sightbench", "tags": ["sightbench", "cvr", "visual-reasoning"]}
    accuracies = [r["validation_accuracy"] for r in record.history if "validation_accuracy" in r]
    facts = {
        "tasks": listed(record.tasks, most=9),
        "problems a task": f"{record.train_size:,}",
        **record.protocol.model_dump(exclude={"extra_labels"}),
        **record.model.parameters,
        **record.settings,
        "weights from step": record.kept_step,
        **({"validation accuracy": f"{max(accuracies):.3f}"} if accuracies else {}),
        "sightbench": record.package_version,
    }
    what = "picks the odd one of four panels"
    use = "sightbench run FOLDER_OR_HUB_ID --track cvr --config TASK"
    if record.moco:
        what = "is an encoder, pretrained by MoCo-v3 on panels"
        use = f"sightbench train {record.model.name} --init FOLDER_OR_HUB_ID --config TASK"
    lines = [
        f"---\n{yaml.safe_dump(header)}---\n\n# {record.model.name} for CVR\n",
        f"This network {what} of the Compositional Visual Reasoning tasks (Zerroug et al. 2022). "
        "It has seen only these line drawings, and is meant for research on them.\n",
        f"    {use}\n\n| Training | |\n|---|---|",
        *(f"| {name.replace('_', ' ')} | {value} |" for name, value in facts.items()),
    ]
    return "\n".join([*lines, ""]).encode()
