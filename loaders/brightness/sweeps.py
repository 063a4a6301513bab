"""The stimuli of BRENCH's two sweeps: a figure on a mid-grey field of 32° × 32°."""

from __future__ import annotations

import numpy as np

from sightbench.core.errors import SightbenchError

PPD = 32
FIELD_DEG = 32
GRATING_DEG = (12, 16)


def white_grating(
    frequency_cpd: float, target_height: float, target_intensity: float
) -> tuple[np.ndarray, np.ndarray]:
    """White's illusion and its mask. `target_height` is a share of the grating's height.

    Target 1 lies on the third bar from the left, which is dark. Target 2 lies on the third from
    the right, or on the fourth where the third is dark too.
    """
    height, width = (size * PPD for size in GRATING_DEG)
    bars = ((np.arange(width) + 0.5) / PPD * 2 * frequency_cpd).astype(int)
    if not (5 <= bars[-1] < width and 1 / height <= target_height <= 1):
        raise SightbenchError(
            f"No grating has {frequency_cpd} cycles a degree and targets of height "
            f"{target_height}. Give 0.16 to 16 cycles, and a height above 0 and up to 1."
        )
    light_bar = bars[-1] - 2 if bars[-1] % 2 else bars[-1] - 3
    top = round(height * (1 - target_height) / 2)
    mask = np.zeros((height, width), np.uint8)
    mask[top : height - top] = (bars == 2) + 2 * (bars == light_bar)
    return _on_field(np.where(mask, target_intensity, bars % 2), mask)


def checkerboard(rows: int, columns: int, check_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """A checkerboard, white at the top left, and its mask.

    The targets lie in the middle row: in the fourth column from the left, and in the third from
    the right, or the second where the third has the colour of the first target's check.
    """
    check_px = round(check_deg * PPD)
    if columns < 7 or rows < 1 or not 0 < check_px * max(rows, columns) <= FIELD_DEG * PPD:
        raise SightbenchError(
            f"A board of {rows} × {columns} checks of {check_deg}° cannot be drawn. Give at least "
            f"7 columns, and a board that fits {FIELD_DEG}° × {FIELD_DEG}°."
        )
    mask = np.zeros((rows, columns), np.uint8)
    mask[rows // 2, [3, columns - 3 if columns % 2 else columns - 2]] = 1, 2
    checks = np.where(mask, 0.5, 1 - np.indices(mask.shape).sum(axis=0) % 2)
    return _on_field(*(cells.repeat(check_px, 0).repeat(check_px, 1) for cells in (checks, mask)))


def centred(figure: np.ndarray, size_px: int, surround: float) -> np.ndarray:
    margins = [((size_px - size) // 2, (size_px - size + 1) // 2) for size in figure.shape]
    return np.pad(figure, margins, constant_values=surround)


def _on_field(image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size_px = FIELD_DEG * PPD
    return centred(image.astype(np.float32), size_px, 0.5), centred(mask, size_px, 0)
