"""What is known about a submission: who sent it, and what became of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import AwareDatetime

from sightbench.board.senders import Details, Sender
from sightbench.core import files
from sightbench.core.models import Role
from sightbench.core.options import Typed
from sightbench.core.result import Result
from sightbench.core.stats import Score
from sightbench.tracks import get_track

Action = Literal["verify", "unverify", "withdraw", "restore"]


@dataclass(frozen=True)
class Scored:
    """A submission that is ready to be stored. `packed` is its file.

    `parts` are the submissions for other boards that it contains. `warnings` tell the sender how
    their file was read.
    """

    digest: str
    packed: bytes = field(repr=False)
    result: Result
    parts: tuple[Scored, ...] = ()
    warnings: tuple[str, ...] = ()


class UploadRecord(Typed):
    """A `baseline` was run by the store's maintainer, as the demo's rows are.

    What `is_part` was never sent by itself: the records of its entries name it among their `parts`.
    """

    submitter: str | None = None
    secret_hash: str | None = None
    received: AwareDatetime | None = None
    baseline: bool = False
    details: Details = Details()
    parts: tuple[str, ...] = ()
    is_part: bool = False

    @property
    def owner(self) -> str | None:
        return self.submitter or self.secret_hash

    def is_owned_by(self, owner: str | None) -> bool:
        return bool(owner) and owner == self.owner


class Decision(Typed):
    """A maintainer's, unless it is `by_sender`."""

    action: Action
    time: AwareDatetime
    note: str = ""
    by_sender: bool = False
    replaced_by: str | None = None


class Review(Typed):
    """All that happened after the upload. `details` are there once the sender has edited them."""

    decisions: tuple[Decision, ...] = ()
    details: Details | None = None

    @property
    def verification(self) -> Decision | None:
        return self._in_force("verify", undone_by="unverify")

    @property
    def withdrawal(self) -> Decision | None:
        return self._in_force("withdraw", undone_by="restore")

    def after(self, decision: Decision) -> Review:
        return self.model_copy(update={"decisions": (*self.decisions, decision)})

    def _in_force(self, action: Action, undone_by: Action) -> Decision | None:
        last = next((d for d in reversed(self.decisions) if d.action in (action, undone_by)), None)
        return last if last and last.action == action else None


@dataclass(frozen=True, eq=False)
class Entry:
    """`submitter` is a Hugging Face user name, where the server asked for a login.

    A row that is `part_of` an entry on another board has that entry's sender, state and details.
    """

    digest: str
    result: Result
    verified: bool = False
    submitter: str | None = None
    received: datetime | None = None
    withdrawal: Decision | None = None
    review_note: str = ""
    baseline: bool = False
    secret_hash: str | None = None
    details: Details = field(default_factory=Details)
    part_of: str | None = None

    @cached_property
    def name(self) -> str:
        return self.result.manifest.model.name

    @cached_property
    def role(self) -> Role:
        return self.result.manifest.model.role

    @cached_property
    def track(self) -> str:
        return self.result.manifest.track

    @cached_property
    def scores(self) -> Mapping[str, Score]:
        return self.result.scores

    @cached_property
    def training(self) -> Mapping[str, str]:
        return get_track(self.track).training(self.result.manifest)

    @cached_property
    def label(self) -> tuple[object, ...]:
        """What a reader of a board knows it by."""
        return self.name, *self.training.values()

    @property
    def withdrawn(self) -> bool:
        return self.withdrawal is not None

    @property
    def state(self) -> str:
        return "withdrawn" if self.withdrawn else "verified" if self.verified else "unverified"

    @cached_property
    def board_key(self) -> str:
        return files.digest([self.track, self.result.board.family, self.result.board.variant])[:12]

    def is_from(self, sender: Sender) -> bool:
        if self.submitter:
            return self.submitter == sender.user
        return bool(self.secret_hash) and self.secret_hash == sender.secret_hash


@dataclass(frozen=True, eq=False)
class Contents:
    """Withdrawn entries are included. `damaged` names each unreadable file, with what is wrong."""

    entries: Sequence[Entry]
    damaged: Mapping[str, str]
