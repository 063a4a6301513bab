"""What an image, a target mask and a resolution must be, with a message for each way to miss."""

from __future__ import annotations

from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sightbench.core.errors import SightbenchError, listed
from sightbench.readers.images import checked_plane

# Rescaling leaves intensities a few rounding errors outside their range.
RANGE_SLACK = 1e-6


def checked_image(image: ArrayLike, what: str = "The image", input_range: Any = None) -> np.ndarray:
    """Intensities in [0, 1]. Without a range, 8-bit and 16-bit images scale by their depth."""
    pixels = checked_plane(image, what)
    if input_range is None and pixels.dtype.kind == "u" and pixels.dtype.itemsize <= 2:
        input_range = (0, np.iinfo(pixels.dtype).max)
    black, white = (0, 1) if input_range is None else _checked_range(input_range, what)
    low, high = float(pixels.min()), float(pixels.max())
    slack = RANGE_SLACK * (white - black)
    if low < black - slack or high > white + slack:
        raise SightbenchError(
            f"{what} has intensities from {low:g} to {high:g}, outside [{black:g}, {white:g}]. "
            "Scale it to [0, 1], or declare the range from black to white: "
            "input_range=(0, 255) in sightbench.brench.run or sightbench.brench.Stimulus."
        )
    if (black, white) == (0, 1) and pixels.dtype.kind == "f" and pixels.dtype.itemsize >= 4:
        return pixels
    return (pixels.astype(np.float64) - black) / (white - black)


def _checked_range(input_range: Any, what: str) -> tuple[float, float]:
    try:
        black, white = (float(bound) for bound in input_range)
    except (TypeError, ValueError):
        black = white = 0.0
    if not -np.inf < black < white < np.inf:
        raise SightbenchError(
            f"{what} has input_range {input_range!r}. Give (black, white), as in (0, 255)."
        )
    return black, white


def checked_map(values: ArrayLike, shape: tuple[int, ...], what: str) -> np.ndarray:
    """Finite numbers, one for each pixel of an image of this shape."""
    plane = checked_plane(values, what)
    if plane.shape != shape:
        fix = "Transpose it." if plane.shape == shape[::-1] else "Give one of that shape."
        raise SightbenchError(f"{what} has shape {plane.shape}, but its image has {shape}. {fix}")
    return plane


def checked_mask(mask: ArrayLike, shape: tuple[int, ...], what: str = "The mask") -> np.ndarray:
    """Whole numbers: 0 for the background and 1, 2, … for the targets, with none left out."""
    numbers = checked_map(mask, shape, what)
    present = np.unique(numbers[numbers != 0]).astype(np.float64)
    if (present < 0).any() or (present % 1).any():
        raise SightbenchError(
            f"{what} holds {listed(f'{value:g}' for value in present)}. Use whole numbers: 0 for "
            "the background and 1, 2, … for the targets."
        )
    gaps = np.flatnonzero(present != np.arange(1, len(present) + 1))
    if gaps.size:
        raise SightbenchError(
            f"{what} has a gap in its numbering: targets {listed(int(n) for n in present)} but no "
            f"target {gaps[0] + 1}. Number the targets 1, 2, … with 0 for the background."
        )
    return numbers.astype(np.min_scalar_type(len(present)), copy=False)


def checked_ppd(ppd: Any, what: str = "The image") -> float:
    """Pixels per degree: one number, or a pair of equal ones as stimupy gives it."""
    if ppd is None:
        raise SightbenchError(
            f"{what} has no ppd. Give its pixels per degree, as in ppd=32, or give an ODOG model "
            "a visextent."
        )
    try:
        values = np.asarray(ppd, dtype=float).ravel()
    except (TypeError, ValueError):
        values = np.zeros(1)
    if values.size not in (1, 2) or not (np.isfinite(values) & (values > 0)).all():
        raise SightbenchError(f"{what} has ppd {ppd!r}. Give pixels per degree, above zero.")
    if not np.isclose(values[0], values[-1]):
        raise SightbenchError(
            f"{what} has ppd {ppd!r}, so its pixels are not square. Resample it, or give an ODOG "
            "model its visextent."
        )
    return float(values[0])


def require_positive(model: object, *names: str, whole: bool = False) -> None:
    """Refuse parameters of a frozen dataclass that are not above zero, and settle their type."""
    for name in names:
        value = getattr(model, name)
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else 0.0
        if not (isfinite(number) and number > 0) or (whole and not number.is_integer()):
            kind = "whole number" if whole else "number"
            raise SightbenchError(f"{name} is {value!r}. Give a {kind} above zero.")
        object.__setattr__(model, name, int(number) if whole else number)
