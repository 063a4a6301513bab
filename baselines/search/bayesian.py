"""The Bayesian searchers: greedy, cIBS, sIBS, nnIBS and ELM, as choices of one model.

The model is that of Najemnik and Geisler (2005), as Bujia et al. (2022) extend it to photographs.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Literal, NamedTuple, get_args

import numpy as np

from sightbench.adapters.backbones import Backbone
from sightbench.baselines.search.grid import CELLS, COLUMNS, PIXELS, ROWS, block_maxima, stretched
from sightbench.baselines.search.ideal import ideal_criterion
from sightbench.baselines.search.ivsn import Attention
from sightbench.baselines.search.saliency import Prior, check_prior, saliency_cells
from sightbench.baselines.search.similarity import Similarity, similarity_blocks, similarity_named
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.metrics.search.scanpaths import CELL, GRID, Fixations, Size
from sightbench.tracks.search.protocol import Trial

Update = Literal["standard", "compounding", "fading"]
Rule = Literal["greedy", "ideal", "elm"]

_SACCADES = 15  # the uniform distribution has one part in this many of the prior
_SCALE_FACTOR, _ADDITIVE_SHIFT = 3, 4
_FADE = float(np.exp(-1 / 8))
_ON_A_BACKBONE = {
    ("ivsn", "standard", "ideal"): "nnibs",
    ("elm", "standard", "elm"): "elm_base",
    ("elm", "fading", "elm"): "elm_final",
}


@cache
def detectability() -> np.ndarray:
    """d of every cell (columns) from every fixated cell (rows).

    As published, cells are at their centres and fixations on a lattice from edge to edge.
    """
    across = (PIXELS[1] * COLUMNS / (GRID[1] - 1))[:, None] - (32 * COLUMNS + 16)
    down = (PIXELS[0] * ROWS / (GRID[0] - 1))[:, None] - (32 * ROWS + 16)
    gaussian = np.exp(-(across**2) / 8000 - down**2 / 5200)
    return 3 * (gaussian - gaussian.min()) / np.ptp(gaussian)


class _Eye(NamedTuple):
    """By fixated cell and cell: the truth's part in the evidence, its noise, and its weight."""

    acuity: np.ndarray
    noise_sd: np.ndarray
    weight: np.ndarray
    peripheral_weight: np.ndarray | None


@cache
def _eye(with_periphery: bool) -> _Eye:
    def per_fixation(values: np.ndarray) -> np.ndarray:
        return values / values.max(axis=1, keepdims=True)

    d = detectability()
    wide = 9 * (d / d.max()) ** 0.2
    sharp, steady = (d**2, wide) if with_periphery else (d, d)
    noise_sd = 1 / (_SCALE_FACTOR * per_fixation(steady) + _ADDITIVE_SHIFT)
    return _Eye(per_fixation(sharp), noise_sd, d**2, wide if with_periphery else None)


@cache
def _noise(seed: int, fixations: int) -> np.ndarray:
    """The published stream: NumPy's legacy generator, laid down the columns of the grid."""
    draws = np.random.RandomState(seed).standard_normal((fixations, GRID[1], GRID[0]))
    return draws.transpose(0, 2, 1).reshape(fixations, CELLS)


class _Belief(NamedTuple):
    fixated: int
    evidence: np.ndarray
    log_likelihood: np.ndarray


