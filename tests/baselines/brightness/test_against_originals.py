"""The models against the original code's outputs, and against published figures."""

import numpy as np
import pandas as pd
import pytest

import sightbench as sb
from sightbench.core.models import ModelInfo
from sightbench.loaders.brightness.configs import RESTORED, items_of, stimulus_set
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.items import Item
from sightbench.tracks.brightness.submissions import make_submission, target_rows

ORIENTED = ("ODOG", "LODOG", "FLODOG", "LODOG_paper", "FLODOG_paper")
PAPERS = ("rhs2007", "domijan2015", "murray2020")


@pytest.fixture(scope="module")
def rows(reference):
    """Each oriented model's target rows on the three papers' stimuli, by model and id."""
    models = {name: sb.load_model(name.lower()) for name in ORIENTED}
    computed = {name: {} for name in ORIENTED}
    for item in (item for paper in PAPERS for item in items_of(paper)):
        image, mask = draw(item)
        for name, model in models.items():
            brightness = model.predict(image, item.ppd)
            computed[name][item.id] = target_rows(item, brightness, mask)
    return computed


def scores_on(config, rows):
    given = [row for item in items_of(config) for row in rows.get(item.id, [])]
    return sb.score(
        make_submission(ModelInfo(name="model"), stimulus_set(config), "map", given)
    ).scores


@pytest.mark.parametrize("shape", ["odd", "nonsquare"])
@pytest.mark.parametrize("name", [*ORIENTED, "Domijan"])
def test_maps_match(reference, name, shape):
    with np.load(reference / "brightness" / "reference-maps" / f"{name}-{shape}.npz") as original:
        ours = sb.load_model(name.lower()).predict(original["input"], ppd=8)
        peak = np.abs(original["output"]).max()
        np.testing.assert_allclose(ours, original["output"], rtol=0, atol=1e-4 * peak)


def test_every_reference_target_matches(reference, rows):
    table = pd.read_csv(reference / "brightness" / "reference-targets.csv").fillna("")
    assert len(table) == 666
    for key, wanted in table.groupby(["model", "set", "stimulus", "ppd", "visextent"]):
        name, paper, stimulus, ppd, extent = key
        item = Item(paper.lower(), stimulus, ppd)
        image, mask = draw(item)
        assert image.sum(dtype=float) == pytest.approx(wanted.image_sum.iloc[0], rel=1e-7)
        own = [side * size / ppd / 2 for size in image.shape for side in (-1, 1)]
        if [float(bound) for bound in extent.split()] == own and ppd != 2:
            ours = rows[name][item.id]
        else:
            model = sb.load_model(name.lower(), **({"visextent": extent} if extent else {}))
            ours = target_rows(item, model.predict(image), mask)
        expected = wanted.sort_values("target")[["mean", "median"]].to_numpy()
        assert np.array([row[2:4] for row in ours]) == pytest.approx(expected, 1e-4, 1e-4), key


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ODOG", (0.687, 0.548, 0.640)),
        ("LODOG", (0.718, 0.595, 0.672)),
        ("LODOG_paper", (0.687, 0.548, 0.640)),
        ("FLODOG", (0.824, 0.810, 0.867)),
        ("FLODOG_paper", (0.879, 0.881, 0.879)),
    ],
)
def test_agreement_as_drawn_is_the_originals(rows, name, expected):
    scores = scores_on("illusions", rows[name])
    names = ("agreement", "share_correct", "agreement_by_median")
    ours = [scores[f"{score}_as_drawn"].value for score in names]
    assert ours == pytest.approx(expected, abs=0.0005)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ODOG", (0.67, 0.21)),
        ("LODOG", (0.79, 0.34)),
        ("FLODOG", (0.51, 0.29)),
        ("LODOG_paper", (0.75, 0.37)),
        ("FLODOG_paper", (0.28, 0.02)),
    ],
)
def test_correlations_with_human_sizes_are_the_originals(rows, name, expected):
    scores = scores_on("rhs2007", rows[name])
    assert scores["size_pearson"].n == 16
    ours = scores["size_pearson"].value, scores["size_spearman"].value
    assert ours == pytest.approx(expected, abs=0.005)


def test_highpass_reproduces_murray():
    published = {
        **{"argyle": 1.83, "argyle_long": 0.0, "argyle_control": 1.83},
        **{"snake": 19.0, "snake_control": 17.0, "simcon": 11.9, "simcon_articulated": 9.56},
        **dict.fromkeys(("koffka_broken", "koffka_adelson", "koffka_connected"), 2.31),
        **{"white": -13.5, "checkassim": -4.38},
    }
    result = sb.score(sb.run("highpass", "brightness", RESTORED, workers=1))
    table = result.tables["differences"]
    in_cd_m2 = dict(zip(table["name"], -100 * table["mean"], strict=True))
    assert in_cd_m2 == pytest.approx(published, abs=0.04)
    passed = result.tables["pairs"].query("passed")
    assert list(passed.stronger + ">" + passed.weaker) == ["snake>snake_control", "snake>simcon"]
