"""A grid of experiments, as jobs of one run each. What is finished is skipped."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from sightbench.adapters.devices import confine
from sightbench.baselines.training import loop
from sightbench.baselines.training.executors import Executor
from sightbench.baselines.training.learner import OddOneOut
from sightbench.baselines.training.runs import NoRecipe, Trainer, make_trainer, outcome
from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.runner.loading import load_learner
from sightbench.tracks.cvr import experiments
from sightbench.tracks.cvr.experiments import Run

# Several values of these belong to one experiment.
_NOT_AXES = ("samples", "log_with")


@dataclass(frozen=True)
class Request:
    """One experiment, as plain data that can go to another machine."""

    name: str
    model: str
    parameters: Mapping[str, Any]
    options: Mapping[str, Any]

    def trainer(self) -> Trainer:
        options = dict(self.options)
        config, data_dir = options.pop("config", None), options.pop("data_dir", None)
        learner = load_learner(self.model, self.parameters)
        return make_trainer(learner, config, data_dir, options)


@dataclass
class Job:
    """One run's folder. Each experiment that shares it may ask for other answers."""

    trainer: Trainer
    run: Run
    asked_by: list[tuple[Request, int]] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"{self.trainer.model.name} {self.run.label}"


def complete(asked_by: Sequence[tuple[Request, int]], threads: int | None, gpu: str | None) -> str:
    """A job's whole work, in its own process. Returns what went wrong, if anything did."""
    confine(threads, gpu)
    try:
        for request, position in asked_by:
            trainer = request.trainer()
            trainer.complete(trainer.runs[position])
    except SightbenchError as error:
        return str(error)
    return ""


def expand(
    models: Sequence[str], parameters: Mapping[str, Any], options: Mapping[str, Any]
) -> list[Request]:
    """Every combination of the models, and of the parameters and options that are lists."""
    requests: dict[str, Request] = {}
    for model, own, chosen in itertools.product(models, _product(parameters), _product(options)):
        varied = {name: own[name] for name in _axes(parameters)}
        varied |= {name: chosen[name] for name in _axes(options) if name != "config"}
        words = [Path(model).name, chosen.get("config"), *(f"{k}_{v}" for k, v in varied.items())]
        stems = [files.readable_stem(str(word)) for word in words if word is not None]
        request = Request("-".join(stems), model, own, chosen)
        if requests.setdefault(request.name, request) != request:
            name = f"{request.name}-{files.digest(repr(request))[:8]}"
            requests[name] = Request(name, model, own, chosen)
    return list(requests.values())


def _axes(values: Mapping[str, Any]) -> list[str]:
    return [k for k, v in values.items() if isinstance(v, list | tuple) and k not in _NOT_AXES]


def _product(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    axes = _axes(values)
    combinations = itertools.product(*(values[name] for name in axes))
    return [{**values, **dict(zip(axes, each, strict=True))} for each in combinations]


class Grid:
    """`left_out` names the combinations of MoCo with a model that has no recipe for it."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self.trainers: dict[str, Trainer] = {}
        self.left_out: list[str] = []
        self.jobs: dict[Path, Job] = {}
        self.failures: dict[Path, str] = {}
        folders = set()
        for request in requests:
            try:
                trainer = self.trainers[request.name] = request.trainer()
            except NoRecipe:
                self.left_out.append(request.name)
                if len(self.left_out) == len(requests):
                    raise
                continue
            trainer.session.check_trackers()
            for position, run in enumerate(trainer.runs):
                folders.add(folder := trainer.folder(run))
                if not trainer.is_finished(run):
                    job = self.jobs.setdefault(folder, Job(trainer, run))
                    job.asked_by.append((request, position))
        self.run_count = len(folders)

    def carry_out(self, executor: Executor) -> Iterator[str]:
        """Yields a line for each job as it ends. Pretraining goes before what starts from it."""
        for depth in sorted({len(job.run.lineage) for job in self.jobs.values()}):
            ready = []
            for folder, job in self.jobs.items():
                if len(job.run.lineage) != depth:
                    continue
                before = job.run.after
                if before and job.trainer.folder(before) in self.failures:
                    self.failures[folder] = f"It starts from {before.label}, which failed."
                    yield f"{job.label} was not started. {self.failures[folder]}"
                else:
                    ready.append(job)
            for position, failure in executor.each(complete, [job.asked_by for job in ready]):
                job = ready[position]
                if failure:
                    self.failures[job.trainer.folder(job.run)] = failure
                    yield f"{job.label} failed. {failure}"
                else:
                    yield f"{job.trainer.model.name} {outcome(job.trainer, job.run)}"

    def finished(self) -> dict[str, Trainer]:
        return {
            name: trainer
            for name, trainer in self.trainers.items()
            if all(trainer.is_finished(run) for run in trainer.runs)
        }

    def seconds_at_most(self) -> float:
        """For the jobs one after another on this machine, if none stops early."""
        costs: dict[str, tuple[float, float]] = {}
        total = 0.0
        for job in self.jobs.values():
            trainer, run, schedule = job.trainer, job.run, job.run.schedule
            if trainer.model.name not in costs:
                costs[trainer.model.name] = _seconds_a_problem(trainer, run)
            learning, answering = costs[trainer.model.name]
            total += answering * sum(source.size for source in trainer.unanswered(run))
            if trainer.checkpoint(run).exists():
                continue
            if run.moco:  # Two views through both encoders, where a problem has four panels.
                learning = (learning + answering) / 2
            problems = run.size * len(run.tasks)
            seen = schedule.steps * problems / -(-problems // schedule.batch_size)
            validation = experiments.validation_sources(trainer.selection, run)
            validations = -(-schedule.steps // schedule.validate_every)
            total += learning * seen + answering * validations * sum(s.size for s in validation)
        return total


def _seconds_a_problem(trainer: Trainer, run: Run) -> tuple[float, float]:
    """The time to learn from a problem, and to answer one."""
    accelerator = trainer.session.accelerator()
    device = accelerator.device
    count = 2 if device.type == "cpu" else 64
    side = experiments.training_sources(trainer.selection, run)[0].image_size
    network = loop.place(trainer.learner.new_network(False, (), seed=0), device)
    panels = torch.full((count, 4, side, side, 3), 255, dtype=torch.uint8, device=device)
    zeros = torch.zeros(count, dtype=torch.int64, device=device)
    objective = OddOneOut(network, 0, 0)
    for _ in range(2):  # The first time round sets up the kernels.
        start = time.perf_counter()
        with accelerator.autocast():
            loss = objective(panels, zeros, zeros)
        loss.item()
        forward = time.perf_counter() - start
        loss.backward()
        loss.item()  # Waits for a GPU to finish.
        both = time.perf_counter() - start
    return both / count, forward / count
