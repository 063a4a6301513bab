"""Feature maps of images of any size. torch is imported only when a backbone is made."""

from __future__ import annotations

import atexit
import copy
import math
import secrets
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sightbench.adapters.repositories import first_line, hub_id, locate, path_name
from sightbench.core import files
from sightbench.core.errors import SightbenchError, needing_packages

if TYPE_CHECKING:
    from torch import Tensor

    from sightbench.adapters.backbones.layers import Layer
    from sightbench.adapters.backbones.network import Built, Network

_PIXELS_A_CPU_PASS = 160_000  # More no longer fit a processor's cache.
_PIXELS_A_GPU_PASS = 2**21
_SHARED_CREDIT = "The score belongs to the backbone and its read-out together."


class Stage(NamedTuple):
    stride: int
    channels: int


class Backbone:
    """A model by its Hub id, its folder or timm's name for it, with its own normalisation.

    Without `pretrained` its weights are random, from `seed`. The object holds no weights, so it is
    cheap to send to another process.
    """

    shared: Callable[[np.ndarray], Mapping[Layer, Tensor]] | None = None
    """Gives the maps while other layers of the network are being run too. See `sharing`."""

    def __init__(
        self, name: str, pretrained: bool = True, trust_remote_code: bool = False, seed: int = 0
    ) -> None:
        for flag, value in (("pretrained", pretrained), ("trust_remote_code", trust_remote_code)):
            if not isinstance(value, bool):
                raise SightbenchError(f"{flag} is {value!r}. Give True or False.")
        folder = Path(name).expanduser()
        stamp = None
        if folder.exists():
            folder = (folder if folder.is_dir() else folder.parent).resolve()
            stamp = tuple(path.stat().st_mtime_ns for path in sorted(folder.iterdir()))
        self.source = str(folder) if stamp is not None else name
        self.name = path_name(folder) if stamp is not None else (hub_id(name) or [name])[0]
        self.pretrained = pretrained
        self.row_name = self.name if pretrained else f"{self.name} (untrained)"
        self.trained_on = f"the training images of {self.name}" if pretrained else ""
        self._arguments = (self.source, pretrained, trust_remote_code, seed, stamp)
        self._describe(pinned=not trust_remote_code)

    def _describe(self, pinned: bool) -> None:
        network = self.network
        self.fingerprint = network.fingerprint
        """A digest of the weights and the normalisation."""
        commit = network.built.revision if self.pretrained else None
        self.revision = commit or f"sha256:{self.fingerprint[:16]}"
        self.tile, self.attends = network.tile, network.attends
        self.pinned = pinned
        """Whether its weights and a library's configuration settle what it computes.

        No digest can vouch for other code, so its stored features serve this object alone.
        """
        known = [self.fingerprint, network.built.architecture, max(self.tile)]
        self._network_key = files.digest(known) if pinned else secrets.token_hex(32)
        self._read(network.layers)

    def _read(self, layers: Sequence[Layer]) -> None:
        self.layers = tuple(layers)
        self.stages = tuple(Stage(layer.stride, layer.channels) for layer in layers)
        self.layer_names = tuple(layer.place for layer in layers if isinstance(layer.place, str))
        """Empty where the layers are those that timm or transformers gives."""
        self.cache_key = self._network_key
        """Whatever is stored of its features goes in a folder `home()/KIND/cache_key[:32]`."""
        self.notes = (_SHARED_CREDIT, *self.network.notes)
        if self.layer_names:
            self.cache_key = files.digest([self._network_key, self.layer_names])
            self.notes += (f"Layers read: {', '.join(self.layer_names)}.",)
        if not self.pinned:
            atexit.register(_clear_cache, files.home(), self.cache_key)

    def with_layers(self, names: Sequence[str]) -> Backbone:
        """The same network, read at these submodules."""
        other = copy.copy(self)
        other._read(self.network.named(names))
        return other

    def untrained(self, seed: int) -> Backbone:
        """The same network with fresh random weights, read at its usual stages."""
        return Backbone(self.source, False, self._arguments[2], seed)

    def __deepcopy__(self, _memo: object) -> Backbone:
        """It learns nothing, so the copies of a read-out share it."""
        return self

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"shared": None}

    @property
    def network(self) -> Network:
        with needing_packages(f"The backbone {self.name}"):
            return _load(*self._arguments)

    def maps(self, images: np.ndarray, last_only: bool = False) -> list[np.ndarray]:
        """Each stage's maps, (n, channels, h, w), of RGB images shaped (n, height, width, 3).

        Values are 8-bit, or floats from 0 to 1. Cell i covers the pixels from i × stride on.
        No pixel is lost or resampled: the last row and column are repeated up to a size that the
        network takes, and an image larger than `tile` goes in as equal tiles.
        """
        return [stage.cpu().numpy() for stage in self.tensors(images, last_only)]

    def tensors(self, images: np.ndarray, last_only: bool = False) -> list[Tensor]:
        """As `maps`, left on the network's device."""
        layers = self.layers[-1:] if last_only else self.layers
        if self.shared is None:
            return self.encode(images, layers)
        by_layer = self.shared(images)
        return [by_layer[layer] for layer in layers]

    def encode(self, images: np.ndarray, layers: Sequence[Layer]) -> list[Tensor]:
        """As `tensors`, of any of the network's layers."""
        import torch

        network, (count, height, width) = self.network, images.shape[:3]
        (down, tall), (across, wide) = _split(height, 0, network), _split(width, 1, network)
        if (down * tall, across * wide) != (height, width):
            margins = ((0, 0), (0, down * tall - height), (0, across * wide - width), (0, 0))
            images = np.pad(images, margins, mode="edge")
        tiles = images.reshape(count, down, tall, across, wide, 3).swapaxes(2, 3)
        tiles = tiles.reshape(-1, tall, wide, 3)
        at_once = _tiles_a_pass(tall * wide, network)
        passes = [
            network.maps(tiles[at : at + at_once], layers) for at in range(0, len(tiles), at_once)
        ]
        maps = []
        for parts in zip(*passes, strict=True):
            cells = torch.cat(parts) if len(parts) > 1 else parts[0]
            channels, rows, columns = cells.shape[1:]
            cells = cells.reshape(count, down, across, channels, rows, columns)
            joined = cells.permute(0, 1, 4, 2, 5, 3).reshape(count, down * rows, -1, channels)
            covered = joined[:, : -(-height * rows // tall), : -(-width * columns // wide)]
            maps.append(covered.movedim(3, 1))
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


class ModuleBackbone(Backbone):
    """A module in memory. Its revision comes from its weights and its maps of one image."""

    def __init__(self, network: Network, trained_on: str, pretrained: bool = True) -> None:
        # Behind a function, it is not searched for a user's code or random generators.
        self._network = lambda: network
        self.name = self.row_name = self.source = network.name
        self.pretrained, self.trained_on = pretrained, trained_on
        self._describe(pinned=False)
        rng = np.random.default_rng(0)
        maps = self.maps(rng.integers(0, 256, (1, 72, 100, 3), np.uint8))
        # Few digits, so that another machine's rounding seldom changes the revision.
        sums = [f"{(each * rng.normal(size=each.shape)).sum():.3g}" for each in maps]
        self.revision = f"sha256:{files.digest([self.fingerprint, sums])[:16]}"

    @property
    def network(self) -> Network:
        return self._network()

    def untrained(self, seed: int) -> Backbone:
        from sightbench.adapters.backbones.from_module import network_of, with_random_weights

        built = self.network.built
        module = with_random_weights(built.module, self.name, seed)
        network = network_of(module, self.name, built.mean, built.sd, built.size)
        return ModuleBackbone(network, "", pretrained=False)


@lru_cache(maxsize=2)
def _load(
    source: str, pretrained: bool, trust_remote_code: bool, seed: int, _stamp: object
) -> Network:
    """`_stamp` changes when a folder's files do. A process loads each network once."""
    from sightbench.adapters.backbones.network import Network
    from sightbench.adapters.devices import running, seeded

    try:
        with seeded(seed), running(source):
            return Network(source, _build(source, pretrained, trust_remote_code))
    except (SightbenchError, ModuleNotFoundError):
        raise
    except Exception as error:  # timm and transformers raise all kinds.
        raise SightbenchError(
            f"The backbone {source!r} cannot be loaded ({first_line(error)}). Check "
            "its name and its files, or choose another, such as timm/resnet18.a1_in1k."
        ) from error


def _build(source: str, pretrained: bool, trust_remote_code: bool) -> Built:
    own_name = source.removeprefix("timm/")
    if "/" not in own_name and "@" not in own_name and not Path(source).expanduser().exists():
        from sightbench.adapters.backbones import from_timm

        # The Hub may have a model of timm's that this version of timm does not list.
        if own_name == source or from_timm.knows(own_name):
            return from_timm.by_name(own_name, pretrained)
    repository = locate(source)
    if "architecture" in repository.config:
        from sightbench.adapters.backbones import from_timm

        return from_timm.from_repository(repository, pretrained)
    from sightbench.adapters.backbones import from_transformers

    return from_transformers.from_repository(repository, pretrained, trust_remote_code)


def _clear_cache(home: Path, key: str) -> None:
    for folder in home.glob(f"*/{key[:32]}"):
        shutil.rmtree(folder, ignore_errors=True)


def _split(length: int, axis: int, network: Network) -> tuple[int, int]:
    """The number of tiles along an axis, and their side."""
    count = math.ceil(length / network.tile[axis])
    if not network.takes_any_size:
        return count, network.tile[axis]
    return count, math.ceil(length / count / network.step) * network.step


def _tiles_a_pass(pixels: int, network: Network) -> int:
    """A power of two, so that passes over a block of panels have one shape."""
    most = _PIXELS_A_CPU_PASS if network.device.type == "cpu" else _PIXELS_A_GPU_PASS
    return 2 ** max(0, math.floor(math.log2(most / pixels)))
