"""A backbone's description of panels, and the read-out that needs no training."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sightbench.adapters.backbones import Backbone
from sightbench.core import files
from sightbench.core.arrays import cached_array
from sightbench.tracks.cvr.options import QUADRILATERALS
from sightbench.tracks.cvr.protocol import Panels

BLOCK = 10
"""Problems a pass and a file. It is fixed, since a kernel's rounding depends on a batch's shape."""
_VERSION = 1


def panel_features(backbone: Backbone, panels: Panels) -> NDArray[np.float32]:
    """The mean of each panel's last feature map, (problems, 4, channels). Cached by content."""
    blocks = [_cached(backbone, panels[at : at + BLOCK]) for at in range(0, len(panels), BLOCK)]
    return np.concatenate([np.empty((0, 4, backbone.stages[-1].channels), np.float32), *blocks])


def _cached(backbone: Backbone, block: Panels) -> NDArray[np.float32]:
    key = files.digest([_VERSION, block.shape, files.digest(block.tobytes())])
    path = files.home() / "cvr-features" / backbone.cache_key[:32] / f"{key[:32]}.npy"
    return cached_array(path, lambda: _encoded(backbone, block))


def _encoded(backbone: Backbone, block: Panels) -> NDArray[np.float32]:
    filled = block[np.arange(BLOCK) % len(block)].reshape(-1, *block.shape[2:])
    return np.ascontiguousarray(_means(backbone, filled).reshape(BLOCK, 4, -1)[: len(block)])


def _means(backbone: Backbone, images: np.ndarray) -> NDArray[np.float32]:
    return backbone.tensors(images, last_only=True)[0].mean(dim=(2, 3)).cpu().numpy()


class LeastAlike:
    """Picks the panel whose features have the least cosine similarity to the other three."""

    further_configs = (QUADRILATERALS,)

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone
        self.name, self.revision = backbone.row_name, backbone.revision
        self.pretrained, self.trained_on = backbone.pretrained, backbone.trained_on
        self.notes = backbone.notes
        self.parameters = {"read_out": f"least alike, version {_VERSION}"}

    def choose(self, panels: Panels, task: str) -> NDArray[np.float64]:
        features = self._features(panels).astype(np.float64)
        lengths = np.linalg.norm(features, axis=2, keepdims=True)
        unit = features / np.where(lengths > 0, lengths, 1)
        return -(unit * unit.sum(axis=1, keepdims=True)).sum(axis=2)

    def _features(self, panels: Panels) -> NDArray[np.float32]:
        return panel_features(self._backbone, panels)


class LeastAlikeOfFew(LeastAlike):
    """For problems that are made of a few panels, each of which it encodes once."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        self._known: dict[bytes, NDArray[np.float32]] = {}

    def _features(self, panels: Panels) -> NDArray[np.float32]:
        flat = panels.reshape(-1, *panels.shape[2:])
        keys = [panel.tobytes() for panel in flat]
        if new := {key: at for at, key in enumerate(keys) if key not in self._known}:
            self._known.update(
                zip(new, _means(self._backbone, flat[list(new.values())]), strict=True)
            )
        return np.reshape([self._known[key] for key in keys], (len(panels), 4, -1))
