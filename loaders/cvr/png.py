"""Panels as ordinary 8-bit RGB PNG files.

A folder's ids are a digest of its files, so the bytes must never change. Pillow writes other bytes,
and on line drawings takes four times as long, to write and to read. Here rows are left unfiltered
and packed by runs. ISA-L only reads them: it does not always write the same bytes.
"""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Sequence

import numpy as np
from isal import isal_zlib
from numba import njit
from PIL import Image

from sightbench.core.errors import SightbenchError

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_END = b"\x00\x00\x00\x00IEND\xaeB`\x82"


def _chunk(kind_and_data: bytes) -> bytes:
    checksum = zlib.crc32(kind_and_data)
    return (len(kind_and_data) - 4).to_bytes(4) + kind_and_data + checksum.to_bytes(4)


def _opening(width: int, height: int) -> bytes:
    return _SIGNATURE + _chunk(struct.pack(">4sII5B", b"IHDR", width, height, 8, 2, 0, 0, 0))


def encode_pixels(pixels: np.ndarray) -> bytes:
    """One picture, uint8 of shape (height, width, 3)."""
    height, width, _ = pixels.shape
    rows = np.zeros((height, 1 + 3 * width), np.uint8)  # Each begins with its filter: none.
    rows[:, 1:] = pixels.reshape(height, -1)
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    packed = packer.compress(rows.data) + packer.flush()
    return _opening(width, height) + _chunk(b"IDAT" + packed) + _END


@njit(cache=True)
def colour_in(out: np.ndarray, canvas: np.ndarray, palette: bytes) -> None:
    """Give the inked pixels of a canvas their colours in `out`, and leave the rest."""
    for y in range(canvas.shape[0]):
        for x in range(canvas.shape[1]):
            if canvas[y, x]:
                for channel in range(3):
                    out[y, x, channel] = palette[3 * canvas[y, x] + channel]


def _decode_own(file: bytes, opening: bytes, out: np.ndarray) -> bool:
    """Read a whole file with one block of unfiltered rows into `out`. False for any other."""
    chunk = file[len(opening) : -len(_END)]
    if not (file.startswith(opening) and chunk[4:8] == b"IDAT" and chunk == _chunk(chunk[4:-4])):
        return False
    rows = np.frombuffer(isal_zlib.decompress(chunk[8:-4], bufsize=2 * out.size), np.uint8)
    if rows.size != out.size + len(out) or rows[:: rows.size // len(out)].any():
        return False
    out.reshape(len(out), -1)[:] = rows.reshape(len(out), -1)[:, 1:]
    return True


def _decode_any(file: bytes, position: int) -> np.ndarray:
    try:
        with Image.open(io.BytesIO(file)) as image:
            if not image.has_transparency_data:
                return np.asarray(image.convert("RGB"))
            paper = Image.new("RGBA", image.size, "white")
            return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB"))
    except (OSError, SyntaxError, ValueError) as error:
        raise SightbenchError(
            f"Panel {position} of the batch is a corrupt image ({error}). Generate it again."
        ) from error


def decode_panels(files: Sequence[bytes]) -> np.ndarray:
    """Image files of one size as uint8 RGB, of shape (len(files), height, width, 3)."""
    if not files:
        raise SightbenchError("There are no panels to decode. Pass at least one image file.")
    width, height = int.from_bytes(files[0][16:20]), int.from_bytes(files[0][20:24])
    if not files[0].startswith(_opening(width, height)):
        height, width, _ = _decode_any(files[0], 0).shape
    opening = _opening(width, height)
    panels = np.empty((len(files), height, width, 3), np.uint8)
    for position, file in enumerate(files):
        if not _decode_own(file, opening, panels[position]):
            pixels = _decode_any(file, position)
            if pixels.shape != panels.shape[1:]:
                raise SightbenchError(
                    f"Panel {position} of the batch is {pixels.shape[1]}×{pixels.shape[0]} pixels, "
                    f"but the first is {width}×{height}. Use one image size throughout."
                )
            panels[position] = pixels
    return panels
