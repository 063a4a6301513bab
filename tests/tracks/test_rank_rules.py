"""Which entries take no rank, on any track, and what a plain file is said to be."""

import pandas as pd
import pytest

import sightbench as sb
from sightbench.board import Leaderboard
from sightbench.core.result import with_model
from sightbench.loaders.search.datasets import open_data
from sightbench.tracks import get_track
from sightbench.tracks.scoring import with_rank_rules

TASK = {"config": "task_size", "test_size": 12, "first_choice": 0}


@pytest.fixture(scope="module")
def key():
    data = sb.load_dataset("cvr", "task_size", split="test", test_size=12)
    return pd.DataFrame({"id": data["id"][:], "choice": data["label"][:]})


@pytest.fixture(scope="module")
def shipped():
    return {(e.result.manifest.config, e.name): e.result for e in Leaderboard().entries()}


def test_a_plain_file_is_untrained_or_from_scratch_only_if_it_says_so(key):
    silent, said = (
        sb.score(key, **TASK),
        sb.score(key.assign(train_size=0), **TASK, weights="scratch"),
    )
    training = get_track("cvr").training
    assert training(silent.manifest) == {"Training": "unstated", "Weights": "unstated"}
    assert training(said.manifest) == {"Training": "none", "Weights": "scratch"}
    assert "train_size" in silent.unranked and said.unranked is None


def test_an_empty_answer_sheet_takes_no_rank(key):
    assert (
        sb.score(key.assign(choice=-1, train_size=0), **TASK).unranked == "it has no valid answer."
    )
    blank = pd.DataFrame({"image": list(open_data("burden2025", None).trials), "quadrant": ""})
    assert sb.score(blank, "search", "burden2025").unranked == "it has no valid answer."


def test_an_engineered_model_is_a_reference(key):
    result = sb.score(key.assign(train_size=0), **TASK, weights="engineered")
    assert result.manifest.model.role == "reference" and "engineered" in result.unranked


@pytest.mark.parametrize(
    ("config", "name", "tuned_on", "is_ranked"),
    [
        ("battery", "odog", "illusions", False),
        ("illusions", "odog", "Battery", False),
        ("illusions", "odog", "rhs2007", False),
        ("betz2015", "odog", "illusions", True),
        ("battery", "odog", "some stimuli", False),
        ("battery", "odog", "interiors", True),
        ("few_shot", "wren", "task_size", False),
        ("few_shot", "wren", "quadrilaterals", True),
        ("interiors", "guided", "cocosearch18", True),
        ("interiors", "guided", "interiors", False),
    ],
)
def test_a_model_tuned_on_a_boards_items_is_a_reference(shipped, config, name, tuned_on, is_ranked):
    result = with_rank_rules(with_model(shipped[config, name], tuned_on=tuned_on))
    assert (result.unranked is None, result.manifest.model.role == "model") == (is_ranked,) * 2


def test_the_shipped_rows_that_are_not_held_out_take_no_rank(shipped):
    for key in (("few_shot", "objects"), ("battery", "tuned_filter")):
        assert shipped[key].manifest.model.role == "reference" and shipped[key].unranked
    hybrid = shipped["battery", "hybrid"]
    assert hybrid.unranked is None and "fitted in folds" in str(hybrid)
