import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightbench.baselines.search.bayesian import detectability
from sightbench.baselines.search.ideal import ideal_criterion


@pytest.fixture(scope="module")
def plain(root):
    """U at one fixation, by the benchmark's literal transcription of the formula."""
    return runpy.run_path(root / "benchmarks/search_models.py")["one_integral_at_a_time"]


def test_it_matches_the_reference_map(reference_map):
    expected = reference_map("ideal_criterion")
    criterion = ideal_criterion(reference_map("posterior"), detectability())
    errors = np.abs(criterion - expected)
    assert np.unravel_index(criterion.argmax(), criterion.shape) == (14, 13)
    assert criterion.max() == pytest.approx(expected.max(), abs=1e-10)
    # In the other cells the formula's first point turns on the last bit of exp and log.
    assert np.mean(errors < 1e-10) > 0.75
    assert errors.max() < 5e-4


@pytest.mark.parametrize("kind", ["flat", "peaked", "two peaks"])
def test_it_is_the_formula_on_the_real_grid(plain, kind):
    posterior = np.ones(768)
    if kind == "peaked":
        posterior = np.exp(2 * np.random.default_rng(0).normal(size=768))
    if kind == "two peaks":
        posterior[[100, 500]] = 80
    posterior /= posterior.sum()
    criterion = ideal_criterion(posterior, detectability())
    for cell in (0, 101):
        assert criterion[cell] == pytest.approx(plain(posterior, detectability()[cell]), abs=1e-10)


# Ties among cells with tiny d leave the formula's own first point to rounding, so none is drawn.
@given(st.integers(0, 10**6), st.sampled_from([(1, True), (4, True), (4, False), (150, False)]))
def test_it_is_the_formula_on_random_problems(plain, seed, kind):
    decades, tied = kind
    rng = np.random.default_rng(seed)
    posterior = np.exp(rng.integers(0, 3, 12) if tied else 4 * rng.normal(size=12))
    posterior /= posterior.sum()
    d = 3 * 10 ** (-decades * rng.random((12, 12)) ** 2)
    expected = [plain(posterior, row) for row in d]
    assert ideal_criterion(posterior, d) == pytest.approx(expected, abs=1e-10)


def test_a_certain_target_gives_the_ceiling_everywhere():
    posterior = np.zeros(768)
    posterior[300] = 1
    criterion = ideal_criterion(posterior, detectability())
    assert np.median(criterion) == pytest.approx(0.999**768)
    assert np.isfinite(criterion).all()
