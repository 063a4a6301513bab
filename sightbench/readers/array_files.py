"""Users' images, masks and maps, from .npy, .mat and picture files."""

from __future__ import annotations

import io
import math
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from sightbench.core import limits
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.pictures import check_area, open_picture
from sightbench.core.text import read_file

UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)
_MAP_NAMES = ("map", "brightness", "output", "prediction")
_NOT_MATRICES = ("cell", "struct", "object", "char", "sparse", "function", "opaque", "unknown")


def read_array(path: StrPath, *, numbers: bool = False) -> np.ndarray:
    """The array in a file, in its own type. With `numbers`, a palette image gives its indices."""
    content, suffix = io.BytesIO(read_file(path)), Path(path).suffix.lower()
    try:
        if suffix == ".npy":
            return _from_npy(content, path)
        if suffix == ".mat":
            return _from_mat(content, path, numbers)
        if suffix in (".tif", ".tiff"):
            return _from_tiff(content, path, numbers)
        return _from_picture(content, path, numbers)
    except NotImplementedError:  # Only scipy raises it: _from_tiff keeps to what tifffile can do.
        raise SightbenchError(f"{path} is in MATLAB's format 7.3. Save it with '-v7'.") from None
    except (*UNREADABLE, MatReadError, IndexError, TypeError, SyntaxError, struct.error) as error:
        raise SightbenchError(
            f"{path} is not a whole {suffix or 'image'} file of numbers. Write it again as one 2-D "
            "array, in a .npy, .mat, .tif or .png file."
        ) from error
    except MemoryError:
        raise SightbenchError(f"{path} holds too large an image. Give a smaller one.") from None


def _check_shape(shape: tuple[int, ...], item_bytes: int, path: StrPath) -> None:
    """The shape comes from a file's header. Up to four channels may follow its two sides."""
    entries = math.prod(shape)
    check_area(max(math.prod(shape[:2]), entries // 4), path)
    subject = f"{path} unpacks to"
    limits.check(entries * item_bytes, limits.UNPACKED_BYTES, subject, "bytes", "Make it smaller.")


def _from_npy(content: io.BytesIO, path: StrPath) -> np.ndarray:
    npy = np.lib.format
    is_first_version = npy.read_magic(content) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, kind = read_header(content)
    if kind.hasobject:
        raise SightbenchError(
            f"{path} holds pickled Python objects, which are never loaded. Save one array of "
            "numbers, as with np.save(path, np.asarray(map, float))."
        )
    _check_shape(shape, kind.itemsize, path)
    content.seek(0)
    return npy.read_array(content, allow_pickle=False)


def _from_mat(content: io.BytesIO, path: StrPath, numbers: bool) -> np.ndarray:
    planes = {
        name: shape
        for name, shape, kind in whosmat(content)
        if kind not in _NOT_MATRICES and len(shape) >= 2 and min(shape[:2]) > 1
    }
    for name in planes if len(planes) == 1 else ("target_mask",) if numbers else _MAP_NAMES:
        if name in planes:
            _check_shape(planes[name], 8, path)
            return loadmat(content, variable_names=[name])[name]
    raise SightbenchError(
        f"{path} holds {len(planes)} matrices ({listed(planes) or 'only scalars or text'}). "
        f"Save one alone, or call it {'target_mask' if numbers else 'map'!r}."
    )


def _from_tiff(content: io.BytesIO, path: StrPath, numbers: bool) -> np.ndarray:
    import tifffile

    # Pillow reads neither doubles nor signed bytes, and tifffile alone reads no LZW.
    with tifffile.TiffFile(content) as tiff:
        page = tiff.pages.first
        if page.sampleformat != 1 and page.compression in (1, 8, 32946) and page.predictor != 3:
            _check_shape(tiff.series[0].shape, tiff.series[0].dtype.itemsize, path)
            return tiff.asarray()
    return _from_picture(content, path, numbers)


def _from_picture(content: io.BytesIO, path: StrPath, numbers: bool) -> np.ndarray:
    with open_picture(content, path) as opened:
        return picture_pixels(opened, numbers)


def picture_pixels(opened: Image.Image, numbers: bool) -> np.ndarray:
    picture = ImageOps.exif_transpose(opened)
    if picture.mode in ("CMYK", "YCbCr", "PA") or (picture.mode == "P" and not numbers):
        picture = picture.convert("RGBA")
    pixels = np.asarray(picture)
    # Pillow widens 16-bit PGM files to 32 bits.
    return pixels.astype(np.uint16) if opened.format == "PPM" and opened.mode == "I" else pixels


def checked_plane(values: ArrayLike, what: str) -> np.ndarray:
    """Finite numbers in rows and columns. Channels that are all alike count as grey."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise SightbenchError(f"{what} is not an array of real numbers. Give a 2-D array.")
    if array.ndim >= 2 and not np.isfinite(array).all():
        bad = np.argwhere(~np.isfinite(array))
        raise SightbenchError(
            f"{what} has NaN or infinite values ({len(bad):,}), the first at row {bad[0][0]}, "
            f"column {bad[0][1]} (from 0). Replace them with numbers."
        )
    if array.ndim == 3 and 1 <= array.shape[2] <= 4 and array.size:
        array = grey(array, what)
    if array.ndim != 2 or min(array.shape) < 2:
        raise SightbenchError(
            f"{what} has shape {array.shape}. Give a 2-D array of at least 2 × 2 pixels."
        )
    return array


def grey(array: np.ndarray, what: str) -> np.ndarray:
    """The one channel of an opaque image whose channels are all alike."""
    if array.shape[2] in (2, 4):
        array, alpha = array[..., :-1], array[..., -1]
        if alpha.min() != alpha.max():
            raise SightbenchError(f"{what} has transparent pixels. Flatten it onto its background.")
    if (array != array[..., :1]).any():
        raise SightbenchError(
            f"{what} is a colour image. Convert it to one channel of luminance first."
        )
    return array[..., 0]
