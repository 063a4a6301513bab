"""The report card in Python, tables of several models, and their files."""

import numpy as np
import pandas as pd
import pytest
import yaml
from huggingface_hub import parse_eval_result_entries

import sightbench as sb

NAME = r"a_b & <i>\input{x}</i> 5% | [*]"


class Ink:
    def choose(self, panels, task):
        ink = (panels < 255).any(axis=-1).sum(axis=(2, 3))
        return np.abs(ink - ink.mean(axis=1, keepdims=True))

    def judge(self, image, ppd, first, second):
        return np.roll(image, 2, 1)[second].mean() - np.roll(image, 2, 1)[first].mean()


@pytest.fixture(scope="module")
def card():
    return sb.evaluate(Ink(), config="task_size_color_1", quick=True, name=NAME)


def test_a_card_is_a_mapping_that_prints_and_saves(card, tmp_path):
    assert {track: r.manifest.config for track, r in card.items()} == {
        "cvr": "task_size_color_1",
        "brightness": "illusions",
    }
    assert repr(card).startswith(f"Report card for {NAME} (quick run)\n\nReasoning: ")
    page = card._repr_html_()
    assert page.count("<table") == 2 and "<i>" not in page and "people" in page
    card.save(tmp_path / "mine")
    pd.testing.assert_frame_equal(sb.table(tmp_path / "mine"), sb.table(card))


def test_a_failed_track_warns_and_is_named_in_the_table():
    class Broken(Ink):
        def judge(self, *_):
            raise ValueError("a bug")

    with pytest.warns(sb.SightbenchWarning, match="no result on brightness. ValueError: a bug"):
        card = sb.evaluate(Broken(), config="task_size_color_1", quick=True)
    assert list(card) == ["cvr"] and "Broken failed on brightness." in sb.table(card).attrs["notes"]
    with pytest.raises(ValueError, match="a bug"):
        sb.evaluate(Broken(), "brightness", quick=True)


def test_a_shipped_row_is_scored_on_the_same_items(card):
    own = sb.score(sb.run("highpass", "brightness", "illusions", quick=True, workers=1))
    expected = own.scores["agreement"]
    for first in (card, card["brightness"]):
        row = sb.table([first, "highpass"]).loc["highpass", "brightness/illusions (quick)"]
        assert row.tolist()[:3] == pytest.approx([expected.value, expected.low, expected.high])
    gap = sb.compare(card, "highpass").to_pandas().set_index("score").loc["agreement"]
    assert gap["second"] == pytest.approx(expected.value)
    assert "highpass" in [
        t.get_text() for t in sb.plot([card, "highpass"]).axes[0].get_yticklabels()
    ]
    assert sb.plot(card, "groups").get_suptitle() == "brightness/illusions (quick)"
    with pytest.raises(sb.SightbenchError, match="Did you mean 'odog'"):
        sb.table([card, "odgo"])


@pytest.mark.parametrize("quick", [False, True])
def test_a_result_stands_for_the_same_items_as_its_submission(quick):
    submission = sb.run("pixels", "brightness", "illusion_game", quick=quick, workers=1)
    tables = [sb.table([own, "pixel_decoder"]) for own in (submission, sb.score(submission))]
    pd.testing.assert_frame_equal(*tables)


def test_results_of_other_items_do_not_share_a_column(card):
    whole = sb.score(sb.run(Ink(), "cvr", "task_size_color_1", test_size=50, skip_test_gen=True))
    table = sb.table([card["cvr"], whole]).xs("accuracy", axis=1, level="score").drop("people")
    assert table.notna().to_numpy().tolist() == [[True, False], [False, True]]


def test_markdown_and_csv_keep_a_name_as_text(card, tmp_path):
    from markdown_it import MarkdownIt

    table = sb.table(card)
    sb.save_table(table, tmp_path / "t.md")
    page = MarkdownIt().enable("table").render((tmp_path / "t.md").read_text("utf-8"))
    assert r">a_b &amp; &lt;i&gt;\input{x}&lt;/i&gt; 5% | [*]</td>" in page
    assert str(card["brightness"].scores["agreement"]) in page
    sb.save_table(table, tmp_path / "t.csv")
    read = pd.read_csv(tmp_path / "t.csv", index_col="model")
    assert read.index.equals(table.index) and np.allclose(read, table, equal_nan=True)


def test_the_command_replaces_only_its_own_tables(cli, tmp_path):
    for name in ("t.tex", "t.md", "t.csv"):
        words = ["table", "highpass", "--track", "brightness", "--out", tmp_path / name]
        assert [cli(*words).returncode for _ in range(2)] == [0, 0]
        (tmp_path / name).write_text("model,notes\nmine")
        assert cli(*words).returncode == 2 and (tmp_path / name).read_text().endswith("mine")


def test_the_hub_s_own_parser_reads_our_eval_results(card, tmp_path):
    result = sb.score("cues", "cvr", "task_size_color_1")
    (path,) = sb.save_eval_results(result, tmp_path, "lab")
    (entry,) = parse_eval_result_entries(yaml.safe_load(path.read_text("utf-8")))
    assert path.parent == tmp_path / ".eval_results"
    assert (entry.dataset_id, entry.task_id) == ("lab/sightbench-cvr", "task_size_color_1")
    assert entry.value == pytest.approx(result.scores["SES"].value)
    with pytest.raises(sb.SightbenchError, match="quick run"):
        sb.save_eval_results(card, tmp_path, "lab")


def test_tied_items_are_not_called_most_different():
    text = repr(sb.compare("border_contrast", "border_assimilation", config="illusions"))
    assert "most different" not in text and "6 of 38 tied for the largest gap" in text


@pytest.mark.parametrize("step", [1, -1])
def test_the_footnotes_say_how_each_row_was_trained_in_either_order(step):
    names = ["objects", "timm/resnet18.a1_in1k (no examples)"]
    notes = sb.table(names[::step], track="cvr").attrs["notes"]
    assert "objects: training individual, weights engineered" in notes[1]
    assert "timm/resnet18.a1_in1k (no examples): training none" in notes[1]
