import os
import sys
import threading
import types

import pytest

from sightbench import SightbenchError
from sightbench.core import parallel


def test_workers_keep_the_order():
    done = list(parallel.parallel_map(lambda n: (n, os.getpid()), range(50), 2))
    processes = {process for _, process in done}
    assert [n for n, _ in done] == list(range(50))
    assert len(processes) == 2 and os.getpid() not in processes


def test_a_worker_has_its_gpu_before_its_work_is_unpickled(monkeypatch):
    class SeenOnArrival:
        def __reduce__(self):
            return os.getenv, ("CUDA_VISIBLE_DEVICES",)

    monkeypatch.setattr(parallel, "_can_fork", lambda: False)
    ended = parallel.as_ended(str, [SeenOnArrival()] * 2, 2, isolated=True, gpus=["3", "5"])
    assert sorted(ended) == [(0, "3", None), (1, "5", None)]


def test_spawned_workers_take_closures_and_pass_errors_on(monkeypatch):
    monkeypatch.setattr(parallel, "_can_fork", lambda: False)
    limit = 3

    def work(number):
        if number == limit:
            raise SightbenchError("three")
        return number, os.getpid()

    outcomes = parallel.parallel_map(work, range(6), 2)
    first = [next(outcomes) for _ in range(limit)]
    assert [number for number, _ in first] == [0, 1, 2]
    assert os.getpid() not in {process for _, process in first}
    with pytest.raises(SightbenchError, match="three"):
        next(outcomes)


def test_work_that_cannot_travel_stays_here(monkeypatch):
    monkeypatch.setattr(parallel, "_can_fork", lambda: False)
    lock = threading.Lock()
    assert list(parallel.parallel_map(lambda _: lock.locked(), range(2), 2)) == [False, False]


def test_work_that_cannot_arrive_stays_here(monkeypatch):
    monkeypatch.setattr(parallel, "_can_fork", lambda: False)
    module = types.ModuleType("only_in_this_process")
    exec("import os\ndef process(_): return os.getpid()", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert list(parallel.parallel_map(module.process, range(2), 2)) == [os.getpid()] * 2
