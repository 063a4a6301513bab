"""Every experiment from end to end, and its checkpoints."""

import errno
import io
import json
import pathlib
import shutil

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard

import sightbench as sb
from sightbench.baselines.training import checkpoints, loop
from sightbench.baselines.training.learner import OddOneOut
from sightbench.baselines.training.runs import carry_out, make_trainer
from sightbench.training import load_learner, train

COMPOSITION = "task_size_color_1"


def trainer_for(model, config, **options):
    return make_trainer(load_learner(model, {}), config, None, options)


@pytest.fixture(scope="module")
def scl(tmp_path_factory):
    """A checkpoint of SCL, and the submission of the run that made it."""
    runs = tmp_path_factory.mktemp("runs")
    options = {"samples": 10, "val_size": 10, "test_size": 20, "test_gen_size": 10, "max_steps": 3}
    submission = train("scl", "task_pos", runs=runs, **options)
    return next(runs.glob("scl/*/checkpoint")), submission


@pytest.mark.parametrize("training", ["individual", "joint"])
def test_the_six_regimes_end_in_a_submission(tiny, small, flags, cli, tmp_path, training):
    out, figure = tmp_path / "tiny.sub", tmp_path / "curve.png"
    words = ["--config", "task_pos", "--training", training, "--out", out, "--figure", figure]
    done = cli("train", tiny, *words, *flags(small))
    assert done.returncode == 0, done.stderr
    result = sb.score(out)
    assert {"SES", "AUC", "test_gen"} <= result.scores.keys() and not result.coverage.missing
    assert result.manifest.protocol["training"] == training and figure.exists()


@pytest.mark.parametrize("training", ["individual", "joint"])
@pytest.mark.parametrize("curriculum", ["forward", "reverse"])
def test_the_curricula_end_in_a_gain(tiny, small, curriculum, training):
    regimes = {"samples": [5, 10]} if curriculum == "forward" else {}
    options = {"curriculum": curriculum, "training": training, "pretrain_size": 10, **regimes}
    submission = train(tiny, COMPOSITION, **options, **small)
    result = sb.score(submission)
    assert "curriculum_gain" in result.scores and not result.coverage.missing
    tested = {"task_size", "task_color"} if curriculum == "reverse" else {COMPOSITION}
    assert set(result.tables["tasks"]["task"]) == tested
    if curriculum == "forward":
        count = len(list(small["runs"].glob("*/*/checkpoint")))
        plain = train(tiny, COMPOSITION, training=training, **regimes, **small)
        assert len(list(small["runs"].glob("*/*/checkpoint"))) == count == 5
        scratch = plain.tables["choices"].query("id.str.contains('/test/')")
        assert scratch.values.tolist() == submission.tables["scratch"].values.tolist()


@pytest.mark.parametrize(
    "options", [{"moco": True}, {"curriculum": "forward", "training": "joint"}]
)
def test_all_layers_transfer_but_the_head_and_the_embedding(tiny, small, monkeypatch, options):
    starts, fit = [], loop.fit

    def noting_the_start(objective, *arguments, **keywords):
        starts.append({name: t.clone() for name, t in objective.network.state_dict().items()})
        return fit(objective, *arguments, **keywords)

    monkeypatch.setattr(loop, "fit", noting_the_start)
    trainer = trainer_for(tiny, COMPOSITION, samples=10, pretrain_size=10, **options, **small)
    submission = carry_out(trainer)
    first, second = trainer.runs[:2]
    pretrained = checkpoints.read_weights(trainer.checkpoint(first))
    fresh = trainer.learner.new_network(second.joint, second.tasks, 0).state_dict()
    assert not torch.equal(pretrained["encoder.1.weight"], fresh["encoder.1.weight"])
    for name, tensor in starts[1].items():
        source = fresh if name.startswith(("head", "task_embedding")) else pretrained
        assert torch.equal(tensor, source[name]), name
    assert submission.manifest.protocol["weights"] == ("pretrained" if first.moco else "scratch")


