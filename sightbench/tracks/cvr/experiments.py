"""An experiment, and the runs that it consists of. Nothing here trains."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from sightbench.core.errors import SightbenchError
from sightbench.core.options import Selection
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks.cvr import curricula, data
from sightbench.tracks.cvr.declarations import Weights
from sightbench.tracks.cvr.options import CvrOptions
from sightbench.tracks.cvr.presets import PRESETS, Preset, Schedule
from sightbench.tracks.cvr.submissions import SCRATCH_TABLE, TABLE, CvrProtocol

_PRETRAINING_PATIENCE = 30
_SHORTENERS = ("max_steps", "batch_size", "pretrain_size")


class Experiment(CvrOptions):
    """The track's options, and those of training."""

    preset: Literal["quick", "paper"] = "quick"
    curriculum: curricula.Curriculum = "none"
    moco: bool = False
    init: str | None = None
    train_seed: int = Field(0, ge=0, lt=2**32)
    max_steps: int | None = Field(None, ge=1)
    batch_size: int | None = Field(None, ge=1)
    pretrain_size: int | None = Field(None, ge=1, le=10_000_000)

    @property
    def joint(self) -> bool:
        return self.training == "joint"

    def schedules(self) -> Preset:
        return PRESETS[self.preset](self.batch_size)

    def shortened(self, schedule: Schedule) -> Schedule:
        return replace(schedule, steps=min(schedule.steps, self.max_steps or schedule.steps))

    def protocol(self, weights: Weights) -> CvrProtocol:
        """`weights` are those that the model declares."""
        is_started = weights == "scratch" and (self.moco or self.init)
        changed = any(getattr(self, name) is not None for name in _SHORTENERS)
        return CvrProtocol(
            training=self.training,
            weights="pretrained" if is_started else weights,
            preset="custom" if changed else self.preset,
            curriculum=self.curriculum,
        )


@dataclass(frozen=True)
class Run:
    """One training of one network, on the first `size` problems of each of its tasks.

    It starts from the weights of `after`. Its answers on `tested` go to the submission's `table`.
    """

    tasks: tuple[str, ...]
    size: int
    schedule: Schedule
    joint: bool = False
    moco: bool = False
    after: Run | None = None
    tested: tuple[str, ...] = ()
    table: str = TABLE

    @property
    def lineage(self) -> tuple[Run, ...]:
        """The runs that lead to this one, and itself."""
        return (*(self.after.lineage if self.after else ()), self)

    @property
    def label(self) -> str:
        tasks = "-".join(self.tasks) if len(self.tasks) <= 2 else f"{len(self.tasks)}_tasks"
        return f"{'moco-' if self.moco else ''}{tasks}-n{self.size}"


def plan(
    selection: Selection[Experiment], joint_patience: int, moco_batch_size: int | None
) -> list[Run]:
    """Every run of an experiment, each after those that it starts from."""
    experiment = selection.options
    preset, joint, curriculum = experiment.schedules(), experiment.joint, experiment.curriculum
    named = data.task_names(selection.config, selection.data_dir)
    tasks = curricula.trained_tasks(named, curriculum, joint)
    _check(experiment)
    first = _moco(selection, tasks, moco_batch_size) if moco_batch_size else None

    def pretraining(group: tuple[str, ...]) -> Run:
        size = experiment.pretrain_size or preset.pretrain_size
        patience = joint_patience if joint else _PRETRAINING_PATIENCE
        schedule = experiment.shortened(preset.joint(size, len(group), patience))
        return Run(group, size, schedule, joint, after=first)

    def regime(group: tuple[str, ...], size: int) -> Run:
        schedule = preset.individual(size)
        if joint:
            schedule = preset.joint(size, len(group), joint_patience)
        return Run(group, size, experiment.shortened(schedule), joint, after=first, tested=group)

    runs: list[Run] = []
    for group in [tuple(tasks)] if joint else [(task,) for task in tasks]:
        plain = [regime(group, size) for size in experiment.samples]
        if curriculum == "none":
            runs += plain
        elif curriculum == "forward":
            before = pretraining(curricula.ELEMENTARY if joint else curricula.COMPONENTS[group[0]])
            runs += [replace(run, after=before) for run in plain]
            runs += [replace(run, table=SCRATCH_TABLE) for run in plain]
        else:
            tested = curricula.tested_tasks(group, curriculum, joint)
            runs.append(replace(pretraining(group), tested=tuple(tested)))
    return list(dict.fromkeys(earlier for run in runs for earlier in run.lineage))


def _check(experiment: Experiment) -> None:
    if experiment.moco and experiment.init:
        raise SightbenchError("--moco and --init both give the first weights. Leave one out.")
    given = experiment.model_fields_set
    if experiment.curriculum == "reverse" and "samples" in given:
        raise SightbenchError(
            "The reverse curriculum has no regimes. Leave out --samples, or give --pretrain-size."
        )
    for name in sorted(given & {"weights", "first_choice", "train_size"}):
        raise SightbenchError(
            f"Training takes no --{name.replace('_', '-')}. Choose the sizes of training set with "
            "--samples, and pretrained weights with --moco or --init."
        )


def _moco(selection: Selection[Experiment], tasks: list[str], batch_size: int) -> Run:
    experiment = selection.options
    preset = experiment.schedules()
    if preset.moco_sees_every_task:
        tasks = data.task_names("all", selection.data_dir)
    size = experiment.pretrain_size or preset.moco_size
    schedule = experiment.shortened(preset.moco(size * len(tasks), batch_size))
    return Run(tuple(tasks), size, schedule, moco=True)


def training_sources(selection: Selection[Experiment], run: Run) -> list[Source]:
    """The regimes all read the largest one's problems, so that these are built only once."""
    samples = selection.options.samples
    size = max(samples) if run.size in samples and set(run.tested) == set(run.tasks) else run.size
    return data.sources(selection, "train", run.tasks, size)


def validation_sources(selection: Selection[Experiment], run: Run) -> list[Source]:
    experiment = selection.options
    size = experiment.val_size or experiment.schedules().validation_size
    tasks = () if run.moco else run.tasks
    return data.validation_sources(selection, tasks, size)


def tested_sources(selection: Selection[Experiment], run: Run) -> list[Source]:
    """The control from scratch answers the ranked split only."""
    if run.table == TABLE:
        return data.asked_sources(selection, run.tested)
    return data.sources(selection, tasks=run.tested)
