"""We run the function that a module computes in evaluation mode, or refuse it with the cause."""

import argparse
import copy
import pathlib
import threading

import numpy as np
import pytest
import timm
import torch
import transformers as hf
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional
from torchvision import models, transforms

import sightbench as sb

FEW = {"train_size": 1, "val_size": 1, "test_gen_size": 1}
AS_GIVEN = {"mean": 0, "std": 1, "size": 64}
IMAGES = np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), np.uint8)
PANELS = np.random.default_rng(1).integers(0, 256, (3, 4, 32, 32, 3), np.uint8)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def pixels(images):
    return torch.tensor(images).movedim(3, 1).contiguous() / 255


def last_map(model, images=IMAGES):
    return model._backbone.maps(images)[-1]


def assert_computes(model, reference, images=IMAGES):
    reference.eval()
    with torch.no_grad():
        np.testing.assert_allclose(last_map(model, images), reference(pixels(images)), atol=1e-5)


def state(module):
    modes = [part.training for part in module.modules()]
    return modes, [tensor.tolist() for tensor in module.state_dict().values()]


def body(*between):
    return nn.Sequential(nn.Conv2d(3, 8, 4, 4), *between, nn.Conv2d(8, 8, 2, 2))


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, maps):
        return self.function(maps)


class Closures(nn.Module):
    def __init__(self, kind="lambda"):
        super().__init__()
        self.stem, self.out = body()
        self.norm = norm = nn.BatchNorm2d(8)
        method, hidden = self.norm.forward, [self.norm]
        self.steps = [
            {
                "lambda": lambda maps: self.norm(maps),
                "default": lambda maps, layer=norm: layer(maps),
                "method": lambda maps: method(maps),
                "hidden": lambda maps: hidden[0](maps),
            }[kind]
        ]

    def forward(self, images):
        return self.out(self.steps[0](self.stem(images)).relu())


@pytest.mark.parametrize("kind", ["lambda", "default", "method"])
def test_a_closure_uses_the_copy_s_layers_and_its_checkpoint(kind, tmp_path):
    net, trained = Closures(kind), Closures(kind)
    trained.norm.running_mean += 1.5
    torch.save(trained.state_dict(), tmp_path / "a.pt")
    before = state(net)
    plain = sb.backbone(net, **AS_GIVEN)
    assert_computes(sb.backbone(net, checkpoint=tmp_path / "a.pt", **AS_GIVEN), trained)
    last_map(plain)
    assert state(net) == before
    assert_computes(plain, net)


class Forgetful(nn.Conv2d):
    gain = 1

    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "gain"}

    def forward(self, images):
        return self.gain * super().forward(images)


def test_a_copy_that_is_not_the_original_s_equal_is_refused():
    forgetful = Forgetful(3, 4, 4, 4)
    forgetful.gain = 2
    for net in (Closures("hidden"), Closures("hidden").eval(), forgetful):
        before = state(net)
        with pytest.raises(sb.SightbenchError, match="does not give the outputs"):
            sb.backbone(net, **AS_GIVEN)
        assert state(net) == before


