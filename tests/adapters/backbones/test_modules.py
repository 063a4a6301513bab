"""A torch module in memory or in a user's file, and its checkpoints."""

import argparse
import copy
import os

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers as hf
from safetensors.torch import save_file
from torch import nn

import sightbench as sb
from sightbench.adapters import devices
from sightbench.adapters.backbones import Backbone
from sightbench.baselines.cvr.frozen import panel_features
from sightbench.runner.running import inspect_model
from sightbench.tracks import get_track

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), np.uint8)
AS_GIVEN = {"mean": 0, "std": 1}
PIXELS = torch.tensor(IMAGES).movedim(3, 1).contiguous() / 255
NET = """
from torch import nn

def build(width=4):
    return nn.Sequential(nn.Conv2d(3, width, 4, 4), nn.ReLU(), nn.Conv2d(width, 8, 2, 2))
"""


class Net(nn.Module):
    def __init__(self, gain=1.0, colours=3):
        super().__init__()
        self.gain = gain
        self.conv = nn.Conv2d(colours, 4, 4, 4)
        self.norm, self.relu = nn.BatchNorm2d(4), nn.ReLU(inplace=True)
        self.down = nn.Conv2d(4, 6, 2, 2)
        self.fc = nn.Linear(6 * 4 * 4, 10)

    def forward(self, images):
        maps = self.down(self.relu(self.norm(self.conv(images * self.gain))))
        return self.fc(maps.view(len(maps), -1))


class SequenceFirst(nn.Module):
    """A transformer as torch's own layers make it, for images of one size."""

    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 8, 8, 8)
        self.places = nn.Parameter(torch.randn(65, 1, 8))
        self.blocks = nn.ModuleList(nn.TransformerEncoderLayer(8, 2, 16) for _ in range(3))

    def forward(self, images):
        tokens = self.patches(images).flatten(2).permute(2, 0, 1)
        tokens = nn.functional.pad(tokens, (0, 0, 0, 0, 1, 0)) + self.places
        for block in self.blocks:
            tokens = block(tokens)
        return tokens


def maps(model, images=IMAGES):
    return model._backbone.maps(images)


def resnet():
    return torchvision.models.ResNet(
        torchvision.models.resnet.Bottleneck, [1] * 4, width_per_group=4
    )


def swin():
    sizes = {"embed_dim": 16, "depths": [1, 1], "num_heads": [1, 1], "window_size": [4, 4]}
    return torchvision.models.SwinTransformer([4, 4], **sizes)


