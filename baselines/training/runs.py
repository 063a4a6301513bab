"""Carrying out an experiment's runs. Each has a folder, named by all that decides its weights.

The folder holds `state.safetensors` while it trains, then `checkpoint/`, then its answers.
Experiments that have a run in common share it.
"""

from __future__ import annotations

import dataclasses
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd
from accelerate import Accelerator
from torch import nn

from sightbench.adapters import devices
from sightbench.adapters.repositories import RECORD, find_checkpoint
from sightbench.baselines.training import checkpoints, loop, moco
from sightbench.baselines.training.learner import NetworkLearner, choices
from sightbench.baselines.training.loop import Progress
from sightbench.baselines.training.session import Session, hardware, tracked
from sightbench.core import arrays, files
from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.files import StrPath
from sightbench.core.models import describe, parameters_of
from sightbench.core.options import Selection, checked
from sightbench.core.submission import Submission
from sightbench.core.user_code import code_digest, users_parts
from sightbench.loaders.building import prepare_parts
from sightbench.loaders.cvr.builder import CvrBuilder
from sightbench.loaders.cvr.sources import Source
from sightbench.tracks import get_track
from sightbench.tracks.cvr import data, experiments
from sightbench.tracks.cvr.declarations import Declarations
from sightbench.tracks.cvr.experiments import Experiment, Run
from sightbench.tracks.cvr.presets import PRESETS
from sightbench.tracks.cvr.protocol import Problems
from sightbench.tracks.cvr.submissions import SCRATCH_TABLE, TABLE, answers, make_submission

# Raise this with any change to a network or to the loop that changes what is learned.
_RUNS_VERSION = 1


class NoRecipe(SightbenchError):
    """MoCo was asked of a model that does not say how."""


