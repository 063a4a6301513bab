"""A folder of Parquet files with a dataset card, which plain `datasets.load_dataset` reads."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import yaml

from sightbench.core import files
from sightbench.core.progress import progress
from sightbench.core.version import VERSION

FORMAT_VERSION = 1
_ROW_GROUP_BYTES = 32 * 1024**2


@dataclass(frozen=True)
class Card:
    """`license` is a Hub licence id, `body` is Markdown: the data, its columns and its sources."""

    title: str
    license: str
    tags: tuple[str, ...]
    body: str


def export_parquet(
    out: Path,
    card: Card,
    splits: Mapping[str, Sequence[str]],
    load: Callable[[str, str], Any],
    options: Mapping[str, Any],
) -> None:
    """Write `load(config, split)` for each config in `splits`. `options` go on the card."""
    with files.whole_folder(out) as draft:
        configs: list[dict[str, Any]] = []
        for config, names in progress(splits.items(), "Exporting", unit="config"):
            paths = {split: f"{files.file_stem(config)}/{split}.parquet" for split in names}
            digests = [_write(load(config, split), draft / path) for split, path in paths.items()]
            configs.append(
                {
                    "config_name": config,
                    # `datasets` caches a local folder by its card, not by its data.
                    "description": f"content {files.digest(digests)[:24]}",
                    "data_files": [{"split": s, "path": path} for s, path in paths.items()],
                }
            )
        configs[0]["default"] = True
        (draft / "README.md").write_text(_card_text(card, configs, options), encoding="utf-8")


def _write(dataset: Any, path: Path) -> str:
    path.parent.mkdir(exist_ok=True)
    schema = dataset.features.arrow_schema
    rows_per_group = max(1, _ROW_GROUP_BYTES * len(dataset) // max(dataset.data.nbytes, 1))
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for table in dataset.with_format("arrow").iter(rows_per_group):
            writer.write_table(table.replace_schema_metadata(schema.metadata))
    with path.open("rb") as written:
        return hashlib.file_digest(written, "sha256").hexdigest()


def _card_text(card: Card, configs: list[dict[str, Any]], options: Mapping[str, Any]) -> str:
    header = {
        "pretty_name": card.title,
        "license": card.license,
        "tags": ["sightbench", *card.tags],
        "sightbench": {"format_version": FORMAT_VERSION, "version": VERSION, "options": options},
        "configs": configs,
    }
    first = configs[0]
    return (
        f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---\n\n"
        f"# {card.title}\n\n{card.body.strip()}\n\n## Loading\n\n"
        "Only the `datasets` library is needed. Give it this folder's path, or its Hub id.\n\n"
        "```python\nimport datasets\n\n"
        f"data = datasets.load_dataset(folder, {json.dumps(first['config_name'])}, "
        f"split={json.dumps(first['data_files'][-1]['split'])})\n```\n"
    )
