"""What a model declares and returns, and where its submission goes."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest

import sightbench as sb
from sightbench.core import files

ONE_TASK = ("--track", "cvr", "--config", "task_size", "--test-size", "4", "--skip-test-gen")
ONE_IMAGE = ("--track", "brightness", "--config", "checkerboard_sweep")
FILE = """
import numpy as np
class M:
    def __init__(self, sign=1, runs=1): self.sign = sign
    def choose(self, panels, task): return np.ones((len(panels), 4))
    def predict(self, image, ppd): return self.sign * image
"""


def searcher(priority=np.ones((24, 32)), **attributes):  # noqa: B008
    methods = {"start": lambda *_: None, "priority": lambda *_: priority}
    return type("Mine", (), methods | attributes)()


def search(model):
    return sb.run(model, "search", "arrays", images=1)


@pytest.mark.parametrize(
    ("name", "value", "meant"),
    [
        ("given_bbox", True, "given_box"),
        ("ignore_history", True, "ignores_history"),
        ("pre_trained", True, "pretrained"),
        ("Frame", (24, 32), "frame"),
    ],
)
def test_a_misspelt_declaration_is_reported(name, value, meant):
    with pytest.raises(sb.SightbenchError, match=f"sets {name} .* Did you mean {meant}"):
        search(searcher(**{name: value}))


def test_unrelated_attributes_change_nothing():
    unrelated = {"reference": "cat.png", "sampled": [1, 2], "samples": 10, "parallel": np.ones(2)}
    assert search(searcher(**unrelated)).digest == search(searcher()).digest


def test_a_fit_for_no_track_is_not_passed_over():
    with pytest.raises(sb.SightbenchError, match=r"calls fit\(training_trials\)"):
        search(searcher(fit=lambda self: None))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((32, 24), "transposed"),
        ((1024, 768), "transposed"),
        ((1, 1), "point"),
        ((1, 2), "point"),
        ((5, 2), "points"),
    ],
)
def test_a_map_that_cannot_be_the_scenes_is_refused(search_folder, shape, message):
    with pytest.raises(sb.SightbenchError, match=message):
        sb.run(searcher(np.ones(shape)), "search", data_dir=search_folder)
    assert sb.run(searcher(np.ones((56, 56))), "search", data_dir=search_folder)


@pytest.mark.parametrize("kind", ["float32", "bfloat16"])
def test_tensors_with_gradients_give_what_arrays_give(kind):
    import torch

    def tensor(values):
        return torch.tensor(values, dtype=getattr(torch, kind), requires_grad=True)

    def runs(wrap):
        def model(**methods):
            own = {name: lambda *a, f=f, **k: wrap(f(*a[1:], **k)) for name, f in methods.items()}
            return type("Mine", (), {"start": lambda *_: None, "frame": (24, 32), **own})()

        ramp = np.arange(24.0 * 32).reshape(24, 32) % 7
        brightness = ("brightness", "checkerboard_sweep")
        chooser = model(choose=lambda panels, task: np.eye(4)[[2] * len(panels)])
        submissions = [
            sb.run(chooser, "cvr", "task_size", test_size=4, skip_test_gen=True),
            sb.run(model(predict=lambda image, ppd: np.float32(image > 0.4)), *brightness),
            sb.run(model(judge=lambda *_: -1.0), *brightness),
            search(model(priority=lambda _: ramp)),
            search(model(priority=lambda _: ramp, next_fixation=lambda *_: [3.0, 4.0])),
            search(model(scanpaths=lambda _: [[[1.0, 2.0], [8.0, 9.0]]])),
        ]
        return [each.digest for each in submissions]

    assert runs(tensor) == runs(lambda values: values)


def test_models_get_what_load_dataset_gives(search_folder):
    seen = {}

    class Spy:
        def choose(self, panels, task):
            seen["cvr"] = panels[-1, 0]
            return np.ones((len(panels), 4))

        def predict(self, image, ppd):
            seen["brightness"] = image
            return image

        def scanpaths(self, trial):
            seen["search"] = trial.scene
            return [[trial.start]]

    for track, config, column, options in [
        ("cvr", "task_size", "panels", {"test_size": 4, "skip_test_gen": True}),
        ("brightness", "checkerboard_sweep", "image", {}),
        ("search", None, "image", {"data_dir": search_folder}),
    ]:
        sb.run(Spy(), track, config, **options)
        stored = sb.load_dataset(track, config, "test", **options)[-1][column]
        assert np.array_equal(seen[track], stored[0] if track == "cvr" else stored)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (".", "other"):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "model.py").write_text(FILE)
    return tmp_path


def test_default_names_tell_runs_apart(cli, here):
    runs = [
        ("model.py:M", *ONE_TASK),
        ("model.py:M", *ONE_IMAGE),
        ("model.py:M", *ONE_IMAGE, "--param", "sign=-1"),
        ("model.py:M", *ONE_IMAGE, "--param", "runs=2"),
        ("other/model.py:M", *ONE_IMAGE),
        ("model.py:M", *ONE_IMAGE, "--name", "模型"),
        ("model.py:M", *ONE_IMAGE, "--name", "网络"),
        ("highpass", *ONE_IMAGE),
    ]
    for words in (*runs, runs[1]):
        done = cli("run", *words)
        assert done.returncode == 0, done.stderr
    assert len(list(here.glob("*.sub"))) == len(runs)
    assert (here / "highpass-checkerboard_sweep.sub").exists()


def test_an_output_replaces_no_input_and_no_file_of_another_kind(cli, here):
    assert cli("run", "model.py:M", *ONE_TASK, "--out", "a.sub").returncode == 0
    sb.load_submission("a.sub").tables["choices"].to_csv("a.csv", index=False)
    Path("photo.png").write_bytes(b"\x89PNG a photograph")
    Path("notes.html").write_text("<p>Notes</p>")
    before = {path: path.read_bytes() for path in here.glob("*.*")}
    for words in [
        ("run", "model.py:M", *ONE_TASK, "--out", "model.py"),
        ("run", "model.py:M", *ONE_TASK, "--out", "a.csv"),
        ("score", "a.csv", *ONE_TASK, "--table", "a.csv"),
        ("score", "a.sub", "--figure", "photo.png"),
        ("compare", "a.sub", "a.sub", "--out", "notes.html"),
    ]:
        done = cli(*words)
        assert done.returncode == 2 and "would be lost" in done.stderr, words
    assert before == {path: path.read_bytes() for path in here.glob("*.*")}
    for _ in range(2):
        assert cli("score", "a.sub", "--table", "b.csv", "--figure", "b.png").returncode == 0


def test_a_folder_is_written_into_a_mount_point(tmp_path, monkeypatch):
    mount, rename = tmp_path / "mount", os.rename
    (mount / "lost+found").mkdir(parents=True)

    def within_one_device(source, target):
        if Path(source).is_relative_to(mount) != Path(target).is_relative_to(mount):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, target)

    monkeypatch.setattr(os, "rename", within_one_device)
    with files.whole_folder(mount) as draft:
        (draft / "README.md").write_text("whole")
    assert sorted(path.name for path in mount.iterdir()) == ["README.md", "lost+found"]
