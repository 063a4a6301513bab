from dataclasses import replace

import numpy as np
import pytest

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.deep_guided import DeepGuided
from sightbench.tracks.search.protocol import TrainingTrial

pytest.importorskip("timm")


def test_the_second_stage_learns_that_eyes_stop_short_of_the_target(textured_trial):
    """Simulated eyes start anywhere, and go half of the way to the target."""
    rng, seen = np.random.default_rng(0), []
    for seed, corner in enumerate([(20, 30), (150, 200), (30, 210), (160, 20), (90, 120)]):
        target = (np.array(corner[::-1]) + 8) / 8
        starts = rng.integers(0, (32, 24), (40, 2))
        paths = tuple(np.floor([start, (start + target) / 2]) for start in starts)
        seen.append(TrainingTrial(replace(textured_trial(seed, corner=corner), id=""), paths))
    model = DeepGuided(Backbone("test_resnet", pretrained=False))
    model.fit(seen[1:])
    model.start(seen[0].trial)

    def bits(priority):
        maps = [(priority(path[:1]), *path[1].astype(int)) for path in seen[0].scanpaths]
        return np.mean([np.log2(each[y, x] / each.sum()) for each, x, y in maps])

    assert bits(model.priority) > bits(model._first.priority) + 0.2
