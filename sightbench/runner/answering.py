"""Carrying out a plan's jobs, so that no fit knows another and the workers change no answer."""

from __future__ import annotations

import copy
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.models import is_module
from sightbench.core.parallel import parallel_map
from sightbench.core.progress import progress, tell
from sightbench.core.randomness import generators_of, same_randomness, states_of
from sightbench.runner.resuming import Answers, Journal
from sightbench.tracks.jobs import LoadedModel, Plan, are_same

Group = Mapping[str, list[str]]
"""Jobs that are done together, each with its unanswered shards."""


@dataclass(frozen=True)
class Run:
    """One model on one plan."""

    loaded: LoadedModel[Any]
    plan: Plan
    journal: Journal

    @property
    def is_isolated(self) -> bool:
        """A user's model may keep what it learns anywhere, so each of its jobs has a new process.

        Ours keep it in the instance, so a copy is enough.
        """
        return not self.loaded.built_in and any(job.fit for job in self.plan.jobs.values())

    def answers(self, workers: int) -> Answers:
        answers = self._resumed()
        self.journal.record(answers)
        groups = self._groups(answers)
        at_once = max(1, min(workers, len(groups)))
        are_many = len(groups) > max(at_once, 2)

        def do(number: int) -> Answers:
            is_here = at_once == 1 and not self.is_isolated
            shows_progress = is_here or (not are_many and number % at_once == 0)
            return self._answer_group(groups[number], workers // at_once, shows_progress)

        done = parallel_map(do, range(len(groups)), at_once, isolated=self.is_isolated)
        for each in progress(done, self.loaded.info.name, len(groups), "job") if are_many else done:
            answers |= each
        return answers

    def _resumed(self) -> Answers:
        """The earlier answers, unless the model now answers the first of them differently."""
        jobs, earlier, name = self.plan.jobs, self.journal.earlier, self.loaded.info.name
        kept: Answers = {}
        for job in jobs:
            own = {(job, s): earlier[job, s] for s in jobs[job].shards if (job, s) in earlier}
            # Fitting again might give another model, whose answers must not mix with the first's.
            if len(own) == len(jobs[job].shards) or not self.is_isolated:
                kept |= own
        first = next((key for key in kept if not jobs[key[0]].fit), None)
        if first is not None and not self.is_isolated:
            fresh = self._answer_group({first[0]: [first[1]]}, 1, shows_progress=False)
            if _differ(fresh, {first: kept[first]}):
                tell(f"Starting afresh: {name} has changed its answers.")
                return fresh
        if kept:
            tell(f"Resuming an interrupted run of {name}.")
        return kept

    def _groups(self, answered: Answers) -> list[Group]:
        """Jobs without a fit go together, and so do our own copies that get the same questions."""
        jobs = self.plan.jobs
        waiting = {job: [s for s in jobs[job].shards if (job, s) not in answered] for job in jobs}

        def kind(job: str) -> object:
            return jobs[job].fit and (job if self.is_isolated else waiting[job])

        groups = groupby(filter(waiting.get, waiting), kind)
        return [{job: waiting[job] for job in members} for _, members in groups]

    def _answer_group(self, group: Group, workers: int, shows_progress: bool) -> Answers:
        models = {job: self._fitted(job) for job in group}
        asker = _Asker(self.loaded, self.plan, models, group, workers)
        done: Iterable[Answers] = asker.all()
        if shows_progress:
            fitted = [job for job in group if self.plan.jobs[job].fit]
            label = " ".join([self.loaded.info.name, *fitted[:1]])
            done = progress(done, label, len(asker.shards), self.plan.unit)
        answers: Answers = {}
        for each in done:
            self.journal.record(each)
            answers |= each
        return answers

    def _fitted(self, job: str) -> Any:
        model, fit = self.loaded.model, self.plan.jobs[job].fit
        if fit:
            model = model if self.is_isolated else copy.deepcopy(model)
            fit(model)
        if self.is_isolated and is_module(model):
            model.eval()
        return model


def _differ(first: Answers, second: Answers) -> bool:
    """As they are stored, so that NaN equals NaN."""
    return json.dumps(list(first.values())) != json.dumps(list(second.values()))


class _KeepsState(Exception):
    """A model's answer depends on what it was asked before."""


class _Asker:
    """Puts shards to the fitted models of a group, and checks a user's model as it goes."""

    def __init__(
        self,
        loaded: LoadedModel[Any],
        plan: Plan,
        models: Mapping[str, Any],
        group: Group,
        workers: int,
    ) -> None:
        self.loaded, self.plan, self.models, self.workers = loaded, plan, models, workers
        self.model = next(iter(models.values()))
        self.jobs_of: dict[str, list[str]] = {}
        for job, shards in group.items():
            for shard in shards:
                self.jobs_of.setdefault(shard, []).append(job)
        self.shards = list(self.jobs_of)
        self._home = os.getpid()
        self._count = 0
        self._generators: list[Any] = []
        self._first: Answers = {}
        self._first_probe: np.ndarray | None = None

    def all(self) -> Iterator[Answers]:
        try:
            yield from parallel_map(self._ask, self.shards, self.workers)
        except _KeepsState:
            print(
                f"{self.loaded.info.name} draws random numbers or keeps state between questions, "
                "so it runs in one process. Otherwise its score would depend on the workers.",
                file=sys.stderr,
            )
            yield from map(self._ask, self.shards)

    def _ask(self, shard: str) -> Answers:
        if self.loaded.built_in:
            return self._answers_to(shard)
        is_worker, is_last = os.getpid() != self._home, shard in self.shards[-self.workers :]
        if not self._count:
            self._probe()
            self._generators = generators_of(self.model) if is_worker else []
        before = states_of(self._generators)
        answers = self._answers_to(shard)
        self._count += 1
        self._first = self._first or answers
        if self._count.bit_count() == 1 or is_last:
            self._probe()
        if before != states_of(self._generators) or (is_worker and is_last and self._has_changed()):
            raise _KeepsState
        return answers

    def _answers_to(self, shard: str) -> Answers:
        return {(job, shard): self.plan.ask(self.models[job], shard) for job in self.jobs_of[shard]}

    def _has_changed(self) -> bool:
        """Whether this process's first shard now gets other answers."""
        _, shard = next(iter(self._first))
        return _differ(self._first, self._answers_to(shard))

    def _probe(self) -> None:
        """Where the questions hold answers, a model must not carry them over to later ones."""
        if self.plan.probe:
            with same_randomness(self.model):
                probe = self.plan.probe(self.model, self.shards[0])
            if self._first_probe is None:
                self._first_probe = probe
            elif not are_same(self._first_probe, probe):
                raise SightbenchError(
                    f"{self.loaded.info.name} is refused. {self.plan.when_probe_differs}"
                )