@pytest.mark.parametrize(
    ("build", "layers"),
    [
        (resnet, "layer1 layer2 layer3 layer4"),
        (swin, "features.1 permute"),
        (
            lambda: torchvision.models.VisionTransformer(64, 8, 4, 2, 8, 8),
            "encoder.layers.encoder_layer_0 encoder.layers.encoder_layer_1 "
            "encoder.layers.encoder_layer_2 encoder",
        ),
        (lambda: timm.create_model("test_convnext"), "stages.0 stages.1 stages.2 norm_pre"),
        (lambda: timm.create_model("test_vit"), "blocks.1 blocks.2 blocks.4 norm"),
        (SequenceFirst, "blocks.0 blocks.1 blocks.2"),
        (Net, "relu down"),
        (lambda: nn.Conv2d(3, 4, 4, 4), "output"),
    ],
)
def test_whole_blocks_are_chosen_and_named(build, layers):
    model = sb.backbone(build(), size=64 if build in (resnet, swin) else None)
    assert model.layers == tuple(layers.split())
    assert all(f"  {name}: " in repr(model) for name in model.layers)
    for own, (stride, channels) in zip(maps(model), model._backbone.stages, strict=True):
        assert own.shape == (2, channels, 64 // stride, 64 // stride)


def test_maps_are_the_module_s_own_outputs():
    net = Net().eval()
    before_relu, last = maps(sb.backbone(net, layers=["down", "norm"], **AS_GIVEN))
    with torch.no_grad():
        expected = net.norm(net.conv(PIXELS))
        assert expected.min() < 0 and np.allclose(before_relu, expected, atol=1e-6)
        assert np.allclose(last, net.down(expected.relu()), atol=1e-6)
        transformer = SequenceFirst().eval()
        tokens = transformer(PIXELS)[1:].permute(1, 2, 0).unflatten(2, (8, 8))
    assert np.allclose(maps(sb.backbone(transformer, **AS_GIVEN))[-1], tokens, atol=1e-5)


def test_a_map_with_as_many_channels_as_rows_keeps_its_axes():
    net = swin().eval()
    with torch.no_grad():
        expected = net.features[:2](PIXELS).movedim(3, 1)
    assert expected.shape == (2, 16, 16, 16)
    assert np.allclose(maps(sb.backbone(net, size=64, **AS_GIVEN))[0], expected, atol=1e-5)


def test_a_network_for_grey_images_gets_their_luminance():
    net = Net(colours=1).eval()
    grey = IMAGES[..., :1].repeat(3, axis=3)
    with torch.no_grad():
        expected = net.conv((PIXELS[:, :1] - 0.5) / 0.25)
    assert np.allclose(
        maps(sb.backbone(net, layers="conv", mean=0.5, std=0.25), grey)[0], expected, atol=1e-5
    )


def test_a_model_in_memory_has_the_features_that_its_folder_has(saved, tiny_resnet):
    sizes = {"hidden_size": 16, "intermediate_size": 8, "num_attention_heads": 2}
    config = hf.ViTConfig(**sizes, num_hidden_layers=2, image_size=32, patch_size=8)
    folder, _ = saved(config, hf.ViTImageProcessor(size=32, image_mean=[0.1, 0.5, 0.9]))
    for each in (folder, tiny_resnet):
        in_memory = sb.backbone(hf.AutoModel.from_pretrained(each))
        assert np.allclose(maps(in_memory)[-1], Backbone(str(each)).maps(IMAGES)[-1], atol=1e-4)


def test_a_hub_model_is_read_at_the_layers_named(tiny_resnet):
    usual = sb.load_model(tiny_resnet)
    chosen = sb.backbone(tiny_resnet, layers="encoder.stages.1")
    assert chosen.name == "tiny-resnet (encoder.stages.1)"
    assert np.array_equal(maps(chosen)[0], maps(usual)[1])
    assert chosen._backbone.cache_key != usual._backbone.cache_key


def test_the_module_is_left_as_it_was():
    net = Net().double().train()
    net.norm.eval()
    net.down = nn.utils.weight_norm(net.down)
    net.conv.register_forward_hook(lambda *_: None)
    weights, generator = copy.deepcopy(net.state_dict()), torch.get_rng_state()

    def settings():
        return [
            (m.training, dict(m._forward_hooks), dict(m._forward_pre_hooks)) for m in net.modules()
        ]

    before = settings()
    model = sb.backbone(net)
    features = maps(model)[-1]
    assert settings() == before and torch.equal(torch.get_rng_state(), generator)
    for name, tensor in net.state_dict().items():
        assert tensor.dtype == weights[name].dtype and torch.equal(tensor, weights[name])
    net.conv.weight.data += 1
    assert np.array_equal(maps(model)[-1], features)


def test_weights_settings_code_and_hooks_each_change_its_identity():
    class Other(Net):
        def forward(self, images):
            return super().forward(-images)

    def like(net, other):
        other.load_state_dict(net.state_dict())
        return other

    def scaled(factor):
        other = copy.deepcopy(net)
        other.conv.register_forward_hook(lambda _part, _inputs, output: output * factor)
        return other

    net = Net()
    assert sb.backbone(net).revision == sb.backbone(nn.DataParallel(like(net, Net()))).revision
    variants = [net, Net(), like(net, Net(gain=2.0)), like(net, Other()), scaled(2), scaled(3)]
    models = [*map(sb.backbone, variants), sb.backbone(net, **AS_GIVEN)]
    assert len({model.revision for model in models}) == 7


def test_networks_that_differ_only_in_how_they_resize_share_no_features(monkeypatch, tmp_path):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path))
    at_exit = []
    monkeypatch.setattr("atexit.register", lambda *call: at_exit.append(call))
    body, modes = nn.Conv2d(3, 8, 8, 8), torchvision.transforms.InterpolationMode
    panels, revisions = np.stack([IMAGES, IMAGES[:, ::-1]]).reshape(1, 4, 64, 64, 3), set()
    for mode in (modes.NEAREST, modes.BICUBIC):
        net = nn.Sequential(torchvision.transforms.Resize(96, mode), body, nn.ReLU())
        model = sb.backbone(net, size=96, **AS_GIVEN)
        means = maps(model, panels[0])[-1].mean(axis=(2, 3))
        assert np.allclose(panel_features(model._backbone, panels)[0], means, atol=1e-6)
        revisions.add(model.revision)
    assert len(revisions) == 2 and list(tmp_path.rglob("*.npy"))
    for function, *arguments in at_exit:
        function(*arguments)
    assert not list(tmp_path.rglob("*.npy"))


