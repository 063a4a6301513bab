import collections
import shutil

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

import sightbench as sb
from sightbench.adapters.backbones import Backbone
from sightbench.adapters.backbones.network import Network
from sightbench.baselines.cvr.frozen import LeastAlike
from sightbench.baselines.search.features import FeatureSimilarity, SimilarityAlone, _target_maps
from sightbench.tracks.search.protocol import Sources, Trial
from sightbench.training import train

PANELS = np.random.default_rng(0).integers(0, 256, (13, 4, 32, 32, 3), np.uint8)
SIZES = {"test_size": 20, "skip_test_gen": True}


@pytest.fixture(scope="module")
def backbone(tiny_resnet):
    return Backbone(str(tiny_resnet))


@pytest.fixture
def encoded(monkeypatch, tmp_path):
    """How often each image reaches a network, with empty caches."""
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path / "home"))
    counts, maps = collections.Counter(), Network.maps

    def counted(self, images, *arguments):
        counts.update(image.tobytes() for image in images if image.any())
        return maps(self, images, *arguments)

    monkeypatch.setattr(Network, "maps", counted)
    return counts


def test_the_least_alike_panel_is_the_farthest_by_cosine_distance(backbone):
    scores = LeastAlike(backbone).choose(PANELS, "task_shape")
    for problem, own in zip(PANELS, scores, strict=True):
        means = backbone.features(problem).mean(axis=(2, 3))
        assert np.allclose(own + 4, cdist(means, means, "cosine").sum(axis=1), atol=1e-6)


@pytest.mark.parametrize("size", [1, 3, 10])
def test_scores_do_not_change_with_the_batch_size(backbone, size):
    choose = LeastAlike(backbone).choose
    parts = [choose(PANELS[at : at + size], "task_shape") for at in range(0, len(PANELS), size)]
    assert np.array_equal(np.concatenate(parts), choose(PANELS, "task_shape"))


@pytest.mark.pretrained
def test_a_head_on_resnet18_learns_a_task(tmp_path):
    options = {"samples": 50, "val_size": 10, "runs": tmp_path, "precision": "fp32"}
    trained = train("timm/resnet18.a1_in1k", "task_size", **SIZES, **options)
    assert sb.score(trained).scores["accuracy"].low > 0.25


def test_a_head_shares_the_zero_shot_run_s_features_and_reloads(tiny_resnet, encoded, tmp_path):
    zero_shot = sb.run(tiny_resnet, "cvr", "task_size", **SIZES)
    assert zero_shot.manifest.protocol["training"] == "none"
    options = {"samples": (20, 50), "val_size": 20, "runs": tmp_path / "runs", "precision": "fp32"}
    trained = train(sb.load_model(tiny_resnet), "task_size", **SIZES, **options)
    assert trained.manifest.protocol["weights"] == "pretrained"
    assert set(encoded.values()) == {1}
    assert len(encoded) == 4 * (20 + 50 + 20)

    checkpoint = next((tmp_path / "runs").glob("*/*50*/checkpoint"))
    moved = shutil.copytree(tiny_resnet, tmp_path / "moved")
    again = sb.run(sb.load_model(checkpoint, backbone=moved), "cvr", "task_size", **SIZES)
    answers = trained.tables["choices"].query("train_size == 50")
    assert again.tables["choices"].choice.tolist() == answers.choice.tolist()
    with pytest.raises(sb.SightbenchError, match="--param backbone="):
        sb.load_model(checkpoint)


def test_cached_features_are_not_reused_after_an_edit_to_the_configuration(tiny_resnet, tmp_path):
    folder = shutil.copytree(tiny_resnet, tmp_path / "edited")
    before = sb.load_model(folder).choose(PANELS, "task_shape")
    config = folder / "config.json"
    config.write_text(config.read_text().replace('"relu"', '"tanh"'))
    assert not np.allclose(sb.load_model(folder).choose(PANELS, "task_shape"), before)


def textured(corner):
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(300, 1100)), 2)
    scene = np.clip(128 + 100 * noise, 0, 255).astype(np.uint8)
    window = np.s_[corner[0] : corner[0] + 64, corner[1] : corner[1] + 64]
    scene[window] = np.indices((64, 64))[1] // 4 % 2 * 255
    return scene, scene[window]


