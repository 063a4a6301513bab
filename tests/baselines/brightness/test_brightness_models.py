from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

import sightbench as sb
from sightbench.baselines.brightness.filters import SCALE_WEIGHTS, SIGMAS_DEG, Grid, responses
from sightbench.baselines.brightness.loops import fill_in
from sightbench.baselines.brightness.windows import window
from sightbench.core.errors import SightbenchError

MODELS = ("odog", "lodog", "flodog", "lodog_paper", "flodog_paper", "domijan", "highpass")
IMAGE = np.random.default_rng(0).random((30, 41))


@pytest.mark.parametrize("name", MODELS)
def test_uniform_images_have_a_defined_result(name):
    model = sb.load_model(name)
    assert (model.predict(np.full((20, 31), 0.5), ppd=8) == (name == "domijan") / 2).all()
    for level in (0.0, 0.3, 1.0):
        assert np.isfinite(model.predict(np.full((20, 31), level), ppd=8)).all()


@pytest.mark.parametrize("name", [*MODELS, "hybrid", "tuned_filter", "pixels"])
@pytest.mark.parametrize(("shape", "ppd"), [((2, 2), 1), ((3, 50), 0.2), ((9, 8), 500)])
def test_extreme_grids_give_finite_maps(name, shape, ppd):
    brightness = sb.load_model(name).predict(np.random.default_rng(1).random(shape), ppd=ppd)
    assert brightness.shape == shape
    assert np.isfinite(brightness).all()


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("odog", "visextent", "brench"),
        ("lodog", "window_deg", 4),
        ("flodog", "window_factor", 2),
        ("flodog", "mixing_width", 1),
        ("highpass", "size_deg", 0.5),
        ("hybrid", "band_cpd", 1),
        ("domijan", "padding_px", 10),
        ("domijan", "boundary_threshold", 0.2),
        ("domijan", "boundary_strength", 0.1),
        ("domijan", "fill_steps", 2),
    ],
)
def test_parameters_take_effect_and_are_checked(name, parameter, value):
    changed = sb.load_model(name, **{parameter: value}).predict(IMAGE, ppd=8)
    assert np.abs(changed - sb.load_model(name).predict(IMAGE, ppd=8)).max() > 1e-3
    for wrong in (-1, "wide", float("nan")):
        with pytest.raises(SightbenchError, match=parameter):
            sb.load_model(name, **{parameter: wrong})


def test_the_extent_follows_from_ppd_unless_it_is_given():
    own = sb.load_model("odog", visextent=(-1.5, 1.5, -2.05, 2.05)).predict(IMAGE, ppd=99)
    np.testing.assert_allclose(sb.load_model("odog").predict(IMAGE, ppd=10), own, atol=1e-5)
    assert sb.load_model("odog", visextent="brench").visextent == (-16, 16, -16, 16)
    with pytest.raises(SightbenchError, match="no ppd"):
        sb.load_model("odog").predict(IMAGE)


@pytest.mark.parametrize(
    ("shape", "extent"),
    [
        ((30, 41), (-1.0, 2.0, -3.0, 1.0)),
        ((220, 261), (-4, 4, -5, 5)),
        ((201, 200), (-4, 4, -4, 4)),
    ],
)
def test_responses_follow_the_definition_at_every_scale(shape, extent):
    image, grid = np.random.default_rng(3).random(shape).round(), Grid(shape, extent)
    y, x, angle = grid.positions(0)[:, None], grid.positions(1), np.deg2rad(30)
    u, v = x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
    _, ours = islice(responses(image, grid, by_scale=True), 2)
    for response, sigma, weight in zip(ours, SIGMAS_DEG, SCALE_WEIGHTS, strict=True):
        centre, surround = (np.exp(-(u**2 + (v / long) ** 2) / (2 * sigma**2)) for long in (1, 2))
        full = fftconvolve(
            image - 0.5, weight * (centre / centre.sum() - surround / surround.sum())
        )
        kept = tuple(slice(size // 2, size // 2 + size) for size in shape)
        np.testing.assert_allclose(response, full[kept], atol=3e-7)


@pytest.mark.parametrize(("aligned", "compiled"), [(False, True), (True, False)])
@pytest.mark.parametrize("sigma", [0.05, 0.4, 1.3, 2.5, 6.0])
def test_windows_equal_a_plain_convolution(sigma, aligned, compiled):
    grid = Grid((200, 221), (-10.0, 10.0, -10.0, 12.0))
    energy = np.random.default_rng(2).random(grid.shape, np.float32)
    kernel = np.exp(-(grid.positions(0)[:, None] ** 2 + grid.positions(1) ** 2) / (2 * sigma**2))
    top = 100 if aligned else 99
    plain = fftconvolve(energy.astype(float), kernel / kernel.sum())[top : top + 200, 110:331]
    ours = window(grid, sigma, aligned, compiled).mean(energy)
    np.testing.assert_allclose(ours, plain, atol=2e-6)


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 200), st.integers(1, 90))
def test_the_front_equals_updating_every_pixel(seed, height, width, steps):
    random = np.random.default_rng(seed)
    active = random.random((height, width)) > 0.1
    start = active * np.where(random.random(active.shape) > 0.99, 14.0, 4.0)
    boundary = random.choice(3, active.shape, p=[0.8, 0.1, 0.1])
    plain, gates = np.pad(start, 1), np.pad(boundary, 1)
    for _ in range(steps):
        offers = [
            np.roll(plain, shift, axis) / (1 + 0.1 * gates * np.roll(gates, shift, axis))
            for shift in (-1, 1)
            for axis in (0, 1)
        ]
        plain = np.max([plain, *offers], axis=0) * (plain > 0)
    np.testing.assert_allclose(fill_in(start, boundary, 0.1, steps), plain[1:-1, 1:-1], rtol=1e-5)
