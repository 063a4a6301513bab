"""ResNet-50 and ViT-small, which encode each panel alone and pick the least similar."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from sightbench.baselines.cvr.layers import TaskEmbedding, mlp, normalised
from sightbench.loaders.cvr.sources import PANEL_SIZE

_PATCH = 16
_VIT_WIDTH = 384


def oddness(embedded: Tensor) -> Tensor:
    """Minus each panel's summed cosine similarity to all four, from (problems, 4, width)."""
    unit = nn.functional.normalize(embedded.float(), dim=-1)
    return -(unit * unit.sum(dim=1, keepdim=True)).sum(dim=-1)


class SimilarityNetwork(nn.Module):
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
