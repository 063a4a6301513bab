"""The ideal rule: for each cell, the chance of naming the target's cell after looking there.

It is the published sum of 768 integrals for each of 768 cells, with the published quadrature and
table of the normal distribution. The speed comes from writing the argument of each factor as
`(level - centre[j]) / d[j]`, where only `level` depends on the supposed target `i` and on `w`.
One pass then gives every integral's lower end, and shows which few cells have a factor that can
differ from its ceiling.
"""

from __future__ import annotations

import numpy as np
from numba import njit
from scipy.special import ndtri

_POINTS = 50
_REACH = 20.0
_TAIL = 8.0  # an integral that starts beyond this is negligible
_FLOOR, _CEILING = 0.001, 0.999
_BINS = 2560  # narrower than the gap between any two quantiles, so a bin holds at most one
_NEGLIGIBLE = 1e-12  # of the largest posterior

_SHARES = np.arange(1, 1000) / 1000
_QUANTILES = ndtri(_SHARES)
_EDGE = float(_QUANTILES[-1])
_UNDEFINED = float(np.interp(1.0, _QUANTILES, _SHARES))  # an undefined argument is read as 1


def _bends() -> np.ndarray:
    """For each bin: its nearest quantile, the share there, and the slopes before and after."""
    centres = (np.arange(_BINS + 1) + 0.5) * (2 * _EDGE / _BINS) - _EDGE
    nearest = np.searchsorted((_QUANTILES[1:] + _QUANTILES[:-1]) / 2, centres)
    slopes = np.pad(np.diff(_SHARES) / np.diff(_QUANTILES), 1)
    columns = [_QUANTILES[nearest], _SHARES[nearest], slopes[nearest], slopes[nearest + 1]]
    return np.column_stack(columns).ravel()


_BENDS = _bends()


def ideal_criterion(posterior: np.ndarray, detectability: np.ndarray) -> np.ndarray:
    """U for every cell, shaped as `posterior`. `detectability[k, i]` is d of i seen from k."""
    chances = np.ascontiguousarray(posterior, dtype=np.float64).ravel()
    return _criterion(chances, detectability, _BENDS).reshape(posterior.shape)


@njit(cache=True, inline="always", error_model="numpy")
def _normal_share(z: float, bends: np.ndarray) -> float:
    z = min(max(z, -_EDGE), _EDGE)
    at = np.uint64(4 * int((z + _EDGE) * (_BINS / (2 * _EDGE))))
    past = z - bends[at]
    return bends[at + np.uint64(1)] + past * bends[at + np.uint64(2 + (past > 0))]


@njit(cache=True, nogil=True, error_model="numpy")
def _criterion(p: np.ndarray, detectability: np.ndarray, bends: np.ndarray) -> np.ndarray:
    cells = p.size
    log_p = np.log(p)
    negligible = _NEGLIGIBLE * p.max()
    ceilings = _CEILING ** np.arange(cells + 1.0)
    criterion = np.zeros(len(detectability))
    contenders, rivals = np.empty(cells, np.int64), np.empty(cells, np.int64)
    top, centre, sharpness = np.empty(cells), np.empty(cells), np.empty(cells)
    for k in range(len(detectability)):
        d = detectability[k]
        origin, first, second, unseen, contending = _survey(log_p, d, contenders)
        lowest = _rises_at(log_p[first] - origin, d[first])

        # The cells whose factors can be under the ceiling, those that reach it last coming first.
        count = 0
        for j in contenders[:contending]:
            rivals[count], top[count] = j, log_p[j] - origin + d[j] * (_EDGE - d[j] / 2)
            count += top[count] >= lowest and d[j] > 0
        order = np.argsort(-top[:count])
        rivals[:count], top[:count] = rivals[order], top[order]
        for at in range(count):
            j = rivals[at]
            centre[at], sharpness[at] = log_p[j] - origin - d[j] ** 2 / 2, 1 / d[j]
        hopeless = _hopeless_level(top[:count], centre, sharpness, bends)

        total = 0.0
        for i in contenders[:contending]:
            base = log_p[i] - origin + d[i] ** 2 / 2
            limiter = second if i == first else first
            gap = _rises_at(log_p[limiter] - origin, d[limiter]) - base
            if gap > _TAIL * d[i] or base + _TAIL * d[i] < hopeless or p[i] < negligible:
                continue
            start = max(gap / d[i], -_REACH) if d[i] > 0 else -_REACH
            step = (_REACH - start) / (_POINTS - 1)
            weight = p[i] * step * np.exp(-start * start / 2) / np.sqrt(2 * np.pi)
            growth, slowing = np.exp(-step * (start + step / 2)), np.exp(-step * step)
            for point in range(_POINTS):
                w = start + point * step
                level = base + d[i] * w
                if weight <= negligible and w > 0:
                    break
                if weight > negligible and level >= hopeless:
                    term, used, done = weight, 0, i
                    if point == 0:
                        term *= _factor_at_lower_end(log_p, d, i, limiter, bends) / 2
                        used, done = 1, limiter
                    if unseen >= 0 and unseen != i:
                        term *= _factor_of_unseen(base > log_p[unseen] - origin, w)
                        used += 1
                    for at in range(count):
                        if top[at] < level or term < negligible:
                            break
                        if rivals[at] != i and rivals[at] != done:
                            term *= _normal_share((level - centre[at]) * sharpness[at], bends)
                            used += 1
                    if term >= negligible:
                        total += term * ceilings[cells - used]
                weight *= growth
                growth *= slowing
        criterion[k] = total
    return criterion


