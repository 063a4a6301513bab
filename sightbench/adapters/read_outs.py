"""A backbone on all three tracks, through one fixed read-out for each."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sightbench.adapters.backbones.adapter import Backbone, ModuleBackbone
from sightbench.adapters.repositories import path_name
from sightbench.baselines.brightness.decoder import Decoder
from sightbench.baselines.cvr.few_shot import FewShotReadOut
from sightbench.baselines.cvr.frozen import LeastAlike, LeastAlikeOfFew
from sightbench.baselines.search.features import GuidedByFeatures, SimilarityAlone
from sightbench.core.errors import SightbenchError
from sightbench.core.files import StrPath
from sightbench.tracks.cvr.options import FEW_SHOT, QUADRILATERALS
from sightbench.tracks.cvr.protocol import Panels

Layers = str | Iterable[str] | None


class BackboneModel:
    """A network with a read-out for each track. `layers` names the submodules that are read.

    `likeness_alone` searches by the features only, as IVSN does, and takes no rank. Without
    `examples`, `few_shot` is answered with no learning. `parameters` go into every submission.
    """

    def __init__(
        self,
        backbone: Backbone,
        parameters: Mapping[str, Any],
        likeness_alone: bool = False,
        examples: bool = True,
    ) -> None:
        for flag, value in (("likeness_alone", likeness_alone), ("examples", examples)):
            if not isinstance(value, bool):
                raise SightbenchError(f"{flag} is {value!r}. Give True or False.")
        self._backbone, self._read_out_flags = backbone, (likeness_alone, examples)
        self.layers = backbone.layer_names
        self.parameters = dict(parameters)
        if self.layers:
            ends = list(backbone.network.trace.maps)
            self.parameters |= {"layers": self.layers, "depth": ends.index(self.layers[-1])}
        self._read_outs: dict[str, Any] = {
            "cvr": LeastAlike(backbone),
            f"cvr/{FEW_SHOT}": (FewShotReadOut if examples else LeastAlike)(backbone),
            f"cvr/{QUADRILATERALS}": LeastAlikeOfFew(backbone),
            "brightness": Decoder(backbone),
            "search": (SimilarityAlone if likeness_alone else GuidedByFeatures)(backbone),
        }
        for read_out in self._read_outs.values():
            read_out.parameters = {**read_out.parameters, **self.parameters}
        self._read_outs[f"cvr/{FEW_SHOT}"].name += "" if examples else " (no examples)"
        # The name is that of the default output, where likeness alone must not replace the other.
        self.name, self.revision = self._read_outs["search"].name, backbone.revision
        # The rows that show what the features add, for the report card.
        untrained = () if self.layers else (f"{backbone.name} (untrained)",)
        alone = () if self.layers else (f"{backbone.name} (likeness alone)",)
        for config in (FEW_SHOT, QUADRILATERALS):
            self._read_outs[f"cvr/{config}"].controls = untrained
        self._read_outs["brightness"].controls = (*untrained, "pixel_decoder")
        self._read_outs["search"].controls = (*untrained, "guided (no likeness)", *alone)

    def __repr__(self) -> str:
        names = self.layers or [f"stage {n + 1}" for n in range(len(self._backbone.stages))]
        lines = [
            f"  {name}: {stage.channels} channels, stride {stage.stride}"
            for name, stage in zip(names, self._backbone.stages, strict=True)
        ]
        return "\n".join([f"Backbone {self.name} ({self.revision}), read at:", *lines])

    def choose(self, panels: Panels, task: str) -> np.ndarray:
        return self._read_outs["cvr"].choose(panels, task)

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        return self._read_outs["brightness"].predict(image, ppd)

    def untrained(self) -> BackboneModel:
        """The same network and read-outs with fresh random weights: the control for training."""
        if not self._backbone.pretrained:
            raise SightbenchError(f"{self.name} has random weights already. Leave out controls.")
        backbone = self._backbone.untrained(self.parameters.get("seed", 0))
        if self.layers:
            backbone = backbone.with_layers(self.layers)
        backbone.row_name = f"{self._backbone.row_name} (untrained)"
        return BackboneModel(backbone, self.parameters, *self._read_out_flags)

    def _read_out_for(self, track: str, config: str | None = None) -> Any:
        return self._read_outs.get(f"{track}/{config}") or self._read_outs.get(track)

    def _varied(self, layers: Layers, name: str | None) -> BackboneModel:
        """The same network at other layers, or under another name."""
        if name is not None and not (isinstance(name, str) and name.strip()):
            raise SightbenchError(f"name is {name!r}. Give the model's name as text.")
        backbone = copy.copy(self._backbone)
        if layers is not None:
            backbone = backbone.with_layers(layer_names(layers))
            backbone.row_name += f" ({', '.join(backbone.layer_names)})"
        backbone.row_name = name or backbone.row_name
        return BackboneModel(backbone, self.parameters, *self._read_out_flags)


def layer_names(layers: Any) -> list[str]:
    given = layers.split(",") if isinstance(layers, str) else layers
    given = list(given) if isinstance(given, Iterable) else [given]
    if not given or not all(isinstance(each, str | Integral) for each in given):
        raise SightbenchError(
            f"layers is {layers!r}. Give the names of submodules as text, such as "
            '["layer2", "layer4"], or on the command line --layers layer2,layer4.'
        )
    return list(dict.fromkeys(str(each).strip() for each in given))


def from_repository(
    source: str,
    /,
    pretrained: bool = True,
    likeness_alone: bool = False,
    examples: bool = True,
    trust_remote_code: bool = False,
    layers: Layers = None,
    name: str | None = None,
    seed: int | None = None,
) -> BackboneModel:
    """A timm or transformers model by its Hub id or folder."""
    backbone = Backbone(source, pretrained, trust_remote_code, 0 if pretrained else seed or 0)
    return BackboneModel(backbone, _seed(seed), likeness_alone, examples)._varied(layers, name)


def from_module(
    module: Any,
    default_name: str | None,
    parameters: Mapping[str, Any],
    /,
    layers: Layers = None,
    name: str | None = None,
    mean: Any = None,
    std: Any = None,
    size: int | Sequence[int] | None = None,
    checkpoint: StrPath | None = None,
    weights_key: str | None = None,
    seed: int | None = None,
    trained_on: str = "",
    likeness_alone: bool = False,
    examples: bool = True,
) -> BackboneModel:
    """A copy of a torch module. `parameters` are those that it was built with."""
    from sightbench.adapters.backbones import from_module as modules
    from sightbench.adapters.backbones.layers import as_size

    pixels = None if size is None else as_size(size)
    called = default_name or modules.default_name(module)
    outputs = partial(modules.first_pass, name=called, size=pixels)
    module = modules.verified_copy(module, called, checkpoint, weights_key, outputs)
    if checkpoint is not None:
        called = path_name(Path(str(checkpoint)).expanduser())
    network = modules.network_of(module, called, mean, std, pixels)
    height, width = network.built.size
    used: dict[str, Any] = {"mean": network.built.mean, "std": network.built.sd}
    used["size"] = height if height == width else (height, width)
    backbone = ModuleBackbone(network, trained_on)
    model = BackboneModel(backbone, {**parameters, **used, **_seed(seed)}, likeness_alone, examples)
    return model._varied(layers, name)


def _seed(seed: int | None) -> dict[str, int]:
    return {} if seed is None else {"seed": seed}
