import json
import os
import subprocess
import sys
from pathlib import Path

import fsspec
import pytest
from hypothesis import settings

os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["GRADIO_ANALYTICS_ENABLED"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# The tests run side by side, where threads that wait for each other only take turns.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["SIGHTBENCH_MIRROR"] = "off"

# As the entry point does, also where this checkout is not the one that is installed.
fsspec.register_implementation("sightbench", "sightbench.hub.filesystem.GeneratedFiles", True)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Caches start empty, and the user's own are left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGHTBENCH_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("SIGHTBENCH_DATA_HOME", str(tmp_path_factory.mktemp("data")))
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


@pytest.fixture
def search_folder(tmp_path):
    """A ViSioNS folder of four generated scenes, with three simulated subjects."""
    import numpy as np
    from PIL import Image

    rng = np.random.default_rng(0)
    folder = tmp_path / "Datasets" / "Rooms"
    for name in ("images", "targets", "human_scanpaths"):
        (folder / name).mkdir(parents=True)
    frame = {"image_height": 96, "image_width": 128}
    trials, people = [], {"01": {}, "02": {}, "10": {}}
    for number in range(4):
        image, top, left = f"room{number}.png", 8 + 20 * number, 104
        scene = rng.integers(0, 200, (96, 128), dtype=np.uint8)
        scene[top : top + 12, left : left + 12] = 255
        Image.fromarray(scene).save(folder / "images" / image)
        Image.fromarray(scene[top : top + 12, left : left + 12]).save(folder / "targets" / image)
        trials.append(
            {"image": image, "target": image, "target_object": "lamp" if number else "TBD"}
            | {"target_matched_row": top, "target_matched_column": left}
            | {"target_height": 12, "target_width": 12}
            | {"initial_fixation_row": 48, "initial_fixation_column": 10}
        )
        for subject, records in people.items():
            x, y = rng.uniform(0, 90, (2, 4)).round(1).tolist()
            records[image] = frame | {"subject": subject, "target_found": True}
            records[image] |= {"X": [*x, left + 6], "Y": [*y, top + 6]}
    info = {"dataset_name": "Rooms Dataset", "max_scanpath_length": 8, "receptive_size": [4, 4]}
    contents = {"dataset_info.json": info | frame, "trials_properties.json": trials}
    contents |= {f"human_scanpaths/subj{who}_scanpaths.json": own for who, own in people.items()}
    for name, content in contents.items():
        (folder / name).write_text(json.dumps(content))
    return folder


SLURM_COMMANDS = {
    "sbatch": """cd "$(dirname "$0")" && cp "$1" sent
export SLURM_JOB_ID=7 SLURM_NTASKS=1 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NODEID=0
export SLURM_JOB_NUM_NODES=1 SLURM_JOB_NODELIST=localhost
(bash sent; touch ended) > log 2>&1 &
echo Submitted batch job 7""",
    "srun": 'shift 5; exec "$@"',
    # A job that waits for its nodes to boot has not ended.
    "sacct": """echo "JobID|State|NodeList"
[ -e "$(dirname "$0")/ended" ] && echo "7|COMPLETED|here" || echo "7|CONFIGURING|here" """,
}


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Stand-ins for Slurm's commands. Gives the path of the script that sbatch gets."""
    from sightbench.runner import executor

    for name, script in SLURM_COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr("submitit.core.core.Job._results_timeout_s", 0)
    monkeypatch.setattr(executor, "_SLURM_POLL_S", 0.2)
    return tmp_path / "sent"
