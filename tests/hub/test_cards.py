"""`datasets.load_dataset` and `evaluate.load`, as their users call them in a clone."""

import io
import re
import shutil

import datasets
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import yaml

import sightbench as sb
from sightbench.hub import filesystem
from sightbench.hub.datasets import dataset_repository
from sightbench.loaders.brightness import drawing
from sightbench.loaders.brightness.configs import items_of
from sightbench.tracks import TRACKS, get_track
from tools.cards import card_of


@pytest.fixture(autouse=True)
def in_a_clone(root, monkeypatch, tmp_path):
    monkeypatch.chdir(root)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", tmp_path / "downloads")


def metric(name):
    import evaluate

    return evaluate.load(f"metrics/{name}", keep_in_memory=True)


def with_interval(outputs, name):
    return [outputs[name], *outputs["intervals"][name]]


def as_scored(result, name):
    score = result.scores[name]
    return pytest.approx([score.value, score.low, score.high])


@pytest.mark.parametrize("track", TRACKS)
def test_a_card_lists_the_data_of_today(root, track):
    stored = (root / "loaders" / track / "README.md").read_text(encoding="utf-8")
    assert stored == card_of(track), "run: python -m tools.cards"


@pytest.mark.parametrize(
    ("track", "config", "column", "cited"),
    [
        ("cvr", "quadrilaterals", "panels", "eLife"),
        ("brightness", "murray2020", "image", "Murray"),
        ("search", "arrays", "image", ""),
    ],
)
def test_plain_datasets_gives_our_rows_and_their_info(track, config, column, cited):
    ours = sb.load_dataset(track, config, "test")
    plain = datasets.load_dataset(f"loaders/{track}", config, split="test")
    streamed = datasets.load_dataset(f"loaders/{track}", config, split="test", streaming=True)
    assert list(plain["id"]) == list(ours["id"]) and plain.features == ours.features
    for row in (plain[0], next(iter(streamed))):
        assert np.array_equal(row[column], ours[0][column])
    assert "?" in ours.info.description and ours.info.license and cited in ours.info.citation
    for field in ("description", "citation", "license"):
        assert getattr(plain.info, field) == getattr(ours.info, field)


def test_a_label_is_a_class():
    label = sb.load_dataset("cvr", "task_size", "test", test_size=2).features["label"]
    assert isinstance(label, datasets.ClassLabel) and label.int2str(3) == "fourth"


def test_changed_data_is_never_served_from_the_cache(root, tmp_path, monkeypatch):
    folder = tmp_path / "search"
    folder.mkdir()
    shutil.copy(root / "loaders/search/README.md", folder)
    before = datasets.load_dataset(str(folder), "arrays", split="test")
    monkeypatch.setattr("sightbench.loaders.search.builder._ROWS_VERSION", "changed")
    monkeypatch.setattr(filesystem, "path_of", filesystem.path_of.__wrapped__)
    monkeypatch.setattr("tools.cards.path_of", filesystem.path_of)
    with pytest.raises(sb.SightbenchError, match=r"python -m tools\.cards"):
        datasets.load_dataset(str(folder), "arrays", split="test")
    (folder / "README.md").write_text(card_of("search"), encoding="utf-8")
    after = datasets.load_dataset(str(folder), "arrays", split="test")
    assert after.cache_files != before.cache_files


def test_odd_one_out_is_the_score_of_few_shot():
    data = sb.load_dataset("cvr", "few_shot", "test", test_size=3)
    choices = np.random.default_rng(0).integers(0, 4, len(data))
    table = pd.DataFrame({"id": data["id"], "choice": choices})
    outputs = metric("odd_one_out").compute(
        predictions=choices, references=data["label"], tasks=data["task"]
    )
    result = sb.score(table, "cvr", "few_shot", test_size=3)
    assert with_interval(outputs, "accuracy") == as_scored(result, "accuracy")


