import numpy as np
import pytest
from scipy import stats

from sightbench.core.stats import (
    RESAMPLES,
    correlation_score,
    mean_score,
    observer_noise,
    resample_counts,
    resampled_means,
    sample_size,
    share_score,
    tiers,
)


def test_the_interval_agrees_with_scipy():
    values = np.random.default_rng(0).exponential(size=200)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    ours = mean_score(values, "items")
    allowed = 0.1 * (theirs.high - theirs.low)
    assert (ours.low, ours.high) == pytest.approx(theirs, abs=allowed)
    assert (ours.value, ours.n) == (values.mean(), 200)


def test_a_single_item_has_no_interval():
    assert str(mean_score([1], "items")) == "1.000"


def test_equal_values_give_no_interval_and_say_why():
    score = mean_score([0.3] * 11, "items")
    assert (score.low, score.high) == (None, None) and "same value" in score.why_no_interval


def test_a_small_samples_interval_is_students():
    values = np.random.default_rng(3).normal(size=8)
    theirs, ours = stats.ttest_1samp(values, 0).confidence_interval(), mean_score(values, "items")
    assert ours.high - ours.low == pytest.approx(theirs.high - theirs.low, rel=0.08)


@pytest.mark.parametrize("n", [5, 10, 40])
def test_a_shares_interval_holds_every_true_rate(n):
    scores = [share_score(np.arange(n) < right, "items") for right in range(n + 1)]
    low, high = np.array([(score.low, score.high) for score in scores]).T
    rates = np.linspace(0.005, 0.995, 199)[:, None]
    chances = stats.binom.pmf(np.arange(n + 1), n, rates)
    assert (chances * ((low <= rates) & (rates <= high))).sum(axis=1).min() >= 0.92
    assert (high - low).max() < 2.4 / np.sqrt(n), "it is little wider than the normal interval"


def test_observers_add_the_standard_error_of_their_means():
    rng = np.random.default_rng(4)
    table = rng.normal(size=(1, 200)) + rng.normal(size=(30, 200))
    noise = observer_noise(table).mean(axis=1)
    assert noise.std() == pytest.approx(stats.sem(table.mean(axis=0)), rel=0.08)
    assert not observer_noise(table[:, :1]).any()


def test_one_item_is_counted_in_the_singular():
    assert sample_size(mean_score([1], "stimuli")) == "1 stimulus"
    assert sample_size(mean_score([1], "images")) == "1 image"
    assert sample_size(mean_score([1, 0], "stimuli")) == "2 stimuli"


def test_intervals_cover_the_truth_about_95_times_in_100():
    samples = np.random.default_rng(1).normal(size=(100, 1000))
    low, high = np.percentile(resampled_means(samples), [2.5, 97.5], axis=0)
    assert 0.92 < ((low < 0) & (high > 0)).mean() < 0.97


def test_resamples_are_seeded_whole_and_independent_between_strata():
    counts = resample_counts(3000)
    assert counts.shape == (RESAMPLES, 3000)
    assert (counts.sum(axis=1) == 3000).all()
    assert (counts == resample_counts(3000)).all()
    shares = [resampled_means(np.eye(300), stratum).ravel() for stratum in (0, 1)]
    assert abs(np.corrcoef(shares)[0, 1]) < 0.01


def test_tiers_are_paired():
    rng = np.random.default_rng(2)
    base = rng.normal(size=100)
    wobble = rng.normal(size=100)
    entries = [base, base + 0.01, base, base + wobble - wobble.mean(), base - 5]
    # The second is far inside the first's interval, but better on every item.
    assert tiers([resampled_means(entry) for entry in entries]) == [2, 1, 2, 1, 5]


@pytest.mark.parametrize(("ranks", "peer"), [(False, stats.pearsonr), (True, stats.spearmanr)])
def test_correlations_and_their_resamples_equal_scipy(ranks, peer):
    x, y = np.random.default_rng(0).integers(0, 8, (2, 16))
    score = correlation_score(x, y, "items", ranks)
    counts = resample_counts(16)[5].astype(int)
    assert score.value == pytest.approx(peer(x, y)[0])
    assert score.draws[5] == pytest.approx(peer(x.repeat(counts), y.repeat(counts))[0])


def test_a_correlations_interval_is_scipys():
    people, noise = np.random.default_rng(1).random((2, 45))
    score = correlation_score(people + noise, people, "items")
    method = stats.BootstrapMethod(method="percentile", rng=0)
    expected = stats.pearsonr(people + noise, people).confidence_interval(method=method)
    assert (score.low, score.high) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("values", [[0, 0, 0], [0.3, 0.1 + 0.2, 0.3], [1, 2]])
def test_a_constant_and_a_pair_have_no_correlation(values):
    assert correlation_score(values, np.arange(len(values)), "items") is None
