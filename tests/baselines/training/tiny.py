"""Networks as a user would write them, small enough to train in a moment."""

import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from sightbench.baselines.cvr.networks import TaskEmbedding, normalised
from sightbench.baselines.training.learner import NetworkLearner
from sightbench.baselines.training.moco import Recipe


class Network(nn.Module):
    def __init__(self, joint, stochastic):
        super().__init__()
        self.encoder = nn.Sequential(
            nn.AvgPool2d(8),
            nn.Conv2d(3, 4, 3, stride=2, padding=1),
            nn.BatchNorm2d(4) if stochastic else nn.Identity(),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.encoder.num_features = 256
        self.task_embedding = TaskEmbedding(joint)
        self.mix = nn.Linear(256 + self.task_embedding.width, 16)
        self.head = nn.Sequential(nn.Dropout(0.2 if stochastic else 0), nn.Linear(16, 8))

    def forward(self, panels, tasks):
        features = self.encoder(normalised(panels)).unflatten(0, (-1, 4))
        embedded = self.head(self.mix(self.task_embedding(features, tasks)).tanh())
        return (embedded - embedded.mean(dim=1, keepdim=True)).square().sum(dim=-1)


@dataclass
class Tiny(NetworkLearner):
    learning_rate: float = 1e-2
    stochastic: bool = True

    name = "tiny"
    not_transferred = ("task_embedding.", "head.")
    moco = Recipe("adamw", 0.1, 16, 0.1, 0.1, 0.2, projector_layers=2, hidden=32, width=16)

    def build(self, joint):
        network = Network(joint, self.stochastic)
        network.register_forward_pre_hook(Witness())
        return network


class Witness:
    """Does what the environment asks: dies in a training step, or lists what is answered."""

    steps = 0

    def __call__(self, network, inputs):
        self.steps += network.training
        if str(self.steps) == os.environ.get("TINY_DIES_AT"):
            os.kill(os.getpid(), signal.SIGKILL)
        if not network.training and (folder := os.environ.get("TINY_LISTS_IN")):
            distinct = {panels.numpy().tobytes() for panels in inputs[0]}
            with Path(folder, f"answered-{os.environ['RANK']}").open("a") as listing:
                listing.writelines(f"{hash(panels)}\n" for panels in distinct)


@dataclass
class Fragile(Tiny):
    """In a grid's job, it fails as its `fault` says."""

    fault: str = "none"

    def build(self, joint):
        is_job = str(getattr(sys.stderr, "name", "")).endswith(".log")
        if is_job and self.fault == "bug":
            raise ZeroDivisionError("a bug in the model")
        if is_job and self.fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        return super().build(joint)
