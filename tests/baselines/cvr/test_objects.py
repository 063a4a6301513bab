import ast
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.spatial.distance import cdist

import sightbench as sb
from sightbench.baselines.cvr.objects import evidence, grammar, measures, model
from sightbench.baselines.cvr.objects.evidence import Hypothesis
from sightbench.baselines.cvr.objects.measures import Matching, Statistic
from sightbench.baselines.cvr.objects.model import Objects
from sightbench.baselines.cvr.objects.outlines import MOST_OBJECTS
from sightbench.baselines.cvr.objects.wording import in_words
from sightbench.core.errors import SightbenchError
from sightbench.loaders.cvr.problems import make_problem

FLAG = np.array([-12 - 15j, 14 - 9j, -2 - 2j, 3 + 16j, -10 + 12j])


def box(left, top, right, bottom):
    return np.array([left, right, right, left]) + 1j * np.array([top, top, bottom, bottom])


def scene_of(*outlines):
    """The scene of a problem whose four panels all show these polygons."""
    image = Image.new("RGB", (128, 128), "white")
    for corners in outlines:
        points = [(round(z.real), round(z.imag)) for z in corners]
        ImageDraw.Draw(image).polygon(points, outline="red")
    return model._Batch(np.stack([np.asarray(image)] * 4)[None]).scene()


def first_panel(scene):
    return scene.objects[scene.panel == 0]


def problems(task, indices, side=128):
    """Training problems of a seed that no board uses, with the odd panel in each place in turn."""
    drawn = [np.roll(make_problem(task, "train", k, 3).render(side), k + 1, 0) for k in indices]
    return np.stack(drawn), np.array(indices) % 4


def fitted(panels, labels, key="task"):
    learner = Objects()
    tasks = [key] * len(labels) if isinstance(key, str) else key
    learner.fit(SimpleNamespace(panels=panels.__getitem__, labels=labels, tasks=tasks), None)
    return learner


def accuracy(learner, panels, labels, key="task"):
    return np.mean(learner.choose(panels, key).argmax(axis=1) == labels)


def test_an_object_has_its_place_size_and_colour():
    (found,) = first_panel(scene_of(box(10, 20, 40, 40)))
    assert (found["centre"], found["width"], *found["rgb"]) == (25 + 30j, 31, 255, 0, 0)
    assert found["radius"] == pytest.approx(np.sqrt((31**2 + 21**2) / 12), rel=0.01)


@pytest.mark.parametrize(
    ("outlines", "containers", "contacts"),
    [
        ([box(5, 5, 99, 99), box(20, 20, 60, 60), box(30, 30, 40, 40)], [-1, 0, 1], [0, 0, 0]),
        ([box(5, 5, 40, 40), box(40, 40, 60, 60), box(80, 80, 99, 99)], [-1] * 3, [2, 1, 0]),
        ([box(5, 5, 60, 60), np.array([6 + 30j, 20 + 20j, 20 + 40j])], [-1, 0], [2, 1]),
        ([box(-9, 20, 30, 60), box(5, 30, 15, 40)], [-1, 0], [0, 0]),
        (
            [box(20, 20, 50, 50), [50 + 20j, 90 + 10j, 90 + 60j, 50 + 50j, 70 + 35j]],
            [-1] * 2,
            [2, 1],
        ),
    ],
    ids=["nested", "touching", "content on the wall", "cut by the edge", "a gap is no object"],
)
def test_containers_and_contacts(outlines, containers, contacts):
    found = first_panel(scene_of(*outlines))
    assert (found["container"].tolist(), found["contacts"].tolist()) == (containers, contacts)


@pytest.mark.parametrize("task", ["task_inside_count_1", "task_contact_count_2", "task_count"])
def test_it_finds_as_many_objects_as_were_drawn(task):
    drawn = [make_problem(task, "train", k, 3) for k in range(20)]
    scene = model._Batch(np.stack([problem.render() for problem in drawn])).scene()
    counts = [len(panel.shapes) for problem in drawn for panel in problem.panels]
    assert np.mean(np.diff(scene.bounds) == counts) >= 0.9


