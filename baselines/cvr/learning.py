"""The few-shot learner of `objects` and of the backbones' read-out.

A hypothesis is a claim about one measure of the odd panel, and gives each panel a score: its
support.

The chance of each answer is the softmax of a weighted sum of the hypotheses' support. Each round
asks which one hypothesis, at which strength, should be added to the sum, and adds the posterior
mean of all the answers: Bayesian model averaging, applied to what earlier rounds left unexplained.
"""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

Array = NDArray[Any]

PANEL_PAIRS = np.array(list(combinations(range(4), 2)))
# What may be true of a number in the odd panel. A distance between panels can only be "different".
CLAIMS = ("different", "unusual", "higher", "lower")
CLAIM_COSTS = (0, 0.5, 0, 0)
_GRAIN = 0.1  # Differences under this share of the usual one count for little.
_SUBTRACT = np.subtract(*np.eye(4, dtype=np.float32)[PANEL_PAIRS.T])
_WITHOUT = np.array([[k not in pair for pair in PANEL_PAIRS] for k in range(4)], np.float32) / 3

_ROUNDS = 5
_STEP = 0.5  # The share of a round's mean that is added, so that later rounds find second views.
_PRIOR = 0.4  # What a unit of cost takes from the log prior.
_STOP = 4.0  # The log prior of adding nothing.
_STRENGTHS = np.array([0.25, 0.5, 1, 2, 4], np.float32)
_ROUGH_STRENGTH = 1.5
_CLOSER_LOOK = 100  # Only so many, the best at the rough strength, are tried at every strength.
_LAPSE = 0.01  # The share of problems that may be misread, whatever the rule.
_MOST_CLAUSES, _CLAUSE_GAIN = 2, 2.0


def differences(values: Array) -> Array:
    """From (measure, panel, problem) to (measure, pair of panels, problem)."""
    signed = _SUBTRACT @ values
    return np.abs(signed, out=signed)


def usual_values(values: Array, labels: Array) -> Array:
    """Each measure's median over the panels that are not odd."""
    return np.sort(values[:, np.arange(4)[:, None] != labels], axis=1)[:, 3 * len(labels) // 2]


def different(distances: Array) -> Array:
    """The support for each panel: it is the odd one to the extent that the other three agree."""
    return -np.log(_WITHOUT @ distances + _GRAIN)


def higher(scores: Array) -> Array:
    """The support for the claim that the odd panel's number is higher. No outlier outweighs all."""
    return 3 * np.tanh(scores / 2)


def claims(scores: Array) -> Array:
    """The support by each of `CLAIMS`, from numbers in standard units."""
    above = higher(scores)
    return np.stack([different(differences(scores)), np.log(abs(scores) + _GRAIN), above, -above])


def weigh(support: Array, costs: Array, labels: Array) -> Array:
    """A weight from 0 for each hypothesis, given support as (hypothesis, panel, problem)."""
    leads = _leads(support, labels)
    odds = np.exp(_ROUGH_STRENGTH * leads)
    weights, so_far = np.zeros(len(leads)), np.zeros(leads.shape[1:], np.float32)
    for _ in range(_ROUNDS if len(leads) else 0):
        rough = _log_likelihood(np.einsum("hrp,rp->hp", odds, _exp(so_far))) - _PRIOR * costs
        best = np.argpartition(-rough, min(_CLOSER_LOOK, len(rough)) - 1)[:_CLOSER_LOOK]
        gains = _gains(so_far, leads[best]) - _PRIOR * costs[best]
        step = _STEP * _STRENGTHS @ softmax(np.append(gains, _STOP))[:-1].reshape(gains.shape)
        weights[best] += step
        so_far += np.tensordot(step, leads[best], 1)
    return weights


def simplest(support: Array, costs: Array, labels: Array) -> tuple[list[int], int]:
    """The few hypotheses that best tell the answers for their cost, and how many they get right."""
    leads = _leads(support, labels)
    so_far = np.zeros(leads.shape[1:], np.float32)
    chosen: list[int] = []
    while len(chosen) < min(_MOST_CLAUSES, len(leads)):
        gains = _gains(so_far, leads) - costs
        gains[:, chosen] = -np.inf
        strength, best = np.unravel_index(gains.argmax(), gains.shape)
        if chosen and gains.max() < _CLAUSE_GAIN:
            break
        chosen.append(int(best))
        so_far += _STRENGTHS[strength] * leads[best]
    return chosen, int((so_far.max(axis=0) < 0).sum())


def _leads(support: Array, labels: Array) -> Array:
    """(hypothesis, wrong answer, problem): how much more support it has than the right one."""
    problems, wrong = np.arange(len(labels)), (labels + np.arange(1, 4)[:, None]) % 4
    cells = support.reshape(len(support), 4 * len(labels))
    right = cells.take(labels * len(labels) + problems, axis=1)
    return cells.take(wrong * len(labels) + problems, axis=1) - right[:, None]


def _gains(so_far: Array, leads: Array) -> Array:
    """(strength, hypothesis): the gain in log likelihood from adding it."""
    trials = so_far + _STRENGTHS[:, None, None, None] * leads
    return _log_likelihood(_exp(trials).sum(axis=2)) - _log_likelihood(_exp(so_far).sum(axis=0))


def _log_likelihood(odds_against: Array) -> Array:
    return np.einsum("...p->...", np.log((1 - _LAPSE) / (1 + odds_against) + _LAPSE / 4))


def _exp(values: Array) -> Array:
    return np.exp(values.clip(-30, 30))
