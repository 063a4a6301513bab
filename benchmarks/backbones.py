"""A module's complete run of the three main boards, against its bare passes and its quick run.

    python benchmarks/backbones.py --data-dir Datasets/Interiors [--layers]

The module is a torchvision network with new random weights, so no feature is in a cache. All is
processor time on one thread. Drawing the datasets, which is done once on a machine, is left out.
`--layers` times a quick study of four layers against one of one instead. It exits with 1 past a
target.
"""

from __future__ import annotations

import argparse
import resource
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from threadpoolctl import threadpool_limits

import sightbench as sb

RUN_TARGET, QUICK_TARGET, MEMORY_TARGET_GIB, LAYERS_TARGET = 1.15, 1 / 6, 2, 1.5
LAYERS = ["layer1", "layer2", "layer3", "layer4"]
TRIVIAL = {"cvr": "cues", "brightness": "pixels", "search": "habit"}
CONFIGS = {"cvr": "few_shot", "brightness": "battery", "search": "interiors"}
BARE_EVERY = 10


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def run_and_bare(module: torch.nn.Module, options: dict[str, Any]) -> list[float]:
    """The module takes every tenth batch of each shape again, already normalised, for nothing.

    That follows the run's own pass at once, so that a busy machine slows both alike.
    """
    model = sb.backbone(module.eval())
    network = model._backbone.network
    through_network, counts, bare, aside = network.maps, defaultdict(int), defaultdict(list), []

    def bare_pass(batch: np.ndarray) -> None:
        inputs = network.normalised(batch).contiguous()
        with torch.inference_mode():
            bare[batch.shape].append(seconds(partial(module, inputs)))

    def counted(batch: np.ndarray, layers: Any) -> Any:
        maps = through_network(batch, layers)
        if counts[batch.shape] % BARE_EVERY == 0:
            aside.append(seconds(partial(bare_pass, batch)))
        counts[batch.shape] += 1
        return maps

    network.maps = counted
    run = seconds(partial(sb.run, model, **options)) - sum(aside)
    return [run, sum(count * np.mean(bare[shape]) for shape, count in counts.items())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="resnet18", help="a ResNet; fast ones are the test")
    parser.add_argument("--data-dir", type=Path, required=True, help="Interiors")
    parser.add_argument("--layers", action="store_true", help="time the studies of layers")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    build, rows = getattr(torchvision.models, arguments.model), []
    for track, trivial in TRIVIAL.items():
        options = {"track": track, "config": CONFIGS[track], "workers": 1}
        options |= {"data_dir": arguments.data_dir} if track == "search" else {}
        sb.run(trivial, quick=arguments.layers, **options)
        if arguments.layers:
            study = partial(sb.study, quick=True, **options)
            row = [seconds(partial(study, build(), layers=own)) for own in (LAYERS, LAYERS[-1:])]
            print(f"{track:10} four layers {row[0]:.1f} s, one {row[1]:.1f} s", flush=True)
        else:
            quick = seconds(partial(sb.run, build(), quick=True, **options))
            row = [*run_and_bare(build(), options), quick]
            print(
                f"{track:10} run {row[0]:.1f} s, bare {row[1]:.1f} s, quick {quick:.1f} s",
                flush=True,
            )
        rows.append(row)
    total = np.sum(rows, axis=0)
    if arguments.layers:
        measured = {"four layers / one": (total[0] / total[1], LAYERS_TARGET)}
    else:
        peak_gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2
        measured = {
            "run / bare passes": (total[0] / total[1], RUN_TARGET),
            "quick / complete": (total[2] / total[0], QUICK_TARGET),
            "peak memory, GiB": (peak_gib, MEMORY_TARGET_GIB),
        }
    for title, (value, target) in measured.items():
        print(f"{title}: {value:.3f} (target {target:.3f})")
    raise SystemExit(any(value > target for value, target in measured.values()))


if __name__ == "__main__":
    main()
