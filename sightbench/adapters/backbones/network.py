"""A loaded network, whichever library it is from, and its feature maps of a batch."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sightbench.adapters import devices
from sightbench.adapters.backbones.layers import (
    TRACED_IMAGES,
    Forward,
    Layer,
    Trace,
    as_map,
    layer_of,
    stages_among,
)
from sightbench.core.errors import SightbenchError, listed

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_CONVOLUTIONAL_TILE = 1024
_NAMES_LISTED = 40


@dataclass(frozen=True)
class Built:
    """What a library hands over. `forward` takes normalised images, as (n, 3, height, width)."""

    module: nn.Module
    forward: Forward
    layers: Callable[[Tensor], Sequence[Tensor]] | None
    """Gives the outputs that the library takes for its layers. Without it, they are traced."""
    mean: Sequence[float]
    sd: Sequence[float]
    """Both for values from 0 to 1."""
    side: int
    """The side of the images that it was made for."""
    architecture: object
    """A library's configuration, which decides what the weights compute. None for other code."""
    revision: str | None = None
    notes: tuple[str, ...] = ()
    device: torch.device | None = None


class Network:
    """Strides and the sizes that it takes are found by trying it, since few models state them.

    `layers` are those that are read unless others are named. They alone decide how an image is
    padded and tiled, so a layer has the same maps whichever others are read with it.
    """

    def __init__(self, name: str, built: Built) -> None:
        self.name, self.built = name, built
        mean, sd = (np.array(values, np.float32) for values in (built.mean, built.sd))
        content = hashlib.sha256(mean.tobytes() + sd.tobytes())
        for tensor in built.module.state_dict().values():
            if isinstance(tensor, Tensor):
                content.update(tensor.cpu().numpy().tobytes())
        self.fingerprint = content.hexdigest()
        self.device = built.device or devices.own_device()
        self._mean, self._sd = (torch.as_tensor(v, device=self.device) for v in (mean, sd))
        with self._running():
            built.module.eval().to(self.device)
        self.layers = self._stages()
        self.step = math.lcm(*(layer.stride for layer in self.layers))
        self.takes_any_size = self._takes_other_sizes()
        attends = any("attention" in type(part).__name__.lower() for part in built.module.modules())
        attends |= built.layers is None and "tokens" in self.layers[-1].layout
        side = built.side if attends or not self.takes_any_size else _CONVOLUTIONAL_TILE
        self.tile = side // self.step * self.step

    def maps(self, images: np.ndarray, layers: Sequence[Layer]) -> list[Tensor]:
        """From (n, height, width, 3) of a size that it takes, each layer as (n, channels, h, w)."""
        outputs: Any
        trace = self.trace if isinstance(layers[0].place, str) else None
        with self._running(), torch.inference_mode():
            inputs = self.normalised(images)
            if trace:
                outputs = trace.read(self.built.forward, inputs, layers)
            elif self.built.layers:
                outputs = self.built.layers(inputs)
        return [as_map(outputs[layer.place], layer, images.shape[1:3]) for layer in layers]

    def normalised(self, images: np.ndarray) -> Tensor:
        values = torch.tensor(images, dtype=torch.float32, device=self.device)
        if images.dtype == np.uint8:
            values /= 255
        return values.sub_(self._mean).div_(self._sd).permute(0, 3, 1, 2)

    @cached_property
    def trace(self) -> Trace:
        blank = self._blank(self.built.side, self.built.side).repeat(TRACED_IMAGES, axis=0)
        with self._running(), torch.inference_mode():
            return Trace(self.built.module, self.built.forward, self.normalised(blank))

    def named(self, names: Sequence[str]) -> tuple[Layer, ...]:
        """These submodules, in the order in which they end."""
        maps = self.trace.maps
        for name in names:
            if name not in maps:
                raise self._no_map(name)
        return tuple(layer for name, layer in maps.items() if name in names)

    def _no_map(self, name: str) -> SightbenchError:
        trace = self.trace
        if name in trace.shapes:
            shape = ", ".join(map(str, trace.shapes[name]))
            fault = (
                f"The layer {name!r} of {self.name} gives no feature map: for {TRACED_IMAGES} "
                f"images its output has the shape ({shape})."
            )
        elif name in trace.parts:
            fault = f"The layer {name!r} of {self.name} gives no feature map: it is never called."
        else:
            near = get_close_matches(name, trace.maps, n=1)
            fault = f"{self.name} has no layer {name!r}." + "".join(
                f" Did you mean {each!r}?" for each in near
            )
        outermost = sorted(trace.maps, key=lambda each: each.count("."))
        return SightbenchError(f"{fault} These give maps: {listed(outermost, _NAMES_LISTED)}.")

    def _stages(self) -> tuple[Layer, ...]:
        if self.built.layers is None:
            stages = self.trace.stages()
        else:
            side = self.built.side
            with self._running(), torch.inference_mode():
                outputs = self.built.layers(self.normalised(self._blank(side, side)))
            layers = (layer_of(at, output.shape[1:], side) for at, output in enumerate(outputs))
            stages = stages_among([layer for layer in layers if layer])
        if not stages:
            raise SightbenchError(
                f"{self.name} gives no feature maps: its layers keep no places of the image. "
                "Give it a track's own methods in a class, and name that as FILE.py:ClassName."
            )
        return stages

    @contextmanager
    def _running(self) -> Iterator[None]:
        with devices.memory_errors(self.name), devices.mps_errors(self.name):
            yield

    def _blank(self, height: int, width: int) -> np.ndarray:
        return np.zeros((1, height, width, 3), np.uint8)

    def _takes_other_sizes(self) -> bool:
        # transformers' Swin shrinks its windows for good when it meets a small image.
        settings = [(part, dict(vars(part))) for part in self.built.module.modules()]
        try:
            for rows, columns in ((1, 1), (3, 5)):
                self.maps(self._blank(rows * self.step, columns * self.step), self.layers)
        except (AssertionError, IndexError, RuntimeError, ValueError):
            for part, before in settings:
                vars(part).update(before)
            return False
        return True
