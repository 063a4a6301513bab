"""A folder with one saliency map an image scores as a model that gives those maps."""

import shutil

import numpy as np
import pytest
from PIL import Image

import sightbench as sb

RNG = np.random.default_rng(0)
MAPS = {f"room{n}": RNG.integers(1, 256, (30, 50), dtype=np.uint8) for n in range(4)}


class Salient:
    ignores_history = True
    free_search = False

    def start(self, trial):
        self.map = MAPS[trial.id.removesuffix(".png")]

    def priority(self, fixations):
        return self.map


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine").mkdir()
    return tmp_path / "mine"


def gain(source, search_folder, **options):
    result = sb.score(source, data_dir=search_folder, **options)
    assert result.unranked is None
    return result.scores["gain"].value


def test_each_form_gives_the_gain_of_a_run(search_folder, folder, tmp_path):
    expected = gain(sb.run(Salient(), "search", data_dir=search_folder), search_folder)
    Image.fromarray(MAPS["room0"]).save(folder / "room0.png")
    Image.fromarray(MAPS["room1"]).convert("RGB").save(folder / "ROOM1.PNG")
    Image.fromarray(MAPS["room2"].astype(np.uint16) * 257).save(folder / "room2.png")
    np.save(folder / "room3.png.npy", MAPS["room3"][None, None] / 255)
    zipped = shutil.make_archive(tmp_path / "mine", "zip", tmp_path, "mine")
    for source in (folder, zipped):
        assert gain(source, search_folder, workers=1) == pytest.approx(expected, abs=1e-6)

    np.savez(tmp_path / "logs.npz", **{name: np.log(own / 1e6) for name, own in MAPS.items()})
    with pytest.raises(sb.SightbenchError, match=r"logs\.npz.room0\.npy holds .*--log-density"):
        gain(tmp_path / "logs.npz", search_folder, workers=1)
    logs = gain(tmp_path / "logs.npz", search_folder, workers=1, log_density=True)
    assert logs == pytest.approx(expected, abs=1e-6)


def test_an_incomplete_folder_of_jpegs_takes_no_rank(search_folder, folder):
    Image.fromarray(MAPS["room0"]).save(folder / "room0.jpg")
    result = sb.score(folder, data_dir=search_folder, workers=1)
    assert result.unranked and result.scores["gain"].n == 1


@pytest.mark.parametrize(
    ("name", "values", "options", "message"),
    [
        ("room0.png", MAPS["room0"][:, :40].T, {}, "transposed"),
        ("room0.png", np.dstack([*MAPS.values()][:3]), {}, "colour image"),
        ("room0.png", MAPS["room0"], {"log_density": True}, "grey levels, not log densities"),
        ("hall.png", MAPS["room0"], {}, "Unknown image"),
    ],
)
def test_a_map_that_cannot_be_right_is_refused(
    search_folder, folder, name, values, options, message
):
    Image.fromarray(values).save(folder / name)
    with pytest.raises(sb.SightbenchError, match=message):
        sb.score(folder, data_dir=search_folder, workers=1, **options)
