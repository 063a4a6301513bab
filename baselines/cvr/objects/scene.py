"""The objects of a batch of problems, and the measurements that the grammar is built from."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from sightbench.baselines.cvr.learning import Array
from sightbench.baselines.cvr.objects.outlines import HARMONICS

SIDE = 128  # Lengths are in pixels of a panel of this size, whatever the real one.

_ORDERS = np.arange(HARMONICS)
_ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)
_WAVES = np.vstack([f(np.outer(_ORDERS, _ANGLES)) for f in (np.cos, np.sin)], dtype=np.float32)


class Scene:
    """Arrays with an entry for each object, or for each ordered pair (`i`, `j`) within a panel.

    The pairs are sorted by `i`, and include each object with itself. Places and directions are
    complex numbers x + iy, with y running down and 0 at the panel's centre.
    """

    def __init__(self, objects: Array, side: int = SIDE) -> None:
        self.objects, self.panel = objects, objects["panel"].copy()
        self.bounds = np.concatenate([[0], np.cumsum(np.bincount(self.panel))])
        self.problems = len(self.bounds) // 4
        self.first, self.count = self.bounds[self.panel], np.diff(self.bounds)[self.panel]
        self.first_pair = np.cumsum(self.count) - self.count
        self.i = np.repeat(np.arange(len(objects)), self.count)
        self.j = self.first[self.i] + np.arange(len(self.i)) - self.first_pair[self.i]
        self.distinct = self.i != self.j

        scale, middle = SIDE / side, (side - 1) / 2 * (1 + 1j)
        self.place = (objects["centre"] - middle) * scale
        self.centroid = (objects["centroid"] - middle) * scale
        self.x, self.y = self.place.real, self.place.imag
        self.width, self.radius = objects["width"] * scale, objects["radius"] * scale
        self.size = np.log(self.width)
        self.container = np.where(objects["container"] < 0, -1, objects["container"] + self.first)
        self.step = self.change(self.place)
        self.shapes = Forms(self, objects["shape"], 0.05 + 0.25 / self.radius)
        self._known: dict[Callable[[Scene], Array], Array] = {}

    def __getitem__(self, term: Callable[[Scene], Array]) -> Array:
        """The value of one of the grammar's terms, computed when it is first needed."""
        if term not in self._known:
            self._known[term] = term(self)
        return self._known[term]

    def change(self, values: Array) -> Array:
        """For each pair, the second object's value less the first's."""
        return values[self.j] - values[self.i]

    def total(self, pair_values: Array) -> Array:
        """For each object, the sum over its pairs."""
        return np.add.reduceat(pair_values * 1, self.first_pair)

    def mean(self, values: Array, among: Array | None = None) -> Array:
        """For each object, the mean value of those that `among` links it to, or of its panel."""
        weights = np.ones(len(self.i)) if among is None else among
        return self.total(values[self.j] * weights) / np.maximum(self.total(weights), 1)

    def least(self, cost: Array, among: Array | None = None) -> Array:
        """Links each object to the other one that costs least."""
        allowed = self.distinct if among is None else self.distinct & among
        cost = np.where(allowed, cost, np.inf)
        return allowed & (cost == np.minimum.reduceat(cost, self.first_pair)[self.i])

    def lowest(self, values: Array) -> Array:
        """For each object, the number of the one in its panel that has the lowest value."""
        return np.lexsort((values, self.panel))[self.first]

    def grouped(self, linked: Array) -> Array:
        """Links the objects that a chain of links joins, and each object to itself."""
        ends = np.append(0, np.cumsum(self.total(linked)))
        graph = csr_array((np.ones(ends[-1]), self.j[linked], ends), shape=(len(self.panel),) * 2)
        return self.change(connected_components(graph, directed=False)[1]) == 0

    def partner(self, linked: Array) -> Array:
        """For each object, the number of one that it is linked to, or else its own."""
        partner = np.arange(len(self.panel))
        partner[self.i[linked]] = self.j[linked]
        return partner

    @cached_property
    def touching(self) -> Array:
        return self.objects["contacts"][self.i] >> (self.j - self.first[self.i]) & 1 == 1

    @cached_property
    def depth(self) -> Array:
        """How many objects lie around each."""
        depth, outer = np.zeros(len(self.panel)), self.container
        while (outer >= 0).any():
            depth += outer >= 0
            outer = np.where(outer >= 0, self.container[outer], -1)
        return depth

    @cached_property
    def peers(self) -> Array:
        return self.change(self.depth) == 0

    @cached_property
    def hue(self) -> Array:
        """A direction on the colour wheel, and 0 for grey."""
        return unit(self.objects["rgb"] @ np.exp(2j * np.pi * np.arange(3) / 3), least=1)

    @cached_property
    def from_smallest(self) -> Array:
        """Each object's centroid, as seen from the panel's smallest object."""
        return self.centroid - self.place[self.lowest(self.radius)]

    @cached_property
    def in_line(self) -> Array:
        """For each pair, how many objects lie on the line through both."""
        return _count_in_line(self.place, self.i, self.j, self.first, self.count)

    @cached_property
    def same_cluster(self) -> Array:
        """Splits a panel's objects into the two tightest halves that a straight cut gives."""
        splits, spreads = [], []
        for direction in np.exp(1j * np.pi * np.arange(6) / 6):
            is_after = self.total(self.change((self.place / direction).real) < 0) >= self.count / 2
            splits.append(self.change(1 * is_after) == 0)
            spreads.append(self.mean(self.total(splits[-1] * np.abs(self.step) ** 2)))
        return np.array(splits)[np.argmin(spreads, axis=0)[self.i], np.arange(len(self.i))]

    @cached_property
    def in_cluster(self) -> Array:
        """Each object's place, as seen from the middle of its cluster."""
        return self.place - self.mean(self.place, self.same_cluster)

    @cached_property
    def cluster_radius(self) -> Array:
        return np.sqrt(self.mean(np.abs(self.in_cluster) ** 2, self.same_cluster)) + 0.5

    @cached_property
    def arrangements(self) -> Forms:
        """The form of each object's cluster, which is that of the points where its members are."""
        offset = self.in_cluster / self.cluster_radius
        terms = [np.abs(offset) ** 2 * unit(offset) ** m / (1 + m) for m in _ORDERS]
        series = np.stack([self.mean(term, self.same_cluster) for term in terms], axis=1)
        return Forms(self, series[:, None].astype(np.complex64), np.full(len(offset), 0.1))


