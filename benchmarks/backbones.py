"""A module's run against its bare forward passes, and a study of four layers against one of one.

    python benchmarks/backbones.py --data-dir Datasets/Interiors [--quick]

The module is a torchvision network with new random weights, so no feature is in a cache. All is
processor time on one thread. For the bare passes the module takes every batch a second time,
already normalised, and nothing is done with its output. Drawing the datasets, which is done once on
a machine, is left out. It exits with 1 past a target.
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from threadpoolctl import threadpool_limits

import sightbench as sb

RUN_TARGET, LAYERS_TARGET = 1.15, 1.5
LAYERS = ["layer1", "layer2", "layer3", "layer4"]
TRIVIAL = {"cvr": "chance", "brightness": "pixels", "search": "habit"}


def run_and_bare(module: torch.nn.Module, track: str, options: dict[str, Any]) -> list[float]:
    """Each bare pass follows the run's own at once, so that a busy machine slows both alike."""
    model = sb.backbone(module.eval())
    network = model._backbone.network
    through_network, bare, aside = network.maps, 0.0, 0.0

    def twice(batch: np.ndarray, layers: Any) -> Any:
        nonlocal bare, aside
        maps = through_network(batch, layers)
        paused = time.process_time()
        inputs = network.normalised(batch).contiguous()
        start = time.process_time()
        with torch.inference_mode():
            module(inputs)
        bare += time.process_time() - start
        aside += time.process_time() - paused
        return maps

    network.maps = twice
    start = time.process_time()
    sb.run(model, track, **options)
    return [time.process_time() - start - aside, bare]


def study(module: torch.nn.Module, layers: list[str], track: str, options: dict[str, Any]) -> float:
    start = time.process_time()
    sb.study(module, layers=layers, track=track, **options)
    return time.process_time() - start


def line(title: str, seconds: np.ndarray) -> str:
    run, bare, four, one = seconds
    return (
        f"{title:10} run {run:6.1f} s, bare {bare:6.1f} s: {run / bare:.2f} times; "
        f"four layers {four:6.1f} s, one {one:6.1f} s: {four / one:.2f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="resnet18", help="a ResNet; fast ones are the test")
    parser.add_argument("--data-dir", type=Path, required=True, help="Interiors")
    parser.add_argument("--quick", action="store_true", help="each track's quick subset")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    build, total = getattr(torchvision.models, arguments.model), np.zeros(4)
    for track, trivial in TRIVIAL.items():
        options = {"quick": arguments.quick, "workers": 1}
        options |= {"data_dir": arguments.data_dir} if track == "search" else {}
        sb.evaluate(trivial, track, **options)
        studies = [study(build(), layers, track, options) for layers in (LAYERS, LAYERS[-1:])]
        seconds = np.array([*run_and_bare(build(), track, options), *studies])
        total += seconds
        print(line(track, seconds), flush=True)
    print(line("all", total), f"(targets {RUN_TARGET} and {LAYERS_TARGET})")
    raise SystemExit(bool(total[0] > RUN_TARGET * total[1] or total[2] > LAYERS_TARGET * total[3]))


if __name__ == "__main__":
    main()
