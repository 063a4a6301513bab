import numpy as np
import pytest

import sightbench as sb
from sightbench.baselines.brightness import decoder
from sightbench.baselines.brightness.decoder import Decoder, Neighbourhoods
from sightbench.core.errors import SightbenchError
from sightbench.core.models import describe
from sightbench.loaders.brightness import scenes

IMAGE = np.random.default_rng(0).random((30, 41), np.float32)


class Watched(Neighbourhoods):
    def __init__(self, **attributes):
        self.seen = []
        vars(self).update(attributes)

    def tiled(self, image):
        self.seen.append(image)
        return super().tiled(image)


@pytest.fixture(scope="module")
def pixels():
    return sb.load_model("pixel_decoder")


@pytest.fixture
def few_scenes(monkeypatch, tmp_path):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path))
    for name, indices in (("FITTING", range(3)), ("TUNING", [3]), ("HELD_OUT", [4])):
        monkeypatch.setattr(decoder, name, indices)


def test_fitting_sees_each_rendered_scene_once_and_nothing_else(monkeypatch, tmp_path):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path))
    model = Decoder(backbone := Watched())
    assert not backbone.seen
    describe(model)
    assert len(backbone.seen) == 116
    for index, image in enumerate(backbone.seen):
        np.testing.assert_array_equal(image, scenes.render(index).image)


def test_the_submission_states_the_errors_on_scenes_that_were_held_out(pixels):
    assert not set(decoder.HELD_OUT) & {*decoder.FITTING, *decoder.TUNING}
    used = [scenes.render(index) for index in (*decoder.FITTING, *decoder.TUNING)]
    line = np.polyfit(
        np.ravel([s.image for s in used]).astype(float), np.ravel([s.reflectance for s in used]), 1
    )
    held = [scenes.render(index) for index in decoder.HELD_OUT]
    own = np.array([np.mean((pixels.predict(s.image, 32) - s.reflectance) ** 2) for s in held])
    plain = np.array([np.mean((np.polyval(line, s.image) - s.reflectance) ** 2) for s in held])
    assert own.mean() < plain.mean()
    result = sb.score(sb.run(pixels, "brightness", "checkerboard_sweep"))
    assert (
        f"error: {own.mean() ** 0.5:.3f}, against {plain.mean() ** 0.5:.3f} from the pixel value "
        f"alone; lower on {(own < plain).sum()} of 24 scenes"
    ) in str(result)


def test_features_that_hold_the_answer_are_found_and_the_test_scenes_teach_nothing(
    few_scenes, monkeypatch
):
    answers = {s.image.tobytes(): s.reflectance for s in map(scenes.render, range(6))}

    class Oracle(Watched):
        stages = ((1, 2),)

        def tiled(self, image):
            return [np.stack([image**2, 3 - 5 * answers[image.tobytes()]])]

    fit = Decoder(Oracle()).fitted
    assert fit.error < 1e-4 < 0.05 < fit.pixel_error
    assert fit.ridge == min(decoder.RIDGES)
    monkeypatch.setattr(decoder, "HELD_OUT", [5])
    other = Decoder(Oracle(cache_key="again")).fitted
    assert other.weights == fit.weights
    assert other.pixel_error != fit.pixel_error


def test_a_fit_is_kept_until_something_that_it_depends_on_changes(
    few_scenes, monkeypatch, tmp_path
):
    def fits(**attributes):
        Decoder(backbone := Watched(**attributes)).predict(IMAGE, 32)
        return len(backbone.seen) > 1

    fresh = Decoder(Watched()).predict(IMAGE, 32)
    assert not fits()
    np.testing.assert_array_equal(Decoder(Watched()).predict(IMAGE, 32), fresh)
    (kept,) = tmp_path.rglob("*.json")
    kept.write_bytes(kept.read_bytes()[:50])
    assert fits()
    assert not fits()
    for change in ({"cache_key": "other"}, {"stages": ((8, 25),)}):
        assert fits(**change)
    for module, version in ((decoder, "READ_OUT_VERSION"), (scenes, "VERSION")):
        monkeypatch.setattr(module, version, 99)
        assert fits()


@pytest.mark.parametrize(
    ("shape", "ppd", "factor"),
    [((16, 24), 2, 16), ((30, 41), 10, 3), ((33, 2), 32, 1), ((9, 8), 500, 1), ((3, 50), 0.01, 40)],
)
def test_coarse_images_are_enlarged_and_none_is_shrunk(pixels, shape, ppd, factor):
    image = np.random.default_rng(1).random(shape)
    large = pixels.predict(np.kron(image, np.ones((factor, factor))), 32)
    expected = large.reshape(shape[0], factor, shape[1], factor).mean((1, 3), dtype=float)
    np.testing.assert_allclose(pixels.predict(image, ppd), expected, atol=1e-6)


def test_neighbourhoods_are_means_of_the_cells_around():
    image = np.random.default_rng(2).random((50, 61))
    stages = Neighbourhoods().tiled(image)
    assert [stage.shape for stage in stages] == [(25, 13, 16), (25, 7, 8), (25, 4, 4), (25, 2, 2)]
    around = [image[y : y + 8, x : x + 8].mean() for y in range(8, 48, 8) for x in range(0, 40, 8)]
    np.testing.assert_allclose(stages[1][:, 3, 2], around)


def test_bad_input_and_broken_features_are_named(few_scenes):
    class Broken(Watched):
        def tiled(self, image):
            return [stage * np.nan for stage in super().tiled(image)]

    for image, ppd, cause in (
        (IMAGE, None, "no ppd"),
        (IMAGE * 9, 8, "outside"),
        (IMAGE, 8, "NaN"),
    ):
        with pytest.raises(SightbenchError, match=cause):
            Decoder(Broken()).predict(image, ppd)


def test_an_untrained_backbone_is_decoded_and_named_as_such(few_scenes):
    pytest.importorskip("timm")
    from sightbench.adapters.backbones import Backbone

    model = Decoder(backbone := Backbone("resnet10t", pretrained=False))
    scene = scenes.render(4)
    error = np.mean((model.predict(scene.image, 32) - scene.reflectance) ** 2) ** 0.5
    assert model.fitted.error == pytest.approx(error, rel=1e-4)
    assert error < scene.reflectance.std()
    assert model.predict(IMAGE, 10).shape == IMAGE.shape
    info = describe(model)
    assert (info.name, info.revision) == ("resnet10t (untrained)", backbone.revision)
    assert "read-out together" in " ".join(info.notes)
