import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import zoom

from sightbench.baselines.brightness import regression
from sightbench.baselines.brightness.regression import Example, Maps

STRIDES = st.lists(st.sampled_from([2, 3, 4, 14, 32]), min_size=1, max_size=4).map(sorted)
SHAPES = st.tuples(st.integers(4, 40), st.integers(4, 40))


def example(random, shape, strides):
    stages = [
        Maps(random.normal(2, 1, (3, *(-(-side // stride) for side in shape))), stride)
        for stride in strides
    ]
    return Example(random.random(shape), stages, random.random(shape))


def design(image, stages):
    """A row a pixel, with every channel enlarged by scipy."""
    columns = [np.ones_like(image), image]
    for values, stride in stages:
        large = [zoom(plane, stride, order=1, mode="nearest", grid_mode=True) for plane in values]
        columns += [plane[: image.shape[0], : image.shape[1]] for plane in large]
    return np.stack(columns, axis=-1).reshape(image.size, -1)


@given(st.integers(0, 999), SHAPES, STRIDES)
def test_the_fit_equals_least_squares_on_enlarged_maps(seed, shape, strides):
    random = np.random.default_rng(seed)
    examples = [example(random, shape, strides) for _ in range(3)]
    penalties = 10 ** random.uniform(-4, 1, 3 * len(strides))
    rows = np.concatenate([design(image, stages) for image, stages, _ in examples])
    targets = np.concatenate([target.ravel() for *_, target in examples])
    prior = np.diag(np.sqrt(len(rows) * np.r_[0, 0, penalties]))
    expected = np.linalg.lstsq(np.r_[rows, prior], np.r_[targets, np.zeros(len(prior))])[0]

    gram = regression.gram_matrix(examples)
    weights = regression.solve(gram, penalties)
    np.testing.assert_allclose(weights, expected, atol=1e-8)
    np.testing.assert_allclose(regression.channel_variances(gram), rows[:, 2:].var(axis=0))
    error = np.mean((rows @ expected - targets) ** 2)
    assert regression.squared_error(gram, weights) == pytest.approx(error)
    maps = [regression.apply(weights, image, stages) for image, stages, _ in examples]
    np.testing.assert_allclose(np.ravel(maps), rows @ expected, atol=1e-8)
    line = np.polyfit(rows[:, 1], targets, 1)[::-1]
    np.testing.assert_allclose(regression.solve(gram, np.empty(0)), line, atol=1e-8)


def test_dead_and_constant_channels_get_no_weight():
    one = example(np.random.default_rng(0), (20, 30), [4])
    one.stages[0].values[:2] = [[[0]], [[7.3]]]
    weights = regression.solve(regression.gram_matrix([one]), np.zeros(3))
    assert (weights[2:] != 0).tolist() == [False, False, True]
