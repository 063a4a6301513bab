import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import sightbench as sb
from sightbench.core.errors import SightbenchError
from sightbench.loaders.brightness.configs import items_of
from sightbench.metrics import brightness
from sightbench.metrics.brightness import choice_bits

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
    assert result.low < result.value < result.high < result.low + 0.2, "it stays within strata"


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
    # The one stimulus with contrast is right, but is not taken to show that all would be.
    low, high = outputs["intervals"]["agreement"]
    assert low < 0.323 and high > 0.75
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


def test_the_module_gives_the_scores_of_the_track(metric):
    items = items_of("battery")
    random = np.random.default_rng(0)
    values = {
        item.id: random.normal(item.choices.pixel_difference if item.choices else 0, 0.03)
        for item in items
    }
    table = pd.DataFrame(
        {"id": item.id, "target": target, "value": values[item.id] * (target == 1)}
        for item in items
        for target in range(1, item.finding.targets + 1)
    )
    shown = [item for item in items if not item.id.endswith("_light")]
    outputs = metric.compute(
        predictions=[
            [values[item.id], values[item.id.replace("_dark", "_light")] if item.matches else 0]
            for item in shown
        ],
        references=[item.expected_sign or 0 for item in shown],
        strata=[item.finding.stratum for item in shown],
        stimuli=[item.matches.condition if item.matches else item.stimulus for item in shown],
        matches=[item.matches and item.matches.effects for item in shown],
        choices=[
            (seen := item.choices) and (seen.first, seen.total - seen.first) for item in shown
        ],
        pixels=[(item.choices.pixel_difference if item.choices else 0, 0) for item in shown],
        ceilings={"masking_r": 0.95, "choice_bits": 0.411},
    )
    for name in ("alignment", "agreement", "masking_r", "choice_bits"):
        score = sb.score(table).scores[name]
        assert [outputs[name], *outputs["intervals"][name]] == pytest.approx(
            [score.value, score.low, score.high]
        )


@given(st.integers(0, 999), st.floats(-20, 20))
def test_choice_bits_is_the_best_likelihood_in_any_units(seed, decades):
    random = np.random.default_rng(seed)
    d, first = random.normal(size=12), random.integers(0, 6, 12)
    p = 0.02 + 0.96 * expit(np.append(0, np.geomspace(1e-3, 1e5, 4000))[:, None] * d)
    best = (first * np.log2(p) + (5 - first) * np.log2(1 - p)).sum(axis=1).max() / 60 + 1
    assert choice_bits(d * 10**decades, first, [5] * 12).value == pytest.approx(best, abs=1e-4)
