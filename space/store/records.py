"""What is known about a submission: who sent it, and what maintainers decided."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import AwareDatetime

from sightbench.core import files
from sightbench.core.models import Role
from sightbench.core.options import Typed
from sightbench.core.result import Result

Action = Literal["verify", "unverify", "withdraw", "restore"]


class Arrival(Typed):
    """A `baseline` was run by the store's own keeper, as the demo's rows are."""

    submitter: str | None = None
    received: AwareDatetime | None = None
    baseline: bool = False


class Decision(Typed):
    action: Action
    time: AwareDatetime
    note: str = ""


class Review(Typed):
    decisions: tuple[Decision, ...] = ()

    @property
    def verification(self) -> Decision | None:
        return self._in_force("verify", undone_by="unverify")

    @property
    def withdrawal(self) -> Decision | None:
        return self._in_force("withdraw", undone_by="restore")

    def _in_force(self, action: Action, undone_by: Action) -> Decision | None:
        last = next((d for d in reversed(self.decisions) if d.action in (action, undone_by)), None)
        return last if last and last.action == action else None


@dataclass(frozen=True, eq=False)
class Entry:
    """`submitter` is a Hugging Face user name, where the server asked for a login."""

    digest: str
    result: Result
    verified: bool = False
    submitter: str | None = None
    received: datetime | None = None
    withdrawn: bool = False
    review_note: str = ""
    baseline: bool = False

    @cached_property
    def name(self) -> str:
        return self.result.manifest.model.name

    @cached_property
    def role(self) -> Role:
        return self.result.manifest.model.role

    @cached_property
    def track(self) -> str:
        return self.result.manifest.track

    @property
    def state(self) -> str:
        return "withdrawn" if self.withdrawn else "verified" if self.verified else "unverified"

    @cached_property
    def board_key(self) -> str:
        return files.digest([self.track, self.result.board.family, self.result.board.variant])[:12]


@dataclass(frozen=True, eq=False)
class Contents:
    """Withdrawn entries are included. `damaged` names each unreadable file, with what is wrong."""

    entries: Sequence[Entry]
    damaged: Mapping[str, str]
