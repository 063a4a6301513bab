"""The entries of a leaderboard, as galleries and playgrounds take them."""

from __future__ import annotations

from functools import partial
from weakref import WeakKeyDictionary

from sightbench.board import Leaderboard
from sightbench.board.store import Entry
from sightbench.views.gallery import ShownEntry

_KEY_DIGITS = 12


class ShownEntries:
    """An entry's answers are read once, and kept for as long as it stands."""

    def __init__(self, leaderboard: Leaderboard) -> None:
        self.leaderboard = leaderboard
        self._known: WeakKeyDictionary[Entry, ShownEntry] = WeakKeyDictionary()

    def of(self, track: str) -> dict[str, ShownEntry]:
        """By the start of their digests, in the order of the boards, the verified ones first."""
        entries = [entry for board in self.leaderboard.boards(track) for entry in board.entries]
        entries.sort(key=lambda entry: not entry.verified)
        return {entry.digest[:_KEY_DIGITS]: self._shown(entry) for entry in entries}

    def _shown(self, entry: Entry) -> ShownEntry:
        if entry not in self._known:
            remarks = [
                entry.submitter and f"by {entry.submitter}",
                "" if entry.verified else "unverified",
            ]
            read = partial(self.leaderboard.submission, entry.digest)
            self._known[entry] = ShownEntry(
                entry.result, read, remark=", ".join(filter(None, remarks))
            )
        return self._known[entry]
