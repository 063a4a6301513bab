"""The scores of how strong effects are: against people's matches, and against their choices."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sightbench.loaders.brightness.items import Item, StimulusSet
from sightbench.metrics import brightness as metrics
from sightbench.tracks.brightness.report import Report, exactly
from sightbench.tracks.brightness.submissions import Predictions, pair_difference

RELATIVE = "relative_difference"


def ceilings(stimuli: StimulusSet) -> dict[str, float | None]:
    """By score, for the tests that these stimuli have. None where the data are too few for one."""
    found: dict[str, float | None] = {}
    if any(item.finding.stratum for item in stimuli.items):
        found["agreement"] = 1.0
    effects = {
        item.matches.condition: item.matches.effects for item in stimuli.items if item.matches
    }
    if effects:
        by_observer = np.array(list(effects.values()), float)
        found["masking_r"] = stimuli.ceilings.get("masking_r") or metrics.matching_ceiling(
            by_observer
        )
    counts = [
        (i.choices.first, i.choices.total) for i in stimuli.items if i.choices and not i.is_copy
    ]
    if counts:
        fixed = stimuli.ceilings.get("choice_bits")
        found["choice_bits"] = fixed or metrics.choice_ceiling(*np.transpose(counts))
    return found


def add_relative_differences(report: Report, given: Predictions, items: Sequence[Item]) -> None:
    """Each model's own unit cancels. A lone target is set against the mean of all lone ones."""
    pairs = pd.Series({i.id: pair_difference(given[i.id]) for i in items if i.pairs}, dtype=float)
    lone = pd.Series({i.id: given[i.id][1]["mean"] for i in items if not i.pairs}, dtype=float)
    effects = pd.concat([pairs, lone - lone.mean()]).fillna(0)
    effects /= np.sqrt((effects**2).mean()) or 1
    report.scores[RELATIVE] = exactly(effects.mean(), len(effects))
    covers = [[name] for name in effects.index]
    report.parts[RELATIVE] = pd.DataFrame({"value": effects}).assign(covers=covers)


def add_matches(report: Report, given: Predictions, items: Sequence[Item]) -> None:
    samples: dict[str, dict[int, list[Item]]] = {}
    for item in items:
        if item.matches and item.id in given:
            shown = samples.setdefault(item.matches.condition, {}).setdefault(
                item.matches.sample, []
            )
            shown.append(item)
    effects = {
        condition: own
        for condition, by_sample in samples.items()
        if (own := [x for shown in by_sample.values() if (x := _effect(given, shown)) is not None])
    }
    if len(effects) < metrics.FEWEST_CONDITIONS:
        report.unsupported["masking_r"] = "it takes three conditions with matches."
        return
    shown_in = {name: [item for own in samples[name].values() for item in own] for name in effects}
    first = [own[0] for own in shown_in.values()]
    people = pd.DataFrame([item.matches.effects for item in first if item.matches], dtype=float)
    table = pd.DataFrame(
        {
            "condition": list(effects),
            "group": [item.group for item in first],
            "level": np.array([item.level for item in first], float),
            "effect": [np.mean(own) for own in effects.values()],
            "human": people.mean(axis=1),
            "human_se": people.sem(axis=1),
        }
    )
    report.scores["masking_r"] = metrics.masking_r(list(effects.values()), people)
    report.zeros["masking_r"] = exactly(0)
    report.tables["matches"] = table
    report.parts["masking_r"] = pd.DataFrame(
        {
            "covers": [sorted(item.id for item in own) for own in shown_in.values()],
            "value": metrics.correlation_terms(table.effect, table.human),
            "weight": 1 / len(table),
            "zero": 0.0,
        },
        list(effects),
    )


def _effect(given: Predictions, shown: Sequence[Item]) -> float | None:
    """In one image with two targets or with one, or across a pair. None for half of a pair."""
    by_target = {item.matches.stands_for: given[item.id] for item in shown if item.matches}
    if targets := by_target.get(None):
        return pair_difference(targets) if 2 in targets else float(targets[1]["mean"])
    if len(by_target) < 2:
        return None
    first, second = by_target[1][1], by_target[2][1]
    return float(
        metrics.difference(first["mean"], second["mean"], max(first["scale"], second["scale"]))
    )


def add_choices(report: Report, given: Predictions, items: Sequence[Item]) -> None:
    rows = [
        {"stimulus": item.stimulus, "id": item.id, "transposed": item.transposed}
        | {"group": item.group, "level": item.level, **vars(item.choices)}
        | {"difference": np.nan_to_num(pair_difference(given[item.id]))}
        for item in items
        if item.choices and item.id in given
    ]
    if not rows:
        report.unsupported["choice_bits"] = "no image with choices has a prediction."
        return
    images = pd.DataFrame(rows).astype({"level": float})
    copies = images.groupby("stimulus", sort=False)
    table = copies.first().assign(difference=copies.difference.mean())
    counts = table["first"], table.total
    shares = pd.DataFrame(
        [{who: first / total for who, (first, total) in own.items()} for own in table.by_observer],
        table.index,
    )
    report.scores["choice_bits"] = metrics.choice_bits(table.difference, *counts, shares)
    report.zeros["choice_bits"] = metrics.choice_bits(table.pixel_difference, *counts, shares)
    if not metrics.fitted_slope(table.difference, *counts) and (
        opposite := metrics.choice_bits(-table.difference, *counts).value
    ):
        report.notes.append(
            "The model predicts people's choices in the wrong direction, so the slope of "
            f"choice_bits was clipped at 0. With its signs reversed it would score {opposite:.3f}."
        )
    if len(drawn := images[~images.transposed]):
        as_drawn = metrics.choice_bits(
            drawn.difference, drawn["first"], drawn.total, shares.loc[drawn.stimulus]
        )
        report.scores["choice_bits_as_drawn"] = as_drawn
    predicted, by_pixels = (
        metrics.choice_probabilities(d, metrics.fitted_slope(d, *counts))
        for d in (table.difference, table.pixel_difference)
    )
    shown = table[["group", "level", "pixel_difference", "difference"]].assign(
        predicted=predicted.round(4), chose_first=table["first"], choices=table.total
    )
    report.tables["choices"] = shown.reset_index()
    report.parts["choice_bits"] = pd.DataFrame(
        {
            "covers": copies["id"].agg(sorted),
            "value": metrics.image_bits(predicted, *counts) / table.total,
            "weight": table.total / table.total.sum(),
            "zero": metrics.image_bits(by_pixels, *counts) / table.total,
        }
    )
