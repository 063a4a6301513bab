import numpy as np
import pytest

from sightbench.loaders.brightness import scenes


@pytest.fixture(scope="module")
def rendered():
    return [scenes.render(index) for index in range(24)]


def test_an_image_is_flat_reflectances_times_light(rendered):
    for scene in rendered:
        np.testing.assert_allclose(scene.image / scene.light, scene.reflectance, rtol=1e-6)
        assert scene.image.shape == (224, 224)
        assert 0 < scene.image.min() < scene.image.max() == 1
        assert 0.03 <= scene.reflectance.min() < scene.reflectance.max() <= 0.9
        assert (np.diff(scene.reflectance) == 0).mean() > 0.8
        assert scene.light.max() > 1.1 * scene.light.min()


def test_the_pattern_of_light_says_nothing_of_the_patches(rendered):
    alike = [np.corrcoef(s.light.ravel(), s.reflectance.ravel())[0, 1] for s in rendered]
    assert abs(np.mean(alike)) < 3 * np.std(alike) / len(alike) ** 0.5


def test_a_scene_depends_on_its_number_and_the_version_alone(rendered):
    np.testing.assert_array_equal(scenes.render(7).image, rendered[7].image)
    assert len({scene.image.tobytes() for scene in rendered}) == len(rendered)
    # Fitted decoders are cached by the version, so other scenes need another one.
    assert np.mean([s.image for s in rendered], dtype=float) == pytest.approx(
        {1: 0.3771612}[scenes.VERSION], abs=1e-6
    )
