"""Train torch networks on CVR, one or a grid of them. This module needs the torch extra."""

from __future__ import annotations

import itertools
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sightbench.core import files
from sightbench.core.errors import SightbenchError, needing_packages, refusing_exit
from sightbench.core.files import StrPath
from sightbench.core.models import describe, origin_of
from sightbench.core.outputs import check_output
from sightbench.core.redaction import without_secrets
from sightbench.core.result import aligned
from sightbench.core.submission import Submission, read_submission
from sightbench.runner import loading
from sightbench.runner.model_files import use_helpers_of
from sightbench.tracks.cvr import experiments
from sightbench.tracks.cvr.experiments import Run

with needing_packages("Training"):
    from sightbench.adapters.learners import as_learner
    from sightbench.baselines.training.learner import NetworkLearner
    from sightbench.baselines.training.runs import (
        NoRecipe,
        Trainer,
        carry_out,
        make_trainer,
        outcome,
    )
    from sightbench.runner.executor import Executor

__all__ = ["Grid", "NetworkLearner", "grid", "train"]

_HEAD_PARAMETERS = ("learning_rate", "weight_decay")
_NOT_AXES = ("samples", "log_with")  # Several values of these belong to one experiment.
_PANELS = 4


def load_learner(model: NetworkLearner | str, parameters: Mapping[str, Any]) -> NetworkLearner:
    """A backbone stands for a head on it."""
    rates = {}
    name = model if isinstance(model, str) else describe(model).name
    if isinstance(model, str):
        own = _HEAD_PARAMETERS if loading.is_repository(model) or "checkpoint" in parameters else ()
        rates = {key: value for key, value in parameters.items() if key in own}
        model = loading.load_model(model, {k: v for k, v in parameters.items() if k not in own})
    use_helpers_of(origin_of(model).module)
    return as_learner(model, name, rates)


def train(
    model: NetworkLearner | str,
    config: str | int | None = None,
    *,
    data_dir: StrPath | None = None,
    **options: Any,
) -> Submission:
    """Train a network on CVR, and test it.

    Args:
        model: A `NetworkLearner`, or a name that `sightbench train` takes.
        config: The tasks. By default, `few_shot`.
        data_dir: Folders in the original CVR's layout.
        options: The flags of `sightbench train`, such as preset="paper".

    Returns:
        The trained networks' answers, as a `Submission`.

    Example:
        >>> submission = train("scl", "task_size", samples=[20, 50])
    """
    learner = load_learner(model, {})
    with refusing_exit(describe(learner).name):
        return carry_out(make_trainer(learner, config, data_dir, options))


