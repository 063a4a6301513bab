"""The stimuli that stimupy lacks: BRENCH's sweeps, Betz's masked gratings and the Illusion Game."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from sightbench.core.errors import SightbenchError

# The sweeps show a figure on a mid-grey field.
PPD = 32
FIELD_DEG = 32
GRATING_DEG = (12, 16)

MASKING_PPD = 31.277
_MASKING_PX = 512
_GRATINGS = {0.2: (4, 80), 0.4: (6, 40), 0.8: (12, 20)}
"""By cycles per degree, the number of bars and their width in pixels."""
_AMPLITUDE = 0.025
_NOISE_SD = 0.05

GAME_PPD = 20
_GAME_PX = 400
_STRIPES = 9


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


def masked_grating(
    grating_cpd: float, noise_cpd: float, mask: int, in_dark_bar: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A grating with one grey target, in noise number `mask`. `noise_cpd` 0 is no noise.

    It follows the program of Betz et al. (2015). Their noise masks were not published, so these
    are seeded ones with the same spectrum.
    """
    bars, bar_px = _GRATINGS[grating_cpd]
    middle, half = _MASKING_PX // 2, bars * bar_px // 2
    is_like_targets_bar = np.arange(-half, half) // bar_px % 2 == 0
    image = np.full((_MASKING_PX, _MASKING_PX), 0.5, np.float32)
    square = slice(middle - half, middle + half)
    image[square, square] += (
        _AMPLITUDE * np.where(is_like_targets_bar == in_dark_bar, -1, 1)[:, None]
    )
    target = np.zeros(image.shape, np.uint8)
    target[middle : middle + bar_px, middle - bar_px // 2 : middle + bar_px // 2] = 1
    image[target == 1] = 0.5
    if noise_cpd:
        image += _noise(noise_cpd, (round(grating_cpd * 100), round(noise_cpd * 100), mask))
    return image, target


@lru_cache(maxsize=1)  # The two images of a pair share their noise.
def _noise(centre_cpd: float, seed: tuple[int, ...]) -> np.ndarray:
    """Fixed amplitudes and random phases. Power is at half height a third off the centre."""
    from scipy import fft

    down, across = (
        fft.fftfreq(_MASKING_PX, 1 / MASKING_PPD),
        fft.rfftfreq(_MASKING_PX, 1 / MASKING_PPD),
    )
    offset = (np.hypot(down[:, None], across) - centre_cpd) / (centre_cpd / 3)
    amplitude = np.exp2(np.maximum(-(offset**2) / 2, -60))
    amplitude[0, 0] = 0
    # A bit generator's stream, unlike a Generator's methods, is the same in every NumPy release.
    white = np.random.PCG64(seed).random_raw((_MASKING_PX, _MASKING_PX)) / 2.0**64
    spectrum = fft.rfft2(white)
    noise = fft.irfft2(spectrum * (amplitude / np.abs(spectrum)))
    return (noise * (_NOISE_SD / noise.std())).astype(np.float32)


def linear(grey: float) -> float:
    """The intensity of an 8-bit sRGB level."""
    value = grey / 255
    return value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4


def game_image(
    illusion: str, targets: tuple[float, float], carriers: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """`illusion` is "contrast" or "white". `carriers` are what the two targets lie on."""
    mask = np.zeros((_GAME_PX, _GAME_PX), np.uint8)
    rows = np.arange(_GAME_PX)
    if illusion == "contrast":
        carrier = rows // (_GAME_PX // 2)
        mask[50:150, 100:300], mask[250:350, 100:300] = 1, 2
    else:
        carrier = ((rows + 0.5) * _STRIPES // _GAME_PX).astype(int) % 2
        mask[carrier == 0, 50:150], mask[carrier == 1, 250:350] = 1, 2
    ground = np.array(carriers, np.float32)[carrier, None]
    return np.where(mask, np.array([0, *targets], np.float32)[mask], ground), mask
