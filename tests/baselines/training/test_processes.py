"""Training in other processes: killed, launched in two, and as a grid."""

import os
import signal
import socket
import subprocess
import sys

import pytest
import torch

import sightbench as sb
from sightbench.baselines.training import checkpoints, loop
from sightbench.runner.executor import Executor
from sightbench.training import grid, train


def launch(*words, **environment):
    line = [sys.executable, "-m", *map(str, words)]
    environment = os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())} | environment
    return subprocess.run(
        line, env=environment, capture_output=True, text=True, timeout=900, check=False
    )


def only_checkpoint(runs, pattern="*"):
    [folder] = runs.glob(f"*/{pattern}/checkpoint")
    return folder


def test_a_killed_run_resumes_to_the_same_result(tiny, small, flags, tmp_path, monkeypatch):
    options = {**small, "config": "task_pos", "samples": 10, "max_steps": 30, "save_every": 0}
    out = tmp_path / "out.sub"
    killed = launch("sightbench", "train", tiny, *flags(options), "--out", out, TINY_DIES_AT="25")
    assert killed.returncode == -signal.SIGKILL and not out.exists(), killed.stderr
    [state] = small["runs"].glob("*/*/state.safetensors")
    state.with_name(".draft-of-a-killed-save").write_bytes(b"half")
    steps = []
    with monkeypatch.context() as patch:
        step = loop.take_step
        patch.setattr(loop, "take_step", lambda *a: steps.append(1) or step(*a))
        resumed = train(tiny, **options)
    whole = train(tiny, **{**options, "runs": tmp_path / "whole"})
    assert len(steps) == 10 and resumed.digest == whole.digest
    folders = [only_checkpoint(runs) for runs in (small["runs"], tmp_path / "whole")]
    assert checkpoints.read_record(folders[0]) == checkpoints.read_record(folders[1])
    assert {path.name for path in state.parent.iterdir()} <= {"checkpoint", "answers", ".lock"}


def test_two_processes_train_as_one_does_and_answer_each_problem_once(tiny, small, flags, tmp_path):
    # Batches of 6, 6 and 1: in the last, one process has nothing. The sizes are no whole blocks.
    sizes = {"samples": 13, "val_size": 11, "test_size": 33, "test_gen_size": 5, "max_steps": 6}
    options = {**small, **sizes, "config": "task_pos"}
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from sightbench.training import train\n"
        "from sightbench.cli import main\n"
        "import os; listing = os.environ.pop('TINY_LISTS_IN')\n"
        f"train({tiny!r}, 1, moco=True, samples=13, pretrain_size=13, max_steps=2, batch_size=4,\n"
        f"      val_size=11, test_size=5, test_gen_size=5, runs={str(tmp_path / 'moco')!r})\n"
        "os.environ['TINY_LISTS_IN'] = listing\n"
        "main(sys.argv[1:])\n"
    )
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    done = launch(
        *("accelerate.commands.launch", "--multi_gpu", "--num_processes", 2),
        *("--main_process_ip", "127.0.0.1", "--main_process_port", port, script),
        *("train", tiny, "--param", "stochastic=False", *flags(options)),
        *("--out", tmp_path / "two.sub"),
        GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo",
        ACCELERATE_USE_CPU="true",
        CUDA_VISIBLE_DEVICES="",
        PYTHONHASHSEED="0",
        TINY_LISTS_IN=str(tmp_path),
    )
    assert done.returncode == 0 and done.stdout.count("Wrote") == 1, done.stderr
    listings = [(tmp_path / f"answered-{rank}").read_text().split() for rank in (0, 1)]
    assert all(listings) and len({*listings[0], *listings[1]}) == sum(map(len, listings)) == 49
    assert checkpoints.read_record(only_checkpoint(tmp_path / "moco", "moco-*")).kept_step == 2
    one = train(sb.load_model(tiny, stochastic=False), **{**options, "runs": tmp_path / "one"})
    two = sb.load_submission(tmp_path / "two.sub")
    assert two.manifest.model.parameters["processes"] == "2"
    assert two.tables["choices"].equals(one.tables["choices"])
    folders = [only_checkpoint(runs) for runs in (small["runs"], tmp_path / "one")]
    weights = [checkpoints.read_weights(folder)["mix.weight"] for folder in folders]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)


