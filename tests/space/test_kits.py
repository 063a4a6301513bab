"""A starter kit is enough to get a score. The brightness kit is tried in the browser."""

import zipfile

import numpy as np
import pandas as pd
from PIL import Image

import sightbench as sb
from sightbench import views
from sightbench.tracks.cvr import data


def unpacked(track, config, folder):
    views.write_kit(track, config)
    with zipfile.ZipFile(views.kit_path(track, config)) as kit:
        kit.extractall(folder)
    views.kit_path(track, config).unlink()
    return folder / f"{track}-{config}"


def test_the_reasoning_kit_has_the_datasets_panels_and_no_test_answer(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(data, "task_names", lambda *_: ["task_size"])
        kit = unpacked("cvr", "few_shot", tmp_path)
    train, template = (pd.read_csv(kit / name) for name in ("train.csv", "template.csv"))
    rows = sb.load_dataset("cvr", "task_size", "train", train_size=20)
    assert list(train["label"]) == list(rows["label"]) and "label" not in template
    panels = [np.asarray(panel.convert("RGB")) for panel in rows[7]["panels"]]
    assert np.array_equal(Image.open(kit / train["picture"][7]), np.hstack(panels))
    labels = sb.load_dataset("cvr", "task_size", "test", test_size=100)["label"]
    template.assign(choice=list(labels)).to_csv(tmp_path / "mine.csv", index=False)
    assert sb.score(tmp_path / "mine.csv", "cvr", "few_shot").scores["accuracy"].value == 1


def test_the_search_kit_is_scored_on_every_display(tmp_path):
    kit = unpacked("search", "burden2025", tmp_path)
    template = pd.read_csv(kit / "template.csv")
    assert all((kit / "scenes" / image).is_file() for image in template["image"])
    template.assign(quadrant=1).to_csv(tmp_path / "mine.csv", index=False)
    result = sb.score(tmp_path / "mine.csv")
    assert not result.unranked and abs(result.scores["accuracy"].value - 0.25) < 0.05
