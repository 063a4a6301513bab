"""A stimulus as a row of the dataset. The builder and the runner both read it from here."""

from __future__ import annotations

from typing import Any

from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.items import Item


def stimulus_row(item: Item) -> dict[str, Any]:
    finding, matches, choices = item.finding, item.matches, item.choices
    image, mask = draw(item)
    seen = {
        "expected_sign": item.expected_sign,
        "basis": finding.basis,
        "source": finding.source,
        "effect_size": finding.size,
        "observer_score": finding.observer_score,
    }
    return {
        "id": item.id,
        "name": item.name,
        "collection": item.collection,
        "turned": item.turned,
        "transposed": item.transposed,
        "image": image,
        "target_mask": mask,
        "ppd": item.ppd,
        "comparisons": [{"target_a": a, "target_b": b, **seen} for a, b in item.pairs],
        "stratum": finding.stratum,
        "family": finding.family,
        "condition": matches and matches.condition,
        "sample": matches and matches.sample,
        "stands_for": matches and matches.stands_for,
        "observer_effects": list(matches.effects) if matches else [],
        "chose_first": choices and choices.first,
        "choices": choices and choices.total,
        **item.parameters,
    }