@pytest.mark.parametrize("degrees", [0, 40, 90, 215])
def test_shapes_are_compared_under_turns_and_mirrors(degrees):
    turn = np.exp(1j * np.radians(degrees))
    shapes = scene_of(
        FLAG + 25 + 20j, 1.3 * turn * FLAG + 90 + 50j, turn * FLAG.conj() + 30 + 100j
    ).shapes
    assert abs(np.angle(shapes.turn[1] / turn, deg=True)) <= 5
    assert shapes.turned[1] < 1 < shapes.mirrored[1]
    assert shapes.mismatch(turn, mirrored=True)[2] < 1 < shapes.turned[2]


def test_statistics_agree_with_numpy():
    scene = model._Batch(problems("task_color_count_1", range(2))[0]).scene()
    wanted = tuple(Statistic(s, "distance", "objects", "the others") for s in measures.SUMMARIES)
    values = measures.statistics(scene, wanted)
    for panel in range(8):
        own = scene.panel == panel
        others = ~np.eye(own.sum(), dtype=bool)
        table = abs(np.subtract.outer(scene.place[own], scene.place[own]))[others]
        count, trends = len(table), (scene.x, scene.y, scene.size)
        expected = [count, count % 2, count / own.sum(), table.mean(), table.sum(), table.max()]
        expected += [table.min(), np.ptp(table), table.reshape(own.sum(), -1).min(axis=1).max()]
        for along in (np.repeat(each[own], own.sum() - 1) for each in trends):
            expected.append(np.corrcoef(along, table)[0, 1] if np.ptp(along) else 0)
        np.testing.assert_allclose(values[:, panel % 4, panel // 4], expected, 1e-4, 1e-3)


def test_matchings_agree_with_scipy():
    scene = model._Batch(problems("task_color_count_1", range(1))[0]).scene()
    values = measures.matchings(scene, tuple(Matching(f, "hue", "position") for f in measures.FITS))
    features = [scene[grammar.FEATURES[name]] for name in ("hue", "position")]
    points = [np.stack([each.real, each.imag], axis=1) for each in features]
    for pair, (p, q) in enumerate(measures.PANEL_PAIRS):
        cost = sum(cdist(v[scene.panel == p], v[scene.panel == q]).clip(max=1.5) for v in points)
        closest = np.append(cost.min(axis=0), cost.min(axis=1))
        expected = [closest.mean(), closest.max(), closest.min()]
        np.testing.assert_allclose(values[:, pair, 0], expected, 1e-4)


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("task_count", "the number of objects differs from the other three"),
        ("task_shape_color", "in shape together with hue"),
        ("task_contact_count_2", "the number of touching groups differs"),
        ("task_pos_count_2", "number of objects on the line"),
        ("task_pos_rot_3", "clockwise turn"),
    ],
)
def test_it_learns_a_rule_from_20_examples_and_says_it(task, words):
    learner = fitted(*problems(task, range(20)))
    assert accuracy(learner, *problems(task, range(20, 50))) >= 0.9
    assert words in learner.explain("task")


def test_its_answers_come_from_the_labels():
    """Each problem holds two answers, one by count and one by colour."""
    panels, by_count = problems("task_count", range(50))
    by_colour = np.random.default_rng(0).integers(4, size=50)
    ink = (panels != 255).any(axis=-1)
    panels[ink] = (255, 0, 0)
    panels[ink & (np.arange(4) == by_colour[:, None])[..., None, None]] = (0, 0, 255)
    for labels in (by_count, by_colour):
        assert accuracy(fitted(panels[:20], labels[:20]), panels[20:], labels[20:]) >= 0.9


