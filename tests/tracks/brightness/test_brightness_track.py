import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy.io import loadmat, savemat

import sightbench as sb
from sightbench.core.errors import SightbenchError
from sightbench.core.result import result_from_json, result_to_json
from sightbench.loaders.brightness.configs import items_of

SMALL = "domijan2015"


class Judge:
    def __init__(self, reply):
        self.judge = lambda image, ppd, first_mask, second_mask: reply


class Mapper:
    def __init__(self, function):
        self.predict = lambda image, ppd: function(image)


def scored(model, config="illusions", **options):
    return sb.score(sb.run(model, "brightness", config, **options))


def table_file(tmp_path, config, value):
    rows = [
        (item.id, target, value(item, target)) for item in items_of(config) for target in (1, 2)
    ]
    path = tmp_path / "values.csv"
    pd.DataFrame(rows, columns=["stimulus", "target", "value"]).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def odog():
    return sb.run("odog", "brightness", SMALL, workers=1)


@pytest.mark.parametrize(
    ("name", "share"), [("border_contrast", 0.262), ("border_assimilation", 0.738)]
)
def test_the_border_rows_score_a_half(name, share):
    result = scored(name)
    assert result.scores["agreement"].value == pytest.approx(0.5)
    assert result.scores["share_correct"].value == pytest.approx(share, abs=0.0005)
    assert (result.manifest.model.role, result.unranked) == ("trivial", None)
    assert "agreement" not in result.human and result.human["agreement_human_stimuli"].n == 41


def test_a_models_agreement_on_the_illusions_that_people_rated_stands_beside_theirs():
    result = scored("highpass")
    table = result.tables["differences"]
    rated = table[table.stratum.notna() & (table["name"] != "grating_induction")]
    means = rated.groupby("stratum").score.mean()
    expected = 37 / 41 * (means.assimilation + means.contrast) / 2 + 4 / 41 * means.neutral
    own, people = (side["agreement_human_stimuli"] for side in (result.scores, result.human))
    assert (own.value, own.n, people.n) == (pytest.approx(expected), 41, 41)


def test_the_turned_copies_undo_always_naming_one_number_or_side():
    second = scored(Judge(-1)).scores
    assert second["agreement"].value == pytest.approx(0.5)
    assert second["agreement_as_drawn"].value == pytest.approx(0.743, abs=0.0005)
    ramp = Mapper(lambda image: np.indices(image.shape).sum(axis=0))
    assert scored(ramp).scores["agreement"].value == pytest.approx(0.5)


def test_rounding_noise_is_a_tie_even_round_zero():
    random = np.random.default_rng(0)
    noisy = Mapper(lambda image: image - 0.5 + random.normal(0, 1e-7, image.shape))
    assert set(scored(noisy, SMALL).items.value) == {0.5}


def test_invalid_judgements_are_counted_and_score_nothing():
    result = scored(Judge(None), "murray2020")
    assert (result.coverage.invalid, result.scores["agreement"].value) == (12, 0)
    assert "12 invalid" in repr(result)
    assert set(result.unsupported) == {"agreement_by_median", "control_effect", "murray_pairs"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Judge("left"), "judged domijan2015-dungeon as 'left'"),
        (Mapper(np.transpose), "dungeon has shape.*Transpose"),
        (Mapper(lambda image: image * np.nan), "dungeon has NaN"),
    ],
)
def test_a_models_bad_answer_is_named(model, message):
    with pytest.raises(SightbenchError, match=message):
        sb.run(model, "brightness", SMALL)


def test_murray_has_controls_and_pairs_from_the_restored_luminances():
    result = scored("highpass", "murray2020", workers=1)
    assert result.scores["murray_pairs"].value == pytest.approx(2 / 7)
    assert list(result.tables["controls"]["name"]) == ["argyle_control", "koffka_connected"]
    assert (result.coverage.expected, result.coverage.missing) == (12, 0)


def test_workers_change_nothing(odog):
    assert sb.run("odog", "brightness", SMALL, workers=2).digest == odog.digest


def test_an_interrupted_run_resumes():
    seen = []

    def flaky(image):
        seen.append(1)
        if len(seen) == 6:
            raise KeyboardInterrupt
        return image

    model = Mapper(flaky)
    with pytest.raises(KeyboardInterrupt):
        sb.run(model, "brightness", SMALL)
    resumed = sb.run(model, "brightness", SMALL, resume=True)
    assert len(seen) == 6 + 1 + 10, "the first stimulus is asked again, as a check"
    assert resumed.digest == sb.run(model, "brightness", SMALL).digest


def test_a_submission_of_format_one_is_read(root):
    scores = sb.score(root / "tests" / "formats" / "brightness-1.sub").scores
    assert scores["agreement_as_drawn"].value == pytest.approx(0.687, abs=0.0005)


