"""Any torch module that is in memory. All work is done on a copy, so the user's stays as it is."""

from __future__ import annotations

import copy
import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sightbench.adapters import devices
from sightbench.adapters.backbones.layers import Forward
from sightbench.adapters.backbones.network import IMAGENET, Built, Network
from sightbench.adapters.repositories import first_line
from sightbench.core.errors import SightbenchError

_USUAL_SIDES = (224, 256, 128, 96, 64, 32, 28, 112, 299, 384, 448, 512)
_LUMINANCE = (0.299, 0.587, 0.114)
_ASSUMED = (
    "Images were normalised as for ImageNet. If the network was trained otherwise, give its mean "
    "and std."
)


def unwrapped(module: nn.Module) -> nn.Module:
    """The network inside `torch.compile`, `DataParallel` and `DistributedDataParallel`."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    return unwrapped(module._orig_mod) if hasattr(module, "_orig_mod") else module


def default_name(module: nn.Module) -> str:
    module = unwrapped(module)
    return getattr(module, "pretrained_cfg", {}).get("architecture") or type(module).__name__


def snapshot(module: nn.Module, name: str) -> nn.Module:
    """A copy in float32."""
    module = unwrapped(module)
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise SightbenchError(
            f"{name} is TorchScript, whose layers cannot be read. Give the module it was made from."
        )
    # Weight normalisation and kept activations are results of autograd, which refuse to be copied.
    results = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    try:
        with devices.memory_errors(name):
            return copy.deepcopy(module, results).float().eval()
    except (TypeError, RuntimeError) as error:
        raise SightbenchError(
            f"{name} cannot be copied ({first_line(error)}). Build a new instance, load this one's "
            "state_dict into it, and give that."
        ) from error


@torch.no_grad()
def with_random_weights(module: nn.Module, name: str, seed: int) -> nn.Module:
    """A copy that keeps none of the module's parameters, nor its batch statistics.

    Convolutions start as in torchvision and timm, since torch's own start makes a deep network's
    signal fade. A parameter that no layer resets is drawn with the mean and spread that it had.
    """
    fresh = snapshot(module, name).cpu()
    moments = [(each, each.mean(), each.std(correction=0)) for each in fresh.parameters()]
    for weights, _, _ in moments:
        weights.fill_(torch.nan)
    with devices.seeded(seed):
        for part in reversed(list(fresh.modules())):
            if isinstance(part, nn.Conv2d):
                nn.init.kaiming_normal_(part.weight)
                if part.bias is not None:
                    part.bias.zero_()
            elif hasattr(part, "reset_parameters"):
                part.reset_parameters()
        for weights, mean, spread in moments:
            if weights.isnan().any():
                weights.normal_(mean, spread)
    return fresh


def network_of(module: nn.Module, name: str, mean: Any, std: Any, size: int | None) -> Network:
    """`module` is a `snapshot`. What is not given is read off it, where its library records it."""
    forward, known, side = _as_its_library_runs_it(module, name)
    notes = () if known or mean is not None else (_ASSUMED,)
    mean, std = (known or IMAGENET) if mean is None and std is None else _checked(mean, std)
    weights = next(module.parameters(), torch.empty(0))
    device = devices.own_device() if weights.device.type == "cpu" else weights.device
    first = next((part for part in module.modules() if isinstance(part, nn.Conv2d)), None)
    grey = torch.tensor(_LUMINANCE, device=device)[:, None, None]
    if is_grey := first is not None and first.in_channels == 1:
        mean, std = (np.full(3, np.mean(values)) for values in (mean, std))

    def run(images: Tensor) -> object:
        images = (images * grey).sum(1, keepdim=True) if is_grey else images
        with devices.seeded(0, device):  # Some networks add noise even when not training.
            return forward(images.contiguous())

    errors = []
    for tried in [size] if size else dict.fromkeys(filter(None, [side, *_USUAL_SIDES])):
        built = Built(module, run, None, mean, std, tried, None, None, notes, device)
        try:
            return Network(name, built)
        except SightbenchError:
            raise
        except Exception as error:  # A user's network may raise anything.
            errors.append((tried, error))
    tried, cause = errors[0]
    raise SightbenchError(
        f"{name} fails on a batch of images of shape (2, 3, {tried}, {tried}): "
        f"{type(cause).__name__}: {first_line(cause)}. Its forward must take such a batch and "
        "nothing else. If it needs another size, give the side in pixels as size."
    ) from cause


def _as_its_library_runs_it(module: Any, name: str) -> tuple[Forward, Any, int | None]:
    """Its pass, and where they are known, its normalisation and the side of its images."""
    transformers = sys.modules.get("transformers.modeling_utils")
    if transformers and isinstance(module, transformers.PreTrainedModel):
        from sightbench.adapters.backbones.from_transformers import in_memory

        return in_memory(module, name)
    config = getattr(module, "pretrained_cfg", None)
    if not config:
        side = getattr(module, "image_size", None)
        return module, None, side if isinstance(side, int) else None
    made_for = getattr(getattr(module, "patch_embed", None), "img_size", None)
    return module, (config["mean"], config["std"]), (made_for or config["input_size"])[-1]


def _checked(mean: Any, std: Any) -> tuple[np.ndarray, np.ndarray]:
    advice = "Give both, each as one number or three, for pixel values from 0 to 1."
    try:
        means, stds = (np.broadcast_to(np.ravel(each).astype(float), 3) for each in (mean, std))
    except (TypeError, ValueError):
        means = stds = np.full(3, np.nan)
    if not (np.all(np.abs(means) <= 1) and np.all((stds > 0) & (stds < np.inf))):
        raise SightbenchError(f"mean is {mean!r} and std is {std!r}. {advice}")
    return means, stds
