"""Picture files. A user's has its area checked before a pixel is decoded."""

from __future__ import annotations

import base64
import io
import warnings
from typing import IO, Any

from PIL import Image

from sightbench.core import limits
from sightbench.core.files import StrPath
from sightbench.core.text import read_file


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
