"""BRENCH's interface, and the absence of its faults."""

import importlib
import runpy
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import sightbench as sb
from sightbench import brench
from sightbench.brench.run import load_output
from sightbench.brench.utils.adapters import domijan2015, lodog, odog
from sightbench.core.errors import SightbenchError, SightbenchWarning

IMAGE = np.arange(24).reshape(4, 6) / 255
calls = []


def scaled(params, image):
    calls.append(1)
    return {"image": image * params["gain"], "more": {1: (np.float32(2), [None, "x"])}}


def model(name="mine", function=scaled, **params):
    return {"name": name, "model_func": function, "params": params}


def marked(targets=2, image=IMAGE):
    mask = np.zeros(image.shape, int)
    mask.flat[:targets] = np.arange(1, targets + 1)
    return SimpleNamespace(img=image, target_mask=mask)


@pytest.mark.filterwarnings("ignore")
def test_the_minimal_call_takes_stimupy_and_returns_every_output(tmp_path, monkeypatch):
    from stimupy.papers.domijan2015 import grating

    monkeypatch.chdir(tmp_path)
    models = [model("domijan2015", domijan2015, S=20), model("odog", odog)]
    outputs = brench.run(models, {"grating": grating})
    stim = outputs["input_stimuli"]["grating"]
    assert list(outputs) == ["input_stimuli", "domijan2015", "odog"]
    assert stim.img is stim["img"]
    for name, ours in (("domijan2015", "domijan"), ("odog", "odog")):
        expected = sb.load_model(ours).predict(stim.img, ppd=10)
        np.testing.assert_array_equal(outputs[name]["grating"]["image"], expected)
    assert not list(tmp_path.iterdir())


def test_an_adapter_is_a_function_of_params_and_image():
    expected = sb.load_model("lodog", window_deg=4).predict(IMAGE, ppd=2)
    np.testing.assert_array_equal(lodog({"window_deg": 4, "ppd": 2}, IMAGE)["image"], expected)
    with pytest.raises(SightbenchError, match="Did you mean 'window_deg'"):
        lodog({"window": 4}, IMAGE)


def test_stimuli_may_be_files_arrays_or_of_a_declared_range(tmp_path):
    Image.fromarray(np.rint(IMAGE * 255).astype(np.uint8)).save(tmp_path / "image.png")
    Image.fromarray(marked().target_mask.astype(np.uint8)).save(tmp_path / "mask.png")
    stimuli = {
        "file": str(tmp_path / "image.png"),
        "files": brench.Stimulus(tmp_path / "image.png", tmp_path / "mask.png"),
        "array": lambda: IMAGE,
        "declared": {"img": IMAGE * 100, "input_range": (0, 100)},
    }
    outputs = brench.run(model(gain=1), stimuli)
    for output in outputs["mine"].values():
        np.testing.assert_allclose(output["image"], IMAGE)
    with pytest.raises(SightbenchError, match=r"'file' has no targets.*target_mask"):
        brench.target_table(outputs)


@pytest.mark.parametrize(
    ("models", "stimulus", "message"),
    [
        ([], marked(image=IMAGE * 255), "'bad' has intensities from 0 to 23"),
        ([], {"img": IMAGE, "target_mask": marked().target_mask * 2}, "'bad' has a gap"),
        ([], {"picture": IMAGE}, "'bad' has no img"),
        ([model("odog", odog)], marked(), "'bad', for model 'odog', has no ppd"),
        ([model()], marked(), "'mine' is taken"),
        ([{"name": "other"}], marked(), "Model 2 needs"),
    ],
)
def test_bad_input_is_named_before_any_work(models, stimulus, message):
    calls.clear()
    with pytest.raises(SightbenchError, match=message):
        brench.run([model(gain=1), *models], {"good": {"img": IMAGE, "ppd": 1}, "bad": stimulus})
    assert not calls


def test_the_callbacks_follow_the_outputs(tmp_path):
    seen, stim = [], marked()
    outputs = brench.run(
        [model(gain=1)], {"a": stim}, lambda *given: seen.append(given), seen.append, tmp_path
    )
    assert seen == [("mine", "a", outputs["mine"]["a"], stim, tmp_path), tmp_path]


