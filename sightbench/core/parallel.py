"""Worker processes: starting them, handing them work, and ending them at once."""

from __future__ import annotations

import enum
import inspect
import io
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from importlib import import_module
from multiprocessing.connection import wait
from typing import Any, TypeVar

import cloudpickle
import loky
import numpy as np
from loky.backend import get_context
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from sightbench.core.errors import SightbenchError
from sightbench.core.user_code import is_users

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Ended = tuple[int, Any, BaseException | None]
"""An item's position, and its outcome or its error."""

_AHEAD_PER_WORKER = 4
_PLAIN = (bool, int, float, str, list, dict, set, tuple, np.ndarray, type(None))


class WorkerDied(SightbenchError):
    """A process ended without an answer."""


class CannotSend(SightbenchError):
    """The work could not be pickled, or the new process could not load it."""

    def __str__(self) -> str:
        return (
            f"The model has to run in a new process, and cannot be sent there ({self.args[0]}). "
            "Open files, connections and devices inside its methods, not before."
        )


def core_count() -> int:
    """The cores that this process may use, container limits included."""
    return int(loky.cpu_count())


def holds_gpu() -> bool:
    """Whether tensors are on a GPU, where each worker would add a context and a copy of them."""
    if (torch := sys.modules.get("torch")) is None:
        return False
    on_mac = torch.backends.mps.is_available() and torch.mps.current_allocated_memory()
    return bool(on_mac or torch.cuda.memory_allocated())


def parallel_map(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    workers: int | None = None,
    *,
    isolated: bool = False,
) -> Iterator[Outcome]:
    """Yield `function(item)` in order, from `workers` processes (by default, one a core).

    `function` may be a closure. With `isolated`, every item has a process of its own, which starts
    from this one's state, so that none leaves a trace for the next.
    """
    workers = min(workers or core_count(), len(items))
    position = 0
    early: dict[int, tuple[Any, BaseException | None]] = {}
    if isolated or (workers > 1 and not multiprocessing.current_process().daemon):
        may_stay_here = () if isolated else (CannotSend,)
        ending = as_ended(function, items, workers, isolated)
        with suppress(*may_stay_here), closing(ending):
            for ended, outcome, error in ending:
                if isinstance(error, WorkerDied | SystemExit | KeyboardInterrupt):
                    raise error
                early[ended] = outcome, error
                while position in early:
                    outcome, error = early.pop(position)
                    if error is not None:
                        raise error
                    position += 1
                    yield outcome
    yield from map(function, items[position:])


def as_ended(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    workers: int,
    isolated: bool,
    gpus: Sequence[str] = (),
) -> Generator[Ended, None, None]:
    """Each item as it ends. Each worker sees only one of the `gpus`, and its share of the cores."""

    def work(position: int) -> Any:
        return function(items[position])

    sent = work if _can_fork() else _pack(work)
    if isolated and sent is work and (torch := sys.modules.get("torch")):
        torch.optim.SGD([torch.zeros(1)])  # Or each process would spend seconds on its imports.
    pool = [_Worker(sent, _environment(place, workers, gpus)) for place in range(workers)]
    waiting = deque(range(len(items)))
    busy: dict[_Worker, int] = {}

    def hand_out() -> None:
        # Workers stay close to the oldest item, so that few outcomes wait in memory for it.
        for worker in (each for each in pool if each not in busy):
            lead = waiting[0] - min(busy.values()) if waiting and busy else 0
            if waiting and (isolated or lead < _AHEAD_PER_WORKER * workers):
                busy[worker] = waiting.popleft()
                worker.begin(busy[worker])

    try:
        hand_out()
        while busy:
            ready = wait([worker.connection for worker in busy])[0]
            worker = next(each for each in busy if each.connection is ready)
            ended = busy.pop(worker), *worker.receive()
            if isolated:
                worker.end()
            hand_out()
            yield ended
    finally:
        for worker in pool:
            worker.end()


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


