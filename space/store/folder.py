"""Reading and writing a store."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.options import Typed
from sightbench.core.result import Result, result_from_json, result_to_json
from sightbench.core.submission import Submission, read_submission
from sightbench.space.store.records import Action, Arrival, Contents, Decision, Entry, Review
from sightbench.space.store.shelf import DIGEST, Shelf

if TYPE_CHECKING:
    from sightbench.hub.store import HubMirror

FORMAT_VERSION = 1
BASELINE_ROWS = Path(__file__).parents[1] / "rows"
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
        self._results = Shelf(self.folder / "results", result_from_json)
        self._arrivals = Shelf(self.folder / "receipts", Arrival.model_validate_json)
        self._reviews = Shelf(self.folder / "reviews", Review.model_validate_json)
        self._contents = Contents([], {})
        self._reading = threading.Lock()
        self._writing = threading.Lock()
        self._check_format()

    @classmethod
    def on_hub(cls, repo_id: str, *, pull: bool = True) -> Store:
        from sightbench.hub.store import HubMirror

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
            shelves = (self._results, self._arrivals, self._reviews)
            if changed := self._results.refresh() | self._reviews.refresh():
                self._arrivals.read(changed)  # Each was written before its result, and only once.
                kept = [entry for entry in self._contents.entries if entry.digest not in changed]
                entries = [*kept, *filter(None, map(self._entry, changed))]
                damaged = {
                    f"{shelf.folder.name}/{digest}.json": reason
                    for shelf in shelves
                    for digest, reason in shelf.damaged.items()
                }
                self._contents = Contents(sorted(entries, key=lambda e: e.digest), damaged)
            return self._contents

    def digests(self) -> list[str]:
        """Those of all submissions, with a result or not."""
        paths = self.mirror.paths() if self.mirror else self.folder.glob("submissions/*.sub")
        stems = (Path(path).stem for path in paths if Path(path).suffix == ".sub")
        return sorted(filter(DIGEST.fullmatch, stems))

    def standing_digests(self) -> list[str]:
        """Those of the submissions that are not known to be withdrawn."""
        self.contents()
        reviews = self._reviews.parsed
        return [digest for digest in self.digests() if not reviews.get(digest, Review()).withdrawal]

    def find(self, start: str) -> str:
        """The one digest that begins so."""
        known = {*self.digests(), *(entry.digest for entry in self.contents().entries)}
        matches = [digest for digest in known if digest.startswith(start.strip().lower())]
        if len(start.strip()) < SHORTEST_DIGEST or len(matches) != 1:
            raise SightbenchError(
                f"{start!r} does not name one entry of {self}. Give {SHORTEST_DIGEST} or more "
                f"digits of its digest, from: sightbench entries {self}"
            )
        return matches[0]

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

    def add(
        self,
        digest: str,
        packed: bytes,
        result: Result,
        submitter: str | None = None,
        *,
        baseline: bool = False,
    ) -> bool:
        """Store an entry, and tell whether it is new. A repeat writes only what is damaged."""
        arrival = Arrival(submitter=submitter, received=_now(), baseline=baseline)

        def absent_files() -> dict[str, bytes]:
            self.refuse_withdrawn(digest)
            absent = {}
            if not self._holds_submission(digest, packed):
                absent[f"submissions/{digest}.sub"] = packed
            if not self._arrivals.path(digest).exists():
                absent[f"receipts/{digest}.json"] = _to_json(arrival)
            if not self._results.is_whole(digest):
                absent[f"results/{digest}.json"] = result_to_json(result).encode()
            return absent

        return f"results/{digest}.json" in self._write(absent_files, f"Add {digest[:12]}")

    def refuse_withdrawn(self, digest: str) -> None:
        if decision := self._review(digest).withdrawal:
            reason = f" ({decision.note})" if decision.note else ""
            raise SightbenchError(
                f"A maintainer withdrew the entry {digest[:12]}{reason}. Only a maintainer can "
                "restore it."
            )

    def decide(self, digest: str, action: Action, note: str = "") -> None:
        def longer_review() -> dict[str, bytes]:
            decisions = self._review(digest).decisions
            decision = Decision(action=action, time=_now(), note=note)
            return {f"reviews/{digest}.json": _to_json(Review(decisions=(*decisions, decision)))}

        self._write(longer_review, f"{action.capitalize()} {digest[:12]}")

    def put_results(self, results: Mapping[str, Result]) -> None:
        texts = {f"results/{key}.json": result_to_json(r).encode() for key, r in results.items()}
        self._write(
            lambda: {name: text for name, text in texts.items() if not self._is(name, text)},
            "Rebuild results",
        )

    def _write(self, plan: Callable[[], dict[str, bytes]], message: str) -> Mapping[str, bytes]:
        """Write the files that `plan` gives for the store as it now is, in their order."""

        def with_marker() -> dict[str, bytes]:
            planned = plan()
            if planned and self._format() is None:
                marker = json.dumps({"format_version": FORMAT_VERSION}) + "\n"
                return {_MARKER: marker.encode(), **planned}
            return planned

        with self._writing:
            if self.mirror:
                written = self.mirror.commit(with_marker, message)
            else:
                written = with_marker()
                for name, content in written.items():
                    files.write_bytes(self.folder / name, content, durable=True)
        self._look_again()
        return written

    def _look_again(self) -> None:
        with self._reading:
            self._results.forget_clock()
            self._reviews.forget_clock()

    def _entry(self, digest: str) -> Entry | None:
        """An entry whose review is unreadable is left out, since it may have been withdrawn."""
        if digest not in self._results.parsed or digest in self._reviews.damaged:
            return None
        arrival = self._arrivals.parsed.get(digest, Arrival())
        review = self._reviews.parsed.get(digest, Review())
        verified, withdrawn = review.verification, review.withdrawal
        shown = withdrawn or verified
        return Entry(
            digest,
            self._results.parsed[digest],
            verified=bool(verified) or arrival.baseline,
            submitter=arrival.submitter,
            received=arrival.received,
            withdrawn=bool(withdrawn),
            review_note=shown.note if shown else "",
            baseline=arrival.baseline,
        )

    def _review(self, digest: str) -> Review:
        try:
            return Review.model_validate_json(self._reviews.path(digest).read_bytes())
        except FileNotFoundError:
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
        if (version := self._format()) not in (None, FORMAT_VERSION):
            raise SightbenchError(
                f"{self} has store format {version}, and this sightbench reads format "
                f"{FORMAT_VERSION}. Upgrade sightbench, or name another store."
            )


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _to_json(record: Typed) -> bytes:
    return f"{record.model_dump_json(exclude_defaults=True)}\n".encode()
