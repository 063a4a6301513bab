import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sightbench as sb
from sightbench.core.errors import SightbenchError
from sightbench.core.stats import resample_counts
from sightbench.metrics import brightness

PAIRS = {"predictions": [[3, 1], [1, 5], [2, 2]], "references": [1, 1, -1]}


def test_zeros_in_a_target_count():
    values = brightness.target_values(np.array([[0, 0, 3, 0, 9]]), np.array([[1, 1, 1, 2, 0]]))
    assert (list(values.means), list(values.medians)) == ([1, 0], [0, 0])


@given(st.floats(1e-20, 1e20))
def test_rounding_ties_and_effects_do_not_in_any_unit(unit):
    assert brightness.difference(unit, float(np.float32(unit))) == 0
    assert brightness.difference(1e-7 * unit, -1e-7 * unit, scale=unit) == 0
    assert brightness.difference(1.001 * unit, unit, scale=unit) > 0


def test_agreement_weighs_the_two_directions_equally():
    strata = np.repeat(brightness.STRATA, (29, 9, 4))
    scores = np.repeat((1, 0, 1), (29, 9, 4))
    result = brightness.agreement(scores, strata)
    assert result.value == pytest.approx(38 / 42 / 2 + 4 / 42)
    assert result.low == pytest.approx(result.high), "resampling must stay within strata"


@pytest.mark.parametrize(("ranks", "peer"), [(False, stats.pearsonr), (True, stats.spearmanr)])
def test_correlations_and_their_resamples_equal_scipy(ranks, peer):
    x, y = np.random.default_rng(0).integers(0, 8, (2, 16))
    score = brightness.size_correlation(x, y, ranks)
    counts = resample_counts(16)[5].astype(int)
    assert score.value == pytest.approx(peer(x, y)[0])
    assert score.draws[5] == pytest.approx(peer(x.repeat(counts), y.repeat(counts))[0])
    assert brightness.size_correlation(np.zeros(16), y, ranks) is None


@pytest.fixture(scope="module")
def metric():
    return sb.load_metric("target_difference")


def test_the_module_gives_differences_scores_and_human_values(metric):
    outputs = metric.compute(
        **PAIRS,
        strata=["contrast", "assimilation", "assimilation"],
        stimuli=["a", "b", "c"],
        normalise_by="b",
        human=[1, 0.5, 1],
    )
    assert outputs["differences"] == [2, -4, 0]
    assert outputs["normalised_differences"] == [0.5, -1, 0]
    assert (outputs["agreement"], outputs["share_correct"]) == (0.625, 0.5)
    assert outputs["intervals"]["agreement"] == [0.5, 0.75]
    assert outputs["human"]["agreement"] == 0.875


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"predictions": [[1, np.nan]] * 3}, r"predictions\[0, 1\]"),
        ({"predictions": [1, 2, 3]}, "two target values"),
        ({"references": [1, 0, 1]}, r"references\[1\] is 0"),
        ({"references": [1, 0.5, 1]}, r"references\[1\]"),
        ({"references": [1]}, "equally many"),
        ({"strata": ["contrats"] * 3}, "Did you mean 'contrast'"),
        ({"strata": ["contrast"]}, "one entry"),
        ({"stimuli": ["a", "b", "c"], "normalise_by": "c"}, "difference on c is 0"),
        ({"normalise_by": "WE_thick"}, "WE_thick"),
        ({"human": [90, 80, 70]}, "from 0 to 1"),
    ],
)
def test_the_module_names_bad_input(metric, change, message):
    with pytest.raises(SightbenchError, match=message):
        metric.compute(**PAIRS | change)
