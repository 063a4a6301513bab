"""Which layers of a network give feature maps, which of those to read, and reading them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from torch import Tensor, nn

from sightbench.core.errors import SightbenchError

TRACED_IMAGES = 2
"""With one image, a batch's axis could not be told from others."""

_STAGES = 4
_MOST_EXTRA_TOKENS = 16
_LEAST_TOKENS = 4
_WHOLE = "output"

Layout = Literal["channels first", "channels last", "tokens", "tokens before batch"]
Forward = Callable[[Tensor], object]
Size = tuple[int, int]
"""Height and width, in pixels."""


class Layer(NamedTuple):
    place: int | str
    """A position among the outputs that a library gives, or the name of a submodule."""
    layout: Layout
    stride: int
    channels: int
    calls: int = 1
    """How often the submodule runs in a pass. Its last output counts."""
    trailing: int = 0
    """How many class or register tokens follow the patches. Any others precede them."""


def as_size(size: Any) -> Size:
    sides = np.ravel(size)
    if sides.dtype.kind not in "iu" or len(sides) not in (1, 2) or sides.min() < 2:
        raise SightbenchError(f"size is {size!r}. Give a side or (height, width), in pixels.")
    return int(sides[0]), int(sides[-1])


def layer_of(
    place: int | str, shape: Sequence[int], size: Size, channels_last: bool = False
) -> Layer | None:
    """From the shape of an output for one image, if that is a feature map.

    `channels_last` decides where the shape cannot, as with as many channels as rows.
    """
    height, width = size
    if len(shape) == 3:
        if _is_grid(shape[:2], size) and (channels_last or not _is_grid(shape[1:], size)):
            return Layer(place, "channels last", _stride(height, shape[0]), shape[2])
        if _is_grid(shape[1:], size):
            return Layer(place, "channels first", _stride(height, shape[1]), shape[0])
    if len(shape) == 2:
        for rows in range(min(math.isqrt(shape[0] * height // width) + 1, height), 1, -1):
            stride = height // rows
            extra = shape[0] - rows * (width // stride)
            if 0 <= extra <= _MOST_EXTRA_TOKENS and height // stride == rows:
                return Layer(place, "tokens", stride, shape[1])
    return None


def _is_grid(cells: Sequence[int], size: Size) -> bool:
    if size[0] == size[1]:
        return cells[0] == cells[1]
    return _stride(size[0], cells[0]) == _stride(size[1], cells[1])


def _stride(side: int, cells: int) -> int:
    """Convolutions without padding lose cells at the edges, and their strides are powers of two."""
    return side // cells if side % cells == 0 else 2 ** round(math.log2(side / cells))


def as_map(output: Tensor, layer: Layer, size: Sequence[int]) -> Tensor:
    """(n, channels, rows, columns), with a cell for each `stride` pixels of images of `size`."""
    rows, columns = (side // layer.stride for side in size)
    if layer.layout == "tokens before batch":
        output = output.transpose(0, 1)
    if layer.layout.startswith("tokens"):
        if not 0 <= output.shape[1] - rows * columns <= _MOST_EXTRA_TOKENS:
            raise ValueError(f"it has {output.shape[1]} tokens for {rows} × {columns} patches")
        end = output.shape[1] - layer.trailing
        output = output[:, end - rows * columns : end].unflatten(1, (rows, columns))
    if layer.layout != "channels first":
        output = output.permute(0, 3, 1, 2)
    if output.shape[2:] != (rows, columns):
        output = nn.functional.interpolate(output, (rows, columns), mode="bilinear")
    return output


def stages_among(layers: Sequence[Layer]) -> tuple[Layer, ...]:
    """The last layer at each of the four largest strides, or four even depths at one stride."""
    by_stride = {layer.stride: layer for layer in layers}
    if len(by_stride) > 1:
        return tuple(by_stride[stride] for stride in sorted(by_stride))[-_STAGES:]
    depths = {math.ceil(len(layers) * part / _STAGES) for part in range(1, _STAGES + 1)}
    return tuple(layers[depth - 1] for depth in sorted(depths) if depth)


class Trace:
    """One pass over images. `maps` has the submodules with maps, in the order they end."""

    def __init__(self, module: nn.Module, forward: Forward, images: Tensor) -> None:
        self.stops_early = True
        """Whether a pass ends after the last layer that is read, so that no head is run."""
        self.parts = {name or _WHOLE: part for name, part in module.named_modules()}
        self.shapes: dict[str, tuple[int, ...]] = {}
        calls: Counter[str] = Counter()

        def note(name: str, output: Tensor) -> None:
            self.shapes.pop(name, None)
            self.shapes[name] = tuple(output.shape)
            calls[name] += 1

        with _watching(self.parts, note):
            forward(images)
        self._size, self.maps = as_size(images.shape[2:]), dict[str, Layer]()
        volumes = [shape for shape in self.shapes.values() if len(shape) == 4]
        last, first = (sum(_is_grid(s[at : at + 2], self._size) for s in volumes) for at in (1, 2))
        self._channels_last = last > first
        for name, shape in self.shapes.items():
            if layer := self._layer(name, shape):
                self.maps[name] = layer._replace(calls=calls[name])

    def _layer(self, name: str, shape: tuple[int, ...]) -> Layer | None:
        around = [name.rsplit(".", up)[0] for up in range(1, name.count(".") + 1)]
        # The weights of attention are square too, but they are no map of the image.
        if any("attention" in type(self.parts[each]).__name__.lower() for each in around):
            return None
        layer = None
        if shape[:1] == (TRACED_IMAGES,):
            layer = layer_of(name, shape[1:], self._size, self._channels_last)
        elif len(shape) == 3 and shape[1] == TRACED_IMAGES:
            layer = layer_of(name, shape[::2], self._size)
            layer = layer and layer._replace(layout="tokens before batch")
        return layer if layer and 1 <= layer.stride < min(self._size) else None

    def stages(self) -> tuple[Layer, ...]:
        """As `stages_among`, but of whole blocks, so that no stage is a step inside one."""
        maps = self._of_the_image()
        blocks = [maps[name] for name in self._blocks(maps)]
        strides = {block.stride for block in blocks}
        layers = [*(layer for layer in maps.values() if layer.stride not in strides), *blocks]
        if len({layer.stride for layer in layers}) == 1 and (repeated := self._repeated(maps)):
            layers = list(dict.fromkeys([*repeated[:-1], blocks[-1]]))
        return stages_among(layers)

    def _of_the_image(self) -> dict[str, Layer]:
        """Without a head's maps, which are of classes, pooled to a fixed size, or few queries."""
        maps, pooled = {}, set()
        for name, layer in self.maps.items():
            if type(self.parts[name]).__name__.startswith("Adaptive"):
                pooled.add(layer.stride)
            is_few = "tokens" in layer.layout and max(self._size) < _LEAST_TOKENS * layer.stride
            if layer.stride not in pooled and not is_few and not name.startswith("classifier."):
                maps[name] = layer
        return {name: layer for name, layer in maps.items() if name != _WHOLE} or maps

    @staticmethod
    def _blocks(maps: Mapping[str, Layer]) -> list[str]:
        """The outermost submodules within which the stride changes once at most."""
        strides = {name: {layer.stride} for name, layer in maps.items()}
        around = {
            name: [n for up in range(name.count(".")) if (n := name.rsplit(".", up + 1)[0]) in maps]
            for name in maps
        }
        for name, layer in maps.items():
            for outer in around[name]:
                strides[outer].add(layer.stride)
        small = {name for name in maps if len(strides[name]) <= 2}
        return [name for name in maps if name in small and small.isdisjoint(around[name])]

    def _repeated(self, maps: Mapping[str, Layer]) -> list[Layer]:
        """The siblings of one class that have most weights, such as a transformer's blocks."""
        groups: dict[tuple[str, type], list[str]] = {}
        for name in maps:
            groups.setdefault((name.rpartition(".")[0], type(self.parts[name])), []).append(name)

        def weights(names: list[str]) -> int:
            return sum(each.numel() for name in names for each in self.parts[name].parameters())

        several = [names for names in groups.values() if len(names) > 1]
        return [maps[name] for name in max(several, key=weights, default=[])]

    def read(self, forward: Forward, images: Tensor, layers: Sequence[Layer]) -> dict[str, Tensor]:
        waiting = Counter({str(layer.place): layer.calls for layer in layers})
        outputs = {}

        def keep(name: str, output: Tensor) -> None:
            waiting[name] -= 1
            is_last = self.stops_early and not +waiting
            outputs[name] = output if is_last else output.clone()  # The next may work in place.
            if is_last:
                raise _StopForward

        with _watching({name: self.parts[name] for name in waiting}, keep), suppress(_StopForward):
            forward(images)
        return outputs


class _StopForward(BaseException):
    """Ends a pass. It is no `Exception`, which a network's own code might catch."""


@contextmanager
def _watching(
    parts: Mapping[str, nn.Module], receive: Callable[[str, Tensor], None]
) -> Iterator[None]:
    def hook(name: str, _part: nn.Module, _inputs: object, output: object) -> None:
        if (tensor := _first_tensor(output)) is not None:
            receive(name, tensor)

    with ExitStack() as hooks:
        for name, part in parts.items():
            hooks.enter_context(part.register_forward_hook(partial(hook, name)))
        yield


def _first_tensor(output: Any) -> Tensor | None:
    inside: Iterable[object] = [output]
    if isinstance(output, Mapping | list | tuple):
        inside = output.values() if isinstance(output, Mapping) else output
    return next((each for each in inside if isinstance(each, Tensor)), None)
