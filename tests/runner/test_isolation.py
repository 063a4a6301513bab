"""No answer depends on labels or scanpaths that its fold or regime should not have."""

import gc
import shutil
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import sightbench as sb
from sightbench.core import parallel
from sightbench.loaders.cvr.sources import Source
from sightbench.loaders.search.data import Item, SearchData
from sightbench.metrics.search.scanpaths import Scanpath

SMALL = {"samples": [2, 5], "test_size": 8, "val_size": 2, "skip_test_gen": True, "workers": 1}
ROWS, COLUMNS = np.mgrid[:24, :32]
IN_MODULE = []


def counter_kept_in(place):
    """A learner whose answer is the number of labels that it has ever been given, modulo 4."""
    in_closure = []

    class Counter:
        in_class = []

        def __init__(self):
            self.in_instance = []

        def seen(self):
            places = {"instance": self.in_instance, "class": self.in_class}
            return {**places, "module": IN_MODULE, "closure": in_closure}[place]

        def fit(self, train, validation):
            self.seen().extend(train.labels)

        def choose(self, panels, task):
            return np.tile(np.arange(4) == len(self.seen()) % 4, (len(panels), 1))

    return Counter()


def answers_by_regime(model, config="task_size", **options):
    table = sb.run(model, "cvr", config, **SMALL | options).tables["choices"]
    return table.groupby("train_size")["choice"].agg(set).to_dict()


@pytest.mark.parametrize("place", ["instance", "class", "module", "closure"])
def test_a_regime_has_its_own_labels_alone(place):
    model = counter_kept_in(place)
    assert answers_by_regime(model) == {2: {2}, 5: {1}}
    assert not model.seen()


def test_so_has_each_task_with_several_workers():
    assert answers_by_regime(counter_kept_in("class"), "elementary", workers=2) == {2: {2}, 5: {1}}


def test_where_no_fork_is_possible_a_model_file_travels_with_its_helpers(monkeypatch, tmp_path):
    (tmp_path / "script").mkdir()
    (tmp_path / "script/tally.py").write_text("raise RuntimeError('another folder')")
    (tmp_path / "script/settings_of_mine.py").write_text("class Extra: count = 0")
    (tmp_path / "tally.py").write_text("import threading; seen, lock = [], threading.Lock()")
    (tmp_path / "net.py").write_text(
        "import numpy as np, tally\n"
        "from settings_of_mine import Extra\n"
        "class Net:\n"
        "    def __init__(self): tally.seen.append('set before the run'); Extra.count = 1\n"
        "    def fit(self, train, validation): tally.seen.extend(train.labels)\n"
        "    def choose(self, panels, task):\n"
        "        return np.eye(4)[[(len(tally.seen) + Extra.count) % 4] * len(panels)]"
    )
    monkeypatch.syspath_prepend(tmp_path / "script")
    monkeypatch.setattr(parallel, "_can_fork", lambda: False)
    assert answers_by_regime(f"{tmp_path}/net.py:Net") == {2: {0}, 5: {3}}
    model = counter_kept_in("instance")
    model.lock = threading.Lock()
    with pytest.raises(sb.SightbenchError, match="cannot be sent there"):
        answers_by_regime(model)


def test_a_model_without_a_file_learns_after_torch_has_used_its_threads(python):
    code = """
import torch, sightbench as sb
torch.set_num_threads(2)
torch.nn.Conv2d(3, 8, 3)(torch.ones(8, 3, 64, 64)).sum().backward()
class Net:
    def fit(self, train, validation):
        torch.nn.Conv2d(3, 8, 3)(torch.ones(8, 3, 64, 64)).sum().backward()
        self.weight = torch.ones(1, requires_grad=True)
    def choose(self, panels, task):
        ink = (torch.from_numpy(panels).bitwise_not_() > 0).any(-1).sum((2, 3)).float()
        return (self.weight * (ink - ink.mean(1, keepdim=True)).abs()).bfloat16()
small = dict(samples=[2, 5], test_size=40, skip_test_gen=True)
print(sb.score(sb.run(Net(), "cvr", "task_size", **small)).scores["accuracy"].value)
"""
    assert float(python(code, timeout=600)) == 1


def test_no_fork_is_made_of_a_pool_of_threads():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        assert not parallel._can_fork()


