"""Where to look before knowing the target: a stored saliency map, a built-in one, or none."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np
from scipy.ndimage import gaussian_filter

from sightbench.baselines.search.grid import LUMINANCE, PIXELS, block_means, resized
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.metrics.search.scanpaths import GRID
from sightbench.tracks.search.protocol import Trial

Prior = Literal["auto", "stored", "built-in", "flat"]

_NOTES = {
    "stored": "The prior is the stored saliency map.",
    "built-in": "The prior is the built-in saliency map.",
    "flat": "The prior is flat.",
}
_WORKING_SIZE = (192, 256)
_CENTRES = (1.0, 2.0, 4.0)
_POOLING, _SURROUND = 3.0, 16.0
_CENTRE_BIAS_SD = 0.3  # of each side


def check_prior(prior: object) -> None:
    if prior not in get_args(Prior):
        raise unknown_name("prior", prior, get_args(Prior))


def saliency_cells(trial: Trial, prior: Prior) -> tuple[np.ndarray, str]:
    """A distribution over the grid, and a note of the prior that it came from."""
    if prior == "flat":
        cells, kind = np.ones(GRID), "flat"
    elif prior != "built-in" and trial.saliency is not None:
        cells, kind = block_means(resized(trial.saliency, PIXELS)), "stored"
    elif prior == "stored":
        raise SightbenchError(
            f"Trial {trial.id!r} has no stored saliency prior. Name their folder with --priors, "
            "or choose prior='auto', 'built-in' or 'flat'."
        )
    else:
        cells, kind = block_means(built_in_saliency(trial.scene)), "built-in"
    if not cells.any():
        cells = np.ones(GRID)
    return cells / cells.sum(), _NOTES[kind]


def built_in_saliency(scene: np.ndarray) -> np.ndarray:
    """Contrast of luminance and colour that stands out from its surround, favouring the centre."""
    small = resized(scene, _WORKING_SIZE).astype(np.float32)
    planes = [small]
    if small.ndim == 3:
        red, green, blue = np.moveaxis(small, 2, 0)
        planes = [small @ LUMINANCE.astype(np.float32), red - green, (red + green) / 2 - blue]
    contrast = sum(
        np.abs(gaussian_filter(plane, centre) - gaussian_filter(plane, 2 * centre))
        for plane in planes
        for centre in _CENTRES
    )
    local = gaussian_filter(contrast, _POOLING)
    standing_out = local**2 / (gaussian_filter(local, _SURROUND) + local.mean() + 1e-3)
    down, across = (
        np.exp(-0.5 * (np.linspace(-0.5, 0.5, side) / _CENTRE_BIAS_SD) ** 2)
        for side in _WORKING_SIZE
    )
    return standing_out * np.outer(down, across)
