import json

import numpy as np
import pytest

import sightbench as sb
from sightbench import visions
from sightbench.readers.images import write_map_values
from sightbench.tracks.search.scoring import reported_rows

MAIN = """
import json
from pathlib import Path

import numpy as np
import pandas as pd
from Metrics.scripts import human_scanpath_prediction

from .settings import NAME


def main(dataset_name, human_subject_id=None):
    print("searching")
    out = Path("Results") / f"{dataset_name}_dataset" / NAME
    out.mkdir(parents=True, exist_ok=True)
    if human_subject_id is None:
        records = {f"room{n}.png": {"X": [10, 50, 110], "Y": [48, 9, 14]} for n in range(4)}
        (out / "Scanpaths.json").write_text(json.dumps(records))
        return
    people = Path("Datasets") / dataset_name / "human_scanpaths"
    source = people / f"subj{human_subject_id:02}_scanpaths.json"
    out = out / "subjects_predictions" / f"subject_{human_subject_id:02}"
    for image, record in json.loads(source.read_text()).items():
        folder = out / "probability_maps" / image[:-4]
        folder.mkdir(parents=True, exist_ok=True)
        for n in range(1, len(record["X"])):
            ramp = np.tile(np.arange(1, 129), (96, 1))
            pd.DataFrame(ramp).to_csv(folder / f"fixation_{n}.csv", index=False)
        human_scanpath_prediction.save_scanpath_prediction_metrics(record, image, str(out))
"""


class Ramp:
    def start(self, trial):
        pass

    def priority(self, fixations):
        return np.tile(np.arange(1, 129), (96, 1))


@pytest.fixture
def model(search_folder, tmp_path):
    folder = tmp_path / "Models" / "Ramp"
    folder.mkdir(parents=True)
    (folder / "main.py").write_text(MAIN)
    (folder / "settings.py").write_text("NAME = 'Ramp'")
    return folder


def test_a_model_folder_runs_as_it_is(model, search_folder, tmp_path, cli):
    out, metrics = tmp_path / "ramp.sub", tmp_path / "Metrics.json"
    done = cli("visions", model, "Rooms", "--subject", "10", "--out", out, "--metrics", metrics)
    assert done.returncode == 0, done.stderr
    theirs = sb.score(out, data_dir=search_folder).scores
    ours = sb.score(sb.run(Ramp(), "search", data_dir=search_folder, subjects=[10])).scores
    assert all(theirs[name] == ours[name] for name in ("gain", "LLhsp", "AUChsp", "NSShsp"))
    path = tmp_path / "Results/Rooms_dataset/Ramp/human_scanpath_prediction_mean_per_image.json"
    per_image = [means["LL"] for means in json.loads(path.read_text()).values()]
    assert np.mean(per_image) == pytest.approx(ours["LLhsp"].value, abs=1e-6)
    assert visions.read_metrics(metrics)["Ramp"]["AUCperf"] == round(5.5 / 7 / 4, 3)


def test_a_failing_model_is_named(model, cli):
    (model / "settings.py").write_text("raise RuntimeError")
    with pytest.raises(sb.SightbenchError, match=r"main\('Rooms'\) failed with RuntimeError"):
        visions.run(model, "Rooms")
    assert "no Datasets/Halls" in cli("visions", model, "Halls").stderr


def test_large_maps_give_way_to_a_summary_that_scores_the_same(
    search_folder, tmp_path, monkeypatch
):
    into = {"data_dir": search_folder, "maps": tmp_path / "M"}
    sb.run("uniform", subjects=[2], **into)
    submission = sb.run(Ramp(), "search", subjects=[1], overwrite=True, **into)
    assert [path.name for path in tmp_path.glob("M/*/subject_*")] == ["subject_01"]
    monkeypatch.setattr(visions, "_MOST_BYTES_KEPT", 1000)
    records = json.loads((search_folder / "human_scanpaths/subj01_scanpaths.json").read_text())
    for image, record in records.items():
        subject = tmp_path / "M/subjects_predictions/subject_01"
        visions.save_scanpath_prediction_metrics(record, image, subject)
    assert not list((tmp_path / "M").rglob("*.csv"))
    summarised = sb.score(tmp_path / "M", data_dir=search_folder, workers=1).to_pandas()["value"]
    assert summarised.to_dict() == pytest.approx(
        sb.score(submission).to_pandas()["value"].to_dict()
    )


def test_the_scoring_call_by_hand(tmp_path):
    subject = tmp_path / "subject_07"
    for number in (1, 2):
        path = subject / f"probability_maps/a.b/fixation_{number}.csv"
        write_map_values(path, np.array([[1.0, 4], [1, 2]]))
    visions.save_scanpath_prediction_metrics({"X": [0, 1.7, 0], "Y": [0, 0, 1]}, "a.b.jpg", subject)
    means = json.loads((tmp_path / "subject_07_results.json").read_text())["a.b.jpg"]
    means.pop("IG", None)  # It is there if a folder Datasets above has the centre bias.
    assert means == pytest.approx({"AUC": (0.875 + 0.25) / 2, "NSS": 1 / 1.5**0.5, "LL": 0})


