"""Users' images, masks and maps, from .npy, .mat and picture files."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath, read_bytes

UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)
_MAP_NAMES = ("map", "brightness", "output", "prediction")


def read_array(path: StrPath, *, numbers: bool = False) -> np.ndarray:
    """The array in a file, in its own type. With `numbers`, a palette image gives its indices."""
    content, suffix = io.BytesIO(read_bytes(path)), Path(path).suffix.lower()
    try:
        if suffix == ".npy":
            return np.lib.format.read_array(content, allow_pickle=False)
        if suffix == ".mat":
            return _from_mat(content, path, numbers)
        if suffix in (".tif", ".tiff"):
            return _from_tiff(content, numbers)
        return _from_picture(content, numbers)
    except NotImplementedError:  # Only scipy raises it: _from_tiff keeps to what tifffile can do.
        raise SightbenchError(f"{path} is in MATLAB's format 7.3. Save it with '-v7'.") from None
    except (*UNREADABLE, MatReadError, IndexError, TypeError, SyntaxError, struct.error) as error:
        raise SightbenchError(
            f"{path} is not a whole {suffix or 'image'} file of numbers. Write it again as one 2-D "
            "array, in a .npy, .mat, .tif or .png file."
        ) from error
    except (Image.DecompressionBombError, MemoryError):
        raise SightbenchError(f"{path} holds too large an image. Give a smaller one.") from None


def _from_mat(content: io.BytesIO, path: StrPath, numbers: bool) -> np.ndarray:
    planes = {
        name: value
        for name, value in loadmat(content).items()
        if isinstance(value, np.ndarray) and value.ndim >= 2 and min(value.shape[:2]) > 1
    }
    if len(planes) == 1:
        return next(iter(planes.values()))
    for name in ("target_mask",) if numbers else _MAP_NAMES:
        if name in planes:
            return planes[name]
    raise SightbenchError(
        f"{path} holds {len(planes)} matrices ({listed(planes) or 'only scalars or text'}). "
        f"Save one alone, or call it {'target_mask' if numbers else 'map'!r}."
    )


def _from_tiff(content: io.BytesIO, numbers: bool) -> np.ndarray:
    import tifffile

    # Pillow reads neither doubles nor signed bytes, and tifffile alone reads no LZW.
    with tifffile.TiffFile(content) as tiff:
        page = tiff.pages.first
        if page.sampleformat != 1 and page.compression in (1, 8, 32946) and page.predictor != 3:
            return tiff.asarray()
    return _from_picture(content, numbers)


def _from_picture(content: io.BytesIO, numbers: bool) -> np.ndarray:
    with Image.open(content) as opened:
        return picture_pixels(opened, numbers)


def picture_pixels(opened: Image.Image, numbers: bool) -> np.ndarray:
    picture = ImageOps.exif_transpose(opened)
    if picture.mode in ("CMYK", "YCbCr", "PA") or (picture.mode == "P" and not numbers):
        picture = picture.convert("RGBA")
    pixels = np.asarray(picture)
    # Pillow widens 16-bit PGM files to 32 bits.
    return pixels.astype(np.uint16) if opened.format == "PPM" and opened.mode == "I" else pixels
