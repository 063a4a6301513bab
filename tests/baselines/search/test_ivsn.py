from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.ivsn import IVSN, RESNEXT101, VGG16, Attention
from sightbench.core.models import describe
from sightbench.runner.loading import load_model
from sightbench.tracks.search.protocol import Declarations
from sightbench.tracks.search.trials import trial_for

torch = pytest.importorskip("torch")


def test_on_vgg16_a_tile_is_the_papers_computation(textured_trial):
    timm = pytest.importorskip("timm")
    trial = textured_trial(size=(224, 224), side=32, colour=True)
    attention = Attention.as_in("ivsn", Backbone(VGG16, pretrained=False))

    torch.manual_seed(0)
    layers = timm.create_model("vgg16", num_classes=0).features.eval()
    mean, sd = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    scene, target = (
        ((torch.tensor(picture) / 255 - mean) / sd).permute(2, 0, 1)[None]
        for picture in (trial.scene, trial.target)
    )
    with torch.no_grad():
        response = torch.nn.functional.conv2d(layers[:30](scene), layers(target), padding=1)
        assert response.shape == (1, 1, 16, 16)
        mirrored = torch.nn.functional.pad(response, (1, 1, 1, 1), mode="reflect")
        enlarged = torch.nn.functional.interpolate(mirrored, scale_factor=14, mode="bilinear")
    expected = enlarged[0, 0, 14:-14, 14:-14].numpy()
    expected = (expected - expected.min()) / np.ptp(expected)
    assert np.abs(attention(trial.scene, trial.target) - expected).max() < 1e-4


def test_equal_tiles_get_the_response_that_each_has_alone(textured_trial):
    trial = textured_trial(size=(224, 224), side=32, colour=True)
    plain = np.full_like(trial.scene, 255)
    attention = Attention.as_in("ivsn", Backbone("resnet10t", pretrained=False))
    pair = np.hsplit(attention(np.hstack([plain, trial.scene]), trial.target), 2)
    repeated = attention(np.hstack([plain, trial.scene, trial.scene, plain]), trial.target)
    assert np.abs(repeated - np.hstack([*pair, *pair[::-1]])).max() < 1e-5


def test_elm_runs_on_resnext(textured_trial):
    attention = Attention.as_in("elm", Backbone(RESNEXT101, pretrained=False))
    trial = textured_trial(size=(100, 120), corner=(10, 10))
    assert attention.backbone.features(np.zeros((1, 128, 128, 3), np.uint8)).shape[1:] == (
        2048,
        4,
        4,
    )
    values = attention(trial.scene, trial.target)
    assert (values.shape, values.min(), values.max()) == ((100, 120), 0, 1)


def test_every_fixation_leaves_a_square_of_zeros(textured_trial):
    model = IVSN(Backbone("resnet10t", pretrained=False))
    model.start(replace(textured_trial(size=(240, 300)), mean_target_size=(20, 30)))
    expected = model.priority(np.empty((0, 2))).copy()
    assert expected[90:110, 40:60].all()
    expected[90:110, 40:60] = expected[:13, 289:] = 0
    assert np.array_equal(model.priority(np.array([[50.0, 100], [299, 3]])), expected)
    assert model.priority(np.array([[0.0, 0]]))[100, 50] > 0
    everywhere = np.mgrid[0:301:10, 0:241:10].reshape(2, -1).T
    assert model.priority(everywhere).all()


@pytest.mark.parametrize("name", ["ivsn", "nnibs", "elm_base", "elm_final"])
def test_another_network_shows_in_the_name(name):
    model = load_model(name, {"backbone": Backbone("resnet10t", pretrained=False)})
    assert describe(model).name == f"{name}-resnet10t-untrained"


@pytest.mark.pretrained
def test_resnet18_attends_to_real_targets(interiors):
    model, ranks = load_model("ivsn-resnet18", {}), []
    assert describe(model).name == "ivsn-resnet18"
    for item in list(interiors.trials.values())[:4]:
        model.start(trial_for(Declarations.of(model), interiors, item))
        attention = model.priority(np.empty((0, 2)))
        top, left, bottom, right = item.box
        best_in_boxes = maximum_filter(attention, 72)
        ranks.append(np.mean(best_in_boxes < attention[top:bottom, left:right].max()))
    assert np.mean(ranks) > 0.75


@pytest.mark.pretrained
def test_nnibs_on_vgg16_makes_the_published_saccades(regenerated):
    model = load_model("nnibs", {})
    same = regenerated(model, "Interiors_dataset/nnIBS/Scanpaths.json", trials=2)
    assert describe(model).name == "nnibs"
    assert (len(same), same.all()) == (14, True)
