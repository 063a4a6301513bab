import json
import shutil

import numpy as np
import pytest

import sightbench as sb
from sightbench.adapters.repositories import is_vision_language
from sightbench.adapters.vlm import pictures
from sightbench.adapters.vlm.prompts import ODD_PANEL, Prompt, Question
from sightbench.core.errors import SightbenchError

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
local = pytest.importorskip("sightbench.adapters.vlm.local")

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}: {% for part in m.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end_of_utterance>"
    "{% endfor %}{% if add_generation_prompt %}assistant: {% endif %}"
)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A folder with SmolVLM's architecture and processor, at a tiny size, with random weights."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *(f"Ġ{x}" for x in "ABCD")]
    vocabulary = {token: number for number, token in enumerate(letters)}
    core = Tokenizer(models.BPE(vocabulary, [("Ġ", letter) for letter in "ABCD"]))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>")
    images = transformers.Idefics3ImageProcessor(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 32}
    )
    processor = transformers.Idefics3Processor(images, tokenizer, 4, chat_template=TEMPLATE)
    small = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    small |= {"initializer_range": 0.3}
    config = transformers.Idefics3Config(
        vision_config=small | {"image_size": 32, "patch_size": 8},
        text_config=small | {"model_type": "llama", "vocab_size": len(tokenizer)},
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.pad_token_id,
        scale_factor=2,
    )
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("models") / "tiny"
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture
def copied(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "tiny")


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_command_runs_a_folder_on_two_tracks(cli, tiny, tmp_path):
    options = ["--config", "task_color", "--test-size", 4, "--skip-test-gen"]
    for track, own in {
        "cvr": options,
        "brightness": ["--config", "illusions", "--stimuli", "murray2020-simcon"],
    }.items():
        done = cli("run", tiny, "--track", track, *own, "--out", tmp_path / "out" / f"{track}.sub")
        assert done.returncode == 0, done.stderr
    cvr, brightness = (sb.score(tmp_path / "out" / f"{t}.sub") for t in ("cvr", "brightness"))
    model = cvr.manifest.model
    assert model.revision.startswith("sha256:") and cvr.manifest.protocol["weights"] == "pretrained"
    assert model.parameters["replies"] == {"likelihoods": 4, "text": 0, "invalid": 0}
    assert model.parameters["image_processor"]["size"] == {"longest_edge": 64}
    [processed] = model.parameters["processed_pictures"]
    assert processed.startswith("1 of 352 × 352: pixel_values (1, 5, 3, 32, 32)")
    assert "4 of 4 replies gave the options under half" in model.notes[0]
    assert list(brightness.manifest.model.parameters["prompts"]) == ["brightness"]


def test_scores_are_the_likelihoods_of_a_plain_forward_pass(tiny, panels):
    processor = transformers.AutoProcessor.from_pretrained(tiny)
    network = transformers.AutoModelForImageTextToText.from_pretrained(tiny)
    text = f"user: <image>{ODD_PANEL.text}<end_of_utterance>assistant: Answer:"
    tokens = [processor.tokenizer.convert_tokens_to_ids([x, f"Ġ{x}"]) for x in "ABCD"]
    scores = local.LocalVlm(str(tiny)).choose(panels[:2], "task")
    for four, found in zip(panels, scores, strict=False):
        inputs = processor(text=text, images=[pictures.panel_sheet(four)], return_tensors="pt")
        chances = network(**inputs).logits[0, -1].softmax(0).detach().numpy()[tokens].sum(axis=1)
        assert found == pytest.approx(chances / chances.sum(), rel=1e-4)
    assert not np.array_equal(*scores)


def test_exchanging_the_targets_reverses_a_judgement(tiny, targets):
    image, ppd, first, second = targets
    model = local.LocalVlm(str(tiny))
    assert model.judge(*targets) == -model.judge(image, ppd, second, first) != 0


def test_read_as_text_its_babble_is_no_answer(tiny, panels):
    model = local.LocalVlm(str(tiny), likelihoods=False, max_tokens=6)
    assert np.isneginf(model.choose(panels[:2], "task")).all()
    assert model.notes[0].startswith("2 of 2 replies were no answer")
    assert "odd one out" not in model.notes[0] and "max_tokens" in model.notes[1]


def test_other_weights_or_processor_settings_are_asked_afresh(copied, panels, replies_folder):
    from safetensors.torch import load_file, save_file

    def scores(**parameters):
        return local.LocalVlm(str(copied), **parameters).choose(panels[:1], "task")

    first = scores()
    assert np.array_equal(scores(), first) and len(list(replies_folder.rglob("*.json"))) == 1
    assert not np.array_equal(scores(processor={"do_image_splitting": False}), first)
    with pytest.raises(SightbenchError, match="Did you mean 'do_image_splitting'"):
        scores(processor={"image_splitting": False})
    weights = {name: w.clone() for name, w in load_file(copied / "model.safetensors").items()}
    weights["lm_head.weight"] *= torch.nan
    save_file(weights, copied / "model.safetensors")
    assert np.isneginf(scores()).all()
    del weights["lm_head.weight"]
    save_file(weights, copied / "model.safetensors")
    with pytest.raises(SightbenchError, match="no weights for lm_head"):
        scores()


