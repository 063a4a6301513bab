"""From a user's request to a trainer, and from that to a submission."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from sightbench.baselines.training import checkpoints
from sightbench.baselines.training.learner import NetworkLearner
from sightbench.baselines.training.runs import Trainer
from sightbench.baselines.training.session import Session
from sightbench.core.errors import unknown_name
from sightbench.core.files import StrPath
from sightbench.core.options import Selection, checked
from sightbench.core.submission import Submission
from sightbench.tracks import get_track
from sightbench.tracks.cvr import data, experiments
from sightbench.tracks.cvr.experiments import Experiment, Run
from sightbench.tracks.cvr.presets import PRESETS


def make_trainer(
    learner: NetworkLearner,
    config: str | int | None,
    data_dir: StrPath | None,
    options: Mapping[str, Any],
) -> Trainer:
    chosen = get_track("cvr").select(config, "test", data_dir)
    if "preset" in options and options["preset"] not in list(PRESETS):
        raise unknown_name("preset", options["preset"], PRESETS)
    for name in options.keys() - Session.model_fields.keys() - Experiment.model_fields.keys():
        raise unknown_name(
            "training option", name, [*Session.model_fields, *Experiment.model_fields]
        )
    of_session = {name: value for name, value in options.items() if name in Session.model_fields}
    of_experiment = {name: value for name, value in options.items() if name not in of_session}
    experiment = checked(Experiment, of_experiment, "training option")
    selection = Selection(chosen.config, chosen.split, chosen.data_dir, experiment)
    session = checked(Session, of_session, "training option")
    return Trainer(learner, data.for_run(selection), session)


def carry_out(trainer: Trainer) -> Submission:
    """Complete every run, with a line on standard error for each."""
    is_main = trainer.session.accelerator().is_main_process
    for number, run in enumerate(trainer.runs, 1):
        reused = "reused from earlier training: " if trainer.checkpoint(run).exists() else ""
        trainer.complete(run)
        if is_main:
            print(
                f"[{number}/{len(trainer.runs)}] {reused}{outcome(trainer, run)}", file=sys.stderr
            )
    return dataclasses.replace(trainer.submission(), data_dir=trainer.selection.data_dir)


def outcome(trainer: Trainer, run: Run) -> str:
    record = checkpoints.read_record(trainer.checkpoint(run))
    last = record.history[-1]
    facts = [f"{last['step']:,.0f} steps", f"loss {last['loss']:.3f}"]
    tested = [s for s in experiments.tested_sources(trainer.selection, run) if s.split == "test"]
    if tested:
        accuracy = np.mean([(trainer.choices(run, s) == s.labels()).mean() for s in tested])
        facts.append(f"test accuracy {accuracy:.3f}")
    after = f" after {run.after.label}" if run.after else ""
    return f"{run.label}{after}: {', '.join(facts)}; {trainer.checkpoint(run)}"
