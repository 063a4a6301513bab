"""From what was sent to what a store keeps of it."""

from __future__ import annotations

import dataclasses
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sightbench.board.store import Scored, Store
from sightbench.core import limits
from sightbench.core.errors import SightbenchError, listed
from sightbench.core.result import Result, result_from_json, result_to_json
from sightbench.core.submission import Submission
from sightbench.readers.sheets import BAD_ZIP
from sightbench.tracks import get_track
from sightbench.tracks.scoring import score_submission

_RESULTS_A_WRITE = 50
_FILES_A_ZIP = 20


def files_sent(path: Path, scratch: Path) -> list[Path]:
    """The submissions in a folder or a zip, a zipped starter kit's template, or else the path."""
    if not zipfile.is_zipfile(path):
        return sorted(path.glob("[!.]*.sub")) or [path]
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
            templates = [name for name in names if Path(name).stem == "template"]
            wanted = [archive.getinfo(name) for name in names if name.endswith(".sub")]
            if templates[1:] and not wanted:
                raise SightbenchError(
                    f"{path} holds {listed(templates)}. Send only the one that you filled in."
                )
            wanted = wanted or list(map(archive.getinfo, templates))
            advice, size = "Send fewer at once.", sum(member.file_size for member in wanted)
            limits.check(len(wanted), _FILES_A_ZIP, f"{path} has", "submissions", advice)
            limits.check(size, limits.UNPACKED_BYTES, f"{path} unpacks to", "bytes", advice)
            return sorted(Path(archive.extract(member, scratch)) for member in wanted) or [path]
    except BAD_ZIP:
        return [path]  # Its reader says what is wrong with it.


def score_for_store(submission: Submission, data: Mapping[str, Path]) -> Scored:
    # In its stored form, so that a preview ranks it exactly as the board will.
    result = result_from_json(result_to_json(score_on(submission, data)))
    parts = get_track(submission.manifest.track).parts(submission)
    scored_parts = tuple(score_for_store(part, data) for part in parts)
    return Scored(submission.digest, submission.to_bytes(), result, scored_parts)


def rescored(
    store: Store, digests: Iterable[str], data: Mapping[str, Path]
) -> Iterator[tuple[str, Result | SightbenchError]]:
    """Rebuild these results. One that cannot be rebuilt stays, and gives its error."""
    rebuilt: dict[str, Result] = {}
    for digest in digests:
        outcome: Result | SightbenchError
        try:
            outcome = rebuilt[digest] = score_on(store.submission(digest), data)
        except SightbenchError as error:
            outcome = error
        if len(rebuilt) == _RESULTS_A_WRITE:
            store.put_results(rebuilt)
            rebuilt = {}
        yield digest, outcome
    store.put_results(rebuilt)


def score_on(submission: Submission, data: Mapping[str, Path]) -> Result:
    return score_submission(with_data(submission, data))


def with_data(submission: Submission, data: Mapping[str, Path]) -> Submission:
    folder = submission.data_dir or data.get(submission.manifest.config)
    return dataclasses.replace(submission, data_dir=folder)
