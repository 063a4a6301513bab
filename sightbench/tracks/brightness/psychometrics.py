"""Psychometric functions of an experiment's choices, and their points of subjective equality."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

from sightbench.core.stats import Floats
from sightbench.loaders.brightness.items import Item


def psychometric_tables(
    choices: pd.DataFrame, items: Mapping[str, Item]
) -> dict[str, pd.DataFrame]:
    """From a result's table `choices`: the shares choosing target 1 by group and level, and each
    group's `pse`, the level at which both targets are chosen equally often."""
    signs = np.sign(choices.pixel_difference).groupby([choices.group, choices.level]).nunique()
    is_signed = choices.level.notna().all() and signs.max() == 1
    axis = "level" if is_signed else "pixel_difference"
    curves, points = [], []
    for group, rows in choices.assign(level=choices[axis]).groupby("group", sort=False):
        trials = pd.DataFrame(
            [
                (row.level, who, *counts)
                for row in rows.itertuples()
                if (own := items[row.stimulus].choices)
                for who, counts in (own.by_observer or {"": (own.first, own.total)}).items()
            ],
            columns=["level", "observer", "chose_first", "choices"],
        )
        model = rows.groupby("level")[["predicted", "difference"]].mean()
        curves.append(_shares(trials).assign(group=group, model=model.predicted).reset_index())
        if len(model) > 1:
            about = {"group": group, "axis": axis, "model": _zero_crossing(model.difference)}
            points.append(about | _peoples_pse(trials))
    return {"psychometric": pd.concat(curves, ignore_index=True), "pse": pd.DataFrame(points)}


def pse_notes(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    notes = []
    for row in tables["pse"].itertuples():
        levels = tables["psychometric"].level[tables["psychometric"].group == row.group]
        people, model = (
            f"{pse:.3g}" + " (extrapolated)" * (not levels.min() <= pse <= levels.max())
            if np.isfinite(pse)
            else "none"
            for pse in (row.human, row.model)
        )
        interval = f" [{row.human_low:.3g}, {row.human_high:.3g}]" * bool(
            np.isfinite(row.human_low)
        )
        notes.append(
            f"Point of subjective equality{f' of {row.group}' * bool(row.group)}, as {row.axis}: "
            f"people {people}{interval}, the model {model}."
        )
    return notes


def _shares(trials: pd.DataFrame) -> pd.DataFrame:
    """The standard error is over observers, or with only one, over trials."""
    each = trials.groupby(["level", "observer"])[["chose_first", "choices"]].sum()
    sums = each.groupby("level").sum()
    shares = sums.chose_first / sums.choices
    errors = (each.chose_first / each.choices).groupby("level").sem()
    errors = errors.fillna(np.sqrt(shares * (1 - shares) / sums.choices))
    return pd.DataFrame({"human": shares, "human_se": errors})


def _peoples_pse(trials: pd.DataFrame) -> dict[str, float]:
    """The 95% interval is the jackknife's over observers, or with only one, the fit's own."""
    counts = trials[["level", "chose_first", "choices"]].to_numpy(float)
    pse, slope, error = _logistic_fit(counts)
    reach, observers = 1.96 * error, trials.observer.unique()
    if (count := len(observers)) > 1:
        others = [_logistic_fit(counts[trials.observer != who])[0] for who in observers]
        reach = stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(others))
    reach = reach if reach > 1e-9 else np.nan
    return {"human": pse, "human_low": pse - reach, "human_high": pse + reach, "slope": slope}


def _logistic_fit(counts: Floats) -> tuple[float, float, float]:
    """The PSE, the slope and the PSE's standard error. NaN where there is no reliable trend."""
    levels, first, total = counts.T
    centre, spread = levels.mean(), levels.std() or 1
    terms = np.column_stack([np.ones_like(levels), (levels - centre) / spread])
    weights, ridge = np.zeros(2), 1e-2  # The ridge keeps a step in the data from a boundless slope.
    for _ in range(25):
        p = expit(terms @ weights)
        covariance = np.linalg.inv(terms.T * (total * p * (1 - p)) @ terms + ridge * np.eye(2))
        weights += covariance @ (terms.T @ (first - total * p) - ridge * weights)
    offset, slope = weights
    share = first.sum() / total.sum()
    trend = terms[:, 1] @ (first - total * share)
    if trend**2 <= 1.96**2 * share * (1 - share) * (total @ terms[:, 1] ** 2):
        return np.nan, np.nan, np.nan
    gradient = np.array([-1, offset / slope]) * spread / slope
    return (
        centre - spread * offset / slope,
        slope / spread,
        np.sqrt(gradient @ covariance @ gradient),
    )


def _zero_crossing(differences: pd.Series) -> float:
    """Between the levels at which a model's difference changes sign, or else on a fitted line."""
    changes = np.flatnonzero(np.diff(differences > 0))
    near = differences.iloc[changes[0] : changes[0] + 2] if len(changes) == 1 else differences
    if np.ptp(near) <= 1e-9 * abs(near).max():
        return np.nan
    slope, offset = np.polyfit(near.index, near, 1)
    return round(-offset / slope, 9) + 0.0
