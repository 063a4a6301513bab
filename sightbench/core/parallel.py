"""An ordered map over worker processes."""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import loky
from threadpoolctl import threadpool_limits

from sightbench.core import pickling
from sightbench.core.errors import SightbenchError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_WAITING_PER_WORKER = 4
_work: Any = None


def core_count() -> int:
    """The cores that this process may use, container limits included."""
    return int(loky.cpu_count())


def parallel_map(
    function: Callable[[Item], Outcome], items: Sequence[Item], workers: int | None = None
) -> Iterator[Outcome]:
    """Yield `function(item)` in order, from `workers` processes (by default, one a core).

    `function` may be a closure, and reaches each worker once. Few outcomes wait in memory.
    """
    workers = min(workers or core_count(), len(items))
    pool = _pool(function, workers) if workers > 1 else None
    if pool is None:
        yield from map(function, items)
        return
    waiting: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(_call, item))
            if len(waiting) >= _WAITING_PER_WORKER * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor as error:
        raise SightbenchError(
            "A worker process died, most often for lack of memory. Try again with --workers 1."
        ) from error
    finally:
        for future in waiting:
            future.cancel()
        pool.shutdown()


def _pool(function: Callable[[Any], Any], workers: int) -> Executor | None:
    """Worker processes, or None where the work has to stay in this one."""
    if multiprocessing.current_process().daemon:
        return None
    if _can_fork():
        context = multiprocessing.get_context("fork")
        return ProcessPoolExecutor(workers, context, _adopt, (function, os.getpid()))
    try:
        packed = pickling.pack(function)
    except Exception:  # A user's model may hold a socket, a lock or a device handle.
        return None
    pool = loky.ProcessPoolExecutor(workers, initializer=_adopt, initargs=(packed, os.getpid()))
    if pool.submit(_has_work).result():
        return pool
    pool.shutdown()
    return None


def _can_fork() -> bool:
    """Forking starts at once, but a server's threads and those of these libraries don't survive."""
    threaded = {"torch", "jax", "tensorflow"} & sys.modules.keys()
    on_main_thread = threading.current_thread() is threading.main_thread()
    return sys.platform == "linux" and on_main_thread and not threaded


def _adopt(function: Callable[[Any], Any] | bytes, parent: int) -> None:
    global _work
    with suppress(ImportError, AttributeError):  # Its class may exist only in the parent.
        _work = pickling.unpack(function) if isinstance(function, bytes) else function
    threadpool_limits(1)
    leave_with(parent)


def leave_with(parent: int) -> None:
    """A worker whose parent was killed would otherwise go on for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _has_work() -> bool:
    return _work is not None


def _call(item: Any) -> Any:
    return _work(item)
