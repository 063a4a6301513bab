"""The stimuli as MATLAB files, with a template for a model's values."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sightbench.core.options import Selection
from sightbench.loaders.brightness.configs import BATTERY, ILLUSIONS, stimulus_set
from sightbench.loaders.brightness.drawing import draw
from sightbench.tracks.brightness.options import BrightnessOptions, chosen_items, stimuli_of

_README = """\
stimuli/ has one MATLAB file for each stimulus, and stimuli.csv lists them. A file holds:

  image        the intensities, from 0 (black) to 1 (white)
  ppd          pixels per degree of visual angle
  target_mask  0 for the background, and 1, 2, ... for the targets

template.csv has one row for each target. In "value", write how bright your model finds that
target: the mean of its output over the target's pixels, in any unit. Higher means brighter.

In MATLAB, with my_model standing for your own function:

  t = readtable("template.csv", "TextType", "string", "Delimiter", ",");
  t.value = zeros(height(t), 1);
  for i = 1:height(t)
      s = load(fullfile("stimuli", t.stimulus(i) + ".mat"));
      map = my_model(s.image, s.ppd);
      t.value(i) = mean(map(s.target_mask == t.target(i)));
  end
  writetable(t, "my_model.csv")
"""


def _kit(config: str) -> Iterator[tuple[str, bytes]]:
    from sightbench.loaders.brightness.folders import export_mat

    stimuli = stimulus_set(config)
    rows = [
        {"stimulus": item.id, "target": target + 1, "value": ""}
        for item in stimuli.items
        for target in range(item.finding.targets)
    ]
    yield "README.txt", _README.encode()
    yield "template.csv", pd.DataFrame(rows).to_csv(index=False).encode()
    with tempfile.TemporaryDirectory() as folder:
        export_mat([stimuli], Path(folder))
        for path in sorted(Path(folder).iterdir()):
            yield f"stimuli/{path.name}", path.read_bytes()


def for_display(selection: Selection[BrightnessOptions]) -> Iterator[dict[str, Any]]:
    """The turned and transposed copies are only for models."""
    stimuli = stimuli_of(selection.config, selection.data_dir)
    originals = [item for item in stimuli.items if not item.is_copy]
    for item in chosen_items(originals, stimuli, selection.options.stimuli):
        image, mask = draw(item)
        trial = {"stimulus": item.id, "image_file": image, "group": item.group, "level": item.level}
        trial |= {"height_deg": len(image) / item.ppd, "width_deg": image.shape[1] / item.ppd}
        for target in range(1, min(item.finding.targets, 2) + 1):
            y, x = np.argwhere(mask == target).mean(axis=0).round().astype(int).tolist()
            trial |= {f"target_{target}_x": x, f"target_{target}_y": y}
        yield trial


KITS = {BATTERY: _kit, ILLUSIONS: _kit}