def test_the_track_can_fit_a_network_as_it_does_any_learner(tiny):
    sizes = {"samples": 20, "val_size": 10, "test_size": 20, "skip_test_gen": True}
    result = sb.score(sb.run(tiny, "cvr", "task_pos", **sizes))
    assert result.scores["accuracy"].value > 0.5


def test_a_run_is_named_by_all_that_changes_it(tiny, small):
    changes = [
        {},
        {"seed": 1},
        {"train_seed": 1},
        {"samples": 7},
        {"val_size": 7},
        {"max_steps": 7},
        {"batch_size": 7},
        {"precision": "bf16"},
        {"training": "joint"},
        {"image_size": 160},
        {"moco": True},
        {"preset": "paper"},
    ]
    trainers = [trainer_for(tiny, "task_pos", **{"samples": 20, **small, **c}) for c in changes]
    learner = load_learner(tiny, {"learning_rate": 0.5})
    trainers.append(make_trainer(learner, "task_pos", None, {"samples": 20, **small}))
    assert len({trainer.folder(trainer.runs[-1]) for trainer in trainers}) == len(trainers)


def test_a_checkpoint_loads_and_answers_as_its_run_did(scl):
    folder, submission = scl
    assert {path.name for path in folder.iterdir()} == {
        "model.safetensors",
        "sightbench.json",
        "README.md",
    }
    card = ModelCard.load(folder / "README.md")
    assert card.data.library_name == "sightbench" and "task_pos" in card.text
    again = sb.run(sb.load_model(folder), "cvr", "task_pos", test_size=20, test_gen_size=10)
    assert again.tables["choices"].equals(submission.tables["choices"])
    assert again.manifest.protocol["training"] == "individual"


def test_a_stored_checkpoint_of_format_1_loads(root, tiny):
    folder = root / "tests" / "formats" / "checkpoint-1"
    with pytest.raises(sb.SightbenchError, match="architecture=FILE"):
        sb.load_model(folder)
    model = sb.load_model(folder, architecture=tiny)
    panels = np.random.default_rng(0).integers(0, 256, (2, 4, 128, 128, 3), np.uint8)
    assert model.trained_on == "task_pos" and model.choose(panels, "task_pos").shape == (2, 4)


def test_training_starts_from_a_checkpoint_of_the_same_model_only(scl, small):
    folder = str(scl[0])
    with pytest.raises(sb.SightbenchError, match="is a checkpoint of scl, not of wren"):
        train("wren", "task_pos", init=folder, **small)
    tuned = train("scl", "task_pos", init=folder, samples=10, training="joint", **small)
    assert tuned.manifest.protocol["weights"] == "pretrained"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "model.safetensors").write_bytes(b"half"), "safetensors is damaged"),
        (lambda f: (f / "model.safetensors").unlink(), "there is no such file"),
        (lambda f: (f / "sightbench.json").write_text("[1"), "json is damaged"),
        (lambda f: (f / "sightbench.json").unlink(), "nor a checkpoint's sightbench.json"),
        (lambda f: edit(f, format_version=2), "Upgrade sightbench"),
        (lambda f: edit(f, model={"name": "wren"}), "from another network"),
        (lambda f: edit(f, model={"name": "own.py:Model"}), "not a built-in model"),
    ],
)
def test_a_damaged_checkpoint_is_refused(scl, tmp_path, damage, message):
    folder = shutil.copytree(scl[0], tmp_path / "copy")
    damage(folder)
    with pytest.raises(sb.SightbenchError, match=message):
        sb.load_model(folder)


def edit(folder, **fields):
    path = folder / "sightbench.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize("full_at", [".safetensors", ".json", ".npy"])
