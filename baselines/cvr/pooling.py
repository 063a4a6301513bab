"""A backbone's maps of panels, pooled over the whole panel and over each region of ink.

The pooling is done on the network's device, so that the maps themselves are never copied or kept.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import ndimage

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.cvr.frozen import BLOCK
from sightbench.baselines.cvr.learning import Array
from sightbench.core.errors import SightbenchError
from sightbench.tracks.cvr.protocol import Panels

if TYPE_CHECKING:
    from torch import Tensor

_INK_BELOW = 224
_MOST_REGIONS, _LEAST_REGION_PX = 12, 4
_FINEST_PATCH_PX = 9
_ENLARGEMENT = 1.25
_TINY = 1e-12


class Pooled(NamedTuple):
    """One stage's response, less that to a blank panel. Every array starts with (problems, 4)."""

    means: Array
    maxima: Array
    quadrants: Array
    """Each channel's mean in each quarter of the panel."""
    centres: Array
    """Where each channel's energy lies, down and across."""
    energy: Array
    """A map of the root of the energy, over all channels."""
    moments: Array
    """The amount, the place and the spread of that energy."""
    regions: Array
    """(region, channel): the means under each region's ink, and zeros past the panel's last."""
    has_region: Array


def pool(backbone: Backbone, panels: Panels) -> list[Pooled]:
    """For each of the backbone's stages."""
    flat = panels.reshape(-1, *panels.shape[2:])
    blanks = backbone.tensors(_as_shown(backbone, np.full_like(flat[:1], 255)))
    owner, region, *pixel = _regions_of_ink(flat)
    count, blocks = region.max(initial=0) + 1, []
    for start in range(0, len(flat), 4 * BLOCK):
        shown = _as_shown(backbone, flat[start : start + 4 * BLOCK])
        own = slice(*np.searchsorted(owner, [start, start + len(shown)]))
        places = (np.array(pixel)[:, own] + 0.5) * shown.shape[1] / flat.shape[1]
        stages = []
        for maps, blank, stage in zip(
            backbone.tensors(shown), blanks, backbone.stages, strict=True
        ):
            shape = (len(shown), count, *maps.shape[2:])
            cell = (owner[own] - start, region[own], *(places // stage.stride).astype(int))
            ink = np.bincount(np.ravel_multi_index(cell, shape), minlength=math.prod(shape))
            stages.append(_pooled(maps - blank, maps.new_tensor(ink).view(len(shown), count, -1)))
        blocks.append(stages)
    pooled = [
        Pooled(*(_by_problem(parts) for parts in zip(*stage, strict=True)))
        for stage in zip(*blocks, strict=True)
    ]
    if not all(np.isfinite(stage.moments).all() for stage in pooled):
        raise SightbenchError(f"{backbone.name} gives NaN or infinite features. Check its weights.")
    return pooled


def _by_problem(blocks: tuple[Array, ...]) -> Array:
    return np.concatenate(blocks).reshape(-1, 4, *blocks[0].shape[1:])


def _as_shown(backbone: Backbone, images: Array) -> Array:
    """A network that starts from large patches gets the panels smoothly enlarged.

    It has no early layers to smooth an outline of one pixel, and its tokens then say more about the
    outline's steps than about the shape.
    """
    import torch

    patch = backbone.network.layers[0].stride
    if patch < _FINEST_PATCH_PX:
        return images
    side = math.ceil(_ENLARGEMENT * images.shape[1] / patch) * patch
    values = torch.tensor(images).permute(0, 3, 1, 2) / 255
    enlarged = torch.nn.functional.interpolate(values, side, mode="bilinear")
    return enlarged.permute(0, 2, 3, 1).numpy()


def _regions_of_ink(images: Array) -> tuple[Array, Array, Array, Array]:
    """For each pixel of ink: its image, its region there (the largest is 0), its row and column."""
    is_ink = np.minimum(np.minimum(images[..., 0], images[..., 1]), images[..., 2]) < _INK_BELOW
    pixels = np.flatnonzero(is_ink)
    within_an_image = np.pad(np.ones((1, 3, 3)), [(1, 1), (0, 0), (0, 0)])
    label = ndimage.label(is_ink, within_an_image)[0].ravel()[pixels] - 1
    image, row, column = np.unravel_index(pixels, is_ink.shape)
    sizes = np.bincount(label)
    owner = image[np.unique(label, return_index=True)[1]]
    rank = np.lexsort((-sizes, owner)).argsort() - np.searchsorted(owner, owner)
    kept = ((rank < _MOST_REGIONS) & (sizes >= _LEAST_REGION_PX))[label]
    return image[kept], rank[label[kept]], row[kept], column[kept]


def _pooled(maps: Tensor, ink: Tensor) -> list[Array]:
    """The fields of `Pooled`. `ink` counts each region's pixels in each cell."""
    import torch

    axes = [(torch.arange(n, device=maps.device) + 0.5) * 2 / n - 1 for n in maps.shape[2:]]
    places = torch.cartesian_prod(*axes).T
    quadrants = torch.nn.functional.one_hot(2 * (places[0] > 0) + (places[1] > 0), 4).T
    cells = maps.permute(0, 2, 3, 1).flatten(1, 2)
    squares = cells * cells
    energy = squares.sum(2)
    share = _shares(energy)
    centre = share @ places.T
    offsets = places - centre[..., None]
    down, both, _, across = ((offsets * share[:, None]) @ offsets.mT).flatten(1).T
    roundness = (down * across - both**2).clamp(min=0).sqrt() / (down + across + _TINY)
    amounts = [(each + _TINY).log() for each in (energy.sum(1), energy.amax(1))]
    fields = (
        cells.mean(1),
        cells.amax(1),
        (_shares(quadrants.float()) @ cells).flatten(1),
        (places @ squares / (squares.sum(1, keepdim=True) + _TINY)).flatten(1),
        energy.sqrt(),
        torch.stack([*amounts, *centre.T, down, across, both, down + across, roundness], 1),
        _shares(ink) @ cells,
        ink.sum(2) > 0,
    )
    return [field.cpu().numpy() for field in fields]


def _shares(weights: Tensor) -> Tensor:
    return weights / (weights.sum(-1, keepdim=True) + _TINY)
