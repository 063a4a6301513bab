import io
import json
import shutil
import sys
from functools import partial

import numpy as np
import pytest
import timm
import torch
import transformers as hf
from PIL import Image
from tqdm import tqdm

import sightbench as sb
from sightbench.adapters import repositories
from sightbench.adapters.backbones import Backbone
from tests.hub.loopback import running_hub

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 64, 96, 3), np.uint8)
SMALL = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
}
PATCHES = {**SMALL, "image_size": 64, "patch_size": 8}
WORDS = {**SMALL, "vocab_size": 50, "bos_token_id": 0, "eos_token_id": 1}
PYRAMID = [4, 8, 16, 32]


def check_maps(backbone, strides):
    assert [stage.stride for stage in backbone.stages] == strides
    odd = IMAGES[:, :61, :90]
    together, alone = backbone.maps(odd), backbone.maps(odd[1:])
    for both, one, (stride, channels) in zip(together, alone, backbone.stages, strict=True):
        assert both.shape == (2, channels, -(-61 // stride), -(-90 // stride))
        assert np.allclose(one[0], both[1], atol=1e-4 * np.abs(one).max())
        assert not np.allclose(both[0], both[1], atol=1e-4 * np.abs(one).max())


@pytest.mark.parametrize(
    ("name", "strides"),
    [
        ("test_resnet", PYRAMID),
        ("test_convnext", PYRAMID),
        ("timm/test_vit", [16] * 4),
        ("swin_tiny_patch4_window7_224", PYRAMID),
    ],
)
def test_timm_families_give_maps_that_cover_the_image(name, strides):
    check_maps(Backbone(name, pretrained=False), strides)


def test_timm_s_hiera_gives_maps_that_cover_the_image(tmp_path):
    small = {"embed_dim": 8, "stages": [1, 2, 2, 1], "global_att_blocks": [4]}
    config = {"architecture": "sam2_hiera_tiny", "model_args": small}
    config["pretrained_cfg"] = {"input_size": [3, 224, 224], "mean": [0.5] * 3, "std": [0.5] * 3}
    (tmp_path / "config.json").write_text(json.dumps(config))
    check_maps(Backbone(str(tmp_path), pretrained=False), PYRAMID)


@pytest.mark.parametrize(
    ("config", "strides"),
    [
        (hf.ViTConfig(**PATCHES), [8] * 4),
        (hf.Dinov2WithRegistersConfig(**SMALL, image_size=70, patch_size=14), [14] * 4),
        (hf.ViTMAEConfig(**PATCHES), [8] * 4),
        (hf.CLIPConfig(vision_config=PATCHES, text_config=WORDS), [8] * 4),
        (hf.SiglipConfig(vision_config=PATCHES, text_config=WORDS), [8] * 4),
        (hf.Siglip2Config(vision_config={**SMALL, "patch_size": 8}, text_config=WORDS), [8] * 4),
        (hf.HieraConfig(embed_dim=4, depths=[1] * 4, num_heads=[1] * 4), PYRAMID),
        (hf.ConvNextConfig(hidden_sizes=[4, 8, 8, 8], depths=[1] * 4), PYRAMID),
        (hf.SwinConfig(embed_dim=4, depths=[1] * 4, num_heads=[1] * 4), PYRAMID),
    ],
    ids=lambda value: getattr(value, "model_type", ""),
)
def test_transformers_families_give_maps_that_cover_the_image(saved, config, strides):
    backbone = Backbone(str(saved(config)[0]))
    check_maps(backbone, strides)
    assert "normalised as for ImageNet" in backbone.notes[-1]


def test_a_transformer_s_map_is_the_library_s_own_output(saved):
    processor = hf.ViTImageProcessor(size=64, image_mean=[0.1, 0.5, 0.9], image_std=[0.2, 0.3, 0.4])
    folder, model = saved(hf.ViTConfig(**PATCHES), processor)
    image = IMAGES[0, :, :64]
    with torch.no_grad():
        tokens = model(**processor(image, return_tensors="pt")).last_hidden_state[0, 1:]
    ours = Backbone(str(folder)).tiled(image)[-1]
    assert np.allclose(ours.reshape(16, -1).T, tokens, atol=1e-5)


def test_a_detector_s_map_is_its_encoder_s_though_its_queries_are_as_many(saved):
    stem = hf.ResNetConfig(embedding_size=4, hidden_sizes=[8] * 4, depths=[1] * 4)
    layers = {"encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    folder, model = saved(hf.DetrConfig(backbone_config=stem, d_model=32, num_queries=6, **layers))
    backbone = Backbone(str(folder))
    with torch.no_grad():
        tokens = model(backbone.network.normalised(IMAGES[:1])).encoder_last_hidden_state[0]
    assert np.allclose(backbone.tiled(IMAGES[0])[-1].reshape(32, 6).T, tokens, atol=1e-5)


def test_naflex_gets_the_patches_that_its_own_processor_makes(saved):
    processor = hf.Siglip2ImageProcessor(patch_size=8, max_num_patches=96)
    config = hf.Siglip2Config(vision_config={**SMALL, "patch_size": 8}, text_config=WORDS)
    folder, model = saved(config, processor)
    inputs = processor(IMAGES[0], return_tensors="pt")
    assert inputs["spatial_shapes"].tolist() == [[8, 12]]
    with torch.no_grad():
        tokens = model.vision_model(**inputs).last_hidden_state[0]
    assert np.allclose(
        Backbone(str(folder)).tiled(IMAGES[0])[-1].reshape(16, -1).T, tokens, atol=1e-4
    )


def test_depth_anything_is_read_at_its_backbone(tmp_path):
    inner = hf.Dinov2Config(
        **SMALL, image_size=70, patch_size=14, out_indices=[1, 2, 3, 4], reshape_hidden_states=False
    )
    sizes = {"reassemble_hidden_size": 16, "neck_hidden_sizes": [4] * 4, "fusion_hidden_size": 4}
    config = hf.DepthAnythingConfig(backbone_config=inner, **sizes)
    hf.DepthAnythingForDepthEstimation(config).save_pretrained(tmp_path)
    check_maps(Backbone(str(tmp_path)), [14] * 4)


def test_a_timm_folder_gives_the_library_s_own_output(tmp_path):
    from timm.models._hub import save_for_hf

    model = timm.create_model("test_resnet", zero_init_last=False).eval()
    save_for_hf(model, tmp_path, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    image = np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8)
    normalised = transform.transforms[-1](transform.transforms[-2](Image.fromarray(image)))
    with torch.no_grad():
        expected = model.forward_features(normalised[None])[0]
    assert np.allclose(Backbone(str(tmp_path)).tiled(image)[-1], expected, rtol=1e-4, atol=1e-4)


def test_a_large_image_is_its_tiles_side_by_side(saved):
    backbone = Backbone(str(saved(hf.ViTConfig(**PATCHES))[0]))
    image = np.random.default_rng(1).random((128, 168), np.float32)
    whole = backbone.tiled(image)[-1]
    assert whole.shape == (16, 16, 21)
    assert np.allclose(whole[:, 8:, 7:14], backbone.tiled(image[64:, 56:112])[-1], atol=1e-5)
    image[-1, -1] = 1 - image[-1, -1]
    changed = np.abs(backbone.tiled(image)[-1] - whole).sum(axis=0)
    assert changed.argmax() == changed.size - 1


def test_the_revision_is_the_hub_s_commit_or_the_weights_digest(tiny_resnet, tmp_path):
    with running_hub(tmp_path) as hub:
        files = {path.name: path.read_bytes() for path in tiny_resnet.iterdir()}
        repository = hub.create("model", "lab/eye", files)
        first = repository.head
        repository.commit({"README.md": b"A later commit."})
        latest, pinned = sb.load_model("lab/eye"), sb.load_model(f"lab/eye@{first}")
        assert (latest.name, latest.revision) == ("lab/eye", repository.head)
        assert (pinned.name, pinned.revision) == ("lab/eye", first)
        with pytest.raises(sb.SightbenchError, match="Unknown model 'lab/eyes'"):
            sb.load_model("lab/eyes")
    local, untrained = sb.load_model(tiny_resnet), sb.load_model(tiny_resnet, pretrained=False)
    assert (local.name, untrained.name) == ("tiny-resnet", "tiny-resnet (untrained)")
    assert local.revision.startswith("sha256:")
    assert local.revision != untrained.revision


def test_a_download_counts_its_bytes_and_says_nothing_else(tmp_path, monkeypatch, capfd, caplog):
    shown = io.StringIO()
    bar = partial(tqdm, file=shown)
    monkeypatch.setattr(repositories, "progress_bar", lambda text, *_: bar(desc=text))
    with running_hub(tmp_path) as hub:
        hub.create("model", "lab/old", {"config.json": b"{}", "pytorch_model.bin": bytes(54_321)})
        assert (repositories.locate("lab/old").folder() / "pytorch_model.bin").is_file()
    assert "Downloading lab/old: 100%" in shown.getvalue() and "54321/54321" in shown.getvalue()
    assert "Fetching" not in capfd.readouterr().err and "No files matched" not in caplog.text


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (hf.BertConfig(), "is a text-only model"),
        (hf.GPT2Config(), "is a text-only model"),
        (hf.Wav2Vec2Config(num_hidden_layers=1), "is not a vision model"),
        (hf.ViTConfig(hidden_size=12 * 2**15), "too large for memory.* GiB are free"),
    ],
    ids=["bert", "gpt2", "audio", "huge"],
)
def test_a_model_that_cannot_run_says_why_before_it_needs_weights(config, message, tmp_path):
    config.save_pretrained(tmp_path)
    with pytest.raises(sb.SightbenchError, match=message):
        sb.load_model(tmp_path)


def test_weights_that_do_not_fit_are_refused_and_not_left_random(tiny_resnet, tmp_path):
    folder = shutil.copytree(tiny_resnet, tmp_path / "deeper")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"depths": [1, 1, 1, 2]}))
    with pytest.raises(sb.SightbenchError, match="has no weights for"):
        sb.load_model(folder)


