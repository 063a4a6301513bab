from dataclasses import replace

import numpy as np
import pytest

from sightbench.baselines.search.trivial import GoldStandard, Uniform, WalkToBox


def test_the_gold_standard_is_the_density_of_the_others(textured_trial):
    model, trial = GoldStandard(), textured_trial()
    assert not model.accepts(replace(trial, others=()))
    others = np.random.default_rng(0).normal((200, 50), 5, (6, 4, 2))
    model.start(replace(trial, others=tuple(others)))
    density = model.priority(np.zeros((1, 2)))
    assert divmod(density.argmax(), 256) == pytest.approx((50, 200), abs=3)
    assert density.sum() == pytest.approx(1)


def test_uniform_draws_from_the_whole_frame(textured_trial):
    model, rng = Uniform(), np.random.default_rng(0)
    model.start(textured_trial())
    drawn = np.array([model.next_fixation(None, rng) for _ in range(500)])
    assert (drawn.min(axis=0).tolist(), drawn.max(axis=0).tolist()) == ([0, 0], [31, 23])


def test_the_walk_ends_in_the_box_and_takes_short_steps(textured_trial):
    (path,) = WalkToBox().scanpaths(textured_trial())
    assert (path[0].tolist(), path[-1].tolist()) == ([2, 20], [21, 6])
    assert np.hypot(*np.diff(path, axis=0).T).max() <= 5 + 2**0.5
