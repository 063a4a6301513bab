"""The track's scores against published and reference values, on the real data."""

import json
import shutil

import pytest

import sightbench as sb
from sightbench.tracks.search.track import TRACK


@pytest.fixture(scope="module")
def data(reference):
    return reference / "search/data"


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "search/reference-values.json").read_text())


def values(scores, names):
    return [scores[name].value for name in names]


@pytest.mark.parametrize("model", ["cIBS", "sIBS", "nnIBS", "elm_final"])
def test_published_scanpaths_on_interiors(data, expected, cli, model):
    path = data / f"Results/Interiors_dataset/{model}/Scanpaths.json"
    done = cli("score", path, "--track", "search", "--data-dir", data / "Interiors", "--json")
    result, wanted = json.loads(done.stdout), expected["models"][model]
    scores, human = result["scores"], result["human"]
    assert (result["model"], result["config"]) == (model, "interiors")
    assert scores["AUCperf"]["value"] == pytest.approx(wanted["AUCperf"], abs=1e-6)
    assert human["AUCperf"]["value"] == pytest.approx(0.431793, abs=1e-6)
    assert scores["AvgMM"]["n"] == wanted["images"]
    assert scores["AvgMM"]["value"] == pytest.approx(wanted["AvgMM"], abs=1e-4)
    assert scores["Corr"]["value"] == pytest.approx(wanted["Corr"], abs=1e-3)
    among = wanted["humans_on_same_images"]["AvgMM"]
    assert human["AvgMM"]["value"] == pytest.approx(among, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "people", "area", "similarity"),
    [
        ("COCOSearch18", 0.801916, 0.459695, [0.853, 0.236]),
        ("Unrestricted", 0.526553, 0.521902, [0.833, 0.139]),
    ],
)
def test_datasets_without_scenes_are_scored(data, name, people, area, similarity):
    result = sb.score(data / f"Results/{name}_dataset/nnIBS/Scanpaths.json", data_dir=data / name)
    assert result.human["AUCperf"].value == pytest.approx(people, abs=1e-6)
    assert result.scores["AUCperf"].value == pytest.approx(area, abs=1e-6)
    assert values(result.scores, ["AvgMM", "Corr"]) == pytest.approx(similarity, abs=5e-4)
    reported = {row.name: row.scores for row in TRACK.reported(result.manifest, result.board)}
    assert reported["nnIBS (2025)"]["Corr"] == similarity[1]
    shipped = reported["nnIBS (2025, scored here)"]
    assert values(result.scores, shipped) == pytest.approx(list(shipped.values()), abs=5e-4)


def test_all_57_people_give_the_published_values(data, tmp_path):
    folder = shutil.copytree(
        data / "Interiors", tmp_path / "Interiors", ignore=shutil.ignore_patterns("*.jpg")
    )
    (folder / "human_scanpaths").chmod(0o755)
    for path in (data / "further_subjects").iterdir():
        shutil.copy(path, folder / "human_scanpaths")
    result = sb.score(data / "Results/Interiors_dataset/nnIBS/Scanpaths.json", data_dir=folder)
    assert result.board.title.startswith("Interiors, 57 people")
    assert result.human["AUCperf"].value == pytest.approx(0.420, abs=5e-4)
    scores = values(result.scores, ["AUCperf", "AvgMM", "Corr"])
    assert scores == pytest.approx([0.451, 0.842, 0.392], abs=5e-4)


@pytest.mark.parametrize(
    ("model", "count"), [("IVSN", 2), ("IRL", 2), ("eccNET", 2), ("cIBS_2022", 6)]
)
def test_files_in_other_frames_and_of_some_trials_are_scored(data, model, count):
    result = sb.score(
        data / f"Results/excerpts/{model}_Scanpaths.json", data_dir=data / "Interiors"
    )
    assert result.coverage.missing == 134 - count
    assert result.scores["AUCperf"].n == count


def test_blind_sets_the_zero_in_a_small_file(data):
    submission = sb.run("blind", "search", data_dir=data / "Interiors", workers=1)
    scores = sb.score(submission).scores
    assert scores["gain"].value == pytest.approx(0, abs=1e-6)
    assert values(scores, ["LLhsp", "AUChsp", "NSShsp"]) == pytest.approx(
        [1.114, 0.832, 1.539], abs=1e-3
    )
    assert len(submission.tables["fixations"]) == 28_968
    assert len(submission.to_bytes()) < 300_000


class Center:
    ignores_history, free_search = True, False

    def __init__(self, frame):
        self.frame = frame

    def start(self, trial):
        self.density = trial.center_bias(trial.frame)

    def priority(self, fixations):
        return self.density


@pytest.mark.parametrize("frame", [(24, 32), (768, 1024)])
def test_the_centre_bias_at_both_sizes(data, expected, frame):
    wanted = dict(expected["scanpath_prediction"][f"center_bias_{frame[0]}x{frame[1]}"])
    wanted["NSS"] = wanted.pop("NSS_unclipped")
    scores = sb.score(sb.run(Center(frame), "search", data_dir=data / "Interiors")).scores
    assert values(scores, wanted) == pytest.approx(list(wanted.values()), abs=1e-5)
