"""The demo: quick runs of each track's simple baselines, before the leaderboard opens."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sightbench import api
from sightbench.board import Leaderboard
from sightbench.board.store import Store
from sightbench.core import files
from sightbench.core.result import aligned
from sightbench.report.columns import column_of
from sightbench.report.rows import Row
from sightbench.report.sources import LoadedResult
from sightbench.runner.catalog import built_in
from sightbench.tracks import all_tracks
from sightbench.tracks.base import Track

_SCORES_SHOWN = 4


def run_demo(data: Mapping[str, Path]) -> Leaderboard:
    folder = files.data_home() / "demo"
    if (found := files.kept("demo")) != folder:  # Uploads to it must not go into the cache.
        shutil.copytree(found, folder)
    leaderboard = Leaderboard(Store(folder), data)
    for track in all_tracks():
        for config, data_dir in _datasets(track, data).items():
            print(f"{track.title} ({track.name}/{config}). {track.question}", flush=True)
            rows, quick = [], data_dir is None
            for name in (entry.name for entry in built_in(track.name) if entry.demo):
                submission = api.run(name, track.name, config, data_dir=data_dir, quick=quick)
                # The boards already have these models' complete runs on our own data.
                result = (
                    api.score(submission)
                    if quick
                    else leaderboard.submit(submission, baseline=True).result
                )
                rows.append(Row([LoadedResult(result)]))
            scores = rows[-1].result.board.columns[:_SCORES_SHOWN]
            print(f"{aligned(column_of(rows[::-1]).cells(scores))}\n", flush=True)
    print("Runs on our own data were on quick subsets. The boards have complete runs.")
    return leaderboard


def _datasets(track: Track[Any], data: Mapping[str, Path]) -> Mapping[str, Path | None]:
    """The user's folders for this track, or else data that needs no download."""
    given = {config: folder for config, folder in data.items() if track.reads_folder(folder)}
    return given or {
        next(filter(track.is_built_in, [track.default_config, *track.configs()])): None
    }
