"""A map in which every item has a process of its own, so that none leaves a trace for the next."""

from __future__ import annotations

import multiprocessing
import os
import random
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any

import cloudpickle
from loky.backend import get_context
from threadpoolctl import threadpool_limits

from sightbench.core import pickling
from sightbench.core.errors import SightbenchError
from sightbench.core.parallel import leave_with

_CANNOT_COPY = (
    "A model that learns is fitted in a new process for each training set, and this one cannot be "
    "sent there ({}). Open files, connections and devices inside its methods, not before."
)


def isolated_map(
    function: Callable[[Any], Any], items: Sequence[Any], workers: int
) -> Iterator[Any]:
    """Yield `function(item)` as each finishes. Every call starts from this process's state."""
    work: Callable[[Any], Any] | bytes = function
    context: Any = get_context("loky")
    if _can_fork():
        context = multiprocessing.get_context("fork")
        if torch := sys.modules.get("torch"):  # Its first optimiser takes seconds of imports.
            torch.optim.SGD([torch.zeros(1)])
    else:
        try:
            work = pickling.pack(function)
        except Exception as error:  # Any object may refuse to be pickled, in any way.
            raise SightbenchError(_CANNOT_COPY.format(error)) from error
    threads = 1 if workers > 1 else None
    waiting = list(reversed(items))
    running: dict[Any, Any] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                receiver, sender = context.Pipe(duplex=False)
                arguments = (work, waiting.pop(), sender, threads, os.getpid(), random.getstate())
                running[receiver] = context.Process(target=_call, args=arguments)
                # OpenMP's pool belongs to a thread, and hangs in a fork of the thread that used it.
                starter = threading.Thread(target=running[receiver].start)
                starter.start()
                starter.join()
                sender.close()
            for receiver in wait(list(running)):
                outcome = _received(receiver)
                running.pop(receiver).join()
                yield outcome
    finally:
        for process in running.values():
            process.terminate()
            process.join()


def _can_fork() -> bool:
    """A fork starts at once, but has no GPU, and none of the threads that a pool has started."""
    threads = [t for t in threading.enumerate() if not t.daemon and "IPython" not in str(type(t))]
    torch = sys.modules.get("torch")
    return (
        sys.platform == "linux"
        and threads == [threading.current_thread()]
        and not {"jax", "tensorflow"} & sys.modules.keys()
        and not (torch and torch.cuda.is_available())
    )


def _received(receiver: Any) -> Any:
    try:
        with receiver:
            failed, outcome = cloudpickle.loads(receiver.recv_bytes())
    except EOFError:
        raise SightbenchError(
            "The process that fitted the model died, most often for lack of memory."
        ) from None
    if failed:
        raise outcome
    return outcome


def _call(work: Any, item: Any, sender: Any, threads: int | None, parent: int, state: Any) -> None:
    leave_with(parent)
    random.setstate(state)  # Python reseeds it in a new process, which would undo a user's seed.
    try:
        function = pickling.unpack(work) if isinstance(work, bytes) else work
        with threadpool_limits(threads):
            message = cloudpickle.dumps((False, function(item)))
    except BaseException as error:
        trace = traceback.format_exc()
        error.add_note(f"In the model's own process:\n{trace}")
        try:
            cloudpickle.loads(message := cloudpickle.dumps((True, error)))
        except Exception:
            message = cloudpickle.dumps((True, RuntimeError(trace)))
    sys.stdout.flush()
    sys.stderr.flush()
    for worker in multiprocessing.active_children():  # An orderly exit would wait for idle pools.
        worker.terminate()
    sender.send_bytes(message)
    os._exit(0)
