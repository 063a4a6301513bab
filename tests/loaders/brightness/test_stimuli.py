import numpy as np
import pandas as pd
import pytest

import sightbench as sb
from sightbench.core.errors import SightbenchError
from sightbench.loaders.brightness import drawing
from sightbench.loaders.brightness.configs import CONFIGS, items_of
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.generators import checkerboard, white_grating
from sightbench.metrics.brightness import border_mean


def test_each_config_has_its_stimuli_under_distinct_ids():
    counts = [len({item.id.casefold() for item in items_of(config)}) for config in CONFIGS]
    assert counts == [858, 84, 294, 480, 30, 15, 12, 12, 30, 270, 2]


def test_findings_are_the_sources(reference):
    table = pd.read_csv(reference / "brightness" / "human-direction.csv")
    for row in table[~table.set.str.startswith("white")].itertuples():
        (item,) = (item for item in items_of(row.set.lower()) if item.name == row.stimulus)
        finding = item.finding
        assert (row.target_a, row.target_b) in item.pairs
        assert str(item.expected_sign).replace("None", "unknown") == row.expected_sign
        assert finding.basis == row.basis.replace("not_applicable", "unknown")
        if item.expected_sign is not None:
            votes = row.observers_a_brighter, row.observers_equal, row.observers_b_brighter
            np.testing.assert_equal(finding.votes or (np.nan,) * 3, votes)
        size = np.nan if finding.size is None else finding.size
        np.testing.assert_equal(size, row.human_effect_strength)


def test_the_ranked_stimuli_are_the_listed_ones(reference):
    listed = pd.read_csv(reference / "brightness" / "ranked.csv")
    ours = [
        [item.name, item.ppd, item.expected_sign, item.finding.stratum, item.finding.family]
        for item in items_of("illusions")[:42]
    ]
    columns = ["stimulus", "ppd", "expected_sign", "stratum", "family"]
    assert ours == listed[columns].to_numpy().tolist()


def test_illusions_have_equal_targets_and_the_stratum_of_their_borders():
    for item in items_of("illusions"):
        image, mask = draw(item)
        assert np.ptp(image[mask > 0]) < 1e-6, item.id
        shift = round(border_mean(image, mask == 1) - border_mean(image, mask == 2), 6)
        stratum = ("neutral", "assimilation", "contrast")[int(np.sign(shift)) * item.expected_sign]
        assert item.finding.stratum == stratum, item.id


def test_a_turned_copy_is_rotated_and_renumbered():
    drawn, turned = (items_of("illusions")[index] for index in (30, 72))
    (image, mask), (turned_image, turned_mask) = draw(drawn), draw(turned)
    assert (turned_image == np.rot90(image, 2)).all()
    assert ((turned_mask == 1) == np.rot90(mask == 2, 2)).all()
    assert turned.expected_sign == -drawn.expected_sign


def test_a_stimulus_is_drawn_once_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path))
    calls, original = [], drawing._from_stimupy
    monkeypatch.setattr(drawing, "_from_stimupy", lambda item: calls.append(1) or original(item))
    image = draw(items_of("domijan2015")[0])[0]
    for item in items_of("illusions"):
        if item.name == "dungeon":
            draw(item)
    assert len(calls) == 1
    (kept,) = tmp_path.rglob("*.npz")
    whole = kept.read_bytes()
    for damaged in (whole[:200], whole[:8] + b"\x63" + whole[9:90] + b"junk" + whole[94:], b""):
        kept.write_bytes(damaged)
        assert (draw(items_of("domijan2015")[0])[0] == image).all()
    assert len(calls) == 4
    monkeypatch.setenv("SIGHTBENCH_HOME", str(kept))  # Nothing can be written under a file.
    assert (draw(items_of("domijan2015")[0])[0] == image).all()


@pytest.mark.parametrize(
    ("frequency", "bars"), [(0.3, 10), (0.4, 13), (0.5, 16), (0.6, 20), (0.7, 23), (0.8, 26)]
)
def test_white_targets_lie_on_a_dark_and_a_light_bar(frequency, bars):
    image, mask = white_grating(frequency, 0.5, 0.3)
    above = image[330]
    assert np.count_nonzero(np.diff(above)) == bars + 1
    assert [set(above[mask[512] == target]) for target in (1, 2)] == [{0}, {1}]
    assert mask.any(axis=1).sum() == 192
    assert image[mask > 0] == pytest.approx(0.3)


@pytest.mark.parametrize(("rows", "columns"), [(15, 15), (31, 15), (4, 8)])
def test_checkerboard_targets_have_opposite_borders(rows, columns):
    image, mask = checkerboard(rows, columns, 1)
    assert {border_mean(image, mask == target) for target in (1, 2)} == {0, 1}
    with pytest.raises(SightbenchError, match="fits 32°"):
        checkerboard(rows, columns, 5)


def test_a_dataset_holds_the_drawn_pixels_and_streams_the_same():
    data = sb.load_dataset("brightness", "domijan2015", split="test", workers=1)
    streamed = next(iter(sb.load_dataset("brightness", "domijan2015", "test", streaming=True)))
    image, mask = draw(items_of("domijan2015")[0])
    assert len(data) == 15
    for row in (data[0], streamed):
        assert (row["id"], row["name"], row["ppd"]) == ("domijan2015-dungeon", "dungeon", 10)
        assert (np.array(row["image"], np.float32) == image).all()
        assert (np.array(row["target_mask"]) == mask).all()
        assert row["preview"].size == (220, 110)
        (seen,) = row["comparisons"]
        assert (seen["expected_sign"], seen["source"]) == (-1, "Allaham (2022)")


def test_bindmann_and_the_sweeps_are_datasets():
    bullseyes = sb.load_dataset("brightness", "bindmann2004", "test", workers=1)
    assert [seen[0]["expected_sign"] for seen in bullseyes["comparisons"]].count(1) == 6
    boards = sb.load_dataset("brightness", "checkerboard_sweep", "test", workers=1)
    assert list(boards["rows"]) == [15, 31]
