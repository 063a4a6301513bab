"""A scientist's own experiment, from a folder and from memory. The observers are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.ndimage import gaussian_filter

import sightbench as sb
from sightbench import brench
from sightbench.core.errors import SightbenchError

GROUNDS = {"s1": (51, 204), "s2": (204, 102), "s3": (0, 153), "s4": (255, 25), "s5": (102, 153)}


def stimulus(left, right):
    mask = np.zeros((12, 24), np.uint8)
    mask[4:8, 4:8], mask[4:8, 16:20] = 1, 2
    image = np.where(mask, 128, np.repeat([left, right], 12)).astype(np.uint8)
    return {"img": image, "target_mask": mask}


STIMULI = {name: stimulus(*grounds) for name, grounds in GROUNDS.items()}
GAPS = {name: right - left for name, (left, right) in GROUNDS.items()}
OBSERVERS = ("ann", "bo", "cy", "di")
TABLES = {
    "directions": pd.DataFrame(
        {"observer": who, "stimulus": name, "brighter": "same" if who == "di" else 1 + (gap < 0)}
        for name, gap in GAPS.items()
        for who in OBSERVERS
    ),
    "matches": pd.DataFrame(
        {"observer": who, "stimulus": name, "target": target, "match": 40 + gain * ground / -50}
        for name, grounds in GROUNDS.items()
        for gain, who in enumerate(OBSERVERS, 1)
        for target, ground in enumerate(grounds, 1)
    ),
    "choices": pd.DataFrame(
        {"stimulus": name, "chosen": 1 + ((gap < 0) != (trial == 0))}
        for name, gap in GAPS.items()
        for trial in range(10)
    ),
}


class Contrast:
    def predict(self, image, ppd):
        return image - gaussian_filter(image, ppd / 2)


@pytest.fixture
def folder(tmp_path):
    for part, key in (("images", "img"), ("masks", "target_mask")):
        (tmp_path / "lab" / part).mkdir(parents=True)
        for name, arrays in STIMULI.items():
            Image.fromarray(arrays[key]).save(tmp_path / "lab" / part / f"{name}.png")
    listing = pd.DataFrame({"stimulus": list(STIMULI), "ppd": 2})
    for name, table in (TABLES | {"stimuli": listing}).items():
        table.to_csv(tmp_path / "lab" / f"{name}.csv", index=False)
    return tmp_path / "lab"


@pytest.fixture(scope="module")
def experiment():
    return brench.Experiment(STIMULI, ppd=2, **TABLES)


def test_it_gets_the_batterys_scores_with_ceilings_of_its_own(experiment):
    result = experiment.score(Contrast())
    scores = {name: score.value for name, score in result.scores.items()}
    assert (scores["agreement"], scores["masking_r"]) == pytest.approx((1, 1), abs=1e-3)
    assert 0.4 < scores["choice_bits"] < 1 + 0.9 * np.log2(0.9) + 0.1 * np.log2(0.1)
    assert result.human["agreement"].value == pytest.approx((3 + 0.5) / 4)
    assert result.human["masking_r"].value == pytest.approx(1)
    assert result.scores["alignment"].low is not None
    assert experiment.score("pixels").scores["alignment"].value == pytest.approx(0)
    assert "Contrast has a reliably higher alignment" in repr(
        sb.compare(result, experiment.score("pixels"))
    )
    assert len(sb.plot(result).axes) == 3


def test_a_folder_memory_and_a_saved_copy_score_alike(experiment, folder, tmp_path, cli):
    expected = experiment.score("highpass")
    for data_dir in (folder, experiment):
        result = sb.score(sb.run("highpass", "brightness", data_dir=data_dir, workers=1))
        assert (result.scores, result.board) == (expected.scores, expected.board)
    out = tmp_path / "mine.sub"
    cli("run", "pixels", "--track", "brightness", "--data-dir", folder, "--out", out)
    assert "--data-dir" in cli("score", out).stderr
    printed = cli("score", out, "--data-dir", folder, "--json").stdout
    assert json.loads(printed)["scores"]["agreement"]["value"] == pytest.approx(0.5)
    assert len(sb.load_dataset("brightness", split="test", data_dir=folder, workers=1)) == 15
    cli(
        "run",
        "highpass",
        "--track",
        "brightness",
        "--data-dir",
        folder,
        "--out",
        tmp_path / "b.sub",
    )
    report = tmp_path / "report.html"
    assert (
        cli("compare", out, tmp_path / "b.sub", "--data-dir", folder, "--out", report).returncode
        == 0
    )
    assert "The stimulus" in report.read_text()
    Image.fromarray(STIMULI["s2"]["img"]).save(folder / "images" / "s1.png")
    assert "other stimuli" in cli("score", out, "--data-dir", folder).stderr


def test_our_own_experiments_score_the_same_from_a_folder(tmp_path):
    battery = brench.Experiment.load("battery")
    names = ["betz2015-g020_n000", "betz2015-g040_n000", "betz2015-g080_n000"]
    part = battery.subset([*names, *battery.names[-3:], "domijan2015-dungeon", "murray2020-snake"])
    part.save(tmp_path / "copy")
    ours, copy = (
        each.score(Contrast()) for each in (part, brench.Experiment.load(tmp_path / "copy"))
    )
    for name in ("assimilation", "contrast", "masking_r", "choice_bits"):
        assert copy.scores[name] == ours.scores[name]
    # The folder names observers whom we only count, so its interval covers them too.
    assert copy.scores["agreement"].value == ours.scores["agreement"].value


def test_a_table_may_be_written_as_people_write_them(experiment, folder):
    table = TABLES["directions"].rename(columns={"observer": "Subject", "brighter": "Brighter"})
    table["stimulus"] = table.stimulus.str.upper() + ".PNG"
    (folder / "directions.csv").unlink()
    text = f"Pilot study\n\n{table.to_csv(sep=';', index=False)}ann;s1;\n"
    (folder / "Directions.CSV").write_text(text, encoding="utf-16")
    assert (
        brench.Experiment.load(folder).score(Contrast()).scores
        == experiment.score(Contrast()).scores
    )


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("choices.csv", "stimulus,chosen\ns1,1\ns1,0", "line 3: chosen is '0'"),
        ("directions.csv", "stimulus,observer,brighter\ns1,a,0", "Write one of 1, .*same"),
        ("choices.csv", "stimulus,chosen\ns9,1", "line 2.*s9"),
        ("matches.csv", "stimulus,observer,match\ns1,a,3", "which target of s1"),
        ("matches.csv", "stimulus,observer,target,match\ns1,a,1,3", "both targets in s1"),
        ("matches.csv", "stimulus,observer,target,match\ns1,a,1,3\ns1,a,2,3\ns1,aa,2,3", "'aa'"),
        ("stimuli.csv", "stimulus,ppd\ns1,0", "line 2 has ppd"),
        ("stimuli.csv", "stimulus,ppd\ns6,2", "Unknown file in .*images for the stimulus 's6'"),
        ("stimuli.csv", "stimulus,ppd\ns1,2\nS1,2", "Two stimuli are called s1"),
        ("stimuli.csv", "stimulus,ppd,stands_for\ns1,2,1", "image with one target"),
        ("choices.txt", "", "have one name"),
        ("choices.csv", "stimulus,observer,chosen\ns1,7,1\ns1,07,2", "'07' and '7' look like one"),
        ("choices.csv", "stimulus,chosen\ns1,f", 'options.json .* "keys"'),
        ("directions.csv", "stimulus,brighter\ns1,1", "do not say who answered"),
        ("choices_day2.csv", "stimulus,chosen\ns1,1", "looks like people's answers"),
        ("pilot.tsv", "image\tresponse\ns1\t1", "looks like people's answers"),
        ("matches.sav", "", "looks like people's answers"),
        ("options.json", '{"key": {}}', "Did you mean 'keys'"),
    ],
)
def test_a_mistake_in_the_folder_is_named(folder, file, text, message):
    (folder / file).write_text(text)
    with pytest.raises(SightbenchError, match=message):
        brench.Experiment.load(folder)


def test_a_lone_observer_gives_no_ceiling_and_a_split_vote_no_direction():
    matches = TABLES["matches"].query("observer == 'ann'")
    votes = {
        "stimulus": ["s1"] * 2 + ["s2"] * 3,
        "observer": [*"ababc"],
        "brighter": [1, 2, 2, 2, 1],
    }
    result = brench.Experiment(STIMULI, matches=matches, directions=votes, ppd=2).score(Contrast())
    assert (result.scores["masking_r"].low, result.scores["agreement"].n) == (None, 1)
    assert "ceiling on masking_r" in result.unsupported["alignment"]
    # Wherever the others have a direction, the one who is left out saw the opposite.
    assert result.human["agreement"].value == 0


def test_a_lone_observers_directions_give_a_score_and_no_human_value():
    votes = {"stimulus": ["s1", "s2"], "observer": ["a", "a"], "brighter": [1, 2]}
    result = brench.Experiment(STIMULI, directions=votes, ppd=2).score(Contrast())
    assert result.scores["agreement"].n == 2
    assert "agreement" not in result.human


def test_observers_who_flip_coins_agree_no_better_than_chance():
    rng = np.random.default_rng(0)
    stimuli = {f"s{number}": STIMULI["s1"] for number in range(300)}
    votes = [(name, f"o{at}", rng.integers(1, 3)) for name in stimuli for at in range(8)]
    votes = pd.DataFrame(votes, columns=["stimulus", "observer", "brighter"])
    people = brench.Experiment(stimuli, directions=votes, ppd=2).score("pixels").human["agreement"]
    assert people.low < 0.5 < people.high < 0.6


def test_a_judge_is_scored_on_all_but_the_matches(experiment):
    result = experiment.score("border_contrast")
    assert result.scores["agreement"].value == pytest.approx(1)
    assert result.unsupported["masking_r"] == "a judgement has no size."


def test_folds_hold_out_each_stimulus_once(experiment):
    folds = list(experiment.folds(2))
    assert sorted(name for _, held in folds for name in held.names) == experiment.names
    assert all(sorted(train.names + held.names) == experiment.names for train, held in folds)


def test_a_brench_function_runs_as_a_model(experiment, folder):
    def contrast(params, image, ppd):
        return {"image": image - params.get("gain", 1) * gaussian_filter(image, ppd / 2)}

    expected = experiment.score(Contrast()).scores
    assert sb.score(sb.run(contrast, data_dir=folder)).scores == expected
    off = experiment.score({"name": "off", "model_func": contrast, "params": {"gain": 0}})
    assert (off.manifest.model.parameters, off.scores["masking_r"].value) == ({"gain": 0}, 0)
    assert experiment.score(brench.adapters.odog).scores == experiment.score("odog").scores


def test_a_brench_function_runs_from_the_command_line(folder, tmp_path, cli):
    (tmp_path / "mine.py").write_text(
        "def f(params, image):\n    return {'image': params['k'] * image}"
    )
    out = tmp_path / "f.sub"
    done = cli("run", f"{tmp_path}/mine.py:f", "--param", "k=2", "--data-dir", folder, "--out", out)
    assert done.returncode == 0, done.stderr
    assert sb.load_submission(out).tables["targets"]["mean"][0] == pytest.approx(2 * 128 / 255)


def test_matches_in_a_matlab_file_count(experiment, folder):
    (folder / "matches.csv").unlink()
    savemat(folder / "matches.mat", TABLES["matches"].to_dict("list"))
    (folder / "notes.txt").write_text("The answers are in this folder, stimulus by stimulus.")
    assert brench.Experiment.load(folder).score("pixels").board == experiment.score("pixels").board


def test_numbered_conditions_are_not_taken_for_numbered_stimuli():
    stimuli = {str(n): STIMULI[f"s{(n + 1) // 2}"] for n in range(1, 9)}
    design = {"stimulus": [*stimuli], "condition": [(n + 1) // 2 for n in range(1, 9)]}
    rows = pd.DataFrame({"condition": range(1, 5), "observer": "a", "effect": [*GAPS.values()][:4]})
    result = brench.Experiment(stimuli, matches=rows, design=design, ppd=2).score(Contrast())
    assert result.scores["masking_r"].value == pytest.approx(1, abs=1e-3)
    assert result.tables["matches"].condition.tolist() == ["1", "2", "3", "4"]
    rows = rows.rename(columns={"condition": "stimulus"})
    with pytest.raises(SightbenchError, match="2 names both a stimulus and another condition"):
        brench.Experiment(stimuli, matches=rows, design=design, ppd=2)
    with pytest.raises(SightbenchError, match="design is one table"):
        brench.Experiment(stimuli, matches=rows, design=["design.csv"], ppd=2)


@pytest.mark.parametrize(
    ("greys", "stated"),
    [((0, 255, 128), {"target_1": 255}), ((255, 0, 90), {"target_1": 0, "target_2": 90})],
)
def test_masks_may_have_any_greys(experiment, folder, greys, stated):
    mask = np.array(greys, np.uint8)[STIMULI["s1"]["target_mask"]]
    for path in folder.glob("masks/*"):
        Image.fromarray(mask).convert("RGB").save(path)
    with pytest.raises(SightbenchError, match="column target_1"):
        brench.Experiment.load(folder)
    listing = pd.read_csv(folder / "stimuli.csv")
    listing.assign(target_1=77).to_csv(folder / "stimuli.csv", index=False)
    with pytest.raises(SightbenchError, match="has the greys 0, "):
        brench.Experiment.load(folder)
    listing.assign(**stated).to_csv(folder / "stimuli.csv", index=False)
    assert brench.Experiment.load(folder).score("pixels").board == experiment.score("pixels").board


def test_a_masks_background_is_its_commonest_grey(folder):
    numbers = np.tile(np.repeat([1, 0, 2], [7, 10, 7]), (12, 1))
    for path in folder.glob("masks/*"):
        Image.fromarray(np.uint8([0, 255, 128])[numbers]).save(path)
    pd.read_csv(folder / "stimuli.csv").assign(target_1=255).to_csv(folder / "stimuli.csv")
    assert (next(brench.Experiment.load(folder).rows())["target_mask"] == numbers).all()
