"""Stimuli as PNG files with a list of conditions, for an experiment in PsychoPy or jsPsych."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.options import Selection
from sightbench.core.progress import progress, tell
from sightbench.core.stats import Floats
from sightbench.core.text import without_suffix
from sightbench.readers.images import file_content
from sightbench.readers.tables import read_table
from sightbench.views import trials_for_display

_GREYS = np.arange(256)
_HEADINGS = {"grey": "gray, level, grey_level, gray_level, value", "luminance": "lum, cd/m2, cd/m²"}


def export_png(
    track: str,
    selections: Sequence[Selection[Any]],
    out: Path,
    gamma: float | None = None,
    calibration: Path | None = None,
) -> None:
    """A trial's pictures are written as they are, and its arrays of intensity for the display."""
    if gamma and calibration:
        raise SightbenchError("--gamma and --calibration both describe the display. Give one.")
    shown = _measured(calibration) if calibration else (_GREYS / 255) ** gamma if gamma else None
    trials = (trial for each in selections for trial in trials_for_display(track, each))
    rows, error = {}, 0.0
    with files.whole_folder(out) as draft:
        for trial in progress(trials, "Writing stimuli", unit="image"):
            if isinstance(image := trial["image_file"], np.ndarray) != (shown is not None):
                raise SightbenchError(
                    "Brightness stimuli, and no others, go through the display's response. For "
                    "them give --gamma 2.2 or your own, or a measured table with --calibration."
                )
            if shown is not None:
                greys = np.searchsorted((shown[1:] + shown[:-1]) / 2, image).astype(np.uint8)
                error = max(error, float(abs(shown[greys] - image).max()))
                trial["image_file"] = Image.fromarray(greys)
            for column, picture in trial.items():
                if isinstance(picture, Image.Image):
                    name = without_suffix(trial["stimulus"])
                    trial[column] = f"{column.removesuffix('_file')}s/{name}.png"
                    files.write_bytes(draft / trial[column], file_content(picture))
            rows[trial["stimulus"]] = trial
        table = pd.DataFrame([*rows.values()], dtype=object).replace("", None)
        table = table.dropna(axis=1, how="all")
        table.to_csv(draft / "conditions.csv", index=False)
        table.to_json(draft / "conditions.json", orient="records", indent=1)
    rounding = f" Rounding to 8 bits changes an intensity by at most {error:.4f}." * bool(error)
    tell(f"{out}: {len(rows):,} stimuli, listed in conditions.csv and conditions.json.{rounding}")


def _measured(path: Path) -> Floats:
    """The intensity of each grey, from 0 for the display's black to 1 for its white."""
    from scipy.interpolate import PchipInterpolator

    table = read_table(path, [*_HEADINGS], (), _HEADINGS)
    means = pd.Series(table.numbers("luminance")).groupby(table.integers("grey")).mean()
    if len(means) < 5 or (means.index[0], means.index[-1]) != (0, 255):
        raise SightbenchError(f"{path} needs five greys or more, from 0 to 255. Measure those.")
    if not means.is_monotonic_increasing or means[0] == means[255]:
        raise SightbenchError(
            f"{path}: the luminance does not rise up to the grey {means.diff().idxmin()}. "
            "Measure it again, or remove that row."
        )
    tell(f"{path}: luminances from {means[0]:g} to {means[255]:g}. {table.describe_columns()}")
    return (PchipInterpolator(means.index, means)(_GREYS) - means[0]) / (means[255] - means[0])
