"""A folder of Parquet files with a dataset card, which plain `datasets.load_dataset` reads."""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from huggingface_hub import CardData

from sightbench.core import files
from sightbench.core.progress import progress
from sightbench.core.version import VERSION

FORMAT_VERSION = 1
_ROW_GROUP_BYTES = 32 * 1024**2


@dataclass(frozen=True)
class Card:
    """`license` is a Hub licence id. The rest of the text is Markdown.

    `body` describes the data and its columns, and `credit` its sources and terms. `example` is
    Python that reads the first `row`. `size` says how large all the standard configs are.
    """

    title: str
    license: str
    tags: tuple[str, ...]
    body: str
    credit: str
    example: str
    size: str = ""


def parquet_path(config: str, split: str) -> str:
    return f"{files.file_stem(config)}/{split}.parquet"


class ParquetFolder:
    """Writes the data files one by one, and then the card that lists them."""

    def __init__(self) -> None:
        self._digests: dict[str, dict[str, str]] = {}

    def write(self, config: str, split: str, dataset: Any, sink: io.BufferedIOBase) -> None:
        """`sink` is empty, and open for reading too."""
        schema = dataset.features.arrow_schema
        rows_per_group = max(1, _ROW_GROUP_BYTES * len(dataset) // max(dataset.data.nbytes, 1))
        with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
            for table in dataset.with_format("arrow").iter(rows_per_group):
                writer.write_table(table.replace_schema_metadata(schema.metadata))
        sink.seek(0)
        digest = hashlib.file_digest(sink, "sha256")
        self._digests.setdefault(config, {})[split] = digest.hexdigest()

    def card(
        self,
        card: Card,
        options: Mapping[str, Any],
        members: Mapping[str, Sequence[str]],
        hub_id: str | None = None,
    ) -> bytes:
        """`members` gives for each config, the default first, those whose files it is made of."""
        configs = [self._config(name, parts) for name, parts in members.items()]
        configs[0]["default"] = True
        header: dict[str, Any] = {
            "pretty_name": card.title,
            "license": card.license,
            "tags": ["sightbench", *card.tags],
            "sightbench": {
                "format_version": FORMAT_VERSION,
                "version": VERSION,
                "options": options,
            },
            "configs": configs,
        }
        sections = [
            f"---\n{CardData(**header)}\n---",
            f"# {card.title}",
            card.body,
            _loading(card, configs[0], options, hub_id),
            "## Sources and licence",
            card.credit,
        ]
        return ("\n\n".join(section.strip() for section in sections) + "\n").encode()

    def _config(self, name: str, parts: Sequence[str]) -> dict[str, Any]:
        digests = [digest for part in parts for digest in self._digests[part].values()]
        paths = {s: [parquet_path(part, s) for part in parts] for s in self._digests[parts[0]]}
        return {
            "config_name": name,
            # `datasets` caches a local folder by its card, not by its data.
            "description": f"content {files.digest(digests)[:24]}",
            "data_files": [
                {"split": split, "path": each if len(each) > 1 else each[0]}
                for split, each in paths.items()
            ],
        }


def export_parquet(
    out: Path,
    card: Card,
    splits: Mapping[str, Sequence[str]],
    load: Callable[[str, str], Any],
    options: Mapping[str, Any],
) -> None:
    """Write `load(config, split)` for each config in `splits`. `options` go on the card."""
    folder = ParquetFolder()
    with files.whole_folder(out) as draft:
        for config, names in progress(splits.items(), "Exporting", unit="config"):
            for split in names:
                path = draft / parquet_path(config, split)
                path.parent.mkdir(exist_ok=True)
                with path.open("w+b") as sink:
                    folder.write(config, split, load(config, split), sink)
        alone = {config: [config] for config in splits}
        (draft / "README.md").write_bytes(folder.card(card, options, alone))


def _loading(
    card: Card, config: Mapping[str, Any], options: Mapping[str, Any], hub_id: str | None
) -> str:
    splits = [entry["split"] for entry in config["data_files"]]
    split = "test" if "test" in splits else splits[0]
    source = hub_id or "path/to/this/folder"
    arguments = f'"{source}", {json.dumps(config["config_name"])}, split="{split}"'
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    notes = [
        f"These files were made by sightbench {VERSION}{f' with `{flags}`' if flags else ''}.",
        "Reading them needs only: `pip install datasets pillow`.",
    ]
    if hub_id and len(splits) > 1:
        arguments += ", streaming=True"
        notes.append("Without `streaming`, all splits of the config are downloaded.")
    return (
        f"## Loading\n\n{' '.join(notes)}\n\n```python\nimport datasets\nimport numpy as np\n\n"
        f"data = datasets.load_dataset({arguments})\nrow = next(iter(data))\n"
        f"{card.example.strip()}\n```"
    )
