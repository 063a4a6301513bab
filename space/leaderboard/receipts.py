"""What a sender is told."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sightbench.core.result import Result
from sightbench.space.leaderboard.boards import Standings
from sightbench.space.leaderboard.scoring import Scored
from sightbench.space.store import Entry


@dataclass(frozen=True)
class Receipt:
    """An entry on its board, as it stands or, in a preview, as it would."""

    entry: Entry
    board: Standings
    is_new: bool
    remarks: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        return self.entry.digest

    @property
    def result(self) -> Result:
        return self.entry.result

    def place(self) -> str:
        rank = self.board.ranks.get(self.digest)
        place = f"rank {rank} of {len(self.board.ranks)}" if rank else "unranked"
        return f"{place} on the board “{self.board.title}”"

    def message(self) -> str:
        opening = "Added" if self.is_new else "Already there"
        lines = [
            f"{opening}: {self.place()}.",
            f"The entry is {self.digest[:12]}, {self.entry.state}.",
        ]
        return "\n".join([*lines, *self.remarks, "", str(self.result)])

    def to_dict(self) -> dict[str, Any]:
        return {
            "digest": self.digest,
            "new": self.is_new,
            "board": self.board.title,
            "rank": self.board.ranks.get(self.digest),
            "submitter": self.entry.submitter,
            "verified": self.entry.verified,
            "message": self.message(),
            "result": self.result.to_dict(),
        }


def receipt_for(scored: Scored, entry: Entry, boards: Sequence[Standings], is_new: bool) -> Receipt:
    claimed = scored.result.manifest.model
    remarks = list(scored.warnings)
    if entry.name != claimed.name:
        remarks.append(
            f"It is shown as “{entry.name}”, so that no reader takes it for another row."
        )
    if entry.role != claimed.role:
        remarks.append(f"It stands as a model, not a {claimed.role} row, until it is verified.")
    board = next(each for each in boards if each.key == entry.board_key)
    return Receipt(entry, board, is_new, tuple(remarks))