class Chooses(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = body(nn.BatchNorm2d(8), nn.Dropout(0.5))
        self.lock, self.asked = threading.Lock(), []

    def choose(self, panels, task):
        self.asked.append(task)
        means = self.encoder(pixels(panels.reshape(-1, *panels.shape[2:]))).mean((2, 3))
        return means.unflatten(0, (-1, 4)).square().sum(2)


def test_a_module_with_its_own_choose_answers_in_evaluation_mode_and_is_untouched():
    net = Chooses()
    before = state(net)
    answers = sb.run(net, "cvr", "task_size", test_size=10, skip_test_gen=True).tables["choices"]
    assert state(net) == before and not net.asked
    rows = sb.load_dataset("cvr", "task_size", "test", test_size=10, **FEW)
    expected = net.eval().choose(np.array([row["panels"] for row in rows]), "task_size")
    assert answers["choice"].tolist() == expected.argmax(1).tolist()


class Threshold(nn.Module):
    level = 0.0

    def get_extra_state(self):
        return {"level": self.level}

    def set_extra_state(self, extra):
        self.level = extra["level"]

    def forward(self, maps):
        return (maps - self.level).relu()


class Merging(nn.Conv2d):
    """As a low-rank adapter, it adds its update to its weights when it leaves training."""

    def __init__(self):
        super().__init__(8, 8, 1)
        self.update = nn.Parameter(torch.randn_like(self.weight))

    def train(self, mode=True):
        if mode != self.training:
            self.weight.data += self.update.data * (-1 if mode else 1)
        self.training = mode


@pytest.mark.parametrize(
    "layer", [Threshold, Merging, lambda: nn.utils.spectral_norm(nn.Conv2d(8, 8, 1))]
)
def test_a_checkpoint_is_loaded_as_load_state_dict_loads_it(layer, tmp_path):
    trained, given, reference = (body(layer()) for _ in range(3))
    trained[1].level = np.float32(0.3)
    torch.save({"model": trained.state_dict()}, tmp_path / "a.pt")
    reference.load_state_dict(trained.state_dict())
    weights = [each.clone() for each in given.parameters()]
    assert_computes(sb.backbone(given, checkpoint=tmp_path / "a.pt", **AS_GIVEN), reference)
    assert all(map(torch.equal, weights, given.parameters()))


def test_a_checkpoint_may_hold_numpy_s_values_and_paths(tmp_path):
    net = body()
    beside = {"best": np.mean([0.5, 0.7]), "step": np.int64(3), "rng": np.random.get_state()}
    beside["arguments"] = argparse.Namespace(out=pathlib.Path("runs"))
    torch.save({"model": net.state_dict(), **beside}, tmp_path / "a.pt")
    assert_computes(sb.backbone(body(), checkpoint=tmp_path / "a.pt", **AS_GIVEN), net)


def test_the_file_that_save_pretrained_wrote_loads(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = hf.ViTConfig(**sizes, intermediate_size=8, image_size=64, patch_size=8)
    trained, fresh = (hf.ViTForImageClassification(config) for _ in range(2))
    trained.save_pretrained(tmp_path)
    loaded = sb.backbone(fresh, checkpoint=tmp_path / "model.safetensors")
    assert np.array_equal(last_map(loaded), last_map(sb.backbone(trained)))


class Spiking(nn.Module):
    potential = 0.0

    def forward(self, drive):
        self.potential = 0.5 * self.potential + drive
        return (self.potential > 0.3).float()


def test_state_between_passes_is_refused_unless_forward_resets_it():
    class Resets(nn.Sequential):
        def forward(self, images):
            maps = super().forward(images)
            self[1].potential = 0.0
            return maps.mean()

    net = body(Spiking())
    with pytest.raises(sb.SightbenchError, match="keeps state between passes"):
        sb.backbone(net, **AS_GIVEN)
    model = sb.backbone(Resets(*net), **AS_GIVEN)
    last_map(model, IMAGES[::-1].copy())
    assert_computes(model, net)


@pytest.mark.parametrize(
    "front",
    [
        models.ResNet18_Weights.DEFAULT.transforms(),
        transforms.CenterCrop(192),
        transforms.Pad(16),
        Step(lambda images: images.flip(3)),
        Step(lambda images: images.transpose(2, 3)),
    ],
)
def test_a_network_that_moves_the_image_is_refused(front):
    with pytest.raises(sb.SightbenchError, match=r"own place.*crops"):
        sb.backbone(nn.Sequential(front, body()), mean=0, std=1)


def test_a_layer_after_a_crop_is_left_out_or_refused():
    net = body(nn.Conv2d(8, 8, 1), Step(lambda maps: maps), nn.Conv2d(8, 8, 2, 2))
    net[3].register_forward_pre_hook(lambda _, given: given[0].flip(2))
    model = sb.backbone(net, size=128)
    assert model.layers == ("2",) and "keep no places" in " ".join(model._backbone.notes)
    with pytest.raises(sb.SightbenchError, match="own place in its layer '4'"):
        sb.backbone(net, size=128, layers="4")


class Tokens(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        self.patches, self.extra = nn.Conv2d(3, 8, 8, 8), (0, 0, before, after)
        self.block = nn.TransformerEncoderLayer(8, 1, 8, batch_first=True)

    def forward(self, images):
        return self.block(functional.pad(self.patches(images).flatten(2).mT, self.extra))


def found_at(model, size, top, left):
    """Where the first map changes most for a dot of 8 pixels there."""
    images = np.full((2, *size, 3), 128, np.uint8)
    images[1, top : top + 8, left : left + 8] = (255, 0, 255)
    maps = model._backbone.maps(images)[0]
    change = np.abs(maps[1] - maps[0]).sum(axis=0)
    return np.multiply(
        np.unravel_index(change.argmax(), change.shape), model._backbone.stages[0][0]
    )


@settings(max_examples=25)
@given(
    size=st.sampled_from([(64, 64), (64, 96), (128, 64)]),
    front=st.sampled_from(["nothing", "resize", "crop to its size", "crop", "flip"]),
    extra=st.none() | st.tuples(st.integers(0, 5), st.integers(0, 5)),
    place=st.tuples(st.integers(0, 18), st.integers(0, 36)),
)
def test_any_network_shows_a_dot_of_a_large_scene_in_its_place_or_is_refused(
    size, front, extra, place
):
    torch.manual_seed(0)
    step = {
        "nothing": nn.Identity(),
        "resize": transforms.Resize(size),
        "crop to its size": transforms.CenterCrop(size),
        "crop": nn.Sequential(transforms.CenterCrop(48), transforms.Resize(size)),
        "flip": Step(lambda images: images.flip(2)),
    }[front]
    net = nn.Sequential(step, Tokens(*extra) if extra else body())
    if front in ("crop", "flip"):
        with pytest.raises(sb.SightbenchError, match="own place"):
            sb.backbone(net, size=size)
        return
    model, corner = sb.backbone(net, size=size), np.multiply(place, 8)
    assert abs(found_at(model, (152, 296), *corner) - corner).max() <= 8
    if extra:
        images = np.random.default_rng(0).integers(0, 256, (1, *size, 3), np.uint8)
        with torch.no_grad():
            tokens = copy.deepcopy(net).eval()(model._backbone.network.normalised(images))[0]
        patches = tokens[extra[0] : len(tokens) - extra[1]]
        assert np.allclose(last_map(model, images)[0].reshape(8, -1).T, patches, atol=1e-5)


def test_a_network_for_images_that_are_not_square_states_its_size():
    net = timm.create_model("test_vit", img_size=(64, 96)).eval()
    model = sb.backbone(net)
    images = np.random.default_rng(0).integers(0, 256, (1, 64, 96, 3), np.uint8)
    with torch.no_grad():
        tokens = net.forward_features(model._backbone.network.normalised(images))[0, 1:]
    assert model.parameters["size"] == (64, 96)
    assert np.allclose(last_map(model, images)[0].reshape(64, -1).T, tokens, atol=1e-5)


FURTHER = {
    "alexnet": lambda: models.alexnet().features,
    "squeezenet": models.squeezenet1_1,
    "shufflenet": models.shufflenet_v2_x0_5,
    "densenet": lambda: models.DenseNet(4, (1, 1, 1, 1), 8),
    "test_efficientnet": None,
    "test_byobnet": None,
    "test_nfnet": None,
    "test_mambaout": None,
    "mixer": lambda: timm.models.MlpMixer(num_blocks=2, mlp_ratio=0.5),
    "deit_tiny_distilled_patch16_224": {"depth": 2},
    "pvt_v2_b0": {"depths": (1, 1, 1, 1)},
    "poolformer": lambda: timm.models.MetaFormer(depths=(1, 1, 1, 1), dims=(8, 8, 8, 8)),
}


@pytest.mark.pretrained
def test_a_trained_transformer_keeps_its_deep_stages_though_attention_spreads_a_dot():
    assert len(sb.load_model("google/vit-base-patch16-224")._backbone.stages) == 4


@pytest.mark.parametrize("name", FURTHER)
def test_further_architectures_keep_every_stage_and_the_place_of_a_dot(name):
    own = FURTHER[name]
    model = sb.backbone(own() if callable(own) else timm.create_model(name, **own or {}))
    assert len(model.layers) >= 2 and "keep no places" not in " ".join(model._backbone.notes)
    stride = model._backbone.stages[0].stride
    assert abs(found_at(model, (128, 320), 32, 272) - (32, 272)).max() <= max(8, stride)
