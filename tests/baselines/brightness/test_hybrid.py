import numpy as np
import pytest
from scipy.special import expit

from sightbench.baselines.brightness import hybrid
from sightbench.baselines.brightness.hybrid import Hybrid
from sightbench.brench import Experiment
from sightbench.loaders.brightness.configs import items_of
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.generators import MASKING_PPD, masked_grating
from sightbench.runner.running import inspect_model
from sightbench.tracks.brightness.track import TRACK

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
        return -np.diff(
            [Hybrid().predict(image, MASKING_PPD)[mask == 1].mean() for image, mask in pair]
        )[0]

    assert effect(0.58) > 0.8 * effect(0) > 10 * abs(effect(3))


def test_the_fit_scores_the_model_that_ships():
    item = next(item for item in items_of("domijan2015") if item.name == "white")
    (image, mask), model = draw(item), Hybrid()
    places = tuple(values.index(getattr(model, name)) for name, values in hybrid.GRID.items())
    on_grid = hybrid._differences(item).reshape([len(values) for values in hybrid.GRID.values()])
    brightness = model.predict(image, item.ppd)
    expected = brightness[mask == 1].mean() - brightness[mask == 2].mean()
    assert on_grid[places] == pytest.approx(expected, 1e-3)


def test_a_fit_predicts_its_training_choices_in_log_odds():
    game = Experiment.load("illusion_game")
    training, model = game.subset(game.names[::20]), Hybrid()
    model.fit_experiment(training)
    fitted, shipped = (training.score(each) for each in (model, Hybrid()))
    assert fitted.scores["choice_bits"].value >= shipped.scores["choice_bits"].value
    table = fitted.tables["choices"]
    np.testing.assert_allclose(table.predicted, 0.02 + 0.96 * expit(table.difference), atol=0.005)


@pytest.mark.parametrize(("parameters", "jobs"), [({}, 7), ({"pool_deg": 2}, 1)])
def test_it_is_fitted_in_folds_unless_parameters_are_given(parameters, jobs):
    plan = TRACK.plan(inspect_model(Hybrid(**parameters), TRACK), TRACK.select("battery"))
    assert len(plan.jobs) == jobs


def test_strong_outer_edges_reverse_its_simultaneous_contrast():
    """They weaken the targets' own edges, and leave the blur, which assimilates."""
    mask = np.zeros((64, 128), int)
    mask[24:40, 24:40], mask[24:40, 88:104] = 1, 2

    def effect(margin_px):
        image = np.pad(np.where(mask, 0.5, np.arange(128) // 64), margin_px, constant_values=0.5)
        brightness, targets = Hybrid().predict(image, ppd=8), np.pad(mask, margin_px)
        return brightness[targets == 1].mean() - brightness[targets == 2].mean()

    assert effect(0) > 0 > effect(64)
