import os
import sys
import threading
import types

import pytest

from sightbench import SightbenchError
from sightbench.core import parallel


def test_forked_workers_keep_the_order(python):
    code = (
        "import os; from sightbench.core.parallel import parallel_map;"
        "done = list(parallel_map(lambda n: (n, os.getpid()), range(50), 2));"
        "print([n for n, _ in done] == list(range(50)), os.getpid() in {p for _, p in done})"
    )
    assert python(code).split() == ["True", "False"]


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
