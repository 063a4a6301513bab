"""Our own model: edges are weakened by nearby edges of their orientation, and then integrated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import fft
from scipy.ndimage import gaussian_filter

from sightbench.loaders.brightness.checks import checked_image, checked_ppd, require_positive
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.items import Item
from sightbench.metrics import brightness as metrics
from sightbench.tracks.brightness.effect_sizes import ceilings

NODE_SPACING_DEG = 0.5
"""Pooled energy varies slowly, so it is computed this far apart and interpolated."""

GRID: dict[str, Sequence[float]] = {
    "band_cpd": (2.4, 3.0),
    "band_octaves": (0.7, 1.2),
    "pool_deg": (1, 2, 4, 8),
    "floor": (0.0003, 0.001, 0.003, 0.01),
    "exponent": (0.5, 0.75, 1, 1.5, 2),
    "reach_deg": (0.5, 1, 2, 8),
    "edge_weight": tuple(2.0**power for power in range(-2, 11)),
    "blur_deg": (0.25, 0.5, 1, 2),
}
"""The values among which a fit chooses."""
_FITTED_MASKS = 3
_SLOPES = np.geomspace(1, 8, 10, dtype=np.float32)  # for differences with a spread of 1

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(kw_only=True)
class Hybrid:
    """A blurred image, which gives assimilation, plus integrated edges, which give contrast.

    The image is taken to its cube root, and mirrored at its sides. Its gradient is divided, in
    each orientation, by the energy that a band of frequencies has nearby in that orientation.
    The defaults were fitted on the whole battery, so a run there fits them anew in folds.

    Args:
        band_cpd: The band's centre, in cycles per degree.
        band_octaves: Its full width at half height.
        pool_deg: The standard deviation of the window in which its energy is pooled.
        floor: The band's amplitude at which division sets in.
        exponent: The power of the amplitude by which the gradient is divided.
        reach_deg: The distance over which an edge's influence fades.
        edge_weight: The weight of an undivided edge, where the blurred image has 1.
        blur_deg: The standard deviation of the blur.

    Example:
        >>> Hybrid(pool_deg=2).predict(np.eye(64), ppd=16).shape
        (64, 64)
    """

    band_cpd: float = 3.0
    band_octaves: float = 0.7
    pool_deg: float = 4.0
    floor: float = 0.001
    exponent: float = 1.0
    reach_deg: float = 8.0
    edge_weight: float = 128.0
    blur_deg: float = 2.0
    parallel: ClassVar[bool] = True
    defaults_fitted_on: ClassVar[str] = "battery"

    def __post_init__(self) -> None:
        require_positive(self, *GRID)
        self._scale = 1.0
        if any(getattr(self, field.name) != field.default for field in fields(self)):
            vars(self)["fit_experiment"] = None  # A fit would discard the values that were given.

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        """The brightness map of an image in [0, 1], in the model's own units."""
        lightness = np.cbrt(checked_image(image).astype(np.float32))
        field = Field.of(lightness.shape, checked_ppd(ppd))
        spectrum = fft.dctn(lightness, norm="ortho")
        energy = field.band_energy(spectrum, self.band_cpd, self.band_octaves)
        strongest, weakest, cos, sin = principal_axes(field.pooled(energy, self.pool_deg))
        low, high = (gain(each, self.floor, self.exponent) for each in (strongest, weakest))
        both, apart = (low + high) / 2, (low - high) / 2
        yy, xx, xy = map(field.to_pixels, (both + apart * cos, both - apart * cos, apart * sin))
        down, across = gradient(lightness)
        sources = fft.dctn(_sources(yy * down + xy * across, xy * down + xx * across), norm="ortho")
        edges = self.edge_weight * field.spread(self.reach_deg) * sources
        return self._scale * fft.idctn(spectrum * field.blur(self.blur_deg) + edges, norm="ortho")

    def fit_experiment(self, experiment: Any) -> None:
        """Take the point of `GRID` with the best `alignment`, and scale to log odds of a choice."""
        drawn = [item for item in experiment._stimuli.items if not item.is_copy]
        items = [item for item in drawn if not item.matches or item.matches.sample < _FITTED_MASKS]
        differences = np.column_stack([_differences(item) for item in items])
        best = _alignments(differences, items, ceilings(experiment._stimuli)).argmax()
        places = np.unravel_index(best, [len(values) for values in GRID.values()])
        for (name, values), place in zip(GRID.items(), places, strict=True):
            setattr(self, name, float(values[int(place)]))
        chosen = [
            (d, i.choices.first, i.choices.total)
            for d, i in zip(differences[best], items, strict=True)
            if i.choices
        ]
        slope = metrics.fitted_slope(*np.transpose(chosen)) if chosen else 0
        self._scale = float(slope or 1 / np.abs(differences[best]).mean())


