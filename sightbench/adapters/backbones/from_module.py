"""Any torch module that is in memory. All work is done on a copy, so the user's stays as it is."""

from __future__ import annotations

import copy
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sightbench.adapters import devices
from sightbench.adapters.backbones.layers import Forward, Size, as_size
from sightbench.adapters.backbones.network import IMAGENET, Built, Network
from sightbench.adapters.backbones.weights import load_weights
from sightbench.adapters.repositories import first_line
from sightbench.core.errors import SightbenchError
from sightbench.core.files import StrPath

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


def _own_answers(module: nn.Module) -> list[object]:
    noise = np.random.default_rng(0).integers(0, 256, (2, 4, 128, 128, 3), np.uint8)
    calls = {"choose": (noise, "task_size"), "predict": (noise[0, 0, ..., 0] / np.float32(255), 32)}
    return [getattr(module, name)(*calls[name]) for name in calls if hasattr(module, name)]


def verified_copy(
    module: nn.Module,
    name: str,
    checkpoint: StrPath | None = None,
    weights_key: str | None = None,
    outputs: Callable[[nn.Module], object] = _own_answers,
) -> nn.Module:
    """A copy in evaluation mode that gives the original's `outputs`, and needs no part of it.

    The checkpoint is loaded into the copy. A module with `fit` keeps its mode, to be trained in.
    """
    module = unwrapped(module)
    parts = [part for part in module.modules() if not isinstance(part, torch.jit.ScriptModule)]

    def run(network: nn.Module, attributes: list[dict[str, Any]]) -> object:
        with _with_attributes(parts, attributes), devices.seeded(0), torch.no_grad():
            try:
                network.eval()
                return outputs(network)
            except Exception as error:  # A user's network may raise anything.
                return error

    def of_original() -> object:
        """It runs on copies of its attributes, so that it stays as it is."""
        memo = _uncopyable(module) | {id(part): part for part in parts}
        return run(module, copy.deepcopy([vars(part) for part in parts], memo))

    trial = _copied(module, name)
    if parts and not isinstance(expected := of_original(), Exception):
        got = run(trial, [{} for _ in parts])  # Any use of the emptied original fails.
        if isinstance(got, Exception) or (
            not _same(got, expected) and _same(of_original(), expected)
        ):
            raise SightbenchError(
                f"A copy of {name} does not give the outputs that it gives itself. Either it "
                "reaches its layers through a global or a container outside it, or copying drops "
                "some of its state. Let it reach its layers through self."
            )
    del trial  # The check may have changed it.
    module = _copied(module, name)
    if checkpoint is not None:
        load_weights(module, checkpoint, weights_key)
    if not hasattr(module, "fit"):
        module.eval()
    return module


@contextmanager
def _with_attributes(parts: list[nn.Module], attributes: list[dict[str, Any]]) -> Iterator[None]:
    with ExitStack() as restore:
        for part, others in zip(parts, attributes, strict=True):
            restore.callback(object.__setattr__, part, "__dict__", vars(part))
            object.__setattr__(part, "__dict__", others)
        yield


def _same(first: object, second: object) -> bool:
    with suppress(AssertionError, TypeError, ValueError):
        torch.testing.assert_close(first, second, rtol=1e-3, atol=1e-5, equal_nan=True)
        return True
    return False


def _uncopyable(module: nn.Module) -> dict[int, Any]:
    """A memo for `deepcopy`, with what refuses to be copied: a lock, or a result of autograd."""
    parts, memo = {id(part): part for part in module.modules()}, {}
    for part in parts.values():
        for key in vars(part).keys() - {"_parameters", "_buffers"}:
            try:
                copy.deepcopy(value := vars(part)[key], ChainMap({}, parts))  # type: ignore[arg-type]
            except (TypeError, RuntimeError):
                memo[id(value)] = value.detach().clone() if isinstance(value, Tensor) else value
    return memo


def _copied(module: nn.Module, name: str) -> nn.Module:
    """`deepcopy` shares functions, so their closures would go on using the original's layers."""
    memo = _uncopyable(module)

    def rebound(value: Any) -> Any:
        if isinstance(value, MethodType):
            return MethodType(value.__func__, rebound(value.__self__))
        if not isinstance(value, FunctionType):
            return memo.get(id(value), value)
        cells = tuple(map(rebound_cell, value.__closure__ or ()))
        defaults = tuple(map(rebound, value.__defaults__ or ()))
        function = FunctionType(value.__code__, value.__globals__, None, defaults, cells)
        function.__kwdefaults__, function.__dict__ = value.__kwdefaults__, vars(value)
        return function

    def rebound_cell(cell: CellType) -> CellType:
        if id(cell) not in memo:
            memo[id(cell)] = cell
            with suppress(ValueError):  # A variable may have no value yet.
                if (value := rebound(cell.cell_contents)) is not cell.cell_contents:
                    memo[id(cell)] = CellType(value)
        return memo[id(cell)]

    try:
        with devices.running(name):
            copied = copy.deepcopy(module, memo)
    except (TypeError, RuntimeError) as error:
        raise SightbenchError(
            f"{name} cannot be copied ({first_line(error)}). Build a new instance, load this one's "
            "state_dict into it, and give that."
        ) from error
    for original in memo[id(memo)]:  # All that was copied.
        holder = memo[id(original)]
        holder = holder if isinstance(holder, dict | list) else getattr(holder, "__dict__", {})
        for key, value in list(enumerate(holder) if isinstance(holder, list) else holder.items()):
            if isinstance(value, FunctionType) and (value.__closure__ or value.__defaults__):
                holder[key] = rebound(value)
    return copied


