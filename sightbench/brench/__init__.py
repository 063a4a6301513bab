"""BRENCH's interface: configure models and stimuli in dictionaries, run them, and evaluate."""

from sightbench.brench.evaluate import (
    difference_table,
    plot_output,
    plot_overview,
    target_table,
    write_report,
)
from sightbench.brench.experiment import Experiment
from sightbench.brench.run import run
from sightbench.brench.stimuli import Stimulus, checkerboard, stimuli_of
from sightbench.brench.utils import adapters

__all__ = [
    "Experiment",
    "Stimulus",
    "adapters",
    "checkerboard",
    "difference_table",
    "plot_output",
    "plot_overview",
    "run",
    "stimuli_of",
    "target_table",
    "write_report",
]
