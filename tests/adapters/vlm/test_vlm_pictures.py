import numpy as np
import pytest
from scipy import ndimage

from sightbench.adapters.vlm import pictures
from sightbench.adapters.vlm.prompts import PROMPTS
from sightbench.core.files import digest
from sightbench.loaders.brightness.configs import CONFIGS, items_of
from sightbench.loaders.brightness.drawing import draw


def stimuli(config):
    items = items_of(config)
    if config == "illusion_game":  # Two layouts, each also transposed.
        return [*items[:2], *items[-2:]]
    if config == "white_sweep":  # A target's intensity does not move it.
        return [item for item in items if item.parameters["target_intensity"] == 0.5]
    return [item for item in items if item.turned] if config == "illusions" else items


def filled(picture, colour):
    return np.logical_and.reduce([picture[..., at] == value for at, value in enumerate(colour)])


@pytest.mark.parametrize("config", [c for c in CONFIGS if c not in ("battery", "betz2015")])
def test_no_mark_touches_a_target_or_its_border_and_each_target_is_singled_out(config):
    for item in stimuli(config):
        image, numbers = draw(item)
        shown = pictures.stimulus_picture(image)
        factor, rest = divmod(len(shown), max(image.shape))
        assert factor >= 1 and not rest and shown.shape[0] == shown.shape[1]
        top, left = ((max(image.shape) - length) // 2 * factor for length in image.shape)
        window = np.s_[top : top + image.shape[0] * factor, left : left + image.shape[1] * factor]

        def enlarged(array, factor=factor):
            return array.repeat(factor, axis=0).repeat(factor, axis=1)

        # Every pixel is the stimulus's own, and each target's border lies inside the stimulus.
        assert np.abs(shown[window][..., 0] - 255 * enlarged(image)).max() <= 0.5001, item.id
        assert (shown[..., 0] == shown[..., 1]).all() and (shown[..., 0] == shown[..., 2]).all()
        if config != "illusion_game":  # People saw its targets touch the edge too.
            assert not numbers[[0, -1]].any() and not numbers[:, [0, -1]].any(), item.id

        for pair in item.pairs:
            masks = [numbers == number for number in pair]
            locator = pictures.locator_picture(image, *masks)
            either = masks[0] | masks[1]
            border = enlarged(ndimage.maximum_filter(either, 3) & ~either)
            assert (locator[..., 0] == locator[..., 2])[window][border].all(), item.id
            for mask, colour in zip(masks, pictures.MARK_COLOURS, strict=True):
                painted = filled(locator, colour)
                assert painted[window][enlarged(mask)].all(), item.id
                painted[window][enlarged(mask)] = False
                rows, columns = np.nonzero(painted)  # What is left is the letter.
                assert 15 < np.ptp(rows) < len(shown) / 16 > np.ptp(columns) > 10, item.id


def test_exchanging_the_marks_changes_only_their_colours_and_letters():
    for item in items_of("domijan2015"):
        image, numbers = draw(item)
        one = pictures.locator_picture(image, numbers == 1, numbers == 2)
        other = pictures.locator_picture(image, numbers == 2, numbers == 1)
        grey = (one[..., 0] == one[..., 2]) & (other[..., 0] == other[..., 2])
        assert np.array_equal(one[grey], other[grey]), item.id


def test_the_locator_tells_nothing_of_which_side_is_dark():
    image, numbers = draw(items_of("domijan2015")[5])
    masks = numbers == 1, numbers == 2
    negative = pictures.locator_picture(1 - image, *masks)
    assert np.array_equal(pictures.locator_picture(image, *masks), negative)


def test_the_two_colours_have_equal_luminance():
    linear = ((np.array(pictures.MARK_COLOURS) / 255 + 0.055) / 1.055) ** 2.4
    red, blue = linear @ [0.2126, 0.7152, 0.0722]
    assert red == pytest.approx(blue, rel=0.02)


@pytest.mark.parametrize("side", [64, 128, 256])
def test_panels_are_on_the_sheet_pixel_for_pixel_in_reading_order(side):
    panels = np.random.default_rng(0).integers(0, 256, (4, side, side, 3), dtype=np.uint8)
    panels[..., 0] = panels[..., 1] + 1  # All else on the sheet is grey.
    sheet = pictures.panel_sheet(panels)
    places = ndimage.find_objects(ndimage.label(sheet[..., 0] != sheet[..., 1])[0])
    assert np.array_equal([sheet[place] for place in places], panels)


def test_a_prompt_keeps_its_text_until_its_version_rises():
    assert {(track, p.version): digest(p.text)[:8] for track, p in PROMPTS.items()} == {
        ("cvr", 1): "f251486d",
        ("brightness", 1): "8a7716bb",
        ("search", 1): "5f12125f",
    }
