import numpy as np
import pytest
import torch
from accelerate.tracking import GeneralTracker
from torch import nn

import sightbench as sb
from sightbench.adapters.devices import seeded
from sightbench.baselines.training import loop, moco
from sightbench.baselines.training.learner import OddOneOut, shuffled_batches
from sightbench.baselines.training.moco import augmented
from sightbench.baselines.training.session import Session
from sightbench.tracks import get_track
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.presets import Schedule
from sightbench.tracks.cvr.protocol import Problems

SCHEDULE = Schedule(batch_size=6, steps=24, validate_every=4)


@pytest.fixture(scope="module")
def problems():
    return Problems([data.source(get_track("cvr").select(), "task_pos", "train", 20)])


def fitted(tiny, problems, accuracies, schedule=SCHEDULE, session=None, **options):
    """Returns the progress, the network, and its weights at each validation."""
    network, seen, accuracies = sb.load_model(tiny).new_network(False, (), 0), [], iter(accuracies)

    def validate():
        seen.append(weights(network))
        return next(accuracies)

    objective = OddOneOut(network, 1e-2, 1e-4)
    batches = shuffled_batches(problems)
    accelerator = (session or Session(precision="fp32")).accelerator()
    accelerator.init_trackers("test")
    progress = loop.fit(objective, batches, schedule, accelerator, validate=validate, **options)
    return progress, network, seen


def weights(network):
    return loop.serialised(network.state_dict(), {})


def test_an_epoch_shows_each_problem_once_with_its_label_following_the_shuffle(problems):
    batches = shuffled_batches(problems)
    epochs = [[batches.draw(4 * epoch + k, 6, 0) for k in range(4)] for epoch in range(2)]
    orders = [np.concatenate([indices for indices, _ in epoch]).tolist() for epoch in epochs]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(20)) and orders[0] != orders[1]
    moved = 0
    for indices, noise in epochs[0]:
        panels, _, labels = batches.read(indices, noise)
        odd = problems.one_panel(indices, problems.labels[indices])
        np.testing.assert_array_equal(panels[np.arange(len(indices)), labels], odd)
        moved += (labels != problems.labels[indices]).sum()
    assert moved >= 10


def test_the_best_weights_are_kept_and_patience_ends_the_run(tiny, problems):
    before = torch.get_rng_state()
    schedule = Schedule(6, 24, 4, patience=2)
    progress, network, seen = fitted(tiny, problems, [0.3, 0.5, 0.4, 0.5], schedule)
    assert (progress.step, progress.kept_step) == (16, 8)
    assert weights(network) == seen[1] != seen[3]
    assert (torch.get_rng_state() == before).all()


@pytest.mark.parametrize("done", [1, 3, 5])
def test_a_run_resumes_to_the_same_weights(tiny, problems, tmp_path, done):
    accuracies = [0.1, 0.6, 0.3, 0.4, 0.5, 0.2]
    saving = {"state_file": tmp_path / "state.safetensors", "save_every": 0}
    progress, network, seen = fitted(tiny, problems, accuracies)
    with pytest.raises(StopIteration):
        fitted(tiny, problems, accuracies[:done], **saving)
    resumed, again, seen_again = fitted(tiny, problems, accuracies[done:], **saving)
    assert seen_again == seen[done:]
    assert (weights(again), resumed.history) == (weights(network), progress.history)


def test_a_stored_state_of_format_1_is_read(root):
    layer = torch.nn.Linear(2, 1)
    optimizer = torch.optim.Adam(layer.parameters())
    path = root / "tests" / "formats" / "training-state-1.safetensors"
    progress = loop.load_state(path, layer, optimizer, None)
    assert (progress.step, progress.accuracies, list(progress.best)) == (
        1,
        [0.5],
        ["bias", "weight"],
    )
    assert optimizer.state[layer.bias]["exp_avg"].item() == pytest.approx(0.1)