def test_a_model_in_another_language_scores_as_through_our_runner(tmp_path, cli, odog):
    inputs, maps = tmp_path / "inputs", tmp_path / "maps"
    cli("export", "brightness", "--config", SMALL, "--format", "mat", "--out", inputs)
    maps.mkdir()
    writers = [
        lambda stem, values: np.save(f"{stem}.npy", values),
        lambda stem, values: savemat(f"{stem}.mat", {"B": values}),
        lambda stem, values: tifffile.imwrite(f"{stem}.tif", values.astype(float)),
    ]
    for row in pd.read_csv(inputs / "stimuli.csv").itertuples():
        given = loadmat(inputs / f"{row.id}.mat")
        brightness = sb.load_model("odog").predict(given["image"], given["ppd"])
        writers[row.Index % 3](maps / (row.id if row.Index % 2 else row.name), brightness)
    done = cli("score", maps, "--track", "brightness", "--config", SMALL, "--json")
    assert json.loads(done.stdout)["scores"] == sb.score(odog).to_dict()["scores"]
    np.save(maps / "DUNGEON.npy", np.zeros((2, 2)))
    with pytest.raises(SightbenchError, match="both for domijan2015-dungeon"):
        sb.score(maps, "brightness", SMALL)


def test_a_table_with_peoples_directions_scores_one_and_a_partial_one_has_no_rank(tmp_path):
    path = table_file(tmp_path, "illusions", lambda item, target: -target * item.expected_sign)
    whole = sb.score(path, "brightness")
    assert (whole.scores["agreement"].value, whole.unranked) == (pytest.approx(1), None)
    path.write_text("\n".join(path.read_text().splitlines()[:85]))
    half = sb.score(path, "brightness")
    assert half.coverage.missing == 42
    assert "turned copies" in half.unranked


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("snake,1,1\nsnake,2,NaN", "line 3: value"),
        ("snake,1,1\nsnake,1,2", "line 3.*repeated from line 2"),
        ("snake,1,1", "no row for target 2"),
        ("snake,0,1\nsnake,1,1", "line 2.*no target 0"),
        ("snaek,1,1", "line 2.*Did you mean 'snake'"),
        ("white,1,1", "domijan2015-white or murray2020-white"),
        ("cube,1,1", "--config domijan2015"),
    ],
)
def test_a_bad_table_is_named(tmp_path, rows, message):
    (tmp_path / "bad.csv").write_text(f"stimulus,target,value\n{rows}\n")
    with pytest.raises(SightbenchError, match=f"bad.csv.*{message}"):
        sb.score(tmp_path / "bad.csv", "brightness")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.replace("domijan2015-cube", "other"), "no stimulus other"),
        (lambda table: pd.concat([table, table[:1]]), "repeated"),
        (lambda table: table[1:], "has targets 2, not 1, 2"),
        (lambda table: table.assign(median=np.nan), "median of domijan2015-dungeon"),
        (lambda table: table.assign(mean=np.inf), "mean of domijan2015-dungeon"),
        (lambda table: table[:0], "no predictions"),
    ],
)
def test_a_damaged_submission_is_refused(odog, change, message):
    damaged = dataclasses.replace(odog, tables={"targets": change(odog.tables["targets"])})
    with pytest.raises(SightbenchError, match=message):
        sb.score(damaged)


def test_predictions_for_other_stimuli_are_refused(odog):
    manifest = odog.manifest.model_copy(update={"config": "illusions"})
    with pytest.raises(SightbenchError, match="other stimuli"):
        sb.score(dataclasses.replace(odog, manifest=manifest))


def test_figures_draw_from_stored_results(odog, tmp_path):
    results = [sb.score(odog), scored(Judge(None), SMALL)]
    stored = [result_from_json(result_to_json(result)) for result in results]
    marks = [text.get_text()[0] for text in sb.plot(stored).axes[0].texts]
    assert (marks.count("✓"), marks.count("✗"), marks.count("?")) == (4, 9, 15)
    assert len(sb.plot(stored, "groups", out=tmp_path / "groups.svg").axes[0].lines) == 4
    with pytest.raises(SightbenchError, match="white_sweep"):
        sb.plot(stored, "sweep")


def test_a_sweep_has_a_panel_a_frequency_and_a_curve_a_height(tmp_path):
    path = table_file(tmp_path, "white_sweep", lambda item, target: target)
    figure = sb.plot(sb.score(path, "brightness", "white_sweep"))
    assert [len(axes.lines) - 1 for axes in figure.axes] == [5] * 6


def test_a_run_draws_the_maps_of_chosen_stimuli(tmp_path):
    result = scored("odog", stimuli="dungeon", figures=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["domijan2015-dungeon.png"]
    assert result.coverage.missing == 83
    (theirs := tmp_path / "domijan2015-dungeon.png").write_bytes(b"edited")
    asked = {"config": "illusions", "stimuli": "dungeon", "figures": tmp_path}
    with pytest.raises(SightbenchError, match="--overwrite"):
        sb.run("pixels", **asked)
    assert theirs.read_bytes() == b"edited"
    sb.run("pixels", overwrite=True, **asked)
    assert theirs.read_bytes().startswith(b"\x89PNG")


def test_a_table_may_keep_both_the_id_and_the_name(tmp_path):
    rows = [f"white,domijan2015-white-turned,{target},{target}" for target in (1, 2)]
    (tmp_path / "values.csv").write_text("\n".join(["name,id,target,value", *rows]))
    result = sb.score(tmp_path / "values.csv", "brightness")
    assert result.items["id"].tolist() == ["domijan2015-white-turned"]