def test_joint_training_keeps_a_rule_under_each_key():
    tasks = {"a": problems("task_size", range(30)), "b": problems("task_inside", range(30))}
    both = [np.concatenate([each[k][:20] for each in tasks.values()]) for k in (0, 1)]
    learner = fitted(*both, key=["a"] * 20 + ["b"] * 20)
    for key, (panels, labels) in tasks.items():
        alone = fitted(panels[:20], labels[:20]).choose(panels[20:], "task")
        np.testing.assert_array_equal(learner.choose(panels[20:], key), alone)
    with pytest.raises(SightbenchError, match="has not seen c"):
        learner.choose(panels, "c")


def test_scores_follow_their_panels_even_when_an_array_is_reused():
    panels, labels = problems("task_shape_contact_2", range(30))
    learner = fitted(panels[:20], labels[:20])
    before = learner.choose(panels, "task")
    panels[:] = panels[::-1, [2, 0, 3, 1]].copy()
    np.testing.assert_allclose(
        learner.choose(panels, "task"), before[::-1, [2, 0, 3, 1]], atol=1e-3
    )


def test_larger_panels_are_read_alike():
    learner = fitted(*problems("task_pos_inside_1", range(20)))
    assert accuracy(learner, *problems("task_pos_inside_1", range(20, 40), side=224)) >= 0.9


@pytest.mark.parametrize("ink", [0, 0.02, 0.5, 1])
def test_pictures_without_outlines_get_finite_scores(ink):
    is_ink = np.random.default_rng(0).random((2, 4, 64, 64, 1)) < ink
    panels = np.where(is_ink, 0, 255).astype(np.uint8).repeat(3, axis=-1)
    learner = fitted(panels[:1], np.array([2]))
    assert np.isfinite(learner.choose(panels, "task")).all()
    assert np.diff(model._Batch(panels).scene().bounds).max() <= MOST_OBJECTS
    assert ("nothing was found" in learner.explain("task")) == (ink in (0, 1))


def test_panels_of_another_kind_are_refused():
    panels, labels = problems("task_size", range(4))
    learner = fitted(panels, labels)
    for wrong in (panels / 255, panels[0], panels[:, :3], panels[..., :1]):
        with pytest.raises(SightbenchError, match="Pass uint8 of shape"):
            learner.choose(wrong, "task")


@pytest.mark.parametrize(
    ("claim", "usual", "parity"),
    [("higher", 0, "odd"), ("lower", 1, "even"), ("unusual", 0, "odd"), ("unusual", 1, "even")],
)
def test_a_claim_about_parity_names_it(claim, usual, parity):
    hypothesis = Hypothesis(Statistic("parity", "size", "objects"), claim, usual, 1, 0)
    assert in_words(hypothesis) == f"the number of objects is {parity}"


def test_any_two_hypotheses_fit_into_a_stored_rule():
    every = [*measures.all_statistics(), *measures.all_matchings()]
    clauses = {in_words(Hypothesis(measure, evidence.CLAIMS[0], 0, 1, 0)) for measure in every}
    assert len(clauses) == len(every)
    assert 2 * max(map(len, clauses)) + 90 <= 500


def test_it_imports_neither_the_generator_nor_torch():
    folder = Path(model.__file__).parent
    for file in folder.glob("*.py"):
        source = file.read_text(encoding="utf-8")
        imports = [
            n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)
        ]
        assert not [n for n in imports if "loaders" in ast.unparse(n) or "torch" in ast.unparse(n)]


def test_a_run_is_marked_engineered_and_stores_its_rules():
    options = {"seed": 3, "samples": [20, 60], "test_size": 20, "skip_test_gen": True, "workers": 1}
    result = sb.score(sb.run("objects", track="cvr", config="task_count", **options))
    assert result.manifest.protocol["weights"] == "engineered"
    assert result.scores["accuracy"].value >= 0.9
    (rule,) = result.tables["rules"]["rule"]
    assert "the number of objects differs" in rule
