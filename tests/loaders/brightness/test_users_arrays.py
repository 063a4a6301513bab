import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from sightbench.core.errors import SightbenchError
from sightbench.loaders.brightness.checks import checked_image, checked_mask, checked_ppd
from sightbench.readers.images import read_array

LEVELS = np.arange(12, dtype=np.uint8).reshape(3, 4) * 20
GREY = LEVELS / 255
WRITERS = {
    "8bit.png": lambda path: Image.fromarray(LEVELS).save(path),
    "16bit.png": lambda path: Image.fromarray(LEVELS * np.uint16(257)).save(path),
    "16bit.pgm": lambda path: Image.fromarray(LEVELS * np.uint16(257)).save(path),
    "rgba.png": lambda path: Image.fromarray(LEVELS).convert("RGBA").save(path),
    "palette.gif": lambda path: Image.fromarray(LEVELS).save(path),
    "big-endian.tif": lambda path: tifffile.imwrite(path, LEVELS * np.uint16(257), byteorder=">"),
    "double.TIF": lambda path: tifffile.imwrite(path, GREY),
    "deflate.tiff": lambda path: tifffile.imwrite(path, GREY, compression="zlib"),
    "lzw.tif": lambda path: Image.fromarray(GREY.astype("f4")).save(path, compression="tiff_lzw"),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(GREY)),
    "any_name.mat": lambda path: savemat(path, {"x": GREY, "ppd": 32, "note": "text"}),
    "among_others.mat": lambda path: savemat(path, {"image": 1 - GREY, "map": GREY}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_files_read_right_and_are_named_when_cut_off(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    np.testing.assert_allclose(checked_image(read_array(path)), GREY, atol=1e-7)
    for size in (0, 6, 30):
        cut = tmp_path / f"{size}-{name}"
        cut.write_bytes(path.read_bytes()[:size])
        with pytest.raises(SightbenchError, match=cut.name):
            read_array(cut)


def test_pickles_and_doubtful_matrices_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    savemat(tmp_path / "two.mat", {"a": GREY, "b": GREY})
    for name, message in (("objects.npy", "of numbers"), ("two.mat", "call it 'map'")):
        with pytest.raises(SightbenchError, match=message):
            read_array(tmp_path / name)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.where(LEVELS == 120, np.nan, GREY), "NaN.*row 1, column 2"),
        (np.dstack([GREY, GREY, 1 - GREY]), "colour"),
        (LEVELS.astype(float), r"0 to 220.*input_range=\(0, 255\)"),
        (GREY - 0.5, r"outside \[0, 1\]"),
        (GREY[0], "2-D"),
        ([[1, 0], [1]], "not an array"),
    ],
)
def test_bad_images_are_named(image, message):
    with pytest.raises(SightbenchError, match=message):
        checked_image(image)


def test_a_declared_range_scales_and_is_held_to():
    np.testing.assert_allclose(checked_image(GREY * 8 + 1, input_range=(1, 9)), GREY)
    with pytest.raises(SightbenchError, match=r"outside \[0, 100\]"):
        checked_image(LEVELS, input_range=(0, 100))


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([[0, 1], [3, 0]], "no target 2"),
        ([[0, 1], [1.5, 0]], "whole numbers"),
        ([[0, -1], [1, 0]], "whole numbers"),
        ([[0, 1, 2], [0, 0, 0]], r"shape \(2, 3\)"),
    ],
)
def test_bad_masks_are_named(mask, message):
    with pytest.raises(SightbenchError, match=message):
        checked_mask(mask, (2, 2))


def test_ppd_is_one_positive_number_or_an_equal_pair():
    assert checked_ppd((10, 10.0)) == checked_ppd(10) == 10
    for wrong, message in ((None, "no ppd"), (0, "above zero"), ((10, 20), "not square")):
        with pytest.raises(SightbenchError, match=message):
            checked_ppd(wrong)
