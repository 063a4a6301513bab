import csv
import json

import multimatch_gaze
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sightbench as sb
from sightbench.loaders.search.folder import read_folder
from sightbench.loaders.search.records import read_free_viewing
from sightbench.metrics.search import densities
from sightbench.metrics.search import efficiency as search_efficiency
from sightbench.metrics.search import multimatch as search_multimatch
from sightbench.metrics.search.densities import fit_blind
from sightbench.metrics.search.maps import PriorityMap
from sightbench.metrics.search.multimatch import multimatch_pairs
from sightbench.metrics.search.scanpaths import CELL, GRID
from sightbench.readers.images import read_map_values

seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def interiors(reference):
    return read_folder(reference / "search/data/Interiors")


@pytest.fixture(scope="module")
def values(reference):
    return json.loads((reference / "search/reference-values.json").read_text())


def test_multimatch_gives_the_packages_values_on_real_pairs(reference):
    with (reference / "search/reference-multimatch.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["tie_free"] == "1"]
    assert len(rows) == 49
    for row in rows:
        sides = [
            np.array([row[f"{side}_{field}"].split() for field in "xy"], float).T for side in "ab"
        ]
        frame = int(row["screen_height"]), int(row["screen_width"])
        ours = multimatch_pairs(sides, [0, 1], frame)
        names = ("vector", "direction", "length", "position")
        assert ours[0] == pytest.approx([float(row[name]) for name in names], abs=1e-9)


@given(seeds, st.integers(1, 12), st.integers(1, 12))
def test_multimatch_agrees_with_the_package_and_is_symmetric(seed, n, m):
    rng = np.random.default_rng(seed)
    sides = [rng.uniform(-20, 700, (count, 3)) + np.array([0, 0, 30]) for count in (n, m)]
    ours = multimatch_pairs([s[:, :2] for s in sides], [(0, 1), (1, 0)], (600, 800))
    tables = [np.rec.fromarrays(s.T, names="start_x,start_y,duration") for s in sides]
    theirs = multimatch_gaze.docomparison(*tables, screensize=[800, 600])[:4]
    np.testing.assert_allclose(ours, [theirs, theirs], atol=1e-9, rtol=0)


@pytest.mark.parametrize(("frame", "window"), [(GRID, CELL), ((768, 1024), (32, 32))])
def test_multimatch_among_people(interiors, values, frame, window):
    expected = values[f"within_human_multimatch_{frame[0]}x{frame[1]}"]
    kept = [search_multimatch.comparable(p, frame, window) for p in interiors.people.values()]
    images = [search_multimatch.within(paths, frame) for paths in kept if len(paths) > 1]
    assert (sum(map(len, images)), len(images)) == (expected["pairs"], expected["images"])
    means = np.array([image.mean(axis=0) for image in images])
    for name, column in zip(search_multimatch.DIMENSIONS, means.T, strict=True):
        assert [column.mean(), column.std()] == pytest.approx(expected[name], abs=1e-4)


@pytest.mark.parametrize("rule", ["empty_group_as_zero", "empty_group_skipped"])
def test_peoples_performance_on_interiors(interiors, values, rule):
    expected, option = values["human_performance"][rule], {"empty_as_zero": "zero" in rule}
    rates = search_efficiency.rates_at_limits(interiors.people, **option)[0]
    assert rates == pytest.approx(expected["rates"], abs=1e-6)
    area = search_efficiency.auc_at_limits(interiors.people, **option)
    assert area.low < area.value == pytest.approx(expected["AUCperf"], abs=1e-6)


def test_the_blind_mixture_on_interiors(interiors):
    paths = [p.followed(GRID, CELL)[0] for people in interiors.people.values() for p in people]
    assert sum(len(path) - 1 for path in paths) == 28_968
    assert fit_blind(paths) == pytest.approx([0, 0.195, 0.363, 0.441], abs=0.005)


def test_the_centre_bias_is_the_authors(reference):
    folder = reference / "search/data/center_bias"
    fixations = read_free_viewing(folder / "cat2000_fixations.json")
    theirs = read_map_values(folder / "center_bias_24x32.csv")
    assert densities.center_bias(fixations, GRID) == pytest.approx(theirs / theirs.sum(), abs=1e-12)
    points = np.trunc(fixations / (1920, 1080) * (32, 20))
    assert densities.best_bandwidth(points, (20, 32)) == pytest.approx(0.174753, abs=1e-6)


@given(seeds, st.integers(1, 60), st.integers(1, 60), st.sampled_from([3, 40]))
def test_a_maps_readings_follow_their_definitions(seed, height, width, count):
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 5, (height, width)).astype(float)
    cells = rng.integers(values.size, size=count)
    priority, flat = PriorityMap(values * 1e-200, "the map"), values.ravel()
    probability, rank, z = priority.at(cells)
    assert probability == pytest.approx(flat[cells] / flat.sum())
    assert rank == pytest.approx([np.mean((flat < v) + (flat == v) / 2) for v in flat[cells]])
    assert z == pytest.approx((flat[cells] - flat.mean()) / (flat.std() or 1), abs=1e-9)
    fine = np.kron(values, np.ones(GRID)).reshape(24, height, 32, width).sum(axis=(1, 3))
    assert priority.on_grid == pytest.approx(fine.ravel() / fine.sum())