def test_a_job_ends_without_waiting_for_what_the_model_started():
    def leave_a_thread(item):
        threading.Thread(target=threading.Event().wait, args=(3600,)).start()
        return item

    assert list(parallel.parallel_map(leave_a_thread, [7], isolated=True)) == [7]


def test_an_error_in_fit_reaches_the_user_with_its_place():
    class Broken:
        def fit(self, train, validation):
            raise KeyError("weights")

        def choose(self, panels, task): ...

    with pytest.raises(KeyError, match="weights") as raised:
        answers_by_regime(Broken())
    assert "in fit" in raised.value.__notes__[0]


def reachable(*roots):
    """Every object that can be reached from these, without going through a class or a module."""
    found, waiting = {}, list(roots)
    while waiting:
        each = waiting.pop()
        if id(each) not in found and not isinstance(each, type | types.ModuleType):
            found[id(each)] = each
            is_function = isinstance(each, types.FunctionType)
            waiting += (each.__closure__ or ()) if is_function else gc.get_referents(each)
    return found.values()


def test_training_problems_lead_to_no_further_label():
    class Curious:
        def fit(self, train, validation):
            sizes = [each.size for each in reachable(train) if isinstance(each, Source)]
            assert train.labels.base is None and max(sizes, default=0) <= len(train)

        def choose(self, panels, task):
            return np.tile(np.arange(4), (len(panels), 1))

    assert answers_by_regime(Curious()) == {2: {3}, 5: {3}}


class Near:
    """It opens no picture, and expects the next fixation near the last."""

    frame = (24, 32)

    def start(self, trial):
        self.id = trial.id

    def priority(self, fixations):
        x, y = fixations[-1]
        return np.exp(-np.hypot(COLUMNS - x, ROWS - y) / 4) + 0.01


def density(points):
    counts = np.zeros((24, 32))
    np.add.at(counts, tuple(np.array(points, int).reshape(-1, 2).T[::-1]), 1)
    return 0.01 + gaussian_filter(counts, 1.0)


@pytest.fixture
def readings(search_folder):
    def of(model):
        table = sb.run(model, "search", data_dir=search_folder).tables["fixations"]
        return table["probability"].to_numpy()

    return of


def test_a_trial_leads_to_neither_the_box_nor_a_scanpath(readings):
    class Curious(Near):
        def start(self, trial):
            assert trial.scene.shape == (96, 128)
            assert not [x for x in reachable(trial) if isinstance(x, Item | SearchData | Scanpath)]
            assert trial.box is trial.box_px is trial.others is None

        def fit(self, training_trials):
            self.start(training_trials[0].trial)

    assert readings(Curious()) == pytest.approx(readings(Near()))
    assert sb.run(Near(), "search", "arrays", images=1).tables["scanpaths"].size


class KnowsScenes(Near):
    """It remembers where people looked in the scenes that it was fitted on, outside itself."""

    looked = {}

    def key(self, trial):
        return trial.scene.tobytes()

    def fit(self, training_trials):
        for each in training_trials:
            self.looked[self.key(each.trial)] = np.concatenate(each.scanpaths)

    def start(self, trial):
        self.known = density(self.looked.get(self.key(trial), []))

    def priority(self, fixations):
        return super().priority(fixations) * self.known


def test_a_fold_knows_nothing_of_its_own_scenes(readings):
    assert readings(KnowsScenes()) == pytest.approx(readings(Near()))


def test_one_photograph_under_two_names_stays_in_one_fold(readings, search_folder):
    shutil.copy(search_folder / "images/room0.png", search_folder / "images/room1.png")
    assert readings(KnowsScenes()) == pytest.approx(readings(Near()))


def test_interiors_keeps_its_folds(reference):
    from sightbench.loaders.search.folder import read_folder
    from sightbench.runner.running import inspect_model
    from sightbench.tracks import get_track
    from sightbench.tracks.search.jobs import fold_jobs

    data = read_folder(reference / "search/data/Interiors")
    names = sorted(data.trials)
    jobs = fold_jobs(inspect_model(KnowsScenes(), get_track("search")), data, names, names)
    assert [job.shards for job in jobs.values()] == [names[::2], names[1::2]]


class Inhibits(Near):
    def priority(self, fixations):
        return super().priority(fixations) / density(fixations)


class RecurrentFromStart(Near):
    def start(self, trial):
        self.visited = []

    def priority(self, fixations):
        self.visited.append(fixations[-1])
        return super().priority(fixations) / density(self.visited)


