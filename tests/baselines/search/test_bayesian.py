import numpy as np
import pytest

from sightbench.baselines.search.bayesian import BayesianSearcher, detectability
from sightbench.core.errors import SightbenchError
from sightbench.tracks.search.protocol import Declarations
from sightbench.tracks.search.trials import trial_for

PATH = np.array([[2.0, 20], [10, 12], [10, 12], [25, 3], [31, 23]])


def test_the_intermediate_maps_match_the_reference(interiors, reference_map):
    model = BayesianSearcher(rule="ideal")
    model.start(
        trial_for(
            Declarations.of(model), interiors, interiors.trials["grayscale_1_housebeautiful.jpg"]
        )
    )
    start = np.array([[16.0, 3]])
    ours = {
        "prior": model.prior_map,
        "similarity": model.similarity_map,
        "visibility": detectability()[3 * 32 + 16].reshape(24, 32),
        "posterior": model.posterior(start),
    }
    for name, values in ours.items():
        assert values == pytest.approx(reference_map(name), abs=1e-10), name
    assert model.priority(start).max() == pytest.approx(0.073763, abs=5e-7)


def test_greedy_regenerates_every_published_saccade(regenerated):
    same = regenerated(BayesianSearcher(), "Interiors_dataset/cIBS/Scanpaths.json")
    assert (same.sum(), len(same)) == (1204, 1204)


def test_the_ideal_rule_with_ssim_regenerates_sibs(regenerated):
    model = BayesianSearcher(similarity="ssim", rule="ideal")
    assert regenerated(model, "Interiors_dataset/sIBS/Scanpaths.json", 4).mean() >= 0.95


def test_the_compounding_update_regenerates_the_2022_scanpaths(regenerated):
    file = "excerpts/cIBS_2022_Scanpaths.json"
    assert regenerated(BayesianSearcher(update="compounding", rule="ideal"), file).mean() >= 0.95
    assert regenerated(BayesianSearcher(update="standard", rule="ideal"), file).mean() < 0.95


def test_the_final_elm_is_its_weighted_sum_over_the_whole_history(textured_trial):
    model, trial = BayesianSearcher(update="fading", rule="elm"), textured_trial()
    model.start(trial)
    top, left, bottom, right = trial.box
    truth = np.full((24, 32), -0.5)
    truth[top : bottom + 1, left : right + 1] = 0.5
    rng, d = np.random.RandomState(1234), detectability().reshape(24, 32, 24, 32)
    logs = np.log(model.prior_map) * np.exp(-len(PATH) / 8)
    for index, (x, y) in enumerate(PATH.astype(int)):
        sharp, wide = d[y, x] ** 2, 9 * (d[y, x] / 3) ** 0.2
        acuity = sharp / sharp.max()
        mean = (truth * (acuity + 0.5) + model.similarity_map * (1.5 - acuity)) / 2
        seen = mean + rng.standard_normal((32, 24)).T / (3 * wide / wide.max() + 4)
        logs += np.maximum(sharp * seen, wide * seen) * np.exp((index + 1 - len(PATH)) / 8)
    expected = (d**2 * np.exp(logs) / np.exp(logs).sum()).sum(axis=(2, 3)) / 2
    assert model.priority(PATH) == pytest.approx(expected)


@pytest.mark.parametrize("update", ["standard", "compounding", "fading"])
def test_a_map_does_not_depend_on_the_histories_before_it(textured_trial, update):
    fresh, used = BayesianSearcher(update=update), BayesianSearcher(update=update)
    for model in (fresh, used):
        model.start(textured_trial())
    for history in (PATH, PATH[::-1], PATH[[0, 1, 4, 3]], PATH[:1]):
        used.priority(history)
    assert np.array_equal(used.priority(PATH[:4]), fresh.priority(PATH[:4]))


@pytest.mark.parametrize("update", ["standard", "compounding"])
@pytest.mark.parametrize("rule", ["greedy", "ideal"])
def test_two_thousand_fixations_give_a_usable_map(textured_trial, update, rule):
    model = BayesianSearcher(update=update, rule=rule, prior="flat")
    model.start(textured_trial())
    priority = model.priority(np.random.default_rng(0).integers(0, (32, 24), (2000, 2)))
    assert np.isfinite(priority).all()
    assert priority.min() >= 0
    assert priority.max() > 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"rule": "idael"}, "Did you mean 'ideal'"),
        ({"update": 3}, "Unknown update"),
        ({"prior": "deepgaze"}, "Unknown prior"),
        ({"similarity": ["ssim"]}, "Unknown similarity"),
        ({"backbone": "resnet18"}, "uses no backbone"),
        ({"noise_seed": -1}, "noise_seed is -1"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(SightbenchError, match=message):
        BayesianSearcher(**parameters)
