"""Choosing the shipped rows that a model is shown beside, on the same items as its own."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.result import Result
from sightbench.core.submission import Submission
from sightbench.report.card import Section
from sightbench.report.comparison import compare_pair, first_score
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.store import Entry
from sightbench.tracks import get_track

_BEST_SHOWN = {"model": 3, "trivial": 2, "reference": 1}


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
        notes.append(
            "The other rows were fitted and run in full, and are scored on the same subset."
        )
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
        and (entry.result.board.variant == result.board.variant or entry.role != "model")
        and score in entry.result.scores
        and score in result.board.columns
    ]
    fitting.sort(key=lambda entry: (-entry.result.scores[score].value, entry.name))
    chosen = [entry for entry in fitting if entry.name in controls]
    for role, most in _BEST_SHOWN.items():
        chosen += [e for e in fitting if e.role == role and e.name not in controls][:most]
    return chosen


def _cut_to(submission: Submission, other: Submission) -> Submission:
    """Without the rows for items that the other did not answer."""
    ids = {item for table in other.tables.values() for item in table.get("id", ())}
    tables = {
        name: table[table["id"].isin(ids)] if "id" in table else table
        for name, table in submission.tables.items()
    }
    return dataclasses.replace(submission, tables=tables)