class Trainer:
    """One model in one experiment. `runs` come in an order in which they can be completed."""

    def __init__(
        self, learner: NetworkLearner, selection: Selection[Experiment], session: Session
    ) -> None:
        self.learner, self.selection, self.session = learner, selection, session
        self.experiment = experiment = selection.options
        self.model, self._settings = describe(learner), parameters_of(learner)
        if experiment.moco and learner.moco is None:
            raise NoRecipe(
                f"{self.model.name} has no MoCo recipe. Leave out --moco, or train resnet50 or "
                "vit_small."
            )
        moco_batch_size = learner.moco.batch_size if experiment.moco and learner.moco else None
        self.runs = experiments.plan(selection, learner.joint_patience, moco_batch_size)
        self.protocol = experiment.protocol(Declarations.of(learner).weights)
        learner.check_panel_size(
            experiments.training_sources(selection, self.runs[0])[0].image_size
        )
        self._code = users_parts(learner) and code_digest(learner)
        self._init: Path | None = None
        self._init_digest: str | None = None
        if experiment.init is not None:
            self._init = find_checkpoint(experiment.init)
            if self._init is None:
                raise SightbenchError(
                    f"{experiment.init} is no sightbench checkpoint: no folder or Hub model of "
                    f"that name has a {RECORD}. Name a folder that `sightbench train` printed. "
                    "For a private model, run: hf auth login"
                )
            start = checkpoints.check_model(self._init, learner)
            self._init_digest = start.weights_sha256
            extra_labels = not start.moco or start.protocol.extra_labels
            self.protocol = self.protocol.model_copy(update={"extra_labels": extra_labels})
        self._folders: dict[Run, Path] = {}

    def folder(self, run: Run) -> Path:
        if run not in self._folders:
            train = experiments.training_sources(self.selection, run)
            validation = experiments.validation_sources(self.selection, run)
            recipe = self.learner.moco if run.moco else None
            key: dict[str, Any] = {
                "version": _RUNS_VERSION,
                "model": self.model.model_dump(mode="json", include={"name", "revision"}),
                "parameters": self._parameters(run),
                "moco": recipe and dataclasses.asdict(recipe),
                "train": [[source.id_prefix, run.size] for source in train],
                "validation": [[source.id_prefix, source.size] for source in validation],
                "schedule": dataclasses.asdict(run.schedule),
                "joint": run.joint,
                "seed": self.experiment.train_seed,
                "precision": self.session.precision,
                "start": self.folder(run.after).name if run.after else self._init_digest,
            }
            if self._code:
                key["code"] = self._code
            name = f"{run.label}-{files.digest(key)[:12]}"
            self._folders[run] = self.session.run_folder(files.readable_stem(self.model.name), name)
        return self._folders[run]

    def _parameters(self, run: Run) -> dict[str, Any]:
        """MoCo has rates of its own, so a sweep over fine-tuning's shares one encoder."""
        unused = ("learning_rate", "weight_decay") if run.moco else ()
        return {name: value for name, value in self._settings.items() if name not in unused}

    def checkpoint(self, run: Run) -> Path:
        return self.folder(run) / "checkpoint"

    def unanswered(self, run: Run) -> list[Source]:
        asked = experiments.tested_sources(self.selection, run)
        return [source for source in asked if not self._is_answered(run, source)]

    def _is_answered(self, run: Run, source: Source) -> bool:
        with suppress(*arrays.UNREADABLE):
            return bool(self.choices(run, source).size)
        return False

    def is_finished(self, run: Run) -> bool:
        return self.checkpoint(run).exists() and not self.unanswered(run)

    def complete(self, run: Run) -> None:
        """Do whatever is left of a run. Every process of a launch calls this."""
        accelerator = self.session.accelerator()
        with self._locked(run, accelerator), devices.running(run.label):
            trained, unanswered = self.checkpoint(run).exists(), self.unanswered(run)
            accelerator.wait_for_everyone()  # All have looked before any writes.
            if trained and not unanswered:
                return
            network = self.learner.new_network(run.joint, run.tasks, self.experiment.train_seed)
            if trained:
                checkpoints.restore(network, self.checkpoint(run))
            else:
                self._train(run, network, accelerator)
            loop.place(network, accelerator.device)
            for source in unanswered:
                chosen = choices(network, self._problems([source], accelerator), accelerator)
                if accelerator.is_main_process:
                    path = self._answers_file(run, source)
                    arrays.write_array(path, chosen.astype(np.int8), durable=True)
            accelerator.wait_for_everyone()

    def submission(self) -> Submission:
        """From the answers of the finished runs."""
        rows: dict[str, list[pd.DataFrame]] = {TABLE: [], SCRATCH_TABLE: []}
        by_composition = self.experiment.curriculum == "reverse" and not self.experiment.joint
        for run in self.runs:
            for source in experiments.tested_sources(self.selection, run):
                answered = answers(source, run.size, self.choices(run, source))
                if by_composition:
                    answered["composition"] = run.tasks[0]
                rows[run.table].append(answered)
        settings = [checkpoints.read_record(self.checkpoint(run)).settings for run in self.runs]
        used = {
            name: listed(sorted({str(each[name]) for each in settings}))
            for name in ("device", "precision", "processes")
        }
        asked = self.experiment.model_dump(
            include={"moco", "max_steps", "batch_size", "pretrain_size"}, exclude_defaults=True
        )
        asked |= {"init": self._init_digest[:12]} if self._init_digest else {}
        parameters = {**self.model.parameters, "train_seed": self.experiment.train_seed}
        but_for_seed = [self.model.model_dump(mode="json"), self._code, self.protocol.model_dump()]
        group = files.digest([but_for_seed, asked])[:12]
        changes = {"parameters": parameters | asked | used, "seed_group": group}
        model = self.model.model_copy(update=changes)
        return make_submission(
            model, self.selection, self.protocol, rows[TABLE], rows[SCRATCH_TABLE]
        )

    def choices(self, run: Run, source: Source) -> loop.Indices:
        return np.load(self._answers_file(run, source)).reshape(source.size)

    def _answers_file(self, run: Run, source: Source) -> Path:
        key = files.digest([source.id_prefix, source.size])[:12]
        return self.folder(run) / "answers" / f"{source.task}-{source.split}-{key}.npy"

    @contextmanager
    def _locked(self, run: Run, accelerator: Accelerator) -> Iterator[None]:
        """Keeps two commands from working on one run, and clears away what a killed one left."""
        folder = self.folder(run)
        with ExitStack() as held:
            if accelerator.is_main_process:
                lock = filelock.FileLock(folder / ".lock")
                try:
                    folder.mkdir(parents=True, exist_ok=True)
                    try:
                        held.enter_context(lock.acquire(blocking=False))
                    except filelock.Timeout:
                        print(f"Waiting for another command to finish {folder}", file=sys.stderr)
                        held.enter_context(lock)
                except OSError as error:
                    raise SightbenchError(
                        f"{folder} cannot be written ({error.strerror}). Free some space, or "
                        "name another folder with --runs."
                    ) from error
                for draft in [*folder.glob(".draft-*"), *folder.glob("answers/.draft-*")]:
                    shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
                if self.checkpoint(run).exists():
                    (folder / "state.safetensors").unlink(missing_ok=True)
            accelerator.wait_for_everyone()
            yield

    def _problems(
        self, sources: list[Source], accelerator: Accelerator, first: int | None = None
    ) -> Problems:
        """The processes share the building, as one that only waited might time out."""
        own = sources[accelerator.process_index :: accelerator.num_processes]
        prepare_parts([CvrBuilder(source) for source in own], self._workers(own))
        accelerator.wait_for_everyone()
        return self.learner._prepared(Problems(sources, first), accelerator)

    def _workers(self, sources: list[Source]) -> int | None:
        """Starting workers takes longer than building a few thousand problems does."""
        is_much = sum(source.size for source in sources) > 20_000
        return self.experiment.workers or (None if is_much else 1)

    def _train(self, run: Run, network: nn.Module, accelerator: Accelerator) -> None:
        folder, learner = self.folder(run), self.learner
        if start := self.checkpoint(run.after) if run.after else self._init:
            checkpoints.restore(network, start, except_for=learner.not_transferred)
        sources = experiments.training_sources(self.selection, run)
        train = self._problems(sources, accelerator, run.size)
        settings = {
            **dataclasses.asdict(run.schedule),
            "seed": self.experiment.train_seed,
            "data": listed(sorted({f"{s.edition}/seed{s.seed}" for s in sources}), most=3),
            **hardware(accelerator),
        }
        state_file = folder / "state.safetensors"
        options: dict[str, Any] = {
            "seed": self.experiment.train_seed,
            "state_file": state_file,
            "save_every": self.session.save_every,
            "label": f"{self.model.name} {run.label}",
        }

        def keep(progress: Progress, where: Path) -> None:
            if accelerator.is_main_process:
                checkpoints.write_checkpoint(where, network, self._record(run, progress, settings))

        name = f"{folder.parent.name}-{folder.name}"
        try:
            with tracked(accelerator, name, {**self.model.parameters, **settings}):
                if run.moco and learner.moco:
                    progress = moco.pretrain(
                        network.encoder, learner.moco, train, run.schedule, accelerator, **options
                    )
                else:
                    sources = experiments.validation_sources(self.selection, run)
                    validation = self._problems(sources, accelerator)
                    progress = learner.teach(
                        network, train, validation, run.schedule, accelerator, **options
                    )
        except loop.Diverged as error:
            if not error.progress.best:
                raise
            if not (folder / "last-good").exists():
                keep(error.progress, folder / "last-good")
            raise SightbenchError(
                f"{error} The last good checkpoint is {folder / 'last-good'}."
            ) from None
        keep(progress, self.checkpoint(run))
        if accelerator.is_main_process:
            state_file.unlink(missing_ok=True)

    def _record(self, run: Run, progress: Progress, settings: dict[str, Any]) -> checkpoints.Record:
        """A run is described by its own lineage, since other experiments may share it."""
        earlier = run.lineage[:-1]
        protocol = self.protocol.model_copy(
            update={
                "training": "joint" if run.joint else "individual",
                "curriculum": "forward" if any(not each.moco for each in earlier) else "none",
            }
        )
        return checkpoints.Record(
            format_version=checkpoints.FORMAT_VERSION,
            model=self.model,
            protocol=protocol,
            tasks=run.tasks,
            train_size=run.size,
            moco=run.moco,
            settings=settings,
            kept_step=progress.kept_step,
            history=tuple(progress.history),
        )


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
