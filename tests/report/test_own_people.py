"""`people=` with simulated participants."""

import json

import numpy as np
import pandas as pd
import pytest

import sightbench as sb
from sightbench.report.sources import shipped
from sightbench.tracks import get_track

DATA = {"track": "cvr", "config": "elementary"}


@pytest.fixture(scope="module")
def model():
    return sb.score("timm/resnet18.a1_in1k", **DATA)


@pytest.fixture(scope="module")
def trials(model):
    """Five people do 20 problems of each task. They copy the model's success on half of them."""
    key = get_track("cvr").answer_key(model.manifest, None).items.groupby("group").head(20)
    its, rng = model.items.set_index("id")["value"][key.index], np.random.default_rng(0)
    tables = []
    for person in range(5):
        right = np.where(rng.random(len(key)) < 0.5, its, rng.random(len(key)) < its.mean()) > 0
        choice, rt = (key["answer"] + ~right) % 4, 2 - right + rng.random(len(key))
        tables.append(key.assign(participant=person, choice=choice, rt=rt, right=right, model=its))
    return pd.concat(tables).rename_axis("id").reset_index()


def saved(trials):
    return trials[["participant", "id", "choice", "rt"]]


def test_score_adds_people_on_the_same_items(model, trials):
    result = sb.score("timm/resnet18.a1_in1k", **DATA, people=saved(trials))
    assert (result.board, result.scores["accuracy"]) == (model.board, model.scores["accuracy"])
    assert result.scores["accuracy_same_items"].value == pytest.approx(trials["model"].mean())
    assert result.human["accuracy_same_items"].value == pytest.approx(trials["right"].mean())
    own, ceiling = result.scores["error_consistency"], result.human["error_consistency"]
    assert own.low < 0.5 < own.high and ceiling.low < 0.25 < ceiling.high
    by_task = trials.groupby("group").agg({"right": "mean", "model": "mean", "rt": "median"})
    table = result.tables["own_people"].set_index("tasks")
    assert np.allclose(table[["people", "model"]], by_task[["right", "model"]])
    assert result.scores["difficulty_r_people"].value == pytest.approx(by_task.corr().iloc[0, 1])
    assert result.scores["response_time_r"].value == pytest.approx(
        -by_task.corr("spearman").iloc[1, 2]
    )
    assert "reliability" in repr(result) and "task_pos" in repr(result)


def test_panels_may_count_from_one_but_are_never_guessed(model, trials):
    def accuracy(people, **options):
        return (
            sb.table(model, people=people, **options)
            .loc["people"]
            .xs("accuracy_same_items", level="score")
            .item()
        )

    expected, people = pytest.approx(trials["right"].mean()), saved(trials)
    assert accuracy(people.assign(choice=people["choice"] + 1)) == expected
    pressed = people.assign(choice=np.array([*"dfjk"])[people["choice"]])
    assert accuracy(pressed, keys="d=0,f=1,j=2,k=3") == expected
    with pytest.raises(sb.SightbenchError, match="whether the first panel is 0 or 1"):
        accuracy(people[people["choice"] > 0])


def test_the_commands_take_a_folder_of_participants(trials, cli, tmp_path):
    (tmp_path / "people").mkdir()
    for person, own in saved(trials).groupby("participant"):
        own.drop(columns="participant").to_csv(tmp_path / "people" / f"p{person}.csv", index=False)
    words = [
        "timm/resnet18.a1_in1k",
        "chance",
        "--config",
        "elementary",
        "--people",
        tmp_path / "people",
    ]
    pair = json.loads(cli("compare", *words, "--json").stdout)["pairs"][-1]
    assert pair["higher"] == words[0] and pair["scores"]["error_consistency"]["low"] > 0.2
    done = cli("table", *words, "--figure", tmp_path / "people.png")
    assert "cvr/elementary (own people) error consistency" in done.stdout, done.stderr
    assert "error_consistency" in cli("score", *words[1:], "--figure", tmp_path / "a.png").stdout


def test_a_model_of_six_regimes_is_taken_after_the_largest(trials):
    result = sb.score("cues", **DATA, people=saved(trials))
    submission = next(
        e for e in shipped().entries() if e.result.board == result.board and e.name == "cues"
    )
    choices = shipped().submission(submission.digest).tables["choices"]
    last = choices[choices["train_size"] == 1000].set_index("id")["choice"]
    expected = (last[trials["id"]].to_numpy() == trials["answer"]).mean()
    assert result.scores["accuracy_same_items"].value == pytest.approx(expected)


def test_people_on_the_classic_displays():
    model = sb.score("guided", "search", "burden2025")
    key = get_track("search").answer_key(model.manifest, None).items.groupby("group").head(4)
    right = model.items.set_index("id")["value"][key.index] > 0.5
    quadrant = key["answer"].where(right, key["answer"] % 4 + 1)
    people = pd.concat(
        pd.DataFrame({"subject": who, "image": key.index, "quadrant": quadrant}) for who in "ab"
    )
    people.iloc[0, 2] = None
    result = sb.score("guided", "search", "burden2025", people=people)
    assert result.human["error_consistency"].value == pytest.approx(1)
    assert len(result.tables["own_people"]) == 54 and "1 trials without an answer" in repr(result)
    with pytest.raises(sb.SightbenchError, match="for reasoning and for search's burden2025"):
        sb.score("odog", people=people)


def test_quadrilaterals_are_grouped_by_their_pairs_of_shapes():
    submission = sb.run("chance", "cvr", "quadrilaterals", test_size=330, workers=1)
    people = submission.tables["choices"][["id", "choice"]].assign(participant="twin")
    result = sb.score(submission, people=people)
    own = result.tables["own_people"].set_index("pairs")["people"]
    assert own.to_dict() == pytest.approx(
        result.tables["parts"].set_index("id")["accuracy"].to_dict(), abs=1e-5
    )
    assert result.scores["error_consistency"].value == pytest.approx(1)
