"""Writing any track's data to a folder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sightbench.core import files
from sightbench.core.errors import unknown_name
from sightbench.core.options import Selection
from sightbench.core.progress import progress
from sightbench.loaders.export import ParquetFolder, parquet_path
from sightbench.tracks.base import Track, existing_folder


def selections_of(
    track: Track[Any],
    configs: Sequence[str] | None,
    splits: Sequence[str] | None,
    data_dir: Path | None,
    options: Mapping[str, Any],
) -> dict[tuple[str, str], Selection[Any]]:
    """By config and split. By default, all splits of the track's main configs."""
    selections = {}
    for config in configs or track.export_configs(data_dir and existing_folder(data_dir)):
        for split in splits or track.splits_of(track.select(config, None, data_dir).config):
            selection = track.select(config, split, data_dir, options)
            selections[selection.config, selection.split] = selection
    return selections


def export_track(
    track: Track[Any],
    out: Path,
    file_format: str,
    selections: Mapping[tuple[str, str], Selection[Any]],
) -> None:
    exporters = track.exporters()
    if file_format != "parquet" and file_format not in exporters:
        raise unknown_name(f"{track.name} format", file_format, ["parquet", "png", *exporters])
    if file_format != "parquet":
        exporters[file_format](list(selections.values()), out)
        return
    folder, first = ParquetFolder(), next(iter(selections.values()))
    with files.whole_folder(out) as draft:
        for (config, split), selection in progress(selections.items(), "Exporting", unit="file"):
            path = draft / parquet_path(config, split)
            path.parent.mkdir(exist_ok=True)
            with path.open("w+b") as sink:
                folder.write(config, split, track.load_dataset(selection), sink)
        members = {config: [config] for config, _ in selections}
        card = folder.card(track.card(first), recorded_options(first), members)
        (draft / "README.md").write_bytes(card)


def recorded_options(selection: Selection[Any]) -> dict[str, Any]:
    """Those that it takes to make the same data again."""
    return {
        name: value
        for name, value in selection.options.model_dump(exclude_defaults=True).items()
        if isinstance(value, int | float | str) and name != "workers"
    }
