"""From stimuli for a display to psychometric functions. The observers are simulated."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit

import sightbench as sb
from sightbench import brench
from sightbench.tracks.brightness.psychometrics import _peoples_pse

MASK = np.zeros((12, 24), np.uint8)
MASK[4:8, 4:8], MASK[4:8, 16:20] = 1, 2
LEVELS = (-0.2, -0.1, -0.04, 0, 0.04, 0.1, 0.2)
GROUNDS = {"weak": (0.45, 0.55), "strong": (0.35, 0.65)}
DESIGN = pd.DataFrame(
    {"stimulus": f"{group}_{level}", "group": group, "level": level}
    for group in GROUNDS
    for level in LEVELS
)
STIMULI = {
    row.stimulus: {
        "img": np.choose(
            MASK, [np.repeat(GROUNDS[row.group], 12), 0.5 + row.level / 2, 0.5 - row.level / 2]
        ),
        "target_mask": MASK,
        "ppd": 2,
    }
    for row in DESIGN.itertuples()
}


class Subtracts:
    """Target 1 leads by its level, plus `share` of the difference between the grounds."""

    def __init__(self, share, gain=1):
        self.share, self.gain = share, gain

    def predict(self, image, ppd):
        if image.shape != MASK.shape:
            return self.predict(image.T, ppd).T
        return self.gain * (image - self.share * image[:1])


def test_models_run_without_answers_and_disagree_in_comparable_units():
    experiment = brench.Experiment(STIMULI, design=DESIGN)
    small, large, other = (
        experiment.score(Subtracts(*own), str(own)) for own in ((0.3,), (0.3, 500), (-0.3,))
    )
    assert sb.compare(small, large).to_dict()["pairs"][0]["parts"][0]["difference"] == (
        pytest.approx(0, abs=1e-4)
    )
    leads = np.array(
        [DESIGN.level + s * DESIGN.group.map({"weak": 0.1, "strong": 0.3}) for s in (0.3, -0.3)]
    )
    gaps = np.subtract(*leads / np.sqrt((leads**2).mean(axis=1, keepdims=True)))
    comparison = sb.compare(large, other)
    parts = pd.DataFrame(comparison.to_dict()["pairs"][0]["parts"]).set_index("id")
    assert parts.difference[DESIGN.stimulus].tolist() == pytest.approx(gaps, abs=1e-4)
    assert parts.index[0].startswith("strong") and parts.index[0] in repr(comparison)
    assert "has a higher" not in repr(comparison)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab") / "experiment"
    brench.Experiment(STIMULI, design=DESIGN).save(folder)
    return folder


@pytest.mark.parametrize("is_measured", [False, True])
def test_a_display_shows_the_intensities_that_the_models_see(folder, tmp_path, cli, is_measured):
    export = "export", "brightness", "--data-dir", folder, "--format", "png", "--out"
    assert "--gamma" in cli(*export, tmp_path / "none").stderr
    assert not (tmp_path / "none").exists()
    greys = np.arange(0, 256, 15)
    measured = pd.DataFrame({"Gray": greys, "cd/m²": 0.4 + 120 * (greys / 255) ** 2.2})
    measured.to_csv(tmp_path / "monitor.csv", index=False)
    display = ("--calibration", tmp_path / "monitor.csv") if is_measured else ("--gamma", 2.2)
    assert cli(*export, tmp_path / "out", *display).returncode == 0
    conditions = pd.read_csv(tmp_path / "out/conditions.csv")
    assert conditions[[*DESIGN]].equals(DESIGN)
    assert json.loads((tmp_path / "out/conditions.json").read_text()) == conditions.to_dict(
        "records"
    )
    for row in conditions.itertuples():
        shown = (np.asarray(Image.open(tmp_path / "out" / row.image_file)) / 255) ** 2.2
        assert shown == pytest.approx(STIMULI[row.stimulus]["img"], abs=0.004)
        assert MASK[row.target_1_y, row.target_1_x] == 1 and row.width_deg == 12
    measured.iloc[5, 1] = 0
    measured.to_csv(tmp_path / "monitor.csv", index=False)
    refused = cli(*export, tmp_path / "bad", "--calibration", tmp_path / "monitor.csv")
    assert "does not rise up to the grey 75" in refused.stderr


def test_the_other_tracks_stimuli_are_exported_as_they_are(tmp_path, cli, search_folder):
    out = "--format", "png", "--out"
    cli("export", "cvr", "--config", "task_size", "--test-size", 3, *out, tmp_path / "cvr")
    conditions = pd.read_csv(tmp_path / "cvr/conditions.csv")
    rows = sb.load_dataset("cvr", "task_size", split="test", test_size=3, workers=1)
    assert (conditions.stimulus.tolist(), conditions.odd_panel.tolist()) == (
        rows["id"][:],
        rows["label"][:],
    )
    strip = np.asarray(Image.open(tmp_path / "cvr" / conditions.image_file[2]))
    assert np.array_equal(strip[:, -128:], rows[2]["panels"][3].convert("RGB"))
    cli("export", "search", "--data-dir", search_folder, *out, tmp_path / "rooms")
    row = pd.read_csv(tmp_path / "rooms/conditions.csv").iloc[1]
    scene, target = (Image.open(tmp_path / "rooms" / f) for f in (row.image_file, row.target_file))
    assert np.array_equal(scene.crop((row.left, row.top, row.right, row.bottom)), target)
    refused = cli("export", "search", "--config", "interiors", *out, tmp_path / "theirs")
    assert "not ours to pass on" in refused.stderr


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Six observers subtract 0.3 of the ground, and have biases of their own that sum to 0."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    rows = DESIGN.loc[DESIGN.index.repeat(40)]
    leads = rows.level + 0.3 * rows.group.map({"weak": 0.1, "strong": 0.3})
    for person, bias in enumerate(np.linspace(-0.03, 0.03, 6)):
        keys = np.where(rng.random(len(rows)) < expit(30 * (leads + bias)), "left", "right")
        trials = pd.DataFrame({"image": "stimuli/" + rows.stimulus + ".png", "key_resp.keys": keys})
        trials = pd.concat([pd.DataFrame([{}]), trials]).assign(participant=f"{person:03}")
        trials.to_csv(folder / f"{person}_study.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def experiment(data):
    return brench.Experiment(STIMULI, choices=data, design=DESIGN, keys={"left": 1, "right": 2})


def test_the_points_of_subjective_equality_are_the_simulated_ones(experiment):
    result = experiment.score(Subtracts(0.5))
    pse = result.tables["pse"].set_index("group")
    assert pse.model.to_dict() == pytest.approx({"weak": -0.05, "strong": -0.15}, abs=1e-6)
    assert pse.human.to_dict() == pytest.approx({"weak": -0.03, "strong": -0.09}, abs=0.008)
    # The biases have a standard error of 0.009, far above that of the trials.
    assert ((pse.human_high - pse.human_low) / 2).between(0.018, 0.032).all()
    assert "subjective equality of strong, as level: people -0.0" in " ".join(result.notes)
    assert "the model -0.3 (extrapolated)" in " ".join(experiment.score(Subtracts(1)).notes)
    for axes in sb.plot(result).axes:
        model = axes.lines[0].get_xydata()
        assert model[:, 0].tolist() == [*LEVELS] and (np.diff(model[:, 1]) >= 0).all()


def test_without_signed_levels_the_axis_is_the_physical_difference(data):
    design = DESIGN.assign(level=DESIGN.level.abs())
    keys = {"left": 1, "right": 2}
    result = brench.Experiment(STIMULI, choices=data, design=design, keys=keys).score(
        Subtracts(0.5)
    )
    assert result.tables["pse"].axis.tolist() == ["pixel_difference"] * 2
    assert result.tables["pse"].model.tolist() == pytest.approx([-0.05, -0.15], abs=1e-6)


@pytest.mark.parametrize("observers", [1, 6])
def test_the_interval_holds_the_true_point(observers):
    rng, held = np.random.default_rng(0), []
    rows = pd.DataFrame({"level": LEVELS * observers, "observer": np.repeat(range(observers), 7)})
    for _ in range(200):
        biases = rng.normal(0, 0.03 * (observers > 1), observers)[rows.observer]
        chose_first = rng.binomial(20, expit(25 * (rows.level - 0.05 + biases)))
        fit = _peoples_pse(rows.assign(chose_first=chose_first, choices=20))
        held.append(fit["human_low"] < 0.05 < fit["human_high"])
    assert 0.92 <= np.mean(held) < 0.995


def test_a_saved_experiment_keeps_its_observers(data, tmp_path):
    people = pd.DataFrame({"observer": ["Zoë", "bo"]}).merge(DESIGN[["stimulus"]], "cross")
    directions = people.assign(brighter=np.resize(["1", "1", "2", "same", "1"], len(people)))
    matches = people.assign(effect=np.arange(len(people)))[1:]
    tables = {"directions": directions, "matches": matches, "choices": data}
    experiment = brench.Experiment(STIMULI, **tables, design=DESIGN, keys="left=1,right=2")
    experiment.save(tmp_path / "saved")
    assert brench.Experiment.load(tmp_path / "saved")._stimuli.items == experiment._stimuli.items
    assert set(pd.read_csv(tmp_path / "saved/matches.csv").observer) == {"Zoë", "bo"}
    assert pd.read_csv(tmp_path / "saved/choices.csv").observer.nunique() == 6


def test_a_folder_takes_peoples_files_with_its_options(experiment, data, tmp_path):
    brench.Experiment(STIMULI, design=DESIGN).save(tmp_path / "lab")
    shutil.copytree(data, tmp_path / "lab/choices")
    (tmp_path / "lab/options.json").write_text('{"keys": {"left": 1, "right": 2}}')
    assert brench.Experiment.load(tmp_path / "lab")._stimuli.items == experiment._stimuli.items
