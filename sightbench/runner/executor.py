"""The jobs of a study or a grid, each in a process of its own: on this machine or on Slurm."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from sightbench.core import files
from sightbench.core.errors import SightbenchError, needing_packages, refusing_exit
from sightbench.core.parallel import WorkerDied, as_ended, core_count

with needing_packages("Running several jobs"):
    import submitit

    from sightbench.adapters.devices import visible_gpus

Outcome = TypeVar("Outcome")

_SLURM_DEFAULTS = {"time": 1440, "gpus_per_node": 1, "cpus_per_task": 4, "job_name": "sightbench"}
_STILL_ALIVE = {
    *("CONFIGURING", "SUSPENDED", "STOPPED", "RESIZING", "SIGNALING", "STAGE_OUT"),
    *("REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"),
}
_SLURM_POLL_S = 10
_SLURM_AT_ONCE = 256
_LARGEST_ARRAY = 1000
_KILLED = "Its process was killed, most often for lack of memory."


@dataclass(frozen=True)
class Executor:
    """`slurm` is True or submitit's Slurm parameters. Otherwise the jobs run here."""

    logs: Path
    jobs: int | None = None
    slurm: bool | Mapping[str, Any] = False

    def each(
        self, jobs: Sequence[Callable[[], Outcome]]
    ) -> Iterator[tuple[int, Outcome | SightbenchError]]:
        """Each job's position as it ends, with its outcome or with what went wrong."""
        files.check_writable(self.logs / "log")
        self.logs.mkdir(parents=True, exist_ok=True)
        attempts = [_Attempt(job) for job in jobs]
        return self._here(attempts) if self.slurm is False else self._on_slurm(attempts)

    def _here(self, attempts: Sequence[_Attempt[Any]]) -> Iterator[tuple[int, Any]]:
        token, gpus = secrets.token_hex(4), visible_gpus()
        logs = [self.logs / f"{token}-{position}.log" for position in range(len(attempts))]

        def logged(position: int) -> Any:
            sys.stdout = sys.stderr = logs[position].open("w", buffering=1, encoding="utf-8")
            for stream in (1, 2):
                os.dup2(sys.stderr.fileno(), stream)
            return attempts[position](logs[position])

        places = min(self.jobs or len(gpus) or core_count(), len(attempts))
        for position, outcome, error in as_ended(logged, range(len(attempts)), places, True, gpus):
            if error is not None and not isinstance(error, WorkerDied):
                raise error
            yield position, SightbenchError(f"{_KILLED} See {logs[position]}") if error else outcome

    def _on_slurm(self, attempts: Sequence[_Attempt[Any]]) -> Iterator[tuple[int, Any]]:
        """One array at a time, of a size that clusters allow by default."""
        if shutil.which("sbatch") is None:
            raise SightbenchError(
                "Slurm's sbatch is not on this machine. Run this on the cluster's login node, "
                "or leave out --slurm."
            )
        executor = submitit.SlurmExecutor(self.logs, max_num_timeout=30)
        settings = {**_SLURM_DEFAULTS, "array_parallelism": self.jobs or _SLURM_AT_ONCE}
        settings |= self.slurm if isinstance(self.slurm, Mapping) else {}
        for first in range(0, len(attempts), _LARGEST_ARRAY):
            try:
                executor.update_parameters(**settings)
                array = executor.submit_array(attempts[first : first + _LARGEST_ARRAY])
            except (ValueError, submitit.core.utils.FailedJobError) as error:
                raise SightbenchError(
                    f"The jobs were not accepted. Check each --slurm-param. {error}"
                ) from error
            running = dict(enumerate(array, first))
            try:
                while running:
                    time.sleep(_SLURM_POLL_S)
                    for position in [own for own, job in running.items() if _has_ended(job)]:
                        yield position, _outcome_of(running.pop(position))
            finally:
                for job in running.values():
                    job.cancel(check=False)
                    _remove_pickles(job)


@dataclass(frozen=True)
class _Attempt(Generic[Outcome]):
    """A job that gives its failure as a message, and leaves the traceback in its log."""

    job: Callable[[], Outcome]

    def __call__(self, log: Path | str = "its log") -> Outcome | SightbenchError:
        try:
            with refusing_exit("The model"):
                return self.job()
        except SightbenchError as error:
            return SightbenchError(str(error))
        except Exception as error:
            traceback.print_exc()
            return SightbenchError(f"{type(error).__name__}: {error}. See {log}")

    def checkpoint(self) -> Any:
        """After a time limit or a pre-emption Slurm starts the job again, and its run resumes."""
        return submitit.helpers.DelayedSubmission(self)


def _has_ended(job: Any) -> bool:
    """submitit takes every state that it does not know for the end of a job."""
    return job.done() and (job.paths.result_pickle.exists() or job.state not in _STILL_ALIVE)


def _outcome_of(job: Any) -> Any:
    try:
        return job.result()
    except submitit.core.utils.FailedJobError:
        return SightbenchError(f"It could not be started. See {job.paths.stderr}")
    except submitit.core.utils.UncompletedJobError:
        return SightbenchError(f"{_KILLED} See {job.paths.stderr}")
    finally:
        _remove_pickles(job)


def _remove_pickles(job: Any) -> None:
    """submitit hands a job over as a pickle. Only its logs are kept."""
    for path in (job.paths.submitted_pickle, job.paths.result_pickle):
        path.unlink(missing_ok=True)
