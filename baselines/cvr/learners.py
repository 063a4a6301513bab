"""The five published CVR baselines, with their rates (Zerroug et al. 2022)."""

from __future__ import annotations

from dataclasses import dataclass

from torch import nn

from sightbench.baselines.cvr import networks
from sightbench.baselines.training.learner import NetworkLearner
from sightbench.baselines.training.moco import Recipe
from sightbench.loaders.cvr.sources import PANEL_SIZE


@dataclass
class Scl(NetworkLearner):
    learning_rate: float = 1e-3

    name = "scl"
    joint_patience = 30
    panel_size = PANEL_SIZE

    def build(self, joint: bool) -> nn.Module:
        return networks.SclNetwork(joint)


@dataclass
class SclResnet18(NetworkLearner):
    learning_rate: float = 5e-4

    name = "scl_resnet18"
    joint_patience = 30

    def build(self, joint: bool) -> nn.Module:
        return networks.SclNetwork(joint, resnet=True)


@dataclass
class Wren(NetworkLearner):
    weight_decay: float = 0.0

    name = "wren"
    joint_patience = 30
    panel_size = PANEL_SIZE

    def build(self, joint: bool) -> nn.Module:
        return networks.WrenNetwork(joint)


@dataclass
class Resnet50(NetworkLearner):
    name = "resnet50"
    not_transferred = ("task_embedding.", "head.")
    moco = Recipe(
        optimizer="lars",
        rate_per_256=0.6,
        batch_size=1536,
        weight_decay=1e-6,
        warm_up_share=0.1,
        temperature=1.0,
        projector_layers=2,
    )

    def build(self, joint: bool) -> nn.Module:
        return networks.SimilarityNetwork(networks.resnet50(), joint)


@dataclass
class VitSmall(NetworkLearner):
    learning_rate: float = 1e-5

    name = "vit_small"
    panel_size = PANEL_SIZE
    not_transferred = ("task_embedding.", "head.")
    moco = Recipe(
        optimizer="adamw",
        rate_per_256=1.5e-4,
        batch_size=1024,
        weight_decay=0.1,
        warm_up_share=0.4,
        temperature=0.2,
        projector_layers=3,
        predictor_ends_in_norm=True,
    )

    def build(self, joint: bool) -> nn.Module:
        return networks.SimilarityNetwork(networks.vit_small(), joint)
