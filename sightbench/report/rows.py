"""A model's row in a table: which results it pools, and the name that tells it from others."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from sightbench.core.result import PARTS, Result, with_model
from sightbench.core.stats import Score
from sightbench.report.pairs import Pair, compare_pair, same_items
from sightbench.report.sources import (
    SEEDS,
    LoadedResult,
    without_seed,
)
from sightbench.tracks import get_track

PEOPLE = "people"
_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{8})[0-9a-f]{8,}")


@dataclass(eq=False)
class Row:
    """A model in a column. `name` tells it from the table's other models."""

    seeds: Sequence[LoadedResult]
    name: str = ""
    role: str = ""
    """In place of its model's own, such as "control"."""

    @cached_property
    def result(self) -> Result:
        """The mean over the seeds. Its interval resamples the items, and not the seeds."""
        first, *others = results = [each.result for each in self.seeds]
        if not others:
            return first
        shared = [name for name in first.scores if all(name in each.scores for each in others)]
        tables = {}
        if PARTS in first.tables:
            parts = pd.concat(each.tables[PARTS] for each in results).groupby(["id", "covers"])
            tables[PARTS] = parts.mean(numeric_only=True).reset_index()
        note = (
            f"The mean of {len(results)} seeds, whose {shared[0]} has a standard deviation of "
            f"{self.sd(shared[0]):.3f}. Intervals resample the items, and not the seeds."
        )
        return replace(
            with_model(first, name=without_seed(first.manifest.model.name)),
            scores={name: _mean([each.scores[name] for each in results]) for name in shared},
            unranked=next((each.unranked for each in results if each.unranked), None),
            notes=(note, *first.notes),
            tables=tables,
            items=None,
        )

    def against(self, other: Row, comparisons: int = 1) -> Pair:
        return compare_pair(self.result, other.result, (self.name, other.name), comparisons)

    def sd(self, score: str) -> float | None:
        """The standard deviation over the seeds."""
        values = [each.result.scores[score].value for each in self.seeds]
        return float(np.std(values, ddof=1)) if len(values) > 1 else None


def _mean(scores: Sequence[Score]) -> Score:
    value, first = float(np.mean([score.value for score in scores])), scores[0]
    draws = [score.draws for score in scores if score.draws is not None and score.n == first.n]
    if len(draws) < len(scores):
        return Score(value, None, None, first.n, first.unit)
    return Score.from_draws(value, np.mean(draws, axis=0), first.n, first.unit)


def pooled(results: Iterable[LoadedResult]) -> list[Row]:
    """Results share a row only as different seeds of one recorded group, on the same items."""

    def are_seeds(a: LoadedResult, b: LoadedResult) -> bool:
        is_one_group = a.seed_group is not None and a.seed_group == b.seed_group
        return is_one_group and a.result.board == b.result.board and same_items(a.result, b.result)

    def seed(each: LoadedResult) -> str:
        return repr([each.manifest.seed, *map(each.manifest.model.parameters.get, SEEDS)])

    rows = []
    for group in grouped(results, are_seeds):
        is_distinct = len(set(map(seed, group))) == len(group)
        rows += [Row(group)] if is_distinct else [Row([each]) for each in group]
    return rows


def grouped(members: Iterable[Any], are_alike: Callable[[Any, Any], bool]) -> list[list[Any]]:
    groups: list[list[Any]] = []
    for member in members:
        if (own := next((each for each in groups if are_alike(each[0], member)), None)) is None:
            groups.append(own := [])
        own.append(member)
    return groups


def name_rows(columns: Sequence[Sequence[Row]]) -> None:
    """Rows of one name say what differs, if they share a column or are of other weights."""
    column_of = {row: at for at, rows in enumerate(columns) for row in rows}
    by_name: dict[str, list[Row]] = {}
    for row in column_of:
        name = row.result.manifest.model.name
        by_name.setdefault(f"{name} (model)" if name == PEOPLE else name, []).append(row)
    for name, rows in by_name.items():
        facts = {row: _facts(row) for row in rows}
        rivals = [(a, b) for a, b in combinations(rows, 2) if column_of[a] == column_of[b]]
        telling = []
        for key in dict.fromkeys(key for own in facts.values() for key in own):
            alike = [(a, b) for a, b in rivals if facts[a].get(key) == facts[b].get(key)]
            telling += [key] * (alike != rivals)
            rivals = alike
        _label(name, facts, telling)
        if any(a.name == b.name and _are_other_weights(a, b) for a, b in combinations(rows, 2)):
            _label(name, facts, [*telling, "revision"])
    for column in columns:
        for row, name in zip(column, numbered([row.name for row in column]), strict=True):
            row.name = name


def _label(name: str, facts: Mapping[Row, Mapping[str, str]], keys: Sequence[str]) -> None:
    for row, own in facts.items():
        marks = [f"{key} {own[key]}".strip() for key in dict.fromkeys(keys) if own.get(key)]
        row.name = f"{name} ({', '.join(marks)})" if marks else name


def _facts(row: Row) -> dict[str, str]:
    """What may tell it from another of its name, the most telling first."""
    manifest = row.result.manifest
    facts = {k.lower(): v for k, v in get_track(manifest.track).training(manifest).items()}
    for key, value in manifest.model.parameters.items():
        # `depth` is the place of a layer, for figures, and not the network's depth.
        if key != "depth" and not (key in SEEDS and row.seeds[1:]):
            facts[key] = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    facts["revision"] = _DIGEST.sub(r"\1", manifest.model.revision or "")
    return facts | {"board": row.result.board.variant, "": row.seeds[0].origin}


def _are_other_weights(a: Row, b: Row) -> bool:
    """A seed that failed on one track leaves the others the same model."""
    own, other = ({each.manifest.model.revision for each in row.seeds} for row in (a, b))
    return not (own <= other or other <= own)


def numbered(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [
        f"{name} #{names[: at + 1].count(name)}" if counts[name] > 1 else name
        for at, name in enumerate(names)
    ]
