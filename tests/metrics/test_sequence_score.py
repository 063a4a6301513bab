import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sightbench as sb
from sightbench.metrics.search.sequence import mean_shift, sequence_scores, string_similarity

STRINGS = st.lists(st.integers(0, 3), min_size=1, max_size=6)


def common(a, b):
    if not a or not b:
        return 0
    return 1 + common(a[1:], b[1:]) if a[0] == b[0] else max(common(a[1:], b), common(a, b[1:]))


@given(STRINGS, STRINGS)
def test_strings_score_their_longest_common_subsequence(a, b):
    padded = [np.array([[*each, *[-1] * (7 - len(each))]]) for each in (a, b)]
    assert string_similarity(*padded).item() == common(a, b) / max(len(a), len(b))


def test_mean_shift_finds_the_means_of_separate_groups_the_largest_first():
    rng = np.random.default_rng(0)
    groups = [rng.uniform(-15, 15, (n, 2)) + at for n, at in ((9, 100), (5, 300), (1, 200))]
    centres = mean_shift(np.concatenate(groups), 32)
    assert centres == pytest.approx(np.array([group.mean(axis=0) for group in groups]))


def test_the_centres_do_not_depend_on_the_order_of_summing():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 500, (300, 2))
    assert np.array_equal(mean_shift(points, 32), mean_shift(rng.permutation(points), 32))


def test_a_case_worked_by_hand():
    a, b, c = np.array([[10.0, 10], [200, 10], [400, 300]])
    people = [np.array([a, b, c]), np.array([a + 3, c - 3])]
    model = [np.array([a, c + 20, b, b])]
    assert sequence_scores(model, people, 512) == pytest.approx((2 / 4, 2 / 3))


def test_a_dataset_rows_scanpaths_go_into_multimatch(search_folder):
    row = sb.load_dataset("search", data_dir=search_folder, split="test")[0]
    pairs = [list(zip(path["x"], path["y"], strict=True)) for path in row["scanpaths"]]
    as_they_are, as_pairs = (
        sb.load_metric("multimatch").compute(
            predictions=paths[:1], references=[paths[1:]], image_size=row["image_size"]
        )
        for paths in (row["scanpaths"], pairs)
    )
    assert as_they_are == as_pairs
    assert 0 < as_they_are["AvgMM"] < 1