@pytest.mark.parametrize("name", ["Metrics.json", "Metrics_2025.json"])
def test_scanpaths_and_metrics_files_round_trip(reference, tmp_path, name):
    results = reference / "search/data/Results/Interiors_dataset"
    submission = sb.load_submission(
        results / "nnIBS/Scanpaths.json", data_dir=reference / "search/data/Interiors"
    )
    visions.write_scanpaths(submission, tmp_path / "Scanpaths.json")
    written, given = (folder / "Scanpaths.json" for folder in (tmp_path, results / "nnIBS"))
    assert json.loads(written.read_text()) == json.loads(given.read_text())
    (tmp_path / name).write_text((results / name).read_text())
    visions.write_metrics(sb.score(submission), tmp_path / name)
    ours, theirs = visions.read_metrics(tmp_path / name), visions.read_metrics(results / name)
    assert ours["IVSN"] == theirs["IVSN"]
    assert ours["nnIBS"]["AUCperf"] == theirs["nnIBS"]["AUCperf"]
    assert ours["nnIBS"]["MMdir"] == pytest.approx(theirs["nnIBS"]["MMdir"], abs=0.002)


@pytest.mark.parametrize(
    ("release", "fourth", "published"),
    [
        (2022, "mcs", {"nnIBS": -0.17, "eccNET": -0.57, "center_bias": -0.70, "IRL": -1.00}),
        (2025, "people", {"elm_final": -0.303, "nnIBS": -0.411, "uniform": -0.817, "IRL": -1.048}),
    ],
)
def test_the_published_scores_follow_from_the_reported_rows(tmp_path, release, fourth, published):
    paths = []
    for config in ("interiors", "unrestricted", "cocosearch18", fourth):
        rows = [
            row for v in ("given the box", "not given the box") for row in reported_rows(config, v)
        ]
        rows = [row for row in rows if "scored here" not in row.name]
        rows = sorted(
            (row for row in rows if int(row.name[-5:-1]) <= release), key=lambda r: r.name
        )
        paths.append(tmp_path / f"{config}.json")
        paths[-1].write_text(json.dumps({row.name[:-7]: row.scores for row in rows}))
    scores = visions.scores(paths, release)["Score"]
    tolerance = 0.01 if release == 2022 else 0.001
    assert scores[list(published)].to_dict() == pytest.approx(published, abs=tolerance)


def test_an_earlier_runs_maps_of_other_people_are_left_out(model, search_folder, tmp_path):
    sb.run(Ramp(), "search", data_dir=search_folder, maps=tmp_path / "Results/Rooms_dataset/Ramp")
    result = sb.score(visions.run(model, "Rooms", subjects=[10]))
    assert result.unranked == "it follows only subjects 10 of the 3."


def test_maps_never_mix_with_an_earlier_runs(search_folder, tmp_path):
    sb.run(Ramp(), "search", data_dir=search_folder, images=1, maps=tmp_path / "M")
    with pytest.raises(sb.SightbenchError, match="holds an earlier run"):
        sb.run("uniform", "search", data_dir=search_folder, subjects=[1], maps=tmp_path / "M")
    sb.run("uniform", data_dir=search_folder, subjects=[1], maps=tmp_path / "M", overwrite=True)
    assert [path.name for path in tmp_path.glob("M/*/subject_*")] == ["subject_01"]


def test_map_folders_are_found_under_a_labs_own_names(search_folder, tmp_path):
    for old, new in (("01", "P01"), ("02", "2")):
        path = search_folder / f"human_scanpaths/subj{old}_scanpaths.json"
        path.write_text(path.read_text().replace(f'"subject": "{old}"', f'"subject": "{new}"'))
    direct = sb.score(sb.run(Ramp(), "search", data_dir=search_folder, maps=tmp_path / "M"))
    people = tmp_path / "M/subjects_predictions"
    next(people.glob("subject_P01-*")).rename(people / "subject_P01")
    (people / "subject_2").rename(people / "subject_02")
    (people / "subject_99/probability_maps").mkdir(parents=True)
    with pytest.warns(UserWarning, match="has no subject 99"):
        read = sb.score(tmp_path / "M", data_dir=search_folder, workers=1)
    assert (read.scores["gain"], read.unranked) == (direct.scores["gain"], None)


def test_writing_a_row_leaves_the_values_of_people(search_folder, tmp_path):
    path = tmp_path / "Metrics.json"
    path.write_text(json.dumps({"Humans": {"AUCperf": 0.42}, "Ramp": {"AUChsp": 0.1}}))
    result = sb.score(sb.run(Ramp(), "search", data_dir=search_folder, images=1))
    visions.write_metrics(result, path)
    rows = visions.read_metrics(path)
    assert rows["Humans"]["AUCperf"] == 0.42 != result.human["AUCperf"].value
    assert rows["Ramp"]["AUChsp"] == round(result.scores["AUChsp"].value, 3)


def test_maps_that_another_program_wrote_are_not_replaced(tmp_path):
    theirs = tmp_path / "subjects_predictions/subject_01/probability_maps/room/fixation_1.csv"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("1")
    with pytest.raises(sb.SightbenchError, match="--overwrite"):
        sb.run("blind", "search", "arrays", images=1, maps=tmp_path)
    assert theirs.read_text() == "1"
