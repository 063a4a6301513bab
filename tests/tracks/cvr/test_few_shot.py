"""The main config, and what its result says."""

import csv

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sightbench as sb
from sightbench.core.models import ModelInfo
from sightbench.loaders.cvr.registry import TASK_NAMES, get_task
from sightbench.tracks import get_track
from sightbench.tracks.cvr import data
from sightbench.tracks.cvr.declarations import CvrProtocol
from sightbench.tracks.cvr.submissions import answers, make_submission

TRACK = get_track("cvr")
RIGHT = dict(zip(TASK_NAMES, np.random.default_rng(0).integers(20, 101, 103), strict=True))


def answered(tasks=TASK_NAMES, train_size=20, config="few_shot"):
    """A submission with the first `RIGHT[task]` answers right. No picture is drawn."""
    selection = TRACK.select(config)
    rows = [
        answers(each, train_size, (each.labels() + (np.arange(each.size) >= RIGHT[each.task])) % 4)
        for each in data.sources(selection, tasks=tasks)
    ]
    protocol = CvrProtocol(training="individual" if train_size else "none")
    return make_submission(ModelInfo(name="known"), selection, protocol, rows)


@pytest.fixture(scope="module")
def result():
    return sb.score(answered())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two tasks in the original's layout, with more problems than few_shot takes."""
    root = tmp_path_factory.mktemp("cvr")
    sizes = {"train_size": 22, "val_size": 2, "test_size": 102, "test_gen_size": 8, "workers": 1}
    tasks = ("task_pos", "task_size")
    data.write_original(
        [TRACK.select(t, s, None, sizes) for t in tasks for s in TRACK.splits], root
    )
    return root


def test_few_shot_is_the_start_of_each_split_and_has_no_validation():
    splits = sb.load_dataset("cvr", streaming=True)
    assert list(splits) == ["train", "test", "test_gen"]
    for split, size in {"train": 20, "test": 100, "test_gen": 100}.items():
        few, whole = (data.sources(TRACK.select(name, split)) for name in (None, "all"))
        assert [each.ids() for each in few] == [each.ids()[:size] for each in whole[:103]]
    with pytest.raises(sb.SightbenchError, match="validation"):
        sb.load_dataset("cvr", "few_shot", split="val")


def test_a_folder_is_cut_to_few_shots_sizes_and_exports(folder, cli, tmp_path):
    words = ["--config", "few_shot", "--data-dir", folder, "--out", tmp_path, "--workers", 1]
    done = cli("export", "cvr", *words)
    assert done.returncode == 0, done.stderr
    sizes = {p.stem: len(pd.read_parquet(p)) for p in tmp_path.glob("few_shot/*.parquet")}
    assert sizes == {"train": 40, "test": 200, "test_gen": 16}


class Counter:
    """Says what it was given."""

    engineered = True

    def fit(self, train, validation):
        self.given = (len(train), len(validation), len(list(validation.batches())))
        assert validation.panels([]).shape[:2] == (0, 4) and validation.labels.shape == (0,)

    def choose(self, panels, task):
        return np.zeros((len(panels), 4))

    def explain(self, task):
        return f"{task} {self.given}"


def test_a_learner_gets_twenty_examples_and_its_rule_is_kept(folder, tmp_path):
    sb.run(Counter(), "cvr", data_dir=folder, workers=1).save(tmp_path / "a.sub")
    result = sb.score(tmp_path / "a.sub", data_dir=folder)
    assert result.tables["rules"]["rule"].tolist() == [
        "task_pos (20, 0, 0)",
        "task_size (20, 0, 0)",
    ]
    assert result.board.ranked_by == "accuracy" and "engineered" in result.unranked
    assert TRACK.training(result.manifest)["Weights"] == "engineered"
    with pytest.raises(sb.SightbenchError, match="no validation set"):
        sb.run(Counter(), "cvr", data_dir=folder, val_size=2)


def test_an_explain_for_another_purpose_is_not_called(folder):
    class Attributing(Counter):
        def explain(self, image):
            raise AssertionError

    tables = sb.run(Attributing(), "cvr", data_dir=folder, quick=True, workers=1).tables
    assert {name: len(table) for name, table in tables.items()} == {"choices": 20}


