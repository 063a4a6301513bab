import json

import pytest
from PIL import Image

import sightbench as sb
from sightbench.cli.arguments import model_parameters

MODEL = """
import numpy as np

class Both:
    def __init__(self, sign=1):
        self.sign = sign

    def predict(self, image, ppd):
        return self.sign * image

    def choose(self, panels, task):
        ink = (panels < 255).any(axis=-1).sum(axis=(2, 3))
        return self.sign * abs(ink - ink.mean(axis=1, keepdims=True))
"""
SMALL = ["--config", "task_size", "--test-size", 20, "--test-gen-size", 20]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODEL)
    (tmp_path / "broken.py").write_text("class A:\n  def\n")
    (tmp_path / "cut.sub").write_bytes(b"PK\x03\x04")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_help_and_import_load_no_heavy_library(python):
    code = (
        "import sys, sightbench, sightbench.cli\n"
        "try: sightbench.cli.main(['--help'])\n"
        "except SystemExit: print('loaded', *{'numpy', 'pydantic', 'rich'} & set(sys.modules))"
    )
    assert python(code).splitlines()[-1] == "loaded"


def test_help_lists_every_command(cli):
    from typer.main import get_command

    from sightbench.cli import app

    listed = {line.split()[0] for line in cli("--help").stdout.splitlines() if line.strip()}
    assert set(get_command(app).commands) <= listed


def test_list_names_everything(cli):
    words = set(cli("list").stdout.split())
    assert {"task_flip_contact_2", "illusions", "arrays", "cues", "odog", "blind"} <= words
    assert {"sample_efficiency", "target_difference", "multimatch"} <= words
    assert "--priors" in cli("list", "options").stdout
    assert "curve" in cli("list", "figures").stdout


def test_a_users_model_from_its_file_to_json(cli, folder):
    ran = cli(
        "run", "mine.py:Both", "--track", "cvr", *SMALL, "--param", "sign=2", "--out", "a.sub"
    )
    assert "Both on cvr/task_size" in ran.stdout
    scored = json.loads(
        cli("score", "a.sub", "--json", "--figure", "a.svg", "--table", "a.csv").stdout
    )
    assert {"track", "config", "protocol", "model", "scores", "human"} <= set(scored)
    assert {"value", "low", "high", "n"} <= set(scored["scores"]["accuracy"])
    assert scored["scores"]["accuracy"]["value"] > 0.9
    model = sb.load_submission("a.sub").manifest.model
    assert model.parameters == {"sign": 2} and model.revision
    assert (folder / "a.svg").exists() and "accuracy" in (folder / "a.csv").read_text()


def test_without_a_track_each_ability_is_run(cli, folder):
    done = cli("run", "mine.py:Both", "--config", "murray2020", "--test-size", 1, "--skip-test-gen")
    assert done.returncode == 0, done.stderr
    configs = {p.name: sb.load_submission(p).manifest.config for p in folder.glob("Both-*/*")}
    assert configs == {"cvr.sub": "few_shot", "brightness.sub": "murray2020"}


def test_another_package_registers_a_model(cli, folder, monkeypatch):
    info = folder / "theirs-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[sightbench.models]\ninky = mine:Both\nodog = mine:Both\n"
    )
    monkeypatch.syspath_prepend(folder)
    assert "from theirs" in cli("list", "models").stdout
    assert "inky on cvr/task_size" in cli("run", "inky", "--track", "cvr", *SMALL).stdout
    with pytest.raises(sb.SightbenchError, match="taken by both"):
        sb.load_model("odog")


