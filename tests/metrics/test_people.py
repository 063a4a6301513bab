import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sightbench.metrics import people as metrics

NAN = np.nan


def consistency(model, *people):
    score = metrics.error_consistency(np.array(model, float), np.array(people, float))
    return score and score.value


def test_error_consistency_by_hand():
    model = [1, 1, 1, 1, 1, 1, 0, 0, 0, 0]
    person = [1, 1, 1, 1, 1, 0, 1, 1, 0, 0]  # Observed 0.7; expected 0.6 * 0.7 + 0.4 * 0.3 = 0.54.
    assert consistency(model, person) == pytest.approx(0.16 / 0.46)
    assert consistency(model, person, model) == pytest.approx((0.16 / 0.46 + 1) / 2)
    assert consistency([1, 0, 1, 0], [0, 1, 0, 1]) == pytest.approx(-1)
    assert consistency([1, 0, 1, 0], [1, 0, NAN, NAN]) == pytest.approx(1)
    assert consistency([1, 1, 1], [1, 0, 1]) == 0
    assert consistency([1, 1, 1], [1, 1, 1]) is None and consistency([0, 0], [0, 0]) is None
    assert consistency([1, 1], [1, 1], [1, 0]) == 0


def test_the_ceiling_is_the_mean_over_pairs():
    people = np.array([[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0]], float)
    assert metrics.consistency_ceiling(people).value == pytest.approx((1 + 0 + 0) / 3)
    assert metrics.consistency_ceiling(people[:1]) is None


def test_simulated_people_give_their_known_consistency_within_its_interval():
    """Who copies the model on a share c of items, and else is as often right, has a kappa of c."""
    rng, held, values = np.random.default_rng(0), [], []
    for _ in range(100):
        model, copying = rng.random(120) < 0.7, rng.uniform(0.3, 0.7, (6, 1))
        people = np.where(rng.random((6, 120)) < copying, model, rng.random((6, 120)) < 0.7)
        score = metrics.error_consistency(model.astype(float), people.astype(float))
        ceiling = metrics.consistency_ceiling(people.astype(float))
        values.append([score.value, ceiling.value])
        held.append([score.low <= 0.5 <= score.high, ceiling.low <= 0.25 <= ceiling.high])
    assert np.mean(values, axis=0) == pytest.approx([0.5, 0.25], abs=0.02)
    assert np.mean(held, axis=0).min() >= 0.92


def test_people_s_interval_is_student_s_over_participants():
    people = (np.random.default_rng(0).random((12, 40)) < np.linspace(0.5, 0.9, 12)[:, None]) * 1.0
    score, means = metrics.accuracy(people), people.mean(axis=1)
    peer = stats.t.interval(0.95, 11, means.mean(), stats.sem(means))
    assert (score.n, [score.low, score.high]) == (12, pytest.approx(peer, abs=0.012))


def test_the_summary_of_342_people_is_the_published_one(reference):
    folder = reference / "cvr" / "quadrilaterals"
    people = pd.read_csv(folder / "trials.csv").pivot_table(
        "correct", "person", ["reference", "intruder"]
    )
    assert metrics.accuracy(people.to_numpy()).value == pytest.approx(0.890, abs=5e-4)
    assert metrics.reliability(people.to_numpy()) == pytest.approx(0.985, abs=2e-3)
    for pair in pd.read_csv(folder / "by_pair.csv").itertuples():
        score = metrics.accuracy(people[[(pair.reference, pair.intruder)]].to_numpy())
        assert (score.value, score.n) == (pytest.approx(pair.accuracy, abs=1e-4), pair.n)
