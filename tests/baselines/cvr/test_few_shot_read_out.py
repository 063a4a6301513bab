import numpy as np
import pytest

import sightbench as sb
from sightbench.baselines.cvr.few_shot import _Regression
from sightbench.baselines.cvr.pooling import pool

nn = pytest.importorskip("torch.nn")


def averaging(patch):
    """Its features are the mean colours of squares."""
    return sb.backbone(nn.Sequential(nn.AvgPool2d(patch)), mean=0, std=1)


def blocks(rng, colours):
    """A problem for each row of colours, whose panels have a square of each, anywhere."""
    panels = np.full((len(colours), 4, 64, 64, 3), 255, np.uint8)
    for at in np.ndindex(panels.shape[:2]):
        for cell, colour in zip(rng.permutation(16), colours[at], strict=False):
            top, left = 16 * np.array(divmod(cell, 4))
            panels[at][top : top + 8, left : left + 8] = colour
    return panels


def test_regions_have_the_features_under_their_ink_and_the_largest_comes_first():
    panels = np.full((11, 4, 32, 32, 3), 255, np.uint8)
    panels[10, 2, :4, :4], panels[10, 2, 16:24, 20:32] = (255, 0, 0), (0, 0, 51)
    (stage,) = pool(averaging(4)._backbone, panels)
    assert np.allclose(stage.regions[10, 2], [(-1, -1, -0.8), (0, -1, -1)], atol=1e-6)
    assert np.allclose(stage.means[10, 2], [-6 / 64, -7 / 64, -5.8 / 64], atol=1e-6)
    assert np.argwhere(stage.has_region).tolist() == [[10, 2, 0], [10, 2, 1]]


def test_regions_keep_their_places_where_the_panels_are_enlarged_for_large_patches():
    panels = np.full((1, 4, 128, 128, 3), 255, np.uint8)
    panels[0, 0, 64:, 64:] = (0, 255, 255)
    (stage,) = pool(averaging(16)._backbone, panels)
    assert stage.energy.shape[2] == 10 * 10
    assert np.allclose(stage.regions[0, 0, 0], (-1, 0, 0), atol=0.01)


def test_an_example_s_support_is_that_of_a_regression_on_the_others():
    rng = np.random.default_rng(0)
    vectors, labels = rng.normal(size=(6, 4, 9)).astype(np.float32), rng.integers(4, size=6)
    spread = vectors.std(axis=(0, 1))
    rows = (vectors - vectors.mean(axis=1, keepdims=True)) / (spread + 0.3 * spread.mean())
    ridge, wanted = (rows**2).sum(axis=2).mean() * np.eye(9), []
    for left_out in range(6):
        x = np.delete(rows, left_out, 0).reshape(-1, 9)
        y = (np.eye(4)[np.delete(labels, left_out)] - 0.25).ravel()
        wanted.append(rows[left_out] @ np.linalg.solve(x.T @ x + ridge, x.T @ y))
    held_out = 2 * np.arctanh(_Regression(vectors, labels).held_out.T / 3)
    assert np.allclose(held_out, wanted / np.std(wanted), atol=1e-3)


@pytest.mark.parametrize("odd_is_alike", [True, False])
def test_it_learns_either_of_two_opposite_rules_about_a_panel_s_regions(odd_is_alike):
    class Examples:
        def __init__(self, rng, count):
            self.labels, self.tasks = rng.integers(4, size=count), ["a"] * count
            colours = rng.integers(0, 200, (count, 4, 2, 3))
            is_alike = (np.arange(4) == self.labels[:, None]) == odd_is_alike
            colours[is_alike, 1] = colours[is_alike, 0]
            self.panels = blocks(rng, colours).__getitem__

    rng = np.random.default_rng(0)
    train, test = Examples(rng, 20), Examples(rng, 40)
    read_out = averaging(4)._read_out_for("cvr", "few_shot")
    read_out.fit(train, None)
    assert np.mean(read_out.choose(test.panels(...), "a").argmax(axis=1) == test.labels) > 0.9


def test_a_module_learns_on_few_shot_alone_and_runs_on_quadrilaterals_too(monkeypatch):
    monkeypatch.setattr("sightbench.tracks.cvr.data.QUICK_FEW_SHOT_TASKS", ["task_size"])
    model, encoded = averaging(8), []
    tensors = type(model._backbone).tensors

    def counted(self, images, last_only=False):
        encoded.append(len(images) * last_only)
        return tensors(self, images, last_only)

    monkeypatch.setattr(type(model._backbone), "tensors", counted)
    card = sb.evaluate(model, "cvr", quick=True)
    assert card["cvr"].manifest.protocol["training"] == "individual"
    assert card["cvr"].scores["accuracy"].value > 0.7
    assert "pattern_r" in card["cvr/quadrilaterals"].scores and sum(encoded) == 220

    plain = sb.run(sb.backbone(nn.AvgPool2d(8), examples=False), "cvr", quick=True).manifest
    assert plain.model.name.endswith("(no examples)") and plain.protocol["training"] == "none"
    assert sb.run(model, "cvr", "task_size", quick=True).manifest.protocol["training"] == "none"
