"""The number of workers changes no score, and a run that cannot go on ends at once."""

import itertools
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import sightbench as sb

ONE_TASK = {"test_size": 4, "val_size": 2, "samples": [2], "skip_test_gen": True}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def drifting(kind):
    """A model whose answer depends on how much it was asked before."""
    hidden, count = np.random.default_rng(0), itertools.count()
    np.random.seed(0), random.seed(0)

    class Drifts:
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def choose(self, panels, task):
            draw = {
                "attribute": lambda: self.rng.integers(999),
                "closure": lambda: hidden.integers(999),
                "numpy": lambda: np.random.randint(999),
                "python": lambda: random.randrange(999),
                "counter": lambda: next(count),
            }[kind]
            return np.random.default_rng(draw()).random((len(panels), 4))

    return Drifts()


def choices(model, **options):
    submission = sb.run(model, "cvr", "elementary", **ONE_TASK | options)
    return submission.tables["choices"]["choice"].tolist()


@pytest.mark.parametrize("kind", ["attribute", "closure", "numpy", "python", "counter"])
def test_noise_and_state_give_the_answers_of_one_process(kind, capsys):
    alone = choices(drifting(kind), workers=1)
    assert [choices(drifting(kind), workers=count) for count in (2, 3)] == [alone, alone]
    assert "runs in one process" in capsys.readouterr().err


def test_a_model_without_state_does_use_its_workers(tmp_path, capsys):
    class Plain:
        def choose(self, panels, task):
            (tmp_path / str(os.getpid())).touch()
            return panels.mean(axis=(2, 3, 4))

    assert choices(Plain(), workers=2) == choices(Plain(), workers=1)
    assert len(list(tmp_path.iterdir())) == 3 and "one process" not in capsys.readouterr().err
    assert choices("chance", workers=2) == choices("chance", workers=1)


class Exits:
    def choose(self, panels, task):
        sys.exit()


class ExitsInFit(Exits):
    def fit(self, train, validation):
        sys.exit(0)


@pytest.mark.parametrize(("model", "workers"), [(Exits, 1), (Exits, 2), (ExitsInFit, 1)])
def test_sys_exit_in_a_model_is_an_error(model, workers):
    with pytest.raises(sb.SightbenchError, match=r"called sys\.exit"):
        choices(model(), workers=workers)


def test_so_is_sys_exit_as_its_file_loads(cli, tmp_path):
    (tmp_path / "script.py").write_text("import sys\nsys.exit()")
    done = cli("run", f"{tmp_path}/script.py:Model")
    assert done.returncode == 2 and "called sys.exit" in done.stderr


def has_ended(process):
    try:
        return psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@posix
def test_a_killed_fit_ends_the_run_and_what_it_had_started(tmp_path):
    class Killed(Exits):
        def fit(self, train, validation):
            pool = ProcessPoolExecutor(1)
            (tmp_path / "helper").write_text(str(pool.submit(os.getpid).result()))
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(sb.SightbenchError, match="process died"):
        choices(Killed(), workers=1)
    wait_until(lambda: has_ended(int((tmp_path / "helper").read_text())))


@posix
def test_ctrl_c_ends_the_workers_and_begins_nothing_more(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import os, signal, tempfile, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "class Slow:\n"
        "    def choose(self, panels, task):\n"
        "        tempfile.mkstemp(f'.{os.getpid()}', 'begun', '.')\n"
        "        time.sleep(3600)\n"
    )
    words = "-m sightbench run slow.py:Slow --config elementary --test-size 4 --skip-test-gen"
    command = [sys.executable, *words.split(), "--workers", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_until(lambda: run.poll() is not None or len(list(tmp_path.glob("begun*"))) == 2)
            run.send_signal(signal.SIGINT)
            said = run.communicate(timeout=300)[1]
        finally:
            run.kill()
    assert run.returncode == 130 and "Interrupted" in said and "Traceback" not in said
    workers = [int(Path(path).suffix[1:]) for path in tmp_path.glob("begun*")]
    assert len(workers) == 2 and all(map(has_ended, workers))
