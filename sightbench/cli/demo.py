"""The demo: each track's quick baselines, run and put on a board."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any

from sightbench import api
from sightbench.board import Leaderboard
from sightbench.board.store import Store
from sightbench.core import files
from sightbench.core.result import Result, aligned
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
            results = []
            for entry in built_in(track.name):
                if entry.demo:
                    submission = api.run(entry.name, track.name, config, data_dir=data_dir)
                    results.append(leaderboard.submit(submission, baseline=True).result)
            print(f"{_summary(results)}\n", flush=True)
    return leaderboard


def _datasets(track: Track[Any], data: Mapping[str, Path]) -> Mapping[str, Path | None]:
    """The user's folders for this track, or else data that needs no download."""
    given = {config: folder for config, folder in data.items() if track.reads_folder(folder)}
    return given or {
        next(filter(track.is_built_in, [track.default_config, *track.configs()])): None
    }


def _label(result: Result) -> str:
    model = result.manifest.model
    return model.name if model.role == "model" else f"{model.name} ({model.role})"


def _summary(results: Sequence[Result]) -> str:
    columns = results[-1].board.columns[:_SCORES_SHOWN]
    best_first = sorted(results, key=lambda r: -getattr(r.scores.get(columns[0]), "value", -inf))
    rows = {_label(result): result.scores for result in best_first}
    human = {name: s for result in results for name, s in result.human.items() if name in columns}
    table = [["", "", *columns]]
    for name, scores in (rows | ({"people": human} if human else {})).items():
        first, *others = (scores.get(column) for column in columns)
        table.append(
            ["", name, str(first or ""), *(f"{s.value:z.3f}" if s else "" for s in others)]
        )
    return aligned(table)
