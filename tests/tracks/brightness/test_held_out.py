"""Models that learn are scored on what they did not see, beside people on the same stimuli."""

import numpy as np
import pytest

import sightbench as sb
from sightbench.brench import Experiment
from sightbench.core.stats import tiers
from sightbench.loaders.brightness.configs import items_of
from sightbench.tracks.brightness.jobs import folds

MASK = np.zeros((6, 12), int)
MASK[2:4, 2:4], MASK[2:4, 8:10] = 1, 2


def stimuli(grounds, patches=(0.5, 0.5)):
    patches = np.broadcast_to(patches, (len(grounds), 2))
    return {
        f"s{n}": {
            "img": np.choose(MASK, [np.repeat(ground, 6), *own]),
            "target_mask": MASK,
            "ppd": 2,
        }
        for n, (ground, own) in enumerate(zip(grounds, patches, strict=True))
    }


def choices(chose_second):
    """From an array of (stimulus, observer, trial)."""
    return [
        {"stimulus": f"s{n}", "observer": who, "chosen": 1 + int(second)}
        for (n, who, _), second in np.ndenumerate(chose_second)
    ]


def directions(votes):
    return [
        {"stimulus": f"s{n}", "observer": who, "brighter": side}
        for n, own in enumerate(votes)
        for who, side in enumerate(own)
    ]


class Memoriser:
    """It recalls people's answer to an image, from a store that all of its copies share."""

    answers = {}

    def fit_experiment(self, experiment):
        for row in experiment.rows():
            self.answers[np.sort(row["image"], None).tobytes()] = row["chose_first"] - 2

    def predict(self, image, ppd):
        mask = MASK if image.shape == MASK.shape else MASK.T
        return (mask == 1) * self.answers.get(np.sort(image, None).tobytes(), 0.0)


class Surround:
    def fit_experiment(self, experiment):
        bits = {}
        for self.weight in (-1, 1):
            bits[self.weight] = experiment.score(self).scores["choice_bits"].value
        self.weight = max(bits, key=bits.get)

    def predict(self, image, ppd):
        return self.weight * np.roll(image, (2, 2), (0, 1))


def test_a_model_that_memorises_gains_nothing_even_from_an_image_under_two_names(monkeypatch):
    monkeypatch.setattr(Memoriser, "answers", {})
    rng = np.random.default_rng(0)
    grounds, answers = rng.random((3, 2)), np.repeat([0, 1, 0], 4).reshape(3, 1, 4)
    mine = Experiment(stimuli([*grounds, *grounds]), choices=choices(np.vstack([answers] * 2)))
    result = sb.score(sb.run(Memoriser(), "brightness", data_dir=mine))
    assert result.scores["choice_bits"].value == 0 and not result.tables["choices"].difference.any()
    assert not Memoriser.answers
    Memoriser().fit_experiment(mine)
    assert mine.score(Memoriser()).scores["choice_bits"].value > 0.9


def test_a_model_that_learns_the_rule_scores_on_stimuli_that_it_did_not_see():
    grounds = np.array([[0.2, 0.8], [0.7, 0.3], [0.1, 0.6]])
    lighter_on_dark = np.broadcast_to((grounds[:, 0] > grounds[:, 1])[:, None, None], (3, 1, 4))
    mine = Experiment(stimuli(grounds), choices=choices(lighter_on_dark))
    result = sb.score(sb.run(Surround(), "brightness", data_dir=mine))
    assert result.scores["choice_bits"].value > 0.9 and result.unranked is None
    assert "fitted in folds" in str(result)
    with pytest.raises(sb.SightbenchError, match="at least two stimuli"):
        sb.run(Surround(), "brightness", data_dir=mine.subset(["s0"]))
    kept = sb.score(sb.run("hybrid", "brightness", data_dir=mine))
    assert "not fitted here" in str(kept) and kept.unranked is None


def test_a_fold_of_the_battery_is_a_noise_frequency_and_a_seventh_of_the_rest():
    items = items_of("battery")
    fold = folds(items)
    assert len({(item.stimulus, fold[item.id]) for item in items}) == len(
        {i.stimulus for i in items}
    )
    assert len({(item.level, fold[item.id]) for item in items if item.matches}) == 7
    assert np.bincount([fold[i.id] for i in items_of("illusions")]).tolist() == [12] * 7
    assert {*np.bincount([fold[i.id] for i in items_of("illusion_game")])} == {68, 70}


def test_answers_that_are_alike_in_each_stratum_have_an_interval_and_no_winner():
    grounds = np.linspace([0.1, 0.6], [0.4, 0.9], 11)
    mine = Experiment(stimuli(grounds), directions=directions([[1] * 3] * 6 + [[2] * 3] * 5))
    first, second = mine.score("border_contrast"), mine.score("border_assimilation")
    for name, value in (("agreement", 0.5), ("share_correct", 6 / 11)):
        score = first.scores[name]
        assert (
            score.value == pytest.approx(value)
            and score.low < value - 0.1 < value + 0.1 < score.high
        )
    assert tiers([each.scores["agreement"].draws for each in (first, second)]) == [1, 1]


def test_people_are_scored_on_the_models_stimuli_alone():
    clear, borderline = [1, 1, 1, 1, 1, "same"], [2, 2, 2, 1, 1, "same"]
    grounds = np.linspace([0.1, 0.6], [0.4, 0.9], 5)
    result = Experiment(stimuli(grounds), directions=directions([clear] * 4 + [borderline])).score(
        "pixels"
    )
    assert result.human["agreement"].value == pytest.approx(5.5 / 6)
    assert {name: s.n for name, s in result.human.items()} == {
        name: result.scores[name].n for name in result.human
    }


def test_an_interval_covers_observers_who_differ():
    rng = np.random.default_rng(1)
    patches = rng.uniform(0.4, 0.6, (30, 2))
    keenness = np.array([0, 5, 10, 20, 40, 80])[:, None]
    leads = np.diff(patches)[..., None] * keenness + rng.logistic(size=(30, 6, 10))
    shown, trials = stimuli(np.full((30, 2), 0.2), patches), choices(leads > 0)
    six, one = (
        Experiment(shown, choices=own).score("pixels").scores["choice_bits"]
        for own in (trials, [row | {"observer": 1} for row in trials])
    )
    assert six.value == one.value and six.high - six.low > 2 * (one.high - one.low)


def test_a_clipped_slope_is_reported_as_the_wrong_direction():
    patches = np.linspace([0.3, 0.7], [0.7, 0.3], 8)
    darker = np.broadcast_to((patches[:, 1] < patches[:, 0])[:, None, None], (8, 1, 4))
    result = Experiment(stimuli(np.full((8, 2), 0.2), patches), choices=choices(darker)).score(
        "pixels"
    )
    assert (result.scores["choice_bits"].value, result.scores["choice_bits"].low) == (0, None)
    assert "in the wrong direction" in str(
        result
    ) and "No interval for alignment, choice_bits" in str(result)
