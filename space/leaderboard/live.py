"""The boards of a store as they now stand, and additions to them."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from sightbench.core.errors import SightbenchError
from sightbench.core.submission import Submission, read_submission
from sightbench.space.leaderboard.boards import Standings, standings
from sightbench.space.leaderboard.models import reveals_people
from sightbench.space.leaderboard.names import as_shown, reserved_names
from sightbench.space.leaderboard.receipts import Receipt, receipt_for
from sightbench.space.leaderboard.scoring import Scored, score_for_store, with_data
from sightbench.space.store import BASELINE_ROWS, SHORTEST_DIGEST, Contents, Entry, Store
from sightbench.tracks import TRACK_NAMES

_SUBMISSIONS_KEPT = 16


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

    def boards(self, track: str | None = None) -> Sequence[Standings]:
        """The most prominent first. A board stays the same object until it changes."""
        boards = self._current().boards
        return boards[track] if track else [each for own in boards.values() for each in own]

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
        self, scored: Scored, submitter: str | None = None, *, baseline: bool = False
    ) -> Receipt:
        store = self.own_store()
        was_shown = scored.digest in self._current(wait=True).by_digest
        is_new = store.add(
            scored.digest, scored.packed, scored.result, submitter, baseline=baseline
        )
        view = self._current(wait=True)
        entry = view.by_digest[scored.digest]
        return receipt_for(scored, entry, view.boards[entry.track], is_new and not was_shown)

    def preview(self, scored: Scored, submitter: str | None = None) -> Receipt:
        """The receipt that `add` would give. Nothing is stored."""
        self.own_store().refuse_withdrawn(scored.digest)
        view = self._current(wait=True)
        boards = view.boards[scored.result.manifest.track]
        if known := view.by_digest.get(scored.digest):
            return receipt_for(scored, known, boards, is_new=False)
        entry = as_shown(Entry(scored.digest, scored.result, submitter=submitter), view.reserved)
        others = [each for each in view.entries if each.track == entry.track]
        return receipt_for(scored, entry, standings([*others, entry], boards), is_new=True)

    def own_store(self) -> Store:
        if self.store is None:
            raise SightbenchError(
                "This leaderboard has no store, so it takes no submissions. Its maintainer can "
                "name one in SIGHTBENCH_STORE."
            )
        return self.store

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
    replaced = {(entry.board_key, entry.name) for entry in rerun}
    for entry in shipped:
        if (entry.board_key, entry.name) not in replaced:
            shown[entry] = known.get(entry) or Entry(
                entry.digest, entry.result, verified=True, baseline=True
            )
    by_digest = {entry.digest: entry for entry in shown.values()}
    entries = [e for e in by_digest.values() if not e.withdrawn and e.track in TRACK_NAMES]
    by_track: dict[str, list[Entry]] = {track: [] for track in TRACK_NAMES}
    for entry in entries:
        by_track[entry.track].append(entry)
    boards = {track: standings(own, old.boards.get(track, ())) for track, own in by_track.items()}
    return _View(sources, reserved, shown, by_digest, entries, boards)
