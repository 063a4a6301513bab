import dataclasses

import numpy as np
import pandas as pd
import pytest

import sightbench as sb
from sightbench.metrics.cvr import REGIMES

SIZES = {"test_size": 40, "test_gen_size": 20}


@pytest.fixture(scope="module")
def key():
    data = sb.load_dataset("cvr", "task_pos", split="test", **SIZES)
    return pd.DataFrame({"id": data["id"][:], "choice": data["label"][:], "train_size": 0})


def score_table(tmp_path, table, **options):
    table.to_csv(tmp_path / "mine.csv", index=False)
    return sb.score(tmp_path / "mine.csv", "cvr", "task_pos", **SIZES | options)


def test_the_answer_key_scores_one(tmp_path, key):
    result = score_table(tmp_path, key.sample(frac=1, random_state=0))
    assert result.scores["accuracy"].value == 1
    assert (result.board.ranked_by, result.unranked) == ("accuracy", None)
    assert result.manifest.model.name == "mine"
    assert result.human["accuracy"].value == 0.98
    assert set(result.unsupported) == {"SES", "AUC", "test_gen"}


def test_six_regimes_give_the_evaluate_modules_scores(tmp_path, key):
    table = pd.concat(key.assign(train_size=size) for size in REGIMES)
    labels = table["choice"].to_numpy()
    wrong = np.random.default_rng(0).random(len(table)) < 10 / table["train_size"].to_numpy() ** 0.9
    table["choice"] = (labels + wrong) % 4
    result = score_table(tmp_path, table)
    expected = sb.load_metric("sample_efficiency").compute(
        predictions=table["choice"], references=labels, n_samples=table["train_size"]
    )
    ses = result.scores["SES"]
    assert [ses.value, ses.low, ses.high] == [expected["SES"], *expected["intervals"]["SES"]]
    assert ses.value < result.scores["AUC"].value < result.scores["accuracy"].value
    assert result.items["value"].mean() == pytest.approx(ses.value)


def test_a_partial_entry_is_counted_and_unranked(tmp_path, key):
    result = score_table(tmp_path, key[:30])
    assert (result.coverage.missing, result.scores["accuracy"].n) == (10, 30)
    assert "10 answers are missing" in result.unranked


def test_choices_from_one_need_saying(tmp_path, key):
    from_one = key.assign(choice=key["choice"] + 1)
    with pytest.raises(sb.SightbenchError, match="--first-choice 1"):
        score_table(tmp_path, from_one)
    assert score_table(tmp_path, from_one, first_choice=1).scores["accuracy"].value == 1


@pytest.mark.parametrize("first", [0, 1])
def test_minus_one_is_no_answer_which_is_wrong_and_keeps_the_rank(tmp_path, key, first):
    table = key.assign(choice=(key["choice"] + first).mask(key.index < 10, -1))
    if first:
        with pytest.raises(sb.SightbenchError, match="--first-choice 1"):
            score_table(tmp_path, table)
    result = score_table(tmp_path, table, first_choice=first)
    assert (result.coverage.invalid, result.coverage.missing, result.unranked) == (10, 0, None)
    assert result.scores["accuracy"].value == 0.75


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("id", lambda text: "17", "Copy the dataset's id column"),
        ("id", lambda text: text.replace("00002", "00001"), "repeated"),
        ("id", lambda text: text.replace("00002", "00040"), "--test-size"),
        ("id", lambda text: text.replace("seed0", "seed1"), "--seed"),
        ("id", lambda text: text.replace("task_pos", "task_size"), "--config"),
        ("id", lambda text: text.replace("/test/", "/train/"), "--split"),
        ("id", lambda text: f"x{text}", "predict again"),
        ("choice", lambda _: np.nan, "choice is empty.*-1 where the model gave no answer"),
        ("choice", lambda _: 7, "numbered 0 to 3"),
    ],
)
def test_a_bad_row_is_named(tmp_path, key, column, change, message):
    table = key.astype(object)
    table.loc[2, column] = change(table.loc[2, column])
    with pytest.raises(sb.SightbenchError, match=rf"mine\.csv, line 4: .*{message}"):
        score_table(tmp_path, table)


