import sys

import numpy as np
import pytest

from sightbench.baselines.backbones import Backbone
from sightbench.core.errors import SightbenchError

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 64, 96, 3), np.uint8)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("resnet10t", (256, 4, 6)),
        ("timm/vit_tiny_patch16_224", (192, 4, 6)),
        ("swin_tiny_patch4_window7_224", (384, 14, 14)),
    ],
)
def test_each_family_gives_maps_that_do_not_depend_on_the_batch(name, shape):
    pytest.importorskip("timm")
    backbone = Backbone(name, pretrained=False)
    together = backbone.features(IMAGES, most_stride=16)
    assert together.shape == (2, *shape)
    assert np.allclose(backbone.features(IMAGES[1:], most_stride=16)[0], together[1], atol=1e-4)


def test_an_unknown_name_gets_suggestions():
    pytest.importorskip("timm")
    with pytest.raises(SightbenchError, match="Did you mean 'resnet18'"):
        Backbone("rsnet18")
    with pytest.raises(SightbenchError, match=r"cannot be loaded \(Invalid pretrained tag"):
        Backbone("resnet18.nope")


def test_without_torch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(SightbenchError, match=r"\[torch\]"):
        Backbone("resnet26")
