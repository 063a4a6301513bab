"""Telling the seeds of one model from other models, and pooling them."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from sightbench.core import files
from sightbench.core.result import Result, with_model
from sightbench.core.stats import Score
from sightbench.report.comparison import PARTS, first_score, same_items

SEEDS = ("seed", "train_seed")
_IN_A_NAME = re.compile(r"(?<![a-z])(seed[-_= ]?)(\d+)", re.IGNORECASE)


def seed_groups(results: Sequence[Result]) -> list[list[Result]]:
    """Seeds of one model have the same name, items and parameters, but for the seed."""
    groups: dict[str, list[list[Result]]] = {}
    for result in results:
        model = result.manifest.model
        others = {k: v for k, v in model.parameters.items() if k not in (*SEEDS, "checkpoint")}
        key = [_without_seed(model.name), others, result.board.family, result.manifest.protocol]
        alike = groups.setdefault(files.digest(key), [])
        if (own := next((each for each in alike if same_items(each[0], result)), None)) is None:
            alike.append(own := [])
        own.append(result)
    found = []
    for own in chain.from_iterable(groups.values()):
        are_seeds = len({_seed_of(each) for each in own}) == len(own)
        found += [own] if are_seeds else [[each] for each in own]
    return sorted(found, key=lambda group: results.index(group[0]))


def _without_seed(name: str) -> str:
    return _IN_A_NAME.sub(r"\1*", name)


def _seed_of(result: Result) -> str:
    model = result.manifest.model
    stated = [model.parameters.get(name) for name in SEEDS]
    return repr([stated, _IN_A_NAME.findall(model.name), result.manifest.seed])


def spread(group: Sequence[Result], score: str) -> float | None:
    """The standard deviation over the seeds."""
    values = [result.scores[score].value for result in group]
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def pooled(group: Sequence[Result]) -> Result:
    """The mean over the seeds. Its interval resamples the items, and not the seeds."""
    first = group[0]
    if len(group) == 1:
        return first
    shared = [name for name in first.scores if all(name in each.scores for each in group)]
    tables = {}
    if PARTS in first.tables:
        parts = pd.concat(each.tables[PARTS] for each in group)
        tables[PARTS] = parts.groupby(["id", "covers"], as_index=False).mean(numeric_only=True)
    name, leading = _without_seed(first.manifest.model.name), first_score(first)
    note = (
        f"The mean of {len(group)} seeds, whose {leading} has a standard deviation of "
        f"{spread(group, leading):.3f}. Intervals resample the items, and not the seeds."
    )
    return dataclasses.replace(
        with_model(first, name=name),
        scores={score: _mean([each.scores[score] for each in group]) for score in shared},
        unranked=next((each.unranked for each in group if each.unranked), None),
        notes=(note, *first.notes),
        tables=tables,
        items=None,
    )


def _mean(scores: Sequence[Score]) -> Score:
    value, first = float(np.mean([score.value for score in scores])), scores[0]
    draws = [score.draws for score in scores if score.draws is not None and score.n == first.n]
    if len(draws) < len(scores):
        return Score(value, None, None, first.n, first.unit)
    return Score.from_draws(value, np.mean(draws, axis=0), first.n, first.unit)