class Field:
    """The frequencies of an image's cosine transform, and the coarse nodes that lie over it."""

    def __init__(self, shape: tuple[int, ...], ppd: float) -> None:
        self.ppd = ppd
        down, across = (np.arange(size, dtype=np.float32) * ppd / size / 2 for size in shape)
        self.cpd = np.hypot(down[:, None], across)
        counts = [int(np.clip(round(size / ppd / NODE_SPACING_DEG), 1, size)) for size in shape]
        self._node_deg = [size / ppd / count for size, count in zip(shape, counts, strict=True)]
        self._down, self._across = map(_interpolation, shape, counts)

    @staticmethod
    @lru_cache(maxsize=8)
    def of(shape: tuple[int, ...], ppd: float) -> Field:
        return Field(shape, ppd)

    def blur(self, sigma_deg: float) -> np.ndarray:
        return np.exp(-np.minimum(2 * (np.pi * sigma_deg * self.cpd) ** 2, 40))

    def spread(self, reach_deg: float) -> np.ndarray:
        """Undoes the Laplacian, except over distances beyond the reach."""
        return self.ppd**2 / ((2 * np.pi * self.cpd) ** 2 + reach_deg**-2)

    def band_energy(self, spectrum: np.ndarray, cpd: float, octaves: float) -> np.ndarray:
        """At the nodes, the means of the products yy, xx and xy of the band's two odd responses."""
        frequency = np.maximum(self.cpd, 1e-6)
        band = np.exp2(-np.minimum((2 * np.log2(frequency / cpd) / octaves) ** 2, 40))
        band[0, 0] = 0
        down, across = gradient(
            fft.idctn(spectrum * band * (self.ppd / 2 / np.pi) / frequency, norm="ortho")
        )
        sums = [self.to_nodes(a * b) for a, b in ((down, down), (across, across), (down, across))]
        return np.array(sums) / np.outer(self._down.sum(0), self._across.sum(0)).clip(1e-6)

    def pooled(self, energy: np.ndarray, sigma_deg: float) -> np.ndarray:
        return gaussian_filter(energy, [sigma_deg / step for step in self._node_deg], axes=(-2, -1))

    def to_nodes(self, values: np.ndarray) -> np.ndarray:
        return self._down.T @ values @ self._across

    def to_pixels(self, values: np.ndarray) -> np.ndarray:
        return self._down @ (values @ self._across.T)


def _interpolation(size: int, nodes: int) -> np.ndarray:
    """Linear weights from evenly spaced nodes to the corners between pixels."""
    corners = np.clip(np.arange(1, size) * nodes / size - 0.5, 0, nodes - 1)
    return np.maximum(1 - np.abs(corners[:, None] - np.arange(nodes)), 0).astype(np.float32)


def gradient(values: np.ndarray) -> Pair:
    """Down and across, at the corners between pixels."""
    falling, rising = values[1:, 1:] - values[:-1, :-1], values[1:, :-1] - values[:-1, 1:]
    return (falling + rising) / 2, (falling - rising) / 2


