"""Which entries of two models can be compared, and their comparison."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product

from sightbench.board.boards import Standings
from sightbench.board.leaderboard import Leaderboard
from sightbench.board.models import Placing
from sightbench.report.comparison import Pair, compare_pair

_ENTRIES_TRIED = 20


def pairings(
    own: Sequence[Placing], other: Sequence[Placing], boards: Sequence[Standings]
) -> dict[str, tuple[Placing, Placing]]:
    """Those on the same data, by a key. The data of the first of the `boards` comes first."""
    families = [each.board.family for each in boards]
    own, other = own[:_ENTRIES_TRIED], other[:_ENTRIES_TRIED]
    candidates = combinations(own, 2) if own == other else product(own, other)
    alike = [(a, b) for a, b in candidates if a.standings.board.family == b.standings.board.family]

    def order(pair: tuple[Placing, Placing]) -> tuple[int, bool, bool]:
        a, b = (placing.standings for placing in pair)
        place = families.index(a.board.family) if a.board.family in families else len(families)
        return place, a is not b, a.first_score != b.first_score

    return {
        f"{a.entry.digest[:8]}-{b.entry.digest[:8]}": (a, b) for a, b in sorted(alike, key=order)
    }


def compared(leaderboard: Leaderboard, a: Placing, b: Placing, rescore: bool) -> Pair:
    """A stored result keeps few resamples. `rescore` gets the rest, if the data is here."""
    entries = a.entry, b.entry
    names = [entry.name for entry in entries]
    if names[0] == names[1]:
        names = [f"{name} ({side})" for name, side in zip(names, "AB", strict=True)]
    pair = compare_pair(a.entry.result, b.entry.result, names)
    if rescore and any(each.low is None for each in pair.differences.values()):
        first, second = map(leaderboard.full_result, entries)
        return compare_pair(first, second, names)
    return pair
