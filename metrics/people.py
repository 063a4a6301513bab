"""A model against people who answered the same items, trial by trial.

`people` is (participants, items), with each one's share of right answers to an item, and NaN
where they gave none. `model` is (items,), with the model's.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from sightbench.core.stats import Floats, Score, observer_noise, resample_counts, student_noise

_SPLITS = 200


def accuracy(people: Floats) -> Score:
    """The mean over the items. Its interval is over the participants who answered any."""
    people = people[np.isfinite(people).any(axis=1)]
    value = np.nanmean(people, axis=0).mean()
    draws = np.clip(value + observer_noise(people.T).mean(axis=1), 0, 1)
    return Score.from_draws(value, draws, len(people), "people")


def error_consistency(model: Floats, people: Floats) -> Score | None:
    """Cohen's kappa of being right (Geirhos et al., 2020), averaged over people.

    Its interval resamples the items and the people. None where it is undefined for everyone.
    """
    kappas = _kappas(model, people, _weights(len(model)))
    return _score(_mean(kappas, axis=1), kappas[0], len(model))


def consistency_ceiling(people: Floats) -> Score | None:
    """`error_consistency` averaged over pairs of people."""
    count, items = people.shape
    weights, pairs = _weights(items), np.full((count, count), np.nan)
    sums, defined = np.zeros((2, len(weights)))
    for at in range(count - 1):
        kappas = _kappas(people[at], people[at + 1 :], weights)
        pairs[at, at + 1 :] = pairs[at + 1 :, at] = kappas[0]
        sums += np.nansum(kappas, axis=1)
        defined += np.isfinite(kappas).sum(axis=1)
    # A person is on either side of a pair, and so counts twice in the mean's error.
    return _score(sums / np.where(defined, defined, np.nan), 2 * _mean(pairs, axis=1), items)


def reliability(people: Floats) -> float | None:
    """Of the columns' means: over random halves of the people, with Spearman-Brown's correction."""
    random, half = np.random.default_rng(0), len(people) // 2
    halves = (np.split(random.permutation(people), [half]) for _ in range(_SPLITS * (half > 0)))
    means = (pd.DataFrame({0: _mean(a, axis=0), 1: _mean(b, axis=0)}) for a, b in halves)
    r = pd.Series([each.corr().iloc[0, 1] for each in means], dtype=float).mean()
    return None if np.isnan(r) else float(2 * max(r, 0) / (1 + max(r, 0)))


def _weights(items: int) -> Floats:
    """The sample itself, and then its resamples."""
    return np.vstack([np.ones(items), resample_counts(items)])


def _kappas(one: Floats, others: Floats, weights: Floats) -> Floats:
    """(weights, others), each on the items that both answered."""
    both = np.isfinite(one) & np.isfinite(others)
    own, theirs = np.where(both, one, 0), np.where(both, others, 0)
    count = np.maximum(weights @ both.T, 1)
    p, q, together = (weights @ each.T / count for each in (own, theirs, own * theirs))
    # Observed less expected agreement is 2 (together - pq), and this is 1 less the expected.
    room = p + q - 2 * p * q
    return 2 * (together - p * q) / np.where(room > 1e-12, room, np.nan)


def _mean(values: Floats, axis: int) -> Floats:
    """Of those that are defined. NaN, with no warning, where none is."""
    count = np.isfinite(values).sum(axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(count, count, np.nan))


def _score(means: Floats, by_person: Floats, items: int) -> Score | None:
    if np.isnan(means[0]):
        return None
    by_person = by_person[np.isfinite(by_person)]
    noise = student_noise(by_person, stratum=1) if len(by_person) > 1 else 0
    return Score.from_draws(means[0], np.clip(means[1:] + noise, -1, 1), items, "items")