def _sources(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The transpose of `gradient`: minus the divergence."""
    falling, rising = np.pad((down + across) / 2, 1), np.pad((down - across) / 2, 1)
    return falling[:-1, :-1] - falling[1:, 1:] + rising[:-1, 1:] - rising[1:, :-1]


def principal_axes(energy: np.ndarray) -> tuple[np.ndarray, ...]:
    """The most and the least energy, and the cosine and sine of twice the angle of the most."""
    yy, xx, xy = energy
    mean, half_gap = (yy + xx) / 2, np.hypot((yy - xx) / 2, xy)
    divisor = np.where(half_gap > 0, half_gap, 1)
    return mean + half_gap, np.maximum(mean - half_gap, 0), (yy - xx) / 2 / divisor, xy / divisor


def gain(energy: np.ndarray, floor: float, exponent: float) -> np.ndarray:
    return (1 + energy / floor**2) ** (-exponent / 2)


def _alignments(
    differences: np.ndarray, items: Sequence[Item], ceiling: dict[str, Any]
) -> np.ndarray:
    """The sum of the tests' scaled scores, up to a constant, for each row of differences."""
    total = np.zeros(len(differences))
    if judged := {n: item for n, item in enumerate(items) if item.finding.stratum}:
        seen = differences[:, list(judged)]
        seen[abs(seen) <= metrics.TIE_TOLERANCE] = 0
        signs, strata = zip(
            *((i.expected_sign, i.finding.stratum) for i in judged.values()), strict=True
        )
        total += 2 * metrics.direction_scores(seen, signs) @ metrics.stratum_weights(strata)
    if matched := {n: item.matches for n, item in enumerate(items) if item.matches}:
        conditions = np.array([each.condition for each in matched.values()])
        people = pd.DataFrame([each.effects for each in matched.values()], dtype=float).mean(axis=1)
        effects = pd.DataFrame(differences[:, list(matched)].T).groupby(conditions).mean()
        terms = metrics.correlation_terms(effects.T, people.groupby(conditions).mean())
        total += terms.mean(axis=1) / (ceiling["masking_r"] or 1)
    if chosen := {n: item.choices for n, item in enumerate(items) if item.choices}:
        pixels, *counts = np.array(
            [(c.pixel_difference, c.first, c.total) for c in chosen.values()], np.float32
        ).T
        seen = differences[:, list(chosen)]
        seen /= seen.std(axis=1, keepdims=True).clip(1e-12)
        predicted = (metrics.choice_probabilities(seen, slope) for slope in _SLOPES)
        bits = np.max([metrics.image_bits(each, *counts).sum(axis=1) for each in predicted], axis=0)
        span = (ceiling["choice_bits"] or 1) - metrics.choice_bits(pixels, *counts).value
        total += bits / counts[1].sum() / max(span, 0.01)
    return total


_terms: dict[tuple[str, str, float], Pair] = {}
"""By image. They hold nothing of people's answers, so the folds may share them."""


def _differences(item: Item) -> np.ndarray:
    """Target 1 minus target 2, at every point of `GRID`."""
    if (key := (item.id, item.content, item.ppd)) not in _terms:
        _terms[key] = _edges_and_blurs(item)
    edges, blurs = _terms[key]
    return np.add.outer(np.outer(edges, GRID["edge_weight"]), blurs).astype(np.float32).ravel()


def _edges_and_blurs(item: Item) -> Pair:
    """The difference from edges, by the first six parameters, and that from each blur.

    A target's mean is linear in the gains at the nodes, so no map has to be made.
    """
    image, mask = draw(item)
    lightness, field = np.cbrt(image), Field.of(image.shape, item.ppd)
    spectrum, (down, across) = fft.dctn(lightness, norm="ortho"), gradient(lightness)
    read_out = np.zeros_like(image)
    for target in range(1, mask.max() + 1):
        number = (item.matches and item.matches.stands_for) or target
        read_out[mask == target] = (1 if number == 1 else -1) / np.count_nonzero(mask == target)
    read_out = fft.dctn(read_out, norm="ortho")
    effects = []
    for reach in GRID["reach_deg"]:
        y, x = gradient(fft.idctn(read_out * field.spread(reach), norm="ortho"))
        effects.append([*map(field.to_nodes, (y * down, x * across, y * across + x * down))])
    yy, xx, xy = np.moveaxis(np.array(effects), 1, 0).reshape(3, len(effects), -1)
    bands = product(GRID["band_cpd"], GRID["band_octaves"])
    energies = np.array([field.band_energy(spectrum, *band) for band in bands])
    pooled = np.stack([field.pooled(energies, pool) for pool in GRID["pool_deg"]], axis=1)
    *energy, cos, sin = principal_axes(np.moveaxis(pooled, 2, 0).reshape(3, -1, yy.shape[1]))
    along = (yy - xx) * cos[:, None] + xy * sin[:, None]
    shares = np.concatenate([yy + xx + along, yy + xx - along], axis=-1) / 2
    gains = [gain(np.hstack(energy), *pair) for pair in product(GRID["floor"], GRID["exponent"])]
    seen = (read_out * spectrum).astype(np.float64)
    blurs = [(seen * field.blur(sigma)).sum() for sigma in GRID["blur_deg"]]
    return (np.stack(gains, axis=1) @ shares.swapaxes(1, 2)).ravel(), np.array(blurs)
