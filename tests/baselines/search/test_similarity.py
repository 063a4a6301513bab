from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from sightbench.baselines.search.pixel_similarity import correlation_map, ssim_map
from sightbench.baselines.search.similarity import similarity_blocks, similarity_named
from sightbench.core.errors import SightbenchError


def pictures(seed, rows, columns):
    rng = np.random.default_rng(seed)
    scene = rng.integers(0, 256, (13, 18), np.uint8)
    scene[:8, :9] = 200
    return scene, rng.integers(0, 256, (rows, columns), np.uint8)


def patches(scene, shape, fill):
    margins = [(side // 2, (side - 1) // 2) for side in shape]
    return sliding_window_view(np.pad(scene.astype(float), margins, constant_values=fill), shape)


@given(st.integers(0, 999), st.integers(2, 30), st.integers(2, 40))
def test_correlation_is_pearson_with_each_patch(seed, rows, columns):
    scene, target = pictures(seed, rows, columns)
    expected = [
        [np.corrcoef(one.ravel(), target.ravel())[0, 1] if np.ptp(one) else 0 for one in row]
        for row in patches(scene, target.shape, 0)
    ]
    assert correlation_map(scene, target) == pytest.approx(np.array(expected), abs=1e-9)


def plain_ssim(patch, target):
    a, b = (sliding_window_view(one, (7, 7)).reshape(-1, 49) for one in (patch, target))
    inside = np.isfinite(a).all(axis=1)
    if not inside.any():
        return 0
    a, b = a[inside].T, b[inside].T
    covariance = ((a - a.mean(0)) * (b - b.mean(0))).sum(0) / 48
    luminance = (2 * a.mean(0) * b.mean(0) + 6.5025) / (a.mean(0) ** 2 + b.mean(0) ** 2 + 6.5025)
    structure = (2 * covariance + 58.5225) / (a.var(0, ddof=1) + b.var(0, ddof=1) + 58.5225)
    return np.mean(luminance * structure)


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(7, 22), st.integers(7, 22))
def test_ssim_is_the_mean_over_the_windows_of_the_overlap(seed, rows, columns):
    scene, target = pictures(seed, rows, columns)
    expected = [
        [plain_ssim(p, target) for p in row] for row in patches(scene, target.shape, np.nan)
    ]
    assert ssim_map(scene, target) == pytest.approx(np.array(expected), abs=2e-5)


def test_a_blank_or_tiny_target_matches_nothing():
    scene, target = pictures(0, 6, 9)
    assert not ssim_map(scene, target).any()
    assert not correlation_map(scene, np.full((5, 5), 9, np.uint8)).any()


@pytest.mark.parametrize("colour", [False, True])
def test_a_crop_is_found_in_a_scene_of_any_size(textured_trial, colour):
    trial = textured_trial(size=(150, 410), corner=(100, 40), colour=colour)
    blocks = similarity_blocks(similarity_named("correlation"), trial, (16, 16))
    found = np.array(np.unravel_index(blocks.argmax(), blocks.shape))
    assert found == pytest.approx([108 / 150 * 96, 48 / 410 * 128], abs=1.5)


def test_a_colour_target_is_made_grey_for_a_grey_scene(textured_trial):
    grey = textured_trial()
    coloured = textured_trial(target=np.dstack([grey.target] * 3))
    maps = [
        similarity_blocks(similarity_named("correlation"), t, (16, 16)) for t in (grey, coloured)
    ]
    assert np.array_equal(*maps)


def test_our_maps_are_cached_by_content_and_a_damaged_one_is_made_again(
    textured_trial, tmp_path, monkeypatch
):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path))
    similarity, trial = similarity_named("correlation"), textured_trial()
    first = similarity_blocks(similarity, trial, (16, 16))
    (cached,) = tmp_path.rglob("*.npy")
    np.save(cached, first + 1)
    renamed = replace(trial, id="renamed")
    assert np.array_equal(similarity_blocks(similarity, renamed, (16, 16)), first + 1)
    cached.write_bytes(cached.read_bytes()[:200])
    assert np.array_equal(similarity_blocks(similarity, trial, (16, 16)), first)

    similarity_blocks(similarity, trial, (16, 20))
    similarity_blocks(similarity, textured_trial(corner=(0, 0)), (16, 16))
    similarity_blocks(similarity, textured_trial(seed=1, target=trial.target), (16, 16))
    assert len(list(tmp_path.rglob("*.npy"))) == 4


@dataclass
class Scaled:
    weight: float
    key = "the same for any weight"

    def __call__(self, scene, target):
        return np.full((96, 128), self.weight)


def test_a_users_similarity_is_never_answered_from_an_earlier_one(textured_trial):
    maps = [similarity_blocks(Scaled(weight), textured_trial(), (16, 16)) for weight in (1, 2)]
    assert [each.max() for each in maps] == [1, 2]


@pytest.mark.parametrize("result", [np.ones(5), np.full((3, 3), np.nan)])
def test_a_similarity_that_gives_no_map_is_refused(textured_trial, result):
    with pytest.raises(SightbenchError, match=r"texture-0.*two-dimensional map of finite"):
        similarity_blocks(lambda scene, target: result, textured_trial(), (16, 16))
