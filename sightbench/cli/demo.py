"""The demo: each track's quick baselines, run and put on a board."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sightbench import api
from sightbench.baselines.catalog import built_in
from sightbench.core import files
from sightbench.core.result import Result, aligned
from sightbench.space.leaderboard import Leaderboard
from sightbench.space.store import Store
from sightbench.tracks import all_tracks
from sightbench.tracks.base import Track

_SCORES_SHOWN = 4


def run_demo(data: Mapping[str, Path]) -> Leaderboard:
    leaderboard = Leaderboard(Store(files.home() / "demo"), data)
    for track in all_tracks():
        for config, folder in _datasets(track, data).items():
            print(f"{track.title} ({track.name}/{config}). {track.question}", flush=True)
            results = []
            for entry in built_in(track.name):
                if entry.demo:
                    submission = api.run(entry.name, track.name, config, data_dir=folder)
                    results.append(leaderboard.submit(submission, baseline=True).result)
            print(f"{_summary(results)}\n", flush=True)
    return leaderboard


def _datasets(track: Track[Any], data: Mapping[str, Path]) -> Mapping[str, Path | None]:
    """The user's folders for this track, or else data that needs no download."""
    given = {config: folder for config, folder in data.items() if track.reads_folder(folder)}
    return given or {
        next(filter(track.is_built_in, [track.default_config, *track.configs()])): None
    }


def _summary(results: Sequence[Result]) -> str:
    columns = results[-1].board.columns[:_SCORES_SHOWN]
    rows = {result.manifest.model.name: result.scores for result in results}
    human = {name: s for result in results for name, s in result.human.items() if name in columns}
    table = [["", "", *columns]]
    for name, scores in (rows | ({"people": human} if human else {})).items():
        first, *others = (scores.get(column) for column in columns)
        table.append(
            ["", name, str(first or ""), *(f"{s.value:z.3f}" if s else "" for s in others)]
        )
    return aligned(table)
