"""The boards of a store as they now stand, and additions to them."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sightbench.board.boards import Standings, standings
from sightbench.board.models import reveals_people
from sightbench.board.names import as_shown, reserved_names
from sightbench.board.receipts import Outcome, Receipt, receipt_for
from sightbench.board.scoring import score_for_store, score_on, with_data
from sightbench.board.senders import Details, Sender, printable
from sightbench.board.store import (
    BASELINE_ROWS,
    SHORTEST_DIGEST,
    Contents,
    Entry,
    Scored,
    Store,
    UploadRecord,
)
from sightbench.core.errors import SightbenchError
from sightbench.core.result import Result
from sightbench.core.submission import Submission, read_submission
from sightbench.tracks import TRACKS, get_track

_SUBMISSIONS_KEPT = 16
_NOTE_LENGTH = 500
_NOBODY = Sender()


@dataclass(frozen=True)
class _View:
    """All that readers see. It is replaced whole, so that they need no lock."""

    sources: tuple[Contents, ...] = ()
    reserved: frozenset[str] = frozenset()
    shown: Mapping[Entry, Entry] = field(default_factory=dict)
    """For each stored entry, its form on the boards."""
    by_digest: Mapping[str, Entry] = field(default_factory=dict)
    entries: Sequence[Entry] = ()
    boards: Mapping[str, Sequence[Standings]] = field(default_factory=dict)


class _Plan(NamedTuple):
    """What sending a file would do."""

    outcome: Outcome
    details: Details
    replaced: Entry | None


class Leaderboard:
    """A store's entries beside the shipped baseline rows. `data` has a folder for each config.

    With `needs_login`, a server takes submissions only from Hugging Face users.
    """

    def __init__(
        self,
        store: Store | None = None,
        data: Mapping[str, Path] | None = None,
        *,
        needs_login: bool = False,
    ) -> None:
        self.store = store
        self.needs_login = needs_login
        self.data = dict(data or {})
        self._shipped = Store(BASELINE_ROWS)
        self._stores = [self._shipped, *([store] if store else [])]
        self._view = _View()
        self._renewing = threading.Lock()
        self._read_submission = lru_cache(_SUBMISSIONS_KEPT)(self._stored_submission)
        self._scoring = threading.Lock()
        self._score_again = lru_cache(_SUBMISSIONS_KEPT)(
            lambda digest: score_on(self.submission(digest), self.data)
        )

    def boards(self, track: str | None = None) -> Sequence[Standings]:
        """The most prominent first. A board stays the same object until it changes."""
        boards = self._current().boards
        return boards[track] if track else [each for own in boards.values() for each in own]

    def board(self, key: str) -> Standings | None:
        return next((each for each in self.boards() if each.key == key), None)

    def entries(self) -> Sequence[Entry]:
        """All that stand on a board."""
        return self._current().entries

    def entry(self, digest: str) -> Entry | None:
        """By its digest, or by eight or more of its first digits. It may be withdrawn."""
        by_digest = self._current().by_digest
        if not isinstance(digest, str) or len(digest) < SHORTEST_DIGEST:
            return None
        if digest in by_digest:
            return by_digest[digest]
        matches = [entry for whole, entry in by_digest.items() if whole.startswith(digest)]
        return matches[0] if len(matches) == 1 else None

    def submission(self, digest: str) -> Submission:
        return self._read_submission(self._standing(digest))

    def has_data(self, entry: Entry) -> bool:
        """Whether the entry can be scored here without a download."""
        config = entry.result.manifest.config
        return get_track(entry.track).is_built_in(config) or config in self.data

    def full_result(self, entry: Entry) -> Result:
        """Scored again, with every score's resamples. Where that cannot be done, the stored one."""
        with suppress(SightbenchError), self._scoring:
            if self.has_data(entry):
                return self._score_again(entry.digest)
        return entry.result

    def offers(self, entry: Entry) -> bool:
        """Whether anyone may download the entry's submission, and it is here."""
        is_public = not (entry.withdrawn or reveals_people(entry))
        return is_public and self._store_of(entry.digest).has_submission(entry.digest)

    def offered_file(self, entry: Entry) -> Path | None:
        digest = entry.digest
        return self._store_of(digest).submission_path(digest) if self.offers(entry) else None

    def damaged(self) -> Mapping[str, str]:
        """The files that cannot be read, each with what is wrong."""
        return {name: why for each in self._current().sources for name, why in each.damaged.items()}

    def submit(self, submission: Submission, *, baseline: bool = False) -> Receipt:
        """Score and add. A `baseline` is our own run, and takes the place of the shipped row."""
        return self.add(score_for_store(submission, self.data), baseline=baseline)

    def add(
        self,
        scored: Scored,
        sender: Sender = _NOBODY,
        details: Mapping[str, str | None] | None = None,
        replaces: str = "",
        *,
        baseline: bool = False,
    ) -> Receipt:
        """An entry that `replaces` one of its sender's keeps the `details` that are not given."""
        store = self.own_store()
        sender = sender if baseline else sender.for_new_entry()
        plan = self._plan(scored, sender, details or {}, replaces)
        record = UploadRecord(
            submitter=sender.user,
            secret_hash=sender.secret_hash,
            baseline=baseline,
            details=plan.details,
        )
        # Another process may have stored it since the plan was made.
        outcome = plan.outcome if store.add(scored, record) or plan.outcome != "new" else "known"
        entry = self._current(wait=True).by_digest[scored.digest]
        if outcome != "known" and entry.details != plan.details:
            store.edit(scored.digest, dict(plan.details))
        if plan.replaced:
            store.withdraw_for_sender(plan.replaced.digest, by=scored.digest)
        view = self._current(wait=True)
        entry = view.by_digest[scored.digest]
        return receipt_for(scored, entry, view.boards[entry.track], outcome, sender, plan.replaced)

    def preview(
        self,
        scored: Scored,
        sender: Sender = _NOBODY,
        details: Mapping[str, str | None] | None = None,
        replaces: str = "",
    ) -> Receipt:
        """The receipt that `add` would give. Nothing is stored."""
        sender = sender.for_new_entry()
        self.own_store().refuse_withdrawn(scored.digest, sender.user or sender.secret_hash)
        plan, view = self._plan(scored, sender, details or {}, replaces), self._current()
        if plan.outcome == "new":
            owner: dict[str, Any] = {"submitter": sender.user, "secret_hash": sender.secret_hash}
            entry = as_shown(Entry(scored.digest, scored.result, **owner), view.reserved)
        else:
            entry = view.by_digest[scored.digest]
        entry = entry if plan.outcome == "known" else replace(entry, details=plan.details)
        gone = {entry.digest, *([plan.replaced.digest] if plan.replaced else [])}
        others = [
            each
            for each in view.entries
            if each.track == entry.track and gone.isdisjoint([each.digest, each.part_of])
        ]
        boards = standings([*others, entry], view.boards[entry.track])
        return receipt_for(scored, entry, boards, plan.outcome, sender, plan.replaced)

    def edit(self, digest: str, sender: Sender, details: Mapping[str, str | None]) -> Entry:
        entry = self._own_entry(digest, sender)
        self.own_store().edit(entry.digest, details)
        return self._current(wait=True).by_digest[entry.digest]

    def withdraw(self, digest: str, sender: Sender, note: str = "") -> Entry:
        entry = self._own_entry(digest, sender)
        self.own_store().withdraw_for_sender(entry.digest, printable(note[:_NOTE_LENGTH]))
        return self._current(wait=True).by_digest[entry.digest]

    def own_store(self) -> Store:
        if self.store is None:
            raise SightbenchError(
                "This leaderboard has no store, so it takes no submissions. Its maintainer can "
                "name one in SIGHTBENCH_STORE."
            )
        return self.store

    def replaceable(self, digest: str, by: str = "") -> Entry:
        """The entry that a replacement of this one would withdraw. `by` may have done so before."""
        entry = self._whole(digest)
        self._refuse_replaced(entry, by)
        if entry.withdrawn and not self._successor(entry) and entry.digest != by:
            raise SightbenchError(
                f"The entry {entry.digest[:12]} is withdrawn, so there is nothing to replace. Send "
                "the file as a new entry."
            )
        return entry

    def _whole(self, digest: str) -> Entry:
        """The entry on which an action on this one acts: for a part, the entry that it is from."""
        self._current(wait=True)
        entry = self.entry(digest.strip().lower())
        if entry is None:
            raise SightbenchError(
                f"There is no entry {digest!r:.70}. Give the digits that its receipt gave."
            )
        return self._whole(entry.part_of) if entry.part_of else entry

    def _successor(self, entry: Entry) -> Entry | None:
        """The latest version of an entry that was replaced, unless that is withdrawn too."""
        by_digest, seen = self._current().by_digest, set()
        while entry.withdrawal and entry.digest not in seen:
            seen.add(entry.digest)
            entry = by_digest.get(entry.withdrawal.replaced_by or "", entry)
        return entry if seen and not entry.withdrawn else None

    def _own_entry(self, digest: str, sender: Sender) -> Entry:
        entry = self._whole(digest)
        self._check_sender(entry, sender)
        self._refuse_replaced(entry)
        return entry

    def _check_sender(self, entry: Entry, sender: Sender) -> None:
        if not entry.is_from(sender):
            way = "Ask a maintainer."
            if entry.submitter or entry.secret_hash:
                way = "Give the secret from its receipt."
                way = f"Log in as {entry.submitter}." if entry.submitter else way
            raise SightbenchError(
                f"Only its sender can change the entry {entry.digest[:12]}. {way}"
            )
        self.own_store().refuse_withdrawn(entry.digest, entry.submitter or entry.secret_hash)

    def _refuse_replaced(self, entry: Entry, but_by: str = "") -> None:
        if (newer := self._successor(entry)) and newer.digest != but_by:
            raise SightbenchError(
                f"The entry {entry.digest[:12]} was already replaced by {newer.digest[:12]}. "
                "Change or replace that one."
            )

    def _plan(
        self, scored: Scored, sender: Sender, changes: Mapping[str, str | None], replaces: str
    ) -> _Plan:
        same = self._current(wait=True).by_digest.get(scored.digest)
        own = same if same and same.is_from(sender) else None
        old = self._replaced(replaces, scored, sender) if replaces else None
        if own and not own.part_of and (newer := self._successor(own)) and newer is not old:
            raise SightbenchError(
                f"You sent this file before, and then replaced it by {newer.digest[:12]}. To go "
                "back to it, replace that entry with this file."
            )
        earlier = old or own
        details = (earlier.details if earlier else Details()).changed(changes)
        if same is None or same.withdrawn or (own and own.part_of):
            return _Plan("new", details, old)
        return _Plan("corrected" if own and own.details != details else "known", details, old)

    def _replaced(self, digest: str, scored: Scored, sender: Sender) -> Entry | None:
        old, twin = self.replaceable(digest, scored.digest), self.entry(scored.digest)
        self._check_sender(old, sender)
        if old.track != scored.result.manifest.track:
            raise SightbenchError(
                f"The entry {digest[:12]} is on the {old.track} track, and this file is not. "
                "Name an entry of the file's own track."
            )
        if twin and not twin.is_from(sender):
            raise SightbenchError(
                f"Someone else has sent this file already, as the entry {twin.digest[:12]}, so it "
                "cannot replace yours."
            )
        return None if old is twin else old

    def _standing(self, digest: str) -> str:
        entry = self.entry(digest)
        if entry is None or entry.withdrawn:
            raise SightbenchError(f"No entry {digest!r:.20} is on the boards. Choose another.")
        return entry.digest

    def _store_of(self, digest: str) -> Store:
        is_shipped = self._shipped.has_submission(digest)
        return self._shipped if is_shipped or self.store is None else self.store

    def _stored_submission(self, digest: str) -> Submission:
        store = self._store_of(digest)
        try:
            if store is self._shipped:  # Checking its digest would take longer than reading it.
                return with_data(read_submission(store.submission_path(digest)), self.data)
            return with_data(store.submission(digest), self.data)
        except SightbenchError as error:
            raise SightbenchError(
                f"This server has the scores of {digest[:12]}, but cannot read its predictions."
            ) from error

    def _current(self, wait: bool = False) -> _View:
        """While another thread takes in a change, a reader gets the view from before it."""
        if self._renewing.acquire(blocking=wait or not self._view.sources):
            try:
                sources = tuple(store.contents() for store in self._stores)
                if sources != self._view.sources:
                    self._view = _renewed(self._view, sources)
            finally:
                self._renewing.release()
        return self._view


def _renewed(old: _View, sources: tuple[Contents, ...]) -> _View:
    shipped, own = sources[0].entries, [entry for each in sources[1:] for entry in each.entries]
    rerun = [entry for entry in own if entry.baseline and not entry.withdrawn]
    reserved = reserved_names([*shipped, *rerun])
    known = old.shown if reserved == old.reserved else {}
    shown = {entry: known.get(entry) or as_shown(entry, reserved) for entry in own}
    replaced = {(entry.board_key, entry.label) for entry in rerun if entry.track in TRACKS}
    for entry in shipped:
        if (entry.board_key, entry.label) not in replaced:
            shown[entry] = known.get(entry) or Entry(
                entry.digest, entry.result, verified=True, baseline=True
            )
    by_digest = {entry.digest: entry for entry in shown.values()}
    entries = [e for e in by_digest.values() if not e.withdrawn and e.track in TRACKS]
    by_track: dict[str, list[Entry]] = {track: [] for track in TRACKS}
    for entry in entries:
        by_track[entry.track].append(entry)
    boards = {track: standings(own, old.boards.get(track, ())) for track, own in by_track.items()}
    return _View(sources, reserved, shown, by_digest, entries, boards)
