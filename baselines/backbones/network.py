"""A loaded network, whichever library it is from, and how its layers become feature maps."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sightbench.baselines.devices import device_kind, memory_errors
from sightbench.core.errors import SightbenchError

_STAGES = 4
_CONVOLUTIONAL_TILE = 1024
_MOST_EXTRA_TOKENS = 16


@dataclass(frozen=True)
class Built:
    """What a library hands over. `layers` gives every layer's output, in the library's shapes."""

    module: nn.Module
    layers: Callable[[Tensor], Sequence[Tensor]]
    mean: Sequence[float]
    sd: Sequence[float]
    """Both for values from 0 to 1."""
    side: int
    """The side of the images that it was made for."""
    architecture: object
    """Plain data that decides what it computes from its weights."""
    revision: str | None = None
    notes: tuple[str, ...] = ()


class _Layer(NamedTuple):
    position: int
    layout: Literal["channels first", "channels last", "tokens"]
    stride: int
    channels: int


class Network:
    """Strides and the sizes that it takes are found by trying it, since few models state them."""

    def __init__(self, name: str, built: Built) -> None:
        self.name, self.built = name, built
        mean, sd = (np.array(values, np.float32) for values in (built.mean, built.sd))
        content = hashlib.sha256(mean.tobytes() + sd.tobytes())
        for tensor in built.module.state_dict().values():
            content.update(tensor.numpy().tobytes())
        self.fingerprint = content.hexdigest()
        self.device = torch.device(device_kind())
        self._mean, self._sd = (torch.as_tensor(v, device=self.device) for v in (mean, sd))
        with memory_errors(name):
            built.module.eval().to(self.device)
        self.layers = _stages(name, self._outputs(self._blank(built.side, built.side)), built.side)
        self.step = math.lcm(*(layer.stride for layer in self.layers))
        self.takes_any_size = self._takes_other_sizes()
        attends = any("attention" in type(part).__name__.lower() for part in built.module.modules())
        side = built.side if attends or not self.takes_any_size else _CONVOLUTIONAL_TILE
        self.tile = side // self.step * self.step

    def maps(self, images: np.ndarray, last_only: bool = False) -> list[Tensor]:
        """From (n, height, width, 3) of a size that it takes, each stage as (n, channels, h, w)."""
        outputs = self._outputs(images)
        wanted = self.layers[-1:] if last_only else self.layers
        return [_as_map(outputs[layer.position], layer, images.shape[1:3]) for layer in wanted]

    def normalised(self, images: np.ndarray) -> Tensor:
        values = torch.tensor(images, dtype=torch.float32, device=self.device)
        if images.dtype == np.uint8:
            values /= 255
        return values.sub_(self._mean).div_(self._sd).permute(0, 3, 1, 2)

    def _outputs(self, images: np.ndarray) -> Sequence[Tensor]:
        with torch.inference_mode(), memory_errors(self.name):
            return self.built.layers(self.normalised(images))

    def _blank(self, height: int, width: int) -> np.ndarray:
        return np.zeros((1, height, width, 3), np.uint8)

    def _takes_other_sizes(self) -> bool:
        # transformers' Swin shrinks its windows for good when it meets a small image.
        settings = [(part, dict(vars(part))) for part in self.built.module.modules()]
        try:
            for rows, columns in ((1, 1), (3, 5)):
                self.maps(self._blank(rows * self.step, columns * self.step))
        except (AssertionError, RuntimeError, ValueError):
            for part, before in settings:
                vars(part).update(before)
            return False
        return True


def _stages(name: str, outputs: Sequence[Tensor], side: int) -> tuple[_Layer, ...]:
    """The last layer at each of the four largest strides, or four even depths at one stride."""
    layers = [layer for at, output in enumerate(outputs) if (layer := _layer(at, output, side))]
    if not layers:
        raise SightbenchError(
            f"{name} gives no feature maps: its layers keep no places of the image. "
            "Wrap it in a class of your own, and name that as FILE.py:ClassName."
        )
    by_stride = {layer.stride: layer for layer in layers}
    if len(by_stride) > 1:
        return tuple(by_stride[stride] for stride in sorted(by_stride))[-_STAGES:]
    depths = {math.ceil(len(layers) * part / _STAGES) for part in range(1, _STAGES + 1)}
    return tuple(layers[depth - 1] for depth in sorted(depths))


def _layer(position: int, output: Tensor, side: int) -> _Layer | None:
    shape = output.shape[1:]
    if len(shape) == 3 and shape[1] == shape[2]:
        return _Layer(position, "channels first", _stride(side, shape[1]), shape[0])
    if len(shape) == 3 and shape[0] == shape[1]:
        return _Layer(position, "channels last", _stride(side, shape[0]), shape[2])
    if len(shape) == 2:
        for cells in range(math.isqrt(shape[0]), 1, -1):
            if shape[0] - cells**2 <= _MOST_EXTRA_TOKENS and side // (side // cells) == cells:
                return _Layer(position, "tokens", side // cells, shape[1])
    return None


def _stride(side: int, cells: int) -> int:
    """Convolutions without padding lose cells at the edges, and their strides are powers of two."""
    return side // cells if side % cells == 0 else 2 ** round(math.log2(side / cells))


def _as_map(output: Tensor, layer: _Layer, size: Sequence[int]) -> Tensor:
    rows, columns = (side // layer.stride for side in size)
    if layer.layout == "tokens":  # Class and register tokens come first.
        output = output[:, -rows * columns :].unflatten(1, (rows, columns))
    if layer.layout != "channels first":
        output = output.permute(0, 3, 1, 2)
    if output.shape[2:] != (rows, columns):
        output = nn.functional.interpolate(output, (rows, columns), mode="bilinear")
    return output
