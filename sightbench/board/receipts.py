"""What a sender is told."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sightbench.board.boards import Standings
from sightbench.board.senders import Sender
from sightbench.board.store import Entry, Scored
from sightbench.core.result import Result
from sightbench.core.submission import Manifest

Outcome = Literal["new", "corrected", "known"]
"""Whether the file adds an entry, changes the details of its sender's own, or changes nothing."""

_OPENINGS = {"new": "Added", "corrected": "Corrected", "known": "Already there"}


@dataclass(frozen=True)
class Receipt:
    """An entry on its board, as it stands or, in a preview, as it would.

    `secret` is there for the entry's own sender, if they had no login.
    """

    entry: Entry
    board: Standings
    outcome: Outcome
    remarks: tuple[str, ...] = ()
    secret: str = field(default="", repr=False)
    replaced: Entry | None = None

    @property
    def digest(self) -> str:
        return self.entry.digest

    @property
    def is_new(self) -> bool:
        return self.outcome == "new"

    @property
    def changes_anything(self) -> bool:
        """Of a preview: whether there is anything to confirm."""
        return self.outcome != "known" or bool(self.replaced and not self.replaced.withdrawn)

    @property
    def opening(self) -> str:
        return _OPENINGS[self.outcome]

    @property
    def result(self) -> Result:
        return self.entry.result

    def place(self) -> str:
        rank = self.board.ranks.get(self.digest)
        place = f"rank {rank} of {len(self.board.ranks)}" if rank else "unranked"
        return f"{place} on the board “{self.board.title}”"

    def message(self) -> str:
        lines = [
            f"{self.opening}: {self.place()}.",
            f"The entry is {self.digest[:12]}, {self.entry.state}.",
        ]
        if self.replaced:
            lines.append(f"It replaces the entry {self.replaced.digest[:12]}.")
        if self.secret:
            lines.append(f"Its secret is {self.secret}. Keep it, to edit, replace or withdraw it.")
        return "\n".join([*lines, *self.remarks, "", str(self.result)])

    def to_dict(self) -> dict[str, Any]:
        return {
            "digest": self.digest,
            "new": self.is_new,
            "board": self.board.title,
            "rank": self.board.ranks.get(self.digest),
            "submitter": self.entry.submitter,
            "verified": self.entry.verified,
            "secret": self.secret or None,
            **dict(self.entry.details),
            "message": self.message(),
            "result": self.result.to_dict(),
        }


def receipt_for(
    scored: Scored,
    entry: Entry,
    boards: Sequence[Standings],
    outcome: Outcome,
    sender: Sender,
    replaced: Entry | None,
) -> Receipt:
    claimed = scored.result.manifest.model
    remarks = list(scored.warnings)
    if entry.name != claimed.name:
        remarks.append(
            f"It is shown as “{entry.name}”, so that no reader takes it for another row."
        )
    if entry.role != claimed.role:
        remarks.append(f"It stands as a model, not a {claimed.role} row, until it is verified.")
    board = next(each for each in boards if each.key == entry.board_key)
    for part in scored.parts:
        remarks.append(f"A part of it stands on the board “{part.result.board.title}” too.")
    if outcome == "known" and not (entry.baseline or entry.is_from(sender)):
        way = f"log in as {entry.submitter}" if entry.submitter else "give its secret"
        remarks.append(
            f"Its description, authors and links were not changed. If it is yours, {way} and send "
            "it again, or use “Is this entry yours?” on its page."
        )
    secret = sender.secret if entry.is_from(sender) else ""
    return Receipt(entry, board, outcome, tuple(remarks), secret, replaced)


def public_fields(manifest: Manifest, details: Mapping[str, str]) -> dict[str, str]:
    """All that readers can learn from an entry besides its answers, by the name of the field."""
    recorded = manifest.model_dump(mode="json", exclude_defaults=True)
    fields = {**details, **recorded.pop("model"), **recorded}
    fields["package_version"] = manifest.package_version
    return {
        name.replace("_", " "): own if isinstance(own, str) else json.dumps(own, ensure_ascii=False)
        for name, own in fields.items()
        if own != ""
    }
