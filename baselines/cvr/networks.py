"""The networks of the CVR paper (Zerroug et al. 2022).

Each maps panels, (problems, 4, height, width, 3) from 0 to 255, and each problem's task number to
scores, (problems, 4).
"""

from __future__ import annotations

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from sightbench.adapters.devices import image_layout
from sightbench.loaders.cvr.registry import TASK_NAMES
from sightbench.loaders.cvr.sources import PANEL_SIZE

_EMBEDDING_WIDTH = 64
_MEAN, _SD = 0.9, 0.1
_SCL_ENCODED, _SCL_RELATIONS = 512, 5
_WREN_ENCODED = 1568
_PATCH, _VIT_WIDTH = 16, 384


def normalised(pixels: Tensor) -> Tensor:
    """Images of shape (..., height, width, 3), from 0 to 255, as one batch for a convolution."""
    images = pixels.flatten(0, -4).permute(0, 3, 1, 2).to(torch.float32, copy=True)
    images = images.sub_(255 * _MEAN).div_(255 * _SD)
    return images.contiguous(memory_format=image_layout(images.device))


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
    """The Scattering Compositional Learner (Wu et al. 2020). With `resnet`, it is on a ResNet-18.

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
        encoded = _SCL_ENCODED + (self.task_embedding.width if resnet else 0)
        self.projection = nn.Linear(encoded, width)
        self.first_branch = _residual_branch(width, width)
        self.attributes = mlp(self.group, hidden, self.group)
        self.second_branch = _residual_branch(width + self.task_embedding.width, width)
        self.relations = mlp(5, 64, 23, _SCL_RELATIONS)
        self.score = nn.Linear(width * _SCL_RELATIONS, 1)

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


class WrenNetwork(nn.Module):
    """The Wild Relation Network (Barrett et al. 2018)."""

    def __init__(self, joint: bool) -> None:
        super().__init__()
        channels, width = 32, 256
        layers: list[nn.Module] = []
        for before in (3, channels, channels, channels):
            convolution = nn.Conv2d(before, channels, 3, stride=2)
            layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
        self.encoder = nn.Sequential(*layers, nn.Flatten())
        self.task_embedding = TaskEmbedding(joint)
        self.projection = nn.Linear(_WREN_ENCODED + self.task_embedding.width, width)
        self.relations = nn.Sequential(*mlp(2 * width, 512, 512, 512, width), nn.ReLU())
        self.score = nn.Sequential(
            *mlp(width, width, width), nn.ReLU(), nn.Dropout(0.5), nn.Linear(width, 1)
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


def oddness(embedded: Tensor) -> Tensor:
    """Minus each panel's summed cosine similarity to all four, from (problems, 4, width)."""
    unit = nn.functional.normalize(embedded.float(), dim=-1)
    return -(unit * unit.sum(dim=1, keepdim=True)).sum(dim=-1)


class SimilarityNetwork(nn.Module):
    """Encodes each panel alone, and picks the least similar."""

    def __init__(self, encoder: nn.Module, joint: bool) -> None:
        super().__init__()
        self.encoder = encoder
        self.task_embedding = TaskEmbedding(joint)
        self.head = mlp(encoder.num_features + self.task_embedding.width, 2048, 128)

    def forward(self, panels: Tensor, tasks: Tensor) -> Tensor:
        features = self.encoder(normalised(panels)).unflatten(0, (-1, 4))
        return oddness(self.head(self.task_embedding(features, tasks)))


def resnet50() -> nn.Module:
    import timm

    # timm alone would start each block's last batch norm at zero, which torchvision's does not.
    return timm.create_model("resnet50", num_classes=0, zero_init_last=False)


def vit_small() -> nn.Module:
    """MoCo-v3's ViT-small: 12 heads, with the positions and the patch projection frozen."""
    import timm

    vit = timm.create_model(
        "vit_small_patch16_224", img_size=PANEL_SIZE, num_heads=12, num_classes=0
    )
    for name, layer in vit.named_modules():
        if isinstance(layer, nn.Linear):
            # Queries, keys and values share a matrix, and each is initialised as if alone.
            for weight in layer.weight.data.chunk(3 if name.endswith("qkv") else 1):
                nn.init.xavier_uniform_(weight)
            nn.init.zeros_(layer.bias)
    bound = math.sqrt(6 / (3 * _PATCH**2 + _VIT_WIDTH))
    nn.init.uniform_(vit.patch_embed.proj.weight, -bound, bound)
    nn.init.zeros_(vit.patch_embed.proj.bias)
    vit.patch_embed.requires_grad_(False)
    vit.pos_embed = nn.Parameter(_sine_cosine(PANEL_SIZE // _PATCH)[None], requires_grad=False)
    return vit


def _sine_cosine(side: int) -> Tensor:
    """A row for the class token, which is zero, and one for each patch."""
    quarter = _VIT_WIDTH // 4
    frequencies = 10_000.0 ** (-torch.arange(quarter) / quarter)
    places = torch.cartesian_prod(torch.arange(side), torch.arange(side))
    angles = places[:, :, None] * frequencies
    waves = torch.cat([angles.sin(), angles.cos()], dim=-1).flatten(1)
    return torch.cat([torch.zeros(1, _VIT_WIDTH), waves])
