"""Rows that show what a score is worth: they see no scene, or are scripted, or see the answers."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage

from sightbench.baselines.search.grid import in_colours_of, target_of
from sightbench.core.errors import SightbenchError
from sightbench.metrics.search.densities import (
    EQUAL_WEIGHTS,
    best_bandwidth,
    blind_map,
    fit_blind,
    kernel_density,
)
from sightbench.metrics.search.scanpaths import CELL, GRID, Fixations, as_fixations
from sightbench.tracks.search.protocol import TrainingTrial, Trial

_STRIDE_CELLS = 5
_LEAST_CONTRAST = 64
_CENTRE = (GRID[1] // 2, GRID[0] // 2)


class Uniform:
    """Every pixel is as likely as any other."""

    role = "trivial"
    ignores_history = True

    def start(self, trial: Trial) -> None:
        self._size = trial.frame

    def priority(self, fixations: Fixations) -> np.ndarray:
        return np.ones(self._size)

    def next_fixation(self, fixations: Fixations, rng: np.random.Generator) -> tuple[int, int]:
        return int(rng.integers(self._size[1])), int(rng.integers(self._size[0]))


class RandomItems:
    """On a plain background, it visits the items in random order, whatever they look like."""

    role = "trivial"
    sampled = True

    def start(self, trial: Trial) -> None:
        labels, _ = ndimage.label(_ink(trial.scene, trial.scene).max(axis=2) > _LEAST_CONTRAST)
        self._items = np.zeros(trial.size)
        for rows, columns in ndimage.find_objects(labels):
            self._items[(rows.start + rows.stop) // 2, (columns.start + columns.stop) // 2] = 1

    def priority(self, fixations: Fixations) -> np.ndarray:
        unvisited = self._items.copy()
        columns, rows = fixations.astype(int).T
        unvisited[rows, columns] = 0
        return unvisited


class ColourAndSize:
    """It sees no shape: it visits the blobs of the target's colour, those nearest in ink first."""

    role = "trivial"
    notes = "The noise in its sense of size, 0.2 in log ink, was picked on burden2025."

    def accepts(self, trial: Trial) -> bool:
        return trial.target is not None

    def scanpaths(self, trial: Trial) -> list[Fixations]:
        ink = _ink(trial.scene, trial.scene)
        wanted = _ink(in_colours_of(trial.scene, target_of(trial)), trial.scene).sum(axis=(0, 1))
        labels, count = ndimage.label(ink.max(axis=2) > _LEAST_CONTRAST, np.ones((3, 3)))
        blobs = np.arange(1, count + 1)
        amounts = np.transpose(
            [ndimage.sum_labels(plane, labels, blobs) for plane in np.moveaxis(ink, 2, 0)]
        )
        places = as_fixations(ndimage.center_of_mass(labels > 0, labels, blobs))[:, ::-1]
        noise = np.random.default_rng(zlib.crc32(trial.id.encode())).normal(0, 0.2, count)
        unlike = abs(np.log(amounts.sum(axis=1) / max(wanted.sum(), 1)) + noise)
        order = np.lexsort([unlike, amounts.argmin(axis=1) != wanted.argmin()])
        return [np.vstack([trial.start, places[order]])]


class Blind:
    """The zero of `gain`: a mixture of the centre and the surroundings of the last fixation."""

    role = "trivial"
    frame = GRID
    receptive_size = CELL
    sampled = True

    def __init__(self) -> None:
        self.weights: np.ndarray = EQUAL_WEIGHTS

    def fit(self, training_trials: Sequence[TrainingTrial]) -> None:
        self.weights = fit_blind(path for seen in training_trials for path in seen.scanpaths)

    def start(self, trial: Trial) -> None:
        pass

    def priority(self, fixations: Fixations) -> np.ndarray:
        return blind_map(self.weights, fixations)


class _Density:
    """One map a trial, and no scanpaths."""

    ignores_history = True
    free_search = False
    _density: np.ndarray

    def priority(self, fixations: Fixations) -> np.ndarray:
        return self._density


class CenterBias(_Density):
    """Where people look when they view any picture freely."""

    role = "trivial"
    trained_on = "CAT2000 free-viewing fixations"

    def start(self, trial: Trial) -> None:
        density = trial.center_bias(trial.size)
        if density is None:
            raise SightbenchError(
                "center_bias needs cat2000_fixations.json in a folder center_bias/ beside the "
                "dataset's folder. `sightbench download interiors` fetches it."
            )
        self._density = density


class GoldStandard(_Density):
    """Where everyone else looked in the same scene. It is fitted on the scenes it is scored on."""

    role = "reference"
    reference = True
    parallel = True

    def accepts(self, trial: Trial) -> bool:
        return bool(trial.others)

    def start(self, trial: Trial) -> None:
        points = np.concatenate(trial.others or [as_fixations([])])
        self._density = kernel_density(points, trial.size, best_bandwidth(points, trial.size))


class JumpToBox:
    """One saccade to the middle of the box."""

    role = "trivial"
    frame = GRID
    receptive_size = CELL
    given_box = True

    def scanpaths(self, trial: Trial) -> list[Fixations]:
        return [as_fixations([trial.start, _middle_of_box(trial)])]


class WalkToBox(JumpToBox):
    """To the centre of the scene and on to the box, in straight saccades of at most five cells."""

    def scanpaths(self, trial: Trial) -> list[Fixations]:
        path = [as_fixations(trial.start)]
        for here, there in pairwise([trial.start, _CENTRE, _middle_of_box(trial)]):
            saccades = math.ceil(math.dist(here, there) / _STRIDE_CELLS)
            path.append(as_fixations(np.linspace(here, there, saccades + 1)[1:]))
        return [np.rint(np.vstack(path))]


def _middle_of_box(trial: Trial) -> tuple[int, int]:
    assert trial.box is not None
    top, left, bottom, right = trial.box
    return (left + right) // 2, (top + bottom) // 2


def _ink(picture: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """How far each channel of each pixel is from the scene's background."""
    background = np.median(np.atleast_3d(scene)[::4, ::4], axis=(0, 1)).astype(np.int16)
    return abs(np.atleast_3d(picture) - background)
