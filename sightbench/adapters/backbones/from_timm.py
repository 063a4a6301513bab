"""Building a timm model."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import timm
from timm.models.hiera import Hiera
from timm.models.hieradet_sam2 import HieraDet

from sightbench.adapters.backbones.layers import as_size
from sightbench.adapters.backbones.network import Built
from sightbench.adapters.devices import check_fits
from sightbench.adapters.repositories import Repository, locate
from sightbench.core.errors import unknown_name

# Each is tried in turn. The last keeps an untrained ResNet's branches from starting at zero.
_SETTINGS = ({"dynamic_img_size": True}, {"strict_img_size": False}, {"zero_init_last": False})
_WITHOUT_NORM = (Hiera, HieraDet)


def knows(name: str) -> bool:
    return name in timm.list_models() or name in timm.list_pretrained()


def by_name(name: str, pretrained: bool) -> Built:
    """By timm's own name, such as resnet18. Without weights, nothing is fetched."""
    if not timm.is_model(name):
        raise unknown_name("timm model", name, timm.list_models())
    defaults = timm.models.get_pretrained_cfg(name)
    if pretrained and defaults and defaults.hf_hub_id and not defaults.hf_hub_filename:
        return from_repository(locate(defaults.hf_hub_id), pretrained)
    check_fits(name, lambda: timm.create_model(name))
    return _built(name, pretrained, name, None)


def from_repository(repository: Repository, pretrained: bool) -> Built:
    source = f"local-dir:{repository.folder(weights=False)}"
    check_fits(repository.name, lambda: timm.create_model(source))
    repository.folder(weights=pretrained)
    return _built(source, pretrained, repository.config, repository.revision)


def _built(source: str, pretrained: bool, architecture: object, revision: str | None) -> Built:
    module = _create(source, pretrained=pretrained, num_classes=0)

    def layers(images: Any) -> Any:
        if not hasattr(module, "forward_intermediates"):
            return module(images)
        norm = not isinstance(module, _WITHOUT_NORM)
        return module.forward_intermediates(images, norm=norm, intermediates_only=True)

    if not hasattr(module, "forward_intermediates"):
        module = _create(source, pretrained=pretrained, features_only=True)
    config = module.pretrained_cfg
    made_for = getattr(getattr(module, "patch_embed", None), "img_size", None)
    size = as_size(made_for or config["input_size"][1:])
    return Built(
        module, module, layers, config["mean"], config["std"], size, architecture, revision
    )


def _create(source: str, **arguments: Any) -> Any:
    for settings in _SETTINGS:
        with suppress(TypeError):
            return timm.create_model(source, **arguments, **settings)
    return timm.create_model(source, **arguments)
