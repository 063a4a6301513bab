"""What a reader asks of a board: a search, filters, an order and a page."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sightbench.space.leaderboard.boards import Standings
from sightbench.space.store import Entry

PAGE_SIZE = 50
FILTERS = {"verified": "Verified only", "ranked": "Ranked only", "models": "Hide trivial rows"}

Item = TypeVar("Item")


@dataclass(frozen=True)
class BoardQuery:
    search: str = ""
    filters: frozenset[str] = frozenset()
    sort: str = ""
    page: int = 1

    @classmethod
    def from_address(cls, fields: Mapping[str, str]) -> BoardQuery:
        page = fields.get("page", "")
        return cls(
            search=fields.get("search", ""),
            filters=frozenset(name for name in FILTERS if fields.get(name)),
            sort=fields.get("sort", ""),
            page=int(page) if page.isdecimal() and len(page) < 10 else 1,
        )

    def to_address(self) -> dict[str, str]:
        """The fields that differ from their defaults."""
        fields = {"search": self.search, **dict.fromkeys(sorted(self.filters), "on")}
        fields |= {"sort": self.sort, "page": str(self.page) if self.page > 1 else ""}
        return {name: value for name, value in fields.items() if value}

    def found(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Those with every word of the search in their name or their submitter's."""
        for word in self.search.casefold().split():
            entries = [e for e in entries if word in f"{e.name} {e.submitter or ''}".casefold()]
        return entries

    def rows(self, standings: Standings) -> Sequence[Entry]:
        entries = self.found(standings.entries)
        if "verified" in self.filters:
            entries = [entry for entry in entries if entry.verified]
        if "ranked" in self.filters:
            entries = [entry for entry in entries if entry.digest in standings.ranks]
        if "models" in self.filters:
            entries = [entry for entry in entries if entry.role == "model"]
        if self.sort in standings.board.columns and self.sort != standings.first_score:
            entries = sorted(entries, key=self._descending)
        return entries

    def _descending(self, entry: Entry) -> float:
        score = entry.result.scores.get(self.sort)
        return -score.value if score else math.inf


EVERYTHING = BoardQuery()


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: Sequence[Item]
    number: int
    count: int
    total: int


def page_of(items: Sequence[Item], number: int | None) -> Page[Item]:
    """The nearest page that exists, or without a number one page of everything."""
    if number is None:
        return Page(items, 1, 1, len(items))
    count = max(1, math.ceil(len(items) / PAGE_SIZE))
    number = min(max(number, 1), count)
    return Page(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, count, len(items))
