"""Entries sorted onto boards and ranked. Nothing is scored here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sightbench.board.store import Entry
from sightbench.core.stats import RESAMPLES, Score, beats
from sightbench.tracks import get_track

# Shipped rows are stored rounded, and must not lose by that to an upload of the same answers.
_DECIMALS = 4


class Standings:
    """One board: the `members` scored for it, and its family's trivial and reference `guests`.

    `entries` has the ranked models and the trivial rows by their score, and then the rest.
    `ranked` has those models alone, and `ranks` the tier of each, by digest. With the board as it
    was `before`, only the changes are compared.
    """

    def __init__(
        self,
        title: str,
        members: Sequence[Entry],
        guests: Sequence[Entry],
        before: Standings | None = None,
    ) -> None:
        self.title, self.members, self.guests = title, members, guests
        self.key, self.track = members[0].board_key, members[0].track
        self.board = members[0].result.board
        self.first_score = self.board.ranked_by or self.board.columns[0]
        known = before._rows if before else {}
        self._rows: dict[Entry, _Row] = {
            entry: known.get(entry) or self._row(entry) for entry in (*members, *guests)
        }
        rows = self._rows
        self.lead = max(members, key=lambda entry: rows[entry].extent).result
        """The entry that speaks for the board: a complete one, with the most human data."""
        self.entries = sorted(rows, key=lambda entry: rows[entry].order)
        draws = {
            entry: own
            for entry in self.entries
            if entry.role == "model" and (own := rows[entry].draws) is not None
        }
        self.ranked = list(draws)
        self._tiers: _Tiers = _Tiers(draws, before._tiers if before else None)
        self.ranks = self._tiers.by_digest()

    def human(self) -> dict[str, Score]:
        return {name: s for name, s in self.lead.human.items() if name in self.board.columns}

    def unbeaten_trivial(self, entry: Entry) -> list[Entry]:
        """The trivial rows that this entry does not beat in a paired bootstrap, the best first."""
        own = self._rows[entry].draws
        return [
            each
            for each in self.entries
            if each.role == "trivial"
            and (draws := self._rows[each].draws) is not None
            and (own is None or not beats(own, draws))
        ]

    def _row(self, entry: Entry) -> _Row:
        result = entry.result
        score = result.scores.get(self.first_score)
        draws = score.draws if score and self.board.ranked_by and not result.unranked else None
        draws = None if draws is None else draws.round(_DECIMALS)
        value = -round(score.value, _DECIMALS) if score else float("inf")
        order = (draws is None, value, not entry.verified, entry.name, entry.digest)
        human_items = sum(score.n for score in result.human.values())
        return _Row(order, draws, (not result.coverage.missing, human_items))


class _Row(NamedTuple):
    order: tuple[bool, float, bool, str, str]
    draws: np.ndarray | None
    """None for an entry whose score cannot be set against the others'."""
    extent: tuple[bool, int]


class _Tiers:
    """What `stats.tiers` gives, at the cost of one pass over the board for each changed entry."""

    def __init__(self, draws: Mapping[Entry, np.ndarray], before: _Tiers | None) -> None:
        self._entries: list[Entry] = []
        self._draws: np.ndarray = np.empty((0, RESAMPLES), np.float32)
        self._beaten_by: np.ndarray = np.empty(0, np.int64)
        if before:
            self._keep(before, np.array([entry in draws for entry in before._entries], bool))
        kept = set(self._entries)
        self._add({entry: own for entry, own in draws.items() if entry not in kept})

    def by_digest(self) -> dict[str, int]:
        counts = zip(self._entries, self._beaten_by.tolist(), strict=True)
        return {entry.digest: 1 + count for entry, count in counts}

    def _keep(self, before: _Tiers, stays: np.ndarray) -> None:
        self._entries = [entry for entry, kept in zip(before._entries, stays, strict=True) if kept]
        self._draws = before._draws if stays.all() else before._draws[stays]
        self._beaten_by = before._beaten_by[stays]
        for gone in before._draws[~stays]:
            self._beaten_by -= beats(gone, self._draws)

    def _add(self, added: Mapping[Entry, np.ndarray]) -> None:
        new = np.array(list(added.values()), np.float32).reshape(-1, RESAMPLES)
        for own in new:
            self._beaten_by += beats(own, self._draws)
        self._entries += added
        self._draws = np.concatenate([self._draws, new])
        counts = np.array([beats(self._draws, own).sum() for own in new], np.int64)
        self._beaten_by = np.concatenate([self._beaten_by, counts])


def standings(entries: Iterable[Entry], before: Iterable[Standings] = ()) -> list[Standings]:
    """One track's boards: the main one first, then by being ranked, verified, largest and fullest.

    A board that has not changed since `before` stays the same object.
    """
    groups: dict[str, list[Entry]] = {}
    yardsticks: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.board_key, []).append(entry)
        if entry.role != "model":
            yardsticks.setdefault(entry.result.board.family, []).append(entry)
    titles = Counter(members[0].result.board.title for members in groups.values())
    earlier = {each.key: each for each in before}
    boards = []
    for key, members in groups.items():
        board = members[0].result.board
        guests = [
            entry
            for entry in yardsticks.get(board.family, ())
            if entry.board_key != key
            and board.admits(entry.result.board)
            and (board.ranked_by or board.columns[0]) in entry.result.scores
        ]
        title = board.title if titles[board.title] == 1 else f"{board.title} (data {key[:6]})"
        old = earlier.get(key)
        if old and (old.title, old.members, old.guests) == (title, members, guests):
            boards.append(old)
        else:
            boards.append(Standings(title, members, guests, old))
    return sorted(boards, key=_prominence)


def _prominence(each: Standings) -> tuple[object, ...]:
    verified = [entry for entry in each.members if entry.verified]
    # Where there are verified entries only they count, so that uploads cannot reorder the boards.
    counted = verified or each.members
    only_yardsticks = all(entry.role != "model" for entry in counted)
    scores = (entry.result.scores.get(each.first_score) for entry in counted)
    items = max(score.n if score else 0 for score in scores)
    track = get_track(each.track)
    is_default = each.lead.manifest.config == track.default_config
    is_further = each.lead.manifest.config in track.further_configs
    has_people = any(entry.name == track.human_row for entry in verified)
    first = (each.board.ranked_by is None, not verified, not is_default, not is_further)
    return (*first, not has_people, -items, only_yardsticks, -len(counted), each.title)
