"""Entries sorted onto boards and ranked. Nothing is scored here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sightbench.core import files
from sightbench.core.result import Board, Result
from sightbench.core.stats import Score, tiers
from sightbench.space.store import Entry


@dataclass(frozen=True)
class Standings:
    """One board: the `members` scored for it, and its family's trivial and reference `guests`."""

    key: str
    title: str
    members: Sequence[Entry]
    guests: Sequence[Entry]

    @property
    def lead(self) -> Result:
        """The entry that speaks for the board: the one whose human values cover most items."""
        results = (entry.result for entry in self.members)
        return max(results, key=lambda result: sum(score.n for score in result.human.values()))

    @property
    def board(self) -> Board:
        return self.members[0].result.board

    @property
    def first_score(self) -> str:
        return self.board.ranked_by or self.board.columns[0]

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The tier of each ranked entry, by digest."""
        draws = {
            entry.digest: score.draws
            for entry in (*self.members, *self.guests)
            if (score := entry.result.scores.get(self.board.ranked_by or ""))
            and score.draws is not None
            and entry.result.unranked is None
        }
        return dict(zip(draws, tiers(list(draws.values())), strict=True)) if draws else {}

    @cached_property
    def entries(self) -> list[Entry]:
        """Ranked entries by their score, and then the rest."""

        def order(entry: Entry) -> tuple[bool, float, str]:
            score = entry.result.scores.get(self.first_score)
            value = -score.value if score else float("inf")
            return entry.digest not in self.ranks, value, entry.result.manifest.model.name

        return sorted((*self.members, *self.guests), key=order)

    def human(self) -> dict[str, Score]:
        return {name: s for name, s in self.lead.human.items() if name in self.board.columns}


def board_key(result: Result) -> str:
    return files.digest([result.manifest.track, result.board.family, result.board.variant])[:12]


def standings(entries: Iterable[Entry], track: str) -> list[Standings]:
    """A track's boards: ranked ones first, then by being verified, largest and fullest."""
    groups: dict[str, list[Entry]] = {}
    yardsticks: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.result.manifest.track == track:
            groups.setdefault(board_key(entry.result), []).append(entry)
            if entry.result.manifest.model.role != "model":
                yardsticks.setdefault(entry.result.board.family, []).append(entry)
    titles = Counter(members[0].result.board.title for members in groups.values())
    boards = []
    for key, members in groups.items():
        board = members[0].result.board
        guests = [
            entry
            for entry in yardsticks.get(board.family, ())
            if entry.result.board.variant != board.variant
            and (board.ranked_by or board.columns[0]) in entry.result.scores
        ]
        title = board.title if titles[board.title] == 1 else f"{board.title} (data {key[:6]})"
        boards.append(Standings(key, title, members, guests))
    return sorted(boards, key=_prominence)


def _prominence(each: Standings) -> tuple[object, ...]:
    only_yardsticks = all(entry.result.manifest.model.role != "model" for entry in each.members)
    unverified = not any(entry.verified for entry in each.members)
    items = max(entry.result.coverage.expected for entry in each.members)
    first = (each.board.ranked_by is None, unverified, -items, only_yardsticks)
    return (*first, -len(each.members), each.title)
