import numpy as np
import pytest

from sightbench.baselines.search.saliency import saliency_cells
from sightbench.core.errors import SightbenchError


def test_auto_takes_the_stored_map_or_else_the_built_in_one_and_says_which(textured_trial):
    stored = np.zeros((48, 64), np.uint8)
    stored[10:12, 20:22] = 255
    cells, note = saliency_cells(textured_trial(saliency=stored), "auto")
    assert (cells.argmax(), note) == (5 * 32 + 10, "The prior is the stored saliency map.")
    assert "built-in" in saliency_cells(textured_trial(), "auto")[1]
    cells, note = saliency_cells(textured_trial(saliency=stored), "flat")
    assert (np.ptp(cells), note) == (0, "The prior is flat.")
    with pytest.raises(SightbenchError, match="no stored saliency prior"):
        saliency_cells(textured_trial(), "stored")


@pytest.mark.parametrize("colour", [(255, 255, 255), (200, 80, 100)])
def test_the_built_in_map_finds_a_spot_of_light_or_of_colour(textured_trial, colour):
    scene = np.full((192, 256, 3), 107, np.uint8)
    scene[40:48, 200:208] = colour
    cells, _ = saliency_cells(textured_trial(scene=scene), "built-in")
    assert divmod(cells.argmax(), 32) == (5, 25)


def test_a_blank_scene_gives_a_distribution(textured_trial):
    cells, _ = saliency_cells(textured_trial(scene=np.zeros((192, 256), np.uint8)), "built-in")
    assert cells == pytest.approx(np.full((24, 32), 1 / 768))