def test_the_cache_is_keyed_on_parameters_pixels_and_code(tmp_path):
    def computes(configured, image=IMAGE):
        calls.clear()
        output = brench.run(
            [configured], {"first": IMAGE.T, "a": image}, None, None, tmp_path, True
        )
        assert output["mine"]["a"]["more"] == {1: (2, [None, "x"])}
        return len(calls) == 2

    def times(gain):
        return model(function=lambda params, image: scaled({"gain": gain}, image))

    assert [computes(model(gain=gain)) for gain in (1, 1, 2, 1)] == [True, False, True, False]
    assert computes(model(gain=1), IMAGE[::-1])
    assert [computes(times(gain)) for gain in (1, 2, 1)] == [True, True, False]
    for path in tmp_path.rglob("*.*"):
        with np.load(path, allow_pickle=False) as arrays:
            assert all(not array.dtype.hasobject for array in arrays.values())
        path.write_bytes(path.read_bytes()[:99])
    assert computes(model(gain=1))


def test_our_models_are_cached_by_resolution(tmp_path):
    for ppd in (2, 4, 2):
        outputs = brench.run(model("odog", odog), {"a": IMAGE}, None, None, tmp_path, True, ppd=ppd)
        expected = sb.load_model("odog").predict(IMAGE, ppd)
        np.testing.assert_array_equal(outputs["odog"]["a"]["image"], expected)
    assert len(list(tmp_path.rglob("*.npz"))) == 2


def test_a_cache_entry_of_format_one_is_read(tmp_path):
    entry = '["dict", [["tuple", [["plain", "image"], ["array", "array_0"]]]]]'
    np.savez(tmp_path / "k.npz", record=f'{{"format_version":1,"output":{entry}}}', array_0=IMAGE)
    np.testing.assert_array_equal(load_output(tmp_path / "k.npz")["image"], IMAGE)


def test_an_output_that_needs_pickle_is_returned_but_not_saved(tmp_path):
    odd = model(function=lambda params, image: {"image": image, "state": SimpleNamespace()})
    with pytest.warns(SightbenchWarning, match="not saved"):
        assert "state" in brench.run([odd], {"a": IMAGE}, outputs_dir=tmp_path)["mine"]["a"]
    assert not list(tmp_path.rglob("*.npz"))


def test_saved_outputs_are_announced_and_follow_all_that_a_function_reads(
    tmp_path, monkeypatch, capsys
):
    (tmp_path / "gain_helper.py").write_text("GAIN = 1\ndef times(x):\n    return GAIN * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    helper, weights = importlib.import_module("gain_helper"), tmp_path / "weights.npy"
    settings, holder = {"gain": 1}, SimpleNamespace(gains=[1])
    np.save(weights, 1)

    def function(params, image):
        return {
            "image": helper.times(image) * settings["gain"] * holder.gains[0] * np.load(weights)
        }

    def gain():
        stimuli = {"first": IMAGE.T, "a": IMAGE}
        outputs = brench.run([model(function=function)], stimuli, None, None, tmp_path, True)
        return round(outputs["mine"]["a"]["image"].sum() / IMAGE.sum()), capsys.readouterr().err

    assert gain() == (1, "")
    assert gain()[1].startswith("Reused 1 of 2 outputs of mine")
    changes = [
        lambda: settings.update(gain=2),
        lambda: holder.gains.insert(0, 2),
        lambda: np.save(weights, 2),
        lambda: setattr(helper, "GAIN", 2),
    ]
    assert [change() or gain() for change in changes] == [(2, ""), (4, ""), (8, ""), (16, "")]


class Gain:
    def __init__(self, gain=3):
        self.gain = gain

    def predict(self, image, ppd):
        return image * self.gain * ppd


def test_a_model_with_predict_runs_in_place_of_a_function(tmp_path):
    models = [Gain(), "pixels", model("built", Gain, gain=5), model("named", "lodog", window_deg=4)]
    for _ in range(2):
        outputs = brench.run(models, {"a": IMAGE}, outputs_dir=tmp_path, load=True, ppd=2)
        for name, factor in (("Gain", 2 * models[0].gain), ("pixels", 1), ("built", 10)):
            np.testing.assert_allclose(outputs[name]["a"]["image"], factor * IMAGE)
        models[0].gain += 1
    expected = lodog({"window_deg": 4, "ppd": 2}, IMAGE)["image"]
    np.testing.assert_array_equal(outputs["named"]["a"]["image"], expected)


def test_any_number_of_targets_and_any_name_make_a_table(tmp_path):
    stimuli = {f"$s-{count}/": marked(count) for count in (2, 1, 3, 4)}
    brench.run([model("stale", gain=9)], stimuli, outputs_dir=tmp_path)
    outputs = brench.run([model("=a-b", gain=255)], stimuli, outputs_dir=tmp_path)
    table = brench.write_report(outputs, tmp_path)
    labels = ["$s-2/", "$s-1/", "$s-3/", "$s-3/ (2 − 3)", "$s-4/", "$s-4/ (3 − 4)"]
    assert (list(table.index), list(table)) == (labels, ["=a-b"])
    np.testing.assert_allclose(table["=a-b"], [-1, np.nan, -1, -1, -1, -1])
    assert len(pd.read_csv(tmp_path / "targets.csv")) == 10
    assert len(list((tmp_path / "maps").glob("*/*.png"))) == 4


def test_normalising_is_by_exact_name_and_never_silent():
    stimuli = {"WE_thick_old": marked(), "WE_thick": marked(image=2 * IMAGE)}
    outputs = brench.run([model(gain=1)], stimuli | {"flat": marked(image=0 * IMAGE)})
    table = brench.difference_table(outputs, normalise_by="WE_thick")
    assert (list(table["mine"]), table.index.name) == (
        [-0.5, -1, 0],
        "median difference over WE_thick",
    )
    for name, message in (("we_thick", "Did you mean"), ("flat", "flat, for mine, is 0")):
        with pytest.raises(SightbenchError, match=message):
            brench.difference_table(outputs, normalise_by=name)
    del outputs["mine"]["flat"]
    with pytest.raises(SightbenchError, match="no output for 'flat'"):
        brench.difference_table(outputs)


def test_importing_loads_no_stimulus_package_or_compiler(python):
    code = "import sys, sightbench.brench.run; print(callable(sightbench.brench.run), *sys.modules)"
    is_function, *loaded = python(code).split()
    assert is_function == "True"
    assert not {"stimupy", "numba", "datasets", "matplotlib"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "models", "stimuli"), [("rhs2007", 3, 21), ("combined", 4, 33), ("ecvp21", 6, 10)]
)
def test_the_long_examples_are_configured(root, monkeypatch, name, models, stimuli):
    monkeypatch.syspath_prepend(root / "examples" / "brench")
    example = runpy.run_path(root / "examples" / "brench" / f"{name}.py")
    assert len(example["stimuli"]) == stimuli
    assert len(brench.run(example["models"], {"a": IMAGE})) == models + 1


