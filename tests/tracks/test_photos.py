import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from sightbench import SightbenchError
from sightbench.core import limits
from sightbench.views.photos import fitted, read_photo

DARK, LIGHT = 51, 204


def halves():
    """64 wide and 32 high: dark on the left, and light on the right."""
    return Image.fromarray(np.tile(np.repeat(np.uint8([DARK, LIGHT]), 32), (32, 1)))


def turned_with_exif(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # A viewer turns it clockwise.
    halves().transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


WRITERS = {
    "rotated.jpg": turned_with_exif,
    "rgba.png": lambda path: halves().convert("RGBA").save(path),
    "palette.gif": lambda path: halves().convert("RGB").quantize().save(path),
    "cmyk.jpg": lambda path: halves().convert("RGB").convert("CMYK").save(path),
    "sixteen.png": lambda path: Image.fromarray(np.uint16(halves()) * 257).save(path),
    "sixteen.pgm": lambda path: Image.fromarray(np.uint16(halves()) * 257).save(path),
    "float.tif": lambda path: Image.fromarray(np.float32(halves()) / 255).save(path),
    "lossless.webp": lambda path: halves().save(path, lossless=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_ordinary_pictures_look_as_in_a_viewer(name, tmp_path):
    WRITERS[name](tmp_path / name)
    pixels = np.asarray(read_photo(tmp_path / name), int)
    assert pixels.shape == (32, 64, 3)
    assert np.abs(pixels[:, :24] - DARK).max() <= 2
    assert np.abs(pixels[:, 40:] - LIGHT).max() <= 2


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_is_transparent_shows_grey(mode, tmp_path):
    drawn = Image.new("RGBA", (4, 4), (0, 0, 0, 0))
    drawn.putpixel((0, 0), (255, 255, 255, 255))
    drawn.convert(mode).save(tmp_path / "a.png")
    photo = read_photo(tmp_path / "a.png")
    assert (photo.getpixel((0, 0)), photo.getpixel((3, 3))) == ((255,) * 3, (128,) * 3)


def test_large_pictures_shrink_and_tiny_ones_stay_sharp(tmp_path):
    halves().resize((3000, 1500)).save(tmp_path / "large.jpg")
    assert read_photo(tmp_path / "large.jpg").size == (1024, 512)
    assert np.unique(fitted(halves(), 512)).tolist() == [DARK, LIGHT]


@pytest.mark.parametrize("side", [5001, 60_000])
def test_too_large_a_picture_is_refused_by_its_header(side, tmp_path):
    """The pixels are not in the file, so decoding them would give another error."""
    halves().save(tmp_path / "a.png")
    content = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    claimed = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    (tmp_path / "a.png").write_bytes(claimed)
    with pytest.raises(SightbenchError, match=f"over {limits.TRY_IMAGE_PIXELS:,} pixels"):
        read_photo(tmp_path / "a.png")


def test_other_files_are_refused_with_the_fix(tmp_path):
    halves().save(tmp_path / "a.eps")
    halves().save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:-20])
    (tmp_path / "words.png").write_text("no picture")
    for name in ("a.eps", "cut.jpg", "words.png"):
        with pytest.raises(SightbenchError, match="Save it as PNG or JPEG"):
            read_photo(tmp_path / name)
    Image.new("L", (2000, 3)).save(tmp_path / "strip.png")
    with pytest.raises(SightbenchError, match="2,000 × 3 pixels"):
        read_photo(tmp_path / "strip.png")
