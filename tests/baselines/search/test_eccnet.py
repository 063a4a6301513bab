import numpy as np
import pytest

torch = pytest.importorskip("torch")

from sightbench.baselines.search import eccnet  # noqa: E402


def test_pooling_windows_grow_ring_by_ring():
    along = eccnet.pooling_windows(200, 0.07, 8)[100, 100:]
    # The rings are 4 wide, and the one that ends at R has 2 + round(0.07 × (2R - 32)).
    assert along[[0, 15, 16, 19, 24, 99]].tolist() == [2, 2, 3, 3, 4, 14]


def test_each_unit_is_the_mean_of_its_window():
    maps = np.random.default_rng(0).random((3, 80, 80), np.float32)
    pooled, widths = eccnet.eccentric_pool(maps, 0.16, 4), eccnet.pooling_windows(40, 0.16, 4)
    for width in np.unique(widths[widths % 2 == 0]).tolist():
        plain = torch.nn.functional.avg_pool2d(
            torch.tensor(maps), width, 2, width // 2 - 1, count_include_pad=False
        ).numpy()
        assert pooled[:, widths == width] == pytest.approx(plain[:, widths == width], abs=1e-5)
    assert widths.max() > 6


def test_its_map_peaks_on_the_target_until_that_is_fixated(textured_trial, monkeypatch):
    """The network is a stand-in that passes the first colour plane on."""
    layers = [torch.nn.Conv2d(1 if at else 3, 1, 3, padding=1, bias=False) for at in range(13)]
    for layer in layers:
        torch.nn.init.dirac_(layer.weight)
    monkeypatch.setattr(eccnet.EccNet, "_convolutions", lambda self: layers)
    model = eccnet.EccNet(eccnet.Backbone("test_resnet", pretrained=False))
    scene = np.zeros((736, 896), np.uint8)
    scene[200:232, 600:632] = 255
    model.start(textured_trial(size=scene.shape, scene=scene, target=scene[200:232, 600:632]))
    first = model.priority(np.array([[312.0, 408]]))
    y, x = np.unravel_index(first.argmax(), first.shape)
    assert (x, y) == pytest.approx((608, 208), abs=8)
    assert not model.priority(np.array([[616.0, 216], [312, 408]]))[184:248, 584:648].any()
