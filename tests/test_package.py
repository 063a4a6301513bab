"""The wheel, tried outside the checkout and without torch."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.hub.elsewhere import without

WITHOUT_TORCH = f"""{without()}
import sightbench.cli
assert sightbench.cli.__file__.startswith(sys.argv[1]), sightbench.cli.__file__
sightbench.cli.main(sys.argv[2:])
"""
FOLDERS = ("sightbench", "loaders", "metrics", "baselines", "space")


@pytest.fixture(scope="module")
def installed(root, tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in FOLDERS:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(root / name, source / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return source, site


def command(site, *words):
    environment = os.environ | {"PYTHONPATH": str(site)}
    line = [sys.executable, "-c", WITHOUT_TORCH, str(site), *words]
    return subprocess.run(
        line, cwd=site, env=environment, capture_output=True, text=True, check=False
    )


def test_the_wheel_holds_every_file_under_one_name(installed):
    source, site = installed
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["sightbench"]
    for folder in FOLDERS:
        inside = site / "sightbench" / ("" if folder == "sightbench" else folder)
        wanted = [
            p.relative_to(source / folder) for p in (source / folder).rglob("*") if p.is_file()
        ]
        assert [path for path in wanted if not (inside / path).exists()] == []


def test_the_wheel_serves_plain_datasets(installed, python):
    """fsspec finds our files by the wheel's entry point."""
    site = installed[1]
    code = (
        "import datasets;"
        "print(len(datasets.load_dataset('sightbench/loaders/search', 'arrays', split='test')))"
    )
    assert python(code, cwd=site, env=os.environ | {"PYTHONPATH": str(site)}) == "72\n"


def test_the_demo_runs_without_torch(root):
    """From the checkout, since in the wheel numba would have to compile everything again."""
    done = command(root, "demo", "--no-serve")
    assert done.returncode == 0, done.stderr
    rows = {line.split()[0] for line in done.stdout.splitlines() if line.startswith("  ")}
    assert {"chance", "cues", "odog", "uniform", "blind", "greedy", "people"} <= rows


@pytest.mark.parametrize("words", ["run ivsn --config arrays", "train scl --config task_pos"])
def test_a_model_that_needs_torch_names_the_extra(installed, words):
    done = command(installed[1], *words.split())
    assert done.returncode == 2 and '".[torch]"' in done.stderr


def test_a_checkout_without_links_imports_from_its_root(installed, tmp_path, python):
    """As on Windows, where git writes a link as a text file."""
    shutil.copytree(installed[0], tmp_path, symlinks=True, dirs_exist_ok=True)
    for name in FOLDERS[1:]:
        (tmp_path / "sightbench" / name).unlink()
        (tmp_path / "sightbench" / name).write_text(f"../{name}")
    code = (
        "import sightbench as sb, sightbench.board as b;"
        "print(sb.load_model('odog').predict.__code__.co_filename, len(b.Leaderboard().entries()))"
    )
    place, rows = python(code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}).split()
    assert place.startswith(str(tmp_path)) and int(rows)