def test_only_a_library_s_model_finds_the_features_of_an_earlier_load(tiny_resnet):
    def key(*arguments, **parameters):
        return sb.backbone(*arguments, **parameters)._backbone.cache_key

    net = Net()
    assert key(net) != key(net) and key(tiny_resnet) == key(tiny_resnet)
    assert Backbone(str(tiny_resnet), trust_remote_code=True).cache_key != key(tiny_resnet)


def test_a_wrapped_module_needs_no_process_for_each_fold():
    assert inspect_model(sb.backbone(Net()), get_track("search")).built_in


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layers": "fc"}, r"'fc' of Net gives no feature map.*\(2, 10\).*conv, norm, relu, down"),
        ({"layers": ["donw"]}, "Did you mean 'down'"),
        ({"layers": 0.1}, "as text"),
        ({"size": 48}, r"fails on a batch .*\(2, 3, 48, 48\)"),
        ({"mean": [124, 116, 104], "std": 58}, "from 0 to 1"),
        ({"mean": 0.5}, "Give both"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(sb.SightbenchError, match=message):
        sb.backbone(Net(), **arguments)


def test_an_operator_that_a_mac_lacks_is_not_taken_for_a_fixed_size():
    class OnMac(nn.Conv2d):
        def forward(self, images):
            if images.shape[-1] < 100:
                raise NotImplementedError("The operator is not implemented for the MPS device.")
            return super().forward(images)

    with pytest.raises(sb.SightbenchError, match="ACCELERATE_USE_CPU"):
        sb.backbone(OnMac(3, 4, 4, 4))


def test_each_process_of_a_launch_has_its_own_gpu(monkeypatch):
    for name, value in (("is_available", True), ("device_count", 4), ("current_device", 0)):
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    monkeypatch.delenv("ACCELERATE_USE_CPU", raising=False)
    monkeypatch.setenv("LOCAL_RANK", "2")
    assert devices.own_device() == torch.device("cuda:2")


@pytest.mark.parametrize(
    "packed",
    [
        lambda state: state,
        lambda state: {"state_dict": {f"module.{k}": v for k, v in state.items()}, "epoch": 3},
        lambda state: {"model": state, "args": argparse.Namespace(lr=1), "rng": torch.zeros(1)},
        lambda state: {f"_orig_mod.{k}": v for k, v in state.items()},
    ],
)
def test_checkpoints_load_as_scripts_save_them(packed, tmp_path):
    net = Net()
    torch.save(packed(net.state_dict()), tmp_path / "a.pt")
    assert sb.backbone(Net(), checkpoint=tmp_path / "a.pt").revision == sb.backbone(net).revision


def test_a_checkpoint_that_does_not_fit_or_is_ambiguous_is_refused(tmp_path):
    net, path = Net(), tmp_path / "a.pt"
    state = net.state_dict()
    for saved, message in (
        ({k: v for k, v in state.items() if k != "down.bias"}, "lacks down.bias"),
        ({**state, "deeper.weight": torch.zeros(1)}, "also has deeper.weight"),
        (Net(colours=1).state_dict(), "other shapes for conv.weight"),
        ({"model": Net().state_dict(), "ema": state}, "several sets of weights: ema, model"),
    ):
        torch.save(saved, path)
        with pytest.raises(sb.SightbenchError, match=message):
            sb.backbone(Net(), checkpoint=path)
    assert (
        sb.backbone(Net(), checkpoint=path, weights_key="ema").revision == sb.backbone(net).revision
    )


def test_no_checkpoint_runs_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Net().state_dict(), "extra": MakesFolder()}, tmp_path / "a.pt")
    with pytest.raises(sb.SightbenchError, match="could run code"):
        sb.backbone(Net(), checkpoint=tmp_path / "a.pt")
    assert not (tmp_path / "ran").exists()


def test_a_file_s_network_runs_with_each_checkpoint(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.py").write_text(NET)
    exec(NET, scope := {})
    data = ["--track", "cvr", "--config", "task_size", "--test-size", 10, "--skip-test-gen"]
    for run in ("run0", "run1"):
        (tmp_path / run).mkdir()
        net = scope["build"](width=6)
        save_file(net.state_dict(), checkpoint := f"{run}/final.safetensors")
        parameters = ["--param", "width=6", "--param", "layers=0,2"]
        done = cli("run", "net.py:build", "--checkpoint", checkpoint, *parameters, *data)
        assert done.returncode == 0, done.stderr
        written = sb.load_submission(done.stdout.split()[-1])
        assert written.manifest.model.name == f"{run}/final (0, 2)"
        direct = sb.run(net, "cvr", "task_size", test_size=10, skip_test_gen=True)
        assert written.tables["choices"].equals(direct.tables["choices"])
    alone = cli("run", checkpoint, *data)
    assert alone.returncode == 2 and "net.py:build --checkpoint" in alone.stderr
