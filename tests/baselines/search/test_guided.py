import copy
from dataclasses import replace

import numpy as np
import pytest

from sightbench.baselines.search.guided import Guided, Habit, Template
from sightbench.core.errors import SightbenchError
from sightbench.metrics.search.scanpaths import folds
from sightbench.runner.running import inspect_model
from sightbench.tracks import get_track
from sightbench.tracks.search.jobs import fold_jobs
from sightbench.tracks.search.protocol import Declarations, TrainingTrial
from sightbench.tracks.search.trials import trial_for

PATH = np.array([[2.0, 20], [10, 12], [15, 9]])


def first_map(model, trial, fixations=PATH):
    model.start(trial)
    return model.priority(fixations)


def fitted_models(model, data):
    jobs = fold_jobs(inspect_model(model, get_track("search")), data, data.trials, data.trials)
    models = [copy.deepcopy(model) for _ in jobs]
    for job, fresh in zip(jobs.values(), models, strict=True):
        job.fit(fresh)
    return models


def test_changing_a_folds_scanpaths_leaves_the_model_that_scores_it_unchanged(interiors):
    names = sorted(interiors.trials)[:4]
    data = replace(
        interiors,
        trials={name: interiors.trials[name] for name in names},
        people={name: interiors.people[name][:6] for name in names},
    )
    mirrored = {
        name: tuple(replace(path, fixations=(1023, 767) - path.fixations) for path in paths)
        for name, paths in data.people.items()
        if folds(names)[name] == 0
    }
    before = fitted_models(Guided(), data)
    after = fitted_models(Guided(), replace(data, people={**data.people, **mirrored}))
    trial = trial_for(Declarations.of(Guided()), data, data.trials[names[0]])
    assert np.array_equal(before[0].weights, after[0].weights)
    assert np.array_equal(first_map(before[0], trial), first_map(after[0], trial))
    assert not np.allclose(before[1].weights, after[1].weights, atol=0.1)


@pytest.mark.parametrize("kind", [Habit, Template, Guided])
def test_the_track_withholds_the_box(interiors, kind):
    trial = trial_for(Declarations.of(kind()), interiors, next(iter(interiors.trials.values())))
    assert (trial.box, trial.box_px) == (None, None)
    assert first_map(kind(), trial).sum() == pytest.approx(1)


def test_habit_opens_no_picture(textured_trial):
    assert first_map(Habit(), replace(textured_trial(), sources=None)).shape == (24, 32)


@pytest.mark.parametrize("kind", [Template, Guided])
def test_unfitted_it_goes_to_the_best_match_and_says_that_it_is_unfitted(textured_trial, kind):
    model = kind()
    row, column = divmod(first_map(model, textured_trial()).argmax(), 32)
    assert (row, column) == pytest.approx((5.5, 20.5), abs=0.5)
    assert "not fitted" in model.notes[0]


def test_it_learns_to_use_any_similarity(textured_trial):
    def brightness(scene, target):
        return scene

    def with_spot(x, y):
        scene = np.zeros((192, 256), np.uint8)
        scene[8 * y + 2 : 8 * y + 4, 8 * x + 2 : 8 * x + 4] = 255
        return textured_trial(scene=scene)

    spots = np.random.default_rng(0).integers(0, (32, 24), (30, 2))
    training = [
        TrainingTrial(with_spot(*spot), (np.array([spots[index - 1], spot], float),) * 4)
        for index, spot in enumerate(spots)
    ]
    chances = []
    for similarity in (brightness, None):
        model = Guided(similarity=similarity, prior="flat")
        model.fit(training)
        chances.append(first_map(model, with_spot(27, 3), PATH[:1])[3, 27])
        assert model.notes == ["The prior is flat."]
    assert chances[0] > 0.5
    assert chances[1] < 0.01


def test_without_history_only_the_current_fixation_counts(textured_trial):
    for history in (True, False):
        maps = [first_map(Habit(history), textured_trial(), path) for path in (PATH, PATH[-1:])]
        assert np.array_equal(*maps) != history


def test_a_trial_with_only_a_category_is_declined_unless_similarity_is_off(textured_trial):
    trial = textured_trial(target=None)
    assert not Guided().accepts(trial)
    assert Guided(similarity=None).accepts(trial)
    with pytest.raises(SightbenchError, match="no picture of its target"):
        Guided().start(trial)
