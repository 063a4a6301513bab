"""Stored work is reused only where the model is known to be the same."""

import importlib
import os
import shutil
import sys
import threading

import numpy as np
import pytest

import sightbench as sb
from sightbench.baselines.cvr.trivial import Chance
from sightbench.core import files, user_code
from sightbench.core.user_code import code_digest

SMALL = {"test_size": 4, "skip_test_gen": True, "workers": 1}
OUTSIDE = {}


class Fixed:
    """Its weights lie where no digest can see them."""

    def choose(self, panels, task):
        OUTSIDE["asked"].append(task)
        OUTSIDE.pop(task, lambda: None)()
        return np.eye(4)[[OUTSIDE["answer"]] * len(panels)]


def interrupt():
    raise KeyboardInterrupt


def choices(model, **options):
    submission = sb.run(model, "cvr", "elementary", **SMALL | options)
    return submission.tables["choices"]["choice"].tolist()


@pytest.fixture(autouse=True)
def no_earlier_runs():
    shutil.rmtree(files.home() / "unfinished", ignore_errors=True)


@pytest.fixture
def interrupted(capsys):
    OUTSIDE.clear()
    OUTSIDE.update(answer=1, asked=[], task_contact=interrupt)
    with pytest.raises(KeyboardInterrupt):
        choices(Fixed())
    assert "--resume" in capsys.readouterr().err
    OUTSIDE.update(answer=2, asked=[])


def test_a_users_model_starts_afresh_and_is_told_of_resume(interrupted, capsys):
    assert set(choices(Fixed())) == {2}
    assert "--resume goes on" in capsys.readouterr().err
    assert not list(files.home().glob("unfinished/*/*/*.jsonl"))


def test_resume_goes_on_and_says_so(interrupted, capsys):
    for log in files.home().glob("unfinished/*/*/*.jsonl"):
        log.write_bytes(log.read_bytes()[:-3])
    OUTSIDE["answer"] = 1
    assert choices(Fixed(), resume=True) == [1] * 9 * 4
    assert len(OUTSIDE["asked"]) == 3, "the first as a check, the one cut short, and the last"
    assert "Resuming" in capsys.readouterr().err


def test_a_study_resumes_too(interrupted):
    OUTSIDE["answer"] = 1
    (card,) = sb.study(Fixed(), config="elementary", resume=True, **SMALL)
    assert len(OUTSIDE["asked"]) == 2 and len(card.submissions["cvr"].ids) == 9 * 4


def test_resume_notices_weights_wherever_they_lie(interrupted, capsys):
    assert set(choices(Fixed(), resume=True)) == {2}
    assert len(OUTSIDE["asked"]) == 9 and "has changed its answers" in capsys.readouterr().err


def test_an_installed_brench_function_is_no_built_in_model(tmp_path, monkeypatch, capsys):
    (tmp_path / "installed.py").write_text(
        "asked = []\n"
        "def model(params, image):\n"
        "    asked.append(image)\n"
        "    if len(asked) == 3: raise KeyboardInterrupt\n"
        "    return {'image': image}"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(user_code, "is_library_file", lambda path: True)
    installed = importlib.import_module("installed")
    with pytest.raises(KeyboardInterrupt):
        sb.run(installed.model, "brightness", "domijan2015")
    submission = sb.run(installed.model, "brightness", "domijan2015")
    assert len(installed.asked) == 3 + len(submission.ids)
    assert "Resuming" not in capsys.readouterr().err


def test_a_live_run_is_never_resumed_from():
    beside = []

    def run_another():
        OUTSIDE["answer"] = 3
        thread = threading.Thread(target=lambda: beside.extend(choices(Fixed(), resume=True)))
        thread.start()
        thread.join()
        OUTSIDE["answer"] = 1

    OUTSIDE.update(answer=1, asked=[], task_contact=run_another)
    assert set(choices(Fixed())) == {1}
    assert set(beside) == {3}


def test_a_built_in_model_resumes_by_itself(monkeypatch, capsys):
    whole, choose = choices("chance", samples=[2]), Chance.choose
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            Chance, "choose", lambda *a: interrupt() if a[2] == "task_contact" else choose(*a)
        )
        choices("chance", samples=[2])
    assert choices("chance", samples=[2]) == whole
    assert "Resuming" in capsys.readouterr().err


MODEL = """
{top}
class Model:
    def choose(self, panels, task):
        {inside}
        return helper.answer(panels, task)
"""
HELPER = """
import numpy as np
def answer(panels, task):
    assert task != {fails_at!r}
    return np.eye(4)[[{choice}] * len(panels)]
"""
IMPORTS = pytest.mark.parametrize(
    "imports", [{"top": "import helper", "inside": ""}, {"top": "", "inside": "import helper"}]
)


def model_folder(folder, imports, choice, fails_at=None):
    folder.mkdir(exist_ok=True)
    (folder / "model.py").write_text(MODEL.format(**imports))
    (folder / "helper.py").write_text(HELPER.format(choice=choice, fails_at=fails_at))
    return f"{folder}/model.py:Model"


@IMPORTS
def test_a_fixed_helper_gives_all_the_answers_even_with_resume(tmp_path, imports):
    with pytest.raises(AssertionError):
        choices(model_folder(tmp_path, imports, 1, "task_contact"))
    assert set(choices(model_folder(tmp_path, imports, 2), resume=True)) == {2}


