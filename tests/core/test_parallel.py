import os
import sys
import threading
import types

import pytest

from sightbench import SightbenchError
from sightbench.core import parallel
from sightbench.core.options import Options, Selection
from sightbench.core.resuming import run_pieces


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


class Weighted:
    def __init__(self, weight, stop_at=None):
        self.weight, self.stop_at, self.seen = weight, stop_at, []

    def work(self, piece):
        if piece == self.stop_at:
            raise KeyboardInterrupt
        self.seen.append(piece)
        return piece * self.weight

    def run(self):
        selection = Selection("config", "test", None, Options())
        return run_pieces(self, self.work, "abcd", selection=selection, data_key="", unit="piece")


def test_an_interrupted_run_resumes():
    with pytest.raises(KeyboardInterrupt):
        Weighted(1, stop_at="d").run()
    resumed = Weighted(1)
    assert resumed.run() == list("abcd")
    assert resumed.seen == ["a", "d"]


def test_a_model_with_new_weights_starts_afresh():
    with pytest.raises(KeyboardInterrupt):
        Weighted(1, stop_at="d").run()
    assert Weighted(2).run() == ["aa", "bb", "cc", "dd"]