@torch.no_grad()
def with_random_weights(module: nn.Module, name: str, seed: int) -> nn.Module:
    """A copy that keeps none of the module's parameters, nor its batch statistics.

    Convolutions start as in torchvision and timm, since torch's own start makes a deep network's
    signal fade. A parameter that no layer resets is drawn with the mean and spread that it had.
    """
    fresh = _copied(module, name).cpu()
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


def first_pass(module: nn.Module, name: str, size: Size | None) -> tuple[Size, object]:
    """The size of image that it takes, and its output for noise of that size, in float32."""
    forward, _, stated = _as_it_runs(module.float(), name)
    device, errors = next(module.parameters(), torch.empty(0)).device, []
    for tried in (
        [size] if size else dict.fromkeys(map(as_size, filter(None, [stated, *_USUAL_SIDES])))
    ):
        noise = torch.randn(2, 3, *tried, generator=torch.Generator().manual_seed(0))
        try:
            with torch.no_grad():
                return tried, forward(noise.to(device))
        except Exception as error:  # A user's network may raise anything.
            errors.append((tried, error))
    tried, cause = errors[0]
    raise SightbenchError(
        f"{name} fails on a batch of images of shape {(2, 3, *tried)}: "
        f"{type(cause).__name__}: {first_line(cause)}. Its forward must take such a batch and "
        "nothing else. If it needs another size, give size as a side or as (height, width)."
    ) from cause


def network_of(module: nn.Module, name: str, mean: Any, std: Any, size: Size | None) -> Network:
    """`module` is our copy. What is not given is read off it, where its library records it."""
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise SightbenchError(
            f"{name} is TorchScript, whose layers cannot be read. Give the module it was made from."
        )
    module.eval()
    size, _ = first_pass(module, name, size)
    forward, known, _ = _as_it_runs(module, name)
    notes = () if known or mean is not None else (_ASSUMED,)
    mean, std = (known or IMAGENET) if mean is None and std is None else _checked(mean, std)
    if _is_grey(module):
        mean, std = (np.full(3, np.mean(values)) for values in (mean, std))
    weights = next(module.parameters(), torch.empty(0))
    device = devices.own_device() if weights.device.type == "cpu" else weights.device
    return Network(name, Built(module, forward, None, mean, std, size, None, None, notes, device))


def _is_grey(module: nn.Module) -> bool:
    return next((p.in_channels == 1 for p in module.modules() if isinstance(p, nn.Conv2d)), False)


def _as_it_runs(module: nn.Module, name: str) -> tuple[Forward, Any, Any]:
    """Its pass on RGB images, and where they are known, its normalisation and their size."""
    forward, normalisation, size = _as_its_library_runs_it(module, name)
    is_grey = _is_grey(module)

    def run(images: Tensor) -> object:
        if is_grey:
            images = (images * images.new_tensor(_LUMINANCE)[:, None, None]).sum(1, keepdim=True)
        with devices.seeded(0, images.device):  # Some networks add noise even when not training.
            return forward(images.contiguous())

    return run, normalisation, size


def _as_its_library_runs_it(module: Any, name: str) -> tuple[Forward, Any, Any]:
    transformers = sys.modules.get("transformers.modeling_utils")
    if transformers and isinstance(module, transformers.PreTrainedModel):
        from sightbench.adapters.backbones.from_transformers import in_memory

        return in_memory(module, name)
    config = getattr(module, "pretrained_cfg", None)
    if not config:
        side = getattr(module, "image_size", None)
        return module, None, side if isinstance(side, int) else None
    made_for = getattr(getattr(module, "patch_embed", None), "img_size", None)
    return module, (config["mean"], config["std"]), made_for or config["input_size"][1:]


def _checked(mean: Any, std: Any) -> tuple[np.ndarray, np.ndarray]:
    advice = "Give both, each as one number or three, for pixel values from 0 to 1."
    try:
        means, stds = (np.broadcast_to(np.ravel(each).astype(float), 3) for each in (mean, std))
    except (TypeError, ValueError):
        means = stds = np.full(3, np.nan)
    if not (np.all(np.abs(means) <= 1) and np.all((stds > 0) & (stds < np.inf))):
        raise SightbenchError(f"mean is {mean!r} and std is {std!r}. {advice}")
    return means, stds
