"""MoCo-v3 (Chen, Xie and He 2021): two views of a panel are drawn together, without labels."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional

from sightbench.adapters.devices import image_layout, seeded
from sightbench.baselines.cvr.networks import normalised
from sightbench.baselines.training import loop
from sightbench.baselines.training.loop import Progress
from sightbench.core.errors import SightbenchError
from sightbench.core.stats import Floats
from sightbench.tracks.cvr.presets import Schedule
from sightbench.tracks.cvr.protocol import Problems

_NOISE_PER_VIEW = 8

_LEAST_AREA = 0.8
_SIGMAS = (0.1, 2.0)
_BLUR_RADIUS = 6
_FIRST_MOMENTUM = 0.99


def augmented(images: Tensor, noise: Tensor) -> Tensor:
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
    edge = 1 - 1 / images.shape[-1]  # As padding_mode="border", which MPS may lack.
    cropped = functional.grid_sample(images, grid.clamp(-edge, edge), align_corners=False)
    return _blurred(cropped, _SIGMAS[0] + (_SIGMAS[1] - _SIGMAS[0]) * blur)


def _blurred(images: Tensor, sigmas: Tensor) -> Tensor:
    offsets = torch.arange(-_BLUR_RADIUS, _BLUR_RADIUS + 1, device=images.device)
    kernels = (-0.5 * (offsets / sigmas[:, None]) ** 2).softmax(dim=1)
    kernels = kernels.repeat_interleave(images.shape[1], dim=0)
    planes = functional.pad(images, [_BLUR_RADIUS] * 4, mode="replicate").flatten(0, 1)[None]
    planes = functional.conv2d(planes, kernels[:, None, None, :], groups=len(kernels))
    planes = functional.conv2d(planes, kernels[:, None, :, None], groups=len(kernels))
    return planes.reshape(images.shape).contiguous(memory_format=image_layout(images.device))


@dataclass(frozen=True)
class Recipe:
    optimizer: Literal["lars", "adamw"]
    rate_per_256: float
    batch_size: int
    weight_decay: float
    warm_up_share: float
    temperature: float
    projector_layers: int
    predictor_ends_in_norm: bool = False
    hidden: int = 4096
    width: int = 256


class Lars(torch.optim.Optimizer):
    """You, Gitman and Ginsburg (2017). Biases and norms get neither decay nor a scaled rate."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> None:
        with torch.no_grad():
            for group in self.param_groups:
                for weights in (p for p in group["params"] if p.grad is not None):
                    update = weights.grad
                    if weights.ndim > 1:
                        update = update.add(weights, alpha=group["weight_decay"])
                        size, change = weights.norm(), update.norm()
                        update *= torch.where((size > 0) & (change > 0), 0.001 * size / change, 1)
                    state = self.state[weights]
                    if not state:
                        state["velocity"] = torch.zeros_like(weights)
                    weights.sub_(state["velocity"].mul_(0.9).add_(update), alpha=group["lr"])


def _head(inputs: int, layers: int, recipe: Recipe, last_norm: bool) -> nn.Sequential:
    parts: list[nn.Module] = []
    for before, after in pairwise([inputs, *[recipe.hidden] * (layers - 1)]):
        parts += [nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU()]
    parts.append(nn.Linear(recipe.hidden, recipe.width, bias=False))
    if last_norm:
        parts.append(nn.BatchNorm1d(recipe.width, affine=False))
    return nn.Sequential(*parts)


class Moco(loop.Objective):
    """Trains the network's `encoder`. `gather` joins a tensor's rows from every process."""

    def __init__(
        self,
        encoder: nn.Module,
        recipe: Recipe,
        schedule: Schedule,
        gather: Callable[[Tensor], Tensor],
        process: int,
    ) -> None:
        super().__init__()
        self.recipe, self.schedule, self.gather, self.process = recipe, schedule, gather, process
        self.network = encoder
        self.projector = _head(encoder.num_features, recipe.projector_layers, recipe, True)
        self.predictor = _head(recipe.width, 2, recipe, recipe.predictor_ends_in_norm)
        self.follower = copy.deepcopy(self._leader()).requires_grad_(False)

    def _leader(self) -> nn.Module:
        return nn.Sequential(self.network, self.projector)

    def optimizer(self) -> torch.optim.Optimizer:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        kind = Lars if self.recipe.optimizer == "lars" else torch.optim.AdamW
        return kind(trained, lr=self.rate(0), weight_decay=self.recipe.weight_decay)

    def rate(self, step: int) -> float:
        """Rises in a line, and then falls by a cosine."""
        peak = self.recipe.rate_per_256 * self.schedule.batch_size / 256
        share, warm = step / self.schedule.steps, self.recipe.warm_up_share
        return peak * (share / warm if share < warm else _cosine((share - warm) / (1 - warm)))

    def momentum(self, step: int) -> float:
        return 1 - (1 - _FIRST_MOMENTUM) * _cosine(step / self.schedule.steps)

    def before_step(self, step: int, optimizer: torch.optim.Optimizer) -> None:
        for group in optimizer.param_groups:
            group["lr"] = self.rate(step)
        pairs = zip(self.follower.parameters(), self._leader().parameters(), strict=True)
        with torch.no_grad():
            for following, leading in pairs:
                following.lerp_(leading, 1 - self.momentum(step))

    def forward(self, panels: Tensor, noise: Tensor) -> Tensor:
        with torch.autocast(panels.device.type, enabled=False):
            images = normalised(panels)
            views = [augmented(images, numbers) for numbers in noise.split(_NOISE_PER_VIEW, dim=1)]
        queries = [self.predictor(self.projector(self.network(each))) for each in views]
        with torch.no_grad():
            keys = [self.follower(each) for each in views]
        return self._contrast(queries[0], keys[1]) + self._contrast(queries[1], keys[0])

    def _contrast(self, queries: Tensor, keys: Tensor) -> Tensor:
        queries, keys = (nn.functional.normalize(each.float(), dim=1) for each in (queries, keys))
        temperature, count = self.recipe.temperature, len(queries)
        logits = (queries @ self.gather(keys).T).float() / temperature
        own = self.process * count + torch.arange(count, device=logits.device)
        return 2 * temperature * nn.functional.cross_entropy(logits, own)


def _cosine(share: float) -> float:
    return (1 + math.cos(math.pi * share)) / 2


def pretrain(
    encoder: nn.Module,
    recipe: Recipe,
    problems: Problems,
    schedule: Schedule,
    accelerator: Accelerator,
    *,
    seed: int = 0,
    **options: Any,
) -> Progress:
    """On the first panel of each problem that is not the odd one. `options` go to the loop."""
    processes = accelerator.num_processes
    if schedule.batch_size % processes or schedule.batch_size < 2 * processes:
        raise SightbenchError(
            f"MoCo cannot share a batch of {schedule.batch_size} among {processes} process(es). "
            f"Give a --batch-size that is a multiple of {processes}, and at least {2 * processes}."
        )

    def read(indices: loop.Indices, noise: Floats) -> tuple[Any, Any]:
        first = (problems.labels[indices] == 0).astype(int)
        return problems.one_panel(indices, first), noise.astype("float32")

    with seeded(seed + 1):
        objective = Moco(encoder, recipe, schedule, accelerator.gather, accelerator.process_index)
    if processes > 1 and accelerator.device.type == "cuda":
        objective = nn.SyncBatchNorm.convert_sync_batchnorm(objective)
    batches = loop.Batches(len(problems), read, whole=True)
    return loop.fit(objective, batches, schedule, accelerator, seed=seed, **options)
