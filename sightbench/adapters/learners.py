"""The networks that `sightbench train` trains, and their checkpoints as models. Needs torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sightbench.adapters.backbones import Backbone
from sightbench.adapters.read_outs import BackboneModel, layer_names
from sightbench.baselines.cvr import MODELS
from sightbench.baselines.cvr.head import READ_OUT, Head
from sightbench.baselines.training.checkpoints import (
    TrainedModel,
    check_model,
    read_record,
    restore,
)
from sightbench.baselines.training.learner import NetworkLearner
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.models import ModelInfo
from sightbench.core.redaction import without_secrets

Load = Callable[[Any, Mapping[str, Any]], Any]
"""Gives the model for a name and its parameters."""


def load_checkpoint(folder: Path, parameters: Mapping[str, Any], load: Load) -> TrainedModel:
    """A checkpoint never chooses what code runs: a user's own class is named by the user."""
    record = read_record(folder)
    is_head = record.model.parameters.get("read_out") == READ_OUT
    allowed = {"backbone", "trust_remote_code"} if is_head else {"architecture"}
    recordable = without_secrets(dict(parameters))
    if unknown := recordable.keys() - allowed:
        raise SightbenchError(f"A checkpoint is trained already. Leave out {listed(unknown)}.")
    if record.moco:
        raise SightbenchError(
            f"{folder} holds a MoCo encoder, which cannot choose yet. Fine-tune it with: "
            f"sightbench train {record.model.name} --init {folder}"
        )
    if is_head:
        learner = _head_of(folder, record.model, parameters)
    elif name := str(parameters.get("architecture", "")):
        secret = {key: value for key, value in parameters.items() if key not in recordable}
        learner = as_learner(load(name, {**record.model.parameters, **secret}), name)
    elif record.model.name in {entry.name for entry in MODELS}:
        learner = load(record.model.name, {})
    else:
        raise SightbenchError(
            f"{folder} is a checkpoint of {record.model.name}, which is not a built-in model. "
            "Name its class with --param architecture=FILE.py:ClassName."
        )
    check_model(folder, learner)
    network = learner.new_network(record.joint, (), seed=0)
    restore(network, folder)
    return TrainedModel(learner, network, record)


def _head_of(folder: Path, model: ModelInfo, parameters: Mapping[str, Any]) -> NetworkLearner:
    """A head's checkpoint holds no weights of its backbone, only their digest."""
    source, commit = str(model.parameters.get("backbone")), model.revision or ""
    pinned = source if commit.startswith("sha256:") else f"{source}@{commit}"
    advice = (
        f"{folder} is a head on {source}. Name that with --param backbone=FOLDER_OR_HUB_ID, or in "
        "Python with backbone=sb.backbone(module)."
    )
    try:
        named = parameters.get("backbone", pinned)
        if isinstance(named, BackboneModel):
            backbone = named._backbone
        else:
            pretrained = model.parameters.get("pretrained") is True
            seed = 0 if pretrained else int(str(model.parameters.get("seed", 0)))
            trusted = parameters.get("trust_remote_code", False)
            backbone = Backbone(str(named), pretrained, trusted, seed)
        if layers := model.parameters.get("layers"):
            backbone = backbone.with_layers(layer_names(layers))
    except SightbenchError as error:
        raise SightbenchError(f"{error} {advice}") from error
    if backbone.fingerprint != model.parameters.get("backbone_sha256"):
        raise SightbenchError(f"The weights of {backbone.name} are not those it needs. {advice}")
    head = Head(_backbone=backbone)
    head.name = model.name
    return head


def as_learner(model: Any, name: str, rates: Mapping[str, Any] = {}) -> NetworkLearner:
    if isinstance(model, BackboneModel):
        head = Head(**rates, _backbone=model._backbone)
        head.parameters |= model.parameters
        return head
    if isinstance(model, NetworkLearner):
        return model
    if isinstance(model, TrainedModel):
        raise SightbenchError(
            f"{name} is a checkpoint. To train it further, run: "
            f"sightbench train {model.name} --init {name}"
        )
    raise SightbenchError(
        f"{name} is not a network that `sightbench train` trains. Use `sightbench run` for it, "
        "or make it a subclass of NetworkLearner."
    )
