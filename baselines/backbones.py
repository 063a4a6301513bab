"""Feature maps from timm models. torch and timm are imported only when one is loaded."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sightbench.core.errors import SightbenchError, missing_package, unknown_name


class _Loaded(NamedTuple):
    network: Any
    mean: np.ndarray
    sd: np.ndarray
    only_size: tuple[int, int] | None
    fingerprint: str


@dataclass(frozen=True)
class Backbone:
    """A timm model by name ("resnet18.a1_in1k") or Hub id, with its own normalisation.

    Without `pretrained` its weights are random and seeded. The object holds no weights, so it is
    cheap to copy or to send to another process.
    """

    name: str
    pretrained: bool = True

    def __post_init__(self) -> None:
        _load(self.name, self.pretrained)

    @property
    def fingerprint(self) -> str:
        """A digest of the weights and the normalisation."""
        return _load(self.name, self.pretrained).fingerprint

    def features(self, images: np.ndarray, most_stride: int | None = None) -> np.ndarray:
        """The deepest feature maps with at most that many pixels a step, as (n, channels, h, w).

        `images` is 8-bit RGB, shaped (n, height, width, 3).
        """
        import torch

        network, mean, sd, only_size, _ = _load(self.name, self.pretrained)
        values = (images.astype(np.float32) / 255 - mean) / sd
        batch = torch.from_numpy(values).permute(0, 3, 1, 2)
        if only_size is not None:
            batch = torch.nn.functional.interpolate(batch, only_size, mode="bilinear")
        strides = network.feature_info.reduction()
        allowed = max(most_stride or max(strides), min(strides))
        stage = max(index for index, stride in enumerate(strides) if stride <= allowed)
        with torch.inference_mode():
            maps = network(batch)[stage].numpy()
        channels_last = getattr(network, "output_fmt", None) == "NHWC"
        return np.moveaxis(maps, 3, 1) if channels_last else maps


@cache
def _load(name: str, pretrained: bool) -> _Loaded:
    try:
        import timm
        import torch
    except ModuleNotFoundError as error:
        raise missing_package(f"The backbone {name}", error) from error

    source = name.removeprefix("timm/")
    if "/" in source:
        source = source if re.match("(hf-hub|local-dir):", source) else f"hf-hub:{source}"
    elif not timm.is_model(source):
        raise unknown_name("timm model", name, timm.list_models())
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            network, any_size = _create(source, pretrained)
    except Exception as error:  # timm, the Hub's client and its transport share no base class
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise SightbenchError(
            f"The backbone {name!r} cannot be loaded ({cause}). Check its name and the "
            "connection to the Hugging Face Hub, or choose another, such as "
            "backbone='timm/resnet18.a1_in1k'."
        ) from error

    config = network.pretrained_cfg
    mean, sd = (np.array(config[key], np.float32) for key in ("mean", "std"))
    content = hashlib.sha256(mean.tobytes() + sd.tobytes())
    for tensor in network.state_dict().values():
        content.update(tensor.numpy().tobytes())
    fixed = config.get("fixed_input_size") and not any_size
    only_size = tuple(config["input_size"][1:]) if fixed else None
    return _Loaded(network.eval(), mean, sd, only_size, content.hexdigest())


def _create(source: str, pretrained: bool) -> tuple[Any, bool]:
    """The network, and whether it is a transformer that was asked to take images of any size."""
    import timm

    settings = {"pretrained": pretrained, "features_only": True}
    with suppress(TypeError):
        flexible = {"dynamic_img_size": True, "dynamic_img_pad": True}
        network = timm.create_model(source, **settings, **flexible)
        if any(getattr(part, "dynamic_img_size", False) for part in network.modules()):
            return network, True
    return timm.create_model(source, **settings), False