def test_a_repository_s_code_runs_only_when_trusted(tiny_resnet, tmp_path):
    folder, mark = shutil.copytree(tiny_resnet, tmp_path / "own"), tmp_path / "ran"
    (folder / "own.py").write_text(
        f"import transformers\nopen({str(mark)!r}, 'w').close()\n"
        "class Config(transformers.ResNetConfig):\n    model_type = 'own'\n"
        "class Model(transformers.ResNetModel):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own"}
    config |= {"auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(sb.SightbenchError, match="--trust-remote-code"):
        sb.load_model(folder)
    assert not mark.exists()
    trusted = sb.load_model(folder, trust_remote_code=True)
    assert mark.exists()
    assert trusted.revision == sb.load_model(tiny_resnet).revision


def test_an_unknown_timm_name_gets_suggestions():
    with pytest.raises(sb.SightbenchError, match="Did you mean 'resnet18'"):
        Backbone("rsnet18")
    with pytest.raises(sb.SightbenchError, match=r"cannot be loaded \(Invalid pretrained tag"):
        Backbone("resnet18.nope")


def test_without_timm_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    monkeypatch.delitem(sys.modules, "sightbench.adapters.backbones.from_timm", raising=False)
    monkeypatch.delattr("sightbench.adapters.backbones.from_timm", raising=False)
    with pytest.raises(sb.SightbenchError, match=r"\[torch\]"):
        Backbone("resnet26")


@pytest.mark.pretrained
def test_resnet18_from_the_hub_gives_timm_s_own_features():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    mean, sd = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    with torch.no_grad():
        expected = model.forward_features(((torch.tensor(IMAGES) / 255 - mean) / sd).movedim(3, 1))
    backbone = Backbone("timm/resnet18.a1_in1k")
    assert np.allclose(backbone.features(IMAGES), expected, atol=1e-4)
    assert len(backbone.revision) == 40
