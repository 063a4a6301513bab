"""White's illusion in narrowband noise: Betz, Shapley, Wichmann and Maertens (2015).

`betz2015.csv` has each of 11 observers' mean effect in cd/m²: the match to the target in a dark
bar minus that in a light bar. The stimuli follow the experiment's program. Its noise masks were
not published, so these are seeded ones with the same spectrum.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

SOURCE = "Betz et al. (2015)"
PPD = 31.277
MASKS = 8
CEILING = 0.95
"""The root of the split-half reliability of people's 21 effects."""

_FIELD_PX = 512
_GRATINGS = {0.2: (4, 80), 0.4: (6, 40), 0.8: (12, 20)}
"""By cycles per degree, the number of bars and their width in pixels."""
_AMPLITUDE = 0.025
_NOISE_SD = 0.05


def masked_grating(
    grating_cpd: float, noise_cpd: float, mask: int, in_dark_bar: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A grating with one grey target, in noise number `mask`. `noise_cpd` 0 is no noise."""
    bars, bar_px = _GRATINGS[grating_cpd]
    middle, half = _FIELD_PX // 2, bars * bar_px // 2
    is_like_targets_bar = np.arange(-half, half) // bar_px % 2 == 0
    image = np.full((_FIELD_PX, _FIELD_PX), 0.5, np.float32)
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

    down, across = fft.fftfreq(_FIELD_PX, 1 / PPD), fft.rfftfreq(_FIELD_PX, 1 / PPD)
    offset = (np.hypot(down[:, None], across) - centre_cpd) / (centre_cpd / 3)
    amplitude = np.exp2(np.maximum(-(offset**2) / 2, -60))
    amplitude[0, 0] = 0
    # A bit generator's stream, unlike a Generator's methods, is the same in every NumPy release.
    white = np.random.PCG64(seed).random_raw((_FIELD_PX, _FIELD_PX)) / 2.0**64
    spectrum = fft.rfft2(white)
    noise = fft.irfft2(spectrum * (amplitude / np.abs(spectrum)))
    return (noise * (_NOISE_SD / noise.std())).astype(np.float32)
