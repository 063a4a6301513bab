"""Sending jobs through submitit, to local processes or to Slurm."""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import submitit
import torch

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.parallel import core_count

# A job gets its own argument, its threads and its GPU, and returns its failure or "".
Work = Callable[[Any, int | None, str | None], str]

_SLURM_DEFAULTS = {"time": 1440, "gpus_per_node": 1, "cpus_per_task": 4, "job_name": "sightbench"}
_STILL_ALIVE = {
    *("CONFIGURING", "SUSPENDED", "STOPPED", "RESIZING", "SIGNALING", "STAGE_OUT"),
    *("REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"),
}
_SLURM_POLL_S = 10
_LARGEST_ARRAY = 1000
_LOCAL_MINUTES = 365 * 24 * 60


class _Requeued:
    """After a time limit or a pre-emption Slurm starts the job again, and its run resumes."""

    def __init__(self, work: Work) -> None:
        self.work = work

    def __call__(self, *arguments: Any) -> str:
        return self.work(*arguments)

    def checkpoint(self, *arguments: Any) -> Any:
        return submitit.helpers.DelayedSubmission(self, *arguments)


@dataclass(frozen=True)
class Executor:
    """`slurm` holds submitit's Slurm parameters, or is None for local processes."""

    logs: Path
    jobs: int | None = None
    slurm: Mapping[str, Any] | None = None

    @property
    def at_once(self) -> int:
        if self.slurm is not None:
            return self.jobs or 256
        return self.jobs or torch.cuda.device_count() or core_count()

    def each(self, work: Work, arguments: Sequence[Any]) -> Iterator[tuple[int, str]]:
        """Yields each job's position and failure, as it ends."""
        if sys.platform == "win32":
            raise SightbenchError(
                "Jobs are run by submitit, which needs Linux or macOS. On Windows, use WSL, or run "
                "one model after another with `sightbench train`, or a study without --jobs."
            )
        files.check_writable(self.logs / "log")
        running: dict[int, Any] = {}
        start = self._local if self.slurm is None else self._on_slurm
        starting = start(work, arguments, running)
        try:
            while next(starting, False) or running:
                ended = [position for position, job in running.items() if _has_ended(job)]
                for position in ended:
                    yield position, _failure(running.pop(position))
                if not ended:
                    time.sleep(0.2 if self.slurm is None else _SLURM_POLL_S)
        finally:
            for job in running.values():
                job.cancel(check=False)
                _remove_pickles(job)

    def _local(
        self, work: Work, arguments: Sequence[Any], running: dict[int, Any]
    ) -> Iterator[bool]:
        """Fills `running` as places come free, and yields while jobs are left to start."""
        executor = submitit.LocalExecutor(self.logs)
        executor.update_parameters(timeout_min=_LOCAL_MINUTES)
        places, gpus = min(self.at_once, len(arguments)), _gpus()
        occupants: dict[int, int] = {}
        for position, argument in enumerate(arguments):
            while len(running) >= places:
                yield True
            place = next(place for place in range(places) if occupants.get(place) not in running)
            occupants[place] = position
            threads = max(1, torch.get_num_threads() // places)
            gpu = gpus[place % len(gpus)] if gpus else None
            running[position] = executor.submit(work, argument, threads, gpu)

    def _on_slurm(
        self, work: Work, arguments: Sequence[Any], running: dict[int, Any]
    ) -> Iterator[bool]:
        """One array at a time, of a size that clusters allow by default."""
        if shutil.which("sbatch") is None:
            raise SightbenchError(
                "Slurm's sbatch is not on this machine. Run this on the cluster's login node, "
                "or leave out --slurm."
            )
        executor = submitit.SlurmExecutor(self.logs, max_num_timeout=30)
        settings = {**_SLURM_DEFAULTS, "array_parallelism": self.at_once, **(self.slurm or {})}
        for first in range(0, len(arguments), _LARGEST_ARRAY):
            while running:
                yield True
            array = arguments[first : first + _LARGEST_ARRAY]
            nothing = [None] * len(array)
            try:
                executor.update_parameters(**settings)
                jobs = executor.map_array(_Requeued(work), array, nothing, nothing)
            except (ValueError, submitit.core.utils.FailedJobError) as error:
                raise SightbenchError(
                    f"The jobs were not accepted. Check each --slurm-param. {error}"
                ) from error
            running.update(enumerate(jobs, first))


def _gpus() -> list[str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]


def _has_ended(job: Any) -> bool:
    """submitit takes every state that it does not know for the end of a job."""
    return job.done() and (job.paths.result_pickle.exists() or job.state not in _STILL_ALIVE)


def _failure(job: Any) -> str:
    try:
        return str(job.result())
    except submitit.core.utils.FailedJobError as error:
        trace = str(error).partition("\n----------------------\n")[2].partition("\n-----")[0]
        cause = trace.strip().rpartition("\n")[2]
        return f"{cause or 'It raised an error'}. See {job.paths.stderr}"
    except submitit.core.utils.UncompletedJobError:
        return f"Its process was killed, most often for lack of memory. See {job.paths.stderr}"
    finally:
        _remove_pickles(job)


def _remove_pickles(job: Any) -> None:
    """submitit hands a job over as a pickle. Only its logs are kept."""
    for path in (job.paths.submitted_pickle, job.paths.result_pickle):
        path.unlink(missing_ok=True)
