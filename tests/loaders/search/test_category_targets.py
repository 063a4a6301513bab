"""COCO-Search18 and People run once their scenes are there. The pictures here are made up."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import sightbench as sb
from sightbench.loaders.search import datasets

TRIALS = {
    "000000394517.jpg": "bottle",
    "100000394517.jpg": "potted plant",
    "000000276488.jpg": "bottle",
    "200000182213.jpg": "stop sign",
}


def save(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (24, 32), np.uint8)).save(path)


def renamed(folder, name):
    """The made-up dataset, with the names of a real one and without pictures."""
    for pictures in ("images", "targets"):
        shutil.rmtree(folder / pictures)
    for path in folder.rglob("*.json"):
        text = path.read_text().replace("Rooms", name)
        for number, image in enumerate(TRIALS):
            text = text.replace(f"room{number}.png", image)
        path.write_text(text)
    trials = json.loads((folder / "trials_properties.json").read_text())
    trials = [trial | {"target_object": TRIALS[trial["image"]]} for trial in trials]
    (folder / "trials_properties.json").write_text(json.dumps(trials))
    return folder


@pytest.mark.parametrize("unzipped_in", [".", "images"])
def test_coco_search18_runs_on_its_own_download(search_folder, tmp_path, monkeypatch, unzipped_in):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path / "home"))
    folder = renamed(search_folder, "COCOSearch18")
    for image, category in TRIALS.items():
        save(folder / unzipped_in / "images" / category / f"0{image[1:]}", int(image[1:12]))
    for model in ("greedy", "guided"):
        with pytest.raises(sb.SightbenchError, match="sightbench download cocosearch18"):
            sb.run(model, "search", data_dir=folder, workers=1)
    for category in TRIALS.values():
        save(datasets.download_folder() / f"COCOSearch18/data_raw/categories/{category}.jpg", 0)
    item = datasets.open_data("cocosearch18", folder).trials["100000394517.jpg"]
    assert item.scene.parts[-2:] == ("potted plant", "000000394517.jpg")
    assert item.target.name == "potted plant.jpg"
    assert sb.score(sb.run("greedy", "search", data_dir=folder, workers=1)).unranked is None


def test_people_has_one_target_for_all_trials(search_folder):
    folder = renamed(search_folder, "People")
    save(folder / "data_raw/pedestrian.jpg", 0)
    for image in TRIALS:
        save(folder / "images" / image, 1)
    assert sb.score(sb.run("greedy", "search", data_dir=folder, workers=1)).unranked is None


def test_every_category_of_the_real_trials_has_its_pinned_picture(reference):
    pinned = {file.name: file for file in datasets.pinned_files() if "data_raw" in file.name}
    with (reference / "search/category-targets.csv").open() as table:
        listed = {
            (f"{row['repository']}/{row['commit']}/{row['path']}", int(row["bytes"]), row["sha256"])
            for row in csv.DictReader(table)
        }
    assert {(file.address, file.size, file.sha256) for file in pinned.values()} == listed
    data = datasets.open_data("cocosearch18", reference / "search/data/COCOSearch18")
    wanted = {f"COCOSearch18/data_raw/categories/{i.category}.jpg" for i in data.trials.values()}
    assert wanted == set(pinned) - {"People/data_raw/pedestrian.jpg"}
