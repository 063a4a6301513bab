"""What is recorded of a model: its seed group, its own folder, and none of its secrets."""

import dataclasses
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sightbench as sb
from sightbench.core import files
from sightbench.core.models import describe

SMALL = {"config": "task_size", "test_size": 8, "skip_test_gen": True}
FILE = """
import numpy as np
class Model:
    def __init__(self, seed=0, gain=1, api_key=None): self.seed = seed
    def choose(self, panels, task):
        return np.random.default_rng([self.seed, {}]).random((len(panels), 4))
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate("ab"):
        Path(f"{name}.py").write_text(FILE.format(number))


class Always:
    def __init__(self, panel):
        self.panel = panel

    def choose(self, panels, task):
        return np.eye(4)[[self.panel] * len(panels)]


def answered(submission):
    return set(submission.tables["choices"]["choice"])


@pytest.mark.parametrize("jobs", [1, 2])
def test_two_instances_of_one_class_keep_their_own_results(jobs):
    cards = sb.study([Always(1), Always(2)], out="study", jobs=jobs, **SMALL)
    assert [answered(card.submissions["cvr"]) for card in cards] == [{1}, {2}]
    sb.study([Always(3)], out="study", **SMALL)
    saved = [answered(sb.load_submission(path)) for path in Path("study").glob("*/cvr.sub")]
    assert sorted(saved, key=min) == [{1}, {2}, {3}]


def group_of(card):
    return card["cvr"].manifest.model.seed_group


def test_seeds_share_a_group_only_by_their_source_their_call_or_their_name():
    def group(source, name=None, **parameters):
        return group_of(sb.evaluate(sb.load_model(source, **parameters), name=name, **SMALL))

    first = group("a.py:Model", seed=0)
    assert first and first == group("./a.py:Model", seed=1)
    assert first not in (group("b.py:Model", seed=1), group("a.py:Model", seed=1, gain=2))
    assert group("a.py:Model") is None
    assert group("a.py:Model", "mine", seed=0) == group("b.py:Model", "mine", seed=1) != first
    groups = [group_of(c) for c in sb.study(["a.py:Model", "b.py:Model"], seeds=[0, 1], **SMALL)]
    assert groups[0] == groups[1] != groups[2] == groups[3] and all(groups)


SECRET = "Zq81-not-for-you"


@dataclasses.dataclass
class Remote:
    api_key: str = SECRET
    address: str = f"https://me:{SECRET}@example.org/v1?sig={SECRET}"
    headers: dict = dataclasses.field(default_factory=lambda: {"Authorization": SECRET})
    weights_key: str = "ema"
    max_tokens: int = 5

    def start(self, trial):
        self.notes = [f"Asked with {self.api_key}."]

    def priority(self, fixations):
        return np.ones((3, 4))


def test_no_secret_reaches_a_submission_or_a_journal(search_folder):
    class Stops(Remote):
        def start(self, trial):
            super().start(trial)
            if trial.id == "room3.png":
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sb.run(Stops(), data_dir=search_folder)
    journal = "".join(path.read_text() for path in files.home().rglob("*.jsonl"))
    assert "Asked with" in journal and SECRET not in journal
    sb.run(Remote(), data_dir=search_folder).save("mine.sub")
    assert SECRET.encode() not in zipfile.ZipFile("mine.sub").read("manifest.json")
    assert sb.load_submission("mine.sub").manifest.model.parameters == {
        "address": "https://example.org/v1?sig=[hidden]",
        "headers": {},
        "weights_key": "ema",
        "max_tokens": 5,
    }


def test_a_parameter_that_is_left_out_still_tells_outputs_apart(cli):
    small = ["--track", "cvr", "--config", "task_size", "--test-size", 8, "--skip-test-gen"]
    for extra in ([], ["--param", f"api_key={SECRET}"]):
        assert cli("run", "a.py:Model", *small, *extra).returncode == 0
    paths = list(Path().glob("*.sub"))
    assert [sb.load_submission(path).manifest.model.parameters for path in paths] == [{}, {}]
    assert SECRET[:4] not in str(paths)


NAMES = ["api_key", "apiKey", "X-Api-Key", "HF_TOKEN", "token", "db_password", "client_secret"]
PLACES = [
    lambda name, secret: {"parameters": {name: secret}},
    lambda name, secret: {"parameters": {"client": [{name: secret}]}},
    lambda name, secret: {"parameters": {"url": f"postgres://me:{secret}@example.org/db"}},
    lambda name, secret: {"parameters": {"url": f"https://example.org/?a=1&{name}={secret}"}},
    lambda name, secret: {"notes": f"Settings: {name}={secret}, and no more."},
    lambda name, secret: {"notes": f'{{"{name}": "{secret}"}}'},
    lambda name, secret: {"notes": f"Sent as Bearer {secret}"},
    lambda name, secret: {"trained_on": f"Fetched with {secret}", f"_{name}": secret},
]


@given(
    st.sampled_from(NAMES), st.sampled_from(PLACES), st.from_regex(r"Z9[\w-]{8,20}", fullmatch=True)
)
def test_a_secret_is_left_out_wherever_it_stands(name, place, secret):
    assert secret not in repr(describe(type("Model", (), place(name, secret))()))


def test_one_from_the_environment_too_and_all_else_stays(monkeypatch):
    monkeypatch.setenv("SOME_SERVICE_TOKEN", SECRET)
    kept = {"monkey": "M1", "cls_token": "first", "use_token": True, "pool": "token", "keys": 4}
    notes = ("The key: colour.", "By one author: see https://example.org/forum?id=x7.")
    info = describe(type("Model", (), {"parameters": kept, "notes": (*notes, SECRET)})())
    assert (info.parameters, info.notes) == (kept, (*notes, "[hidden]"))


def test_a_module_with_its_own_methods_runs_as_a_copy_in_evaluation_mode():
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.drop = torch.nn.BatchNorm1d(4), torch.nn.Dropout(0.9)
            self.bias = torch.nn.Parameter(torch.tensor([0.0, 0.0, 1.0, 0.0]))

        def choose(self, panels, task):
            return self.drop(self.norm(torch.ones(len(panels), 4)) + self.bias)

    class Learner(Net):
        def fit(self, train, validation):
            assert self.training
            self.bias[3].backward()
            torch.optim.SGD([self.bias], lr=2, maximize=True).step()

    class LearnsElsewhere(Net):
        def fit(self, training_trials): ...
        def start(self, trial): ...
        def priority(self, fixations): ...

    for net, panel in ((Net(), 2), (Learner(), 3), (LearnsElsewhere(), 2)):
        assert answered(sb.run(net, "cvr", **SMALL, samples=[2], val_size=2)) == {panel}
        assert net.training and net.norm.num_batches_tracked == 0 and net.bias[3] == 0
