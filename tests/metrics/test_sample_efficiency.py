import math

import evaluate
import numpy as np
import pytest

import sightbench as sb
from sightbench.metrics.cvr import REGIMES, learning_curve, ses_weights


@pytest.fixture
def metric(root):
    return evaluate.load(str(root / "metrics" / "sample_efficiency"), keep_in_memory=True)


def test_the_weights_are_the_published_ones():
    assert ses_weights(REGIMES).round(3).tolist() == [0.237, 0.193, 0.169, 0.150, 0.131, 0.120]


def test_a_worked_example(metric):
    right = [2, 3, 5, 6, 8, 10]
    predictions = [int(problem < count) for count in right for problem in range(10)]
    scores = metric.compute(
        predictions=predictions, references=[1] * 60, n_samples=np.repeat(REGIMES, 10)
    )
    weights = [1 / (1 + math.log(size)) for size in REGIMES]
    assert scores["SES"] == pytest.approx(np.dot(weights, right) / 10 / sum(weights))
    assert scores["AUC"] == pytest.approx(34 / 60)
    assert scores["accuracy"][100] == 0.5
    assert scores["intervals"]["SES"][0] < scores["SES"] < scores["intervals"]["SES"][1]


def test_tasks_count_equally_and_are_resampled_apart():
    curve = learning_curve([1] * 9 + [0], [20] * 10, ["a"] * 9 + ["b"], [*range(9), 0])
    score = curve.accuracy(20)
    assert (score.value, score.low, score.n) == (0.5, None, 10), "b's one problem shows no spread"
    tasks = np.repeat(["a", "b"], [900, 100])
    score = learning_curve(tasks == "a", [20] * 1000, tasks, range(1000)).accuracy(20)
    assert 0.495 < score.low < 0.5 < score.high < 0.505


def test_the_interval_is_the_binomial_one():
    correct = np.arange(4000) % 4 == 0
    score = learning_curve(correct, [20] * 4000, [0] * 4000, range(4000)).accuracy(20)
    assert score.high - score.low == pytest.approx(2 * 1.96 * (0.25 * 0.75 / 4000) ** 0.5, rel=0.1)


def test_batches_add_up_and_other_sizes_need_naming(metric):
    metric.add_batch(predictions=[0, 1], references=[0, 0], n_samples=[20, 20])
    metric.add(prediction=2, reference=2, n_samples=1000)
    assert metric.compute(regimes=[20, 1000])["AUC"] == 0.75
    with pytest.raises(sb.SightbenchError, match=r"regimes=\[20\]"):
        metric.compute(predictions=[0], references=[0], n_samples=[20])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"predictions": [1.7]}, r"predictions\[0\] is 1.7"),
        ({"predictions": [None]}, "not a finite number"),
        ({"references": [4]}, "from 0 to 3"),
        ({"n_samples": [0]}, "of 1 or more"),
        ({"n_samples": None}, "n_samples must be a list"),
        ({"predictions": []}, "predictions must be a list"),
        ({"predictions": [0, 1]}, "equally many"),
    ],
)
def test_bad_input_is_named(metric, inputs, message):
    with pytest.raises(sb.SightbenchError, match=message):
        metric.compute(**{"predictions": [0], "references": [0], "n_samples": [20]} | inputs)


@pytest.mark.parametrize(
    ("extra", "message"), [({"task": ["a"]}, "Did you mean 'tasks'"), ({"tasks": 3}, "be a list")]
)
def test_a_misspelt_or_misshapen_option_is_named(metric, extra, message):
    with pytest.raises(sb.SightbenchError, match=message):
        metric.compute(predictions=[0], references=[0], n_samples=[20], **extra)
