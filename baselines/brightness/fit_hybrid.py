"""Fit and cross-validate `hybrid`: python -m sightbench.baselines.brightness.fit_hybrid

A target's mean is linear in the gains at the nodes, so each image is reduced once to small arrays,
and every point of a grid of the eight numbers is scored from those. The model treats turned and
transposed copies alike, so only the images as drawn are used.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, product

import numpy as np
from scipy import fft

from sightbench.baselines.brightness.hybrid import Field, gain, gradient, principal_axes
from sightbench.core.progress import progress
from sightbench.loaders.brightness.configs import BATTERY, stimulus_set
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.items import Item
from sightbench.metrics import brightness as choices
from sightbench.metrics.brightness import (
    TIE_TOLERANCE,
    correlation_terms,
    direction_scores,
    stratum_weights,
)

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
FOLDS = 7
MASKS = 3
"""Of the eight in each condition of `betz2015`."""
_SLOPES = np.geomspace(1, 8, 10)
"""For differences with a standard deviation of 1."""


def reduced(item: Item) -> tuple[Field, np.ndarray, np.ndarray, np.ndarray]:
    """The energy by band, the target difference per unit of gain by reach, and that by blur."""
    image, mask = draw(item)
    lightness, field = np.cbrt(image), Field.of(image.shape, item.ppd)
    spectrum, (down, across) = fft.dctn(lightness, norm="ortho"), gradient(lightness)
    read_out = np.zeros_like(image)
    for target in range(1, mask.max() + 1):
        number = item.matches.stands_for if item.matches else target
        read_out[mask == target] = (1 if number == 1 else -1) / np.count_nonzero(mask == target)
    read_out = fft.dctn(read_out, norm="ortho")
    bands = product(GRID["band_cpd"], GRID["band_octaves"])
    energies = [field.band_energy(spectrum, *band) for band in bands]
    effects = []
    for reach in GRID["reach_deg"]:
        y, x = gradient(fft.idctn(read_out * field.spread(reach), norm="ortho"))
        effects.append([*map(field.to_nodes, (y * down, x * across, y * across + x * down))])
    seen = (read_out * spectrum).astype(np.float64)
    blurred = [(seen * field.blur(sigma)).sum() for sigma in GRID["blur_deg"]]
    return field, np.array(energies), np.array(effects), np.array(blurred)


def terms(items: Sequence[Item]) -> tuple[np.ndarray, np.ndarray]:
    """Each image's difference from edges, by the first six numbers, and from blur."""
    edges, blurs = [], []
    for item in progress(items, "Reducing images", unit="image"):
        field, energies, effects, blurred = reduced(item)
        pooled = np.stack([field.pooled(energies, pool) for pool in GRID["pool_deg"]], axis=1)
        axes = principal_axes(np.moveaxis(pooled, 2, 0).reshape(3, -1, pooled[0, 0, 0].size))
        yy, xx, xy = np.moveaxis(effects, 1, 0).reshape(3, len(effects), -1)
        along = (yy - xx) * axes[2][:, None] + xy * axes[3][:, None]
        shares = np.concatenate([yy + xx + along, yy + xx - along], axis=-1) / 2
        energy = np.concatenate(axes[:2], axis=-1)
        gains = [gain(energy, *pair) for pair in product(GRID["floor"], GRID["exponent"])]
        edges.append((np.stack(gains, axis=1) @ shares.swapaxes(1, 2)).ravel())
        blurs.append(blurred)
    return np.array(edges), np.array(blurs)