class Forms:
    """Compares the Fourier series of each pair. A mismatch under 1 is within the `noise`.

    A pose is a direction, by which the first form is turned, after mirroring it top to bottom if
    `mirrored`. So mirroring in a line of direction d is the mirrored pose d ** 2.
    """

    def __init__(self, scene: Scene, series: Array, noise: Array) -> None:
        self.series, self._i, self._j = np.ascontiguousarray(series), scene.i, scene.j
        energy = (np.abs(self.series) ** 2).sum(axis=(1, 2))
        self._energy = energy[scene.i] + energy[scene.j]
        self._noise = (noise[scene.i] + noise[scene.j]) / 2

    def mismatch(self, pose: complex | Array = 1, mirrored: bool = False) -> Array:
        poses = np.broadcast_to(np.conj(pose), self._i.shape).astype(np.complex64)
        agreement = np.polynomial.polynomial.polyval(poses, self._products[+mirrored], tensor=False)
        return np.sqrt(np.maximum(self._energy - 2 * agreement.real, 0)) / self._noise

    @cached_property
    def turn(self) -> Array:
        """The pose that fits best without mirroring."""
        return self._best_pose(self._products[0])

    @cached_property
    def turned(self) -> Array:
        return self.mismatch(self.turn)

    @cached_property
    def mirrored(self) -> Array:
        return self.mismatch(self._best_pose(self._products[1]), mirrored=True)

    @cached_property
    def any_pose(self) -> Array:
        return np.minimum(self.turned, self.mirrored)

    @cached_property
    def _products(self) -> Array:
        return _products(self.series, self._i, self._j)

    @staticmethod
    def _best_pose(products: Array) -> Array:
        agreement = np.vstack([products.real, products.imag]).T @ _WAVES
        return np.exp(1j * _ANGLES)[agreement.argmax(axis=1)]


def unit(values: Array, least: float = 1e-6) -> Array:
    """Complex numbers scaled to length 1, unless they are shorter than `least`."""
    return values / np.maximum(np.abs(values), least)


@njit(cache=True, fastmath=True)
def _products(series: Array, i: Array, j: Array) -> Array:
    """(plain or mirrored, harmonic, pair): the two series multiplied, and summed over rings."""
    products = np.zeros((2, HARMONICS, len(i)), np.complex64)
    for pair in range(len(i)):
        for ring in range(series.shape[1]):
            for m in range(HARMONICS):
                first, second = series[i[pair], ring, m], series[j[pair], ring, m]
                products[0, m, pair] += first.conjugate() * second
                products[1, m, pair] += first * second
    return products


@njit(cache=True)
def _count_in_line(place: Array, i: Array, j: Array, first: Array, count: Array) -> Array:
    counts = np.zeros(len(i))
    for pair in range(len(i)):
        start, step = place[i[pair]], place[j[pair]] - place[i[pair]]
        reach = 1.5 * abs(step)
        for other in place[first[i[pair]] : first[i[pair]] + count[i[pair]]]:
            counts[pair] += abs(((other - start) * step.conjugate()).imag) < reach
    return counts