def _environment(place: int, workers: int, gpus: Sequence[str]) -> dict[str, str]:
    environment = {"CUDA_VISIBLE_DEVICES": gpus[place % len(gpus)]} if gpus else {}
    if workers > 1:
        allowed = os.environ.get("OMP_NUM_THREADS", "")
        threads = int(allowed) if allowed.isdecimal() else core_count()
        environment["OMP_NUM_THREADS"] = str(max(1, threads // workers))
    return environment


class _Worker:
    """One place in the pool. Its process starts when there is work, and leads a process group."""

    def __init__(self, work: Callable[[int], Any] | bytes, environment: Mapping[str, str]) -> None:
        self.work, self.environment = work, environment
        self.process: Any = None
        self.connection: Any = None

    def begin(self, position: int) -> None:
        if self.process is None:
            is_packed = isinstance(self.work, bytes)
            context = get_context("loky") if is_packed else multiprocessing.get_context("fork")
            self.connection, theirs = context.Pipe()
            arguments = (self.work, theirs, self.environment, os.getpid(), random.getstate())
            self.process = context.Process(target=_serve, args=arguments)
            # OpenMP's pool belongs to a thread, and hangs in a fork of the thread that used it.
            starter = threading.Thread(target=self.process.start)
            starter.start()
            starter.join()
            theirs.close()
        with suppress(OSError):  # If it has died, `receive` says so.
            self.connection.send(position)

    def receive(self) -> tuple[Any, BaseException | None]:
        try:
            return cloudpickle.loads(self.connection.recv_bytes())
        except (EOFError, OSError):
            self.end()
            return None, WorkerDied(
                "A worker process died, most often for lack of memory. Try fewer at once."
            )

    def end(self) -> None:
        """With whatever the model has started."""
        if self.process is not None and self.process.pid is not None:
            _kill_group(self.process.pid)
            self.process.terminate()
            self.process.join()
            self.connection.close()
        self.process = None


def _kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _serve(
    work: Any, connection: Any, environment: Mapping[str, str], parent: int, seeded: Any
) -> None:
    """A worker's life. Its environment is set before anything of torch is unpickled."""
    os.environ.update(environment)
    if sys.platform != "win32":
        os.setpgid(0, 0)
        # A child of the model's that held the pipe open would hide this process's death.
        os.register_at_fork(after_in_child=connection.close)
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    tqdm.set_lock(threading.RLock())  # Killed with the shared lock, it would block all the bars.
    random.setstate(seeded)  # Python reseeds it in a new process, which would undo a user's seed.
    function = None
    with suppress(EOFError, OSError):
        while True:
            position = connection.recv()
            try:
                function = function or _prepared(work, environment)
                message = cloudpickle.dumps((function(position), None))
            except BaseException as error:
                message = _packed_error(error)
            sys.stdout.flush()
            sys.stderr.flush()
            connection.send_bytes(message)
    _kill_group(os.getpid())


def _leave_with(parent: int) -> None:
    """A worker whose parent was killed would otherwise go on for ever."""
    while os.getppid() == parent:
        time.sleep(1)
    _kill_group(os.getpid())


def _prepared(work: Any, environment: Mapping[str, str]) -> Callable[[int], Any]:
    function = _unpack(work) if isinstance(work, bytes) else work
    if threads := int(environment.get("OMP_NUM_THREADS", 0)):
        threadpool_limits(threads)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)
    return function


def _packed_error(error: BaseException) -> bytes:
    trace = "".join(traceback.format_exception(error))
    error.add_note(f"In the worker process:\n{trace}")
    try:
        cloudpickle.loads(message := cloudpickle.dumps((None, error)))
    except Exception:
        message = cloudpickle.dumps((None, RuntimeError(trace)))
    return bytes(message)


class _Pickler(cloudpickle.Pickler):
    """It notes the modules of all the code that it meets."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        self.modules.add(_module_of(value))
        return super().reducer_override(value)


def _pack(value: object) -> bytes:
    """An import would lose what was set after it, as in `helper.SIGN = -1`, so that goes along."""
    pickler = _Pickler(file := io.BytesIO())
    try:
        pickler.dump((value, []))
    except Exception as error:  # Any object may refuse to be pickled, in any way.
        raise CannotSend(str(error)) from error
    settings = [each for name in _imported(pickler.modules) for each in _settings(name)]
    body = cloudpickle.dumps((value, settings)) if settings else file.getvalue()
    finders = [finder for finder in sys.meta_path if hasattr(finder, "goes_to_workers")]
    return bytes(cloudpickle.dumps((finders, body)))


def _unpack(packed: bytes) -> Any:
    _, body = cloudpickle.loads(packed)  # A finder installs itself as it is unpickled.
    try:
        value, settings = cloudpickle.loads(body)
    except (ImportError, AttributeError) as error:  # A class may exist only in the parent.
        raise CannotSend(str(error)) from error
    for module, owner, name, held in settings:
        holder = import_module(module)
        setattr(getattr(holder, owner) if owner else holder, name, held)
    return value


def _module_of(value: Any) -> str:
    if inspect.ismodule(value):
        return value.__name__
    return str(
        (value if inspect.isclass(value) or inspect.isfunction(value) else type(value)).__module__
    )


def _imported(names: set[str]) -> set[str]:
    """The user's modules among these and those that they hold. The new process imports them."""
    found, waiting = set(), list(names)
    while waiting:
        name = waiting.pop()
        loader = getattr(sys.modules.get(name), "__loader__", None)
        if name not in found and name != "__main__" and loader and is_users(name):
            found.add(name)
            waiting += map(_module_of, list(vars(sys.modules[name]).values()))
    return found


def _settings(module: str) -> list[tuple[str, str, str, Any]]:
    """(module, class or "", name, value) for a module's data, and its classes' plain attributes."""
    settings = []
    for name, value in list(vars(sys.modules[module]).items()):
        if (
            inspect.isclass(value)
            and value.__module__ == module
            and not issubclass(value, enum.Enum)
        ):
            own = [(k, v) for k, v in vars(value).items() if k[0] != "_" and isinstance(v, _PLAIN)]
            settings += [(module, name, *each) for each in own]
        elif not (name.startswith(("__", "@")) or _is_code(value)):
            settings.append((module, "", name, value))
    return [each for each in settings if _can_travel(each)]


def _is_code(value: object) -> bool:
    return inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value)


def _can_travel(value: object) -> bool:
    """A lock or an open file cannot, and the import makes a new one."""
    with suppress(Exception):
        return bool(cloudpickle.dumps(value))
    return False