def test_a_repositorys_code_runs_only_when_trusted(cli, copied, tmp_path):
    (copied / "own.py").write_text(f"""
import pathlib
from transformers import Idefics3Config, Idefics3ForConditionalGeneration
pathlib.Path({str(tmp_path / "ran")!r}).touch()
class OwnConfig(Idefics3Config):
    model_type = "own"
class OwnModel(Idefics3ForConditionalGeneration):
    config_class = OwnConfig
""")
    own = {"AutoConfig": "own.OwnConfig", "AutoModelForImageTextToText": "own.OwnModel"}
    change_config(copied, model_type="own", auto_map=own)
    command = [
        "run",
        copied,
        "--track",
        "brightness",
        "--config",
        "illusions",
        "--stimuli",
        "murray2020-simcon",
    ]
    refused = cli(*command, "--out", tmp_path / "a.sub")
    assert refused.returncode == 2 and "--trust-remote-code" in refused.stderr
    assert not (tmp_path / "ran").exists()
    trusted = cli(*command, "--out", tmp_path / "a.sub", "--trust-remote-code")
    assert trusted.returncode == 0 and (tmp_path / "ran").exists(), trusted.stderr
    shown = local.LocalVlm(str(copied), trust_remote_code=True, examples=1)
    assert sb.run(shown, "cvr", "task_size", test_size=1, samples=[1], skip_test_gen=True).ids


def test_a_precision_that_only_the_language_part_states_is_found():
    config = transformers.Idefics3Config(text_config={"model_type": "llama", "dtype": "bfloat16"})
    assert (config.dtype, local.stated_dtype(config)) == (None, torch.bfloat16)


def test_examples_reach_the_network(tiny):
    sizes = {"samples": [20], "val_size": 1, "test_size": 1, "skip_test_gen": True}
    submission = sb.run(local.LocalVlm(str(tiny), examples=2), "cvr", "task_color", **sizes)
    [processed] = submission.manifest.model.parameters["processed_pictures"]
    assert processed.startswith("3 of 352 × 352: pixel_values (1, 15, 3, 32, 32)")


def test_a_model_that_cannot_run_says_why(copied):
    text = json.loads((copied / "config.json").read_text())["text_config"]
    change_config(copied, text_config=text | {"vocab_size": 10**12})
    with pytest.raises(SightbenchError, match="too large for memory"):
        local.LocalVlm(str(copied))
    (copied / "chat_template.jinja").unlink()
    with pytest.raises(SightbenchError, match="no chat template"):
        local.LocalVlm(str(copied))


@pytest.mark.parametrize(
    "kind",
    ["idefics3", "llava", "qwen2_5_vl", "gemma3", "mllama", "clip", "siglip", "vit", "llama", "t5"],
)
def test_what_counts_as_a_vision_language_model_agrees_with_transformers(kind):
    from transformers.models.auto import modeling_auto as auto

    writers = auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    classes = auto.MODEL_MAPPING_NAMES | auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    classes |= auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES | writers
    config = transformers.AutoConfig.for_model(kind).to_dict()
    assert is_vision_language(config) == (kind in writers)
    assert is_vision_language(config | {"architectures": [classes[kind]]}) == (kind in writers)


@pytest.mark.pretrained
def test_smolvlm_sees_the_picture_and_puts_its_weight_on_the_options():
    model = sb.load_model(
        "HuggingFaceTB/SmolVLM-256M-Instruct", processor={"do_image_splitting": False}
    )
    # The odd panel is beyond so small a model, but a colour is not.
    text = "Question: What color is the square?\nChoices:\nA. Blue\nB. Red\nAnswer with the letter."
    squares = np.full((2, 128, 128, 3), 255, np.uint8)
    squares[0, 32:96, 32:96], squares[1, 32:96, 32:96] = (255, 0, 0), (0, 0, 255)
    questions = [Question(Prompt(1, "AB", text), (square,)) for square in squares]
    assert np.argmax(model._answers(questions, "colours"), axis=1).tolist() == [1, 0]
    submission = sb.run(model, "cvr", "task_color", test_size=1, skip_test_gen=True)
    recorded = submission.manifest.model
    assert recorded.parameters["replies"] == {"likelihoods": 1, "text": 0, "invalid": 0}
    assert len(recorded.revision) == 40 and recorded.notes == ()
