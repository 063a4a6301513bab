"""Feature maps of images of any size. torch is imported only when a backbone is made."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sightbench.baselines.repositories import hub_id
from sightbench.core import files
from sightbench.core.errors import SightbenchError, missing_package

if TYPE_CHECKING:
    from sightbench.baselines.backbones.network import Network

_PIXELS_A_CPU_PASS = 160_000  # More no longer fit a processor's cache.
_PIXELS_A_GPU_PASS = 2**21
_SHARED_CREDIT = "The score belongs to the backbone and its read-out together."


class Stage(NamedTuple):
    stride: int
    channels: int


class Backbone:
    """A model by its Hub id, its folder or timm's name for it, with its own normalisation.

    Without `pretrained` its weights are random and seeded. The object holds no weights, so it is
    cheap to copy or to send to another process.
    """

    def __init__(self, name: str, pretrained: bool = True, trust_remote_code: bool = False) -> None:
        for flag, value in (("pretrained", pretrained), ("trust_remote_code", trust_remote_code)):
            if not isinstance(value, bool):
                raise SightbenchError(f"{flag} is {value!r}. Give True or False.")
        folder = Path(name).expanduser()
        stamp = None
        if folder.exists():
            folder = (folder if folder.is_dir() else folder.parent).resolve()
            stamp = tuple(path.stat().st_mtime_ns for path in sorted(folder.iterdir()))
        self.source = str(folder) if stamp is not None else name
        self.name = folder.name if stamp is not None else (hub_id(name) or [name])[0]
        self.pretrained = pretrained
        self._arguments = (self.source, pretrained, trust_remote_code, stamp)
        network = self.network
        self.fingerprint = network.fingerprint
        """A digest of the weights and the normalisation."""
        commit = network.built.revision if pretrained else None
        self.revision = commit or f"sha256:{self.fingerprint[:16]}"
        self.stages = tuple(Stage(layer.stride, layer.channels) for layer in network.layers)
        self.tile = network.tile
        self.cache_key = files.digest([self.fingerprint, network.built.architecture, self.tile])
        self.notes = (_SHARED_CREDIT, *network.built.notes)

    @property
    def network(self) -> Network:
        try:
            from sightbench.baselines.backbones.loading import load

            return load(*self._arguments)
        except ModuleNotFoundError as error:
            raise missing_package(f"The backbone {self.name}", error) from error

    @property
    def row_name(self) -> str:
        return self.name if self.pretrained else f"{self.name} (untrained)"

    @property
    def trained_on(self) -> str:
        return f"the training images of {self.name}" if self.pretrained else ""

    def maps(self, images: np.ndarray, last_only: bool = False) -> list[np.ndarray]:
        """Each stage's maps, (n, channels, h, w), of RGB images shaped (n, height, width, 3).

        Values are 8-bit, or floats from 0 to 1. Cell i covers the pixels from i × stride on.
        No pixel is lost or resampled: the last row and column are repeated up to a size that the
        network takes, and an image larger than `tile` goes in as equal tiles.
        """
        network, (count, height, width) = self.network, images.shape[:3]
        (down, tall), (across, wide) = _split(height, network), _split(width, network)
        if (down * tall, across * wide) != (height, width):
            margins = ((0, 0), (0, down * tall - height), (0, across * wide - width), (0, 0))
            images = np.pad(images, margins, mode="edge")
        tiles = images.reshape(count, down, tall, across, wide, 3).swapaxes(2, 3)
        tiles = tiles.reshape(-1, tall, wide, 3)
        at_once = tiles_a_pass(tall * wide, network)
        passes = [
            [stage.cpu().numpy() for stage in network.maps(tiles[at : at + at_once], last_only)]
            for at in range(0, len(tiles), at_once)
        ]
        maps = []
        for parts in zip(*passes, strict=True):
            cells = np.concatenate(parts) if len(parts) > 1 else parts[0]
            channels, rows, columns = cells.shape[1:]
            cells = cells.reshape(count, down, across, channels, rows, columns)
            joined = cells.transpose(0, 1, 4, 2, 5, 3).reshape(count, down * rows, -1, channels)
            covered = joined[:, : -(-height * rows // tall), : -(-width * columns // wide)]
            maps.append(np.moveaxis(covered, 3, 1))
        return maps

    def tiled(self, image: np.ndarray) -> list[np.ndarray]:
        """Each stage's map, (channels, h, w), of one grey or RGB image."""
        rgb = image if image.ndim == 3 else np.repeat(image[..., None], 3, axis=2)
        return [stage[0] for stage in self.maps(rgb[None])]

    def features(self, images: np.ndarray, most_stride: int | None = None) -> np.ndarray:
        """The deepest of `maps` with at most that many pixels a step."""
        strides = [stage.stride for stage in self.stages]
        allowed = max(most_stride or max(strides), min(strides))
        return self.maps(images)[max(at for at, stride in enumerate(strides) if stride <= allowed)]


def _split(length: int, network: Network) -> tuple[int, int]:
    """The number of tiles along an axis, and their side."""
    count = math.ceil(length / network.tile)
    if not network.takes_any_size:
        return count, network.tile
    return count, math.ceil(length / count / network.step) * network.step


def tiles_a_pass(pixels: int, network: Network) -> int:
    """A power of two, so that passes over a block of panels have one shape."""
    most = _PIXELS_A_CPU_PASS if network.device.type == "cpu" else _PIXELS_A_GPU_PASS
    return 2 ** max(0, math.floor(math.log2(most / pixels)))
