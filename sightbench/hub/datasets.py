"""A track's own data as a dataset repository."""

from __future__ import annotations

import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import yaml

from sightbench.core.errors import SightbenchError, listed
from sightbench.core.options import Selection
from sightbench.hub.repository import CARD, Content, Repository
from sightbench.loaders.export import ParquetFolder, parquet_path
from sightbench.tracks.base import Track
from sightbench.tracks.exporting import recorded_options


def dataset_repository(
    track: Track[Any], namespace: str, configs: Sequence[str], options: Mapping[str, Any]
) -> Repository:
    """With no `configs`, all that sightbench makes itself. It takes no folder of data."""
    repo_id = f"{namespace}/sightbench-{track.name}"
    members = {name: track.members(name) for name in _own_configs(track, configs)}
    stored = list(dict.fromkeys(member for group in members.values() for member in group))
    members |= {name: [name] for name in stored}
    # Unless it is named, the main board's data goes as it is defined, whatever the options.
    standard = () if configs else track.members(track.default_config)
    workers = {name: value for name, value in options.items() if name == "workers"}
    selections = [
        track.select(name, split, None, workers if name in standard else options)
        for name in stored
        for split in track.splits_of(name)
    ]
    folder = ParquetFolder()

    def data_file(selection: Selection[Any]) -> bytes:
        sink = io.BytesIO()
        dataset = card.for_viewer(track.load_dataset(selection))
        folder.write(selection.config, selection.split, dataset, sink)
        return sink.getvalue()

    def check(present: Collection[str]) -> None:
        left_out = {path for path in present if path.endswith(".parquet")} - contents.keys()
        if names := sorted({path.partition("/")[0] for path in left_out}):
            raise SightbenchError(
                f"{repo_id} also holds {listed(names, most=4)}, which its new card would not list. "
                "Publish them too, by leaving out --config, or delete them on the Hub."
            )

    card = track.card(selections[0])
    card = replace(card, example=card.hub_example or card.example)
    contents: dict[str, Content] = {
        parquet_path(each.config, each.split): partial(data_file, each) for each in selections
    }
    contents["eval.yaml"] = _benchmark(track, members)
    contents[CARD] = lambda: folder.card(card, recorded_options(selections[-1]), members, repo_id)
    summary = f"{listed(members, most=4)}. {card.size}".strip()
    return Repository(repo_id, summary, contents, check=check)


def _benchmark(track: Track[Any], published: Collection[str]) -> bytes:
    """The tasks that a model's `.eval_results` may name, also those whose data is not here."""
    tasks = [
        {"id": name} | ({"config": name, "split": "test"} if name in published else {})
        for name in track.configs()
    ]
    about = {"name": f"sightbench: {track.title}", "description": track.question}
    fields = {**about, "evaluation_framework": "sightbench", "tasks": tasks}
    return yaml.safe_dump(fields, sort_keys=False).encode()


def _own_configs(track: Track[Any], asked: Sequence[str]) -> list[str]:
    names = [track.resolve_config(name, None) for name in asked]
    for name in names:
        if not track.is_built_in(name):
            raise SightbenchError(
                f"{name} is other people's data, which sightbench never uploads. Leave it out: "
                f"its users fetch it with `sightbench download {name}`."
            )
    return names or [name for name in track.configs() if track.is_built_in(name)]