def test_chance_is_at_chance_and_cues_finds_position_but_not_shape():
    def ses(model, task):
        submission = sb.run(model, "cvr", task, test_size=200, skip_test_gen=True, workers=1)
        return sb.score(submission).scores["SES"]

    assert ses("chance", "task_pos").low < 0.25 < ses("chance", "task_pos").high
    assert ses("cues", "task_pos").value > 0.95
    assert ses("cues", "task_shape").value < 0.45


class Recorder:
    def fit(self, train, validation):
        assert not hasattr(self, "used")
        self.used = True
        panels, labels = next(train.batches(2))
        assert panels.shape == (2, 4, 128, 128, 3) and len(labels) == 2
        self.given = (len(train), len(set(train.tasks)), len(validation))

    def explain(self, task):
        return str(self.given)

    def choose(self, panels, task):
        return np.zeros((len(panels), 4))


@pytest.mark.parametrize(
    ("training", "fits"),
    [("individual", [(2, 1, 5), (3, 1, 5)]), ("joint", [(18, 9, 45), (27, 9, 45)])],
)
def test_each_regime_gets_a_fresh_model(training, fits):
    options = {"samples": [3, 2], "val_size": 5, "test_size": 4, "workers": 1}
    submission = sb.run(Recorder(), config="elementary", training=training, **options)
    result = sb.score(submission)
    assert sorted(submission.tables["rules"]["rule"]) == sorted(list(map(str, fits)) * 9)
    assert result.scores["test_gen"].n == 36
    assert "six regimes" in result.unranked


@dataclasses.dataclass
class Constant:
    value: float
    width: int = 4

    def choose(self, panels, task):
        return np.full((len(panels), self.width), self.value)


def test_a_searchers_fit_is_not_called_here():
    class AlsoSearches(Constant):
        def scanpaths(self, trials): ...

        def fit(self, training_trials): ...

    submission = sb.run(AlsoSearches(0), "cvr", "task_pos", **SIZES)
    assert submission.manifest.protocol["training"] == "none"


def test_no_answer_is_invalid_and_wrong():
    result = sb.score(sb.run(Constant(-np.inf), "cvr", "task_pos", **SIZES))
    assert (result.coverage.invalid, result.scores["accuracy"].value) == (40, 0)


@pytest.mark.parametrize(
    ("model", "message"),
    [(Constant(np.nan), "NaN for .*task_pos/test/00000"), (Constant(0, 3), r"shape \(40, 3\)")],
)
def test_a_models_bad_output_is_named(model, message):
    with pytest.raises(sb.SightbenchError, match=message):
        sb.run(model, "cvr", "task_pos", **SIZES)


def test_a_submission_for_other_data_is_refused():
    submission = sb.run(Constant(0), "cvr", "task_pos", **SIZES)
    moved = submission.manifest.model_copy(update={"config": "task_size"})
    with pytest.raises(sb.SightbenchError, match="other problems"):
        sb.score(dataclasses.replace(submission, manifest=moved))


def test_figures_show_the_scores(tmp_path, key):
    result = score_table(tmp_path, pd.concat(key.assign(train_size=size) for size in REGIMES))
    curve = sb.plot(result).axes[0].lines[0]
    assert (list(curve.get_xdata()), list(curve.get_ydata())) == (list(REGIMES), [1] * 6)
    wrong = score_table(tmp_path, key.assign(choice=(key["choice"] + 1) % 4), name="wrong")
    lines = sb.plot([result, wrong], "tasks").axes[0].lines
    assert [list(line.get_xdata()) for line in lines[:3]] == [[1], [0], [0.98]]
