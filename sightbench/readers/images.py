"""Images, masks and maps as files. A user's has its size checked before a pixel is decoded."""

from __future__ import annotations

import base64
import io
import math
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection
from itertools import dropwhile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from sightbench.core import files, limits
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath
from sightbench.core.text import read_file, read_text

UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)
_TITLE = re.compile(r"\s*(#|[^\W\d])")
_MAP_NAMES = ("map", "brightness", "output", "prediction")
_NOT_MATRICES = ("cell", "struct", "object", "char", "sparse", "function", "opaque", "unknown")


def read_array(path: StrPath, *, numbers: bool = False) -> np.ndarray:
    """The array in a file, in its own type. With `numbers`, a palette image gives its indices."""
    from scipy.io.matlab import MatReadError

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
            f"{path} is corrupt, or no {suffix or 'image'} file of numbers. Write it again as "
            "one 2-D array, in a .npy, .mat, .tif or .png file."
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
    from scipy.io import loadmat, whosmat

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


def open_picture(file: StrPath | IO[bytes], source: object, most: int | None = None) -> Image.Image:
    """As `Image.open`, whose errors pass. Over `most` pixels, or the usual limit, is refused."""
    content = file if hasattr(file, "read") else io.BytesIO(read_file(file))
    most = most or limits.IMAGE_PIXELS
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture = Image.open(content)
    except Image.DecompressionBombError:
        check_area(most + 1, source, most)
        raise
    check_area(picture.height * picture.width, source, most)
    return picture


def check_area(pixels: int, source: object, most: int | None = None) -> None:
    limit = most or limits.IMAGE_PIXELS
    limits.check(pixels, limit, f"{source} has", "pixels", "Give a smaller one.")


def file_content(picture: Image.Image, kind: str = "png", **options: Any) -> bytes:
    picture.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def data_uri(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def write_map_values(path: Path, values: np.ndarray) -> None:
    lines = [range(values.shape[1]), *values.tolist()]
    files.write_text(path, "".join(",".join(map(repr, line)) + "\n" for line in lines))


def read_map_values(path: Path) -> np.ndarray:
    """ViSioNS's CSV form of a map. The column numbers come first, after any title."""
    lines = [line.rstrip(" \t,;") for line in read_text(path).replace('"', "").split("\n")]
    header, *body = [*dropwhile(_TITLE.match, filter(None, lines))] or [""]
    delimiter = next((mark for mark in ";\t|," if mark in header), " ")
    if delimiter != ",":
        header, *body = (line.replace(",", ".") for line in (header, *body))
    names = header.split(delimiter)
    numbered = int(not names[0].strip())
    check_area(len(body) * len(names), path)
    try:
        columns = np.array(names[numbered:], float)
        values = np.loadtxt(body, delimiter=delimiter, ndmin=2, comments=None) if body else None
    except ValueError as error:
        cause = str(error).partition("; use")[0].rstrip(".")
        raise SightbenchError(f"{path}: {cause}. Give {len(names)} numbers a line.") from None
    if values is None or not np.array_equal(columns, range(values.shape[1] - numbered)):
        raise SightbenchError(
            f"{path}, line 1: a map begins with its column numbers, 0,1,2 and so on, and then has "
            "a line a row. Write it with pandas: DataFrame(map).to_csv(path, index=False)."
        )
    return values[:, numbered:]


def files_by_item(
    folder: Path, suffixes: Collection[str], find: Callable[[Path], str]
) -> dict[str, Path]:
    """The folder's files of these kinds, by the item that `find` gives for each."""
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in suffixes and found.setdefault(item := find(path), path) != path:
            raise SightbenchError(f"{found[item]} and {path} are both for {item}. Remove one.")
    return found
