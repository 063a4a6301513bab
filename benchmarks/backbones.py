"""A backbone's run against its bare forward passes: python benchmarks/backbones.py --data-dir DIR

Each track runs on one thread with empty feature caches. The library's own model takes every batch
a second time, already normalised, and nothing is done with its output. A run may cost 1.25 times
those passes, in processor time. Drawing the datasets, which is done once on a machine, and loading
the weights are left out of both.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import sightbench as sb
from sightbench.baselines.backbones import Backbone

TARGET = 1.25
FEATURE_CACHES = ("cvr-features", "brightness/decoders", "search/likeness")


def measure(name: str, track: str, options: dict[str, Any]) -> tuple[float, float, int, int]:
    """Seconds of the run and of the bare passes, the images encoded, and the distinct ones.

    Each bare pass follows the run's own at once, so that a busy machine slows both alike.
    """
    model, network = sb.load_model(name), Backbone(name).network
    through_network, images = network.maps, []
    bare = aside = 0.0

    def twice(batch: np.ndarray, *arguments: Any) -> Any:
        nonlocal bare, aside
        maps = through_network(batch, *arguments)
        paused = time.process_time()
        images.extend(hashlib.sha256(image.tobytes()).digest() for image in batch)
        inputs = network.normalised(batch)
        start = time.process_time()
        with torch.inference_mode():
            network.built.module(inputs)
        bare += time.process_time() - start
        aside += time.process_time() - paused
        return maps

    network.maps = twice
    start = time.process_time()
    sb.run(model, track, **options)
    spent = time.process_time() - start - aside
    del network.maps
    return spent, bare, len(images), len(set(images))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="timm/resnet18.a1_in1k", help="fast ones are the test")
    parser.add_argument("--data-dir", type=Path, required=True, help="Interiors")
    parser.add_argument("--test-size", type=int, default=1000, help="CVR problems a task")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    sizes = {"test_size": arguments.test_size, "test_gen_size": arguments.test_size}
    tracks = {"cvr": sizes, "brightness": {}, "search": {"data_dir": arguments.data_dir}}
    with tempfile.TemporaryDirectory() as home:
        os.environ["SIGHTBENCH_HOME"] = home
        for model, track in (("chance", "cvr"), ("highpass", "brightness"), ("guided", "search")):
            sb.run(model, track, **tracks[track], workers=1)
        for cache in FEATURE_CACHES:
            shutil.rmtree(Path(home, cache), ignore_errors=True)
        total = np.zeros(2)
        for track, options in tracks.items():
            spent, bare, images, distinct = measure(arguments.model, track, options)
            total += spent, bare
            print(
                f"{track:10} {spent:6.1f} s, bare {bare:6.1f} s: {spent / bare:.2f} times; "
                f"{images:,} images or tiles encoded, {distinct:,} distinct"
            )
    ratio = total[0] / total[1]
    print(f"{'all':10} {ratio:.2f} times the bare passes (target {TARGET})")
    raise SystemExit(ratio > TARGET)


if __name__ == "__main__":
    main()