def test_a_damaged_state_is_named(tiny, problems, tmp_path):
    (tmp_path / "state").write_bytes(b"half")
    with pytest.raises(sb.SightbenchError, match=r"state cannot be resumed from .* Delete it"):
        fitted(tiny, problems, [], state_file=tmp_path / "state")


def test_a_tracker_gets_the_loss_and_the_validations(tiny, problems):
    class Listener(GeneralTracker):
        name, requires_logging_directory, tracker, rows = "listener", False, None, []

        def log(self, values, step):
            self.rows.append({"step": step, **values})

    session = Session(precision="fp32", log_with=[Listener()])
    progress, *_ = fitted(tiny, problems, [0.2, 0.3], Schedule(6, 12, 8), session)
    assert [row["step"] for row in Listener.rows] == [8, 10, 12]
    assert Listener.rows == progress.history


def test_mixed_precision_trains_in_bf16_and_answers_in_fp32(tiny, problems):
    network, kinds = sb.load_model(tiny).new_network(False, (), 0), set()
    network.mix.register_forward_hook(lambda mix, _, out: kinds.add((mix.training, out.dtype)))
    accelerator = Session(precision="bf16").accelerator()
    sb.load_model(tiny).teach(network, problems, problems, Schedule(6, 2, 1), accelerator)
    assert kinds == {(True, torch.bfloat16), (False, torch.float32)}


@pytest.mark.parametrize(("optimizer", "rate"), [("adamw", 0.3), ("lars", 300)])
def test_the_moco_loss_falls_below_that_of_guessing(optimizer, rate):
    """Colour and the amount of ink survive every view, so a small encoder can tell panels apart."""
    problems = Problems([data.source(get_track("cvr").select(), "task_color", "train", 10)])
    with seeded(0):
        encoder = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 16))
    encoder.num_features = 16
    recipe = moco.Recipe(optimizer, rate, 10, 1e-6, 0.1, 0.2, 2, hidden=64, width=16)
    accelerator = Session(precision="fp32").accelerator()
    progress = moco.pretrain(encoder, recipe, problems, Schedule(10, 30, 30), accelerator)
    first, *_, last = (row["loss"] for row in progress.history)
    guessing = 4 * recipe.temperature * np.log(10)
    assert last < 0.8 * min(first, guessing)


def test_moco_follows_its_published_schedules(tiny):
    encoder = sb.load_model(tiny).new_network(False, (), 0).encoder
    recipe, schedule = sb.load_model("resnet50").moco, Schedule(1536, 100, 100)
    objective = moco.Moco(encoder, recipe, schedule, lambda keys: keys, 0)
    assert [objective.rate(s) for s in (0, 5, 10, 55, 100)] == pytest.approx([0, 1.8, 3.6, 1.8, 0])
    assert [objective.momentum(s) for s in (0, 50, 100)] == pytest.approx([0.99, 0.995, 1])


def test_views_are_turns_flips_crops_and_blurs():
    from scipy.ndimage import gaussian_filter

    image = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))

    def seen(area=1.0, flip=0.0, turns=0.0, blur=0.0, of=image):
        return augmented(of, torch.tensor([[area, 0.5, 0, 0, flip, turns, blur, 0]]))

    symmetries = [each.rot90(k, (2, 3)) for each in (image, image.flip(3)) for k in range(4)]
    views = [seen(flip=flip, turns=turns / 4) for flip in (0, 0.9) for turns in range(4)]
    matches = [[torch.allclose(a, b, atol=1e-4) for b in symmetries] for a in views]
    assert np.sum(matches, axis=0).tolist() == [1] * 8
    blurred = gaussian_filter(image.numpy(), 2, mode="nearest", radius=6, axes=(2, 3))
    np.testing.assert_allclose(seen(blur=1), blurred, atol=1e-4)
    ramp = torch.arange(32.0).expand(1, 3, 32, 32)
    assert seen(area=0, of=ramp)[0, 0, 9].diff()[9] ** 2 == pytest.approx(0.8, abs=1e-4)
