"""MoCo's augmentations, on a whole batch at once and on its device. No colour changes."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

NOISE_PER_VIEW = 8

_LEAST_AREA = 0.8
_SIGMAS = (0.1, 2.0)
_BLUR_RADIUS = 6


def view(images: Tensor, noise: Tensor) -> Tensor:
    """A resized crop, a flip, some quarter-turns and a blur of (n, channels, side, side) images.

    `noise` has a row of uniform numbers for each image, which alone decide its view.
    """
    area, aspect, across, down, flip, turns, blur, _ = noise.T
    area = _LEAST_AREA + (1 - _LEAST_AREA) * area
    # The crop has to fit, which at these areas is a tighter limit than the usual 3/4 to 4/3.
    ratio = area ** (1 - 2 * aspect)
    size = torch.stack([area * ratio, area / ratio], dim=1).sqrt()
    centre = (2 * torch.stack([across, down], dim=1) - 1) * (1 - size)
    angle = (4 * turns).floor() * math.pi / 2
    cos, sin, mirror = angle.cos().round(), angle.sin().round(), torch.where(flip < 0.5, 1, -1)
    turned = torch.stack([cos * mirror, -sin * mirror, sin, cos], dim=1).unflatten(1, (2, 2))
    transform = torch.cat([size[:, :, None] * turned, centre[:, :, None]], dim=2)
    grid = functional.affine_grid(transform, list(images.shape), align_corners=False)
    cropped = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    return _blurred(cropped, _SIGMAS[0] + (_SIGMAS[1] - _SIGMAS[0]) * blur)


def _blurred(images: Tensor, sigmas: Tensor) -> Tensor:
    offsets = torch.arange(-_BLUR_RADIUS, _BLUR_RADIUS + 1, device=images.device)
    kernels = (-0.5 * (offsets / sigmas[:, None]) ** 2).softmax(dim=1)
    kernels = kernels.repeat_interleave(images.shape[1], dim=0)
    planes = functional.pad(images, [_BLUR_RADIUS] * 4, mode="replicate").flatten(0, 1)[None]
    planes = functional.conv2d(planes, kernels[:, None, None, :], groups=len(kernels))
    planes = functional.conv2d(planes, kernels[:, None, :, None], groups=len(kernels))
    return planes.reshape(images.shape).contiguous(memory_format=torch.channels_last)
