"""The entries of a leaderboard, as galleries and playgrounds take them."""

from __future__ import annotations

from functools import partial
from weakref import WeakKeyDictionary

from sightbench.space.leaderboard import Leaderboard
from sightbench.space.store import Entry
from sightbench.tracks.exploring import Entrant


class Entrants:
    """An entry's answers are read once, and kept for as long as it stands."""

    def __init__(self, leaderboard: Leaderboard) -> None:
        self.leaderboard = leaderboard
        self._known: WeakKeyDictionary[Entry, Entrant] = WeakKeyDictionary()

    def of(self, track: str) -> dict[str, Entrant]:
        """By digest, in the order of the boards, with the verified ones first."""
        entries = [entry for board in self.leaderboard.boards(track) for entry in board.entries]
        entries.sort(key=lambda entry: not entry.verified)
        return {entry.digest: self._entrant(entry) for entry in entries}

    def _entrant(self, entry: Entry) -> Entrant:
        if entry not in self._known:
            remarks = [
                entry.submitter and f"by {entry.submitter}",
                "" if entry.verified else "unverified",
            ]
            read = partial(self.leaderboard.submission, entry.digest)
            self._known[entry] = Entrant(
                entry.result, read, remark=", ".join(filter(None, remarks))
            )
        return self._known[entry]
