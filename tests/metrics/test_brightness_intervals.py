"""A 95% interval should hold the truth about that often, in small experiments too."""

import numpy as np
import pytest

from sightbench.metrics.brightness import agreement, masking_r


def coverage(scores, truth):
    return np.mean([score.low <= truth <= score.high for score in scores])


@pytest.mark.parametrize(
    ("model_error", "mask_noise", "observer_noise"), [(0, 0, 1), (1, 0, 1), (0.5, 2, 0.3)]
)
def test_masking_r_with_six_observers(model_error, mask_noise, observer_noise):
    rng = np.random.default_rng(0)
    effects = rng.normal(size=(20, 1))
    model = effects + model_error * rng.normal(size=(20, 1))
    scores = []
    for _ in range(200):
        people = effects + observer_noise * rng.normal(size=(20, 6))
        people[rng.integers(20, size=5), 0] = np.nan
        scores.append(masking_r(list(model + mask_noise * rng.normal(size=(20, 8))), people))
    assert all(score.low <= score.value <= score.high for score in scores)
    assert 0.9 <= coverage(scores, np.mean([score.value for score in scores])) < 1


def test_the_interval_of_masking_r_does_not_depend_on_the_models_unit():
    rng = np.random.default_rng(0)
    model, people = rng.normal(size=(10, 4)), rng.normal(size=(10, 5))
    usual, tiny = (masking_r(list(unit * model), people) for unit in (1, 1e-20))
    assert (tiny.low, tiny.high) == pytest.approx((usual.low, usual.high))


@pytest.mark.parametrize("few", [1, 2, 4])
def test_agreement_with_few_stimuli_in_one_stratum(few):
    rng = np.random.default_rng(0)
    strata = ["assimilation"] * 12 + ["contrast"] * few
    chances = np.repeat([0.7, 0.6], [12, few])
    scores = [agreement(rng.random(len(strata)) < chances, strata) for _ in range(300)]
    assert coverage(scores, 0.65) >= 0.9
