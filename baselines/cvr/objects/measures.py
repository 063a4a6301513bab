"""Every statistic and matching that the grammar allows, and their values in a scene."""

from __future__ import annotations

from collections import defaultdict
from functools import cache, lru_cache
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from sightbench.baselines.cvr.learning import PANEL_PAIRS
from sightbench.baselines.cvr.objects import grammar
from sightbench.baselines.cvr.objects.grammar import ATTRIBUTES, FEATURES, LINKS, RELATIONS, Term
from sightbench.baselines.cvr.objects.scene import Array, Scene

SUBSETS = grammar.SUBSETS | grammar.GROUP_SUBSETS
# The first three tell of a subset alone, whatever the term.
SUMMARIES = (
    *("number", "parity", "share", "mean", "total", "greatest", "least", "range", "worst best"),
    *("trend across", "trend down", "trend with size"),
)
_NUMBER, _PARITY, _SHARE, _MEAN, _TOTAL, _GREATEST, _LEAST, _RANGE, _WORST_BEST, _TREND = range(10)
FITS = ("mean", "worst", "best")


class Statistic(NamedTuple):
    """A number for each panel. `term` is an attribute, or a relation if there is a `link`."""

    summary: str
    term: str
    subset: str
    link: str | None = None


class Matching(NamedTuple):
    """A distance for each two panels: how far their objects are from their closest counterparts."""

    fit: str
    first: str
    second: str


@cache
def all_statistics() -> dict[Statistic, float]:
    """Each with its cost, cheapest first. Each term costs 1, but for the two defaults."""
    costs = {}
    for subset, (summary, cost) in product(SUBSETS, (("number", 0), ("parity", 1), ("share", 1))):
        costs[Statistic(summary, "size", subset)] = cost + _cost(subset)
    for summaries, subsets, links in (
        (SUMMARIES[_MEAN:], ["objects"], LINKS),
        (["mean"], list(grammar.SUBSETS), grammar.CLOSE_LINKS),
    ):
        for summary, subset, link in product(summaries, subsets, (None, *links)):
            for term in RELATIONS if link else ATTRIBUTES:
                costs[Statistic(summary, term, subset, link)] = _cost(summary, term, subset, link)
    return dict(sorted(costs.items(), key=lambda entry: entry[1]))


@cache
def all_matchings() -> dict[Matching, float]:
    """Each with its cost, cheapest first."""
    pairs = combinations_with_replacement(FEATURES, 2)
    costs = {Matching(f, *pair): 2 + _cost(f, *set(pair)) for pair in pairs for f in FITS}
    return dict(sorted(costs.items(), key=lambda entry: entry[1]))


def _cost(*names: str | None) -> float:
    paid = [name for name in names if name not in (None, "mean", "objects")]
    return len(paid) + sum(name in grammar.PARTNER_FEATURES for name in paid)


def statistics(scene: Scene, wanted: tuple[Statistic, ...]) -> Array:
    """Values as (statistic, panel, problem). A summary of nothing is 0."""
    values = np.empty((len(wanted), 4, scene.problems), np.float32)
    trends = np.stack([scene.x, scene.y, scene.size], axis=1).astype(np.float32)
    for terms, selections in _statistic_plan(wanted):
        table = np.stack([scene[term] for term in terms], axis=1, dtype=np.float32)
        for (subset, link), (rows, kinds, columns) in selections.items():
            chosen = scene[SUBSETS[subset]]
            items = np.flatnonzero(chosen[scene.i] & scene[LINKS[link]] if link else chosen)
            owners = scene.i[items] if link else items
            summaries = _summarise(table, items, owners, scene.bounds, trends, kinds.max() + 1)
            values[rows] = summaries[:, kinds, columns].reshape(scene.problems, 4, -1).T
    return values


@lru_cache(maxsize=16)
def _statistic_plan(wanted: tuple[Statistic, ...]) -> list[tuple[list[Term], dict[Any, Array]]]:
    """For attributes, then relations: the terms, and what each subset and link takes from them."""
    plan = []
    for terms in (ATTRIBUTES, RELATIONS):
        columns: dict[Term, int] = {}
        selections = defaultdict(list)
        for row, (summary, term, subset, link) in enumerate(wanted):
            if bool(link) == (terms is RELATIONS):
                column = columns.setdefault(terms[term], len(columns))
                selections[subset, link].append((row, SUMMARIES.index(summary), column))
        if columns:
            plan.append((list(columns), {k: np.array(own).T for k, own in selections.items()}))
    return plan


def matchings(scene: Scene, wanted: tuple[Matching, ...]) -> Array:
    """Distances as (matching, pair of panels, problem)."""
    if not wanted:
        return np.empty((0, len(PANEL_PAIRS), scene.problems), np.float32)
    features, (first, second), (kinds, columns) = _matching_plan(wanted)
    vectors = [_real_rows(scene[FEATURES[name]]) for name in features]
    ends = np.cumsum([0] + [each.shape[1] for each in vectors])
    fits = _match(np.hstack(vectors), ends, first, second, scene.bounds)
    return fits[:, :, kinds, columns].T


@lru_cache(maxsize=16)
def _matching_plan(wanted: tuple[Matching, ...]) -> tuple[list[str], Array, Array]:
    """The features, the pairs of them, and each matching's fit and pair."""
    features = list(dict.fromkeys(name for each in wanted for name in each[1:]))
    pairs = {pair: k for k, pair in enumerate(dict.fromkeys(each[1:] for each in wanted))}
    numbered = np.array([[features.index(name) for name in pair] for pair in pairs]).T.copy()
    return features, numbered, np.array([(FITS.index(m.fit), pairs[m[1:]]) for m in wanted]).T


