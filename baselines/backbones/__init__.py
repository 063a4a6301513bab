"""Any timm model or transformers vision encoder, as a source of feature maps."""

from sightbench.baselines.backbones.adapter import Backbone, Stage

__all__ = ["Backbone", "Stage"]