def test_the_white_sweep_example_ends_in_tables_and_figures(root, tmp_path, monkeypatch):
    run = sb.run
    monkeypatch.setattr(sb, "run", lambda *given: run(*given, stimuli="f03_h01_i05,f04_h01_i05"))
    monkeypatch.setattr(sys, "argv", ["white_sweep", str(tmp_path)])
    runpy.run_path(root / "examples" / "brench" / "white_sweep.py", run_name="__main__")
    assert (pd.read_csv(tmp_path / "median_differences.csv")["0.5"] > 0).tolist() == [True, True]
    assert len(list(tmp_path.glob("sweep.*"))) == 3


@pytest.mark.parametrize(("name", "rows"), [("domijan2015", 12), ("checkerboard_sweep", 2)])
def test_the_short_examples_end_in_tables_and_figures(root, tmp_path, monkeypatch, name, rows):
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
    runpy.run_path(root / "examples" / "brench" / f"{name}.py", run_name="__main__")
    assert len(pd.read_csv(tmp_path / "differences.csv").dropna()) == rows
    suffixes = {path.suffix for path in tmp_path.glob("*.*")}
    assert suffixes == {".csv", ".tex", ".png", ".svg", ".pdf"}


def test_a_sweep_may_name_its_stimuli_by_number(tmp_path):
    outputs = brench.run([model(gain=1)], {0.5: marked()})
    assert brench.write_report(outputs, tmp_path).loc[0.5, "mine"] == pytest.approx(-1 / 255)
    assert len(list(tmp_path.glob("maps/mine/*.png"))) == 1


def test_a_pillow_image_is_a_stimulus():
    picture = Image.fromarray(np.arange(24, dtype=np.uint8).reshape(4, 6))
    outputs = brench.run([model(gain=1)], {"grey": picture, "palette": picture.convert("P")})
    for output in outputs["mine"].values():
        np.testing.assert_allclose(output["image"], IMAGE)


def test_an_adapters_params_are_a_dictionary():
    with pytest.raises(SightbenchError, match="Give a dictionary"):
        odog([32], IMAGE)
