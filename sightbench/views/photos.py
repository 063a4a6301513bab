"""A visitor's own picture, as it looks in a viewer."""

from __future__ import annotations

import struct
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from sightbench.core import limits
from sightbench.core.errors import SightbenchError
from sightbench.readers.images import open_picture

LONGEST_SIDE = 1024
# Pillow opens others too, some of them by starting a program.
_FORMATS = ("PNG", "JPEG", "MPO", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
_MOST_ASPECT = 12
_BEHIND = (128, 128, 128, 255)


def read_photo(path: Path) -> Image.Image:
    """Upright and RGB, with grey behind what is transparent, and at most `LONGEST_SIDE` long."""
    try:
        with open_picture(path, "This picture", limits.TRY_IMAGE_PIXELS) as opened:
            if opened.format not in _FORMATS:
                raise ValueError(opened.format)
            if max(opened.size) > _MOST_ASPECT * min(opened.size):
                raise SightbenchError(
                    f"This picture is {opened.width:,} × {opened.height:,} pixels. Crop it until "
                    f"its longer side is at most {_MOST_ASPECT} times the shorter."
                )
            opened.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
            photo = _in_rgb(ImageOps.exif_transpose(opened))
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
        raise SightbenchError(
            "This file is a corrupt image, or in an unsupported format. Save it as PNG or JPEG."
        ) from error
    return fitted(photo, LONGEST_SIDE) if max(photo.size) > LONGEST_SIDE else photo


uploaded_photo = lru_cache(8)(read_photo)
"""An upload's folder is named after its content, so one path always holds the same picture."""


def fitted(photo: Image.Image, longer_side: int) -> Image.Image:
    """Scaled without ringing, which would add borders. A tiny picture keeps its sharp pixels."""
    scale = longer_side / max(photo.size)
    size = round(photo.width * scale), round(photo.height * scale)
    return photo.resize(size, Image.Resampling.NEAREST if scale >= 4 else Image.Resampling.BILINEAR)


def _in_rgb(photo: Image.Image) -> Image.Image:
    if photo.mode == "F" or photo.mode.startswith("I"):
        photo = _in_eight_bits(photo)
    if photo.has_transparency_data:
        behind = Image.new("RGBA", photo.size, _BEHIND)
        photo = Image.alpha_composite(behind, photo.convert("RGBA"))
    return photo.convert("RGB")


def _in_eight_bits(photo: Image.Image) -> Image.Image:
    """Whole numbers run to 65,535 and fractions to 1, unless the values go further."""
    values = np.nan_to_num(np.asarray(photo, np.float32), posinf=0, neginf=0)
    black, white = min(values.min(), 0), max(values.max(), 1 if photo.mode == "F" else 65_535)
    return Image.fromarray(np.rint((values - black) / (white - black) * 255).astype(np.uint8))
