import numpy as np
import pytest

from sightbench.baselines.search import loglinear
from sightbench.baselines.search.loglinear import LogLinear


def random_maps(rng):
    return rng.normal(size=(768, 2)).astype(np.float32)


def test_the_gradient_is_that_of_the_predictions():
    rng = np.random.default_rng(0)
    model, maps = LogLinear([0.3, -0.2]), random_maps(rng)
    visited = rng.integers(0, 768, 17)
    path = np.column_stack(np.divmod(visited, 32)[::-1]).astype(float)
    saccades = np.array([(0, 0, last) for last in range(1, len(path))])
    slopes = loglinear._gradient(model._tables, maps[None], visited, saccades, loglinear._GEOMETRY)
    gradient, weights = loglinear._knots_to_tables(2).T @ slopes, model.weights

    def loss(at):
        model._adopt(at)
        return -sum(np.log(model.predict(maps, path[:n]).flat[visited[n]]) for n in range(1, 17))

    for direction in 1e-3 * rng.normal(size=(8, len(weights))):
        change = (loss(weights + direction) - loss(weights - direction)) / 2
        assert change == pytest.approx(gradient @ direction, abs=2e-5)


def test_it_learns_a_map_and_a_habit_from_simulated_scanpaths():
    rng = np.random.default_rng(1)
    rows, columns = np.divmod(np.arange(768), 32)

    def truth(maps, eye):
        odds = np.exp(maps[:, 0] - np.hypot(rows - eye[1], (columns - eye[0]) / 2) / 2)
        return odds / odds.sum()

    def simulated(maps):
        path = [rng.integers(0, (32, 24))]
        for _ in range(8):
            path.append(divmod(rng.choice(768, p=truth(maps, path[-1])), 32)[::-1])
        return np.array(path, float)

    scenes = [random_maps(rng) for _ in range(21)]
    model, unseen = LogLinear([0, 0]), scenes.pop()

    def divergence_bits():
        path = np.array([[5.0, 5], [14, 12]])
        wanted = truth(unseen, path[-1])
        return wanted @ np.log2(wanted / model.predict(unseen, path).ravel())

    before = divergence_bits()
    model.fit(scenes, [[simulated(maps) for _ in range(25)] for maps in scenes])
    assert divergence_bits() < 0.15 < before / 5
