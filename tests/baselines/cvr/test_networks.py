import itertools

import numpy as np
import pytest

import sightbench as sb
from sightbench.loaders.cvr.problems import make_problem

torch = pytest.importorskip("torch")
pytest.importorskip("accelerate")

from sightbench.adapters.devices import seeded  # noqa: E402
from sightbench.baselines.training import loop  # noqa: E402
from sightbench.baselines.training.learner import OddOneOut, scores  # noqa: E402
from sightbench.baselines.training.session import Session  # noqa: E402
from sightbench.tracks.cvr.presets import Schedule  # noqa: E402

# Zerroug et al. 2022: individual, joint, and the base learning rate.
PUBLISHED = {
    "resnet50": (27_966_656, 28_104_320, 1e-4),
    "vit_small": (22_665_728, 22_803_392, 1e-5),
    "scl": (176_200, 203_272, 1e-3),
    "wren": (1_481_697, 1_504_673, 1e-4),
    "scl_resnet18": (11_511_057, 11_558_609, 5e-4),
}


def problems(count):
    """The odd panel of problem k is in place k % 4."""
    drawn = [make_problem("task_pos", "train", k).render() for k in range(count)]
    return np.stack([np.roll(panels, k + 1, axis=0) for k, panels in enumerate(drawn)])


@pytest.mark.parametrize("name", PUBLISHED)
def test_parameters_are_as_published(name):
    learner = sb.load_model(name)
    with torch.device("meta"):
        networks = [learner.build(joint) for joint in (False, True)]
    counts = [sum(p.numel() for p in network.parameters()) for network in networks]
    assert (*counts, learner.learning_rate) == PUBLISHED[name]
    frozen = sum(p.numel() for p in networks[0].parameters() if not p.requires_grad)
    assert frozen == (320_256 if name == "vit_small" else 0)
    assert learner.weight_decay == (0 if name == "wren" else 1e-4)


@pytest.mark.parametrize(
    ("name", "count", "shrink", "steps"),
    [
        ("scl", 4, 1, 20),
        ("wren", 4, 1, 30),
        ("scl_resnet18", 4, 4, 8),
        ("resnet50", 2, 4, 6),
        ("vit_small", 1, 1, 5),
    ],
)
def test_each_model_fits_a_small_batch(name, count, shrink, steps):
    side = 128 // shrink
    panels = problems(count).reshape(count, 4, side, shrink, side, shrink, 3).min(axis=(3, 5))
    tasks, labels = np.ones(count, np.int64), np.arange(count)
    if count == 1:  # One problem could be solved by luck, so its label is a panel that isn't odd.
        labels += 1
    learner = sb.load_model(name)
    network = learner.new_network(True, ["task_pos"], seed=0)
    objective = OddOneOut(network, max(learner.learning_rate, 1e-4), 0)
    batch = [torch.as_tensor(array) for array in (panels, tasks, labels)]
    with torch.no_grad():
        before = objective(*batch).item()
    batches = loop.Batches(count, lambda k, noise: (panels[k], tasks[k], labels[k]))
    loop.fit(
        objective, batches, Schedule(count, steps, steps), Session(precision="fp32").accelerator()
    )
    with torch.no_grad(), seeded(0):
        scores = network(*batch[:2])
    assert scores.argmax(dim=1).tolist() == labels.tolist()
    assert torch.nn.functional.cross_entropy(scores, batch[2]) < 0.75 * before


@pytest.mark.parametrize("name", ["scl", "wren"])
def test_scores_depend_on_neither_the_batch_nor_the_call(name):
    network = loop.place(sb.load_model(name).new_network(False, (), 0), torch.device("cpu"))
    panels, tasks = problems(13), np.zeros(13, np.int64)
    whole = scores(network, panels, tasks)
    assert len(np.unique(whole)) > 26
    for size in (1, 7, 13):
        parts = [scores(network, panels[k : k + size], tasks) for k in range(0, 13, size)]
        np.testing.assert_array_equal(np.concatenate(parts), whole)


def test_wren_sums_the_24_pairs_of_its_definition():
    network = sb.load_model("wren").new_network(False, (), 0).eval()
    seen = {}
    network.projection.register_forward_hook(lambda _, __, out: seen.update(features=out[0]))
    with torch.no_grad():
        scores = network(torch.as_tensor(problems(1)), None)[0]
        for candidate in range(4):
            pairs = list(itertools.product(range(4), repeat=2))
            pairs += [pair for k in range(4) for pair in ((candidate, k), (k, candidate))]
            summed = network.relations(seen["features"][torch.tensor(pairs)].flatten(1)).sum(dim=0)
            torch.testing.assert_close(scores[candidate], network.score(summed)[0])


def test_every_panel_gets_the_whole_embedding_of_its_official_task():
    embedding = sb.load_model("scl").new_network(True, ["task_size", "task_pos"], 0).task_embedding
    joined = embedding(torch.zeros(2, 4, 0), torch.tensor([2, 0]))
    assert joined[0].any() and (joined[0] == embedding.table.weight[2]).all()
    assert not joined[1].any()


def test_the_least_similar_panel_scores_highest():
    from sightbench.baselines.cvr.networks import oddness

    embedded = torch.tensor([[[2.0, 0], [5, 0], [0, 3], [1, 0]]])
    assert oddness(embedded).tolist() == [[-3, -3, -1, -3]]


@pytest.mark.parametrize("rate", [0, -1, "fast", float("nan"), True])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(sb.SightbenchError, match="learning_rate cannot be"):
        sb.load_model("scl", learning_rate=rate)
