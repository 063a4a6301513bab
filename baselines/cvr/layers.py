"""What the CVR networks share.

A network maps panels, (problems, 4, height, width, 3) from 0 to 255, and each problem's task
number to scores, (problems, 4).
"""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn

from sightbench.loaders.cvr.registry import TASK_NAMES

_EMBEDDING_WIDTH = 64
_MEAN, _SD = 0.9, 0.1


def normalised(pixels: Tensor) -> Tensor:
    """Images of shape (..., height, width, 3), from 0 to 255, as one batch for a convolution."""
    images = pixels.flatten(0, -4).permute(0, 3, 1, 2).to(torch.float32, copy=True)
    return images.sub_(255 * _MEAN).div_(255 * _SD)


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with ReLU between them."""
    layers = [(nn.Linear(a, b), nn.ReLU(inplace=True)) for a, b in pairwise(widths)]
    return nn.Sequential(*[layer for pair in layers for layer in pair][:-1])


class TaskEmbedding(nn.Module):
    """Appends a problem's task to each of its panels' features, if training is joint.

    Rows go by the tasks' official numbers, whichever of them are trained.
    """

    def __init__(self, joint: bool) -> None:
        super().__init__()
        self.width = _EMBEDDING_WIDTH if joint else 0
        self.table = nn.Embedding(len(TASK_NAMES), self.width) if joint else None

    def forward(self, features: Tensor, tasks: Tensor) -> Tensor:
        if self.table is None:
            return features
        rows = self.table(tasks).to(features.dtype)
        return torch.cat([features, rows[:, None].expand(-1, features.shape[1], -1)], dim=-1)

    def keep_only(self, tasks: list[int]) -> None:
        """Zero the other rows, so that a task that is never trained on adds no noise."""
        if self.table is not None:
            self.table.weight.data[[row not in tasks for row in range(len(TASK_NAMES))]] = 0