@njit(cache=True, inline="always")
def _rises_at(log_p: float, d: float) -> float:
    """The level at which the argument of a cell's factor is -20."""
    return log_p - d * (_REACH + d / 2)


@njit(cache=True)
def _survey(
    log_p: np.ndarray, d: np.ndarray, contenders: np.ndarray
) -> tuple[float, int, int, int, int]:
    """Fills `contenders` with the cells whose integrals or factors matter.

    Returns the origin of the logs, the two cells whose factors rise last, the cell with d = 0
    (or -1), and the number of contenders. The origin is the log posterior at the lower ends, so
    that the tiny d of distant cells is not rounded away where their posteriors tie.
    """
    origin, highest, unseen = 0.0, -np.inf, -1
    for j in range(d.size):
        if d[j] == 0:
            unseen = j
        elif _rises_at(log_p[j], d[j]) > highest:
            origin, highest = log_p[j], _rises_at(log_p[j], d[j])
    bar = highest - 1e-9
    first, second, highest, next_highest, count = 0, 1, -np.inf, -np.inf, 0
    for j in range(d.size):
        contenders[count] = j
        count += log_p[j] + d[j] * (_TAIL + d[j] / 2) >= bar
        rises = _rises_at(log_p[j] - origin, d[j])
        if rises > next_highest and j != unseen:
            if rises > highest:
                first, second, highest, next_highest = j, first, rises, highest
            else:
                second, next_highest = j, rises
    return origin, first, second, unseen, count


@njit(cache=True)
def _hopeless_level(
    top: np.ndarray, centre: np.ndarray, sharpness: np.ndarray, bends: np.ndarray
) -> float:
    """A level below which every product is negligible. It matters where many posteriors tie."""
    for rank in range(16, len(top), 16):
        product = 1.0
        for at in range(rank):
            product *= _normal_share((top[rank] - centre[at]) * sharpness[at], bends)
        if product < _NEGLIGIBLE * _FLOOR**2:
            return top[rank]
    return -np.inf


@njit(cache=True, error_model="numpy")
def _factor_at_lower_end(
    log_p: np.ndarray, d: np.ndarray, i: int, j: int, bends: np.ndarray
) -> float:
    """The factor that sets the lower end, in the published order of operations.

    Its argument is -20 on paper. Where d[j] is tiny, rounding makes it 0 or huge instead, and
    the published maps hold that.
    """
    slope = d[i] / d[j]
    intercept = (log_p[i] - log_p[j] + (d[i] * d[i] + d[j] * d[j]) / 2) / d[j]
    argument = slope * ((-_REACH - intercept) / slope) + intercept
    return _UNDEFINED if np.isnan(argument) else _normal_share(argument, bends)


@njit(cache=True, inline="always")
def _factor_of_unseen(beaten: bool, w: float) -> float:
    """With d[j] = 0 the slope and the intercept are infinite, and undefined if they disagree."""
    if beaten:
        return _CEILING if w > 0 else _UNDEFINED
    return _FLOOR if w < 0 else _UNDEFINED