@pytest.mark.parametrize(
    ("track", "config", "columns", "heading"),
    [
        ("cvr", "quadrilaterals", ("label", "pair"), ("id", "choice")),
        ("search", "burden2025", ("quadrant", "cell"), ("image", "quadrant")),
    ],
)
def test_pattern_r_is_the_score_of_its_boards(track, config, columns, heading):
    data = sb.load_dataset(track, config, "test").sort("id")  # The resamples follow the order.
    right, conditions, human = (np.array(data[name][:]) for name in (*columns, "human_accuracy"))
    is_wrong = np.random.default_rng(0).random(len(data)) > human
    answers = np.where(is_wrong, np.where(right == 1, 2, 1), right)
    outputs = metric("pattern_r").compute(
        predictions=answers, references=right, conditions=conditions, human=human
    )
    result = sb.score(pd.DataFrame({heading[0]: data["id"], heading[1]: answers}), track, config)
    assert 0.7 < outputs["pattern_r"] < 1
    for name in ("pattern_r", "accuracy"):
        assert with_interval(outputs, name) == as_scored(result, name)


def test_the_recipe_on_the_card_gives_the_batterys_alignment(root, monkeypatch):
    monkeypatch.setattr(drawing, "draw", lambda item: (None, None))  # It reads no picture.
    items, random = items_of("battery"), np.random.default_rng(0)
    rows = [drawing.stimulus_row(item) for item in items]
    values = [random.normal(row["pixel_difference"] or 0, 0.03, 2) * [1, 0.1] for row in rows]
    values = [own[: item.finding.targets] for own, item in zip(values, items, strict=True)]
    card = (root / "metrics/target_difference/README.md").read_text(encoding="utf-8")
    (recipe,) = re.findall(r"<!-- not run -->\n```python\n(.*?)```", card, re.DOTALL)
    exec(recipe, scope := {"rows": rows, "values": values, "metric": metric("target_difference")})
    table = pd.DataFrame(
        {"id": row["id"], "target": target, "value": value}
        for row, own in zip(rows, values, strict=True)
        for target, value in enumerate(own, 1)
    )
    result = sb.score(table)
    for name in ("alignment", "agreement", "masking_r", "choice_bits"):
        assert scope["scores"][name] == pytest.approx(result.scores[name].value)


def test_published_brightness_rows_suit_the_viewer_and_keep_every_bit():
    repository = dataset_repository(get_track("brightness"), "lab", ["murray2020"], {"workers": 1})
    file = pq.ParquetFile(io.BytesIO(repository.files["murray2020/test.parquet"]()))
    assert file.metadata.row_group(0).column(0).has_offset_index
    published, ours = (
        datasets.Dataset(file.read()),
        sb.load_dataset("brightness", "murray2020", "test"),
    )
    for row, own in zip(published, ours, strict=True):
        assert np.array(row["image_float32"]).view("<f4")[..., 0].tolist() == own["image"]
        assert np.array(row["target_mask"]).tolist() == own["target_mask"]
        pictures = [row.pop(name) for name in ("image_float32", "target_mask", "preview")]
        assert {each.format for each in pictures} == {"PNG"} and len(repr(row)) < 2000


@pytest.mark.parametrize(("track", "name"), [("search", "guided"), ("brightness", "odog")])
def test_eval_yaml_has_the_task_that_a_result_names(tmp_path, track, name):
    (path,) = (each for each in sb.save_eval_results(name, tmp_path, "lab") if track in each.name)
    (saved,) = yaml.safe_load(path.read_text())
    repository = dataset_repository(get_track(track), "lab", [], {})
    benchmark = yaml.safe_load(repository.files["eval.yaml"])
    assert saved["dataset"]["id"] == repository.id
    assert saved["dataset"]["task_id"] in [task["id"] for task in benchmark["tasks"]]
    stored = {f"{own['config']}/test.parquet" for own in benchmark["tasks"] if "config" in own}
    assert stored - {"battery/test.parquet"} <= repository.files.keys()
