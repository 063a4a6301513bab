"""What shares a row, what a heading says, and which row a shipped name stands for."""

from dataclasses import replace

import numpy as np
import pytest

import sightbench as sb
from sightbench.core.result import with_model
from sightbench.report.sources import shipped

RESNET = "timm/resnet18.a1_in1k"


class Guess:
    def __init__(self, seed=0):
        self._rng = np.random.default_rng(seed)

    def choose(self, panels, task):
        return self._rng.random((len(panels), 4))


@pytest.fixture(scope="module")
def runs():
    small = {"test_size": 30, "skip_test_gen": True, "workers": 1}
    return [sb.run(Guess(seed), "cvr", "task_size", **small) for seed in range(4)]


def accuracies(runs):
    return [sb.score(each).scores["accuracy"].value for each in runs]


def test_seeds_pool_by_their_recorded_group_and_not_by_their_names(runs):
    def seeds(groups):
        given = [
            with_model(run, parameters={"seed": at}, seed_group=group)
            for at, (run, group) in enumerate(zip(runs, groups, strict=True))
        ]
        return sb.table(given).drop("people").droplevel(0, axis=1)

    table = seeds(["baseline", "baseline", "augmented", "augmented"])
    assert table["seeds"].tolist() == [2, 2] and table.index.is_unique
    assert np.allclose(table["accuracy"], np.reshape(accuracies(runs), (2, 2)).mean(axis=1))
    assert seeds([None] * 4)["accuracy"].tolist() == accuracies(runs)


def test_seeds_pool_at_the_user_s_word(runs, cli, tmp_path):
    row = sb.table({"mine": runs[:3]}, runs[3]).loc["mine"].droplevel(0)
    assert row["sd"] == pytest.approx(np.std(accuracies(runs[:3]), ddof=1))
    for name, run in zip("ab", runs, strict=False):
        run.save(tmp_path / f"{name}.sub")
    done = cli("table", "--pool", f"mine={tmp_path / 'a.sub'},{tmp_path / 'b.sub'}")
    assert f"{np.mean(accuracies(runs[:2])):.3f} ±" in done.stdout


@pytest.mark.parametrize(("revision", "rows"), [("checkpoint-1", 1), ("checkpoint-2", 2)])
def test_a_row_never_mixes_revisions(runs, tmp_path, revision, rows):
    other = sb.run("pixels", "brightness", "domijan2015", workers=1)
    with_model(runs[0], name="mine", revision="checkpoint-1").save(tmp_path / "cvr.sub")
    with_model(other, name="mine", revision=revision).save(tmp_path / "brightness.sub")
    table = sb.table(tmp_path).drop("people")
    assert len(table) == rows and (rows == 1 or "mine (revision checkpoint-1)" in table.index)


def test_a_folder_holds_several_boards_of_a_track(runs, tmp_path):
    runs[0].save(tmp_path / "cvr.sub")
    sb.run(Guess(), "cvr", "task_pos", test_size=30, workers=1).save(tmp_path / "cvr-task_pos.sub")
    table = sb.table(tmp_path).drop("people").xs("accuracy", axis=1, level="score")
    assert table.shape == (1, 2) and table.notna().all(axis=None)
    pairs = sb.compare(tmp_path, tmp_path).to_dict()["pairs"]
    assert [pair["config"] for pair in pairs] == ["task_size", "task_pos"]


def test_a_smaller_test_set_is_named_and_kept_off_the_hub(tmp_path):
    card = sb.evaluate(Guess(), "cvr", "few_shot", test_size=1, workers=1)
    table = sb.table(card)
    (heading,) = table.columns.unique("track")
    assert heading.startswith("cvr (1 problem") and "1 problem" in repr(card)
    with pytest.raises(sb.SightbenchError, match="not of its standard test data"):
        sb.save_eval_results(card, tmp_path, "lab")
    assert not list(tmp_path.iterdir())


def test_the_table_says_why_a_result_is_unranked():
    result = replace(sb.score("odog"), unranked="it follows only one person.")
    table = sb.table(result)
    assert table.columns.unique("track").tolist() == ["brightness (unranked)"]
    assert "odog: unranked, as it follows only one person" in table.attrs["notes"][1]


@pytest.mark.parametrize("variant", ["no training", "six regimes"])
def test_a_name_stands_for_its_row_on_the_same_board(variant):
    rows = [
        entry.result
        for entry in shipped().entries()
        if (entry.result.manifest.config, entry.result.board.variant) == ("elementary", variant)
    ]
    own = next(row for row in rows if row.manifest.model.name == "chance")
    table = sb.table(own, RESNET)
    expected = next(row for row in rows if row.manifest.model.name == RESNET)
    assert len(table.columns.unique("track")) == 1
    assert table.loc[RESNET].iloc[0] == pytest.approx(expected.scores[own.first_score].value)


def test_a_shipped_name_can_be_scored(cli):
    assert "odog on brightness/battery" in cli("score", "odog").stdout
    with pytest.raises(sb.SightbenchError, match="Name one with --track"):
        sb.score(RESNET)


def test_checkpoints_stand_at_their_steps(runs):
    names = ["step-1M", "step-1.5k", "step-20_ema", "step-2e4"]
    figure = sb.plot([with_model(run, name=n) for run, n in zip(runs, names, strict=True)])
    lines = [line for line in figure.axes[0].lines if line.get_marker() == "o"]
    assert sorted(x for line in lines for x in line.get_xdata()) == [20, 1500, 20_000, 1_000_000]


def test_figures_and_cards_show_the_best_trivial_row_and_chance():
    levels = {
        line.get_label(): line.get_xdata()[0]
        for line in sb.plot("scl", "profile").axes[0].lines
        if not line.get_label().startswith("_")
    }
    best = max(
        entry.scores["accuracy"].value
        for entry in shipped().boards("cvr")[0].entries
        if entry.role == "trivial"
    )
    assert levels == {"best trivial row": best, "chance level": 0.25}
    rows = [each.get_text() for each in sb.plot("guided", "gain").axes[0].get_yticklabels()]
    assert {"guided", "habit (trivial)"} < set(rows) and len(rows) == 3
    card = repr(sb.evaluate("highpass", config="illusions", quick=True, workers=1))
    assert "[trivial]" in card and ["chance", "0.500"] in [x.split() for x in card.splitlines()]