@pytest.mark.parametrize("words", [["cvr", "3"], ["cvr", "--seed", "1"], ["search", "arrays"]])
def test_show_draws_a_sheet(cli, folder, words):
    assert cli("show", *words, "--out", "sheet.png").returncode == 0
    assert len(Image.open("sheet.png").getcolors(2**24)) > 20


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run odgo", "Did you mean 'odog'"),
        ("run odog --track cvr", "needs choose(panels, task)"),
        ("run odog --track brightnes", "Did you mean 'brightness'"),
        ("run chance --config task_shap", "Did you mean 'task_shape'"),
        ("run chance --config 103", "0 to 102"),
        ("run chance --split tset", "Did you mean 'test'"),
        ("run chance --test-sise 3", "Did you mean '--test-size'"),
        ("run chance --test-size none", "'test_size' cannot be 'none'"),
        ("run chance --param sed=1", "Did you mean 'seed'"),
        ("run chance --param seed", "NAME=VALUE"),
        ("run chance --out mine.py/a.sub", "not a writable folder"),
        ("run absent.py:Model", "absent.py: there is no such file"),
        ("run mine.py", "mine.py:MyModel"),
        ("run mine.py:Bath", "Did you mean 'Both'"),
        ("run broken.py:A", "broken.py, line 2"),
        ("run mine.py:Both --out one.sub", "Give --track"),
        ("run mine.py:Both --data-dir .", "holds no data for cvr, brightness"),
        ("run odog --server http://127.0.0.1:9", "Unknown odog parameter 'server'"),
        ("run mine.py:Both --server http://127.0.0.1:9", "Unknown mine.py:Both parameter 'server'"),
        ("run odog --trust-remote-code", "Unknown odog parameter 'trust_remote_code'"),
        ("run a/b --server http://127.0.0.1:9 --trust-remote-code", "'trust_remote_code'"),
        ("run odog --quick --stimuli white", "--quick has a fixed one"),
        ("run uniform --config arrays --quick --images 2", "--quick has a fixed one"),
        ("compare odog", "two models or more"),
        ("compare absent.sub absent.csv", "absent.sub: there is no such file"),
        ("compare mine.py broken.py", "Give --track"),
        ("compare cut.sub cut.sub --out report.pdf", "must end in .html"),
        ("run blind --data-dir nowhere", "nowhere: there is no such folder"),
        ("score absent.sub", "absent.sub: there is no such file"),
        ("score cut.sub", "cut.sub is corrupt, or no sightbench submission"),
        ("score mine.py", "Give --track"),
        ("show cvr --out a.doc", "must end in .png"),
        ("export cvr --out . --config 0", "already holds something"),
        ("export cvr --out new --format mat", "Unknown cvr format"),
        ("generate --data_dir new --shard 3/2", "--shard takes I/N"),
        ("generate --data_dir new --image_size 32", "cannot be drawn at image size 32"),
        ("serve --data interiors=.", "is not a dataset"),
        ("rescore .", "holds no submissions"),
        ("list modles", "Did you mean 'models'"),
    ],
)
def test_a_mistake_ends_with_one_message_and_writes_nothing(cli, folder, words, message):
    before = set(folder.iterdir())
    done = cli(*words.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run uniform --config arrays --images", "'images' cannot be True: it needs a value"),
        ("run chance --weights pretrained", "weights is for plain files"),
        ("export search --images 2 --out some", "images is for running a model"),
        ("score paths.json --track search --config arrays --images 2", "images is for running"),
        ("score paths.json --track search --config arrays --subjects 1", "subjects is for a run"),
    ],
)
def test_no_option_is_silently_ignored(cli, folder, words, message):
    (folder / "paths.json").write_text('{"color_04_0.png": {"X": [1], "Y": [1]}}')
    done = cli(*words.split())
    assert done.returncode == 2
    assert message in done.stderr


def test_parameters_are_python_or_json():
    words = ['a={"b": false}', "c=(1, 2)", "d=None", "e=true", "f=timm/x", "g=none"]
    expected = {"a": {"b": False}, "c": (1, 2), "d": None, "e": True, "f": "timm/x", "g": None}
    assert model_parameters(words) == expected


def test_only_a_submission_or_a_path_is_scored():
    with pytest.raises(sb.SightbenchError, match="A list cannot be scored"):
        sb.score([0, 1], "cvr")
