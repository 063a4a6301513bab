import json
import shutil

import datasets
import numpy as np
import pytest
from PIL import Image

import sightbench as sb
from sightbench.loaders.search.arrays import make_arrays
from sightbench.loaders.search.folder import read_folder, write_folder

PERSON = "human_scanpaths/subj01_scanpaths.json"


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("Interiors", (134, 47, 6017, 3167)),
        ("COCOSearch18", (612, 10, 5949, 5539)),
        ("Unrestricted", (234, 15, 3485, 2755)),
    ],
)
def test_real_folders_keep_every_record_and_its_written_outcome(reference, name, counts):
    data = read_folder(reference / "search/data" / name)
    paths = [path for people in data.people.values() for path in people]
    assert (len(data.trials), len(data.subjects), len(paths), sum(p.found for p in paths)) == counts
    if name == "Interiors":
        assert any(len(path) > path.limit for path in paths)
        assert sum(item.category is None for item in data.trials.values()) == 88
    else:
        longer = {"COCOSearch18": 3404, "Unrestricted": 2079}[name]
        assert sum(len(path.durations) > len(path) for path in paths) == longer


def test_the_dataset_has_its_columns_and_streams_the_same_rows(search_folder):
    dataset = sb.load_dataset("search", split="test", data_dir=search_folder)
    row = dataset[1]
    assert (row["id"], row["target_category"]) == ("room1.png", "lamp")
    assert (row["target_box"], row["initial_fixation"]) == ([28, 104, 40, 116], [10, 48])
    assert (row["image"].size, row["target"].size) == ((128, 96), (12, 12))
    assert [path["subject"] for path in row["scanpaths"]] == ["01", "02", "10"]
    streamed = sb.load_dataset("search", split="test", data_dir=search_folder, streaming=True)
    assert [each["scanpaths"] for each in streamed] == list(dataset["scanpaths"])


def test_the_cache_follows_the_files(search_folder):
    sb.load_dataset("search", split="test", data_dir=search_folder)
    edit(search_folder / PERSON, lambda records: records["room0.png"].update(X=[1], Y=[2]))
    shutil.rmtree(search_folder / "images")
    with pytest.warns(sb.SightbenchWarning, match="4 of 4 scenes are absent"):
        row = sb.load_dataset("search", split="test", data_dir=search_folder)[0]
    assert (row["image"], row["scanpaths"][0]["x"]) == (None, [1])


def test_an_export_is_read_by_plain_datasets(search_folder, tmp_path, cli):
    out = tmp_path / "export"
    assert cli("export", "search", "--data-dir", search_folder, "--out", out).returncode == 0
    rows = datasets.load_dataset(str(out), "rooms", split="test")
    assert (len(rows), len(rows[0]["scanpaths"]), rows[0]["image"].size) == (4, 3, (128, 96))


def test_a_written_folder_reads_back_the_same(search_folder, tmp_path):
    data = read_folder(search_folder)
    write_folder(data, tmp_path / "copy")
    copy = read_folder(tmp_path / "copy")
    assert (copy.digest, copy.references_digest) == (data.digest, data.references_digest)
    assert (copy.scene(copy.trials["room2.png"]) == data.scene(data.trials["room2.png"])).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r["room1.png"]["X"].pop(), "record 'room1.png': X has 4 values and Y has 5"),
        (lambda r: r.update({"room9.png": r["room1.png"]}), "record 'room9.png': Unknown image"),
        (lambda r: r["room1.png"].update(Y=[1, float("nan")]), "entry 2 of Y is nan"),
        (lambda r: r["room1.png"].update(target_found="maybe"), "target_found is 'maybe'"),
        (lambda r: r["room1.png"].update(image_height=0), "image_height is 0"),
        (lambda r: r["room1.png"].update(subject="02"), "subject '02' has a scanpath for this"),
        (lambda r: r.update({"room1.png": [1]}), "record 'room1.png' is not a JSON object"),
    ],
)
def test_a_bad_record_is_named(search_folder, change, message):
    edit(search_folder / PERSON, change)
    with pytest.raises(sb.SightbenchError, match=message) as error:
        read_folder(search_folder)
    assert "subj01_scanpaths.json" in str(error.value)


def test_a_picture_may_not_lie_outside_the_folder(search_folder):
    edit(search_folder / "trials_properties.json", lambda t: t[0].update(target="../../x.png"))
    with pytest.raises(sb.SightbenchError, match=r"trial 1: .* is no file name"):
        read_folder(search_folder)


def test_trials_without_a_target_or_beyond_number_of_images_are_set_aside(search_folder):
    edit(search_folder / "trials_properties.json", lambda t: t[3].update(target_matched_row=None))
    edit(search_folder / "dataset_info.json", lambda info: info.update(number_of_images=2))
    with pytest.warns(sb.SightbenchWarning) as caught:
        data = read_folder(search_folder)
    assert "set aside 1 target-absent trial" in str(caught[0].message)
    assert "a random 2 of the 3" in str(caught[1].message)
    assert len(data.trials) == 2
    assert data.people.keys() == data.trials.keys()


def test_the_folder_above_a_dataset_points_to_it(search_folder):
    with pytest.raises(sb.SightbenchError, match=r"Name one of .*Rooms"):
        read_folder(search_folder.parent)


def test_each_array_holds_its_target_once_and_in_its_box():
    data = make_arrays()
    assert len(data.trials) == 72
    assert data.digest.startswith("9684d8f21de0")
    for item in list(data.trials.values())[::5]:
        top, left, bottom, right = item.box
        scene, target = data.scene(item), data.target(item)
        assert (scene[top:bottom, left:right] == target).all()
        bar = np.count_nonzero((target != 128).any(axis=2))
        assert np.count_nonzero((scene != 128).any(axis=2)) == bar * item.set_size
        alike = (scene == target[36, 36]).all(axis=2).sum() // bar
        expected = {"color": 1, "orientation": item.set_size, "conjunction": item.set_size // 2}
        assert alike == expected[item.condition]


def test_a_box_beyond_the_scene_is_named(search_folder):
    path = search_folder / "trials_properties.json"
    path.write_text(
        path.read_text().replace('"target_matched_row": 28', '"target_matched_row": 96')
    )
    with pytest.raises(sb.SightbenchError, match="trial 2: the target at row 96"):
        read_folder(search_folder)


def test_a_misnamed_folder_of_scanpaths_is_refused(search_folder):
    path = search_folder / "dataset_info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"scanpaths_dir": "people/"}))
    with pytest.raises(sb.SightbenchError, match="people, which is not there"):
        read_folder(search_folder)


def test_a_datasets_scenes_are_whole_and_of_the_size_of_their_boxes(search_folder):
    scene = search_folder / "images" / "room1.png"
    Image.new("L", (64, 48)).save(scene)
    row = sb.load_dataset("search", split="test", data_dir=search_folder)[1]
    assert [row["image"].height, row["image"].width] == row["image_size"] == [96, 128]
    scene.write_bytes(scene.read_bytes()[:45])
    with pytest.raises(sb.SightbenchError, match=r"room1\.png is a corrupt image"):
        sb.load_dataset("search", split="test", data_dir=search_folder)