@dataclass
class BayesianSearcher:
    """An ideal observer: it is given the box, and gathers noisy evidence of it at each fixation.

    `prior` "auto" is the stored saliency map where there is one and the built-in one elsewhere.
    `similarity` is "correlation", "ssim", "ivsn", "elm" (these two with any timm `backbone`), or a
    `Similarity`. The `update` "compounding" is that of the 2022 benchmark, and "fading" adds the
    peripheral vision and forgetting of the final ELM.
    """

    prior: Prior = "auto"
    similarity: str | Similarity = "correlation"
    update: Update = "standard"
    rule: Rule = "greedy"
    backbone: str | Backbone | None = None
    noise_seed: int = 1234

    frame: ClassVar[Size] = GRID
    receptive_size: ClassVar[Size] = CELL
    given_box: ClassVar[bool] = True
    parallel: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_prior(self.prior)
        for name, choices in (("update", Update), ("rule", Rule)):
            if getattr(self, name) not in get_args(choices):
                raise unknown_name(name, getattr(self, name), get_args(choices))
        if not isinstance(self.noise_seed, int) or not 0 <= self.noise_seed < 2**32:
            raise SightbenchError(
                f"noise_seed is {self.noise_seed!r}. Give a whole number from 0 to {2**32 - 1}."
            )
        self._similarity = similarity_named(self.similarity, self.backbone)
        self.trained_on = getattr(self._similarity, "trained_on", "")
        self.revision = getattr(self._similarity, "revision", None)
        if isinstance(self._similarity, Attention) and isinstance(self.similarity, str):
            published = _ON_A_BACKBONE.get((self.similarity, self.update, self.rule))
            self.name = published and self._similarity.row_name(published)

    def accepts(self, trial: Trial) -> bool:
        return trial.target is not None

    def start(self, trial: Trial) -> None:
        if trial.box is None or trial.box_px is None:
            raise SightbenchError(f"Trial {trial.id!r} has no box. A Bayesian searcher needs it.")
        saliency, self.notes = saliency_cells(trial, self.prior)
        self.prior_map = 1 + (_SACCADES - 1) * CELLS * saliency
        top, left, bottom, right = trial.box_px
        blocks = similarity_blocks(self._similarity, trial, (bottom - top, right - left))
        self.similarity_map = stretched(block_maxima(blocks)) - 0.5
        top, left, bottom, right = trial.box
        on_target = (top <= ROWS) & (bottom >= ROWS) & (left <= COLUMNS) & (right >= COLUMNS)
        self._truth = on_target - 0.5
        self._beliefs = [_Belief(-1, np.zeros(CELLS), np.zeros(CELLS))]

    def posterior(self, fixations: Fixations) -> np.ndarray:
        """The chance that each cell holds the target, after these fixations."""
        beliefs = self._beliefs  # those of the last history, which the next one usually extends
        for count, (x, y) in enumerate(np.asarray(fixations).tolist(), 1):
            fixated = int(y) * GRID[1] + int(x)
            if count == len(beliefs) or beliefs[count].fixated != fixated:
                beliefs[count:] = [self._after(beliefs[count - 1], fixated, count - 1)]
        logs = beliefs[len(fixations)].log_likelihood.reshape(GRID)
        prior_weight = _FADE ** len(fixations) if self.update == "fading" else 1
        # Shifting only where exp could overflow keeps the published ties among distant cells.
        peak = logs.max()
        odds = self.prior_map**prior_weight * np.exp(logs - peak if abs(peak) > 300 else logs)
        return odds / odds.sum()

    def priority(self, fixations: Fixations) -> np.ndarray:
        posterior = self.posterior(fixations)
        if self.rule == "ideal":
            return ideal_criterion(posterior, detectability())
        if self.rule == "elm":
            return (_eye(False).weight @ posterior.ravel()).reshape(GRID) / 2
        return posterior

    def _after(self, belief: _Belief, fixated: int, index: int) -> _Belief:
        eye = _eye(self.update == "fading")
        acuity, similarity = eye.acuity[fixated], self.similarity_map.ravel()
        mean = (self._truth * (acuity + 0.5) + similarity * (1.5 - acuity)) / 2
        noise = _noise(self.noise_seed, max(32, 1 << index.bit_length()))[index]
        seen = mean + eye.noise_sd[fixated] * noise
        gained = eye.weight[fixated] * seen
        if eye.peripheral_weight is not None:
            gained = np.maximum(gained, eye.peripheral_weight[fixated] * seen)
        evidence = belief.evidence + gained
        kept = _FADE * belief.log_likelihood if self.update == "fading" else belief.log_likelihood
        return _Belief(
            fixated, evidence, kept + (evidence if self.update == "compounding" else gained)
        )