class RecurrentFromFirstFixation(RecurrentFromStart):
    def priority(self, fixations):
        if len(fixations) == 1:
            self.visited = []
        return super().priority(fixations)


@pytest.mark.parametrize("kind", [RecurrentFromStart, RecurrentFromFirstFixation])
def test_a_recurrent_searcher_gets_the_score_of_its_stateless_form(readings, kind):
    assert readings(kind()) == pytest.approx(readings(Inhibits()))


class TracesPeople(Near):
    """What it keeps outlives `start`."""

    def __init__(self):
        self.seen = {}

    def priority(self, fixations):
        own = self.seen.setdefault(self.id, [])
        own.append(fixations[-1])
        return super().priority(fixations) * density(own)


class CompletesKnownPaths(Near):
    """It shows its memory only on a history that it has met, and ignores made-up ones."""

    def start(self, trial):
        self.after = {}

    def priority(self, fixations):
        if len(fixations) > 2 and fixations[0, 0] != 2:  # The made-up ones begin at the start.
            self.after[fixations[:-1].tobytes()] = fixations[-1]
        return super().priority(fixations) * density(self.after.get(fixations.tobytes(), []))


def test_a_memory_that_start_resets_gains_nothing(readings):
    assert readings(CompletesKnownPaths()) == pytest.approx(readings(Near()))


class NeverForgetsPaths(CompletesKnownPaths):
    def __init__(self):
        self.after = {}

    def start(self, trial):
        pass


def test_each_free_search_of_a_model_that_picks_its_fixations_starts_afresh():
    class Raster(Near):
        def start(self, trial):
            self.column = 0

        def next_fixation(self, fixations, rng):
            self.column += 1
            return self.column, 0

    table = sb.run(Raster(), "search", "arrays", images=1, samples=3).tables["scanpaths"]
    assert len({tuple(x) for x in table["x"]}) == 1 < len(table)


class LearnsFromEarlierScenes(Near):
    """Within a scene its maps never change."""

    def __init__(self):
        self.current, self.earlier, self.id = [], [], None

    def start(self, trial):
        if trial.id != self.id:
            self.id, self.earlier = trial.id, list(self.current)

    def priority(self, fixations):
        self.current.append(fixations[-1])
        return super().priority(fixations) * density(self.earlier)


@pytest.mark.parametrize("kind", [TracesPeople, NeverForgetsPaths, LearnsFromEarlierScenes])
def test_a_searcher_that_remembers_other_people_is_refused(readings, kind):
    with pytest.raises(sb.SightbenchError, match="depend on other people's scanpaths"):
        readings(kind())


def test_a_noisy_searcher_is_not_taken_for_one(readings):
    class Noisy(Near):
        def __init__(self):
            self.part = types.SimpleNamespace(rng=np.random.default_rng(1))

        def start(self, trial):
            self.noise = np.random.rand(24, 32)

        def priority(self, fixations):
            return self.noise + self.part.rng.random((24, 32))

    assert len(set(readings(Noisy()))) > 20


def test_a_searcher_may_change_its_inputs(readings):
    class Careful(RecurrentFromStart):
        def start(self, trial):
            super().start(trial)
            self.ink = (255 - trial.scene)[::4, ::4] + 1.0

        def priority(self, fixations):
            return super().priority(fixations.copy()) * self.ink

    class Careless(Careful):
        def start(self, trial):
            super().start(trial)
            trial.scene[:] = 0

        def priority(self, fixations):
            result = super().priority(fixations)
            fixations[:] = 0
            return result

    assert readings(Careless()) == pytest.approx(readings(Careful()))


@pytest.mark.parametrize("name", ["SharedAcrossFolds", "RemembersEarlierPeople"])
def test_the_reported_leaks_gain_nothing(reference, search_folder, name):
    class Plain(Near):
        def priority(self, fixations):
            x, y = fixations[-1]
            return np.exp(-np.hypot((COLUMNS - x) / 4, (ROWS - y) / 3)) + 0.01

    models = (f"{reference}/faults/search-leaks/models.py:{name}", Plain())
    results = [sb.score(sb.run(model, "search", data_dir=search_folder)) for model in models]
    assert results[0].scores["gain"].value == pytest.approx(results[1].scores["gain"].value)
