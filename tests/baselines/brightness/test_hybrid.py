import numpy as np
import pytest

from sightbench.baselines.brightness import fit_hybrid
from sightbench.baselines.brightness.hybrid import Hybrid
from sightbench.loaders.brightness.betz2015 import PPD, masked_grating
from sightbench.loaders.brightness.configs import items_of
from sightbench.loaders.brightness.drawing import draw

IMAGE = np.random.default_rng(0).random((40, 57))


def test_without_division_the_edges_integrate_to_the_image():
    y, x = np.indices((40, 57))
    smooth = 0.3 + 0.5 * np.exp(-((y - 15) ** 2 + (x - 30) ** 2) / 80)
    model = Hybrid(floor=1e6, reach_deg=100, edge_weight=1, blur_deg=100)
    np.testing.assert_allclose(model.predict(smooth**3, ppd=8), smooth, atol=0.01)


@pytest.mark.parametrize("change", [np.transpose, np.flip])
def test_it_treats_turned_and_transposed_images_alike(change):
    expected = change(Hybrid().predict(IMAGE, 10))
    np.testing.assert_allclose(Hybrid().predict(change(IMAGE), 10), expected, atol=1e-4)


def test_noise_at_three_cycles_removes_whites_illusion_and_coarse_noise_does_not():
    def effect(noise_cpd):
        pair = [masked_grating(0.4, noise_cpd, 7, in_dark_bar) for in_dark_bar in (True, False)]
        return -np.diff([Hybrid().predict(image, PPD)[mask == 1].mean() for image, mask in pair])[0]

    assert effect(0.58) > 0.8 * effect(0) > 10 * abs(effect(3))


def test_the_fit_scores_the_model_that_ships():
    item = next(item for item in items_of("domijan2015") if item.name == "white")
    (image, mask), model = draw(item), Hybrid()
    (edges,), (blurs,) = fit_hybrid.terms([item])
    *places, _, blur = (
        values.index(getattr(model, name)) for name, values in fit_hybrid.GRID.items()
    )
    by_parameter = edges.reshape([len(values) for values in fit_hybrid.GRID.values()][:6])
    brightness = model.predict(image, item.ppd)
    expected = brightness[mask == 1].mean() - brightness[mask == 2].mean()
    assert model.edge_weight * by_parameter[tuple(places)] + blurs[blur] == pytest.approx(
        expected, 1e-3
    )