@pytest.mark.parametrize("asked", [{}, {"test_gen": True}, {"test_gen_size": 2}])
def test_test_gen_is_answered_only_on_request(folder, asked):
    result = sb.score(sb.run("chance", "cvr", data_dir=folder, workers=1, **asked))
    assert ("test_gen" in result.scores) == bool(asked) and result.unranked is None


@pytest.mark.parametrize(
    ("options", "asked"),
    [({"test_size": 5}, 10), ({"test_size": 5, "test_gen_size": 2}, 7), ({"test_size": 20}, 28)],
)
def test_a_short_test_shortens_test_gen(folder, options, asked):
    class Paid:
        def before_run(self, questions):
            self.announced = questions

        def choose(self, panels, task):
            return np.zeros((len(panels), 4))

    model = Paid()
    submission = sb.run(model, "cvr", "task_pos", data_dir=folder, workers=1, **options)
    assert len(submission.tables["choices"]) == model.announced == asked
    assert "test_gen" in sb.score(submission).scores


def test_only_entries_within_the_budget_share_the_board(result):
    untrained, more = (sb.score(answered(train_size=size)) for size in (0, 21))
    assert (untrained.board, untrained.unranked, result.unranked) == (result.board, None, None)
    assert more.board.variant != result.board.variant and "allows 20" in more.unranked
    assert not result.board.admits(more.board)


def test_people_stand_beside_the_model_on_their_own_tasks(result, reference):
    with (reference / "cvr" / "human-accuracy.csv").open() as file:
        people = {row["task_name"]: float(row["mean_accuracy"]) for row in csv.DictReader(file)}
    model = [RIGHT[task] / 100 for task in people]
    assert result.scores["accuracy_human_tasks"].value == pytest.approx(np.mean(model))
    expected = stats.pearsonr(model, list(people.values())).statistic
    assert result.scores["difficulty_r"].value == pytest.approx(expected)
    composed = result.tables["groups"].set_index("group").loc["composed"]
    assert (composed["human_tasks"], round(composed["human"], 3)) == (36, 0.740)


def test_a_human_value_never_stands_beside_a_score_on_other_tasks(result):
    human = {name: round(score.value, 3) for name, score in result.human.items()}
    assert human == {"accuracy_human_tasks": 0.787, "accuracy_elementary": 0.976}
    one = sb.score(answered(["task_rot"], 0, "elementary"))
    assert {name: score.value for name, score in one.human.items()} == {"accuracy": 0.9167}


def test_each_group_is_the_mean_of_its_tasks(result):
    groups = {
        "accuracy": TASK_NAMES,
        "accuracy_elementary": TASK_NAMES[:9],
        "accuracy_composed": TASK_NAMES[9:],
        "relation_colour": [name for name in TASK_NAMES if "_col" in name],
        "relation_flip": [name for name in TASK_NAMES if "flip" in get_task(name).relations],
    }
    for name, tasks in groups.items():
        score, shares = result.scores[name], np.array([RIGHT[task] / 100 for task in tasks])
        assert (score.value, score.n) == (pytest.approx(shares.mean()), 100 * len(tasks))
        error = np.sqrt((shares * (1 - shares) / 100).sum()) / len(tasks)
        assert score.high - score.low == pytest.approx(2 * 1.96 * error, rel=0.12)
    assert result.scores.keys() <= TRACK.glossary.keys()


def test_figures_show_the_groups_and_the_tasks(result):
    whole, shared = sb.plot(result).axes
    table = result.tables["groups"]
    assert list(whole.lines[0].get_xdata()) == table["accuracy"].tolist()
    assert list(shared.lines[2].get_xdata()) == table["human"].tolist()
    composed, elementary = sb.plot(result, "people").axes[0].lines[:2]
    assert (len(composed.get_xdata()), len(elementary.get_xdata())) == (36, 9)
    assert (elementary.get_xdata()[0], elementary.get_ydata()[0]) in {
        (row.human, row.accuracy) for row in result.tables["tasks"].itertuples()
    }