def _real_rows(values: Array) -> Array:
    rows = values.reshape(len(values), -1)
    return np.hstack([rows.real, rows.imag] if np.iscomplexobj(rows) else [rows], dtype=np.float32)


@njit(cache=True, fastmath=True)
def _summarise(
    table: Array, items: Array, owners: Array, bounds: Array, trends: Array, kinds: int
) -> Array:
    """(panel, summary, term), over the rows `items` of the table, each of which has an object.

    Only the first `kinds` of `SUMMARIES` are sure to be made.
    """
    terms = table.shape[1]
    out = np.zeros(
        (len(bounds) - 1, len(SUMMARIES) if kinds > _TOTAL else _GREATEST, terms), np.float32
    )
    limits = np.searchsorted(owners, bounds)
    for panel in range(len(out)):
        start, stop, own = limits[panel], limits[panel + 1], out[panel]
        count = stop - start
        for item in items[start:stop]:
            for t in range(terms):
                own[_TOTAL, t] += table[item, t]
        share = count / (bounds[panel + 1] - bounds[panel])
        for t in range(terms if count else 0):
            own[_NUMBER, t], own[_PARITY, t], own[_SHARE, t] = count, count % 2, share
            own[_MEAN, t] = own[_TOTAL, t] / np.float32(count)
        if count and kinds > _TOTAL:
            _extremes(table, items[start:stop], owners[start:stop], own)
        if count > 1 and kinds > _TREND:
            _correlations(table, items[start:stop], trends[owners[start:stop]], own)
    return out


@njit(cache=True, fastmath=True)
def _extremes(table: Array, items: Array, owners: Array, own: Array) -> None:
    """The worst best is the greatest, over objects, of each object's least value."""
    best = np.empty(table.shape[1], np.float32)
    for t in range(len(best)):
        own[_GREATEST, t], own[_LEAST, t], own[_WORST_BEST, t] = -1e9, 1e9, -1e9
    for k in range(len(items)):
        is_first = k == 0 or owners[k - 1] != owners[k]
        for t in range(len(best)):
            own[_GREATEST, t] = max(own[_GREATEST, t], table[items[k], t])
            best[t] = table[items[k], t] if is_first else min(best[t], table[items[k], t])
        for t in range(len(best) if k == len(items) - 1 or owners[k + 1] != owners[k] else 0):
            own[_LEAST, t] = min(own[_LEAST, t], best[t])
            own[_WORST_BEST, t] = max(own[_WORST_BEST, t], best[t])
            own[_RANGE, t] = own[_GREATEST, t] - own[_LEAST, t]


@njit(cache=True, fastmath=True)
def _correlations(table: Array, items: Array, trends: Array, own: Array) -> None:
    squares = np.zeros(table.shape[1], np.float32)
    for item in items:
        for t in range(len(squares)):
            squares[t] += (table[item, t] - own[_MEAN, t]) ** 2
    for axis in range(trends.shape[1]):
        middle, spread = np.float32(trends[:, axis].mean()), np.float32(0)
        for k in range(len(items)):
            along = trends[k, axis] - middle
            spread += along * along
            for t in range(len(squares)):
                own[_TREND + axis, t] += along * (table[items[k], t] - own[_MEAN, t])
        for t in range(len(squares)):
            own[_TREND + axis, t] /= np.sqrt(spread * squares[t]) + np.float32(1e-2)


@njit(cache=True, fastmath=True)
def _match(vectors: Array, ends: Array, first: Array, second: Array, bounds: Array) -> Array:
    """(problem, pair of panels, fit, pair of features). `ends` bounds each feature's columns."""
    out = np.zeros((len(bounds) // 4, len(PANEL_PAIRS), len(FITS), len(first)), np.float32)
    distance, cost = np.empty(len(ends) - 1, np.float32), np.empty(len(first), np.float32)
    for problem in range(len(out)):
        for pair in range(len(PANEL_PAIRS)):
            p, q = 4 * problem + PANEL_PAIRS[pair, 0], 4 * problem + PANEL_PAIRS[pair, 1]
            here, there = bounds[p + 1] - bounds[p], bounds[q + 1] - bounds[q]
            closest = np.full((here + there, len(first)), 1e9, np.float32)
            for a in range(here):
                for b in range(there):
                    u, v = vectors[bounds[p] + a], vectors[bounds[q] + b]
                    for feature in range(len(distance)):
                        squares = np.float32(0)
                        for column in range(np.uint64(ends[feature]), np.uint64(ends[feature + 1])):
                            squares += (u[column] - v[column]) ** 2
                        distance[feature] = min(np.sqrt(squares), np.float32(1.5))
                    for k in range(len(cost)):
                        cost[k] = distance[np.uint64(first[k])] + distance[np.uint64(second[k])]
                    for row in (a, here + b):
                        for k in range(len(cost)):
                            closest[row, k] = min(closest[row, k], cost[k])
            fits = out[problem, pair]
            fits[2] = 1e9
            for row in range(here + there):
                for k in range(len(cost)):
                    fits[0, k] += closest[row, k] / np.float32(here + there)
                    fits[1, k] = max(fits[1, k], closest[row, k])
                    fits[2, k] = min(fits[2, k], closest[row, k])
    return out