def test_a_grid_goes_on_past_a_failure_and_skips_what_is_finished(
    tiny, small, flags, cli, tmp_path
):
    options = {**small, "config": "task_pos", "samples": 10, "out": tmp_path / "out"}
    model = tiny.replace(":Tiny", ":Fragile")
    words = ["grid", model, *flags(options), "--param", "fault='crash','bug','none'", "--jobs", 2]
    planned = cli(*words, "--dry-run")
    assert "3 runs: 0 finished, 3 to do" in planned.stdout
    assert not list(tmp_path.iterdir())
    done = cli(*words)
    assert done.returncode == 1 and "2 of 3 runs failed" in done.stdout, done.stderr
    assert "ZeroDivisionError: a bug in the model" in done.stdout and "was killed" in done.stdout
    [written] = (tmp_path / "out").iterdir()
    assert sb.score(written).coverage.missing == 0 and not list(tmp_path.rglob("*.pkl"))
    assert "1 finished, 2 to do" in cli(*words, "--dry-run").stdout


def test_a_grid_shares_runs_and_holds_back_those_whose_start_failed(tiny, small, tmp_path):
    axes = {"config": "task_size_color_1", "curriculum": ["none", "forward"], "pretrain_size": 10}
    rates = {"learning_rate": (1e-2, 1e20)}
    done = grid(tiny, parameters=rates, out=tmp_path / "out", samples=10, **axes, **small)
    assert "4 experiments, 6 runs: 3 finished" in repr(done) and len(done.written) == 2
    assert sum("diverged" in line for line in done.failures.values()) == 2
    assert sum("was not started" in line for line in done.failures.values()) == 1


def test_a_later_grid_replaces_only_its_own_experiment(tiny, small, tmp_path):
    options = {"config": "task_pos", "samples": 10, "out": tmp_path / "out", **small}
    first, other, again = (grid(tiny, train_seed=seed, **options).written for seed in (0, 1, 0))
    assert first == again != other
    saved = [sb.load_submission(path).manifest.model for path in (*first, *other)]
    assert [model.parameters["train_seed"] for model in saved] == [0, 1]


def test_a_dry_run_counts_the_passes_and_the_bytes_that_training_takes(tmp_path):
    sizes = {"samples": 10, "val_size": 3, "test_size": 5, "test_gen_size": 2, "batch_size": 5}
    planned = grid("scl", config="task_pos", max_steps=4, runs=tmp_path, dry_run=True, **sizes)
    # 4 steps of 5 problems; one validation and both tests; 176,200 weights and some buffers.
    assert repr(planned).splitlines()[2].split()[:4] == ["scl", "1", "80", "40"]
    assert 705 <= float(repr(planned).splitlines()[2].split()[4].removesuffix("kB")) < 720


def test_the_published_grid_has_its_14_rows(tmp_path):
    models = ["resnet50", "vit_small", "scl", "wren", "scl_resnet18"]
    axes = {"training": ["individual", "joint"], "moco": ["false", "true"]}
    planned = grid(models, config="all", preset="paper", runs=tmp_path, dry_run=True, **axes)
    assert (len(planned._trainers), planned._left_out) == (14, 6)
    assert len(planned._jobs) == 7 * (103 * 6 + 6) + 2


def test_the_papers_table_is_made_from_a_folder_by_a_grid(tiny, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = "--train_size 1000 --val_size 2 --test_size 4 --test_gen_size 2 --workers 1"
    shortened = "--max-steps 1 --batch-size 2 --pretrain-size 2 --val-size 2 --precision fp32"
    for line in (
        f"generate --data_dir cvr --task_idx task_size {sizes}",
        f"grid scl {tiny} --config all --preset paper --training joint --moco false true "
        f"--data-dir cvr --out rows --runs runs {shortened}",
        "table rows --data-dir cvr --layout paper --out table.csv",
    ):
        done = cli(*line.split())
        assert done.returncode == 0, done.stderr
    table = sb.table("rows", data_dir="cvr", layout="paper").xs("SES", axis=1, level="score")
    own = sb.score("rows/scl-all-moco_false.sub", data_dir="cvr").scores["SES"].value
    assert table.loc["SCL"].dropna().to_dict() == {"Joint": own}
    assert table.loc["tiny"].dropna().index.tolist() == ["Joint", "SSL joint"]
    assert table.index[table.index.get_loc("SCL") + 1] == "SCL (reported)"


def test_slurm_is_missed_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(sb.SightbenchError, match="sbatch is not on this machine"):
        list(Executor(tmp_path, slurm=True).each([print]))


def test_a_job_reaches_stand_ins_for_slurms_commands(tmp_path, slurm):
    executor = Executor(tmp_path / "logs", slurm={"partition": "gpu", "time": 90})
    assert list(executor.each(["done".upper])) == [(0, "DONE")]
    sent = slurm.read_text()
    assert all(f"#SBATCH --{s}" in sent for s in ("partition=gpu", "time=90", "gpus-per-node=1"))
    with pytest.raises(sb.SightbenchError, match="Check each --slurm-param"):
        list(Executor(tmp_path / "logs", slurm={"partision": "gpu"}).each([print]))