def test_a_full_disk_loses_nothing(tiny, small, tmp_path, monkeypatch, full_at):
    options = {**small, "samples": 10, "max_steps": 20, "save_every": 0}
    expected = train(tiny, "task_pos", **{**options, "runs": tmp_path / "other"})
    write_bytes, save, written = pathlib.Path.write_bytes, np.save, []

    def write_or_fill(path, content):
        written.append(path)
        if path.suffix == full_at and len(written) > 1:
            write_bytes(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    def save_through_write_bytes(file, values):
        save(content := io.BytesIO(), values)
        pathlib.Path(file.name).write_bytes(content.getvalue())

    with monkeypatch.context() as patch:
        patch.setattr(pathlib.Path, "write_bytes", write_or_fill)
        patch.setattr(np, "save", save_through_write_bytes)
        with pytest.raises(sb.SightbenchError, match=r"No space left.* Free some space") as raised:
            train(tiny, "task_pos", **options)
    assert ".draft" not in str(raised.value) and not list(small["runs"].rglob(".draft*"))
    kept = "checkpoint" if full_at == ".npy" else "state.safetensors"
    assert list(small["runs"].glob(f"*/*/{kept}"))
    assert train(tiny, "task_pos", **options).digest == expected.digest


def test_a_diverging_loss_leaves_the_last_good_checkpoint(tiny, small, monkeypatch):
    def spoil(objective, step, optimizer):
        optimizer.param_groups[0]["lr"] = 1e-2 if step < 102 else 1e20

    monkeypatch.setattr(OddOneOut, "before_step", spoil)
    options = {**small, "samples": 200, "max_steps": 200, "batch_size": 2}
    with pytest.raises(sb.SightbenchError, match=r"diverged by step 110.*last good checkpoint"):
        train(tiny, "task_shape", **options)
    [folder] = small["runs"].glob("*/*/last-good")
    assert checkpoints.read_record(folder).kept_step == 100
    model = sb.load_model(folder, architecture=tiny)
    assert np.isfinite(model.choose(np.zeros((1, 4, 128, 128, 3), np.uint8), "task_pos")).all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scl --preset fast", "Unknown preset 'fast'. Choose from: quick, paper."),
        ("scl --presett quick", "Did you mean 'preset'"),
        ("scl --samples 0", "each size must be from 1"),
        ("scl --moco", "scl has no MoCo recipe"),
        ("scl --curriculum forward", "A curriculum is for compositions"),
        ("scl --curriculum forward --config task_pos_pos_1", "not one of the 70 compositions"),
        ("scl --curriculum reverse --config 82 --samples 20", "has no regimes"),
        ("scl --image-size 256", "takes panels of 128 pixels"),
        ("scl --log-with tensorbord", "Did you mean 'tensorboard'"),
        ("scl --init ./nowhere", "is no sightbench checkpoint"),
        ("scl --train-size 50", "Choose the sizes of training set with --samples"),
        ("scl --figure curve.doc", "name must end in"),
        ("cues", "Use `sightbench run`"),
    ],
)
def test_a_mistake_ends_in_one_message_before_any_training(cli, tmp_path, words, message):
    done = cli("train", *words.split(), "--runs", tmp_path, "--out", tmp_path / "out.sub")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("training", ["individual", "joint"])
def test_few_shot_trains_without_validation_and_validated_weights_take_no_rank(
    tiny, scl, cli, tmp_path, training
):
    folder, runs = tmp_path / "cvr", tmp_path / "runs"
    sizes = ["--train_size", 20, "--val_size", 0, "--test_size", 10, "--test_gen_size", 0]
    cli("generate", "--data_dir", folder, "--task_idx", 1, *sizes, "--workers", 1)
    options = {"runs": runs, "precision": "fp32", "training": training}
    trainer = make_trainer(load_learner(tiny, {}), None, folder, options)
    submission = carry_out(trainer)
    (checkpoint,) = runs.glob("*/*/checkpoint")
    record, result = checkpoints.read_record(checkpoint), sb.score(submission)
    assert (record.train_size, record.kept_step, result.unranked) == (20, 100, None)
    assert all(row.keys() == {"step", "loss"} for row in record.history)
    again = sb.run(sb.load_model(checkpoint, architecture=tiny), "cvr", data_dir=folder)
    assert sb.score(again).unranked is None
    assert "no validation set" in sb.score(sb.run(scl[0], "cvr", data_dir=folder)).unranked
