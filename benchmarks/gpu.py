"""Check and time a GPU: python benchmarks/gpu.py --out gpu-rows

1. Every path gives on the GPU what it gives on the CPU, with random weights and no downloads.
2. Training resumes to the same weights, and waits for data less than a tenth of the time.
3. The CVR paper's five networks are trained jointly on few_shot, and a step of MoCo is timed.

With --tiny all of it runs at a size that a CPU does in a minute, and no time has a target.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import sightbench as sb
from sightbench.adapters.backbones import Backbone
from sightbench.adapters.devices import device_kind
from sightbench.baselines.search.features import FeatureSimilarity
from sightbench.baselines.search.ivsn import Attention
from sightbench.baselines.training import loop, moco
from sightbench.baselines.training.learner import OddOneOut, shuffled_batches
from sightbench.baselines.training.session import Session
from sightbench.loaders.cvr.registry import get_task
from sightbench.loaders.cvr.sources import PANEL_SIZE, Generated
from sightbench.tracks.cvr.presets import Schedule
from sightbench.tracks.cvr.protocol import Problems
from sightbench.training import train

NETWORKS = ("scl", "wren", "scl_resnet18", "resnet50", "vit_small")
MOST_WAITING = 0.1
TOLERANCE = 2e-4
"""As a share of the largest value."""
MODULE = """
import os
import pathlib
import torch
from torch import nn

class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 8, 8, 8), nn.ReLU(), nn.Conv2d(8, 16, 2, 2))
        self.gain = torch.rand(3, 1, 1)  # No buffer, so `to` leaves it behind.

    def forward(self, images):
        pathlib.Path(__file__).with_name(f"{images.device.type}-{os.getpid()}").touch()
        return super().forward(images * self.gain)
"""


def problems(count: int) -> Problems:
    task = get_task("task_count")
    return Problems([Generated(task.name, "train", count, 0, PANEL_SIZE, task)])


def fit(name: str, batches: loop.Batches, schedule: Schedule, precision: str, **saving: Any) -> Any:
    """The network and its progress. At this rate, Adam's first steps keep rounding small."""
    network = sb.load_model(name).new_network(False, (), 0)
    accelerator = Session(precision=precision).accelerator()
    return network, loop.fit(OddOneOut(network, 1e-6, 0), batches, schedule, accelerator, **saving)


def answers(tiny: bool, folder: Path) -> dict[str, np.ndarray]:
    """What each path gives on this process's device."""
    found = {}
    images = np.random.default_rng(0).integers(0, 256, (2, 128, 256, 3), np.uint8)
    for name in ["test_resnet"] if tiny else ["resnet50", "convnext_tiny", "vit_small_patch16_224"]:
        found[f"backbone {name}"] = Backbone(name, pretrained=False).maps(images)[-1]

    folder.mkdir()
    (folder / "net.py").write_text(MODULE)
    module = f"{folder / 'net.py'}:Net"
    found["module"] = sb.load_model(module, seed=0)._backbone.maps(images)[-1]
    small = {"track": "cvr", "config": "task_size", "test_size": 10, "skip_test_gen": True}
    jobs = {} if tiny else {"jobs": 2}
    cards = sb.study(module, seeds=[0, 1], out=folder / "study", **jobs, **small)
    found["study"] = np.array([card.submissions["cvr"].tables["choices"].choice for card in cards])
    # Each process checks its copy on the CPU, and must then move it.
    processes = {kind: len(list(folder.glob(f"{kind}-*"))) for kind in ("cpu", device_kind())}
    found["study's jobs on the device"] = np.array(len(set(processes.values())) == 1)

    vgg = Backbone("test_resnet" if tiny else "vgg16", pretrained=False)
    scene = images[0].repeat(2, axis=0)
    for name, similarity in {"ivsn": Attention(vgg), "guided": FeatureSimilarity(vgg)}.items():
        found[f"searcher {name}"] = similarity(scene, scene[:64, :64])
    if not tiny:
        eccnet = sb.load_model("eccnet", backbone=vgg)
        found["searcher eccnet"] = eccnet._features(scene, foveated=False)[-1]

    batches = shuffled_batches(problems(8))
    for name in ["scl"] if tiny else ["scl", "scl_resnet18", "vit_small"]:  # WReN has dropout.
        _, progress = fit(name, batches, Schedule(4, 2, 1), "fp32")
        found[f"training {name}"] = np.array([row["loss"] for row in progress.history])
    return found


def compare(own: dict[str, np.ndarray], on_cpu: Any) -> dict[str, bool]:
    passed = {}
    for name, values in own.items():
        expected = on_cpu[name].astype(float)
        error = np.abs(values - expected).max() / np.abs(expected).max()
        passed[f"{name} differs from the CPU's by {error:.1e}"] = bool(error <= TOLERANCE)
    return passed


