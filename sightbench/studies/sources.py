"""What `compare`, `table` and `plot` are given: results, files, folders and shipped rows' names."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.files import StrPath, natural_order
from sightbench.core.result import Result
from sightbench.core.submission import Submission
from sightbench.studies.comparing import Opened, open_models
from sightbench.studies.report_card import ReportCard
from sightbench.studies.shipped import shipped_rows
from sightbench.studies.summary import Summary, summarise
from sightbench.tracks import TRACKS, get_track
from sightbench.tracks.scoring import score_submission


@dataclass(frozen=True)
class Wanted:
    """What is asked of every source. A plain file needs some of it to be read."""

    track: str | None = None
    config: str | int | None = None
    split: str | None = None
    data_dir: StrPath | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


def opened(sources: Sequence[Any], wanted: Wanted) -> list[dict[str, Opened]]:
    """Each model's entries by track. A shipped row is taken on the same items as the others."""
    given = [each for each in sources if not _is_name(each)]
    given = [each.submissions if isinstance(each, ReportCard) else each for each in given]
    own = open_models(
        given, wanted.track, wanted.config, wanted.split, wanted.data_dir, wanted.options
    )
    like = {track: entry for model in reversed(own) for track, entry in model.items()}
    models, others = [], iter(own)
    for source in sources:
        if _is_name(source):
            tracks = [t for t in (like if own else TRACKS) if wanted.track in (None, t)]
            models.append(shipped_rows(source, tracks, wanted.config, like, wanted.data_dir))
            like = models[-1] | like
        else:
            models.append(next(others))
    return models


def _is_name(source: object) -> bool:
    return isinstance(source, str) and not Path(source).expanduser().exists()


def results_of(sources: Any, wanted: Wanted) -> dict[Result, Opened]:
    """All their results, each with what it was scored from."""
    flat = list(_flat(sources))
    cards = [each for each in flat if isinstance(each, ReportCard)]
    known = {card.submissions[track]: card[track] for card in cards for track in card}
    entries = [entry for model in opened(flat, wanted) for entry in model.values()]
    if not entries:
        raise SightbenchError("There is no result here. Give results, submissions or rows' names.")
    return {_scored(entry, known): entry for entry in entries}


def _scored(entry: Opened, known: Mapping[Submission, Result]) -> Result:
    return entry if isinstance(entry, Result) else known.get(entry) or score_submission(entry)


def summary_of(sources: Any, wanted: Wanted) -> Summary:
    flat = list(_flat(sources))
    return summarised(results_of(flat, wanted), wanted, flat)


def summarised(
    results: Mapping[Result, Opened], wanted: Wanted, sources: Sequence[Any] = ()
) -> Summary:
    def people(result: Result) -> Result | None:
        """The shipped row that stands for people on this result's track, if it has one."""
        name, track = get_track(result.manifest.track).human_row, result.manifest.track
        with suppress(SightbenchError):
            row = shipped_rows(name, [track], None, {track: results[result]}, wanted.data_dir)
            return _scored(row[track], {})
        return None

    cards = [each for each in sources if isinstance(each, ReportCard)]
    failed = [f"{card.name} failed on {listed(card.failures)}." for card in cards if card.failures]
    return summarise(list(results), people, failed)


def _flat(sources: Any) -> Iterator[Any]:
    """Lists may hold lists, and the folder of a study or a grid stands for all that it holds."""
    if isinstance(sources, list | tuple | Iterator):
        for each in sources:
            yield from _flat(each)
    elif isinstance(sources, str | os.PathLike) and (folder := Path(sources).expanduser()).is_dir():
        inside = [*folder.glob("*.sub"), *{sub.parent for sub in folder.glob("*/*.sub")}]
        inside.sort(key=lambda path: natural_order(path.name))
        is_one_run = any(path.stem in TRACKS and path.is_file() for path in inside)
        yield from [sources] if is_one_run or not inside else inside
    else:
        yield sources
