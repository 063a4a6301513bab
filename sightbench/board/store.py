"""A folder of submissions, each named by its digest, and what is known about them.

store.json                 the format's version
submissions/<digest>.sub
receipts/<digest>.json     who sent it first, when, and what they said of it
results/<digest>.json      written last, so an entry exists once this does
reviews/<digest>.json      later decisions, oldest first, and the sender's edits
unfinished/<digest>        there while an upload is written, and after one that was cut short

A part of an entry, such as one test of the battery, has a submission and a result of its own, and
takes all else from its entry. Each format only adds to the last, so the next write to an older
store just raises its version.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sightbench.board.entries import (
    Action,
    Contents,
    Decision,
    Entry,
    Review,
    Scored,
    UploadRecord,
)
from sightbench.board.record_cache import DIGEST, RecordCache
from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.options import Typed
from sightbench.core.result import Result, result_from_json, result_to_json
from sightbench.core.submission import Submission, read_submission
from sightbench.tracks import TRACKS, get_track
from sightbench.tracks.scoring import with_rank_rules

if TYPE_CHECKING:
    from sightbench.hub.mirror import HubMirror

FORMAT_VERSION = 3
BASELINE_ROWS = Path(str(getattr(find_spec("sightbench.space"), "origin", ""))).with_name("rows")
"""The store of the rows that ship with the package."""
SHORTEST_DIGEST = 8

_MARKER = "store.json"


class Store:
    """Nothing is written until the first entry is added. Processes may share a store.

    With a `mirror`, the folder is a copy of a Hub dataset, and every change goes there first.
    """

    def __init__(self, folder: files.StrPath, mirror: HubMirror | None = None) -> None:
        self.folder = Path(folder).expanduser()
        self.mirror = mirror
        self._results = RecordCache(self.folder / "results", read_result)
        self._receipts = RecordCache(self.folder / "receipts", UploadRecord.model_validate_json)
        self._reviews = RecordCache(self.folder / "reviews", Review.model_validate_json)
        self._contents = Contents([], {})
        self._reading = threading.Lock()
        self._writing = threading.Lock()
        self._check_format()

    @classmethod
    def on_hub(cls, repo_id: str, *, pull: bool = True) -> Store:
        from sightbench.hub.mirror import HubMirror

        mirror = HubMirror(repo_id, on_demand="submissions/")
        store = cls(mirror.folder, mirror)
        if pull:
            store.pull()
        return store

    def pull(self) -> None:
        """Catch up with the Hub dataset, if this is one."""
        if self.mirror:
            self.mirror.pull()
            self._check_format()
            self._look_again()

    def __str__(self) -> str:
        return self.mirror.repo_id if self.mirror else str(self.folder)

    def contents(self) -> Contents:
        """The same object until something changes, which two calls of stat tell."""
        with self._reading:
            caches = (self._results, self._receipts, self._reviews)
            if changed := self._results.refresh() | self._reviews.refresh():
                self._receipts.read(changed)  # Each is written before a result or a review.
                wholes: dict[str, list[str]] = {}
                for digest, receipt in self._receipts.parsed.items():
                    for part in receipt.parts:
                        wholes.setdefault(part, []).append(digest)
                changed |= {part for part, own in wholes.items() if not changed.isdisjoint(own)}
                changed |= {e.digest for e in self._contents.entries if e.part_of in changed}
                entries = [entry for entry in self._contents.entries if entry.digest not in changed]
                entries += filter(None, (self._entry(d, wholes.get(d, [])) for d in changed))
                damaged = {
                    f"{cache.folder.name}/{digest}.json": reason
                    for cache in caches
                    for digest, reason in cache.damaged.items()
                }
                self._contents = Contents(sorted(entries, key=lambda e: e.digest), damaged)
            return self._contents

    def digests(self) -> list[str]:
        """Those of all submissions, with a result or not."""
        paths = self.mirror.paths() if self.mirror else self.folder.glob("submissions/*.sub")
        stems = (Path(path).stem for path in paths if Path(path).suffix == ".sub")
        return sorted(filter(DIGEST.fullmatch, stems))

    def standing_digests(self) -> list[str]:
        """Those of the submissions that were accepted, and are not known to be withdrawn."""
        withdrawn = {entry.digest for entry in self.contents().entries if entry.withdrawn}
        withdrawn |= {digest for digest, own in self._reviews.parsed.items() if own.withdrawal}
        return [d for d in self.digests() if not (d in withdrawn or self._is_unfinished(d))]

    def find(self, start: str) -> str:
        """The digest of the one entry whose own, or whose part's, begins so."""
        known = {*self.digests(), *(entry.digest for entry in self.contents().entries)}
        matches = [digest for digest in known if digest.startswith(start.strip().lower())]
        if len(start.strip()) < SHORTEST_DIGEST or len(matches) != 1:
            raise SightbenchError(
                f"{start!r} does not name one entry of {self}. Give {SHORTEST_DIGEST} or more "
                f"digits of its digest, from: sightbench entries {self}"
            )
        return self._part_of(matches[0]) or matches[0]

    def has_submission(self, digest: str) -> bool:
        """It asks nothing of the Hub."""
        name = f"submissions/{digest}.sub"
        return name in self.mirror.paths() if self.mirror else (self.folder / name).is_file()

    def submission_path(self, digest: str) -> Path:
        name = f"submissions/{digest}.sub"
        return self.mirror.fetch(name) if self.mirror else self.folder / name

    def submission(self, digest: str) -> Submission:
        path = self.submission_path(digest)
        submission = read_submission(path)
        if submission.digest != digest:
            raise SightbenchError(f"{path} is not the submission that it is named for. Resend it.")
        return submission

    def add(self, scored: Scored, record: UploadRecord | None = None) -> bool:
        """Store an entry with its parts, and tell whether it is new.

        A repeat writes only what is damaged, or restores what this same sender withdrew.
        """
        parts = tuple(part.digest for part in scored.parts)
        stamp = {"received": datetime.now(UTC), "parts": parts}
        record = (record or UploadRecord()).model_copy(update=stamp)
        # The files that make the entry and its parts show come after all the others.
        showing = {f"{folder}/{scored.digest}.json" for folder in ("results", "reviews")}

        def absent_files() -> dict[str, bytes]:
            self.refuse_withdrawn(scored.digest, record.owner)
            absent = self._absent_files(scored, record)
            for part in scored.parts:
                absent |= self._absent_files(part, UploadRecord(is_part=True))
            absent |= self._claim(scored.digest, record)
            return dict(sorted(absent.items(), key=lambda file: file[0] in showing))

        return not showing.isdisjoint(self._write(absent_files, f"Add {scored.digest[:12]}"))

    def refuse_withdrawn(self, digest: str, owner: str | None) -> None:
        """Unless this sender withdrew it themselves."""
        digest = self._part_of(digest) or digest
        decision = self._review(digest).withdrawal
        if decision and not (decision.by_sender and self._receipt(digest).is_owned_by(owner)):
            who = "Its sender" if decision.by_sender else "A maintainer"
            reason = f" ({decision.note})" if decision.note else ""
            raise SightbenchError(
                f"{who} withdrew the entry {digest[:12]}{reason}. Only they can restore it."
            )

    def decide(self, digest: str, action: Action, note: str = "") -> None:
        """A maintainer's decision."""
        decision = Decision(action=action, time=datetime.now(UTC), note=note)
        self._revise(digest, lambda review: review.after(decision), action.capitalize())

    def withdraw_for_sender(self, digest: str, note: str = "", by: str | None = None) -> None:
        """`by` is the entry that replaces it."""
        time = datetime.now(UTC)
        decision = Decision(action="withdraw", time=time, note=note, by_sender=True, replaced_by=by)
        # A maintainer's withdrawal stays the last word, or the sender could restore the entry.
        self._revise(digest, lambda r: r if r.withdrawal else r.after(decision), "Withdraw")

    def edit(self, digest: str, changes: Mapping[str, str | None]) -> None:
        def edited(review: Review) -> Review:
            details = review.details or self._receipt(digest).details
            return review.model_copy(update={"details": details.changed(changes)})

        self._revise(digest, edited, "Edit")

    def put_results(self, results: Mapping[str, Result]) -> None:
        texts = {f"results/{key}.json": result_to_json(r).encode() for key, r in results.items()}
        self._write(
            lambda: {name: text for name, text in texts.items() if not self._is(name, text)},
            "Rebuild results",
        )

    def _part_of(self, digest: str) -> str | None:
        return next((e.part_of for e in self.contents().entries if e.digest == digest), None)

    def _absent_files(self, scored: Scored, record: UploadRecord) -> dict[str, bytes]:
        digest, absent = scored.digest, {}
        is_new = not self._results.path(digest).exists()
        if is_new and (self._is_unfinished(digest) or not self._receipt(digest).owner):
            if not self.mirror:  # A commit is whole or absent anyway.
                absent[f"unfinished/{digest}"] = b""
            absent[f"receipts/{digest}.json"] = _to_json(record)
        if not self._holds_submission(digest, scored.packed):
            absent[f"submissions/{digest}.sub"] = scored.packed
        if not self._results.is_whole(digest):
            absent[f"results/{digest}.json"] = result_to_json(scored.result).encode()
        return absent

    def _claim(self, digest: str, record: UploadRecord) -> dict[str, bytes]:
        """Sent again, a withdrawn entry is restored, and a part becomes an entry of its own."""
        whole, name = self._part_of(digest), f"{digest}.json"
        is_orphan = not whole and self._receipt(digest).is_part
        if is_orphan or (whole and self._receipt(whole).is_owned_by(record.owner)):
            review = Review(details=record.details)
            return {f"receipts/{name}": _to_json(record), f"reviews/{name}": _to_json(review)}
        if not whole and (review := self._review(digest)).withdrawal:
            decision = Decision(action="restore", time=datetime.now(UTC), by_sender=True)
            return {f"reviews/{name}": _to_json(review.after(decision))}
        return {}

    def _revise(self, digest: str, change: Callable[[Review], Review], verb: str) -> None:
        name = f"reviews/{digest}.json"
        self._write(lambda: {name: _to_json(change(self._review(digest)))}, f"{verb} {digest[:12]}")

    def _write(self, plan: Callable[[], dict[str, bytes]], message: str) -> Mapping[str, bytes]:
        """Write the files that `plan` gives for the store as it now is, in their order."""

        def with_marker() -> dict[str, bytes]:
            planned = plan()
            if planned and self._format() != FORMAT_VERSION:
                marker = json.dumps({"format_version": FORMAT_VERSION}) + "\n"
                return {_MARKER: marker.encode(), **planned}
            return planned

        with self._writing:
            if self.mirror:
                written = self.mirror.commit(with_marker, message)
            else:
                self._write_here(written := with_marker())
        self._look_again()
        return written

    def _write_here(self, planned: Mapping[str, bytes]) -> None:
        """After a failure the new files go again, the marks of unfinished uploads last of all."""
        new: list[Path] = []
        try:
            for name, content in planned.items():
                is_new = not (self.folder / name).exists()
                files.write_bytes(self.folder / name, content, durable=True)
                new += [self.folder / name] * is_new
        except (SightbenchError, OSError) as error:
            with suppress(OSError):
                for path in reversed(new):
                    path.unlink()
            # A stranger may read this, so it leaves the path out.
            cause = getattr(error.__cause__ or error, "strerror", None) or "a file is in the way"
            raise SightbenchError(
                f"The store cannot be written ({cause}), so nothing was stored. Try again once "
                "its maintainer has checked its disk space and permissions."
            ) from error
        for name in planned:
            if name.startswith("unfinished/"):
                with suppress(OSError):
                    (self.folder / name).unlink()

    def _is_unfinished(self, digest: str) -> bool:
        is_marked = (self.folder / "unfinished" / digest).exists()
        return is_marked and not self._results.path(digest).exists()

    def _look_again(self) -> None:
        with self._reading:
            self._results.forget_clock()
            self._reviews.forget_clock()

    def _entry(self, digest: str, wholes: Sequence[str] = ()) -> Entry | None:
        """An entry whose review is unreadable is left out, since it may have been withdrawn."""
        if digest not in self._results.parsed or digest in self._reviews.damaged:
            return None
        receipt = self._receipts.parsed.get(digest, UploadRecord())
        if receipt.is_part or any(self._is_format_2_part(digest, whole) for whole in wholes):
            owners = filter(None, map(self._entry, wholes))
            whole = min(owners, key=_precedence, default=None)
            result = self._results.parsed[digest]
            return whole and replace(whole, digest=digest, result=result, part_of=whole.digest)
        review = self._reviews.parsed.get(digest, Review())
        shown = review.withdrawal or review.verification
        return Entry(
            digest,
            self._results.parsed[digest],
            verified=bool(review.verification) or receipt.baseline,
            submitter=receipt.submitter,
            received=receipt.received,
            withdrawal=review.withdrawal,
            review_note=shown.note if shown else "",
            baseline=receipt.baseline,
            secret_hash=receipt.secret_hash,
            details=review.details or receipt.details,
        )

    def _is_format_2_part(self, digest: str, whole: str) -> bool:
        """Such a part has a copy of its entry's receipt, and no withdrawal but its entry's."""
        receipts, reviews = self._receipts.parsed, self._reviews.parsed
        withdrawal = reviews.get(digest, Review()).withdrawal
        is_copy = receipts.get(digest) == receipts[whole].model_copy(update={"parts": ()})
        return is_copy and (not withdrawal or withdrawal in reviews.get(whole, Review()).decisions)

    def _receipt(self, digest: str) -> UploadRecord:
        with suppress(OSError, ValueError):
            return UploadRecord.model_validate_json(self._receipts.path(digest).read_bytes())
        return UploadRecord()

    def _review(self, digest: str) -> Review:
        try:
            return Review.model_validate_json(self._reviews.path(digest).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return Review()
        except (OSError, ValueError):
            raise SightbenchError(
                f"reviews/{digest}.json in the store cannot be read. A maintainer has to delete "
                "it, and then verify or withdraw the entry again."
            ) from None

    def _holds_submission(self, digest: str, packed: bytes) -> bool:
        if self._is(f"submissions/{digest}.sub", packed):
            return True
        with suppress(SightbenchError):
            return bool(self.submission(digest))
        return False

    def _is(self, name: str, content: bytes) -> bool:
        with suppress(OSError):
            return (self.folder / name).read_bytes() == content
        return False

    def _format(self) -> int | None:
        """None where the marker is absent or damaged. The next write makes a new one."""
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            return int(json.loads((self.folder / _MARKER).read_bytes())["format_version"])
        return None

    def _check_format(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise SightbenchError(f"{self.folder} is a file. A store is a folder: name one.")
        if (version := self._format()) not in (None, 1, 2, FORMAT_VERSION):
            raise SightbenchError(
                f"{self} has store format {version}, and this sightbench reads up to format "
                f"{FORMAT_VERSION}. Upgrade sightbench, or name another store."
            )


def read_result(text: str | bytes) -> Result:
    """A stored result, on the board that this release gives it. Raises ValueError if damaged."""
    result = result_from_json(text)
    if result.manifest.track not in TRACKS:
        return result
    try:
        return with_rank_rules(get_track(result.manifest.track).upgraded(result))
    except (KeyError, TypeError) as error:
        raise ValueError(f"a table is missing or of the wrong kind: {error}") from error


def _precedence(entry: Entry) -> tuple[object, ...]:
    """A shared part goes with the earliest standing entry, else with one a maintainer withdrew."""
    return entry.withdrawn, bool(entry.withdrawal and entry.withdrawal.by_sender), entry.received


def _to_json(record: Typed) -> bytes:
    return f"{record.model_dump_json(exclude_defaults=True)}\n".encode()