def resumes(name: str, folder: Path) -> bool:
    batches, state = shuffled_batches(problems(8)), folder / f"{name}.safetensors"
    whole, _ = fit(name, batches, Schedule(4, 4, 2), "auto")
    fit(name, batches, Schedule(4, 2, 2), "auto", state_file=state, save_every=0)
    resumed, _ = fit(name, batches, Schedule(4, 4, 2), "auto", state_file=state)
    return all(map(torch.equal, whole.state_dict().values(), resumed.state_dict().values()))


def seconds_a_step(work: Callable[[int], object], steps: int) -> float:
    """Without what a run costs whatever its length. The first run sets up the kernels."""
    times = []
    for count in (steps, steps, 3 * steps):
        start = time.perf_counter()
        work(count)
        times.append(time.perf_counter() - start)
    return (times[2] - times[1]) / (2 * steps)


def waiting(name: str, size: int, steps: int) -> tuple[float, float]:
    """A step's time, and the share of it that a batch already on the device would save."""
    decoded = shuffled_batches(problems(4 * size))
    held = [
        torch.as_tensor(a, device=device_kind()) for a in decoded.read(*decoded.draw(0, size, 0))
    ]
    real, ideal = (
        seconds_a_step(lambda n, own=own: fit(name, own, Schedule(size, n, n), "auto"), steps)
        for own in (decoded, loop.Batches(decoded.count, lambda *_: held))
    )
    return real, 1 - ideal / real


def moco_step(name: str, tiny: bool) -> tuple[int, float]:
    learner = sb.load_model(name)
    size = 2 if tiny else learner.moco.batch_size
    panels, recipe = problems(size), learner.moco
    encoder = learner.new_network(False, (), 0).encoder
    if tiny:
        recipe = moco.Recipe("lars", 0.1, size, 0, 0.1, 0.2, 2, hidden=8, width=8)
        encoder.blocks = encoder.blocks[:1]

    def pretrain(steps: int) -> None:
        schedule = Schedule(size, steps, steps)
        moco.pretrain(encoder, recipe, panels, schedule, Session().accelerator())

    return size, seconds_a_step(pretrain, 1 if tiny else 3)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu-rows"), help="for the five rows")
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--answers-into", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args(words)
    tiny = options.tiny
    if options.answers_into:
        np.savez(options.answers_into, **answers(tiny, options.answers_into))
        return
    if device_kind() == "cpu" and not tiny:
        raise SystemExit("There is no GPU here. To try this command on the CPU, give --tiny.")
    start, networks = time.perf_counter(), NETWORKS[:1] if tiny else NETWORKS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # accelerate keeps a process on its first device, so the CPU's answers come from another.
        command = [sys.executable, __file__, "--answers-into", folder / "cpu", *["--tiny"] * tiny]
        on_cpu = os.environ | {"ACCELERATE_USE_CPU": "1", "CUDA_VISIBLE_DEVICES": ""}
        with subprocess.Popen(command, env=on_cpu) as other:
            own = answers(tiny, folder / "device")
        if other.returncode:
            raise SystemExit("The run on the CPU failed.")
        with np.load(folder / "cpu.npz") as expected:
            passed = compare(own, expected)
        for name in networks:
            passed[f"{name} resumes to the same weights"] = resumes(name, folder)
            seconds, share = waiting(name, *(2, 2) if tiny else (64, 30))
            line = f"{name} takes {1000 * seconds:.0f} ms a step, and waits for data {share:.0%}"
            passed[line] = tiny or share < MOST_WAITING
        for line, is_met in passed.items():
            print("ok    " if is_met else "FAILED", line, flush=True)
        sizes = {"max_steps": 2, "batch_size": 2, "test_size": 10, "samples": 2} if tiny else {}
        config = "task_size" if tiny else "few_shot"
        for name in networks:
            asked = {"training": "joint", "preset": "paper", "runs": folder / "runs", **sizes}
            asked |= {"val_size": 2} if tiny else {}
            submission = train(name, config, skip_test_gen=True, **asked)
            submission.save(options.out / f"{name}.sub", overwrite=True)
            print(f"{name} on {config}: {sb.score(submission).scores['accuracy']}", flush=True)
    for name in ["vit_small"] if tiny else ["resnet50", "vit_small"]:
        size, seconds = moco_step(name, tiny)
        print(f"MoCo on {name}: {seconds:.2f} s a step of {size:,} panels")
    print(f"{(time.perf_counter() - start) / 60:.1f} minutes on {device_kind()}")
    if not all(passed.values()):
        raise SystemExit("Some checks failed.")


if __name__ == "__main__":
    main()