@pytest.mark.pretrained
@pytest.mark.parametrize("corner", [(40, 900), (200, 130)])
def test_likeness_peaks_on_the_target_and_the_lone_searcher_then_moves_on(corner):
    backbone = Backbone("timm/resnet18.a1_in1k")
    scene, target = textured(corner)
    likeness = FeatureSimilarity(backbone)(scene, target)
    peak = (np.array(np.unravel_index(likeness.argmax(), likeness.shape)) + 0.5) / likeness.shape
    peak *= scene.shape
    assert (np.abs(peak - np.add(corner, 32)) < 32).all()

    sources = Sources(lambda: scene, lambda: target)
    searcher = SimilarityAlone(backbone)
    searcher.start(Trial("t", scene.shape, scene.shape, (64, 64), (0, 0), 5, (64, 64), sources))
    assert searcher.priority(np.zeros((1, 2))).argmax() == likeness.argmax()
    assert searcher.priority(peak[None, ::-1].round()).flat[likeness.argmax()] == 0


@pytest.mark.parametrize(("shape", "cell"), [((48, 48), (5, 5)), ((72, 30, 3), (4, 6))])
def test_a_transformer_sees_a_target_as_it_does_in_a_plain_scene(shape, cell):
    backbone = Backbone("vit_tiny_patch16_224", pretrained=False)
    half = np.random.default_rng(0).integers(-100, 100, (shape[0] // 2, *shape[1:]))
    target = (120 + np.concatenate([half, -half])).astype(np.uint8)
    scene = np.full((224, 224, *shape[2:]), 120, np.uint8)
    top, left = cell
    scene[16 * top :, 16 * left :][: shape[0], : shape[1]] = target
    rows, columns = (-(-side // 16) for side in shape[:2])
    alone = _target_maps(backbone, target, scene)
    for own, whole in zip(alone, backbone.tiled(scene), strict=True):
        np.testing.assert_array_equal(own, whole[:, top : top + rows, left : left + columns])


def test_a_target_may_be_larger_than_a_transformer_s_tile():
    backbone = Backbone("vit_tiny_patch16_224", pretrained=False)
    scene = np.random.default_rng(0).integers(0, 256, (512, 224), np.uint8)
    assert _target_maps(backbone, scene[:250, :20], scene)[0].shape[1:] == (16, 2)


def test_both_searchers_encode_each_scene_once_and_only_guided_is_a_model(
    tiny_resnet, search_folder, encoded
):
    guided = sb.run(tiny_resnet, "search", data_dir=search_folder).manifest.model
    model = sb.load_model(tiny_resnet, likeness_alone=True)
    alone = sb.run(model, "search", data_dir=search_folder).manifest.model
    assert (guided.name, guided.role) == ("tiny-resnet", "model")
    assert (alone.name, alone.role) == ("tiny-resnet (likeness alone)", "reference")
    assert model.name == alone.name  # So its default output does not replace the other's.
    assert guided.revision == alone.revision == model.revision
    assert sorted(encoded.values()) == [1, 1, 1, 1, 4]  # The four targets are one white square.


def test_the_untrained_copy_of_a_module_keeps_nothing_that_it_learned():
    import timm
    import torch

    module = timm.create_model("test_vit", img_size=64)
    module.patch_embed.proj = torch.nn.Sequential(module.patch_embed.proj, torch.nn.BatchNorm2d(64))
    for tensor in module.state_dict().values():
        tensor.copy_(1 + torch.rand(tensor.shape))
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    model = sb.backbone(module, layers=["blocks.1"], name="mine", trained_on="photographs")
    control = model.untrained()
    fresh = control._backbone.network.built.module.state_dict()
    assert all(torch.equal(before[name], tensor) for name, tensor in module.state_dict().items())
    assert [name for name in before if torch.equal(before[name], fresh[name])] == []
    assert (control.name, control.layers) == ("mine (untrained)", model.layers)
    assert model.revision != control.revision == model.untrained().revision
    assert not control._backbone.trained_on
    with pytest.raises(sb.SightbenchError, match="random weights already"):
        control.untrained()


def test_the_untrained_copy_of_a_saved_model_is_the_one_without_its_weights(tiny_resnet):
    control, usual = (
        sb.load_model(tiny_resnet).untrained(),
        sb.load_model(tiny_resnet, pretrained=False),
    )
    assert (control.name, control.revision) == (usual.name, usual.revision)