class Search:
    """Every grid point's differences on the three tests, with each test cut into folds.

    A fold of `betz2015` is one noise frequency. The other stimuli are dealt out in turn.
    """

    def __init__(self, items: Sequence[Item], edges: np.ndarray, blurs: np.ndarray) -> None:
        def rows(groups: Sequence[Sequence[int]], per_group: float = 1) -> np.ndarray:
            edge, blur = (
                [each[list(g)].mean(0) * per_group for g in groups] for each in (edges, blurs)
            )
            weighted = np.multiply.outer(edge, GRID["edge_weight"])[..., None]
            summed = weighted + np.array(blur)[:, None, None]
            return summed.reshape(len(groups), -1).T.astype(np.float32)

        ranked = sorted((i.finding.stratum, n) for n, i in enumerate(items) if i.finding.stratum)
        signs = [items[n].expected_sign or 0 for _, n in ranked]
        seen = rows([[n] for _, n in ranked])
        self.directions = direction_scores(np.where(abs(seen) > TIE_TOLERANCE, seen, 0), signs)
        self.weights = stratum_weights([stratum for stratum, _ in ranked])
        matched = [(n, item.matches) for n, item in enumerate(items) if item.matches]
        conditions = [list(own) for _, own in groupby(matched, lambda pair: pair[1].condition)]
        self.effects = rows([[n for n, _ in own] for own in conditions], per_group=2)
        self.people = np.array([own[0][1].effects for own in conditions]).mean(axis=1)
        chosen = [(n, item.choices) for n, item in enumerate(items) if item.choices]
        self.differences = rows([[n] for n, _ in chosen])
        self.differences /= self.differences.std(axis=1, keepdims=True)
        self.counts = np.array([(seen.first, seen.total) for _, seen in chosen], np.float32).T
        pixels = [seen.pixel_difference for _, seen in chosen]
        self.zero = choices.choice_bits(pixels, *self.counts).value
        in_fold = (_folds(len(chosen))[:, None] == np.arange(FOLDS)).astype(np.float32)
        self.bits = np.array(
            [self._bits(self.differences * slope) @ in_fold for slope in _SLOPES.tolist()]
        )

    def _bits(self, scaled: np.ndarray) -> np.ndarray:
        return choices.image_bits(choices.choice_probabilities(scaled, np.float32(1)), *self.counts)

    def scaled(self, agreement: np.ndarray, r: np.ndarray, bits: np.ndarray) -> np.ndarray:
        top = stimulus_set(BATTERY).ceilings
        span = top["choice_bits"] - self.zero
        return np.array([2 * agreement - 1, r / top["masking_r"], (bits - self.zero) / span])

    def scores(self, without: int = -1) -> np.ndarray:
        """As (test, grid point), on all folds but one."""
        stimuli, conditions, images = (
            _folds(each.shape[1]) != without
            for each in (self.directions, self.effects, self.differences)
        )
        weights = self.weights * stimuli
        r = correlation_terms(self.effects[:, conditions], self.people[conditions]).mean(axis=1)
        bits = self.bits[..., np.arange(FOLDS) != without].sum(axis=-1).max(axis=0)
        return np.array(
            [self.directions @ weights / weights.sum(), r, bits / self.counts[1, images].sum()]
        )

    def best(self, without: int = -1, tests: Sequence[int] = (0, 1, 2)) -> int:
        return int(self.scaled(*self.scores(without))[list(tests)].sum(axis=0).argmax())

    def cross_validated(self) -> np.ndarray:
        """Each fold is predicted by the grid point, the scale and the slope of the other folds."""
        directions, effects, scaled = (
            np.empty(each.shape[1]) for each in (self.directions, self.effects, self.differences)
        )
        for fold in range(FOLDS):
            best = self.best(fold)
            held = _folds(len(directions)) == fold
            directions[held] = self.directions[best, held]
            held, own = _folds(len(effects)) == fold, self.effects[best]
            effects[held] = np.polyval(np.polyfit(own[~held], self.people[~held], 1), own[held])
            held, own = _folds(len(scaled)) == fold, self.differences[best]
            scaled[held] = own[held] * choices.fitted_slope(own[~held], *self.counts[:, ~held])
        r = correlation_terms(effects, self.people).mean()
        return np.array(
            [directions @ self.weights, r, self._bits(scaled).sum() / self.counts[1].sum()]
        )


def _folds(count: int) -> np.ndarray:
    return np.arange(count) % FOLDS


def parameters(point: int) -> dict[str, float]:
    places = np.unravel_index(point, [len(values) for values in GRID.values()])
    return {name: values[int(at)] for (name, values), at in zip(GRID.items(), places, strict=True)}


def report(search: Search) -> None:
    scores, best = search.scores(), search.best()
    # Here each test is scored with the numbers that are best for the other two.
    unseen = [scores[test, search.best(tests=[*{0, 1, 2} - {test}])] for test in range(3)]
    print(parameters(best))
    print(f"{'':22}alignment  agreement  masking_r  choice_bits")
    for name, row in (
        ("fitted", scores[:, best]),
        ("cross-validated", search.cross_validated()),
        ("a whole test held out", np.array(unseen)),
    ):
        print(f"{name:22}", *(f"{x:8.3f}  " for x in (search.scaled(*row).mean(), *row)))


if __name__ == "__main__":
    drawn = [item for item in stimulus_set(BATTERY).items if not item.is_copy]
    used = [item for item in drawn if not item.matches or item.matches.sample < MASKS]
    report(Search(used, *terms(used)))