def grid(
    models: str | Sequence[str],
    *,
    parameters: Mapping[str, Any] | None = None,
    out: StrPath = "grid",
    jobs: int | None = None,
    slurm: bool | Mapping[str, Any] = False,
    dry_run: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Grid:
    """Train every combination of the models and of the values that are lists. Finished runs stay.

    Args:
        models: Names that `sightbench train` takes.
        parameters: The models' own, such as {"learning_rate": [1e-3, 1e-4]}.
        out: A folder that gets a submission for each complete experiment.
        jobs: Runs at once. By default one a GPU or a core, and 256 on Slurm.
        slurm: True, or submitit's parameters, such as {"partition": "gpu"}.
        dry_run: Train nothing. Printing the grid then shows what is left to do.
        overwrite: Replace a file in `out` even if sightbench did not write it.
        options: As for `train`, with `config` and `data_dir`.

    Returns:
        The `Grid`, which prints what was written, what failed and what is left.

    Example:
        >>> print(grid(["scl", "wren"], config="all", preset="paper", dry_run=True))
    """
    if not models:
        raise SightbenchError("Name the models first, as in: sightbench grid scl wren")
    names = [models] if isinstance(models, str) else models
    planned = Grid(_expand(names, parameters or {}, options))
    if not dry_run:
        paths = {name: Path(out).expanduser() / f"{name}.sub" for name in planned._trainers}
        for path in paths.values():
            check_output(path, overwrite)
        print(planned, file=sys.stderr)
        logs = next(iter(planned._trainers.values())).session.folder / "logs" / "jobs"
        count = len(planned._jobs)
        for number, line in enumerate(planned._carry_out(Executor(logs, jobs, slurm)), 1):
            print(f"[{number}/{count}] {line}", file=sys.stderr)
        for name, trainer in planned._trainers.items():
            if all(map(trainer.is_finished, trainer.runs)):
                submission = trainer.submission()
                submission.save(path := _own_path(paths[name], submission), overwrite=overwrite)
                planned.written.append(path)
    return planned


def _own_path(path: Path, submission: Submission) -> Path:
    """A name says only what varies in one grid, so another grid's experiment may have it."""

    def identity(each: Submission) -> str:
        model = each.manifest.model
        return files.digest([model.seed_group, model.parameters.get("train_seed")])

    with suppress(SightbenchError):  # No submission is there.
        if identity(read_submission(path)) != identity(submission):
            return path.with_stem(f"{path.stem}-{identity(submission)[:6]}")
    return path


@dataclass(frozen=True)
class _Recipe:
    """One experiment, as plain data that can go to another machine."""

    model: str
    parameters: Mapping[str, Any]
    options: Mapping[str, Any]

    def trainer(self) -> Trainer:
        options = dict(self.options)
        config, data_dir = options.pop("config", None), options.pop("data_dir", None)
        return make_trainer(load_learner(self.model, self.parameters), config, data_dir, options)


def _expand(
    models: Sequence[str], parameters: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, _Recipe]:
    """Each combination, by a name that says what varies."""
    recipes: dict[str, _Recipe] = {}
    for model, own, chosen in itertools.product(models, _product(parameters), _product(options)):
        varied = without_secrets({name: own[name] for name in _axes(parameters)})
        varied |= {name: chosen[name] for name in _axes(options) if name != "config"}
        words = [Path(model).name, chosen.get("config"), *(f"{k}_{v}" for k, v in varied.items())]
        name = "-".join(files.readable_stem(str(word)) for word in words if word is not None)
        recipe = _Recipe(model, own, chosen)
        if recipes.setdefault(name, recipe) != recipe:
            recipes[f"{name}-{files.digest(repr(recipe))[:8]}"] = recipe
    return recipes


def _axes(values: Mapping[str, Any]) -> list[str]:
    return [k for k, v in values.items() if isinstance(v, list | tuple) and k not in _NOT_AXES]


def _product(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    axes = _axes(values)
    combinations = itertools.product(*(values[name] for name in axes))
    return [{**values, **dict(zip(axes, each, strict=True))} for each in combinations]


@dataclass
class _Job:
    """One run's folder. Each experiment that shares it may ask for other answers."""

    trainer: Trainer
    run: Run
    asked_by: list[tuple[_Recipe, int]] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"{self.trainer.model.name} {self.run.label}"

    def passes(self) -> tuple[int, int]:
        """The panels that go through the network with gradients and without, at most."""
        trainer, run, schedule = self.trainer, self.run, self.run.schedule
        answered = sum(source.size for source in trainer.unanswered(run))
        if trainer.checkpoint(run).exists():
            return 0, _PANELS * answered
        size = run.size * len(run.tasks)
        seen = schedule.steps * size // -(-size // schedule.batch_size)
        if run.moco:  # Two views of each panel, through both encoders.
            return 2 * seen, 2 * seen
        validation = sum(s.size for s in experiments.validation_sources(trainer.selection, run))
        validations = -(-schedule.steps // schedule.validate_every)
        return _PANELS * seen, _PANELS * (answered + validations * validation)


def _complete(asked_by: Sequence[tuple[_Recipe, int]]) -> None:
    for recipe, position in asked_by:
        trainer = recipe.trainer()
        trainer.complete(trainer.runs[position])


class Grid:
    """What `grid` returns. `written` has the submissions, and `failures` the failed runs."""

    def __init__(self, recipes: Mapping[str, _Recipe]) -> None:
        self.written: list[Path] = []
        self.failures: dict[Path, str] = {}
        self._trainers: dict[str, Trainer] = {}
        self._jobs: dict[Path, _Job] = {}
        self._folders: set[Path] = set()
        self._left_out = 0
        for name, recipe in recipes.items():
            try:
                trainer = self._trainers[name] = recipe.trainer()
            except NoRecipe:
                self._left_out += 1
                if self._left_out == len(recipes):
                    raise
                continue
            trainer.session.check_trackers()
            for position, run in enumerate(trainer.runs):
                self._folders.add(folder := trainer.folder(run))
                if not trainer.is_finished(run):
                    job = self._jobs.setdefault(folder, _Job(trainer, run))
                    job.asked_by.append((recipe, position))

    def _carry_out(self, executor: Executor) -> Iterator[str]:
        """Yields a line for each job as it ends. Pretraining goes before what starts from it."""
        for depth in sorted({len(job.run.lineage) for job in self._jobs.values()}):
            ready = []
            for folder, job in self._jobs.items():
                if len(job.run.lineage) != depth:
                    continue
                if (before := job.run.after) and job.trainer.folder(before) in self.failures:
                    self.failures[folder] = f"{job.label} was not started: {before.label} failed."
                    yield self.failures[folder]
                else:
                    ready.append(folder)
            work = [partial(_complete, self._jobs[folder].asked_by) for folder in ready]
            for position, error in executor.each(work):
                job = self._jobs[folder := ready[position]]
                if error:
                    self.failures[folder] = f"{job.label} failed. {error}"
                    yield self.failures[folder]
                else:
                    del self._jobs[folder]
                    yield f"{job.trainer.model.name} {outcome(job.trainer, job.run)}"

    def __repr__(self) -> str:
        runs, left = len(self._folders), len(self._jobs)
        lines = [
            f"{len(self._trainers):,} experiments, {runs:,} runs: "
            f"{runs - left:,} finished, {left:,} to do."
        ]
        if self._left_out:
            lines += [f"Left out: {self._left_out:,} with MoCo, whose model has no recipe for it."]
        lines += [f"Wrote {path}" for path in self.written]
        if self.failures:
            lines += [f"{len(self.failures):,} of {runs:,} runs failed. Run again to retry them."]
            lines += [f"  {failure}" for failure in self.failures.values()]
        elif left:
            lines += [self._costs(), "A pass is of one panel. Early stopping takes from these."]
        return "\n".join(lines)

    def _costs(self) -> str:
        """For each model, what the jobs that are left need at most."""
        totals: dict[str, Counter[str]] = {}
        sizes: dict[tuple[str, bool], int] = {}
        for job in self._jobs.values():
            name, joint = job.trainer.model.name, job.run.joint
            if (name, joint) not in sizes:
                weights = job.trainer.learner.new_network(joint, (), seed=0).state_dict()
                sizes[name, joint] = sum(each.nbytes for each in weights.values())
            learning, answering = job.passes()
            stored = 0 if job.trainer.checkpoint(job.run).exists() else sizes[name, joint]
            total = totals.setdefault(name, Counter())
            total.update(runs=1, learning=learning, answering=answering, stored=stored)
        rows = [["model", "runs", "training passes", "forward passes", "checkpoints"]]
        for name, total in totals.items():
            counts = [f"{total[key]:,}" for key in ("runs", "learning", "answering")]
            rows.append([name, *counts, tqdm.format_sizeof(total["stored"], "B")])
        return aligned(rows)
