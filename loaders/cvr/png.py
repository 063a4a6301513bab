"""PNG files for line drawings, written and read by runs of one colour.

The files are ordinary 8-bit RGB PNGs, with unfiltered rows in a single deflate block.
"""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from PIL import Image

from sightbench.core.errors import SightbenchError

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_END = b"\x00\x00\x00\x00IEND\xaeB`\x82"
_SYMBOLS = 286  # Deflate's 256 literals, its end of block and 29 classes of match length.
_LONGEST_CODE = 15
_ADLER = 65521
_wide: Any = np.int64  # Compiled sums of unsigned bytes would not stay signed integers.

_EXTRA_BITS = np.array([0] * 8 + [bits for bits in range(1, 6) for _ in range(4)] + [0])
_SHORTEST = np.array([3, *(3 + np.cumsum(1 << _EXTRA_BITS[:27])), 258])
_LENGTH_CLASS = np.searchsorted(_SHORTEST, np.arange(259), side="right") - 1


def _preamble() -> np.ndarray:
    """The fields (value, bits) that open every stream, up to its table of code lengths.

    In that table a length of 0 is one bit, 0, and any other is a 1 and four more bits.
    """
    order = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
    zlib_header, last_dynamic_block = (0x0178, 16), (0b101, 3)
    counts = [(_SYMBOLS - 257, 5), (3 - 1, 5), (len(order) - 4, 4)]
    lengths = [(1 if symbol == 0 else 5 if symbol <= 16 else 0, 3) for symbol in order]
    return np.array([zlib_header, last_dynamic_block, *counts, *lengths])


_PREAMBLE = _preamble()
_DISTANCE_LENGTHS = np.array([1, 0, 1])  # One bit tells a match 1 byte back from one 3 bytes back.


@njit(cache=True)
def _reversed(code: int, bits: int) -> int:
    out = 0
    for bit in range(bits):
        out = out << 1 | code >> bit & 1
    return out


@njit(cache=True)
def _put(out: np.ndarray, at: int, value: int, bits: int) -> int:
    """Write up to 25 bits at a bit position of a zeroed buffer; returns the next position."""
    value <<= at & 7
    for k in range(4):
        out[np.uint64((at >> 3) + k)] |= value >> 8 * k & 255
    return at + bits


@njit(cache=True)
def _take(data: np.ndarray, at: int, bits: int) -> int:
    """Read bits at a bit position, as zeros beyond the end."""
    value = 0
    for bit in range(bits):
        if at + bit < 8 * len(data):
            value |= (data[(at + bit) >> 3] >> ((at + bit) & 7) & 1) << bit
    return value


@njit(cache=True)
def _runs(canvases: np.ndarray, border: int) -> np.ndarray:
    """Rows of (panel, ink, pixels) for the canvases side by side. Ink -1 starts a scan line."""
    panels, height, width = canvases.shape
    flat = canvases.reshape(-1)
    inked = 0
    for i in range(len(flat)):
        inked += flat[i] != 0
    runs = np.empty((2 * inked + (height + 2 * border) * (3 * panels + 2), 3), np.int32)
    count = 0
    for y in range(-border, height + border):
        runs[count, 0], runs[count, 1], runs[count, 2] = 0, -1, 0
        count += 1
        if not 0 <= y < height:
            runs[count, 0], runs[count, 1], runs[count, 2] = 0, 1, panels * (width + 2 * border)
            count += 1
            continue
        for panel in range(panels):
            line = canvases[panel, y]
            x = -border
            while x < width + border:
                start, ink = x, 1
                if 0 <= x < width:
                    ink = line[x]
                    while x < width and line[np.uint64(x)] == ink:
                        x += 1
                else:
                    x += border
                runs[count, 0], runs[count, 1], runs[count, 2] = panel, ink, x - start
                count += 1
    return runs[:count]


