import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["GRADIO_ANALYTICS_ENABLED"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["SIGHTBENCH_MIRROR"] = "off"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Caches start empty, and the user's own are left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGHTBENCH_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("HF_DATASETS_CACHE", str(tmp_path_factory.mktemp("datasets")))
        patch.setenv("HF_MODULES_CACHE", str(tmp_path_factory.mktemp("modules")))
        yield


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def reference():
    """The folder of reference data from the original projects, which we may not redistribute."""
    folder = Path(os.environ.get("SIGHTBENCH_REFERENCE") or ROOT.parent / "shared")
    if not folder.is_dir():
        pytest.skip("no reference data; set SIGHTBENCH_REFERENCE to its folder")
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command line in this process. Gives returncode, stdout and stderr."""
    from sightbench.cli import main

    def run(*arguments):
        words = [str(argument) for argument in arguments]
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(words)
        return subprocess.CompletedProcess(words, ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def python():
    """Run Python code in a new process, and give what it printed."""

    def run(code, *arguments, **options):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
