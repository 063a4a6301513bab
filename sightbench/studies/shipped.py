"""The shipped rows, by name or as those that a model is shown beside, on the same items as it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from sightbench.board import Leaderboard
from sightbench.board.store import Entry
from sightbench.core.errors import SightbenchError, listed, unknown_name
from sightbench.core.files import StrPath
from sightbench.core.result import Result
from sightbench.core.submission import Manifest, Submission
from sightbench.report.card import Section
from sightbench.report.comparison import compare_pair, first_score
from sightbench.studies.comparing import Opened
from sightbench.tracks import get_track

_BEST_SHOWN = {"model": 3, "trivial": 2, "reference": 1}
_FILE_SUFFIXES = (".sub", ".csv", ".tsv", ".json", ".xlsx", ".parquet", ".mat", ".zip")


def beside_baselines(submission: Submission, result: Result, controls: Sequence[str]) -> Section:
    shipped = Leaderboard()
    entries = _chosen(shipped.entries(), result, controls)
    if not entries:
        note = "No shipped row is for this data. Run a baseline with the same options, and compare."
        return Section(result, notes=[note])
    notes = []
    own, rows = result, [entry.result for entry in entries]
    try:
        if result.coverage.missing or any(row.board.family != own.board.family for row in rows):
            theirs = [_cut_to(shipped.submission(entry.digest), submission) for entry in entries]
            track = get_track(result.manifest.track)
            own, *rows = track.score_alike([submission, *theirs], submission.data_dir)
        pairs = [compare_pair(own, row) for row in rows]
    except SightbenchError:
        note = "The shipped rows follow other people or answer other items, so none is shown."
        return Section(result, notes=[note])
    if result.coverage.missing:
        notes.append("The other rows come from full runs, and are scored on the same subset.")
    if own.board.family != result.board.family:
        notes.append(f"The table is on the shipped rows' board, “{own.board.title}”.")
    guests: dict[str, list[str]] = {}
    for row in rows:
        if row.board.variant != own.board.variant:
            guests.setdefault(row.board.title, []).append(row.manifest.model.name)
    notes += [f"From the board “{title}”: {listed(names)}." for title, names in guests.items()]
    if absent := [name for name in controls if all(entry.name != name for entry in entries)]:
        notes.append(f"No row is shipped for the control {listed(absent)}.")
    return Section(result, pairs, controls, notes)


def _chosen(entries: Sequence[Entry], result: Result, controls: Sequence[str]) -> list[Entry]:
    """Of the rows that would share its board: the controls, and the best few of each role."""
    score, manifest = first_score(result), result.manifest
    fitting = [
        entry
        for entry in entries
        if entry.result.manifest.dataset.digest == manifest.dataset.digest
        and (entry.result.board.variant == result.board.variant or _is_guest(entry, result))
        and score in entry.result.scores
        and score in result.board.columns
    ]
    fitting.sort(key=lambda entry: (-entry.result.scores[score].value, entry.name))
    chosen = [entry for entry in fitting if entry.name in controls]
    for role, most in _BEST_SHOWN.items():
        chosen += [e for e in fitting if e.role == role and e.name not in controls][:most]
    return chosen


def _is_guest(entry: Entry, result: Result) -> bool:
    """The entry may follow other people, on whom both are then scored."""
    theirs = entry.result.board.model_copy(update={"family": result.board.family})
    return entry.role != "model" and result.board.admits(theirs)


def shipped_rows(
    name: str,
    tracks: Sequence[str],
    config: str | int | None,
    like: Mapping[str, Opened],
    data_dir: StrPath | None = None,
) -> dict[str, Opened]:
    """A shipped model's row on each of the tracks, for the data and the items of `like`."""
    shipped = Leaderboard()
    entries = [entry for board in shipped.boards() for entry in board.members]
    named = [entry for entry in entries if entry.name == name]
    if not named:
        if Path(name).suffix.lower() in _FILE_SUFFIXES:
            raise SightbenchError(f"{name}: there is no such file or folder. Check the path.")
        hint = "Nor is there such a file or folder."
        raise unknown_name("shipped row", name, sorted({entry.name for entry in entries}), hint)
    rows = {}
    for track in tracks:
        own = [entry for entry in named if entry.track == track]
        if entry := _fitting(own, config, like.get(track)):
            rows[track] = _on_items_of(shipped, entry, like.get(track), data_dir)
    if not rows:
        places = dict.fromkeys(f"{e.track}/{e.result.manifest.config}" for e in named)
        raise SightbenchError(
            f"No row of {name} is shipped for these data. It has rows on {listed(places)}, with "
            f"the default options. Run it with the options of the others: sightbench run {name}"
        )
    return rows


def _fitting(
    entries: Sequence[Entry], config: str | int | None, like: Opened | None
) -> Entry | None:
    """Of a model's rows on a track, the one most like the other, or as `run` gives it."""

    def difference(entry: Entry) -> tuple[bool, ...]:
        manifest, track = entry.result.manifest, get_track(entry.track)
        if like is None:
            is_trained = manifest.protocol.get("training", "none") != "none"
            return (manifest.config != track.default_config, is_trained)
        other_people = manifest.dataset.references_digest != like.manifest.dataset.references_digest
        return (other_people, track.training(manifest) != track.training(like.manifest))

    def fits(manifest: Manifest) -> bool:
        if like is None:
            return config is None or manifest.config == str(config)
        wanted = like.manifest
        return (manifest.config, manifest.dataset.digest) == (wanted.config, wanted.dataset.digest)

    return min((e for e in entries if fits(e.result.manifest)), key=difference, default=None)


def _on_items_of(
    shipped: Leaderboard, entry: Entry, like: Opened | None, data_dir: StrPath | None
) -> Opened:
    """The predictions where they can be scored again without a download, or have to be."""
    try:
        whole = shipped.submission(entry.digest)
    except SightbenchError:  # A published package has only the scores of some rows.
        return entry.result
    track = get_track(entry.track)
    folder = like.data_dir if isinstance(like, Submission) else None
    if data_dir and track.reads_folder(Path(data_dir)):
        folder = Path(data_dir)
    if like is not None and like.ids and like.ids < whole.ids:
        manifest = whole.manifest.model_copy(update={"quick": like.manifest.quick})
        return dataclasses.replace(_cut_to(whole, like), manifest=manifest, data_dir=folder)
    return whole if track.is_built_in(whole.manifest.config) else entry.result


def _cut_to(submission: Submission, other: Opened) -> Submission:
    """Without the rows for items that the other did not answer."""
    tables = {
        name: table[table["id"].isin(other.ids)] if "id" in table else table
        for name, table in submission.tables.items()
    }
    return dataclasses.replace(submission, tables=tables)
