"""Tables and figures, made from what `run` returns and never from what lies in a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sightbench.brench.run import STIMULI_KEY
from sightbench.brench.stimuli import parts_of, target_mask_of
from sightbench.core import files
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress
from sightbench.loaders.brightness.checks import checked_map
from sightbench.metrics.brightness import TargetValues, difference, normalised, target_values
from sightbench.report.tables import save_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Outputs = Mapping[str, Mapping[str, Any]]


def target_table(outputs: Outputs) -> pd.DataFrame:
    """From what `run` returns, a DataFrame of each target's mean and median under each model.

    Example:
        >>> target_table(outputs).to_csv("targets.csv")
    """
    rows = [
        (model, name, index + 1, values.means[index], values.medians[index])
        for (name, model), values in _values(outputs).items()
        for index in range(len(values.means))
    ]
    return pd.DataFrame(rows, columns=["model", "stimulus", "target", "mean", "median"])


def difference_table(
    outputs: Outputs, readout: str = "median", normalise_by: str | None = None
) -> pd.DataFrame:
    """A DataFrame of target 1 minus target 2, with a row a stimulus and a column a model.

    Further targets get rows of their own: 3 − 4, 5 − 6, and for an odd last one, the one before
    minus it. A lone target has an empty row.

    Args:
        outputs: What `run` returns.
        readout: "median" or "mean" of each target.
        normalise_by: The stimulus whose absolute difference divides each model's.

    Example:
        >>> difference_table(outputs, readout="mean")
    """
    if readout not in ("mean", "median"):
        raise unknown_name("readout", readout, ("mean", "median"))
    if normalise_by is not None and normalise_by not in outputs[STIMULI_KEY]:
        raise unknown_name("stimulus to normalise by:", normalise_by, outputs[STIMULI_KEY])
    columns: dict[str, dict[str, float]] = {}
    for (name, model), values in _values(outputs).items():
        levels = values.means if readout == "mean" else values.medians
        column = columns.setdefault(model, {})
        column[name] = np.nan
        for second in [*range(1, len(levels), 2), len(levels) - 1] if len(levels) > 1 else ():
            label = name if second == 1 else f"{name} ({second} − {second + 1})"
            column[label] = float(difference(levels[second - 1], levels[second], values.scale))
    table = pd.DataFrame(columns)
    for model in columns if normalise_by is not None else ():
        divisor = table[model][normalise_by]
        table[model] = normalised(table[model], divisor, f"{normalise_by}, for {model},")
    over = "" if normalise_by is None else f" over {normalise_by}"
    return table.rename_axis(f"{readout} difference{over}")


def plot_output(model_output: Mapping[str, Any], stim: Any, title: str = "") -> Figure:
    """A figure of one output of `run`: its stimulus, its map, and their profiles at the targets.

    Example:
        >>> plot_output(outputs["odog"]["white"], stimuli["white"])
    """
    from sightbench.views.brightness.figures import map_figure

    image, mask = parts_of(title or "to plot", stim)
    brightness = checked_map(model_output["image"], image.shape, "The model's output")
    return map_figure(image, brightness, mask, title)


def plot_overview(
    outputs: Outputs, readout: str = "median", normalise_by: str | None = None
) -> Figure:
    """A figure of `difference_table`, marked where it agrees with people's `expected_sign`.

    Example:
        >>> plot_overview(outputs).savefig("overview.png")
    """
    from sightbench.views.brightness.figures import overview_figure

    table = difference_table(outputs, readout, normalise_by)
    given = outputs[STIMULI_KEY].items()
    signs = pd.Series({name: getattr(stim, "expected_sign", None) for name, stim in given})
    return overview_figure(table, signs.astype(float), table.index.name)


def write_report(
    outputs: Outputs,
    folder: files.StrPath,
    readout: str = "median",
    normalise_by: str | None = None,
    each: bool = True,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write the tables and the figures of a run into `folder`, and return its `difference_table`.

    Args:
        outputs, readout, normalise_by: As for `difference_table`.
        each: Also draw each model's map of each stimulus.
        overwrite: Replace a file even if sightbench did not write it.

    Example:
        >>> write_report(outputs, "report")
    """
    from sightbench.views.style import save_figure

    out, table = Path(folder), difference_table(outputs, readout, normalise_by)
    save_table(target_table(outputs), out / "targets.csv", overwrite=overwrite)
    for suffix in ("csv", "tex"):
        save_table(table, out / f"differences.{suffix}", decimals=2, overwrite=overwrite)
    overview = plot_overview(outputs, readout, normalise_by)
    for suffix in ("png", "svg", "pdf"):
        save_figure(overview, out / f"overview.{suffix}", overwrite)

    def save_run(run: tuple[str, str]) -> None:
        name, model = run
        figure = plot_output(outputs[model][name], outputs[STIMULI_KEY][name], f"{model} on {name}")
        stem = files.file_stem(str(name))  # A sweep may name its stimuli by number.
        save_figure(figure, out / "maps" / files.file_stem(model) / f"{stem}.png", overwrite)

    runs = _runs(outputs) if each else []
    for _ in progress(parallel_map(save_run, runs), "Drawing maps", len(runs), "figure"):
        pass
    return table


def _runs(outputs: Outputs) -> list[tuple[str, str]]:
    models = [model for model in outputs if model != STIMULI_KEY]
    runs = [(name, model) for name in outputs[STIMULI_KEY] for model in models]
    for name, model in runs:
        if name not in outputs[model]:
            raise SightbenchError(f"Model {model!r} has no output for {name!r}. Run it again.")
    return runs


def _values(outputs: Outputs) -> dict[tuple[str, str], TargetValues]:
    masks = {name: target_mask_of(name, stim) for name, stim in outputs[STIMULI_KEY].items()}
    values = {}
    for name, model in _runs(outputs):
        what = f"The output of model {model!r} for stimulus {name!r}"
        brightness = checked_map(outputs[model][name]["image"], masks[name].shape, what)
        values[name, model] = target_values(brightness, masks[name])
    return values
