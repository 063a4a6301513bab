"""The leaderboard without its page: take submissions, and give standings."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError
from sightbench.core.result import Result
from sightbench.core.submission import Submission, read_submission
from sightbench.space.boards import Standings, board_key, standings
from sightbench.space.store import BASELINE_ROWS, Contents, Entry, Store
from sightbench.tracks.scoring import score_submission


@dataclass(frozen=True)
class Receipt:
    digest: str
    result: Result
    is_new: bool
    board: Standings

    def message(self) -> str:
        rank = self.board.ranks.get(self.digest)
        place = f"rank {rank} of {len(self.board.ranks)}" if rank else "unranked"
        opening = "Added" if self.is_new else "Already there"
        return f"{opening}: {place} on the board “{self.board.title}”.\n\n{self.result}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "digest": self.digest,
            "new": self.is_new,
            "board": self.board.title,
            "rank": self.board.ranks.get(self.digest),
            "message": self.message(),
            "result": self.result.to_dict(),
        }


class Leaderboard:
    """A store's entries beside the shipped baseline rows. `data` has a folder for each config."""

    def __init__(self, store: Store, data: Mapping[str, Path] | None = None) -> None:
        self.store = store
        self.data = dict(data or {})
        self._baselines = Store(BASELINE_ROWS)

    def contents(self) -> Contents:
        """A verified run of a baseline in the store takes the place of the shipped one."""
        own = self.store.contents()
        run_again = {_row_name(entry) for entry in own.entries if entry.verified}
        shipped = [
            dataclasses.replace(entry, verified=True)
            for entry in self._baselines.contents().entries
            if _row_name(entry) not in run_again
        ]
        by_digest = {entry.digest: entry for entry in (*own.entries, *shipped)}
        return Contents(list(by_digest.values()), own.unreadable)

    def submit(self, submission: Submission, *, verified: bool = False) -> Receipt:
        result = self._score(submission)
        is_new = self.store.add(submission, result, verified=verified)
        key = board_key(result)
        boards = standings(self.contents().entries, result.manifest.track)
        board = next(each for each in boards if each.key == key)
        return Receipt(submission.digest, result, is_new, board)

    def rescore(self) -> Iterator[tuple[str, Result | SightbenchError]]:
        """Rebuild each stored result. One that cannot be rebuilt stays, and gives its error."""
        for digest in self.store.digests():
            try:
                result = self._score(read_submission(self.store.submission_path(digest)))
            except SightbenchError as error:
                yield digest, error
            else:
                self.store.put_result(digest, result)
                yield digest, result

    def _score(self, submission: Submission) -> Result:
        folder = submission.data_dir or self.data.get(submission.manifest.config)
        return score_submission(dataclasses.replace(submission, data_dir=folder))


def _row_name(entry: Entry) -> tuple[str, str]:
    return board_key(entry.result), entry.result.manifest.model.name
