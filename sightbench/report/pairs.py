"""Two results side by side. Stored results are enough: nothing is scored here.

Scores on the same items have paired bootstrap draws, so the interval of a difference comes from
the difference of the draws. A result's table `parts` says what those items were: it has a row for
each task, illusion or scene, with its `id`, a digest of what it `covers`, and a column a score.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.result import PARTS, STORED_DECIMALS, Result
from sightbench.core.stats import Score

_PARTS_SHOWN = 6
_SIMILARITY_TO_PEOPLE = (
    "pattern_r",
    "difficulty_r",
    "difficulty_r_people",
    "response_time_r",
    "error_consistency",
    "masking_r",
    "agreement",
    "choice_bits",
    "SS",
)
_TAIL = 0.025


@dataclass(frozen=True, eq=False)
class Pair:
    """`differences` are first minus second, the leading score first.

    `parts` has the `id`, `first`, `second` and `difference` of each part on the score
    `parts_score`, the largest difference first.
    """

    first: Result
    second: Result
    names: Sequence[str]
    differences: Mapping[str, Score]
    parts: pd.DataFrame
    parts_score: str | None
    notes: tuple[str, ...]

    @property
    def leading(self) -> str:
        return next(iter(self.differences))

    @property
    def higher(self) -> int | None:
        """0 or 1 for the result whose leading score is reliably higher."""
        return _higher(self.differences[self.leading])

    @property
    def tested(self) -> list[str]:
        """The scores that get a verdict: the leading one, and those of similarity to people."""
        return [name for name in self.differences if name in (self.leading, *_SIMILARITY_TO_PEOPLE)]

    @property
    def reach(self) -> float:
        """How far from zero the intervals of the differences go."""
        gaps = self.differences.values()
        return max(abs(end or 0) for gap in gaps for end in (gap.low, gap.high)) or 1

    @property
    def remarks(self) -> list[str]:
        """The pair's own notes, and then what each model's result says of itself."""
        results = (self.first, self.second)
        own = [[*result.manifest.model.notes, *result.notes] for result in results]
        lines = [*self.notes, *(note for note in own[0] if note in own[1])]
        for name, result, notes, others in zip(self.names, results, own, own[::-1], strict=True):
            lines += [f"{name}: {result.coverage}."] if result.coverage.invalid else []
            lines += [f"{name}: {note}" for note in notes if note not in others]
        return lines

    @property
    def most_different(self) -> pd.DataFrame:
        """The parts that differ more than all the others, or some of those tied for the most."""
        sizes = self.parts["difference"].abs()
        left_out = sizes.iloc[_PARTS_SHOWN] if len(sizes) > _PARTS_SHOWN else 0
        above = self.parts[sizes > left_out]
        return above if len(above) or not left_out else self.parts.head(_PARTS_SHOWN)

    @property
    def parts_heading(self) -> str:
        """What `most_different` holds."""
        sizes = self.parts["difference"].abs()
        if (tied := int((sizes == sizes.max()).sum())) > _PARTS_SHOWN:
            return f"{_PARTS_SHOWN} of {tied} tied for the largest gap in {self.parts_score}"
        return f"most different in {self.parts_score}"

    def verdict(self, score: str = "") -> str:
        names, score = self.names, score or self.leading
        gap = self.differences[score]
        if gap.low is None and round(gap.value, STORED_DECIMALS):
            return f"The difference in {score} has no interval, so there is no verdict."
        if (higher := _higher(gap)) is None:
            return f"These data do not tell {names[0]} from {names[1]} by {score}."
        return f"{names[higher]} has a reliably higher {score} than {names[1 - higher]}."


def _higher(gap: Score) -> int | None:
    if gap.low is None or gap.high is None or gap.low <= 0 <= gap.high:
        return None
    return int(gap.high < 0)


def compare_pair(
    first: Result, second: Result, names: Sequence[str] | None = None, comparisons: int = 1
) -> Pair:
    """Refuses results that are not of the same items. `names` stand for them in messages.

    The intervals are widened to hold for this many `comparisons` at once.
    """
    names = names or [result.manifest.model.name for result in (first, second)]
    by_part = _paired_scores(first, second, names)
    columns = dict.fromkeys(
        [first.first_score, *first.board.columns, *second.board.columns, *_SIMILARITY_TO_PEOPLE]
    )
    shared = [name for name in columns if name in first.scores and name in second.scores]
    if by_part and first.first_score != second.first_score:
        # Another score, such as test_gen, may be defined by the first one.
        shared = [*by_part, *(name for name in shared if name in _SIMILARITY_TO_PEOPLE)]
    if not shared:
        raise SightbenchError(
            f"{names[0]} and {names[1]} have no score in common: one has {listed(first.scores)}, "
            f"and the other {listed(second.scores)}. Score each on its own."
        )
    differences = {name: _difference(first, second, name, comparisons) for name in shared}
    parts_score = by_part[0] if by_part else None
    parts = _by_part(first, second, parts_score)
    notes = _notes(first, second, differences, names)
    if comparisons > 1:
        notes += (f"The intervals are widened to hold for all {comparisons} comparisons at once.",)
    return Pair(first, second, names, differences, parts, parts_score, notes)


def same_items(first: Result, second: Result) -> bool:
    """Whether the two lead with the same score, of the same items and people."""
    with suppress(SightbenchError):
        _paired_scores(first, second, ("one", "the other"))
        return bool(first.scores) and first.first_score == second.first_score
    return False


def _paired_scores(first: Result, second: Result, names: Sequence[str]) -> list[str]:
    """Those that both have for each part. Refuses results that are not of the same items."""
    _check_data(first, second, names)
    by_part = [name for name in _part_scores(first) if name in _part_scores(second)]
    _check_coverage(first, second, by_part, names)
    return by_part


def _check_data(first: Result, second: Result, names: Sequence[str]) -> None:
    a, b = first.manifest, second.manifest
    if a.track != b.track:
        raise SightbenchError(
            f"{names[0]} is on the track {a.track}, and {names[1]} on {b.track}. "
            "Compare results of one track."
        )
    if first.board.family != second.board.family:
        raise SightbenchError(
            f"{names[0]} and {names[1]} were scored on different data: “{first.board.title}” "
            f"({first.board.family[:6]}) and “{second.board.title}” ({second.board.family[:6]}). "
            "Run both with the same config, data and options."
        )


def _part_scores(result: Result) -> list[str]:
    return [name for name in result.tables.get(PARTS, ()) if name in result.scores]


def _check_coverage(
    first: Result, second: Result, by_part: list[str], names: Sequence[str]
) -> None:
    def covered(result: Result, score: str) -> set[tuple[str, str]]:
        rows = result.tables[PARTS].dropna(subset=score)
        return set(zip(rows["id"], rows["covers"], strict=True))

    if by_part:
        is_same = all(covered(first, score) == covered(second, score) for score in by_part)
    else:
        is_same = not first.coverage.missing and not second.coverage.missing
    if not is_same:
        extents = [
            f"{name} has {result.coverage}" + (f" ({why.rstrip('.')})" if why else "")
            for name, result in zip(names, (first, second), strict=True)
            for why in [result.unranked]
        ]
        raise SightbenchError(
            f"A paired comparison needs answers to the same items, but {extents[0]}, and "
            f"{extents[1]}. Run both in full, or both with --quick."
        )


def _difference(a: Result, b: Result, score: str, comparisons: int) -> Score:
    first, second = a.scores[score], b.scores[score]
    value = first.value - second.value
    bare = Score(value, None, None, min(first.n, second.n), first.unit)
    if first.draws is None or second.draws is None or first.n != second.n:
        return bare
    # A stored result's draws are rounded, and must not lose to the same model's fresh ones.
    draws = np.round(first.draws, STORED_DECIMALS) - np.round(second.draws, STORED_DECIMALS)
    gap = Score.from_draws(value, draws, first.n, first.unit)
    # A trivial row may score the same on any items. Any other score needs an interval of its own.
    is_unsure = any(
        r.scores[score].low is None and r.manifest.model.role != "trivial" for r in (a, b)
    )
    if is_unsure or gap.low is None or gap.high is None:
        return bare
    if not round(gap.high - gap.low, STORED_DECIMALS - 1):
        return bare
    # Bonferroni's correction. The draws are too few for its far percentiles, so it is by scale.
    wider = NormalDist().inv_cdf(_TAIL / comparisons) / NormalDist().inv_cdf(_TAIL) - 1
    reach = wider * (gap.high - gap.low) / 2
    return replace(gap, low=gap.low - reach, high=gap.high + reach)


def _by_part(first: Result, second: Result, score: str | None) -> pd.DataFrame:
    if score is None:
        return pd.DataFrame(columns=["id", "first", "second", "difference"])
    a, b = (result.tables[PARTS].set_index("id")[score].dropna() for result in (first, second))
    table = pd.DataFrame({"first": a, "second": b, "difference": (a - b).round(STORED_DECIMALS)})
    return table.sort_values("difference", key=lambda d: -d.abs(), kind="stable").reset_index()


def _notes(
    first: Result, second: Result, differences: Mapping[str, Score], names: Sequence[str]
) -> tuple[str, ...]:
    notes = []
    if first.board.variant != second.board.variant:
        notes.append(
            f"The protocols differ, so the difference is not the models' alone: {names[0]} is "
            f"“{first.board.variant}”, and {names[1]} is “{second.board.variant}”."
        )
    if first.unranked and first.unranked == second.unranked:
        notes.append(f"Both are unranked: {first.unranked}")
    else:
        results = zip(names, (first, second), strict=True)
        notes += [f"{name} is unranked: {each.unranked}" for name, each in results if each.unranked]
    if unpaired := [name for name, difference in differences.items() if difference.low is None]:
        notes.append(
            f"No paired interval for {listed(unpaired)}: the difference is the same on every item, "
            "each model has items of its own, or a score has no interval or no stored draws."
        )
    return tuple(notes)
