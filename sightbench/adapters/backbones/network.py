"""A loaded network, whichever library it is from, and its feature maps of a batch."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sightbench.adapters import devices
from sightbench.adapters.backbones.layers import (
    TRACED_IMAGES,
    Forward,
    Layer,
    Size,
    Trace,
    as_map,
    layer_of,
    stages_among,
)
from sightbench.core.errors import SightbenchError, listed

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_CONVOLUTIONAL_TILE = 1024
_NAMES_LISTED = 40
_DOTS = np.array([(0, 0), (0, 1), (1, 0), (1, 1), (0.4, 0.6)])
"""As shares of the height and width. A crop loses the corners, and shifted tokens wrap them."""
_DOT_TRIALS = 4  # Sparse units may miss a dot, so a failure is tried again with other colours.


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
    size: Size
    """The size of the images that it was made for."""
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
        with devices.running(self.name):
            self._mean, self._sd = (torch.as_tensor(v, device=self.device) for v in (mean, sd))
            built.module.eval()
            devices.move(built.module, self.device)
        stages = self._stages()
        self.layers = self._verified(stages)
        if not self.layers:
            raise self._misplaced("its maps")
        self.step = math.lcm(*(layer.stride for layer in self.layers))
        self.notes = built.notes
        if lost := len(stages) - len(self.layers):
            self.notes += (
                f"Its last {lost} stage(s) keep no places of the image, and are not read.",
            )
        kinds = (type(part).__name__.lower() for part in built.module.modules())
        self.attends = any("attention" in kind for kind in kinds)
        self.attends |= built.layers is None and "tokens" in self.layers[-1].layout
        self.takes_any_size = self._takes_other_sizes(1 if self.attends else 2)
        size = built.size if self.attends or not self.takes_any_size else [_CONVOLUTIONAL_TILE] * 2
        self.tile = tuple(side // self.step * self.step for side in size)

    def maps(self, images: np.ndarray, layers: Sequence[Layer]) -> list[Tensor]:
        """From (n, height, width, 3) of a size that it takes, each layer as (n, channels, h, w)."""
        outputs = self._outputs(images, layers)
        return [as_map(outputs[layer.place], layer, images.shape[1:3]) for layer in layers]

    def _outputs(self, images: np.ndarray, layers: Sequence[Layer]) -> Any:
        with devices.running(self.name), torch.inference_mode():
            inputs = self.normalised(images)
            if isinstance(layers[0].place, int) and self.built.layers:
                return self.built.layers(inputs)
            return self.trace.read(self.built.forward, inputs, layers)

    def normalised(self, images: np.ndarray) -> Tensor:
        values = torch.tensor(images, dtype=torch.float32, device=self.device)
        if images.dtype == np.uint8:
            values /= 255
        return values.sub_(self._mean).div_(self._sd).permute(0, 3, 1, 2)

    @cached_property
    def trace(self) -> Trace:
        blank = np.zeros((TRACED_IMAGES, *self.built.size, 3), np.uint8)
        with devices.running(self.name), torch.inference_mode():
            return Trace(self.built.module, self.built.forward, self.normalised(blank))

    def named(self, names: Sequence[str]) -> tuple[Layer, ...]:
        """These submodules, in the order in which they end."""
        maps = self.trace.maps
        for name in names:
            if name not in maps:
                raise self._no_map(name)
        wanted = [layer for name, layer in maps.items() if name in names]
        if len(layers := self._verified(wanted)) < len(wanted):
            raise self._misplaced(f"its layer {wanted[len(layers)].place!r}")
        return layers

    def _verified(self, layers: Sequence[Layer]) -> tuple[Layer, ...]:
        if isinstance(layers[0].place, str):
            self._check_repeatable(layers)
        return self._located(layers, self.built.size)

    def _check_repeatable(self, layers: Sequence[Layer]) -> None:
        """A pass is cut short only if that changes nothing: its end may reset the network."""
        shape, trace = (TRACED_IMAGES, *self.built.size, 3), self.trace
        noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        for stops_early in dict.fromkeys([trace.stops_early, False]):
            if stops_early != trace.stops_early:
                trace.stops_early = False
                self.maps(noise, layers)  # To clear what the short passes left.
            first, again = (self.maps(noise, layers) for _ in range(2))
            if not all(each.isfinite().all() for each in first):
                raise SightbenchError(
                    f"{self.name} gives NaN or infinite features. Check its weights."
                )
            if all((a - b).norm() <= 1e-4 * a.norm() for a, b in zip(first, again, strict=True)):
                return
        raise SightbenchError(
            f"{self.name} gives other features when it sees the same images again, so it keeps "
            "state between passes, or adds noise that is not torch's. Reset that state in forward."
        )

    def _located(self, layers: Sequence[Layer], size: Size) -> tuple[Layer, ...]:
        """The layers, up to the first in which a dot does not appear at its own place."""
        trials, step = [], max(layer.stride for layer in layers)
        for seed in range(_DOT_TRIALS):
            # One image a pass, so that each gets the same noise where a network adds any.
            trials += [self._outputs(each[None], layers) for each in _dotted(size, step, seed)]
            readings = (_showing_dots(layer, trials, size, step) for layer in layers)
            if len(found := tuple(filter(None, takewhile(bool, readings)))) == len(layers):
                break
        return found

    def _misplaced(self, what: str) -> SightbenchError:
        return SightbenchError(
            f"A dot in the image does not appear at its own place in {what}, so {self.name} crops, "
            "pads, flips or reorders what it sees. Take that step out of the network, such as a "
            "centre crop in front of it, or name other layers."
        )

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
            size = self.built.size
            with devices.running(self.name), torch.inference_mode():
                outputs = self.built.layers(self.normalised(np.zeros((1, *size, 3), np.uint8)))
            layers = (layer_of(at, output.shape[1:], size) for at, output in enumerate(outputs))
            stages = stages_among([layer for layer in layers if layer])
        if not stages:
            raise SightbenchError(
                f"{self.name} gives no feature maps: its layers keep no places of the image. "
                "Give it a track's own methods in a class, and name that as FILE.py:ClassName."
            )
        return stages

    def _takes_other_sizes(self, widths: int) -> bool:
        """Tried on small images, and on a strip of `widths` times its own width."""
        height, width = (math.ceil(side / self.step) for side in self.built.size)
        strip = (math.ceil(height / 3) * self.step, widths * width * self.step)
        # transformers' Swin shrinks its windows for good when it meets a small image.
        settings = [(part, dict(vars(part))) for part in self.built.module.modules()]
        try:
            for rows, columns in ((1, 1), (3, 5)):
                blank = np.zeros((1, rows * self.step, columns * self.step, 3), np.uint8)
                self.maps(blank, self.layers)
            if self._located(self.layers[:1], strip):
                return True
        except SightbenchError:
            raise
        except Exception:  # A user's network may raise anything.
            for part, before in settings:
                vars(part).update(before)
        return False


def _dotted(size: Size, step: int, seed: int) -> np.ndarray:
    """A dim image, and the same with each of the dots.

    Convolutions may drop less than a step at the bottom and right, so dots there are deeper.
    """
    rng, side = np.random.default_rng(seed), max(2, max(size) // 32)
    images = rng.integers(112, 144, (1, *size, 3), np.uint8).repeat(1 + len(_DOTS), axis=0)
    for image, place in zip(images[1:], _DOTS, strict=True):
        extent = np.where(place == 1, max(side, step), side)
        top, left = np.maximum(place * (size - extent), 0).astype(int)
        dot = image[top : top + extent[0], left : left + extent[1]]
        dot[:] = 255 * rng.integers(0, 2, dot.shape) if seed % 2 else rng.permutation([0, 255, 255])
    return images


def _showing_dots(layer: Layer, trials: Sequence[Any], size: Size, step: int) -> Layer | None:
    """The best reading of a layer's tokens, if every dot changes its own cell there.

    Most must also change it more than distant dots do. Deep attention may move one elsewhere.
    """
    output = torch.cat([each[layer.place] for each in trials], int("before" in layer.layout))
    grid = np.array(size) // layer.stride
    tokens = output.shape[0 if "before" in layer.layout else 1] if "tokens" in layer.layout else 0
    rows, columns = np.minimum(_DOTS * grid, grid - 1).astype(int).T
    distant = (abs(_DOTS[:, None] - _DOTS) * size).max(axis=2) > 2 * layer.stride + step

    def dots_in_place(reading: Layer) -> int:
        maps = as_map(output, reading, size).unflatten(0, (-1, 1 + len(_DOTS)))
        changes = (maps[:, 1:] - maps[:, :1]).norm(dim=2).sum(dim=0).cpu().numpy()
        if not changes.any():  # Features that nothing changes are in no wrong place.
            return len(_DOTS)
        at_dots = changes[:, rows, columns] / changes.mean(axis=(1, 2)).clip(1e-30)[:, None]
        own = at_dots.diagonal()
        return int((own > (at_dots * distant).max(axis=0)).sum() * own.all())

    readings = [layer._replace(trailing=n) for n in range(1 + max(0, tokens - grid.prod()))]
    best = max(readings, key=dots_in_place)
    return best if dots_in_place(best) > len(_DOTS) / 2 else None
