"""The battery's stimuli and scores, against the studies' data and the authors' own figures."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import sightbench as sb
from sightbench.board.store import BASELINE_ROWS, Store
from sightbench.core.errors import SightbenchError
from sightbench.core.result import result_from_json, result_to_json
from sightbench.core.stats import tiers
from sightbench.loaders.brightness import generators
from sightbench.loaders.brightness.configs import CEILINGS, items_of
from sightbench.loaders.brightness.drawing import draw
from sightbench.metrics import brightness as metrics
from sightbench.tracks import get_track

GAME = [item for item in items_of("illusion_game") if not item.transposed]
EFFECTS = {item.matches.condition: item.matches.effects for item in items_of("betz2015")}


def first_value(item):
    """People's own answers, as a model's values."""
    if item.matches:
        return np.mean(item.matches.effects) * (item.matches.stands_for == 1)
    return item.choices.pixel_difference if item.choices else item.expected_sign


def values(config, first=first_value):
    return pd.DataFrame(
        {"stimulus": item.id, "target": target, "value": first(item) if target == 1 else 0}
        for item in items_of(config)
        for target in range(1, item.finding.targets + 1)
    )


def test_peoples_means_are_the_studies(reference):
    folder = reference / "brightness"
    summary = pd.read_csv(folder / "matching" / "summary_noise_effect.csv")
    ours = sb.score(values("betz2015")).tables["matches"]
    np.testing.assert_allclose(
        ours[["level", "human", "human_se"]], summary[["noise_freq", "mean", "se"]], atol=1e-3
    )
    theirs = pd.read_csv(folder / "choices" / "summary.csv")
    theirs = theirs.sort_values(["illusion", "strength", "difference"])
    for item, row in zip(GAME, theirs.itertuples(), strict=True):
        assert item.choices.first / item.choices.total == pytest.approx(row.mean, abs=1e-4)
    for item, row in list(zip(GAME, theirs.itertuples(), strict=True))[::17]:
        image, mask = draw(item)
        drawn = image[mask == 1][0], image[mask == 2][0], image[0, 0], image[355, 0]
        greys = row.target_first, row.target_second, row.carrier_first, row.carrier_second
        assert drawn == pytest.approx([generators.linear(grey) for grey in greys])


def test_each_observer_is_judged_by_the_others(reference):
    ratings = pd.read_csv(reference / "brightness" / "allaham-ratings.csv")
    rated = [item for item in items_of("illusions")[:42] if item.finding.votes]
    assert len(rated) > 35
    for item in rated:
        rows = ratings[
            (ratings.set.str.lower() == item.collection) & (ratings.stimulus == item.name)
        ]
        votes = np.sign(rows.target1_brighter)
        expected = ((1 + votes * np.sign(votes.sum() - votes)) / 2).mean()
        assert item.finding.observer_score == pytest.approx(expected), item.id


def test_a_pair_shares_noise_of_the_stated_strength_and_band():
    (dark, mask), (light, _) = (generators.masked_grating(0.4, 3, 5, bar) for bar in (True, False))
    plain = generators.masked_grating(0.4, 0, 0, True)[0]
    assert (plain[260, 150], plain[250, 150], plain[130, 150]) == pytest.approx((0.475, 0.525, 0.5))
    assert np.argwhere(mask)[[0, -1]].tolist() == [[256, 236], [295, 275]]
    noise = dark - plain
    np.testing.assert_allclose((dark + light) / 2 - 0.5, noise, atol=1e-6)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.05), abs=1e-6)
    power = np.abs(np.fft.fft2(noise)[0]) ** 2
    at = [round(cpd * 512 / generators.MASKING_PPD) for cpd in (2, 3, 4)]
    assert power[at] / power.max() == pytest.approx([0.5, 1, 0.5], abs=0.025)
    assert not np.allclose(dark, generators.masked_grating(0.4, 3, 6, True)[0], atol=0.01)


def test_the_ceilings_follow_from_peoples_data():
    ceiling = metrics.matching_ceiling(list(EFFECTS.values()))
    assert ceiling == pytest.approx(CEILINGS["masking_r"], abs=0.01)
    images = [item.drawn_by.args for item in GAME]
    steps = np.array([[-np.diff(pair)[0] for pair in image[1:]] for image in images])
    is_white = np.array([[image[0] == "white"] for image in images])
    columns = 30 * np.hstack([steps * is_white, steps * ~is_white])
    first, total = np.array([(item.choices.first, item.choices.total) for item in GAME]).T

    def loss(slopes):
        predicted = metrics.choice_probabilities(columns @ slopes, 1)
        return -metrics.image_bits(predicted, first, total).sum() / total.sum()

    assert -minimize(loss, np.zeros(4)).fun == pytest.approx(CEILINGS["choice_bits"], abs=0.0005)


@pytest.fixture(scope="module")
def oracle():
    return sb.load_submission(values("battery"), name="oracle")


def test_alignment_is_the_mean_of_the_three_scaled_tests(oracle):
    result = sb.score(oracle)
    scores = [result.scores[name].value for name in result.board.columns]
    assert scores == pytest.approx([(1 + 1 / 0.95 + 0) / 3, 1, 1, 1, 0.218], abs=0.0005)
    assert result.items.value.sum() == pytest.approx(scores[0])
    assert (result.board.ranked_by, result.unranked) == ("alignment", None)


def test_a_battery_run_stands_on_the_boards_of_its_tests(oracle):
    for part in get_track("brightness").parts(oracle):
        alone = sb.load_submission(values(part.manifest.config), name="oracle")
        assert part.digest == alone.digest
        assert sb.score(part).unranked is None
    assert part.manifest.config == "illusion_game"


def test_a_rule_about_the_first_target_or_the_image_axes_gains_nothing():
    constant = sb.score(values("betz2015", lambda item: 0.3 * item.matches.stands_for))
    assert (constant.scores["masking_r"].value, constant.scores["masking_r"].high) == (0, None)
    flipped = values("illusion_game", lambda item: first_value(item) * (1 - 2 * item.transposed))
    scores = sb.score(flipped).scores
    assert (scores["choice_bits"].value, round(scores["choice_bits_as_drawn"].value, 3)) == (
        0,
        0.218,
    )


def test_a_part_of_the_battery_has_its_scores_and_no_alignment():
    result = sb.score(values("illusions"), config="battery")
    assert (result.scores["agreement"].value, result.coverage.missing) == (pytest.approx(1), 774)
    assert {"alignment", "masking_r", "choice_bits"} <= set(result.unsupported)
    assert "alignment" not in result.scores


def test_a_model_that_only_judges_is_told_where_it_can_run():
    with pytest.raises(SightbenchError, match="Run it on illusions or illusion_game"):
        sb.run("border_contrast", "brightness", "battery")


def test_the_three_tests_stream_as_one_dataset():
    rows = sb.load_dataset("brightness", "battery", "test", streaming=True)
    assert {"noise_cpd", "strength", "observer_effects", "chose_first"} <= set(rows.features)
    row = next(iter(sb.load_dataset("brightness", "betz2015", "test", streaming=True)))
    assert (row["stands_for"], len(row["observer_effects"]), row["strength"]) == (1, 11, None)


def test_peoples_curves_are_drawn_with_their_errors_from_a_stored_result(oracle):
    figure = sb.plot(result_from_json(result_to_json(sb.score(oracle))))
    assert [len(axes.containers) for axes in figure.axes] == [1, 1, 1, 1, 1, 0]
    model, _trivial, people = figure.axes[0].lines[:3]
    np.testing.assert_allclose(model.get_ydata(), people.get_ydata().astype(float), atol=1e-6)


@pytest.fixture(scope="module")
def board():
    entries = Store(BASELINE_ROWS).contents().entries
    return {e.name: e.result for e in entries if e.result.manifest.config == "battery"}


def test_masking_is_what_the_authors_found_for_their_models(board):
    ours = [board[name].scores["masking_r"].value for name in ("odog", "flodog_paper")]
    assert ours == pytest.approx([0.11, -0.26], abs=0.02)


def test_the_filter_that_was_tuned_on_the_illusions_is_not_in_the_first_tier(board):
    names = [name for name, result in board.items() if result.manifest.model.role != "trivial"]
    ranks = tiers([board[name].scores["alignment"].draws for name in names])
    assert ranks[names.index("tuned_filter")] > 1
    assert board["tuned_filter"].manifest.model.tuned_on == "illusions"
