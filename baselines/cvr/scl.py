"""The Scattering Compositional Learner (Wu et al. 2020), as CVR adapts it to four panels."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn

from sightbench.baselines.cvr.layers import TaskEmbedding, mlp, normalised

_ENCODED = 512
_RELATIONS = 5


def _residual_branch(inputs: int, width: int) -> nn.Sequential:
    hidden = 4 * width
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.LayerNorm(hidden), nn.ReLU(), nn.Linear(hidden, width)
    )


def _small_encoder() -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise((3, 16, 16, 32, 32, 32)):
        layers += [nn.Conv2d(before, after, 3, stride=2, padding=1), nn.BatchNorm2d(after)]
    return nn.Sequential(*layers[:-1], nn.Flatten())


class SclNetwork(nn.Module):
    """With `resnet`, the encoder is ResNet-18.

    The panels are related in the order in which they come. Training shuffles them at every use,
    so nothing in here needs to be random.
    """

    def __init__(self, joint: bool, resnet: bool = False) -> None:
        super().__init__()
        width, self.group, hidden = (128, 1, 256) if resnet else (80, 8, 128)
        self.embeds_early = resnet
        self.task_embedding = TaskEmbedding(joint)
        if resnet:
            import timm

            self.encoder = timm.create_model("resnet18", num_classes=0, zero_init_last=False)
        else:
            self.encoder = _small_encoder()
        self.projection = nn.Linear(_ENCODED + (self.task_embedding.width if resnet else 0), width)
        self.first_branch = _residual_branch(width, width)
        self.attributes = mlp(self.group, hidden, self.group)
        self.second_branch = _residual_branch(width + self.task_embedding.width, width)
        self.relations = mlp(5, 64, 23, _RELATIONS)
        self.score = nn.Linear(width * _RELATIONS, 1)

    def forward(self, panels: Tensor, tasks: Tensor) -> Tensor:
        features = self.encoder(normalised(panels)).unflatten(0, (-1, 4))
        if self.embeds_early:
            features = self.task_embedding(features, tasks)
        features = self.projection(features).relu()
        features = features + self.first_branch(features)
        features = self.attributes(features.unflatten(-1, (-1, self.group))).flatten(-2)
        features = features + self.second_branch(self.task_embedding(features, tasks))
        # (problems, candidate, feature, the four panels and then the candidate)
        context = features.transpose(1, 2)[:, None].expand(-1, 4, -1, -1)
        related = self.relations(torch.cat([context, features[..., None]], dim=-1))
        return self.score(related.flatten(-2)).squeeze(-1)
