"""A timm model, a transformers vision encoder or any torch module, as a source of feature maps."""

from sightbench.adapters.backbones.adapter import Backbone, Stage

__all__ = ["Backbone", "Stage"]