def test_search_performance_by_hand():
    box = [40, 40, 60, 60]
    scores = sb.load_metric("search_performance").compute(
        predictions=[[[50, 10], [80, 50], [50, 50], [0, 0]], [[0, 0], [40, 40]], [], [[0, 0]]],
        references=[box] * 4,
        categories=["cup", "cup", "cup", "bowl"],
        max_fixations=5,
        human=[{"a": [[0, 0], [50, 50]], "b": [[0, 0]]}, {"a": [[0, 0], [50, 50]]}, {}, {}],
    )
    assert scores["curve"] == [0, 0.25, 0.5, 0.5, 0.5]
    assert scores["AUCperf"] == pytest.approx(1.5 / 4)
    assert scores["TFP-AUC"] == pytest.approx((5 / 3 + 0) / 2)
    assert scores["scanpath_ratio"] == pytest.approx(40 / 80)
    assert scores["human"]["AUCperf"] == pytest.approx((3.5 / 4 + 0) / 2)


def test_the_multimatch_module_gives_the_reference_values(reference, interiors, values):
    published = reference / "search/data/Results/Interiors_dataset/nnIBS/Scanpaths.json"
    found = {k: r for k, r in json.loads(published.read_text()).items() if r["target_found"]}
    own = [np.transpose([record["X"], record["Y"]]) for record in found.values()]
    scores = sb.load_metric("multimatch").compute(
        predictions=[path[np.r_[True, np.diff(path, axis=0).any(axis=1)]] for path in own],
        references=[search_multimatch.comparable(interiors.people[k], GRID, CELL) for k in found],
        image_size=GRID,
    )
    expected = values["models"]["nnIBS"]
    assert scores["images"] == expected["images"]
    assert scores["AvgMM"] == pytest.approx(expected["AvgMM"], abs=1e-4)
    assert scores["Corr"] == pytest.approx(expected["Corr"], abs=1e-3)


def test_scanpath_prediction_averages_trials_then_people_then_images():
    scores = sb.load_metric("scanpath_prediction").compute(
        predictions=[[[1, 4], [1, 2]]] * 4,
        references=[[1, 0], [-3, 0], [1, 9], [1.9, 0]],
        images=["a", "a", "a", "b"],
        subjects=[1, 1, 2, 1],
        center_bias=np.ones((2, 2)),
        previous=[[0, 0]] * 4,
    )
    assert scores["LLhsp"] == pytest.approx(((0 + 0) / 2 + 1) / 2)
    assert scores["IGhsp"] == pytest.approx(scores["LLhsp"])
    assert scores["NSShsp"] - scores["NSS"] == pytest.approx(1 / 1.5**0.5 / 8)
    assert scores["intervals"]["gain"][0] <= scores["gain"] <= scores["intervals"]["gain"][1]


@pytest.mark.parametrize(
    ("name", "predictions", "references", "message"),
    [
        ("search_performance", [[[0, float("nan")]]], [[0, 0, 1, 1]], r"predictions\[0\]\[0, 1\]"),
        ("search_performance", [[[0, 0]]], [[5, 5, 1, 1]], "top, left, bottom, right"),
        ("multimatch", [[[0, 0, 0]]], [[[[0, 0]]]], r"list of \[x, y\]"),
        ("multimatch", [[[0, 0]]], [[[[0, 0]]]], "Give image_size"),
        ("scanpath_prediction", [[[1, -1]]], [[0, 0]], "-1.0 at row 0, column 1"),
        ("scanpath_prediction", [[[1, 1]]], [[0, 0], [0, 0]], "equally many"),
    ],
)
def test_the_modules_refuse_bad_input(name, predictions, references, message):
    with pytest.raises(sb.SightbenchError, match=message):
        sb.load_metric(name).compute(predictions=predictions, references=references)


def test_multimatch_takes_one_reference_without_a_list_round_it():
    own, other = [[0, 0], [10, 0], [10, 10]], [[0, 5], [10, 5], [10, 15]]
    metric = sb.load_metric("multimatch")
    scores = metric.compute(predictions=[own], references=[other], image_size=[30, 40])
    assert (scores["MMvec"], scores["MMpos"]) == (1, 0.9)