@IMPORTS
def test_two_model_folders_keep_their_own_helpers(tmp_path, imports, monkeypatch):
    model_folder(tmp_path / "script", imports, 0)
    monkeypatch.syspath_prepend(tmp_path / "script")
    models = [sb.load_model(model_folder(tmp_path / str(n), imports, n)) for n in (1, 2)]
    assert [set(choices(model)) for model in (*models, models[0])] == [{1}, {2}, {1}]


def test_so_do_folders_that_put_their_helpers_on_the_path(tmp_path):
    models = []
    for choice in (1, 2):
        source = tmp_path / str(choice) / "src"
        top = f"import sys; sys.path.insert(0, {str(source)!r}); import helper"
        name = model_folder(source.parent, {"top": top, "inside": ""}, choice)
        source.mkdir()
        (source.parent / "helper.py").rename(source / "helper.py")
        models.append(sb.load_model(name))
    assert [set(choices(model)) for model in models] == [{1}, {2}]


def test_a_helper_hides_no_library(tmp_path):
    (tmp_path / "colorsys.py").write_text("raise RuntimeError")
    sys.modules.pop("colorsys", None)
    imports = {"top": "import colorsys, helper", "inside": ""}
    assert set(choices(model_folder(tmp_path, imports, 3))) == {3}


def test_the_digest_of_a_notebooks_model_follows_its_cells(python):
    cells = (
        "from sightbench.core.user_code import code_digest\n"
        "def sign(): return {}\n"
        "class Model:\n"
        "    def predict(self, image, ppd): return sign() * image\n"
        "print(code_digest(Model()))"
    )
    first, again, changed = (python(cells.format(sign)) for sign in (1, 1, -1))
    assert first == again != changed != code_digest(Fixed())


def test_training_notices_a_change_in_a_module_that_the_model_imports(tmp_path, capsys):
    from sightbench.training import train

    (tmp_path / "mine.py").write_text(
        "from sightbench.training import NetworkLearner\n"
        "class Mine(NetworkLearner):\n"
        "    def build(self, joint):\n"
        "        from parts.net import Net\n"
        "        return Net()"
    )
    net = (
        "import torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def __init__(self): super().__init__(1, 1)\n"
        "    def forward(self, panels, tasks):\n"
        "        ink = (panels[..., 0] < 255).float().mean(dim=(2, 3))\n"
        "        return {} * self.bias.exp() * (ink - ink.mean(1, keepdim=True)).abs()"
    )
    (tmp_path / "parts").mkdir()
    accuracies, reused = [], []
    for sign in ("-1", "+1", "+1"):
        (tmp_path / "parts/net.py").write_text(net.format(sign))
        options = {"samples": [20], "val_size": 4, "max_steps": 1, **SMALL}
        submission = train(f"{tmp_path}/mine.py:Mine", "task_size", **options)
        accuracies.append(sb.score(submission).scores["accuracy"].value)
        reused.append("reused" in capsys.readouterr().err)
    assert (accuracies, reused) == ([0, 1, 1], [False, False, True])
    assert list(files.data_home().glob("runs/Mine/*/checkpoint"))
    assert not list(files.home().rglob("checkpoint"))


def test_what_the_first_release_kept_in_the_cache_is_still_found(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path / "cache"))
    (tmp_path / "cache/runs/scl/old").mkdir(parents=True)
    assert files.kept("runs", "scl", "old") == tmp_path / "cache/runs/scl/old"
    assert files.kept("runs", "scl", "new") == files.data_home() / "runs/scl/new"


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-200]),
    "overwritten": lambda path: path.write_bytes(path.read_bytes().replace(b"task_", b"mask_")),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["*.arrow", "dataset_info.json"])
def test_a_damaged_dataset_is_built_again(tmp_path, monkeypatch, damage, pattern):
    def rows():
        return sb.load_dataset("cvr", "task_size", "test", test_size=3).data.to_pylist()

    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path))
    whole = rows()
    [path] = tmp_path.rglob(pattern)
    DAMAGE[damage](path)
    assert rows() == whole


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX permissions")
def test_a_read_only_cache_that_is_fully_built_works(python):
    code = """
import os, subprocess, sys, tempfile, sightbench as sb
def digests():
    small = dict(samples=[2], test_size=4, skip_test_gen=True)
    runs = [sb.run("cues", "cvr", "task_size", **small)]
    runs.append(sb.run("guided", "search", "arrays", images=1))
    runs.append(sb.run("highpass", "brightness", "checkerboard_sweep"))
    return [each.digest for each in runs]
with tempfile.TemporaryDirectory() as folder:
    os.environ["SIGHTBENCH_HOME"] = built = folder + "/built"
    first = digests()
    os.environ["SIGHTBENCH_HOME"] = locked = folder + "/locked"
    os.rename(built, locked)
    subprocess.run(["chmod", "-R", "a+rX,a-w", folder], check=True)
    if not os.fork():
        if os.getuid() == 0:  # Root may write anywhere.
            os.setuid(65534)
        print(digests() == first, flush=True)
        os._exit(0)
    os.wait()
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
"""
    assert python(code, env=os.environ | {"TMPDIR": "/tmp"}).strip() == "True"