@njit(cache=True)
def _tokens(runs: np.ndarray, palettes: np.ndarray, area: int) -> tuple[np.ndarray, int]:
    """Literals (0 to 255) and matches (256 + 2 * length, + 1 if 3 back), with the Adler sum."""
    tokens = np.empty(6 * len(runs) + area // 80, np.int32)
    count = 0
    low, high = 1, 0
    for k in range(len(runs)):
        panel, ink, pixels = runs[k, 0], runs[k, 1], _wide(runs[k, 2])
        if ink < 0:
            tokens[count] = 0
            count += 1
            low, high = low % _ADLER, (high + low) % _ADLER
            continue
        red = _wide(palettes[panel, 3 * ink])
        green = _wide(palettes[panel, 3 * ink + 1])
        blue = _wide(palettes[panel, 3 * ink + 2])
        total = red + green + blue
        high += pixels * (3 * low + 3 * red + 2 * green + blue)
        high += 3 * total * (pixels * (pixels - 1) >> 1)
        low += pixels * total
        grey = red == green and green == blue and pixels > 1
        tokens[count], tokens[count + 1], tokens[count + 2] = red, green, blue
        count += 1 if grey else 3
        left = 3 * pixels - (1 if grey else 3)
        while left:
            length = left if left <= 258 else min(258, left - 3)
            tokens[count] = 256 + 2 * length + (0 if grey else 1)
            count += 1
            left -= length
    return tokens[:count], (high % _ADLER) << 16 | low % _ADLER


@njit(cache=True)
def _code_lengths(tokens: np.ndarray) -> np.ndarray:
    """Shannon code lengths, then shortened until the code is complete, as deflate demands."""
    counts = np.zeros(_SYMBOLS, np.int64)
    counts[256] = 1
    for token in tokens:
        counts[token if token < 256 else 257 + _LENGTH_CLASS[(token - 256) >> 1]] += 1
    floor = len(tokens) >> 13
    total = len(tokens) + 1 + floor * _SYMBOLS
    lengths = np.zeros(_SYMBOLS, np.int64)
    slack = 1 << _LONGEST_CODE
    for symbol in range(_SYMBOLS):
        if counts[symbol]:
            lengths[symbol] = 1
            while (counts[symbol] + floor) << lengths[symbol] < total:
                lengths[symbol] += 1
            slack -= 1 << _LONGEST_CODE - lengths[symbol]
    while slack:
        for symbol in range(_SYMBOLS):
            if lengths[symbol] > 1 and 1 << _LONGEST_CODE - lengths[symbol] <= slack:
                slack -= 1 << _LONGEST_CODE - lengths[symbol]
                lengths[symbol] -= 1
    return lengths


@njit(cache=True)
def _deflate(tokens: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    out = np.zeros(3 * len(tokens) + 256, np.uint8)
    at = np.int64(0)
    for k in range(len(_PREAMBLE)):
        at = _put(out, at, _PREAMBLE[k, 0], _PREAMBLE[k, 1])
    next_code = np.zeros(_LONGEST_CODE + 2, np.int64)
    for k in range(_SYMBOLS + 3):
        length = lengths[k] if k < _SYMBOLS else _DISTANCE_LENGTHS[k - _SYMBOLS]
        at = _put(out, at, _reversed(15 + length, np.int64(5)), np.int64(5)) if length else at + 1
        if length and k < _SYMBOLS:
            next_code[length + 1] += 1
    for length in range(1, _LONGEST_CODE + 1):
        next_code[length] = (next_code[length - 1] + next_code[length]) << 1
    codes = np.zeros(_SYMBOLS, np.int64)
    for symbol in range(_SYMBOLS):
        if lengths[symbol]:
            codes[symbol] = _reversed(next_code[lengths[symbol]], lengths[symbol])
            next_code[lengths[symbol]] += 1
    for token in tokens:
        if token < 256:
            at = _put(out, at, codes[token], lengths[token])
            continue
        length = (token - 256) >> 1
        kind = _LENGTH_CLASS[length]
        tail = length - _SHORTEST[kind] | (token & 1) << _EXTRA_BITS[kind]
        bits = lengths[257 + kind]
        at = _put(out, at, codes[257 + kind] | tail << bits, bits + _EXTRA_BITS[kind] + 1)
    at = _put(out, at, codes[256], lengths[256])
    return out[: (at + 7) >> 3]


def _chunk(kind_and_data: bytes) -> bytes:
    checksum = zlib.crc32(kind_and_data)
    return (len(kind_and_data) - 4).to_bytes(4) + kind_and_data + checksum.to_bytes(4)


def _opening(width: int, height: int) -> bytes:
    return _SIGNATURE + _chunk(struct.pack(">4sII5B", b"IHDR", width, height, 8, 2, 0, 0, 0))


def encode(canvases: np.ndarray, palettes: Sequence[bytes], border: int = 0) -> bytes:
    """One PNG of uint8 canvases (n, height, width) side by side, each framed in its ink 1.

    A canvas holds indices into its palette, which is three bytes a colour.
    """
    count, height, width = canvases.shape
    width, height = count * (width + 2 * border), height + 2 * border
    table = b"".join([palette.ljust(768) for palette in palettes])
    colours = np.frombuffer(table, np.uint8).reshape(count, 768)
    tokens, adler = _tokens(_runs(canvases, border), colours, width * height)
    stream = _deflate(tokens, _code_lengths(tokens)).tobytes()
    return _opening(width, height) + _chunk(b"IDAT" + stream + adler.to_bytes(4)) + _END


@njit(cache=True)
def colour_in(out: np.ndarray, canvas: np.ndarray, palette: bytes) -> None:
    """Give the inked pixels of a canvas their colours in `out`, and leave the rest."""
    for y in range(canvas.shape[0]):
        for x in range(canvas.shape[1]):
            if canvas[y, x]:
                for channel in range(3):
                    out[y, x, channel] = palette[3 * canvas[y, x] + channel]


@njit(cache=True)
def _inflate(data: np.ndarray, out: np.ndarray) -> bool:
    """Unpack a stream of `_deflate`'s into white rows of bytes. False for any other stream."""
    at = np.int64(0)
    for k in range(len(_PREAMBLE)):
        if _take(data, at, _PREAMBLE[k, 1]) != _PREAMBLE[k, 0]:
            return False
        at += _PREAMBLE[k, 1]
    counts = np.zeros(_LONGEST_CODE + 1, np.int64)
    symbols = np.empty((_LONGEST_CODE + 1, _SYMBOLS), np.int16)
    for k in range(_SYMBOLS + 3):
        field = _take(data, at, np.int64(5))
        length = _reversed(field, np.int64(5)) - 15 if field & 1 else 0
        at += 5 if length else 1
        if length > _LONGEST_CODE or (k >= _SYMBOLS and length != _DISTANCE_LENGTHS[k - _SYMBOLS]):
            return False
        if length and k < _SYMBOLS:
            symbols[length, counts[length]] = k
            counts[length] += 1
    height, width = out.shape
    y, x = -1, width
    while at + _LONGEST_CODE <= 8 * len(data):
        symbol, code = -1, 0
        for length in range(1, _LONGEST_CODE + 1):
            code = code << 1 | data[np.uint64(at >> 3)] >> (at & 7) & 1
            at += 1
            if code < counts[length]:
                symbol = symbols[length, code]
                break
            code -= counts[length]
        if symbol < 0 or symbol == 256:
            return symbol == 256 and y == height - 1 and x == width
        if x == width:
            y, x = y + 1, 0
            if symbol != 0 or y == height:
                return False
        elif symbol < 256:
            out[y, x] = symbol
            x += 1
        else:
            bits = _EXTRA_BITS[symbol - 257]
            tail = _take(data, at, bits + 1)
            at += bits + 1
            end = x + _SHORTEST[symbol - 257] + (tail & (1 << bits) - 1)
            back = 3 if tail >> bits else 1
            if x < back or end > width:
                return False
            if back == 3 or out[y, x - 1] != 255:
                for i in range(x, end):
                    out[y, i] = out[y, i - back]
            x = end
    return False


def _decode_own(file: bytes, opening: bytes, out: np.ndarray) -> bool:
    """Read a file that `encode` wrote, whole and unharmed, into `out`, which is white."""
    chunk = file[len(opening) : -len(_END)]
    if not (file.startswith(opening) and file.endswith(_END) and chunk[4:8] == b"IDAT"):
        return False
    if chunk != _chunk(chunk[4:-4]):
        return False
    return _inflate(np.frombuffer(chunk[8:-4], np.uint8), out.reshape(len(out), -1))


def _decode_any(file: bytes, position: int) -> np.ndarray:
    try:
        with Image.open(io.BytesIO(file)) as image:
            if not image.has_transparency_data:
                return np.asarray(image.convert("RGB"))
            paper = Image.new("RGBA", image.size, "white")
            return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB"))
    except (OSError, SyntaxError, ValueError) as error:
        raise SightbenchError(
            f"Panel {position} of the batch is not a whole image ({error}). Generate it again."
        ) from error


def decode_panels(files: Sequence[bytes]) -> np.ndarray:
    """Image files of one size as uint8 RGB, of shape (len(files), height, width, 3)."""
    if not files:
        raise SightbenchError("There are no panels to decode. Pass at least one image file.")
    width, height = int.from_bytes(files[0][16:20]), int.from_bytes(files[0][20:24])
    if not files[0].startswith(_opening(width, height)):
        height, width, _ = _decode_any(files[0], 0).shape
    opening = _opening(width, height)
    panels = np.full((len(files), height, width, 3), 255, np.uint8)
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


def encode_pixels(pixels: np.ndarray) -> bytes:
    """Any RGB picture, by Pillow. `encode` is far quicker, but takes only a palette's colours."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=3)
    return file.getvalue()
