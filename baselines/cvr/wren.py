"""The Wild Relation Network (Barrett et al. 2018), as CVR adapts it to four panels."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from sightbench.baselines.cvr.layers import TaskEmbedding, mlp, normalised

_CHANNELS = 32
_ENCODED = 1568
_WIDTH = 256


class WrenNetwork(nn.Module):
    def __init__(self, joint: bool) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before in (3, _CHANNELS, _CHANNELS, _CHANNELS):
            convolution = nn.Conv2d(before, _CHANNELS, 3, stride=2)
            layers += [convolution, nn.BatchNorm2d(_CHANNELS), nn.ReLU(inplace=True)]
        self.encoder = nn.Sequential(*layers, nn.Flatten())
        self.task_embedding = TaskEmbedding(joint)
        self.projection = nn.Linear(_ENCODED + self.task_embedding.width, _WIDTH)
        self.relations = nn.Sequential(*mlp(2 * _WIDTH, 512, 512, 512, _WIDTH), nn.ReLU())
        self.score = nn.Sequential(
            *mlp(_WIDTH, _WIDTH, _WIDTH), nn.ReLU(), nn.Dropout(0.5), nn.Linear(_WIDTH, 1)
        )

    def forward(self, panels: Tensor, tasks: Tensor) -> Tensor:
        encoded = self.encoder(normalised(panels)).unflatten(0, (-1, 4))
        features = self.projection(self.task_embedding(encoded, tasks))
        first, second = torch.broadcast_tensors(features[:, :, None], features[:, None])
        pairs = self.relations(torch.cat([first, second], dim=-1)).float()
        # A candidate's 24 pairs are all 16 and, once more, its own row and column of them. So 16
        # passes a problem give the sums for which the definition has 96.
        summed = pairs.sum(dim=(1, 2))[:, None] + pairs.sum(dim=2) + pairs.sum(dim=1)
        return self.score(summed).squeeze(-1)
